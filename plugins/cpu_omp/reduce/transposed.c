/* Sums of floats whose groups run across memory in long lines, as that of a whole transposed matrix does. A first pass
 * goes down many lines side by side, in the order of memory, and gives the subtrees of SUBTREE elements; a second pass
 * adds those.
 *
 *     line 0   line 1   line 2         Subtrees start at a different row in each line, and the last one of a line
 *       a        b        d            goes on in the next. So rows past the end are the first ones again, one
 *       a        c        d            column on.
 *       b        c        e */
#include "reduce/transposed.h"

#include "reduce/in_place.h"
#include "reduce/plan.h"
#include "reduce/reduce.h"
#include "system/parallel.h"

#include <stdlib.h>

enum {
    FEWEST_INTERLEAVED = 4,
    STRIP_BYTES = 4096,
    /* Lines with fewer neighbours than this are packed together. */
    FEWEST_NEIGHBOURS = 16,
    /* A window reads SUBTREE rows more than it has. */
    SHORTEST_WINDOW = 16 * SUBTREE,
    ITEMS_FOR_EACH_THREAD = 8,
    STATE_PITCH = STRIP_BYTES + MAX_VECTOR_BYTES
};

static_assert(MAX_TILE_BYTES / BAND_ROWS <= STRIP_BYTES, "the state holds a strip of packed rows too");

struct crossing {
    const struct layout *layout;
    struct term term;
    struct range lines, line; /* those of all groups, and the dimensions along one */
    int64_t lines_in_group, subtrees_in_group;
    int64_t sets, lines_in_set; /* a set is a group, or all where their few lines are neighbours */
    struct tiling strips;       /* of one set: its columns are lines, in rows of those that are neighbours */
    int64_t window, windows;    /* rows of a line */
    char *nodes;
};

bool sums_whole_groups_of_floats(const struct layout *layout) {
    const axf_task *task = layout->task;
    return task->group_rank > 1 && task->fold == AXF_FOLD_SUM && folds_values(task) &&
           axf_is_float(task->work_type) && task->x->kind == AXF_OPERAND_TENSOR &&
           layout->group.count == whole_range(task->shape, layout->group.first_dimension, task->rank).count;
}

int32_t dimension_across_lines(const struct layout *layout) {
    const axf_task *task = layout->task;
    if (!sums_whole_groups_of_floats(layout))
        return 0;
    const int32_t first = layout->group.first_dimension, last = task->rank - 1;
    int32_t fastest = last;
    for (int32_t dimension = last - 1; dimension >= first - 1; dimension--) {
        const int64_t stride = llabs(task->x->strides[dimension]);
        if (task->shape[dimension] > 1 && stride > 0 && stride < llabs(task->x->strides[fastest]))
            fastest = dimension;
    }
    return fastest >= first && fastest < last ? fastest : 0;
}

bool has_transposed_groups(const struct layout *layout) {
    const axf_task *task = layout->task;
    const int32_t fastest = dimension_across_lines(layout);
    if (!fastest)
        return false;
    /* With very few lines side by side, it is better to go across the outputs that lie between them. */
    if (layout->across && task->shape[fastest] * layout->element_bytes < MAX_VECTOR_BYTES / 2)
        return false;
    /* Two or three lines with no gaps would fill few lanes here, and packing splits them at the speed of memory. */
    if (task->shape[fastest] < FEWEST_INTERLEAVED && task->x->strides[task->rank - 1] == task->shape[fastest])
        return false;
    return whole_range(task->shape, fastest + 1, task->rank).count >= SHORTEST_STAGGERED_LINE;
}

/* Some lines of one set, and the state of their sums. */
struct strip {
    struct evaluator *evaluator;
    struct range lines;
    const int64_t *starts; /* of each line, among the leaves of all groups, each padded to whole subtrees */
    char *state;
    const char *data; /* of a plain strip that is neighbours in memory, or NULL */
};

/* Writes the terms of some rows, which are all before the end of the lines or all after it, to a plane. */
static void write_rows(const struct crossing *job, const struct strip *strip, int64_t column, int64_t columns,
                       int64_t row, int64_t rows, char *to) {
    const axf_dtype type = job->term.type;
    const bool wraps = row >= job->line.count;
    struct tile tile = {part_of(job->line, wraps ? row - job->line.count : row, rows),
                        part_of(strip->lines, column, columns)};
    struct tile next = tile;
    tile.columns.start += wraps;
    next.rows.start += rows;
    tile.next = !wraps && next.rows.start < job->line.count ? &next : NULL;
    const struct source plane = dense_source(type, to, columns);
    const int64_t first_line = strip->lines.start + column;
    tile.columns.count -= wraps && first_line + columns == job->lines.count;
    if (tile.columns.count > 0) {
        struct program program;
        bind_term(strip->evaluator, &tile, &program);
        if (tile.columns.count == columns) {
            run_program(&program, plane);
        } else {
            const struct plane values = evaluate_program(strip->evaluator, &program);
            for (int64_t i = 0; i < rows; i++)
                memcpy(to + i * plane.pitch, values.data + i * values.pitch,
                       (size_t)(plane.pitch - plane.stride));
        }
    }
    /* Past a group's end there are zeros. */
    for (int64_t last = job->lines_in_group - 1 - first_line % job->lines_in_group; wraps && last < columns;
         last += job->lines_in_group)
        for (int64_t i = 0; i < rows; i++)
            memset(to + i * plane.pitch + last * plane.stride, 0, (size_t)plane.stride);
}

