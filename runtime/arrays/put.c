/* A plugin's `put` does this in one pass over the values. Without it, few picks are a copy each, and many are a pass over
 * the destination, whichever costs less. */
#include "arrays/put.h"

#include "backend/device.h"
#include "backend/host.h"
#include "backend/memory.h"
#include "backend/versions.h"
#include "ops/indices.h"

#include <stdlib.h>

/* A copy of its own costs about as much as this many elements of that pass. */
enum { COPY_ON_HOST = 1 << 4, COPY_ON_QUEUE = 1 << 12 };

static axf_operand operand_of(const axf_tensor *tensor) {
    return (axf_operand){.size = sizeof(axf_operand),
                         .kind = AXF_OPERAND_TENSOR,
                         .dtype = (int16_t)tensor->dtype,
                         .memory = tensor->storage->memory,
                         .offset = tensor->offset,
                         .strides = tensor->strides};
}

static void put_by_slot(call *self, const axf_tensor *line, const axf_tensor *places, const axf_tensor *rows,
                        int64_t axis) {
    const axf_context *context = &self->device->context;
    const axf_operand out = operand_of(line), x = operand_of(rows);
    const axf_put_task task = {.size = sizeof task,
                               .rank = (int16_t)rows->shape.count,
                               .axis = (int16_t)axis,
                               .shape = rows->shape.items,
                               .out = &out,
                               .x = &x,
                               .index = places->storage->memory};
    call_check(self, host_check(self->device->name, context->plugin->put(context, &task)));
}

static void put_one_by_one(call *self, const axf_tensor *line, const axf_tensor *places,
                           const axf_tensor *rows, int64_t axis) {
    const int64_t count = places->shape.items[0];
    int64_t *listed = malloc((size_t)count * sizeof *listed);
    if (!listed) {
        call_refuse(self, AXF_ERROR_MEMORY, "out of memory");
        return;
    }
    call_check(
        self, memory_read(self->device, listed, places->storage->memory, 0, count * (int64_t)sizeof *listed));
    dimensions shape;
    shape_reduce(&shape, rows->shape, (axis_set)1 << axis, true);
    /* The two handles move along, so that no allocation can fail between one write and the next. */
    axf_tensor *to = call_take(self, tensor_view(line, 0, list_of(&shape), line->strides));
    axf_tensor *from = call_take(self, tensor_view(rows, 0, list_of(&shape), rows->strides));
    const int64_t bytes = dtype_bytes(rows->dtype);
    job work;
    job_begin(&work, self->device, list_of(&shape), AXF_UINT64, from_tensor(from, ALL_AXES));
    for (int64_t at = 0; at < count && call_ok(self); at++) {
        to->offset = line->offset + listed[at] * line->strides[axis] * bytes;
        from->offset = rows->offset + at * rows->strides[axis] * bytes;
        call_run_into(self, from_tensor(to, ALL_AXES), &work);
    }
    free(listed);
}

void put_where(call *self, const axf_tensor *out, source mask, const axf_tensor *values) {
    const axf_tensor *bits = as_bits(self, out);
    job work;
    job_begin(&work, self->device, bits->shape, AXF_UINT64, from_tensor(as_bits(self, values), ALL_AXES));
    mask.along &= every_axis(out->shape.count);
    job_step2(&work, AXF_KEEP, mask, from_tensor(bits, ALL_AXES));
    if (call_ok(self))
        versions_note_write(out->storage);
    call_run_into(self, from_tensor(bits, ALL_AXES), &work);
}

/* Each destination finds the last pick that names it, counted from 1, and gathers that one's value. */
static void put_by_gathering(call *self, const selection *chosen, const axf_tensor *rows) {
    const axf_tensor *view = chosen->view, *numbers = selection_numbers(self, chosen);
    const axf_ints indexed = {view->shape.items + chosen->first, chosen->count};
    const axf_dtype dtype = index_dtype(axf_size_of(numbers));
    job work;
    job_begin(&work, self->device, numbers->shape, AXF_UINT64, from_position(ALL_AXES));
    job_step1(&work, AXF_ADD, from_integer(1));
    job_reduce(&work, AXF_FOLD_MAX);
    work.kernel = AXF_KERNEL_SCATTER;
    work.group = 1;
    work.index = from_tensor(numbers, ALL_AXES);
    work.extent = shape_size(indexed);
    const axf_tensor *winners = call_compute(self, &work, dtype).tensor;

    begin_on_integers(self, &work, winners);
    job_step1(&work, AXF_MAX, from_integer(1));
    job_step1(&work, AXF_SUB, from_integer(1));
    const axf_tensor *values = gathered(self, rows, call_compute(self, &work, dtype).tensor, chosen->first);
    const source is_written =
        from_tensor(reshaped(self, winners, indexed), every_axis(chosen->count) << chosen->first);
    put_where(self, view, is_written, reshaped(self, values, view->shape));
}

void put_selected(call *self, const selection *chosen, const axf_tensor *values) {
    if (!call_ok(self) || shape_size(list_of(&chosen->shape)) == 0)
        return;
    const int64_t count = shape_size(list_of(&chosen->picks));
    dimensions shape;
    shape_splice(self, &shape, chosen->view->shape, chosen->first, chosen->count, AXF_SHAPE(count));
    const axf_tensor *rows =
        reshaped(self, INNER(self, axf_broadcast_to(values, list_of(&chosen->shape))), list_of(&shape));
    const bool has_slot = self->device->context.plugin->put;
    const int64_t cost = device_is_host(self->device) ? COPY_ON_HOST : COPY_ON_QUEUE;
    if (!has_slot && count > 1 + shape_size(chosen->view->shape) / cost) {
        put_by_gathering(self, chosen, rows);
        return;
    }
    const axf_tensor *places = NULL;
    const axf_tensor *line = as_bits(self, selection_on_one_axis(self, chosen, &places));
    if (places->dtype != AXF_INT64 || places->offset != 0 || !tensor_is_row_major(places))
        places = INNER(self, axf_cast(places, AXF_INT64, NULL));
    rows = as_bits(self, rows);
    if (!call_ok(self))
        return;
    versions_note_write(line->storage);
    (has_slot ? put_by_slot : put_one_by_one)(self, line, places, rows, chosen->first);
}

const axf_tensor *marked(call *self, const axf_tensor *places, int64_t length) {
    const axf_tensor *marks = INNER(self, axf_zeros(self->device, AXF_BOOL, AXF_SHAPE(length)));
    selection chosen;
    if (select_on_axis(self, &chosen, marks, places, 0))
        put_selected(self, &chosen, INNER(self, axf_ones(self->device, AXF_BOOL, AXF_SCALAR_SHAPE)));
    return marks;
}
