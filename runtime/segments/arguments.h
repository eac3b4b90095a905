/* The checks that the one call shares with its pieces. Each returns call_ok. */
#ifndef AXFOLD_SEGMENTS_ARGUMENTS_H
#define AXFOLD_SEGMENTS_ARGUMENTS_H

#include "ops/reductions.h"

/* The norm's order, which is 2 for NULL. Any other reduction takes only NULL. */
bool read_ord(call *self, axf_reduction reduction, const axf_tensor *given, double *ord);

/* The one axis that the options name, which is 0 if absent. */
bool read_segmented_axis(call *self, axf_ints shape, int64_t segments, int64_t *axis);

#endif
