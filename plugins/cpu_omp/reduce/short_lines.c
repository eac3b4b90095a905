/* Sums of floats whose groups run across memory in short lines, as lines.h defines them. A kernel adds the first levels of
 * the tree on the lines as they lie, and gives their nodes in the group's order, which are then added as a row. */
#include "kernels/short_lines.h"
#include "reduce/lines.h"
#include "reduce/pieces.h"
#include "reduce/plan.h"
#include "reduce/reduce.h"

#include <stdlib.h>

enum {
    /* A term that the kernel does not work out itself goes through a block, with a multiple of this many lines. */
    LINE_STEP = 1 << MOST_LINE_LEVELS,
    /* It should fit L1, but rows under GOOD_ROW_BYTES are slow to read, so it may grow. */
    GOOD_BLOCK_BYTES = 32 << 10,
    GOOD_ROW_BYTES = 1024,
    BLOCK_BYTES = 128 << 10,
    CHUNK_NODES_BYTES = 64 << 10,
    /* With less, packing is faster: the lines would leave most of a vector empty, or not pay for a call of the kernel. */
    NARROWEST_ROW_BYTES = 24,
    SMALLEST_PLANE = 32,
    SMALLEST_GROUP = 768,
    /* Longer lines do as well in the strips of transposed.c. */
    LONG_LINE = 200,
    /* Memory is read badly in smaller pieces, and narrower rows are read only once in any case. */
    WIDE_ROW_BYTES = 256
};

struct banding {
    struct reduce_plan plan; /* first, so that a reducer finds the rest */
    struct range line;
    int64_t run; /* how many lines are neighbours */
    struct deviation deviation;
    int64_t offsets[LONGEST_SHORT_LINE]; /* of the rows of x, if the kernel reads it in place */
    struct line_bands bands;
};

struct room {
    char block[BLOCK_BYTES + MAX_VECTOR_BYTES];
    /* A chunk starts and ends inside some lines, whose other nodes come too. */
    char nodes[CHUNK_NODES_BYTES + 2 * LONGEST_SHORT_LINE * sizeof(double) + 2 * MAX_VECTOR_BYTES];
};

/* They hold a line in any lane, however it is delayed. */
static int64_t count_bands(int64_t length, int levels) {
    const int64_t size = 1 << levels, longest_delay = size - min(size, length & -length);
    return parts_in(length + longest_delay, size);
}

static int most_levels(axf_dtype type) {
    return __builtin_ctzll((uint64_t)(cpu.kernels->vector_bytes / type_bytes(type)));
}

/* More levels leave fewer nodes, but round the rows further up. */
static int choose_levels(int64_t length, axf_dtype type) {
    int levels = 1;
    while (levels < most_levels(type) &&
           (count_bands(length, levels) > FEW_BANDS || length % (2 << levels) == 0))
        levels++;
    return levels;
}

/* Whether the kernel, which takes one plane after another, would read memory in small and scattered pieces. */
static bool has_scattered_planes(const struct layout *layout, int32_t fastest) {
    const axf_task *task = layout->task;
    const int64_t *strides = task->x->strides, lines = task->shape[fastest];
    const int64_t piece = strides[task->rank - 1] == lines ? lines * run_of_group(layout) : lines;
    return piece * layout->element_bytes < WIDE_ROW_BYTES && strides[fastest - 1] != piece &&
           !fits_the_cache(layout->outputs.count * layout->group.count / 2, layout->element_bytes);
}

bool has_short_transposed_lines(const struct layout *layout) {
    const axf_task *task = layout->task;
    const int32_t fastest = layout->group.count >= SMALLEST_GROUP ? dimension_across_lines(layout) : 0;
    if (!fastest || task->x->strides[fastest] != 1)
        return false;
    const int64_t length = whole_range(task->shape, fastest + 1, task->rank).count,
                  lines = task->shape[fastest];
    return lines * type_bytes(task->work_type) >= NARROWEST_ROW_BYTES && lines * length >= SMALLEST_PLANE &&
           count_bands(length, most_levels(task->work_type)) <= MOST_LINE_BANDS &&
           !has_scattered_planes(layout, fastest) && (length <= LONG_LINE || !has_transposed_groups(layout));
}

