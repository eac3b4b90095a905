/* Boxes and carries of partials in C, and their bytes. tests/python/test_boxes.py draws shapes and cuts at random. */
#include "support/rows.h"

#include <axfold/partial.h>

#include <string.h>

static axf_status feed_box(axf_partial *partial, const axf_tensor *x, const int64_t *start,
                           const int64_t *end, const axf_options *options) {
    for (int64_t axis = 0; axis < axf_shape_of(x).count; axis++)
        x = axf_slice(x, axis, start[axis], end[axis], 1);
    return axf_partial_feed_box(partial, x, (axf_ints){start, axf_shape_of(x).count}, options);
}

TEST(a_grid_in_a_scattered_order_gives_the_bits_of_one_call) {
    static const int64_t edges[3][4] = {{0, 1, 6, 19}, {0, 2, 3, 5}, {0, 11, 12, 45}};
    const axf_ints axes[] = {{0}, AXF_AXES(0, 2), AXF_AXES(1, 2), AXF_AXES(1)};
    const axf_map numbered = AXF_MAP(STEP(AXF_ADD, .operands = AXF_POSITION), STEP(AXF_SIN));
    axf_tensor *x = axf_normal(device, AXF_FLOAT32, AXF_SHAPE(19, 5, 45), 1);
    const axf_operation *row;
    for (int32_t number = 0; (row = axf_operation_at(number)); number++) {
        if (!row->reduction)
            continue;
        axf_scope *scope = axf_scope_begin();
        set_context("%s", row->name);
        axf_ints reduced = axes[(size_t)row->reduction % COUNT_OF(axes)];
        axf_map map = row->reduction % 3 == 0 ? numbered : (axf_map){0};
        axf_partial *partial =
            axf_partial_new(device, row->reduction, AXF_FLOAT32, axf_shape_of(x), AXF_WITH(.axes = reduced));
        do
            for (int at = 0; at < 27; at++) {
                int64_t start[AXF_MAX_RANK] = {0}, end[AXF_MAX_RANK] = {0};
                for (int axis = 0, digits = at * 10 % 27; axis < 3; axis++, digits /= 3) {
                    start[axis] = edges[axis][digits % 3];
                    end[axis] = edges[axis][digits % 3 + 1];
                }
                OK(feed_box(partial, x, start, end, AXF_WITH(.map = map)));
            }
        while (axf_partial_passes_left(partial) > 0 && OK(axf_partial_next_pass(partial)));
        SAME(axf_partial_finish(partial, NULL),
             row->run((axf_argument[]){{.tensor = x}, {.number = 2}}, AXF_WITH(.axes = reduced, .map = map)));
        axf_partial_free(partial);
        axf_scope_end(scope);
    }
}

TEST(boxes_of_the_highest_rank_work) {
    int64_t shape[AXF_MAX_RANK], start[AXF_MAX_RANK] = {0}, end[AXF_MAX_RANK];
    for (int axis = 0; axis < AXF_MAX_RANK; axis++)
        end[axis] = shape[axis] = axis == 0 ? 3 : axis == 7 ? 2 : axis == AXF_MAX_RANK - 1 ? 7 : 1;
    axf_tensor *x = axf_normal(device, AXF_FLOAT32, (axf_ints){shape, AXF_MAX_RANK}, 1);
    const axf_options *options = AXF_WITH(AXES(0, AXF_MAX_RANK - 1));
    axf_partial *partial = axf_partial_new(device, AXF_REDUCE_PROD, AXF_FLOAT32, axf_shape_of(x), options);
    end[AXF_MAX_RANK - 1] = 3;
    OK(feed_box(partial, x, start, end, NULL));
    start[AXF_MAX_RANK - 1] = 3;
    OK(feed_box(partial, x, start, shape, NULL));
    SAME(axf_partial_finish(partial, NULL), axf_prod(x, options));
    axf_partial_free(partial);
}

TEST(a_copy_goes_its_own_way) {
    axf_partial *first = axf_partial_new(device, AXF_REDUCE_SUM, AXF_FLOAT32, AXF_SHAPE(2, 2), NULL);
    OK(axf_partial_feed_box(first, T("[[1], [2]]"), AXF_INTS(0, 0), NULL));
    axf_partial *second = axf_partial_copy(first);
    OK(axf_partial_feed_box(first, T("[[10], [20]]"), AXF_INTS(0, 1), NULL));
    HOLDS(axf_partial_finish(first, NULL), "33");
    axf_partial_free(first);
    FAILS(axf_partial_finish(second, NULL), AXF_ERROR_INDEX, "no piece holds the box [0:2, 1:2]");
    FAILS(axf_partial_feed_box(second, T("[[1]]"), (axf_ints){NULL, 2}, NULL), AXF_ERROR_ARGUMENT, "start");
    FAILS(axf_partial_feed_box(second, T("[[1]]"), AXF_INTS(INT64_MAX, 0), NULL), AXF_ERROR_INDEX,
          "along axis 0");
    axf_partial_free(second);
    axf_partial *none = axf_partial_copy(NULL);
    FAILS(axf_partial_status(none), AXF_ERROR_ARGUMENT, "is NULL");
    axf_partial_free(none);
}

