/* Sums down the columns of a plane, where each column is a line whose subtrees start at rows of its own. */
#ifndef CPU_OMP_KERNELS_STAGGERED_H
#define CPU_OMP_KERNELS_STAGGERED_H

#include "kernels.h"

/* So many levels of the tree are added in registers. */
enum { STAGGERED_LEVELS = 4, STAGGERED_ROWS = 1 << STAGGERED_LEVELS };

enum { STAGGERED_STATE_ROWS = 1 + 2 * SUBTREE_LEVELS };

/* A window of some lines goes through the kernel in several calls. A subtree is written once the rows so far are a
 * multiple of its size and include its end, so the last calls bring rows from beyond the window. */
struct staggered {
    const int64_t *starts; /* for each column, the number of the leaf that its line starts with */
    int64_t columns;
    int64_t first,
        length;  /* the subtrees that start in these rows are wanted; `first` is a multiple of their size */
    int levels;  /* of a subtree: STAGGERED_LEVELS to SUBTREE_LEVELS */
    char *nodes; /* the one that starts at leaf i is number i >> levels */
    char *state; /* STAGGERED_STATE_ROWS padded rows */
    int64_t state_pitch;

    int64_t done, rows; /* from `first` on; multiples of STAGGERED_ROWS */
    struct plane plane;
    const int64_t
        *offsets; /* if not NULL, the bytes to each row, and the plane's pitch is only the usual one */
    /* If not NULL, a term is x - shifts[0] - shifts[1], or the square of that. They are padded rows, `state_pitch` apart. */
    const char *shifts;
    bool squares;
    int64_t ahead; /* so many rows on are prefetched, and have offsets too */
};

/* Whether vectors of MAX_VECTOR_BYTES take whole rows, as many at once as fit. */
static inline bool shares_vectors(const struct staggered *sums, int64_t element_bytes) {
    const int64_t row_bytes = sums->columns * element_bytes;
    return row_bytes <= MAX_VECTOR_BYTES && !sums->offsets && sums->plane.pitch == row_bytes &&
           sums->levels == SUBTREE_LEVELS && sums->done % SUBTREE == 0 &&
           sums->rows * row_bytes >= SUBTREE * MAX_VECTOR_BYTES;
}

#ifdef INSTRUCTION_SET
void IN_THIS_SET(add_staggered_f32)(const struct staggered *call);
void IN_THIS_SET(add_staggered_f64)(const struct staggered *call);
#endif

#endif
