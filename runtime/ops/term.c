#include "ops/term.h"

#include "core/stamped.h"
#include "ops/compare.h"

#include <inttypes.h>

/* The most that an operation appends to a map: weighted var's sub, sub, square and mul, and masked softmax's sub,
 * exp, div and keep. */
enum { MOST_OWN_STEPS = 4 };
static_assert(AXF_MAX_MAP_STEPS + MOST_OWN_STEPS <= AXF_MAX_TASK_STEPS, "the longest map must fit every job");

static source source_of(const axf_tensor *operand, axis_set along) {
    const bool is_scalar = tensor_is_scalar(operand);
    return (source){.kind = is_scalar ? AXF_OPERAND_IMMEDIATE : AXF_OPERAND_TENSOR,
                    .type = is_scalar ? operand->dtype : 0,
                    .along = is_scalar ? axf_bits_f64(operand->imaginary) : along,
                    .tensor = is_scalar ? NULL : operand,
                    .value.u64 = is_scalar ? operand->scalar.u64 : 0};
}

source term_source(call *self, const axf_tensor *operand, axis_set along) {
    return call_operand(self, operand) ? source_of(operand, along) : NO_SOURCE;
}

source term_fitted(call *self, const job *work, const char *role, const axf_tensor *operand, bool per_group) {
    source fitted = term_source(self, operand, ALL_AXES);
    if (!fitted.tensor)
        return fitted;
    dimensions shape;
    bool keepdims = operand->shape.count == work->shape.count;
    shape_reduce(&shape, work->shape, per_group ? work->group : 0, keepdims);
    if (!shape_broadcasts_to(operand->shape, list_of(&shape)))
        call_refuse(self, AXF_ERROR_SHAPE, "%s of shape %s does not broadcast to %s", role,
                    shape_text(operand->shape).text, shape_text(list_of(&shape)).text);
    fitted.along = per_group && !keepdims ? ~work->group : ALL_AXES;
    return fitted;
}

static void grow_to_fit(call *self, job *work, const axf_tensor *operand, dimensions *growing) {
    if (shape_equal(work->shape, operand->shape))
        return;
    if (!shape_broadcast_with(growing, operand->shape))
        call_refuse(self, AXF_ERROR_SHAPE, "shapes %s and %s do not broadcast", shape_text(work->shape).text,
                    shape_text(operand->shape).text);
    work->shape = list_of(growing);
}

/* For the job's last step. */
OUT_OF_LINE static source earlier_value(call *self, const job *work, axf_op op, int32_t from) {
    const int32_t before = work->step_count - 1;
    if (from < AXF_AFTER(0) || from > AXF_AFTER(before))
        call_refuse(self, AXF_ERROR_ARGUMENT,
                    "step %s names the value after step %" PRId64 ", and has %d before it",
                    axf_traits_of_step(op)->name, (int64_t)from - AXF_AFTER(0), before);
    return call_ok(self) ? from_fork(from - AXF_AFTER(0)) : NO_SOURCE;
}

static void set_operand(call *self, job *work, source *to, const axf_step *step, const axf_tensor *operand,
                        int32_t from, dimensions *growing) {
    if (!operand && from)
        *to = earlier_value(self, work, step->op, from);
    if (!operand || !call_operand(self, operand))
        return;
    if (growing)
        grow_to_fit(self, work, operand, growing);
    if (!growing || step->operands == AXF_PER_GROUP)
        *to = term_fitted(self, work, "an operand", operand, step->operands == AXF_PER_GROUP);
    else
        source_set(to, source_of(operand, ALL_AXES));
}

static void check_whole(call *self, const char *name, const source *operand) {
    if (operand->kind != AXF_OPERAND_IMMEDIATE) {
        call_refuse(self, AXF_ERROR_ARGUMENT, "%s takes one whole number, and no array; pow takes any", name);
        return;
    }
    const double number = axf_to_f64(operand->type, operand->value);
    if (!(fabs(number) < AXF_WHOLE_LIMIT) || number != trunc(number))
        call_refuse(self, AXF_ERROR_ARGUMENT,
                    "%s takes a whole number between -%d and %d, not %.17g; pow takes any", name,
                    AXF_WHOLE_LIMIT, AXF_WHOLE_LIMIT, number);
}

static void add_step(call *self, job *work, const axf_step *step, dimensions *growing) {
    const axf_step_traits *traits = axf_traits_of_step(step->op);
    if (!traits) {
        call_refuse(self, AXF_ERROR_ARGUMENT, "%d is not a step", step->op);
        return;
    }
    bool positional = step->operands == AXF_POSITION;
    if (step->operands != AXF_PER_ELEMENT && step->operands != AXF_PER_GROUP && !positional)
        call_refuse(self, AXF_ERROR_ARGUMENT, "%d is no way to line up the operands of step %s",
                    step->operands, traits->name);
    if ((step->a != NULL) + (step->a_from != 0) + positional != (traits->operands >= 1) ||
        (step->b != NULL) + (step->b_from != 0) != (traits->operands == 2))
        call_refuse(self, AXF_ERROR_ARGUMENT, "step %s takes %s", traits->name,
                    (const char *[]){"no operand", "one operand, a", "two operands"}[traits->operands]);
    job_step0(work, step->op);
    job_step *added = &work->steps[work->step_count - 1];
    if (positional)
        added->a = from_position(work->group);
    set_operand(self, work, &added->a, step, step->a, step->a_from, growing);
    set_operand(self, work, &added->b, step, step->b, step->b_from, growing);
    if (traits->traits & AXF_TAKES_WHOLE)
        check_whole(self, traits->name, &added->a);
}

