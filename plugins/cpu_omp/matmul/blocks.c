#include "matmul/blocks.h"

#include "system/cpu.h"
#include "system/parallel.h"

enum {
    /* These bound a thread's scratch, however large and deep the product is. */
    MOST_ROWS = 2048,
    WIDE_BLOCK = 1024, /* columns that share one packing of a */
    PACKED_A_BYTES = 2 << 20,
    STACK_BYTES = 4 << 20,
    PIECE_BYTES = 512 << 10, /* of the results, if threads are to share the depth */
    /* With fewer than this for each thread, a count of blocks that does not come out even leaves threads idle. */
    BLOCKS_FOR_A_THREAD = 8,
    BAND_SUM_BYTES = 16 << 10,
    CACHED_BYTES = 512 << 10, /* of a thread's factors */
    SMALL_BYTES = 16 << 10, /* of the factors of one matrix, which the hardware then prefetches well enough */
    MOST_LINES_AT_ONCE = 32,
};

enum { A_ROWS, OUT_ROWS, BIAS_ROWS, B_COLUMNS, OUT_COLUMNS, BIAS_COLUMNS, A_DEPTH, B_DEPTH, LISTS };

struct job {
    const struct product *product;
    struct blocking blocking;
    multiply_function *kernel;
    bool is_cached;
    int64_t row_blocks, column_blocks, rows, columns; /* the last two are those of the largest block */
    int64_t pieces, piece_depth, piece_bytes;         /* of the depth, each with an `out` of its own */
    int64_t items, a_pitch;
    /* Offsets in a thread's scratch. */
    int64_t packed_a, packed_b, stack, room, lists[LISTS], scratch_bytes;
};

/* A part of the work: an item, or less. */
struct part {
    int64_t batch, piece;
    struct range rows, columns, depth;
};

struct worker {
    const struct job *job;
    char *scratch;
    struct multiplication call;
};

static int64_t offset_of_batch(const struct product *product, const struct tensor *tensor, int64_t batch) {
    return place_range(product->shape, tensor->strides, part_of(product->batches, batch, 1)).offset *
           axf_element_bytes(tensor->dtype);
}

static void find_matrix(const struct worker *self, struct matrix *matrix, const struct tensor *tensor,
                        int64_t batch, struct range rows, int row_list, struct range columns,
                        int column_list) {
    const struct product *product = self->job->product;
    const int64_t *lists = self->job->lists;
    char *data = tensor->data + offset_of_batch(product, tensor, batch);
    matrix->dtype = tensor->dtype;
    matrix->rows = axis_of(product, tensor, rows, (int64_t *)(self->scratch + lists[row_list]), &data);
    matrix->columns =
        axis_of(product, tensor, columns, (int64_t *)(self->scratch + lists[column_list]), &data);
    matrix->data = data;
}

static void find_outlet(const struct worker *self, struct outlet *outlet, const struct part *block) {
    const struct product *product = self->job->product;
    find_matrix(self, &outlet->out, &product->out, block->batch, block->rows, OUT_ROWS, block->columns,
                OUT_COLUMNS);
    outlet->out.data += block->piece * self->job->piece_bytes;
    outlet->bias.data = NULL;
    if (product->bias.data)
        find_matrix(self, &outlet->bias, &product->bias, block->batch, block->rows, BIAS_ROWS, block->columns,
                    BIAS_COLUMNS);
    outlet->accumulates = product->accumulates;
}

static void take_b(struct worker *self, const struct matrix *b) {
    const struct job *job = self->job;
    const struct product *product = job->product;
    const int64_t depth = b->rows.count, columns = b->columns.count;
    int64_t width = job->blocking.panel;
    if (job->blocking.kernel == TILES && columns % width)
        width = round_up(parts_in(columns, parts_in(columns, width)), product->lanes);
    if (!job->blocking.packs_b) {
        self->call.b = *b;
        self->call.panels = (struct panels){width, width * b->columns.stride};
        return;
    }
    const int64_t pitch = width * product->bytes;
    self->call.panels = (struct panels){width, pitch * depth};
    self->call.b = dense_matrix(self->scratch + job->packed_b, product->type, depth, columns, pitch);
    product->kernels->pack(b, self->call.b.data, pitch, self->call.panels);
}

