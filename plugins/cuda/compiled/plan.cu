#include "compiled/plan.cuh"

#include "device/pack.cuh"

#include <cinttypes>

namespace gpu {
namespace {

constexpr int WIDEST_ACCESS = 16;
// What a thread's loads may hold in registers at once.
constexpr int MOST_LOADED_BYTES = 192;

bool is_map(Walk walk) {
    return walk == Walk::map_lines || walk == Walk::map_across;
}

// In the order of the frame's operands.
template <class Visit> void each_step_operand(const axf_task &task, Visit visit) {
    visit(task.x);
    for (int32_t at = 0; at < task.step_count; at++)
        for (const axf_operand *operand : {axf_task_step_at(&task, at)->a, axf_task_step_at(&task, at)->b})
            if (operand)
                visit(operand);
}

int slot_of(const axf_task &task, const axf_operand *wanted) {
    int slot = MASK_SLOT, number = 0;
    each_step_operand(task, [&](const axf_operand *operand) {
        slot = slot == MASK_SLOT && operand == wanted ? number : slot;
        number++;
    });
    return slot;
}

// How many elements a thread may take at once. The term is unrolled for each, so a long one gets few. That keeps the
// kernel quick to compile, and such a term hides the wait for memory by itself.
int unrolled_elements(const KernelPlan &plan) {
    const axf_term_key &term = plan.term;
    int weight = (term.random ? 4 : 0) + term.step_count / 4;
    for (int at = 0; at < term.step_count; at++) {
        axf_op op = term.steps[at].op;
        if (axf_step_is(op, AXF_LONG_FORMULA))
            weight += op == AXF_EXP ? 2 : 5;
        else if (axf_step_is(op, AXF_AS_SLOW_AS_DIVIDING | AXF_TAKES_WHOLE))
            weight += 1;
    }
    weight *= term.work_type == AXF_FLOAT32 ? 1 : 2;
    weight += plan.fold == AXF_FOLD_PROD ? 5 : axf_fold_finds_index(plan.fold) || is_map(plan.walk) ? 1 : 0;
    return weight == 0 ? 32 : weight <= 4 ? 16 : weight <= 9 ? 8 : 4;
}

// Whether an integer sum's leaves have 16 bits or fewer, so that 32 hold the sum of a tile.
bool has_small_leaves(const axf_task &task) {
    if (task.fold != AXF_FOLD_SUM || axf_is_float(task.work_type))
        return task.fold == AXF_FOLD_COUNT;
    if (task.step_count > 0)
        return axf_step_is(axf_task_step_at(&task, task.step_count - 1)->op, AXF_GIVES_TRUTH);
    return task.x->kind == AXF_OPERAND_TENSOR && !axf_is_float(task.x->dtype) &&
           axf_element_bytes(task.x->dtype) <= 2;
}

class Planner {
  public:
    Planner(KernelPlan &plan, const Layout &layout, const Frame &frame)
        : plan_(plan), layout_(layout), frame_(frame) {}

    // Of a pack. A pack never straddles two lines, and only that at a group's end may be short.
    int choose_width() const {
        int width = natural_width(layout_, plan_.along), unrolled = unrolled_elements(plan_);
        bool is_columns = plan_.walk == Walk::reduce_columns;
        width = lesser(width, is_columns ? std::max(unrolled / RUN, 1) : unrolled);
        if (is_columns && (plan_.fold == AXF_FOLD_PROD || axf_fold_finds_index(plan_.fold)))
            width = lesser(width, 2); // for the room in shared memory
        if (is_columns || layout_.rank > layout_.outer_rank + 1)
            while (layout_.length(plan_.along) % width != 0 || first_along() % width != 0)
                width /= 2;
        // Narrow stores are whole sectors only if neighbouring lanes take neighbouring elements.
        if (is_map(plan_.walk) && access_of(layout_.task->out, width) != Access::wide)
            return 1;
        return width;
    }

    int choose_loads() const {
        int64_t bytes = 0;
        for (const OperandPlan &input : plan_.inputs)
            if (input.kind == AXF_OPERAND_TENSOR && input.moves >> plan_.outer_rank)
                bytes +=
                    axf_element_bytes(input.dtype) * (input.access == Access::repeated ? 1 : plan_.width);
        int loads = lesser(plan_.width == 1 ? 8 : 4, unrolled_elements(plan_) / plan_.width);
        while (loads > 1 && loads * bytes > MOST_LOADED_BYTES)
            loads /= 2;
        return loads;
    }

    OperandPlan describe(const axf_operand *operand, int kind, int slot, const Operand &framed) const {
        OperandPlan described = {0, int16_t(slot), 0, uint8_t(kind), 0, Access::repeated, 0};
        if (kind == AXF_OPERAND_IMMEDIATE)
            return described;
        for (int dimension = 0; dimension < layout_.rank; dimension++)
            if (layout_.length(dimension) > 1 && layout_.stride(operand, dimension) != 0)
                described.moves |= uint64_t(1) << dimension;
        described.strides = framed.strides;
        described.dtype = uint8_t(kind == AXF_OPERAND_TENSOR ? framed.dtype : int16_t(AXF_INT64));
        described.access = access_of(operand, plan_.width);
        return described;
    }

