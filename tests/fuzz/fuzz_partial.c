/* Any bytes are either refused as damaged, or give a partial that writes them again, whole, and can be used. */
#include "fuzzing.h"
#include "partials.h"

#include <math.h>
#include <string.h>

/* Format 1 lacks the sections. */
static size_t make_format_1(uint8_t *bytes, size_t size) {
    enum { SECTIONS_AT = RANK_AT + 8 + 2 * 8, MAP_SIZE_AT = SECTIONS_AT + 12 };
    size_t sections = bytes[SECTIONS_AT] ? 16U + bytes[MAP_SIZE_AT] : 8;
    memmove(bytes + SECTIONS_AT, bytes + SECTIONS_AT + sections, size - SECTIONS_AT - sections);
    bytes[FORMAT_AT] = bytes[REVISION_AT] = 1;
    return size - sections;
}

/* Up to three rows from `first` on, as two boxes side by side, of which either may be missing. */
static void feed_boxes(axf_partial *partial, const axf_tensor *row, int64_t first, axf_map map,
                       unsigned *seed) {
    axf_tensor *rows = first < 6 ? axf_concat(AXF_TENSORS(row, row, row), NULL) : axf_copy(row, NULL);
    const int64_t edges[] = {0, 1 + pick(seed, 2), 3};
    for (int side = 0; side < 2; side++)
        if (pick(seed, 5) != 0)
            axf_partial_feed_box(partial, axf_slice(rows, 1, edges[side], edges[side + 1], 1),
                                 AXF_INTS(first, edges[side]), AXF_WITH(.map = map));
}

static size_t write_valid_input(uint8_t *bytes, size_t capacity, unsigned seed) {
    axf_scope *scope = axf_scope_begin();
    static const double orders[] = {2, 0, 1, 3, 0.5, -2, INFINITY, -INFINITY, 1e300};
    const axf_operation *operation = pick_reduction(&seed);
    axf_reduction reduction = operation->reduction;
    const axf_argument ord = {.number = orders[pick(&seed, sizeof orders / sizeof *orders)]};
    axf_dtype dtype = 1 + (axf_dtype)pick(&seed, AXF_FLOAT64);
    axf_options options = {.size = sizeof options};
    options.axes = (axf_ints){(const int64_t[]){0, 1}, 1 + pick(&seed, 2)};
    options.skip_nan = (int32_t)pick(&seed, 2);
    options.order = operation->options & AXF_OPTION_EXACT ? (axf_order)pick(&seed, 2) : AXF_ORDER_TREE;
    bool is_cut = pick(&seed, 2);
    options.reverse = !is_cut && reduction == AXF_REDUCE_PROD && pick(&seed, 2);
    axf_tensor *row = axf_cast(axf_normal(reference(), AXF_FLOAT32, AXF_SHAPE(1, 3), seed), dtype, NULL);
    axf_partial *partial = axf_partial_new_with(
        reference(), reduction, dtype, AXF_SHAPE(pick(&seed, 2) ? 7 : AXF_UNKNOWN_LENGTH, 3), &ord, &options);
    axf_tensor *corner = axf_slice(row, 1, 0, 1, 1);
    const axf_step choices[] = {{.op = AXF_ABS},
                                {.op = AXF_EXP},
                                {.op = AXF_MUL, .a_from = AXF_AFTER(0)},
                                {.op = AXF_ADD, .operands = AXF_POSITION},
                                {.op = AXF_POW, .a = axf_scalar_int(1)},
                                {.op = AXF_KEEP, .a = corner, .b = corner}};
    axf_step steps[AXF_MAX_MAP_STEPS];
    axf_map map = {steps, (int32_t)pick(&seed, pick(&seed, 2) ? AXF_MAX_MAP_STEPS + 1 : 2), sizeof *steps};
    for (int32_t at = 0; at < map.count; at++)
        steps[at] = choices[pick(&seed, sizeof choices / sizeof *choices)];
    do
        for (int64_t at = 0; at < 7; at++)
            if (is_cut && at % 3 == 0)
                feed_boxes(partial, row, at, map, &seed);
            else if (!is_cut && pick(&seed, 12) != 0)
                axf_partial_feed(partial, row, at, AXF_WITH(.map = map));
    while (pick(&seed, 3) != 0 && axf_partial_next_pass(partial) == AXF_OK);
    size_t size = axf_partial_write(partial, bytes, capacity) == AXF_OK ? axf_partial_size(partial) : 0;
    axf_partial_free(partial);
    axf_scope_end(scope);
    bool is_of_release_1 = reduction <= AXF_REDUCE_STD && !is_cut && !options.reverse;
    return size > 0 && is_of_release_1 && pick(&seed, 3) == 0 ? make_format_1(bytes, size) : size;
}

static void check_writing(const axf_partial *partial, const uint8_t *bytes, size_t size) {
    size_t new_size = axf_partial_size(partial);
    uint8_t *again = malloc(new_size);
    require(axf_partial_write(partial, again, new_size) == AXF_OK, "it is not written");
    axf_partial *reopened = axf_partial_read(reference(), again, new_size);
    require(axf_partial_status(reopened) == AXF_OK, "what it writes does not open");
    axf_partial_free(reopened);
    if (bytes[FORMAT_AT] == 1) {
        size_t sections_at = RANK_AT + 8 + 8U * bytes[RANK_AT];
        require(new_size == size + 8 &&
                    memcmp(again + SIZE_AT + 8, bytes + SIZE_AT + 8, sections_at - SIZE_AT - 8) == 0 &&
                    memcmp(again + sections_at + 8, bytes + sections_at, size - sections_at - HASH_BYTES) ==
                        0,
                "it loses something of format 1");
    } else {
        require(new_size == size && memcmp(again, bytes, size) == 0, "it writes other bytes");
    }
    free(again);
}

/* Single elements go where there are gaps, so that the states that were read are joined, assembled and scanned from. */
static void fill_gaps(axf_partial *partial, const uint8_t *bytes) {
    axf_scope *scope = axf_scope_begin();
    axf_tensor *row = axf_ones(reference(), bytes[DTYPE_AT], AXF_SHAPE(1, 3));
    axf_partial_scan(partial, row, 0, NULL);
    axf_partial_scan(partial, row, 6, NULL);
    axf_tensor *element = axf_slice(row, 1, 0, 1, 1);
    for (int64_t at = 0; at < 21; at++)
        axf_partial_feed_box(partial, element, AXF_INTS(at / 3, at % 3), NULL);
    axf_scope_end(scope);
}

static void check_reading(const uint8_t *bytes, size_t size) {
    axf_partial *partial = axf_partial_read(reference(), bytes, size);
    if (axf_partial_status(partial) != AXF_OK) {
        require(axf_partial_status(partial) == AXF_ERROR_FORMAT, "another failure");
    } else {
        check_writing(partial, bytes, size);
        axf_partial_merge(partial, partial);
        if (has_small_result(bytes) && bytes[size - 1] % 2)
            fill_gaps(partial, bytes);
        if (has_small_result(bytes))
            require(axf_partial_passes_left(partial) >= 0, "it is past its last pass");
        if (has_small_result(bytes) && axf_partial_next_pass(partial) != AXF_OK)
            axf_free(axf_partial_finish(partial, NULL));
    }
    axf_partial_free(partial);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    check_reading(bytes, size);
    if (size >= LEAST_SEALED_BYTES) {
        uint8_t *sealed = malloc(size);
        seal(memcpy(sealed, bytes, size), size);
        check_reading(sealed, size);
        free(sealed);
    }
    return 0;
}
