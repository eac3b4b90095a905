/* Copies, casts, broadcasts and accumulates. */
#include "complex/lowered.h"
#include "ops/deliver.h"
#include "ops/term.h"

static const record as_map = {.rule = map_gradient};

static axf_tensor *converted(call *self, const axf_tensor *x, axf_dtype dtype) {
    source from = term_source(self, x, ALL_AXES);
    if (!call_ok(self) || (self->is_complex && !call_check(self, dtype_check_cast(x->dtype, dtype))))
        return call_end(self);
    /* The store does the one rounding. */
    job work;
    job_begin(&work, NULL, x->shape, axf_working_type(x->dtype), from);
    return deliver(self, &work, dtype, &as_map);
}

axf_tensor *axf_copy(const axf_tensor *x, const axf_options *options) {
    call self;
    call_begin_row(&self, ROW_OF(copy), options);
    if (!call_operand(&self, x))
        return call_end(&self);
    call_dtype(&self, x->dtype);
    return converted(&self, x, x->dtype);
}

axf_tensor *axf_cast(const axf_tensor *x, axf_dtype dtype, const axf_options *options) {
    call self;
    call_begin_row(&self, ROW_OF(cast), options);
    if (call_ok(&self) && call_check(&self, dtype_check(dtype)))
        term_check_out_is(&self, dtype);
    self.is_complex |= axf_is_complex(dtype);
    return converted(&self, x, dtype);
}

/* x, repeated along the axes of the options, and mapped. */
static bool term_of_repeats(call *self, job *work, const axf_tensor *x, axf_ints shape) {
    const axf_options *options = &self->options;
    job_begin(work, NULL, shape, 0, NO_SOURCE);
    if (!call_operand(self, x))
        return false;
    if ((options->axes.items || options->axes.count) &&
        !call_check(self, axes_resolve(options->axes, shape, &work->group)))
        return false;
    if (work->group && x->shape.count > 0 && (x->shape.count == shape.count) != (options->keepdims != 0)) {
        dimensions wanted;
        shape_reduce(&wanted, shape, work->group, options->keepdims);
        return call_refuse(self, AXF_ERROR_SHAPE, "x has shape %s, and these axes of %s need %s",
                           shape_text(x->shape).text, shape_text(shape).text,
                           shape_text(list_of(&wanted)).text);
    }
    work->x = term_fitted(self, work, "x", x, true);
    term_add_map(self, work, options->map, NULL);
    return call_ok(self);
}

axf_tensor *axf_broadcast(const axf_tensor *x, axf_ints shape, const axf_options *options) {
    call self;
    job work;
    call_begin_row(&self, ROW_OF(broadcast), options);
    if (!call_ok(&self) || !call_check(&self, shape_check(shape, 1)) ||
        !term_of_repeats(&self, &work, x, shape))
        return call_end(&self);
    if (self.is_complex)
        return complex_accumulate(&self, self.options.accumulate ? AXF_ADD : AXF_COPY, &work);
    axf_dtype dtype = call_dtype(&self, term_dtype(&work, NO_SOURCE));
    term_settle(&self, &work, dtype, NULL);
    if (self.options.accumulate) {
        work.kernel = AXF_KERNEL_ACCUMULATE;
        work.op = AXF_ADD;
    }
    return deliver(&self, &work, dtype, &as_map);
}

static bool check_accumulator(call *self, axf_op op) {
    if (op == AXF_COPY || op == AXF_ADD || op == AXF_SUB || op == AXF_MUL || op == AXF_MIN || op == AXF_MAX ||
        op == AXF_EQ)
        return call_ok(self);
    const axf_step_traits *traits = axf_traits_of_step(op);
    return call_refuse(self, AXF_ERROR_ARGUMENT,
                       "operator %d (%s) is none of copy, add, sub, mul, min, max and eq", op,
                       traits ? traits->name : "unknown");
}

axf_tensor *axf_accumulate(axf_tensor *out, axf_op op, const axf_tensor *x, const axf_options *options) {
    call self;
    job work;
    call_begin_row(&self, ROW_OF(accumulate), options);
    self.options.accumulate = op != AXF_COPY;
    if (!check_accumulator(&self, op) || !call_out(&self, out) ||
        !term_of_repeats(&self, &work, x, out->shape))
        return call_end(&self);
    if (self.is_complex)
        return complex_accumulate(&self, op, &work);

    /* A scalar x takes the dtype of out, as that of any tensor beside it. */
    source held = from_tensor(out, ALL_AXES);
    axf_dtype dtype = term_dtype(&work, work.x.tensor && op != AXF_EQ ? NO_SOURCE : held);
    if (op == AXF_MIN || op == AXF_MAX)
        term_check_holds(&self, dtype);
    if (op != AXF_EQ) {
        dtype = call_dtype(&self, dtype);
    } else if (axf_is_float(dtype) && !axf_is_float(out->dtype) && !axf_is_float(x->dtype)) {
        /* As a step, a comparison of integers is not rounded. */
        job_step1(&work, AXF_EQ, held);
        op = AXF_COPY;
        self.options.accumulate = false;
    }
    if (op == AXF_SUB && dtype == AXF_BOOL)
        call_refuse(&self, AXF_ERROR_DTYPE, "bool has no negative");
    term_settle(&self, &work, dtype, NULL);
    if (op != AXF_COPY) {
        work.kernel = AXF_KERNEL_ACCUMULATE;
        work.op = op;
    } else if (work.x.tensor && work.step_count == 0) {
        /* As in a cast, the store does the one rounding. */
        work.work_type = axf_working_type(x->dtype);
    }
    return deliver(&self, &work, dtype, &as_map);
}