/* In tree order, [2^24, 1, 1, 1] ends in 2^24 + 2. A running total would stay at 2^24. */
TEST(a_scan_goes_on_from_the_subtrees_before_it) {
    axf_partial *before = axf_partial_new(device, AXF_REDUCE_SUM, AXF_FLOAT32, AXF_SHAPE(4), NULL);
    OK(axf_partial_feed(before, T("[2^24, 1, 1]"), 0, NULL));
    HOLDS(axf_partial_scan(before, T("[1]"), 3, NULL), "[16777218]");
    HOLDS(axf_partial_scan(before, T("[1]"), 3, AXF_WITH(.exclusive = 1)), "[2^24]");
    FAILS(axf_partial_scan(before, T("[1]"), 3, AXF_WITH(.reverse = 1)), AXF_ERROR_ARGUMENT, "no reverse");
    FAILS(axf_partial_scan(before, axf_trace(T("[1]")), 3, NULL), AXF_ERROR_GRADIENT, "axf_detach");
    FAILS(axf_partial_scan(NULL, T("[1]"), 3, NULL), AXF_ERROR_ARGUMENT, "is NULL");
    axf_partial_free(before);
}

/* What users stored must open in every later release: never change these words. They are the sum of a float32 array of
 * shape (2, 5) that holds 1 to 10, with the boxes [0:2, 0:2] and [1:2, 3:5]. */
static const uint64_t two_boxes[] = {0xa54524150465841,
                                     2,
                                     248,
                                     2,
                                     0xc00000001,
                                     0,
                                     0,
                                     0,
                                     0,
                                     3,
                                     0xc0000000c,
                                     0,
                                     0,
                                     0,
                                     2,
                                     2,
                                     5,
                                     2,
                                     1,
                                     5,
                                     0,
                                     2,
                                     0,
                                     2,
                                     0x40c0000040400000,
                                     0x140e00000,
                                     0x200000000,
                                     0x300000000,
                                     0x500000000,
                                     0x4198000000000000,
                                     0x876395594bc66dac};

/* The reversed sum of [1, 2, 3, 4], with its last three rows. */
static const uint64_t reversed[] = {0xa54524150465841,
                                    2,
                                    184,
                                    1,
                                    0xc00000001,
                                    0,
                                    0,
                                    0,
                                    0,
                                    1,
                                    0xc0000000c,
                                    0,
                                    0,
                                    0,
                                    1,
                                    4,
                                    2,
                                    1,
                                    4,
                                    1,
                                    4,
                                    0x4000000040e00000,
                                    0x9e02dd498df41407};

enum { BOXES_SECTION_AT = 19, FIRST_BOX_AT = 20 };

static bool is_written_as(const axf_partial *partial, const void *expected, size_t size) {
    uint64_t words[64];
    return axf_partial_write(partial, words, sizeof words) == AXF_OK && axf_partial_size(partial) == size &&
           memcmp(words, expected, size) == 0;
}

TEST(stored_boxes_and_carries_open) {
    axf_partial *partial = axf_partial_read(device, two_boxes, sizeof two_boxes);
    CHECK(is_written_as(partial, two_boxes, sizeof two_boxes));
    OK(axf_partial_feed_box(partial, T("[[3], [8]]"), AXF_INTS(0, 2), NULL));
    OK(axf_partial_feed_box(partial, T("[[4, 5]]"), AXF_INTS(0, 3), NULL));
    HOLDS(axf_partial_finish(partial, NULL), "55");
    axf_partial_free(partial);

    partial = axf_partial_read(device, reversed, sizeof reversed);
    CHECK(is_written_as(partial, reversed, sizeof reversed));
    HOLDS(axf_partial_scan(partial, T("[1]"), 0, NULL), "[10]");
    axf_partial_free(partial);
}

TEST_ONCE(boxes_that_no_pieces_could_give_are_refused_under_a_right_checksum) {
    enum { SECOND_BOX_BYTE = 8 * (FIRST_BOX_AT + 4) + 12 };
    static const struct {
        size_t byte;
        int64_t values[4];
        size_t count;
        const char *words;
    } changes[] = {
        {sizeof(uint64_t) * FIRST_BOX_AT, {-1}, 1, "from -1 up to 2 along axis 0"},
        {sizeof(uint64_t) * FIRST_BOX_AT, {0, 2, 0, 6}, 4, "from 0 up to 6 along axis 1"},
        {sizeof(uint64_t) * FIRST_BOX_AT, {0, 2, 2, 2}, 4, "from 2 up to 2 along axis 1"},
        {SECOND_BOX_BYTE, {1, 2, 1, 3}, 4, "overlap in the box [1:2, 1:2]"},
        {SECOND_BOX_BYTE, {0, 1, 0, 2}, 4, "the box [0:1, 0:2] is out of order"},
        {SECOND_BOX_BYTE, {0, 2, 2, 5}, 4, "end too soon"},
        {sizeof(uint64_t) * BOXES_SECTION_AT, {4}, 1, "no reverse but for a scan"},
        {sizeof(uint64_t) * BOXES_SECTION_AT, {5 | INT64_C(8) << 32}, 1, "section 5 has 8 bytes"},
    };
    for (size_t at = 0; at < COUNT_OF(changes); at++) {
        unsigned char bytes[sizeof two_boxes];
        uint64_t hash = 0xcbf29ce484222325;
        memcpy(bytes, two_boxes, sizeof bytes);
        memcpy(bytes + changes[at].byte, changes[at].values, changes[at].count * sizeof(int64_t));
        for (size_t byte = 0; byte < sizeof bytes - sizeof hash; byte++)
            hash = (hash ^ bytes[byte]) * 0x100000001b3;
        memcpy(bytes + sizeof bytes - sizeof hash, &hash, sizeof hash);
        axf_partial *partial = axf_partial_read(device, bytes, sizeof bytes);
        FAILS(axf_partial_status(partial), AXF_ERROR_FORMAT, changes[at].words);
        axf_partial_free(partial);
    }
}
