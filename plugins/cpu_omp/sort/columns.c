/* As many groups as a vector has lanes become the columns of a tile, which one network sorts. That costs so little for
 * each element that a selection is read from the sorted tile too. */
#include "sort/keys.h"
#include "sort/sort.h"

enum {
    MOST_LANES = MAX_VECTOR_BYTES / 4,
    LONGEST_ACROSS = 1 << 15, /* its tile still fits in L2, or nearly */
    LONGEST_ALONG = 64        /* beyond it, transposing costs more than a network across the lanes */
};

/* The groups of one tile in one operand. Lanes past the last group repeat it. */
struct lanes {
    struct lanes_in_memory memory;
    int64_t offsets[MOST_LANES];
};

struct tile {
    const struct sorter *sorter;
    char *words;
    int64_t groups;
    struct lanes x, out, index;
};

static void find_lanes(struct lanes *lanes, const struct sorter *sorter, const axf_operand *operand,
                       struct range groups) {
    const struct strided group = strided_of(sorter->task, operand);
    list_offsets(sorter->task->shape, operand->strides, groups, group.element_bytes, lanes->offsets);
    bool are_adjacent = groups.count == sorter->kernels->lanes;
    for (int64_t lane = 1; lane < groups.count && are_adjacent; lane++)
        are_adjacent = lanes->offsets[lane] == lanes->offsets[0] + lane * group.element_bytes;
    for (int64_t lane = groups.count; lane < sorter->kernels->lanes; lane++)
        lanes->offsets[lane] = lanes->offsets[lane - 1];
    lanes->memory = (struct lanes_in_memory){group.first, lanes->offsets, group.stride, group.element_bytes,
                                             are_adjacent};
}

static struct strided group_in(const struct lanes *lanes, int64_t lane) {
    return (struct strided){lanes->memory.origin + lanes->offsets[lane], lanes->memory.pitch,
                            lanes->memory.element_bytes};
}

static int64_t row_bytes_of(const struct sort_kernels *kernels) {
    return (int64_t)kernels->lanes * kernels->word_bytes;
}

static struct strided column_of(const struct tile *tile, int64_t lane) {
    const struct sort_kernels *kernels = tile->sorter->kernels;
    return (struct strided){tile->words + lane * kernels->word_bytes, row_bytes_of(kernels),
                            kernels->word_bytes};
}

static struct key_range read_keys(const struct tile *tile) {
    const struct sorter *sorter = tile->sorter;
    const struct sort_kernels *kernels = sorter->kernels;
    _Alignas(MAX_VECTOR_BYTES) uint64_t elements[CHUNK];
    struct key_range range = NO_KEYS;
    for (int64_t first = 0, most = CHUNK / kernels->lanes; first < sorter->length; first += most) {
        const int64_t rows = min(sorter->length - first, most);
        kernels->read_lanes(&tile->x.memory, first, rows, elements);
        range = both_ranges(range, kernels->encode(&sorter->coding, elements,
                                                   tile->words + first * row_bytes_of(kernels),
                                                   rows * kernels->lanes));
    }
    return range;
}

static void pick_rows(const struct tile *tile, int64_t first, int64_t rows, char *picked) {
    const struct sort_kernels *kernels = tile->sorter->kernels;
    for (int64_t lane = 0; lane < kernels->lanes; lane++) {
        const struct strided column = column_of(tile, lane), index = group_in(&tile->index, lane);
        for (int64_t row = 0; row < rows; row++) {
            char *to = picked + row * column.stride + lane * column.element_bytes;
            const char *from =
                column.first + place_at(tile->sorter->task, index, first + row) * column.stride;
            if (column.element_bytes == 4)
                memcpy(to, from, 4);
            else
                memcpy(to, from, 8);
        }
    }
}

