/* From a call's operands, map and options to a job's term. */
#ifndef AXFOLD_OPS_TERM_H
#define AXFOLD_OPS_TERM_H

#include "ops/call.h"

/* A scalar becomes an immediate, and a failed operand is absent. */
source term_source(call *self, const axf_tensor *operand, axis_set along);

/* The same for an operand that must broadcast to the job's shape, or to that of its groups' results. */
source term_fitted(call *self, const job *work, const char *role, const axf_tensor *operand, bool per_group);

/* Appends a map. With `growing`, the job's shape is that list, and grows to fit the operands. */
void term_add_map(call *self, job *work, axf_map map, dimensions *growing);

/* Begins the job of a map on x. Their operands broadcast to `shape`. Returns call_ok. */
static inline bool term_of_map(call *self, job *work, dimensions *shape, const axf_tensor *x, axf_map map) {
    const source first = term_source(self, x, ALL_AXES);
    dimensions_set(shape, x && first.tensor ? x->shape : (axf_ints){0});
    job_begin(work, NULL, list_of(shape), 0, first);
    work->group = ALL_AXES;
    term_add_map(self, work, map, shape);
    return call_ok(self);
}

/* The job of x's groups: the axes, map, mask, skip_nan and order of the options. Returns call_ok; the job is
 * begun either way. */
bool term_of_groups(call *self, job *work, const axf_tensor *x);

/* Likewise for a group of one axis. Where none is named it is 0, above rank 1 only with `first_by_default`. */
bool term_of_axis(call *self, job *work, const axf_tensor *x, bool first_by_default);

/* The promotion of the term's operands and of `also`. It is float64 where a step needs floats and has none. */
axf_dtype term_dtype(const job *work, source also);

/* A scalar becomes 1 or 0, which every dtype holds. */
void term_keep_truth(source *operand);

/* Sets the working type, and rounds the scalars, `also` among them, to `dtype`. */
bool term_settle(call *self, job *work, axf_dtype dtype, source *also);

/* call_dtype and term_settle, for an operation that computes on floats. */
axf_dtype term_settle_float(call *self, job *work, source *also);

/* Sums and products of integers, and integer maps, are 64 bits wide. */
static inline axf_dtype widest_of_kind(axf_dtype dtype) {
    return axf_is_float(dtype) ? dtype : axf_working_type(dtype);
}

/* For a copy that converts nothing on its way into `out`. */
void term_check_out_is(call *self, axf_dtype dtype);

/* Refuses to store integers of `from` where they could wrap and so lose their order or meaning. */
bool term_check_holds(call *self, axf_dtype from);

#endif
