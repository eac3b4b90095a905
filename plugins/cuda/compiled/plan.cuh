// What a compiled kernel is specialised on: the term, the dtypes and the kind of layout. Lengths, strides, addresses
// and immediates are left to the Frame, so one kernel serves every size.
#pragma once

#include "compiled/device/access.cuh"
#include "compiled/kernel.cuh"
#include "host/layout.cuh"

#include <axfold/kit/print.h>

namespace gpu {

// Each is a function of compiled/device/.
enum class Walk : uint8_t { map_lines, map_across, reduce_rows, reduce_columns };

// The parameters of an Input, in compiled/device/inputs.cuh.
struct OperandPlan {
    uint64_t moves;
    int16_t slot, strides;
    uint8_t kind, dtype;
    Access access;
    uint8_t unused;
};

// The fields of the source's Plan.
struct KernelPlan {
    OperandPlan inputs[AXF_MAX_TERM_INPUTS], out, divisor;
    axf_term_key term;
    Walk walk;
    uint8_t outer_rank, rank, along;
    uint8_t width, loads;
    uint8_t has_far_table, has_small_leaves, has_short_numbers, has_short_index, unused[6];
    uint8_t fold, fold_type, flags;
    uint8_t accumulating_step;
};

// False for a task that is too small, and for one that merges states.
bool may_compile(const Queue &queue, const axf_task &task, int64_t elements);

// How many elements 16 bytes hold of the widest tensor that moves along this dimension.
int natural_width(const Layout &layout, int dimension);

// `frame` is make_frame's for this layout, after keep_bits if the task is a plain copy.
KernelPlan plan_kernel(Walk walk, const Layout &layout, const Frame &frame);

void print_kernel(axf_text *text, const KernelPlan &plan);

} // namespace gpu
