#include "autodiff/pass.h"

axf_tensor *axf_linear(const axf_tensor *x, const axf_tensor *weight, const axf_tensor *bias,
                       const axf_options *options) {
    (void)x, (void)weight, (void)bias, (void)options;
    return axf_error(AXF_UNSUPPORTED, "axf_linear is declared, and not written yet");
}

void linear_gradient(pass *self) {
    (void)self;
}
