/* A partial of complex numbers is that of their parts, which lie along one more axis of its form. Only its
 * `input_dtype` is complex. */
#include "partial/complex.h"

#include "complex/lowered.h"

#include <math.h>

void partial_begin_complex(call *self, form *own, axf_reduction reduction, axf_dtype dtype, axf_ints shape) {
    axis_set group = 0;
    if (!call_check(self, list_check("shape", shape)) ||
        !call_check(self, axes_resolve(self->options.axes, shape, &group)) ||
        !complex_check_rank(self, shape))
        return;
    dimensions axes = {0}, pairs;
    for (int64_t axis = 0; axis < shape.count; axis++)
        if (has_axis(group, axis))
            axes.items[axes.count++] = axis;
    dimensions_set(&pairs, shape);
    pairs.items[pairs.count++] = 2;
    call_dtype(self, dtype);
    self->options.dtype = dtype_part(self->options.dtype);
    self->options.axes = list_of(&axes);
    form_begin(self, own, reduction, dtype, list_of(&pairs), NULL);
    self->options.axes = (axf_ints){0};
}

const axf_tensor *partial_parts_of(call *self, const form *own, const axf_tensor *piece) {
    if (!axf_is_complex(own->input_dtype))
        return piece;
    self->takes_complex = true;
    if (call_tensor(self, piece) && form_check_dtype(self, own->input_dtype, piece))
        complex_check_rank(self, piece->shape);
    self->takes_complex = self->is_complex = false;
    if (self->options.map.count > 0)
        call_refuse(self, AXF_ERROR_DTYPE, "a map takes no complex numbers");
    if (own->skip_nan && call_ok(self))
        piece = call_take(self, axf_where(axf_isnan(piece, NULL), axf_scalar_complex(NAN, NAN), piece, NULL));
    self->options.where = complex_for_both_parts(self, self->options.where);
    self->options.weights = complex_for_both_parts(self, self->options.weights);
    return complex_pairs_of(self, piece);
}

void partial_take_complex_out(call *self) {
    axf_tensor *out = self->options.out;
    if (out && !axf_is_complex(out->dtype))
        call_refuse(self, AXF_ERROR_DTYPE, "a complex result does not fit an out of %s",
                    axf_dtype_name(out->dtype));
    if (out && call_ok(self) && complex_check_rank(self, out->shape))
        self->options.out = complex_pairs_of(self, out);
    self->is_complex = false;
}

axf_tensor *partial_join_parts(axf_tensor *pairs) {
    if (pairs->status != AXF_OK)
        return pairs;
    axf_tensor *joined = complex_from_pairs(pairs);
    axf_free(pairs);
    return joined;
}
