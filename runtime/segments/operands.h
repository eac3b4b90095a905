/* The arguments of a plain reduction, with every tensor at x's rank, so that all can be cut and gathered alike. */
#ifndef AXFOLD_SEGMENTS_OPERANDS_H
#define AXFOLD_SEGMENTS_OPERANDS_H

#include "ops/call.h"

typedef struct operands {
    int64_t axis; /* the one that is reduced */
    const axf_tensor *x;
    axf_options options;
    axf_step steps[AXF_MAX_MAP_STEPS];
} operands;

/* Takes the call's options, which a term has checked. The tensors stay on the tape only if `traced`. */
bool operands_begin(call *self, operands *own, const axf_tensor *x, int64_t axis, bool traced);

/* Number 0 is x. NULL for one that is absent or a scalar. */
const axf_tensor **operands_tensor(operands *own, int number);

static inline int operands_count(const operands *own) {
    return 3 + 2 * own->options.map.count;
}

/* Options that point into `own`. */
const axf_options *operands_options(operands *own, axf_tensor *out);

/* `shape` with another length along the axis, or with that axis as two. */
axf_ints shape_with_length(dimensions *made, axf_ints shape, int64_t axis, int64_t length);
axf_ints shape_with_split(dimensions *made, axf_ints shape, int64_t axis, int64_t outer, int64_t inner);

/* An untraced view of `count` places along the axis. */
axf_tensor *part_along(call *self, const axf_tensor *whole, int64_t axis, int64_t first, int64_t count);

/* axf_gather, for indices that are known to be in range. With no `out` it makes one. */
const axf_tensor *take_along(call *self, const axf_tensor *x, int64_t axis, const axf_tensor *indices,
                             const axf_tensor *out);

#endif
