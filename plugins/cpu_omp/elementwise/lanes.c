#include "elementwise/lanes.h"

#include "kernels/kernels.h"
#include "term/permute.h"

#include <axfold/kit/convert.h>
#include <axfold/kit/walk.h>

/* A narrow lane always holds the low bits of the true value. It holds the whole value until arithmetic may wrap. */
struct trial {
    const axf_task *task;
    int64_t bytes;
    bool is_signed, fails;
    uint32_t whole; /* bit n: the value after n steps */
};

static bool is_whole(struct trial *trial, const axf_operand *operand) {
    if (!operand)
        return true;
    if (operand->kind == AXF_OPERAND_STEP)
        return trial->whole >> operand->offset & 1U;
    const bool works_signed = trial->task->work_type == AXF_INT64;
    if (operand->kind == AXF_OPERAND_IMMEDIATE) {
        /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): a lane has a byte at least */
        const int64_t limit = INT64_C(1) << (8 * trial->bytes - trial->is_signed);
        return operand->value.i64 < limit &&
               operand->value.i64 >= (trial->is_signed && works_signed ? -limit : 0);
    }
    const int64_t bytes = axf_element_bytes(operand->dtype);
    trial->fails |=
        operand->kind != AXF_OPERAND_TENSOR || axf_is_float(operand->dtype) || bytes > trial->bytes;
    if (axf_is_of_kind(operand->dtype, AXF_KIND_SIGNED))
        return trial->is_signed && works_signed;
    return operand->dtype == AXF_BOOL || !trial->is_signed || bytes < trial->bytes;
}

static bool gives_whole(struct trial *trial, axf_op op, bool v, bool a, bool b) {
    const int rule = narrow_rule_of(op);
    trial->fails |= !rule || (rule & NEEDS_WHOLE_V && !v) || (rule & NEEDS_WHOLE_A && !a);
    return rule & GIVES_WHOLE || (rule & GIVES_AS_INPUTS && v && a && b);
}

/* Sums and products of two bools fit any lane. */
static bool is_arithmetic_of_bools(const axf_task *task, const axf_task_step *step) {
    return task->x->dtype == AXF_BOOL && (!step->a || step->a->dtype == AXF_BOOL) &&
           (step->op == AXF_ADD || step->op == AXF_MUL || step->op == AXF_SQUARE || step->op == AXF_ABS);
}

static bool serves(const axf_task *task, axf_dtype lanes) {
    struct trial trial = {task, axf_element_bytes(lanes), axf_is_of_kind(lanes, AXF_KIND_SIGNED)};
    const bool out = is_whole(&trial, task->out);
    bool v = is_whole(&trial, task->x);
    for (int32_t number = 0; number < task->step_count && !trial.fails; number++) {
        const axf_task_step *step = axf_task_step_at(task, number);
        v = gives_whole(&trial, step->op, v, is_whole(&trial, step->a), is_whole(&trial, step->b));
        v |= number == 0 && is_arithmetic_of_bools(task, step);
        trial.whole |= (uint32_t)v << (number + 1);
    }
    if (task->kernel == AXF_KERNEL_ACCUMULATE)
        v = gives_whole(&trial, task->op, out, v, true);
    return !trial.fails && (v || task->out->dtype != AXF_BOOL);
}

/* A bare cast may go through any type that holds x exactly, or that it ends in. */
static axf_dtype lanes_of_cast(const axf_task *task) {
    const axf_dtype from = task->x->dtype, to = task->out->dtype;
    if (axf_working_type(from) != task->work_type)
        return task->work_type;
    if (axf_is_float(from))
        return !axf_is_float(to) && axf_element_bytes(to) == 8 ? AXF_FLOAT64 : task->work_type;
    if (to == AXF_FLOAT32 || to == AXF_FLOAT64)
        return to;
    const int64_t bytes = axf_element_bytes(from);
    return !axf_is_float(to) || bytes == 8 ? task->work_type : bytes == 4 ? AXF_FLOAT64 : AXF_FLOAT32;
}

axf_dtype choose_lanes(const axf_task *task) {
    static const axf_dtype narrow[] = {AXF_INT8, AXF_UINT8, AXF_INT16, AXF_UINT16, AXF_INT32, AXF_UINT32};
    for (size_t i = 0; !axf_is_float(task->work_type) && i < sizeof narrow / sizeof *narrow; i++)
        if (serves(task, narrow[i]))
            return narrow[i];
    const bool is_cast =
        task->kernel == AXF_KERNEL_BROADCAST && task->step_count == 0 && task->x->kind == AXF_OPERAND_TENSOR;
    return is_cast ? lanes_of_cast(task) : task->work_type;
}

bool has_lanes_of_its_dtype(const axf_task *task) {
    const axf_dtype dtype = task->out->dtype;
    return !axf_is_float(task->work_type) && dtype != AXF_BOOL && axf_element_bytes(dtype) < 8 &&
           serves(task, dtype);
}

axf_dtype bits_of(axf_dtype dtype) {
    const int64_t bytes = axf_element_bytes(dtype);
    return bytes == 1 ? AXF_UINT8 : bytes == 2 ? AXF_UINT16 : bytes == 4 ? AXF_UINT32 : AXF_UINT64;
}

const axf_task *with_bits_kept(const axf_task *task, struct as_integers *copy) {
    if (task->kernel != AXF_KERNEL_BROADCAST || !axf_is_plain_copy(task))
        return task;
    *copy = (struct as_integers){copy_of_task(task), *task->x, *task->out};
    copy->x.dtype = copy->out.dtype = (int16_t)bits_of(task->x->dtype);
    copy->task.x = &copy->x;
    copy->task.out = &copy->out;
    copy->task.work_type = AXF_UINT64;
    return &copy->task;
}
