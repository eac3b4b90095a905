/* The rules of plugin.h for a valid task. Every case passes through here, so a plugin never gets a task that
 * the runtime could not have sent. */
#include "cases/case.h"
#include "cases/layers.h"
#include "cases/operations.h"

#include <inttypes.h>

/* Far beyond any memory, and low enough that no product of lengths and strides overflows. */
#define MAX_ELEMENTS 0x1p44

static bool layout_is_valid(const test_case *test, const operand_spec *operand, text *why) {
    int64_t rank = test->shape.count;
    int64_t seen = 0;
    for (int64_t i = 0; i < operand->order.count; i++)
        if (operand->order.items[i] >= 0 && operand->order.items[i] < rank)
            seen |= (int64_t)1 << operand->order.items[i];
    if (operand->order.count && (operand->order.count != rank || seen != ((int64_t)1 << rank) - 1))
        return complain(why, "an order must list each of the %" PRId64 " dimensions once", rank);
    if ((operand->flip | operand->zero) >> rank)
        return complain(why, "flip or zero names a dimension beyond rank %" PRId64, rank);
    if (operand->overlap && (operand->overlap >> rank || operand == &test->operands[OPERAND_OUT] ||
                             test->kind == KIND_CALL || test->kind == KIND_GRADIENT))
        return complain(why, "overlap is for the inputs of a task, in its %" PRId64 " dimensions", rank);

    if (operand->steps && operand->source != SOURCE_AFTER)
        return complain(why, "steps=%" PRId64 " is for 'after', not for %s", operand->steps,
                        source_name(operand->source));

    double span = (double)operand->step + 1;
    for (int64_t i = 0; i < rank; i++) {
        int64_t length = test->shape.items[i];
        if (i == rank - 1 && test->extent > length)
            length = test->extent;
        if (length > 1)
            span *= (double)length + (double)operand->pad;
    }
    if (span + (double)operand->shift + (double)operand->pad > 16 * MAX_ELEMENTS)
        return complain(why, "an operand spans %.3g elements, which is too many",
                        span + (double)operand->shift);
    return true;
}

static bool shape_is_valid(const test_case *test, text *why) {
    double elements = 1;
    for (int64_t i = 0; i < test->shape.count; i++) {
        int64_t length = test->shape.items[i];
        if (length < (test->kind == KIND_CALL || test->kind == KIND_GRADIENT ? 0 : 1))
            return complain(why, "a length of %" PRId64 " is too small", length);
        elements *= length ? (double)length : 1;
    }
    for (int64_t i = 0; i < test->lengths.count; i++) {
        if (test->lengths.items[i] < 1 || !has_parameters(test))
            return complain(why, "lengths are for layers and quantiles, and are 1 or more");
        elements *= (double)test->lengths.items[i];
    }
    if (elements > MAX_ELEMENTS || (double)test->extent > MAX_ELEMENTS)
        return complain(why, "the shape or the extent has more than 2^44 elements");
    for (int64_t i = 0; i < OPERAND_END; i++)
        if (test->operands[i].source && !layout_is_valid(test, &test->operands[i], why))
            return false;
    return true;
}

static bool is_plain_source(const test_case *test, int64_t source) {
    bool in_place = test->kind == AXF_KERNEL_BROADCAST || test->kind == AXF_KERNEL_ACCUMULATE;
    return is_dtype(source) || source == SOURCE_IMMEDIATE || source == SOURCE_POSITION ||
           (source == SOURCE_OUT && in_place);
}

static bool step_operand_is_valid(const test_case *test, int64_t step, const operand_spec *operand,
                                  text *why) {
    if (operand->source != SOURCE_AFTER)
        return is_plain_source(test, operand->source) ||
               complain(why, "step %" PRId64 " takes %" PRId64 " plain operands", step,
                        op_operand_count(test->steps[step]));
    return operand->steps <= step ||
           complain(why, "step %" PRId64 " cannot name the value after %" PRId64 " steps", step,
                    operand->steps);
}

static bool steps_are_valid(const test_case *test, text *why) {
    for (int64_t step = 0; step < test->step_count; step++) {
        int64_t op = test->steps[step];
        const operand_spec *operands = &test->operands[OPERAND_A(step)];
        if (is_task(test) && !op_takes(op, test->work))
            return complain(why, "step %" PRId64 " needs %s working type", step,
                            is_float(test->work) ? "an integer" : "a float");
        if (op_takes_whole(op) && (operands[0].source != SOURCE_IMMEDIATE || operands[0].data != DATA_WHOLE))
            return complain(why, "step %" PRId64 " needs a=immediate:data=whole", step);
        for (int64_t i = 0; i < 2; i++) {
            if (i >= op_operand_count(op) && operands[i].source)
                return complain(why, "step %" PRId64 " takes %" PRId64 " operands", step,
                                op_operand_count(op));
            if (i < op_operand_count(op) && !step_operand_is_valid(test, step, &operands[i], why))
                return false;
        }
    }
    return true;
}

