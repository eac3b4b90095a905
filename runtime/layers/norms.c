/* The arguments of the four norms. */
#include "layers/normalizing.h"

#include <inttypes.h>

enum { BATCH_AXIS = 1 << 0, CHANNEL_AXIS = 1 << 1 };

static bool begin_norm(call *self, const operation *row, norm *given, const axf_options *options) {
    call_begin_layer(self, row, options);
    if (!call_tensor(self, given->x))
        return false;
    given->shape = given->x->shape;
    const axf_tensor *others[] = {given->weight, given->bias, given->mean, given->var};
    for (size_t at = 0; at < sizeof others / sizeof(const axf_tensor *); at++)
        if (others[at])
            call_tensor(self, others[at]);
    return call_ok(self);
}

static void check_along(call *self, const char *role, const axf_tensor *tensor, axf_ints x, axis_set axes) {
    if (!tensor)
        return;
    dimensions shape;
    shape_reduce(&shape, x, ~axes, false);
    if (!shape_equal(tensor->shape, list_of(&shape)))
        call_refuse(self, AXF_ERROR_SHAPE, "the %s has shape %s, where x of shape %s needs %s%s", role,
                    shape_text(tensor->shape).text, shape_text(x).text, shape_text(list_of(&shape)).text,
                    tensor->shape.count == 0 ? ": give eps= by name" : "");
}

static bool check_channels(call *self, const norm *given, axis_set channels) {
    check_along(self, "weight", given->weight, given->x->shape, channels);
    check_along(self, "bias", given->bias, given->x->shape, channels);
    check_along(self, "mean", given->mean, given->x->shape, channels);
    check_along(self, "var", given->var, given->x->shape, channels);
    return call_ok(self);
}

static bool has_view(const axf_tensor *tensor, axf_ints shape) {
    int64_t strides[AXF_MAX_RANK];
    return !tensor || (shape_size(tensor->shape) == shape_size(shape) &&
                       strides_reshape(strides, shape, tensor->shape, tensor->strides));
}

/* The axes before the group become one where the strides allow, as rows are cut into slabs best. */
static void merge_rows(const call *self, norm *given, dimensions *merged) {
    const axf_ints shape = given->shape;
    const int leading = given->group ? __builtin_ctzll(given->group) : 0;
    if (leading < 2 || given->group != (every_axis(shape.count) & ~every_axis(leading)))
        return;
    dimensions_set(merged, (axf_ints){shape.items + leading - 1, shape.count - leading + 1});
    merged->items[0] = shape_size((axf_ints){shape.items, leading});
    if (has_view(given->x, list_of(merged)) && has_view(self->options.out, list_of(merged))) {
        given->shape = list_of(merged);
        given->group >>= leading - 1;
    }
}

/* A number or a list of lengths is an axis, an eps or PyTorch's normalized_shape, in the wrong place. */
static bool check_meant_as_array(call *self, const char *role, const axf_tensor *tensor, bool needs_floats) {
    if (!tensor || (tensor->shape.count > 0 && (!needs_floats || axf_is_float(tensor->dtype))))
        return true;
    return call_refuse(
        self, tensor->shape.count == 0 ? AXF_ERROR_SHAPE : AXF_ERROR_DTYPE,
        "the %s is %s of shape %s, and must be floats in the shape of the normalised axes. There is "
        "no normalized_shape: give axis= and eps= by name",
        role, axf_dtype_name(tensor->dtype), shape_text(tensor->shape).text);
}

