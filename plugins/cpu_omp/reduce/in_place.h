/* What other paths take from the one that folds x where it lies. */
#ifndef CPU_OMP_REDUCE_IN_PLACE_H
#define CPU_OMP_REDUCE_IN_PLACE_H

#include "reduce/reducer.h"

/* In place where the layout allows, and else by tiles. */
struct reduce_plan plan_in_place_or_tiles(const struct layout *layout);

/* For a tile whose part of each group is evenly spaced. */
fold_function fold_in_place;

/* Sets `columns`, `more_planes` and `plane_pitch` to the first planes of some outputs: as many whole runs as are evenly
 * spaced, or else what there is of one. */
void find_planes(const axf_task *task, struct range outputs, struct fold *fold);

/* The second pass of a path that has left `count` nodes for each output. Those of `width` outputs, 1 or the last axis,
 * lie side by side. */
axf_status reduce_nodes(const axf_context *context, const struct layout *layout, void *nodes, int64_t count,
                        int64_t width);

/* Whether the planes that lie evenly hold enough for a call of a kernel. */
bool has_large_stacks_of_planes(const struct layout *layout);

#endif
