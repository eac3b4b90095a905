#include "checks/arguments.h"

#include "cases/arrays.h"
#include "cases/layers.h"
#include "cases/operations.h"
#include "cases/random.h"
#include "cases/values.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { GUARD_ELEMENTS = 16 };

static axf_ints ints_of(const list *numbers) {
    return (axf_ints){numbers->items, numbers->count};
}

static list shape_of(const axf_tensor *tensor) {
    axf_ints lengths = axf_shape_of(tensor);
    list shape = {.count = lengths.count};
    for (int64_t i = 0; i < lengths.count; i++)
        shape.items[i] = lengths.items[i];
    return shape;
}

static axf_tensor *make_whole(const arguments *self, recipe what, int64_t count) {
    const axf_dtype dtype = (axf_dtype)what.source;
    list shape = {1, {count}};
    layout flat;
    what.source = is_complex(dtype) ? part_of(dtype) : dtype;
    lay_out(&(operand_spec){0}, &(list){1, {is_complex(dtype) ? 2 * count : count}}, &flat);
    void *values = malloc((size_t)count * axf_dtype_size(dtype));
    if (values)
        fill_elements(&what, &flat, values);
    /* With no values this is an error handle, which fails the case. */
    axf_tensor *whole = axf_from_data(self->device, dtype, ints_of(&shape), values);
    free(values);
    return whole;
}

/* Builds the layout with the library's own views. A dimension in `zero` has length 1. */
static axf_tensor *make_view(const arguments *self, const operand_spec *spec, const list *shape, recipe what,
                             axf_tensor **whole) {
    int64_t rank = shape->count;
    int64_t step = spec->step > 1 ? spec->step : 1;
    list stored = {.count = rank};
    list places = {.count = rank};
    list flips = {0};
    for (int64_t place = 0; place < rank; place++) {
        int64_t dimension = spec->order.count == rank ? spec->order.items[place] : place;
        int64_t length = spec->zero >> dimension & 1 ? 1 : shape->items[dimension];
        stored.items[place] = length * (place == rank - 1 ? step : 1) + spec->pad;
        places.items[dimension] = place;
        if (spec->flip >> dimension & 1)
            flips.items[flips.count++] = dimension;
    }
    int64_t count = product(stored.items, rank);
    int64_t start = GUARD_ELEMENTS + spec->shift;
    what.group = rank && stored.items[rank - 1] ? stored.items[rank - 1] : 1;
    *whole = make_whole(self, what, start + count + GUARD_ELEMENTS);
    axf_tensor *view = axf_reshape(axf_slice(*whole, 0, start, start + count, 1), ints_of(&stored));
    for (int64_t place = 0; place < rank; place++)
        view = axf_slice(view, place, 0, stored.items[place] - spec->pad, place == rank - 1 ? step : 1);
    return axf_flip(axf_permute(view, ints_of(&places)), ints_of(&flips));
}

static int64_t axis_of(const test_case *test, int64_t number) {
    int64_t axis = number < test->axes.count ? test->axes.items[number] : 0;
    return axis < 0 ? axis + test->shape.count : axis;
}

/* Whether x lacks the axes, and is repeated along them. */
static bool repeats_x(const axf_operation *row) {
    return row->family == AXF_FAMILY_COPY && row->options & AXF_OPTION_KEEPDIMS;
}

/* The case's shape, changed as this operand of this operation needs. */
static list operand_shape(const test_case *test, int64_t operand) {
    if (is_layer_call(test))
        return layer_operand_shape(test, operand);
    if (is_array_call(test))
        return array_operand_shape(test, operand);
    const axf_operation *row = operation_of(test);
    bool picks = has_input(row, AXF_INPUT_INDICES) && !has_input(row, AXF_INPUT_INTEGER);
    bool is_ragged = has_input(row, AXF_INPUT_TENSORS) && test->extent;
    list shape = test->shape;
    if (row->family == AXF_FAMILY_PRODUCT) {
        int64_t *last = shape.items + --shape.count;
        if (operand == OPERAND_X)
            last[-1] = last[0];
        else
            last[-2] = last[0];
    } else if ((picks && operand == OPERAND_X) || (is_ragged && operand == OPERAND_Y)) {
        shape.items[axis_of(test, 0)] = test->extent;
    } else if (repeats_x(row) && operand == OPERAND_X) {
        for (int64_t i = 0; i < test->axes.count; i++)
            shape.items[axis_of(test, i)] = 1;
    } else if (has_input(row, AXF_INPUT_WIDTHS) && operand != OPERAND_X) {
        for (int64_t i = 0; i < test->axes.count; i++)
            shape.items[axis_of(test, i)] += test->extent;
    }
    return shape;
}

