/* Views of the real and imaginary parts. */
#include "ops/call.h"

static axf_tensor *view_of_part(const operation *row, const axf_tensor *x, int part) {
    call self;
    borrowed_view view;
    call_begin_row(&self, row, NULL);
    if (!call_tensor(&self, x))
        return call_end(&self);
    if (axf_is_complex(x->dtype)) {
        self.result = call_take(&self, tensor_view_as(x, borrow_part(&view, x, part)));
    } else if (part == 0) {
        self.result = call_take(&self, axf_reshape(x, x->shape));
    } else {
        const axf_tensor *zero = call_take(&self, axf_zeros(x->device, x->dtype, AXF_SCALAR_SHAPE));
        self.result = call_take(&self, axf_broadcast_to(zero, x->shape));
        if (call_ok(&self))
            self.result->read_only = true;
    }
    return call_end(&self);
}

axf_tensor *axf_real(const axf_tensor *x) {
    return view_of_part(ROW_OF(real), x, 0);
}

axf_tensor *axf_imag(const axf_tensor *x) {
    return view_of_part(ROW_OF(imag), x, 1);
}
