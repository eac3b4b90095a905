#include "support/operations.h"

#include "support/array_call.h"
#include "support/harness.h"

#include <axfold/order.h>
#include <axfold/rolling.h>
#include <axfold/segments.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define NORM(order)                                                                                          \
    { "vector_norm", "norm " #order, REDUCTION, 0, order }
#define COMBINING(row, kind, op)                                                                             \
    { row, #kind " " #op, kind, AXF_##op, 0 }
#define BY_SEGMENT(plain)                                                                                    \
    { "segment_reduce", "segment " #plain, SCATTER, .segments_by = #plain }
#define ROLLING(name, constant)                                                                              \
    { "rolling", "rolling " #name, OTHER, .rolls_by = AXF_ROLLING_##constant }
#define CHOOSING(row, word, number)                                                                          \
    { row, row " " word, OTHER, .choice = (number) }

/* The rows that come several times, or that their family does not tell how to call. */
static const struct variant {
    const char *row, *name;
    family family;
    axf_op op;
    double ord;
    const char *segments_by;
    axf_rolling_reduction rolls_by;
    int32_t choice;
} variants[] = {
    NORM(0),
    NORM(1),
    NORM(2),
    NORM(3),
    NORM(0.5),
    NORM(-1),
    NORM(INFINITY),
    NORM(-INFINITY),
    COMBINING("scatter", SCATTER, ADD),
    COMBINING("scatter", SCATTER, MIN),
    COMBINING("scatter", SCATTER, MAX),
    BY_SEGMENT(mean),
    BY_SEGMENT(prod),
    BY_SEGMENT(max),
    BY_SEGMENT(argmin),
    BY_SEGMENT(std),
    BY_SEGMENT(logsumexp),
    BY_SEGMENT(vector_norm),
    ROLLING(sum, SUM),
    ROLLING(mean, MEAN),
    ROLLING(min, MIN),
    ROLLING(max, MAX),
    ROLLING(count, COUNT),
    ROLLING(var, VAR),
    ROLLING(std, STD),
    CHOOSING("sort", "ascending", 0),
    CHOOSING("sort", "descending", 1),
    CHOOSING("quantile", "linear", AXF_QUANTILE_LINEAR),
    CHOOSING("quantile", "midpoint", AXF_QUANTILE_MIDPOINT),
    CHOOSING("quantile", "median_unbiased", AXF_QUANTILE_MEDIAN_UNBIASED),
    COMBINING("accumulate", ACCUMULATE, COPY),
    COMBINING("accumulate", ACCUMULATE, ADD),
    COMBINING("accumulate", ACCUMULATE, SUB),
    COMBINING("accumulate", ACCUMULATE, MUL),
    COMBINING("accumulate", ACCUMULATE, MIN),
    COMBINING("accumulate", ACCUMULATE, MAX),
    COMBINING("accumulate", ACCUMULATE, EQ),
    {"gather", "gather", GATHER},
    {"where", "where_less", ELEMENTWISE},
    {"copy", "copy", ELEMENTWISE},
    {"broadcast", "broadcast", BROADCAST},
};

operation operations[MOST_OPERATIONS];
size_t operation_count;

bool step_is_flat(axf_op op) {
#define DERIVATIVES(X, constant, number, name, operands, traits, minor, revision, meaning, on_floats,        \
                    on_integers, by_input)                                                                   \
    [constant] = #by_input,
    static const char *const derivatives[] = {AXF_STEP_TABLE(DERIVATIVES, )};
    return op && strspn(derivatives[op], "(FLAT, )") == strlen(derivatives[op]);
}

static int inputs_of_kind(const axf_operation *row, int32_t kind) {
    int count = 0;
    for (int32_t at = 0; at < row->input_count; at++)
        count += row->inputs[at].kind == kind;
    return count;
}

static family family_of(const axf_operation *row) {
    switch (row->family) {
    case AXF_FAMILY_REDUCTION: return REDUCTION;
    case AXF_FAMILY_NORMALIZATION: return NORMALISATION;
    case AXF_FAMILY_SCAN: return SCAN;
    case AXF_FAMILY_INDEXING: return SCATTER;
    case AXF_FAMILY_PRODUCT: return MATMUL;
    case AXF_FAMILY_ELEMENTWISE: return ELEMENTWISE;
    case AXF_FAMILY_LAYER: return LAYER;
    default: return OTHER;
    }
}

static int traits_of(const axf_operation *row, const struct variant *own) {
    const bool may_tie = !own->op || own->op == AXF_MIN || own->op == AXF_MAX;
    const bool is_flat = step_is_flat(row->step) || own->op == AXF_EQ ||
                         (inputs_of_kind(row, AXF_INPUT_NUMBER) && own->ord == 0);
    return (row->options & AXF_OPTION_WEIGHTS ? WITH_WEIGHTS : 0) |
           (row->options & AXF_OPTION_CORRECTION ? WITH_CORRECTION : 0) |
           (row->options & AXF_OPTION_TIES && may_tie ? WITH_TIES : 0) |
           (row->options & AXF_OPTION_ACCUMULATE && row->has_gradient ? WITH_ACCUMULATE : 0) |
           (row->options & AXF_OPTION_EXACT ? WITH_EXACT : 0) | (row->has_gradient ? 0 : WITHOUT_GRADIENT) |
           (inputs_of_kind(row, AXF_INPUT_MAP) ? WITH_MAP_INPUT : 0) | (is_flat ? FLAT_EVERYWHERE : 0);
}

static void add(const axf_operation *row, const struct variant *own) {
    const int tensors = inputs_of_kind(row, AXF_INPUT_TENSOR) + inputs_of_kind(row, AXF_INPUT_OPERAND) +
                        3 * inputs_of_kind(row, AXF_INPUT_TENSORS);
    if (operation_count == MOST_OPERATIONS || (tensors > MOST_TENSORS && own->family != LAYER))
        abort();
    operations[operation_count++] =
        (operation){own->name, row, own->family, traits_of(row, own), tensors, own->op, own->ord};
    operation *added = &operations[operation_count - 1];
    added->choice = own->choice;
    if (row->family == AXF_FAMILY_WINDOW) {
        static const int traits[] = {[AXF_ROLLING_MIN] = WITH_TIES,
                                     [AXF_ROLLING_MAX] = WITH_TIES,
                                     [AXF_ROLLING_COUNT] = WITHOUT_GRADIENT,
                                     [AXF_ROLLING_VAR] = WITH_CORRECTION,
                                     [AXF_ROLLING_STD] = WITH_CORRECTION};
        added->rolls_by = own->rolls_by;
        added->traits = traits[own->rolls_by];
    }
    if (!own->segments_by)
        return;
    const axf_operation *plain = axf_operation_named(own->segments_by);
    added->reduction = plain->reduction;
    added->traits = traits_of(plain, own) & ~(WITH_ACCUMULATE | FLAT_EVERYWHERE);
}

__attribute__((constructor)) static void read_the_table(void) {
    const axf_operation *row;
    for (int32_t number = 0; (row = axf_operation_at(number)); number++) {
        if (row->family == AXF_FAMILY_CREATION || row->result == AXF_RESULT_COMPLEX ||
            inputs_of_kind(row, AXF_INPUT_FUNCTION))
            continue;
        const size_t before = operation_count;
        for (const struct variant *each = variants; each < variants + COUNT_OF(variants); each++)
            if (strcmp(each->row, row->name) == 0)
                add(row, each);
        if (operation_count == before)
            add(row, &(struct variant){.name = row->name, .family = family_of(row), .ord = 1.5});
    }
}

uint64_t operation_seed(const operation *called, uint64_t seed) {
    for (const char *letter = called->name; *letter; letter++)
        seed = seed * 0x100000001b3U + (uint64_t)*letter;
    return seed * 0x9e3779b97f4a7c15U;
}

static int64_t integer_named(const char *name) {
    return strcmp(name, "axis") == 0 || strcmp(name, "start") == 0 ? 0 : 3;
}

/* Lists for a tensor: its shape with one more axis, its axes turned round by one, and widths of 0 to 2. */
typedef struct lists {
    int64_t shape[AXF_MAX_RANK + 1], axes[AXF_MAX_RANK], widths[2 * AXF_MAX_RANK];
} lists;

static void make_lists(lists *made, axf_ints shape) {
    made->shape[0] = 1;
    for (int64_t axis = 0; axis < shape.count; axis++) {
        made->shape[axis + 1] = shape.items[axis];
        made->axes[axis] = (axis + 1) % shape.count;
        made->widths[2 * axis] = (axis + 1) % 3;
        made->widths[2 * axis + 1] = axis % 2;
    }
}

static const axf_tensor *as_row_needs(const axf_operation *row, const axf_tensor *x, bool is_first) {
    /* Inputs are drawn around 1, where these have a pole or the end of their domain. */
    if (row->step == AXF_ASIN || row->step == AXF_ACOS || row->step == AXF_ATANH)
        return axf_mul(x, axf_scalar(0.5), NULL);
    if (row->step == AXF_ACOSH)
        return axf_add(x, axf_scalar(1), NULL);
    if (row->result != AXF_RESULT_INTEGER || axf_dtype_of(x) < AXF_FLOAT16 || !axf_device_of(x))
        return x;
    return axf_cast(axf_mul(x, axf_scalar(is_first ? 1000 : 4), NULL), AXF_INT32, NULL);
}

/* Two quantiles from the second tensor, so that they get a gradient; or a k that every axis holds. */
static axf_tensor *run_in_order(const operation *called, operands given, const axf_options *options) {
    const axf_operation *row = called->row;
    const axf_ints shape = axf_shape_of(given.tensors[0]);
    axf_argument arguments[3] = {{.tensor = given.tensors[0]}};
    if (row->input_count > 1)
        arguments[row->input_count - 1].choice = called->choice;
    if (inputs_of_kind(row, AXF_INPUT_OPERAND)) {
        const axf_tensor *scales = axf_arange(axf_device_of(given.tensors[0]), AXF_FLOAT64, 0.4, 1, 0.5);
        arguments[1].tensor = axf_mul(scales, axf_sigmoid(axf_mean(given.tensors[1], NULL), NULL), NULL);
    } else if (inputs_of_kind(row, AXF_INPUT_INTEGER)) {
        arguments[1].integer = 3;
        for (int64_t axis = 0; axis < shape.count; axis++)
            arguments[1].integer =
                shape.items[axis] < arguments[1].integer ? shape.items[axis] : arguments[1].integer;
    }
    return row->run(arguments, options);
}

axf_tensor *operation_run(const operation *called, operands given, const axf_options *options) {
    if (called->reduction)
        return axf_segment_reduce(given.tensors[0], given.indices, given.length, called->reduction, NULL,
                                  options);
    const axf_operation *row = called->row;
    if (row->family == AXF_FAMILY_WINDOW)
        return axf_rolling(given.tensors[0], called->rolls_by % 2 ? 14 : 5, called->rolls_by,
                           called->rolls_by % 3 == 0, 2, (axf_ints){0}, options);
    if (row->family == AXF_FAMILY_ORDER)
        return run_in_order(called, given, options);
    if (row->family == AXF_FAMILY_ARRAY)
        return array_call(row, given.tensors[0], given.tensors[1], options);
    const axf_tensor **next = given.tensors;
    const axf_ints shape = axf_shape_of(*next);
    axf_argument arguments[8] = {{0}};
    lists made;
    make_lists(&made, shape);
    for (int32_t at = 0; at < row->input_count; at++) {
        axf_argument *each = &arguments[at];
        switch (row->inputs[at].kind) {
        case AXF_INPUT_TENSOR:
        case AXF_INPUT_OPERAND: each->tensor = as_row_needs(row, *next++, at == 0); break;
        case AXF_INPUT_CONDITION:
            each->tensor = axf_less(next[0], next[1], NULL);
            next[0] = axf_neg(next[0], NULL);
            break;
        case AXF_INPUT_TENSORS: each->tensors = (axf_tensors){given.tensors, called->tensor_count}; break;
        case AXF_INPUT_INDICES: each->tensor = given.indices; break;
        case AXF_INPUT_SHAPE: each->ints = (axf_ints){made.shape, shape.count + 1}; break;
        case AXF_INPUT_AXES: each->ints = (axf_ints){made.axes, shape.count}; break;
        case AXF_INPUT_WIDTHS:
            each->ints = (axf_ints){made.widths, 2 * shape.count};
            /* What follows them must fit the wider shape. */
            next[0] = axf_size_of(next[0]) > 1 ? axf_mean(next[0], NULL) : next[0];
            break;
        case AXF_INPUT_INTEGER:
            each->integer = given.indices ? given.length : integer_named(row->inputs[at].name);
            break;
        case AXF_INPUT_NUMBER: each->number = called->ord; break;
        case AXF_INPUT_DTYPE: each->choice = AXF_FLOAT64; break;
        case AXF_INPUT_STEP: each->choice = called->op; break;
        case AXF_INPUT_MAP: each->map = given.map; break;
        default: return axf_error(AXF_ERROR_ARGUMENT, "the tests cannot make up %s", row->inputs[at].name);
        }
    }
    return row->run(arguments, options);
}

axf_tensor *operation_of(const operation *called, const axf_tensor *x, const axf_options *options) {
    return operation_run(called, (operands){{x}}, options);
}