/* The one state dtype that the task's fold has, or 0. */
static int64_t own_state(const test_case *test) {
    bool float_product = test->fold == AXF_FOLD_PROD && is_float(test->work);
    if (test->kind == AXF_KERNEL_SCAN)
        return float_product ? AXF_STATE_PAIR : 0;
    if (test->kind != AXF_KERNEL_REDUCE)
        return 0;
    if (test->order == AXF_ORDER_EXACT)
        return test->work == AXF_FLOAT32 ? AXF_STATE_WIDE32 : AXF_STATE_WIDE64;
    return float_product || is_arg_fold(test->fold) ? AXF_STATE_PAIR : 0;
}

static bool term_is_valid(const test_case *test, text *why) {
    const operand_spec *operands = test->operands;
    int64_t x = operands[OPERAND_X].source;
    int64_t out = operands[OPERAND_OUT].source;
    if (!x || !is_tensor(out) || operands[OPERAND_OUT].zero || operands[OPERAND_Y].source ||
        operands[OPERAND_Z].source || operands[OPERAND_U].source || operands[OPERAND_W].source)
        return complain(
            why, "a task needs an x, no y, z, u or w, and an out that is a tensor with no zero stride");
    if (!test->work || test->work != working_type(test->work))
        return complain(why, "work must be float32, float64, int64 or uint64");
    if (is_state(out) &&
        (out != own_state(test) || operands[OPERAND_DIVISOR].source || (test->flags & AXF_TASK_ACCUMULATE)))
        return complain(why, "a state out must be the fold's own, with no divisor and no accumulate");
    if (is_state(x)) {
        if (x != own_state(test) || test->kind != AXF_KERNEL_REDUCE || test->step_count || test->base ||
            operands[OPERAND_MASK].source || (test->flags & AXF_TASK_SKIP_NAN))
            return complain(why, "a state x must be a reduce's own, with no step, mask, base or skip_nan");
    } else if (x == SOURCE_UNIFORM || x == SOURCE_NORMAL) {
        if (test->kind != AXF_KERNEL_BROADCAST || !is_float(out) || !is_float(test->work) ||
            names_its_input(test))
            return complain(why, "a random x needs a float broadcast, and is no step's operand");
    } else if (!is_plain_source(test, x)) {
        return complain(why, "x of %s cannot be %s", kind_name(test->kind), source_name(x));
    }
    return steps_are_valid(test, why);
}

#define BIT(number) ((int64_t)1 << (number))

/* What each kernel takes. */
static const struct {
    int64_t folds;
    int64_t flags;
    int64_t orders;
    int64_t operands;
} takes[] = {
    [AXF_KERNEL_BROADCAST] = {BIT(0), 0, 0, 0},
    [AXF_KERNEL_ACCUMULATE] = {BIT(0), 0, 0, 0},
    [AXF_KERNEL_REDUCE] = {~BIT(0),
                           AXF_TASK_ACCUMULATE | AXF_TASK_SKIP_NAN | AXF_TASK_LAST_INDEX | FLAG_TIGHT,
                           BIT(AXF_ORDER_EXACT) | BIT(AXF_ORDER_ANY) | BIT(AXF_ORDER_FUSED),
                           BIT(OPERAND_MASK) | BIT(OPERAND_DIVISOR)},
    [AXF_KERNEL_SCAN] = {BIT(AXF_FOLD_SUM) | BIT(AXF_FOLD_PROD), AXF_TASK_SKIP_NAN | AXF_TASK_EXCLUSIVE, 0,
                         BIT(OPERAND_MASK)},
    [AXF_KERNEL_SCATTER] = {BIT(AXF_FOLD_SUM) | BIT(AXF_FOLD_MIN) | BIT(AXF_FOLD_MAX),
                            AXF_TASK_ACCUMULATE | AXF_TASK_SKIP_NAN | FLAG_TIGHT, 0,
                            BIT(OPERAND_MASK) | BIT(OPERAND_INDEX)},
    [AXF_KERNEL_GATHER] = {BIT(0), 0, 0, BIT(OPERAND_INDEX)},
    [AXF_KERNEL_MATMUL] = {BIT(AXF_FOLD_SUM), AXF_TASK_ACCUMULATE, BIT(AXF_ORDER_ANY) | BIT(AXF_ORDER_FUSED),
                           0},
    [AXF_KERNEL_SORT] = {BIT(0), AXF_TASK_SKIP_NAN | AXF_TASK_DESCENDING | AXF_TASK_GIVES_INDEX, 0,
                         BIT(OPERAND_INDEX)},
};

