#include "segments/arguments.h"

#include <inttypes.h>

bool read_ord(call *self, axf_reduction reduction, const axf_tensor *given, double *ord) {
    *ord = 2;
    if (!given || !call_operand(self, given))
        return call_ok(self);
    if (reduction != AXF_REDUCE_VECTOR_NORM)
        return call_refuse(self, AXF_ERROR_ARGUMENT, "only vector_norm takes an ord");
    if (given->shape.count > 0 || given->trace)
        return call_refuse(self, AXF_ERROR_ARGUMENT, "ord is one untraced number, not a tensor of shape %s",
                           shape_text(given->shape).text);
    return call_check(self, axf_item(given, ord));
}

bool read_segmented_axis(call *self, axf_ints shape, int64_t segments, int64_t *axis) {
    const axf_ints axes = self->options.axes;
    if (!call_ok(self) || !call_check(self, list_check("axes", axes)))
        return false;
    if (axes.items && axes.count != 1)
        return call_refuse(self, AXF_ERROR_AXIS, "it takes one axis, not %s", shape_text(axes).text);
    if (shape.count == 0)
        return call_refuse(self, AXF_ERROR_AXIS, "shape () has no axis to segment");
    if (shape.count >= AXF_MAX_RANK)
        return call_refuse(self, AXF_ERROR_SHAPE, "rank %" PRId64 " is over its limit of %d", shape.count,
                           AXF_MAX_RANK - 1);
    if (segments < 0)
        return call_refuse(self, AXF_ERROR_SHAPE, "the number of segments, %" PRId64 ", is negative",
                           segments);
    return call_check(self, axis_resolve(axes.items ? axes.items[0] : 0, shape, axis));
}
