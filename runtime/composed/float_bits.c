/* Functions of a float's bits. Steps cannot be those: they see neither the sign of a NaN nor the spacing of 16-bit floats. */
#include "ops/deliver.h"
#include "ops/term.h"

/* The same bits as signed integers, which are negative just where the sign bit is set. */
static source as_integers(call *self, source of) {
    if (of.kind == AXF_OPERAND_IMMEDIATE)
        return from_value(AXF_INT64, axf_value_i64(signbit(axf_to_f64(of.type, of.value)) ? -1 : 1));
    const axf_tensor *x = of.tensor;
    if (!call_ok(self) || !axf_is_float(x->dtype))
        return of;
    const int64_t bytes = dtype_bytes(x->dtype);
    const axf_dtype integer = bytes == 2 ? AXF_INT16 : bytes == 4 ? AXF_INT32 : AXF_INT64;
    of.tensor = call_take(self, tensor_new(x->device, x->storage, x->offset, integer, x->shape, x->strides));
    return of;
}

/* An absent b is reported as that, and not as a malformed step. */
static bool begin_pair(call *self, job *work, dimensions *shape, const axf_tensor *a, const axf_tensor *b) {
    const axf_step step = {.op = AXF_COPYSIGN, .a = b};
    return term_of_map(self, work, shape, b ? a : NULL, (axf_map){&step, 1, sizeof step});
}

axf_tensor *axf_signbit(const axf_tensor *x, const axf_options *options) {
    call self;
    call_begin_row(&self, ROW_OF(signbit), options);
    const source of = term_source(&self, x, ALL_AXES);
    if (!call_ok(&self))
        return call_end(&self);
    const source bits = as_integers(&self, of);
    if (!call_ok(&self))
        return call_end(&self);
    job work;
    job_begin(&work, NULL, of.tensor ? of.tensor->shape : (axf_ints){0},
              axf_working_type(source_dtype(&bits)), bits);
    job_step1(&work, AXF_LT, from_value(work.work_type, axf_value_u64(0)));
    return deliver(&self, &work, AXF_BOOL, NULL);
}

axf_tensor *axf_copysign(const axf_tensor *a, const axf_tensor *b, const axf_options *options) {
    call self;
    job work;
    dimensions shape;
    call_begin_row(&self, ROW_OF(copysign), options);
    if (!begin_pair(&self, &work, &shape, a, b))
        return call_end(&self);
    const source signs = as_integers(&self, work.steps[0].a);
    const axf_dtype dtype = term_settle_float(&self, &work, NULL);
    work.steps[0].a = signs.tensor ? signs : from_number((double)signs.value.i64);
    return call_ok(&self) ? deliver(&self, &work, dtype, &(record){.rule = map_gradient}) : call_end(&self);
}

/* In one sign, neighbouring floats are neighbouring integers. */
axf_tensor *axf_nextafter(const axf_tensor *a, const axf_tensor *b, const axf_options *options) {
    call self;
    job pair, work;
    dimensions shape;
    call_begin_row(&self, ROW_OF(nextafter), options);
    if (!begin_pair(&self, &pair, &shape, a, b) || !call_device(&self, NULL))
        return call_end(&self);
    const axf_dtype natural = term_dtype(&pair, NO_SOURCE);
    term_check_out_is(&self, natural);
    term_settle(&self, &pair, natural, NULL);
    pair.device = self.device;
    const source goal = pair.steps[0].a;

    /* a, but a zero takes the sign of b, and a NaN in b wins. */
    job_begin_like(&work, &pair, goal);
    job_step1(&work, AXF_MAX, from_number(-0.0));
    job_step1(&work, AXF_MIN, from_number(0.0));
    job_step1(&work, AXF_ADD, pair.x);
    job_step2(&work, AXF_KEEP, pair.x, from_fork(2));
    const source start = call_compute(&self, &work, natural);

    /* 1 away from zero and -1 toward it. A NaN, as from equal infinities, is stored as 0. */
    job_begin_like(&work, &pair, from_number(1));
    job_step1(&work, AXF_COPYSIGN, start);
    job_step1(&work, AXF_COPY, goal);
    job_step1(&work, AXF_SUB, start);
    job_step0(&work, AXF_SIGN);
    job_step1(&work, AXF_MUL, from_fork(1));
    job_begin_like(&work, &pair, call_compute(&self, &work, AXF_INT8));
    work.work_type = AXF_INT64;
    work.kernel = AXF_KERNEL_ACCUMULATE;
    work.op = AXF_ADD;
    call_run_into(&self, as_integers(&self, start), &work);

    job_begin_like(&work, &pair, start);
    return call_ok(&self) ? deliver(&self, &work, natural, NULL) : call_end(&self);
}
