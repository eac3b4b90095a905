#include "matmul/blocks.h"

#include "system/cpu.h"
#include "system/parallel.h"

enum {
    /* With these a thread's scratch stays under 8 MiB, however deep the product is. */
    MOST_ROWS = 2048,
    WIDE_BLOCK = 1024, /* columns that share one packing of a */
    PACKED_A_BYTES = 2 << 20,
    STACK_BYTES = 4 << 20,
    PIECE_BYTES = 512 << 10, /* of the results, if threads are to share the depth */
    /* With fewer than this for each thread, a count of blocks that does not come out even leaves threads idle. */
    BLOCKS_FOR_A_THREAD = 8,
    BAND_SUM_BYTES = 16 << 10,
    CACHED_BYTES = 256 << 10,
};

enum { A_ROWS, OUT_ROWS, BIAS_ROWS, B_COLUMNS, OUT_COLUMNS, BIAS_COLUMNS, A_DEPTH, B_DEPTH, LISTS };

struct job {
    const struct product *product;
    struct blocking blocking;
    multiply_function *kernel;
    bool is_cached;
    int64_t row_blocks, column_blocks, rows, columns; /* the last two are those of the largest block */
    int64_t pieces, piece_depth, piece_bytes;         /* of the depth, each with an `out` of its own */
    int64_t a_pitch;
    /* Offsets in a thread's scratch. */
    int64_t packed_a, packed_b, stack, room, lists[LISTS], scratch_bytes;
};

struct block {
    const struct job *job;
    char *scratch;
    int64_t batch;
    struct range rows, columns, depth;
    struct outlet outlet;
};

static struct matrix matrix_of(const struct block *block, const struct tensor *tensor, struct range rows,
                               int row_list, struct range columns, int column_list) {
    const struct product *product = block->job->product;
    const int64_t *lists = block->job->lists;
    struct matrix matrix = {tensor->data, tensor->dtype};
    axis_of(product, tensor, part_of(product->batches, block->batch, 1), NULL, &matrix.data);
    matrix.rows = axis_of(product, tensor, rows, (int64_t *)(block->scratch + lists[row_list]), &matrix.data);
    matrix.columns =
        axis_of(product, tensor, columns, (int64_t *)(block->scratch + lists[column_list]), &matrix.data);
    return matrix;
}

static struct outlet outlet_of(const struct block *block) {
    const struct product *product = block->job->product;
    return (struct outlet){
        matrix_of(block, &product->out, block->rows, OUT_ROWS, block->columns, OUT_COLUMNS),
        product->bias.data
            ? matrix_of(block, &product->bias, block->rows, BIAS_ROWS, block->columns, BIAS_COLUMNS)
            : (struct matrix){NULL},
        product->accumulates};
}

static void take_b(const struct block *block, struct range depth, struct range columns,
                   struct multiplication *call) {
    const struct job *job = block->job;
    const struct product *product = job->product;
    int64_t width = job->blocking.panel;
    if (job->blocking.kernel == TILES)
        width = round_up(parts_in(columns.count, parts_in(columns.count, width)), product->lanes);
    call->b = matrix_of(block, &product->b, depth, B_DEPTH, columns, B_COLUMNS);
    call->panels = (struct panels){width, width * call->b.columns.stride};
    if (!job->blocking.packs_b)
        return;
    char *packed = block->scratch + job->packed_b;
    call->panels.pitch = width * product->bytes * depth.count;
    product->kernels->pack(&call->b, packed, width * product->bytes, call->panels);
    call->b = dense_matrix(packed, product->type, depth.count, columns.count, width * product->bytes);
}

/* A strip is packed as the first slice meets it, while that leaves it in the cache. */
static void take_a(const struct block *block, int64_t row, bool is_first_slice, struct matrix *a) {
    const struct job *job = block->job;
    const struct product *product = job->product;
    narrow(a, &a->rows, row, job->blocking.strip);
    if (!job->blocking.packs_a)
        return;
    const int64_t depth = a->columns.count;
    char *packed =
        block->scratch + job->packed_a + (job->columns > job->blocking.slice ? row * job->a_pitch : 0);
    if (is_first_slice)
        product->kernels->pack(a, packed, job->a_pitch, (struct panels){MAX_DEPTH});
    for (int64_t i = 0;
         is_first_slice && job->blocking.kernel != TILES && depth % TALLEST_BAND && i < a->rows.count; i++)
        memset(packed + i * job->a_pitch + depth * product->bytes, 0,
               (size_t)((TALLEST_BAND - depth % TALLEST_BAND) * product->bytes));
    *a = dense_matrix(packed, product->type, a->rows.count, depth, job->a_pitch);
}

