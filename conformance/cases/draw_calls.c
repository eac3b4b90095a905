/* The cases of the public API. An operation's row says which inputs and options to draw. */
#include "cases/arrays.h"
#include "cases/draft.h"
#include "cases/layers.h"
#include "cases/operations.h"
#include "cases/values.h"

#include <axfold/rolling.h>

#include <string.h>

/* True once in `times`, if the operation has the option. */
static bool takes(draft *self, uint32_t option, int64_t times) {
    return operation_of(self->test)->options & rules_of(self->test)->options & option &&
           one_in(&self->random, times);
}

static bool works_along_one_axis(const axf_operation *row) {
    return row->family == AXF_FAMILY_SCAN || row->family == AXF_FAMILY_WINDOW ||
           row->family == AXF_FAMILY_INDEXING ||
           (row->family == AXF_FAMILY_ORDER && !(row->options & AXF_OPTION_KEEPDIMS)) ||
           has_input(row, AXF_INPUT_FUNCTION) || has_input(row, AXF_INPUT_TENSORS);
}

static void draw_axes(draft *self, int64_t most) {
    test_case *test = self->test;
    int64_t rank = test->shape.count;
    int64_t chosen = below(&self->random, rank);
    for (int64_t axis = rank - 1, others = 1; axis >= 0; axis--)
        if (axis == chosen || (one_in(&self->random, 3) && others++ < most))
            test->axes.items[test->axes.count++] = one_in(&self->random, 4) ? axis - rank : axis;
}

/* Another operand. It is a float beside floats, so that no pair of dtypes is without a promotion. */
static void draw_partner(draft *self, int64_t which, bool may_be_scalar) {
    const operand_spec *x = &self->test->operands[OPERAND_X];
    int64_t source = is_float(x->source) && one_in(&self->random, 5) ? draw_float(self) : x->source;
    if (may_be_scalar && one_in(&self->random, 4))
        source = SOURCE_IMMEDIATE;
    int64_t data = ONE_OF(&self->random, DATA_MIXED, DATA_MIXED, DATA_TIES, DATA_POSITIVE);
    draw_operand(self, which, source, x->data == DATA_EDGES ? DATA_EDGES : data);
}

/* The dtype option must be drawn first. */
static void draw_map(draft *self) {
    test_case *test = self->test;
    int64_t x = test->operands[OPERAND_X].source;
    int32_t result = rules_of(test)->result;
    bool converts = test->dtype || result == AXF_RESULT_FLOAT || result == AXF_RESULT_NARROWEST_FLOAT;
    int64_t count = self->forks ? between(&self->random, 2, 5) : between(&self->random, 1, 3);
    while (test->step_count < count) {
        int64_t op = draw_op(self, test->step_count == count - 1);
        if (!op_takes(op, x) || (converts && !op_takes(op, AXF_FLOAT64)))
            continue;
        int64_t step = test->step_count++;
        test->steps[step] = op;
        for (int64_t i = 0; i < op_operand_count(op); i++)
            draw_partner(self, OPERAND_A(step) + i, true);
        if (op_operand_count(op) == 1 && is_float(x) && one_in(&self->random, 10))
            draw_operand(self, OPERAND_A(step), SOURCE_POSITION, 0);
        if (op_takes_whole(op))
            draw_operand(self, OPERAND_A(step), SOURCE_IMMEDIATE, DATA_WHOLE);
    }
    if (self->forks)
        draw_forks(self);
}

static void draw_index(draft *self) {
    self->test->extent = draw_length(self, 40);
    int64_t dtype = draw_integer(self);
    operand_spec *index =
        draw_operand(self, OPERAND_INDEX, dtype, ONE_OF(&self->random, DATA_MIXED, DATA_TIES));
    index->zero = one_in(&self->random, 2);
}

/* The table does not say which lists may differ along the axis. */
static void draw_list(draft *self) {
    for (int64_t number = 1; number < VALUE_OPERANDS && !one_in(&self->random, 5); number++)
        draw_partner(self, value_operand(number), false);
    if (!strcmp(operation_of(self->test)->name, "concat") && !self->fills)
        self->test->extent = below(&self->random, 8);
}

