/* Convolution, pooling and resampling: worked values and gradients, and what they refuse. */
#include "support/rows.h"

#include <axfold/layers.h>

#define SIGNAL "[[[1,2,3,4,5]]]"
#define IMAGE "(1,1,3,3) 1,2,3,4,5,6,7,8,9"
#define PAIR "[[[1,10]]]"
#define NONE AXF_USUAL
#define N AXF_INTS

static axf_tensor *correlate(const axf_tensor *x, const axf_tensor *weight, const axf_options *options) {
    return axf_conv(x, weight, NULL, NONE, NONE, NONE, 1, options);
}

static axf_tensor *resize(const axf_tensor *x, axf_ints size, axf_resampling method,
                          const axf_options *options) {
    return axf_resample(x, size, method, 0, 0, NULL, options);
}

TEST(a_convolution_slides_its_filters) {
    GIVES(correlate(T(SIGNAL), T(PAIR), OUT), "[[[21,32,43,54]]]");
    GIVES(axf_conv(T(SIGNAL), T(PAIR), T("[100]"), N(2), N(1), NONE, 1, OUT), "[[[110,132,154]]]");
    GIVES(axf_conv(T(SIGNAL), T(PAIR), NULL, NONE, N(2, 0), N(2), 1, OUT), "[[[10,20,31,42,53]]]");
    GIVES(correlate(T(IMAGE), T("(1,1,2,2) 1,0,0,10"), OUT), "(1,1,2,2) 51,62,84,95");
    GIVES(axf_conv(T("(1,2,2) 1,2,3,4"), T("(2,1,1) 2,10"), NULL, NONE, NONE, NONE, 2, OUT),
          "(1,2,2) 2,4,30,40");
    GIVES(
        correlate(T("[[[1.000244140625,1.000244140625]]]"), T("[[[1.000244140625,-1.000244140625]]]"), NULL),
        "[[[-2^-24]]]");
    GIVES(correlate(T("float16 " SIGNAL), T("float64 " PAIR), OUT), "float64 [[[21,32,43,54]]]");
}

TEST(padding_is_zeros_that_are_multiplied_and_no_channels_leave_the_bias) {
    GIVES(axf_conv(T("[[[1,2]]]"), T("[[[inf,1]]]"), NULL, NONE, N(1, 0), NONE, 1, OUT), "[[[nan,inf]]]");
    GIVES(axf_conv(T("(1,0,3) 0"), T("(2,0,2) 0"), T("[7,8]"), NONE, N(1), N(2), 1, OUT),
          "(1,2,3) 7,7,7,8,8,8");
    GIVES(axf_conv_transpose(T("(1,0,2) 0"), T("(0,1,2) 0"), T("[7]"), NONE, NONE, NONE, NONE, 1, OUT),
          "(1,1,3) 7");
    GIVES(axf_conv(T("[[[3]]]"), T("[[[2]]]"), NULL, N(4), N(2), NONE, 1, OUT), "[[[0,0]]]");
    GRADIENT("[[[3]]]", axf_conv(x, T("[[[2]]]"), NULL, N(4), N(2), NONE, 1, NULL), "[[[0]]]");
    GRADIENT(SIGNAL, correlate(x, T("(0,1,2) 0"), NULL), "(1,1,5) 0");
}

TEST(a_transposed_convolution_spreads_each_element) {
    GIVES(axf_conv_transpose(T("[[[1,2,3]]]"), T(PAIR), NULL, NONE, NONE, NONE, NONE, 1, OUT),
          "[[[1,12,23,30]]]");
    GIVES(axf_conv_transpose(T("[[[1,2]]]"), T(PAIR), T("[100]"), N(3), NONE, N(1), NONE, 1, OUT),
          "[[[101,110,100,102,120,100]]]");
    GIVES(axf_conv_transpose(T("[[[1,2,3]]]"), T(PAIR), NULL, N(2), N(1), NONE, N(3), 1, OUT),
          "[[[0,2,10,3,20,0]]]");
}

TEST(a_convolution_has_three_gradients) {
    GRADIENT(SIGNAL, axf_conv(x, T(PAIR), NULL, N(2), NONE, NONE, 1, NULL), "[[[1,10,1,10,0]]]");
    GRADIENT(PAIR, axf_conv(T(SIGNAL), x, NULL, N(2), NONE, NONE, 1, NULL), "[[[4,6]]]");
    GRADIENT("[0]", axf_conv(T(SIGNAL), T(PAIR), x, NONE, NONE, NONE, 1, NULL), "[4]");
    GRADIENT(PAIR, correlate(x, x, NULL), "[[[2,20]]]");
    GRADIENT("[[[1,2,3]]]", axf_conv_transpose(x, T(PAIR), NULL, NONE, N(1), NONE, NONE, 1, NULL),
             "[[[10,11,1]]]");
}

