// What the kernels of products share. Where the outputs are too few to fill the device, the depth is cut into pieces
// that are subtrees, and the passes of a reduction join their sums.
#pragma once

#include "kernels/pass.cuh"

namespace gpu {

GPU_INLINE float multiply_add(float a, float b, float c) {
    return fmaf(a, b, c);
}

GPU_INLINE double multiply_add(double a, double b, double c) {
    return fma(a, b, c);
}

// The outer dimensions in three sets: the batch, the rows, along which only one factor moves, and the columns, along
// which only the other does. Columns lie closer together in `out` than rows.
struct ProductLayout : Layout {
    const axf_operand *factors[2];
    int64_t rows = 1, columns = 1;
    int last_row = 0; // a dimension

    explicit ProductLayout(const axf_task &of);

    // So that it would leave most of a tile empty.
    bool is_thin() const {
        return rows < RUN || columns < RUN;
    }

    int64_t tiles(int side) const {
        return count(0, outer_rank) / (rows * columns) * divide_up(rows, side) * divide_up(columns, side);
    }
};

// Whether a factor has another dtype than the working type.
inline bool converts(const axf_task &task) {
    return task.x->dtype != task.work_type || axf_task_step_at(&task, 0)->a->dtype != task.work_type;
}

// In tree or fused order.
void multiply_by_tiles(Queue &queue, const ProductLayout &layout);

// In fused order.
void multiply_by_chains(Queue &queue, const axf_task &task);

// `nodes` is [pieces, outputs], or null for one piece, which needs no join.
void join_pieces(Queue &queue, const Layout &layout, const Frame &frame, const void *nodes, int64_t pieces);

} // namespace gpu