/* Of the strip from `row` on, which is packed as the first slice meets it, while that leaves it in the cache. */
static void take_a(struct worker *self, const struct matrix *a, int64_t row, bool is_first_slice) {
    const struct job *job = self->job;
    const struct product *product = job->product;
    if (!job->blocking.packs_a) {
        self->call.a = *a;
        return;
    }
    const int64_t rows = a->rows.count, depth = a->columns.count, spare = -depth & (TALLEST_BAND - 1);
    char *packed =
        self->scratch + job->packed_a + (job->columns > job->blocking.slice ? row * job->a_pitch : 0);
    self->call.a = dense_matrix(packed, product->type, rows, depth, job->a_pitch);
    if (!is_first_slice)
        return;
    product->kernels->pack(a, packed, job->a_pitch, (struct panels){MAX_DEPTH});
    for (int64_t i = 0; spare && job->blocking.kernel != TILES && i < rows; i++)
        memset(packed + i * job->a_pitch + depth * product->bytes, 0, (size_t)(spare * product->bytes));
}

/* For a matrix of a factor that is dense one way, spread over the tiles of some rows of the call. */
static struct prefetcher prefetcher_for(const struct worker *self, const struct tensor *tensor, int64_t batch,
                                        struct range side, struct range depth, int64_t rows) {
    const struct product *product = self->job->product;
    const int64_t bytes = axf_element_bytes(tensor->dtype);
    struct place along = place_range(product->shape, tensor->strides, side),
                 down = place_range(product->shape, tensor->strides, depth);
    if (along.head < side.count || down.head < depth.count || (along.stride != 1 && down.stride != 1))
        return (struct prefetcher){NULL};
    const struct place inner = down.stride == 1 ? down : along, outer = down.stride == 1 ? along : down;
    const bool has_gaps = outer.stride != inner.head;
    struct prefetcher made = {tensor->data + offset_of_batch(product, tensor, batch) +
                                  (along.offset + down.offset) * bytes,
                              0, (has_gaps ? 1 : outer.head) * inner.head * bytes + MAX_VECTOR_BYTES - 1,
                              outer.stride * bytes, has_gaps ? outer.head : 1};
    const struct multiplication *call = &self->call;
    const int64_t turns = parts_in(rows, product->kernels->tile_rows) *
                          parts_in(call->b.columns.count, call->panels.columns) *
                          parts_in(call->b.rows.count, PREFETCH_DEPTH);
    made.lines =
        min(parts_in(made.rows * parts_in(made.row_bytes, MAX_VECTOR_BYTES), turns), MOST_LINES_AT_ONCE);
    return made;
}

/* The kernel on a strip, whose sums wait on the stack unless the block has one chunk. */
static void multiply_strip(struct worker *self, const struct outlet *outlet, int64_t row, int64_t column,
                           int64_t chunk, bool is_last) {
    const struct job *job = self->job;
    const struct product *product = job->product;
    struct multiplication *call = &self->call;
    if (is_last && chunk == 0) {
        call->outlet = *outlet;
        job->kernel(call);
        return;
    }
    const int64_t pitch = job->columns * product->bytes;
    char *sums = self->scratch + job->stack + row * pitch + column * product->bytes;
    const struct stack stack = {
        dense_matrix(sums, product->type, call->a.rows.count, call->b.columns.count, pitch),
        job->rows * pitch};
    call->outlet = outlet_of_chunk(stack, chunk, is_last);
    job->kernel(call);
    carry_chunk(product, stack, chunk, is_last);
    if (is_last)
        product->kernels->finish((struct plane){sums, pitch}, outlet);
}

/* The slice of a block from `column` on, in one chunk. */
static struct part slice_of(const struct job *job, struct part block, int64_t chunk, int64_t column) {
    block.depth = part_of(block.depth, chunk * job->blocking.chunk, job->blocking.chunk);
    block.columns = part_of(block.columns, column, job->blocking.slice);
    return block;
}