/* Takes in SUBTREE rows from `first` on. */
static void add_rows(const struct crossing *job, const struct strip *strip, int64_t first) {
    const axf_task *task = job->layout->task;
    const int64_t bytes = type_bytes(task->work_type), capacity = tile_capacity(task->work_type),
                  length = job->line.count, row_bytes = strip->lines.count * bytes;
    const struct kernels *kernels = kernels_to_hold(row_bytes);
    void (*const add)(const struct staggered *) = kernels->add_staggered[type_number(task->work_type)];
    int64_t offsets[2 * SUBTREE], done = 0;
    if (strip->data && first < length) {
        done = min(SUBTREE, (length - first) & -BAND_ROWS);
        const int64_t bands_ahead =
            parts_in(tuning.prefetch_bytes, BAND_ROWS * max(strip->lines.count * bytes, 64));
        const int64_t ahead = job->term.is_cached ? 0 : min(bands_ahead * BAND_ROWS, SUBTREE);
        const struct range listed = part_of(job->line, first, max(done, 1) + ahead);
        list_offsets(task->shape, task->x->strides, listed, bytes, offsets);
        for (int64_t i = listed.count; i < done + ahead; i++)
            offsets[i] = offsets[i - 1];
        add(&(struct staggered){strip->data, offsets, 0, done, strip->lines.count, ahead, strip->state,
                                STATE_PITCH});
    }
    char *buffer = strip->evaluator->spare[0].bytes;
    for (int64_t column = 0; done < SUBTREE && column < strip->lines.count; column += capacity / BAND_ROWS) {
        const int64_t columns = min(capacity / BAND_ROWS, strip->lines.count - column);
        const int64_t height = min(SUBTREE, capacity / columns & -BAND_ROWS);
        for (int64_t i = 0; i < height; i++)
            offsets[i] = i * columns * bytes;
        for (int64_t row = done; row < SUBTREE; row += height) {
            const int64_t rows = min(height, SUBTREE - row), before = max(0, min(rows, length - first - row));
            if (before > 0)
                write_rows(job, strip, column, columns, first + row, before, buffer);
            if (before < rows)
                write_rows(job, strip, column, columns, first + row + before, rows - before,
                           buffer + before * columns * bytes);
            add(&(struct staggered){buffer, offsets, row, rows, columns, 0, strip->state + column * bytes,
                                    STATE_PITCH});
        }
    }
}

/* Gives the subtrees that start in rows `first` to `end` of the strip's lines. */
static inline __attribute__((always_inline)) void
add_window(size_t bytes, const struct crossing *job, const struct strip *strip, int64_t first, int64_t end) {
    const int64_t count = strip->lines.count;
    for (int row = 0; row < STATE_ROWS; row++)
        memset(strip->state + row * STATE_PITCH, 0, (size_t)padded_bytes(count, (int64_t)bytes));
    int64_t longest_delay = 0;
    for (int64_t i = 0; i < count; i++) {
        const int64_t delay = strip->starts[i] & (SUBTREE - 1);
        memcpy(strip->state + STATE_DELAYS * STATE_PITCH + (size_t)i * bytes, &delay, bytes);
        longest_delay = max(longest_delay, delay);
    }
    for (int64_t row = first; row - longest_delay < end; row += SUBTREE) {
        add_rows(job, strip, row);
        for (int64_t i = 0; i < count; i++) {
            const int64_t line_start = strip->starts[i], start = row - (line_start & (SUBTREE - 1));
            if (start >= first && start < end)
                memcpy(job->nodes + (size_t)(line_start + start) / SUBTREE * bytes,
                       strip->state + STATE_ROOTS * STATE_PITCH + (size_t)i * bytes, bytes);
        }
    }
}

static void list_starts(const struct crossing *job, struct range lines, int64_t *starts) {
    const int64_t shape[] = {job->layout->outputs.count, job->lines_in_group};
    const int64_t strides[] = {job->subtrees_in_group * SUBTREE, job->line.count};
    list_offsets(shape, strides, (struct range){0, 2, lines.start, lines.count, NULL}, 1, starts);
}