/* An integer must fit the dtype beside it, unless it is an exponent. */
static axf_tensor *make_scalar(int64_t beside, int64_t data, uint64_t seed) {
    const uint64_t past_every_shift = 66;
    if (is_float(beside))
        return axf_scalar(one_value(AXF_FLOAT64, data, seed).f64);
    if (data == DATA_WHOLE)
        return axf_scalar_int(one_value(working_type(beside), data, seed).i64);
    return axf_scalar_int(
        (int64_t)(seed % (data == DATA_EDGES && is_integer(beside) ? past_every_shift : 2)));
}

static int64_t source_as_called(const test_case *test, int64_t operand, int64_t source) {
    const axf_operation *row = operation_of(test);
    const bool is_value = operand == OPERAND_X ||
                          (operand == OPERAND_OUT && has_input(row, AXF_INPUT_TARGET)) ||
                          (operand == OPERAND_Y && !takes_weights(row) && test->seed % 2);
    if (!(test->flags & FLAG_COMPLEX) || !is_value)
        return source;
    return source == AXF_FLOAT32 ? AXF_COMPLEX64 : source == AXF_FLOAT64 ? AXF_COMPLEX128 : source;
}

static void make_operand(arguments *self, int64_t operand, operand_spec spec, list shape) {
    const test_case *test = self->test;
    const axf_operation *row = operation_of(test);
    uint64_t seed = hash((uint64_t)test->seed, (uint64_t)operand);
    if (spec.source == SOURCE_IMMEDIATE) {
        self->tensors[operand] = make_scalar(test->operands[OPERAND_X].source, spec.data, seed);
        return;
    }
    /* An index that repeats along any other axis is given as a plain list. */
    if (operand == OPERAND_INDEX && !is_array_call(test) && (spec.zero || reduces_segments(row))) {
        shape = (list){1, {shape.items[axis_of(test, 0)]}};
        spec.zero = spec.order.count = 0;
    }
    recipe what = {source_as_called(test, operand, spec.source), spec.data, seed,
                   .extent = operand == OPERAND_INDEX ? test->extent : 0};
    if (is_layer_call(test))
        what.extent = layer_class_count(test, operand);
    if (is_array_call(test))
        what.extent = array_value_bound(test, operand);
    /* A quantile's q must lie from 0 to 1. */
    axf_tensor *tensor =
        row->family == AXF_FAMILY_ORDER && operand == OPERAND_Y
            ? axf_uniform(self->device, (axf_dtype)spec.source, ints_of(&test->lengths), seed)
            : make_view(self, &spec, &shape, what, &self->wholes[operand]);
    if (operand == OPERAND_X || row->family == AXF_FAMILY_PRODUCT || is_layer_call(test) ||
        is_array_call(test) || has_input(row, AXF_INPUT_TENSORS))
        tensor = spec.zero ? axf_broadcast_to(tensor, ints_of(&shape)) : tensor;
    if (test->kind == KIND_GRADIENT && is_float(spec.source))
        tensor = axf_trace(tensor);
    self->tensors[operand] = tensor;
}

