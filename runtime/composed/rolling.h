/* What the rolling statistics and their gradients share. */
#ifndef AXFOLD_COMPOSED_ROLLING_H
#define AXFOLD_COMPOSED_ROLLING_H

#include "composed/doubling.h"

#include <axfold/rolling.h>

/* The data of their stages. */
typedef struct rolling {
    axf_rolling_reduction reduction;
    bool skips_nan;
    int64_t least; /* a window with fewer elements gives NaN */
    double correction;
    source neutral; /* what the first part of a leaf is where skip_nan leaves its element out */
} rolling;

/* What a call leaves on the tape: the record's `numbers`. Its `ord` is the correction. */
enum { NOTED_REDUCTION, NOTED_SKIPS_NAN, NOTED_LEAST, NOTED_AXIS, NOTED_BEFORE, NOTED_AFTER, NOTED_COUNT };

/* The parts of a node of var and std. The mean is counted from the pivot, which is the node's first element. */
enum { PIVOT, CENTRE, SQUARES };

/* The tree of the reduction, of the first input. */
window_fold rolling_fold(const rolling *how);

/* Begins a job of `value`, with `otherwise` in its place where the window is short. It may use the first spare. */
void rolling_begin_counted(const stage *at, job *work, const subtrees *roots, source value, double otherwise);

/* Begins a job of var or std. It may use both spares. */
void rolling_begin_spread(const stage *at, job *work, const subtrees *roots);

/* The tensor, or for rank 0 a view of it as a line of one element. */
const axf_tensor *rolling_as_lines(call *self, const axf_tensor *tensor);

static inline bool rolling_is_spread(axf_rolling_reduction reduction) {
    return reduction == AXF_ROLLING_VAR || reduction == AXF_ROLLING_STD;
}

static inline bool rolling_is_extreme(axf_rolling_reduction reduction) {
    return reduction == AXF_ROLLING_MIN || reduction == AXF_ROLLING_MAX;
}

#endif
