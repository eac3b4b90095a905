/* Writing to the elements that a selection picks. */
#ifndef AXFOLD_ARRAYS_PUT_H
#define AXFOLD_ARRAYS_PUT_H

#include "arrays/selection.h"

/* `values` have the view's dtype, broadcast to the selection's shape, and are apart from the view. */
void put_selected(call *self, const selection *chosen, const axf_tensor *values);

/* In one pass over `out`, which keeps its bits where `mask` is false. */
void put_where(call *self, const axf_tensor *out, source mask, const axf_tensor *values);

/* A new vector of bools, true at these places, which are in range. */
const axf_tensor *marked(call *self, const axf_tensor *places, int64_t length);

#endif
