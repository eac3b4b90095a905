/* A part is a box and its states. It never changes once it is whole, so partials share it.
 *
 * Where order does not matter, a channel has one block. Where it does, a part of one run has a block for each subtree,
 * which a join can share. A part of several runs packs all their subtrees, in order, into one block. */
#ifndef AXFOLD_PARTIAL_PART_H
#define AXFOLD_PARTIAL_PART_H

#include "partial/forest.h"

/* States of the elements numbered start .. start+count-1, as far as the box has them. */
typedef struct block {
    int64_t start;
    int64_t count;
    int64_t depth; /* the states of each group: more than 1 where it is packed */
    axf_tensor *states;
} block;

typedef struct part {
    volume corner;
    atomic_long references;
    size_t bytes; /* of its states */
    int counts[MOST_CHANNELS];
    block *blocks[MOST_CHANNELS]; /* in order; they follow the box in its memory */
    range box[];
} part;

/* A part whose blocks are laid out, and have no states yet. NULL if memory is out. */
part *part_new(call *self, const form *own, const range *box);

/* Gives its blocks room for their states. Returns call_ok. */
bool part_make_room(call *self, const form *own, part *fresh);

static inline part *part_retain(part *shared) {
    atomic_fetch_add_explicit(&shared->references, 1, memory_order_relaxed);
    return shared;
}

/* NULL is ignored. */
void part_release(part *shared);

/* The part of two whose boxes make one, and meet along `axis`. NULL after a failure. */
part *part_join(call *self, const form *own, const part *low, const part *high, int axis);

/* The part of a box that the boxes of `sources` fill exactly. It reorders those. NULL after a failure. */
part *part_assemble(call *self, const form *own, const range *box, const part **sources, size_t count);

/* Fills a packed block from the reduce of the part's piece, which has no position among its operands. */
void part_fold_runs(call *self, const form *own, const part *piece, const channel *by, const block *packed,
                    const job *reduce);

/* The one state of a channel of a part that has whole groups, or NULL if it has no elements. */
const axf_tensor *part_root(call *self, const form *own, const part *whole, int number);

#endif
