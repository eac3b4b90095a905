#include "host/layout.cuh"

#include <axfold/kit/traits.h>

#include <cstdlib>
#include <utility>

namespace gpu {
namespace {

constexpr int64_t SECTOR_BYTES = 32; // the least that a GPU reads from memory

// How many bytes a step along a dimension fetches; and to break ties, how far it goes.
std::pair<int64_t, double> cost_of(const Layout &layout, int dimension) {
    const axf_task &task = *layout.task;
    std::pair<int64_t, double> cost;
    auto add = [&](const axf_operand *operand) {
        if (!operand || operand->kind != AXF_OPERAND_TENSOR)
            return;
        int64_t bytes = std::abs(layout.stride(operand, dimension)) * axf_element_bytes(operand->dtype);
        cost.first += std::min(bytes, SECTOR_BYTES);
        cost.second += double(bytes);
    };
    for (const axf_operand *operand : {task.x, task.mask, task.index})
        add(operand);
    for (int32_t at = 0; at < task.step_count; at++) {
        add(axf_task_step_at(&task, at)->a);
        add(axf_task_step_at(&task, at)->b);
    }
    if (task.kernel != AXF_KERNEL_REDUCE && task.kernel != AXF_KERNEL_MATMUL)
        add(task.out);
    return cost;
}

struct Upload {
    static constexpr int WORDS = 256;
    int64_t *to;
    int count;
    int64_t words[WORDS];
};

// The words travel as the argument, since a copy from the host's stack would have to be waited for.
__global__ void upload_words(GPU_ARGUMENT(Upload) upload) {
    wait_for_earlier_kernels();
    if (int(threadIdx.x) < upload.count)
        upload.to[threadIdx.x] = upload.words[threadIdx.x];
}

class FrameBuilder {
  public:
    explicit FrameBuilder(const Layout &layout) : layout_(layout) {
        for (int dimension = 0; dimension < layout.rank; dimension++) {
            Divider divider = Divider::by(layout.length(dimension));
            for (int64_t word : {divider.divisor, int64_t(divider.multiplier), divider.shift})
                table_[words_++] = word;
        }
    }

    Operand add_operand(const axf_operand *from) {
        if (!from)
            return {};
        bool is_tensor = from->kind == AXF_OPERAND_TENSOR;
        auto bytes = int16_t(is_tensor ? axf_element_bytes(from->dtype) : 1);
        Operand operand{};
        operand.origin = is_tensor ? uint64_t(origin_of(from)) : uint64_t(from->offset);
        operand.value = from->value;
        operand.kind = from->kind;
        operand.dtype = int16_t(is_tensor ? from->dtype : 0);
        operand.element_bytes = bytes;
        operand.strides = int16_t(words_);
        if (from->kind == AXF_OPERAND_IMMEDIATE || from->kind == AXF_OPERAND_STEP)
            return operand;
        for (int dimension = 0; dimension < layout_.rank; dimension++)
            table_[words_++] = layout_.stride(from, dimension) * bytes;
        // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): a layout has at least one dimension
        operand.first_stride = table_[operand.strides];
        operand.last_stride = table_[words_ - 1];
        return operand;
    }

    void add_step(Frame &frame, axf_op op, const axf_operand *a, const axf_operand *b) {
        Step &step = frame.steps[frame.step_count++] = {int16_t(op), 0, int8_t(step_operands_), -1};
        for (const axf_operand *operand : {a, b})
            if (operand) {
                frame.operands[step_operands_++] = add_operand(operand);
                step.operand_count++;
            }
    }

    void place_table(Queue &queue, Frame &frame) const {
        if (words_ <= Frame::NEAR_WORDS) {
            std::copy_n(table_, words_, frame.near_table);
            return;
        }
        auto *far = queue.scratch<int64_t>(words_);
        frame.far_table = far;
        for (int done = 0; far && done < words_; done += Upload::WORDS) {
            Upload upload = {far + done, lesser(words_ - done, Upload::WORDS), {}};
            std::copy_n(table_ + done, upload.count, upload.words);
            queue.launch(Strategy::upload_table, upload_words, 1, Upload::WORDS, upload);
        }
    }

