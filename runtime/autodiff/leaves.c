/* Tensors whose gradient is wanted. */
#include "autodiff/locks.h"
#include "autodiff/node.h"
#include "ops/call.h"

axf_tensor *axf_detach(const axf_tensor *x) {
    call self;
    call_begin(&self, __func__, NULL, TAKES_COMPLEX);
    if (call_operand(&self, x))
        self.result = call_take(&self, tensor_alias(x));
    if (call_ok(&self))
        self.result->is_detached = true;
    return call_end(&self);
}

axf_tensor *axf_trace(const axf_tensor *x) {
    call self;
    call_begin(&self, __func__, NULL, TAKES_COMPLEX);
    if (call_tensor(&self, x) && !axf_is_float(x->dtype))
        call_refuse(&self, AXF_ERROR_DTYPE, "only floats have gradients, not %s", axf_dtype_name(x->dtype));
    if (call_ok(&self))
        self.result = call_take(&self, tensor_alias(x));
    if (call_ok(&self)) {
        node *leaf = node_new_leaf(x->dtype);
        if (call_check(&self, leaf ? AXF_OK : AXF_ERROR_MEMORY) && leaf) {
            atomic_init(&self.result->trace, &leaf->trace);
            self.result->of_leaf = true;
        }
    }
    return call_end(&self);
}

static node *begin_on_leaf(call *self, const char *name, const axf_tensor *x) {
    call_begin(self, name, NULL, 0);
    if (call_operand(self, x) && (!x->of_leaf || node_of(x)->name))
        call_refuse(self, AXF_ERROR_GRADIENT, "the tensor of shape %s does not come from axf_trace",
                    shape_text(x->shape).text);
    return call_ok(self) ? node_of(x) : NULL;
}

axf_tensor *axf_grad(const axf_tensor *x) {
    call self;
    node *leaf = begin_on_leaf(&self, __func__, x);
    axf_tensor *gradient = leaf ? node_gradient(leaf) : NULL;
    if (leaf && !gradient) {
        call_end_status(&self);
        return NULL;
    }
    if (gradient)
        self.result = call_take(&self, gradient);
    return call_end(&self);
}

axf_status axf_clear_grad(const axf_tensor *x) {
    call self;
    node *leaf = begin_on_leaf(&self, __func__, x);
    if (leaf) {
        tape_lock();
        axf_tensor *cleared = leaf->kept_gradient;
        leaf->kept_gradient = NULL;
        tape_unlock();
        axf_free(cleared);
    }
    return call_end_status(&self);
}