static void multiply_chunk(struct worker *self, const struct part *block, const struct part *next_block,
                           const struct outlet *outlet, int64_t chunk) {
    const struct job *job = self->job;
    const struct product *product = job->product;
    const int64_t width = job->blocking.slice, height = job->blocking.strip, rows = block->rows.count;
    const bool is_last = (chunk + 1) * job->blocking.chunk >= block->depth.count;
    const bool prefetches = job->blocking.kernel == TILES && !job->is_cached;
    struct matrix a, b;
    find_matrix(self, &a, &product->a, block->batch, block->rows, A_ROWS,
                slice_of(job, *block, chunk, 0).depth, A_DEPTH);
    for (int64_t column = 0; column < block->columns.count; column += width) {
        const struct part slice = slice_of(job, *block, chunk, column);
        const bool ends_chunk = column + width >= block->columns.count;
        const struct part next = !ends_chunk ? slice_of(job, *block, chunk, column + width)
                                 : is_last   ? slice_of(job, *next_block, 0, 0)
                                             : slice_of(job, *block, chunk + 1, 0);
        find_matrix(self, &b, &product->b, block->batch, slice.depth, B_DEPTH, slice.columns, B_COLUMNS);
        take_b(self, &b);
        if (prefetches && job->blocking.prefetches_b)
            self->call.next_b = prefetcher_for(self, &product->b, next.batch, next.columns, next.depth, rows);
        const struct outlet of_slice = columns_of_outlet(*outlet, column, width);
        for (int64_t row = 0; row < rows; row += height) {
            struct matrix strip = a;
            narrow(&strip, &strip.rows, row, height);
            take_a(self, &strip, row, column == 0);
            const bool ends_slice = row + height >= rows;
            const struct part *later = ends_slice ? &next : &slice;
            self->call.next_a.rows = 0;
            if (prefetches && (!job->blocking.packs_a || (ends_slice ? ends_chunk : column == 0)))
                self->call.next_a =
                    prefetcher_for(self, &product->a, later->batch,
                                   part_of(later->rows, ends_slice ? 0 : row + height, height), later->depth,
                                   strip.rows.count);
            const struct outlet of_strip = rows_of_outlet(of_slice, row, height);
            multiply_strip(self, &of_strip, row, column, chunk, is_last);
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

static struct part block_of(const struct job *job, int64_t item) {
    const struct product *product = job->product;
    const int64_t row_block = item / job->column_blocks, matrix = row_block / job->row_blocks,
                  piece = matrix % job->pieces;
    return (struct part){
        matrix / job->pieces, piece, share_of(product->rows, 1, job->row_blocks, row_block % job->row_blocks),
        share_of(product->columns, product->lanes, job->column_blocks, item % job->column_blocks),
        part_of(product->depth, piece * job->piece_depth, job->piece_depth)};
}

static void begin_work(struct worker *self, const struct job *job, char *scratch) {
    self->job = job;
    self->scratch = scratch;
    self->call.room = scratch + job->room;
    self->call.is_cached = job->is_cached;
    self->call.next_a = self->call.next_b = (struct prefetcher){NULL};
}

static void multiply_blocks(const void *shared, int64_t begin, int64_t end, void *scratch) {
    const struct job *job = shared;
    struct worker self;
    begin_work(&self, job, scratch);
    struct part next = block_of(job, begin);
    for (int64_t item = begin; item < end; item++) {
        const struct part block = next;
        next = block_of(job, min(item + 1, job->items - 1));
        struct outlet outlet;
        find_outlet(&self, &outlet, &block);
        for (int64_t chunk = 0; chunk * job->blocking.chunk < block.depth.count; chunk++)
            multiply_chunk(&self, &block, &next, &outlet, chunk);
    }
}

/* Where each matrix of the batch is one call of the kernel, only the addresses change. */
static void multiply_small_matrices(const void *shared, int64_t begin, int64_t end, void *scratch) {
    const struct job *job = shared;
    const struct product *product = job->product;
    const struct part first = {0, 0, product->rows, product->columns, product->depth};
    struct worker self;
    struct matrix a, b;
    struct outlet *outlet = &self.call.outlet;
    begin_work(&self, job, scratch);
    find_matrix(&self, &a, &product->a, 0, first.rows, A_ROWS, first.depth, A_DEPTH);
    find_matrix(&self, &b, &product->b, 0, first.depth, B_DEPTH, first.columns, B_COLUMNS);
    find_outlet(&self, outlet, &first);
    char *const starts[] = {a.data, b.data, outlet->out.data, outlet->bias.data};
    for (int64_t batch = begin; batch < end; batch++) {
        a.data = starts[0] + offset_of_batch(product, &product->a, batch);
        b.data = starts[1] + offset_of_batch(product, &product->b, batch);
        outlet->out.data = starts[2] + offset_of_batch(product, &product->out, batch);
        if (starts[3])
            outlet->bias.data = starts[3] + offset_of_batch(product, &product->bias, batch);
        take_b(&self, &b);
        take_a(&self, &a, 0, true);
        job->kernel(&self.call);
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
        const bool has_rows =
            (blocking->packs_b || blocking->kernel == TILES) && job->rows >= 4 * product->kernels->tile_rows;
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
    const double rows = (double)product->rows.count, columns = (double)product->columns.count;
    job.is_cached = (blocking.kernel != TILES && blocking.packs_b) ||
                    ((rows + columns) * (double)product->depth.count + rows * columns) *
                            (double)(product->batches.count * product->bytes) <=
                        CACHED_BYTES;
    job.piece_depth = piece_depth;
    job.pieces = parts_in(product->depth.count, piece_depth);
    job.piece_bytes = job.pieces > 1 ? outputs_of_product(product) * product->bytes : 0;
    /* An odd number of lines keeps the rows out of one cache set. */
    job.a_pitch =
        (round_up(min(blocking.chunk, piece_depth), TALLEST_BAND) * product->bytes) | MAX_VECTOR_BYTES;
    cut_into_blocks(&job, threads);
    lay_out_scratch(&job);
    job.items = product->batches.count * job.pieces * job.row_blocks * job.column_blocks;
    const bool is_small = job.items == product->batches.count && job.rows == job.blocking.strip &&
                          job.columns <= blocking.slice && piece_depth <= blocking.chunk &&
                          (blocking.kernel != TILES || job.is_cached ||
                           (job.rows + job.columns) * piece_depth * product->bytes <= SMALL_BYTES);
    job.is_cached |= is_small && blocking.kernel == TILES;
    return parallel_for(context, threads, job.items, (size_t)job.scratch_bytes,
                        is_small ? multiply_small_matrices : multiply_blocks, &job);
}

struct blocking blocking_for_bands(const struct product *product) {
    const int64_t width = product->kernels->band_columns;
    const int64_t panel = max(BAND_SUM_BYTES / product->bytes / product->rows.count / width, 1) * width;
    return (struct blocking){BANDS, true, false, MAX_DEPTH, panel, panel, product->rows.count};
}

static uint64_t bytes_of_pieces(const struct product *whole, int64_t pieces) {
    return (uint64_t)(pieces * outputs_of_product(whole) * whole->bytes);
}

bool begin_pieces(const axf_context *context, const struct product *whole, int64_t pieces,
                  struct product *product) {
    *product = *whole;
    int64_t stride = 1;
    for (int32_t dimension = whole->depth.first_dimension - 1; dimension >= 0;
         stride *= whole->shape[dimension--])
        product->out.strides[dimension] = stride;
    product->out.data = context->host->acquire_scratch(context, bytes_of_pieces(whole, pieces));
    product->out.dtype = whole->type;
    product->bias.data = NULL;
    product->accumulates = false;
    return product->out.data;
}

/* The sums are the rows of a second product, in tree order, with a row of ones. */
axf_status end_pieces(const axf_context *context, const struct product *whole, int64_t pieces,
                      const struct tensor *sums, axf_status status) {
    static const float one_f32 = 1;
    static const double one_f64 = 1;
    const int32_t kept = whole->depth.first_dimension;
    struct product product = *whole;
    product.is_fused = false;
    product.a =
        (struct tensor){whole->type == AXF_FLOAT32 ? (char *)&one_f32 : (char *)&one_f64, whole->type};
    product.b = *sums;
    product.b.strides[kept] = outputs_of_product(whole);
    product.shape[kept] = pieces;
    product.batches = product.rows = ONE_ELEMENT;
    product.columns = whole_range(product.shape, 0, kept);
    product.depth = whole_range(product.shape, kept, kept + 1);
    if (status == AXF_OK)
        status =
            run_job(context, &product, blocking_for_bands(&product), threads_for_product(&product), pieces);
    context->host->release_scratch(context, sums->data, bytes_of_pieces(whole, pieces));
    return status;
}

static axf_status multiply_in_pieces(const axf_context *context, const struct product *whole,
                                     struct blocking blocking, int threads, int64_t piece_depth) {
    const int64_t pieces = parts_in(whole->depth.count, piece_depth);
    struct product product;
    if (!begin_pieces(context, whole, pieces, &product))
        return AXF_ERROR_MEMORY;
    return end_pieces(context, whole, pieces, &product.out,
                      run_job(context, &product, blocking, threads, piece_depth));
}

axf_status multiply_in_blocks(const axf_context *context, const struct product *product,
                              struct blocking blocking) {
    const int threads = threads_for_product(product);
    const int64_t rows = product->rows.count, columns = product->columns.count, depth = product->depth.count;
    const int64_t pieces = BLOCKS_FOR_A_THREAD / 2 * threads / product->batches.count;
    if (threads > 1 && pieces > 1 && depth / 4 >= max(rows, columns) && depth >= threads * AXF_CHAIN_LENGTH &&
        outputs_of_product(product) <= PIECE_BYTES / product->bytes &&
        (blocking.kernel != TRANSPOSED_BANDS || columns <= threads * product->kernels->tile_columns))
        return multiply_in_pieces(context, product, blocking, threads,
                                  power_of_two_within(max(depth / pieces, AXF_CHAIN_LENGTH)));
    return run_job(context, product, blocking, threads, depth);
}
