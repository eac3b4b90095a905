#include "cases/operations.h"

#include "cases/layers.h"

#include <string.h>

const axf_operation *operation_of(const test_case *test) {
    return axf_operation_at((int32_t)test->name - 1);
}

bool reduces_segments(const axf_operation *row) {
    return !strcmp(row->name, "segment_reduce");
}

const axf_operation *rules_of(const test_case *test) {
    const axf_operation *row = operation_of(test);
    if (!reduces_segments(row))
        return row;
    const int64_t reduction = test->parameters[SEGMENTS_REDUCTION].items[0];
    for (int32_t number = 0; reduction && (row = axf_operation_at(number)); number++)
        if (row->reduction == reduction)
            return row;
    return axf_operation_named("median");
}

static bool is_value(const axf_input *input) {
    return input->kind == AXF_INPUT_TENSOR ||
           (input->kind == AXF_INPUT_OPERAND && strcmp(input->name, "ord") != 0) ||
           input->kind == AXF_INPUT_TENSORS;
}

static int64_t values_before(const axf_operation *row, int32_t end) {
    int64_t count = 0;
    for (int32_t input = 0; input < end; input++)
        count += is_value(&row->inputs[input]);
    return count;
}

/* NULL if it has cases. */
static const char *why_untested(const axf_operation *row) {
    if (row->family == AXF_FAMILY_VIEW || !strcmp(row->name, "empty"))
        return "it runs no kernel";
    if (is_known_layer(row) || reduces_segments(row) || row->family == AXF_FAMILY_ORDER ||
        row->family == AXF_FAMILY_WINDOW || row->family == AXF_FAMILY_ARRAY)
        return NULL;
    bool is_known = row->family <= AXF_FAMILY_CREATION && row->input_count <= MOST_INPUTS &&
                    values_before(row, row->input_count) <= VALUE_OPERANDS && !has_input(row, AXF_INPUT_AXES);
    for (int32_t input = 0; input < row->input_count; input++)
        is_known &= row->inputs[input].kind <= AXF_INPUT_FLAG;
    return is_known ? NULL : "this program does not know its family or inputs";
}

bool read_operation(const char *word, int64_t *name, text *why) {
    const axf_operation *row = axf_operation_named(word);
    if (!row) {
        text_add(why, "there is no operation '%s'; these have cases:", word);
        for (int64_t number = 0; number < tested_count(); number++)
            text_add(why, " %s", axf_operation_at((int32_t)tested_name(number) - 1)->name);
        return false;
    }
    if (why_untested(row))
        return complain(why, "the operation '%s' has no cases, as %s", word, why_untested(row));
    for (*name = 1; *name <= MOST_OPERATIONS; ++*name)
        if (axf_operation_at((int32_t)*name - 1) == row)
            return true;
    return complain(why, "the operation '%s' is past the first %d", word, MOST_OPERATIONS);
}

static int64_t tested[MOST_OPERATIONS];

int64_t tested_count(void) {
    static int64_t count;
    if (!count)
        for (int32_t row = 0; axf_operation_at(row) && row < MOST_OPERATIONS; row++)
            if (!why_untested(axf_operation_at(row)))
                tested[count++] = row + 1;
    return count;
}

int64_t tested_name(int64_t number) {
    return number < tested_count() ? tested[number] : 0;
}

bool has_input(const axf_operation *row, int32_t kind) {
    for (int32_t input = 0; input < row->input_count; input++)
        if (row->inputs[input].kind == kind)
            return true;
    return false;
}

bool takes_map(const axf_operation *row) {
    return row->options & AXF_OPTION_MAP || has_input(row, AXF_INPUT_MAP);
}

bool takes_weights(const axf_operation *row) {
    return row->options & AXF_OPTION_WEIGHTS && values_before(row, row->input_count) == 1;
}

int64_t operand_of_input(const axf_operation *row, int32_t input) {
    switch (row->inputs[input].kind) {
    case AXF_INPUT_CONDITION: return OPERAND_MASK;
    case AXF_INPUT_INDICES: return OPERAND_INDEX;
    case AXF_INPUT_TARGET: return OPERAND_OUT;
    default: return is_value(&row->inputs[input]) ? value_operand(values_before(row, input)) : -1;
    }
}

static bool needs_a_number(const axf_input *input) {
    return (input->kind == AXF_INPUT_NUMBER || input->kind == AXF_INPUT_INTEGER) &&
           (!input->usual || !strcmp(input->name, "ord"));
}

bool is_given_in_halves(const axf_operation *row, int32_t input) {
    for (int32_t earlier = 0; earlier < input; earlier++)
        if (needs_a_number(&row->inputs[earlier]))
            return false;
    return needs_a_number(&row->inputs[input]) && !has_input(row, AXF_INPUT_INDICES);
}