void term_add_map(call *self, job *work, axf_map map, dimensions *growing) {
    if (map.count < 0 || map.count > AXF_MAX_MAP_STEPS)
        call_refuse(self, AXF_ERROR_ARGUMENT, "a map has 0 to %d steps, not %d", AXF_MAX_MAP_STEPS,
                    map.count);
    if (map.count > 0 && !map.steps)
        call_refuse(self, AXF_ERROR_ARGUMENT, "a map has %d steps at NULL", map.count);
    for (int32_t at = 0; call_ok(self) && at < map.count; at++) {
        axf_step step;
        const char *given = (const char *)map.steps + (size_t)at * map.step_size;
        if (call_check(self, stamped_read("axf_step", &step, sizeof step, given, map.step_size)))
            add_step(self, work, &step, growing);
    }
    work->nan_test_step = work->step_count;
}

static bool begin_groups(call *self, job *work, const axf_tensor *x) {
    bool ok = call_tensor(self, x);
    job_begin(work, self->device, ok ? x->shape : (axf_ints){0}, AXF_FLOAT64,
              ok ? from_tensor(x, ALL_AXES) : NO_SOURCE);
    return ok && call_check(self, axes_resolve(self->options.axes, x->shape, &work->group));
}

static bool add_options(call *self, job *work) {
    const axf_options *options = &self->options;
    term_add_map(self, work, options->map, NULL);
    if (options->where && call_tensor(self, options->where)) {
        if (options->where->dtype != AXF_BOOL)
            call_refuse(self, AXF_ERROR_DTYPE, "where must be bool, not %s",
                        axf_dtype_name(options->where->dtype));
        work->mask = term_fitted(self, work, "where", options->where, false);
    }
    work->order = options->order;
    work->flags = options->skip_nan ? AXF_TASK_SKIP_NAN : 0;
    return call_ok(self);
}

bool term_of_groups(call *self, job *work, const axf_tensor *x) {
    return begin_groups(self, work, x) && add_options(self, work);
}

bool term_of_axis(call *self, job *work, const axf_tensor *x, bool first_by_default) {
    axf_ints axes = self->options.axes;
    if (!begin_groups(self, work, x))
        return false;
    if (axes.items && axes.count != 1)
        return call_refuse(self, AXF_ERROR_AXIS, "it takes one axis, not %s", shape_text(axes).text);
    if (!axes.items && x->shape.count > 1 && !first_by_default)
        return call_refuse(self, AXF_ERROR_AXIS, "it needs an axis for shape %s", shape_text(x->shape).text);
    work->group &= axes.items ? ALL_AXES : 1;
    return add_options(self, work);
}

/* Scalars and positions are weak: they only decide the kind. */
typedef struct promotion {
    axf_dtype strong;
    axf_dtype weak;
} promotion;

static void promote(promotion *so_far, const source *operand) {
    if (operand->tensor) {
        so_far->strong = dtype_promote(so_far->strong, operand->tensor->dtype);
    } else if (operand->kind && !source_is_fork(operand)) {
        /* A float outranks uint64, which is for scalars that int64 does not hold. */
        axf_dtype type = operand->type ? operand->type : AXF_INT64;
        if (!so_far->weak || so_far->weak == AXF_INT64 || axf_is_float(type))
            so_far->weak = type;
    }
}

axf_dtype term_dtype(const job *work, source also) {
    promotion so_far = {0};
    promote(&so_far, &work->x);
    promote(&so_far, &also);
    for (int32_t at = 0; at < work->step_count; at++) {
        promote(&so_far, &work->steps[at].a);
        promote(&so_far, &work->steps[at].b);
        if (axf_step_is(work->steps[at].op, AXF_FLOATS_ONLY))
            so_far.weak = AXF_FLOAT64;
    }
    if (!so_far.weak || axf_is_float(so_far.strong))
        return so_far.strong;
    return !dtype_is_integer(so_far.strong) || axf_is_float(so_far.weak) ? so_far.weak : so_far.strong;
}

