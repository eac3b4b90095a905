/* Subtrees of lines that are many runs. Masked loads put each vector together from the runs that it spans:
 *
 *     memory   | a b c d e |  ..  | f g h i j |  ..  | k l m n o |        vectors   | a b c d | e f g h | i j k l | */
#ifndef CPU_OMP_KERNELS_RUNS_H
#define CPU_OMP_KERNELS_RUNS_H

#include "kernels.h"

enum { RUN_SUBTREE_LEVELS = 8, RUN_SUBTREE = 1 << RUN_SUBTREE_LEVELS, MOST_RUN_LOADS = 6 };

/* The loads of a vector that starts at some place of a run. */
struct run_loads {
    uint16_t
        words[MOST_RUN_LOADS]; /* a bit for each word that comes from that run, from the next, and so on */
    uint16_t passed;           /* how many runs end in it */
};

#define NO_SUCCESSOR INT64_MIN

/* The subtrees that start at the places `begin` to end-1 of some lines. Places count from the start of a run. */
struct run_sums {
    int64_t run; /* over 8 bytes, and up to RUN_SUBTREE elements */
    int loads;   /* for each vector: 1 to 4, or MOST_RUN_LOADS */
    /* For each place of a run and RUN_SUBTREE more. */
    const struct run_loads *plans;

    const char *data;
    int64_t lines;
    const int64_t *offsets; /* the bytes to each line */
    const int64_t *starts;  /* the number of the leaf at its place 0 */
    /* Place i, which is in run r, is at origins[r] + i elements. MOST_RUN_LOADS more are read, but not used. */
    const int64_t *origins;
    int64_t begin, end;
    int64_t band; /* so many places of each line go in turn; a multiple of RUN_SUBTREE */
    /* Unless both are 0, it prefetches so many runs on, which have origins too, and then so many bytes. */
    int64_t runs_ahead, bytes_ahead;

    /* A subtree that passes `length` goes on in the line's successor, whose own first runs have `first_origins`. */
    int64_t length;
    const int64_t *successors, *first_origins;

    struct plane shifts; /* with data, a term is x less two values of its line, or the square of that */
    bool squares;
    char *nodes; /* the one that starts at leaf i is number i / RUN_SUBTREE */
};

#ifdef INSTRUCTION_SET
void IN_THIS_SET(add_runs_f32)(const struct run_sums *call);
void IN_THIS_SET(add_runs_f64)(const struct run_sums *call);
#endif

#endif
