/* Sums of floats whose groups are long lines that share their cache lines. A line is the elements of a group's last
 * dimensions, and here either the lines are too few to fill a strip of transposed.c, or each comes in short runs. A first pass
 * gives the subtrees that lie within a line, a block of lines at a time, and then those that the end of a line cuts. A
 * second pass adds them.
 *
 *     memory   | a0 a1 | b0 b1 | c0 c1 | a2 a3 | b2 b3 | c2 c3 | ..        group   a0 a1 a2 .. b0 b1 b2 .. c0 c1 c2 .. */
#include "reduce/in_place.h"
#include "reduce/plan.h"
#include "reduce/reduce.h"
#include "reduce/transposed.h"
#include "system/parallel.h"
#include "term/permute.h"

#include <stdlib.h>

enum {
    /* The subtree that spans two lines is summed on its own, which takes as long as some 500 elements. Plain values
     * in the cache need longer lines, as the other paths lose little by reading those several times. */
    SHORTEST_LINE = 16 * SUBTREE,
    SHORTEST_CACHED_LINE = 64 * SUBTREE,
    /* Lines that lie further apart share no cache line. */
    FARTHEST_BYTES = 64,
    /* A block goes on past its window, to the end of each line's last subtree. The rest is room for the last load of
     * add_in_place, and keeps packed rows out of one cache set. */
    OVERLAP = SUBTREE + 16,
    /* A block should fit L1, but may grow to keep the overlap a small part of it. */
    SHORTEST_WINDOW = 4 * SUBTREE,
    GOOD_BLOCK_BYTES = 32 << 10,
    MOST_LINES = 24,
    /* Fewer lines would fill too few lanes to be added where they lie, and packing splits them at the speed of memory. */
    FEWEST_IN_PLACE = 4,
    /* From here on, the paths that read across memory do better than packing. */
    NARROWEST_STRIP_BYTES = 32,
    BLOCK_BYTES = MOST_LINES * (SHORTEST_WINDOW + OVERLAP) * sizeof(double)
};

static_assert((OVERLAP - SUBTREE) * FEWEST_IN_PLACE * sizeof(float) >= MAX_VECTOR_BYTES,
              "a row that is loaded as a whole vector ends within the overlap");

struct lines_job {
    const struct reduce_plan *plan; /* of the task as it came */
    const axf_task
        *sorted; /* its lines are in the order of memory, and `out` has where each lies among the leaves */
    struct range lines, line;
    int64_t together, blocks; /* of lines */
    int64_t window, windows;
    int64_t windows_in_place; /* the first of each block, where its lines are the lanes of a vector */
    int64_t subtrees_in_group;
    char *nodes;
};

/* The last dimension of the group that numbers such lines, or 0. */
static int32_t find_last_of_lines(const struct layout *layout) {
    const axf_task *task = layout->task;
    if (!sums_whole_groups_of_floats(layout))
        return 0;
    const bool is_cheap_to_read =
        layout->is_plain &&
        fits_the_cache(layout->outputs.count * layout->group.count, layout->element_bytes);
    int64_t length = 1, widest = 0;
    for (int32_t dimension = task->rank - 1; dimension >= layout->group.first_dimension; dimension--) {
        const int64_t bytes = llabs(task->x->strides[dimension]) * axf_element_bytes(task->x->dtype);
        if (length >= (is_cheap_to_read ? SHORTEST_CACHED_LINE : SHORTEST_LINE) && bytes > 0 &&
            bytes < widest && bytes <= FARTHEST_BYTES)
            return dimension;
        length *= task->shape[dimension];
        widest = max(widest, bytes);
    }
    return 0;
}

bool has_few_long_lines(const struct layout *layout) {
    const axf_task *task = layout->task;
    const int32_t last = find_last_of_lines(layout);
    if (!last)
        return false;
    const int32_t fastest = dimension_across_lines(layout);
    /* Lines in short runs, unless enough outputs lie side by side to be read as rows. */
    if (!fastest)
        return !layout->across || layout->run * layout->element_bytes < NARROWEST_STRIP_BYTES;
    /* Lines that take turns element by element, and make too narrow a strip or fit one vector. */
    const struct range lines = whole_range(task->shape, 0, fastest + 1);
    const int64_t bytes = place_range(task->shape, task->x->strides, lines).run * type_bytes(task->work_type);
    return bytes < NARROWEST_STRIP_BYTES || (layout->is_plain && bytes <= cpu.kernels->vector_bytes);
}

