/* Sums of floats whose lines, as lines.h defines them, lie side by side in memory, as in a whole transposed matrix. This chooses
 * the lines and cuts them into strips, which strip.c adds. */
#include "reduce/reduce.h"
#include "reduce/strip.h"
#include "system/parallel.h"

#include <stdlib.h>

enum {
    /* The first rows of a short line are then still in L1 when they are read again. */
    CACHED_STRIP_BYTES = 1024,
    /* A term that goes through a buffer loses more on a narrow strip, and on the rows that are read twice. */
    FEWEST_LINES = 4,
    NARROWEST_EVALUATED_BYTES = 32,
    SHORTEST_LINE = 64,
    SHORTEST_EVALUATED_LINE = 256,
    /* With fewer elements, a strip takes longer to begin and to end than packing loses. Short or very few lines need twice as many. */
    SMALLEST_STRIP = 8192,
    /* From here on, most rows of a very narrow strip go several to a vector. */
    SHORTEST_DENSE_LINE = 32 * SUBTREE,
    /* So many outputs side by side are always read as rows. */
    WIDE_ROW_BYTES = 512,
    /* Rows this long are worth more than long lines. */
    GOOD_ROW_BYTES = 2048,
    /* The nodes may take this much over 1% of the input. */
    SPARE_NODE_BYTES = 128 << 10,
    ITEM_BYTES = 256 << 10,
    MOST_ITEMS_FOR_EACH_THREAD = 8
};

struct stripping {
    struct crossing crossing;
    struct tiling strips; /* its columns are lines, in rows of those that are neighbours */
    int64_t window;
};

static int64_t shortest_step(const axf_task *task) {
    int64_t step = INT64_MAX;
    for (int32_t dimension = 0; dimension < task->rank; dimension++) {
        const int64_t stride = task->x->strides[dimension];
        if (task->shape[dimension] > 1 && stride != 0 && llabs(stride) < llabs(step))
            step = stride;
    }
    return step;
}

/* A line reads about one subtree more than it has, and each subtree is written on its own. 0 if no size leaves few enough. */
static int levels_for(const struct layout *layout, int64_t length) {
    const int64_t count = layout->group.count,
                  bytes = layout->outputs.count * type_bytes(layout->task->work_type);
    for (int levels = (int)min(SUBTREE_LEVELS, max(STAGGERED_LEVELS, (bit_length(length) + 3) / 2));
         levels <= SUBTREE_LEVELS && 1 << levels <= length; levels++)
        if (parts_in(count, 1 << levels) * bytes <= count * bytes / 100 + SPARE_NODE_BYTES)
            return levels;
    return 0;
}

/* The first dimension of a line, or 0. Later ones make shorter lines, but may make wider strips. */
static int32_t find_split(const struct layout *layout) {
    const axf_task *task = layout->task;
    if (!sums_whole_groups_of_floats(layout))
        return 0;
    const bool is_in_place = find_deviation(layout).is_in_kernel;
    const int64_t step = shortest_step(task), bytes = layout->element_bytes;
    int64_t widest = count_neighbours(task, layout->group.first_dimension, NO_DIMENSION, step);
    if (widest * bytes >= WIDE_ROW_BYTES)
        return 0;
    const int64_t outputs = widest;
    int32_t found = 0;
    for (int32_t split = layout->group.first_dimension + 1;
         split < task->rank && widest * bytes < GOOD_ROW_BYTES; split++) {
        const int64_t length = whole_range(task->shape, split, task->rank).count;
        const int64_t neighbours = count_neighbours(task, split, NO_DIMENSION, step);
        if (length < (is_in_place ? SHORTEST_LINE : SHORTEST_EVALUATED_LINE) || !levels_for(layout, length))
            break;
        if (neighbours > widest) {
            widest = neighbours;
            found = split;
        }
    }
    const struct range line = whole_range(task->shape, found, task->rank);
    /* A vector of outputs will do as a row in the cache, or where lines add little to it. */
    if (outputs * bytes >= MAX_VECTOR_BYTES &&
        (widest * bytes < GOOD_ROW_BYTES ||
         fits_the_cache(layout->outputs.count * layout->group.count, bytes)))
        return 0;
    /* Packing is slow where it cannot transpose the lines of one dimension by whole squares. */
    const int32_t fastest = dimension_across_lines(layout);
    const bool packs_badly =
        fastest && task->shape[fastest] < 2 * FEWEST_LINES && widest >= 4 * task->shape[fastest];
    if (!found ||
        (packs_badly ? 4 : 1) * widest * line.count <
            (line.count < SHORTEST_EVALUATED_LINE || widest < FEWEST_LINES ? 2 : 1) * SMALLEST_STRIP)
        return 0;
    if (widest * type_bytes(task->work_type) >= NARROWEST_EVALUATED_BYTES)
        return found;
    /* So few lines fill vectors only where their rows have no gaps. */
    const struct place run = place_range(task->shape, task->x->strides, line);
    const bool is_dense = cpu.kernels->vector_bytes == MAX_VECTOR_BYTES && step == 1 &&
                          run.stride == widest && run.run == line.count && line.count >= SHORTEST_DENSE_LINE;
    const bool is_wide = is_dense || (is_in_place && step == 1 && widest >= FEWEST_LINES);
    /* Any other path reads all the memory once for each line, which only two plain ones can bear. */
    const bool is_cheap = layout->is_plain && widest == 2;
    return is_wide || (!is_cheap && run.run >= SHORTEST_EVALUATED_LINE && line.count >= SHORTEST_DENSE_LINE)
               ? found
               : 0;
}

