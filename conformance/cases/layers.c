#include "cases/layers.h"

#include "cases/arrays.h"
#include "cases/operations.h"

#include <axfold/layers.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* What a layer's other tensors look like, beside x. */
typedef enum form { LINEAR, OVER_AXES, BY_CHANNEL, ATTENTION, CONV, TRANSPOSED, POOL, RESAMPLE, LOSS } form;

typedef struct layer {
    const char *name;
    form form;
    int64_t lowest_rank, highest_rank;
    int64_t work; /* how many times smaller x is drawn, as each element costs more */
} layer;

static const layer layers[] = {
    {"linear", LINEAR, 1, 4, 2},
    {"layer_norm", OVER_AXES, 1, 5, 1},
    {"rms_norm", OVER_AXES, 1, 5, 1},
    {"group_norm", BY_CHANNEL, 2, 5, 1},
    {"batch_norm", BY_CHANNEL, 2, 5, 1},
    {"attention", ATTENTION, 3, 4, 16},
    {"conv", CONV, 3, 4, 4},
    {"conv_transpose", TRANSPOSED, 3, 4, 8},
    {"max_pool", POOL, 3, 4, 2},
    {"avg_pool", POOL, 3, 4, 2},
    {"argmax_pool", POOL, 3, 4, 2},
    {"resample", RESAMPLE, 3, 4, 4},
    {"cross_entropy", LOSS, 1, 4, 1},
};

/* A number is given in these. */
enum { HUNDREDTHS = 100 };

static const layer *layer_of(const axf_operation *row) {
    for (int64_t i = 0; i < COUNT_OF(layers); i++)
        if (!strcmp(layers[i].name, row->name))
            return &layers[i];
    return NULL;
}

bool is_known_layer(const axf_operation *row) {
    return layer_of(row) != NULL;
}

bool is_layer_call(const test_case *test) {
    return (test->kind == KIND_CALL || test->kind == KIND_GRADIENT) && test->name &&
           operation_of(test)->family == AXF_FAMILY_LAYER;
}

bool has_parameters(const test_case *test) {
    return is_layer_call(test) || is_array_call(test) ||
           ((test->kind == KIND_CALL || test->kind == KIND_GRADIENT) && test->name &&
            (reduces_segments(operation_of(test)) || operation_of(test)->family == AXF_FAMILY_ORDER ||
             operation_of(test)->family == AXF_FAMILY_WINDOW));
}

bool is_parameter(const axf_input *input) {
    return input->kind != AXF_INPUT_TENSOR && input->kind != AXF_INPUT_OPERAND &&
           input->kind != AXF_INPUT_INDICES && input->kind != AXF_INPUT_TARGET &&
           strcmp(input->name, "num_segments") != 0;
}

static form form_of(const test_case *test) {
    return layer_of(operation_of(test))->form;
}

/* -1 where the layer has none. */
static int32_t input_named(const test_case *test, const char *name) {
    const axf_operation *row = operation_of(test);
    int32_t input = row->input_count - 1;
    while (input >= 0 && strcmp(row->inputs[input].name, name))
        input--;
    return input;
}

static bool is_input(const test_case *test, int64_t operand, const char *name) {
    int32_t input = input_named(test, name);
    return input >= 0 && operand_of_input(operation_of(test), input) == operand;
}

static void append(list *numbers, int64_t number) {
    numbers->items[numbers->count++] = number;
}

/* ---- From a case to a call ----------------------------------------------------------------------------- */

axf_argument layer_argument(const test_case *test, int32_t input) {
    const axf_input *row = &operation_of(test)->inputs[input];
    const list *given = &test->parameters[input];
    int64_t number = given->items[0];
    switch (row->kind) {
    case AXF_INPUT_SIZES: return (axf_argument){.ints = {given->count ? given->items : NULL, given->count}};
    case AXF_INPUT_INTEGER:
        return (axf_argument){.integer = given->count ? number
                                         : row->usual ? strtol(row->usual, NULL, 10)
                                                      : 1};
    case AXF_INPUT_NUMBER:
        return (axf_argument){.number =
                                  given->count ? (double)number / HUNDREDTHS : strtod(row->usual, NULL)};
    default: return (axf_argument){.choice = given->count ? (int32_t)number : !strcmp(row->usual, "true")};
    }
}

static int64_t group_count(const test_case *test) {
    int32_t input = input_named(test, "groups");
    return input < 0 ? 1 : layer_argument(test, input).integer;
}

