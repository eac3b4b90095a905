/* Products that use each element of both factors many times: b is packed into panels that stay in L2. */
#include "matmul/blocks.h"
#include "matmul/matmul.h"
#include "system/cpu.h"
#include "term/tile.h"

#include <stdlib.h>

enum {
    CHUNK_BYTES = 4096,
    WIDEST_SLICE = 512,
    /* These rows are whole tiles, and whole squares if they are transposed. A strip stays in L2 beside the slice. */
    STRIP = 48,
    STRIP_BYTES = 96 << 10,
    PREFETCHING_ROWS = 256,
    /* A factor whose rows or columns span less than this is read well enough where it is. */
    SPAN_BYTES = 256 << 10,
    /* So many rows use each element of b too seldom to pay for packing it. */
    FEW_USES = 64,
    /* A tree's levels for this many rows of a panel stay in L1. */
    TREE_STRIP = 32,
    /* A product in tree order with fewer rows or columns reuses too little, and is done as any other sum. */
    FEWEST_ROWS = 4,
    /* So is one that takes short rows through a factor of so few elements, as a transform of points does. */
    TINY_FACTOR = 24
};

static bool spans_little(const struct product *product, int64_t stride, int64_t count) {
    return llabs(stride) <= SPAN_BYTES / product->bytes / count;
}

/* b's slice takes half of L2, which is 1 MiB or more on most cores that have AVX-512, and 512 KiB on most others. Where
 * the rows are few, fetching b is much of the work, so the next slice is prefetched into that half too. The pieces of
 * long rows would be too short for that. */
static struct blocking blocking_for(const struct product *product, enum kernel_kind kernel, int64_t panel) {
    const bool has_long_rows =
        product->columns.count > 2 * panel && stride_along(product, &product->b, product->columns) == 1;
    const bool prefetches = kernel == TILES && product->rows.count <= PREFETCHING_ROWS && !has_long_rows;
    const int64_t chunk = CHUNK_BYTES / product->bytes, depth = min(chunk, product->depth.count);
    const int64_t slice_bytes =
        (cpu.kernels->vector_bytes == 64 ? 512 << 10 : 256 << 10) / (prefetches ? 2 : 1);
    const int64_t slice = min(slice_bytes / (depth * product->bytes), WIDEST_SLICE) / panel * panel;
    return (struct blocking){kernel, true, true, chunk, slice, panel, TREE_STRIP, prefetches};
}

axf_status multiply_fused_panels(const axf_context *context, const struct layout *layout) {
    struct product product;
    product_of(&product, layout);
    struct blocking blocking = blocking_for(&product, TILES, product.kernels->tile_columns);
    const int64_t depth = min(blocking.chunk, product.depth.count);
    blocking.packs_a = product.a.dtype != product.type ||
                       !spans_little(&product, stride_along(&product, &product.a, product.depth), depth);
    blocking.packs_b = product.b.dtype != product.type || product.rows.count > FEW_USES ||
                       product.columns.count % product.lanes ||
                       stride_along(&product, &product.b, product.columns) != 1 ||
                       !spans_little(&product, stride_along(&product, &product.b, product.depth), depth);
    const int64_t strips = STRIP_BYTES / (STRIP * depth * product.bytes);
    blocking.strip = strips > 8                                                      ? 2 * STRIP
                     : strips > 0 || blocking.packs_a || product.rows.count <= STRIP ? STRIP
                                                                                     : STRIP / 2;
    return multiply_in_blocks(context, &product, blocking);
}

bool reuses_both_factors(const struct layout *layout) {
    if (!is_product(layout->task))
        return false;
    struct product product;
    product_of(&product, layout);
    const struct range side = product.rows.count < product.columns.count ? product.rows : product.columns;
    return side.count >= FEWEST_ROWS &&
           (side.count * product.depth.count > TINY_FACTOR || layout->outputs.count < FEW_ELEMENTS ||
            stride_along(&product, &product.out, side) != 1);
}

axf_status multiply_panels(const axf_context *context, const struct layout *layout) {
    struct product product;
    product_of(&product, layout);
    return multiply_in_blocks(context, &product,
                              blocking_for(&product, BANDS, product.kernels->band_columns));
}
