#include "autodiff/pass.h"

axf_tensor *axf_max_pool(const axf_tensor *x, axf_ints kernel_size, axf_ints stride, axf_ints padding,
                         axf_ints dilation, int ceil_mode, const axf_options *options) {
    (void)x, (void)kernel_size, (void)stride, (void)padding, (void)dilation, (void)ceil_mode, (void)options;
    return axf_error(AXF_UNSUPPORTED, "axf_max_pool is declared, and not written yet");
}

void max_pool_gradient(pass *self) {
    (void)self;
}

axf_tensor *axf_argmax_pool(const axf_tensor *x, axf_ints kernel_size, axf_ints stride, axf_ints padding,
                            axf_ints dilation, int ceil_mode, const axf_options *options) {
    (void)x, (void)kernel_size, (void)stride, (void)padding, (void)dilation, (void)ceil_mode, (void)options;
    return axf_error(AXF_UNSUPPORTED, "axf_argmax_pool is declared, and not written yet");
}
