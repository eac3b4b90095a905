/* Each group becomes an array of words, which is sorted as far as its results need. */
#include "sort/keys.h"
#include "sort/sort.h"

enum {
    MOST_PLACES = 64,      /* to select more takes as long as to sort */
    LONGEST_CACHED = 2048, /* a longer group is looked at before its keys are stored */
    LEAST_FOR_ALL_THREADS = 1 << 16
};

struct row {
    const struct sorter *sorter;
    struct strided x, out, index;
    char *words, *spare;
    struct numbering numbering;
    bool is_reversed; /* of one that is in order */
};

static struct strided group_at(const struct sorter *sorter, const axf_operand *operand, int64_t number) {
    struct strided group = strided_of(sorter->task, operand);
    group.first +=
        group.element_bytes *
        place_range(sorter->task->shape, operand->strides, part_of(sorter->groups, number, 1)).offset;
    return group;
}

static char *word_at(const struct row *row, int64_t place) {
    return row->words + place * row->sorter->kernels->word_bytes;
}

static struct key_range encode(const struct row *row, int64_t begin, int64_t end, char *keys) {
    const struct sorter *sorter = row->sorter;
    const struct sort_kernels *kernels = sorter->kernels;
    if (row->x.stride == row->x.element_bytes)
        return kernels->encode(&sorter->coding, strided_from(row->x, begin).first, keys, end - begin);
    _Alignas(MAX_VECTOR_BYTES) uint64_t elements[CHUNK];
    struct key_range range = NO_KEYS;
    for (int64_t first = begin; first < end; first += CHUNK) {
        const int64_t count = min(end - first, CHUNK);
        copy_strided(packed(elements, row->x.element_bytes), strided_from(row->x, first), count);
        range = both_ranges(range, kernels->encode(&sorter->coding, elements,
                                                   keys + (first - begin) * kernels->word_bytes, count));
    }
    return range;
}

/* ---- A group that is in order already, or in the opposite order with no ties --------------------------- */

/* Of the pairs that start from `begin` up to `end`. Most groups show within a few that they are neither. */
static void find_direction(const void *job, struct part *part, int64_t begin, int64_t end) {
    const struct row *row = job;
    _Alignas(MAX_VECTOR_BYTES) uint64_t keys[CHUNK];
    part->rises = part->falls = true;
    for (int64_t most = 32; begin < end && (part->rises || part->falls); most = CHUNK) {
        const int64_t count = min(end + 1 - begin, most);
        const bool loses_bits = encode(row, begin, begin + count, (char *)keys).loses_bits;
        const int64_t descents = row->sorter->kernels->count_descents(keys, count);
        const bool may_be_copied = !(loses_bits && row->sorter->coding.is_bool);
        part->rises &= may_be_copied && descents == 0;
        part->falls &= may_be_copied && descents == count - 1;
        begin += count - 1;
    }
}

static void copy_in_order(const void *job, struct part *part, int64_t begin, int64_t end) {
    (void)part;
    const struct row *row = job;
    const int64_t step = row->is_reversed ? -1 : 1;
    const int64_t first = row->is_reversed ? row->sorter->length - 1 - begin : begin;
    const struct strided out = strided_from(row->out, begin);
    if (!row->sorter->gives_index) {
        struct strided from = strided_from(row->x, first);
        from.stride *= step;
        copy_strided(out, from, end - begin);
        return;
    }
    int64_t *numbers = (int64_t *)out.first;
    const int64_t stride = out.stride / (int64_t)sizeof *numbers;
    for (int64_t i = 0, number = first; i < end - begin; i++, number += step)
        numbers[i * stride] = number;
}

static bool copy_if_in_order(const struct workers *workers, struct row *row) {
    bool rises = true, falls = true;
    for (int part = for_each_part(workers, row->sorter->length - 1, find_direction, row) - 1; part >= 0;
         part--) {
        rises &= workers->parts[part].rises;
        falls &= workers->parts[part].falls;
    }
    row->is_reversed = !rises;
    if (rises || falls)
        for_each_part(workers, row->sorter->places, copy_in_order, row);
    return rises || falls;
}

static bool copy_if_keys_are_in_order(struct row *row, struct key_range range) {
    const struct sorter *sorter = row->sorter;
    const int64_t descents = sorter->kernels->count_descents(row->words, sorter->length);
    if ((descents > 0 && descents < sorter->length - 1) || (range.loses_bits && sorter->coding.is_bool))
        return false;
    row->is_reversed = descents > 0;
    copy_in_order(row, NULL, 0, sorter->places);
    return true;
}

/* ---- Any other ----------------------------------------------------------------------------------------- */

static void read_keys(const void *job, struct part *part, int64_t begin, int64_t end) {
    part->range = encode(job, begin, end, word_at(job, begin));
}

static void add_numbers(const void *job, struct part *part, int64_t begin, int64_t end) {
    (void)part;
    const struct row *row = job;
    row->sorter->kernels->add_numbers(word_at(row, begin), end - begin, row->numbering, begin, 0);
}

