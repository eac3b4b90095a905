/* Folds the groups of a block of outputs on one thread, for reduce, scan and scatter.
 *
 * A group is cut into chunks whose length is a power of two, so that each is a subtree. A chunk gives one node
 * for each output, and rows of nodes are joined as a binary counter joins bits. A path says how a tile of leaves is
 * read, and the kind of node how they are folded. */
#ifndef CPU_OMP_REDUCE_REDUCER_H
#define CPU_OMP_REDUCE_REDUCER_H

#include "term/layout.h"
#include "term/term.h"

#include <axfold/kit/fold.h>

struct reducer;

/* Writes a node for each output of a tile. Rows of nodes have a vector of room after their end, and those above this
 * one are free. */
typedef void fold_function(struct reducer *reducer, const struct tile *tile, char *nodes);

/* The leaves of a tile, in memory or worked out. */
struct leaves {
    const struct tile *tile;
    struct plane plane;
    bool is_cached;
    char *room; /* for the levels of its columns */
};

struct node_kind {
    fold_function *fold_term; /* any term, on a tile that fits a buffer */
    /* A plane of any size; NULL where the leaves are more than the term's values. */
    void (*fold_plane)(struct reducer *reducer, const struct leaves *leaves, char *nodes);
    /* left = left ⊕ right */
    void (*join)(struct reducer *reducer, char *left, const char *right, int64_t count);
    /* Writes roots to a tile of `out`, of tile_capacity(AXF_FLOAT64) elements at most. */
    void (*finish)(struct reducer *reducer, const struct tile *tile, const char *nodes);
    bool finishes_many_rows; /* of such a tile, unless `out` holds states */
};

/* A tile has `chunk` elements of each group, and `width` outputs at most. */
struct chunking {
    fold_function *fold;
    int64_t chunk, width;
};

/* For a `fold` that takes any part of a group whole. */
#define WHOLE_GROUPS(fold) ((struct chunking){fold, INT64_C(1) << 62, INT64_C(1) << 62})

/* How a task is folded; the same on every thread. */
struct reduce_plan {
    struct layout layout;
    struct term term;
    const struct node_kind *kind;
    axf_dtype node_type; /* where a node is one number */
    int64_t node_bytes;
    struct combining combining;
    struct chunking chunking;
    int64_t width;          /* the most outputs in a block */
    int64_t fewest_outputs; /* in a block, if it is to use whole cache lines */
    int64_t room_bytes;     /* of scratch that the path needs on each thread */
    int64_t extra_cost;     /* of each element, as cost_of_term counts it, where it is not simply read */
    int variant;            /* the path's own */
};

/* One for each thread, in reducer_bytes() of scratch that start with its evaluator. */
struct reducer {
    const struct reduce_plan *plan;
    const axf_task *task;
    struct evaluator *evaluator;
    axf_folding folding;
    int64_t pitch; /* of the rows of nodes */
    char *room;
    _Alignas(64) char nodes[];
};

size_t reducer_bytes(const struct reduce_plan *plan);
struct reducer *begin_reducing(void *scratch, const struct reduce_plan *plan);

/* Leaves the roots of part of some groups in the row `nodes`. */
void fold_chunks(struct reducer *reducer, struct chunking chunking, struct range outputs, struct range group,
                 char *nodes);

/* The same by the plan. The roots are valid until the next call. */
const char *fold_groups(struct reducer *reducer, struct range outputs, struct range group);

/* The same for `count` rows of nodes that are `pitch` bytes apart. */
const char *fold_nodes(struct reducer *reducer, const char *nodes, int64_t pitch, int64_t count,
                       int64_t width);

/* The roots of groups with no elements. */
void fill_with_identity(const struct reducer *reducer, char *nodes, int64_t count);

/* Writes roots to the outputs of one row of `out`. */
void finish_outputs(struct reducer *reducer, struct range row, struct range outputs, const char *nodes);

/* ---- For the paths and the kinds of node --------------------------------------------------------------- */

static inline struct range outputs_of(const struct reducer *reducer, const struct tile *tile) {
    return reducer->plan->layout.across ? tile->columns : tile->rows;
}

static inline struct range group_of(const struct reducer *reducer, const struct tile *tile) {
    return reducer->plan->layout.across ? tile->rows : tile->columns;
}

static inline const struct fold_kernels *fold_kernels_of(const axf_task *task) {
    return cpu.kernels->fold[type_number(task->work_type)];
}

/* The leaves of a tile that a program gives. */
struct leaves evaluate_leaves(struct reducer *reducer, const struct tile *tile, struct program *program);

/* The usual fold_term: the term's values, and then fold_plane. */
fold_function fold_term_values;

/* Lists where a tile lies in a tensor: its outputs in the evaluator's `offsets.rows`, and the elements of a group in
 * `offsets.runs`. */
void list_groups(struct reducer *reducer, const axf_operand *tensor, const struct tile *tile);

/* Calls `finish` for each element of one row of `out`. */
typedef void finish_one(const struct reducer *reducer, const void *node, double divisor, void *out);
void finish_each(struct reducer *reducer, const struct tile *tile, const char *nodes, finish_one *finish);

#endif
