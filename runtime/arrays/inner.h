/* The operations here are made of others, which put themselves on the tape. Like a call's own functions, these do nothing
 * after a failure, and then give an error handle. */
#ifndef AXFOLD_ARRAYS_INNER_H
#define AXFOLD_ARRAYS_INNER_H

#include "ops/call.h"

/* The result of public functions, whose failure becomes the call's own. `made` must not use the call. */
#define INNER(self, made) (call_ok(self) ? inner_take(self, made) : &tensor_out_of_memory)
axf_tensor *inner_take(call *self, axf_tensor *made);

/* Takes x, and gives the one axis of the options, or `usual`. Fails for rank 0. */
int64_t inner_axis(call *self, const axf_tensor *x, int64_t usual);

static inline bool names_axes(const call *self) {
    return self->options.axes.items || self->options.axes.count;
}

/* As uint64 and a signed dtype do, which then compare inexactly. */
static inline bool integers_promote_to_float(axf_dtype a, axf_dtype b) {
    return dtype_is_integer(a) && dtype_is_integer(b) && axf_is_float(dtype_promote(a, b));
}

/* Takes a tensor that must hold integers. */
bool inner_integers(call *self, const char *role, const axf_tensor *tensor);

/* A tensor as it is, or a scalar as a tensor of rank 0: of the dtype `beside`, unless that would change an integer or
 * lower its kind. */
const axf_tensor *as_tensor(call *self, const axf_tensor *operand, axf_dtype beside);

/* x itself if it has the shape, else a view if there is one, else a copy. */
axf_tensor *reshaped(call *self, const axf_tensor *x, axf_ints shape);
axf_tensor *flattened(call *self, const axf_tensor *x);

axf_tensor *sliced(call *self, const axf_tensor *x, int64_t axis, int64_t start, int64_t stop);

/* A view with these axes moved together, so that the first of them is axis `first`. */
axf_tensor *grouped(call *self, const axf_tensor *x, axis_set axes, int64_t first);

/* An untraced view as unsigned integers, which no term changes. A complex number is a last axis of two. */
axf_tensor *as_bits(call *self, const axf_tensor *x);

/* axf_gather, for indices that are the runtime's own and in range. */
axf_tensor *gathered(call *self, const axf_tensor *x, const axf_tensor *indices, int64_t axis);

/* Begins a job in int64 over the elements of x. */
static inline void begin_on_integers(const call *self, job *work, const axf_tensor *x) {
    job_begin(work, self->device, x->shape, AXF_INT64, from_tensor(x, ALL_AXES));
}

/* `shape`, with `count` of its axes from `first` on replaced by `others`. Fails for a rank over AXF_MAX_RANK. */
bool shape_splice(call *self, dimensions *spliced, axf_ints shape, int64_t first, int64_t count,
                  axf_ints others);

#endif
