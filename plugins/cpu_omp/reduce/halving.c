/* Sums of floats whose groups run across memory in short lines, as lines.h defines them. Four levels of the tree are
 * added on a block of lines as it lies, so only a sixteenth of it is left to transpose. */
#include "reduce/lines.h"
#include "reduce/pieces.h"
#include "reduce/plan.h"
#include "reduce/reduce.h"

enum {
    LEVELS = 4,
    NODE = 1 << LEVELS,
    /* A block has a multiple of this many bytes in each row, so that its half is whole vectors too. */
    ROW_STEP_BYTES = 2 * MAX_VECTOR_BYTES,
    /* It should fit L1, but rows under GOOD_ROW_BYTES are slow to read, so it may grow. */
    GOOD_BLOCK_BYTES = 32 << 10,
    GOOD_ROW_BYTES = 1024,
    BLOCK_BYTES = 128 << 10,
    LONGEST_LINE = BLOCK_BYTES / ROW_STEP_BYTES,
    CHUNK_NODES_BYTES = 32 << 10,
    FEWEST_NEIGHBOURS = 16,
    /* Neighbouring lines with fewer elements do not pay for a call of the kernel. */
    SMALLEST_PLANE = 256,
    TALL_PLANE = 3 /* times its width */
};

struct room {
    char block[BLOCK_BYTES + MAX_VECTOR_BYTES], half[BLOCK_BYTES / 2];
    /* A chunk starts and ends inside some lines, whose other nodes come too. */
    char nodes[CHUNK_NODES_BYTES + 2 * LONGEST_LINE * sizeof(double) + 2 * MAX_VECTOR_BYTES];
};

bool has_short_transposed_lines(const struct layout *layout) {
    const axf_task *task = layout->task;
    const int32_t fastest = dimension_across_lines(layout);
    if (!fastest || task->x->strides[fastest] != 1 || task->shape[fastest] < FEWEST_NEIGHBOURS ||
        layout->group.count < FEW_ELEMENTS)
        return false;
    const int64_t length = whole_range(task->shape, fastest + 1, task->rank).count;
    const int64_t lines =
        place_range(task->shape, task->x->strides, whole_range(task->shape, 0, fastest + 1)).run;
    if (length * lines < SMALLEST_PLANE)
        return false;
    /* The later levels of a tall plane would fill little of a vector. A tile holds it, and so reads it once. */
    if (length > TALL_PLANE * lines && length * lines <= tile_capacity(task->work_type))
        return false;
    /* In the cache, packing interleaves so few rows at less cost. */
    if (has_interleaving_loop(length, layout->element_bytes) && layout->is_plain &&
        fits_the_cache(layout->outputs.count * layout->group.count, layout->element_bytes))
        return false;
    /* Longer lines leave a block so narrow that it reads memory badly, unless that is all there is to a row. */
    return length < SHORTEST_EVALUATED_LINE ||
           (length <= LONGEST_LINE && task->shape[fastest] * layout->element_bytes <= GOOD_ROW_BYTES);
}

/* The first level of a block where it lies, from each run of its lines in turn. False for a term that the kernel lacks, or
 * where a run would split a pair of lines. */
static bool halve_in_place(struct reducer *reducer, const struct tile *block, struct halving level) {
    const axf_task *task = reducer->task;
    const int64_t bytes = type_bytes(task->work_type), merged = 1 + level.length % 2;
    const struct deviation deviation = find_deviation(&reducer->plan->layout);
    struct place run = place_range(task->shape, task->x->strides, block->columns);
    if (!deviation.is_in_kernel ||
        (run.head < block->columns.count && (run.run % merged || run.head % merged)))
        return false;
    level.deviates = task->step_count > 0;
    level.squares = deviation.squares;
    for (int32_t number = 0; number < deviation.shifts; number++) {
        const axf_operand *shift = axf_task_step_at(task, number)->a;
        level.shifts[number] = shift->kind == AXF_OPERAND_TENSOR
                                   ? axf_widen(shift->dtype, tile_address(task->shape, shift, block))
                                   : shift->value;
    }
    int64_t *offsets = reducer->evaluator->offsets.rows;
    list_offsets(task->shape, task->x->strides, block->rows, bytes, offsets);
    level.offsets = offsets;
    level.is_cached = reducer->plan->term.is_cached;
    for (struct range rest = block->columns; rest.count > 0; rest = part_of(rest, run.head, rest.count)) {
        run = place_range(task->shape, task->x->strides, rest);
        level.plane.data = address_in(task->x, run.offset);
        level.lines = run.head;
        const struct range later = {rest.first_dimension, rest.end_dimension, rest.start + run.head, 1, NULL};
        level.next = place_range(task->shape, task->x->strides, later).offset * bytes - run.offset * bytes;
        const int64_t plane_bytes = level.length * run.head * bytes;
        const bool is_small = level.length <= BAND_ROWS || plane_bytes <= tuning.prefetch_bytes;
        level.planes_ahead = is_small ? parts_in(tuning.prefetch_bytes, plane_bytes) : 0;
        cpu.kernels->halve_lines[type_number(task->work_type)](&level);
        level.result += run.head / merged * bytes;
    }
    return true;
}

