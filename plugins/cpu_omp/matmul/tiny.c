/* Many tiny products, one in each lane. A batch of matrices is packed as one matrix, with a column for each. */
#include "matmul/blocks.h"
#include "matmul/matmul.h"
#include "system/parallel.h"

enum {
    LONGEST_SIDE = 8,
    PACKED_BYTES = 16 << 10,
    MOST_VECTORS = 16,
    FEWEST_CHAINS = 16,
    MOST_CHAINS = 1 << 20
};

struct job {
    const struct product *product;
    int64_t width; /* the products of an item */
    /* Offsets in a thread's scratch. Each of the four tensors has two lists. */
    int64_t packed_a, packed_b, sums, stack, lists[4][2];
};

struct item {
    const struct job *job;
    char *scratch;
    struct range batches;
};

/* Each matrix of a tensor as one column, row-major over `outer` and `inner`. */
static struct matrix columns_of(const struct item *item, int number, const struct tensor *tensor,
                                struct range outer, struct range inner) {
    const struct product *product = item->job->product;
    int64_t *list = (int64_t *)(item->scratch + item->job->lists[number][0]);
    int64_t outer_list[AXF_CHAIN_LENGTH], inner_list[AXF_CHAIN_LENGTH];
    struct matrix matrix = {tensor->data, tensor->dtype};
    matrix.columns = axis_of(product, tensor, item->batches,
                             (int64_t *)(item->scratch + item->job->lists[number][1]), &matrix.data);
    const struct axis down = axis_of(product, tensor, outer, outer_list, &matrix.data);
    const struct axis along = axis_of(product, tensor, inner, inner_list, &matrix.data);
    matrix.rows = (struct axis){outer.count * inner.count, inner.count > 1 ? along.stride : down.stride};
    if (!down.offsets && !along.offsets &&
        (outer.count == 1 || down.stride == inner.count * matrix.rows.stride))
        return matrix;
    matrix.rows.offsets = list;
    matrix.rows.head = matrix.rows.run = along.offsets ? 1 : inner.count;
    for (int64_t i = 0; i < outer.count; i++)
        for (int64_t j = 0; j < inner.count; j++)
            *list++ = offset_on(&down, i) + offset_on(&along, j);
    return matrix;
}

/* Packs a, or as number 1 b, in the order of memory, and gives the steps along `side` and along `depth`. */
static void pack_factor(const struct item *item, int number, struct range side, struct range depth, char *to,
                        int64_t pitch, int64_t *side_step, int64_t *depth_step) {
    const struct product *product = item->job->product;
    const struct tensor *tensor = number ? &product->b : &product->a;
    const bool is_depth_inner = stride_along(product, tensor, side) != 1;
    const struct matrix from = is_depth_inner ? columns_of(item, number, tensor, side, depth)
                                              : columns_of(item, number, tensor, depth, side);
    product->kernels->pack(&from, to, pitch, (struct panels){item->job->width});
    *side_step = is_depth_inner ? depth.count : 1;
    *depth_step = is_depth_inner ? 1 : side.count;
}

static void multiply_item(const struct item *item) {
    const struct job *job = item->job;
    const struct product *product = job->product;
    const int64_t vectors = parts_in(item->batches.count, product->lanes),
                  pitch = vectors * product->lanes * product->bytes;
    const int64_t outputs = product->rows.count * product->columns.count,
                  chunks = parts_in(product->depth.count, AXF_CHAIN_LENGTH);
    char *a = item->scratch + job->packed_a, *b = item->scratch + job->packed_b;
    struct lane_products call = {a,
                                 b,
                                 product->rows.count,
                                 product->columns.count,
                                 .vectors = vectors,
                                 .is_fused = product->is_fused,
                                 .sums = item->scratch + job->sums};
    const struct stack stack = {
        dense_matrix(item->scratch + job->stack, product->type, outputs, vectors * product->lanes, pitch),
        outputs * pitch};
    for (int64_t number = 0; number < chunks; number++) {
        const struct range depth = part_of(product->depth, number * AXF_CHAIN_LENGTH, AXF_CHAIN_LENGTH);
        call.depth = depth.count;
        pack_factor(item, 0, product->rows, depth, a, pitch, &call.a_row_step, &call.a_depth_step);
        pack_factor(item, 1, product->columns, depth, b, pitch, &call.b_column_step, &call.b_depth_step);
        product->kernels->lanes(&call);
        if (chunks > 1) {
            const struct outlet level = outlet_of_chunk(stack, number, number == chunks - 1);
            product->kernels->finish((struct plane){call.sums, pitch}, &level);
            carry_chunk(product, stack, number, number == chunks - 1);
        }
    }
    struct outlet outlet = {columns_of(item, 2, &product->out, product->rows, product->columns),
                            .accumulates = product->accumulates};
    if (product->bias.data)
        outlet.bias = columns_of(item, 3, &product->bias, product->rows, product->columns);
    product->kernels->finish((struct plane){chunks > 1 ? stack.bottom.data : call.sums, pitch}, &outlet);
}