/* x's lengths along the axes, which are the last one if none is named, or along the others. */
static list lengths_along_axes(const test_case *test, bool wanted) {
    int64_t rank = test->shape.count;
    int64_t named = test->axes.count ? 0 : (int64_t)1 << (rank - 1);
    for (int64_t i = 0; i < test->axes.count; i++)
        named |= (int64_t)1 << (test->axes.items[i] + rank) % rank;
    list lengths = {0};
    for (int64_t axis = 0; axis < rank; axis++)
        if ((named >> axis & 1) == wanted)
            append(&lengths, test->shape.items[axis]);
    return lengths;
}

static list attention_shape(const test_case *test, int64_t operand) {
    list shape = test->shape;
    int64_t *last = shape.items + shape.count - 3;
    if (is_input(test, operand, "mask"))
        last[2] = test->lengths.items[1];
    else
        memcpy(last, test->lengths.items, (is_input(test, operand, "v") ? 3 : 2) * sizeof *last);
    return shape;
}

static list filter_shape(const test_case *test) {
    int64_t channels = test->shape.items[1], outputs = test->lengths.items[0], groups = group_count(test);
    list shape = form_of(test) == CONV ? (list){2, {outputs * groups, channels / groups}}
                                       : (list){2, {channels, outputs}};
    for (int64_t i = 1; i < test->lengths.count; i++)
        append(&shape, test->lengths.items[i]);
    return shape;
}

list layer_operand_shape(const test_case *test, int64_t operand) {
    const list *x = &test->shape;
    int64_t outputs = test->lengths.items[0];
    bool is_weight = is_input(test, operand, "weight");
    if (operand == OPERAND_X)
        return *x;
    switch (form_of(test)) {
    case LINEAR: return is_weight ? (list){2, {outputs, x->items[x->count - 1]}} : (list){1, {outputs}};
    case OVER_AXES: return lengths_along_axes(test, true);
    case BY_CHANNEL: return (list){1, {x->items[1]}};
    case ATTENTION: return attention_shape(test, operand);
    case CONV:
    case TRANSPOSED: return is_weight ? filter_shape(test) : (list){1, {outputs * group_count(test)}};
    case LOSS:
        return is_weight || !is_float(test->operands[operand].source) ? lengths_along_axes(test, is_weight)
                                                                      : *x;
    default: return (list){0};
    }
}

int64_t layer_class_count(const test_case *test, int64_t operand) {
    bool has_classes = is_input(test, operand, "targets") && is_integer(test->operands[operand].source);
    return has_classes ? lengths_along_axes(test, true).items[0] : 0;
}

bool layer_is_valid(const test_case *test, text *why) {
    const layer *own = layer_of(operation_of(test));
    int64_t rank = test->shape.count;
    if (rank < own->lowest_rank)
        return complain(why, "%s needs a shape of rank %" PRId64 " or more", own->name, own->lowest_rank);
    int64_t needed = own->form == LINEAR                            ? 1
                     : own->form == ATTENTION                       ? 3
                     : own->form == CONV || own->form == TRANSPOSED ? rank - 1
                                                                    : 0;
    if (test->lengths.count != needed)
        return complain(why, "%s needs %" PRId64 " lengths here, not %" PRId64, own->name, needed,
                        test->lengths.count);
    int64_t groups = group_count(test);
    if (groups != 1 && (groups < 1 || groups > test->shape.items[1]))
        return complain(why, "groups=%" PRId64 " is not from 1 to the number of channels", groups);
    return true;
}

/* ---- Drawing ------------------------------------------------------------------------------------------- */

/* Appends to a parameter, and returns the number; or `otherwise`, where the layer has no such input. */
static int64_t give(draft *self, const char *name, int64_t number, int64_t otherwise) {
    int32_t input = input_named(self->test, name);
    if (input >= 0)
        append(&self->test->parameters[input], number);
    return input < 0 ? otherwise : number;
}

static int64_t draw_divisor(draft *self, int64_t number) {
    int64_t divisor = between(&self->random, 1, number);
    while (number % divisor)
        divisor--;
    return divisor;
}

/* It fits, and never holds only padding. */
static int64_t draw_window(draft *self, int64_t length) {
    dice *random = &self->random;
    int64_t dilation = give(self, "dilation", length > 1 && one_in(random, 4) ? 2 : 1, 1);
    int64_t window = ONE_OF(random, 1, 2, 3, 3, 3, 5);
    while ((window - 1) * dilation >= length)
        window--;
    give(self, "padding", below(random, window / 2 + 1), 0);
    give(self, "output_padding", below(random, give(self, "stride", ONE_OF(random, 1, 1, 2, 2, 3), 1)), 0);
    return give(self, "kernel_size", window, window);
}