TEST(pooling_folds_each_window) {
    GIVES(axf_max_pool(T(SIGNAL), N(2), NONE, NONE, NONE, 0, OUT), "[[[2,4]]]");
    GIVES(axf_max_pool(T(SIGNAL), N(2), NONE, NONE, NONE, 1, OUT), "[[[2,4,5]]]");
    GIVES(axf_max_pool(T("[[[-1,nan,-3,-4]]]"), N(2), N(1), N(1), NONE, 0, OUT), "[[[-1,nan,nan,-3,-4]]]");
    GIVES(axf_argmax_pool(T(IMAGE), N(2), N(1), NONE, NONE, 0, OUT), "int64 (1,1,2,2) 4,5,7,8");
    GIVES(axf_argmax_pool(T("[[[-inf,-inf,7,7,7,nan,nan,1]]]"), N(3), NONE, N(1), NONE, 0, OUT),
          "int64 [[[0,2,6]]]");
    GIVES(axf_avg_pool(T(SIGNAL), N(2), NONE, N(1), 0, 1, OUT), "[[[0.5,2.5,4.5]]]");
    GIVES(axf_avg_pool(T(SIGNAL), N(2), NONE, N(1), 0, 0, OUT), "[[[1,2.5,4.5]]]");
    GIVES(axf_avg_pool(T(SIGNAL), N(2), NONE, NONE, 1, 1, OUT), "[[[1.5,3.5,5]]]");
    GRADIENT("[[[1,7,7,2]]]", axf_max_pool(x, N(2), N(1), NONE, NONE, 0, NULL), "[[[0,2,1,0]]]");
    GRADIENT(SIGNAL, axf_avg_pool(x, N(2), N(1), NONE, 0, 1, NULL), "[[[0.5,1,1,1,0.5]]]");
}

TEST(resampling_has_five_methods) {
    GIVES(resize(T(SIGNAL), N(2), AXF_RESAMPLE_NEAREST, OUT), "[[[1,3]]]");
    GIVES(resize(T(SIGNAL), N(2), AXF_RESAMPLE_NEAREST_EXACT, OUT), "[[[2,4]]]");
    GIVES(resize(T("[[[0,8]]]"), N(4), AXF_RESAMPLE_LINEAR, OUT), "[[[0,2,6,8]]]");
    GIVES(resize(T("[[[0,32,0,0]]]"), N(2), AXF_RESAMPLE_CUBIC, OUT), "[[[19,-3]]]");
    GIVES(resize(T(IMAGE), N(2), AXF_RESAMPLE_AREA, OUT), "(1,1,2,2) 3,4,6,7");
    GIVES(resize(T("[[[1,inf]]]"), N(2), AXF_RESAMPLE_CUBIC, OUT), "[[[1,inf]]]");
    GIVES(axf_resample(T("[[[0,8]]]"), N(3), AXF_RESAMPLE_LINEAR, 1, 0, NULL, OUT), "[[[0,4,8]]]");
    GIVES(axf_resample(T("[[[0,0,8,0,0,0]]]"), N(3), AXF_RESAMPLE_LINEAR, 0, 1, NULL, OUT),
          "[[[~1.1428572,3,0]]]");
    GIVES(axf_resample(T(SIGNAL), NONE, AXF_RESAMPLE_LINEAR, 0, 0, S(0.5), OUT), "[[[1.5,3.5]]]");
    GIVES(axf_resample(T(IMAGE), NONE, AXF_RESAMPLE_NEAREST, 0, 0, T("[0.5,2]"), OUT),
          "(1,1,1,6) 1,1,2,2,3,3");
    GRADIENT("[[[0,8]]]", resize(x, N(3), AXF_RESAMPLE_NEAREST, NULL), "[[[2,1]]]");
    GRADIENT("(1,1,4) 0", resize(x, N(1), AXF_RESAMPLE_LINEAR, NULL), "[[[0,0.5,0.5,0]]]");
}

