#include "layers/attention_grid.h"

void grid_lay(grid *laid, const box *whole, const axf_tensor *tensor, int rows, int columns) {
    laid->base = tensor;
    laid->shift = 0;
    memset(laid->strides, 0, sizeof laid->strides);
    for (int64_t back = 0; tensor && back < tensor->shape.count; back++) {
        const int64_t own = tensor->shape.count - 1 - back;
        const int64_t length = tensor->shape.items[own], stride = length == 1 ? 0 : tensor->strides[own];
        if (back < 2) {
            laid->strides[back ? rows : columns] = stride;
        } else if (back > 2) {
            laid->strides[LAST_BATCH + back - 3] = stride;
        } else if (length == whole->length[KEY_HEAD]) {
            laid->strides[KEY_HEAD] = stride;
        } else {
            laid->strides[GROUP] = stride;
            laid->strides[KEY_HEAD] = whole->length[KEY_HEAD] > 1 ? stride * whole->length[GROUP] : 0;
        }
    }
}

axis_set grid_repeats(const grid *laid, const box *whole) {
    axis_set repeats = 0;
    for (int axis = 0; axis < whole->rank; axis++)
        if (laid->base && laid->strides[axis] == 0 && whole->length[axis] > 1)
            repeats |= AXIS(axis);
    return repeats;
}

int64_t grid_corner(const grid *laid, const box *part) {
    int64_t corner = laid->shift;
    for (int axis = 0; axis < part->rank; axis++)
        corner += part->start[axis] * laid->strides[axis];
    return corner;
}

source box_job_operand(box_job *work, const grid *laid) {
    const box *part = work->part;
    const axf_tensor *base = laid->base;
    int64_t *shape = work->views[work->view_count].shape, *strides = work->views[work->view_count].strides;
    for (int axis = 0; axis < part->rank; axis++) {
        strides[axis] = laid->strides[axis] + (axis == QUERY && part->slides ? laid->strides[KEY] : 0);
        shape[axis] = strides[axis] ? part->length[axis] : 1;
    }
    axf_tensor *view = &work->views[work->view_count++].tensor;
    *view = (axf_tensor){.dtype = base->dtype,
                         .shape = {shape, part->rank},
                         .strides = strides,
                         .storage = base->storage,
                         .offset = base->offset + grid_corner(laid, part) * dtype_bytes(base->dtype),
                         .device = base->device};
    return from_tensor(view, ALL_AXES);
}

void box_job_begin(box_job *work, axf_device *device, axf_dtype type, const box *part, const grid *x) {
    work->part = part;
    work->view_count = 0;
    job_begin(&work->job, device, (axf_ints){part->length, part->rank}, type,
              x ? box_job_operand(work, x) : from_number(0));
}

axf_status box_job_run(box_job *work, const grid *out) {
    if (box_size(work->part, ~work->job.group) == 0)
        return AXF_OK;
    work->job.out = box_job_operand(work, out);
    return job_run(&work->job);
}
