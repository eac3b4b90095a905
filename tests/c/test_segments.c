/* Reductions by segment, whole and in pieces, and weights in exact order. */
#include "support/rows.h"

#include <axfold/segments.h>

#include <stdlib.h>
#include <string.h>

#define BY(reduction, x, ids, segments, options)                                                             \
    axf_segment_reduce(x, ids, segments, AXF_REDUCE_##reduction, NULL, options)

TEST(each_segment_is_a_group) {
    GIVES(BY(SUM, T("[2^24,9,1,9,1,1]"), T("uint8 [0,1,0,1,0,0]"), 3, OUT), "[16777218,18,0]");
    GIVES(BY(VAR, T("[4733,0,4733,4734,4734]"), T("int8 [2,0,2,2,2]"), 3, OUT), "[0,nan,0.25]");
    GIVES(BY(MAX, T("[nan,1,nan]"), T("int8 [0,1,1]"), 3, WITH(.skip_nan = 1)), "[nan,1,-inf]");
    GIVES(BY(ARGMAX, T("[5,1,5,7]"), T("int8 [0,2,0,2]"), 3, WITH(.last_index = 1)), "int64 [1,-1,1]");
    GIVES(BY(MEAN, T("[[1,2,3],[4,5,6]]"), T("int8 [0,1,0]"), 2, WITH(AXES(1), .weights = T("[3,1,1]"))),
          "[[1.5,2],[4.5,5]]");
    GIVES(axf_segment_reduce(T("[-3,2,4]"), T("int8 [0,1,0]"), 2, AXF_REDUCE_VECTOR_NORM, S(1), OUT),
          "[7,2]");
    GIVES(axf_segment_reduce(T("[9,2,4]"), T("int8 [0,1,0]"), 2, AXF_SEGMENT_MEDIAN, NULL, OUT), "[6.5,2]");
    GRADIENT("[5,2,0,7]", BY(PROD, x, T("int8 [0,1,0,0]"), 3, NULL), "[0,1,35,0]");
    GRADIENT("(0)", BY(SUM, x, T("int8 (0)"), 0, NULL), "(0)");
    REFUSES(axf_segment_reduce(T("[1]"), T("int8 [0]"), 1, 99, NULL, NULL), AXF_ERROR_ARGUMENT,
            "99 is not a reduction");
    REFUSES(BY(SUM, T("[1]"), T("int8 [0]"), INT64_MAX, NULL), AXF_ERROR_SHAPE, "is too large");
}

TEST(exact_order_sums_the_rounded_products) {
#define EXACT(...) WITH(.order = AXF_ORDER_EXACT, __VA_ARGS__)
    GIVES(axf_sum(T("[2^24,1,1,-2^24]"), EXACT(.weights = T("[4,1,2,4]"))), "3");
    /* 4097² rounds to 4096 · 4098. */
    GIVES(axf_sum(T("[4097,-4096]"), EXACT(.weights = T("[4097,4098]"))), "0");
    GIVES(axf_mean(T("[2^30,6,-2^30]"), EXACT(.weights = T("[0.5,0.5,0.5]"))), "2");
    GIVES(axf_mean(T("[1,1,1]"), EXACT(.weights = T("[2^127,2^127,1]"))), "1");
    GIVES(axf_mean(T("[2,nan,6]"), EXACT(.weights = T("[3,9,1]"), .skip_nan = 1)), "3");
    GIVES(axf_mean(T("[1,2]"), EXACT(.weights = T("[1,-1]"))), "nan");
    GIVES(axf_mean(T("[2,6]"), AXF_WITH(.order = AXF_ORDER_EXACT, .weights = T("[3,1]"), .out = T("10"),
                                        .accumulate = 1)),
          "13");
    GRADIENT("[2,6]", axf_mean(x, AXF_WITH(.order = AXF_ORDER_EXACT, .weights = T("[3,1]"))), "[0.75,0.25]");
}

static axf_segment_partial *through_bytes(axf_segment_partial *partial, axf_device *onto) {
    const size_t size = axf_segment_partial_size(partial);
    void *bytes = malloc(size);
    OK(axf_segment_partial_write(partial, bytes, size));
    axf_segment_partial_free(partial);
    partial = axf_segment_partial_read(onto, bytes, size);
    free(bytes);
    return partial;
}

enum { ROWS = 61, SEGMENTS = 5 };

static axf_status feed(axf_segment_partial *partial, const axf_tensor *x, const axf_tensor *ids,
                       int64_t first, int64_t end) {
    const axf_tensor *earlier = axf_slice(ids, 0, 0, first, 1);
    const axf_tensor *before =
        axf_segment_sum(axf_ones(device, AXF_INT8, AXF_SHAPE(first)), earlier, SEGMENTS, NULL);
    return axf_segment_partial_feed(partial, axf_slice(x, 0, first, end, 1), axf_slice(ids, 0, first, end, 1),
                                    before, NULL);
}

static axf_tensor *some_ids(void) {
    return axf_cast(axf_mul(axf_uniform(device, AXF_FLOAT32, AXF_SHAPE(ROWS), 2), S(SEGMENTS - 1), NULL),
                    AXF_INT32, NULL);
}

TEST(pieces_have_the_bits_of_the_one_call) {
    const axf_tensor *x = axf_normal(device, AXF_FLOAT32, AXF_SHAPE(ROWS, 3), 1), *ids = some_ids();
    axf_device *other_device = axf_device_open("cpu_ref");
    for (axf_reduction reduction = AXF_REDUCE_SUM; reduction <= AXF_REDUCE_VECTOR_NORM; reduction++) {
        set_context("reduction %d", reduction);
        axf_segment_partial *whole =
            axf_segment_partial_new(device, reduction, AXF_FLOAT32, axf_shape_of(x), SEGMENTS, NULL, NULL);
        for (bool more = true; more && OK(axf_segment_partial_status(whole));) {
            axf_segment_partial *other = axf_segment_partial_copy(whole);
            OK(feed(whole, x, ids, 40, ROWS));
            OK(feed(other, x, ids, 39, 40));
            OK(feed(other, x, ids, 0, 13));
            OK(feed(whole, x, ids, 13, 39));
            other = through_bytes(other, other_device);
            OK(axf_segment_partial_merge(whole, other));
            axf_segment_partial_free(other);
            more = axf_segment_partial_passes_left(whole) > 0 && OK(axf_segment_partial_next_pass(whole));
            whole = through_bytes(whole, device);
        }
        SAME(axf_segment_partial_finish(whole, NULL),
             axf_segment_reduce(x, ids, SEGMENTS, reduction, NULL, NULL));
        axf_segment_partial_free(whole);
    }
    axf_device_close(other_device);
}

TEST(a_bad_piece_leaves_the_partial_as_it_was) {
    const axf_tensor *x = axf_normal(device, AXF_FLOAT32, AXF_SHAPE(ROWS), 1), *ids = some_ids();
    axf_segment_partial *partial =
        axf_segment_partial_new(device, AXF_REDUCE_SUM, AXF_FLOAT32, AXF_SHAPE(ROWS), SEGMENTS, NULL, NULL);
    OK(feed(partial, x, ids, 0, 20));
    FAILS(feed(partial, x, ids, 19, 30), AXF_ERROR_INDEX, "two pieces hold row 19");
    FAILS(feed(partial, axf_cast(x, AXF_FLOAT64, NULL), ids, 20, 30), AXF_ERROR_DTYPE, "float64");
    FAILS(feed(partial, axf_trace(x), ids, 20, 30), AXF_ERROR_GRADIENT, "no gradient");
    FAILS(axf_segment_partial_feed(partial, T("[1]"), T("int8 [0]"), T("int8 [0,0,0,0,61]"), NULL),
          AXF_ERROR_INDEX, "out of range for 61 rows");
    FAILS(axf_segment_partial_feed(partial, T("[1]"), T("int8 [0]"), T("int8 [0,0,0,0,-1]"), NULL),
          AXF_ERROR_INDEX, "count -1");
    FAILS(axf_status_of(axf_segment_partial_finish(partial, NULL)), AXF_ERROR_INDEX,
          "no piece holds rows 20 to 60");
    OK(feed(partial, x, ids, 20, ROWS));
    FAILS(axf_segment_partial_next_pass(partial), AXF_ERROR_ARGUMENT, "last pass");
    SAME(axf_segment_partial_finish(partial, NULL), axf_segment_sum(x, ids, SEGMENTS, NULL));
    axf_segment_partial_free(partial);
}

TEST(counts_that_contradict_the_ids_are_found) {
    axf_segment_partial *partial =
        axf_segment_partial_new(device, AXF_REDUCE_MAX, AXF_FLOAT32, AXF_SHAPE(2), 2, NULL, NULL);
    OK(axf_segment_partial_feed(partial, T("[1]"), T("int8 [0]"), NULL, NULL));
    FAILS(axf_segment_partial_feed(partial, T("[1]"), T("int8 [0]"), T("int8 [0,1]"), NULL), AXF_ERROR_INDEX,
          "two pieces hold member 0 of segment 0");
    OK(axf_segment_partial_feed(partial, T("[1]"), T("int8 [1]"), T("int8 [0,1]"), NULL));
    FAILS(axf_status_of(axf_segment_partial_finish(partial, NULL)), AXF_ERROR_INDEX,
          "none of the pieces holds member 0 of segment 1");
    axf_segment_partial_free(partial);
}

TEST(an_error_handle_is_passed_on) {
    axf_segment_partial *bad =
        axf_segment_partial_new(device, AXF_SEGMENT_MEDIAN, AXF_FLOAT32, AXF_SHAPE(2), 2, NULL, NULL);
    FAILS(axf_segment_partial_feed(bad, T("[1]"), T("int8 [0]"), NULL, NULL), AXF_ERROR_ARGUMENT,
          "a median needs whole segments");
    FAILS(axf_segment_partial_merge(NULL, bad), AXF_ERROR_ARGUMENT, "NULL");
    CHECK(axf_segment_partial_size(bad) == 0 && axf_segment_partial_passes_left(bad) == 0);
    axf_segment_partial_free(bad);
}

/* As docs/distributed.md gives it. */
static void renew_checksum(uint8_t *bytes, size_t size) {
    uint64_t hash = 0xcbf29ce484222325U, word;
    size_t done = 0;
    for (size -= sizeof hash; size - done >= sizeof word; done += sizeof word) {
        memcpy(&word, bytes + done, sizeof word);
        hash = (hash ^ word) * 0x100000001b3U;
        hash ^= hash >> 32;
    }
    for (; done < size; done++)
        hash = (hash ^ bytes[done]) * 0x100000001b3U;
    memcpy(bytes + size, &hash, sizeof hash);
}

TEST_ONCE(damaged_bytes_are_refused_even_with_a_right_checksum) {
    axf_segment_partial *partial =
        axf_segment_partial_new(device, AXF_REDUCE_VAR, AXF_FLOAT32, AXF_SHAPE(3), 2, NULL, NULL);
    for (int pass = 0; pass < 2; pass++) {
        OK(pass ? axf_segment_partial_next_pass(partial) : AXF_OK);
        OK(axf_segment_partial_feed(partial, T("[1,2,4]"), T("int8 [0,1,0]"), NULL, NULL));
    }
    uint8_t bytes[1024];
    const size_t size = axf_segment_partial_size(partial);
    size_t refused = 0;
    for (size_t at = 0; at < size - 8 && OK(axf_segment_partial_write(partial, bytes, sizeof bytes)); at++) {
        bytes[at] ^= 0x81;
        axf_segment_partial *read = axf_segment_partial_read(device, bytes, size);
        FAILS(axf_segment_partial_status(read), AXF_ERROR_FORMAT, "");
        axf_segment_partial_free(read);
        renew_checksum(bytes, size);
        read = axf_segment_partial_read(device, bytes, size);
        refused += axf_segment_partial_status(read) != AXF_OK;
        axf_segment_partial_free(read);
    }
    /* Only values pass: the digest of the findings, two pivots and two sums. */
    CHECK(refused == size - 8 - 24);
    axf_segment_partial_free(partial);
}
