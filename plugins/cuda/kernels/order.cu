// The sort kernel: a merge sort of every group at once. In each pass a thread has one element, and finds its place by a
// binary search of the neighbouring run, so no thread waits for another.
#include "kernels/kernels.cuh"

#include <axfold/kit/sort.h>

namespace gpu {
namespace {

constexpr int THREADS = 256;

struct alignas(16) Numbered {
    axf_value value;
    int64_t number;
};

struct Ordering {
    Frame frame;
    uint32_t flags;
    Divider extent, places; // of a group in x, and in out
    int64_t job_count;
    int64_t run; // the length of the sorted runs in `from`
    const Numbered *from;
    Numbered *to;
};

__global__ void __launch_bounds__(THREADS) read_elements(GPU_ARGUMENT(Ordering) ordering) {
    int64_t job = thread_in_grid<THREADS>();
    if (job >= ordering.job_count)
        return;
    const Operand &x = ordering.frame.operands[0];
    Quotient at = ordering.extent.divide(job);
    ordering.to[job] = {axf_widen(x.dtype, ordering.frame.address(x, at.whole, at.rest)), at.rest};
}

__global__ void __launch_bounds__(THREADS) merge_runs(GPU_ARGUMENT(Ordering) ordering) {
    int64_t job = thread_in_grid<THREADS>();
    if (job >= ordering.job_count)
        return;
    axf_dtype type = ordering.frame.folding.work_type;
    int64_t extent = ordering.extent.divisor, run = ordering.run, place = ordering.extent.divide(job).rest;
    const Numbered *group = ordering.from + (job - place);
    Numbered own = group[place];
    bool is_right = (place & run) != 0;
    int64_t other = lesser((place & -run) ^ run, extent);
    int64_t low = other, high = lesser(other + run, extent);
    // Of equal elements, the left run's come first.
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        axf_value met = group[middle].value;
        if (is_right ? !axf_sorts_before(type, ordering.flags, own.value, met)
                     : axf_sorts_before(type, ordering.flags, met, own.value))
            low = middle + 1;
        else
            high = middle;
    }
    ordering.to[job - (place & run) + (low - other)] = own;
}

__global__ void __launch_bounds__(THREADS) write_places(GPU_ARGUMENT(Ordering) ordering) {
    int64_t job = thread_in_grid<THREADS>();
    if (job >= ordering.job_count)
        return;
    const Frame &frame = ordering.frame;
    Quotient at = ordering.places.divide(job);
    bool has_index = frame.index.kind != 0;
    int64_t place =
        has_index ? axf_widen(frame.index.dtype, frame.address(frame.index, at.whole, at.rest)).i64 : at.rest;
    int64_t number = ordering.from[at.whole * ordering.extent.divisor + place].number;
    void *out = frame.address(frame.out, at.whole, at.rest);
    if (ordering.flags & AXF_TASK_GIVES_INDEX)
        *static_cast<int64_t *>(out) = number;
    else
        axf_store_sorted(frame.out.dtype, out, frame.address(frame.operands[0], at.whole, number), has_index);
}

} // namespace

void run_sort(Queue &queue, const axf_task &task) {
    Ordering ordering{};
    ordering.frame = make_frame(queue, layout_by_memory(task));
    ordering.flags = task.flags;
    ordering.extent = Divider::by(task.extent);
    ordering.places = Divider::by(ordering.frame.count);
    int64_t groups = ordering.frame.outer_count;
    Numbered *sorted = queue.scratch<Numbered>(groups, task.extent);
    Numbered *spare = queue.scratch<Numbered>(groups, task.extent);
    if (queue.status() != AXF_OK)
        return;
    auto launch = [&](Strategy strategy, auto kernel, int64_t each) {
        ordering.job_count = groups * each;
        ordering.from = sorted;
        ordering.to = spare;
        queue.launch(strategy, kernel, divide_up(ordering.job_count, THREADS), THREADS, ordering);
        std::swap(sorted, spare);
    };
    launch(Strategy::order_read, read_elements, task.extent);
    for (ordering.run = 1; ordering.run < task.extent; ordering.run *= 2)
        launch(Strategy::order_merge, merge_runs, task.extent);
    launch(Strategy::order_write, write_places, ordering.frame.count);
}

} // namespace gpu
