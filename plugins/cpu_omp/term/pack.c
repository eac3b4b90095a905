#include "term/pack.h"

#include "system/cpu.h"
#include "term/motif.h"

#include <stdlib.h>

/* With fewer rows than this, the loop over a row's runs is the better inner one. */
enum { FEW_ROWS = 8 };

/* A row with fewer elements does not pay for a transposition of its own. */
enum { SMALLEST_TRANSPOSED_ROW = 256 };

/* Planes up to this size go faster as motifs than by a transposition each. */
enum { LARGEST_SHUFFLED_PLANE = 48 };

/* A short line must come so often at one stride to be copied many at a time. */
enum { FEWEST_REPEATS = 16 };

struct packing {
    bool unpacks;
    const int64_t *shape, *strides;
    char *memory;
    int64_t bytes, ahead;
    struct tile_offsets *offsets;
    const struct motif *motif;
};

static const struct pack_kernels *kernels_in(const struct packing *job, const struct kernels *set) {
    return job->unpacks ? set->unpack : set->pack;
}

void repeat_bytes(char *start, int64_t first, int64_t all) {
    for (int64_t done = first; done < all; done *= 2)
        memcpy(start + done, start, (size_t)min(done, all - done));
}

int64_t distance_to_next(const int64_t *shape, const axf_operand *tensor, const struct tile *tile) {
    return tile->next ? tile_address(shape, tensor, tile->next) - tile_address(shape, tensor, tile) : 0;
}

/* Copies `count` runs of each row, each of `length` elements, and steps past them in the tile. */
static void copy_some_runs(const struct packing *job, struct runs *rows, const int64_t *starts, int64_t count,
                           int64_t length) {
    struct runs runs = *rows;
    runs.length = length;
    runs.outer = starts;
    runs.outer_count = count;
    runs.outer_pitch = length * job->bytes;
    rows->tile += count * runs.outer_pitch;
    /* Long runs go in the order of memory. */
    const bool are_long =
        count > 1 && runs.inner_count > 1 && runs.stride == 1 && length * job->bytes >= 2 * MAX_VECTOR_BYTES;
    if (are_long ? llabs(starts[1] - starts[0]) < llabs(runs.inner[1] - runs.inner[0])
                 : count > 1 &&
                       (runs.inner_count < min(FEW_ROWS, count) || (runs.stride == 0 && runs.may_overrun))) {
        runs.inner = starts;
        runs.inner_count = count;
        runs.inner_pitch = runs.outer_pitch;
        runs.outer = rows->inner;
        runs.outer_count = rows->inner_count;
        runs.outer_pitch = rows->inner_pitch;
    }
    kernels_in(job, cpu.kernels)->copy_runs(&runs);
}

/* A row is the end of one run, then whole runs, then the start of another. */
static void copy_runs(const struct packing *job, struct range rows, struct range columns, char *dense) {
    const struct place place = place_range(job->shape, job->strides, columns);
    const bool is_one_call =
        place.head == columns.count || (place.head == place.run && columns.count % place.run == 0);
    list_offsets(job->shape, job->strides, rows, job->bytes, job->offsets->rows);
    struct runs each_row = {.tile = dense,
                            .memory = job->memory,
                            .inner = job->offsets->rows,
                            .inner_count = rows.count,
                            .inner_pitch = columns.count * job->bytes,
                            .stride = place.stride,
                            .element_bytes = job->bytes,
                            .ahead = job->ahead,
                            .may_overrun = !job->unpacks && (is_one_call || rows.count == 1)};
    if (place.head < place.run || place.head == columns.count) {
        const int64_t offset = place.offset * job->bytes;
        copy_some_runs(job, &each_row, &offset, 1, place.head);
        columns = part_of(columns, place.head, columns.count);
    }
    if (columns.count == 0)
        return;
    const int64_t whole = columns.count / place.run, tail = columns.count % place.run;
    const struct range runs = {columns.first_dimension, place.run_dimension, columns.start / place.run,
                               whole + (tail > 0), columns.picks};
    list_offsets(job->shape, job->strides, runs, job->bytes, job->offsets->runs);
    if (whole)
        copy_some_runs(job, &each_row, job->offsets->runs, whole, place.run);
    if (tail)
        copy_some_runs(job, &each_row, job->offsets->runs + whole, 1, tail);
}

