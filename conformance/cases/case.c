#include "cases/case.h"

#include <axfold/kit/convert.h>
#include <axfold/kit/traits.h>

#include <string.h>

#define DTYPE_FACTS(X, constant, number, name, bytes, working, kind, bits, ...)                              \
    [constant] = {1 << (kind), bits},
static const struct {
    int kinds;
    int bits;
} dtype_facts[AXF_DTYPE_END] = {AXF_DTYPE_TRAITS(DTYPE_FACTS, )};

static bool is_of(int kinds, int64_t source) {
    return source > 0 && source < AXF_DTYPE_END && dtype_facts[source].kinds & kinds;
}

bool is_float(int64_t dtype) {
    return is_of(FLOATS, dtype);
}

bool is_signed(int64_t dtype) {
    return is_of(1 << AXF_KIND_SIGNED, dtype);
}

bool is_integer(int64_t dtype) {
    return is_of(INTEGERS, dtype);
}

bool is_dtype(int64_t source) {
    return is_of(ANY_DTYPE, source);
}

bool is_complex(int64_t dtype) {
    return dtype == AXF_COMPLEX64 || dtype == AXF_COMPLEX128;
}

axf_dtype part_of(int64_t complex_dtype) {
    return complex_dtype == AXF_COMPLEX64 ? AXF_FLOAT32 : AXF_FLOAT64;
}

bool is_state(int64_t source) {
    return axf_is_state((axf_dtype)source);
}

bool is_tensor(int64_t source) {
    return is_dtype(source) || is_state(source);
}

axf_dtype working_type(int64_t dtype) {
    return axf_working_type((axf_dtype)dtype);
}

int64_t element_bytes(int64_t source) {
    return axf_element_bytes((axf_dtype)source);
}

uint64_t integer_maximum(int64_t dtype) {
    return is_integer(dtype) ? UINT64_MAX >> (64 - dtype_facts[dtype].bits) : 1;
}

int64_t dtype_count(int kinds) {
    int64_t count = 0;
    for (axf_dtype dtype = 0; dtype < AXF_DTYPE_END; dtype++)
        count += is_of(kinds, dtype);
    return count;
}

axf_dtype dtype_at(int kinds, int64_t number) {
    for (axf_dtype dtype = 0; dtype < AXF_DTYPE_END; dtype++)
        if (is_of(kinds, dtype) && number-- == 0)
            return dtype;
    return 0;
}

int64_t op_operand_count(int64_t op) {
    return axf_traits_of_step((axf_op)op)->operands;
}

bool op_takes(int64_t op, int64_t dtype) {
    return !axf_step_is((axf_op)op, is_float(dtype) ? AXF_INTEGERS_ONLY : AXF_FLOATS_ONLY);
}

bool op_takes_whole(int64_t op) {
    return axf_step_is((axf_op)op, AXF_TAKES_WHOLE);
}

int64_t value_operand(int64_t number) {
    return number == 0   ? OPERAND_X
           : number == 1 ? OPERAND_Y
           : number == 2 ? OPERAND_Z
                         : OPERAND_U + number - 3;
}

bool is_step_operand(int64_t operand) {
    return operand >= OPERAND_STEPS && operand < OPERAND_A(AXF_MAX_TASK_STEPS);
}

bool names_its_input(const test_case *test) {
    for (int64_t i = OPERAND_STEPS; i < OPERAND_A(test->step_count); i++)
        if (test->operands[i].source == SOURCE_AFTER && !test->operands[i].steps)
            return true;
    return false;
}

bool is_arg_fold(int64_t fold) {
    return fold == AXF_FOLD_ARGMIN || fold == AXF_FOLD_ARGMAX;
}

bool is_task(const test_case *test) {
    return test->kind < KIND_CALL;
}

bool is_reduction(const test_case *test) {
    return test->kind == AXF_KERNEL_REDUCE || test->kind == AXF_KERNEL_MATMUL;
}

