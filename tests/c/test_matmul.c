/* Matrix products, held to the order rule as written here in plain C. */
#include "support/rows.h"

#include <axfold/layers.h>

#define A "[[1,2,3],[4,5,6]]"
#define FUSED AXF_WITH(.order = AXF_ORDER_FUSED)

TEST(shapes_are_numpys) {
    GIVES(axf_matmul(T(A), axf_transpose(T(A)), OUT), "[[14,32],[32,77]]");
    GIVES(axf_matmul(T(A), T("[1,0,-1]"), OUT), "[-2,-2]");
    GIVES(axf_matmul(T("[1,10]"), T(A), OUT), "[41,52,63]");
    GIVES(axf_matmul(T("[1,2]"), T("[3,4]"), OUT), "11");
    GIVES(axf_matmul(T("[1,10]"), T("[" A ",[[0,0,0],[1,1,1]]]"), OUT), "[[41,52,63],[10,10,10]]");
    GIVES(axf_matmul(T("(2,1,1,2) 1,2,3,4"), T("(3,2,1) 1,0,0,1,1,1"), OUT), "(2,3,1,1) 1,2,3,3,4,7");
    GIVES(axf_matmul(T("int8 [[100,100]]"), T("int8 [[1],[1]]"), WITH(.dtype = AXF_INT32)), "int32 [[200]]");
    GIVES(axf_matmul(T("[2^24,1,1,1,1,1,1]"), T("(7) 1"), WITH(.order = AXF_ORDER_EXACT)), "16777222");
    for (axf_order order = AXF_ORDER_TREE; order <= AXF_ORDER_FUSED; order++)
        GIVES(axf_matmul(T(A), axf_transpose(T(A)),
                         AXF_WITH(.order = order, .out = T("(2,2) 100"), .accumulate = 1)),
              "[[114,132],[132,177]]");
}

static float tree_of_products(const float *row, const float *column, int64_t column_stride, int64_t count) {
    if (count == 1)
        return *row * *column;
    int64_t half = 1;
    while (2 * half < count)
        half *= 2;
    return tree_of_products(row, column, column_stride, half) +
           tree_of_products(row + half, column + half * column_stride, column_stride, count - half);
}

static float tree_of_chains(const float *row, const float *column, int64_t column_stride, int64_t count) {
    if (count <= 128) {
        float sum = 0;
        for (int64_t at = 0; at < count; at++)
            sum = fmaf(row[at], column[at * column_stride], sum);
        return sum;
    }
    int64_t half = 128;
    while (2 * half < count)
        half *= 2;
    return tree_of_chains(row, column, column_stride, half) +
           tree_of_chains(row + half, column + half * column_stride, column_stride, count - half);
}

typedef float dot(const float *row, const float *column, int64_t column_stride, int64_t count);

static axf_tensor *by_the_rule(dot *rule, const axf_tensor *a, const axf_tensor *b) {
    const int64_t m = axf_shape_of(a).items[0], k = axf_shape_of(a).items[1], n = axf_shape_of(b).items[1];
    const float *left = elements_of(a, AXF_FLOAT32);
    const float *right = elements_of(b, AXF_FLOAT32);
    float *product = elements_of(axf_zeros(device, AXF_FLOAT32, AXF_SHAPE(m, n)), AXF_FLOAT32);
    for (int64_t at = 0; at < m * n; at++)
        product[at] = rule(left + at / n * k, right + at % n, n, k);
    return axf_from_data(device, AXF_FLOAT32, AXF_SHAPE(m, n), product);
}

static axf_tensor *matrix(int64_t rows, int64_t columns, bool transposed, uint64_t seed) {
    return transposed ? axf_transpose(matrix(columns, rows, false, seed))
                      : axf_normal(device, AXF_FLOAT32, AXF_SHAPE(rows, columns), seed);
}

TEST(tree_and_fused_order_have_their_rules_bits_and_any_order_is_near) {
    static const int64_t sizes[][3] = {{1, 300, 1}, {5, 1, 7},    {2, 3, 2},      {17, 33, 19},
                                       {1, 70, 40}, {9, 1030, 5}, {130, 270, 150}};
    for (size_t at = 0; at < COUNT_OF(sizes) - device_is_slow(); at++)
        for (int transposed = 0; transposed < 4; transposed++) {
            int64_t m = sizes[at][0], k = sizes[at][1], n = sizes[at][2];
            set_context("%d by %d by %d, transposed %d", (int)m, (int)k, (int)n, transposed);
            axf_tensor *a = matrix(m, k, transposed & 1, 1);
            axf_tensor *b = matrix(k, n, transposed & 2, 2);
            axf_tensor *expected = by_the_rule(tree_of_products, a, b);
            SAME(axf_matmul(a, b, NULL), expected);
            SAME(axf_matmul(a, b, FUSED), by_the_rule(tree_of_chains, a, b));
            axf_tensor *error = axf_sub(axf_matmul(a, b, AXF_WITH(.order = AXF_ORDER_ANY)), expected, NULL);
            axf_tensor *scale = axf_matmul(axf_abs(a, NULL), axf_abs(b, NULL), NULL);
            CHECK(item_of(axf_vector_norm(axf_div(error, scale, NULL), INFINITY, NULL)) <=
                  (double)k * 0x1p-23);
        }
}

