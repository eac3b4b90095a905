// Folding along a leading or middle axis. Lanes take neighbouring columns, so every load is coalesced. A slot is
// RUN rows of 32 lanes' columns; a block's warps fill 8 to 32 slots, which then meet in shared memory.
#pragma once

#include "device/pass.cuh"

namespace gpu {

constexpr int COLUMN_THREADS = 256, COLUMN_WARPS = COLUMN_THREADS / WARP, MOST_COLUMN_SLOTS = 32;

struct ColumnJob {
    int64_t line; // outer·segments + segment
    int64_t outer;
    int64_t first_row;
    int64_t column;
};

template <int WIDTH> GPU_INLINE ColumnJob column_job(const Pass &pass, int64_t number) {
    Quotient pack = pass.packs.divide(number);
    Quotient segment = pass.segments.divide(pack.whole);
    return {pack.whole, segment.whole, (segment.rest * RUN) << pass.log_team, pack.rest * WIDTH};
}

template <size_t LANE_BYTES> struct alignas(16) ColumnSlots {
    char bytes[MOST_COLUMN_SLOTS * WARP * LANE_BYTES];
};

// Source::fold_rows gives the nodes of up to RUN rows, for Source::COLUMNS columns.
template <class Source, size_t LANE_BYTES>
GPU_INLINE void fold_columns(const Pass &pass, ColumnSlots<LANE_BYTES> &shared) {
    using Fold = typename Source::Fold;
    using Node = typename Fold::Node;
    constexpr int WIDTH = Source::COLUMNS, SLOT_NODES = WARP * WIDTH;
    static_assert(sizeof(Node) * WIDTH <= LANE_BYTES);
    auto *nodes = reinterpret_cast<Node *>(shared.bytes);
    Fold fold(pass.frame);
    int lane = int(threadIdx.x) % WARP, team = 1 << pass.log_team, slots = pass.repeats * COLUMN_WARPS;
    int64_t first_job = int64_t(blockIdx.x) * (slots >> pass.log_team) * WARP;

    GPU_NO_UNROLL
    for (int slot = int(threadIdx.x) / WARP; slot < slots; slot += COLUMN_WARPS) {
        int64_t number = first_job + (slot >> pass.log_team) * WARP + lane;
        ColumnJob job = column_job<WIDTH>(pass, number);
        int64_t row = job.first_row + (slot & (team - 1)) * RUN;
        int rows = number < pass.job_count ? run_length(pass.box.length - row) : 0;
        Pack<Node, WIDTH> folded = Source::fold_rows(pass, fold, job.outer, row, rows, job.column);
        GPU_UNROLL
        for (int at = 0; at < WIDTH; at++)
            nodes[slot * SLOT_NODES + lane * WIDTH + at] = folded[at];
    }
    __syncthreads();

    GPU_NO_UNROLL
    for (int item = int(threadIdx.x); item < (slots >> pass.log_team) * SLOT_NODES; item += COLUMN_THREADS) {
        int64_t number = first_job + item / WIDTH;
        ColumnJob job = column_job<WIDTH>(pass, number);
        int64_t column = job.column + item % WIDTH;
        if (number >= pass.job_count || column >= pass.box.inner)
            continue;
        const Node *first = nodes + item / SLOT_NODES * team * SLOT_NODES + item % SLOT_NODES;
        auto leaf = [&](int slot) { return slot < team ? Node(first[slot * SLOT_NODES]) : fold.identity(); };
        Node root = team <= 4 ? tree<4>(fold, leaf) : tree<MOST_COLUMN_SLOTS>(fold, leaf);
        deliver(pass.frame, fold, pass.nodes, job.line * pass.box.inner + column, root);
    }
}

} // namespace gpu
