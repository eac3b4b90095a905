// The slot `passes`: one compiled kernel, for rows that lie side by side and fit in a block's registers.
#include "compiled/kernel.cuh"
#include "compiled/passes_source.cuh"
#include "kernels/kernels.cuh"

#include <algorithm>

namespace gpu {
namespace {

// A thread of 16 warps may have 128 registers, and the passes need some of them to work in.
constexpr int MOST_WARPS = 16, MOST_HELD_WORDS = 100;
// With no more than this, a multiprocessor has other rows to work on while one is loaded.
constexpr int USUAL_HELD_WORDS = 32;

class Plan {
  public:
    PassesKey key{};
    Passes argument{};

    // False where the kernel cannot take it.
    bool add(const axf_task &task) {
        PassKey &pass = key.passes[key.pass_count];
        const axf_operand *inputs[AXF_MAX_TERM_INPUTS];
        axf_term_key_of(&task, &pass.term, inputs);
        for (int number = 0; number < pass.term.input_count; number++)
            pass.inputs[number] = inputs[number]->kind == AXF_OPERAND_IMMEDIATE
                                      ? add_value(inputs[number]->value)
                                      : add_tensor(*inputs[number], true, false);
        pass.out = add_tensor(*task.out, task.flags & AXF_TASK_ACCUMULATE, true);
        if (task.kernel == AXF_KERNEL_REDUCE) {
            pass.fold = uint8_t(task.fold);
            pass.flags = uint8_t(task.flags);
            pass.identity = add_value(task.identity);
        }
        if (task.divisor)
            add_divisor(pass, *task.divisor);
        key.pass_count++;
        return fits_;
    }

    // The most that a thread holds from one pass to the next, for each of its elements.
    int held_words() const {
        int most = 0;
        for (int next = 1; next < key.pass_count; next++) {
            int words = 0;
            for (const PassesTensor &tensor : key.tensors)
                if (tensor.varies && tensor.used() % (1U << next) && tensor.used() >> next)
                    words += int(divide_up(axf_element_bytes(tensor.dtype), 4));
            most = std::max(most, words);
        }
        return most;
    }

    // The most elements, up to 16 bytes of them, that every tensor's rows can be loaded by.
    int run_width() const {
        int width = 16;
        for (int number = 0; number < key.tensor_count; number++) {
            const Passes::Tensor &tensor = argument.tensors[number];
            const auto bytes = uint64_t(axf_element_bytes(key.tensors[number].dtype));
            const uint64_t places =
                tensor.origin | uint64_t(tensor.row_bytes) | uint64_t(argument.length) * bytes | 16;
            while (key.tensors[number].varies && width > 1 && (places & (uint64_t(width) * bytes - 1)) != 0)
                width /= 2;
        }
        return width;
    }

  private:
    uint8_t add_value(axf_value value) {
        fits_ = fits_ && value_count_ < Passes::MOST_VALUES;
        if (!fits_)
            return 0;
        argument.values[value_count_] = value;
        return value_count_++;
    }

    uint8_t add_tensor(const axf_operand &operand, bool is_read, bool is_written) {
        fits_ = fits_ && operand.kind == AXF_OPERAND_TENSOR && uint64_t(operand.strides[1]) <= 1;
        if (!fits_)
            return 0;
        const Passes::Tensor own = {reinterpret_cast<uint64_t>(operand.memory) + uint64_t(operand.offset),
                                    operand.strides[0] * axf_element_bytes(operand.dtype)};
        const bool varies = operand.strides[1] == 1;
        const auto is_it = [&](int at) {
            return argument.tensors[at].origin == own.origin &&
                   argument.tensors[at].row_bytes == own.row_bytes &&
                   key.tensors[at].dtype == operand.dtype && key.tensors[at].varies == varies;
        };
        uint8_t number = 0;
        while (number < key.tensor_count && !is_it(number))
            number++;
        fits_ = number < Passes::MOST_TENSORS;
        if (!fits_)
            return 0;
        if (number == key.tensor_count) {
            argument.tensors[key.tensor_count++] = own;
            key.tensors[number] = {0, 0, uint8_t(operand.dtype), varies};
        }
        key.tensors[number].read |= uint16_t(unsigned(is_read) << key.pass_count);
        key.tensors[number].written |= uint16_t(unsigned(is_written) << key.pass_count);
        return number;
    }

