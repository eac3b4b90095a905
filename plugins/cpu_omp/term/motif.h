/* Works out the loads and shuffles that pack a motif: a few elements in any pattern, which repeats at one stride. */
#ifndef CPU_OMP_TERM_MOTIF_H
#define CPU_OMP_TERM_MOTIF_H

#include "kernels/kernels.h"

enum { MOST_MOTIF_WORDS = MOST_MOTIF_VECTORS * MAX_VECTOR_BYTES / 4 };

/* Element i lies `offsets[i]` elements from the motif's start, and the next motif `stride` elements on.
 * False where copying them one by one would be as fast. */
bool plan_motif(struct motif *motif, const int64_t *offsets, int64_t length, int64_t stride, int64_t bytes);

#endif
