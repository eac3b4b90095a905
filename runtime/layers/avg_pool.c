#include "autodiff/pass.h"

axf_tensor *axf_avg_pool(const axf_tensor *x, axf_ints kernel_size, axf_ints stride, axf_ints padding,
                         int ceil_mode, int count_padding, const axf_options *options) {
    (void)x, (void)kernel_size, (void)stride, (void)padding, (void)ceil_mode, (void)count_padding,
        (void)options;
    return axf_error(AXF_UNSUPPORTED, "axf_avg_pool is declared, and not written yet");
}

void avg_pool_gradient(pass *self) {
    (void)self;
}
