/* Joins many subtrees at once, until no two are siblings.
 *
 * The host walks their numbers and notes which pairs meet. The device then does all the pairs of a level by one gather
 * and one reduce, so the tasks do not grow in number with the subtrees. */
#ifndef AXFOLD_PARTIAL_FOREST_H
#define AXFOLD_PARTIAL_FOREST_H

#include "partial/states.h"

/* The subtrees that cover a run grow and then shrink, so there are at most two of each size. */
enum { MOST_BLOCKS = 2 * TREE_LEVELS };

typedef struct forest {
    /* The states of a subtree are one item of the first axis, its slot. The caller fills the first `slots`. */
    axf_tensor *pool;
    int64_t slots;

    struct forest_join *joins;
    int64_t join_count;
    int64_t joins_at[TREE_LEVELS]; /* by the level of their result */
    int64_t *roots;
    int64_t root_count;
    int64_t end; /* of the last run */
    int depth;
    struct forest_node {
        int64_t name;
        int level;
    } stack[MOST_BLOCKS + 1];
    axf_tensor *root_slots;
} forest;

/* For the groups of `box`, and for runs that leave so many roots after at most so many joins. Its tensors are in the
 * current scope. Returns call_ok, and only then needs forest_join. */
bool forest_begin(call *self, forest *trees, const form *own, const range *box, axf_dtype state,
                  int64_t slots, int64_t most_joins, int64_t roots);

/* Adds the elements start .. end-1, which follow all earlier ones. They are in the largest subtrees up to the level
 * `top`, in the slots from `slot` on. Returns the slot after them. */
int64_t forest_add(forest *trees, int64_t start, int64_t end, int top, int64_t slot);

/* Runs the joins, and frees the host's memory even after a failure. */
void forest_join(call *self, forest *trees, const channel *by);

/* Then this fills `to` with the roots from number `first` on, along its first axis. */
void forest_take(call *self, const forest *trees, int64_t first, const axf_tensor *to);

#endif
