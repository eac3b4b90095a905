#include "arrays/nonzero.h"

#include "backend/device.h"
#include "backend/host.h"
#include "ops/indices.h"

/* The true element number n is the last place that has n of them before it. */
static void scan_and_scatter(call *self, const axf_tensor *out, const axf_tensor *mask) {
    const int64_t count = out->shape.items[0];
    job work;
    begin_on_integers(self, &work, mask);
    job_reduce(&work, AXF_FOLD_SUM);
    work.kernel = AXF_KERNEL_SCAN;
    work.group = 1;
    work.flags = AXF_TASK_EXCLUSIVE;
    const source before = call_compute(self, &work, index_dtype(count));

    job_begin(&work, self->device, mask->shape, AXF_INT64, from_position(ALL_AXES));
    job_reduce(&work, AXF_FOLD_MAX);
    work.kernel = AXF_KERNEL_SCATTER;
    work.group = 1;
    work.index = before;
    work.extent = count + 1;
    const axf_tensor *lasts = call_compute(self, &work, AXF_INT64).tensor;
    begin_on_integers(self, &work, sliced(self, lasts, 0, 0, count));
    call_run_into(self, from_tensor(out, ALL_AXES), &work);
}

axf_tensor *nonzero_places(call *self, const axf_tensor *x) {
    /* The mask is the call's own, so it still has this count when it is read again. */
    const axf_tensor *mask = flattened(self, INNER(self, axf_not_equal(x, axf_scalar_int(0), NULL)));
    const int64_t count = read_integer(self, INNER(self, axf_count_nonzero(mask, NULL)));
    axf_tensor *places = call_new(self, AXF_INT64, AXF_SHAPE(count));
    if (!call_ok(self) || count == 0)
        return places;
    const axf_context *context = &self->device->context;
    const axf_nonzero_task task = {.size = sizeof task,
                                   .length = mask->shape.items[0],
                                   .count = count,
                                   .mask = mask->storage->memory,
                                   .out = places->storage->memory};
    if (context->plugin->nonzero)
        call_check(self, host_check(self->device->name, context->plugin->nonzero(context, &task)));
    else
        scan_and_scatter(self, places, mask);
    return places;
}

axf_tensor *row_of(call *self, const axf_tensor *matrix, int64_t row) {
    if (!call_ok(self))
        return &tensor_out_of_memory;
    return call_take(self,
                     tensor_view(matrix, row * matrix->strides[0], AXF_SHAPE(matrix->shape.items[1]), NULL));
}

axf_tensor *unravelled(call *self, const axf_tensor *places, axf_ints shape) {
    axf_tensor *indices = call_new(self, AXF_INT64, AXF_SHAPE(shape.count, axf_size_of(places)));
    for (int64_t axis = shape.count - 1; axis > 0 && call_ok(self); axis--) {
        const axf_tensor *quotients = row_of(self, indices, axis - 1);
        /* Vector units divide only floats. A mask is in memory, so its numbers are far below 2^52, where this is exact. */
        job work;
        job_begin(&work, self->device, places->shape, AXF_FLOAT64, from_tensor(places, ALL_AXES));
        job_step1(&work, AXF_DIV, from_integer(shape.items[axis]));
        call_run_into(self, from_tensor(quotients, ALL_AXES), &work);
        begin_on_integers(self, &work, quotients);
        job_step1(&work, AXF_MUL, from_integer(-shape.items[axis]));
        job_step1(&work, AXF_ADD, from_tensor(places, ALL_AXES));
        call_run_into(self, from_tensor(row_of(self, indices, axis), ALL_AXES), &work);
        places = quotients;
    }
    return indices;
}

axf_tensor *axf_nonzero(const axf_tensor *x) {
    call self;
    call_begin_row(&self, ROW_OF(nonzero), NULL);
    if (call_tensor(&self, x) && x->shape.count == 0)
        call_refuse(&self, AXF_ERROR_SHAPE, "an element of shape () has no index");
    if (!call_ok(&self))
        return call_end(&self);
    const axf_tensor *places = nonzero_places(&self, x);
    self.result = x->shape.count == 1 ? reshaped(&self, places, AXF_SHAPE(1, axf_size_of(places)))
                                      : unravelled(&self, places, x->shape);
    return call_end(&self);
}
