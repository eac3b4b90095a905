/* The loops around a kernel, which the paths share.
 *
 *     a thread's block of the result
 *         each chunk of the depth                  a's part is packed once, if at all
 *             each slice of the columns            b's part is packed, and stays in L2
 *                 each strip of the rows           the kernel, on each panel of the slice
 */
#ifndef CPU_OMP_MATMUL_BLOCKS_H
#define CPU_OMP_MATMUL_BLOCKS_H

#include "matmul/product.h"

enum kernel_kind { TILES, BANDS, TRANSPOSED_BANDS };

/* What a path chooses. Sizes are the most that there may be. */
struct blocking {
    enum kernel_kind kernel;
    bool packs_a, packs_b;
    int64_t chunk; /* a power of two, from a chain to MAX_DEPTH */
    int64_t slice, panel, strip;
    bool prefetches_b; /* its next slice, for which L2 has room */
};

axf_status multiply_in_blocks(const axf_context *context, const struct product *product,
                              struct blocking blocking);

/* For a depth that is cut into subtrees. `product` is `whole`, but its `out` is the first of so many dense ones in
 * scratch, which follow each other. False if memory is out. */
bool begin_pieces(const axf_context *context, const struct product *whole, int64_t pieces,
                  struct product *product);

/* Joins those `sums` into the real `out`, unless `status` is a failure, and gives the scratch back. */
axf_status end_pieces(const axf_context *context, const struct product *whole, int64_t pieces,
                      const struct tensor *sums, axf_status status);

/* How many threads it is worth. */
int threads_for_product(const struct product *product);

/* For a product of few rows, with b read in place along its rows. */
struct blocking blocking_for_bands(const struct product *product);

#endif