static void multiply_chunk(const struct block *block, int64_t number) {
    const struct job *job = block->job;
    const struct product *product = job->product;
    const struct blocking *blocking = &job->blocking;
    const struct range depth = part_of(block->depth, number * blocking->chunk, blocking->chunk);
    const bool is_last = (number + 1) * blocking->chunk >= block->depth.count;
    const struct matrix a = matrix_of(block, &product->a, block->rows, A_ROWS, depth, A_DEPTH);
    const int64_t pitch = job->columns * product->bytes;
    struct multiplication call;
    call.room = block->scratch + job->room;
    call.is_cached = job->is_cached;
    for (int64_t column = 0; column < block->columns.count; column += blocking->slice) {
        take_b(block, depth, part_of(block->columns, column, blocking->slice), &call);
        const struct outlet slice = columns_of_outlet(block->outlet, column, blocking->slice);
        for (int64_t row = 0; row < block->rows.count; row += blocking->strip) {
            call.a = a;
            take_a(block, row, column == 0, &call.a);
            const struct outlet outlet = rows_of_outlet(slice, row, blocking->strip);
            if (is_last && number == 0) {
                call.outlet = outlet;
                job->kernel(&call);
                continue;
            }
            char *sums = block->scratch + job->stack + row * pitch + column * product->bytes;
            const struct stack stack = {
                dense_matrix(sums, product->type, call.a.rows.count, call.b.columns.count, pitch),
                job->rows * pitch};
            call.outlet = outlet_of_chunk(stack, number, is_last);
            job->kernel(&call);
            carry_chunk(product, stack, number, is_last);
            if (is_last)
                product->kernels->finish((struct plane){sums, pitch}, &outlet);
        }
    }
}

/* Part `number` of `parts`, which are as equal as whole units allow. */
static struct range share_of(struct range range, int64_t unit, int64_t parts, int64_t number) {
    if (parts == 1)
        return range;
    const int64_t units = parts_in(range.count, unit), first = share_start(units, parts, number);
    return part_of(range, first * unit, (share_start(units, parts, number + 1) - first) * unit);
}

static void multiply_blocks(const void *shared, int64_t begin, int64_t end, void *scratch) {
    const struct job *job = shared;
    const struct product *product = job->product;
    for (int64_t item = begin; item < end; item++) {
        const int64_t row_block = item / job->column_blocks, matrix = row_block / job->row_blocks,
                      piece = matrix % job->pieces;
        struct block block;
        block.job = job;
        block.scratch = scratch;
        block.batch = matrix / job->pieces;
        block.rows = share_of(product->rows, 1, job->row_blocks, row_block % job->row_blocks);
        block.columns =
            share_of(product->columns, product->lanes, job->column_blocks, item % job->column_blocks);
        block.depth = part_of(product->depth, piece * job->piece_depth, job->piece_depth);
        block.outlet = outlet_of(&block);
        block.outlet.out.data += piece * job->piece_bytes;
        for (int64_t number = 0; number * job->blocking.chunk < block.depth.count; number++)
            multiply_chunk(&block, number);
    }
}

/* Whether each product of the batch is one call of a kernel, on b where it lies. */
static bool takes_one_call(const struct job *job) {
    const struct product *product = job->product;
    const struct blocking *blocking = &job->blocking;
    return job->pieces * job->row_blocks * job->column_blocks == 1 && blocking->packs_a &&
           !blocking->packs_b && product->depth.count <= blocking->chunk &&
           product->columns.count <= blocking->slice && product->rows.count <= blocking->strip;
}

/* Such products differ only in where they lie, and to describe each anew would take as long as a small one does. */
static void multiply_alike(const void *shared, int64_t begin, int64_t end, void *scratch) {
    const struct job *job = shared;
    const struct product *product = job->product;
    const struct block first = {job, scratch, 0, product->rows, product->columns, product->depth};
    struct matrix a = matrix_of(&first, &product->a, first.rows, A_ROWS, first.depth, A_DEPTH);
    struct multiplication call = {a, .room = first.scratch + job->room, .is_cached = job->is_cached};
    take_a(&first, 0, true, &call.a);
    take_b(&first, first.depth, first.columns, &call);
    call.outlet = outlet_of(&first);
    const struct tensor *const tensors[] = {&product->a, &product->b, &product->out, &product->bias};
    char **const places[] = {&a.data, &call.b.data, &call.outlet.out.data, &call.outlet.bias.data};
    char *const starts[] = {a.data, call.b.data, call.outlet.out.data, call.outlet.bias.data};
    for (int64_t item = begin; item < end; item++) {
        const struct range batch = part_of(product->batches, item, 1);
        for (int i = 0; i < 4 && starts[i]; i++)
            *places[i] = starts[i] + place_range(product->shape, tensors[i]->strides, batch).offset *
                                         axf_element_bytes(tensors[i]->dtype);
        product->kernels->pack(&a, call.a.data, job->a_pitch, (struct panels){MAX_DEPTH});
        job->kernel(&call);
    }
}