static void write_results(const struct tile *tile) {
    const struct sorter *sorter = tile->sorter;
    const struct sort_kernels *kernels = sorter->kernels;
    _Alignas(MAX_VECTOR_BYTES) int64_t picked[CHUNK], results[CHUNK];
    for (int64_t first = 0, most = CHUNK / kernels->lanes; first < sorter->places; first += most) {
        const int64_t rows = min(sorter->places - first, most);
        const void *words = picked;
        if (sorter->task->index)
            pick_rows(tile, first, rows, (char *)picked);
        else
            words = tile->words + first * row_bytes_of(kernels);
        if (sorter->gives_index)
            kernels->take_numbers(words, results, rows * kernels->lanes, sorter->number_bits);
        else
            kernels->decode(&sorter->coding, words, results, rows * kernels->lanes);
        kernels->write_lanes(&tile->out.memory, first, rows, results);
    }
}

static size_t tile_bytes(const struct sorter *sorter) {
    return (size_t)(sorter->length + NETWORK_BLOCK_ROWS) * MAX_VECTOR_BYTES;
}

static void break_ties_in_lanes(const struct tile *tile) {
    const struct sorter *sorter = tile->sorter;
    char *scratch = tile->words + tile_bytes(sorter);
    const struct workers workers = workers_in(scratch, sorter->kernels, NULL);
    uint64_t *words = (uint64_t *)(scratch + workers_bytes(sorter->length, 1));
    for (int64_t lane = 0; lane < sorter->kernels->lanes; lane++) {
        copy_strided(packed(words, sizeof *words), column_of(tile, lane), sorter->length);
        break_ties(sorter, &workers, group_in(&tile->x, lane), words, words + sorter->length, sorter->length);
        copy_strided(column_of(tile, lane), packed(words, sizeof *words), sorter->length);
    }
}

static void sort_tile(const struct tile *tile) {
    const struct sorter *sorter = tile->sorter;
    const struct sort_kernels *kernels = sorter->kernels;
    const int64_t count = sorter->length * kernels->lanes;
    const struct key_range range = read_keys(tile);
    const bool is_in_order = kernels->find_descent(tile->words, count, kernels->lanes) == count;
    bool may_tie = false;
    if (sorter->gives_index) {
        struct numbering numbering;
        may_tie = plan_numbers(sorter, range, &numbering) && !is_in_order;
        kernels->add_numbers(tile->words, count, numbering, 0, bit_length(kernels->lanes) - 1);
    }
    if (!is_in_order)
        kernels->sort_columns(tile->words, sorter->length);
    if (may_tie && kernels->find_tie(tile->words, count, kernels->lanes, sorter->number_bits) < count)
        break_ties_in_lanes(tile);
    write_results(tile);
    for (int64_t lane = 0; range.loses_bits && lane < tile->groups; lane++)
        restore_bits(sorter, group_in(&tile->x, lane), group_in(&tile->out, lane));
}

static void sort_tiles(const void *job, int64_t begin, int64_t end, void *scratch) {
    const struct sorter *sorter = job;
    const axf_task *task = sorter->task;
    struct tile tile = {.sorter = sorter, .words = scratch};
    for (int64_t number = begin, lanes = sorter->kernels->lanes; number < end; number++) {
        const struct range groups = part_of(sorter->groups, number * lanes, lanes);
        tile.groups = groups.count;
        find_lanes(&tile.x, sorter, task->x, groups);
        find_lanes(&tile.out, sorter, task->out, groups);
        if (task->index)
            find_lanes(&tile.index, sorter, task->index, groups);
        sort_tile(&tile);
    }
}

bool has_many_short_groups(const struct layout *layout) {
    return layout->task->extent <= (layout->across ? LONGEST_ACROSS : LONGEST_ALONG) &&
           2 * layout->outputs.count >= sorter_of(layout).kernels->lanes;
}

axf_status sort_side_by_side(const axf_context *context, const struct layout *layout) {
    const struct sorter sorter = sorter_of(layout);
    const size_t for_ties = workers_bytes(sorter.length, 1) + (size_t)sorter.length * 2 * sizeof(uint64_t);
    return parallel_for(context,
                        threads_for(sorter.groups.count, max(sorter.length, sorter.places) * COST_OF_WORD),
                        parts_in(sorter.groups.count, sorter.kernels->lanes),
                        tile_bytes(&sorter) + (sorter.gives_index ? for_ties : 0), sort_tiles, &sorter);
}
