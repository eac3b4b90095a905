#include "autodiff/pass.h"

axf_tensor *axf_layer_norm(const axf_tensor *x, const axf_tensor *weight, const axf_tensor *bias, double eps,
                           const axf_options *options) {
    (void)x, (void)weight, (void)bias, (void)eps, (void)options;
    return axf_error(AXF_UNSUPPORTED, "axf_layer_norm is declared, and not written yet");
}

void layer_norm_gradient(pass *self) {
    (void)self;
}
