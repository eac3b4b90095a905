/* Any bytes are either refused as damaged, or give a segment partial that writes them again, and can be used. */
#include "fuzzing.h"
#include "partials.h"
#include "segments/partial.h"

#include <string.h>

enum { SEGMENTS_AT = 32, FRAME_BYTES_AT = 40, FRAME_AT = 64, ROWS = 7, SEGMENTS = 3 };

/* Row r is in segment r % SEGMENTS. */
static void feed_row(axf_segment_partial *partial, const axf_tensor *row, int64_t at) {
    int64_t id = at % SEGMENTS, before[SEGMENTS];
    for (int64_t segment = 0; segment < SEGMENTS; segment++)
        before[segment] = at / SEGMENTS + (segment < id);
    axf_segment_partial_feed(partial, row, axf_from_data(reference(), AXF_INT64, AXF_SHAPE(1), &id),
                             axf_from_data(reference(), AXF_INT64, AXF_SHAPE(SEGMENTS), before), NULL);
}

static size_t write_valid_input(uint8_t *bytes, size_t capacity, unsigned seed) {
    axf_scope *scope = axf_scope_begin();
    const axf_operation *operation = pick_reduction(&seed);
    axf_dtype dtype = 1 + (axf_dtype)pick(&seed, AXF_FLOAT64);
    axf_options options = {.size = sizeof options, .skip_nan = (int32_t)pick(&seed, 2)};
    options.order = operation->options & AXF_OPTION_EXACT ? (axf_order)pick(&seed, 2) : AXF_ORDER_TREE;
    axf_tensor *row = axf_cast(axf_normal(reference(), AXF_FLOAT32, AXF_SHAPE(1, 2), seed), dtype, NULL);
    axf_segment_partial *partial = axf_segment_partial_new(
        reference(), operation->reduction, dtype, AXF_SHAPE(pick(&seed, 2) ? ROWS : AXF_UNKNOWN_LENGTH, 2),
        SEGMENTS, NULL, &options);
    do
        for (int64_t at = 0; at < ROWS; at++)
            if (pick(&seed, 12) != 0)
                feed_row(partial, row, at);
    while (pick(&seed, 3) != 0 && axf_segment_partial_next_pass(partial) == AXF_OK);
    size_t size =
        axf_segment_partial_write(partial, bytes, capacity) == AXF_OK ? axf_segment_partial_size(partial) : 0;
    axf_segment_partial_free(partial);
    axf_scope_end(scope);
    return size;
}

static uint64_t word_at(const uint8_t *bytes, size_t place) {
    uint64_t word;
    memcpy(&word, bytes + place, sizeof word);
    return word;
}

/* The bytes hold those of a plain partial, their frame, which has a hash of its own. */
static void seal_both(uint8_t *bytes, size_t size) {
    uint64_t frame_bytes = word_at(bytes, FRAME_BYTES_AT);
    if (frame_bytes >= LEAST_SEALED_BYTES && frame_bytes <= size - FRAME_AT)
        seal(bytes + FRAME_AT, frame_bytes);
    uint64_t digest = digest_words(HASH_START, bytes, size - HASH_BYTES);
    memcpy(bytes + size - HASH_BYTES, &digest, sizeof digest);
}

static void check_writing(const axf_segment_partial *partial) {
    size_t size = axf_segment_partial_size(partial);
    uint8_t *first = malloc(2 * size), *second = first + size;
    require(axf_segment_partial_write(partial, first, size) == AXF_OK, "it is not written");
    axf_segment_partial *reopened = axf_segment_partial_read(reference(), first, size);
    require(axf_segment_partial_size(reopened) == size &&
                axf_segment_partial_write(reopened, second, size) == AXF_OK,
            "what it writes does not open whole");
    axf_segment_partial_free(reopened);
    free(first);
}

static void check_reading(const uint8_t *bytes, size_t size) {
    axf_segment_partial *partial = axf_segment_partial_read(reference(), bytes, size);
    axf_status status = axf_segment_partial_status(partial);
    require(status == AXF_OK || status == AXF_ERROR_FORMAT, "another failure");
    if (status == AXF_OK)
        check_writing(partial);
    if (status == AXF_OK && word_at(bytes, SEGMENTS_AT) < 50 && has_small_result(bytes + FRAME_AT)) {
        axf_scope *scope = axf_scope_begin();
        axf_segment_partial_merge(partial, partial);
        const axf_tensor *row = axf_ones(reference(), bytes[FRAME_AT + DTYPE_AT], AXF_SHAPE(1, 2));
        for (int64_t at = 0; bytes[size - 1] % 2 && at < ROWS; at++)
            feed_row(partial, row, at);
        require(axf_segment_partial_passes_left(partial) >= 0, "it is past its last pass");
        if (axf_segment_partial_next_pass(partial) != AXF_OK)
            axf_segment_partial_finish(partial, NULL);
        axf_scope_end(scope);
    }
    axf_segment_partial_free(partial);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    check_reading(bytes, size);
    if (size >= FRAME_AT + HASH_BYTES) {
        uint8_t *sealed = malloc(size);
        seal_both(memcpy(sealed, bytes, size), size);
        check_reading(sealed, size);
        free(sealed);
    }
    return 0;
}
