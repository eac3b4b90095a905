/* The one call of every reduction, and the methods of those that are one fold. */
#include "ops/reductions.h"

#include "complex/lowered.h"
#include "ops/deliver.h"

#include <math.h>

static axf_dtype settle_fold(call *self, job *work, int32_t fold, findings *found) {
    axf_dtype dtype = folding_settle(self, work, fold, &found->weights);
    if (found->weights.kind)
        job_step1(work, AXF_MUL, found->weights);
    found->weights = NO_SOURCE;
    return dtype;
}

axf_dtype settle_float(call *self, job *term, int32_t fold, findings *found) {
    axf_dtype dtype = term_settle_float(self, term, &found->weights);
    job_reduce(term, fold);
    return dtype;
}

static axf_dtype settle_number(call *self, job *work, int32_t fold, findings *found) {
    term_settle(self, work, widest_of_kind(term_dtype(work, found->weights)), NULL);
    job_reduce(work, fold);
    work->flags |= self->options.last_index ? AXF_TASK_LAST_INDEX : 0;
    return AXF_INT64;
}

/* `any` is a count. `all` is the least truth, and NaN, which is true, where every element was skipped. */
static axf_dtype settle_truth(call *self, job *work, int32_t fold, findings *found) {
    settle_number(self, work, fold, found);
    if (fold == AXF_FOLD_MIN) {
        if (work->x.tensor->dtype != AXF_BOOL || work->step_count > 0)
            job_step1(work, AXF_NE, from_number(0));
        work->identity = axf_convert(AXF_INT64, axf_value_i64(1), work->work_type);
    }
    return AXF_BOOL;
}

const method sum_method = {AXF_FOLD_SUM, .settle = settle_fold};
const method mean_method = {AXF_FOLD_SUM, .settle = settle_float, .divides = true};
const method prod_method = {AXF_FOLD_PROD, .settle = settle_fold};
const method min_method = {AXF_FOLD_MIN, .settle = settle_fold};
const method max_method = {AXF_FOLD_MAX, .settle = settle_fold};
const method argmin_method = {AXF_FOLD_ARGMIN, .settle = settle_number};
const method argmax_method = {AXF_FOLD_ARGMAX, .settle = settle_number};
const method all_method = {AXF_FOLD_MIN, .settle = settle_truth};
const method any_method = {AXF_FOLD_COUNT, .settle = settle_truth};
const method count_nonzero_method = {AXF_FOLD_COUNT, .settle = settle_number};

#define NUMBERED(constant, number, name) [constant] = {ROW_OF(name), &name##_method},
static const struct {
    const operation *row;
    const method *how;
} numbered[] = {AXF_REDUCTION_TABLE(NUMBERED) AXF_REDUCTION_WITH_INPUTS_TABLE(NUMBERED)};

const operation *row_of_reduction(axf_reduction reduction) {
    return (size_t)reduction < sizeof numbered / sizeof *numbered ? numbered[reduction].row : NULL;
}

const method *method_of(axf_reduction reduction) {
    return row_of_reduction(reduction) ? numbered[reduction].how : NULL;
}

bool method_check_parameter(call *self, const method *how, double parameter) {
    return isnan(parameter) ? call_refuse(self, AXF_ERROR_ARGUMENT, "%s is NaN", how->parameter)
                            : call_ok(self);
}

axf_dtype reduction_prepare(call *self, job *term, const method *how, const axf_tensor *x, double parameter,
                            findings *found) {
    term_of_groups(self, term, x);
    found->parameter = parameter;
    found->weights = folding_weights(self, term);
    if (!method_check_parameter(self, how, parameter) || self->is_complex)
        return 0;
    axf_dtype dtype = how->settle(self, term, how->fold, found);
    found->parameter = method_round(parameter, term->work_type);
    return dtype;
}

void reduction_check(call *self, const job *work, axf_dtype dtype) {
    if (!call_ok(self))
        return;
    const axf_tensor *out = self->options.out;
    bool finds_index = axf_fold_finds_index(work->fold);
    if (finds_index && shape_size_along(work->shape, work->group) == 0)
        call_refuse(self, AXF_ERROR_SHAPE, "shape %s is empty along a reduced axis",
                    shape_text(work->shape).text);
    if (finds_index || (work->fold == AXF_FOLD_COUNT && dtype != AXF_BOOL))
        term_check_holds(self, AXF_INT64);
    /* A count joins `out` as an int64, and is a truth only once it is stored as a bool. */
    if (out && out->dtype != dtype &&
        (dtype == AXF_BOOL || (work->fold == AXF_FOLD_COUNT && self->options.accumulate)))
        call_refuse(self, AXF_ERROR_DTYPE, "out must be %s, not %s", axf_dtype_name(dtype),
                    axf_dtype_name(out->dtype));
}

FLATTENED axf_tensor *reduce(const operation *row, const axf_tensor *x, double parameter,
                             const axf_options *options) {
    const method *how = numbered[row->described.reduction].how;
    call self;
    job term;
    findings found;
    call_begin_row(&self, row, options);
    axf_dtype dtype = reduction_prepare(&self, &term, how, x, parameter, &found);
    if (self.is_complex)
        return complex_reduce(&self, row, &term, parameter);
    reduction_check(&self, &term, dtype);
    found.total = how->divides ? folding_total(&self, &term, found.weights) : NO_SOURCE;
    const passes *stated = method_passes(how, parameter, term.work_type);
    if (stated) {
        memset(found.of, 0, sizeof found.of);
        return passes_run(&self, &term, dtype, stated, &found, row->gradient);
    }
    term.divisor = found.total;
    record made = {.rule = how->choose_passes ? sum_gradient : row->gradient, .weights = found.weights};
    return deliver(&self, &term, dtype, made.rule ? &made : NULL);
}

REDUCTION(sum)
REDUCTION(mean)
REDUCTION(prod)
REDUCTION(min)
REDUCTION(max)
REDUCTION(argmin)
REDUCTION(argmax)
REDUCTION(all)
REDUCTION(any)
REDUCTION(count_nonzero)
