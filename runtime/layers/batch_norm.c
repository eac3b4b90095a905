#include "autodiff/pass.h"

axf_tensor *axf_batch_norm(const axf_tensor *x, const axf_tensor *mean, const axf_tensor *var,
                           const axf_tensor *weight, const axf_tensor *bias, double eps,
                           const axf_options *options) {
    (void)x, (void)mean, (void)var, (void)weight, (void)bias, (void)eps, (void)options;
    return axf_error(AXF_UNSUPPORTED, "axf_batch_norm is declared, and not written yet");
}

void batch_norm_gradient(pass *self) {
    (void)self;
}
