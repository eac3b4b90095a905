#include "support/layer_call.h"

#include "support/harness.h"

#include <axfold/layers.h>

#include <string.h>

static int64_t between(layer_call *self, int64_t low, int64_t high) {
    self->state = self->state * 6364136223846793005U + 1442695040888963407U;
    return low + (int64_t)(self->state >> 33) % (high - low + 1);
}

static bool one_in(layer_call *self, int64_t chances) {
    return between(self, 1, chances) == 1;
}

static int64_t length(layer_call *self) {
    return between(self, 1, self->longest);
}

/* -1 where the layer has no such input. */
static int32_t place_of(const layer_call *self, const char *name) {
    int32_t at = self->row->input_count - 1;
    while (at >= 0 && strcmp(self->row->inputs[at].name, name) != 0)
        at--;
    return at;
}

static void set(layer_call *self, const char *name, axf_argument value) {
    if (place_of(self, name) >= 0)
        self->arguments[place_of(self, name)] = value;
}

static void set_floats(layer_call *self, const char *name, const int64_t *shape, int64_t rank) {
    if (place_of(self, name) >= 0)
        set(self, name, (axf_argument){.tensor = self->floats(self->context, (axf_ints){shape, rank})});
}

static void mostly_set_floats(layer_call *self, const char *name, const int64_t *shape, int64_t rank) {
    if (!one_in(self, 4))
        set_floats(self, name, shape, rank);
}

/* Appends the number of the next spatial axis. */
static int64_t add_size(layer_call *self, const char *name, int64_t number, int64_t otherwise) {
    const int32_t at = place_of(self, name);
    if (at < 0)
        return otherwise;
    axf_ints *list = &self->arguments[at].ints;
    list->items = self->sizes[at];
    return self->sizes[at][list->count++] = number;
}

static int64_t draw_shape(layer_call *self, int64_t *shape, int64_t least_rank, int64_t most_rank) {
    const int64_t rank = between(self, least_rank, most_rank);
    for (int64_t axis = 0; axis < rank; axis++)
        shape[axis] = axis == 0 && rank > 2 ? between(self, 1, 3) : length(self);
    return rank;
}

static axf_tensor *uniform(layer_call *self, const int64_t *shape, int64_t rank) {
    return axf_uniform(self->device, AXF_FLOAT32, (axf_ints){shape, rank}, (uint64_t)between(self, 0, 9999));
}

static void draw_linear(layer_call *self) {
    int64_t x[MOST_LAYER_RANK];
    const int64_t rank = draw_shape(self, x, 1, 3);
    x[rank - 1] *= length(self);
    const int64_t weight[] = {length(self), x[rank - 1]};
    set_floats(self, "x", x, rank);
    set_floats(self, "weight", weight, 2);
    mostly_set_floats(self, "bias", weight, 1);
}

static void draw_norm(layer_call *self) {
    int64_t x[MOST_LAYER_RANK] = {0};
    const bool has_axes = self->row->options & AXF_OPTION_AXES;
    const int64_t rank = draw_shape(self, x, has_axes ? 1 : 2, MOST_LAYER_RANK), groups = between(self, 1, 3);
    int64_t first = 1, count = 1;
    if (has_axes) {
        first = self->axis = between(self, 0, rank - 1);
        self->axes = one_in(self, 3) ? (axf_ints){&self->axis, 1} : (axf_ints){0};
        count = self->axes.items ? 1 : rank - first;
    } else {
        x[1] = (x[1] + groups - 1) / groups * groups;
    }
    set_floats(self, "x", x, rank);
    if (one_in(self, 2)) {
        set_floats(self, "mean", x + 1, 1);
        set_floats(self, "var", x + 1, 1);
    }
    mostly_set_floats(self, "weight", x + first, count);
    mostly_set_floats(self, "bias", x + first, count);
    set(self, "groups", (axf_argument){.integer = groups});
    set(self, "eps", (axf_argument){.number = 0.01});
}

static void draw_attention(layer_call *self) {
    const int64_t batch = between(self, 1, 2), key_heads = between(self, 1, 2);
    int64_t q[] = {batch, key_heads, 0, 0}, k[] = {batch, key_heads, 0, 0};
    q[1] *= between(self, 1, 2);
    q[2] = length(self);
    k[2] = length(self);
    q[3] = k[3] = length(self);
    const int64_t lacking = between(self, 0, 1), scores[] = {batch, 1, q[2], k[2]};
    set_floats(self, "q", q + lacking, 4 - lacking);
    set_floats(self, "k", k + lacking, 4 - lacking);
    k[3] = length(self);
    set_floats(self, "v", k + lacking, 4 - lacking);
    const int64_t first = between(self, lacking, 3);
    if (one_in(self, 3))
        set_floats(self, "mask", scores + first, 4 - first);
    else if (one_in(self, 2))
        set(self, "mask",
            (axf_argument){axf_greater(uniform(self, scores + first, 4 - first), axf_scalar(0.25), NULL)});
    set(self, "causal", (axf_argument){.choice = one_in(self, 2)});
    set(self, "scale", (axf_argument){one_in(self, 2) ? axf_scalar(0.75) : NULL});
}

