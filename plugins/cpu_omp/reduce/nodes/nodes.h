/* The kinds of node. */
#ifndef CPU_OMP_REDUCE_NODES_NODES_H
#define CPU_OMP_REDUCE_NODES_NODES_H

#include "reduce/reducer.h"

/* One number of the plan's `node_type`: sums, extremes, counts, and products of integers. */
extern const struct node_kind value_nodes;

/* Counts that are too large for the float32 that their truths are added in. */
extern const struct node_kind large_count_nodes;

/* An axf_pair: products of floats, the winners of argmin and argmax, and either kind as an earlier task wrote it. */
extern const struct node_kind product_nodes, winner_nodes, stored_pair_nodes;

/* A winner's index alone, which cannot be joined. It is for groups that go across, in one chunk. */
extern const struct node_kind index_nodes;

/* The wide accumulators of an exact sum. */
extern const struct node_kind exact_nodes;

/* An exact sum as the float32 of the result, which cannot be joined. It is for groups in one chunk. */
extern const struct node_kind rounded_nodes;

/* ---- What they and the paths share --------------------------------------------------------------------- */

/* Ends the term's program for a count, with whether its value is true. */
void append_truth(const axf_task *task, struct program *program);

/* Folds each group of some leaves of the working type. */
void fold_leaves(const struct reducer *reducer, struct combining how, const struct leaves *leaves,
                 void *result);

/* each_column, in the kernels that suit the plane. */
void fold_columns(axf_dtype type, const struct fold *fold);

/* Divides, accumulates and stores the results of a tile of `out`. */
void finish_values(struct reducer *reducer, const struct tile *tile, struct source results);

void finish_pairs(struct reducer *reducer, const struct tile *tile, const char *nodes);

/* Where the index_nodes of a tile go, which may be in `out`; or NULL for another kind. */
int64_t *place_for_numbers(const struct reducer *reducer, const struct tile *tile, char *nodes);

#endif
