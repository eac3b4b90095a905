/* Scatter, segment sums and gather. */
#include "support/rows.h"

#define GRID "[[1,2,3],[4,5,6]]"

TEST(segment_sums) {
    GIVES(axf_segment_sum(T("[inf,1,2]"), T("int64 [0,0,2]"), 4, OUT), "[inf,0,2,0]");
    GIVES(axf_segment_sum(T("[2^26,1,-2^26,1]"), T("int32 (4) 1"), 2, OUT), "[0,0]");
    GIVES(axf_segment_sum(T("[2^24,9,1,9,1,1]"), T("uint8 [0,1,0,1,0,0]"), 2, OUT), "[16777218,18]");
    GIVES(axf_segment_sum(T(GRID), T("int8 [2,0]"), 3, OUT), "[[4,5,6],[0,0,0],[1,2,3]]");
    GIVES(axf_segment_sum(T(GRID), T("int8 [1,0,1]"), 2, WITH(AXES(1))), "[[2,4],[5,10]]");
    GIVES(axf_segment_sum(T("[[1,2]]"), T("int8 [1]"), 2, OUT), "[[0,0],[1,2]]");
    GIVES(axf_segment_sum(T("int8 [100,100]"), T("int8 [0,0]"), 1, OUT), "int64 [200]");
}

TEST(scatters) {
    GIVES(axf_scatter(T(GRID), AXF_ADD, T("int8 [[0,0,1],[1,1,1]]"), 2, WITH(AXES(1))), "[[3,3],[0,15]]");
    GIVES(axf_scatter(T(GRID), AXF_ADD, T("int8 [[1],[0]]"), 2, WITH(AXES(1))), "[[0,6],[15,0]]");
    GIVES(axf_scatter(T("[3,1,nan,2]"), AXF_MIN, T("int8 [0,0,2,2]"), 3, OUT), "[1,inf,nan]");
    GIVES(axf_scatter(T("int8 [3,1]"), AXF_MAX, T("int8 [0,0]"), 2, OUT), "int8 [3,-128]");
    GIVES(axf_scatter(T("[3,nan,nan,9]"), AXF_MAX, T("int8 [0,0,1,0]"), 3,
                      WITH(.skip_nan = 1, .where = T("bool [1,1,1,0]"), MAP(STEP(AXF_NEG)))),
          "[-3,nan,-inf]");
    GIVES(
        axf_scatter(T("[3,1]"), AXF_ADD, T("int8 [2,2]"), 3, AXF_WITH(.out = T("[7,8,9]"), .accumulate = 1)),
        "[7,8,13]");
    GIVES(
        axf_scatter(T("[3,1]"), AXF_MIN, T("int8 [0,2]"), 3, AXF_WITH(.out = T("[2,8,9]"), .accumulate = 1)),
        "[2,8,1]");
}

TEST(gathers) {
    GIVES(axf_gather(T(GRID), T("int8 [1,1,0]"), OUT), "[[4,5,6],[4,5,6],[1,2,3]]");
    GIVES(axf_gather(T("uint16 " GRID), T("uint64 [2]"), WITH(AXES(-1))), "uint16 [[3],[6]]");
    GIVES(axf_gather(T(GRID), T("int32 [[2,0],[1,1]]"), WITH(AXES(1))), "[[3,1],[5,5]]");
    GIVES(axf_gather(T(GRID), T("int32 [[1,0,1]]"), OUT), "[[4,2,6]]");
    GIVES(axf_gather(T("[[1,2,3]]"), T("int32 [[2],[0]]"), WITH(AXES(1))), "[[3],[1]]");
    GIVES(axf_gather(T("[7]"), T("int32 [0,0]"), OUT), "[7,7]");
    GRADIENT("[1,2,3]", axf_gather(x, T("int8 [2,0,2]"), NULL), "[1,0,2]");
}

