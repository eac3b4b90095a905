/* A case that is being drawn, and the draws that tasks and calls share. */
#ifndef CONFORMANCE_DRAFT_H
#define CONFORMANCE_DRAFT_H

#include "cases/case.h"
#include "cases/random.h"

typedef struct draft {
    test_case *test;
    dice random;
    int64_t cell;   /* of the section's table; next_in_table takes it apart */
    int64_t budget; /* the most elements */
    bool fills;     /* the shape comes close to the budget */
    bool plain;     /* layouts, dtypes and steps are the usual ones, for which plugins have fast paths */
    bool forks;     /* a term, where the case can have one, names its own earlier values */
    int64_t
        abi_minor; /* of the newest steps that are drawn by chance, so that older plugins get long terms too */
} draft;

/* The next coordinate of the cell, below `count`. Consecutive cases go through every combination. */
int64_t next_in_table(draft *self, int64_t count);
#define NEXT_OF(self, ...)                                                                                   \
    ((const int64_t[]){__VA_ARGS__}[next_in_table(self, COUNT_OF(((const int64_t[]){__VA_ARGS__})))])

int64_t next_dtype(draft *self);
int64_t next_float(draft *self);
int64_t draw_dtype(draft *self);
int64_t draw_float(draft *self);
int64_t draw_integer(draft *self);

/* A step of a term. The last of one that forks has an operand that can name a value. */
int64_t draw_op(draft *self, bool is_last);

/* Turns some operands of the steps, and one of the last, into earlier values. It needs two steps or more. */
void draw_forks(draft *self);

/* From 1 to `limit`, and most often beside a boundary of vectors, tiles, warps or threads. */
int64_t draw_length(draft *self, int64_t limit);

/* Mostly low, up to 6, and now and then 32. */
int64_t draw_rank(draft *self, int64_t lowest);
void draw_shape(draft *self, int64_t rank);

/* The shape must be drawn first. `may_repeat` allows zero strides. */
void draw_layout(draft *self, operand_spec *operand, bool may_repeat);

/* Sets an operand's source and data, and draws its layout. */
operand_spec *draw_operand(draft *self, int64_t which, int64_t source, int64_t data);

/* Values that show the faults of this fold, or of a step where it is 0. */
int64_t draw_data(draft *self, int64_t fold);

/* The sections of a suite. Each draws one whole case. */
void draw_core(draft *self);
void draw_length_sweep(draft *self);
void draw_cast(draft *self);
void draw_copy(draft *self);
void draw_step(draft *self);
void draw_dense_step(draft *self);
void draw_forked_task(draft *self);
void draw_chain(draft *self);
void draw_long_fold(draft *self);
void draw_broadcast(draft *self);
void draw_accumulate(draft *self);
void draw_reduce(draft *self);
void draw_state(draft *self);
void draw_exact_sum(draft *self);
void draw_any_order(draft *self);
void draw_scan(draft *self);
void draw_scatter(draft *self);
void draw_gather(draft *self);
void draw_sort(draft *self);
void draw_matmul(draft *self);
void draw_fused(draft *self);
void draw_any_task(draft *self);
void draw_call(draft *self);
void draw_complex_call(draft *self);
void draw_gradient(draft *self);
void draw_forked_call(draft *self);

#endif
