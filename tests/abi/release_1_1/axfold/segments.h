/* Reductions by segment. A segment's result has the bits of the plain call on its members, in their order along the
 * axis. docs/numerics.md has the rules. */
#ifndef AXFOLD_SEGMENTS_H
#define AXFOLD_SEGMENTS_H

#include <axfold/partial.h>

AXF_BEGIN_C

/* Reduces the elements of x that have the same id, along one axis, which is 0 if absent. The result has `num_segments`
 * places on that axis. `ids` has rank 1, the axis's length and an integer dtype, and need not be sorted. An id out of
 * range fails, negative ones too, and so does an x of rank AXF_MAX_RANK.
 *
 * An empty segment gets what an empty group gets. argmin and argmax count within the segment, and give -1 for an empty
 * one. `ord` is NULL, or for a norm of another order than 2 an axf_scalar.
 * Options: those of the reduction, but keepdims and accumulate. */
AXF_API axf_tensor *axf_segment_reduce(const axf_tensor *x, const axf_tensor *ids, int64_t num_segments,
                                       axf_reduction reduction, const axf_tensor *ord,
                                       const axf_options *options);

/* For axf_segment_reduce alone, beside the reductions of partial.h. */
enum { AXF_SEGMENT_MEDIAN = 0 };

/* ---- In pieces ------------------------------------------------------------------------------------------
 * A segment reduction that is fed rows of the segmented axis, anywhere and in any order, with the bits of the one call.
 * Each function is as its namesake in partial.h, but for what is said here. docs/distributed.md is the guide. */

typedef struct axf_segment_partial axf_segment_partial;

/* Options, where the reduction takes them: axes, dtype, order, skip_nan, correction, last_index. */
AXF_API axf_segment_partial *axf_segment_partial_new(axf_device *device, axf_reduction reduction,
                                                     axf_dtype dtype, axf_ints shape, int64_t num_segments,
                                                     const axf_tensor *ord, const axf_options *options);

AXF_API axf_segment_partial *axf_segment_partial_copy(const axf_segment_partial *partial);
AXF_API void axf_segment_partial_free(axf_segment_partial *partial);
AXF_API axf_status axf_segment_partial_status(const axf_segment_partial *partial);

/* Adds the rows of `piece`, with an id for each. `before` has an integer for each segment: how many of its members are
 * in earlier rows of the whole. So its sum is the piece's offset. NULL is all zeros. Counts that contradict the ids of
 * other pieces fail by the end of the pass.
 * Options: where, weights, map. */
AXF_API axf_status axf_segment_partial_feed(axf_segment_partial *partial, const axf_tensor *piece,
                                            const axf_tensor *ids, const axf_tensor *before,
                                            const axf_options *options);

AXF_API axf_status axf_segment_partial_merge(axf_segment_partial *partial, const axf_segment_partial *other);

/* It never falls within a pass, so a norm of order 2 always takes two. */
AXF_API int axf_segment_partial_passes_left(const axf_segment_partial *partial);
AXF_API axf_status axf_segment_partial_next_pass(axf_segment_partial *partial);

/* Options: out. */
AXF_API axf_tensor *axf_segment_partial_finish(const axf_segment_partial *partial,
                                               const axf_options *options);

AXF_API size_t axf_segment_partial_size(const axf_segment_partial *partial);
AXF_API axf_status axf_segment_partial_write(const axf_segment_partial *partial, void *bytes,
                                             size_t capacity);
AXF_API axf_segment_partial *axf_segment_partial_read(axf_device *device, const void *bytes, size_t size);

AXF_END_C

#endif
