#include "reduce/strip.h"

enum {
    MOST_LANES = STRIP_BYTES / sizeof(float),
    LISTED_ROWS = 256,
    VALUE_BYTES = STAGGERED_ROWS * EVALUATED_STRIP_BYTES
};

struct room {
    int64_t starts[MOST_LANES], later_starts[MOST_LANES], offsets[2 * LISTED_ROWS];
    _Alignas(MAX_VECTOR_BYTES) char state[STAGGERED_STATE_ROWS * (STRIP_BYTES + MAX_VECTOR_BYTES)];
    char shifts[2 * (STRIP_BYTES + MAX_VECTOR_BYTES)];
    char values[VALUE_BYTES + MAX_VECTOR_BYTES], patch[VALUE_BYTES + MAX_VECTOR_BYTES];
};

/* Some lines that are neighbours, and their sums so far. */
struct strip {
    const struct crossing *job;
    struct evaluator *evaluator;
    struct room *room;
    struct range lines;
    struct staggered sums;
};

static void run_kernel(struct strip *strip) {
    const axf_dtype type = strip->job->term.type;
    const int64_t bytes = type_bytes(type);
    kernels_to_hold(shares_vectors(&strip->sums, bytes) ? MAX_VECTOR_BYTES : strip->sums.columns * bytes)
        ->add_staggered[type_number(type)](&strip->sums);
    strip->sums.done += strip->sums.rows;
}

/* The strip's lines that have a line so far on, and those later lines. */
static struct range move_lines(const struct strip *strip, int64_t distance, int64_t *skipped) {
    struct range later = strip->lines;
    later.start = max(strip->lines.start + distance, 0);
    later.count =
        min(strip->lines.start + strip->lines.count + distance, strip->job->lines.all.count) - later.start;
    *skipped = later.start - distance - strip->lines.start;
    return later;
}

static void copy_column(int64_t bytes, int64_t rows, struct plane from, struct plane to, int64_t at) {
    for (int64_t row = 0; row < rows; row++)
        if (bytes == 4)
            memcpy((char *)to.data + row * to.pitch + at, from.data + row * from.pitch, 4);
        else
            memcpy((char *)to.data + row * to.pitch + at, from.data + row * from.pitch, 8);
}

/* Writes some first rows of each line's successor. A group's last line has zeros there. */
static void write_successors(const struct strip *strip, struct range rows, struct plane to) {
    const struct crossing *job = strip->job;
    struct room *room = strip->room;
    const int64_t bytes = type_bytes(job->term.type), length = job->lines.line.count;
    const int64_t *const starts = strip->sums.starts;
    int64_t lacking[EVALUATED_STRIP_BYTES / sizeof(float)], count = strip->lines.count, skipped;
    for (int64_t i = 0; i < count; i++)
        lacking[i] = i;
    for (int32_t number = 0; number < job->distances && count > 0; number++) {
        const struct range later = move_lines(strip, job->to_successor[number], &skipped);
        if (later.count <= 0)
            continue;
        list_starts(&job->lines, later, room->later_starts);
        const struct plane values =
            evaluate_block(strip->evaluator, &(struct tile){rows, later}, room->patch);
        /* Most lines have the first distance, so all take that, and the others are then overwritten. */
        for (int64_t row = 0; number == 0 && row < rows.count; row++)
            memcpy((char *)to.data + row * to.pitch, values.data + row * values.pitch, (size_t)values.pitch);
        int64_t left = 0;
        for (int64_t i = 0; i < count; i++) {
            const int64_t lane = lacking[i], moved = lane - skipped;
            if (moved < 0 || moved >= later.count || room->later_starts[moved] != starts[lane] + length)
                lacking[left++] = lane;
            else if (number > 0)
                copy_column(bytes, rows.count, (struct plane){values.data + moved * bytes, values.pitch}, to,
                            lane * bytes);
        }
        count = left;
    }
    static const double zero;
    for (int64_t i = 0; i < count; i++)
        copy_column(bytes, rows.count, (struct plane){(const char *)&zero, 0}, to, lacking[i] * bytes);
}

/* Takes in the window's rows up to `end`, through a buffer. */
static void add_evaluated(struct strip *strip, int64_t end) {
    struct staggered *sums = &strip->sums;
    const struct range line = strip->job->lines.line;
    char *const values = strip->room->values;
    const int64_t pitch = strip->lines.count * type_bytes(strip->job->term.type);
    const int64_t needed = sums->first + sums->length + (1 << sums->levels) - 1;
    sums->plane = (struct plane){values, pitch};
    sums->offsets = NULL;
    sums->shifts = NULL;
    sums->ahead = 0;
    while (sums->done < end) {
        sums->rows = min(end - sums->done, power_of_two_within(VALUE_BYTES / pitch));
        const int64_t row = sums->first + sums->done, rows = max(0, min(sums->rows, needed - row));
        const int64_t own = max(0, min(rows, line.count - row));
        const struct tile next = {part_of(line, row + own, 1), strip->lines};
        if (own > 0)
            evaluate_block(
                strip->evaluator,
                &(struct tile){part_of(line, row, own), strip->lines, next.rows.count > 0 ? &next : NULL},
                values);
        if (own < rows)
            write_successors(strip, part_of(line, row + own - line.count, rows - own),
                             (struct plane){values + own * pitch, pitch});
        memset(values + rows * pitch, 0, (size_t)((sums->rows - rows) * pitch));
        run_kernel(strip);
    }
}

