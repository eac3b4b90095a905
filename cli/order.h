/* Sorts and quantiles of a file that is larger than a piece. */
#ifndef AXFOLD_CLI_ORDER_H
#define AXFOLD_CLI_ORDER_H

#include "inputs.h"

static inline bool puts_in_order(const axf_operation *row) {
    return row->family == AXF_FAMILY_ORDER;
}

/* Picks the boxes. False where the whole call is better, or would say best what is wrong. */
bool choose_boxes_for_order(tiling *cut, const reading *from);

axf_status run_order_by_boxes(const reading *from);

#endif
