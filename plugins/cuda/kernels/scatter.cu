// Scatter with no atomics. The indices are sorted once, however many columns share them, which gives each
// destination a list of its sources. Whole subtrees of 64, 64², .. sources are folded first, a thread each, so
// that no thread has much to do even where all sources go to one place.
#include "device/term.cuh"
#include "device/trees.cuh"
#include "kernels/kernels.cuh"
#include "kernels/sort.cuh"

namespace gpu {
namespace {

constexpr int THREADS = 128, LOG_FAN = 6, FAN = 1 << LOG_FAN, MOST_LEVELS = 64 / LOG_FAN + 1;

// The outer dimensions are first those along which the index varies, making `lines`, and then `columns`.
// A key is line·extent + destination.
struct Scatter {
    Frame frame;
    Divider columns, length, extent;
    int64_t job_count;
    Keyed *unsorted;
    const Keyed *sorted;
    int64_t item_count;
    int64_t *starts; // where each key begins in `sorted`, and where the last ends
    // [slot, column] for each level above 0. The subtree that begins at item b is in slot b / FAN^level.
    void *subtrees[MOST_LEVELS];
    int level; // that a launch makes; 0 for the roots
};

__global__ void __launch_bounds__(THREADS) make_keys(GPU_ARGUMENT(Scatter) scatter) {
    wait_for_earlier_kernels();
    int64_t item = thread_in_grid<THREADS>();
    if (item >= scatter.job_count)
        return;
    const Frame &frame = scatter.frame;
    auto [line, source] = scatter.length.divide(item);
    const void *index = frame.address(frame.index, line * scatter.columns.divisor, source);
    scatter.unsorted[item] = {line * scatter.extent.divisor + axf_widen(frame.index.dtype, index).i64,
                              source};
}

__global__ void __launch_bounds__(THREADS) find_starts(GPU_ARGUMENT(Scatter) scatter) {
    wait_for_earlier_kernels();
    const int64_t key = thread_in_grid<THREADS>();
    if (key >= scatter.job_count)
        return;
    // Each line has `length` items.
    int64_t low = scatter.extent.divide(key).whole * scatter.length.divisor;
    int64_t high = lesser(low + scatter.length.divisor, scatter.item_count);
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (scatter.sorted[middle].key < key)
            low = middle + 1;
        else
            high = middle;
    }
    scatter.starts[key] = low;
}

// One column of one destination.
template <class T, class Fold, bool IS_PLAIN> struct Destination {
    using Node = typename Fold::Node;
    const Scatter &scatter;
    Fold fold;
    int64_t outer;
    int64_t column;

    // The tree of `count` subtrees of a level from item `begin` on, FAN at most, and then `tail`.
    GPU_INLINE Node fold_level(int level, int64_t begin, int count, Node tail) const {
        Counter<Fold, LOG_FAN> runs;
        GPU_NO_UNROLL
        for (int done = 0;; done += RUN) {
            int length = run_length(count - done);
            Pack<Node> nodes = level == 0 ? load_leaves(begin + done, length)
                                          : load_subtrees(level, (begin >> LOG_FAN * level) + done, length);
            Node run = tree<RUN>(fold, [&](int at) { return at == length ? Node(tail) : Node(nodes[at]); });
            if (length < RUN || done + RUN == FAN)
                return runs.root(fold, unsigned(done / RUN), run);
            runs.push(fold, unsigned(done / RUN), run);
        }
    }

    GPU_INLINE Pack<Node> load_leaves(int64_t first, int count) const {
        auto sources =
            make_pack<int64_t>([&](int at) { return at < count ? scatter.sorted[first + at].source : 0; });
        if constexpr (IS_PLAIN) {
            const Operand &x = scatter.frame.operands[0];
            const uint64_t group = scatter.frame.group_at(x, outer);
            return make_pack<Node>([&](int at) {
                return at < count ? *global_pointer<const T>(group + uint64_t(sources[at] * x.last_stride))
                                  : 0;
            });
        } else {
            return leaves_of<T, Fold, false>(scatter.frame, fold, Run{outer, 0, sources.items, count, false});
        }
    }

    GPU_INLINE Pack<Node> load_subtrees(int level, int64_t first, int count) const {
        const auto *nodes = static_cast<const Node *>(scatter.subtrees[level]);
        return make_pack<Node>([&](int at) {
            return at < count ? nodes[(first + at) * scatter.columns.divisor + column] : fold.identity();
        });
    }
};

// A subtree that begins in a slot covers the slot's last item, which so names its destination.
template <class T, class Fold, bool IS_PLAIN = false>
GPU_INLINE void fold_subtree(const Scatter &scatter, int64_t job) {
    int64_t span = int64_t(1) << LOG_FAN * scatter.level;
    auto [slot, column] = scatter.columns.divide(job);
    int64_t last = slot * span + span - 1, key = scatter.sorted[last].key;
    int64_t begin = last - ((last - scatter.starts[key]) & (span - 1));
    if (begin + span > scatter.starts[key + 1])
        return;
    int64_t outer = scatter.extent.divide(key).whole * scatter.columns.divisor + column;
    Destination<T, Fold, IS_PLAIN> destination = {scatter, Fold(scatter.frame), outer, column};
    static_cast<typename Fold::Node *>(scatter.subtrees[scatter.level])[job] =
        destination.fold_level(scatter.level - 1, begin, FAN, destination.fold.identity());
}

// The digits of a destination's count, in base FAN, say how many subtrees of each level its tree has.
template <class T, class Fold, bool IS_PLAIN = false>
GPU_INLINE void fold_root(const Scatter &scatter, int64_t job) {
    const Frame &frame = scatter.frame;
    auto [key, column] = scatter.columns.divide(job);
    auto [line, place] = scatter.extent.divide(key);
    Destination<T, Fold, IS_PLAIN> destination = {scatter, Fold(frame),
                                                  line * scatter.columns.divisor + column, column};
    int64_t start = scatter.starts[key], count = scatter.starts[key + 1] - start;
    auto root = destination.fold.identity();
    GPU_NO_UNROLL
    for (int level = 0; count >> LOG_FAN * level; level++) {
        int64_t subtrees = count >> LOG_FAN * level;
        root = destination.fold_level(level, start + ((subtrees & -FAN) << LOG_FAN * level),
                                      int(subtrees % FAN), root);
    }
    if constexpr (IS_PLAIN)
        store_sum<T>(frame, {to_value(root), 0}, frame.address(frame.out, destination.outer, place));
    else
        finish<Fold>(frame, destination.outer, place,
                     count ? destination.fold.root(root) : axf_fold_masked(&frame.folding));
}

// One kernel for all four, as ptxas compiles the interpreter anew for each kernel that calls it.
template <class T>
__global__ void __launch_bounds__(THREADS, sizeof(T) > 4 ? 3 : 4)
    fold_sources(GPU_ARGUMENT(Scatter) scatter) {
    using Bound = Extreme<Bits<sizeof(T)>>;
    wait_for_earlier_kernels();
    int64_t job = thread_in_grid<THREADS>();
    if (job >= scatter.job_count)
        return;
    if (scatter.frame.folding.fold == AXF_FOLD_SUM)
        scatter.level ? fold_subtree<T, Sum<T>>(scatter, job) : fold_root<T, Sum<T>>(scatter, job);
    else
        scatter.level ? fold_subtree<T, Bound>(scatter, job) : fold_root<T, Bound>(scatter, job);
}

template <class T>
__global__ void __launch_bounds__(THREADS, sizeof(T) > 4 ? 6 : 8)
    sum_plain_sources(GPU_ARGUMENT(Scatter) scatter) {
    wait_for_earlier_kernels();
    int64_t job = thread_in_grid<THREADS>();
    if (job < scatter.job_count)
        scatter.level ? fold_subtree<T, Sum<T>, true>(scatter, job)
                      : fold_root<T, Sum<T>, true>(scatter, job);
}

template <class Kernel>
void launch(Queue &queue, Strategy strategy, Kernel kernel, Scatter &scatter, int64_t job_count) {
    scatter.job_count = job_count;
    queue.launch(strategy, kernel, divide_up(job_count, THREADS), THREADS, scatter);
}

template <class T> void fold_destinations(Queue &queue, const axf_task &task, Scatter &scatter) {
    const auto kernel =
        task.fold == AXF_FOLD_SUM && has_plain_term(task) ? sum_plain_sources<T> : fold_sources<T>;
    int64_t columns = scatter.columns.divisor;
    for (scatter.level = 1; scatter.length.divisor >> LOG_FAN * scatter.level; scatter.level++) {
        int64_t slots = scatter.item_count >> LOG_FAN * scatter.level;
        scatter.subtrees[scatter.level] = queue.scratch<T>(slots, columns);
        launch(queue, Strategy::scatter_subtrees, kernel, scatter, slots * columns);
    }
    scatter.level = 0;
    launch(queue, Strategy::scatter_roots, kernel, scatter,
           scatter.frame.outer_count * scatter.extent.divisor);
}

} // namespace

