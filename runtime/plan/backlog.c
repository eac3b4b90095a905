#include "plan/backlog.h"

#include "backend/dispatch.h"
#include "core/small.h"
#include "plan/overlap.h"
#include "plan/task.h"

/* A tensor, or with NULL a position, as a task of rows and columns sees it. */
typedef struct matrix {
    const axf_tensor *tensor;
    int64_t strides[2];
} matrix;

/* The job is kept too, as its task alone would not be in the form that a kernel expects. */
typedef struct held {
    axf_task task;
    task_parts parts;
    int64_t shape[2];
    int matrix_count;
    matrix matrices[JOB_MOST_SOURCES]; /* `out` is the first */
    job work;
} held;
static_assert(sizeof(held) <= SMALL_BYTES, "a steady loop would call the allocator");

struct backlog {
    axf_ints shape;
    axis_set group;
    int count;
    held *jobs[AXF_MAX_PASSES_TASKS]; /* each is made when it is first needed */
};

backlog *backlog_new(const job *term) {
    const bool has_rows = shape_size(term->shape) > 0 && shape_size_along(term->shape, term->group) > 1;
    backlog *self = has_rows ? small_allocate(sizeof *self) : NULL;
    if (self)
        *self = (backlog){term->shape, term->group};
    return self;
}

void backlog_free(backlog *self) {
    if (!self)
        return;
    for (int at = 0; at < AXF_MAX_PASSES_TASKS && self->jobs[at]; at++)
        small_free(self->jobs[at], sizeof(held));
    small_free(self, sizeof *self);
}

/* Whether plugin.h allows its kind of work in `passes`. */
static bool is_pass(const backlog *self, const job *work) {
    if (work->is_overfull || work->window || work->group != self->group ||
        !shape_equal(work->shape, self->shape))
        return false;
    if (work->kernel == AXF_KERNEL_BROADCAST)
        return work->x.kind != AXF_OPERAND_UNIFORM && work->x.kind != AXF_OPERAND_NORMAL &&
               !job_reads_out(work, true);
    const bool has_pairs = work->fold == AXF_FOLD_PROD || axf_fold_finds_index(work->fold);
    return work->kernel == AXF_KERNEL_REDUCE && !has_pairs && work->count == 0 && !work->bias.kind &&
           !axf_is_state(source_dtype(&work->x)) && !axf_is_state(source_dtype(&work->out)) &&
           !job_reads_out(work, false);
}

static bool plan(held *next, const job *work) {
    space planned;
    if (!space_plan_rows(&planned, work))
        return false;
    task_fill(&next->task, &next->parts, &planned, work);
    next->task.order = next->task.order == AXF_ORDER_ANY ? AXF_ORDER_TREE : next->task.order;
    next->task.shape = memcpy(next->shape, planned.shape, sizeof next->shape);
    next->matrix_count = 0;
    for (int number = 0; number < job_source_count(work); number++)
        if (source_has_track(job_source(work, number)))
            next->matrices[next->matrix_count++].tensor = job_source(work, number)->tensor;
    matrix *each = next->matrices;
    for (axf_operand *operand = next->parts.operands; each < next->matrices + next->matrix_count; operand++)
        if (operand->strides)
            operand->strides = memcpy((each++)->strides, operand->strides, sizeof each->strides);
    return next->task.order == AXF_ORDER_TREE;
}

/* Whether they may share bytes, and are not the very same operand. */
static bool clash(const matrix *out, const matrix *other) {
    const axf_tensor *one = out->tensor, *two = other->tensor;
    if (!two || !storages_meet(one->storage, two->storage) || !spans_meet(tensor_span(one), tensor_span(two)))
        return false;
    return one->storage->memory != two->storage->memory || one->offset != two->offset ||
           one->dtype != two->dtype || memcmp(out->strides, other->strides, sizeof out->strides) != 0;
}

static bool disturbs(const held *writer, const held *reader) {
    for (int at = 0; at < reader->matrix_count; at++)
        if (clash(&writer->matrices[0], &reader->matrices[at]))
            return true;
    return false;
}

static bool hold(backlog *self, const job *work) {
    if (self->count == AXF_MAX_PASSES_TASKS)
        return false;
    if (!self->jobs[self->count])
        self->jobs[self->count] = small_allocate(sizeof(held));
    held *next = self->jobs[self->count];
    if (!next || !plan(next, work))
        return false;
    for (int at = 0; at <= self->count; at++)
        if (disturbs(self->jobs[at], next) || disturbs(next, self->jobs[at]))
            return false;
    job_copy(&next->work, work);
    next->work.shape = self->shape;
    self->count++;
    return true;
}

OUT_OF_LINE axf_status backlog_add(backlog *self, const job *work) {
    const bool may_wait = is_pass(self, work);
    if (may_wait && hold(self, work))
        return AXF_OK;
    const axf_status status = backlog_run(self);
    return status != AXF_OK || (may_wait && hold(self, work)) ? status : job_run(work);
}

OUT_OF_LINE axf_status backlog_run(backlog *self) {
    const axf_task *tasks[AXF_MAX_PASSES_TASKS];
    const axf_passes_task all = {sizeof all, self->count, tasks};
    self->count = 0;
    for (int at = 0; at < all.count; at++)
        tasks[at] = &self->jobs[at]->task;
    axf_status status = all.count > 1 ? dispatch_passes(self->jobs[0]->work.device, &all) : AXF_UNSUPPORTED;
    if (status != AXF_UNSUPPORTED)
        return status;
    status = AXF_OK;
    for (int at = 0; at < all.count && status == AXF_OK; at++)
        status = job_run(&self->jobs[at]->work);
    return status;
}