static void draw_number(draft *self, const axf_input *input) {
    test_case *test = self->test;
    dice *random = &self->random;
    int64_t x = test->operands[OPERAND_X].source;
    if (!strcmp(input->name, "ord"))
        test->halves = ONE_OF(random, 4, 4, 4, 2, 0, 1, 6, -2, INFINITE_HALVES, -INFINITE_HALVES);
    else if (op_takes_whole(operation_of(test)->step))
        test->halves = 2 * one_value(is_float(x) ? AXF_INT64 : working_type(x), DATA_WHOLE, roll(random)).i64;
    else
        test->halves =
            is_float(x) && input->kind == AXF_INPUT_NUMBER ? below(random, 20) : 2 * below(random, 10);
}

static void draw_inputs(draft *self) {
    test_case *test = self->test;
    dice *random = &self->random;
    const axf_operation *row = operation_of(test);
    /* At most one is left out, as an operation may need one of several. */
    int64_t absent = below(random, row->input_count + 1);
    for (int32_t number = 0; number < row->input_count; number++) {
        const axf_input *input = &row->inputs[number];
        int64_t operand = operand_of_input(row, number);
        switch (input->kind) {
        case AXF_INPUT_TENSOR:
        case AXF_INPUT_OPERAND:
            if (operand != OPERAND_X && !(input->usual && number == absent))
                draw_partner(self, operand, input->kind == AXF_INPUT_OPERAND);
            break;
        case AXF_INPUT_TENSORS: draw_list(self); break;
        case AXF_INPUT_CONDITION: draw_operand(self, operand, AXF_BOOL, DATA_MIXED); break;
        case AXF_INPUT_INDICES: draw_index(self); break;
        case AXF_INPUT_TARGET:
            draw_operand(self, operand, test->operands[OPERAND_X].source,
                         ONE_OF(random, DATA_MIXED, DATA_TIES));
            break;
        case AXF_INPUT_WIDTHS:
            draw_axes(self, 2);
            test->extent = between(random, 1, 4);
            break;
        case AXF_INPUT_INTEGER:
        case AXF_INPUT_NUMBER:
            if (is_given_in_halves(row, number))
                draw_number(self, input);
            else if (!input->usual && !test->extent)
                test->extent = draw_length(self, INT8_MAX);
            break;
        case AXF_INPUT_DTYPE:
            if (row->family != AXF_FAMILY_CREATION)
                test->dtype = test->kind == KIND_GRADIENT ? draw_float(self) : draw_dtype(self);
            break;
        case AXF_INPUT_STEP:
            test->op = has_input(row, AXF_INPUT_TARGET)
                           ? ONE_OF(random, AXF_ADD, AXF_SUB, AXF_MUL, AXF_MIN, AXF_MAX, AXF_EQ, AXF_COPY)
                           : ONE_OF(random, AXF_ADD, AXF_ADD, AXF_MIN, AXF_MAX);
            break;
        }
    }
}

static int64_t count_words(const char *words) {
    int64_t count = 1;
    for (; *words; words++)
        count += *words == ' ';
    return count;
}

/* Of a sort or a quantile, whose axes are drawn already. Its q is y, with the shape `lengths`. */
static void draw_order_inputs(draft *self) {
    test_case *test = self->test;
    dice *random = &self->random;
    const axf_operation *row = operation_of(test);
    for (int32_t number = 1; number < row->input_count; number++) {
        const axf_input *input = &row->inputs[number];
        if (input->kind == AXF_INPUT_OPERAND) {
            test->operands[OPERAND_Y].source = draw_float(self);
            test->lengths = one_in(random, 3) ? (list){0} : (list){1, {between(random, 1, 4)}};
            test->lengths.count &= test->shape.count < AXF_MAX_RANK;
            continue;
        }
        const int64_t axis =
            (test->axes.items[0] + test->shape.count) % (test->shape.count ? test->shape.count : 1);
        const int64_t count = input->kind == AXF_INPUT_FLAG     ? 2
                              : input->kind == AXF_INPUT_CHOICE ? count_words(input->choices)
                                                                : test->shape.items[axis] + 1;
        test->parameters[number] = (list){1, {below(random, count)}};
    }
}