static void draw_parameters(draft *self, form own) {
    test_case *test = self->test;
    dice *random = &self->random;
    int64_t rank = test->shape.count;
    if (own == LINEAR || own == CONV || own == TRANSPOSED)
        append(&test->lengths, draw_length(self, own == LINEAR ? 40 : 12));
    if (own == ATTENTION) {
        append(&test->lengths, draw_divisor(self, test->shape.items[rank - 3]));
        append(&test->lengths, draw_length(self, self->fills ? 40 : 160));
        append(&test->lengths, draw_length(self, test->shape.items[rank - 1] + 2));
    }
    for (int64_t axis = 2; axis < rank; axis++) {
        if (own == RESAMPLE)
            give(self, "size", draw_length(self, 2 * test->shape.items[axis]), 0);
        else if (own == POOL)
            draw_window(self, test->shape.items[axis]);
        else if (own == CONV || own == TRANSPOSED)
            append(&test->lengths, draw_window(self, test->shape.items[axis]));
    }
    if (input_named(test, "groups") >= 0)
        give(self, "groups",
             own != BY_CHANNEL && one_in(random, 2) ? 1 : draw_divisor(self, test->shape.items[1]), 0);

    int64_t method = give(self, "method", between(random, AXF_RESAMPLE_NEAREST, AXF_RESAMPLE_AREA), 0);
    bool interpolates = method == AXF_RESAMPLE_LINEAR || method == AXF_RESAMPLE_CUBIC;
    give(self, "align_corners", interpolates && one_in(random, 2), 0);
    give(self, "antialias", interpolates && one_in(random, 2), 0);
    give(self, "causal", one_in(random, 2), 0);
    give(self, "ceil_mode", one_in(random, 3), 0);
    give(self, "count_padding", one_in(random, 2), 0);
    give(self, "ignore_index", below(random, 3) - 1, 0);
    give(self, "label_smoothing", one_in(random, 2) ? 10 : 0, 0);
    give(self, "reduction", between(random, AXF_LOSS_MEAN, AXF_LOSS_NONE), 0);
    if (one_in(random, 4))
        give(self, "eps", ONE_OF(random, 0, 25), 0);
}

static void draw_axes(draft *self, form own) {
    test_case *test = self->test;
    int64_t rank = test->shape.count;
    if ((own != OVER_AXES && own != LOSS) || one_in(&self->random, 2))
        return;
    int64_t axis = below(&self->random, rank);
    append(&test->axes, axis);
    if (own == OVER_AXES && axis < rank - 1 && one_in(&self->random, 2))
        append(&test->axes, -1);
}

static void draw_tensors(draft *self, int64_t dtype, int64_t data) {
    test_case *test = self->test;
    dice *random = &self->random;
    const axf_operation *row = operation_of(test);
    bool has_statistics = one_in(random, 2);
    draw_operand(self, OPERAND_X, dtype, data);
    for (int32_t input = 1; input < row->input_count; input++) {
        const axf_input *each = &row->inputs[input];
        int64_t operand = operand_of_input(row, input);
        bool is_var = !strcmp(each->name, "var"), is_mask = !strcmp(each->name, "mask");
        bool is_given =
            is_var || !strcmp(each->name, "mean") ? has_statistics : !each->usual || !one_in(random, 3);
        if (is_parameter(each) || !is_given || !strcmp(each->name, "scale_factor"))
            continue;
        int64_t source = one_in(random, 8) ? draw_float(self) : dtype;
        if (each->kind == AXF_INPUT_OPERAND)
            source = SOURCE_IMMEDIATE;
        else if (is_mask && !one_in(random, 3))
            source = AXF_BOOL;
        else if (!strcmp(each->name, "targets") && !one_in(random, 3))
            source = draw_integer(self);
        draw_operand(self, operand, source,
                     is_var    ? DATA_POSITIVE
                     : is_mask ? ONE_OF(random, DATA_MIXED, DATA_RARE, DATA_SPECIAL)
                               : DATA_MIXED);
    }
}

void draw_layer(draft *self, int64_t dtype, int64_t data) {
    const layer *own = layer_of(operation_of(self->test));
    self->budget /= own->work;
    draw_shape(self, between(&self->random, own->lowest_rank, own->highest_rank));
    draw_parameters(self, own->form);
    draw_axes(self, own->form);
    if (own->lowest_rank > 1 && own->form != ATTENTION && !self->fills && one_in(&self->random, 16))
        self->test->shape.items[0] = 0;
    draw_tensors(self, dtype, data);
}
