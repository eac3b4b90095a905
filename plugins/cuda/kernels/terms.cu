// The first pass of any reduction: any steps, dtypes, masks and strides.
#include "kernels/columns.cuh"

namespace gpu {
namespace {

constexpr int THREADS = 128;

template <class T, class TermFold> struct TermSource {
    using Fold = TermFold;
    using Node = typename Fold::Node;
    static constexpr int COLUMNS = 1;

    static GPU_INLINE Node fold_run(const Frame &frame, const Fold &fold, int64_t outer, int64_t at,
                                    int count) {
        return tree_of(fold, leaves_of<T>(frame, fold, run_at(frame, outer, frame.first + at, count)));
    }

    // Each group is one column.
    static GPU_INLINE Pack<Node, 1> fold_rows(const Pass &pass, const Fold &fold, int64_t /*outer*/,
                                              int64_t row, int rows, int64_t column) {
        return {{fold_run(pass.frame, fold, column, row, rows)}};
    }
};

// A team of 1 to 32 lanes folds a tile, a run each. A whole warp goes on for up to 32 tiles, and each lane keeps
// the node of one.
template <class Source> GPU_INLINE void fold_rows(const Pass &pass) {
    typename Source::Fold fold(pass.frame);
    int team = 1 << pass.log_team, lane = int(threadIdx.x) & (team - 1);
    int64_t job = thread_in_grid<THREADS>() >> pass.log_team;
    if ((thread_in_grid<THREADS>() & -WARP) >> pass.log_team >= pass.job_count)
        return;
    Quotient segment = pass.segments.divide(job);
    int64_t first = segment.rest * pass.repeats * team * RUN;
    auto kept = fold.identity();
    GPU_NO_UNROLL
    for (int tile = 0; tile < pass.repeats && first < pass.box.length; tile++, first += team * RUN) {
        int64_t at = first + lane * RUN;
        int count = job < pass.job_count ? run_length(pass.box.length - at) : 0;
        auto node = join_lanes(fold, Source::fold_run(pass.frame, fold, segment.whole, at, count), 1, team);
        if (lane == tile)
            kept = node;
    }
    kept = join_lanes(fold, kept, 1, pass.repeats);
    if (lane == 0 && job < pass.job_count)
        deliver(pass.frame, fold, pass.nodes, job, kept);
}

// ptxas compiles the interpreter anew for each kernel that calls it, so all folds but the sum share a kernel.
template <class T, bool IS_SUM, class Call> GPU_INLINE void with_source(const Pass &pass, Call call) {
    if constexpr (IS_SUM) {
        call(TermSource<T, Sum<T>>());
    } else {
        switch (pass.frame.folding.fold) {
        case AXF_FOLD_PROD: return call(TermSource<T, Product>());
        case AXF_FOLD_MIN:
        case AXF_FOLD_MAX: return call(TermSource<T, Extreme<Bits<sizeof(T)>>>());
        case AXF_FOLD_COUNT: return call(TermSource<T, Count>());
        default: return call(TermSource<T, Winner>());
        }
    }
}

// More would leave the interpreter too few registers.
[[maybe_unused]] constexpr int RESIDENT_THREADS = 512;

template <class T, bool IS_SUM>
__global__ void __launch_bounds__(THREADS, RESIDENT_THREADS / THREADS)
    fold_term_rows(GPU_ARGUMENT(Pass) pass) {
    with_source<T, IS_SUM>(pass, [&](auto source) { fold_rows<decltype(source)>(pass); });
}

template <class T, bool IS_SUM>
__global__ void __launch_bounds__(COLUMN_THREADS, RESIDENT_THREADS / COLUMN_THREADS)
    fold_term_columns(GPU_ARGUMENT(Pass) pass) {
    auto &slots = block_shared<ColumnSlots<IS_SUM ? sizeof(T) : sizeof(axf_pair)>>();
    with_source<T, IS_SUM>(pass, [&](auto source) { fold_columns<decltype(source)>(pass, slots); });
}

template <class Kernel> Box launch_rows(Reduction &reduction, Kernel kernel) {
    Pass &pass = reduction.pass;
    int64_t runs = divide_up(pass.box.length, RUN), tiles = divide_up(runs, WARP);
    pass.log_team = log2_up(lesser<int64_t>(runs, WARP));
    // Fewer tiles for each warp make more warps, but a few are cheaper than another pass.
    pass.repeats = 1 << log2_up(lesser<int64_t>(tiles, WARP));
    while (tiles > 4 && pass.repeats > 1 &&
           pass.box.outer * divide_up(tiles, pass.repeats) < 8 * reduction.queue.busy_threads() / WARP)
        pass.repeats /= 2;
    Box nodes = reduction.cut_into(divide_up(tiles, pass.repeats));
    pass.job_count = pass.box.outer * nodes.length;
    reduction.queue.launch(tiles > 1 ? Strategy::mapped_long_rows : Strategy::mapped_short_rows, kernel,
                           divide_up(pass.job_count, THREADS >> pass.log_team), THREADS, pass);
    return nodes;
}

template <class T, bool IS_SUM> Box fold_in(Reduction &reduction, bool across) {
    const Frame &frame = reduction.pass.frame;
    if (across) {
        reduction.pass.box = Box::dense(nullptr, 1, frame.count, frame.outer_count);
        return launch_columns(reduction, Strategy::mapped_columns, fold_term_columns<T, IS_SUM>, 1);
    }
    reduction.pass.box = Box::dense(nullptr, frame.outer_count, frame.count, 1);
    return launch_rows(reduction, fold_term_rows<T, IS_SUM>);
}

} // namespace

Box fold_terms(Reduction &reduction, bool across) {
    const axf_folding &folding = reduction.pass.frame.folding;
    Box nodes{};
    with_working_type(folding.work_type, [&](auto type) {
        using T = decltype(type);
        nodes = folding.fold == AXF_FOLD_SUM ? fold_in<T, true>(reduction, across)
                                             : fold_in<T, false>(reduction, across);
    });
    return nodes;
}

} // namespace gpu
