/* tensordot and vecdot: views, and one axf_matmul. */
#include "arrays/inner.h"

#include <inttypes.h>

static axf_tensor *multiplied(call *self, const axf_tensor *a, const axf_tensor *b) {
    return INNER(self,
                 axf_matmul(a, b, AXF_WITH(.dtype = self->options.dtype, .order = self->options.order)));
}

/* x as a matrix, whose columns are the listed axes in their order. The other axes join `kept`. */
static const axf_tensor *as_matrix(call *self, const axf_tensor *x, axf_ints axes, int64_t *kept,
                                   int64_t *kept_count) {
    axis_set summed = 0;
    if (axes.count > 0 && call_ok(self))
        call_check(self, axes_resolve(axes, x->shape, &summed));
    if (axes.count > x->shape.count)
        call_refuse(self, AXF_ERROR_AXIS, "shape %s has no axes %s", shape_text(x->shape).text,
                    shape_text(axes).text);
    if (!call_ok(self))
        return x;
    dimensions order = {0};
    for (int64_t axis = 0; axis < x->shape.count; axis++)
        if (!has_axis(summed, axis)) {
            order.items[order.count++] = axis;
            kept[(*kept_count)++] = x->shape.items[axis];
        }
    for (int64_t at = 0; at < axes.count; at++)
        order.items[order.count++] = axes.items[at];
    return reshaped(self, INNER(self, axf_permute(x, list_of(&order))),
                    AXF_SHAPE(shape_size_along(x->shape, ~summed), shape_size_along(x->shape, summed)));
}

static int64_t length_of(const axf_tensor *x, int64_t axis) {
    return x->shape.items[axis < 0 ? axis + x->shape.count : axis];
}

axf_tensor *axf_tensordot(const axf_tensor *a, const axf_tensor *b, axf_ints a_axes, axf_ints b_axes,
                          const axf_options *options) {
    call self;
    call_begin_row(&self, ROW_OF(tensordot), options);
    if (!call_tensor(&self, a) || !call_tensor(&self, b) ||
        !call_check(&self, list_check("list of axes", a_axes)) ||
        !call_check(&self, list_check("list of axes", b_axes)))
        return call_end(&self);
    int64_t shape[2 * AXF_MAX_RANK], rank = 0;
    const axf_tensor *left = as_matrix(&self, a, a_axes, shape, &rank),
                     *right = as_matrix(&self, b, b_axes, shape, &rank);
    bool are_paired = a_axes.count == b_axes.count;
    for (int64_t at = 0; at < a_axes.count && are_paired && call_ok(&self); at++)
        are_paired = length_of(a, a_axes.items[at]) == length_of(b, b_axes.items[at]);
    if (!are_paired)
        call_refuse(&self, AXF_ERROR_SHAPE, "axes %s of shape %s do not match axes %s of shape %s",
                    shape_text(a_axes).text, shape_text(a->shape).text, shape_text(b_axes).text,
                    shape_text(b->shape).text);
    right = INNER(&self, axf_transpose(right));
    self.result = reshaped(&self, multiplied(&self, left, right), (axf_ints){shape, rank});
    return call_end(&self);
}

/* A stack of matrices with one row each, which lies along the axis. */
static const axf_tensor *as_rows(call *self, const axf_tensor *x) {
    const int64_t axis = inner_axis(self, x, -1);
    if (!call_ok(self))
        return x;
    const int64_t last = x->shape.count - 1;
    x = grouped(self, x, (axis_set)1 << axis, last);
    dimensions shape = {0};
    if (call_ok(self))
        shape_splice(self, &shape, x->shape, last, 0, AXF_SHAPE(1));
    return reshaped(self, x, list_of(&shape));
}

axf_tensor *axf_vecdot(const axf_tensor *a, const axf_tensor *b, const axf_options *options) {
    call self;
    call_begin_row(&self, ROW_OF(vecdot), options);
    const axf_tensor *left = as_rows(&self, a), *right = as_rows(&self, b);
    if (!call_ok(&self))
        return call_end(&self);
    dimensions shape;
    dimensions_set(&shape, left->shape);
    if (length_of(left, -1) != length_of(right, -1) || !shape_broadcast_with(&shape, right->shape))
        call_refuse(&self, AXF_ERROR_SHAPE, "shapes %s and %s have no dot product along axis %" PRId64,
                    shape_text(a->shape).text, shape_text(b->shape).text,
                    names_axes(&self) ? self.options.axes.items[0] : -1);
    if (axf_is_complex(a->dtype))
        left = INNER(&self, axf_conj(left, NULL));
    right = INNER(&self, axf_transpose(right));
    self.result = reshaped(&self, multiplied(&self, left, right), (axf_ints){shape.items, shape.count - 2});
    return call_end(&self);
}