TEST(fused_order_rounds_no_product) {
#define NEAR_ONE "1.000244140625"
    GIVES(axf_matmul(T("[" NEAR_ONE "," NEAR_ONE "]"), T("[" NEAR_ONE ",-" NEAR_ONE "]"), OUT), "0");
    GIVES(axf_matmul(T("[" NEAR_ONE "," NEAR_ONE "]"), T("[" NEAR_ONE ",-" NEAR_ONE "]"),
                     WITH(.order = AXF_ORDER_FUSED)),
          "-5.9604644775390625e-8");
    GIVES(axf_matmul(T("[2^-100]"), T("[-1e-30]"), WITH(.order = AXF_ORDER_FUSED)), "0");
    GIVES(axf_matmul(T("int8 [[100,100]]"), T("int8 [[1],[1]]"),
                     WITH(.dtype = AXF_INT32, .order = AXF_ORDER_FUSED)),
          "int32 [[200]]");
}

TEST(linear_adds_its_bias_to_the_finished_sum) {
    GIVES(axf_linear(T(A), T("[[1,0,0],[1,1,1]]"), T("[10,20]"), OUT), "[[11,26],[14,35]]");
    GIVES(axf_linear(T("[1,2,3]"), T(A), NULL, OUT), "[14,32]");
    GIVES(axf_linear(T("[2^24,1,1]"), T("[[1,1,1]]"), T("[-16777216]"), OUT), "[0]");
    GIVES(axf_linear(T("float16 [2048,1]"), T("float16 [[1,1]]"), T("float16 [1]"), OUT), "float16 [2050]");
    GIVES(axf_linear(T("[1,2]"), T("[[1,1]]"), T("float64 [0.1]"), OUT), "float64 [3.1]");
    GIVES(axf_linear(T("(2,0)"), T("(3,0)"), T("[1,-0,3]"), OUT), "[[1,0,3],[1,0,3]]");
    REFUSES(axf_linear(T(A), T("[[1,2]]"), NULL, NULL), AXF_ERROR_SHAPE, "(1, 2)");
    REFUSES(axf_linear(T(A), T("[1,2,3]"), NULL, NULL), AXF_ERROR_SHAPE, "(3,)");
    REFUSES(axf_linear(T(A), T(A), T("[1,2,3]"), NULL), AXF_ERROR_SHAPE, "bias");
    REFUSES(axf_linear(T("int8 [1]"), T("int8 [[1]]"), NULL, NULL), AXF_ERROR_DTYPE, "int8");
    axf_tensor *bias = T("[10,20]");
    SAME(axf_linear(T("[1,2,3]"), T(A), bias, AXF_WITH(.out = axf_flip(bias, AXF_AXES(0)))), T("[24,52]"));
}

TEST(gradients_of_fused_products_are_fused_products) {
    axf_tensor *x = matrix(130, 3, false, 1), *weight = matrix(140, 3, false, 2),
               *g = matrix(130, 140, false, 3);
    for (int is_linear = 0; is_linear < 2; is_linear++) {
        axf_tensor *inputs[] = {axf_trace(axf_reshape(x, AXF_SHAPE(2, 65, 3))), axf_trace(weight),
                                axf_trace(axf_zeros(device, AXF_FLOAT32, AXF_SHAPE(140)))};
        axf_tensor *y =
            is_linear ? axf_linear(inputs[0], inputs[1], inputs[2], NULL)
                      : axf_add(axf_matmul(inputs[0], axf_transpose(inputs[1]), FUSED), inputs[2], NULL);
        CHECK(axf_backward_from(y, axf_reshape(g, AXF_SHAPE(2, 65, 140))) == AXF_OK);
        SAME(axf_reshape(axf_grad(inputs[0]), AXF_SHAPE(130, 3)), by_the_rule(tree_of_chains, g, weight));
        SAME(axf_grad(inputs[1]), by_the_rule(tree_of_chains, axf_transpose(g), x));
        SAME(axf_grad(inputs[2]), axf_sum(g, AXF_WITH(AXES(0))));
    }
}
