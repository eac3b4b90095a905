/* The states of a segment reduction in pieces. Each belongs to a *subtree*: some adjacent members of one segment. The
 * states of a channel are one tensor, with a place on the segmented axis for each subtree, so they join in bulk. */
#ifndef AXFOLD_SEGMENTS_SUBTREES_H
#define AXFOLD_SEGMENTS_SUBTREES_H

#include "partial/form.h"

/* What the states of a pass are. */
typedef struct state_plan {
    form form;
    int64_t axis, segments;
    channel channels[MOST_CHANNELS];
    int channel_count;
    bool ordered; /* subtrees are aligned powers of two. Otherwise they are any adjacent members */
} state_plan;

/* The rows of the whole, or where that is unknown, as many as there may be. */
static inline int64_t state_plan_most_rows(const state_plan *plan) {
    const int64_t rows = plan->form.shape[plan->axis];
    return rows == AXF_UNKNOWN_LENGTH ? MOST_ELEMENTS - 1 : rows;
}

typedef struct subtree {
    int64_t segment, start, count;
} subtree;

/* A list of bundles holds each subtree once, in any order. */
typedef struct bundle {
    struct bundle *next;
    axf_tensor *states[MOST_CHANNELS]; /* row-major, and in no scope */
    int64_t count;
    int64_t total, settled; /* subtrees from here on, and those of the last bundle */
    subtree subtrees[];
} bundle;

/* A bundle in front of `next`, whose subtrees are not set. Its states are new, or those of `like`. NULL after a failure. */
bundle *bundle_new(call *self, const state_plan *plan, int64_t count, const bundle *like, bundle *next);

/* Frees the list up to `end`. */
void bundles_free(bundle *first, const bundle *end);

/* One bundle, in which all that can be joined is. With `to_roots` it has one subtree for each segment, in order and
 * empty ones too, and it fails unless each starts at member 0 with no gap. NULL after a failure. */
bundle *bundles_join(call *self, const state_plan *plan, const bundle *first, bool to_roots);

/* `count` places on the segmented axis, for states or findings. */
axf_tensor *segment_states_new(call *self, const state_plan *plan, axf_dtype dtype, int64_t count);

/* States that are no numbers, as int64 with one more axis. Any other tensor is itself. */
const axf_tensor *segment_states_as_words(call *self, const axf_tensor *states);

/* The reduce that merges every `together` neighbouring states. `shape` holds its list. */
void segment_states_begin_merging(call *self, job *work, dimensions *shape, const state_plan *plan,
                                  int number, const axf_tensor *states, int64_t together);

#endif