/* Of rolling, whose options are drawn already. A variance has a slot of its own, so it comes most often. */
static void draw_window_inputs(draft *self) {
    enum { WIDTH = 1, REDUCTION, CENTER, MIN_COUNT, HALO };
    test_case *test = self->test;
    dice *random = &self->random;
    const int64_t length = test->shape.items[(test->axes.items[0] + test->shape.count) % test->shape.count];
    const int64_t width = 1 + below(random, ONE_OF(random, 4, 12, 12, 100, 2 * length + 1, INT32_MAX));
    int64_t reduction = below(random, AXF_ROLLING_STD + 3);
    if (reduction > AXF_ROLLING_STD || (reduction == AXF_ROLLING_COUNT && test->kind == KIND_GRADIENT))
        reduction = ONE_OF(random, AXF_ROLLING_VAR, AXF_ROLLING_STD);
    test->halves = reduction >= AXF_ROLLING_VAR ? test->halves : 0;
    test->ties = reduction == AXF_ROLLING_MIN || reduction == AXF_ROLLING_MAX ? test->ties : 0;
    if (one_in(random, 3) && test->operands[OPERAND_X].data != DATA_EDGES) {
        test->flags |= AXF_TASK_SKIP_NAN;
        test->operands[OPERAND_X].data = DATA_HOLES;
    }
    test->parameters[WIDTH] = (list){1, {width}};
    test->parameters[REDUCTION] = (list){1, {reduction}};
    test->parameters[CENTER] = (list){1, {below(random, 2)}};
    if (width > length || !one_in(random, 4))
        test->parameters[MIN_COUNT] = (list){1, {below(random, (width < length ? width : length) / 2 + 2)}};
    for (int side = 0, sides = one_in(random, 4) ? 2 : 0; side < sides; side++)
        test->parameters[HALO].items[test->parameters[HALO].count++] = below(random, length / 2 + 1);
}

/* Before the options, which depend on the reduction. */
static void draw_segments(draft *self) {
    test_case *test = self->test;
    const int64_t count = count_words(operation_of(test)->inputs[SEGMENTS_REDUCTION].choices);
    do
        test->parameters[SEGMENTS_REDUCTION] = (list){1, {below(&self->random, count)}};
    while ((test->kind == KIND_GRADIENT && !rules_of(test)->has_gradient) ||
           (self->forks && !takes_map(rules_of(test))));
    draw_index(self);
}

static void draw_axes_option(draft *self) {
    const axf_operation *row = operation_of(self->test);
    if (works_along_one_axis(row))
        draw_axes(self, 1);
    else if (row->family == AXF_FAMILY_COPY || !one_in(&self->random, 5))
        draw_axes(self, AXF_MAX_RANK);
    else if (one_in(&self->random, 4))
        self->test->flags |= FLAG_NO_AXES;
}

static void draw_options(draft *self) {
    test_case *test = self->test;
    dice *random = &self->random;
    const axf_operation *row = operation_of(test);
    operand_spec *x = &test->operands[OPERAND_X];
    if (row->options & AXF_OPTION_AXES && !is_layer_call(test) && !is_array_call(test))
        draw_axes_option(self);
    if (row->result != AXF_RESULT_INTEGER && row->result != AXF_RESULT_COMPLEX &&
        takes(self, AXF_OPTION_DTYPE, 6))
        test->dtype = draw_float(self);
    if (self->forks || has_input(row, AXF_INPUT_MAP) || takes(self, AXF_OPTION_MAP, 4))
        draw_map(self);
    if (takes(self, AXF_OPTION_WHERE, 5))
        draw_operand(self, OPERAND_MASK, AXF_BOOL, ONE_OF(random, DATA_MIXED, DATA_RARE, DATA_UNIT));
    if (takes(self, AXF_OPTION_SKIP_NAN, 6)) {
        test->flags |= AXF_TASK_SKIP_NAN;
        x->data = x->data == DATA_EDGES ? DATA_EDGES : DATA_HOLES;
    }
    if (takes_weights(row) && takes(self, AXF_OPTION_WEIGHTS, 5))
        draw_partner(self, OPERAND_Y, false);
    if (takes(self, AXF_OPTION_EXACT, 4))
        test->order = AXF_ORDER_EXACT;
    else if (takes(self, AXF_OPTION_FUSED, 2))
        test->order = AXF_ORDER_FUSED;
    test->flags |= takes(self, AXF_OPTION_KEEPDIMS, 3) ? FLAG_KEEPDIMS : 0;
    test->flags |= takes(self, AXF_OPTION_LAST_INDEX, 3) ? AXF_TASK_LAST_INDEX : 0;
    test->flags |= takes(self, AXF_OPTION_EXCLUSIVE, 3) ? AXF_TASK_EXCLUSIVE : 0;
    test->flags |= takes(self, AXF_OPTION_REVERSE, 3) ? FLAG_REVERSE : 0;
    if (takes(self, AXF_OPTION_CORRECTION, 2))
        test->halves = ONE_OF(random, 2, 2, 1, 3);
    bool can_tie = !test->op || test->op == AXF_MIN || test->op == AXF_MAX;
    if (test->kind == KIND_GRADIENT && can_tie && takes(self, AXF_OPTION_TIES, 1)) {
        test->ties = between(random, AXF_TIES_EACH, AXF_TIES_FIRST);
        x->data = one_in(random, 2) ? DATA_TIES : x->data;
    }
    if (test->kind == KIND_CALL && takes(self, AXF_OPTION_OUT, 4)) {
        draw_operand(self, OPERAND_OUT, SOURCE_RESULT, DATA_MIXED);
        test->flags |= takes(self, AXF_OPTION_ACCUMULATE, 2) ? AXF_TASK_ACCUMULATE : 0;
    }
}

