/* The geometry of pieces. A box is an array with a range for each axis of a form, and is never empty.
 *
 * Its cut axis is the last reduced axis that it does not span. From there on, its elements have consecutive numbers
 * in their group, and make a run. It has one run for each index of the reduced axes before that, its outer axes.
 *
 *     columns 3 and 4 of a group of 3 by 7:   . . . 3 4 . .
 *                                             . . . 10 11 . .
 *                                             . . . 17 18 . .      three runs of two */
#ifndef AXFOLD_PARTIAL_BOX_H
#define AXFOLD_PARTIAL_BOX_H

#include "partial/form.h"

typedef struct range {
    int64_t start;
    int64_t end;
} range;

/* There may be 2^52 groups of 2^52 elements. */
__extension__ typedef unsigned __int128 volume;

static inline int64_t range_length(range along) {
    return along.end - along.start;
}

static inline void box_copy(range *to, const form *own, const range *from) {
    memcpy(to, from, (size_t)own->rank * sizeof *to);
}

/* An empty axis other than that of the rows has the range 0 to 1, so that rows of nothing still have a place. */
void box_of_whole(range *box, const form *own);
void box_of_rows(range *box, const form *own, range rows);

/* Whether it spans every axis but that of the rows. */
bool box_is_rows(const form *own, const range *box);

static inline bool boxes_overlap(const form *own, const range *a, const range *b) {
    for (int64_t axis = 0; axis < own->rank; axis++)
        if (a[axis].end <= b[axis].start || b[axis].end <= a[axis].start)
            return false;
    return true;
}

/* Of boxes that overlap. */
void box_intersect(range *both, const form *own, const range *a, const range *b);

volume box_volume(const form *own, const range *box);

/* The row-major number of its first element in the whole. */
volume box_corner(const form *own, const range *box);

void box_shape(dimensions *shape, const form *own, const range *box);
int64_t box_groups(const form *own, const range *box);

/* That of the rows, if it spans them all. */
int box_cut_axis(const form *own, const range *box);

/* "rows 3 to 5", or "the box [0:4, 2:3]". */
text box_text(const form *own, const range *box);

/* How far apart the numbers of neighbours along an axis are. */
static inline int64_t form_number_stride(const form *own, int axis) {
    return shape_size_along(form_shape(own), own->group & ~every_axis(axis + 1));
}

/* The number in its group of the element that has the number `local` in the box. */
int64_t box_number(const form *own, const range *box, int64_t local);

/* Goes through the runs of a box, in the order of their numbers. */
typedef struct run_cursor {
    const form *form;
    const range *box;
    int64_t count;
    int64_t length; /* of each */
    int64_t at;
    int64_t start; /* of run `at` */
    int64_t line;  /* so many runs at a time lie `step` apart */
    int64_t step;
    int64_t left; /* in this line */
} run_cursor;

run_cursor box_runs(const form *own, const range *box);

static inline void run_cursor_next(run_cursor *runs) {
    runs->at++;
    runs->start += runs->step;
    if (--runs->left == 0) {
        runs->left = runs->line;
        runs->start = box_number(runs->form, runs->box, runs->at * runs->length);
    }
}

/* No subtree is as high. */
enum { TREE_LEVELS = 52 };

/* The level of the first subtree of the elements start .. end-1, if none may be above `top`. */
static inline int subtree_level(int64_t start, int64_t end, int top) {
    int fits = 63 - __builtin_clzll((uint64_t)(end - start));
    return __builtin_ctzll((uint64_t)start | UINT64_C(1) << (fits < top ? fits : top));
}

/* The fewest subtrees that cover each run, over all the runs. */
int64_t box_subtrees(const form *own, const range *box);

#endif
