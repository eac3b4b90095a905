/* All that operations know of complex arithmetic. An operation checks its shapes and axes as for reals, and if its call
 * has met a complex dtype, hands the call and its job over. Each of these ends the call. */
#ifndef AXFOLD_COMPLEX_LOWERED_H
#define AXFOLD_COMPLEX_LOWERED_H

#include "plan/job.h"

struct call;
struct operation;

/* The row's formula, whose inputs are the x of `term` and the operands of its one step. */
COLD axf_tensor *complex_map(struct call *self, const struct operation *row, const job *term);

/* out = out ⊕ x, or with AXF_COPY the result is x. */
COLD axf_tensor *complex_accumulate(struct call *self, axf_op op, job *term);

/* A reduction or scan of the term's groups. */
COLD axf_tensor *complex_reduce(struct call *self, const struct operation *row, const job *term,
                                double parameter);

COLD axf_tensor *complex_matmul(struct call *self, const job *term);

/* ---- Complex numbers as reals with one more axis, along which the two parts lie ---- */

/* Refuses a shape that has no room for that axis. */
bool complex_check_rank(struct call *self, axf_ints shape);

/* Views that end with the call: z so, and a mask or weights for it, which may be NULL. */
axf_tensor *complex_pairs_of(struct call *self, const axf_tensor *z);
const axf_tensor *complex_for_both_parts(struct call *self, const axf_tensor *operand);

/* The way back, as a new handle. The parts are neighbours in memory, and the other strides even. */
axf_tensor *complex_from_pairs(const axf_tensor *pairs);

#endif
