/* Views. Each is a function from one layout to another, so the tape can apply it to a gradient too. */
#include "ops/call.h"

#include <inttypes.h>

typedef struct layout {
    dimensions shape;
    int64_t strides[AXF_MAX_TASK_RANK];
    int64_t shift; /* in elements */
} layout;

typedef struct request {
    axf_ints list;
    int64_t axis, start, stop, step;
} request;

/* Changes `view`, which starts as the layout with this shape and these strides. */
typedef axf_status (*viewer)(layout *view, axf_ints shape, const int64_t *strides, const request *asked);

static bool apply(call *self, layout *view, viewer change, axf_ints shape, const int64_t *strides,
                  const request *asked) {
    dimensions_set(&view->shape, shape);
    memcpy(view->strides, strides, (size_t)shape.count * sizeof *strides);
    view->shift = 0;
    return call_check(self, change(view, shape, strides, asked));
}

static void record_view(call *self, const axf_tensor *x, viewer change, const request *asked) {
    int64_t packed[AXF_MAX_TASK_RANK];
    layout view;
    strides_row_major(packed, x->shape, ALL_AXES);
    apply(self, &view, change, x->shape, packed, asked);
    axf_tensor *place =
        call_take(self, tensor_new(NULL, NULL, view.shift, x->dtype, list_of(&view.shape), view.strides));
    job work;
    job_begin(&work, self->device, x->shape, axf_working_type(x->dtype), from_tensor(x, ALL_AXES));
    call_record(self, &(record){.rule = view_gradient, .value = from_tensor(place, ALL_AXES)}, &work);
}

static axf_tensor *make_view(const char *name, const axf_tensor *x, viewer change, request asked) {
    call self;
    layout view;
    call_begin(&self, name, NULL, TAKES_COMPLEX);
    if (call_tensor(&self, x) && apply(&self, &view, change, x->shape, x->strides, &asked))
        self.result = call_take(&self, tensor_view(x, view.shift, list_of(&view.shape), view.strides));
    /* A view of an untraced tensor may lie clear of a traced write that the whole has missed. */
    if (call_ok(&self) && x->trace)
        record_view(&self, x, change, &asked);
    return call_end(&self);
}

static axf_status infer_length(dimensions *to, axf_ints from) {
    int64_t *unknown = NULL;
    for (int64_t axis = 0; axis < to->count && !unknown; axis++)
        if (to->items[axis] == -1)
            unknown = &to->items[axis];
    if (unknown)
        *unknown = 1;
    if (shape_check(list_of(to), 1) != AXF_OK)
        return AXF_ERROR_SHAPE;
    int64_t known = shape_size(list_of(to));
    if (unknown && known > 0)
        *unknown = shape_size(from) / known;
    return shape_size(list_of(to)) == shape_size(from) && (known > 0 || !unknown) ? AXF_OK : AXF_ERROR_SHAPE;
}

static axf_status reshape(layout *view, axf_ints shape, const int64_t *strides, const request *asked) {
    axf_status status = list_check("shape", asked->list);
    if (status != AXF_OK)
        return status;
    dimensions_set(&view->shape, asked->list);
    if (infer_length(&view->shape, shape) != AXF_OK)
        return fail(AXF_ERROR_SHAPE, "shape %s cannot become %s", shape_text(shape).text,
                    shape_text(asked->list).text);
    if (!strides_reshape(view->strides, list_of(&view->shape), shape, strides))
        return fail(AXF_ERROR_SHAPE, "shape %s with strides %s has no view of shape %s; reshape an axf_copy",
                    shape_text(shape).text, list_text(strides, shape.count).text,
                    shape_text(asked->list).text);
    return AXF_OK;
}

axf_tensor *axf_reshape(const axf_tensor *x, axf_ints shape) {
    return make_view(__func__, x, reshape, (request){.list = shape});
}

static axf_status permute(layout *view, axf_ints shape, const int64_t *strides, const request *asked) {
    axis_set named = 0;
    axf_status status = axes_resolve(asked->list, shape, &named);
    if (status == AXF_OK && asked->list.count != shape.count)
        return fail(AXF_ERROR_AXIS, "%s does not list each axis of shape %s", shape_text(asked->list).text,
                    shape_text(shape).text);
    for (int64_t at = 0; status == AXF_OK && at < shape.count; at++) {
        int64_t axis = 0;
        status = axis_resolve(asked->list.items[at], shape, &axis);
        view->shape.items[at] = shape.items[axis];
        view->strides[at] = strides[axis];
    }
    return status;
}

