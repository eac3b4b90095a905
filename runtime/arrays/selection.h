/* What a list of keys picks from a tensor. */
#ifndef AXFOLD_ARRAYS_SELECTION_H
#define AXFOLD_ARRAYS_SELECTION_H

#include "arrays/inner.h"

typedef struct selection {
    axf_tensor *view;                        /* after all keys but the arrays */
    int64_t first, count;                    /* its axes that arrays index, which are neighbours */
    const axf_tensor *indices[AXF_MAX_RANK]; /* for each of those: the runtime's own, and in range */
    dimensions picks;                        /* the shape that they broadcast to */
    dimensions shape; /* of what is picked: the view's, with `picks` in place of those axes */
} selection;

/* Takes x and the arrays, and checks every index. Returns call_ok. */
bool select_by_keys(call *self, selection *chosen, const axf_tensor *x, axf_keys keys);

/* The same for integers, checked already, on one axis. */
bool select_on_axis(call *self, selection *chosen, const axf_tensor *x, const axf_tensor *indices,
                    int64_t axis);

/* A vector with each pick's row-major number within the indexed axes. */
const axf_tensor *selection_numbers(call *self, const selection *chosen);

/* The view with one axis for the indexed ones, and in `places` a vector of where the picks are on it. That axis may pass
 * over elements that are not the view's. Only a traced view is ever copied. */
const axf_tensor *selection_on_one_axis(call *self, const selection *chosen, const axf_tensor **places);

#endif
