/* What reductions, scans and scatters share: the dtype and identity of a sum, prod, min or max. */
#ifndef AXFOLD_OPS_FOLDING_H
#define AXFOLD_OPS_FOLDING_H

#include "ops/term.h"

/* Makes the term a reduce with that fold, and returns the result's dtype. */
axf_dtype folding_settle(call *self, job *work, int32_t fold, source *weights);

/* The weights of the options, or none. */
source folding_weights(call *self, const job *work);

/* What a mean divides by: the count or weight of what each group includes, and NaN for a weight of 0. */
source folding_total(call *self, const job *term, source weights);

/* Its parts: whether it is more than the group's length, the reduce that finds it, and the rule for weights. */
static inline bool folding_needs_total(const job *term, source weights) {
    return weights.kind || term->mask.kind || term->flags & AXF_TASK_SKIP_NAN;
}

/* In exact order the weights add up exactly, and are rounded only to this. */
static inline axf_dtype folding_weight_dtype(const job *term) {
    return term->order == AXF_ORDER_EXACT ? AXF_FLOAT64 : term->work_type;
}

void folding_begin_total(job *work, const job *term, source weights);
source folding_weight_as_divisor(call *self, const job *term, source weight);

/* Prepares a min or max into `out`, so that it gives `identity` where a group includes nothing. */
void folding_from_identity(call *self, source out, job *extreme, double identity);

/* A bool source that is true for the elements that are not left out, or none if that is all of them. */
source folding_included(call *self, const job *term);

#endif
