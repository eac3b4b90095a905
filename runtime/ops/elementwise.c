/* Operations that are one map over operands that broadcast together. */
#include "ops/elementwise.h"

#include "complex/lowered.h"
#include "ops/compare.h"
#include "ops/deliver.h"
#include "ops/term.h"

typedef struct mapping {
    call call;
    const operation *row;
    dimensions shape;
    job work;
} mapping;

static bool begin_mapping(mapping *self, const operation *row, const axf_tensor *x, axf_map map,
                          const axf_options *options) {
    self->row = row;
    call_begin_row(&self->call, row, options);
    return term_of_map(&self->call, &self->work, &self->shape, x, map);
}

/* An absent operand is reported as that, and not as a malformed step. */
static bool begin_step(mapping *self, const operation *row, const axf_tensor *x, axf_step step,
                       const axf_options *options) {
    step.op = row->described.step;
    const int32_t operands = row->described.input_count - 1;
    bool complete = (operands < 1 || step.a) && (operands < 2 || step.b);
    return begin_mapping(self, row, complete ? x : NULL, (axf_map){&step, 1, sizeof step}, options);
}

static axf_tensor *finish_mapping(mapping *self, axf_dtype natural) {
    axf_dtype dtype = call_dtype(&self->call, natural);
    axf_op op = self->work.step_count == 1 ? self->work.steps[0].op : 0;
    if (dtype == AXF_BOOL && (op == AXF_SUB || op == AXF_NEG))
        call_refuse(&self->call, AXF_ERROR_DTYPE, "bool has no negative; give a dtype");
    if (dtype == AXF_BOOL && (op == AXF_BITWISE_LEFT_SHIFT || op == AXF_BITWISE_RIGHT_SHIFT))
        call_refuse(&self->call, AXF_ERROR_DTYPE, "bool has no bits to shift; give a dtype");
    term_settle(&self->call, &self->work, dtype, NULL);
    return deliver(&self->call, &self->work, dtype, &(record){.rule = self->row->gradient});
}

/* The work stays in its own dtype, and only the store converts to the one that was asked for. */
static axf_tensor *finish_then_convert(mapping *self, axf_dtype natural) {
    const axf_dtype asked = self->call.options.dtype;
    call_dtype(&self->call, asked);
    term_settle(&self->call, &self->work, natural, NULL);
    return deliver(&self->call, &self->work, asked, NULL);
}

FLATTENED static axf_tensor *one_step(const operation *row, const axf_tensor *x, const axf_tensor *a,
                                      const axf_options *options) {
    mapping self;
    if (!begin_step(&self, row, x, (axf_step){.a = a}, options))
        return call_end(&self.call);
    if (self.call.is_complex)
        return complex_map(&self.call, row, &self.work);
    axf_dtype natural = term_dtype(&self.work, NO_SOURCE);
    /* As in NumPy, a function of small integers gives the narrowest float that holds them. */
    if (row->described.result == AXF_RESULT_NARROWEST_FLOAT && !tensor_is_scalar(x))
        natural = dtype_promote(x->dtype, axf_is_float(x->dtype) ? 0 : AXF_FLOAT16);
    if (axf_step_is(row->described.step, AXF_INSPECTS_FLOATS) && axf_is_float(natural) &&
        dtype_is_integer(self.call.options.dtype))
        return finish_then_convert(&self, natural);
    if (row->described.result != AXF_RESULT_BOOL)
        return finish_mapping(&self, natural);
    if (axf_step_is(row->described.step, AXF_TAKES_TRUTH))
        term_keep_truth(&self.work.x);
    if (a && axf_step_is(row->described.step, AXF_COMPARES) && !axf_is_float(x->dtype) &&
        !axf_is_float(a->dtype))
        compare_integers(&self.call, &self.work);
    else
        term_settle(&self.call, &self.work, natural, NULL);
    return deliver(&self.call, &self.work, AXF_BOOL, NULL);
}

#define ELSEWHERE(...)
#define UNARY(name, ...)                                                                                     \
    axf_tensor *axf_##name(const axf_tensor *x, const axf_options *options) {                                \
        return one_step(ROW_OF(name), x, NULL, options);                                                     \
    }
#define BINARY(name, ...)                                                                                    \
    axf_tensor *axf_##name(const axf_tensor *a, const axf_tensor *b, const axf_options *options) {           \
        return one_step(ROW_OF(name), a, b, options);                                                        \
    }
OPERATION_TABLE(ELSEWHERE, ELSEWHERE, UNARY, BINARY)

axf_tensor *axf_powi(const axf_tensor *x, int64_t exponent, const axf_options *options) {
    axf_tensor *whole = axf_scalar_int(exponent);
    axf_tensor *power = one_step(ROW_OF(powi), x, whole, options);
    axf_free(whole);
    return power;
}

axf_tensor *axf_fma(const axf_tensor *a, const axf_tensor *b, const axf_tensor *c,
                    const axf_options *options) {
    mapping self;
    if (!begin_step(&self, ROW_OF(fma), a, (axf_step){.a = b, .b = c}, options))
        return call_end(&self.call);
    return finish_mapping(&self, term_dtype(&self.work, NO_SOURCE));
}

axf_tensor *axf_where(const axf_tensor *condition, const axf_tensor *a, const axf_tensor *b,
                      const axf_options *options) {
    mapping self;
    if (!begin_step(&self, ROW_OF(where), condition, (axf_step){.a = a, .b = b}, options))
        return call_end(&self.call);
    if (condition->dtype != AXF_BOOL)
        call_refuse(&self.call, AXF_ERROR_DTYPE, "the condition must be bool, not %s",
                    axf_dtype_name(condition->dtype));
    if (self.call.is_complex)
        return complex_map(&self.call, ROW_OF(where), &self.work);
    return finish_mapping(&self, term_dtype(&self.work, NO_SOURCE));
}

axf_tensor *elementwise_map(const operation *row, const axf_tensor *x, axf_map map,
                            const axf_options *options) {
    mapping self;
    if (!begin_mapping(&self, row, x, map, options))
        return call_end(&self.call);
    self.call.is_complex |= row->described.result == AXF_RESULT_COMPLEX;
    if (self.call.is_complex)
        return complex_map(&self.call, row, &self.work);
    axf_dtype natural = term_dtype(&self.work, NO_SOURCE);
    return self.call.options.dtype == AXF_BOOL ? finish_then_convert(&self, natural)
                                               : finish_mapping(&self, natural);
}

axf_tensor *axf_apply(const axf_tensor *x, axf_map map, const axf_options *options) {
    return elementwise_map(ROW_OF(apply), x, map, options);
}
