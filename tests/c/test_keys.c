/* indexing.h and arrays.h by worked cases. tests/python has them beside NumPy. */
#include "support/rows.h"

#include <axfold/arrays.h>
#include <axfold/indexing.h>

#define X T("[[1,2,3],[4,5,6]]")

TEST(keys_pick) {
    HOLDS(axf_index(X, AXF_KEYS(AXF_AT(-1), AXF_NEW_AXIS, AXF_RANGE(INT64_MAX, INT64_MIN, -2))), "[[6,4]]");
    HOLDS(axf_index(X, AXF_KEYS(AXF_ELLIPSIS, AXF_BY(T("int8 [-1,0]")))), "[[3,1],[6,4]]");
    HOLDS(axf_index(scrambled(X), AXF_KEYS(AXF_BY(T("int64 [[1],[0]]")), AXF_BY(T("uint8 [2,0]")))),
          "[[6,4],[3,1]]");
    HOLDS(axf_index(scrambled(X), AXF_KEYS(AXF_BY(T("bool [[0,1,0],[1,0,1]]")))), "[2,4,6]");
    HOLDS(axf_index(X, AXF_KEYS(AXF_NEW_AXIS, AXF_AT(0), AXF_BY(T("int32 [0,1]")))), "[[1,2]]");
    HOLDS(axf_index(X, AXF_KEYS(AXF_NEW_AXIS, AXF_AT(0), AXF_ELLIPSIS, AXF_BY(T("int32 [0,1]")))),
          "[[1],[2]]");
    HOLDS(axf_nonzero(T("[[0,nan],[-0,2]]")), "int64 [[0,1],[1,1]]");
    GRADIENT("[[1,2],[3,4]]", axf_index(x, AXF_KEYS(AXF_BY(T("int32 [1,1,0]")), AXF_BY(T("int32 [0,0,1]")))),
             "[[0,1],[2,0]]");
}

TEST(the_last_of_repeated_indices_wins) {
    axf_tensor *x = scrambled(X);
    OK(axf_assign(x, AXF_KEYS(AXF_WHOLE_AXIS, AXF_BY(T("int32 [0,2,-3]"))), T("int8 [7,8,9]")));
    HOLDS(x, "[[9,2,8],[9,5,8]]");
    OK(axf_assign(x, AXF_KEYS(AXF_BY(axf_greater(x, S(7), NULL))), S(-0.0)));
    HOLDS(x, "[[-0,2,-0],[-0,5,-0]]");
    HOLDS(axf_put(x, T("int32 [1]"), axf_index(x, AXF_KEYS(AXF_AT(0))), AXF_WITH(AXES(0))),
          "[[-0,2,-0],[-0,2,-0]]");
}

TEST(bad_keys_are_refused) {
    REFUSES(axf_assign(X, AXF_KEYS(AXF_BY(T("int32 [0,-3]"))), S(0)), AXF_ERROR_INDEX,
            "axf_assign: index -3 is out of range");
    REFUSES(axf_assign(X, AXF_KEYS(AXF_AT(0)), axf_trace(T("1"))), AXF_ERROR_GRADIENT, "not recorded");
    FAILS(axf_assign(X, AXF_KEYS(AXF_AT(0)), NULL), AXF_ERROR_ARGUMENT, "NULL");
    FAILS(axf_assign(axf_broadcast_to(T("1"), AXF_SHAPE(2)), AXF_KEYS(AXF_BY(T("int8 [0]"))), S(0)),
          AXF_ERROR_ARGUMENT, "overlaps itself");
    FAILS(axf_index(X, AXF_KEYS({.kind = 9})), AXF_ERROR_ARGUMENT, "unknown kind 9");
    FAILS(axf_index(X, AXF_KEYS({.kind = AXF_KEY_ELLIPSIS, .reserved = 5})), AXF_ERROR_ARGUMENT,
          "has 5 in `reserved`");
    FAILS(axf_index(X, AXF_KEYS(AXF_BY(NULL))), AXF_ERROR_ARGUMENT, "NULL");
    FAILS(axf_index(X, ((axf_keys){NULL, 2})), AXF_ERROR_ARGUMENT, "no list of 2 keys");
    FAILS(axf_index(X, AXF_KEYS(AXF_RANGE(0, 1, 0))), AXF_ERROR_ARGUMENT, "axf_index: the step is 0");
    FAILS(axf_index(X, AXF_KEYS(AXF_BY(axf_error(AXF_ERROR_IO, "earlier")))), AXF_ERROR_IO, "earlier");
}

TEST(arrays_are_made_and_arranged) {
    HOLDS(axf_eye(device, AXF_INT8, 2, 3, 1), "int8 [[0,1,0],[0,0,1]]");
    HOLDS(axf_linspace(device, AXF_FLOAT32, 1, 2, 4, 0), "[1,1.25,1.5,1.75]");
    HOLDS(axf_tril(T("(2,3) nan"), 0), "[[nan,0,0],[nan,nan,0]]");
    HOLDS(axf_triu(X, 1), "[[0,2,3],[0,0,6]]");
    HOLDS(axf_repeat(T("[1,2]"), axf_scalar_int(2), NULL), "[1,1,2,2]");
    HOLDS(axf_repeat(X, T("uint8 [0,2,1]"), AXF_WITH(AXES(1))), "[[2,2,3],[5,5,6]]");
    HOLDS(axf_vecdot(X, T("[1,0,2]"), NULL), "[7,16]");
    FAILS(axf_repeat(X, S(1.5), NULL), AXF_ERROR_DTYPE, "repeats must be integers");
}

TEST(searches) {
    HOLDS(axf_searchsorted(T("[1,2,2,nan]"), T("[2,nan,inf]"), AXF_SIDE_LEFT, NULL), "int64 [1,3,3]");
    HOLDS(axf_searchsorted(T("[1,2,2,nan]"), T("[2,nan,inf]"), AXF_SIDE_RIGHT, NULL), "int64 [3,4,3]");
    const axf_tensor *with_sign = T("int64 [-1,4611686018427387904,4611686018427387905]");
    const axf_tensor *without = T("uint64 [4611686018427387904,4611686018427387905,18446744073709551615]");
    HOLDS(axf_searchsorted(with_sign, without, AXF_SIDE_LEFT, NULL), "int64 [1,2,3]");
    HOLDS(axf_searchsorted(without, with_sign, AXF_SIDE_RIGHT, NULL), "int64 [0,1,2]");
    FAILS(axf_searchsorted(T("[1]"), S(1), 2, NULL), AXF_ERROR_ARGUMENT, "side 2");
    HOLDS(axf_isin(T("[0,nan,1]"), T("[nan,-0]"), 0), "bool [1,0,0]");
    HOLDS(axf_unique_values(T("[nan,-0,0,nan]")), "[-0,nan,nan]");

    axf_tensor *indices, *inverse, *counts;
    HOLDS(axf_unique_all(T("int16 [[5,3],[5,5]]"), &indices, &inverse, &counts), "int16 [3,5]");
    HOLDS(indices, "int64 [1,0]");
    HOLDS(inverse, "int64 [[1,0],[1,1]]");
    HOLDS(counts, "int64 [1,3]");
    FAILS(axf_unique_all(NULL, &indices, &inverse, &counts), AXF_ERROR_ARGUMENT, "NULL");
    FAILS(counts, AXF_ERROR_ARGUMENT, "NULL");
}
