/* Sorts and quantiles: the cases that docs/numerics.md settles. */
#include "support/rows.h"

#include <axfold/order.h>

TEST(a_sort_is_stable_and_keeps_its_bits) {
    axf_tensor *x = T("[0,nan,-0,2,-inf,2]");
    const axf_options *skipping = AXF_WITH(.skip_nan = 1);
    HOLDS(axf_sort(x, 0, NULL), "[-inf,0,-0,2,2,nan]");
    HOLDS(axf_sort(x, 1, skipping), "[2,2,0,-0,-inf,nan]");
    HOLDS(axf_argsort(x, 1, NULL), "int64 [1,3,5,0,2,4]");
    HOLDS(axf_top_k(x, 2, 1, NULL), "[nan,2]");
    HOLDS(axf_top_k_indices(x, 2, 1, skipping), "int64 [3,5]");
    HOLDS(axf_top_k_indices(x, 2, 0, NULL), "int64 [4,0]");
}

TEST(a_quantile_never_overflows) {
    HOLDS(axf_quantile(T("float64 [7,inf,-inf,1,3]"), T("[0.25,0.75,0.875]"), AXF_QUANTILE_LINEAR, NULL),
          "float64 [1,7,inf]");
    HOLDS(axf_median(T("[3e38,3e38]"), NULL), "3e38");
    HOLDS(axf_median(T("int64 [4611686018427387904,4611686018427387904]"), NULL),
          "float64 4611686018427387904");
}

TEST(positions_are_the_quantiles_of_the_places) {
    axf_tensor *q = T("float64 [0,0.25,0.5,0.875,1]"), *places = axf_arange(device, AXF_FLOAT64, 0, 6, 1);
    for (axf_quantile_method method = 0; method <= AXF_QUANTILE_NORMAL_UNBIASED; method++)
        SAME(axf_quantile_positions(device, 6, q, method), axf_quantile(places, q, method, NULL));
    HOLDS(axf_quantile_positions(device, (int64_t)1 << 40, S(0.5), AXF_QUANTILE_LINEAR),
          "float64 [549755813887.5]");
    FAILS(axf_quantile_positions(device, 0, q, AXF_QUANTILE_LINEAR), AXF_ERROR_ARGUMENT, "not 0");
    FAILS(axf_quantile_positions(device, 6, q, 13), AXF_ERROR_ARGUMENT, "13 is not a method");
    FAILS(axf_quantile_positions(device, 6, NULL, AXF_QUANTILE_LINEAR), AXF_ERROR_ARGUMENT, "NULL");
}

TEST(nan_propagates_unless_it_is_skipped) {
    axf_tensor *x = T("[[1,nan,2],[nan,nan,nan],[5,3,4]]");
    HOLDS(axf_median(x, AXF_WITH(AXES(1))), "[nan,nan,4]");
    HOLDS(axf_median(x, AXF_WITH(AXES(1), .skip_nan = 1)), "[1.5,nan,4]");
}

TEST(the_neighbours_share_the_gradient) {
    axf_tensor *x = axf_trace(T("[9,1,5,3]")), *q = axf_trace(T("0.75"));
    OK(axf_backward(axf_quantile(x, q, AXF_QUANTILE_LINEAR, NULL)));
    HOLDS(axf_grad(x), "[0.25,0,0.75,0]");
    HOLDS(axf_grad(q), "12");
}

TEST_ONCE(bad_arguments_are_refused) {
    axf_tensor *x = T("[1,2]");
    FAILS(axf_top_k(x, 3, 1, NULL), AXF_ERROR_ARGUMENT, "k is 3, and the axis has 2 elements");
    FAILS(axf_quantile(x, S(-0.5), AXF_QUANTILE_LINEAR, NULL), AXF_ERROR_ARGUMENT, "not -0.5");
    FAILS(axf_quantile(x, S(0.5), 13, NULL), AXF_ERROR_ARGUMENT, "13 is not a method");
    FAILS(axf_quantile(x, NULL, AXF_QUANTILE_LINEAR, NULL), AXF_ERROR_ARGUMENT, "NULL");
}