typedef void transposer(const struct transposition *transposition);

/* The kernel for so many rows that are neighbours in memory, or NULL. */
static transposer *choose_transposer(const struct packing *job, int64_t rows, struct range columns) {
    const int64_t bytes = job->bytes, count = columns.count;
    const struct pack_kernels *widest = kernels_in(job, cpu.kernels);
    const bool fills_squares = min(rows, count) * bytes >= SQUARE_BYTES;
    const int64_t worthwhile = fills_squares ? 2 * MAX_VECTOR_BYTES : SQUARE_BYTES;
    if (has_interleaving_loop(count, bytes) && rows * bytes >= worthwhile)
        return widest->transpose_few_columns;
    const bool are_short = rows > 1 && rows * bytes < SQUARE_BYTES && count * bytes >= 2 * MAX_VECTOR_BYTES;
    if (are_short || (has_interleaving_loop(rows, bytes) && count * bytes >= worthwhile)) {
        const struct place place = place_range(job->shape, job->strides, columns);
        if (place.stride == rows && place.head == count)
            return widest->transpose_few_rows;
    }
    if (!job->unpacks && rows * bytes >= SQUARE_BYTES && count > 1)
        return kernels_to_hold(count * bytes)->pack->transpose;
    return fills_squares ? kernels_in(job, kernels_filled_by(count * bytes))->transpose : NULL;
}

/* Whether neighbouring rows are neighbours in memory, for long enough to transpose them. */
static bool rows_touch(const struct packing *job, struct range rows, struct range columns) {
    if (rows.count < 2)
        return false;
    const struct place place = place_range(job->shape, job->strides, rows);
    return place.stride == 1 && choose_transposer(job, min(place.run, rows.count), columns);
}

/* Too few for a vector are filled up with the last. */
static void list_columns(const struct packing *job, struct range columns, int64_t *starts) {
    list_offsets(job->shape, job->strides, columns, job->bytes, starts);
    for (int64_t at = columns.count; at * job->bytes < MAX_VECTOR_BYTES; at++)
        starts[at] = starts[at - 1];
}

/* Each run of rows is a plane. */
static void transpose(const struct packing *job, struct range rows, struct range columns, char *dense) {
    int64_t *planes = job->offsets->rows, *starts = job->offsets->runs;
    while (rows.count > 0) {
        const struct place place = place_range(job->shape, job->strides, rows);
        transposer *kernel = choose_transposer(job, place.head, columns);
        const int64_t count = kernel && place.head == place.run ? rows.count / place.run : 1;
        planes[0] = place.offset * job->bytes;
        if (count > 1)
            list_offsets(job->shape, job->strides,
                         (struct range){rows.first_dimension, place.run_dimension, rows.start / place.run,
                                        count, NULL},
                         job->bytes, planes);
        char *memory = job->memory;
        if (kernel == kernels_in(job, cpu.kernels)->transpose_few_rows)
            memory += place_range(job->shape, job->strides, columns).offset * job->bytes;
        else if (kernel)
            list_columns(job, columns, starts);
        if (kernel)
            kernel(&(struct transposition){dense, memory, planes, starts, count, place.head, columns.count,
                                           job->bytes, job->ahead});
        else
            copy_runs(job, part_of(rows, 0, place.head), columns, dense);
        dense += count * place.head * columns.count * job->bytes;
        rows = part_of(rows, count * place.head, rows.count);
    }
}

/* Whole rows that follow each other in the task are one. */
static void join_rows(const struct packing *job, struct range *rows, struct range *columns) {
    const int64_t length = whole_range(job->shape, columns->first_dimension, columns->end_dimension).count;
    if (rows->end_dimension != columns->first_dimension || columns->count != length || rows->picks)
        return;
    *columns = (struct range){rows->first_dimension, columns->end_dimension, rows->start * length,
                              rows->count * length, NULL};
    *rows = ONE_ELEMENT;
}

/* Copies the whole `lines` of one row. A `line` is the elements of the columns' last dimensions. */
typedef void line_copier(const struct packing *job, struct range lines, struct range line, char *dense);

/* The whole lines of dimensions from `split` on that a range holds. */
static struct range lines_within(const struct packing *job, struct range all, int32_t split) {
    const int64_t length = whole_range(job->shape, split, all.end_dimension).count;
    const int64_t first = parts_in(all.start, length);
    return (struct range){all.first_dimension, split, first, (all.start + all.count) / length - first, NULL};
}

