/* The bits of fixed results, on record. They hold on every device, machine and compiler, and in every release: a
 * line of digests.inc changes only with a formula, and so with AXF_FORMULA_REVISION. */
#include "support/operations.h"
#include "support/rows.h"

#include <axfold/arrays.h>
#include <axfold/complex.h>
#include <axfold/layers.h>

#include <inttypes.h>
#include <string.h>

static const struct {
    const char *name;
    uint64_t of_results;
    uint64_t of_gradients;
} recorded[] = {
#include "digests.inc"
};

enum { ROWS = 11, COLUMNS = 150, SEGMENTS = 7 };

/* FNV-1a, over little-endian bytes. */
static void digest(uint64_t *hash, const axf_tensor *tensor) {
    const uint8_t *bytes = elements_of(tensor, axf_dtype_of(tensor));
    for (size_t at = 0; at < (size_t)axf_size_of(tensor) * axf_dtype_size(axf_dtype_of(tensor)); at++)
        *hash = (*hash ^ bytes[at]) * 0x100000001b3U;
}

/* Fractions in [low, low + width), made from integers alone. */
static axf_tensor *fixed(axf_dtype dtype, axf_ints shape, uint64_t state, double low, double width) {
    double *values = elements_of(axf_zeros(device, AXF_FLOAT64, shape), AXF_FLOAT64);
    for (int64_t at = 0, size = axf_size_of(axf_broadcast_to(T("0"), shape)); at < size; at++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        values[at] = low + width * (double)(state >> 16) * 0x1p-48;
    }
    return axf_cast(axf_from_data(device, AXF_FLOAT64, shape, values), dtype, NULL);
}

static axf_tensor *result_of(const operation *called, const axf_tensor *x, int64_t axis) {
    axf_ints shape = AXF_SHAPE(ROWS, COLUMNS);
    axf_dtype dtype = axf_dtype_of(x);
    axf_tensor *y = fixed(dtype, shape, 2, -8, 16);
    axf_tensor *indices =
        fixed(AXF_INT32, called->reduction ? AXF_SHAPE(shape.items[axis]) : shape, 3, 0, SEGMENTS);
    const axf_options *along = AXF_WITH(AXES(axis));
    const axf_map map = AXF_MAP(STEP(AXF_MUL, .a = y), STEP(AXF_ADD, .a = S(0.1)));
    switch (called->family) {
    case SCATTER: return operation_run(called, (operands){{x}, indices, SEGMENTS}, along);
    case GATHER: return axf_gather(x, indices, along);
    case MATMUL:
        return operation_run(called, (operands){{x, axf_transpose(y)}},
                             AXF_WITH(.order = axis ? AXF_ORDER_EXACT : AXF_ORDER_TREE));
    case BROADCAST: return axf_broadcast(x, AXF_SHAPE(3, ROWS, COLUMNS), NULL);
    case ACCUMULATE: return axf_accumulate(y, called->op, x, NULL);
    case ELEMENTWISE:
        /* Signs and magnitudes of all kinds, but for the base of a power. */
        x = axis ? x : axf_mul(x, axf_mul(y, axf_abs(y, NULL), NULL), NULL);
        /* A truth needs ties, zeros, infinities and NaN. One line was pinned without them. */
        if (called->row->result == AXF_RESULT_BOOL && strcmp(called->name, "greater_equal") != 0) {
            y = axf_round(axf_div(y, S(4), NULL), NULL);
            x = axf_div(axf_floor(x, NULL), y, NULL);
        }
        return operation_run(called, (operands){{x, y, axf_add(y, S(3), NULL), y}, .map = map}, NULL);
    case OTHER:
        if (called->row->family == AXF_FAMILY_WINDOW && axis)
            return operation_of(
                called, axf_where(axf_less(y, S(5), NULL), x, S(NAN), NULL),
                AXF_WITH(AXES(1), .skip_nan = 1, .correction = called->traits & WITH_CORRECTION ? 1 : 0));
        return operation_run(called, (operands){{x, y, x, y}},
                             called->row->options & AXF_OPTION_AXES ? along : NULL);
    default:
        return operation_of(
            called, x,
            axis ? along
                 : AXF_WITH(AXES(0), .where = axf_less(y, S(6), NULL),
                            .weights = called->traits & WITH_WEIGHTS ? axf_abs(y, NULL) : NULL));
    }
}

static void check_line(const char *name, uint64_t of_results, uint64_t of_gradients) {
    for (size_t at = 0; at < COUNT_OF(recorded); at++)
        if (strcmp(recorded[at].name, name) == 0 && recorded[at].of_results == of_results &&
            recorded[at].of_gradients == of_gradients)
            return;
    printf("{\"%s\", 0x%016" PRIx64 ", 0x%016" PRIx64 "},\n", name, of_results, of_gradients);
    complain(HERE, "the line for %s, printed above, is not the one on record", name);
}

