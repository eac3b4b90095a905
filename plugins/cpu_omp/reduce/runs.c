/* Sums of floats whose groups are many runs, as those of cropped rows are, or of a batch's channels. The first pass goes
 * down a strip of lines, as lines.h defines them, a band of its rows at a time, and reads each subtree where it lies.
 *
 *     memory   | a0 a1 | b0 b1 | c0 c1 | a2 a3 | b2 b3 | c2 c3 | ..        group   a0 a1 a2 .. b0 b1 b2 .. c0 c1 c2 .. */
#include "kernels/runs.h"
#include "reduce/lines.h"
#include "reduce/reduce.h"
#include "system/parallel.h"
#include "term/term.h"

#include <stdlib.h>

enum {
    /* The subtree that the end of a line cuts takes two or three times as long as another. */
    SHORTEST_LINE = 2 * RUN_SUBTREE,
    /* With fewer elements, the planning and the second pass cost more than packing does. Plain values need more. */
    SMALLEST_TASK = 1 << 14,
    /* From here on, a run is long enough to be a row of its own. */
    LONGEST_RUN_BYTES = RUN_SUBTREE * sizeof(float),
    /* Memory is read well in pieces of this size. */
    GOOD_PIECE_BYTES = 2048,
    /* With more for each vector, packing is faster wherever it too reads memory in order. */
    FEW_LOADS = 4,
    /* The rows of a strip are too many streams for the CPU to follow, so all but small tasks are prefetched. */
    PREFETCHED_BYTES = 1 << 20,
    MOST_LINES = 64,
    WIDEST_STRIP_BYTES = 16 << 10,
    BAND_BYTES = 8 << 10,
    ITEM_BYTES = 256 << 10,
    FEWEST_ITEMS_FOR_EACH_THREAD = 4,
    /* The runs of one subtree, and those after it that the kernel looks up. */
    SPARE_RUNS = RUN_SUBTREE / 2 + 2 + MOST_RUN_LOADS
};

struct stripping {
    struct lines lines;
    struct deviation deviation;
    struct run_sums sums; /* what all calls of the kernel share */
    struct tiling strips; /* its columns are lines, in rows of those that take turns in memory */
    int64_t window, windows;
    bool prefetches;
    int64_t first_origins[SPARE_RUNS];
    struct run_loads plans[2 * RUN_SUBTREE];
};

struct room {
    int64_t offsets[MOST_LINES], starts[MOST_LINES], successors[MOST_LINES];
    int64_t origins[2 * MOST_LISTED + SPARE_RUNS];
    char shifts[2][MOST_LINES * sizeof(double) + MAX_VECTOR_BYTES];
};

/* The first dimension of a line. Those before it go in the order of memory, so they should hold each of the fastest
 * ones that the group's own order is slow to come to. */
static int32_t find_split(const struct layout *layout) {
    const axf_task *task = layout->task;
    const int64_t *strides = task->x->strides;
    int32_t split = layout->group.first_dimension;
    for (int32_t dimension = split; dimension < task->rank - 1; dimension++) {
        int64_t piece = layout->element_bytes, farthest = 0;
        for (int32_t other = 0; other < task->rank; other++) {
            piece *= llabs(strides[other]) < llabs(strides[dimension]) ? task->shape[other] : 1;
            farthest = max(farthest, other > dimension ? llabs(strides[other]) : 0);
        }
        if (piece < GOOD_PIECE_BYTES && farthest > llabs(strides[dimension]) &&
            whole_range(task->shape, dimension + 1, task->rank).count >= SHORTEST_LINE)
            split = dimension + 1;
    }
    return split;
}

/* Vectors start only at the multiples of this in a run. */
static int64_t step_in_run(const struct layout *layout) {
    const int64_t run = run_of_group(layout);
    return min(run & -run, cpu.kernels->vector_bytes / layout->element_bytes);
}

static int64_t count_loads(const struct layout *layout) {
    const int64_t run = run_of_group(layout);
    return parts_in(run - step_in_run(layout) + cpu.kernels->vector_bytes / layout->element_bytes, run);
}

