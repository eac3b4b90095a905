/* A few rows times a matrix that is read once, where it lies, at the speed of memory. */
#include "matmul/blocks.h"
#include "matmul/matmul.h"

enum { MOST_ROWS = 16, LEAST_DEPTH = 16, TRANSPOSED_SLICE = 1024 };

static bool is_dense_along_rows(const struct product *product) {
    return stride_along(product, &product->b, product->columns) == 1;
}

bool has_few_rows(const struct layout *layout) {
    if (!is_product(layout->task) || layout->group.count < LEAST_DEPTH)
        return false;
    struct product product;
    product_of(&product, layout);
    if (product.rows.count > MOST_ROWS)
        return false;
    if (is_dense_along_rows(&product))
        return product.columns.count >= product.kernels->band_columns;
    return product.is_fused && stride_along(&product, &product.b, product.depth) == 1;
}

axf_status multiply_few_rows(const axf_context *context, const struct layout *layout) {
    struct product product;
    product_of(&product, layout);
    struct blocking blocking = blocking_for_bands(&product);
    if (!is_dense_along_rows(&product)) {
        blocking.kernel = TRANSPOSED_BANDS;
        blocking.slice = TRANSPOSED_SLICE;
        blocking.panel = axf_element_bytes(product.b.dtype) == 2 ? TRANSPOSED_HALF_PANEL : TRANSPOSED_PANEL;
    }
    return multiply_in_blocks(context, &product, blocking);
}
