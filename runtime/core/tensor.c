#include "core/tensor.h"

#include "core/small.h"

#include <axfold/complex.h>

#include <string.h>

axf_tensor tensor_out_of_memory = {
    .link.depth = SCOPE_NEVER, .status = AXF_ERROR_MEMORY, .message = "out of memory"};
axf_tensor tensor_no_result = {.link.depth = SCOPE_NEVER, .dtype = AXF_FLOAT64};

/* The shape and strides, or the message, follow the handle in the same block. */
static axf_tensor *new_handle(size_t tail_bytes) {
    axf_tensor *tensor = small_allocate(sizeof *tensor + tail_bytes);
    if (!tensor)
        return &tensor_out_of_memory;
    *tensor = (axf_tensor){.handle_bytes = sizeof *tensor + tail_bytes};
    scope_adopt(tensor);
    return tensor;
}

axf_tensor *tensor_failed(axf_status status) {
    size_t bytes = strlen(axf_last_error()) + 1;
    axf_tensor *tensor = new_handle(bytes);
    if (tensor->status == AXF_OK) {
        tensor->status = status;
        tensor->message = memcpy(tensor + 1, axf_last_error(), bytes);
    }
    return tensor;
}

axf_tensor *axf_error(axf_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    status = fail_with(status == AXF_OK ? AXF_ERROR_ARGUMENT : status, format, arguments);
    va_end(arguments);
    return tensor_failed(status);
}

axf_tensor *tensor_holding(axf_device *device, storage *taken, int64_t offset, axf_dtype dtype,
                           axf_ints shape, const int64_t *strides) {
    axf_tensor *tensor = new_handle(2 * (size_t)shape.count * sizeof(int64_t));
    if (tensor == &tensor_out_of_memory) {
        if (taken)
            storage_release(taken);
        return tensor;
    }
    int64_t *own_shape = (int64_t *)(tensor + 1);
    int64_t *own_strides = own_shape + shape.count;
    uint64_t packed = 1;
    for (int64_t axis = shape.count - 1; axis >= 0; axis--) {
        int64_t length = own_shape[axis] = shape.items[axis];
        /* A stride that is never taken may be anything, and must not reach later arithmetic. */
        own_strides[axis] = strides && length > 1 ? strides[axis] : (int64_t)packed;
        packed *= length > 0 ? (uint64_t)length : 1;
    }
    tensor->dtype = dtype;
    tensor->shape = (axf_ints){own_shape, shape.count};
    tensor->strides = own_strides;
    tensor->storage = taken;
    tensor->offset = offset;
    tensor->device = device;
    return tensor;
}

axf_tensor *tensor_new(axf_device *device, storage *shared, int64_t offset, axf_dtype dtype, axf_ints shape,
                       const int64_t *strides) {
    if (shared)
        storage_retain(shared);
    return tensor_holding(device, shared, offset, dtype, shape, strides);
}

axf_tensor *tensor_view(const axf_tensor *base, int64_t shift, axf_ints shape, const int64_t *strides) {
    int64_t offset = base->offset + (shape_size(shape) > 0 ? shift * dtype_bytes(base->dtype) : 0);
    axf_tensor *view = tensor_new(base->device, base->storage, offset, base->dtype, shape, strides);
    if (view->status == AXF_OK) {
        view->read_only = base->read_only;
        view->is_detached = base->is_detached;
        atomic_init(&view->traced_writes_seen, base->traced_writes_seen);
        view->scalar = base->scalar;
        view->imaginary = base->imaginary;
    }
    return view;
}

axf_tensor *tensor_alias(const axf_tensor *tensor) {
    return tensor_view(tensor, 0, tensor->shape, tensor->strides);
}

axf_tensor *tensor_view_as(const axf_tensor *base, const axf_tensor *view) {
    axf_tensor *made = tensor_view(base, 0, view->shape, view->strides);
    if (made->status == AXF_OK) {
        made->dtype = view->dtype;
        made->offset = view->offset;
    }
    return made;
}

axf_tensor *tensor_borrow(axf_tensor *view, const axf_tensor *base, axf_dtype dtype, int64_t bytes,
                          axf_ints shape, const int64_t *strides) {
    *view = (axf_tensor){.dtype = dtype,
                         .shape = shape,
                         .strides = strides,
                         .storage = base->storage,
                         .offset = base->offset + bytes,
                         .device = base->device};
    return view;
}

