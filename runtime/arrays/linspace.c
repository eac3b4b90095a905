/* start + i·step in float64, as in NumPy, with both ends exact. */
#include "arrays/inner.h"

#include <inttypes.h>
#include <math.h>

static bool holds_floor(axf_dtype dtype, double number) {
    const axf_dtype type = number < 0 ? AXF_INT64 : AXF_UINT64;
    return number >= -0x1p63 && number < 0x1p64 &&
           dtype_holds(dtype, type, axf_convert(AXF_FLOAT64, axf_value_f64(floor(number)), type));
}

static void add_formula(job *work, double start, double stop, double intervals) {
    /* Ends that are further apart than the largest float are halved, which is exact. */
    const double scale = isinf(stop - start) && isfinite(start) && isfinite(stop) ? 2 : 1;
    const double width = stop / scale - start / scale, step = width / intervals;
    if (step == 0)
        job_step1(work, AXF_DIV, from_number(intervals));
    job_step1(work, AXF_MUL, from_number(step == 0 ? width : step));
    job_step1(work, AXF_ADD, from_number(start / scale));
    if (scale != 1)
        job_step1(work, AXF_MUL, from_number(scale));
}

/* Stores the job's values from `start` up to `stop`. */
static void fill(call *self, job *work, int64_t start, int64_t stop) {
    const axf_tensor *part = sliced(self, self->result, 0, start, stop);
    if (!axf_is_float(part->dtype))
        job_step0(work, AXF_FLOOR);
    work->shape = part->shape;
    call_run_into(self, from_tensor(part, ALL_AXES), work);
}

axf_tensor *axf_linspace(axf_device *device, axf_dtype dtype, double start, double stop, int64_t count,
                         int endpoint) {
    call self;
    call_begin_row(&self, ROW_OF(linspace), NULL);
    call_device(&self, device);
    if (count < 0)
        call_refuse(&self, AXF_ERROR_SHAPE, "the count %" PRId64 " is negative", count);
    if (axf_is_complex(dtype)) {
        self.result =
            INNER(&self, axf_cast(axf_linspace(self.device, AXF_FLOAT64, start, stop, count, endpoint), dtype,
                                  NULL));
        return call_end(&self);
    }
    self.result = INNER(&self, axf_empty(self.device, dtype, AXF_SHAPE(count)));
    if (call_ok(&self) && !axf_is_float(dtype) && (!holds_floor(dtype, start) || !holds_floor(dtype, stop)))
        call_refuse(&self, AXF_ERROR_DTYPE, "%s does not hold the range from %g to %g", axf_dtype_name(dtype),
                    start, stop);
    if (!call_ok(&self))
        return call_end(&self);
    job work;
    if (count > 1) {
        /* Volatile, so that the arithmetic stays after the change of float mode. */
        volatile double first = start, last = stop;
        job_begin(&work, self.device, self.result->shape, AXF_FLOAT64, from_position(ALL_AXES));
        add_formula(&work, first, last, (double)(endpoint ? count - 1 : count));
        fill(&self, &work, 0, count);
    }
    for (int end = 0; end < (endpoint && count > 1 ? 2 : 1); end++) {
        job_begin(&work, self.device, self.result->shape, AXF_FLOAT64, from_number(end ? stop : start));
        fill(&self, &work, end ? count - 1 : 0, end ? count : 1);
    }
    return call_end(&self);
}
