/* The sparse matrix that resamples one axis. It is worked out on the host. */
#ifndef AXFOLD_LAYERS_INTERPOLATION_H
#define AXFOLD_LAYERS_INTERPOLATION_H

#include "layers/image.h"

typedef struct interpolation {
    int64_t from, to; /* the lengths, up to INT32_MAX */
    double scale;     /* that the caller gave, or 0 */
    axf_resampling method;
    bool align_corners, antialias;
} interpolation;

/* Element i of a result is the sum, over the taps t, of x[indices[t, i]] · weights[t, i]. */
typedef struct sparse_matrix {
    int64_t taps;
    /* Each has the shape (1, 1, taps, results). The weights are absent where all are 1, and `is_used` where all are. */
    image indices, weights, is_used;
    /* Whether indices[t, i] is t + i · taps, so that a view will do. */
    bool is_tiling;
} sparse_matrix;

/* On the call's device, with weights in the working type. The transpose is the gradient's. */
sparse_matrix interpolation_matrix(call *self, const interpolation *how, axf_dtype work_type,
                                   bool transposed);

#endif