#define EMPTY_DIGEST 0xcbf29ce484222325U

typedef axf_tensor *computation(const operation *called, const axf_tensor *x, int64_t axis);

static void check_with_gradient(const char *name, computation *compute, const operation *called) {
    uint64_t of_results = EMPTY_DIGEST;
    uint64_t of_gradients = EMPTY_DIGEST;
    axf_scope *scope = axf_scope_begin();
    for (axf_dtype dtype = AXF_FLOAT16; dtype <= AXF_FLOAT64; dtype++)
        for (int64_t axis = 0; axis < 2; axis++) {
            axf_tensor *x = axf_trace(fixed(dtype, AXF_SHAPE(ROWS, COLUMNS), 1, 0.5, 1.125));
            axf_tensor *result = compute(called, x, axis);
            digest(&of_results, result);
            if (axf_is_traced(result) &&
                OK(axf_backward_from(result, fixed(dtype, axf_shape_of(result), 4, -1, 2))))
                digest(&of_gradients, axf_grad(x));
        }
    axf_scope_end(scope);
    check_line(name, of_results, of_gradients);
}

TEST(operations_and_their_gradients) {
    for (const operation *called = operations; called < operations + operation_count; called++)
        if (called->family != LAYER)
            check_with_gradient(called->name, result_of, called);
}

/* ---- Complex numbers: near the unit circle, of many sizes, and with special parts ---- */

static axf_tensor *fixed_complex(axf_dtype part, uint64_t state, int way) {
    axf_tensor *parts[2];
    for (uint64_t at = 0; at < 2; at++) {
        axf_tensor *x = fixed(part, AXF_SHAPE(3, COLUMNS), 2 * state + at, -1.25, 2.5);
        axf_tensor *small = axf_round(axf_mul(x, S(2), NULL), NULL);
        parts[at] = way == 0   ? x
                    : way == 1 ? axf_powi(axf_mul(x, S(2), NULL), part == AXF_FLOAT32 ? 21 : 171, NULL)
                               : axf_div(small, axf_flip(small, AXF_AXES(1)), NULL);
    }
    return axf_make_complex(parts[0], parts[1], NULL);
}

static axf_tensor *complex_result(const operation *called, axf_tensor *z, axf_tensor *w, int way) {
    const axf_tensor *where = way == 1 ? axf_less(axf_real(w), S(1), NULL) : NULL;
    switch (called->family) {
    case MATMUL:
        return axf_matmul(z, axf_transpose(w), AXF_WITH(.order = way ? AXF_ORDER_TREE : AXF_ORDER_FUSED));
    case ELEMENTWISE: return operation_run(called, (operands){{z, w}}, NULL);
    default: return operation_of(called, z, AXF_WITH(AXES(way % 2), .where = where, .skip_nan = way == 2));
    }
}

TEST(complex_arithmetic) {
    uint64_t of_parts = EMPTY_DIGEST;
    digest(&of_parts, fixed_complex(AXF_FLOAT32, 1, 2));
    check_line("make_complex", of_parts, 0);
    for (const operation *called = operations; called < operations + operation_count; called++) {
        const family kind = called->family;
        if (!called->row->takes_complex || called->row->step == AXF_SELECT ||
            (kind != ELEMENTWISE && kind != REDUCTION && kind != SCAN && kind != MATMUL))
            continue;
        uint64_t of_results = EMPTY_DIGEST;
        axf_scope *scope = axf_scope_begin();
        for (axf_dtype part = AXF_FLOAT32; part <= AXF_FLOAT64; part++)
            for (int way = 0; way < 3; way++)
                digest(&of_results,
                       complex_result(called, fixed_complex(part, 1, way), fixed_complex(part, 2, way), way));
        axf_scope_end(scope);
        char name[64];
        snprintf(name, sizeof name, "complex %s", called->name);
        check_line(name, of_results, 0);
    }
}

/* ---- Layers: each in two ways, with sums that are longer than a chain ---- */

static struct {
    axf_dtype dtype;
    int count;
    axf_tensor *leaves[5];
} inputs;

/* The input with this number. The arguments of a call are made in any order. */
static axf_tensor *leaf(int number, axf_ints shape) {
    inputs.count = number < inputs.count ? inputs.count : number + 1;
    return inputs.leaves[number] = axf_trace(fixed(inputs.dtype, shape, 10 + (uint64_t)number, -1, 2.5));
}

#define LEAF(number, ...) leaf(number, AXF_SHAPE(__VA_ARGS__))
#define IMAGES LEAF(0, 2, 16, 7, 9)
#define SIGNALS LEAF(0, 3, 4, 50)

