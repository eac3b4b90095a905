/* A job is one kernel's work, stated on whole tensors. Running it plans the small valid task that a plugin sees.
 * Whoever builds a job has checked its shapes, dtypes and devices. Only the jobs of pairs.h may have complex ones. */
#ifndef AXFOLD_PLAN_JOB_H
#define AXFOLD_PLAN_JOB_H

#include "core/tensor.h"

#include <axfold/kit/fold.h>
#include <axfold/kit/traits.h>

#include <string.h>

#define ALL_AXES (~(axis_set)0)

/* Where an operand's values come from. All zeros is "absent". */
typedef struct source {
    int32_t kind;   /* AXF_OPERAND_... */
    axf_dtype type; /* of an immediate's value */
    /* The job's axes that a tensor's own axes line up with, from the last; or that a position counts along. */
    union {
        axis_set along;
        double imaginary; /* of a complex immediate, whose `value` is the float64 real part */
    };
    const axf_tensor *tensor;
    axf_value value;
} source;

#define NO_SOURCE ((source){0})

/* Field by field. A copy of the whole would load 16 bytes at a time from what was just stored in parts, which stalls. */
static inline void source_set(source *to, source from) {
    to->kind = from.kind;
    to->type = from.type;
    to->along = from.along;
    to->tensor = from.tensor;
    to->value.u64 = from.value.u64;
}

static inline source from_tensor(const axf_tensor *tensor, axis_set along) {
    return (source){.kind = AXF_OPERAND_TENSOR, .along = along, .tensor = tensor};
}

static inline source from_value(axf_dtype type, axf_value value) {
    return (source){.kind = AXF_OPERAND_IMMEDIATE, .type = type, .value.u64 = value.u64};
}

static inline source from_number(double number) {
    return from_value(AXF_FLOAT64, (axf_value){.f64 = number});
}

static inline source from_integer(int64_t number) {
    return from_value(AXF_INT64, (axf_value){.i64 = number});
}

static inline source from_position(axis_set along) {
    return (source){.kind = AXF_OPERAND_POSITION, .along = along};
}

/* As a step's operand: the term's value after its first `steps` steps. With 0 that is its x. */
static inline source from_fork(int32_t steps) {
    return (source){.kind = AXF_OPERAND_STEP, .value.i64 = steps};
}

static inline bool source_is_fork(const source *operand) {
    return operand->kind == AXF_OPERAND_STEP;
}

/* 0 for a position or a fork, and where it is absent. */
static inline axf_dtype source_dtype(const source *operand) {
    return operand->tensor ? operand->tensor->dtype : operand->type;
}

typedef struct job_step {
    axf_op op;
    source a;
    source b;
} job_step;

/* A box within a job's shape. */
typedef struct window {
    int64_t start[AXF_MAX_TASK_RANK];
    int64_t length[AXF_MAX_TASK_RANK];
} window;

enum { JOB_ROLES = 6 };

/* Fields that share a name with axf_task's mean the same. */
typedef struct job {
    axf_device *device;
    axf_ints shape;
    axis_set group;
    const window *window; /* the part to run, or NULL for all */
    int32_t kernel;
    axf_dtype work_type;
    axf_op op;
    int32_t fold;
    axf_order order; /* fused is tree, but for a plain sum of one tensor times another */
    uint32_t flags;
    int32_t nan_test_step;
    int32_t step_count;
    bool reverse;        /* a scan starts at the end */
    bool once_per_group; /* a broadcast takes only the first element of each group */
    bool is_overfull;    /* a step found no room, so running it fails */
    axf_value identity;
    int64_t first;
    int64_t count; /* 0 for the whole group */
    int64_t index_base;
    int64_t extent;
    union {
        struct {
            source out, x, mask, divisor, index, bias;
        };
        source roles[JOB_ROLES];
    };
    job_step steps[AXF_MAX_TASK_STEPS]; /* last, so that those in use can be copied alone */
} job;

static inline size_t job_bytes(const job *work) {
    return offsetof(job, steps) + (size_t)work->step_count * sizeof(job_step);
}

static inline void job_copy(job *to, const job *from) {
    memcpy(to, from, job_bytes(from));
}

/* Starts a broadcast of `x`, with no steps and no `out` yet. */
void job_begin(job *work, axf_device *device, axf_ints shape, axf_dtype work_type, source x);

/* Likewise, over the same elements, groups and window as `like`, or once for each of its groups. */
void job_begin_like(job *work, const job *like, source x);
void job_begin_per_group(job *work, const job *like, source x);

static inline void job_step2(job *work, axf_op op, source a, source b) {
    if (work->step_count == AXF_MAX_TASK_STEPS) {
        work->is_overfull = true;
        return;
    }
    job_step *added = &work->steps[work->step_count++];
    added->op = op;
    source_set(&added->a, a);
    source_set(&added->b, b);
}

static inline void job_step1(job *work, axf_op op, source a) {
    job_step2(work, op, a, NO_SOURCE);
}

static inline void job_step0(job *work, axf_op op) {
    job_step2(work, op, NO_SOURCE, NO_SOURCE);
}

static inline bool fold_is_extreme(int32_t fold) {
    return fold == AXF_FOLD_MIN || fold == AXF_FOLD_MAX;
}

/* Makes it a reduce with this fold and the fold's usual identity. */
void job_reduce(job *work, int32_t fold);

/* Makes it a broadcast of the same term, with nothing left out. */
void job_elementwise(job *work);

static inline bool job_accumulates(const job *work) {
    return work->kernel == AXF_KERNEL_ACCUMULATE || work->flags & AXF_TASK_ACCUMULATE;
}

/* Whether `out` has one element for each group. */
static inline bool job_is_per_group(const job *work) {
    return work->kernel == AXF_KERNEL_REDUCE || work->once_per_group;
}

/* The shape that `out` needs. */
void job_out_shape(dimensions *shape, const job *work, bool keepdims);

/* Its sources by number, absent ones too. Number 0 is `out`. */
enum { JOB_MOST_SOURCES = JOB_ROLES + 2 * AXF_MAX_TASK_STEPS };

static inline int job_source_count(const job *work) {
    return JOB_ROLES + 2 * work->step_count;
}

static inline source *job_source(const job *work, int number) {
    if (number < JOB_ROLES)
        return (source *)&work->roles[number];
    const job_step *step = &work->steps[(number - JOB_ROLES) / 2];
    return (source *)((number - JOB_ROLES) % 2 ? &step->b : &step->a);
}

/* The axes of a job of this rank along which a tensor source has more than one element. */
axis_set source_varies(const source *operand, int64_t rank);

/* Runs it as if the inputs were read first. The caller has set the float mode. A job with a window must not
 * overlap its `out`, unless exactly. */
axf_status job_run(const job *work);

#endif
