#include "plan/job.h"

void job_begin(job *work, axf_device *device, axf_ints shape, axf_dtype work_type, source x) {
    memset(work, 0, offsetof(job, steps));
    work->device = device;
    work->shape = shape;
    work->kernel = AXF_KERNEL_BROADCAST;
    work->work_type = work_type;
    source_set(&work->x, x);
}

void job_begin_like(job *work, const job *like, source x) {
    job_begin(work, like->device, like->shape, like->work_type, x);
    work->group = like->group;
    work->window = like->window;
    work->order = like->order;
}

void job_begin_per_group(job *work, const job *like, source x) {
    job_begin_like(work, like, x);
    work->once_per_group = true;
}

void job_reduce(job *work, int32_t fold) {
    work->kernel = AXF_KERNEL_REDUCE;
    work->fold = fold;
    if (fold_is_extreme(fold))
        work->identity = dtype_bound(work->work_type, fold == AXF_FOLD_MIN);
    else
        work->identity = axf_convert(AXF_INT64, axf_value_i64(fold == AXF_FOLD_PROD), work->work_type);
}

void job_elementwise(job *work) {
    work->kernel = AXF_KERNEL_BROADCAST;
    work->op = work->fold = 0;
    work->flags = 0;
    work->reverse = false;
    work->identity.u64 = 0;
    work->extent = 0;
    work->mask = work->divisor = work->index = work->bias = NO_SOURCE;
}

void job_out_shape(dimensions *shape, const job *work, bool keepdims) {
    shape_reduce(shape, work->shape, job_is_per_group(work) ? work->group : 0, keepdims);
    if (work->kernel == AXF_KERNEL_SCATTER)
        shape->items[__builtin_ctzll(work->group)] = work->extent;
}

axis_set source_varies(const source *operand, int64_t rank) {
    axis_set varies = 0;
    int64_t own = operand->tensor->shape.count;
    for (int64_t axis = rank - 1; axis >= 0 && own > 0; axis--)
        if (has_axis(operand->along, axis) && operand->tensor->shape.items[--own] != 1)
            varies |= (axis_set)1 << axis;
    return varies;
}