static axf_tensor *norm_result(const char *name, bool is_other) {
    if (strcmp(name, "layer_norm") == 0)
        return is_other
                   ? axf_layer_norm(IMAGES, LEAF(1, 16), NULL, 0.1, AXF_WITH(AXES(1)))
                   : axf_layer_norm(LEAF(0, ROWS, COLUMNS), LEAF(1, COLUMNS), LEAF(2, COLUMNS), 1e-5, NULL);
    if (strcmp(name, "rms_norm") == 0)
        return axf_rms_norm(SIGNALS, is_other ? NULL : LEAF(1, 4, 50), 1e-6, NULL);
    if (strcmp(name, "group_norm") == 0)
        return axf_group_norm(is_other ? LEAF(0, 5, 16) : IMAGES, 4, LEAF(1, 16), LEAF(2, 16), 1e-5, NULL);
    return axf_batch_norm(IMAGES, is_other ? LEAF(3, 16) : NULL, is_other ? axf_abs(LEAF(4, 16), NULL) : NULL,
                          LEAF(1, 16), LEAF(2, 16), 1e-5, NULL);
}

static axf_tensor *window_result(const char *name, bool is_other) {
    const axf_ints two = AXF_INTS(2), three = AXF_INTS(3), one = AXF_INTS(1);
    if (strcmp(name, "conv") == 0)
        return is_other
                   ? axf_conv(SIGNALS, LEAF(1, 6, 2, 5), NULL, two, AXF_INTS(4, 0), three, 2, NULL)
                   : axf_conv(IMAGES, LEAF(1, 15, 16, 3, 3), LEAF(2, 15), AXF_USUAL, one, AXF_USUAL, 1, NULL);
    if (strcmp(name, "conv_transpose") == 0)
        return is_other ? axf_conv_transpose(SIGNALS, LEAF(1, 4, 3, 5), NULL, two, one, one, three, 2, NULL)
                        : axf_conv_transpose(IMAGES, LEAF(1, 16, 3, 3, 3), LEAF(2, 3), AXF_USUAL, one,
                                             AXF_USUAL, AXF_USUAL, 1, NULL);
    const axf_tensor *x = is_other ? SIGNALS : IMAGES;
    if (strcmp(name, "avg_pool") == 0)
        return axf_avg_pool(x, three, two, one, is_other, !is_other, NULL);
    if (strcmp(name, "max_pool") == 0)
        return axf_max_pool(x, three, two, one, is_other ? two : one, is_other, NULL);
    if (strcmp(name, "argmax_pool") == 0)
        return axf_argmax_pool(x, three, two, one, is_other ? two : one, is_other, NULL);
    axf_tensor *each[AXF_RESAMPLE_AREA + 1];
    for (axf_resampling method = 0; method <= AXF_RESAMPLE_AREA; method++) {
        const bool interpolates = method == AXF_RESAMPLE_LINEAR || method == AXF_RESAMPLE_CUBIC;
        each[method] = axf_resample(x, is_other ? AXF_INTS(21) : AXF_INTS(10, 4), method,
                                    interpolates && !is_other, interpolates && is_other, NULL, NULL);
    }
    return axf_stack((axf_tensors){(const axf_tensor *const *)each, COUNT_OF(each)}, NULL);
}

static axf_tensor *layer_result(const char *name, bool is_other) {
    if (strcmp(name, "linear") == 0)
        return axf_linear(LEAF(0, is_other ? 130 : 3, 300), LEAF(1, 5, 300), is_other ? NULL : LEAF(2, 5),
                          NULL);
    if (strcmp(name, "attention") == 0)
        return axf_attention(LEAF(0, 4, 5, 12), LEAF(1, 2, COLUMNS, 12), LEAF(2, 2, COLUMNS, 7),
                             is_other ? LEAF(3, 5, COLUMNS)
                                      : axf_less(fixed(AXF_FLOAT32, AXF_SHAPE(COLUMNS), 3, 0, 4), S(3), NULL),
                             !is_other, is_other ? S(0.3) : NULL, NULL);
    if (strcmp(name, "cross_entropy") == 0)
        return axf_cross_entropy(LEAF(0, ROWS, COLUMNS),
                                 is_other ? axf_abs(LEAF(2, ROWS, COLUMNS), NULL)
                                          : fixed(AXF_INT32, AXF_SHAPE(ROWS), 3, 0, SEGMENTS),
                                 axf_abs(LEAF(1, COLUMNS), NULL), 2, is_other ? 0.1 : 0,
                                 is_other ? AXF_LOSS_NONE : AXF_LOSS_MEAN, NULL);
    return strstr(name, "_norm") ? norm_result(name, is_other) : window_result(name, is_other);
}