    void add_divisor(PassKey &pass, const axf_operand &divisor) {
        if (divisor.kind == AXF_OPERAND_TENSOR) {
            pass.divisor_kind = Divisor::tensor;
            pass.divisor = add_tensor(divisor, true, false);
            return;
        }
        const auto narrow = float(divisor.value.f64);
        const bool is_narrow = pass.term.work_type == AXF_FLOAT32 && double(narrow) == divisor.value.f64;
        pass.divisor_kind = is_narrow ? Divisor::float32 : Divisor::float64;
        pass.divisor = add_value(is_narrow ? axf_value_f32(narrow) : divisor.value);
    }

    bool fits_ = true;
    uint8_t value_count_ = 0;
};

// To 1, 2, 3, 4, 6, 8, 12, 16, 24.., so that rows of many lengths share a kernel.
int round_up_coarsely(int count) {
    const int power = power_of_two_from(count);
    return count <= power / 4 * 3 ? power / 4 * 3 : power;
}

// Its `runs` are 0 if the row does not fit.
RowLayout choose_layout(int64_t row_length, int width, int words, int64_t element_bytes) {
    if (row_length * words > MOST_WARPS * WARP * MOST_HELD_WORDS)
        return {};
    const auto length = int(row_length), all_runs = length / width, all_words = length * words;
    int lanes = WARP, warps = 1, segment = std::min(8, 16 / width), runs = 0;
    if (all_words <= WARP * USUAL_HELD_WORDS) {
        // Few lanes need few shuffles, but they should load two sectors at a time.
        const int wanted = std::max(int(divide_up(all_words, 16)), int(64 / (width * element_bytes)));
        lanes = power_of_two_from(std::min({wanted, all_runs, WARP}));
        runs = round_up_coarsely(int(divide_up(all_runs, lanes)));
        segment = std::min({segment, lanes, power_of_two_from(runs)});
    } else {
        warps = std::min(power_of_two_from(int(divide_up(all_words, WARP * USUAL_HELD_WORDS))), MOST_WARPS);
        runs = segment * int(divide_up(all_runs, warps * WARP * segment));
    }
    return {uint8_t(width), uint8_t(lanes), uint8_t(warps), uint8_t(segment), uint16_t(runs)};
}

} // namespace

bool run_passes(Queue &queue, const axf_passes_task &all) {
    Plan plan;
    const axf_task *const *end = all.tasks + all.count;
    const axf_task *const *reduce =
        std::find_if(all.tasks, end, [](const axf_task *task) { return task->kernel == AXF_KERNEL_REDUCE; });
    if (reduce == end)
        return false;
    const int64_t rows = plan.argument.rows = (*reduce)->shape[0],
                  length = plan.argument.length = (*reduce)->shape[1];
    if (!is_worth_compiling(queue, rows * length) ||
        !std::all_of(all.tasks, end, [&](const axf_task *task) { return plan.add(*task); }) ||
        !plan.held_words())
        return false;
    const RowLayout layout = plan.key.layout =
        choose_layout(length, plan.run_width(), plan.held_words(), axf_element_bytes((*reduce)->x->dtype));
    if (!layout.runs)
        return false;
    const CompiledKernel kernel(queue, plan.key, print_passes);
    if (!kernel)
        return false;
    const int team = layout.warps * layout.lanes, threads = layout.warps > 1 ? team : THREADS_OF_TEAMS;
    queue.launch(Strategy::compiled_passes, kernel.function(), divide_up(rows, threads / team), threads,
                 plan.argument);
    return true;
}

} // namespace gpu
