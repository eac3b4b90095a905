/* The work on one block: some queries of some heads, with every key that any of them sees.
 *
 *              keys                A sum over keys starts at each query's first. Queries that share theirs, or whose
 *         | x x x x . . . . |      keys slide along by one, make a band, which is one job.
 * queries | x x x x x . . . |
 *         | . x x x x x . . |      A key that is left out has a weight of +0. At the end of a band that changes no sum.
 *         | . . x x x x x . |
 *
 * The first failure sticks, as in a call. */
#ifndef AXFOLD_LAYERS_ATTENTION_BLOCK_H
#define AXFOLD_LAYERS_ATTENTION_BLOCK_H

#include "layers/attention_plan.h"
#include "plan/backlog.h"

typedef struct block {
    const attention *plan;
    axf_status status;
    box box;
    int64_t masked_from;   /* the mask leaves out none of the block's keys before this */
    bool is_ragged;        /* some query does not see some key */
    bool has_met_ragged;   /* that was so of any block since block_begin */
    axf_tensor *scratch;   /* which holds the following */
    grid weights, changes; /* for each score: the softmax, and in the backward pass a gradient */
    grid per_query;
    grid included; /* where products select: 1 or 0 for each score */
    int64_t spare; /* and where the rest of the scratch starts */
    int matrices;
    backlog *backlog; /* where the device would have the passes over a row of scores together */
} block;

/* Takes scratch for any block of the plan, with `changes` if `matrices` is 2. block_end returns the status. */
void block_begin(block *self, const attention *plan, int matrices);
axf_status block_end(block *self);

/* Once `box` has its heads and queries: finds its keys, and their weights. False if it has none. */
bool block_weigh(block *self);

void block_job(const block *self, box_job *work, const box *part, const grid *x);
void block_run(block *self, box_job *work, const grid *out);

/* As block_run, for a pass over the rows of the block's box. It may wait for later ones, so `work` must live until
 * block_run or block_catch_up. */
void block_run_pass(block *self, box_job *work, const grid *out);
void block_catch_up(block *self);

void block_fill(block *self, const box *part, const grid *out, double value);

/* For each score, the fused sum of by_query·by_key over this width. */
void block_dot(block *self, const grid *out, const grid *by_query, const grid *by_key, int64_t width);

/* Where products select, gives `scores` 0 for each key that is left out. */
void block_clear_left_out(block *self, const grid *scores);

/* Gives `per_query` the tree sum over each query's keys of `scores`, times `factor` unless that is NULL. It may be a
 * pass, in `work`. */
void block_sum(block *self, box_job *work, const grid *scores, const grid *factor);

/* The fused sum of scores·factor over each query's keys; and the same over the block's queries, added to `out`. */
void block_mix_keys(block *self, const grid *out, const grid *scores, const grid *factor, int64_t width);
void block_mix_queries(block *self, const grid *out, const grid *scores, const grid *factor, int64_t width);

#endif
