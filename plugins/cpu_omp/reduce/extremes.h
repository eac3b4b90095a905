/* The extremes of groups of several runs. Call the runs that neighbouring groups have at one index a layer. Order cannot
 * matter, so the layers are first folded onto each other, lane by lane, and only the one that is left along its runs.
 *
 *     | a a a | b b b |  ..  | a a a | b b b |  ..      to      | a a a | b b b |      to      a b */
#ifndef CPU_OMP_REDUCE_EXTREMES_H
#define CPU_OMP_REDUCE_EXTREMES_H

#include "reduce/reducer.h"

/* Whether a min or max of x's elements should go so. */
bool goes_by_layers(const struct layout *layout);

/* For a plan. It is low, as threads that shared a group in its place would cut its runs. */
int64_t fewest_outputs_of_a_layer(const struct layout *layout);

/* Writes a node for each row of a plane, or `down` for each column. */
typedef void fold_plane_function(struct reducer *reducer, const struct fold *fold, bool down);

/* A fold_function for tiles of any size, where a node is as wide as an element. */
void fold_by_layers(struct reducer *reducer, const struct tile *tile, char *nodes,
                    fold_plane_function *kernel);

#endif
