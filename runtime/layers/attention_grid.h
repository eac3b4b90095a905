/* Attention's jobs all have the same axes. A grid is a tensor laid along them, and a job runs on a box of them. */
#ifndef AXFOLD_LAYERS_ATTENTION_GRID_H
#define AXFOLD_LAYERS_ATTENTION_GRID_H

#include "plan/job.h"

/* GROUP numbers the heads that share a key head. From there on the axes are the result's, innermost first. */
enum { QUERY, KEY, WIDTH, GROUP, KEY_HEAD, LAST_BATCH };

#define AXIS(axis) ((axis_set)1 << (axis))
#define HEAD_AXES (~(AXIS(GROUP) - 1))

typedef struct box {
    int64_t rank;
    int64_t start[AXF_MAX_TASK_RANK];
    int64_t length[AXF_MAX_TASK_RANK];
    bool slides; /* each query's keys start one later than those of the query before */
} box;

static inline int64_t box_end(const box *part, int axis) {
    return part->start[axis] + part->length[axis];
}

static inline void box_set(box *part, int axis, int64_t start, int64_t end) {
    part->start[axis] = start;
    part->length[axis] = end - start;
}

static inline int64_t box_size(const box *part, axis_set axes) {
    return shape_size_along((axf_ints){part->length, part->rank}, axes);
}

/* The element at an index is shift + Σ index·stride elements from the first of `base`. */
typedef struct grid {
    const axf_tensor *base; /* NULL where it is absent */
    int64_t shift;
    int64_t strides[AXF_MAX_TASK_RANK];
} grid;

/* Lays a tensor of shape (batch.., heads, rows, columns), or NULL, along the axes of `whole`. */
void grid_lay(grid *laid, const box *whole, const axf_tensor *tensor, int rows, int columns);

/* The axes of `whole` that are longer than 1 and along which the grid stands still. */
axis_set grid_repeats(const grid *laid, const box *whole);

/* Where the first element of a box is. */
int64_t grid_corner(const grid *laid, const box *part);

enum { MOST_GRIDS_IN_A_JOB = 4 };

/* A job on a box. The views of its grids are not handles, so it takes no memory and suits any thread. */
typedef struct box_job {
    job job;
    const box *part;
    int view_count;
    struct {
        axf_tensor tensor;
        int64_t shape[AXF_MAX_TASK_RANK];
        int64_t strides[AXF_MAX_TASK_RANK];
    } views[MOST_GRIDS_IN_A_JOB];
} box_job;

/* Starts a broadcast of `x`, or of 0 for NULL. */
void box_job_begin(box_job *work, axf_device *device, axf_dtype type, const box *part, const grid *x);

source box_job_operand(box_job *work, const grid *laid);

static inline void box_job_step(box_job *work, axf_op op, const grid *a) {
    job_step1(&work->job, op, box_job_operand(work, a));
}

static inline void box_job_reduce(box_job *work, int32_t fold, axis_set group) {
    job_reduce(&work->job, fold);
    work->job.group = group;
}

axf_status box_job_run(box_job *work, const grid *out);

#endif
