#include "autodiff/pass.h"

axf_tensor *axf_attention(const axf_tensor *q, const axf_tensor *k, const axf_tensor *v,
                          const axf_tensor *mask, int causal, const axf_tensor *scale,
                          const axf_options *options) {
    (void)q, (void)k, (void)v, (void)mask, (void)causal, (void)scale, (void)options;
    return axf_error(AXF_UNSUPPORTED, "axf_attention is declared, and not written yet");
}

void attention_gradient(pass *self) {
    (void)self;
}