/* Writes the nodes of a block in the group's order, and returns their end. */
static char *add_block(struct reducer *reducer, const struct tile *block, char *nodes) {
    const axf_dtype type = reducer->task->work_type;
    const int64_t bytes = type_bytes(type);
    struct room *room = (struct room *)(void *)reducer->room;
    struct halving level = {.length = block->rows.count, .lines = block->columns.count, .is_cached = true};
    for (int number = 0; number < LEVELS; number++) {
        const bool is_odd = level.length % 2;
        const int64_t lines = is_odd ? parts_in(level.lines, 2) : level.lines;
        level.result = number % 2 ? room->block : room->half;
        level.pitch = padded_bytes(lines, bytes);
        if (number > 0 || !halve_in_place(reducer, block, level)) {
            if (number == 0)
                level.plane = evaluate_block(reducer->evaluator, block, room->block);
            cpu.kernels->halve_lines[type_number(type)](&level);
        }
        level.plane = (struct plane){level.result, level.pitch};
        level.length /= is_odd ? 1 : 2;
        level.lines = lines;
    }
    const int64_t shape[] = {level.lines, level.length}, strides[] = {1, level.plane.pitch / bytes};
    const axf_operand sums = {sizeof sums, AXF_OPERAND_TENSOR, (int16_t)type, (void *)level.plane.data, 0,
                              strides};
    pack_tile(shape, &sums, &(struct tile){whole_range(shape, 0, 1), whole_range(shape, 1, 2)},
              &reducer->evaluator->offsets, nodes);
    return nodes + level.lines * level.length * bytes;
}

static int64_t lines_in_a_block(axf_dtype type, int64_t length) {
    const int64_t row_bytes = max(GOOD_BLOCK_BYTES / length, min(GOOD_ROW_BYTES, BLOCK_BYTES / length));
    return min((row_bytes & -ROW_STEP_BYTES) / type_bytes(type), tile_capacity(type));
}

/* The tile is a chunk of one group. */
static void add_chunk(struct reducer *reducer, const struct tile *tile, char *root) {
    const struct reduce_plan *plan = reducer->plan;
    const axf_task *task = reducer->task;
    const struct range chunk = tile->columns, line = whole_range(task->shape, plan->variant + 1, task->rank);
    const int64_t length = line.count, lines_in_group = plan->layout.group.count / length;
    /* So many lines hold whole nodes. */
    const int64_t together = NODE / min(NODE, length & -length);
    const int64_t first = chunk.start / length & -together;
    const int64_t end =
        min(parts_in(chunk.start + chunk.count, length * together) * together, lines_in_group);
    const struct range lines = {0, plan->variant + 1, tile->rows.start * lines_in_group + first, end - first,
                                NULL};
    const int64_t width = lines_in_a_block(task->work_type, length);
    char *const nodes = ((struct room *)(void *)reducer->room)->nodes, *next = nodes;
    for (int64_t done = 0; done < lines.count; done += width)
        next = add_block(reducer, &(struct tile){line, part_of(lines, done, width)}, next);
    fold_kernels_of(task)->each_row(
        &(struct fold){plan->combining,
                       {nodes + (chunk.start - first * length) / NODE * plan->node_bytes, 0},
                       1,
                       parts_in(chunk.count, NODE),
                       root,
                       true});
}

axf_status reduce_by_halving(const axf_context *context, const struct layout *layout) {
    const struct layout along = layout_along(layout->task, layout->group, false);
    struct reduce_plan plan = plan_tiles(&along);
    plan.chunking = (struct chunking){add_chunk, CHUNK_NODES_BYTES / plan.node_bytes * NODE, 1};
    plan.fewest_outputs = 1;
    plan.room_bytes = sizeof(struct room);
    plan.variant = dimension_across_lines(layout);
    plan.extra_cost = 2 * plan.node_bytes;
    return run_plan(context, &plan);
}
