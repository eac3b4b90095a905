/* Scatter and gather. A plugin trusts its indices, and another thread or process may change the caller's at any time.
 * So the plugin and the tape get a private snapshot, and that is what is checked. */
#include "backend/memory.h"
#include "ops/deliver.h"
#include "ops/folding.h"

#include <inttypes.h>

/* As a uint64, a negative index is beyond every length. */
static uint64_t highest_of(call *self, const axf_tensor *indices) {
    job work;
    job_begin(&work, self->device, indices->shape, AXF_UINT64, from_tensor(indices, ALL_AXES));
    work.group = every_axis(indices->shape.count);
    job_reduce(&work, AXF_FOLD_MAX);
    const axf_tensor *found = call_compute(self, &work, AXF_UINT64).tensor;
    uint64_t highest = 0;
    if (call_ok(self))
        call_check(self, memory_read(self->device, &highest, found->storage->memory, 0, sizeof highest));
    return highest;
}

/* The snapshot has lost the bad value, so it is looked for in the caller's indices. */
static void refuse_index(call *self, const axf_tensor *indices, int64_t length) {
    uint64_t highest = highest_of(self, indices);
    bool negative = dtype_is_signed(indices->dtype) && highest > INT64_MAX;
    if (highest >= (uint64_t)length)
        call_refuse(self, AXF_ERROR_INDEX, "index %s%" PRIu64 " is out of range for length %" PRId64,
                    negative ? "-" : "", negative ? -highest : highest, length);
    else
        call_refuse(self, AXF_ERROR_INDEX,
                    "an index was out of range for length %" PRId64 ", and changed during the call", length);
}

/* Without the repeats of a broadcast. */
static const axf_tensor *distinct_part(call *self, const axf_tensor *indices) {
    for (int64_t axis = 0; axis < indices->shape.count && call_ok(self); axis++)
        if (indices->strides[axis] == 0 && indices->shape.items[axis] > 1)
            indices = call_take(self, axf_slice(indices, axis, 0, 1, 1));
    return indices;
}

static axf_dtype narrowest_for(int64_t length) {
    return length <= UINT8_MAX    ? AXF_UINT8
           : length <= UINT16_MAX ? AXF_UINT16
           : length <= UINT32_MAX ? AXF_UINT32
                                  : AXF_UINT64;
}

/* Replaces the job's indices. Every bad one becomes `extent`, so the snapshot can be narrow, and is quick to check. */
static void snapshot_indices(call *self, job *work) {
    const axf_tensor *given = work->index.tensor;
    if (!call_ok(self) || shape_size(given->shape) == 0)
        return;
    const axf_tensor *distinct = distinct_part(self, given);
    if (!call_ok(self))
        return;
    job clamping;
    job_begin(&clamping, self->device, distinct->shape, AXF_UINT64, from_tensor(distinct, ALL_AXES));
    job_step1(&clamping, AXF_MIN, from_value(AXF_UINT64, (axf_value){.u64 = (uint64_t)work->extent}));
    const axf_tensor *snapshot = call_compute(self, &clamping, narrowest_for(work->extent)).tensor;
    if (call_ok(self) && highest_of(self, snapshot) >= (uint64_t)work->extent)
        refuse_index(self, distinct, work->extent);
    if (call_ok(self))
        work->index.tensor =
            distinct == given ? snapshot : call_take(self, axf_broadcast_to(snapshot, given->shape));
}

/* Returns the axis, and sets the job's index. `advice` ends a refusal of the indices' shape. */
static int begin_indexed(call *self, job *work, const axf_tensor *x, const axf_tensor *indices,
                         const char *advice) {
    if (!term_of_axis(self, work, x, true) || !call_tensor(self, indices))
        return 0;
    if (x->shape.count == 0)
        call_refuse(self, AXF_ERROR_AXIS, "shape () has no axis to index");
    if (!dtype_is_integer(indices->dtype))
        call_refuse(self, AXF_ERROR_DTYPE, "indices must be integers, not %s",
                    axf_dtype_name(indices->dtype));
    if (indices->shape.count != 1 && indices->shape.count != x->shape.count)
        call_refuse(self, AXF_ERROR_SHAPE, "indices of shape %s have neither rank 1 nor that of shape %s%s",
                    shape_text(indices->shape).text, shape_text(x->shape).text, advice);
    work->index = from_tensor(indices, indices->shape.count == 1 ? work->group : ALL_AXES);
    return call_ok(self) ? __builtin_ctzll(work->group) : 0;
}

