/* roll and diff, which set a tensor beside itself some places on. */
#include "arrays/inner.h"

#include <inttypes.h>

static axf_tensor *rolled(call *self, const axf_tensor *x, int64_t axis, int64_t shift) {
    const int64_t length = call_ok(self) ? x->shape.items[axis] : 0;
    /* As a bound of a slice, a negative cut counts from the end. */
    const int64_t cut = length > 0 ? -(shift % length) : 0;
    const axf_tensor *tail = sliced(self, x, axis, cut, INT64_MAX), *head = sliced(self, x, axis, 0, cut);
    return INNER(self, axf_concat(AXF_TENSORS(tail, head), AXF_WITH(.axes = AXF_AXES(axis))));
}

axf_tensor *axf_roll(const axf_tensor *x, axf_ints shift, const axf_options *options) {
    call self;
    call_begin_row(&self, ROW_OF(roll), options);
    const axf_ints axes = self.options.axes;
    if (!call_tensor(&self, x) || !call_check(&self, list_check("list of shifts", shift)) ||
        !call_check(&self, list_check("list of axes", axes)))
        return call_end(&self);
    if (shift.count != 1 && (!names_axes(&self) || shift.count != axes.count)) {
        call_refuse(&self, AXF_ERROR_ARGUMENT,
                    "the shifts %s are neither one, nor one for each of the axes %s", shape_text(shift).text,
                    shape_text(axes).text);
        return call_end(&self);
    }
    if (!names_axes(&self))
        self.result = reshaped(&self, rolled(&self, flattened(&self, x), 0, shift.items[0]), x->shape);
    for (int64_t at = 0, axis = 0; at < axes.count && call_ok(&self); at++) {
        if (!call_check(&self, axis_resolve(axes.items[at], x->shape, &axis)) || x->shape.count == 0)
            continue;
        self.result =
            rolled(&self, self.result ? self.result : x, axis, shift.items[shift.count == 1 ? 0 : at]);
    }
    if (!self.result)
        self.result = INNER(&self, axf_copy(x, NULL));
    return call_end(&self);
}

/* x between its borders, of which either may be NULL. */
static const axf_tensor *bordered(call *self, const axf_tensor *x, int64_t axis, const axf_tensor *prepend,
                                  const axf_tensor *append) {
    const axf_tensor *parts[] = {prepend, x, append};
    dimensions one_place;
    shape_reduce(&one_place, x->shape, (axis_set)1 << axis, true);
    for (int at = 0; at < 3; at++)
        if (parts[at] && call_tensor(self, parts[at]) && parts[at]->shape.count == 0)
            parts[at] = INNER(self, axf_broadcast_to(parts[at], list_of(&one_place)));
    const axf_tensors present = {prepend ? parts : parts + 1, 1 + (prepend != NULL) + (append != NULL)};
    return INNER(self, axf_concat(present, AXF_WITH(.axes = AXF_AXES(axis))));
}

/* In a scope of its own, so that the views do not keep each round's memory to the end of the call. */
static axf_tensor *differences(const axf_tensor *x, int64_t axis) {
    axf_scope *scope = axf_scope_begin();
    const axf_tensor *later = axf_slice(x, axis, 1, INT64_MAX, 1), *earlier = axf_slice(x, axis, 0, -1, 1);
    return scope_end_with(scope, (x->dtype == AXF_BOOL ? axf_not_equal : axf_sub)(later, earlier, NULL));
}

axf_tensor *axf_diff(const axf_tensor *x, int64_t n, const axf_tensor *prepend, const axf_tensor *append,
                     const axf_options *options) {
    call self;
    call_begin_row(&self, ROW_OF(diff), options);
    const int64_t axis = inner_axis(&self, x, -1);
    if (n < 0)
        call_refuse(&self, AXF_ERROR_ARGUMENT, "n is %" PRId64 ", which is negative", n);
    if (call_ok(&self) && (prepend || append))
        x = bordered(&self, x, axis, prepend, append);
    if (call_ok(&self) && (n == 0 || n >= x->shape.items[axis] || shape_size(x->shape) == 0)) {
        self.result = INNER(&self, axf_copy(axf_slice(x, axis, n, INT64_MAX, 1), NULL));
        return call_end(&self);
    }
    for (; n > 0 && call_ok(&self); n--) {
        axf_tensor *before = self.result;
        self.result = INNER(&self, differences(before ? before : x, axis));
        axf_free(before);
    }
    return call_end(&self);
}
