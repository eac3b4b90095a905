/* What the lowered operations share: their dtypes, and the ways in and out. Views and copies end with the call. */
#ifndef AXFOLD_COMPLEX_OPERANDS_H
#define AXFOLD_COMPLEX_OPERANDS_H

#include "complex/formula.h"

/* The complex dtype that the operands of a term promote to. */
axf_dtype complex_promotion(const job *term);

/* x, or a copy of it in another dtype. */
const axf_tensor *complex_converted(call *self, const axf_tensor *x, axf_dtype dtype);

/* The dtype of a result that is real, such as a magnitude, whose operands have this dtype. The work is in the complex
 * dtype that `dtype` then holds. */
axf_dtype complex_real_result(call *self, axf_dtype *dtype);

/* Applies a formula to one or two tensors of `dtype`, or real ones that it holds. `w` may be NULL. */
void complex_apply(call *self, row_formula *function, axf_dtype dtype, const axf_tensor *out,
                   const axf_tensor *z, const axf_tensor *w);

/* Refuses a map, a gradient, and an `out` that does not fit the result, which has an element for each of the term's
 * groups or elements. Gives its shape. */
bool complex_begin_result(call *self, const job *term, bool per_group, dimensions *shape);

/* Ends the call with `made`, a new row-major tensor. With an `out` it is stored there, or if the options say so, joined
 * to it by `joining`. */
axf_tensor *complex_deliver(call *self, const axf_tensor *made, row_formula *joining);

#endif
