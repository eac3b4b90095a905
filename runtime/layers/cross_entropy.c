#include "autodiff/pass.h"

axf_tensor *axf_cross_entropy(const axf_tensor *logits, const axf_tensor *targets, const axf_tensor *weight,
                              int64_t ignore_index, double label_smoothing, axf_loss_reduction reduction,
                              const axf_options *options) {
    (void)logits, (void)targets, (void)weight, (void)ignore_index, (void)label_smoothing, (void)reduction,
        (void)options;
    return axf_error(AXF_UNSUPPORTED, "axf_cross_entropy is declared, and not written yet");
}

void cross_entropy_gradient(pass *self) {
    (void)self;
}
