// Gather. A team of lanes takes a piece of a group, in turns, so that each load of indices and each store is coalesced.
#include "device/run.cuh"
#include "kernels/kernels.cuh"

namespace gpu {
namespace {

constexpr int THREADS = 128;

struct Gather {
    Frame frame;
    Jobs jobs;
    int log_team;
};

template <class Element>
__global__ void __launch_bounds__(THREADS, 8) gather_runs(GPU_ARGUMENT(Gather) gather) {
    wait_for_earlier_kernels();
    const Frame &frame = gather.frame;
    const Job job = gather.jobs.at(thread_in_grid<THREADS>() >> gather.log_team);
    const int team = 1 << gather.log_team;
    const int64_t first = job.piece * team * RUN + (int(threadIdx.x) & (team - 1));
    if (!job.exists || first >= frame.count)
        return;
    const int count = run_length(((frame.count - first - 1) >> gather.log_team) + 1);
    const Operand &x = frame.operands[0];
    uint64_t starts[] = {x.origin, frame.index.origin + uint64_t(first * frame.index.last_stride),
                         frame.out.origin + uint64_t(first * frame.out.last_stride)};
    frame.displace<3>({&x, &frame.index, &frame.out}, 0, frame.outer_rank, job.outer, starts);

    const auto step = uint64_t(team * frame.index.last_stride);
    const auto places =
        make_pack<uint64_t>([&](int at) { return starts[1] + unsigned(lesser(at, count - 1)) * step; });
    const Pack<uint64_t> indices = load_places<uint64_t>(frame.index.dtype, places, false, AXF_INT64);
    const auto elements = make_pack<Element>([&](int at) {
        return *global_pointer<const Element>(starts[0] + indices[at] * uint64_t(x.last_stride));
    });
    store_line(starts[2], team * frame.out.last_stride, count, elements);
}

} // namespace

void run_gather(Queue &queue, const axf_task &task) {
    static constexpr decltype(&gather_runs<uint8_t>) by_width[] = {
        gather_runs<uint8_t>, gather_runs<uint16_t>, gather_runs<uint32_t>, gather_runs<uint64_t>};
    const Layout layout = layout_by_memory(task);
    const bool across = layout.is_closer_across();
    Gather gather = {make_frame(queue, layout), {}, 0};
    const int64_t runs = divide_up(gather.frame.count, RUN);
    gather.log_team = across ? 0 : log2_up(lesser<int64_t>(runs, WARP));
    gather.jobs = Jobs::of(gather.frame.outer_count, divide_up(runs, 1 << gather.log_team), across);
    queue.launch(Strategy::gather, by_width[log2_up(gather.frame.out.element_bytes)],
                 divide_up(gather.jobs.count, THREADS >> gather.log_team), THREADS, gather);
}

} // namespace gpu
