/* The tree of every window along an axis, by doubling. Level k has, at each place, the subtree of the 2^k places from
 * there, and is one elementwise merge of level k - 1 with itself shifted. A window is one subtree for each set bit of its
 * length:
 *
 *     places    0 1 2 3 4 5 6       window of 7 at i = level2[i] ⊕ (level1[i + 4] ⊕ level0[i + 6])
 *               └──2──┘ └1┘ 0
 *
 * All of it is ordinary jobs, on blocks that stay in a core's cache. */
#ifndef AXFOLD_COMPOSED_DOUBLING_H
#define AXFOLD_COMPOSED_DOUBLING_H

#include "ops/call.h"

enum { MOST_PARTS = 3, MOST_SPARES = 2, MOST_ENDS = 4 };

/* float32 holds every whole number up to this. Counts that may reach it are int64. */
enum { LONG_COUNT = 1 << 24 };

/* A node of the tree at each place. A value that is the same at every place may be an immediate. */
typedef struct subtrees {
    source count; /* of the elements that are not left out */
    source of[MOST_PARTS];
} subtrees;

/* What one stage of a block works on. Its tensors all have its shape, and last until it ends. */
typedef struct stage {
    call *call;
    const void *data;
    axf_ints shape;
    axf_dtype work_type;
    source ends[MOST_ENDS]; /* its part of the inputs in a load, and of the outputs in a finish */
    source spares[MOST_SPARES];
} stage;

/* Stages run on any thread, beside those of other blocks. */
typedef struct window_fold {
    int part_count;
    source empty[MOST_PARTS]; /* the parts of a node with no element; merging one changes no result */
    bool ignores_order;       /* the result is the same for any tree */
    /* Writes the leaves, or replaces a part by its `empty`. */
    void (*load)(const stage *at, subtrees *leaves);
    /* Writes the parts of a ⊕ b. Its count is there already. */
    void (*merge)(const stage *at, const subtrees *to, const subtrees *a, const subtrees *b);
    /* In place of `merge`, for one part: goes from the leaves to the roots at once. Both are row-major matrices, and the
     * stage has the shape of the roots. Windows go down the columns. */
    void (*slide)(const stage *at, const axf_tensor *roots, const axf_tensor *leaves, int64_t width);
} window_fold;

typedef enum counting {
    COUNTS_NOTHING,
    COUNTS_PLACES,  /* those that are on the axis */
    COUNTS_NUMBERS, /* the elements of the first input that are not NaN */
    COUNTS_NONZERO  /* those that are not zero */
} counting;

/* Output i is the tree of the inputs i - before to i + after, which need not lie on the axis. */
typedef struct doubling {
    const window_fold *fold;
    void (*finish)(const stage *at, const subtrees *roots);
    const void *data;
    counting counts;
    axf_dtype work_type; /* of the parts and the spares */
    int axis;
    int64_t before, after;
    /* Tensors that differ in shape only along the axis, and there only between the two lists. The first of each list is
     * never NULL. A finish may also read an output, but none that it writes overlaps an input. */
    const axf_tensor *inputs[MOST_ENDS], *outputs[MOST_ENDS];
} doubling;

void doubling_run(call *self, const doubling *work);

static inline void stage_begin(const stage *at, job *work, source x) {
    job_begin(work, at->call->device, at->shape, at->work_type, x);
}

/* to = op(x, a, b), or with no op a copy. */
void stage_write(const stage *at, source to, source x, axf_op op, source a, source b);

#endif
