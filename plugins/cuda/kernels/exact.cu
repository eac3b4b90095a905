// Exact sums. Their order is free, so threads take runs in turns. Each keeps its sum in two doubles, whose
// additions lose nothing; only what those cannot hold goes to the wide accumulator in local memory.
#include "device/term.cuh"
#include "device/trees.cuh"
#include "kernels/kernels.cuh"

namespace gpu {
namespace {

constexpr int THREADS = 128;

template <class T> using Wide = std::conditional_t<sizeof(T) == sizeof(float), axf_wide32, axf_wide64>;
template <class T> constexpr int WORDS = sizeof(Wide<T>::words) / sizeof(uint64_t);

template <class T> struct ExactPass {
    Frame frame;
    Jobs jobs;
    const Wide<T> *parts_in; // [outer, length] from the pass before, or null
    Wide<T> *parts_out;      // [outer, pieces], or null in the last pass
    int64_t length;
    int log_team;
};

// `value` is a sum of terms, so a whole number of the accumulator's units.
template <class T> GPU_OUTLINED void add_to_wide(Wide<T> &wide, double value) {
    constexpr int EXCESS = sizeof(T) == sizeof(float) ? AXF_WIDE32_UNIT - AXF_WIDE64_UNIT : 0;
    uint64_t bits = axf_bits_f64(value), fraction = bits & ((uint64_t(1) << 52) - 1);
    int biased = int(bits >> 52 & 0x7ff), shift = biased - 1 - EXCESS;
    if (value == 0)
        return;
    if (EXCESS == 0 || biased == 0x7ff)
        axf_words_add_float(&wide.seen, wide.words, WORDS<T>, bits >> 63, biased, 0x7ff, fraction, 52);
    else
        axf_words_add(wide.words, WORDS<T>, bits >> 63,
                      (fraction | uint64_t(1) << 52) >> (shift < 0 ? -shift : 0), shift < 0 ? 0 : shift);
}

// Knuth's two-sum: adds `term` to `sum`, and returns what was rounded away.
GPU_INLINE double add_exactly(double &sum, double term) {
    double before = sum;
    sum += term;
    double taken = sum - before;
    return (before - (sum - taken)) + (term - taken);
}

template <class T>
GPU_INLINE void add_terms(const Frame &frame, int64_t outer, int64_t first_run, int64_t run_step,
                          Wide<T> &wide) {
    // Below this, no count of terms can overflow a double.
    constexpr T LARGEST = sizeof(T) == sizeof(float) ? T(0x1.fffffep127) : T(0x1p959);
    Sum<T> fold(frame);
    double high = 0, low = 0;
    GPU_NO_UNROLL
    for (int64_t at = first_run * RUN; at < frame.count; at += run_step * RUN) {
        Run run = run_at(frame, outer, frame.first + at, run_length(frame.count - at));
        // Called, the interpreter shares its stack with the merge's, and the two of float64 would pass 1 KiB.
        Pack<T> terms = leaves_of<T, Sum<T>, sizeof(T) == sizeof(float)>(frame, fold, run);
        GPU_UNROLL
        for (T term : terms.items) {
            auto rest = double(term);
            if (apply_step<T>(AXF_ABS, 0, term, 0, 0) <= LARGEST) {
                rest = add_exactly(high, rest);
                rest = rest == 0 ? 0 : add_exactly(low, rest);
            }
            if (rest != 0)
                add_to_wide<T>(wide, rest);
        }
    }
    add_to_wide<T>(wide, high);
    add_to_wide<T>(wide, low);
}

template <class T> GPU_OUTLINED void merge(Wide<T> &wide, const Wide<T> &other) {
    wide.seen |= other.seen;
    axf_words_merge(wide.words, other.words, WORDS<T>);
}

// The whole warp calls this.
template <class T> GPU_OUTLINED void merge_lanes(Wide<T> &wide, int team) {
    for (int distance = 1; distance < team; distance *= 2)
        merge<T>(wide, from_neighbour(wide, distance));
}

template <class T> GPU_OUTLINED void finish_exact(const Frame &frame, int64_t outer, const Wide<T> &wide) {
    axf_folding folding = frame.folding;
    void *out = frame.address(frame.out, outer, 0);
    if constexpr (sizeof(T) == sizeof(float))
        axf_wide32_finish(&folding, &wide, divisor_of(frame, outer), frame.out.dtype, out);
    else
        axf_wide64_finish(&folding, &wide, divisor_of(frame, outer), frame.out.dtype, out);
}

template <class T>
__global__ void __launch_bounds__(THREADS, sizeof(T) > 4 ? 3 : 4)
    sum_exactly(GPU_ARGUMENT(ExactPass<T>) pass) {
    wait_for_earlier_kernels();
    const Frame &frame = pass.frame;
    if ((thread_in_grid<THREADS>() & -WARP) >> pass.log_team >= pass.jobs.count)
        return;
    int team = 1 << pass.log_team, lane = int(threadIdx.x) & (team - 1);
    Job job = pass.jobs.at(thread_in_grid<THREADS>() >> pass.log_team);
    int64_t turn = job.piece * team + lane, turns = pass.jobs.pieces * team;
    Wide<T> wide{};
    if (job.exists && !pass.parts_in && !axf_is_state(frame.operands[0].dtype))
        add_terms<T>(frame, job.outer, turn, turns, wide);
    else
        for (int64_t at = turn; job.exists && at < pass.length; at += turns)
            merge<T>(wide, pass.parts_in
                               ? pass.parts_in[job.outer * pass.length + at]
                               : *frame.address<Wide<T>>(frame.operands[0], job.outer, frame.first + at));
    merge_lanes<T>(wide, team);
    if (!job.exists || lane != 0)
        return;
    if (pass.parts_out)
        pass.parts_out[job.outer * pass.jobs.pieces + job.piece] = wide;
    else
        finish_exact<T>(frame, job.outer, wide);
}

template <class T> void run_passes(Queue &queue, const Layout &layout) {
    ExactPass<T> pass = {make_frame(queue, layout), {}, nullptr, nullptr, layout.task->count, 0};
    int64_t groups = pass.frame.outer_count;
    bool across = layout.is_closer_across();
    Strategy strategy = across ? Strategy::exact_columns : Strategy::exact_rows;
    // Merging costs as much as many terms do, so a thread gets at least this many.
    int64_t share = axf_is_state(layout.task->x->dtype) ? 8 : 16 * RUN;
    do {
        int64_t threads = divide_up(pass.length, share);
        pass.log_team = across ? 0 : log2_up(lesser<int64_t>(threads, WARP));
        int64_t pieces =
            divide_up(lesser(threads, divide_up(4 * queue.busy_threads(), groups)), 1 << pass.log_team);
        pass.jobs = Jobs::of(groups, pieces, across);
        pass.parts_out = pieces > 1 ? queue.scratch<Wide<T>>(groups, pieces) : nullptr;
        queue.launch(strategy, sum_exactly<T>, divide_up(pass.jobs.count, THREADS >> pass.log_team), THREADS,
                     pass);
        pass.parts_in = pass.parts_out;
        pass.length = pieces;
        strategy = Strategy::exact_merge;
        across = false;
        share = 8;
    } while (pass.parts_in);
}

} // namespace

void run_exact(Queue &queue, const axf_task &task) {
    if (task.work_type == AXF_FLOAT32)
        run_passes<float>(queue, layout_by_memory(task));
    else
        run_passes<double>(queue, layout_by_memory(task));
}

} // namespace gpu