/* Gives the subtrees that start in the block's first window. Its lines are packed into rows. */
static void add_packed(const struct lines_job *job, struct evaluator *evaluator, const struct tile *block,
                       const int64_t *starts, char *room) {
    const axf_task *task = job->sorted;
    const int64_t bytes = type_bytes(task->work_type), first = block->columns.start;
    const struct plane plane = evaluate_block(evaluator, block, room);
    char *const roots = evaluator->spare[0].bytes;
    for (int64_t row = 0; row < block->rows.count; row++) {
        const int64_t skipped = -starts[row] & (SUBTREE - 1);
        const int64_t count = min(job->window, block->columns.count - skipped) / SUBTREE;
        if (count <= 0)
            continue;
        const struct plane subtrees = {plane.data + row * plane.pitch + skipped * bytes, SUBTREE * bytes};
        fold_kernels_of(task)->each_row(
            &(struct fold){job->plan->combining, subtrees, count, SUBTREE, roots, true});
        memcpy(job->nodes + (starts[row] + first + skipped) / SUBTREE * bytes, roots,
               (size_t)(count * bytes));
    }
}

/* Gives the subtrees that start in a tile of lines with no gaps, and reads OVERLAP elements of each after it. */
static inline __attribute__((always_inline)) void
add_in_place(size_t bytes, const struct lines_job *job, const struct tile *tile, const int64_t *starts) {
    const axf_task *task = job->sorted;
    const int64_t count = tile->rows.count, pitch = count * (int64_t)bytes;
    _Alignas(MAX_VECTOR_BYTES) char state[STATE_ROWS][MAX_VECTOR_BYTES] = {{0}};
    for (int64_t i = 0; i < count; i++)
        memcpy(state[STATE_DELAYS] + (size_t)i * bytes, &(int64_t){starts[i] & (SUBTREE - 1)}, bytes);
    struct staggered sums = {tile_address(task->shape, task->x, tile),
                             .ahead = job->plan->term.is_cached ? 0 : tuning.prefetch_bytes / pitch,
                             .state = state[0], .state_pitch = sizeof *state, .pitch = pitch};
    for (int64_t done = 0; done <= tile->columns.count; done += SUBTREE, sums.data += SUBTREE * pitch) {
        kernels_to_hold(pitch)->add_staggered[type_number(task->work_type)](&sums);
        for (int64_t i = 0; i < count; i++) {
            const int64_t start = done - (starts[i] & (SUBTREE - 1));
            if (start >= 0 && start < tile->columns.count)
                memcpy(job->nodes + (size_t)(starts[i] + tile->columns.start + start) / SUBTREE * bytes,
                       state[STATE_ROOTS] + (size_t)i * bytes, bytes);
        }
    }
}

/* Packed blocks may share cache lines, so the same window of each goes in turn. */
static void add_blocks(const void *shared, int64_t begin, int64_t end, void *scratch) {
    const struct lines_job *job = shared;
    const axf_task *task = job->sorted;
    struct evaluator *evaluator = begin_evaluating(scratch, term_of(task));
    for (int64_t item = begin, count; item < end; item += count) {
        const int64_t window = job->windows_in_place ? item % job->windows : item / job->blocks;
        const int64_t number = job->windows_in_place ? item / job->windows : item % job->blocks;
        const struct range lines = part_of(job->lines, number * job->together, job->together);
        int64_t starts[MOST_LINES];
        list_offsets(task->shape, task->out->strides, lines, 1, starts);
        count = min(end - item, job->windows_in_place - window);
        if (count > 0) {
            const struct tile tile = {lines, part_of(job->line, window * job->window, count * job->window)};
            if (task->work_type == AXF_FLOAT32)
                add_in_place(4, job, &tile, starts);
            else
                add_in_place(8, job, &tile, starts);
            continue;
        }
        count = 1;
        const struct tile next = {lines, part_of(job->line, (window + 1) * job->window, 1)};
        const struct tile block = {lines, part_of(job->line, window * job->window, job->window + OVERLAP),
                                   window + 1 < job->windows && !evaluator->term.is_cached ? &next : NULL};
        add_packed(job, evaluator, &block, starts, (char *)scratch + evaluator_bytes(task));
    }
}

