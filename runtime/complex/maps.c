/* Elementwise operations: from a row and its operands to a formula. */
#include "complex/lowered.h"
#include "complex/operands.h"
#include "ops/deliver.h"
#include "ops/elementwise.h"

#define FORMULA_OF_ROW(row, name) [OPERATION_##name] = complex_##name,
static row_formula *const formulas[OPERATION_COUNT] = {COMPLEX_FORMULA_ROWS(FORMULA_OF_ROW, )};

static bool is_complex_tensor(const source *operand) {
    return operand->tensor && axf_is_complex(operand->tensor->dtype);
}

static bool lies_in_rows(const source *operand) {
    const axf_tensor *z = operand->tensor;
    return is_complex_tensor(operand) && operand->along == ALL_AXES &&
           (z->shape.count == 0 ||
            (z->strides[z->shape.count - 1] == 1 && z->shape.items[z->shape.count - 1] > 1));
}

/* Whether the step treats both parts alike, and can do so along rows of reals. That is one job, with the formula's bits. */
static bool is_one_real_step(axf_op op, const source *in, source out) {
    if (!lies_in_rows(&in[0]) || !lies_in_rows(&out) ||
        (in[0].tensor->shape.count == 0 && out.tensor->shape.count > 0))
        return false;
    if (op == AXF_ADD || op == AXF_SUB)
        return lies_in_rows(&in[1]) && (in[1].tensor->shape.count > 0 || out.tensor->shape.count == 0);
    if (op == AXF_MUL || op == AXF_DIV)
        return !in[1].tensor && !axf_is_complex(in[1].type);
    return op == AXF_NEG || op == AXF_ROUND;
}

static void run_formula(call *self, const operation *row, axf_dtype dtype, source *in, int count) {
    const source out = from_tensor(self->result, ALL_AXES);
    const axf_op op = row->described.step;
    if (op == AXF_MUL && !in[0].tensor) {
        const source number = in[0];
        in[0] = in[1];
        in[1] = number;
    }
    if (is_one_real_step(op, in, out)) {
        job work;
        job_begin(&work, self->device, self->result->shape, dtype_part(dtype), in[0]);
        job_step1(&work, op, in[1]);
        call_run_into(self, out, &work);
        return;
    }
    formula f;
    formula_begin(&f, dtype);
    pair parts[MOST_INPUTS] = {{ABSENT, ABSENT}};
    for (int at = 0; at < count; at++)
        parts[at] = formula_input(&f, in[at]);
    if (count == 1 || op == AXF_POWI)
        parts[0] = as_complex(&f, parts[0]);
    f.result = formulas[row - operations](&f, parts);
    formula_evaluate(self, &f, self->result);
}

/* `dtype` is that of the work, and `stored` that of a new result. */
static axf_tensor *map_row(call *self, const operation *row, const job *term, source *in, axf_dtype dtype,
                           axf_dtype stored) {
    const int count = row->described.input_count;
    if (call_device(self, NULL))
        call_result(self, term, stored);
    for (source *each = in; each < in + count; each++)
        if (each->tensor && dtype_promote(each->tensor->dtype, dtype) != dtype)
            each->tensor =
                complex_converted(self, each->tensor, is_complex_tensor(each) ? dtype : dtype_part(dtype));
    if (call_ok(self))
        run_formula(self, row, dtype, in, count);
    return call_end(self);
}

axf_tensor *complex_map(call *self, const operation *row, const job *term) {
    source in[MOST_INPUTS] = {term->x};
    if (term->step_count > 0) {
        in[1] = term->steps[0].a;
        in[2] = term->steps[0].b;
    }
    axf_dtype dtype = complex_promotion(term), stored = AXF_BOOL;
    if (row == ROW_OF(abs))
        stored = complex_real_result(self, &dtype);
    else if (row->described.result != AXF_RESULT_BOOL)
        stored = dtype = call_dtype(self, dtype);
    return map_row(self, row, term, in, dtype, stored);
}

axf_tensor *complex_accumulate(call *self, axf_op op, job *term) {
    const operation *row = op == AXF_ADD ? ROW_OF(add) : op == AXF_SUB ? ROW_OF(sub) : ROW_OF(mul);
    if (term->step_count > 0)
        call_refuse(self, AXF_ERROR_DTYPE, "a map takes no complex numbers");
    if (op != AXF_COPY && op != row->described.step)
        call_refuse(self, AXF_ERROR_DTYPE, "operator %s takes no complex numbers",
                    axf_traits_of_step(op)->name);
    const axf_tensor *out = self->options.out;
    const bool is_weak = !term->x.tensor && out;
    const axf_dtype dtype =
        call_dtype(self, is_weak ? dtype_complex_for(out->dtype) : complex_promotion(term));
    if (op != AXF_COPY)
        return map_row(self, row, term, (source[MOST_INPUTS]){from_tensor(out, ALL_AXES), term->x}, dtype,
                       dtype);
    term->work_type = axf_working_type(source_dtype(&term->x));
    return deliver(self, term, dtype, NULL);
}

axf_tensor *axf_conj(const axf_tensor *x, const axf_options *options) {
    return elementwise_map(ROW_OF(conj), x, (axf_map){0}, options);
}

axf_tensor *axf_make_complex(const axf_tensor *real, const axf_tensor *imag, const axf_options *options) {
    if (tensor_is_complex(real) || tensor_is_complex(imag))
        return axf_error(AXF_ERROR_DTYPE, "%s: the parts must be real, not %s", __func__,
                         axf_dtype_name((tensor_is_complex(real) ? real : imag)->dtype));
    return elementwise_map(ROW_OF(make_complex), imag ? real : NULL, AXF_MAP(AXF_STEP(AXF_COPY, .a = imag)),
                           options);
}
