#include "elementwise/division.h"

#include "term/permute.h"

#include <axfold/kit/convert.h>

static axf_operand immediate(axf_dtype type, double value) {
    return (axf_operand){sizeof(axf_operand), AXF_OPERAND_IMMEDIATE, (int16_t)type,
                         .value = axf_convert(AXF_FLOAT64, axf_value_f64(value), type)};
}

/* (v + 1/2) / d is at least 1 / 2d from a whole number. Multiplying by the rounded reciprocal errs by less, while |v| has three bits
 * fewer than the float's significand, so the floor is that of v / d. The remainder is then exact too. */
const axf_task *with_division_in_floats(const axf_task *task, struct in_floats *copy) {
    if (task->kernel != AXF_KERNEL_BROADCAST || task->step_count != 1 || axf_is_float(task->work_type))
        return task;
    const axf_task_step *step = axf_task_step_at(task, 0);
    const axf_dtype dtype = task->x->dtype;
    const int64_t bits = 8 * axf_element_bytes(dtype) - axf_is_of_kind(dtype, AXF_KIND_SIGNED);
    /* The result then fits the dtype, so that a cast which saturates does as well as one which wraps. */
    if ((step->op != AXF_FLOOR_DIVIDE && step->op != AXF_REMAINDER) || task->x->kind != AXF_OPERAND_TENSOR ||
        dtype != task->out->dtype || dtype == AXF_BOOL || task->work_type != axf_working_type(dtype) ||
        bits > 32 || step->a->kind != AXF_OPERAND_IMMEDIATE || step->a->value.u64 == 0 ||
        step->a->value.u64 >> bits)
        return task;
    const axf_dtype type = bits <= 16 ? AXF_FLOAT32 : AXF_FLOAT64;
    const double divisor = (double)step->a->value.u64;
    *copy = (struct in_floats){copy_of_task(task),
                               {{AXF_ADD, 0, &copy->half, NULL},
                                {AXF_MUL, 0, &copy->reciprocal, NULL},
                                {AXF_FLOOR, 0, NULL, NULL},
                                {AXF_FMA, 0, &copy->negated, task->x}},
                               immediate(type, 0.5),
                               immediate(type, 1 / divisor),
                               immediate(type, -divisor)};
    copy->task.work_type = type;
    copy->task.steps = copy->steps;
    copy->task.step_size = sizeof *copy->steps;
    copy->task.step_count = step->op == AXF_REMAINDER ? 4 : 3;
    return &copy->task;
}
