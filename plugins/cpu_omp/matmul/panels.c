/* Products that use each element of both factors many times: b is packed into panels that stay in L2. */
#include "matmul/blocks.h"
#include "matmul/matmul.h"
#include "system/cpu.h"

#include <stdlib.h>

enum {
    CHUNK_BYTES = 4096,
    WIDEST_SLICE = 512,
    STRIP_BYTES = 96 << 10,
    /* A factor whose rows or columns span less than this is read well enough where it is. */
    SPAN_BYTES = 256 << 10,
    /* So many rows use each element of b too seldom to pay for packing it. */
    FEW_USES = 64,
    /* A tree's levels for this many rows of a panel stay in L1. */
    TREE_STRIP = 32,
    /* A product in tree order with fewer rows or columns reuses too little, and is done as any other sum. */
    FEWEST_ROWS = 4
};

static bool spans_little(const struct product *product, int64_t stride, int64_t count) {
    return llabs(stride) <= SPAN_BYTES / product->bytes / count;
}

/* b's slice takes half of L2, which is 1 MiB or more on most cores that have AVX-512, and 512 KiB on most others. */
static struct blocking blocking_for(const struct product *product, enum kernel_kind kernel, int64_t panel) {
    const int64_t chunk = CHUNK_BYTES / product->bytes, depth = min(chunk, product->depth.count);
    const int64_t slice_bytes = cpu.kernels->vector_bytes == 64 ? 512 << 10 : 256 << 10;
    const int64_t slice = min(slice_bytes / (depth * product->bytes), WIDEST_SLICE) / panel * panel;
    return (struct blocking){kernel, true, true, chunk, slice, panel, TREE_STRIP};
}

axf_status multiply_fused_panels(const axf_context *context, const struct layout *layout) {
    struct product product;
    product_of(&product, layout);
    const int64_t tile_rows = product.kernels->tile_rows;
    struct blocking blocking = blocking_for(&product, TILES, product.kernels->tile_columns);
    const int64_t depth = min(blocking.chunk, product.depth.count);
    blocking.strip = min(STRIP_BYTES / (depth * product.bytes), 48) / tile_rows * tile_rows;
    blocking.packs_a = product.a.dtype != product.type ||
                       !spans_little(&product, stride_along(&product, &product.a, product.depth), depth);
    blocking.packs_b = product.b.dtype != product.type || product.rows.count > FEW_USES ||
                       product.columns.count % product.lanes ||
                       stride_along(&product, &product.b, product.columns) != 1 ||
                       !spans_little(&product, stride_along(&product, &product.b, product.depth), depth);
    return multiply_in_blocks(context, &product, blocking);
}

bool reuses_both_factors(const struct layout *layout) {
    if (!is_product(layout->task))
        return false;
    struct product product;
    product_of(&product, layout);
    return min(product.rows.count, product.columns.count) >= FEWEST_ROWS;
}

axf_status multiply_panels(const axf_context *context, const struct layout *layout) {
    struct product product;
    product_of(&product, layout);
    return multiply_in_blocks(context, &product,
                              blocking_for(&product, BANDS, product.kernels->band_columns));
}
