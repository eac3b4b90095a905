#include "backend/staging.h"

#include "backend/memory.h"

#include <stdlib.h>

enum { MOST_OPERANDS = 6 + 2 * AXF_MAX_TASK_STEPS };

/* The bytes from an operand's lowest element to the end of its highest. */
typedef struct staged {
    axf_operand operand;
    int64_t start;
    int64_t bytes;
} staged;

typedef struct stage {
    axf_device *device;
    const axf_task *task;
    axf_status status;
    int count;
    staged operands[MOST_OPERANDS];
} stage;

static void lengths_of(dimensions *lengths, const axf_task *task, const axf_operand *operand) {
    dimensions_set(lengths, (axf_ints){task->shape, task->rank});
    if ((task->kernel == AXF_KERNEL_SCATTER && operand == task->out) ||
        ((task->kernel == AXF_KERNEL_GATHER || task->kernel == AXF_KERNEL_SORT) && operand == task->x))
        lengths->items[task->rank - 1] = task->extent;
}

static const axf_operand *bring(stage *host, const axf_operand *operand, bool is_read) {
    if (!operand || operand->kind != AXF_OPERAND_TENSOR || host->status != AXF_OK)
        return operand;
    dimensions lengths;
    int64_t lowest = 0;
    int64_t highest = 0;
    int64_t size = dtype_bytes(operand->dtype);
    lengths_of(&lengths, host->task, operand);
    strides_reach(list_of(&lengths), operand->strides, &lowest, &highest);

    staged *copy = &host->operands[host->count];
    *copy = (staged){*operand, operand->offset + lowest * size, (highest - lowest + 1) * size};
    copy->operand.offset = -lowest * size;
    host->status = pool_acquire(device_pool(NULL), (uint64_t)copy->bytes, &copy->operand.memory);
    if (host->status != AXF_OK)
        return operand;
    host->count++;
    if (is_read)
        host->status =
            memory_read(host->device, copy->operand.memory, operand->memory, copy->start, copy->bytes);
    return &copy->operand;
}

/* Another thread may own the bytes between `out`'s elements, so only gapless runs are copied. */
static axf_status write_back(const stage *host, const staged *copy) {
    const axf_operand *out = host->task->out;
    int64_t size = dtype_bytes(out->dtype);
    dimensions lengths;
    lengths_of(&lengths, host->task, out);
    int64_t run = 1;
    for (int64_t axis = 0; axis < lengths.count; axis++)
        if (out->strides[axis] == 0) {
            lengths.items[axis] = 1;
        } else if (lengths.items[axis] > 1 && llabs(out->strides[axis]) == run) {
            run *= lengths.items[axis];
            lengths.items[axis] = 1;
            axis = -1;
        }
    axf_status status = AXF_OK;
    int64_t runs = shape_size(list_of(&lengths));
    for (int64_t number = 0; number < runs && status == AXF_OK; number++) {
        int64_t offset = 0;
        for (int64_t axis = 0, rest = number; axis < lengths.count; rest /= lengths.items[axis++])
            offset += rest % lengths.items[axis] * llabs(out->strides[axis]) * size;
        status = memory_write(host->device, out->memory, copy->start + offset,
                              (const char *)copy->operand.memory + offset, run * size);
    }
    return status;
}

axf_status staging_run(axf_device *device, const axf_task *task,
                       axf_status (*run)(axf_device *device, const axf_task *task)) {
    if (task->step_count > AXF_MAX_TASK_STEPS)
        return fail(AXF_ERROR_ARGUMENT, "a task has %d steps, and %d can be staged", task->step_count,
                    AXF_MAX_TASK_STEPS);
    stage host = {.device = device, .task = task};
    axf_task_step steps[AXF_MAX_TASK_STEPS];
    axf_task moved = *task;
    moved.out =
        bring(&host, task->out, task->kernel == AXF_KERNEL_ACCUMULATE || task->flags & AXF_TASK_ACCUMULATE);
    moved.x = bring(&host, task->x, true);
    moved.mask = bring(&host, task->mask, true);
    moved.divisor = bring(&host, task->divisor, true);
    moved.index = bring(&host, task->index, true);
    moved.bias = bring(&host, task->bias, true);
    moved.steps = steps;
    for (int32_t at = 0; at < task->step_count; at++) {
        steps[at] = task->steps[at];
        steps[at].a = bring(&host, steps[at].a, true);
        steps[at].b = bring(&host, steps[at].b, true);
    }
    if (host.status == AXF_OK)
        host.status = run(device, &moved);
    if (host.status == AXF_OK)
        host.status = write_back(&host, &host.operands[0]);
    for (int at = 0; at < host.count; at++)
        pool_release(device_pool(NULL), host.operands[at].operand.memory, (uint64_t)host.operands[at].bytes);
    return host.status;
}
