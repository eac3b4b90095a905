/* Making, arranging, contracting and searching arrays, as the Python Array API standard does. docs/indexing.md has the
 * formulas. Each function returns a new row-major tensor, on memory of its own. */
#ifndef AXFOLD_ARRAYS_H
#define AXFOLD_ARRAYS_H

#include <axfold/axfold.h>

AXF_BEGIN_C

/* ---- Making ---- */

/* A matrix of zeros, with ones where column - row is k. */
AXF_API axf_tensor *axf_eye(axf_device *device, axf_dtype dtype, int64_t rows, int64_t columns, int64_t k);

/* `count` evenly spaced values from `start`. With `endpoint` the last is `stop`; without, the next would be. An integer
 * dtype gets them rounded down, and must hold both ends. */
AXF_API axf_tensor *axf_linspace(axf_device *device, axf_dtype dtype, double start, double stop,
                                 int64_t count, int endpoint);

/* ---- Arranging ---- */

/* The matrices of the last two axes, with zeros where column - row is above k, or for axf_triu below k. They fail below
 * rank 2. */
AXF_API axf_tensor *axf_tril(const axf_tensor *x, int64_t k);
AXF_API axf_tensor *axf_triu(const axf_tensor *x, int64_t k);

/* Repeats each element along one axis. With no axis, x is flattened. `repeats` is a scalar, one integer, or one for
 * each place of the axis. Fails for a negative one. Options: axes. */
AXF_API axf_tensor *axf_repeat(const axf_tensor *x, const axf_tensor *repeats, const axf_options *options);

/* Whole copies of x side by side, so many along each axis. The shorter of x's shape and `repetitions` gets ones in
 * front. Fails for a negative count. */
AXF_API axf_tensor *axf_tile(const axf_tensor *x, axf_ints repetitions);

/* Moves the elements towards the end of each listed axis, where they wrap around. `shift` has one distance for all, or
 * one for each. With no axes they move in row-major order. Options: axes. */
AXF_API axf_tensor *axf_roll(const axf_tensor *x, axf_ints shift, const axf_options *options);

/* Each element less the one before it, n times over, along one axis, which is the last if absent. Bools give whether
 * they differ. `prepend` and `append` are joined to x first. Each may be NULL, or have rank 0 and fill one place.
 * Options: axes. */
AXF_API axf_tensor *axf_diff(const axf_tensor *x, int64_t n, const axf_tensor *prepend,
                             const axf_tensor *append, const axf_options *options);

/* ---- Contracting, with the bits of axf_matmul. Options: dtype, order ---- */

/* Sums products over the axes a_axes[i] of a and b_axes[i] of b, which have the same length. The result has a's other
 * axes, and then b's. */
AXF_API axf_tensor *axf_tensordot(const axf_tensor *a, const axf_tensor *b, axf_ints a_axes, axf_ints b_axes,
                                  const axf_options *options);

/* The sum of conj(a)·b along one axis of each, which is the last if absent. Their other axes broadcast. It also takes
 * axes. */
AXF_API axf_tensor *axf_vecdot(const axf_tensor *a, const axf_tensor *b, const axf_options *options);

/* ---- Searching. The order is axf_sort's, but NaN equals nothing ---- */

typedef int32_t axf_side;
enum {
    AXF_SIDE_LEFT = 0, /* before the elements that tie with it */
    AXF_SIDE_RIGHT = 1
};

/* Where each of `values`, which may be a scalar, would go in the ascending vector `sorted`, as int64. `sorter` is NULL,
 * or the indices that put `sorted` in that order. If it is in no such order, the places are still from 0 to its length. */
AXF_API axf_tensor *axf_searchsorted(const axf_tensor *sorted, const axf_tensor *values, axf_side side,
                                     const axf_tensor *sorter);

/* Whether each element of x equals some element of `members`, or with `invert` none. One of them may be a scalar. */
AXF_API axf_tensor *axf_isin(const axf_tensor *x, const axf_tensor *members, int invert);

/* The distinct elements, ascending. Of equal ones, such as -0 and +0, the first in row-major order stands for all. */
AXF_API axf_tensor *axf_unique_values(const axf_tensor *x);

/* The same, and through each pointer that is not NULL a new int64 tensor: where each value first occurs in the flattened
 * x, the number of each element's value in x's shape, and how often each occurs. After a failure all are error handles. */
AXF_API axf_tensor *axf_unique_all(const axf_tensor *x, axf_tensor **indices, axf_tensor **inverse_indices,
                                   axf_tensor **counts);

AXF_END_C

#endif
