/* The elementary functions and activations: special values, tails, dtypes and gradients. tests/mpfr measures their errors. */
#include "support/rows.h"

typedef axf_tensor *function(const axf_tensor *x, const axf_options *options);

static const struct {
    function *call;
    double x, value, slope;
} points[] = {
    {axf_sin, 1e22F, -0.734081532, 0.679061337},
    {axf_expm1, 1e-20, 1e-20, 1},
    {axf_erfc, 9, 4.13703175e-37, -7.49207343e-36},
    {axf_asinh, -1e-30, -1e-30, 1},
    {axf_acosh, 1 + 0x1p-23, 4.88281245e-4, 2047.99994},
    {axf_sigmoid, 40, 1, 4.24835426e-18},
    {axf_sigmoid, -80, 1.80485139e-35, 1.80485139e-35},
    {axf_silu, -80, -1.44388111e-33, -1.42583260e-33},
    {axf_softplus, -80, 1.80485139e-35, 1.80485139e-35},
    {axf_softplus, 1000, 1000, 1},
    {axf_gelu, -7, -8.95868781e-12, -6.26632303e-11},
    {axf_gelu, -10, -7.61985302e-23, -7.61840010e-22},
    {axf_gelu_tanh, -9, -1.33645959e-28, -2.51573529e-27},
    {axf_tan, 0.5, 0.54630249, 1.29844641},
    {axf_asin, 0.5, 0.523598776, 1.15470054},
    {axf_acos, 0.5, 1.04719755, -1.15470054},
    {axf_atan, 0.5, 0.463647609, 0.8},
    {axf_sinh, 0.5, 0.521095305, 1.12762597},
    {axf_cosh, 0.5, 1.12762597, 0.521095305},
    {axf_atanh, 0.5, 0.549306144, 1.33333333},
    {axf_erf, 0.5, 0.520499878, 0.878782579},
};

TEST(values_and_gradients_keep_their_digits_in_the_tails_too) {
    for (size_t at = 0; at < COUNT_OF(points); at++) {
        set_context("row %zu", at);
        axf_tensor *x = axf_trace(axf_full(device, AXF_FLOAT32, AXF_SHAPE(1), points[at].x));
        axf_tensor *y = points[at].call(x, NULL);
        OK(axf_backward(axf_sum(y, NULL)));
        CHECK(fabs(item_of(y) / points[at].value - 1) < 1e-6);
        CHECK(fabs(item_of(axf_grad(x)) / points[at].slope - 1) < 1e-6);
    }
    GIVES(axf_sigmoid(T("[-100]"), OUT), "[3.8e-44]");
}

TEST(activations_have_their_limits_at_the_ends) {
#define ENDS "[-inf,-3e38,-0,0,3e38,inf,nan]"
    GIVES(axf_relu(T(ENDS), OUT), "[0,0,0,0,3e38,inf,nan]");
    GIVES(axf_sigmoid(T(ENDS), OUT), "[0,0,0.5,0.5,1,1,nan]");
    GIVES(axf_softplus(T(ENDS), OUT), "[0,0,0.69314718,0.69314718,3e38,inf,nan]");
    GIVES(axf_silu(T(ENDS), OUT), "[-0,-0,-0,0,3e38,inf,nan]");
    GIVES(axf_gelu(T(ENDS), OUT), "[-0,-0,-0,0,3e38,inf,nan]");
    GIVES(axf_gelu_tanh(T(ENDS), OUT), "[-0,-0,-0,0,3e38,inf,nan]");
    GRADIENT("[-1,0,2]", axf_relu(x, NULL), "[0,0,1]");
    GRADIENT("[0,3e38,inf]", axf_gelu(x, NULL), "[0.5,1,1]");
    GRADIENT("[0,3e38,inf]", axf_gelu_tanh(x, NULL), "[0.5,1,1]");
    GRADIENT("[-inf,0,inf]", axf_sigmoid(x, NULL), "[0,0.25,0]");
}

TEST(logarithms_of_whole_powers_are_exact) {
    GIVES(axf_log2(T("[2^-149,0.5,1,8,2^127]"), OUT), "[-149,-1,0,3,127]");
    GIVES(axf_log10(T("[1,10,1000,1e10]"), OUT), "[0,1,3,10]");
    GIVES(axf_log10(T("float64 [1,100,1e15,1e22]"), OUT), "float64 [0,2,15,22]");
}

TEST(atan2_knows_the_signs_of_zeros) {
    GIVES(axf_atan2(T("[0,-0,0,-0,inf,-1]"), T("[0,0,-0,-1,-inf,0]"), OUT),
          "[0,-0,3.14159265,-3.14159265,2.35619449,-1.57079633]");
    GIVES(axf_atan2(T("int8 [0]"), T("int8 [-1]"), OUT), "float64 [3.141592653589793]");
    GRADIENT("[0,0,0]", axf_atan2(x, T("[0,2,2^100]"), NULL), "[0,0.5,2^-100]");
    GRADIENT("[0,0]", axf_atan2(T("[2^-100,-4]"), x, NULL), "[-2^100,0.25]");
}

