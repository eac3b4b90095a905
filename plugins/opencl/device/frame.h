/* What the host hands to a kernel. This file is both C and OpenCL C. */
#ifndef OPENCL_FRAME_H
#define OPENCL_FRAME_H

#include <axfold/plugin.h>

/* A kernel's operands. EXTRA is a divisor, a bias or an index. The term's inputs start at X. */
enum { OUT, EXTRA, X, A, MOST_OPERANDS = X + 2 * AXF_MAX_TASK_STEPS + 2 };

enum { NO_EXTRA, DIVISOR_TENSOR, DIVISOR_IMMEDIATE, BIAS, INDEX };

/* Where the values come from. */
enum {
    FROM_TERM,
    FROM_BITS,    /* x, unchanged */
    FROM_STATES,  /* x, which has a state dtype */
    FROM_PRODUCTS /* x·a, in chains */
};

enum { SCAN_SUMS, SCAN_CLIMB, SCAN_FINISH };
enum { SORT_RUNS, SORT_MERGE, SORT_STORE };

/* SORT_RUNS sorts this many elements. A subtree of a scan, or of a scatter, has 2^LOG_FAN of the level below. */
enum { FIRST_RUN = 16, LOG_FAN = 6 };

/* An item folds at most 2^MOST_LEVELS blocks, or in a tile 2^TILE_LEVELS chains. */
enum { MOST_LEVELS = 13, TILE_LEVELS = 7 };

/* What a compiled kernel has as constants, and an interpreting one reads from its frame. */
/* clang-format off */
#define TRAIT_TABLE(X) \
    X(source) X(op) X(work_type) X(fold) X(fold_type) X(flags) X(outer_rank) X(rank) X(operand_count) \
    X(out_dtype) X(x_dtype) X(a_dtype) X(extra) X(extra_dtype) X(step_count) X(random) X(mask) X(nan_test)
/* clang-format on */

typedef struct task_traits {
#define TRAIT_FIELD(name) int32_t name;
    TRAIT_TABLE(TRAIT_FIELD)
#undef TRAIT_FIELD
} task_traits;

/* The rest of a task is a list of words, as long as it needs:
 *
 *     the shape | for each operand: its kind and dtype, its offset or value, its strides | the steps
 *
 * The first FRAME_WORDS travel in the frame, and any more in a buffer. */
enum { KIND_WORD, OFFSET_WORD, STRIDE_WORDS, FRAME_WORDS = 60 };

/* A launch covers a grid of strips by parts. A strip is WIDTH neighbouring groups, and a part is what one item does of
 * each, usually `span` elements. A work-group takes 2^log_lanes parts, its lanes, of one strip or more. */
typedef struct frame {
    task_traits traits;
    int32_t log_lanes;
    int32_t by_columns; /* neighbouring items have neighbouring strips, and not parts */
    int32_t phase;
    int32_t repeats; /* work-groups that a work-group of one item stands for */
    int64_t first_group, groups, strips, parts, span;
    int64_t outer_count, first, count, index_base, extent;
    int64_t part_stride; /* in `out`, of results that are not yet final */
    int64_t pick_stride; /* in `x`, of the dimension that a gather picks from */
    int64_t columns;     /* of a scatter: the groups that share one line of indices */
    int64_t reach;       /* the length of what a scan's climb or a merge joins */
    axf_value identity;
    int64_t words[FRAME_WORDS];
} frame;

/* An element that is being sorted. */
typedef struct keyed {
    uint64_t key;
    int64_t number;
} keyed;

#endif
