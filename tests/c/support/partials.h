/* Small partials of float32. */
#ifndef AXFOLD_TESTS_SUPPORT_PARTIALS_H
#define AXFOLD_TESTS_SUPPORT_PARTIALS_H

#include "support/rows.h"

#include <axfold/partial.h>

static inline axf_partial *new_norm(double ord, int64_t length) {
    return axf_partial_new_with(device, AXF_REDUCE_VECTOR_NORM, AXF_FLOAT32, AXF_SHAPE(length),
                                &(axf_argument){.number = ord}, NULL);
}

static inline axf_partial *sum_of_rows(const char *rows, int64_t offset) {
    axf_partial *partial =
        axf_partial_new(device, AXF_REDUCE_SUM, AXF_FLOAT32, AXF_SHAPE(4, 2), AXF_WITH(AXES(0)));
    OK(axf_partial_feed(partial, T(rows), offset, NULL));
    return partial;
}

static inline axf_partial *mapped_piece(axf_reduction reduction, const char *rows, int64_t offset,
                                        axf_map map) {
    axf_partial *partial = axf_partial_new(device, reduction, AXF_FLOAT32, AXF_SHAPE(4), NULL);
    OK(axf_partial_feed(partial, T(rows), offset, AXF_WITH(.map = map)));
    return partial;
}

#endif
