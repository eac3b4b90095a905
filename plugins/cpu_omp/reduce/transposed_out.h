/* Short groups whose outputs lie one way in x and another in `out`. Written one by one, the roots would take longer than
 * the folds, and threads would share cache lines. So a band of blocks is folded, and then written as one tile. */
#ifndef CPU_OMP_REDUCE_TRANSPOSED_OUT_H
#define CPU_OMP_REDUCE_TRANSPOSED_OUT_H

#include "reduce/reducer.h"

bool has_transposed_out(const struct reduce_plan *plan);

/* It changes the plan's width and room. */
axf_status fold_and_transpose(const axf_context *context, struct reduce_plan *plan, int threads);

#endif
