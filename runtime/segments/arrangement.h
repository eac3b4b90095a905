/* Segments of one length are the groups of one plain reduction. So each segment gets a *slot*, beside others of its
 * length, and the rows are listed slot by slot. n rows have at most about √(2n) lengths.
 *
 *     ids       0 1 2 0 2        slots     1 0 2          segment 1 comes first, as it is the shortest
 *     members   1 | 0 3 | 2 4    ranges    1 of length 1, and 2 of length 2 */
#ifndef AXFOLD_SEGMENTS_ARRANGEMENT_H
#define AXFOLD_SEGMENTS_ARRANGEMENT_H

#include "segments/lists.h"

/* Neighbouring slots whose segments have one length. */
typedef struct slot_range {
    int64_t first, count;
    int64_t length;
    int64_t first_member; /* its place in `members` */
} slot_range;

typedef struct arrangement {
    int64_t rows;
    int64_t *members; /* in their own order within each slot. NULL where that is 0, 1, 2 and so on */
    int64_t *slots;   /* of each segment. NULL where that is its own number */
    slot_range *ranges;
    int64_t range_count;
} arrangement;

/* The segments keep their order if that makes at most `most_ranges`. Free the arrangement after a failure too. */
bool arrange(call *self, arrangement *made, const int64_t *ids, int64_t rows, int64_t segments,
             int64_t most_ranges);

void arrangement_free(arrangement *made);

#endif
