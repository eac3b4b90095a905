#include "term/affine.h"

#include "kernels/affine.h"
#include "system/cpu.h"

/* The interpreter's prefetches and streams are what a plane beyond the cache needs. */
static bool is_plain(const struct program *program, const struct source *source) {
    return source->data && source->dtype == program->type &&
           (source->ahead == 0 || (source == &program->x && source->ahead != USUAL_DISTANCE));
}

/* v − 0, v · 1 and v + −0 are v, down to the sign of a zero. */
static const char *neutral_operand(axf_op op, axf_dtype type) {
    static const float singles[] = {0, 1, -0.0F};
    static const double doubles[] = {0, 1, -0.0};
    const int which = op == AXF_MUL ? 1 : op == AXF_ADD ? 2 : 0;
    return type == AXF_FLOAT32 ? (const char *)&singles[which] : (const char *)&doubles[which];
}

static bool fit_to_form(struct affine *call, const struct program *program, const struct affine_step *form) {
    const struct step *next = program->steps, *const end = next + program->step_count;
    for (int i = 0; i < AFFINE_STEPS && form[i].op; i++) {
        if (next < end && next->op == form[i].op && (next->a.stride != 0) == form[i].is_by_column) {
            call->operands[i] = (struct plane){next->a.data, next->a.pitch};
            next++;
        } else if (form[i].is_by_column) {
            return false;
        } else {
            call->operands[i] = (struct plane){neutral_operand(form[i].op, program->type), 0};
        }
    }
    return next == end;
}

bool run_if_affine(const struct program *program) {
#define STEPS(name, ...) {__VA_ARGS__},
    static const struct affine_step forms[][AFFINE_STEPS] = {AFFINE_FORM_TABLE(STEPS)};
#undef STEPS
    const struct source *x = &program->x, *result = &program->result;
    const int count = program->step_count;
    if (count < 1 || count > AFFINE_STEPS || !axf_is_float(program->type) || program->is_non_temporal ||
        !x->stride || !is_plain(program, x) || !is_plain(program, result))
        return false;
    /* One step costs the interpreter little, unless each row has an operand to splat. */
    if (count == 1 && (program->steps[0].a.stride || !program->steps[0].a.pitch))
        return false;
    for (int i = 0; i < count; i++)
        if (!is_plain(program, &program->steps[i].a))
            return false;
    struct affine call = {0,
                          program->rows,
                          program->columns,
                          {x->data, x->pitch},
                          .result = {result->data, result->pitch},
                          .ahead = x->ahead};
    for (; call.form < (int)(sizeof forms / sizeof *forms); call.form++) {
        if (fit_to_form(&call, program, forms[call.form])) {
            cpu.kernels->run_affine[type_number(program->type)](&call);
            return true;
        }
    }
    return false;
}
