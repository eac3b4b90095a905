#include "cases/simpler.h"

#include <string.h>

static void drop_a_dimension(test_case *test, int64_t way) {
    if (way < test->shape.count)
        drop_dimension(test, test->shape.count - 1 - way);
}

static void drop_a_step(test_case *test, int64_t way) {
    if (way < test->step_count)
        drop_step(test, test->step_count - 1 - way);
}

/* A step may only be making the equal values that a fault needs. */
static void trade_a_step_for_ties(test_case *test, int64_t way) {
    if (way < test->step_count)
        test->operands[OPERAND_X].data = DATA_TIES;
    drop_a_step(test, way);
}

enum { CUTS = 7 };

/* From the boldest cut to the finest. Those between keep the remainder that a vector's tail depends on. */
static void cut(int64_t *length, int64_t way) {
    const int64_t shorter[CUTS] = {
        1, *length / 16, *length % 64, *length / 2, *length * 7 / 8, *length - 16, *length - 1};
    if (shorter[way] >= 1 && shorter[way] < *length)
        *length = shorter[way];
}

static void cut_a_length(test_case *test, int64_t way) {
    int64_t dimension = way % (AXF_MAX_TASK_RANK + 1);
    if (dimension <= test->shape.count)
        cut(dimension < test->shape.count ? &test->shape.items[dimension] : &test->extent,
            way / (AXF_MAX_TASK_RANK + 1));
}

static void cut_a_layers_length(test_case *test, int64_t way) {
    if (way % AXF_MAX_TASK_RANK < test->lengths.count)
        cut(&test->lengths.items[way % AXF_MAX_TASK_RANK], way / AXF_MAX_TASK_RANK);
}

static void clear_a_parameter(test_case *test, int64_t way) {
    test->parameters[way] = (list){0};
}

static void clear_a_flag(test_case *test, int64_t way) {
    test->flags &= ~((int64_t)1 << way);
    if (!(test->flags & AXF_TASK_SKIP_NAN))
        test->nan_test = 0;
}

static const size_t options[] = {offsetof(test_case, callers), offsetof(test_case, fence),
                                 offsetof(test_case, first),   offsetof(test_case, count),
                                 offsetof(test_case, base),    offsetof(test_case, order),
                                 offsetof(test_case, ties),    offsetof(test_case, dtype),
                                 offsetof(test_case, halves),  offsetof(test_case, nan_test)};

static void clear_an_option(test_case *test, int64_t way) {
    memset((char *)test + options[way], 0, sizeof(int64_t));
    /* A subtree must stay aligned, so its two ends go together. */
    if (options[way] == offsetof(test_case, count))
        test->first = 0;
}

static void drop_an_operand(test_case *test, int64_t way) {
    if (!is_step_operand(way))
        test->operands[way] = (operand_spec){0};
}

static void undo_a_fork(test_case *test, int64_t way) {
    if (test->operands[way].source == SOURCE_AFTER)
        test->operands[way] = (operand_spec){.source = SOURCE_IMMEDIATE};
}

static const size_t layout_parts[] = {offsetof(operand_spec, order), offsetof(operand_spec, flip),
                                      offsetof(operand_spec, zero),  offsetof(operand_spec, step),
                                      offsetof(operand_spec, pad),   offsetof(operand_spec, shift),
                                      offsetof(operand_spec, data),  offsetof(operand_spec, overlap)};

static void plain_an_operand(test_case *test, int64_t way) {
    memset((char *)&test->operands[way % OPERAND_END] + layout_parts[way / OPERAND_END], 0, sizeof(int64_t));
}

static void use_the_working_type(test_case *test, int64_t way) {
    if (is_task(test) && is_dtype(test->operands[way].source) &&
        !(way == OPERAND_OUT && test->fold >= AXF_FOLD_ARGMIN))
        test->operands[way].source = test->work;
}

static const struct {
    void (*apply)(test_case *test, int64_t way);
    int64_t ways;
} families[] = {
    {clear_an_option, COUNT_OF(options)},
    {drop_a_dimension, AXF_MAX_TASK_RANK},
    {cut_a_length, CUTS *(AXF_MAX_TASK_RANK + 1)},
    {clear_a_parameter, MOST_INPUTS},
    {cut_a_layers_length, CUTS *AXF_MAX_TASK_RANK},
    {drop_a_step, AXF_MAX_TASK_STEPS},
    {trade_a_step_for_ties, AXF_MAX_TASK_STEPS},
    {clear_a_flag, 16},
    {drop_an_operand, OPERAND_END},
    {undo_a_fork, OPERAND_END},
    {plain_an_operand, OPERAND_END *COUNT_OF(layout_parts)},
    {use_the_working_type, OPERAND_END},
};

int64_t simplification_count(void) {
    int64_t count = 0;
    for (int64_t i = 0; i < COUNT_OF(families); i++)
        count += families[i].ways;
    return count;
}

bool simplify(test_case *test, int64_t way) {
    test_case before = *test;
    int64_t family = 0;
    while (way >= families[family].ways)
        way -= families[family++].ways;
    families[family].apply(test, way);
    return memcmp(&before, test, sizeof before) && case_is_valid(test, &(text){0});
}
