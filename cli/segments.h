/* segment_reduce of a file that is larger than a piece. */
#ifndef AXFOLD_CLI_SEGMENTS_H
#define AXFOLD_CLI_SEGMENTS_H

#include "inputs.h"

bool reduces_segments(const axf_operation *row);

/* Picks the boxes. False where the whole call is better, or would say best what is wrong. */
bool choose_boxes_for_segments(tiling *cut, const reading *from);

axf_status run_segments_by_boxes(const reading *from);

#endif
