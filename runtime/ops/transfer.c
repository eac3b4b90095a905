/* Elements on their way to the host, or to another device. */
#include "backend/bounds.h"
#include "backend/memory.h"
#include "ops/call.h"

#include <inttypes.h>

static void begin_copy(job *work, const axf_tensor *x) {
    job_begin(work, x->device, x->shape, axf_working_type(x->dtype), from_tensor(x, ALL_AXES));
}

/* x itself if it is row-major and has that dtype. */
static const axf_tensor *packed(call *self, const axf_tensor *x, axf_dtype dtype) {
    if (x->dtype == dtype && tensor_is_row_major(x))
        return x;
    job work;
    begin_copy(&work, x);
    return call_compute(self, &work, dtype).tensor;
}

static void read_packed(call *self, void *host, const axf_tensor *x, axf_dtype dtype) {
    const axf_tensor *from = packed(self, x, dtype);
    if (call_ok(self))
        call_check(self, memory_read(x->device, host, from->storage->memory, from->offset,
                                     shape_size(x->shape) * dtype_bytes(dtype)));
}

static void read_scalar(void *data, const axf_tensor *x, axf_dtype dtype) {
    const axf_dtype part = dtype_part(dtype);
    axf_value parts[2] = {0};
    axf_store(part, parts, dtype_part(x->dtype), x->scalar);
    /* In a bool, both parts have the same byte. */
    if (axf_is_complex(x->dtype) && (dtype != AXF_BOOL || x->imaginary != 0))
        axf_store(part, (char *)parts + dtype_bytes(dtype) / 2, AXF_FLOAT64, axf_value_f64(x->imaginary));
    memcpy(data, parts, (size_t)dtype_bytes(dtype));
}

static void read_elements(call *self, void *data, const axf_tensor *x, axf_dtype dtype) {
    if (tensor_is_scalar(x)) {
        read_scalar(data, x, dtype);
    } else if (device_is_host(x->device) && (uintptr_t)data % (uintptr_t)dtype_bytes(dtype) == 0) {
        job work;
        begin_copy(&work, x);
        work.out = from_tensor(call_take(self, axf_wrap(x->device, dtype, x->shape, data, NULL)), ALL_AXES);
        call_run(self, &work);
    } else {
        read_packed(self, data, x, dtype);
    }
}

axf_status axf_to_data(const axf_tensor *tensor, axf_dtype dtype, void *data, size_t capacity) {
    call self;
    call_begin(&self, __func__, NULL, TAKES_COMPLEX);
    if (!call_operand(&self, tensor) || !call_check(&self, dtype_check(dtype)) ||
        !call_check(&self, dtype_check_cast(tensor->dtype, dtype)))
        return call_end_status(&self);
    int64_t size = shape_size(tensor->shape);
    if ((uint64_t)size > capacity / axf_dtype_size(dtype))
        call_refuse(&self, AXF_ERROR_ARGUMENT, "%" PRId64 " elements of %s do not fit in %zu bytes", size,
                    axf_dtype_name(dtype), capacity);
    else if (size > 0 && !data)
        call_refuse(&self, AXF_ERROR_ARGUMENT, "the data is NULL");
    else if (size > 0)
        read_elements(&self, data, tensor, dtype);
    return call_end_status(&self);
}

axf_status axf_item(const axf_tensor *tensor, double *value) {
    call self;
    axf_value element = {0};
    call_begin(&self, __func__, NULL, 0);
    if (!call_operand(&self, tensor))
        return call_end_status(&self);
    if (!value)
        call_refuse(&self, AXF_ERROR_ARGUMENT, "the place for the value is NULL");
    else if (shape_size(tensor->shape) != 1)
        call_refuse(&self, AXF_ERROR_SHAPE, "shape %s does not have one element",
                    shape_text(tensor->shape).text);
    else if (tensor_is_scalar(tensor))
        element = tensor->scalar;
    else
        read_packed(&self, &element, tensor, tensor->dtype);
    if (call_ok(&self) && value)
        *value = axf_load(tensor->dtype, &element, AXF_FLOAT64).f64;
    return call_end_status(&self);
}

static void copy_across(call *self, const axf_tensor *to, const axf_tensor *x) {
    int64_t bytes = shape_size(x->shape) * dtype_bytes(x->dtype);
    if (bytes == 0)
        return;
    if (device_is_host(to->device)) {
        read_packed(self, to->storage->memory, x, x->dtype);
    } else if (device_is_host(x->device)) {
        const axf_tensor *from = packed(self, x, x->dtype);
        if (call_ok(self))
            call_check(self, memory_write(to->device, to->storage->memory, 0, axf_data_of(from), bytes));
        if (call_ok(self))
            bound_note_upload(to, axf_data_of(from));
    } else {
        void *between = NULL;
        if (!call_check(self, pool_acquire(device_pool(NULL), (uint64_t)bytes, &between)))
            return;
        read_packed(self, between, x, x->dtype);
        if (call_ok(self))
            call_check(self, memory_write(to->device, to->storage->memory, 0, between, bytes));
        pool_release(device_pool(NULL), between, (uint64_t)bytes);
    }
}

axf_tensor *axf_to_device(const axf_tensor *x, axf_device *device) {
    call self;
    call_begin(&self, __func__, NULL, TAKES_COMPLEX);
    call_device(&self, device);
    device = self.device;
    self.device = NULL;
    if (!call_tensor(&self, x))
        return call_end(&self);

    if (device == x->device || (device_is_host(device) && device_is_host(x->device))) {
        self.result = call_take(&self, tensor_alias(x));
        if (call_ok(&self))
            self.result->device = device;
    } else {
        self.result = call_take(&self, memory_new_tensor(device, x->dtype, x->shape));
        if (call_ok(&self))
            copy_across(&self, self.result, x);
    }
    job work;
    begin_copy(&work, x);
    call_record(&self, &(record){.rule = move_gradient}, &work);
    return call_end(&self);
}