static void copy_by_lines(const struct packing *job, struct range rows, struct range all, struct range lines,
                          line_copier *copy, char *dense) {
    const struct range line = whole_range(job->shape, lines.end_dimension, all.end_dimension);
    const int64_t head = lines.start * line.count - all.start, end = head + lines.count * line.count;
    for (int64_t row = 0; row < rows.count; row++, dense += all.count * job->bytes) {
        struct packing one = *job;
        one.memory += place_range(job->shape, job->strides, part_of(rows, row, 1)).offset * job->bytes;
        if (head > 0)
            copy_runs(&one, ONE_ELEMENT, part_of(all, 0, head), dense);
        copy(&one, lines, line, dense + head * job->bytes);
        if (end < all.count)
            copy_runs(&one, ONE_ELEMENT, part_of(all, end, all.count), dense + end * job->bytes);
    }
}

/* Each run of lines is one line over and over, which is doubled. */
static void repeat_lines(const struct packing *job, struct range lines, struct range line, char *dense) {
    while (lines.count > 0) {
        const int64_t count = place_range(job->shape, job->strides, lines).head;
        const int64_t bytes = count * line.count * job->bytes;
        copy_runs(job, part_of(lines, 0, 1), line, dense);
        repeat_bytes(dense, line.count * job->bytes, bytes);
        dense += bytes;
        lines = part_of(lines, count, lines.count);
    }
}

static void shuffle_lines(const struct packing *job, struct range lines, struct range line, char *dense) {
    while (lines.count > 0) {
        const struct place place = place_range(job->shape, job->strides, lines);
        if (place.head < job->motif->together)
            copy_runs(job, part_of(lines, 0, place.head), line, dense);
        else
            cpu.kernels->pack->copy_motifs(job->motif, dense, job->memory + place.offset * job->bytes,
                                           place.head, job->ahead);
        dense += place.head * line.count * job->bytes;
        lines = part_of(lines, place.head, lines.count);
    }
}

/* Short or strided runs would cost a turn of a loop for every few elements. But where the last dimensions are a short line
 * that comes again and again at one stride, or at none, many such lines go at once. Only those that lie `close`, within two
 * vectors, go faster so than by transposition. */
static bool pack_short_lines(const struct packing *job, struct range rows, struct range all, bool close,
                             char *dense) {
    if (job->unpacks || all.picks || rows.count * all.count < 2 * FEWEST_SHUFFLED_RUNS)
        return false;
    join_rows(job, &rows, &all);
    const int32_t last = all.end_dimension - 1;
    if (last < all.first_dimension ||
        ((uint64_t)job->strides[last] <= 1 &&
         job->shape[last] * job->bytes > (close ? MAX_VECTOR_BYTES : SQUARE_BYTES - 1)))
        return false;
    for (int32_t split = all.first_dimension + 1; split <= all.end_dimension - close; split++) {
        const struct range line = whole_range(job->shape, split, all.end_dimension);
        if (line.count * job->bytes > (close ? MAX_VECTOR_BYTES : 4 * MOST_MOTIF_WORDS))
            continue;
        const struct range lines = lines_within(job, all, split);
        if (lines.count < FEWEST_REPEATS)
            continue;
        const struct place place = place_range(job->shape, job->strides, lines);
        const int64_t fewest = FEWEST_SHUFFLED_RUNS * (close || place.stride == 0 ? job->shape[last] : 1);
        if (place.run < FEWEST_REPEATS || min(place.run * line.count, all.count) < fewest)
            continue;
        if (place.stride == 0) {
            copy_by_lines(job, rows, all, lines, repeat_lines, dense);
            return true;
        }
        if (close &&
            (uint64_t)((job->shape[last] - 1) * job->strides[last] * job->bytes) > 2 * MAX_VECTOR_BYTES)
            return false;
        if (!cpu.kernels->pack->copy_motifs || line.count > MOST_MOTIF_WORDS ||
            rows.count * all.count < FEW_ELEMENTS / 2)
            continue;
        int64_t offsets[MOST_MOTIF_WORDS];
        struct motif motif;
        list_offsets(job->shape, job->strides, line, 1, offsets);
        if (plan_motif(&motif, offsets, line.count, place.stride, job->bytes) &&
            (!close || motif.vector_count == 0 || motif.vectors[0].loads <= 2)) {
            struct packing planned = *job;
            planned.motif = &motif;
            copy_by_lines(&planned, rows, all, lines, shuffle_lines, dense);
            return true;
        }
    }
    return false;
}