TEST(division_rounds_down_as_in_python) {
    axf_tensor *a = T("float64 [7,-7,7,-7,1,-0,1e300]"), *b = T("float64 [2,2,-2,-2,0.1,3,7]");
    GIVES(axf_floor_divide(a, b, OUT), "float64 [3,-4,-4,3,9,-0,1.4285714285714286e299]");
    GIVES(axf_remainder(a, b, OUT), "float64 [1,1,-1,-1,0.09999999999999995,0,1]");
    a = T("[inf,1,1,-1,0]"), b = T("[2,0,-inf,-inf,0]");
    GIVES(axf_floor_divide(a, b, OUT), "[inf,inf,-0,0,nan]");
    GIVES(axf_remainder(a, b, OUT), "[nan,nan,-inf,-1,nan]");
    a = T("int64 [7,-7,7,-6,5,-9223372036854775808]"), b = T("int64 [2,2,-2,3,0,-1]");
    GIVES(axf_floor_divide(a, b, OUT), "int64 [3,-4,-4,-2,0,-9223372036854775808]");
    GIVES(axf_remainder(a, b, OUT), "int64 [1,1,-1,0,0,0]");
    GIVES(axf_floor_divide(T("uint64 [18446744073709551615]"), T("uint64 [2]"), OUT),
          "uint64 [9223372036854775807]");
    GRADIENT("[2,-2]", axf_remainder(S(7), x, NULL), "[-3,4]");
}

TEST(hypot_and_logaddexp_do_not_overflow_early) {
    GIVES(axf_hypot(T("[2^127,2^-149,nan,0]"), T("[2^100,0,-inf,-0]"), OUT), "[2^127,2^-149,inf,0]");
    GIVES(axf_logaddexp(T("[3e38,-inf,inf,-inf,nan,0]"), T("[3e38,-inf,inf,2,inf,0]"), OUT),
          "[3e38,-inf,inf,2,nan,0.69314718]");
    GRADIENT("[0,3]", axf_hypot(x, T("[0,4]"), NULL), "[0,0.6]");
    GRADIENT("[-inf,200]", axf_logaddexp(x, T("[-inf,0]"), NULL), "[0.5,1]");
}

TEST(functions_of_bits_see_the_sign_of_a_nan_and_steps_do_not) {
    axf_tensor *signs =
        axf_from_data(device, AXF_FLOAT16, AXF_SHAPE(4), (uint16_t[]){0xfe00, 0x7e00, 0x8000, 0});
    GIVES(axf_signbit(signs, OUT), "bool [1,0,1,0]");
    GIVES(axf_copysign(S(-2), signs, OUT), "float16 [-2,2,-2,2]");
    GIVES(axf_apply(S(-2), AXF_MAP(AXF_STEP(AXF_COPYSIGN, .a = signs)), OUT), "float16 [2,2,-2,2]");
    GIVES(axf_copysign(T("[1,0]"), S(-0.0), OUT), "[-1,-0]");
    GIVES(axf_signbit(T("uint64 [18446744073709551615]"), OUT), "bool [0]");
    GRADIENT("[1,-1]", axf_copysign(x, T("[-0,-3]"), NULL), "[-1,1]");
}

TEST(nextafter_moves_by_one_place_of_the_dtype) {
    GIVES(axf_nextafter(T("[0,-0,-2^-149,inf,inf,1,nan]"), T("[-1,0,1,0,inf,nan,1]"), OUT),
          "[-2^-149,0,-0,3.40282347e38,inf,nan,nan]");
    GIVES(axf_nextafter(T("float16 [1,65504,-2]"), S(INFINITY), OUT),
          "float16 [1.0009765625,inf,-1.9990234375]");
    GIVES(axf_nextafter(T("bfloat16 [1]"), S(0), OUT), "bfloat16 [0.99609375]");
    GIVES(axf_nextafter(T("int8 [0]"), T("int8 [1]"), OUT), "float64 [2^-1074]");
}

TEST(fma_rounds_once) {
    GIVES(axf_fma(T("[1.000244140625]"), T("[1.000244140625]"), T("[-1.00048828125]"), OUT), "[2^-24]");
    GIVES(axf_fma(T("[3e38,-0]"), S(2), T("[-3e38,-0]"), OUT), "[3e38,-0]");
    GIVES(axf_fma(T("int8 [3,100]"), T("int8 [-4,2]"), axf_scalar_int(1), OUT), "int8 [-11,-55]");
    REFUSES(axf_fma(T("[1]"), T("[1]"), NULL, OUT), AXF_ERROR_ARGUMENT, "NULL");
}

TEST(integers_give_floats_but_for_relu) {
    GIVES(axf_cos(T("int8 [0]"), OUT), "float16 [1]");
    GIVES(axf_gelu(T("int32 [100]"), OUT), "float64 [100]");
    GIVES(axf_relu(T("int8 [-128,0,127]"), OUT), "int8 [0,0,127]");
    GIVES(axf_relu(T("uint64 [18446744073709551615]"), OUT), "uint64 [18446744073709551615]");
    REFUSES(axf_sin(T("[1]"), AXF_WITH(.dtype = AXF_INT32)), AXF_ERROR_DTYPE, "sin needs a float");
}

/* Vectors take huge angles apart from the others. */
TEST(an_angle_does_not_depend_on_its_neighbours) {
    function *const functions[] = {axf_sin, axf_cos, axf_tan};
    for (axf_dtype dtype = AXF_FLOAT32; dtype <= AXF_FLOAT64; dtype++) {
        axf_tensor *small = axf_normal(device, dtype, AXF_SHAPE(1000), 1);
        axf_tensor *huge = axf_mul(small, S(1e30), NULL), *is_rare = axf_greater(small, S(2.5), NULL);
        for (size_t at = 0; at < COUNT_OF(functions); at++)
            SAME(functions[at](axf_where(is_rare, huge, small, NULL), NULL),
                 axf_where(is_rare, functions[at](huge, NULL), functions[at](small, NULL), NULL));
    }
}
