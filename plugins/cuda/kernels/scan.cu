// Scans. A prefix is its own element joined with the subtree of each set bit of its number, smallest first:
// within a thread's run, within a team's tile, within the team's segment of tiles, and then among segments.
// Where there are too few groups to fill the device, an earlier pass finds the segments' totals.
#include "device/term.cuh"
#include "device/trees.cuh"
#include "kernels/kernels.cuh"

namespace gpu {
namespace {

constexpr int THREADS = 128, LOG_MOST_TILES = 10, CARRY_FAN = 16;

struct Scan {
    Frame frame;
    Jobs jobs;
    // [segment, outer]. First each segment's total; then entry s - 1 is the largest subtree that ends before s.
    void *carries;
    int64_t carry_count;
    int64_t carry_step;
    int log_team;
    int tiles;
    bool totals_only;
};

template <class Fold, int COUNT>
GPU_INLINE void prepend(const Fold &fold, typename Fold::Node before,
                        Pack<typename Fold::Node, COUNT> &prefixes) {
    GPU_UNROLL
    for (auto &prefix : prefixes.items)
        prefix = fold.combine(before, prefix);
}

// Turns each lane's leaves into prefixes of the tile, and returns the tile's total.
template <class Fold>
GPU_INLINE auto scan_tile(const Fold &fold, Pack<typename Fold::Node> &nodes, int team) {
    GPU_UNROLL
    for (int half = 1; half < RUN; half *= 2) {
        GPU_UNROLL
        for (int at = 0; at < RUN; at++)
            if (at & half)
                nodes[at] = fold.combine(nodes[(at & -half) - 1], nodes[at]);
    }
    auto total = nodes[RUN - 1];
    GPU_NO_UNROLL
    for (int distance = 1; distance < team; distance *= 2) {
        auto other = from_neighbour(total, distance);
        if (int(threadIdx.x) & distance)
            prepend(fold, other, nodes);
        total = fold.combine(other, total);
    }
    return total;
}

// One group's terms and results.
template <class T, class TermFold> struct AnyGroup {
    using Fold = TermFold;
    using Nodes = Pack<typename Fold::Node>;
    static constexpr int RESIDENT_BLOCKS = 4;
    const Frame &frame;
    int64_t outer;

    GPU_INLINE AnyGroup(const Frame &of, int64_t number) : frame(of), outer(number) {}

    GPU_INLINE Nodes load(const Fold &fold, int64_t first, int count) const {
        return leaves_of<T>(frame, fold, run_at(frame, outer, first, count));
    }

    GPU_INLINE void store(const Fold &fold, int64_t first, int count, const Nodes &prefixes) const {
        if constexpr (Fold::HAS_STATE) {
            GPU_UNROLL
            for (int at = 0; at < RUN; at++)
                if (at < count)
                    finish<Fold>(frame, outer, first + at, fold.root(prefixes[at]));
        } else if (count > 0) {
            store_run(frame, run_at(frame, outer, first, count),
                      make_pack<T>([&](int at) { return T(prefixes[at] + 0); }));
        }
    }

    GPU_INLINE void store_identity(const Fold &fold) const {
        finish<Fold>(frame, outer, 0, fold.root(fold.identity()));
    }
};

// The sum of a plain term, into its own dtype.
template <class T> struct PlainGroup {
    using Fold = Sum<T>;
    static constexpr int RESIDENT_BLOCKS = sizeof(T) > 4 ? 6 : 8;
    const Frame &frame;
    uint64_t x, out;

    GPU_INLINE PlainGroup(const Frame &of, int64_t outer)
        : frame(of), x(of.group_at(of.operands[0], outer)), out(of.group_at(of.out, outer)) {}

    GPU_INLINE Pack<T> load(const Fold & /*fold*/, int64_t first, int count) const {
        const int64_t stride = frame.operands[0].last_stride;
        return load_line<T>(x + uint64_t(first * stride), stride, count);
    }

    GPU_INLINE void store(const Fold & /*fold*/, int64_t first, int count, const Pack<T> &prefixes) const {
        store_line(out + uint64_t(first * frame.out.last_stride), frame.out.last_stride, count,
                   make_pack<T>([&](int at) { return settled(prefixes[at]); }));
    }

    GPU_INLINE void store_identity(const Fold & /*fold*/) const {
        *global_pointer<T>(out) = 0;
    }
};

template <class Group>
__global__ void __launch_bounds__(THREADS, Group::RESIDENT_BLOCKS) scan_segments(GPU_ARGUMENT(Scan) scan) {
    using Fold = typename Group::Fold;
    using Node = typename Fold::Node;
    wait_for_earlier_kernels();
    const Frame &frame = scan.frame;
    if ((thread_in_grid<THREADS>() & -WARP) >> scan.log_team >= scan.jobs.count)
        return;
    Fold fold(frame);
    int team = 1 << scan.log_team, lane = int(threadIdx.x) & (team - 1);
    Job job = scan.jobs.at(thread_in_grid<THREADS>() >> scan.log_team);
    auto carry = [&](int64_t segment) -> Node & {
        return static_cast<Node *>(scan.carries)[segment * frame.outer_count + job.outer];
    };
    const Group group(frame, job.outer);
    Counter<Fold, LOG_MOST_TILES + 1> earlier_tiles;
    Node subtree = fold.identity();
    int64_t start = job.piece * scan.tiles * team * RUN;
    GPU_NO_UNROLL
    for (int tile = 0; tile < scan.tiles && start < frame.count; tile++, start += team * RUN) {
        int64_t first = start + lane * RUN;
        int count = job.exists ? run_length(frame.count - first) : 0;
        Pack<Node> nodes = group.load(fold, first, count);
        Node total =
            scan.totals_only ? join_lanes(fold, tree_of(fold, nodes), 1, team) : scan_tile(fold, nodes, team);
        if (!scan.totals_only && count > 0) {
            earlier_tiles.each_subtree(uint64_t(tile),
                                       [&](const Node &before) { prepend(fold, before, nodes); });
            GPU_NO_UNROLL
            for (int64_t end = job.piece; end > 0; end &= end - 1)
                prepend(fold, carry(end - 1), nodes);
            // An exclusive scan is the inclusive one, moved along by one place.
            if (frame.folding.flags & AXF_TASK_EXCLUSIVE && first++ == 0)
                group.store_identity(fold);
            group.store(fold, first, run_length(frame.count - first), nodes);
        }
        subtree = earlier_tiles.push(fold, uint64_t(tile), total);
    }
    if (scan.totals_only && job.exists && lane == 0)
        carry(job.piece) = subtree;
}

// Takes the carries four levels up: a thread joins CARRY_FAN of them that lie `carry_step` apart.
template <class Fold> __global__ void __launch_bounds__(THREADS) join_carries(GPU_ARGUMENT(Scan) scan) {
    using Node = typename Fold::Node;
    wait_for_earlier_kernels();
    Job job = scan.jobs.at(thread_in_grid<THREADS>());
    if (!job.exists)
        return;
    Fold fold(scan.frame);
    auto segment = [&](int at) { return (job.piece * CARRY_FAN + at + 1) * scan.carry_step - 1; };
    auto carry = [&](int at) -> Node & {
        return static_cast<Node *>(scan.carries)[segment(at) * scan.frame.outer_count + job.outer];
    };
    auto nodes = make_pack<Node, CARRY_FAN>(
        [&](int at) { return segment(at) < scan.carry_count ? Node(carry(at)) : fold.identity(); });
    GPU_UNROLL
    for (int at = 1; at < CARRY_FAN; at += 2) {
        GPU_UNROLL
        for (int half = 1; half < CARRY_FAN; half *= 2)
            if ((at + 1) % (2 * half) == 0)
                nodes[at] = fold.combine(nodes[at - half], nodes[at]);
        if (segment(at) < scan.carry_count)
            carry(at) = nodes[at];
    }
}

template <class Group> void run_passes(Queue &queue, const Layout &layout) {
    using Fold = typename Group::Fold;
    Scan scan = {make_frame(queue, layout), {}, nullptr, 0, 1, 0, 1, false};
    int64_t groups = scan.frame.outer_count, runs = divide_up(scan.frame.count, RUN);
    bool across = layout.is_closer_across();
    scan.log_team = across ? 0 : log2_up(lesser<int64_t>(runs, WARP));
    int64_t tiles = divide_up(runs, 1 << scan.log_team), busy_teams = queue.busy_threads() >> scan.log_team;
    scan.tiles = 1 << lesser(log2_up(tiles), LOG_MOST_TILES);
    if (groups < busy_teams || tiles > scan.tiles)
        while (scan.tiles > 4 && groups * divide_up(tiles, scan.tiles) < 8 * busy_teams)
            scan.tiles /= 2;
    auto launch_segments = [&](Strategy strategy, int64_t segments) {
        scan.jobs = Jobs::of(groups, segments, across);
        scan.totals_only = strategy == Strategy::scan_totals;
        queue.launch(strategy, scan_segments<Group>, divide_up(scan.jobs.count, THREADS >> scan.log_team),
                     THREADS, scan);
    };

    scan.carry_count = divide_up(tiles, scan.tiles) - 1;
    if (scan.carry_count > 0) {
        scan.carries = queue.scratch<typename Fold::Node>(scan.carry_count, groups);
        launch_segments(Strategy::scan_totals, scan.carry_count);
    }
    for (; scan.carry_count / scan.carry_step > 1; scan.carry_step *= CARRY_FAN) {
        scan.jobs = Jobs::of(groups, divide_up(scan.carry_count / scan.carry_step, CARRY_FAN), true);
        queue.launch(Strategy::scan_carries, join_carries<Fold>, divide_up(scan.jobs.count, THREADS), THREADS,
                     scan);
    }
    launch_segments(across ? Strategy::scan_columns : Strategy::scan_rows, scan.carry_count + 1);
}

} // namespace

void run_scan(Queue &queue, const axf_task &task) {
    Layout layout = layout_by_memory(task);
    with_working_type(task.work_type, [&](auto type) {
        using T = decltype(type);
        if (task.fold == AXF_FOLD_PROD)
            run_passes<AnyGroup<T, Product>>(queue, layout);
        else if (has_plain_term(task) && task.out->dtype == task.work_type)
            run_passes<PlainGroup<T>>(queue, layout);
        else
            run_passes<AnyGroup<T, Sum<T>>>(queue, layout);
    });
}

} // namespace gpu
