/* Reductions and scans, as the real ones of a view with one more axis, along which the two parts lie. */
#include "complex/lowered.h"
#include "complex/operands.h"
#include "complex/products.h"

typedef struct lowering {
    call *call;
    const operation *row;
    const axf_tensor *z;
    const axf_tensor *included; /* or NULL for all */
    dimensions axes, shape;     /* that are reduced, and of the result */
    axf_options options;        /* for the real operation, on the shape of z */
} lowering;

static const axf_tensor *run_real(const lowering *own, const operation *row, const axf_tensor *x,
                                  double parameter) {
    if (!call_ok(own->call))
        return x;
    return call_take(
        own->call, row->described.run((axf_argument[]){{.tensor = x}, {.number = parameter}}, &own->options));
}

static const axf_tensor *run_on_pairs(lowering *own, const operation *row, double parameter) {
    own->options.where = complex_for_both_parts(own->call, own->included);
    own->options.weights = complex_for_both_parts(own->call, own->options.weights);
    return run_real(own, row, complex_pairs_of(own->call, own->z), parameter);
}

static const axf_tensor *each_part(lowering *own, axf_dtype dtype) {
    own->options.dtype = dtype_part(dtype);
    const axf_tensor *pairs = run_on_pairs(own, own->row, 0);
    return call_ok(own->call)
               ? call_take(own->call, axf_reshape(complex_from_pairs(pairs), list_of(&own->shape)))
               : pairs;
}

static const axf_tensor *spread(lowering *own, axf_dtype dtype) {
    own->options.dtype = dtype_part(own->z->dtype);
    const axf_tensor *pairs = run_on_pairs(own, ROW_OF(var), 0);
    if (!call_ok(own->call))
        return pairs;
    axf_tensor parts[2];
    for (int part = 0; part < 2; part++)
        tensor_borrow(&parts[part], pairs, pairs->dtype, part * dtype_bytes(pairs->dtype),
                      list_of(&own->shape), pairs->strides);
    job work;
    job_begin(&work, pairs->device, list_of(&own->shape), pairs->dtype, from_tensor(&parts[0], ALL_AXES));
    job_step1(&work, AXF_ADD, from_tensor(&parts[1], ALL_AXES));
    if (own->row == ROW_OF(std))
        job_step0(&work, AXF_SQRT);
    return call_compute(own->call, &work, dtype).tensor;
}

/* The parts of an element are neighbours in the tree, so the leaves of order 2 are re² + im². */
static const axf_tensor *norm(lowering *own, double ord, axf_dtype dtype) {
    call *self = own->call;
    own->options.dtype = dtype_part(dtype);
    if (ord != 2)
        return run_real(own, own->row, call_take(self, axf_abs(own->z, NULL)), ord);
    own->axes.items[own->axes.count++] = own->z->shape.count;
    own->options.axes = list_of(&own->axes);
    const axf_tensor *norms = run_on_pairs(own, own->row, ord);
    return call_ok(self) ? call_take(self, axf_reshape(norms, list_of(&own->shape))) : norms;
}

static void leave_out_nans(lowering *own) {
    call *self = own->call;
    if (!self->options.skip_nan || !call_ok(self))
        return;
    const axf_tensor *numbers = call_take(self, axf_equal(own->z, own->z, NULL));
    own->included = own->included && call_ok(self)
                        ? call_take(self, axf_logical_and(numbers, own->included, NULL))
                        : numbers;
    own->options.where = own->included;
}

/* all, any and count_nonzero are those of the truths. Only an error of that call names it. */
static axf_tensor *tally(lowering *own) {
    call *self = own->call;
    if (tensor_is_complex(self->options.out))
        call_refuse(self, AXF_ERROR_DTYPE, "out must be real, not %s",
                    axf_dtype_name(self->options.out->dtype));
    leave_out_nans(own);
    const axf_tensor *truths = complex_converted(self, own->z, AXF_BOOL);
    own->options.out = self->options.out;
    own->options.accumulate = self->options.accumulate;
    self->name = call_ok(self) ? NULL : self->name;
    self->result = (axf_tensor *)run_real(own, own->row, truths, 0);
    return call_end(self);
}

static axf_dtype natural_dtype(call *self, const job *term) {
    const axf_tensor *weights = self->options.weights;
    if (tensor_is_complex(weights))
        call_refuse(self, AXF_ERROR_DTYPE, "weights must be real, not %s", axf_dtype_name(weights->dtype));
    return dtype_promote(complex_promotion(term),
                         weights && !tensor_is_scalar(weights) ? weights->dtype : AXF_BOOL);
}

axf_tensor *complex_reduce(call *self, const operation *row, const job *term, double parameter) {
    if (!call_ok(self))
        return call_end(self);
    const axf_options *given = &self->options;
    const bool scans = row->described.family == AXF_FAMILY_SCAN;
    lowering own = {self, row, term->x.tensor, given->where};
    if (!complex_check_rank(self, term->shape) || !complex_begin_result(self, term, !scans, &own.shape))
        return call_end(self);
    for (int64_t axis = 0; axis < term->shape.count; axis++)
        if (has_axis(term->group, axis))
            own.axes.items[own.axes.count++] = axis;
    own.options = *given;
    own.options.size = sizeof own.options;
    own.options.axes = list_of(&own.axes);
    own.options.out = NULL;
    own.options.accumulate = own.options.skip_nan = 0;
    if (!(row->described.options & TAKES_DTYPE))
        return tally(&own);

    const bool is_norm = row == ROW_OF(vector_norm),
               is_real = is_norm || row == ROW_OF(var) || row == ROW_OF(std);
    axf_dtype dtype = natural_dtype(self, term);
    const axf_dtype stored = is_real ? complex_real_result(self, &dtype) : (dtype = call_dtype(self, dtype));
    leave_out_nans(&own);
    const axf_tensor *made = NULL;
    if (row == ROW_OF(prod) || row == ROW_OF(cumprod)) {
        own.z = complex_converted(self, own.z, dtype);
        if (call_ok(self))
            made = complex_products(self, own.z, term->group & every_axis(term->shape.count), own.included,
                                    scans, list_of(&own.shape));
        return complex_deliver(self, made, complex_mul);
    }
    if (is_real || !axf_is_complex(own.z->dtype))
        own.z = complex_converted(self, own.z, dtype);
    /* A scan needs an axis, and one element is its own sum. */
    if (scans && term->shape.count == 0 && call_ok(self)) {
        own.z = call_take(self, axf_reshape(own.z, AXF_SHAPE(1)));
        own.options.axes.count = 1;
    }
    if (call_ok(self))
        made = is_norm   ? complex_converted(self, norm(&own, parameter, stored), stored)
               : is_real ? spread(&own, stored)
                         : each_part(&own, dtype);
    return complex_deliver(self, made, complex_add);
}
