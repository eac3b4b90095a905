#include "ops/call.h"

#include "backend/memory.h"
#include "backend/versions.h"
#include "plan/backlog.h"
#include "plan/overlap.h"

#include <stdarg.h>

bool call_check(call *self, axf_status status) {
    if (call_ok(self))
        self->status = status;
    return call_ok(self);
}

bool call_refuse(call *self, axf_status status, const char *format, ...) {
    if (!call_ok(self))
        return false;
    va_list arguments;
    va_start(arguments, format);
    self->status = fail_with(status, format, arguments);
    va_end(arguments);
    return false;
}

static bool pass_on(call *self, axf_status status) {
    self->name = NULL;
    return call_check(self, status);
}

bool call_meet_complex(call *self, axf_dtype dtype) {
    self->is_complex = true;
    return self->takes_complex
               ? call_ok(self)
               : call_refuse(self, AXF_ERROR_DTYPE, "it takes no complex numbers, and was given %s",
                             axf_dtype_name(dtype));
}

bool call_check_untraced(call *self) {
    if (self->is_complex && self->traced)
        call_refuse(self, AXF_ERROR_GRADIENT,
                    "no gradient passes through complex numbers; use axf_detach first");
    return call_ok(self);
}

bool call_operand(call *self, const axf_tensor *operand) {
    if (!call_ok(self) || !operand)
        return call_refuse(self, AXF_ERROR_ARGUMENT, "a tensor is NULL");
    if (operand->status != AXF_OK)
        return pass_on(self, axf_status_of(operand));
    if (self->device && operand->device && operand->device != self->device)
        return call_refuse(self, AXF_ERROR_DEVICE, "the tensors are on two devices, %s and %s",
                           self->device->name, operand->device->name);
    if (operand->device)
        self->device = operand->device;
    self->traced |= operand->trace || record_is_missed_by(operand);
    return !axf_is_complex(operand->dtype) || call_meet_complex(self, operand->dtype);
}

bool call_tensor(call *self, const axf_tensor *tensor) {
    if (call_operand(self, tensor) && tensor_is_scalar(tensor))
        return call_refuse(self, AXF_ERROR_ARGUMENT, "a scalar is only an operand; axf_full makes a tensor");
    return call_ok(self);
}

OUT_OF_LINE bool call_out(call *self, axf_tensor *out) {
    bool traced = self->traced;
    if (!call_tensor(self, out))
        return false;
    self->traced = self->options.accumulate ? self->traced : traced;
    self->options.out = out;
    if (out->read_only)
        return call_refuse(self, AXF_ERROR_ARGUMENT, "out, of shape %s, is read-only",
                           shape_text(out->shape).text);
    if (may_overlap_itself(out))
        return call_refuse(self, AXF_ERROR_ARGUMENT, "out overlaps itself, with shape %s and strides %s",
                           shape_text(out->shape).text, shape_text(axf_strides_of(out)).text);
    if (out->of_leaf)
        return call_refuse(self, AXF_ERROR_GRADIENT, "out comes from axf_trace; write to its axf_detach");
    return true;
}

bool call_device(call *self, axf_device *device) {
    if (!call_ok(self) || self->device)
        return call_ok(self);
    if (device && device->status != AXF_OK)
        return pass_on(self, axf_device_status(device));
    if (call_check(self, device_resolve(&device)))
        self->device = device;
    return call_ok(self);
}

static void enter(call *self, const char *name, const axf_options *options, option_set taken) {
    self->name = name;
    self->traced = false;
    self->takes_complex = taken & TAKES_COMPLEX;
    self->is_complex = false;
    self->device = NULL;
    self->scope = axf_scope_begin();
    self->mode = axf_float_mode_enter();
    self->result = NULL;
    self->node = NULL;
    self->backlog = NULL;
    self->status = options_read(&self->options, options, taken);
    if (options && call_ok(self) && axf_is_complex(self->options.dtype))
        call_meet_complex(self, self->options.dtype);
}

FLATTENED void call_begin(call *self, const char *name, const axf_options *options, option_set taken) {
    enter(self, name, options, taken);
    if (self->options.out)
        call_out(self, self->options.out);
}

axf_tensor *axf_no_result(void) {
    return &tensor_no_result;
}

void call_begin_layer(call *self, const operation *row, const axf_options *options) {
    enter(self, row->function, options, row->described.options);
    self->skips_result = self->options.out == &tensor_no_result;
    if (self->skips_result)
        self->options.out = NULL;
    else if (self->options.out)
        call_out(self, self->options.out);
}

static void leave(call *self) {
    if (self->node)
        trace_release(self->node);
    axf_float_mode_leave(self->mode);
    if (!call_ok(self) && self->name)
        fail_in(self->name, self->status);
}

