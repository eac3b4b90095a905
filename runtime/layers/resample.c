#include "autodiff/pass.h"

axf_tensor *axf_resample(const axf_tensor *x, axf_ints size, axf_resampling method, int align_corners,
                         int antialias, const axf_tensor *scale_factor, const axf_options *options) {
    (void)x, (void)size, (void)method, (void)align_corners, (void)antialias, (void)scale_factor,
        (void)options;
    return axf_error(AXF_UNSUPPORTED, "axf_resample is declared, and not written yet");
}

void resample_gradient(pass *self) {
    (void)self;
}
