#include "cases/arrays.h"

#include "cases/layers.h"
#include "cases/operations.h"

#include <string.h>

enum { MOST_REPEATS = 3 };

bool is_array_call(const test_case *test) {
    return (test->kind == KIND_CALL || test->kind == KIND_GRADIENT) && test->name &&
           operation_of(test)->family == AXF_FAMILY_ARRAY;
}

static bool is(const test_case *test, const char *name) {
    return !strcmp(operation_of(test)->name, name);
}

/* The last, unless the case names one. */
static int64_t axis_of(const test_case *test) {
    const int64_t axis = test->axes.count ? test->axes.items[0] : -1;
    return axis >= 0 ? axis : test->shape.count ? axis + test->shape.count : 0;
}

list array_operand_shape(const test_case *test, int64_t operand) {
    list shape = test->shape;
    int64_t *length = &shape.items[axis_of(test)];
    if (is(test, "vecdot") || (operand == OPERAND_X && !is(test, "put")))
        return shape;
    if (is(test, "tensordot"))
        return (list){2, {*length, test->extent}};
    if (is(test, "take_along_axis") || is(test, "diff") || operand == OPERAND_X) {
        *length = test->extent;
        return shape;
    }
    const bool is_for_each_place =
        is(test, "repeat") || (operand == OPERAND_INDEX && is(test, "searchsorted"));
    return (list){1, {is_for_each_place ? *length : test->extent}};
}

int64_t array_value_bound(const test_case *test, int64_t operand) {
    if (is(test, "repeat") && operand == OPERAND_Y)
        return MOST_REPEATS + 1;
    return operand == OPERAND_INDEX ? test->shape.items[axis_of(test)] : 0;
}

static list draw_parameter(draft *self, const axf_input *input) {
    const int64_t length = self->test->shape.items[axis_of(self->test)];
    if (!strcmp(input->name, "k") || !strcmp(input->name, "shift"))
        return (list){1, {between(&self->random, -length - 1, length + 1)}};
    if (!strcmp(input->name, "repetitions"))
        return (list){2, {between(&self->random, 1, 2), between(&self->random, 1, MOST_REPEATS)}};
    if (is(self->test, "tensordot"))
        return (list){1, {strcmp(input->name, "x1_axes") ? 0 : -1}};
    return (list){1, {below(&self->random, input->kind == AXF_INPUT_INTEGER ? 4 : 2)}};
}

void draw_array_call(draft *self, int64_t dtype, int64_t data) {
    test_case *test = self->test;
    dice *random = &self->random;
    const axf_operation *row = operation_of(test);
    self->budget /= 4;
    draw_shape(self, is(test, "searchsorted")
                         ? 1
                         : between(random, is(test, "tril") || is(test, "triu") ? 2 : 1, 4));
    if (row->options & AXF_OPTION_AXES)
        test->axes = (list){1, {between(random, -test->shape.count, test->shape.count - 1)}};
    /* Few indices and many take different ways on a plugin with no `put`. */
    const int64_t length = test->shape.items[axis_of(test)];
    test->extent = draw_length(self, is(test, "tensordot") || one_in(random, 3) ? 6 : 2 * length);
    /* A search needs equal elements to find. */
    const bool searches = is(test, "isin") || is(test, "unique_values") || is(test, "nonzero");
    if (searches && one_in(random, 2) && data != DATA_EDGES)
        data = ONE_OF(random, DATA_TIES, DATA_ZEROS);
    for (int32_t number = 0; number < row->input_count; number++) {
        const axf_input *input = &row->inputs[number];
        if (is_parameter(input))
            test->parameters[number] = draw_parameter(self, input);
        else if (input->usual && one_in(random, 2))
            continue;
        else if (input->kind == AXF_INPUT_INDICES || !strcmp(input->name, "repeats"))
            draw_operand(self, operand_of_input(row, number), draw_integer(self),
                         ONE_OF(random, DATA_MIXED, DATA_TIES));
        else
            draw_operand(self, operand_of_input(row, number), dtype, data);
    }
}
