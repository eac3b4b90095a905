// Folding the terms of rows. A team of 1 to 32 lanes folds a tile. A whole warp goes on for up to 32 tiles, and each
// lane keeps the node of one.
#pragma once

#include "device/pass.cuh"

namespace gpu {

constexpr int TEAM_THREADS = 128;

// Source::fold_tile gives each lane of a team the node of `count` elements, which is at most Source::LANE_ELEMENTS for
// each lane, and may be 0. The whole warp calls it.
template <class Source> GPU_INLINE void fold_rows(const Pass &pass) {
    typename Source::Fold fold(pass.frame);
    int team = 1 << pass.log_team, lane = int(threadIdx.x) & (team - 1),
        length = team * Source::LANE_ELEMENTS;
    int64_t job = thread_in_grid<TEAM_THREADS>() >> pass.log_team;
    if ((thread_in_grid<TEAM_THREADS>() & -WARP) >> pass.log_team >= pass.job_count)
        return;
    Quotient segment = pass.segments.divide(job);
    int64_t first = segment.rest * pass.repeats * length;
    int left = int(lesser<int64_t>(pass.box.length - first, pass.repeats * length));
    auto kept = fold.identity();
    GPU_NO_UNROLL
    for (int tile = 0; left > 0; tile++, first += length, left -= length) {
        int count = job < pass.job_count ? lesser(left, length) : 0;
        auto node = Source::fold_tile(pass.frame, fold, segment.whole, first, count, lane, team);
        if (lane == tile)
            kept = node;
    }
    kept = join_lanes(fold, kept, 1, pass.repeats);
    if (lane == 0 && job < pass.job_count)
        deliver(pass.frame, fold, pass.nodes, job, kept);
}

} // namespace gpu
