#include "segments/operands.h"

#include "core/stamped.h"

const axf_tensor **operands_tensor(operands *own, int number) {
    const axf_tensor **named[] = {&own->x, &own->options.where, &own->options.weights};
    const axf_tensor **place = number < 3   ? named[number]
                               : number % 2 ? &own->steps[(number - 3) / 2].a
                                            : &own->steps[(number - 3) / 2].b;
    return *place && !tensor_is_scalar(*place) ? place : NULL;
}

/* An operand for each group has no axis for the reduced one, unless it has x's rank. */
static const axf_tensor *at_full_rank(call *self, const operands *own, const axf_tensor *given,
                                      bool per_group) {
    dimensions shape = {.count = own->x->shape.count};
    int64_t left = given->shape.count;
    if (left == shape.count)
        return given;
    for (int64_t axis = shape.count - 1; axis >= 0; axis--)
        shape.items[axis] = left > 0 && !(per_group && axis == own->axis) ? given->shape.items[--left] : 1;
    return call_take(self, axf_reshape(given, list_of(&shape)));
}

bool operands_begin(call *self, operands *own, const axf_tensor *x, int64_t axis, bool traced) {
    own->axis = axis;
    own->x = x;
    own->options = self->options;
    const axf_map map = own->options.map;
    for (int32_t at = 0; at < map.count; at++)
        call_check(self, stamped_read("axf_step", &own->steps[at], sizeof *own->steps,
                                      (const char *)map.steps + (size_t)at * map.step_size, map.step_size));
    for (int number = 0; number < operands_count(own) && call_ok(self); number++) {
        const axf_tensor **each = operands_tensor(own, number);
        if (each && !traced)
            *each = call_take(self, tensor_alias(*each));
        if (each && call_ok(self))
            *each = at_full_rank(self, own, *each,
                                 number >= 3 && own->steps[(number - 3) / 2].operands == AXF_PER_GROUP);
    }
    for (int32_t at = 0; at < map.count; at++)
        if (own->steps[at].operands == AXF_PER_GROUP)
            own->steps[at].operands = AXF_PER_ELEMENT;
    return call_ok(self);
}

const axf_options *operands_options(operands *own, axf_tensor *out) {
    own->options.size = sizeof own->options;
    own->options.axes = (axf_ints){&own->axis, 1};
    own->options.map = (axf_map){own->steps, own->options.map.count, sizeof *own->steps};
    own->options.out = out;
    return &own->options;
}

axf_ints shape_with_length(dimensions *made, axf_ints shape, int64_t axis, int64_t length) {
    dimensions_set(made, shape);
    made->items[axis] = length;
    return list_of(made);
}

axf_ints shape_with_split(dimensions *made, axf_ints shape, int64_t axis, int64_t outer, int64_t inner) {
    made->count = shape.count + 1;
    for (int64_t at = 0; at < shape.count; at++)
        made->items[at + (at > axis)] = shape.items[at];
    made->items[axis] = outer;
    made->items[axis + 1] = inner;
    return list_of(made);
}

axf_tensor *part_along(call *self, const axf_tensor *whole, int64_t axis, int64_t first, int64_t count) {
    if (!call_ok(self))
        return &tensor_out_of_memory;
    dimensions shape;
    return call_take(self, tensor_view(whole, first * whole->strides[axis],
                                       shape_with_length(&shape, whole->shape, axis, count), whole->strides));
}

const axf_tensor *take_along(call *self, const axf_tensor *x, int64_t axis, const axf_tensor *indices,
                             const axf_tensor *out) {
    if (!call_ok(self))
        return &tensor_out_of_memory;
    dimensions shape;
    job work;
    job_begin(&work, self->device, shape_with_length(&shape, x->shape, axis, indices->shape.items[0]),
              axf_working_type(x->dtype), from_tensor(x, ALL_AXES));
    work.kernel = AXF_KERNEL_GATHER;
    work.group = (axis_set)1 << axis;
    work.index = from_tensor(indices, work.group);
    work.extent = x->shape.items[axis];
    out = out ? out : call_new(self, x->dtype, work.shape);
    call_run_into(self, from_tensor(out, ALL_AXES), &work);
    return out;
}
