#include "support/array_call.h"

#include <axfold/complex.h>

#include <axfold/arrays.h>
#include <axfold/indexing.h>
#include <axfold/order.h>

#include <stdbool.h>
#include <string.h>

static axf_tensor *flat(const axf_tensor *x) {
    return axf_reshape(axf_copy(x, NULL), AXF_SHAPE(axf_size_of(x)));
}

/* The length of the axis that the options name, or of the last. */
static int64_t length_of(const axf_tensor *x, const axf_options *options) {
    const axf_ints shape = axf_shape_of(x);
    const int64_t axis = options && options->axes.count == 1 ? options->axes.items[0] : -1;
    return axis < -shape.count || axis >= shape.count ? 1 : shape.items[(axis + shape.count) % shape.count];
}

/* Integers from `low` to high - 1. */
static axf_tensor *integers(const axf_tensor *x, axf_ints shape, int64_t low, int64_t high) {
    const axf_tensor *fractions = axf_uniform(axf_device_of(x), AXF_FLOAT32, shape, 5);
    const axf_tensor *places =
        axf_cast(axf_mul(fractions, axf_scalar((double)(high - low) - 0.01), NULL), AXF_INT32, NULL);
    return axf_add(places, axf_scalar_int(low), NULL);
}

axf_tensor *array_call(const axf_operation *row, const axf_tensor *x, const axf_tensor *y,
                       const axf_options *options) {
#define IS(word) (strcmp(row->name, word) == 0)
    const int64_t length = length_of(x, options);
    const axf_options *taken = row->options ? options : NULL;
    if (IS("take"))
        return axf_take(x, integers(x, AXF_SHAPE(2, 3), -length, length), taken);
    if (IS("take_along_axis"))
        return axf_take_along_axis(x, integers(x, axf_shape_of(x), -length, length), taken);
    if (IS("put")) {
        axf_options along = taken ? *taken : (axf_options){.size = sizeof along};
        along.axes = along.axes.items ? along.axes : AXF_AXES(-1);
        return axf_put(axf_copy(axf_detach(x), NULL), integers(x, AXF_SHAPE(length), -length, length),
                       axf_flip(axf_detach(x), (axf_ints){0}), &along);
    }
    if (IS("repeat"))
        return axf_repeat(x, integers(x, AXF_SHAPE(taken && taken->axes.items ? length : 1), 1, 4), taken);
    if (IS("tile"))
        return axf_tile(x, AXF_INTS(2, 1, 3));
    if (IS("roll"))
        return axf_roll(x, AXF_INTS(-4), taken);
    if (IS("diff"))
        return axf_diff(x, 2, y, x, taken);
    if (IS("tensordot"))
        return axf_tensordot(x, y, AXF_AXES(0, -1), AXF_AXES(0, -1), taken);
    if (IS("searchsorted"))
        return axf_searchsorted(flat(x), y, AXF_SIDE_RIGHT, axf_argsort(flat(x), 0, NULL));
    if (IS("isin"))
        return axf_isin(axf_round(axf_mul(x, x, NULL), NULL),
                        axf_device_of(y) ? axf_round(axf_mul(y, y, NULL), NULL) : y, 1);
    if (IS("nonzero"))
        return axf_nonzero(axf_floor(axf_real(x), NULL));
    axf_argument arguments[2] = {{.tensor = x}, {.tensor = y}};
    if (row->input_count > 1 && row->inputs[1].kind == AXF_INPUT_INTEGER)
        arguments[1].integer = IS("tril") ? 1 : -1;
    return row->run(arguments, taken);
}
