#include "ops/deliver.h"

#include "backend/bounds.h"

/* A plugin divides an exact sum only by a whole number. So one that is over a weight is first rounded to float64. */
OUT_OF_LINE static void run_exact_over_weight(call *self, const job *work) {
    job part;
    job_copy(&part, work);
    part.divisor = NO_SOURCE;
    part.flags &= ~(uint32_t)AXF_TASK_ACCUMULATE;
    job_begin_per_group(&part, work, call_compute(self, &part, AXF_FLOAT64));
    part.work_type = AXF_FLOAT64;
    job_step1(&part, AXF_DIV, work->divisor);
    job_begin_per_group(&part, work, call_compute(self, &part, work->work_type));
    if (job_accumulates(work)) {
        part.kernel = AXF_KERNEL_ACCUMULATE;
        part.op = AXF_ADD;
    }
    call_run_into(self, work->out, &part);
}

static void run_divided(call *self, const job *work) {
    if (work->order == AXF_ORDER_EXACT && work->divisor.tensor && axf_is_float(work->divisor.tensor->dtype))
        run_exact_over_weight(self, work);
    else
        call_run(self, work);
}

static void run_weighted(call *self, const job *work, const record *made) {
    if (!made || !made->weights.kind) {
        run_divided(self, work);
        return;
    }
    job weighted;
    job_copy(&weighted, work);
    job_step1(&weighted, AXF_MUL, made->weights);
    run_divided(self, &weighted);
}

static bool rule_reads_value(const record *made, const job *work) {
    return made->weights.kind || fold_is_extreme(work->fold);
}

static void assign(call *self, const axf_tensor *to, axf_dtype work_type, source from) {
    job work;
    job_begin(&work, self->device, to->shape, work_type, from);
    work.out = from_tensor(to, ALL_AXES);
    call_run(self, &work);
}

/* The job's value by itself, unrounded and out of the caller's reach. */
static void run_alone(call *self, job *alone, const job *work, record *made) {
    job_copy(alone, work);
    alone->flags &= ~(uint32_t)AXF_TASK_ACCUMULATE;
    if (work->kernel == AXF_KERNEL_ACCUMULATE)
        job_elementwise(alone);
    alone->out.tensor = call_new(self, work->work_type, self->result->shape);
    /* A min or max that is all skipped accumulates as nothing, where by itself it would be NaN. */
    if (job_accumulates(work) && fold_is_extreme(work->fold) && work->flags & AXF_TASK_SKIP_NAN) {
        assign(self, alone->out.tensor, work->work_type, from_value(work->work_type, work->identity));
        alone->flags |= AXF_TASK_ACCUMULATE;
    }
    run_weighted(self, alone, made);
    if (rule_reads_value(made, work))
        made->value = alone->out;
}

static axf_op accumulating_op(call *self, const job *work) {
    if (work->op)
        return work->op;
    switch (work->fold) {
    case AXF_FOLD_SUM: return AXF_ADD;
    case AXF_FOLD_PROD: return AXF_MUL;
    case AXF_FOLD_MIN: return AXF_MIN;
    case AXF_FOLD_MAX: return AXF_MAX;
    default:
        call_refuse(self, AXF_ERROR_GRADIENT, "fold %d cannot accumulate a traced result", work->fold);
        return 0;
    }
}

/* On the tape, accumulating is two operations: the value, and the step that joins it to what `out` held. */
static void record_joining(call *self, const job *alone, axf_op op) {
    axf_tensor *value = (axf_tensor *)alone->out.tensor;
    const axf_tensor *before = self->options.out;
    if (op != AXF_ADD && op != AXF_SUB)
        before = call_take(self, axf_copy(before, NULL));
    if (!call_ok(self))
        return;
    record_bind(value, self->node);
    trace_release(self->node);
    self->node = NULL;
    job joining;
    job_begin(&joining, self->device, value->shape, alone->work_type, from_tensor(before, ALL_AXES));
    job_step1(&joining, op, from_tensor(value, ALL_AXES));
    joining.out = joining.x;
    call_record(self, &(record){.rule = map_gradient, .ties = self->options.ties}, &joining);
}

OUT_OF_LINE static void deliver_traced(call *self, const job *work, record made) {
    made.ties = self->options.ties;
    if (!job_accumulates(work) && !rule_reads_value(&made, work)) {
        call_record(self, &made, work);
        call_run(self, work);
        return;
    }
    job alone;
    run_alone(self, &alone, work, &made);
    call_record(self, &made, &alone);
    if (job_accumulates(work)) {
        record_joining(self, &alone, accumulating_op(self, work));
        run_weighted(self, work, &made);
        return;
    }
    assign(self, self->result, work->work_type, from_tensor(alone.out.tensor, ALL_AXES));
}

/* Results that are often used as indices. With a mask or skip_nan, an argmax may be -1. */
OUT_OF_LINE static void note_bound(const job *work) {
    bool is_whole = !work->mask.kind && !(work->flags & AXF_TASK_SKIP_NAN);
    bool moves = work->kernel == AXF_KERNEL_GATHER || work->kernel == AXF_KERNEL_SORT ||
                 (work->kernel == AXF_KERNEL_BROADCAST && work->step_count == 0);
    if (work->kernel == AXF_KERNEL_SORT && work->flags & AXF_TASK_GIVES_INDEX)
        bound_note_fresh(work->out.tensor, (uint64_t)work->extent);
    else if (work->kernel == AXF_KERNEL_REDUCE && axf_fold_finds_index(work->fold) && is_whole)
        bound_note_fresh(work->out.tensor, (uint64_t)shape_size_along(work->shape, work->group));
    else if (moves && work->x.tensor && !axf_is_float(work->work_type))
        bound_note_fresh(work->out.tensor, bound_of(work->x.tensor));
}

FLATTENED axf_tensor *deliver(call *self, job *work, axf_dtype dtype, const record *made) {
    if (!call_device(self, NULL))
        return call_end(self);
    work->device = self->device;
    source_set(&work->out, call_result(self, work, dtype));
    if (self->options.accumulate && work->kernel != AXF_KERNEL_ACCUMULATE)
        work->flags |= AXF_TASK_ACCUMULATE;
    if (made && call_records(self, work))
        deliver_traced(self, work, *made);
    else
        run_weighted(self, work, made);
    if (!self->options.out && call_ok(self) && self->result->storage->owner)
        note_bound(work);
    return call_end(self);
}
