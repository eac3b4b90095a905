/* New tensors. */
#include "backend/bounds.h"
#include "backend/memory.h"
#include "ops/deliver.h"

#include <math.h>

static bool begin_creation(call *self, const char *name, axf_device *device, axf_dtype dtype,
                           axf_ints shape) {
    call_begin(self, name, NULL, 0);
    return call_device(self, device) && call_check(self, dtype_check(dtype)) &&
           call_check(self, shape_check(shape, dtype_bytes(dtype)));
}

axf_tensor *axf_empty(axf_device *device, axf_dtype dtype, axf_ints shape) {
    call self;
    begin_creation(&self, __func__, device, dtype, shape);
    self.result = call_new(&self, dtype, shape);
    return call_end(&self);
}

axf_tensor *axf_from_data(axf_device *device, axf_dtype dtype, axf_ints shape, const void *data) {
    call self;
    if (begin_creation(&self, __func__, device, dtype, shape) && !data && shape_size(shape) > 0)
        call_refuse(&self, AXF_ERROR_ARGUMENT, "the data for shape %s is NULL", shape_text(shape).text);
    self.result = call_new(&self, dtype, shape);
    if (call_ok(&self))
        call_check(&self, memory_write(self.device, self.result->storage->memory, 0, data,
                                       shape_size(shape) * dtype_bytes(dtype)));
    if (call_ok(&self))
        bound_note_upload(self.result, data);
    return call_end(&self);
}

static axf_tensor *filled(const char *name, axf_device *device, axf_dtype dtype, axf_ints shape,
                          double value) {
    call self;
    if (!begin_creation(&self, name, device, dtype, shape))
        return call_end(&self);
    job work;
    axf_dtype type = axf_working_type(dtype);
    job_begin(&work, self.device, shape, type,
              axf_is_complex(dtype)
                  ? from_number(value)
                  : from_value(type, dtype_round(dtype, AXF_FLOAT64, axf_value_f64(value))));
    return deliver(&self, &work, dtype, NULL);
}

axf_tensor *axf_zeros(axf_device *device, axf_dtype dtype, axf_ints shape) {
    return filled(__func__, device, dtype, shape, 0);
}

axf_tensor *axf_ones(axf_device *device, axf_dtype dtype, axf_ints shape) {
    return filled(__func__, device, dtype, shape, 1);
}

axf_tensor *axf_full(axf_device *device, axf_dtype dtype, axf_ints shape, double value) {
    return filled(__func__, device, dtype, shape, value);
}

static bool is_whole(double number) {
    return number == trunc(number);
}

static bool holds_number(axf_dtype dtype, double whole) {
    axf_dtype type = whole < 0 ? AXF_INT64 : AXF_UINT64;
    return whole >= -0x1p63 && whole < 0x1p64 &&
           dtype_holds(dtype, type, axf_convert(AXF_FLOAT64, axf_value_f64(whole), type));
}

/* As a 64-bit integer that wraps, so that an unsigned range can step down. */
static source wrapped(double whole) {
    uint64_t magnitude = axf_saturate_unsigned(fabs(whole), 64);
    return from_value(AXF_UINT64, axf_value_u64(whole < 0 ? -magnitude : magnitude));
}

axf_tensor *axf_arange(axf_device *device, axf_dtype dtype, double start, double stop, double step) {
    call self;
    if (!begin_creation(&self, __func__, device, dtype, (axf_ints){0}))
        return call_end(&self);
    /* Volatile, so that the arithmetic stays after the change of float mode. */
    volatile double first = start;
    double count = fmax(ceil((stop - first) / step), (step > 0 ? stop > start : stop < start) ? 1 : 0);
    bool on_floats = axf_is_float(dtype_part(dtype));
    if (!isfinite(start) || !isfinite(stop) || !isfinite(step) || step == 0 || count >= 0x1p62)
        call_refuse(&self, AXF_ERROR_ARGUMENT, "there is no range from %g to %g in steps of %g", start, stop,
                    step);
    else if (!on_floats && (!is_whole(start) || !is_whole(step)))
        call_refuse(&self, AXF_ERROR_DTYPE, "%s needs a whole start and step, not %g and %g",
                    axf_dtype_name(dtype), start, step);
    else if (!on_floats && count > 0 &&
             (!holds_number(dtype, start) || !holds_number(dtype, start + (count - 1) * step)))
        call_refuse(&self, AXF_ERROR_DTYPE, "%s does not hold the range from %g to %g", axf_dtype_name(dtype),
                    start, stop);
    if (!call_ok(&self))
        return call_end(&self);

    int64_t length = (int64_t)count;
    job work;
    job_begin(&work, self.device, (axf_ints){&length, 1}, on_floats ? AXF_FLOAT64 : axf_working_type(dtype),
              from_position(ALL_AXES));
    job_step1(&work, AXF_MUL, on_floats ? from_number(step) : wrapped(step));
    job_step1(&work, AXF_ADD, on_floats ? from_number(start) : wrapped(start));
    double last = start + (count - 1) * step;
    bool are_indices = fmin(start, last) >= 0 && fmax(start, last) < 0x1p52;
    uint64_t bound = are_indices ? (uint64_t)fmax(start, last) + 1 : 0;
    axf_tensor *range = deliver(&self, &work, dtype, NULL);
    bound_note_fresh(range, bound);
    return range;
}

static axf_tensor *random_values(const char *name, axf_device *device, axf_dtype dtype, axf_ints shape,
                                 int32_t kind, uint64_t seed) {
    call self;
    if (begin_creation(&self, name, device, dtype, shape) && axf_is_complex(dtype))
        call_meet_complex(&self, dtype);
    if (call_ok(&self) && !axf_is_float(dtype))
        call_refuse(&self, AXF_ERROR_DTYPE, "it needs a float dtype, not %s", axf_dtype_name(dtype));
    if (!call_ok(&self))
        return call_end(&self);
    job work;
    job_begin(&work, self.device, shape, axf_working_type(dtype),
              (source){.kind = kind, .along = ALL_AXES, .value = axf_value_u64(seed)});
    /* Rounding to a half type could otherwise reach 1. */
    if (kind == AXF_OPERAND_UNIFORM && dtype != work.work_type)
        job_step1(&work, AXF_MIN, from_number(dtype == AXF_FLOAT16 ? 1 - 0x1p-11 : 1 - 0x1p-8));
    return deliver(&self, &work, dtype, NULL);
}

axf_tensor *axf_uniform(axf_device *device, axf_dtype dtype, axf_ints shape, uint64_t seed) {
    return random_values(__func__, device, dtype, shape, AXF_OPERAND_UNIFORM, seed);
}

axf_tensor *axf_normal(axf_device *device, axf_dtype dtype, axf_ints shape, uint64_t seed) {
    return random_values(__func__, device, dtype, shape, AXF_OPERAND_NORMAL, seed);
}