void make_arguments(arguments *self, axf_device *device, const test_case *test) {
    *self = (arguments){.test = test, .device = device};
    for (int64_t i = OPERAND_X; i < OPERAND_END; i++)
        if (is_dtype(test->operands[i].source) || test->operands[i].source == SOURCE_IMMEDIATE)
            make_operand(self, i, test->operands[i], operand_shape(test, i));

    operand_spec out = test->operands[OPERAND_OUT];
    list shape = test->shape;
    if (!out.source)
        return;
    if (!has_input(operation_of(test), AXF_INPUT_TARGET)) {
        axf_tensor *sample = make_call(self);
        if (axf_status_of(sample) != AXF_OK) {
            self->tensors[OPERAND_OUT] = sample;
            return;
        }
        shape = shape_of(sample);
        out.source = out.source == SOURCE_RESULT ? axf_dtype_of(sample) : out.source;
    }
    make_operand(self, OPERAND_OUT, out, shape);
}

static int32_t earlier_value(const operand_spec *operand) {
    return operand->source == SOURCE_AFTER ? AXF_AFTER((int32_t)operand->steps) : 0;
}

static axf_options options_of(const arguments *self, axf_step *steps) {
    const test_case *test = self->test;
    const axf_operation *row = operation_of(test);
    for (int64_t i = 0; i < test->step_count; i++) {
        const operand_spec *a = &test->operands[OPERAND_A(i)];
        steps[i] = (axf_step){.op = (axf_op)test->steps[i],
                              .operands = a->source == SOURCE_POSITION ? AXF_POSITION : AXF_PER_ELEMENT,
                              .a = self->tensors[OPERAND_A(i)],
                              .b = self->tensors[OPERAND_B(i)],
                              .a_from = earlier_value(a),
                              .b_from = earlier_value(&test->operands[OPERAND_B(i)])};
    }
    bool inserts_axes = repeats_x(row) && test->axes.count;
    return (axf_options){
        .size = sizeof(axf_options),
        .dtype = (axf_dtype)test->dtype,
        .axes = test->axes.count || test->flags & FLAG_NO_AXES ? ints_of(&test->axes) : (axf_ints){0},
        .out = self->tensors[OPERAND_OUT],
        .where = self->tensors[OPERAND_MASK],
        .weights = takes_weights(row) ? self->tensors[OPERAND_Y] : NULL,
        .map = test->step_count ? (axf_map){steps, (int32_t)test->step_count, sizeof *steps} : (axf_map){0},
        .correction = row->options & AXF_OPTION_CORRECTION ? (double)test->halves / 2 : 0,
        .order = (axf_order)test->order,
        .ties = (axf_ties)test->ties,
        .keepdims = inserts_axes || test->flags & FLAG_KEEPDIMS,
        .accumulate = test->flags & AXF_TASK_ACCUMULATE && self->tensors[OPERAND_OUT],
        .skip_nan = (test->flags & AXF_TASK_SKIP_NAN) != 0,
        .last_index = (test->flags & AXF_TASK_LAST_INDEX) != 0,
        .exclusive = (test->flags & AXF_TASK_EXCLUSIVE) != 0,
        .reverse = (test->flags & FLAG_REVERSE) != 0,
    };
}

/* It depends on the order, and reads only the four bytes that every working type has. */
static void mix_bits(void *accumulator, const void *element, void *context) {
    (void)context;
    uint32_t words[2];
    memcpy(&words[0], accumulator, sizeof *words);
    memcpy(&words[1], element, sizeof *words);
    words[0] ^= (words[1] + (words[0] >> 3)) & 0x7fffffU;
    memcpy(accumulator, words, sizeof *words);
}

static double number_of(const test_case *test, int32_t input) {
    const axf_operation *row = operation_of(test);
    if (!is_given_in_halves(row, input))
        return row->inputs[input].usual ? strtod(row->inputs[input].usual, NULL) : (double)test->extent;
    bool is_infinite = row->inputs[input].kind == AXF_INPUT_NUMBER && llabs(test->halves) >= INFINITE_HALVES;
    return (double)test->halves * (is_infinite ? INFINITY : 0.5);
}

/* A call's options, and what its arguments point to. */
typedef struct call {
    axf_options options;
    axf_step steps[AXF_MAX_TASK_STEPS];
    const axf_tensor *listed[VALUE_OPERANDS];
    int64_t widths[2 * AXF_MAX_RANK];
} call;

