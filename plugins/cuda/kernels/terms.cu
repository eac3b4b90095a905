// The first pass of any reduction: any steps, dtypes, masks and strides.
#include "compiled/plan.cuh"
#include "device/rows.cuh"
#include "kernels/columns.cuh"

namespace gpu {
namespace {

template <class T, class TermFold> struct TermSource {
    using Fold = TermFold;
    using Node = typename Fold::Node;
    static constexpr int LANE_ELEMENTS = RUN, COLUMNS = 1;

    static GPU_INLINE Node fold_run(const Frame &frame, const Fold &fold, int64_t outer, int64_t at,
                                    int count) {
        return tree_of(fold, leaves_of<T>(frame, fold, run_at(frame, outer, frame.first + at, count)));
    }

    static GPU_INLINE Node fold_tile(const Frame &frame, const Fold &fold, int64_t outer, int64_t first,
                                     int count, int lane, int team) {
        Node node = fold_run(frame, fold, outer, first + lane * RUN, run_length(count - lane * RUN));
        return join_lanes(fold, node, 1, team);
    }

    // Each group is one column.
    static GPU_INLINE Pack<Node, 1> fold_rows(const Pass &pass, const Fold &fold, int64_t /*outer*/,
                                              int64_t row, int rows, int64_t column) {
        return {{fold_run(pass.frame, fold, column, row, rows)}};
    }
};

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
        default:
            if constexpr (std::is_same_v<T, float>)
                if (pass.frame.has_short_index)
                    return call(TermSource<T, ShortWinner>());
            return call(TermSource<T, Winner>());
        }
    }
}

// More would leave the interpreter too few registers.
[[maybe_unused]] constexpr int RESIDENT_THREADS = 512;

template <class T, bool IS_SUM>
__global__ void __launch_bounds__(TEAM_THREADS, RESIDENT_THREADS / TEAM_THREADS)
    fold_term_rows(GPU_ARGUMENT(Pass) pass) {
    wait_for_earlier_kernels();
    with_source<T, IS_SUM>(pass, [&](auto source) { fold_rows<decltype(source)>(pass); });
}

template <class T, bool IS_SUM>
__global__ void __launch_bounds__(COLUMN_THREADS, RESIDENT_THREADS / COLUMN_THREADS)
    fold_term_columns(GPU_ARGUMENT(Pass) pass) {
    wait_for_earlier_kernels();
    auto &slots = block_shared<ColumnSlots<IS_SUM ? sizeof(T) : sizeof(axf_pair)>>();
    with_source<T, IS_SUM>(pass, [&](auto source) { fold_columns<decltype(source)>(pass, slots); });
}

template <class Kernel>
Box launch_rows(Reduction &reduction, Strategy long_rows, Strategy short_rows, Kernel kernel,
                int lane_elements) {
    Pass &pass = reduction.pass;
    pass.box = Box::dense(nullptr, pass.frame.outer_count, pass.frame.count, 1);
    int64_t runs = divide_up(pass.box.length, lane_elements), tiles = divide_up(runs, WARP);
    pass.log_team = log2_up(lesser<int64_t>(runs, WARP));
    // Fewer tiles for each warp make more warps, but a few are cheaper than another pass.
    pass.repeats = 1 << log2_up(lesser<int64_t>(tiles, WARP));
    while (tiles > 4 && pass.repeats > 1 &&
           pass.box.outer * divide_up(tiles, pass.repeats) < 8 * reduction.queue.busy_threads() / WARP)
        pass.repeats /= 2;
    Box nodes = reduction.cut_into(divide_up(tiles, pass.repeats));
    pass.job_count = pass.box.outer * nodes.length;
    reduction.queue.launch(tiles > 1 ? long_rows : short_rows, kernel,
                           divide_up(pass.job_count, TEAM_THREADS >> pass.log_team), TEAM_THREADS, pass);
    return nodes;
}

template <class T, bool IS_SUM> Box fold_in(Reduction &reduction, bool across) {
    const Frame &frame = reduction.pass.frame;
    if (across) {
        reduction.pass.box = Box::dense(nullptr, 1, frame.count, frame.outer_count);
        return launch_columns(reduction, Strategy::mapped_columns, fold_term_columns<T, IS_SUM>, 1);
    }
    return launch_rows(reduction, Strategy::mapped_long_rows, Strategy::mapped_short_rows,
                       fold_term_rows<T, IS_SUM>, RUN);
}

// The box has length 0 where there is no kernel.
Box fold_compiled(Reduction &reduction, const Layout &layout, bool across) {
    const Frame &frame = reduction.pass.frame;
    KernelPlan plan = plan_kernel(across ? Walk::reduce_columns : Walk::reduce_rows, layout, frame);
    CompiledKernel kernel(reduction.queue, plan, print_kernel);
    if (!kernel)
        return {};
    if (!across)
        return launch_rows(reduction, Strategy::compiled_long_rows, Strategy::compiled_short_rows,
                           kernel.function(), plan.loads * plan.width);
    int64_t columns = layout.length(plan.along);
    reduction.pass.box = Box::dense(nullptr, frame.outer_count / columns, frame.count, columns);
    return launch_columns(reduction, Strategy::compiled_columns, kernel.function(), plan.width);
}

} // namespace

Box fold_terms(Reduction &reduction, const Layout &layout) {
    const Frame &frame = reduction.pass.frame;
    const axf_folding &folding = frame.folding;
    bool across = layout.is_closer_across();
    Box nodes = may_compile(reduction.queue, *layout.task, frame.outer_count * frame.count)
                    ? fold_compiled(reduction, layout, across)
                    : Box{};
    if (nodes.length)
        return nodes;
    with_working_type(folding.work_type, [&](auto type) {
        using T = decltype(type);
        nodes = folding.fold == AXF_FOLD_SUM ? fold_in<T, true>(reduction, across)
                                             : fold_in<T, false>(reduction, across);
    });
    return nodes;
}

} // namespace gpu