void run_scatter(Queue &queue, const axf_task &task) {
    Layout layout = layout_by_memory(task);
    auto varies = [&](int dimension) { return layout.stride(task.index, dimension) != 0; };
    layout.sort(0, layout.outer_rank, varies);
    int64_t lines = 1;
    for (int dimension = 0; dimension < layout.outer_rank && varies(dimension); dimension++)
        lines *= layout.length(dimension);

    Scatter scatter{};
    scatter.frame = make_frame(queue, layout);
    scatter.columns = Divider::by(scatter.frame.outer_count / lines);
    scatter.length = Divider::by(scatter.frame.count);
    scatter.extent = Divider::by(task.extent);
    scatter.item_count = lines * scatter.frame.count;
    int64_t keys = lines * task.extent;
    scatter.unsorted = queue.scratch<Keyed>(scatter.item_count);
    scatter.starts = queue.scratch<int64_t>(keys + 1);
    launch(queue, Strategy::scatter_keys, make_keys, scatter, scatter.item_count);
    scatter.sorted = sort_by_key(queue, scatter.unsorted, scatter.item_count, log2_up(keys));
    launch(queue, Strategy::scatter_starts, find_starts, scatter, keys + 1);
    if (queue.status() != AXF_OK)
        return;
    with_working_type(task.work_type,
                      [&](auto type) { fold_destinations<decltype(type)>(queue, task, scatter); });
}

} // namespace gpu