  private:
    int64_t first_along() const {
        return plan_.along >= layout_.outer_rank ? frame_.first : 0;
    }

    Access access_of(const axf_operand *operand, int width) const {
        int64_t stride = layout_.stride(operand, plan_.along);
        if (stride != 1)
            return stride == 0 ? Access::repeated : Access::strided;
        if (operand->kind != AXF_OPERAND_TENSOR || width == 1)
            return Access::dense;
        auto bytes = uint64_t(axf_element_bytes(operand->dtype));
        uint64_t starts = uint64_t(origin_of(operand)) + uint64_t(first_along()) * bytes;
        for (int dimension = 0; dimension < layout_.rank; dimension++)
            if (dimension != plan_.along && layout_.length(dimension) > 1)
                starts |= uint64_t(layout_.stride(operand, dimension)) * bytes;
        return starts % (bytes * uint64_t(width)) == 0 ? Access::wide : Access::dense;
    }

    KernelPlan &plan_;
    const Layout &layout_;
    const Frame &frame_;
};

void print_operand(axf_text *text, const OperandPlan &operand) {
    static const char *const kinds[] = {"0", "AXF_OPERAND_TENSOR", "AXF_OPERAND_IMMEDIATE",
                                        "AXF_OPERAND_POSITION"};
    static const char *const accesses[] = {"repeated", "wide", "dense", "strided"};
    const char *dtype =
        operand.dtype == AXF_STATE_PAIR ? "AXF_STATE_PAIR" : axf_dtype_constant_name(operand.dtype);
    axf_text_print(text, "Input<%s, %s, %s, Access::%s, 0x%" PRIx64 ", %d, %d>", kinds[operand.kind],
                   dtype ? dtype : "0", operand.kind ? axf_element_type_name(operand.dtype) : "double",
                   accesses[int(operand.access)], operand.moves, operand.slot, operand.strides);
}

// Whether the fold is the number of x's bytes that are not zero, and whole words of them can be loaded.
bool counts_bytes(const KernelPlan &plan) {
    const OperandPlan &x = plan.inputs[0];
    return plan.term.step_count == 0 && !plan.term.mask && x.access == Access::wide && plan.width >= 4 &&
           plan.has_small_leaves &&
           (x.dtype == AXF_BOOL || (plan.fold == AXF_FOLD_COUNT && axf_element_bytes(x.dtype) == 1));
}

void print_fold(axf_text *text, const KernelPlan &plan) {
    const char *fold = plan.has_short_index ? "ShortWinner" : "Winner";
    if (plan.fold == AXF_FOLD_MIN || plan.fold == AXF_FOLD_MAX)
        fold = "Extreme<Bits<sizeof(T)>>";
    else if (!axf_fold_finds_index(plan.fold))
        fold = plan.fold == AXF_FOLD_SUM ? "Sum<T>" : plan.fold == AXF_FOLD_COUNT ? "Count" : "Product";
    axf_text_print(text, "    using Fold = %s;\n    static constexpr int FOLD = %d, FLAGS = %d;\n", fold,
                   plan.fold, plan.flags);
    axf_text_print(text, "    static constexpr axf_dtype FOLD_TYPE = %s;\n",
                   axf_dtype_constant_name(plan.fold_type));
    axf_text_print(text, "    static constexpr bool HAS_SMALL_LEAVES = %d;\n    using Divisor = ",
                   plan.has_small_leaves);
    print_operand(text, plan.divisor);
    axf_text_print(text,
                   ";\n    static constexpr bool COUNTS_BYTES = %d;\n    using X = ", counts_bytes(plan));
    print_operand(text, plan.inputs[0]);
    axf_text_print(text, ";\n");
}

} // namespace

bool may_compile(const Queue &queue, const axf_task &task, int64_t elements) {
    return is_worth_compiling(queue, elements) && !merges_states(task);
}

int natural_width(const Layout &layout, int dimension) {
    int64_t widest = 0;
    auto take = [&](const axf_operand *operand) {
        if (operand && operand->kind == AXF_OPERAND_TENSOR && layout.stride(operand, dimension) != 0)
            widest = std::max(widest, axf_element_bytes(operand->dtype));
    };
    each_step_operand(*layout.task, take);
    take(layout.task->mask);
    if (layout.task->kernel != AXF_KERNEL_REDUCE)
        take(layout.task->out);
    return WIDEST_ACCESS / int(widest ? widest : axf_element_bytes(layout.task->work_type));
}

KernelPlan plan_kernel(Walk walk, const Layout &layout, const Frame &frame) {
    const axf_task &task = *layout.task;
    KernelPlan plan{};
    const axf_operand *inputs[AXF_MAX_TERM_INPUTS];
    axf_term_key_of(&task, &plan.term, inputs);
    plan.term.work_type = uint8_t(frame.folding.work_type);
    plan.walk = walk;
    plan.outer_rank = uint8_t(layout.outer_rank);
    plan.rank = uint8_t(layout.rank);
    plan.along = uint8_t(walk == Walk::reduce_columns ? layout.outer_rank - 1 : layout.rank - 1);
    plan.has_far_table = frame.far_table != nullptr;
    plan.has_short_numbers = frame.has_short_numbers;
    plan.accumulating_step = uint8_t(task.kernel == AXF_KERNEL_ACCUMULATE ? task.op : 0);
    if (!is_map(walk)) {
        plan.fold = uint8_t(task.fold);
        plan.fold_type = uint8_t(task.fold_type);
        plan.flags = uint8_t(task.flags);
        plan.has_short_index = frame.has_short_index;
        plan.has_small_leaves = has_small_leaves(task);
    }

    Planner planner(plan, layout, frame);
    plan.width = uint8_t(planner.choose_width());
    for (int number = 0; number < plan.term.input_count; number++) {
        axf_term_input &input = plan.term.inputs[number];
        int slot = slot_of(task, inputs[number]);
        OperandPlan &described = plan.inputs[number] =
            planner.describe(inputs[number], input.kind, slot, slot < 0 ? frame.mask : frame.operands[slot]);
        // Two steps may share an immediate's slot, and their Inputs must still be two types.
        if (input.kind == AXF_OPERAND_IMMEDIATE) {
            described.dtype = input.dtype;
            described.strides = int16_t(number);
        }
        // The GPU has an instruction that widens float16.
        input.dtype = described.dtype == AXF_FLOAT16 ? uint8_t(AXF_FLOAT32) : described.dtype;
    }
    plan.out = planner.describe(task.out, AXF_OPERAND_TENSOR, OUT_SLOT, frame.out);
    if (task.divisor)
        plan.divisor = planner.describe(task.divisor, task.divisor->kind, DIVISOR_SLOT, frame.divisor);
    if (plan.divisor.kind == AXF_OPERAND_IMMEDIATE)
        plan.divisor.dtype = AXF_FLOAT64;
    // A reduction finishes one group at a time.
    if (!is_map(walk))
        plan.out.access = plan.divisor.access = Access::strided;
    plan.loads = uint8_t(walk == Walk::reduce_columns ? RUN : planner.choose_loads());
    return plan;
}

void print_kernel(axf_text *text, const KernelPlan &plan) {
    static const char *const entries[] = {
        "gpu::Sweep, gpu::SWEEP_THREADS, gpu::map_tiles<gpu::Plan, gpu::WARP>",
        "gpu::Sweep, gpu::SWEEP_THREADS, gpu::map_tiles<gpu::Plan, 1>",
        "gpu::Pass, gpu::TEAM_THREADS, gpu::fold_rows<gpu::CompiledSource<gpu::Plan>>",
        "gpu::Pass, gpu::COLUMN_THREADS, gpu::fold_compiled_columns<gpu::Plan>"};
    const axf_term_key &term = plan.term;
    axf_text_print(text, "#include \"compiled/device/%s.cuh\"\n", is_map(plan.walk) ? "map" : "reduce");
    axf_print_term(text, &term, "term");
    axf_text_print(text, "namespace gpu {\nstruct Plan {\n    using T = %s;\n",
                   axf_is_float(term.work_type) ? "term_type" : "uint64_t");
    axf_text_print(text, "    static constexpr axf_dtype WORK_TYPE = term_WORK_TYPE;\n");
    axf_text_print(
        text, "    static constexpr int OUTER_RANK = %d, RANK = %d, ALONG = %d, WIDTH = %d, LOADS = %d;\n",
        plan.outer_rank, plan.rank, plan.along, plan.width, plan.loads);
    axf_text_print(text, "    static constexpr bool HAS_FAR_TABLE = %d, HAS_SHORT_NUMBERS = %d;\n",
                   plan.has_far_table, plan.has_short_numbers);
    if (is_map(plan.walk))
        axf_text_print(text, "    static constexpr axf_op ACCUMULATING_STEP = %d;\n", plan.accumulating_step);
    else
        print_fold(text, plan);
    axf_text_print(text, "    using Out = ");
    print_operand(text, plan.out);
    axf_text_print(text, ";\n    template <int COUNT> using Inputs = Loaded<Plan, COUNT");
    for (int number = 0; number < term.input_count; number++) {
        axf_text_print(text, ",\n        ");
        print_operand(text, plan.inputs[number]);
    }
    axf_text_print(
        text, ">;\n    static GPU_INLINE term_result apply(term_inputs in) { return term(in); }\n};\n}\n");
    axf_text_print(text, "GPU_ENTRY(%s)\n", entries[int(plan.walk)]);
}

} // namespace gpu