TEST(a_gradient_needs_no_result) {
    const axf_options *unset = AXF_WITH(.out = axf_no_result());
    axf_tensor *signal = axf_trace(T(SIGNAL)), *weight = axf_trace(T("[[[1,10]]]")),
               *gradient = T("[[[1,2]]]");
    axf_backward_from(axf_conv(signal, weight, NULL, N(2), NONE, NONE, 1, unset), gradient);
    HOLDS(axf_grad(signal), "[[[1,10,2,20,0]]]");
    HOLDS(axf_grad(weight), "[[[7,10]]]");
    HOLDS(gradient, "[[[1,2]]]");
    GRADIENT("[[[1,7,7,2]]]", axf_max_pool(x, N(2), N(1), NONE, NONE, 0, unset), "[[[0,2,1,0]]]");
    GRADIENT(SIGNAL, axf_avg_pool(x, N(2), N(1), NONE, 0, 1, unset), "[[[0.5,1,1,1,0.5]]]");
    GRADIENT("[[[0,8]]]", resize(x, N(3), AXF_RESAMPLE_NEAREST, unset), "[[[2,1]]]");
    GRADIENT("[1,2]", axf_linear(x, T("[[1,2],[3,4]]"), NULL, unset), "[4,6]");
    GRADIENT("[0,2]", axf_rms_norm(x, NULL, 2, unset), "[0.5,0.25]");
    REFUSES(axf_copy(signal, unset), AXF_ERROR_ARGUMENT, "a scalar is only an operand");
    axf_free(axf_no_result());
}

TEST(the_result_may_overwrite_the_input) {
    axf_tensor *x = T(SIGNAL);
    HOLDS(axf_conv(x, T("[[[1,0,1]]]"), NULL, NONE, N(1), NONE, 1, AXF_WITH(.out = x)), "[[[2,4,6,8,4]]]");
    HOLDS(axf_conv_transpose(x, T("[[[1,0,0]]]"), NULL, NONE, N(1), NONE, NONE, 1, AXF_WITH(.out = x)),
          "[[[4,6,8,4,0]]]");
    HOLDS(axf_max_pool(x, N(3), N(1), N(1), NONE, 0, AXF_WITH(.out = x)), "[[[6,8,8,8,4]]]");
}

TEST_ONCE(a_convolution_that_does_not_fit_is_refused) {
    REFUSES(correlate(T("[1,2]"), T(PAIR), NULL), AXF_ERROR_SHAPE, "axf_conv: x has shape (2,), not (batch");
    REFUSES(correlate(T("(1,1,0) 0"), T(PAIR), NULL), AXF_ERROR_SHAPE,
            "(1, 1, 0), with an empty spatial axis");
    REFUSES(correlate(T("int32 " SIGNAL), T(PAIR), NULL), AXF_ERROR_DTYPE, "floats, not int32");
    REFUSES(correlate(T(IMAGE), T(PAIR), NULL), AXF_ERROR_SHAPE, "(1, 1, 3, 3) and the weight (1, 1, 2)");
    REFUSES(correlate(T(SIGNAL), T("(1,2,2) 1"), NULL), AXF_ERROR_SHAPE, "the weight (1, 2, 2)");
    REFUSES(correlate(T(SIGNAL), T("(1,1,0) 1"), NULL), AXF_ERROR_ARGUMENT, "kernel size 0 is not from 1");
    REFUSES(correlate(T(PAIR), T(SIGNAL), NULL), AXF_ERROR_SHAPE,
            "spans 5 does not fit a padded length of 2");
    REFUSES(correlate(T(SIGNAL), T(PAIR), AXF_WITH(.out = T(SIGNAL))), AXF_ERROR_SHAPE,
            "the result (1, 1, 4)");
    REFUSES(axf_conv(T(SIGNAL), T(PAIR), T("[1,2]"), NONE, NONE, NONE, 1, NULL), AXF_ERROR_SHAPE,
            "(2,), for 1 outputs");
    REFUSES(axf_conv(T(SIGNAL), T(PAIR), NULL, N(0), NONE, NONE, 1, NULL), AXF_ERROR_ARGUMENT,
            "stride 0 is not");
    REFUSES(axf_conv(T(SIGNAL), T(PAIR), NULL, N(1, 2), NONE, NONE, 1, NULL), AXF_ERROR_ARGUMENT,
            "stride (1, 2) does not fit 1");
    REFUSES(axf_conv(T(SIGNAL), T(PAIR), NULL, NONE, N(0, -3), NONE, 1, NULL), AXF_ERROR_ARGUMENT,
            "padding -3");
    REFUSES(axf_conv(T(SIGNAL), T(PAIR), NULL, NONE, NONE, N(INT64_MAX), 1, NULL), AXF_ERROR_ARGUMENT,
            "dilation 9223372036854775807");
    REFUSES(axf_conv(T(SIGNAL), T(PAIR), NULL, NONE, NONE, NONE, 0, NULL), AXF_ERROR_ARGUMENT, "groups is 0");
    REFUSES(axf_conv(T("(1,2,3) 1"), T("(3,1,1) 1"), NULL, NONE, NONE, NONE, 2, NULL), AXF_ERROR_SHAPE,
            "in 2 equal groups");
    REFUSES(axf_conv_transpose(T(SIGNAL), T(PAIR), NULL, N(2), NONE, N(2), NONE, 1, NULL), AXF_ERROR_ARGUMENT,
            "output_padding 2 is not below");
    REFUSES(axf_conv_transpose(T(SIGNAL), T(PAIR), NULL, NONE, N(3), NONE, NONE, 1, NULL), AXF_ERROR_SHAPE,
            "padding of 3 and 3 leaves nothing of a length of 6");
    const axf_tensor *endless = axf_broadcast_to(T("1"), AXF_SHAPE(1, 1, INT64_C(1) << 40));
    FAILS(axf_conv_transpose(endless, T(PAIR), NULL, N(1 << 30), NONE, NONE, NONE, 1, NULL), AXF_ERROR_SHAPE,
          "at stride 1073741824 is too long");
}