static void multiply_items(const void *shared, int64_t begin, int64_t end, void *scratch) {
    const struct job *job = shared;
    for (int64_t number = begin; number < end; number++)
        multiply_item(
            &(struct item){job, scratch, part_of(job->product->batches, number * job->width, job->width)});
}

static axf_status multiply_in_lanes(const axf_context *context, const struct product *product) {
    struct job job = {product};
    const int64_t rows = product->rows.count, columns = product->columns.count,
                  depth = min(product->depth.count, AXF_CHAIN_LENGTH);
    const int64_t elements[4] = {rows * depth, depth * columns, rows * columns, rows * columns};
    const int64_t vectors =
        PACKED_BYTES / ((elements[0] + elements[1] + elements[2]) * product->lanes * product->bytes);
    job.width = max(min(vectors, MOST_VECTORS), 1) * product->lanes;
    const int64_t pitch = job.width * product->bytes;
    int64_t total = 0;
    job.packed_a = reserve(&total, elements[0] * pitch);
    job.packed_b = reserve(&total, elements[1] * pitch);
    job.sums = reserve(&total, elements[2] * pitch);
    job.stack =
        reserve(&total, planes_for(parts_in(product->depth.count, AXF_CHAIN_LENGTH)) * elements[2] * pitch);
    for (int i = 0; i < 4; i++) {
        job.lists[i][0] = reserve(&total, elements[i] * (int64_t)sizeof(int64_t));
        job.lists[i][1] = reserve(&total, job.width * (int64_t)sizeof(int64_t));
    }
    return parallel_for(context, threads_for_product(product), parts_in(product->batches.count, job.width),
                        (size_t)total, multiply_items, &job);
}

bool has_tiny_matrices(const struct layout *layout) {
    if (!is_product(layout->task))
        return false;
    struct product product;
    product_of(&product, layout);
    /* In tree order, one sum for each product is a plain reduction, which has faster paths. */
    return product.batches.count >= max(product.lanes / 2, 4) &&
           max(product.rows.count, product.columns.count) <= min(LONGEST_SIDE, max(product.lanes / 2, 3)) &&
           (product.is_fused || min(product.rows.count, product.columns.count) > 1);
}

axf_status multiply_tiny_matrices(const axf_context *context, const struct layout *layout) {
    struct product product;
    product_of(&product, layout);
    return multiply_in_lanes(context, &product);
}

/* ---- A few long dot products, whose chains are the tiny products --------------------------------------- */

bool has_long_dots(const struct layout *layout) {
    const axf_task *task = layout->task;
    if (task->count < FEWEST_CHAINS * AXF_CHAIN_LENGTH ||
        task->count > MOST_CHAINS / layout->outputs.count * AXF_CHAIN_LENGTH)
        return false;
    struct product product;
    product_of(&product, layout);
    return product.batches.count == layout->outputs.count &&
           product.depth.end_dimension == product.depth.first_dimension + 1 &&
           product.depth.end_dimension < AXF_MAX_TASK_RANK;
}

axf_status multiply_long_dots(const axf_context *context, const struct layout *layout) {
    struct product whole, rest;
    product_of(&whole, layout);
    const int64_t chains = whole.depth.count / AXF_CHAIN_LENGTH,
                  pieces = parts_in(whole.depth.count, AXF_CHAIN_LENGTH);
    if (!begin_pieces(context, &whole, pieces, &rest))
        return AXF_ERROR_MEMORY;
    struct product full = rest;
    const int32_t chain = whole.depth.first_dimension;
    full.shape[chain] = chains;
    full.shape[chain + 1] = AXF_CHAIN_LENGTH;
    full.a.strides[chain + 1] = whole.a.strides[chain];
    full.b.strides[chain + 1] = whole.b.strides[chain];
    full.a.strides[chain] *= AXF_CHAIN_LENGTH;
    full.b.strides[chain] *= AXF_CHAIN_LENGTH;
    full.out.strides[chain] = whole.batches.count;
    full.batches = whole_range(full.shape, 0, chain + 1);
    full.depth = whole_range(full.shape, chain + 1, chain + 2);
    axf_status status = multiply_in_lanes(context, &full);
    rest.depth = part_of(rest.depth, chains * AXF_CHAIN_LENGTH, AXF_CHAIN_LENGTH);
    rest.out.data += full.batches.count * whole.bytes;
    if (status == AXF_OK && pieces > chains)
        status = multiply_in_lanes(context, &rest);
    return end_pieces(context, &whole, pieces, &full.out, status);
}