static void round_scalar(call *self, source *operand, axf_dtype dtype) {
    if (operand->kind != AXF_OPERAND_IMMEDIATE)
        return;
    if (!axf_is_float(dtype) && !axf_is_float(operand->type) &&
        !dtype_holds(dtype, operand->type, operand->value)) {
        bool negative = operand->type == AXF_INT64 && operand->value.i64 < 0;
        call_refuse(self, AXF_ERROR_DTYPE, "%s does not hold the scalar %s%" PRIu64, axf_dtype_name(dtype),
                    negative ? "-" : "", negative ? -operand->value.u64 : operand->value.u64);
    }
    operand->value = dtype_round(dtype, operand->type, operand->value);
    operand->type = axf_working_type(dtype);
}

static bool is_two(const source *operand) {
    return operand->kind == AXF_OPERAND_IMMEDIATE && axf_to_f64(operand->type, operand->value) == 2;
}

void term_keep_truth(source *operand) {
    if (operand->kind == AXF_OPERAND_IMMEDIATE)
        *operand = from_number(axf_to_f64(operand->type, operand->value) != 0);
}

static void settle_step(call *self, const job *work, job_step *step, axf_dtype dtype) {
    const axf_step_traits *row = axf_traits_of_step(step->op);
    if (row->traits & AXF_INSPECTS_FLOATS && !axf_is_float(dtype) && axf_is_float(source_dtype(&work->x)))
        call_refuse(self, AXF_ERROR_DTYPE, "%s would come after floats are converted to %s; cast the result",
                    row->name, axf_dtype_name(dtype));
    if (row->traits & AXF_TAKES_TRUTH)
        term_keep_truth(&step->a);
    if (row->traits & (axf_is_float(dtype) ? AXF_INTEGERS_ONLY : AXF_FLOATS_ONLY))
        call_refuse(self, AXF_ERROR_DTYPE, "%s needs %s dtype, not %s", row->name,
                    axf_is_float(dtype) ? "an integer or bool" : "a float", axf_dtype_name(dtype));
    /* An exponent is a count, which a narrow dtype must not round. */
    round_scalar(self, &step->a, row->traits & AXF_TAKES_WHOLE ? axf_working_type(dtype) : dtype);
    round_scalar(self, &step->b, dtype);
    if ((step->op == AXF_POW || step->op == AXF_POWI) && is_two(&step->a))
        *step = (job_step){.op = AXF_SQUARE};
    /* A bool has one bit, though it is worked on in 64. */
    if (step->op == AXF_BITWISE_INVERT &&
        (dtype == AXF_BOOL || (!self->options.dtype && term_dtype(work, NO_SOURCE) == AXF_BOOL)))
        step->op = AXF_LOGICAL_NOT;
}

bool term_settle(call *self, job *work, axf_dtype dtype, source *also) {
    if (!call_ok(self))
        return false;
    work->work_type = axf_working_type(dtype);
    if (!axf_is_float(dtype) && work->flags & AXF_TASK_SKIP_NAN) {
        if (axf_is_float(term_dtype(work, NO_SOURCE)))
            call_refuse(self, AXF_ERROR_DTYPE, "skip_nan finds no NaN once floats are converted to %s",
                        axf_dtype_name(dtype));
        work->flags &= ~(uint32_t)AXF_TASK_SKIP_NAN;
    }
    /* A dtype that was asked for converts each element first. */
    if (work->step_count > 0 && !axf_is_float(source_dtype(&work->x)) && axf_is_float(dtype) &&
        !axf_is_float(self->options.dtype))
        compare_before_rounding(self, work);
    round_scalar(self, &work->x, dtype);
    if (also)
        round_scalar(self, also, dtype);
    for (job_step *step = work->steps; step < work->steps + work->step_count; step++)
        settle_step(self, work, step, dtype);
    return call_ok(self);
}

axf_dtype term_settle_float(call *self, job *work, source *also) {
    if (!call_ok(self))
        return AXF_FLOAT64;
    axf_dtype natural = term_dtype(work, also ? *also : NO_SOURCE);
    axf_dtype dtype = call_dtype(self, axf_is_float(natural) ? natural : AXF_FLOAT64);
    if (!axf_is_float(dtype))
        call_refuse(self, AXF_ERROR_DTYPE, "it needs a float dtype, not %s", axf_dtype_name(dtype));
    term_settle(self, work, dtype, also);
    return dtype;
}

void term_check_out_is(call *self, axf_dtype dtype) {
    const axf_tensor *out = self->options.out;
    if (call_ok(self) && out && out->dtype != dtype)
        call_refuse(self, AXF_ERROR_DTYPE, "out has dtype %s, not %s", axf_dtype_name(out->dtype),
                    axf_dtype_name(dtype));
}

bool term_check_holds(call *self, axf_dtype from) {
    const axf_tensor *out = self->options.out;
    axf_dtype stored[] = {self->options.dtype, call_ok(self) && out ? out->dtype : 0};
    for (size_t at = 0; at < 2; at++)
        if (stored[at] && !axf_is_float(stored[at]) && dtype_promote(from, stored[at]) != stored[at])
            call_refuse(self, AXF_ERROR_DTYPE, "%s does not hold every result of %s",
                        axf_dtype_name(stored[at]), axf_dtype_name(from));
    return call_ok(self);
}