TEST(each_place_gets_the_tree_of_its_own_elements) {
    enum { SEGMENTS = 5 };
    int64_t count = device_is_slow() ? 3000 : 200000;
    axf_tensor *x = axf_normal(device, AXF_FLOAT32, AXF_SHAPE(count), 1);
    axf_tensor *chances = axf_uniform(device, AXF_FLOAT32, AXF_SHAPE(count), 2);
    axf_tensor *ids = axf_cast(axf_mul(chances, S(SEGMENTS), NULL), AXF_INT32, NULL);
    axf_tensor *sums = axf_segment_sum(x, ids, SEGMENTS, NULL);
    const int32_t *id_values = elements_of(ids, AXF_INT32);
    int32_t *members = elements_of(ids, AXF_INT32);
    for (int32_t segment = 0; segment < SEGMENTS; segment++) {
        int64_t found = 0;
        for (int32_t at = 0; at < count; at++)
            if (id_values[at] == segment)
                members[found++] = at;
        axf_tensor *own = axf_gather(x, axf_from_data(device, AXF_INT32, AXF_SHAPE(found), members), NULL);
        SAME(axf_slice(sums, 0, segment, segment + 1, 1), axf_sum(own, AXF_WITH(.keepdims = 1)));
    }
}

TEST(an_index_out_of_range_writes_nothing) {
    REFUSES(axf_segment_sum(T("[6,7]"), T("int64 [0,3]"), 3, AXF_WITH(.out = T("(3) 9"))), AXF_ERROR_INDEX,
            "axf_segment_sum: index 3 is out of range for length 3");
    REFUSES(axf_scatter(T("[6,7]"), AXF_MAX, T("int8 [0,-1]"), 300, AXF_WITH(.out = T("(300) 9"))),
            AXF_ERROR_INDEX, "axf_scatter: index -1 is out of range for length 300");
    REFUSES(axf_segment_sum(T("[6,7]"), T("int8 [0,5]"), 3, AXF_WITH(.where = T("bool [1,0]"))),
            AXF_ERROR_INDEX, "index 5");
    REFUSES(axf_gather(T("[6,7]"), T("int16 [0,-2]"), AXF_WITH(.out = T("(2) 9"))), AXF_ERROR_INDEX,
            "axf_gather: index -2 is out of range for length 2");
    REFUSES(axf_gather(T("[6,7]"), T("uint64 [2^63]"), NULL), AXF_ERROR_INDEX,
            "index 9223372036854775808 is");
    REFUSES(axf_gather(T("(0)"), T("int8 [0]"), NULL), AXF_ERROR_INDEX,
            "index 0 is out of range for length 0");
    REFUSES(axf_gather(T("(2,0)"), T("int8 [2]"), NULL), AXF_ERROR_INDEX, "index 2");
}

TEST(indices_are_checked_at_the_edge_of_each_width) {
    static const int64_t lengths[] = {255, 256, 65535, 65536, UINT32_MAX, (int64_t)UINT32_MAX + 1};
    for (size_t at = 0; at < sizeof lengths / sizeof *lengths; at++) {
        int64_t length = lengths[at];
        int64_t places[] = {length - 1, length, (int64_t)1 << 40};
        axf_tensor *indices = axf_from_data(device, AXF_INT64, AXF_SHAPE(3), places);
        axf_tensor *x = length <= 65536 ? axf_arange(device, AXF_INT64, 0, (double)length, 1)
                                        : axf_broadcast_to(axf_slice(indices, 0, 0, 1, 1), AXF_SHAPE(length));
        axf_tensor *last = axf_slice(indices, 0, 0, 1, 1);
        SAME(axf_gather(x, last, NULL), last);
        FAILS(axf_gather(x, axf_slice(indices, 0, 0, 2, 1), NULL), AXF_ERROR_INDEX, "is out of range");
        FAILS(axf_gather(x, axf_slice(indices, 0, 2, 3, 1), NULL), AXF_ERROR_INDEX, "index 1099511627776 is");
    }
}