/* `wanted`, or a dtype that the operation takes in its place. Not all arithmetic takes bools. */
static int64_t dtype_for(draft *self, int64_t wanted) {
    const axf_operation *row = operation_of(self->test);
    bool moves = row->family == AXF_FAMILY_COPY && !takes_map(row);
    bool takes_bools = moves || row->result == AXF_RESULT_BOOL || row->family == AXF_FAMILY_REDUCTION ||
                       row->family == AXF_FAMILY_NORMALIZATION || row->family == AXF_FAMILY_INDEXING ||
                       row->family == AXF_FAMILY_ORDER || row->family == AXF_FAMILY_WINDOW ||
                       row->family == AXF_FAMILY_ARRAY || has_input(row, AXF_INPUT_CONDITION);
    if ((has_input(row, AXF_INPUT_SEED) || row->family == AXF_FAMILY_LAYER) && !is_float(wanted))
        return draw_float(self);
    if (row->result == AXF_RESULT_INTEGER && is_float(wanted))
        return draw_integer(self);
    return wanted == AXF_BOOL && !takes_bools ? AXF_UINT8 : wanted;
}

static void draw_call_shape(draft *self, bool has_edges) {
    test_case *test = self->test;
    dice *random = &self->random;
    const axf_operation *row = operation_of(test);
    int64_t lowest = row->family == AXF_FAMILY_PRODUCT
                         ? 3
                         : has_edges || works_along_one_axis(row) || self->plain || one_in(random, 2);
    int64_t rank = draw_rank(self, lowest);
    /* A stack has one axis more, and so do segments on their way. */
    draw_shape(self,
               rank - (rank == AXF_MAX_RANK && (has_input(row, AXF_INPUT_TENSORS) || reduces_segments(row))));
    bool may_be_empty = !has_input(row, AXF_INPUT_FUNCTION) && !(row->options & AXF_OPTION_LAST_INDEX);
    if (may_be_empty && test->shape.count && !self->fills && one_in(random, 16))
        test->shape.items[below(random, test->shape.count)] = 0;
}

static void draw_operation(draft *self, int64_t dtype, bool has_edges) {
    test_case *test = self->test;
    dice *random = &self->random;
    if (has_edges) {
        self->fills = self->plain = true;
        self->budget /= 4;
    }
    if (!is_layer_call(test) && !is_array_call(test))
        draw_call_shape(self, has_edges);
    dtype = dtype_for(self, dtype);
    int64_t data = ONE_OF(random, DATA_MIXED, DATA_MIXED, DATA_MIXED, DATA_UNIT, DATA_POSITIVE, DATA_TIES,
                          DATA_SPECIAL, DATA_WILD, DATA_TINY, DATA_HUGE);
    data = has_edges ? DATA_EDGES : data;
    if (is_layer_call(test)) {
        draw_layer(self, dtype, data);
    } else if (is_array_call(test)) {
        draw_array_call(self, dtype, data);
    } else {
        draw_operand(self, OPERAND_X, dtype, data);
        if (reduces_segments(operation_of(test)))
            draw_segments(self);
        if (!has_parameters(test))
            draw_inputs(self);
    }
    draw_options(self);
    if (operation_of(test)->family == AXF_FAMILY_ORDER)
        draw_order_inputs(self);
    if (operation_of(test)->family == AXF_FAMILY_WINDOW)
        draw_window_inputs(self);
    if (one_in(random, 6))
        test->flags |= FLAG_ODD_MODE;
    if (one_in(random, 50))
        test->callers = 3;
}