static void write_results(const void *job, struct part *part, int64_t begin, int64_t end) {
    (void)part;
    const struct row *row = job;
    const struct sorter *sorter = row->sorter;
    const struct sort_kernels *kernels = sorter->kernels;
    const bool is_packed = row->out.stride == row->out.element_bytes;
    _Alignas(MAX_VECTOR_BYTES) int64_t picked[CHUNK], buffer[CHUNK];
    for (int64_t first = begin; first < end; first += CHUNK) {
        const int64_t count = min(end - first, CHUNK);
        const struct strided out = strided_from(row->out, first);
        for (int64_t i = 0; sorter->task->index && i < count; i++)
            memcpy((char *)picked + i * kernels->word_bytes,
                   word_at(row, place_at(sorter->task, row->index, first + i)), (size_t)kernels->word_bytes);
        const void *words = sorter->task->index ? (char *)picked : word_at(row, first);
        void *results = is_packed ? (void *)out.first : buffer;
        if (sorter->gives_index)
            kernels->take_numbers(words, results, count, sorter->number_bits);
        else
            kernels->decode(&sorter->coding, words, results, count);
        if (!is_packed)
            copy_strided(out, packed(buffer, out.element_bytes), count);
    }
}

static void sort_row(const struct workers *workers, struct row *row) {
    const struct sorter *sorter = row->sorter;
    const axf_task *task = sorter->task;
    const bool is_cached = sorter->length <= LONGEST_CACHED;
    if (!task->index && !is_cached && copy_if_in_order(workers, row))
        return;
    int64_t count = sorter->length, places[MOST_PLACES];
    const struct key_range range = range_of_parts(workers, count, read_keys, row);
    if (!task->index && is_cached && copy_if_keys_are_in_order(row, range))
        return;
    const bool may_tie = sorter->gives_index && plan_numbers(sorter, range, &row->numbering);
    if (sorter->gives_index)
        for_each_part(workers, count, add_numbers, row);
    if (!task->index)
        count = keep_lowest(workers, row->words, row->spare, count, sorter->places, sorter->number_bits);

    /* Ties are broken in a whole order. */
    struct ordering ordering = {
        sorter->number_bits,
        row->x.element_bytes <= 2 && !sorter->coding.is_float ? 8 * row->x.element_bytes : 0,
        task->index || may_tie ? count : sorter->places, places};
    if (task->index && !may_tie && sorter->places <= MOST_PLACES)
        for (; ordering.place_count < sorter->places; ordering.place_count++)
            places[ordering.place_count] = place_at(task, row->index, ordering.place_count);
    sort_words(workers, &ordering, row->words, row->spare, count);
    if (may_tie)
        break_ties(sorter, workers, row->x, (uint64_t *)row->words, (uint64_t *)row->spare, count);
    for_each_part(workers, sorter->places, write_results, row);
    if (range.loses_bits)
        restore_bits(sorter, row->x, row->out);
}

static bool sorts_in_out(const struct sorter *sorter) {
    const struct strided out = strided_of(sorter->task, sorter->task->out);
    return !sorter->task->index && sorter->places == sorter->length &&
           out.element_bytes == sorter->kernels->word_bytes && out.stride == out.element_bytes;
}

/* No machine has the memory for the longest that it counts, and the sum for all threads does not overflow. */
static size_t array_bytes(const struct sorter *sorter) {
    const int64_t bytes = min(sorter->length, INT64_C(1) << 56) * sorter->kernels->word_bytes;
    return (size_t)parts_in(bytes, MAX_VECTOR_BYTES) * MAX_VECTOR_BYTES;
}

static void sort_rows(const struct sorter *sorter, int64_t begin, int64_t end, char *scratch,
                      const struct team *team) {
    const axf_task *task = sorter->task;
    const struct workers workers = workers_in(scratch, sorter->kernels, team);
    struct row row = {.sorter = sorter,
                      .spare = scratch + workers_bytes(sorter->length, team ? team->threads : 1)};
    const bool is_in_out = sorts_in_out(sorter);
    for (int64_t number = begin; number < end; number++) {
        row.x = group_at(sorter, task->x, number);
        row.out = group_at(sorter, task->out, number);
        if (task->index)
            row.index = group_at(sorter, task->index, number);
        row.words = is_in_out ? row.out.first : row.spare + array_bytes(sorter);
        sort_row(&workers, &row);
    }
}

static void sort_rows_alone(const void *job, int64_t begin, int64_t end, void *scratch) {
    sort_rows(job, begin, end, scratch, NULL);
}

axf_status sort_each_group(const axf_context *context, const struct layout *layout) {
    const struct sorter sorter = sorter_of(layout);
    const int64_t groups = sorter.groups.count;
    const int threads = threads_for(groups, min(sorter.length, INT32_MAX) * COST_OF_WORD);
    const size_t own = workers_bytes(sorter.length, 1);
    const size_t arrays = array_bytes(&sorter) * (sorts_in_out(&sorter) ? 1 : 2);
    const bool leaves_threads_idle = groups < 4 * (int64_t)threads && groups % threads != 0;
    if (!leaves_threads_idle || sorter.length < LEAST_FOR_ALL_THREADS)
        return parallel_for(context, threads, groups, own + arrays, sort_rows_alone, &sorter);
    struct team team;
    const axf_status status =
        begin_team(&team, context, threads, own, workers_bytes(sorter.length, threads) + arrays);
    if (status == AXF_OK) {
        sort_rows(&sorter, 0, groups, team.shared, &team);
        end_team(&team);
    }
    return status;
}
