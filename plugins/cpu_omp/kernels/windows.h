/* windows.c: folds of windows that overlap, as in pooling and in a convolution with few filters. */
#ifndef CPU_OMP_KERNELS_WINDOWS_H
#define CPU_OMP_KERNELS_WINDOWS_H

#include "kernels.h"

enum window_fold {
    WINDOW_CHAIN, /* of the fused order */
    WINDOW_TREE,
    WINDOW_MIN,
    WINDOW_SEARCH /* it gives the winning tap's number, as a float */
};

enum { MOST_TAPS = AXF_CHAIN_LENGTH };

/* Planes of rows, with steps in bytes. It is absent if it has no data. */
struct window_operand {
    const char *data;
    int64_t plane_pitch, pitch, stride;
    const int64_t *taps; /* of x and a: from a window's start to each tap */
};

/* The columns of `a` and `bias` are neighbours or all one element, and those of the result are neighbours. It gets
 * canonical NaNs, and a sum that is zero is +0. */
struct windows {
    enum window_fold fold;
    uint64_t flip;
    bool takes_last;
    struct window_operand x, a, bias, result; /* `a` is a sum's other factor */
    int64_t planes, rows, columns, taps;
};

#ifdef INSTRUCTION_SET
void IN_THIS_SET(fold_windows_f32)(const struct windows *call);
void IN_THIS_SET(fold_windows_f64)(const struct windows *call);
#endif

#endif
