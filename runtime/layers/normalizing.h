/* What the four norms share: ((x − shift) − centre) · scale · weight + bias in each group, and its gradient. They
 * differ in their axes, and in which of those parts they have. */
#ifndef AXFOLD_LAYERS_NORMALIZING_H
#define AXFOLD_LAYERS_NORMALIZING_H

#include "autodiff/pass.h"

/* A norm whose arguments have been checked. The sets are of the axes of `shape`. */
typedef struct norm {
    const axf_tensor *x;
    const axf_tensor *weight, *bias; /* each along the channels, or NULL */
    const axf_tensor *mean, *var;    /* for each group, or NULL for the group's own */
    double eps;
    axf_ints shape; /* x's, or one that x and `out` can be viewed in */
    axis_set group;
    axis_set channels;
    axis_set spatial; /* a part of the group, off the channels, that the gradient sums first; or none */
    bool is_centred;
} norm;

/* Ends the call. */
axf_tensor *norm_run(call *self, const norm *given);

#endif