static axf_tensors list_of_values(const arguments *self, call *made) {
    int64_t count = 0;
    for (int64_t number = 0; number < VALUE_OPERANDS; number++)
        if (self->tensors[value_operand(number)])
            made->listed[count++] = self->tensors[value_operand(number)];
    return (axf_tensors){made->listed, count};
}

/* Each of the case's axes grows by the extent, and the seed decides how much of that comes before. */
static axf_ints widths_of(const test_case *test, call *made) {
    for (int64_t i = 0; i < test->axes.count; i++) {
        int64_t *sides = made->widths + 2 * axis_of(test, i);
        sides[0] = (int64_t)(hash((uint64_t)test->seed, (uint64_t)i) % (uint64_t)(test->extent + 1));
        sides[1] = test->extent - sides[0];
    }
    return (axf_ints){made->widths, 2 * test->shape.count};
}

/* A part of the case that goes to an input is taken out of the options. */
static axf_argument take_argument(const arguments *self, int32_t input, call *made) {
    const test_case *test = self->test;
    const axf_operation *row = operation_of(test);
    axf_options *options = &made->options;
    axf_tensor *out = self->tensors[OPERAND_OUT];
    axf_map map = options->map;
    if (has_parameters(test) && is_parameter(&row->inputs[input]))
        return layer_argument(test, input);
    switch (row->inputs[input].kind) {
    case AXF_INPUT_CONDITION: options->where = NULL; break;
    case AXF_INPUT_TARGET:
        options->out = NULL;
        return (axf_argument){.target = axf_is_traced(out) ? axf_copy(out, NULL) : out};
    case AXF_INPUT_MAP: options->map = (axf_map){0}; return (axf_argument){.map = map};
    case AXF_INPUT_WIDTHS:
        options->axes = (axf_ints){0};
        return (axf_argument){.ints = widths_of(test, made)};
    case AXF_INPUT_DTYPE:
        options->dtype = 0;
        return (axf_argument){.choice = test->dtype ? (axf_dtype)test->dtype : case_dtype(test)};
    case AXF_INPUT_TENSORS: return (axf_argument){.tensors = list_of_values(self, made)};
    case AXF_INPUT_SHAPE: return (axf_argument){.ints = ints_of(&test->shape)};
    case AXF_INPUT_INTEGER: return (axf_argument){.integer = (int64_t)number_of(test, input)};
    case AXF_INPUT_NUMBER: return (axf_argument){.number = number_of(test, input)};
    case AXF_INPUT_SEED: return (axf_argument){.seed = (uint64_t)test->seed};
    case AXF_INPUT_FLAG: return (axf_argument){.choice = (int32_t)(test->seed & 1)};
    case AXF_INPUT_STEP: return (axf_argument){.choice = (axf_op)test->op};
    case AXF_INPUT_DEVICE: return (axf_argument){.device = self->device};
    case AXF_INPUT_FUNCTION: return (axf_argument){.function = mix_bits};
    case AXF_INPUT_CONTEXT: return (axf_argument){.context = NULL};
    }
    const int64_t operand = operand_of_input(row, input);
    return (axf_argument){.tensor = operand < 0 ? NULL : self->tensors[operand]};
}

axf_tensor *make_call(const arguments *self) {
    const axf_operation *row = operation_of(self->test);
    axf_argument given[MOST_INPUTS];
    call made = {0};
    made.options = options_of(self, made.steps);
    for (int32_t input = 0; input < row->input_count; input++)
        given[input] = take_argument(self, input, &made);
    return row->run(given, &made.options);
}

axf_status send_gradient(const arguments *self, const axf_tensor *result) {
    if (axf_status_of(result) != AXF_OK)
        return axf_status_of(result);
    list shape = shape_of(result);
    axf_tensor *whole = NULL;
    recipe what = {axf_dtype_of(result), DATA_MIXED,
                   .seed = hash((uint64_t)self->test->seed, OPERAND_GRADIENT)};
    return axf_backward_from(result, make_view(self, &(operand_spec){0}, &shape, what, &whole));
}