TEST_ONCE(pooling_and_resampling_that_do_not_fit_are_refused) {
    REFUSES(axf_max_pool(T(SIGNAL), NONE, NONE, NONE, NONE, 0, NULL), AXF_ERROR_ARGUMENT,
            "kernel size is absent");
    REFUSES(axf_max_pool(T(SIGNAL), N(6), NONE, NONE, NONE, 0, NULL), AXF_ERROR_SHAPE, "spans 6");
    REFUSES(axf_avg_pool(T(SIGNAL), N(2), NONE, N(2), 0, 1, NULL), AXF_ERROR_SHAPE,
            "window 0 along axis 2 of shape (1, 1, 5) holds only padding");
    REFUSES(axf_max_pool(T("[[[1]]]"), N(2), N(1), N(2), N(2), 0, NULL), AXF_ERROR_SHAPE,
            "window 1 along axis 2");
    REFUSES(axf_argmax_pool(T(PAIR), N(1), NONE, NONE, NONE, 0, AXF_WITH(.out = T(PAIR))), AXF_ERROR_DTYPE,
            "out is float32");
    REFUSES(resize(T(SIGNAL), NONE, AXF_RESAMPLE_LINEAR, NULL), AXF_ERROR_ARGUMENT,
            "a size or a scale_factor");
    REFUSES(resize(T(IMAGE), N(2, 0), AXF_RESAMPLE_LINEAR, NULL), AXF_ERROR_ARGUMENT, "size 0 is not from 1");
    REFUSES(resize(T(SIGNAL), N(2), 5, NULL), AXF_ERROR_ARGUMENT, "5 is not a method");
    REFUSES(axf_resample(T(SIGNAL), N(2), AXF_RESAMPLE_AREA, 1, 0, NULL, NULL), AXF_ERROR_ARGUMENT,
            "align_corners is only for");
    REFUSES(axf_resample(T(SIGNAL), N(7), AXF_RESAMPLE_CUBIC, 0, 0, S(2), NULL), AXF_ERROR_ARGUMENT,
            "to 10, and the size is 7");
    REFUSES(axf_resample(T(SIGNAL), NONE, AXF_RESAMPLE_CUBIC, 0, 0, S(NAN), NULL), AXF_ERROR_ARGUMENT,
            "scale_factor nan");
    REFUSES(axf_resample(T(SIGNAL), NONE, AXF_RESAMPLE_CUBIC, 0, 0, T("[2,2]"), NULL), AXF_ERROR_ARGUMENT,
            "scale_factor has shape (2,)");
    FAILS(resize(axf_broadcast_to(T("1"), AXF_SHAPE(1, 1, INT64_C(1) << 40)), N(2), AXF_RESAMPLE_AREA, NULL),
          AXF_ERROR_SHAPE, "longer than the limit");
}