/* Two rounds of edge values, and then each dtype. Neighbouring operations start at different ones, so that a few
 * rounds meet them all. */
void draw_call(draft *self) {
    self->test->kind = KIND_CALL;
    self->test->name = tested_name(next_in_table(self, tested_count()));
    int64_t dtypes = dtype_count(ANY_DTYPE);
    int64_t round = next_in_table(self, 2 + dtypes);
    if (self->fills)
        draw_operation(self, AXF_FLOAT32, false);
    else if (round < 2)
        draw_operation(self, round ? AXF_INT64 : AXF_FLOAT32, true);
    else
        draw_operation(self, dtype_at(ANY_DTYPE, (round + 5 * self->test->name) % dtypes), false);
}

static bool computes_on_complex(const test_case *test) {
    const axf_operation *row = operation_of(test);
    return row->takes_complex && row->result != AXF_RESULT_COMPLEX && row->result != AXF_RESULT_GIVEN &&
           !is_array_call(test);
}

/* The operation with the next turn, of those that pass the test. */
static void take_turns(draft *self, bool (*is_wanted)(const test_case *test)) {
    test_case *test = self->test;
    int64_t count = 0;
    for (int64_t number = 0; number < tested_count(); number++) {
        test->name = tested_name(number);
        count += is_wanted(test);
    }
    for (int64_t number = 0, left = next_in_table(self, count); left >= 0; number++) {
        test->name = tested_name(number);
        left -= is_wanted(test);
    }
}

/* A real call, less what complex numbers lack: a map, a real dtype, an order, and the last of 32 axes. */
void draw_complex_call(draft *self) {
    test_case *test = self->test;
    test->kind = KIND_CALL;
    take_turns(self, computes_on_complex);
    const int64_t name = test->name, dtype = one_in(&self->random, 2) ? AXF_FLOAT32 : AXF_FLOAT64;
    const int64_t budget = self->budget;
    do {
        *test = (test_case){.kind = KIND_CALL, .name = name};
        self->budget = budget;
        draw_operation(self, dtype, one_in(&self->random, 3));
    } while (test->step_count || test->dtype || test->op == AXF_MIN || test->op == AXF_MAX ||
             test->op == AXF_EQ || test->shape.count == AXF_MAX_RANK);
    test->flags |= FLAG_COMPLEX;
}

/* The turns of operations with no gradient go to the reductions, whose gradients have the most tasks. */
void draw_gradient(draft *self) {
    test_case *test = self->test;
    test->kind = KIND_GRADIENT;
    test->name = tested_name(next_in_table(self, tested_count()));
    if (!operation_of(test)->has_gradient)
        do
            test->name = tested_name(below(&self->random, tested_count()));
        while (!operation_of(test)->has_gradient || operation_of(test)->family != AXF_FAMILY_REDUCTION);
    int64_t dtype = next_float(self);
    draw_operation(self, dtype, one_in(&self->random, 10));
}

static bool has_a_map(const test_case *test) {
    return takes_map(operation_of(test));
}

/* Each operation that takes a map in turn, and then each one's gradient. */
void draw_forked_call(draft *self) {
    test_case *test = self->test;
    take_turns(self, has_a_map);
    test->kind = next_in_table(self, 2) && operation_of(test)->has_gradient ? KIND_GRADIENT : KIND_CALL;
    self->forks = true;
    bool any_dtype = test->kind == KIND_CALL && one_in(&self->random, 3);
    draw_operation(self, any_dtype ? draw_dtype(self) : draw_float(self), false);
}
