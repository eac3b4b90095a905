#include "ops/folding.h"

#include <math.h>

axf_dtype folding_settle(call *self, job *work, int32_t fold, source *weights) {
    if (!call_ok(self))
        return 0;
    bool is_extreme = fold_is_extreme(fold);
    axf_dtype natural = term_dtype(work, weights ? *weights : NO_SOURCE);
    if (!is_extreme || work->step_count > 0)
        natural = widest_of_kind(natural);
    axf_dtype dtype = call_dtype(self, natural);
    if (is_extreme)
        term_check_holds(self, natural);
    else if (dtype == AXF_BOOL)
        call_refuse(self, AXF_ERROR_DTYPE, "a sum or product is no bool; axf_any and axf_all are");
    if (weights && !axf_is_float(dtype) && axf_is_float(source_dtype(weights)))
        call_refuse(self, AXF_ERROR_DTYPE, "float weights need a float dtype, not %s", axf_dtype_name(dtype));
    term_settle(self, work, dtype, weights);
    job_reduce(work, fold);
    if (is_extreme)
        work->identity = dtype_bound(dtype, fold == AXF_FOLD_MIN);
    return dtype;
}

source folding_weights(call *self, const job *work) {
    if (!call_ok(self) || !self->options.weights)
        return NO_SOURCE;
    return term_fitted(self, work, "weights", self->options.weights, false);
}

void folding_begin_total(job *work, const job *term, source weights) {
    source each = weights.kind ? weights : from_number(1);
    job_begin_like(work, term, each);
    if (term->flags & AXF_TASK_SKIP_NAN) {
        job_copy(work, term);
        job_elementwise(work);
        work->flags = AXF_TASK_SKIP_NAN;
        work->step_count = term->nan_test_step;
        job_step1(work, AXF_COPY, each);
    }
    work->mask = term->mask;
    job_reduce(work, weights.kind ? AXF_FOLD_SUM : AXF_FOLD_COUNT);
}

source folding_weight_as_divisor(call *self, const job *term, source weight) {
    job work;
    job_begin_per_group(&work, term, weight);
    work.work_type = source_dtype(&weight);
    job_step2(&work, AXF_REPLACE, from_number(0), from_number(NAN));
    return call_compute(self, &work, work.work_type);
}

source folding_total(call *self, const job *term, source weights) {
    if (!folding_needs_total(term, weights))
        return from_number((double)shape_size_along(term->shape, term->group));
    job work;
    folding_begin_total(&work, term, weights);
    source total = call_compute(self, &work, weights.kind ? folding_weight_dtype(term) : AXF_INT64);
    return weights.kind ? folding_weight_as_divisor(self, term, total) : total;
}

void folding_from_identity(call *self, source out, job *extreme, double identity) {
    extreme->identity = axf_convert(AXF_FLOAT64, axf_value_f64(identity), extreme->work_type);
    /* A group that is all skipped would give NaN, but accumulates as nothing. */
    if (extreme->flags & AXF_TASK_SKIP_NAN) {
        job fill;
        job_begin_per_group(&fill, extreme, from_number(identity));
        call_run_into(self, out, &fill);
        extreme->flags |= AXF_TASK_ACCUMULATE;
    }
}

source folding_included(call *self, const job *term) {
    if (!(term->flags & AXF_TASK_SKIP_NAN))
        return term->mask;
    job work;
    job_copy(&work, term);
    job_elementwise(&work);
    work.step_count = term->nan_test_step;
    job_step0(&work, AXF_ISNAN);
    job_step2(&work, AXF_SELECT, from_number(0), term->mask.kind ? term->mask : from_number(1));
    return call_compute(self, &work, AXF_BOOL);
}