static void refuse_shapes(call *self, const axf_tensor *x, const axf_tensor *indices, int axis,
                          const char *advice) {
    call_refuse(self, AXF_ERROR_SHAPE, "indices of shape %s do not fit axis %d of shape %s%s",
                shape_text(indices->shape).text, axis, shape_text(x->shape).text, advice);
}

static axf_tensor *scattered(const operation *row, const axf_tensor *x, axf_op op, const axf_tensor *indices,
                             int64_t length, const axf_options *options) {
    call self;
    job work;
    call_begin(&self, row->function, options,
               row->described.options & ~(option_set)(op == AXF_ADD ? TAKES_TIES : 0));
    int axis = begin_indexed(&self, &work, x, indices, "");
    if (op != AXF_ADD && op != AXF_MIN && op != AXF_MAX)
        call_refuse(&self, AXF_ERROR_ARGUMENT, "operator %d is none of add, min and max", op);
    if (length < 0)
        call_refuse(&self, AXF_ERROR_SHAPE, "the length %" PRId64 " is negative", length);
    if (!call_ok(&self))
        return call_end(&self);
    if (indices->shape.count == 1 ? indices->shape.items[0] != x->shape.items[axis]
                                  : !shape_broadcasts_to(indices->shape, x->shape))
        refuse_shapes(&self, x, indices, axis, "");
    int32_t fold = op == AXF_ADD ? AXF_FOLD_SUM : op == AXF_MIN ? AXF_FOLD_MIN : AXF_FOLD_MAX;
    axf_dtype dtype = folding_settle(&self, &work, fold, NULL);
    work.kernel = AXF_KERNEL_SCATTER;
    work.extent = length;
    snapshot_indices(&self, &work);
    return deliver(&self, &work, dtype, &(record){.rule = row->gradient});
}

axf_tensor *axf_scatter(const axf_tensor *x, axf_op op, const axf_tensor *indices, int64_t length,
                        const axf_options *options) {
    return scattered(ROW_OF(scatter), x, op, indices, length, options);
}

axf_tensor *axf_segment_sum(const axf_tensor *x, const axf_tensor *ids, int64_t segments,
                            const axf_options *options) {
    return scattered(ROW_OF(segment_sum), x, AXF_ADD, ids, segments, options);
}

axf_tensor *axf_gather(const axf_tensor *x, const axf_tensor *indices, const axf_options *options) {
    static const char advice[] =
        ". To look up rows, as an embedding does, flatten the indices and reshape the result";
    call self;
    job work;
    call_begin_row(&self, ROW_OF(gather), options);
    int axis = begin_indexed(&self, &work, x, indices, advice);
    if (!call_ok(&self))
        return call_end(&self);
    dimensions shape;
    dimensions_set(&shape, x->shape);
    shape.items[axis] = indices->shape.items[indices->shape.count == 1 ? 0 : axis];
    if (indices->shape.count > 1 && !shape_broadcast_with(&shape, indices->shape))
        refuse_shapes(&self, x, indices, axis, advice);
    term_check_out_is(&self, x->dtype);
    work.kernel = AXF_KERNEL_GATHER;
    work.shape = list_of(&shape);
    work.work_type = axf_working_type(x->dtype);
    work.extent = x->shape.items[axis];
    snapshot_indices(&self, &work);
    return deliver(&self, &work, x->dtype, &(record){.rule = ROW_OF(gather)->gradient});
}