static void list_sources(struct line_bands *bands, int64_t lines, axf_dtype type) {
    const int levels = bands->levels;
    const int64_t words = type_bytes(type) / 4, vector_words = cpu.kernels->vector_bytes / 4;
    int32_t *source = bands->sources;
    for (int64_t line = 0, node = 0; line < min(lines, vector_words / words + (1 << levels)); line++) {
        const int64_t first = line * bands->length >> levels;
        for (; node << levels < (line + 1) * bands->length; node++)
            for (int64_t word = 0; word < words; word++)
                *source++ = (int32_t)((node - first) * vector_words + line * words + word);
    }
    memset(source, 0, FEW_BANDS * MAX_VECTOR_BYTES);
}

/* Whether a vector of each of these rows would push the others out of L1, as at a pitch of 4 KiB. */
static bool rows_share_cache_sets(const int64_t *offsets, int64_t rows) {
    /* A row takes up a few neighbouring sets, with what it prefetches. */
    enum { WAY_BYTES = 4096, ROW_BYTES = 256, MOST_IN_A_SET = 18, MOST_ROWS = 128 };
    uint8_t counts[WAY_BYTES / ROW_BYTES] = {0};
    int64_t most = 0;
    for (int64_t i = 1; i < min(rows, MOST_ROWS); i++)
        if (llabs(offsets[i] - offsets[i - 1]) >= ROW_BYTES)
            most = max(most, ++counts[(uint64_t)offsets[i] % WAY_BYTES / ROW_BYTES]);
    return most > MOST_IN_A_SET;
}

static void plan_bands(struct banding *job) {
    const axf_task *task = job->plan.layout.task;
    const int64_t length = job->line.count;
    const int levels_in_turn = (int)min(BAND_LEVELS, most_levels(task->work_type));
    struct line_bands *bands = &job->bands;
    bands->length = length;
    bands->go_in_turn = job->deviation.is_in_kernel && job->run * job->plan.node_bytes > WIDE_ROW_BYTES &&
                        count_bands(length, levels_in_turn) <= MOST_LINE_BANDS &&
                        rows_share_cache_sets(job->offsets, length);
    bands->levels = bands->go_in_turn ? levels_in_turn : choose_levels(length, task->work_type);
    bands->count = (int)count_bands(length, bands->levels);
    list_sources(bands, whole_range(task->shape, 0, job->line.first_dimension).count, task->work_type);
}

/* The rows past the length are the first ones again, one lane on. Those from twice the length on reach no
 * wanted node, so any row will do. */
static void list_later_rows(const struct line_bands *bands, int64_t bytes, int64_t *offsets) {
    for (int64_t row = bands->length; row < bands->count << bands->levels; row++)
        offsets[row] = offsets[row < 2 * bands->length ? row - bands->length : 0] + bytes;
}

static void add_in_place(struct reducer *reducer, struct range lines, char *nodes) {
    const struct banding *job = (const struct banding *)reducer->plan;
    const axf_task *task = reducer->task;
    const int64_t bytes = type_bytes(task->work_type), run = job->run, skipped = lines.start % run;
    int64_t *const planes = reducer->evaluator->offsets.rows;
    list_offsets(task->shape, task->x->strides,
                 (struct range){0, lines.end_dimension - 1, lines.start / run,
                                parts_in(skipped + lines.count, run), NULL},
                 bytes, planes);
    struct short_lines call = {&job->bands,
                               address_in(task->x, 0),
                               planes,
                               job->offsets,
                               lines.count,
                               run - skipped,
                               run,
                               max(2, tuning.prefetch_bytes / (job->line.count * cpu.kernels->vector_bytes)),
                               task->step_count > 0,
                               job->deviation.squares,
                               .nodes = nodes};
    for (int32_t number = 0; number < job->deviation.shifts; number++) {
        const axf_operand *shift = axf_task_step_at(task, number)->a;
        call.shifts[number] =
            shift->kind == AXF_OPERAND_TENSOR
                ? axf_widen(shift->dtype, tile_address(task->shape, shift, &(struct tile){job->line, lines}))
                : shift->value;
    }
    cpu.kernels->add_short_lines[type_number(task->work_type)](&call);
}