TEST(a_long_gather_checks_every_piece) {
    enum { COUNT = 300007 };
    axf_tensor *x = axf_arange(device, AXF_INT32, 0, COUNT, 1);
    axf_tensor *indices = axf_arange(device, AXF_INT64, COUNT - 1, -1, -1);
    SAME(axf_gather(x, indices, NULL), axf_slice(x, 0, COUNT - 1, INT64_MIN, -1));
    SAME(axf_gather(x, axf_slice(indices, 0, COUNT - 1, INT64_MIN, -1), NULL), x);
    static const int64_t places[] = {0, 32767, 32768, COUNT - 1};
    for (size_t at = 0; at < sizeof places / sizeof *places; at++) {
        axf_tensor *bad = axf_copy(indices, NULL);
        OK(axf_accumulate(axf_slice(bad, 0, places[at], places[at] + 1, 1), AXF_COPY, axf_scalar_int(-5),
                          NULL));
        FAILS(axf_gather(x, bad, NULL), AXF_ERROR_INDEX,
              "axf_gather: index -5 is out of range for length 300007");
    }
    FAILS(axf_gather(axf_slice(x, 0, 1, COUNT, 1), indices, NULL), AXF_ERROR_INDEX,
          "index 300006 is out of range");
}

TEST(broadcast_indices_stay_small) {
    axf_tensor *ids = axf_broadcast_to(T("int8 [[1],[0],[1]]"), AXF_SHAPE(3, 2));
    GIVES(axf_segment_sum(T("[[0,1],[2,3],[4,5]]"), ids, 2, OUT), "[[2,3],[4,6]]");
    axf_tensor *endless = axf_broadcast_to(T("int8 [1]"), AXF_SHAPE((int64_t)1 << 50));
    CHECK(axf_size_of(axf_gather(T("(2,0)"), endless, NULL)) == 0);
    FAILS(axf_gather(T("(1,0)"), endless, NULL), AXF_ERROR_INDEX, "index 1 is out of range for length 1");
}

TEST(gradients_follow_the_indices_as_they_were_in_the_call) {
    axf_tensor *indices = T("int64 [1,1]");
    axf_tensor *x = axf_trace(T("[1,2]"));
    axf_tensor *both = axf_add(axf_gather(x, indices, NULL), axf_segment_sum(x, indices, 2, NULL), NULL);
    axf_tensor *loss = axf_sum(both, AXF_WITH(.weights = T("[1,10]")));
    OK(axf_accumulate(indices, AXF_COPY, axf_scalar_int(1000000000), NULL));
    OK(axf_backward(loss));
    HOLDS(axf_grad(x), "[10,21]");
}

TEST(indices_that_do_not_fit) {
    REFUSES(axf_gather(T(GRID), T("[0]"), NULL), AXF_ERROR_DTYPE, "indices must be integers, not float32");
    REFUSES(axf_gather(T(GRID), T("bool [0]"), NULL), AXF_ERROR_DTYPE, "indices must be integers, not bool");
    REFUSES(axf_gather(T(GRID), T("int8 0"), NULL), AXF_ERROR_SHAPE, "indices of shape () have neither");
    REFUSES(axf_gather(T(GRID), T("int8 [[0,0]]"), NULL), AXF_ERROR_SHAPE, "(1, 2) do not fit axis 0");
    REFUSES(axf_gather(T("1"), T("int8 [0]"), NULL), AXF_ERROR_AXIS, "shape () has no axis to index");
    REFUSES(axf_gather(T("[1]"), T("int8 [0]"), AXF_WITH(.out = T("float64 [9]"))), AXF_ERROR_DTYPE,
            "out has dtype float64, not float32");
    REFUSES(axf_segment_sum(T(GRID), T("int8 [0,0,0]"), 1, NULL), AXF_ERROR_SHAPE, "(3,) do not fit axis 0");
    REFUSES(axf_segment_sum(T(GRID), T("int8 (2,2) 0"), 1, NULL), AXF_ERROR_SHAPE, "(2, 2) do not fit");
    REFUSES(axf_segment_sum(T(GRID), T("int8 [0,0]"), -1, NULL), AXF_ERROR_SHAPE,
            "the length -1 is negative");
    REFUSES(axf_scatter(T(GRID), AXF_MUL, T("int8 [0,0]"), 1, NULL), AXF_ERROR_ARGUMENT,
            "none of add, min and max");
}
