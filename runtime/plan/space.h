/* A job's index space on its way to a task's: each operand's strides, with dimensions dropped, ordered and
 * merged. */
#ifndef AXFOLD_PLAN_SPACE_H
#define AXFOLD_PLAN_SPACE_H

#include "plan/job.h"

/* One tensor, position or random operand. */
typedef struct track {
    int64_t start; /* in elements */
    int64_t strides[AXF_MAX_TASK_RANK];
} track;

/* The kept dimensions come first, then the group's. Track 0 is `out`, and the others follow job_source. */
typedef struct space {
    int rank;
    int kept;
    int track_count;
    int64_t shape[AXF_MAX_TASK_RANK];
    track tracks[JOB_MOST_SOURCES];
} space;

static inline bool source_has_track(const source *operand) {
    return operand->kind != 0 && operand->kind != AXF_OPERAND_IMMEDIATE && !source_is_fork(operand);
}

void space_plan(space *planned, const job *work);

/* As one dimension of groups and one within them, for a broadcast too. False unless the axes merge so far, in their
 * own order. */
bool space_plan_rows(space *planned, const job *work);

/* Reorders the space of a sum of track 1 times the last track into [batch.., m, n, k]. False, with nothing changed,
 * unless it is a product of matrices, or with `vectors_too` one of a matrix and a vector. */
bool space_as_matmul(space *planned, bool vectors_too);

#endif
