// broadcast and accumulate. The interpreter has a thread for each run.
#include "compiled/plan.cuh"
#include "device/sweep.cuh"
#include "device/term.cuh"
#include "kernels/kernels.cuh"

#include <cstdlib>

namespace gpu {
namespace {

// False where this thread has none.
GPU_INLINE bool take_run(const Sweep &sweep, Run &run) {
    Job job = sweep.jobs.at(thread_in_grid<SWEEP_THREADS>());
    if (job.exists)
        run =
            run_at(sweep.frame, job.outer, job.piece * RUN, run_length(sweep.frame.count - job.piece * RUN));
    return job.exists;
}

template <class T>
__global__ void __launch_bounds__(SWEEP_THREADS, sizeof(T) > 4 ? 4 : 6) map_runs(GPU_ARGUMENT(Sweep) sweep) {
    wait_for_earlier_kernels();
    Run run;
    if (take_run(sweep, run))
        store_run(sweep.frame, run, evaluate<T>(sweep.frame, run).values);
}

__global__ void __launch_bounds__(SWEEP_THREADS) copy_runs(GPU_ARGUMENT(Sweep) sweep) {
    wait_for_earlier_kernels();
    const Frame &frame = sweep.frame;
    Run run;
    if (take_run(sweep, run))
        store_any(frame, run, load_any<uint64_t>(frame, frame.operands[0], run, AXF_UINT64));
}

// Where x is contiguous along another dimension than `out` is, runs follow `out` and lanes follow x, so that
// both move whole sectors.
bool arrange_as_transpose(Layout &layout) {
    const axf_operand *x = layout.task->x;
    int last = layout.rank - 1;
    if (x->kind != AXF_OPERAND_TENSOR || layout.length(last) < RUN || std::abs(layout.stride(x, last)) < RUN)
        return false;
    for (int dimension = 1; dimension < last; dimension++)
        if (std::abs(layout.stride(x, dimension)) == 1 && layout.length(dimension) >= RUN) {
            std::swap(layout.axes[dimension], layout.axes[last - 1]);
            return true;
        }
    return false;
}

// Each line becomes a group, which spares every operand a division.
void make_lines_groups(Layout &layout) {
    if (layout.rank == 2)
        return;
    std::copy(layout.axes + 1, layout.axes + layout.rank, layout.axes);
    layout.rank--;
    layout.outer_rank = layout.rank - 1;
}

bool is_plain_copy(const Frame &frame) {
    return frame.step_count == 1 && frame.operands[0].dtype == frame.out.dtype;
}

// A warp takes a tile of a group, or in a transpose a thread does. Lines that end with a whole pack are left as one
// group, so no tile is partly empty; and so are short lines. False where there is no kernel.
bool map_compiled(Queue &queue, Layout layout, bool is_transpose) {
    int64_t line = layout.length(layout.rank - 1);
    if (is_transpose || (line % natural_width(layout, layout.rank - 1) != 0 && line >= 4 * WARP))
        make_lines_groups(layout);
    Sweep sweep = {make_frame(queue, layout), {}};
    if (is_plain_copy(sweep.frame))
        keep_bits(sweep.frame);
    KernelPlan plan = plan_kernel(is_transpose ? Walk::map_across : Walk::map_lines, layout, sweep.frame);
    CompiledKernel kernel(queue, plan, print_kernel);
    if (!kernel)
        return false;
    int team = is_transpose ? 1 : WARP;
    int64_t tiles = divide_up(sweep.frame.count, team * plan.loads * plan.width);
    sweep.jobs = Jobs::of(sweep.frame.outer_count, tiles, is_transpose);
    queue.launch(is_transpose ? Strategy::compiled_transposing : Strategy::compiled_elementwise,
                 kernel.function(), divide_up(sweep.jobs.count, SWEEP_THREADS / team), SWEEP_THREADS, sweep);
    return true;
}

} // namespace

void run_elementwise(Queue &queue, const axf_task &task) {
    Layout layout(task, 0);
    layout.sort(1, layout.rank, [&](int dimension) { return std::abs(layout.stride(task.out, dimension)); });
    bool is_transpose = arrange_as_transpose(layout);
    if (may_compile(queue, task, layout.count(0, layout.rank)) && map_compiled(queue, layout, is_transpose))
        return;
    // The last runs of short lines would be mostly empty.
    int64_t line = layout.length(layout.rank - 1);
    if (is_transpose || line % RUN == 0 || line >= 4 * RUN)
        make_lines_groups(layout);
    Strategy strategy = is_transpose ? Strategy::transposing : Strategy::elementwise;
    Sweep sweep = {make_frame(queue, layout), {}};
    sweep.jobs = Jobs::of(sweep.frame.outer_count, divide_up(sweep.frame.count, RUN), is_transpose);
    int64_t blocks = divide_up(sweep.jobs.count, SWEEP_THREADS);
    if (is_plain_copy(sweep.frame)) {
        keep_bits(sweep.frame);
        return queue.launch(strategy, copy_runs, blocks, SWEEP_THREADS, sweep);
    }
    with_working_type(task.work_type, [&](auto type) {
        queue.launch(strategy, map_runs<decltype(type)>, blocks, SWEEP_THREADS, sweep);
    });
}

} // namespace gpu