bool has_transposed_groups(const struct layout *layout) {
    return layout->outputs.count * layout->group.count >= SMALLEST_STRIP && find_split(layout);
}

/* The group's dimensions are told apart by how many leaves a step along each passes. */
static void find_successors(struct crossing *job) {
    const struct lines *lines = &job->lines;
    const axf_task *task = lines->task;
    int64_t back = 0;
    job->distances = 0;
    for (int64_t leaves = lines->line.count; leaves < lines->layout->group.count;) {
        int32_t dimension = 0;
        while (task->out->strides[dimension] != leaves || task->shape[dimension] == 1)
            dimension++;
        const int64_t step = whole_range(task->shape, dimension + 1, lines->all.end_dimension).count;
        job->to_successor[job->distances++] = step - back;
        back += (task->shape[dimension] - 1) * step;
        leaves *= task->shape[dimension];
    }
}

/* Threads share strips while those stay wide, and else windows of their rows. */
static void cut_into_strips(struct stripping *job, int threads) {
    const struct lines *lines = &job->crossing.lines;
    const int64_t bytes = type_bytes(job->crossing.term.type), length = lines->line.count,
                  size = 1 << lines->levels;
    const int64_t neighbours = place_range(lines->task->shape, lines->task->x->strides, lines->all).run;
    struct tile all = {ONE_ELEMENT, ONE_ELEMENT};
    all.rows.count = lines->all.count / neighbours;
    all.columns.count = neighbours;
    const int64_t count = lines->all.count * length;
    const int64_t each = min(MOST_ITEMS_FOR_EACH_THREAD, parts_in(count * bytes, threads * ITEM_BYTES));
    const int64_t enough = parts_in(threads > 1 ? each * threads : 1, all.rows.count);
    const int64_t widest = !job->crossing.deviation.is_in_kernel  ? EVALUATED_STRIP_BYTES
                           : job->crossing.term.is_cached         ? CACHED_STRIP_BYTES
                           : outgrows_the_cache(count / 2, bytes) ? STRIP_BYTES
                                                                  : STRIP_BYTES / 2;
    const int64_t most_windows = max(1, length / (16 * size));
    int64_t parts = max(parts_in(neighbours * bytes, widest),
                        min(parts_in(threads, all.rows.count * most_windows), neighbours / (2 * LANE_STEP)));
    if (parts > 1 && most_windows == 1 && all.rows.count == 1)
        parts = parts_in(parts, threads) * threads;
    const int64_t width = parts_in(parts_in(neighbours, parts), LANE_STEP) * LANE_STEP;
    job->strips = cover_with_tiles(all, width, min(width, neighbours));
    job->window = parts_in(parts_in(length, parts_in(enough, job->strips.across)), size) * size;
}

static void add_strips(const void *shared, int64_t begin, int64_t end, void *scratch) {
    const struct stripping *job = shared;
    const struct lines *lines = &job->crossing.lines;
    struct evaluator *evaluator = begin_evaluating(scratch, job->crossing.term);
    for (int64_t item = begin; item < end; item++) {
        const struct tile tile = tile_number(&job->strips, item % job->strips.count);
        const int64_t first = tile.rows.start * job->strips.whole.columns.count + tile.columns.start;
        add_strip(&job->crossing, evaluator, (char *)scratch + evaluator_bytes(lines->task),
                  part_of(lines->all, first, tile.columns.count),
                  part_of(lines->line, item / job->strips.count * job->window, job->window));
    }
}

axf_status reduce_transposed(const axf_context *context, const struct layout *layout) {
    const axf_task *task = layout->task;
    const int32_t split = find_split(layout);
    const int64_t length = whole_range(task->shape, split, task->rank).count;
    struct stripping job;
    struct lines *lines = &job.crossing.lines;
    const axf_status status = begin_lines(lines, context, layout, split, levels_for(layout, length));
    if (status != AXF_OK)
        return status;
    job.crossing.deviation = find_deviation(layout);
    job.crossing.term = term_of(lines->task);
    find_successors(&job.crossing);
    const int threads =
        threads_for(layout->outputs.count * layout->group.count, cost_of_term(task) + layout->element_bytes);
    cut_into_strips(&job, threads);
    return end_lines(lines, context,
                     parallel_for(context, threads, job.strips.count * parts_in(length, job.window),
                                  evaluator_bytes(task) + strip_room_bytes(), add_strips, &job));
}