int64_t product(const int64_t *lengths, int64_t count) {
    int64_t result = 1;
    for (int64_t i = 0; i < count; i++)
        result *= lengths[i];
    return result;
}

int64_t group_length(const test_case *test) {
    return product(test->shape.items + test->shape.count - test->group, test->group);
}

int64_t folded_count(const test_case *test) {
    return test->count ? test->count : group_length(test) - test->first;
}

int64_t group_bits(const test_case *test) {
    return (((int64_t)1 << test->group) - 1) << (test->shape.count - test->group);
}

double case_cost(const test_case *test) {
    double elements = (double)product(test->shape.items, test->shape.count) *
                      (double)product(test->lengths.items, test->lengths.count);
    return (elements + (double)test->extent) * (double)(test->callers > 1 ? test->callers : 1);
}

axf_dtype case_dtype(const test_case *test) {
    int64_t x = test->operands[OPERAND_X].source;
    int64_t out = test->operands[OPERAND_OUT].source;
    return (axf_dtype)(is_dtype(x) ? x : is_state(x) ? test->work : is_dtype(out) ? out : 0);
}

bool is_core(const test_case *test) {
    const operand_spec *operands = test->operands;
    int64_t x = operands[OPERAND_X].source;
    if (test->work != AXF_FLOAT32 || operands[OPERAND_OUT].source != AXF_FLOAT32 || test->step_count)
        return false;
    switch (test->kind) {
    case AXF_KERNEL_BROADCAST: return x == AXF_FLOAT32 || x == SOURCE_IMMEDIATE;
    case AXF_KERNEL_ACCUMULATE: return x == AXF_FLOAT32;
    case AXF_KERNEL_REDUCE:
        return x == AXF_FLOAT32 &&
               (test->fold == AXF_FOLD_SUM || test->fold == AXF_FOLD_MIN || test->fold == AXF_FOLD_MAX) &&
               test->order == AXF_ORDER_TREE && !test->flags && !test->first && !test->count &&
               !operands[OPERAND_MASK].source && !operands[OPERAND_DIVISOR].source;
    default: return false;
    }
}

static int64_t without_bit(int64_t bits, int64_t bit) {
    int64_t lower = ((int64_t)1 << bit) - 1;
    return (bits & lower) | ((bits >> 1) & ~lower);
}

/* Removes a dimension from a list of dimensions, in which negative ones count from the end. */
static void forget_dimension(list *dimensions, int64_t dimension, int64_t rank) {
    int64_t kept = 0;
    for (int64_t i = 0; i < dimensions->count; i++) {
        int64_t item = dimensions->items[i] + (dimensions->items[i] < 0 ? rank : 0);
        if (item != dimension)
            dimensions->items[kept++] = item - (item > dimension);
    }
    dimensions->count = kept;
}

void drop_dimension(test_case *test, int64_t dimension) {
    int64_t rank = test->shape.count--;
    memmove(test->shape.items + dimension, test->shape.items + dimension + 1,
            (size_t)(rank - dimension - 1) * sizeof(int64_t));
    test->group -= dimension >= rank - test->group;
    forget_dimension(&test->axes, dimension, rank);
    for (int64_t i = 0; i < OPERAND_END; i++) {
        operand_spec *operand = &test->operands[i];
        operand->flip = without_bit(operand->flip, dimension);
        operand->zero = without_bit(operand->zero, dimension);
        forget_dimension(&operand->order, dimension, rank);
    }
}

void drop_step(test_case *test, int64_t step) {
    size_t later = (size_t)(--test->step_count - step);
    memmove(test->steps + step, test->steps + step + 1, later * sizeof(int64_t));
    memmove(test->operands + OPERAND_A(step), test->operands + OPERAND_A(step + 1),
            2 * later * sizeof(operand_spec));
    memset(test->operands + OPERAND_A(test->step_count), 0, 2 * sizeof(operand_spec));
    test->nan_test -= test->nan_test > step;
    for (int64_t i = OPERAND_A(step); i < OPERAND_A(test->step_count); i++)
        test->operands[i].steps -= test->operands[i].steps > step;
}
