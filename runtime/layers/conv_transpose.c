#include "autodiff/pass.h"

axf_tensor *axf_conv_transpose(const axf_tensor *x, const axf_tensor *weight, const axf_tensor *bias,
                               axf_ints stride, axf_ints padding, axf_ints output_padding, axf_ints dilation,
                               int64_t groups, const axf_options *options) {
    (void)x, (void)weight, (void)bias, (void)stride, (void)padding, (void)output_padding, (void)dilation,
        (void)groups, (void)options;
    return axf_error(AXF_UNSUPPORTED, "axf_conv_transpose is declared, and not written yet");
}

void conv_transpose_gradient(pass *self) {
    (void)self;
}