axf_tensor *axf_permute(const axf_tensor *x, axf_ints axes) {
    return make_view(__func__, x, permute, (request){.list = axes});
}

static axf_status transpose(layout *view, axf_ints shape, const int64_t *strides, const request *asked) {
    (void)asked;
    if (shape.count < 2)
        return fail(AXF_ERROR_SHAPE, "shape %s has no two axes to swap", shape_text(shape).text);
    int64_t axes[AXF_MAX_RANK];
    for (int64_t axis = 0; axis < shape.count; axis++)
        axes[axis] = axis < shape.count - 2 ? axis : 2 * shape.count - 3 - axis;
    return permute(view, shape, strides, &(request){.list = {axes, shape.count}});
}

axf_tensor *axf_transpose(const axf_tensor *x) {
    return make_view(__func__, x, transpose, (request){0});
}

/* Into 0..length going up, or -1..length-1 going down. */
static int64_t clip_bound(int64_t bound, int64_t length, bool down) {
    int64_t from_start = bound < 0 ? bound + length : bound;
    int64_t lowest = down ? -1 : 0;
    return from_start < lowest ? lowest : from_start > length + lowest ? length + lowest : from_start;
}

static axf_status slice(layout *view, axf_ints shape, const int64_t *strides, const request *asked) {
    int64_t axis = 0;
    axf_status status = axis_resolve(asked->axis, shape, &axis);
    if (status != AXF_OK)
        return status;
    if (shape.count == 0)
        return fail(AXF_ERROR_AXIS, "shape () has no axis %" PRId64 " to slice", asked->axis);
    if (asked->step == 0)
        return fail(AXF_ERROR_ARGUMENT, "the step is 0");
    bool down = asked->step < 0;
    int64_t start = clip_bound(asked->start, shape.items[axis], down);
    int64_t distance = clip_bound(asked->stop, shape.items[axis], down) - start;
    int64_t length =
        (down ? distance < 0 : distance > 0) ? (distance + (down ? 1 : -1)) / asked->step + 1 : 0;
    view->shape.items[axis] = length;
    view->strides[axis] = length > 1 ? strides[axis] * asked->step : 0;
    view->shift = length > 0 ? start * strides[axis] : 0;
    return AXF_OK;
}

axf_tensor *axf_slice(const axf_tensor *x, int64_t axis, int64_t start, int64_t stop, int64_t step) {
    return make_view(__func__, x, slice, (request){.axis = axis, .start = start, .stop = stop, .step = step});
}

static axf_status flip(layout *view, axf_ints shape, const int64_t *strides, const request *asked) {
    axis_set flipped = 0;
    axf_status status = axes_resolve(asked->list, shape, &flipped);
    for (int64_t axis = 0; status == AXF_OK && axis < shape.count; axis++)
        if (has_axis(flipped, axis) && shape.items[axis] > 1) {
            view->shift += (shape.items[axis] - 1) * strides[axis];
            view->strides[axis] = -strides[axis];
        }
    return status;
}

axf_tensor *axf_flip(const axf_tensor *x, axf_ints axes) {
    return make_view(__func__, x, flip, (request){.list = axes});
}

axf_tensor *axf_broadcast_to(const axf_tensor *x, axf_ints shape) {
    call self;
    call_begin(&self, __func__, NULL, TAKES_COMPLEX);
    if (call_tensor(&self, x) && call_check(&self, shape_check(shape, dtype_bytes(x->dtype))) &&
        !shape_broadcasts_to(x->shape, shape))
        call_refuse(&self, AXF_ERROR_SHAPE, "shape %s does not broadcast to %s", shape_text(x->shape).text,
                    shape_text(shape).text);
    if (!call_ok(&self))
        return call_end(&self);
    int64_t strides[AXF_MAX_RANK] = {0};
    for (int64_t axis = 0; axis < x->shape.count; axis++)
        strides[shape.count - x->shape.count + axis] = x->shape.items[axis] > 1 ? x->strides[axis] : 0;
    self.result = call_take(&self, tensor_view(x, 0, shape, strides));
    job work;
    job_begin(&work, self.device, shape, axf_working_type(x->dtype), from_tensor(x, ALL_AXES));
    call_record(&self, &(record){.rule = repeat_gradient}, &work);
    return call_end(&self);
}