static void check_layer(const char *name) {
    uint64_t of_results = EMPTY_DIGEST;
    uint64_t of_gradients = EMPTY_DIGEST;
    axf_scope *scope = axf_scope_begin();
    for (inputs.dtype = AXF_FLOAT16; inputs.dtype <= AXF_FLOAT64; inputs.dtype++)
        for (int way = 0; way < 2; way++) {
            inputs.count = 0;
            axf_tensor *result = layer_result(name, way);
            digest(&of_results, result);
            if (axf_is_traced(result) &&
                OK(axf_backward_from(result, fixed(inputs.dtype, axf_shape_of(result), 4, -1, 2))))
                for (int number = 0; number < inputs.count; number++)
                    digest(&of_gradients, axf_grad(inputs.leaves[number]));
        }
    axf_scope_end(scope);
    check_line(name, of_results, of_gradients);
}

TEST(layers_and_their_gradients) {
    for (const operation *called = operations; called < operations + operation_count; called++)
        if (called->family == LAYER)
            check_layer(called->name);
}

/* (x + 1) · sigmoid(x + 1) · x, by itself and in a sum. */
static axf_tensor *forked(const operation *called, const axf_tensor *x, int64_t axis) {
    (void)called;
    const axf_map map =
        AXF_MAP(STEP(AXF_ADD, .a = S(1)), STEP(AXF_NEG), STEP(AXF_EXP), STEP(AXF_ADD, .a = S(1)),
                STEP(AXF_RDIV, .a_from = AXF_AFTER(1)), STEP(AXF_MUL, .a_from = AXF_AFTER(0)));
    return axis ? axf_sum(x, AXF_WITH(AXES(1), .map = map)) : axf_apply(x, map, NULL);
}

TEST(a_term_that_forks) {
    check_with_gradient("a term that forks", forked, NULL);
}

/* Of two chains and of seven, and so that the gradient has two. */
static axf_tensor *fused(const operation *called, const axf_tensor *x, int64_t axis) {
    (void)called;
    const int64_t depth = axis ? ROWS * COLUMNS / 2 : COLUMNS;
    return axf_matmul(axf_reshape(x, AXF_SHAPE(ROWS * COLUMNS / depth, depth)),
                      fixed(axf_dtype_of(x), AXF_SHAPE(depth, axis ? 3 : 130), 2, -8, 16),
                      AXF_WITH(.order = AXF_ORDER_FUSED));
}

TEST(the_fused_order) {
    check_with_gradient("the fused order", fused, NULL);
}

static void halve_and_add(void *accumulator, const void *element, void *context) {
    (void)context;
    *(double *)accumulator = *(double *)accumulator / 2 + *(const double *)element;
}

static axf_tensor *folded(const operation *called, const axf_tensor *x, int64_t axis) {
    (void)called;
    return axf_fold(axf_cast(axf_detach(x), AXF_FLOAT64, NULL), halve_and_add, NULL, AXF_WITH(AXES(axis)));
}

TEST(a_fold) {
    check_with_gradient("fold", folded, NULL);
}

TEST(made_values) {
    uint64_t of_uniform = EMPTY_DIGEST;
    uint64_t of_normal = EMPTY_DIGEST;
    uint64_t of_arange = EMPTY_DIGEST;
    uint64_t of_linspace = EMPTY_DIGEST;
    for (axf_dtype dtype = AXF_FLOAT16; dtype <= AXF_FLOAT64; dtype++) {
        digest(&of_uniform, axf_uniform(device, dtype, AXF_SHAPE(5000), 42));
        digest(&of_normal, axf_normal(device, dtype, AXF_SHAPE(5000), 42));
        digest(&of_arange, axf_arange(device, dtype, -3.3, 100, 0.1));
        digest(&of_linspace, axf_linspace(device, dtype, -3.3, 100, 1000, dtype % 2));
    }
    check_line("uniform", of_uniform, 0);
    check_line("normal", of_normal, 0);
    check_line("arange", of_arange, 0);
    check_line("linspace", of_linspace, 0);
}

static bool is_recorded(const char *name) {
    for (size_t at = 0; at < COUNT_OF(recorded); at++)
        if (strcmp(recorded[at].name, name) == 0)
            return true;
    return false;
}

TEST_ONCE(every_row_that_computes_is_on_record) {
    static const char *const fills[] = {"empty", "zeros", "ones", "full", "eye"};
    const axf_operation *row;
    for (int32_t number = 0; (row = axf_operation_at(number)); number++) {
        bool is_settled = is_recorded(row->name);
        for (const operation *called = operations; called < operations + operation_count; called++)
            is_settled |= called->row == row && is_recorded(called->name);
        for (size_t at = 0; at < COUNT_OF(fills); at++)
            is_settled |= strcmp(fills[at], row->name) == 0;
        set_context("%s", row->name);
        CHECK(is_settled);
    }
}