  private:
    // Those of the steps, and out, the mask, the divisor, the index and the bias.
    static constexpr int MOST_OPERANDS = Frame::MOST_STEP_OPERANDS + 5;
    static constexpr int MOST_WORDS = (Frame::DIVIDER_WORDS + MOST_OPERANDS) * Layout::MOST_RANK;
    static_assert(MOST_WORDS <= INT16_MAX, "Operand::strides would wrap");
    const Layout &layout_;
    int words_ = 0;
    int step_operands_ = 0;
    int64_t table_[MOST_WORDS];
};

// Gives each value that a fork names a slot, which is free again after its last use. A slot for every step would take
// more stack than the driver gives a thread by default.
void assign_slots(Frame &frame) {
    int last_use[Frame::MOST_STEPS] = {}, busy_until[Frame::MOST_SLOTS] = {};
    auto each_fork = [&](auto visit) {
        for (int number = 0; number < frame.step_count; number++) {
            const Step &step = frame.steps[number];
            Operand *operands = frame.operands + step.first_operand;
            for (int at = 0; at < step.operand_count; at++)
                if (operands[at].kind == AXF_OPERAND_STEP)
                    visit(number, operands[at]);
        }
    };
    each_fork([&](int number, const Operand &fork) { last_use[fork.origin] = number; });
    for (int number = 0; number < frame.step_count; number++)
        if (last_use[number] > 0) {
            int *slot = std::min_element(busy_until, busy_until + Frame::MOST_SLOTS);
            *slot = last_use[number];
            frame.steps[number].slot = int16_t(slot - busy_until);
        }
    each_fork([&](int /*number*/, Operand &fork) { fork.origin = uint64_t(frame.steps[fork.origin].slot); });
}

} // namespace

Layout::Layout(const axf_task &of, int boundary) : task(&of) {
    auto take = [&](int begin, int end) {
        int before = rank;
        for (int axis = begin; axis < end; axis++)
            if (of.shape[axis] > 1)
                axes[rank++] = axis;
        if (rank == before)
            axes[rank++] = begin < end ? end - 1 : UNIT;
    };
    take(0, boundary);
    outer_rank = rank;
    take(boundary, of.rank);
}

int64_t Layout::count(int begin, int end) const {
    int64_t product = 1;
    for (int dimension = begin; dimension < end; dimension++)
        product *= length(dimension);
    return product;
}

void Layout::sort_outer_by_memory() {
    sort(0, outer_rank, [&](int dimension) { return cost_of(*this, dimension); });
}

bool Layout::is_closer_across() const {
    return length(outer_rank - 1) > 1 &&
           cost_of(*this, outer_rank - 1).first < cost_of(*this, rank - 1).first;
}

Layout layout_by_memory(const axf_task &task) {
    Layout layout(task, task.rank - task.group_rank);
    layout.sort_outer_by_memory();
    return layout;
}

Frame make_frame(Queue &queue, const Layout &layout) {
    const axf_task &task = *layout.task;
    bool has_range = task.kernel == AXF_KERNEL_REDUCE || task.kernel == AXF_KERNEL_MATMUL;
    Frame frame{};
    frame.outer_rank = layout.outer_rank;
    frame.rank = layout.rank;
    frame.nan_test_step = task.flags & AXF_TASK_SKIP_NAN ? task.nan_test_step : -1;
    frame.outer_count = layout.count(0, layout.outer_rank);
    frame.first = task.first;
    frame.count = has_range ? task.count : layout.count(layout.outer_rank, layout.rank);
    frame.index_base = task.index_base;
    frame.has_short_index = axf_fold_finds_index(task.fold) && task.work_type == AXF_FLOAT32 &&
                            frame.count <= INT32_MAX && !axf_is_state(task.out->dtype) &&
                            !merges_states(task);
    frame.folding = axf_folding_of(&task);

    FrameBuilder builder(layout);
    frame.out = builder.add_operand(task.out);
    frame.mask = builder.add_operand(task.mask);
    frame.divisor = builder.add_operand(task.divisor);
    frame.index = builder.add_operand(task.index);
    frame.bias = builder.add_operand(task.order == AXF_ORDER_FUSED ? task.bias : nullptr);
    builder.add_step(frame, AXF_COPY, task.x, nullptr);
    for (int32_t at = 0; at < task.step_count; at++) {
        const axf_task_step *step = axf_task_step_at(&task, at);
        builder.add_step(frame, step->op, step->a, step->b);
    }
    if (task.kernel == AXF_KERNEL_ACCUMULATE)
        builder.add_step(frame, task.op == AXF_SUB ? AXF_RSUB : task.op, task.out, nullptr);
    assign_slots(frame);
    builder.place_table(queue, frame);
    frame.has_short_numbers =
        !frame.far_table && frame.outer_count <= INT32_MAX &&
        std::max(layout.count(layout.outer_rank, layout.rank), task.extent) <= INT32_MAX;
    return frame;
}

void keep_bits(Frame &frame) {
    static constexpr int16_t by_width[] = {AXF_UINT8, AXF_UINT16, AXF_UINT32, AXF_UINT64};
    int16_t dtype = by_width[log2_up(frame.out.element_bytes)];
    frame.out.dtype = frame.operands[0].dtype = dtype;
    frame.folding.work_type = AXF_UINT64;
}

} // namespace gpu
