/* A segment reduction in pieces. */
#ifndef AXFOLD_SEGMENTS_PARTIAL_H
#define AXFOLD_SEGMENTS_PARTIAL_H

#include "segments/subtrees.h"

#include <axfold/segments.h>

typedef struct row_span {
    int64_t first, end;
} row_span;

struct axf_segment_partial {
    axf_status status;
    const char *message; /* of an error handle, which has nothing else */
    /* A plain partial that is fed no rows. It keeps the device and the form, and refuses pieces that differ. */
    axf_partial *frame;
    int64_t segments;
    int32_t pass;
    uint64_t findings_digest;
    axf_tensor *findings[MOST_CHANNELS]; /* for each segment, from each channel of the earlier passes */
    row_span *spans;                     /* the rows that were fed, in order, with a gap between each two */
    int64_t span_count;
    bundle *bundles;
};

/* Begins a call on the partial's device, with the options that it was made with. It passes on an error handle's error.
 * Of `taken`, it takes the options that the reduction does. */
bool segment_partial_begin(call *self, state_plan *plan, const char *name, const axf_segment_partial *partial,
                           const axf_options *options, option_set taken);

/* The plan of a partial's pass, where `frame` is its own or is to be. It has no channels before the first piece. */
void state_plan_begin(state_plan *plan, const axf_partial *frame, int64_t segments, int32_t pass);

/* The channels of the earlier passes, with the dtypes of their findings as `state`. */
int state_plan_earlier(const state_plan *plan, channel channels[MOST_CHANNELS]);

/* Fails unless a whole of this shape may have so many segments. */
bool segment_partial_check_shape(call *self, axf_ints shape, int64_t axis, int64_t segments);

/* Ends a call that made `contents`. They move to a new partial, or are cleared for an error handle. */
axf_segment_partial *segment_partial_end_new(call *self, axf_segment_partial *contents);

/* A twin of the frame, to try a piece on. Free it after a failure too. */
axf_partial *frame_copy(call *self, const axf_partial *frame);

/* Adds the rows and the subtrees of `other`, which is on the same device, and takes on its frame. After a failure the
 * partial is as it was. Either way the caller frees the frame that `other` is left with. */
void segment_partial_absorb(call *self, axf_segment_partial *partial, axf_segment_partial *other);

/* FNV-1a on eight bytes at a time, with the high bits folded back, from `so_far`. */
uint64_t digest_words(uint64_t so_far, const void *bytes, size_t size);

#endif