/* ---- Planning ------------------------------------------------------------------------------------------ */

int threads_for_product(const struct product *product) {
    const double rows = (double)product->rows.count, columns = (double)product->columns.count,
                 depth = (double)product->depth.count;
    /* A vector of products costs about as much as reading eight bytes. */
    const double bytes = (double)product->bytes * ((rows + columns) * depth + rows * columns) +
                         8 * rows * depth * (double)parts_in(product->columns.count, product->lanes);
    return threads_for(product->batches.count, bytes < 0x1p62 ? (int64_t)bytes : INT64_C(1) << 62);
}

/* Each block of rows packs b again, and each block of columns reads or packs a again. */
static void cut_into_blocks(struct job *job, int threads) {
    const struct product *product = job->product;
    const struct blocking *blocking = &job->blocking;
    const int64_t rows = product->rows.count, vectors = parts_in(product->columns.count, product->lanes);
    const int64_t widest = blocking->packs_a ? round_up(WIDE_BLOCK, blocking->slice) : blocking->slice;
    job->column_blocks = parts_in(product->columns.count, widest);
    const int64_t stack_row = planes_for(parts_in(job->piece_depth, blocking->chunk)) *
                              parts_in(vectors, job->column_blocks) * product->lanes * product->bytes;
    int64_t tallest = min(MOST_ROWS, STACK_BYTES / max(stack_row, 1));
    if (blocking->packs_a && product->columns.count > blocking->slice)
        tallest = min(tallest, PACKED_A_BYTES / job->a_pitch);
    job->row_blocks = parts_in(rows, tallest);
    for (;;) {
        const int64_t blocks = product->batches.count * job->pieces * job->row_blocks * job->column_blocks;
        job->rows = parts_in(rows, job->row_blocks);
        job->columns = parts_in(vectors, job->column_blocks) * product->lanes;
        const bool has_rows = blocking->packs_b || blocking->kernel == TILES
                                  ? job->rows >= 4 * product->kernels->tile_rows
                                  : false;
        const bool has_columns = job->columns > product->kernels->tile_columns;
        if (blocks >= BLOCKS_FOR_A_THREAD * threads || blocks % threads == 0 || !(has_rows || has_columns) ||
            (job->pieces > 1 && blocks > threads))
            return;
        if (has_columns && (!has_rows || job->columns * (blocking->packs_a ? 1 : 4) >= job->rows))
            job->column_blocks++;
        else
            job->row_blocks++;
    }
}

static void lay_out_scratch(struct job *job) {
    const struct product *product = job->product;
    struct blocking *blocking = &job->blocking;
    const int64_t depth = min(blocking->chunk, job->piece_depth), bytes = product->bytes;
    blocking->strip = min(blocking->strip, job->rows);
    if (!blocking->packs_b && blocking->kernel == BANDS)
        blocking->panel = min(blocking->panel, round_up(job->columns, product->kernels->band_columns));
    const int64_t slice = round_up(min(blocking->slice, job->columns), blocking->panel);
    const int64_t a_rows = job->columns > blocking->slice ? job->rows : blocking->strip;
    const int64_t leaves = parts_in(depth, product->is_fused ? AXF_CHAIN_LENGTH : BAND_ROWS);
    const int64_t lengths[LISTS] = {job->rows,    job->rows,    job->rows, slice,
                                    job->columns, job->columns, depth,     depth};
    int64_t total = 0;
    job->packed_a = reserve(&total, blocking->packs_a ? a_rows * job->a_pitch : 0);
    job->packed_b = reserve(&total, blocking->packs_b ? slice * depth * bytes : 0);
    job->stack = reserve(&total, planes_for(parts_in(job->piece_depth, blocking->chunk)) * job->rows *
                                     job->columns * bytes);
    job->room = reserve(&total, blocking->kernel == TILES
                                    ? 0
                                    : bit_length(leaves) * blocking->strip * blocking->panel * bytes);
    for (int i = 0; i < LISTS; i++)
        job->lists[i] = reserve(&total, lengths[i] * (int64_t)sizeof(int64_t));
    job->scratch_bytes = total;
}

