/* Parts that do not overlap, in a binary trie on the numbers of their corners. Each branch knows the box around its
 * parts, so a search for neighbours follows few paths.
 *
 * A set never changes. An edit copies one path and shares the rest, so a call that fails has changed nothing, and
 * a merge need only visit the parts of the smaller side. NULL is the empty set. */
#ifndef AXFOLD_PARTIAL_PART_SET_H
#define AXFOLD_PARTIAL_PART_SET_H

#include "partial/part.h"

typedef struct part_set {
    volume covered;
    volume runs; /* of all groups; where order does not matter, a part has one */
    atomic_long references;
    part *first; /* a leaf's one part, which it holds */
    part *last;
    struct part_set *halves[2]; /* they part at the highest bit in which the corners of those two differ */
    size_t count;
    size_t bytes;   /* of all states */
    bool has_boxes; /* some part is not whole rows */
    range bounds[];
} part_set;

/* Both ignore NULL. */
part_set *part_set_retain(part_set *shared);
void part_set_release(part_set *shared);

static inline size_t part_set_count(const part_set *set) {
    return set ? set->count : 0;
}

static inline part *part_set_first(const part_set *set) {
    return set ? set->first : NULL;
}

/* The next part in the order of corners, or NULL. */
part *part_set_after(const part_set *set, const part *one);

/* The set of one part. NULL after a failure. */
part_set *part_set_of(call *self, const form *own, part *only);

/* These replace `*set`, which after a failure is only fit to be released. Both fail where parts overlap.
 *
 * The first adds a part as it is. The second joins parts wherever that saves states: two neighbours that make a box,
 * and all of them once they fill one. So a set that fills whole rows has one part. */
void part_set_insert(call *self, const form *own, part_set **set, part *added);
void part_set_add_all(call *self, const form *own, part_set **set, part_set *other);

/* Whether its parts are several and fill a box, whose one part should take their place. */
bool part_set_can_collapse(const form *own, const part_set *set);

/* Narrows a box that the set does not fill to a first gap in it. */
void part_set_find_gap(const form *own, const part_set *set, range *box);

#endif
