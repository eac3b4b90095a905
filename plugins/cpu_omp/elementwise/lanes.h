/* The narrowest lanes in which an elementwise task has the bits of its working type. */
#ifndef CPU_OMP_ELEMENTWISE_LANES_H
#define CPU_OMP_ELEMENTWISE_LANES_H

#include <axfold/plugin.h>

#include <stdbool.h>

axf_dtype choose_lanes(const axf_task *task);

/* Whether those of an integer `out` will do. */
bool has_lanes_of_its_dtype(const axf_task *task);

/* The unsigned integer that moves the bits of this dtype. */
axf_dtype bits_of(axf_dtype dtype);

/* A plain copy is that of integers, so that NaNs keep their bits. */
struct as_integers {
    axf_task task;
    axf_operand x, out;
};

const axf_task *with_bits_kept(const axf_task *task, struct as_integers *copy);

#endif