/* Where an earlier dimension of the columns is the one with no gaps, a row is a tile to transpose: its rows are the
 * lines of the dimensions after that one. */
static bool transpose_within_rows(const struct packing *job, struct range rows, struct range all,
                                  char *dense) {
    int32_t split = all.end_dimension - 1;
    while (split > all.first_dimension && job->strides[split - 1] != 1)
        split--;
    if (split <= all.first_dimension)
        return false;
    join_rows(job, &rows, &all);
    const struct range line = whole_range(job->shape, split, all.end_dimension),
                       lines = lines_within(job, all, split);
    if (!rows_touch(job, lines, line) ||
        (rows.count > 1 && lines.count * line.count < SMALLEST_TRANSPOSED_ROW))
        return false;
    if (job->shape[split - 1] * line.count > LARGEST_SHUFFLED_PLANE ||
        !pack_short_lines(job, rows, all, false, dense))
        copy_by_lines(job, rows, all, lines, transpose, dense);
    return true;
}

static bool has_strides_divisible_by(const struct packing *job, struct range range, int64_t count) {
    for (int32_t dimension = range.first_dimension; dimension < range.end_dimension; dimension++)
        if (job->strides[dimension] & (count - 1))
            return false;
    return true;
}

/* Runs of up to 8 bytes are transposed as one element each. */
static bool transpose_runs(const struct packing *job, struct range rows, struct range columns, char *dense) {
    const int32_t last = columns.end_dimension - 1;
    if (last <= columns.first_dimension || job->strides[last] != 1)
        return false;
    const int64_t count = job->shape[last], bytes = count * job->bytes;
    const struct range runs = {columns.first_dimension, last, columns.start / count, columns.count / count,
                               NULL};
    if (bytes > 8 || count & (count - 1) || (columns.start | columns.count) & (count - 1) ||
        ((uintptr_t)job->memory | (uintptr_t)dense) & (uintptr_t)(bytes - 1) ||
        !has_strides_divisible_by(job, rows, count) || !has_strides_divisible_by(job, runs, count))
        return false;
    int64_t strides[AXF_MAX_TASK_RANK];
    for (int32_t dimension = 0; dimension < max(rows.end_dimension, last); dimension++)
        strides[dimension] = job->strides[dimension] / count;
    struct packing wide = *job;
    wide.strides = strides;
    wide.bytes = bytes;
    if (!rows_touch(&wide, rows, runs))
        return transpose_within_rows(&wide, rows, runs, dense);
    transpose(&wide, rows, runs, dense);
    return true;
}

static void copy_tile(bool unpacks, const int64_t *shape, const axf_operand *tensor, const struct tile *tile,
                      struct tile_offsets *offsets, char *dense) {
    const struct packing job = {unpacks,
                                shape,
                                tensor->strides,
                                address_in(tensor, 0),
                                axf_element_bytes(tensor->dtype),
                                distance_to_next(shape, tensor, tile),
                                offsets};
    struct range rows = tile->rows, columns = tile->columns;
    if (columns.count == 1)
        join_rows(&job, &rows, &columns);
    if (pack_short_lines(&job, rows, columns, true, dense))
        return;
    if (rows_touch(&job, rows, columns))
        transpose(&job, rows, columns, dense);
    else if (!transpose_runs(&job, rows, columns, dense) &&
             !transpose_within_rows(&job, rows, columns, dense) &&
             !pack_short_lines(&job, rows, columns, false, dense))
        copy_runs(&job, rows, columns, dense);
}

void pack_tile(const int64_t *shape, const axf_operand *tensor, const struct tile *tile,
               struct tile_offsets *offsets, void *dense) {
    copy_tile(false, shape, tensor, tile, offsets, dense);
}

void unpack_tile(const int64_t *shape, const axf_operand *tensor, const struct tile *tile,
                 struct tile_offsets *offsets, const void *dense) {
    copy_tile(true, shape, tensor, tile, offsets, (char *)dense);
}
