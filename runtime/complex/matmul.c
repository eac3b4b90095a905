/* A product of complex matrices is one of real matrices with k and n doubled. Each element c + di of the right factor
 * becomes two rows:
 *
 *     (a  b) · (  c  d )  =  (ac - bd   ad + bc)
 *              ( -d  c )
 *
 * The two products of each part are neighbours in the tree, so its leaves are the rounded complex products. */
#include "complex/lowered.h"
#include "complex/operands.h"

static pair times_i(formula *f, const pair *in) {
    return (pair){DO(NEG, in->im), in->re};
}

static pair with_parts_swapped(formula *f, const pair *in) {
    (void)f;
    return (pair){in->im, in->re};
}

/* The parts of z, side by side along its last axis, which has no gaps. */
static axf_tensor *side_by_side(call *self, const axf_tensor *z) {
    if (!call_ok(self))
        return NULL;
    borrowed_view view;
    borrow_part(&view, z, 0);
    view.shape[z->shape.count - 1] *= 2;
    view.strides[z->shape.count - 1] = 1;
    return call_take(self, tensor_view_as(z, &view.tensor));
}

static const axf_tensor *with_whole_rows(call *self, const axf_tensor *z) {
    return !call_ok(self) || z->strides[z->shape.count - 1] == 1 ? z : call_take(self, axf_copy(z, NULL));
}

/* Each row of b, and then i times that row. */
static const axf_tensor *with_rows_doubled(call *self, const axf_tensor *b) {
    const int64_t axis = b->shape.count - 2;
    dimensions shape;
    dimensions_set(&shape, b->shape);
    shape.items[axis] *= 2;
    const axf_tensor *doubled = call_new(self, b->dtype, list_of(&shape));
    for (int row = 0; row < 2 && call_ok(self); row++) {
        axf_tensor *rows = call_take(self, axf_slice(doubled, axis, row, INT64_MAX, 2));
        if (row == 1)
            complex_apply(self, times_i, b->dtype, rows, b, NULL);
        else if (call_ok(self))
            call_take(self, axf_copy(b, AXF_WITH(.out = rows)));
    }
    return doubled;
}

static void multiply_reals(call *self, axf_tensor *out, const axf_tensor *a, const axf_tensor *b) {
    if (call_ok(self))
        call_take(self,
                  axf_matmul(a, b, AXF_WITH(.dtype = out->dtype, .out = out, .order = self->options.order)));
}

static axf_tensor *part_of(call *self, const axf_tensor *z, int part) {
    borrowed_view view;
    return call_ok(self) ? call_take(self, tensor_view_as(z, borrow_part(&view, z, part))) : NULL;
}

/* Plugins are faster with a vector twice than with a matrix of two columns. */
static void multiply_by_vector(call *self, const axf_tensor *out, const axf_tensor *a, const axf_tensor *b) {
    const axf_tensor *rows = side_by_side(self, with_whole_rows(self, a));
    const axf_tensor *column = call_new(self, b->dtype, b->shape);
    for (int part = 0; part < 2; part++) {
        complex_apply(self, part ? with_parts_swapped : complex_conj, b->dtype, column, b, NULL);
        multiply_reals(self, part_of(self, out, part), rows, side_by_side(self, column));
    }
}

axf_tensor *complex_matmul(call *self, const job *term) {
    const axf_tensor *a = term->x.tensor, *b = term->steps[0].a.tensor;
    const axf_dtype dtype = call_dtype(self, complex_promotion(term));
    dimensions shape;
    if (!complex_begin_result(self, term, true, &shape))
        return call_end(self);
    const axf_tensor *made = call_new(self, dtype, list_of(&shape));
    if (!axf_is_complex(b->dtype)) {
        a = axf_is_complex(a->dtype) ? a : complex_converted(self, a, dtype);
        for (int part = 0; part < 2; part++)
            multiply_reals(self, part_of(self, made, part), part_of(self, a, part), b);
    } else if (!axf_is_complex(a->dtype) && b->shape.count == 1) {
        for (int part = 0; part < 2; part++)
            multiply_reals(self, part_of(self, made, part), a, part_of(self, b, part));
    } else if (!axf_is_complex(a->dtype)) {
        multiply_reals(self, side_by_side(self, made), a, side_by_side(self, with_whole_rows(self, b)));
    } else if (b->shape.count == 1) {
        multiply_by_vector(self, made, a, b);
    } else {
        multiply_reals(self, side_by_side(self, made), side_by_side(self, with_whole_rows(self, a)),
                       side_by_side(self, with_rows_doubled(self, b)));
    }
    return complex_deliver(self, made, complex_add);
}
