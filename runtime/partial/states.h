/* Tensors of states. They are row-major, with the kept axes of a box last. A `depth` other than 0 is the length of
 * an axis before those, for a tensor that has many states of each group. */
#ifndef AXFOLD_PARTIAL_STATES_H
#define AXFOLD_PARTIAL_STATES_H

#include "partial/box.h"

/* In no scope. */
axf_tensor *states_new(call *self, const form *own, const range *box, axf_dtype state, int64_t depth);

/* The groups of `wanted`, in the states of those of `held`. */
axf_tensor *states_view(call *self, const form *own, const axf_tensor *states, int64_t depth,
                        const range *held, const range *wanted);

/* `count` items of the first axis, from `first` on. */
axf_tensor *states_slice(call *self, const axf_tensor *states, int64_t first, int64_t count);

/* Both move bits. `indices` are int64, and in range for the first axis. */
void states_copy(call *self, const axf_tensor *to, const axf_tensor *from);
void states_gather(call *self, const axf_tensor *to, const axf_tensor *from, const axf_tensor *indices);

/* Makes a job the reduce that merges a channel's states. */
void states_merge_by(job *work, const channel *by);

/* Merges them along their first axis. */
void states_merge(call *self, const channel *by, const axf_tensor *to, const axf_tensor *from);

/* For stored states. Exponents, indices and counts go into later arithmetic, so they must be ones that `count` elements
 * from `start` on could have given. Each is the last eight bytes of its state. An exponent must have a significand. */
void states_check_numbers(call *self, const form *own, const char *bytes, int64_t states, axf_dtype state,
                          int64_t start, int64_t count);

#endif