/* The subtree that the end of each line cuts, if it does. */
static void add_ends(const void *shared, int64_t begin, int64_t end, void *scratch) {
    const struct lines_job *job = shared;
    const struct layout *layout = &job->plan->layout;
    const int64_t lines_in_group = layout->group.count / job->line.count, bytes = job->plan->node_bytes;
    struct reducer *reducer = begin_reducing(scratch, job->plan);
    for (int64_t line = begin; line < end; line++) {
        const int64_t output = line / lines_in_group, cut = (line % lines_in_group + 1) * job->line.count;
        if (cut % SUBTREE)
            memcpy(job->nodes + (output * job->subtrees_in_group + cut / SUBTREE) * bytes,
                   fold_groups(reducer, part_of(layout->outputs, output, 1),
                               part_of(layout->group, cut & -SUBTREE, SUBTREE)),
                   (size_t)bytes);
    }
}

/* Each group is padded to whole subtrees. */
static void number_leaves(const struct lines_job *job, int64_t *strides) {
    const struct layout *layout = &job->plan->layout;
    int64_t stride = 1;
    for (int32_t dimension = layout->task->rank - 1; dimension >= 0; dimension--) {
        strides[dimension] = stride;
        stride = dimension == layout->group.first_dimension ? job->subtrees_in_group * SUBTREE
                                                            : stride * layout->task->shape[dimension];
    }
}

static void cut_into_blocks(struct lines_job *job) {
    const axf_task *task = job->sorted;
    const int32_t last = job->lines.end_dimension - 1;
    int64_t neighbours = 1;
    for (int32_t dimension = last; dimension >= 0; dimension--)
        if (llabs(task->x->strides[dimension]) <= 2 * neighbours * llabs(task->x->strides[last]))
            neighbours *= task->shape[dimension];
    const int64_t gap = llabs(task->x->strides[last]) * axf_element_bytes(task->x->dtype);
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): the last dimension of the lines has a stride */
    const int64_t most = min(MOST_LINES, 2 * FARTHEST_BYTES / gap);
    job->together = parts_in(neighbours, parts_in(neighbours, most));
    job->blocks = parts_in(job->lines.count, job->together);
    job->window = max(SHORTEST_WINDOW,
                      power_of_two_within(GOOD_BLOCK_BYTES / job->together / type_bytes(task->work_type)));
    job->windows = parts_in(job->line.count, job->window);
    const struct place across = place_range(task->shape, task->x->strides, job->lines),
                       along = place_range(task->shape, task->x->strides, job->line);
    if (job->plan->layout.is_plain && job->together >= FEWEST_IN_PLACE && across.stride == 1 &&
        across.run == job->together && along.stride == across.run && along.run == job->line.count &&
        job->together * job->plan->node_bytes <= cpu.kernels->vector_bytes)
        job->windows_in_place = (job->line.count - OVERLAP) / job->window;
}

axf_status reduce_few_lines(const axf_context *context, const struct layout *layout) {
    const axf_task *task = layout->task;
    const int32_t split = find_last_of_lines(layout) + 1;
    const struct layout along = layout_along(task, layout->group, false);
    struct reduce_plan plan = plan_tiles(&along);
    plan.width = 1;
    struct lines_job job = {&plan, NULL, whole_range(task->shape, 0, split),
                            whole_range(task->shape, split, task->rank),
                            .subtrees_in_group = parts_in(layout->group.count, SUBTREE)};
    int64_t strides[AXF_MAX_TASK_RANK];
    number_leaves(&job, strides);
    axf_operand leaves = *task->out;
    leaves.strides = strides;
    axf_task numbered = copy_of_task(task);
    numbered.out = &leaves;
    struct permuted_task permuted;
    job.sorted = sort_dimensions(&permuted, &numbered, split, task->x->strides);
    cut_into_blocks(&job);

    const uint64_t bytes = (uint64_t)(layout->outputs.count * job.subtrees_in_group * plan.node_bytes);
    job.nodes = context->host->acquire_scratch(context, bytes);
    if (!job.nodes)
        return AXF_ERROR_MEMORY;
    axf_status status = parallel_for(
        context, threads_for(job.lines.count * job.line.count, cost_of_term(task) + 8),
        job.blocks * job.windows, evaluator_bytes(task) + BLOCK_BYTES + MAX_VECTOR_BYTES, add_blocks, &job);
    if (status == AXF_OK)
        status = parallel_for(context, threads_for(job.lines.count, SUBTREE * FARTHEST_BYTES),
                              job.lines.count, reducer_bytes(&plan), add_ends, &job);
    if (status == AXF_OK)
        status = reduce_nodes(context, layout, job.nodes, job.subtrees_in_group, 1);
    context->host->release_scratch(context, job.nodes, bytes);
    return status;
}
