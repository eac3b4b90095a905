// Plans a launch of fold_columns.
#pragma once

#include "device/columns.cuh"
#include "kernels/pass.cuh"

namespace gpu {

template <class Kernel>
Box launch_columns(Reduction &reduction, Strategy strategy, Kernel kernel, int lane_columns) {
    Pass &pass = reduction.pass;
    const Box &box = pass.box;
    int64_t packs = divide_up(box.inner, lane_columns), runs = divide_up(box.length, RUN);
    int64_t warps = divide_up(box.outer * packs, WARP) * runs;
    // Small work is spread over more blocks, unless that would cost another pass.
    bool is_small = warps * WARP < 4 * reduction.queue.busy_threads();
    bool fits_one_pass = runs <= MOST_COLUMN_SLOTS;
    pass.log_team =
        log2_up(lesser<int64_t>(runs, is_small && !fits_one_pass ? COLUMN_WARPS : MOST_COLUMN_SLOTS));
    int slots = is_small ? std::max(COLUMN_WARPS, 1 << pass.log_team) : MOST_COLUMN_SLOTS;
    pass.repeats = slots / COLUMN_WARPS;
    pass.packs = Divider::by(packs);
    Box nodes = reduction.cut_into(divide_up(runs, 1 << pass.log_team));
    pass.job_count = box.outer * nodes.length * packs;
    reduction.queue.launch(strategy, kernel, divide_up(pass.job_count, (slots >> pass.log_team) * WARP),
                           COLUMN_THREADS, pass);
    return nodes;
}

} // namespace gpu