static bool fold_is_valid(const test_case *test, text *why) {
    const char *kernel = kind_name(test->kind);
    const operand_spec *operands = test->operands;
    const operand_spec *divisor = &operands[OPERAND_DIVISOR];
    bool float_sum = test->fold == AXF_FOLD_SUM && is_float(test->work);
    if (!(takes[test->kind].folds & BIT(test->fold)))
        return complain(why, "the fold is missing, or is not one that %s takes", kernel);
    if (test->flags & ~(takes[test->kind].flags | FLAG_LONG_STEPS))
        return complain(why, "a flag is not one that %s takes", kernel);
    for (int64_t i = OPERAND_MASK; i <= OPERAND_INDEX; i++)
        if (operands[i].source && !(takes[test->kind].operands & BIT(i)))
            return complain(why, "a mask, divisor or index is not one that %s takes", kernel);
    if (test->order && (!(takes[test->kind].orders & BIT(test->order)) || !float_sum ||
                        !(is_float(operands[OPERAND_OUT].source) || is_state(operands[OPERAND_OUT].source))))
        return complain(why, "this order needs a sum of floats into floats, in a kernel that has it");
    if (test->order == AXF_ORDER_ANY && test->step_count == AXF_MAX_TASK_STEPS)
        return complain(why, "order=any needs room for one more step, to find its bound");
    if (test->flags & (is_arg_fold(test->fold) ? AXF_TASK_ACCUMULATE : AXF_TASK_LAST_INDEX))
        return complain(why, "argmin and argmax never accumulate, and only they take last_index");
    if (test->base && !is_arg_fold(test->fold))
        return complain(why, "only argmin and argmax take a base");
    if ((test->flags & AXF_TASK_SKIP_NAN) ? !is_float(test->work) || test->nan_test > test->step_count
                                          : test->nan_test != 0)
        return complain(why, "skip_nan needs floats, and nan_test needs skip_nan and that many steps");
    if (operands[OPERAND_MASK].source && operands[OPERAND_MASK].source != AXF_BOOL)
        return complain(why, "a mask must be bool");
    if (divisor->source &&
        (!float_sum || !(is_dtype(divisor->source) || divisor->source == SOURCE_IMMEDIATE)))
        return complain(why, "a divisor is a tensor or an immediate, for a sum of floats");
    if (divisor->source && test->order == AXF_ORDER_EXACT && divisor->data != DATA_COUNTS)
        return complain(why, "the divisor of an exact sum needs data=counts");
    return true;
}

static bool group_is_valid(const test_case *test, text *why) {
    int64_t rank = test->shape.count;
    bool elementwise = test->kind == AXF_KERNEL_BROADCAST || test->kind == AXF_KERNEL_ACCUMULATE;
    if (test->group >= rank ||
        (test->kind == AXF_KERNEL_REDUCE ? test->group < 1 : test->group != !elementwise))
        return complain(why, "%s cannot have a group of %" PRId64 " in a shape of rank %" PRId64,
                        kind_name(test->kind), test->group, rank);
    int64_t length = is_reduction(test) ? group_length(test) : 0;
    if ((test->first || test->count) && (test->first >= length || test->count > length - test->first))
        return complain(why, "first and count must lie within the group of a reduce or matmul");
    return true;
}

static bool multiplies_two_tensors(const test_case *test) {
    return test->step_count == 1 && test->steps[0] == AXF_MUL && is_dtype(test->operands[OPERAND_X].source) &&
           is_dtype(test->operands[OPERAND_A(0)].source);
}

static bool fused_is_valid(const test_case *test, text *why) {
    const operand_spec *operands = test->operands;
    const bool is_fused = is_task(test) && test->order == AXF_ORDER_FUSED;
    if (operands[OPERAND_BIAS].source && !(is_fused && is_dtype(operands[OPERAND_BIAS].source)))
        return complain(why, "a bias is a tensor, for a task with order=fused");
    if (is_fused &&
        (!multiplies_two_tensors(test) || operands[OPERAND_MASK].source || operands[OPERAND_DIVISOR].source ||
         test->flags & AXF_TASK_SKIP_NAN || test->first || test->count))
        return complain(
            why,
            "order=fused sums a tensor x times a tensor, with no mask, divisor, skip_nan, first or count");
    return true;
}

static bool sort_is_valid(const test_case *test, text *why) {
    const int64_t x = test->operands[OPERAND_X].source, index = test->operands[OPERAND_INDEX].source;
    if (test->step_count || !is_dtype(x) || test->work != working_type(x) ||
        test->operands[OPERAND_OUT].source != (test->flags & AXF_TASK_GIVES_INDEX ? AXF_INT64 : x))
        return complain(why, "sort takes no steps, and gives x's dtype, or with gives_index int64");
    if (index ? !is_integer(index) || !test->extent : test->extent < group_length(test))
        return complain(why, "sort needs an extent, and an integer index if that is less than the group");
    return true;
}

