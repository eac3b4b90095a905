// The argument of one pass of a reduction.
#pragma once

#include "device/folds.cuh"
#include "device/trees.cuh"

namespace gpu {

// Elements as [outer, length, inner], to be folded along `length`. Strides are in elements, and inner's is 1.
struct Box {
    const void *start;
    int64_t outer, length, inner;
    int64_t outer_stride, length_stride;

    __host__ __device__ static Box dense(const void *start, int64_t outer, int64_t length, int64_t inner) {
        return {start, outer, length, inner, length * inner, inner};
    }
};

struct Pass {
    Frame frame;
    Box box;
    void *nodes; // [outer, segments, inner]; null to finish each group in `out`
    Divider segments;
    Divider packs; // of columns, in one row of the box
    int64_t job_count;
    int log_team; // 2^log_team lanes, warps or slots share a segment
    int repeats;  // of a thread's or block's unit of work
};

} // namespace gpu