static void add_evaluated(struct reducer *reducer, struct range lines, char *nodes) {
    const struct banding *job = (const struct banding *)reducer->plan;
    const axf_dtype type = reducer->task->work_type;
    const struct plane block = evaluate_block(reducer->evaluator, &(struct tile){job->line, lines},
                                              ((struct room *)(void *)reducer->room)->block);
    int64_t *const offsets = reducer->evaluator->offsets.rows, origin = 0;
    for (int64_t row = 0; row < job->line.count; row++)
        offsets[row] = row * block.pitch;
    list_later_rows(&job->bands, type_bytes(type), offsets);
    cpu.kernels->add_short_lines[type_number(type)](&(struct short_lines){
        &job->bands, block.data, &origin, offsets, lines.count, lines.count, lines.count, .nodes = nodes});
}

static int64_t lines_in_a_block(axf_dtype type, int64_t length) {
    const int64_t row_bytes = max(GOOD_BLOCK_BYTES / length, min(GOOD_ROW_BYTES, BLOCK_BYTES / length));
    return min(row_bytes / type_bytes(type), tile_capacity(type)) & -LINE_STEP;
}

/* The tile is a chunk of one group. */
static void add_chunk(struct reducer *reducer, const struct tile *tile, char *root) {
    const struct banding *job = (const struct banding *)reducer->plan;
    const struct range chunk = tile->columns;
    const int64_t length = job->line.count, lines_in_group = job->plan.layout.group.count / length;
    const int64_t size = 1 << job->bands.levels, bytes = job->plan.node_bytes;
    /* So many lines hold whole nodes. */
    const int64_t together = size / min(size, length & -length);
    const int64_t first = chunk.start / length & -together;
    const int64_t end =
        min(parts_in(chunk.start + chunk.count, length * together) * together, lines_in_group);
    const struct range lines = {0, job->line.first_dimension, tile->rows.start * lines_in_group + first,
                                end - first, NULL};
    const bool is_in_place = job->deviation.is_in_kernel;
    const int64_t most = is_in_place ? (MOST_LISTED - 1) * job->run & -LINE_STEP
                                     : lines_in_a_block(reducer->task->work_type, length);
    char *const nodes = ((struct room *)(void *)reducer->room)->nodes;
    for (int64_t done = 0; done < lines.count; done += most)
        (is_in_place ? add_in_place : add_evaluated)(reducer, part_of(lines, done, most),
                                                     nodes + done * length / size * bytes);
    fold_kernels_of(reducer->task)
        ->each_row(&(struct fold){job->plan.combining,
                                  {nodes + (chunk.start - first * length) / size * bytes, 0},
                                  1,
                                  parts_in(chunk.count, size),
                                  root,
                                  true});
}

axf_status reduce_short_lines(const axf_context *context, const struct layout *layout) {
    const axf_task *task = layout->task;
    const struct layout along = layout_along(task, layout->group, false);
    const int32_t fastest = dimension_across_lines(layout);
    struct banding job;
    job.plan = plan_tiles(&along);
    job.line = whole_range(task->shape, fastest + 1, task->rank);
    job.run = task->shape[fastest];
    job.deviation = find_deviation(layout);
    if (job.deviation.is_in_kernel)
        list_offsets(task->shape, task->x->strides, job.line, job.plan.node_bytes, job.offsets);
    plan_bands(&job);
    if (job.deviation.is_in_kernel)
        list_later_rows(&job.bands, job.plan.node_bytes, job.offsets);
    job.plan.chunking =
        (struct chunking){add_chunk, CHUNK_NODES_BYTES / job.plan.node_bytes << job.bands.levels, 1};
    job.plan.fewest_outputs = 1;
    job.plan.room_bytes = sizeof(struct room);
    job.plan.extra_cost = job.plan.node_bytes / 4;
    return run_plan(context, &job.plan);
}