static axf_status run_job(const axf_context *context, const struct product *product, struct blocking blocking,
                          int threads, int64_t piece_depth) {
    const struct matmul_kernels *kernels = product->kernels;
    struct job job;
    job.product = product;
    job.blocking = blocking;
    job.kernel = blocking.kernel == TILES              ? kernels->tiles
                 : blocking.kernel == TRANSPOSED_BANDS ? kernels->transposed_bands
                 : product->is_fused                   ? kernels->fused_bands
                                                       : kernels->tree_bands;
    job.is_cached = blocking.packs_b || product->batches.count * product->columns.count <=
                                            CACHED_BYTES / product->bytes / product->depth.count;
    job.piece_depth = piece_depth;
    job.pieces = parts_in(product->depth.count, piece_depth);
    job.piece_bytes = job.pieces > 1 ? product->batches.count * product->rows.count * product->columns.count *
                                           product->bytes
                                     : 0;
    /* An odd number of lines keeps the rows out of one cache set. */
    job.a_pitch =
        (round_up(min(blocking.chunk, piece_depth), TALLEST_BAND) * product->bytes) | MAX_VECTOR_BYTES;
    cut_into_blocks(&job, threads);
    lay_out_scratch(&job);
    return parallel_for(
        context, threads, product->batches.count * job.pieces * job.row_blocks * job.column_blocks,
        (size_t)job.scratch_bytes, takes_one_call(&job) ? multiply_alike : multiply_blocks, &job);
}

struct blocking blocking_for_bands(const struct product *product) {
    const int64_t width = product->kernels->band_columns;
    const int64_t panel = max(BAND_SUM_BYTES / product->bytes / product->rows.count / width, 1) * width;
    return (struct blocking){BANDS, true, false, MAX_DEPTH, panel, panel, product->rows.count};
}

/* Threads take subtrees of the depth, and their sums are the rows of a second product, in tree order, with ones. */
static axf_status multiply_in_pieces(const axf_context *context, const struct product *whole,
                                     struct blocking blocking, int threads, int64_t piece_depth) {
    static const float one_f32 = 1;
    static const double one_f64 = 1;
    const int32_t kept = whole->depth.first_dimension;
    const int64_t pieces = parts_in(whole->depth.count, piece_depth);
    struct product product = *whole;
    int64_t outputs = 1;
    for (int32_t dimension = kept - 1; dimension >= 0; outputs *= whole->shape[dimension--])
        product.out.strides[dimension] = outputs;
    const uint64_t bytes = (uint64_t)(pieces * outputs * whole->bytes);
    product.out.data = context->host->acquire_scratch(context, bytes);
    if (!product.out.data)
        return AXF_ERROR_MEMORY;
    product.out.dtype = whole->type;
    product.bias.data = NULL;
    product.accumulates = false;
    axf_status status = run_job(context, &product, blocking, threads, piece_depth);

    const struct tensor sums = product.out;
    product = *whole;
    product.is_fused = false;
    product.a =
        (struct tensor){whole->type == AXF_FLOAT32 ? (char *)&one_f32 : (char *)&one_f64, whole->type};
    product.b = sums;
    product.b.strides[kept] = outputs;
    product.shape[kept] = pieces;
    product.batches = whole_range(product.shape, 0, whole->rows.end_dimension);
    product.rows = ONE_ELEMENT;
    product.depth = whole_range(product.shape, kept, kept + 1);
    if (status == AXF_OK)
        status =
            run_job(context, &product, blocking_for_bands(&product), threads_for_product(&product), pieces);
    context->host->release_scratch(context, sums.data, bytes);
    return status;
}

axf_status multiply_in_blocks(const axf_context *context, const struct product *product,
                              struct blocking blocking) {
    const int threads = threads_for_product(product);
    const int64_t rows = product->rows.count, columns = product->columns.count, depth = product->depth.count;
    const int64_t pieces = BLOCKS_FOR_A_THREAD / 2 * threads / product->batches.count;
    if (threads > 1 && pieces > 1 && depth / 4 >= max(rows, columns) && depth >= threads * AXF_CHAIN_LENGTH &&
        product->batches.count * rows * columns <= PIECE_BYTES / product->bytes &&
        blocking.kernel != TRANSPOSED_BANDS)
        return multiply_in_pieces(context, product, blocking, threads,
                                  power_of_two_within(max(depth / pieces, AXF_CHAIN_LENGTH)));
    return run_job(context, product, blocking, threads, depth);
}