/* Packing does as well where one shuffle gives many runs, unless it would read the memory several times. */
bool has_groups_of_runs(const struct layout *layout) {
    if (layout->outputs.count * layout->group.count < (layout->is_plain ? 4 : 1) * SMALLEST_TASK ||
        layout->group.count < SHORTEST_LINE || !sums_whole_groups_of_floats(layout) || layout->across ||
        !layout->is_dense || run_of_group(layout) * layout->element_bytes > LONGEST_RUN_BYTES ||
        cpu.kernels->vector_bytes <= SQUARE_BYTES || !find_deviation(layout).is_in_kernel)
        return false;
    /* Packing moves a pair of float32 as one element. */
    if (run_of_group(layout) * layout->element_bytes <= 8)
        return false;
    /* A few long runs have too many subtrees that are cut. */
    if (2 * run_of_group(layout) * layout->element_bytes >= LONGEST_RUN_BYTES &&
        layout->group.count < 2 * SHORTEST_LINE)
        return false;
    const bool is_cached = fits_the_cache(layout->outputs.count * layout->group.count, layout->element_bytes);
    const bool is_shuffled =
        has_close_runs(layout) &&
        (is_cached || run_of_group(layout) * layout->element_bytes < MAX_VECTOR_BYTES / 2);
    return find_split(layout) > layout->group.first_dimension ||
           (!is_shuffled && count_loads(layout) <= FEW_LOADS && !(layout->is_plain && is_cached));
}

static void plan_loads(struct stripping *job, const struct layout *layout) {
    const int64_t run = run_of_group(layout), bytes = layout->element_bytes, step = step_in_run(layout),
                  loads = count_loads(layout);
    const int64_t lanes = cpu.kernels->vector_bytes / bytes, words = bytes / 4;
    for (int64_t place = 0; place < run; place += step) {
        struct run_loads *plan = &job->plans[place];
        *plan = (struct run_loads){{0}};
        for (int64_t i = 0, lane = 0, end = run - place; lane < lanes; i++, lane = end, end += run) {
            plan->words[i] = (uint16_t)((1U << min(end, lanes) * words) - (1U << lane * words));
            plan->passed = (uint16_t)(i + (end <= lanes));
        }
    }
    repeat_bytes((char *)job->plans, run * (int64_t)sizeof *job->plans,
                 (run + RUN_SUBTREE) * (int64_t)sizeof *job->plans);
    job->sums.run = run;
    job->sums.loads = (int)(loads > 4 ? MOST_RUN_LOADS : loads);
    job->sums.plans = job->plans;
}

/* Of the runs from number `first` on that hold so many places: where each lies, less its place in the line. */
static void list_origins(const struct lines *lines, int64_t first, int64_t places, int64_t *origins) {
    const axf_task *task = lines->task;
    const int64_t run = task->shape[task->rank - 1], bytes = type_bytes(task->work_type);
    const struct range runs = part_of(whole_range(task->shape, lines->line.first_dimension, task->rank - 1),
                                      first, parts_in(places, run));
    int64_t strides[AXF_MAX_TASK_RANK];
    for (int32_t dimension = runs.first_dimension; dimension < runs.end_dimension; dimension++)
        strides[dimension] = task->x->strides[dimension] - task->out->strides[dimension];
    list_offsets(task->shape, strides, runs, bytes, origins);
    for (int64_t i = runs.count; i < parts_in(places, run) + MOST_RUN_LOADS; i++)
        origins[i] = origins[runs.count - 1];
}

static void list_successors(const struct lines *lines, int64_t count, struct room *room) {
    const axf_task *task = lines->layout->task;
    const int32_t split = lines->line.first_dimension;
    const int64_t padded = lines->subtrees << lines->levels, bytes = type_bytes(task->work_type);
    const int64_t in_group = lines->layout->group.count / lines->line.count;
    for (int64_t i = 0; i < count; i++) {
        const int64_t next = in_group > 1 ? room->starts[i] % padded / lines->line.count + 1 : 1;
        if (next == in_group) {
            room->successors[i] = NO_SUCCESSOR;
        } else if (next % task->shape[split - 1]) {
            room->successors[i] = room->offsets[i] + task->x->strides[split - 1] * bytes;
        } else {
            const struct range line = {0, split, room->starts[i] / padded * in_group + next, 1, NULL};
            room->successors[i] = place_range(task->shape, task->x->strides, line).offset * bytes;
        }
    }
}

static void add_window(const struct stripping *job, struct evaluator *evaluator, struct room *room,
                       struct range some, struct range window) {
    const struct lines *lines = &job->lines;
    const axf_task *task = lines->task;
    const int64_t bytes = type_bytes(task->work_type), run = job->sums.run;
    const int64_t skipped = window.start / run * run, end = window.start + window.count - skipped;
    struct run_sums sums = job->sums;
    sums.lines = some.count;
    sums.offsets = room->offsets;
    sums.starts = room->starts;
    sums.origins = room->origins;
    sums.successors = room->successors;
    sums.length = lines->line.count - skipped;
    list_offsets(task->shape, task->x->strides, some, bytes, room->offsets);
    list_starts(lines, some, room->starts);
    list_origins(lines, skipped / run, end + RUN_SUBTREE + sums.runs_ahead * run, room->origins);
    if (end + RUN_SUBTREE > sums.length)
        list_successors(lines, some.count, room);
    for (int64_t i = 0; i < some.count; i++) {
        room->starts[i] += skipped;
        room->offsets[i] += skipped * bytes;
    }
    if (task->step_count > 0) {
        sums.shifts = (struct plane){room->shifts[0], sizeof *room->shifts};
        pack_shifts(lines, job->deviation.shifts, some, &evaluator->offsets, sums.shifts);
    }
    sums.begin = window.start - skipped;
    sums.end = end;
    /* Lines that are one band prefetch for the next lines. */
    if (job->prefetches && !sums.runs_ahead)
        sums.bytes_ahead =
            place_range(task->shape, task->x->strides, part_of(lines->all, some.start + some.count, 1))
                    .offset *
                bytes -
            room->offsets[0] + skipped * bytes;
    cpu.kernels->add_runs[type_number(task->work_type)](&sums);
}

