/* Statistics of a window that slides along an axis. docs/statistics.md is the guide, and docs/numerics.md has the
 * formulas. */
#ifndef AXFOLD_ROLLING_H
#define AXFOLD_ROLLING_H

#include <axfold/axfold.h>

AXF_BEGIN_C

typedef int32_t axf_rolling_reduction;
enum {
    AXF_ROLLING_SUM = 0,
    AXF_ROLLING_MEAN = 1,
    AXF_ROLLING_MIN = 2,
    AXF_ROLLING_MAX = 3,
    AXF_ROLLING_COUNT = 4,
    AXF_ROLLING_VAR = 5,
    AXF_ROLLING_STD = 6
};

/* As `min_count`: a result needs an element in every place of its window. */
#define AXF_WHOLE_WINDOW (-1)

/* Result i is the reduction of a window: the `width` places that end at i or, with `center`, that start width / 2 before it.
 * Places beyond the ends are left out, and with fewer than `min_count` elements the result is NaN. So integers and counts
 * give float64, unless `dtype` or `out` names an integer and no window can be short. The time is that of about
 * log2(width) passes.
 *
 * `halo` is empty, or has the numbers of elements at the start and at the end of the axis that are read but get no
 * result; one number stands for both. A piece with the neighbours that its windows reach gives the bits of the whole.
 *
 * Options: axes (one), dtype, out, skip_nan; correction for var and std; ties for min and max. It returns a new handle,
 * and fails for a window under 1, a min_count over it, or a halo longer than the axis. A count has no gradient. */
AXF_API axf_tensor *axf_rolling(const axf_tensor *x, int64_t width, axf_rolling_reduction reduction,
                                int center, int64_t min_count, axf_ints halo, const axf_options *options);

AXF_END_C

#endif
