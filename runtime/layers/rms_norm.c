#include "autodiff/pass.h"

axf_tensor *axf_rms_norm(const axf_tensor *x, const axf_tensor *weight, double eps,
                         const axf_options *options) {
    (void)x, (void)weight, (void)eps, (void)options;
    return axf_error(AXF_UNSUPPORTED, "axf_rms_norm is declared, and not written yet");
}

void rms_norm_gradient(pass *self) {
    (void)self;
}
