#include "autodiff/pass.h"

axf_tensor *axf_group_norm(const axf_tensor *x, int64_t groups, const axf_tensor *weight,
                           const axf_tensor *bias, double eps, const axf_options *options) {
    (void)x, (void)groups, (void)weight, (void)bias, (void)eps, (void)options;
    return axf_error(AXF_UNSUPPORTED, "axf_group_norm is declared, and not written yet");
}

void group_norm_gradient(pass *self) {
    (void)self;
}
