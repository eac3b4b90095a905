/* The ways in and out of a partial sum or mean of complex numbers. */
#ifndef AXFOLD_PARTIAL_COMPLEX_H
#define AXFOLD_PARTIAL_COMPLEX_H

#include "partial/form.h"

/* form_begin, for the caller's shape and options. */
void partial_begin_complex(call *self, form *own, axf_reduction reduction, axf_dtype dtype, axf_ints shape);

/* The piece as the form has it. The call's mask and weights then line up with that. */
const axf_tensor *partial_parts_of(call *self, const form *own, const axf_tensor *piece);

/* Replaces any `out` of the call by its parts. */
void partial_take_complex_out(call *self);

/* Takes over the result for the parts, or its error. */
axf_tensor *partial_join_parts(axf_tensor *pairs);

#endif
