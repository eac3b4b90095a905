#include "complex/operands.h"

#include "complex/lowered.h"

axf_dtype complex_promotion(const job *term) {
    axf_dtype strong = 0;
    for (int number = 1; number < job_source_count(term); number++) {
        const source *each = job_source(term, number);
        if (each->tensor && each != &term->mask)
            strong = dtype_promote(strong, each->tensor->dtype);
    }
    return dtype_complex_for(strong);
}

const axf_tensor *complex_converted(call *self, const axf_tensor *x, axf_dtype dtype) {
    if (!call_ok(self) || x->dtype == dtype)
        return x;
    job work;
    job_begin(&work, self->device, x->shape, axf_working_type(x->dtype), from_tensor(x, ALL_AXES));
    return call_compute(self, &work, dtype).tensor;
}

axf_dtype complex_real_result(call *self, axf_dtype *dtype) {
    const axf_dtype result = call_dtype(self, dtype_part(*dtype));
    if (!axf_is_float(dtype_part(result)))
        call_refuse(self, AXF_ERROR_DTYPE, "it needs a float dtype, not %s", axf_dtype_name(result));
    *dtype = dtype_complex_for(result);
    return result;
}

bool complex_check_rank(call *self, axf_ints shape) {
    if (shape.count == AXF_MAX_RANK)
        call_refuse(self, AXF_ERROR_SHAPE, "it takes complex numbers with up to %d axes, not %d",
                    AXF_MAX_RANK - 1, AXF_MAX_RANK);
    return call_ok(self);
}

axf_tensor *complex_pairs_of(call *self, const axf_tensor *z) {
    borrowed_view view;
    return call_ok(self) ? call_take(self, tensor_view_as(z, borrow_pairs(&view, z))) : &tensor_out_of_memory;
}

const axf_tensor *complex_for_both_parts(call *self, const axf_tensor *operand) {
    if (!operand || !call_ok(self) || tensor_is_scalar(operand))
        return operand;
    dimensions shape;
    dimensions_set(&shape, operand->shape);
    shape.items[shape.count++] = 1;
    return call_take(self, axf_reshape(operand, list_of(&shape)));
}

axf_tensor *complex_from_pairs(const axf_tensor *pairs) {
    borrowed_view view;
    const axf_ints shape = {pairs->shape.items, pairs->shape.count - 1};
    for (int64_t axis = 0; axis < shape.count; axis++)
        view.strides[axis] = pairs->strides[axis] / 2;
    return tensor_view_as(
        pairs, tensor_borrow(&view.tensor, pairs, dtype_complex_for(pairs->dtype), 0, shape, view.strides));
}

void complex_apply(call *self, row_formula *function, axf_dtype dtype, const axf_tensor *out,
                   const axf_tensor *z, const axf_tensor *w) {
    if (!call_ok(self))
        return;
    formula f;
    formula_begin(&f, dtype);
    pair in[2] = {formula_input(&f, from_tensor(z, ALL_AXES))};
    if (w)
        in[1] = formula_input(&f, from_tensor(w, ALL_AXES));
    f.result = function(&f, in);
    formula_evaluate(self, &f, out);
}

bool complex_begin_result(call *self, const job *term, bool per_group, dimensions *shape) {
    job frame;
    job_begin_like(&frame, term, term->x);
    frame.once_per_group = per_group;
    if (self->options.map.count > 0)
        call_refuse(self, AXF_ERROR_DTYPE, "a map takes no complex numbers");
    if (self->options.out)
        call_result(self, &frame, 0);
    job_out_shape(shape, &frame, self->options.keepdims);
    return call_check_untraced(self);
}

axf_tensor *complex_deliver(call *self, const axf_tensor *made, row_formula *joining) {
    if (!call_ok(self))
        return call_end(self);
    if (!self->options.out) {
        self->result = (axf_tensor *)made;
    } else if (self->options.accumulate) {
        complex_apply(self, joining, made->dtype, self->result, self->result, made);
    } else {
        job work;
        job_begin(&work, self->device, made->shape, axf_working_type(made->dtype),
                  from_tensor(made, ALL_AXES));
        call_run_into(self, from_tensor(self->result, ALL_AXES), &work);
    }
    return call_end(self);
}
