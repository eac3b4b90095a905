/* Assignment. Everything is checked, and the value and the indices are out of the target's way, before the first write. */
#include "arrays/put.h"
#include "backend/device.h"
#include "ops/indices.h"

static void refuse_traced(call *self) {
    call_refuse(self, AXF_ERROR_GRADIENT,
                "assigning to a part is not recorded: use axf_where, or axf_detach first");
}

static bool begin_assigning(call *self, const axf_tensor *out, const axf_tensor *value) {
    if (call_tensor(self, out) && call_operand(self, value) && (out->trace || value->trace))
        refuse_traced(self);
    /* call_out would show the shape of the part, which the caller never saw. */
    if (call_ok(self) && out->read_only)
        call_refuse(self, AXF_ERROR_ARGUMENT, "the target, of shape %s, is read-only: assign to a copy",
                    shape_text(out->shape).text);
    return call_ok(self);
}

/* Without leading axes of length 1 that `shape` lacks. */
static const axf_tensor *fitted(call *self, const axf_tensor *value, axf_ints shape) {
    axf_ints own = value->shape;
    while (own.count > shape.count && own.items[0] == 1)
        own = (axf_ints){own.items + 1, own.count - 1};
    if (!shape_broadcasts_to(own, shape))
        call_refuse(self, AXF_ERROR_SHAPE, "a value of shape %s does not broadcast to %s",
                    shape_text(value->shape).text, shape_text(shape).text);
    return own.count == value->shape.count ? value : reshaped(self, value, own);
}

/* Checks that `view` can be written, and gives the value in its dtype and apart from it. */
static const axf_tensor *prepared(call *self, axf_tensor *view, const axf_tensor *value) {
    if (record_is_missed_by(value))
        refuse_traced(self);
    call_out(self, view);
    /* The tape takes an `out` for wholly overwritten. */
    self->options.out = NULL;
    if (!call_ok(self) || (!tensor_is_scalar(value) && value->dtype == view->dtype &&
                           !storages_meet(value->storage, view->storage)))
        return value;
    axf_tensor *converted = call_new(self, view->dtype, value->shape);
    return INNER(self, axf_accumulate(converted, AXF_COPY, value, NULL));
}

static void assign_selected(call *self, const selection *chosen, const axf_tensor *value) {
    value = fitted(self, value, list_of(&chosen->shape));
    if (chosen->count == 0) {
        (void)INNER(self, axf_accumulate(chosen->view, AXF_COPY, value, NULL));
        return;
    }
    value = prepared(self, chosen->view, value);
    put_selected(self, chosen, value);
}

/* x[mask] = number is one elementwise pass, where a list of places would take several and a wait for their count. */
static bool fills_by_mask(call *self, const axf_tensor *out, axf_keys keys, const axf_tensor *value) {
    const axf_tensor *mask =
        keys.count == 1 && keys.items && keys.items[0].kind == AXF_KEY_ARRAY ? keys.items[0].array : NULL;
    return mask && mask->dtype == AXF_BOOL && shape_equal(mask->shape, out->shape) &&
           shape_size(value->shape) == 1 && !self->device->context.plugin->put && call_tensor(self, mask);
}

axf_tensor *axf_assign(axf_tensor *out, axf_keys keys, const axf_tensor *value) {
    call self;
    selection chosen;
    call_begin(&self, __func__, NULL, TAKES_COMPLEX);
    if (!begin_assigning(&self, out, value))
        return call_end(&self);
    self.result = call_take(&self, tensor_alias(out));
    if (fills_by_mask(&self, out, keys, value)) {
        value = prepared(&self, out, fitted(&self, value, AXF_SCALAR_SHAPE));
        put_where(&self, out, from_tensor(keys.items[0].array, ALL_AXES), value);
    } else if (select_by_keys(&self, &chosen, out, keys)) {
        assign_selected(&self, &chosen, value);
    }
    return call_end(&self);
}

axf_tensor *axf_put(axf_tensor *out, const axf_tensor *indices, const axf_tensor *value,
                    const axf_options *options) {
    call self;
    selection chosen;
    call_begin_row(&self, ROW_OF(put), options);
    if (begin_assigning(&self, out, value) && out->shape.count > 1 && !names_axes(&self))
        call_refuse(&self, AXF_ERROR_AXIS, "it needs an axis for shape %s", shape_text(out->shape).text);
    const int64_t axis = inner_axis(&self, out, 0);
    if (!inner_integers(&self, "indices", indices))
        return call_end(&self);
    self.result = call_take(&self, tensor_alias(out));
    if (select_on_axis(&self, &chosen, out, checked_indices(&self, indices, out->shape.items[axis], true),
                       axis))
        assign_selected(&self, &chosen, value);
    return call_end(&self);
}
