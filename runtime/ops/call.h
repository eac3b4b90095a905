/* One call of an operation, from its arguments to its result.
 *
 * The first failure sticks, and after it these functions do nothing, so an operation is written as its
 * formula. It tests call_ok only before it reads its arguments itself. Temporaries end with the call. */
#ifndef AXFOLD_OPS_CALL_H
#define AXFOLD_OPS_CALL_H

#include "ops/table.h"

#include <axfold/kit/float_mode.h>

typedef struct call {
    const char *name; /* NULL once an argument's error is being passed on */
    axf_status status;
    bool traced;       /* some input is */
    bool skips_result; /* set by call_begin_layer alone */
    bool takes_complex;
    bool is_complex; /* some operand is, or the `dtype` or `out` */
    axf_device *device;
    axf_scope *scope;
    axf_float_mode mode;
    axf_tensor *result;
    trace *node;
    struct backlog *backlog; /* see call_begin_passes */
    axf_options options;
} call;

void call_begin(call *self, const char *name, const axf_options *options, option_set taken);

static inline void call_begin_row(call *self, const operation *row, const axf_options *options) {
    call_begin(self, row->function, options, row->taken);
}

/* It also takes axf_no_result as `out`. */
void call_begin_layer(call *self, const operation *row, const axf_options *options);

/* Returns `result`, or an error handle. */
axf_tensor *call_end(call *self);
axf_status call_end_status(call *self);

static inline bool call_ok(const call *self) {
    return self->status == AXF_OK;
}

/* These return call_ok. */
bool call_check(call *self, axf_status status);
COLD bool call_refuse(call *self, axf_status status, const char *format, ...) AXF_PRINTF(3, 4);

/* Each takes an argument, and joins its device to the call's. An operand may be a scalar. */
bool call_operand(call *self, const axf_tensor *operand);
bool call_tensor(call *self, const axf_tensor *tensor);
bool call_out(call *self, axf_tensor *out);

/* Notes a complex dtype, or refuses it to a call that takes none. */
COLD bool call_meet_complex(call *self, axf_dtype dtype);

/* Refuses a call that has both a complex dtype and a traced tensor. call_result does so. */
bool call_check_untraced(call *self);

/* Sets the device, unless a tensor has. NULL is the default one. */
bool call_device(call *self, axf_device *device);

/* Returns a handle that was made during the call, after noting its error. */
axf_tensor *call_take(call *self, axf_tensor *made);
axf_tensor *call_new(call *self, axf_dtype dtype, axf_ints shape);

void call_run(call *self, const job *work);

/* Between these two, jobs over the term's groups may wait, for a device that runs them together. Before anything but
 * call_run or call_record uses the elements of their tensors, call_catch_up must run them. */
void call_begin_passes(call *self, const job *term);
void call_end_passes(call *self);
void call_catch_up(call *self);

/* Gives the job its `out` first. */
void call_run_into(call *self, source out, job *work);

/* A temporary with an element for each group of the job. */
source call_per_group(call *self, const job *work, axf_dtype dtype);

/* Runs the job into a new temporary, which becomes its `out`. */
source call_compute(call *self, job *work, axf_dtype dtype);

/* The dtype to compute in, where `natural` is the result's if no option says otherwise. */
axf_dtype call_dtype(call *self, axf_dtype natural);

/* Makes the result that fits the job, or checks that `out` does. */
source call_result(call *self, const job *work, axf_dtype dtype);

/* Whether the result goes on the tape: an input is on it, and the job works on floats and gives one. */
static inline bool call_records(const call *self, const job *work) {
    return call_ok(self) && self->traced && axf_is_float(work->work_type) &&
           axf_is_float(self->result->dtype);
}

/* Puts it there, if so. */
void call_record(call *self, const record *made, const job *work);

#endif