/* Returns a window that fits an axis of this length, and never holds only padding. */
static int64_t draw_window(layer_call *self, int64_t room) {
    const int64_t dilation = add_size(self, "dilation", between(self, 1, room > 1 ? 2 : 1), 1);
    const int64_t most = (room - 1) / dilation + 1, window = between(self, 1, most < 4 ? most : 4);
    const int64_t stride = add_size(self, "stride", between(self, 1, 3), 1);
    add_size(self, "padding", between(self, 0, window / 2), 0);
    add_size(self, "output_padding", between(self, 0, stride - 1), 0);
    return add_size(self, "kernel_size", window, window);
}

static void draw_convolution(layer_call *self, bool is_transposed) {
    int64_t x[MOST_LAYER_RANK], weight[MOST_LAYER_RANK];
    const int64_t rank = draw_shape(self, x, 3, 4), groups = between(self, 1, 2);
    const int64_t channels = x[1], outputs = between(self, 1, 4);
    x[1] *= groups;
    weight[0] = (is_transposed ? channels : outputs) * groups;
    weight[1] = is_transposed ? outputs : channels;
    for (int64_t axis = 2; axis < rank; axis++)
        weight[axis] = draw_window(self, x[axis]);
    set_floats(self, "x", x, rank);
    set_floats(self, "weight", weight, rank);
    mostly_set_floats(self, "bias", &(int64_t){outputs * groups}, 1);
    set(self, "groups", (axf_argument){.integer = groups});
}

static void draw_conv(layer_call *self) {
    draw_convolution(self, false);
}

static void draw_conv_transpose(layer_call *self) {
    draw_convolution(self, true);
}

static void draw_pool(layer_call *self) {
    int64_t x[MOST_LAYER_RANK];
    const int64_t rank = draw_shape(self, x, 3, 4);
    for (int64_t axis = 2; axis < rank; axis++)
        draw_window(self, x[axis]);
    set_floats(self, "x", x, rank);
    set(self, "ceil_mode", (axf_argument){.choice = one_in(self, 2)});
    set(self, "count_padding", (axf_argument){.choice = one_in(self, 2)});
}

static void draw_resample(layer_call *self) {
    int64_t x[MOST_LAYER_RANK];
    const int64_t rank = draw_shape(self, x, 3, 4);
    for (int64_t axis = 2; axis < rank; axis++)
        add_size(self, "size", between(self, 1, 2 * x[axis] + 1), 0);
    set_floats(self, "x", x, rank);
    const axf_resampling method = (axf_resampling)between(self, AXF_RESAMPLE_NEAREST, AXF_RESAMPLE_AREA);
    const bool interpolates = method == AXF_RESAMPLE_LINEAR || method == AXF_RESAMPLE_CUBIC;
    set(self, "method", (axf_argument){.choice = method});
    set(self, "align_corners", (axf_argument){.choice = interpolates && one_in(self, 2)});
    set(self, "antialias", (axf_argument){.choice = interpolates && one_in(self, 2)});
}

static void draw_cross_entropy(layer_call *self) {
    int64_t x[MOST_LAYER_RANK], rows[MOST_LAYER_RANK];
    const int64_t rank = draw_shape(self, x, 1, 3);
    self->axis = between(self, 0, rank - 1);
    self->axes = (axf_ints){&self->axis, 1};
    for (int64_t axis = 0; axis < rank - 1; axis++)
        rows[axis] = x[axis + (axis >= self->axis)];
    set_floats(self, "logits", x, rank);
    const int64_t classes = x[self->axis];
    if (one_in(self, 3)) {
        set_floats(self, "targets", x, rank);
    } else {
        axf_tensor *places = axf_mul(uniform(self, rows, rank - 1), axf_scalar((double)classes + 0.5), NULL);
        set(self, "targets", (axf_argument){axf_cast(places, AXF_INT16, NULL)});
    }
    if (one_in(self, 2))
        set_floats(self, "weight", &classes, 1);
    set(self, "ignore_index", (axf_argument){.integer = classes});
    set(self, "label_smoothing", (axf_argument){.number = one_in(self, 2) ? 0.25 : 0});
    set(self, "reduction", (axf_argument){.choice = (int32_t)between(self, AXF_LOSS_MEAN, AXF_LOSS_NONE)});
}

void layer_call_draw(layer_call *self) {
    static const struct {
        const char *name;
        void (*draw)(layer_call *self);
    } layers[] = {
        {"linear", draw_linear},
        {"layer_norm", draw_norm},
        {"rms_norm", draw_norm},
        {"group_norm", draw_norm},
        {"batch_norm", draw_norm},
        {"attention", draw_attention},
        {"conv", draw_conv},
        {"conv_transpose", draw_conv_transpose},
        {"max_pool", draw_pool},
        {"avg_pool", draw_pool},
        {"argmax_pool", draw_pool},
        {"resample", draw_resample},
        {"cross_entropy", draw_cross_entropy},
    };
    memset(self->arguments, 0, sizeof self->arguments);
    self->axes = (axf_ints){0};
    for (size_t at = 0; at < COUNT_OF(layers); at++) {
        if (strcmp(layers[at].name, self->row->name) == 0) {
            layers[at].draw(self);
            return;
        }
    }
    complain(HERE, "%s needs a function here that draws its arguments", self->row->name);
}