static int64_t rows_to_prefetch(const struct strip *strip) {
    const int64_t row_bytes = strip->lines.count * type_bytes(strip->job->term.type);
    if (strip->job->term.is_cached)
        return 0;
    return min(LISTED_ROWS, parts_in(tuning.prefetch_bytes, STAGGERED_ROWS * row_bytes) * STAGGERED_ROWS);
}

/* The same for a plain strip where it lies. If `end` is past the lines' end, their successors are `shift` bytes on. */
static void add_in_place(struct strip *strip, const char *data, int64_t shift, int64_t end) {
    struct staggered *sums = &strip->sums;
    const axf_task *task = strip->job->lines.task;
    const struct range line = strip->job->lines.line;
    const int64_t bytes = type_bytes(task->work_type);
    int64_t *const offsets = strip->room->offsets;
    while (sums->done < end) {
        const int64_t row = sums->first + sums->done;
        const struct range own = part_of(line, min(row, line.count - 1), line.count);
        const struct place run = place_range(task->shape, task->x->strides, own);
        sums->ahead = row + STAGGERED_ROWS <= line.count ? rows_to_prefetch(strip) : 0;
        sums->rows = min(end - sums->done, run.head & -STAGGERED_ROWS);
        sums->plane = (struct plane){data + run.offset * bytes, run.stride * bytes};
        sums->offsets = NULL;
        if (sums->rows == 0 || (run.head < own.count && run.head < LISTED_ROWS)) {
            sums->rows = min(end - sums->done, LISTED_ROWS);
            const int64_t count = sums->rows + sums->ahead, before = max(0, min(count, line.count - row));
            const struct range after = part_of(line, max(0, row - line.count), count - before);
            if (before > 0)
                list_offsets(task->shape, task->x->strides, part_of(own, 0, before), bytes, offsets);
            if (after.count > 0)
                list_offsets(task->shape, task->x->strides, after, bytes, offsets + before);
            /* No wanted subtree has the rows after those. */
            for (int64_t i = before; i < count; i++)
                offsets[i] = (i - before < after.count ? offsets[i] : 0) + shift;
            sums->plane.data = data;
            sums->offsets = offsets;
        }
        run_kernel(strip);
    }
}

static struct strip part_of_strip(const struct strip *whole, int64_t skipped, int64_t count) {
    struct strip part = *whole;
    part.lines = part_of(whole->lines, skipped, count);
    part.sums.starts += skipped;
    part.sums.columns = part.lines.count;
    part.sums.state += skipped * type_bytes(whole->job->term.type);
    return part;
}

/* How many of a plain strip's first lines have their successors side by side, and `shift` bytes on. */
static int64_t count_regular(const struct strip *strip, int64_t *shift) {
    const struct lines *lines = &strip->job->lines;
    const axf_task *task = lines->task;
    int64_t skipped, count = 0;
    const struct range later = move_lines(strip, strip->job->to_successor[0], &skipped);
    if (later.count <= 0)
        return 0;
    const struct place place = place_range(task->shape, task->x->strides, later);
    *shift = (place.offset - place_range(task->shape, task->x->strides, strip->lines).offset) *
             type_bytes(task->work_type);
    list_starts(lines, later, strip->room->later_starts);
    while (count < place.head &&
           strip->room->later_starts[count] == strip->sums.starts[count] + lines->line.count)
        count++;
    return count == strip->lines.count ? count : count & -LANE_STEP;
}

static void add_window(struct strip *strip) {
    const struct lines *lines = &strip->job->lines;
    const axf_task *task = lines->task;
    const int64_t size = 1 << lines->levels, length = lines->line.count;
    const int64_t longest_delay = size - min(size, length & -length);
    const int64_t end = parts_in(strip->sums.length + longest_delay, size) * size,
                  own = length - strip->sums.first;
    const int64_t most = EVALUATED_STRIP_BYTES / type_bytes(task->work_type);
    int64_t done = 0;
    struct plane view;
    if (strip->job->deviation.is_in_kernel &&
        view_tile(task->shape, task->x, &(struct tile){ONE_ELEMENT, strip->lines}, &view)) {
        if (task->step_count > 0) {
            strip->sums.shifts = strip->room->shifts;
            strip->sums.squares = strip->job->deviation.squares;
            pack_shifts(lines, strip->job->deviation.shifts, strip->lines, &strip->evaluator->offsets,
                        (struct plane){strip->sums.shifts, strip->sums.state_pitch});
        }
        add_in_place(strip, view.data, 0, min(end, own & -STAGGERED_ROWS));
        if (strip->sums.done == end)
            return;
        int64_t shift = 0;
        done = count_regular(strip, &shift);
        struct strip regular = part_of_strip(strip, 0, done);
        if (done > 0)
            add_in_place(&regular, view.data, shift, end);
    }
    for (; done < strip->lines.count; done += most) {
        struct strip part = part_of_strip(strip, done, most);
        add_evaluated(&part, end);
    }
}

size_t strip_room_bytes(void) {
    return sizeof(struct room);
}

void add_strip(const struct crossing *job, struct evaluator *evaluator, void *scratch, struct range lines,
               struct range window) {
    struct room *room = scratch;
    const int64_t pitch = padded_bytes(lines.count, type_bytes(job->term.type)) + MAX_VECTOR_BYTES;
    list_starts(&job->lines, lines, room->starts);
    add_window(&(struct strip){job,
                               evaluator,
                               room,
                               lines,
                               {room->starts, lines.count, window.start, window.count, job->lines.levels,
                                job->lines.nodes, room->state, pitch}});
}