const axf_tensor *borrow_part(borrowed_view *view, const axf_tensor *z, int part) {
    for (int64_t axis = 0; axis < z->shape.count; axis++) {
        view->shape[axis] = z->shape.items[axis];
        view->strides[axis] = 2 * z->strides[axis];
    }
    const axf_dtype dtype = dtype_part(z->dtype);
    return tensor_borrow(&view->tensor, z, dtype, part && shape_size(z->shape) > 0 ? dtype_bytes(dtype) : 0,
                         (axf_ints){view->shape, z->shape.count}, view->strides);
}

const axf_tensor *borrow_pairs(borrowed_view *view, const axf_tensor *z) {
    borrow_part(view, z, 0);
    const int64_t last = view->tensor.shape.count++;
    view->shape[last] = 2;
    view->strides[last] = 1;
    return &view->tensor;
}

bool tensor_is_row_major(const axf_tensor *tensor) {
    int64_t packed[AXF_MAX_TASK_RANK];
    strides_row_major(packed, tensor->shape, ~(axis_set)0);
    for (int64_t axis = 0; axis < tensor->shape.count; axis++)
        if (tensor->strides[axis] != packed[axis])
            return false;
    return true;
}

byte_span tensor_span(const axf_tensor *tensor) {
    int64_t lowest = 0;
    int64_t highest = 0;
    int64_t size = dtype_bytes(tensor->dtype);
    strides_reach(tensor->shape, tensor->strides, &lowest, &highest);
    return (byte_span){tensor_start(tensor) + (uintptr_t)(lowest * size),
                       tensor_start(tensor) + (uintptr_t)((highest + 1) * size)};
}

void axf_free(axf_tensor *tensor) {
    if (!tensor || tensor == &tensor_out_of_memory || tensor == &tensor_no_result)
        return;
    axf_keep(tensor);
    trace *recorded = tensor->trace;
    if (recorded)
        trace_release(recorded);
    if (tensor->storage)
        storage_release(tensor->storage);
    small_free(tensor, tensor->handle_bytes);
}

FLATTENED static axf_tensor *new_scalar(axf_dtype dtype, axf_value value) {
    axf_tensor *tensor = tensor_new(NULL, NULL, 0, dtype, (axf_ints){0}, NULL);
    if (tensor->status == AXF_OK) {
        tensor->scalar = value;
        tensor->read_only = true;
    }
    return tensor;
}

axf_tensor *axf_scalar(double value) {
    return new_scalar(AXF_FLOAT64, (axf_value){.f64 = value});
}

axf_tensor *axf_scalar_int(int64_t value) {
    return new_scalar(AXF_INT64, (axf_value){.i64 = value});
}

axf_tensor *axf_scalar_uint(uint64_t value) {
    return new_scalar(value > INT64_MAX ? AXF_UINT64 : AXF_INT64, (axf_value){.u64 = value});
}

axf_tensor *axf_scalar_complex(double real, double imag) {
    axf_tensor *tensor = new_scalar(AXF_COMPLEX128, (axf_value){.f64 = real});
    if (tensor->status == AXF_OK)
        tensor->imaginary = imag;
    return tensor;
}

axf_status axf_status_of(const axf_tensor *tensor) {
    if (!tensor)
        return fail(AXF_ERROR_ARGUMENT, "a tensor is NULL");
    return tensor->status == AXF_OK ? AXF_OK : fail(tensor->status, "%s", tensor->message);
}

static bool is_valid(const axf_tensor *tensor) {
    return tensor && tensor->status == AXF_OK;
}

axf_dtype axf_dtype_of(const axf_tensor *tensor) {
    return tensor ? tensor->dtype : 0;
}

axf_ints axf_shape_of(const axf_tensor *tensor) {
    return tensor ? tensor->shape : (axf_ints){0};
}

axf_ints axf_strides_of(const axf_tensor *tensor) {
    return tensor ? (axf_ints){tensor->strides, tensor->shape.count} : (axf_ints){0};
}

int64_t axf_size_of(const axf_tensor *tensor) {
    return is_valid(tensor) ? shape_size(tensor->shape) : 0;
}

int axf_is_read_only(const axf_tensor *tensor) {
    return tensor && tensor->read_only;
}

int axf_is_traced(const axf_tensor *x) {
    return x && x->trace;
}