static bool kernel_is_valid(const test_case *test, text *why) {
    const operand_spec *operands = test->operands;
    int64_t op = test->op;
    bool indexed = takes[test->kind].operands & BIT(OPERAND_INDEX);
    bool joins =
        op == AXF_ADD || op == AXF_SUB || op == AXF_MUL || op == AXF_MIN || op == AXF_MAX || op == AXF_EQ;
    if (test->kind == AXF_KERNEL_ACCUMULATE ? !joins : op != 0)
        return complain(why, "accumulate, and no other kernel, takes an op: add, sub, mul, min, max or eq");
    if (test->kind == AXF_KERNEL_SORT && !sort_is_valid(test, why))
        return false;
    if (test->kind != AXF_KERNEL_SORT &&
        (indexed ? !is_integer(operands[OPERAND_INDEX].source) || !test->extent : test->extent != 0))
        return complain(why,
                        "scatter and gather take an integer index and an extent, which only sort also has");
    if (test->kind == AXF_KERNEL_GATHER &&
        (test->step_count || operands[OPERAND_X].source != operands[OPERAND_OUT].source))
        return complain(why, "gather takes no steps, and an x of out's dtype");
    if (test->kind == AXF_KERNEL_MATMUL && (test->shape.count < 3 || !multiplies_two_tensors(test)))
        return complain(why, "matmul needs a shape of m,n,k, a tensor x and one step=mul with a tensor");
    if (test->name || test->axes.count || test->dtype || test->ties || test->halves)
        return complain(why, "name, axes, dtype, ties and halves are for calls, not for kernels");
    return true;
}

/* The runtime judges the rest, and cpu_ref's refusal fails the case. */
static bool call_is_valid(const test_case *test, text *why) {
    if (!test->name || !is_dtype(test->operands[OPERAND_X].source))
        return complain(why, "a call needs a name and a tensor x");
    if (test->shape.count > AXF_MAX_RANK || test->step_count > AXF_MAX_MAP_STEPS)
        return complain(why, "a call has at most rank %d and %d steps", AXF_MAX_RANK, AXF_MAX_MAP_STEPS);
    const axf_operation *row = operation_of(test);
    int64_t rank = test->shape.count;
    if (row->family == AXF_FAMILY_PRODUCT && rank < 3)
        return complain(why, "%s needs a shape of m,n,k", row->name);
    if (has_input(row, AXF_INPUT_TARGET) && !is_dtype(test->operands[OPERAND_OUT].source))
        return complain(why, "%s needs an out with a dtype", row->name);
    for (int32_t input = 0; input < row->input_count; input++)
        if (row->inputs[input].kind == AXF_INPUT_INTEGER && !has_parameters(test) &&
            is_given_in_halves(row, input) && test->halves % 2)
            return complain(why, "halves=%" PRId64 " is odd, and %s is whole", test->halves,
                            row->inputs[input].name);
    if (test->operands[OPERAND_INDEX].source && (!rank || !test->extent))
        return complain(why, "an index needs a shape and an extent");
    if (test->order == AXF_ORDER_ANY)
        return complain(why, "order=any has no bits to compare, so only reduce and matmul cases take it");
    for (int64_t i = 0; i < test->axes.count; i++)
        if (test->axes.items[i] < -rank || test->axes.items[i] >= rank)
            return complain(why, "axis %" PRId64 " is out of range for rank %" PRId64, test->axes.items[i],
                            rank);
    for (int64_t i = 0; i < OPERAND_END; i++) {
        int64_t source = test->operands[i].source;
        bool is_step_a = is_step_operand(i) && (i - OPERAND_STEPS) % 2 == 0;
        if (source && !is_dtype(source) && !(source == SOURCE_IMMEDIATE && i != OPERAND_OUT) &&
            !(source == SOURCE_POSITION && is_step_a) && !(source == SOURCE_AFTER && is_step_operand(i)) &&
            !(source == SOURCE_RESULT && i == OPERAND_OUT))
            return complain(why, "a call cannot take %s there", source_name(source));
    }
    return (!is_layer_call(test) || layer_is_valid(test, why)) && steps_are_valid(test, why);
}

bool case_is_valid(const test_case *test, text *why) {
    if (!shape_is_valid(test, why) || !fused_is_valid(test, why))
        return false;
    if (test->callers > MAX_CALLERS)
        return complain(why, "callers=%" PRId64 " is more than %d", test->callers, MAX_CALLERS);
    if (test->kind == KIND_DEVICE)
        return (test->name && test->shape.count == 1) ||
               complain(why, "a device case needs a name and a shape of one length");
    if (!is_task(test))
        return call_is_valid(test, why);
    return group_is_valid(test, why) && term_is_valid(test, why) && fold_is_valid(test, why) &&
           kernel_is_valid(test, why);
}
