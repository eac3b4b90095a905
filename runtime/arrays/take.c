/* Reading by indices: a view, and then one gather. */
#include "arrays/selection.h"
#include "ops/indices.h"

#include <inttypes.h>

static axf_tensor *picked(call *self, const selection *chosen) {
    const axf_tensor *places = NULL;
    const axf_tensor *line = selection_on_one_axis(self, chosen, &places);
    return reshaped(self, gathered(self, line, places, chosen->first), list_of(&chosen->shape));
}

axf_tensor *axf_index(const axf_tensor *x, axf_keys keys) {
    call self;
    selection chosen;
    call_begin(&self, __func__, NULL, TAKES_COMPLEX);
    if (select_by_keys(&self, &chosen, x, keys))
        self.result = chosen.count == 0 ? chosen.view : picked(&self, &chosen);
    return call_end(&self);
}

axf_tensor *axf_take(const axf_tensor *x, const axf_tensor *indices, const axf_options *options) {
    call self;
    selection chosen;
    call_begin_row(&self, ROW_OF(take), options);
    if (call_tensor(&self, x) && !names_axes(&self))
        x = flattened(&self, x);
    const int64_t axis = inner_axis(&self, x, 0);
    if (inner_integers(&self, "indices", indices) &&
        select_on_axis(&self, &chosen, x, checked_indices(&self, indices, x->shape.items[axis], true), axis))
        self.result = picked(&self, &chosen);
    return call_end(&self);
}

axf_tensor *axf_take_along_axis(const axf_tensor *x, const axf_tensor *indices, const axf_options *options) {
    call self;
    call_begin_row(&self, ROW_OF(take_along_axis), options);
    const int64_t axis = inner_axis(&self, x, -1);
    if (!inner_integers(&self, "indices", indices))
        return call_end(&self);
    dimensions shape;
    dimensions_set(&shape, x->shape);
    shape.items[axis] = 1;
    if (indices->shape.count != x->shape.count || !shape_broadcast_with(&shape, indices->shape))
        call_refuse(&self, AXF_ERROR_SHAPE, "indices of shape %s do not fit axis %" PRId64 " of shape %s",
                    shape_text(indices->shape).text, axis, shape_text(x->shape).text);
    self.result = gathered(&self, x, checked_indices(&self, indices, x->shape.items[axis], true), axis);
    return call_end(&self);
}
