#include "arrays/inner.h"

#include "ops/deliver.h"

#include <inttypes.h>

/* The caller has not heard of the inner function, so its name goes from the message. */
axf_tensor *inner_take(call *self, axf_tensor *made) {
    if (made->status == AXF_OK)
        return made;
    const char *reason = strncmp(made->message, "axf_", 4) == 0 ? strstr(made->message, ": ") : NULL;
    call_refuse(self, made->status, "%s", reason ? reason + 2 : made->message);
    return made;
}

int64_t inner_axis(call *self, const axf_tensor *x, int64_t usual) {
    const axf_ints axes = self->options.axes;
    int64_t axis = 0;
    if (!call_tensor(self, x) || !call_check(self, list_check("list of axes", axes)))
        return 0;
    if (names_axes(self) && axes.count != 1)
        call_refuse(self, AXF_ERROR_AXIS, "it takes one axis, not %s", shape_text(axes).text);
    else if (x->shape.count == 0)
        call_refuse(self, AXF_ERROR_AXIS, "shape () has no axis");
    else
        call_check(self, axis_resolve(names_axes(self) ? axes.items[0] : usual, x->shape, &axis));
    return axis;
}

bool inner_integers(call *self, const char *role, const axf_tensor *tensor) {
    if (call_tensor(self, tensor) && !dtype_is_integer(tensor->dtype))
        call_refuse(self, AXF_ERROR_DTYPE, "%s must be integers, not %s", role,
                    axf_dtype_name(tensor->dtype));
    return call_ok(self);
}

static bool fits(const axf_tensor *scalar, axf_dtype dtype) {
    return dtype_keeps_kind(scalar->dtype, dtype) &&
           (!dtype_is_integer(dtype) || dtype_holds(dtype, scalar->dtype, scalar->scalar));
}

const axf_tensor *as_tensor(call *self, const axf_tensor *operand, axf_dtype beside) {
    if (!call_ok(self) || !tensor_is_scalar(operand))
        return operand;
    axf_tensor *made = call_new(self, fits(operand, beside) ? beside : operand->dtype, AXF_SCALAR_SHAPE);
    return INNER(self, axf_cast(operand, made->dtype, AXF_WITH(.out = made)));
}

axf_tensor *reshaped(call *self, const axf_tensor *x, axf_ints shape) {
    int64_t strides[AXF_MAX_TASK_RANK];
    if (call_ok(self) && shape_equal(shape, x->shape))
        return (axf_tensor *)x;
    if (call_ok(self) && call_check(self, shape_check(shape, 1)) &&
        !strides_reshape(strides, shape, x->shape, x->strides))
        x = INNER(self, axf_copy(x, NULL));
    return INNER(self, axf_reshape(x, shape));
}

axf_tensor *flattened(call *self, const axf_tensor *x) {
    return reshaped(self, x, AXF_SHAPE(axf_size_of(x)));
}

axf_tensor *sliced(call *self, const axf_tensor *x, int64_t axis, int64_t start, int64_t stop) {
    return INNER(self, axf_slice(x, axis, start, stop, 1));
}

axf_tensor *grouped(call *self, const axf_tensor *x, axis_set axes, int64_t first) {
    const int64_t count = __builtin_popcountll(axes);
    int64_t order[AXF_MAX_RANK];
    for (int64_t axis = 0, moved = 0, others = 0; axis < x->shape.count && call_ok(self); axis++)
        if (has_axis(axes, axis)) {
            order[first + moved++] = axis;
        } else {
            order[others < first ? others : others + count] = axis;
            others++;
        }
    return INNER(self, axf_permute(x, (axf_ints){order, x->shape.count}));
}

axf_tensor *as_bits(call *self, const axf_tensor *x) {
    if (!call_ok(self))
        return &tensor_out_of_memory;
    borrowed_view pairs;
    const axf_tensor *reals = tensor_is_complex(x) ? borrow_pairs(&pairs, x) : x;
    const int64_t bytes = dtype_bytes(reals->dtype);
    const axf_dtype dtype = bytes == 1   ? AXF_UINT8
                            : bytes == 2 ? AXF_UINT16
                            : bytes == 4 ? AXF_UINT32
                                         : AXF_UINT64;
    return call_take(self, tensor_new(x->device, x->storage, x->offset, dtype, reals->shape, reals->strides));
}

static axf_tensor *gather_unchecked(const char *name, const axf_tensor *x, const axf_tensor *indices,
                                    int64_t axis) {
    call self;
    call_begin(&self, name, NULL, TAKES_COMPLEX);
    call_tensor(&self, x);
    const bool is_list = indices->shape.count == 1;
    dimensions shape;
    dimensions_set(&shape, x->shape);
    shape.items[axis] = indices->shape.items[is_list ? 0 : axis];
    if (!is_list)
        shape_broadcast_with(&shape, indices->shape);
    job work;
    job_begin(&work, self.device, list_of(&shape), axf_working_type(dtype_part(x->dtype)),
              from_tensor(x, ALL_AXES));
    work.kernel = AXF_KERNEL_GATHER;
    work.group = (axis_set)1 << axis;
    work.index = from_tensor(indices, is_list ? work.group : ALL_AXES);
    work.extent = x->shape.items[axis];
    return deliver(&self, &work, x->dtype, &(record){.rule = gather_gradient});
}

axf_tensor *gathered(call *self, const axf_tensor *x, const axf_tensor *indices, int64_t axis) {
    return INNER(self, gather_unchecked(self->name, x, indices, axis));
}

bool shape_splice(call *self, dimensions *spliced, axf_ints shape, int64_t first, int64_t count,
                  axf_ints others) {
    const int64_t rank = shape.count - count + others.count;
    spliced->count = 0;
    if (rank > AXF_MAX_RANK)
        call_refuse(self, AXF_ERROR_SHAPE, "the result would have %" PRId64 " axes, and the limit is %d",
                    rank, AXF_MAX_RANK);
    for (int64_t axis = 0; axis < rank && call_ok(self); axis++)
        spliced->items[spliced->count++] = axis < first ? shape.items[axis]
                                           : axis < first + others.count
                                               ? others.items[axis - first]
                                               : shape.items[axis - others.count + count];
    return call_ok(self) && call_check(self, shape_check(list_of(spliced), 1));
}
