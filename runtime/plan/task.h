/* The task that a job becomes. */
#ifndef AXFOLD_PLAN_TASK_H
#define AXFOLD_PLAN_TASK_H

#include "plan/space.h"

/* What a task points to, other than its space. */
typedef struct task_parts {
    const space *space;
    int operand_count;
    int tracks_used;
    bool forks;
    axf_operand operands[JOB_MOST_SOURCES]; /* in the order of job_source */
    axf_task_step steps[AXF_MAX_TASK_STEPS];
} task_parts;

void task_fill(axf_task *task, task_parts *parts, const space *planned, const job *work);

/* Plans and dispatches a job that is not empty, and whose `out` overlaps no input that a task forbids. */
axf_status task_run(const job *work);

#endif
