/* No CPU divides integers in vectors. So floor_divide and remainder by a scalar are rewritten as steps on floats. */
#ifndef CPU_OMP_ELEMENTWISE_DIVISION_H
#define CPU_OMP_ELEMENTWISE_DIVISION_H

#include <axfold/plugin.h>

struct in_floats {
    axf_task task;
    axf_task_step steps[4];
    axf_operand half, reciprocal, negated;
};

/* The task in floats, with the same result, if it is such a step on integers of up to 32 bits; and else the task itself. */
const axf_task *with_division_in_floats(const axf_task *task, struct in_floats *copy);

#endif