static axf_tensor *over_axes(const operation *row, norm given, const axf_options *options) {
    call self;
    if (!begin_norm(&self, row, &given, options) ||
        !check_meant_as_array(&self, "weight", given.weight, true) ||
        !check_meant_as_array(&self, "bias", given.bias, false))
        return call_end(&self);
    const axf_tensor *model = given.weight ? given.weight : given.bias;
    const int64_t rank = given.shape.count, count = model ? model->shape.count : 1;
    if (self.options.axes.items)
        call_check(&self, axes_resolve(self.options.axes, given.shape, &given.group));
    else
        given.group = every_axis(rank) & ~every_axis(rank > count ? rank - count : 0);
    dimensions merged;
    if (check_channels(&self, &given, given.group))
        merge_rows(&self, &given, &merged);
    given.channels = given.group;
    return norm_run(&self, &given);
}

axf_tensor *axf_layer_norm(const axf_tensor *x, const axf_tensor *weight, const axf_tensor *bias, double eps,
                           const axf_options *options) {
    return over_axes(ROW_OF(layer_norm), (norm){x, weight, bias, .eps = eps, .is_centred = true}, options);
}

axf_tensor *axf_rms_norm(const axf_tensor *x, const axf_tensor *weight, double eps,
                         const axf_options *options) {
    return over_axes(ROW_OF(rms_norm), (norm){x, weight, .eps = eps}, options);
}

static bool begin_on_images(call *self, const operation *row, norm *given, const axf_options *options) {
    if (!begin_norm(self, row, given, options))
        return false;
    if (given->shape.count < 2)
        return call_refuse(self, AXF_ERROR_SHAPE, "x has shape %s, not (batch, channels, ..)",
                           shape_text(given->shape).text);
    given->spatial = every_axis(given->shape.count) & ~(axis_set)(BATCH_AXIS | CHANNEL_AXIS);
    return check_channels(self, given, CHANNEL_AXIS);
}

/* Its axes are (batch, groups, channels of a group, spatial axes..). */
axf_tensor *axf_group_norm(const axf_tensor *x, int64_t groups, const axf_tensor *weight,
                           const axf_tensor *bias, double eps, const axf_options *options) {
    call self;
    norm given = {x, .weight = weight, .bias = bias, .eps = eps, .is_centred = true};
    if (!begin_on_images(&self, ROW_OF(group_norm), &given, options))
        return call_end(&self);
    const int64_t channels = x->shape.items[1];
    if (groups < 1 || channels % groups != 0) {
        call_refuse(&self, AXF_ERROR_SHAPE,
                    "the %" PRId64 " channels of shape %s do not make %" PRId64 " equal groups", channels,
                    shape_text(x->shape).text, groups);
        return call_end(&self);
    }
    dimensions shape = {x->shape.count + 1, {x->shape.items[0], channels ? groups : 1, channels / groups}};
    for (int64_t axis = 2; axis < x->shape.count; axis++)
        shape.items[axis + 1] = x->shape.items[axis];
    const axf_ints split = {shape.items + 1, 2};
    given.weight = weight ? call_take(&self, axf_reshape(weight, split)) : NULL;
    given.bias = bias ? call_take(&self, axf_reshape(bias, split)) : NULL;
    given.shape = list_of(&shape);
    given.channels = CHANNEL_AXIS | CHANNEL_AXIS << 1;
    given.spatial <<= 1;
    given.group = CHANNEL_AXIS << 1 | given.spatial;
    return norm_run(&self, &given);
}

axf_tensor *axf_batch_norm(const axf_tensor *x, const axf_tensor *mean, const axf_tensor *var,
                           const axf_tensor *weight, const axf_tensor *bias, double eps,
                           const axf_options *options) {
    call self;
    norm given = {x, weight, bias, mean, var, eps, .channels = CHANNEL_AXIS, .is_centred = true};
    if (begin_on_images(&self, ROW_OF(batch_norm), &given, options) && !mean != !var)
        call_refuse(&self, AXF_ERROR_ARGUMENT, "it has a %s and no %s: give both, or neither",
                    mean ? "mean" : "var", mean ? "var" : "mean");
    given.group = BATCH_AXIS | given.spatial;
    given.spatial = given.spatial ? given.spatial : BATCH_AXIS;
    return norm_run(&self, &given);
}
