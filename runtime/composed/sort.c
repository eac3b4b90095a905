/* Sort, argsort and top-k: each is one sort job, whose `out` takes the first places of the order. */
#include "ops/deliver.h"
#include "ops/term.h"

#include <inttypes.h>

static bool begin_along_axis(call *self, job *work, const axf_tensor *x, bool descending) {
    static const int64_t last = -1;
    if (!self->options.axes.items && self->options.axes.count == 0)
        self->options.axes = (axf_ints){&last, 1};
    if (!term_of_axis(self, work, x, false))
        return false;
    work->kernel = AXF_KERNEL_SORT;
    work->work_type = axf_working_type(x->dtype);
    work->extent = shape_size_along(x->shape, work->group);
    work->flags = (axf_is_float(x->dtype) ? work->flags : 0) | (descending ? AXF_TASK_DESCENDING : 0);
    return true;
}

/* The tape needs the indices, and the values are then a gather by those. */
static void turn_into_gather(call *self, job *work) {
    work->flags |= AXF_TASK_GIVES_INDEX;
    const source indices = call_compute(self, work, AXF_INT64);
    work->kernel = AXF_KERNEL_GATHER;
    work->flags = 0;
    work->index = indices;
}

/* `k` is NULL for the whole axis. */
static axf_tensor *sorted(const operation *row, const axf_tensor *x, const int64_t *k, bool descending,
                          const axf_options *options) {
    call self;
    job work;
    call_begin_row(&self, row, options);
    if (!begin_along_axis(&self, &work, x, descending))
        return call_end(&self);
    if (k && !work.group)
        call_refuse(&self, AXF_ERROR_AXIS, "shape () has no axis to pick from");
    if (k && (*k < 0 || *k > work.extent))
        call_refuse(&self, AXF_ERROR_ARGUMENT, "k is %" PRId64 ", and the axis has %" PRId64 " elements", *k,
                    work.extent);
    const bool gives_index = row->described.result == AXF_RESULT_INT64;
    const axf_dtype dtype = gives_index ? AXF_INT64 : x->dtype;
    term_check_out_is(&self, dtype);
    if (!call_ok(&self))
        return call_end(&self);
    dimensions shape;
    dimensions_set(&shape, x->shape);
    if (k)
        shape.items[__builtin_ctzll(work.group)] = *k;
    work.shape = list_of(&shape);
    if (gives_index) {
        work.flags |= AXF_TASK_GIVES_INDEX;
        return deliver(&self, &work, dtype, NULL);
    }
    if (self.traced && !work.group) {
        job_elementwise(&work);
        return deliver(&self, &work, dtype, &(record){.rule = map_gradient});
    }
    if (self.traced && axf_is_float(dtype))
        turn_into_gather(&self, &work);
    return deliver(&self, &work, dtype, &(record){.rule = row->gradient});
}

axf_tensor *axf_sort(const axf_tensor *x, int descending, const axf_options *options) {
    return sorted(ROW_OF(sort), x, NULL, descending, options);
}

axf_tensor *axf_argsort(const axf_tensor *x, int descending, const axf_options *options) {
    return sorted(ROW_OF(argsort), x, NULL, descending, options);
}

axf_tensor *axf_top_k(const axf_tensor *x, int64_t k, int largest, const axf_options *options) {
    return sorted(ROW_OF(top_k), x, &k, largest, options);
}

axf_tensor *axf_top_k_indices(const axf_tensor *x, int64_t k, int largest, const axf_options *options) {
    return sorted(ROW_OF(top_k_indices), x, &k, largest, options);
}
