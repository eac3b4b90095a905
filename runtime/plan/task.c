#include "plan/task.h"

#include "backend/dispatch.h"
#include "core/error.h"
#include "plan/split.h"

/* Called in the order of job_source. An immediate is given in `type`. */
static const axf_operand *operand_of(task_parts *parts, const source *from, axf_dtype type) {
    if (!from->kind)
        return NULL;
    axf_operand *operand = &parts->operands[parts->operand_count++];
    *operand = (axf_operand){.size = sizeof *operand, .kind = (int16_t)from->kind, .dtype = (int16_t)type};
    if (!source_has_track(from)) {
        operand->value = axf_convert(from->type, from->value, type);
        return operand;
    }
    const track *laid = &parts->space->tracks[parts->tracks_used++];
    operand->strides = laid->strides;
    const axf_tensor *tensor = from->tensor;
    if (tensor) {
        operand->dtype = (int16_t)tensor->dtype;
        operand->memory = tensor->storage->memory;
        operand->offset = tensor->offset + (laid->start ? laid->start * dtype_bytes(tensor->dtype) : 0);
    } else if (from->kind == AXF_OPERAND_POSITION) {
        operand->dtype = AXF_INT64;
        operand->offset = from->value.i64 + laid->start;
    } else {
        operand->offset = laid->start;
        operand->value = from->value;
    }
    return operand;
}

/* To name x is no fork: the plugin loads it again. */
static const axf_operand *step_operand_of(task_parts *parts, const axf_task *task, const source *from) {
    if (!source_is_fork(from))
        return operand_of(parts, from, task->work_type);
    if (from->value.i64 == 0)
        return task->x;
    parts->forks = true;
    axf_operand *operand = &parts->operands[parts->operand_count++];
    *operand = (axf_operand){.size = sizeof *operand,
                             .kind = AXF_OPERAND_STEP,
                             .dtype = (int16_t)task->work_type,
                             .offset = from->value.i64};
    return operand;
}

static void set_operands(axf_task *task, task_parts *parts, const job *work) {
    axf_dtype type = work->work_type;
    parts->operand_count = parts->tracks_used = 0;
    parts->forks = false;
    task->out = operand_of(parts, &work->out, type);
    task->x = operand_of(parts, &work->x, type);
    task->mask = operand_of(parts, &work->mask, AXF_BOOL);
    task->divisor = operand_of(parts, &work->divisor, AXF_FLOAT64);
    task->index = operand_of(parts, &work->index, AXF_INT64);
    task->bias = operand_of(parts, &work->bias, type);
    for (int32_t at = 0; at < work->step_count; at++) {
        parts->steps[at] = (axf_task_step){.op = work->steps[at].op};
        parts->steps[at].a = step_operand_of(parts, task, &work->steps[at].a);
        parts->steps[at].b = step_operand_of(parts, task, &work->steps[at].b);
    }
}

static bool sums_products(const job *work) {
    return work->step_count == 1 && work->steps[0].op == AXF_MUL && work->steps[0].a.tensor &&
           work->x.tensor && work->kernel == AXF_KERNEL_REDUCE && work->fold == AXF_FOLD_SUM &&
           work->order != AXF_ORDER_EXACT && !work->mask.kind && !work->divisor.kind &&
           !(work->flags & AXF_TASK_SKIP_NAN) && work->count == 0;
}

static void set_fold(axf_task *task, const job *work) {
    bool gives_number = work->fold == AXF_FOLD_COUNT || axf_fold_finds_index(work->fold);
    task->fold = work->fold;
    task->fold_type = gives_number ? AXF_INT64 : work->work_type;
    task->identity = work->identity;
    if (work->kernel != AXF_KERNEL_REDUCE)
        return;
    if (work->fold == AXF_FOLD_SUM && axf_is_float(work->work_type))
        task->order = work->order == AXF_ORDER_FUSED && !sums_products(work) ? AXF_ORDER_TREE : work->order;
    task->first = work->first;
    task->count = work->count
                      ? work->count
                      : shape_size((axf_ints){task->shape + task->rank - task->group_rank, task->group_rank});
    task->index_base = work->index_base;
}

static void set_space(axf_task *task, const space *planned) {
    task->rank = planned->rank;
    task->group_rank = planned->rank - planned->kept;
    task->shape = planned->shape;
}

void task_fill(axf_task *task, task_parts *parts, const space *planned, const job *work) {
    *task = (axf_task){
        .size = sizeof *task,
        .kernel = work->kernel,
        .steps = parts->steps,
        .step_count = work->step_count,
        .step_size = sizeof *parts->steps,
        .work_type = work->work_type,
        .op = work->op,
        .flags = work->flags,
        .nan_test_step = work->flags & AXF_TASK_SKIP_NAN ? work->nan_test_step : 0,
        .extent = work->extent,
    };
    parts->space = planned;
    set_space(task, planned);
    set_operands(task, parts, work);
    if (work->fold)
        set_fold(task, work);
    task->abi_minor = axf_minor_needed_by(task);
}

/* AXF_UNSUPPORTED, with `must_split` set, where the device cannot take a term that forks. */
FLATTENED static axf_status run_whole(const job *work, bool *must_split) {
    space planned;
    task_parts parts;
    axf_task task;
    space_plan(&planned, work);
    task_fill(&task, &parts, &planned, work);
    if (task.bias && task.order != AXF_ORDER_FUSED)
        return fail(AXF_ERROR_ARGUMENT, "only a sum of products in fused order takes a bias");

    /* Products of matrices are recognised here, so that gradients and maps reach the matmul slot too. */
    if (work->device->context.plugin->matmul && sums_products(work) &&
        space_as_matmul(&planned, task.order != AXF_ORDER_TREE)) {
        set_space(&task, &planned);
        task.kernel = AXF_KERNEL_MATMUL;
        axf_status status = dispatch_try(work->device, &task);
        if (status != AXF_UNSUPPORTED)
            return status;
        task.kernel = AXF_KERNEL_REDUCE;
        space_plan(&planned, work);
        set_space(&task, &planned);
    }
    if (!parts.forks)
        return dispatch(work->device, &task);
    axf_status status = dispatch_try(work->device, &task);
    *must_split = status == AXF_UNSUPPORTED;
    return status;
}

axf_status task_run(const job *work) {
    bool must_split = false;
    axf_status status = run_whole(work, &must_split);
    return must_split ? split_run(work, task_run) : status;
}
