/* Gives the segments to plain reductions, a *batch* at a time: some slots of one length, and a window of one other axis.
 *
 * A batch is a view where its members are evenly spaced. Otherwise it is gathered, and is small enough to stay in the
 * cache through all its passes. Threads share the batches. */
#ifndef AXFOLD_SEGMENTS_BATCHES_H
#define AXFOLD_SEGMENTS_BATCHES_H

#include "segments/arrangement.h"
#include "segments/operands.h"

typedef struct batch {
    operands given; /* with the segmented axis as two: the slots, and then the members, which are reduced */
    slot_range slots;
    int64_t cut_axis; /* of the whole, or -1 for no window */
    int64_t cut_start, cut_length;
} batch;

/* It has a call of its own, and may be on any thread. */
typedef void batch_visitor(call *self, batch *each, const void *data);

/* How many ranges the segments may make in their own order, before small batches cost more than sorting the results. */
int64_t batches_most_ranges(const operands *whole);

void batches_run(call *self, const operands *whole, const arrangement *arranged, batch_visitor *visit,
                 const void *data);

/* The batch's window of a tensor that has the whole's other axes, and its slots of one that has slots too. */
const axf_tensor *batch_window(call *self, const batch *each, const axf_tensor *whole);
axf_tensor *batch_slots(call *self, const batch *each, const axf_tensor *whole);

#endif
