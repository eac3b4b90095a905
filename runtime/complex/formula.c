#include "complex/formula.h"

void formula_begin(formula *f, axf_dtype dtype) {
    f->dtype = dtype;
    f->work_type = dtype_part(dtype);
    f->input_count = 0;
    f->vertices[ABSENT] = (vertex){0};
    f->count = 1;
}

/* A formula that fills the list is refused when it is evaluated. */
static value append(formula *f, vertex added) {
    if (f->count == MOST_VALUES)
        return ABSENT;
    f->vertices[f->count] = added;
    return f->count++;
}

value formula_number(formula *f, double number) {
    return append(f, (vertex){.number = number});
}

value formula_step(formula *f, axf_op op, const value inputs[3]) {
    return append(f, (vertex){op, {inputs[0], inputs[1], inputs[2]}});
}

static value rounded(formula *f, axf_dtype type, axf_value number) {
    const axf_dtype part = dtype_part(f->dtype);
    return K(axf_to_f64(part, dtype_round(part, type, number)));
}

pair formula_input(formula *f, source from) {
    const bool is_complex = axf_is_complex(source_dtype(&from));
    pair z = {ABSENT, ABSENT};
    if (from.tensor) {
        f->inputs[f->input_count++] = from;
        z.re = append(f, (vertex){.input = (int8_t)f->input_count});
        if (is_complex)
            z.im = append(f, (vertex){.input = (int8_t)f->input_count, .part = 1});
    } else {
        z.re = rounded(f, dtype_part(from.type), from.value);
        if (is_complex)
            z.im = rounded(f, AXF_FLOAT64, axf_value_f64(from.imaginary));
    }
    return z;
}
