/* A linear layer is one fused sum of x·weight on the axes [batch.., outputs, inputs], with the job's own bias. */
#include "autodiff/pass.h"
#include "ops/deliver.h"

static_assert(AXF_MAX_RANK + 1 <= AXF_MAX_TASK_RANK, "the job has one axis more than x");

static bool check_shapes(call *self, axf_ints x, axf_ints weight, const axf_tensor *bias) {
    if (x.count == 0 || weight.count != 2 || weight.items[1] != x.items[x.count - 1])
        return call_refuse(self, AXF_ERROR_SHAPE,
                           "x has shape %s and the weight %s, not (.., inputs) and (outputs, inputs)",
                           shape_text(x).text, shape_text(weight).text);
    if (bias && !shape_equal(bias->shape, (axf_ints){weight.items, 1}))
        return call_refuse(self, AXF_ERROR_SHAPE, "the bias has shape %s, and the weight %s",
                           shape_text(bias->shape).text, shape_text(weight).text);
    int64_t products = weight.items[0] > 0 ? weight.items[0] : 1;
    for (int64_t axis = 0; axis < x.count; axis++)
        if (x.items[axis] > 0 && __builtin_mul_overflow(products, x.items[axis], &products))
            return call_refuse(self, AXF_ERROR_SHAPE, "shapes %s and %s have too many products",
                               shape_text(x).text, shape_text(weight).text);
    return true;
}

axf_tensor *axf_linear(const axf_tensor *x, const axf_tensor *weight, const axf_tensor *bias,
                       const axf_options *options) {
    call self;
    call_begin_layer(&self, ROW_OF(linear), options);
    if (!call_tensor(&self, x) || !call_tensor(&self, weight) || (bias && !call_tensor(&self, bias)) ||
        !check_shapes(&self, x->shape, weight->shape, bias))
        return call_end(&self);
    axf_dtype dtype = dtype_promote(x->dtype, weight->dtype);
    dtype = bias ? dtype_promote(dtype, bias->dtype) : dtype;
    if (!axf_is_float(dtype))
        call_refuse(&self, AXF_ERROR_DTYPE, "it needs floats, not %s", axf_dtype_name(dtype));
    dtype = call_dtype(&self, dtype);

    dimensions shape;
    dimensions_set(&shape, x->shape);
    const axis_set outputs = (axis_set)1 << (shape.count - 1);
    shape.items[shape.count - 1] = weight->shape.items[0];
    shape.items[shape.count++] = weight->shape.items[1];
    job work;
    job_begin(&work, self.device, list_of(&shape), axf_working_type(dtype), from_tensor(x, ~outputs));
    job_step1(&work, AXF_MUL, from_tensor(weight, ALL_AXES));
    job_reduce(&work, AXF_FOLD_SUM);
    work.group = outputs << 1;
    work.order = AXF_ORDER_FUSED;
    if (bias)
        work.bias = from_tensor(bias, outputs);
    const record made = {.rule = linear_gradient};
    if (!self.skips_result)
        return deliver(&self, &work, dtype, &made);
    work.out = call_result(&self, &work, dtype);
    call_record(&self, &made, &work);
    return call_end(&self);
}

void linear_gradient(pass *self) {
    const job *product = &self->node->job;
    const axf_tensor *gradient = self->gradient.tensor;
    const source bias = from_tensor(product->bias.tensor, ALL_AXES);
    job work;
    job_begin(&work, product->device, (axf_ints){product->shape.items, product->shape.count - 1},
              product->work_type, from_tensor(gradient, ALL_AXES));
    pass_give(self, &bias, &work);
    sum_gradient(self);
}
