/* Sums of floats whose lines, as lines.h defines them, are long, but too few to fill a strip of transposed.c, or each in short
 * runs. The first pass packs a block of lines into rows, for the subtrees that lie within one. Then it adds those that the end
 * of a line cuts.
 *
 *     memory   | a0 a1 | b0 b1 | c0 c1 | a2 a3 | b2 b3 | c2 c3 | ..        group   a0 a1 a2 .. b0 b1 b2 .. c0 c1 c2 .. */
#include "reduce/lines.h"
#include "reduce/plan.h"
#include "reduce/reduce.h"
#include "system/parallel.h"

#include <stdlib.h>

enum {
    /* The subtree that spans two lines is summed on its own, which takes as long as some 500 elements. Plain values
     * in the cache need longer lines, as the other paths lose little by reading those several times. */
    SHORTEST_LINE = 16 * SUBTREE,
    SHORTEST_CACHED_LINE = 64 * SUBTREE,
    /* Lines that lie further apart share no cache line. */
    FARTHEST_BYTES = 64,
    /* A block goes on past its window, to the end of each line's last subtree. The rest keeps its rows out of one cache
     * set. */
    OVERLAP = SUBTREE + 16,
    /* A block should fit L1, but may grow to keep the overlap a small part of it. */
    SHORTEST_WINDOW = 4 * SUBTREE,
    GOOD_BLOCK_BYTES = 32 << 10,
    MOST_LINES = 24,
    /* From here on, the paths that read across memory do better than packing. */
    NARROWEST_STRIP_BYTES = 32,
    BLOCK_BYTES = MOST_LINES * (SHORTEST_WINDOW + OVERLAP) * sizeof(double)
};

struct splitting {
    struct lines lines;
    const struct reduce_plan *plan; /* of the task as it came */
    int64_t together, blocks;       /* of lines */
    int64_t window, windows;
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

/* Not where enough outputs lie side by side to be read as rows, where runs.c needs no packing, or where
 * each line is itself to be transposed, which its short window is too little for. */
bool has_few_long_lines(const struct layout *layout) {
    const int32_t last = find_last_of_lines(layout);
    if (!last)
        return false;
    const int32_t fastest = dimension_across_lines(layout);
    return (fastest <= last || layout->task->shape[fastest] >= BAND_ROWS) && !has_groups_of_runs(layout) &&
           (!layout->across || layout->run * layout->element_bytes < NARROWEST_STRIP_BYTES || fastest);
}

/* Gives the subtrees that start in the block's first window. */
static void add_block(const struct splitting *job, struct evaluator *evaluator, const struct tile *block,
                      char *room) {
    const axf_task *task = job->lines.task;
    const int64_t bytes = type_bytes(task->work_type), first = block->columns.start;
    const struct plane plane = evaluate_block(evaluator, block, room);
    char *const roots = evaluator->spare[0].bytes;
    int64_t starts[MOST_LINES];
    list_starts(&job->lines, block->rows, starts);
    for (int64_t row = 0; row < block->rows.count; row++) {
        const int64_t skipped = -starts[row] & (SUBTREE - 1);
        const int64_t count = min(job->window, block->columns.count - skipped) / SUBTREE;
        if (count <= 0)
            continue;
        const struct plane subtrees = {plane.data + row * plane.pitch + skipped * bytes, SUBTREE * bytes};
        fold_kernels_of(task)->each_row(
            &(struct fold){job->plan->combining, subtrees, count, SUBTREE, roots, true});
        memcpy(job->lines.nodes + (starts[row] + first + skipped) / SUBTREE * bytes, roots,
               (size_t)(count * bytes));
    }
}

/* Blocks may share cache lines, so the same window of each goes in turn. */
static void add_blocks(const void *shared, int64_t begin, int64_t end, void *scratch) {
    const struct splitting *job = shared;
    const struct lines *lines = &job->lines;
    struct evaluator *evaluator = begin_evaluating(scratch, term_of(lines->task));
    for (int64_t item = begin; item < end; item++) {
        const int64_t first = item / job->blocks * job->window;
        const struct range some = part_of(lines->all, item % job->blocks * job->together, job->together);
        const struct tile next = {some, part_of(lines->line, first + job->window, 1)};
        const struct tile block = {some, part_of(lines->line, first, job->window + OVERLAP),
                                   next.columns.count > 0 && !evaluator->term.is_cached ? &next : NULL};
        add_block(job, evaluator, &block, (char *)scratch + evaluator_bytes(lines->task));
    }
}

/* The subtree that the end of each line cuts, if it does. */
static void add_ends(const void *shared, int64_t begin, int64_t end, void *scratch) {
    const struct splitting *job = shared;
    const struct layout *layout = &job->plan->layout;
    const int64_t length = job->lines.line.count, lines_in_group = layout->group.count / length,
                  bytes = job->plan->node_bytes;
    struct reducer *reducer = begin_reducing(scratch, job->plan);
    for (int64_t line = begin; line < end; line++) {
        const int64_t output = line / lines_in_group, cut = (line % lines_in_group + 1) * length;
        if (cut % SUBTREE)
            memcpy(job->lines.nodes + (output * job->lines.subtrees + cut / SUBTREE) * bytes,
                   fold_groups(reducer, part_of(layout->outputs, output, 1),
                               part_of(layout->group, cut & -SUBTREE, SUBTREE)),
                   (size_t)bytes);
    }
}

static void cut_into_blocks(struct splitting *job) {
    const axf_task *task = job->lines.task;
    const int32_t last = job->lines.all.end_dimension - 1;
    int64_t neighbours = 1;
    for (int32_t dimension = last; dimension >= 0; dimension--)
        if (llabs(task->x->strides[dimension]) <= 2 * neighbours * llabs(task->x->strides[last]))
            neighbours *= task->shape[dimension];
    const int64_t gap = llabs(task->x->strides[last]) * axf_element_bytes(task->x->dtype);
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): the last dimension of the lines has a stride */
    const int64_t most = min(MOST_LINES, 8 * FARTHEST_BYTES / gap);
    job->together = parts_in(neighbours, parts_in(neighbours, most));
    job->blocks = parts_in(job->lines.all.count, job->together);
    job->window = max(SHORTEST_WINDOW,
                      power_of_two_within(GOOD_BLOCK_BYTES / job->together / type_bytes(task->work_type)));
    job->windows = parts_in(job->lines.line.count, job->window);
}

axf_status reduce_few_lines(const axf_context *context, const struct layout *layout) {
    const axf_task *task = layout->task;
    const struct layout along = layout_along(task, layout->group, false);
    struct reduce_plan plan = plan_tiles(&along);
    plan.width = 1;
    struct splitting job;
    job.plan = &plan;
    axf_status status =
        begin_lines(&job.lines, context, layout, find_last_of_lines(layout) + 1, SUBTREE_LEVELS);
    if (status != AXF_OK)
        return status;
    cut_into_blocks(&job);
    const int64_t count = job.lines.all.count;
    status = parallel_for(
        context, threads_for(count * job.lines.line.count, cost_of_term(task) + 3 * plan.node_bytes),
        job.blocks * job.windows, evaluator_bytes(task) + BLOCK_BYTES + MAX_VECTOR_BYTES, add_blocks, &job);
    if (status == AXF_OK)
        status = parallel_for(context, threads_for(count, SUBTREE * FARTHEST_BYTES), count,
                              reducer_bytes(&plan), add_ends, &job);
    return end_lines(&job.lines, context, status);
}