/* The same window of neighbouring sets goes in turn, as they may share cache lines. */
static void add_windows(const void *shared, int64_t begin, int64_t end, void *scratch) {
    const struct crossing *job = shared;
    const axf_task *task = job->layout->task;
    int64_t starts[STRIP_BYTES / sizeof(float)];
    struct strip strip = {begin_evaluating(scratch, job->term), .starts = starts,
                          .state = (char *)scratch + evaluator_bytes(task)};
    for (int64_t item = begin; item < end; item++) {
        const int64_t first = item / job->sets % job->windows * job->window;
        const struct tile lines = tile_number(&job->strips, item / job->sets / job->windows);
        const int64_t skipped = lines.rows.start * job->strips.whole.columns.count + lines.columns.start;
        strip.lines = part_of(job->lines, item % job->sets * job->lines_in_set + skipped, tile_size(&lines));
        list_starts(job, strip.lines, starts);
        struct plane view;
        const bool is_viewed =
            job->layout->is_plain &&
            view_tile(task->shape, task->x, &(struct tile){ONE_ELEMENT, strip.lines}, &view);
        strip.data = is_viewed ? view.data : NULL;
        if (task->work_type == AXF_FLOAT32)
            add_window(4, job, &strip, first, min(first + job->window, job->line.count));
        else
            add_window(8, job, &strip, first, min(first + job->window, job->line.count));
    }
}

static void cut_into_strips(struct crossing *job, int64_t neighbours, int threads) {
    const struct layout *layout = job->layout;
    const int64_t bytes = type_bytes(layout->task->work_type), length = job->line.count;
    const int64_t widest = (layout->is_plain ? STRIP_BYTES : tuning.tile_bytes / BAND_ROWS) / bytes;
    const struct place lines = place_range(layout->task->shape, layout->task->x->strides, job->lines);
    const bool is_one_set =
        lines.stride == 1 && lines.run > job->lines_in_group && job->lines_in_group * bytes < STRIP_BYTES / 4;
    neighbours = is_one_set ? lines.run : neighbours;
    job->sets = is_one_set ? 1 : layout->outputs.count;
    job->lines_in_set = job->lines.count / job->sets;
    struct tile all = {ONE_ELEMENT, ONE_ELEMENT};
    all.rows.count = job->lines_in_set / neighbours;
    all.columns.count = neighbours;
    const int64_t enough =
        parts_in(threads > 1 ? ITEMS_FOR_EACH_THREAD * threads : 1, job->sets * all.rows.count);
    const int64_t parts = max(parts_in(neighbours, widest), min(parts_in(enough * SHORTEST_WINDOW, length),
                                                                neighbours / (8 * FEWEST_NEIGHBOURS)));
    const int64_t width =
        min(neighbours, parts_in(parts_in(neighbours, max(parts, 1)), FEWEST_NEIGHBOURS) * FEWEST_NEIGHBOURS);
    job->strips =
        cover_with_tiles(all, width, neighbours < FEWEST_NEIGHBOURS ? 4 * FEWEST_NEIGHBOURS : width);
    const int64_t windows =
        neighbours < FEWEST_NEIGHBOURS && job->sets > 1 ? length : parts_in(enough, job->strips.across);
    job->window = max(SHORTEST_WINDOW, parts_in(parts_in(length, windows), SUBTREE) * SUBTREE);
    job->windows = parts_in(length, job->window);
}

axf_status reduce_transposed(const axf_context *context, const struct layout *layout) {
    const axf_task *task = layout->task;
    const int32_t fastest = dimension_across_lines(layout);
    struct crossing job = {layout, term_of(task), whole_range(task->shape, 0, fastest + 1),
                           whole_range(task->shape, fastest + 1, task->rank)};
    job.lines_in_group = layout->group.count / job.line.count;
    job.subtrees_in_group = parts_in(layout->group.count, SUBTREE);
    const int threads = threads_for(layout->outputs.count * layout->group.count, cost_of_term(task) + 4);
    cut_into_strips(&job, task->shape[fastest], threads);
    const uint64_t bytes =
        (uint64_t)(layout->outputs.count * job.subtrees_in_group * type_bytes(task->work_type));
    job.nodes = context->host->acquire_scratch(context, bytes);
    if (!job.nodes)
        return AXF_ERROR_MEMORY;
    axf_status status = parallel_for(context, threads, job.strips.count * job.windows * job.sets,
                                     evaluator_bytes(task) + STATE_ROWS * STATE_PITCH, add_windows, &job);
    if (status == AXF_OK)
        status = reduce_nodes(context, layout, job.nodes, job.subtrees_in_group, 1);
    context->host->release_scratch(context, job.nodes, bytes);
    return status;
}