static void add_items(const void *shared, int64_t begin, int64_t end, void *scratch) {
    const struct stripping *job = shared;
    const struct lines *lines = &job->lines;
    struct room *room = (struct room *)(void *)((char *)scratch + evaluator_bytes(lines->task));
    for (int64_t item = begin; item < end; item++) {
        const struct tile tile = tile_number(&job->strips, item / job->windows);
        const int64_t first = tile.rows.start * job->strips.whole.columns.count + tile.columns.start;
        add_window(job, scratch, room, part_of(lines->all, first, tile_size(&tile)),
                   part_of(lines->line, item % job->windows * job->window, job->window));
    }
}

static void cut_into_strips(struct stripping *job, int threads) {
    const struct lines *lines = &job->lines;
    const axf_task *task = lines->task;
    const int64_t bytes = type_bytes(task->work_type), run = job->sums.run, length = lines->line.count;
    int64_t farthest = 0, neighbours = 1;
    for (int32_t dimension = task->rank - 1; dimension >= 0; dimension--) {
        const int64_t stride = llabs(task->x->strides[dimension]);
        if (dimension >= lines->line.first_dimension)
            farthest = max(farthest, stride);
        else if (stride < farthest)
            neighbours *= task->shape[dimension];
    }
    const int64_t most = max(1, min(MOST_LINES, WIDEST_STRIP_BYTES / (run * bytes)));
    const int64_t width = parts_in(neighbours, parts_in(neighbours, most));
    struct tile all = {ONE_ELEMENT, ONE_ELEMENT};
    all.rows.count = lines->all.count / neighbours;
    all.columns.count = neighbours;
    /* Short lines go whole, and share their lists with as many as make a band. */
    const int64_t together = width == neighbours ? min(MOST_LINES, 4 * BAND_BYTES / (length * bytes)) : 0;
    job->strips = cover_with_tiles(all, width, max(width, together));
    job->sums.band =
        parts_in(max(width > 1 ? run : 1, BAND_BYTES / (width * bytes)), RUN_SUBTREE) * RUN_SUBTREE;
    job->prefetches = lines->all.count * length * bytes > min(PREFETCHED_BYTES, tuning.cached_bytes);
    job->sums.runs_ahead = job->prefetches && length > 2 * job->sums.band ? parts_in(job->sums.band, run) : 0;
    const int64_t enough = threads > 1 ? FEWEST_ITEMS_FOR_EACH_THREAD * threads : 1;
    const int64_t longest =
        min(min((MOST_LISTED - 1) * run, max(job->sums.band, ITEM_BYTES / (width * bytes))),
            parts_in(length, parts_in(enough, job->strips.count)));
    job->window = longest >= length ? length : max(RUN_SUBTREE, longest & -RUN_SUBTREE);
    job->windows = parts_in(length, job->window);
}

axf_status reduce_runs(const axf_context *context, const struct layout *layout) {
    const axf_task *task = layout->task;
    struct stripping job;
    const axf_status status =
        begin_lines(&job.lines, context, layout, find_split(layout), RUN_SUBTREE_LEVELS);
    if (status != AXF_OK)
        return status;
    job.deviation = find_deviation(layout);
    job.sums = (struct run_sums){.data = address_in(task->x, 0),
                                 .first_origins = job.first_origins,
                                 .squares = job.deviation.squares,
                                 .nodes = job.lines.nodes};
    plan_loads(&job, layout);
    list_origins(&job.lines, 0, RUN_SUBTREE, job.first_origins);
    const int threads = threads_for(layout->outputs.count * layout->group.count,
                                    cost_of_term(task) + job.sums.loads * layout->element_bytes / 2);
    cut_into_strips(&job, threads);
    return end_lines(&job.lines, context,
                     parallel_for(context, threads, job.strips.count * job.windows,
                                  evaluator_bytes(task) + sizeof(struct room), add_items, &job));
}
