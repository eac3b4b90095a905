/* Scatter and gather. */
#include "ops/deliver.h"
#include "ops/folding.h"
#include "ops/indices.h"

#include <inttypes.h>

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
    work.index.tensor = checked_indices(&self, indices, work.extent, false);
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
    if (gathers_in_pieces(&self, &work)) {
        work.out = call_result(&self, &work, x->dtype);
        gather_in_pieces(&self, &work);
        return call_end(&self);
    }
    work.index.tensor = checked_indices(&self, indices, work.extent, false);
    return deliver(&self, &work, x->dtype, &(record){.rule = ROW_OF(gather)->gradient});
}
