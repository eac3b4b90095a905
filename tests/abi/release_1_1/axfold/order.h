/* Sorting, and the statistics that follow from an order. docs/numerics.md has the formulas.
 *
 * Every sort is stable, a descending one too. -0 ties with +0, and NaN is above every number. With skip_nan the NaNs
 * come last in either direction. Each function returns a new handle. */
#ifndef AXFOLD_ORDER_H
#define AXFOLD_ORDER_H

#include <axfold/axfold.h>

AXF_BEGIN_C

/* ---- Along one axis, which is the last if `axes` is absent. Options: axes, skip_nan, out ---------------- */

/* The elements in order, each with all its bits. */
AXF_API axf_tensor *axf_sort(const axf_tensor *x, int descending, const axf_options *options);

/* Where on the axis each of those came from, as int64. */
AXF_API axf_tensor *axf_argsort(const axf_tensor *x, int descending, const axf_options *options);

/* The first k of the descending sort, or of the ascending one where `largest` is 0. Fails for a k that is negative or
 * over the length of the axis. */
AXF_API axf_tensor *axf_top_k(const axf_tensor *x, int64_t k, int largest, const axf_options *options);

/* Where on the axis each of those came from, as int64. axf_gather then gives them with no second search. */
AXF_API axf_tensor *axf_top_k_indices(const axf_tensor *x, int64_t k, int largest,
                                      const axf_options *options);

/* ---- Over any axes, or all. Options: axes, keepdims, where, skip_nan, dtype, out ----------------------- */

/* NumPy's methods, under its names. */
typedef int32_t axf_quantile_method;
enum {
    AXF_QUANTILE_LINEAR = 0,
    AXF_QUANTILE_LOWER = 1,
    AXF_QUANTILE_HIGHER = 2,
    AXF_QUANTILE_NEAREST = 3,
    AXF_QUANTILE_MIDPOINT = 4,
    AXF_QUANTILE_INVERTED_CDF = 5,
    AXF_QUANTILE_AVERAGED_INVERTED_CDF = 6,
    AXF_QUANTILE_CLOSEST_OBSERVATION = 7,
    AXF_QUANTILE_INTERPOLATED_INVERTED_CDF = 8,
    AXF_QUANTILE_HAZEN = 9,
    AXF_QUANTILE_WEIBULL = 10,
    AXF_QUANTILE_MEDIAN_UNBIASED = 11,
    AXF_QUANTILE_NORMAL_UNBIASED = 12
};

/* Each group's quantiles. `q` is an axf_scalar or a tensor of rank 0 or 1, whose axis comes first in the result. It
 * fails for a q outside [0, 1]. A group with no element gives NaN, and so does one with a NaN that is not skipped.
 * Integers give float64. */
AXF_API axf_tensor *axf_quantile(const axf_tensor *x, const axf_tensor *q, axf_quantile_method method,
                                 const axf_options *options);

/* The linear quantile 0.5. */
AXF_API axf_tensor *axf_median(const axf_tensor *x, const axf_options *options);

/* Where the quantiles of `count` elements lie in their ascending order, from 0 to count - 1, for a caller who sorts them
 * elsewhere. A fraction is that part of the way to the next element. The result is float64, with one axis for q. */
AXF_API axf_tensor *axf_quantile_positions(axf_device *device, int64_t count, const axf_tensor *q,
                                           axf_quantile_method method);

AXF_END_C

#endif