axf_status call_end_status(call *self) {
    axf_scope_end(self->scope);
    leave(self);
    return self->status;
}

axf_tensor *call_end(call *self) {
    axf_tensor *out = self->options.out;
    /* Once `out` is accepted, a call that then runs out of memory or loses its device may have written some. */
    if (out && self->result)
        versions_note_write(out->storage);
    if (!call_ok(self))
        return tensor_failed(call_end_status(self));
    if (out && (self->node || out->trace))
        record_bind(out, self->node);
    if (self->node)
        record_bind(self->result, self->node);
    if (out && (self->node || out->storage->traced_writes))
        record_note_out(out, self->result);
    leave(self);
    return scope_end_with(self->scope, self->result);
}

axf_tensor *call_take(call *self, axf_tensor *made) {
    if (call_ok(self) && made->status != AXF_OK)
        self->status = axf_status_of(made);
    return made;
}

axf_tensor *call_new(call *self, axf_dtype dtype, axf_ints shape) {
    return call_ok(self) ? call_take(self, memory_new_tensor(self->device, dtype, shape))
                         : &tensor_out_of_memory;
}

void call_run(call *self, const job *work) {
    if (call_ok(self))
        self->status = self->backlog ? backlog_add(self->backlog, work) : job_run(work);
}

void call_begin_passes(call *self, const job *term) {
    if (call_ok(self) && device_takes_backlogs(term->device))
        self->backlog = backlog_new(term);
}

void call_catch_up(call *self) {
    if (self->backlog && call_ok(self))
        self->status = backlog_run(self->backlog);
}

void call_end_passes(call *self) {
    if (!self->backlog)
        return;
    call_catch_up(self);
    backlog_free(self->backlog);
    self->backlog = NULL;
}

void call_run_into(call *self, source out, job *work) {
    work->out = out;
    call_run(self, work);
}

source call_per_group(call *self, const job *work, axf_dtype dtype) {
    dimensions shape;
    shape_reduce(&shape, work->shape, work->group, false);
    return from_tensor(call_new(self, dtype, list_of(&shape)), ~work->group);
}

static axis_set out_axes(const job *work, bool keepdims) {
    return job_is_per_group(work) && !keepdims ? ~work->group : ALL_AXES;
}

source call_compute(call *self, job *work, axf_dtype dtype) {
    dimensions shape;
    job_out_shape(&shape, work, false);
    work->out = from_tensor(call_new(self, dtype, list_of(&shape)), out_axes(work, false));
    call_run(self, work);
    return work->out;
}

axf_dtype call_dtype(call *self, axf_dtype natural) {
    axf_dtype asked = self->options.dtype;
    axf_dtype dtype = asked ? asked : natural;
    if (asked && axf_is_complex(natural) && !axf_is_complex(asked))
        call_refuse(self, AXF_ERROR_DTYPE, "a result of %s does not fit dtype %s", axf_dtype_name(natural),
                    axf_dtype_name(asked));
    if (!call_ok(self) || !self->options.out)
        return dtype;
    axf_dtype stored = self->options.out->dtype;
    axf_dtype both = dtype_promote(dtype, stored);
    if (!dtype_keeps_kind(dtype, stored))
        call_refuse(self, AXF_ERROR_DTYPE, "a result of %s does not fit an out of %s", axf_dtype_name(dtype),
                    axf_dtype_name(stored));
    else if (asked && both != asked)
        call_refuse(self, AXF_ERROR_DTYPE, "dtype %s does not hold what an out of %s does",
                    axf_dtype_name(asked), axf_dtype_name(stored));
    /* uint64 beside a signed integer promotes to float64. The work keeps its own sign, and the store wraps. */
    return axf_is_float(both) == axf_is_float(stored) ? both : axf_working_type(dtype);
}

source call_result(call *self, const job *work, axf_dtype dtype) {
    if (!call_check_untraced(self))
        return NO_SOURCE;
    const axf_tensor *out = self->options.out;
    dimensions shape;
    job_out_shape(&shape, work, self->options.keepdims);
    if (out && !shape_equal(out->shape, list_of(&shape)))
        call_refuse(self, AXF_ERROR_SHAPE, "out has shape %s, and the result %s", shape_text(out->shape).text,
                    shape_text(list_of(&shape)).text);
    else
        self->result = out ? call_take(self, tensor_alias(out)) : call_new(self, dtype, list_of(&shape));
    return from_tensor(self->result, out_axes(work, self->options.keepdims));
}

void call_record(call *self, const record *made, const job *work) {
    call_catch_up(self);
    if (call_records(self, work))
        self->status = record_make(self->name, made, work, &self->node);
}
