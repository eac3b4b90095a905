/* Each row of the table of operations tells the truth about its function. */
#include "support/array_call.h"
#include "support/layer_call.h"
#include "support/rows.h"

#include <axfold/complex.h>
#include <axfold/kit/traits.h>
#include <axfold/order.h>
#include <axfold/segments.h>

#include <string.h>

#define EACH_ROW(row)                                                                                        \
    const axf_operation *row;                                                                                \
    for (int32_t number = 0; ((row) = axf_operation_at(number)) && (set_context("%s", (row)->name), true);   \
         number++)

static void keep_first(void *accumulator, const void *element, void *context) {
    (void)accumulator, (void)element, (void)context;
}

static axf_tensor *filled_from(void *x, axf_ints shape) {
    return axf_broadcast_to(
        axf_reshape(axf_slice(axf_reshape(x, AXF_SHAPE(4)), 0, 3, 4, 1), AXF_SCALAR_SHAPE), shape);
}

static axf_tensor *run_layer(const axf_operation *row, axf_tensor *x, const axf_options *options) {
    layer_call layer = {row, 1, device, 3, filled_from, x};
    layer_call_draw(&layer);
    return row->run(layer.arguments, options ? options : AXF_WITH(.axes = layer.axes));
}

/* A sum, unless an option is for another reduction. */
static axf_tensor *run_segments(axf_tensor *x, const axf_options *options) {
    const axf_reduction reduction = options && options->last_index        ? AXF_REDUCE_ARGMAX
                                    : options && options->correction != 0 ? AXF_REDUCE_VAR
                                                                          : AXF_REDUCE_SUM;
    return axf_segment_reduce(x, T("int32 [0,0]"), 1, reduction, NULL, options);
}

/* Runs a row on tensors of shape (2, 2), or for a scan, (2). The first is `x`. */
static axf_tensor *run(const axf_operation *row, axf_tensor *x, const axf_options *options) {
    static const int64_t square[] = {2, 2}, axes[] = {1, 0}, widths[] = {0, 0, 0, 0};
    if (row->family == AXF_FAMILY_LAYER)
        return run_layer(row, x, options);
    if (row->family == AXF_FAMILY_ARRAY)
        return array_call(row, x, x, options);
    if (strcmp(row->name, "segment_reduce") == 0)
        return run_segments(x, options);
    if (strcmp(row->name, "quantile") == 0)
        return axf_quantile(x, S(0.3), AXF_QUANTILE_LINEAR, options);
    const bool has_one_axis =
        row->family == AXF_FAMILY_SCAN || row->family == AXF_FAMILY_WINDOW || strcmp(row->name, "fold") == 0;
    const axf_tensor *twice[] = {x, x};
    axf_argument given[8] = {{0}};
    for (int32_t at = 0; at < row->input_count; at++) {
        axf_argument *each = &given[at];
        switch (row->inputs[at].kind) {
        case AXF_INPUT_TENSOR:
        case AXF_INPUT_OPERAND: each->tensor = has_one_axis ? axf_reshape(x, AXF_SHAPE(4)) : x; break;
        case AXF_INPUT_CONDITION: each->tensor = T("bool [1,0]"); break;
        case AXF_INPUT_INDICES: each->tensor = T("int32 [0,0]"); break;
        case AXF_INPUT_TARGET: each->target = axf_copy(axf_detach(x), NULL); break;
        case AXF_INPUT_TENSORS: each->tensors = (axf_tensors){twice, 2}; break;
        case AXF_INPUT_SHAPE: each->ints = (axf_ints){square, 2}; break;
        case AXF_INPUT_AXES: each->ints = (axf_ints){axes, 2}; break;
        case AXF_INPUT_WIDTHS: each->ints = (axf_ints){widths, 4}; break;
        case AXF_INPUT_INTEGER: each->integer = 1; break;
        case AXF_INPUT_NUMBER: each->number = 2; break;
        case AXF_INPUT_DTYPE: each->choice = AXF_FLOAT16; break;
        case AXF_INPUT_STEP: each->choice = row->family == AXF_FAMILY_COPY ? AXF_MAX : AXF_ADD; break;
        case AXF_INPUT_DEVICE: each->device = device; break;
        case AXF_INPUT_FUNCTION: each->function = keep_first; break;
        }
    }
    return row->run(given, options);
}

TEST_ONCE(rows_are_found_by_either_name) {
    EACH_ROW(row) {
        CHECK(axf_operation_named(row->name) == row && axf_operation_named(row->standard_name) == row);
        CHECK(row->size == sizeof *row && *row->help && !strchr(row->help, '\n'));
        CHECK(!row->step || axf_traits_of_step(row->step)->operands == row->input_count - 1);
    }
    CHECK(axf_operation_named("subtract") == axf_operation_named("sub") && axf_operation_named("sub"));
    CHECK(!axf_operation_named("axf_sum") && !axf_operation_named(NULL) && !axf_operation_at(-1));
}

TEST_ONCE(a_result_has_the_dtype_that_its_row_says) {
    static const struct {
        const char *input;
        axf_dtype by_rule[AXF_RESULT_GIVEN];
    } cases[] = {
        {"(2,2) 1",
         {AXF_FLOAT32, AXF_FLOAT32, AXF_FLOAT32, AXF_FLOAT32, AXF_FLOAT32, AXF_BOOL, AXF_INT64, AXF_FLOAT16}},
        {"int16 (2,2) 1",
         {AXF_INT16, AXF_INT16, AXF_INT64, AXF_FLOAT64, AXF_FLOAT32, AXF_BOOL, AXF_INT64, AXF_FLOAT16}},
        {"uint8 (2,2) 1",
         {AXF_UINT8, AXF_UINT8, AXF_UINT64, AXF_FLOAT64, AXF_FLOAT16, AXF_BOOL, AXF_INT64, AXF_FLOAT16}},
    };
    EACH_ROW(row) {
        const bool is_integer = row->result == AXF_RESULT_INTEGER;
        const int32_t rule = is_integer ? AXF_RESULT_PROMOTED : row->result;
        CHECK(is_integer == axf_step_is(row->step, AXF_INTEGERS_ONLY));
        for (size_t at = is_integer; at < COUNT_OF(cases); at++) {
            axf_tensor *result = run(row, T(cases[at].input), NULL);
            if (row->family == AXF_FAMILY_LAYER && at > 0)
                FAILS(axf_status_of(result), AXF_ERROR_DTYPE, "int");
            else if (rule == AXF_RESULT_COMPLEX)
                CHECK(OK(result) && axf_dtype_of(result) == (at ? AXF_COMPLEX128 : AXF_COMPLEX64));
            else
                CHECK(OK(result) && axf_dtype_of(result) == cases[at].by_rule[rule - 1]);
        }
    }
}

/* On the real axis, where the result must be that of the reals. */
TEST(a_row_computes_on_complex_numbers_or_refuses_them) {
    axf_tensor *x = T("float64 [[0.25,0.5],[0.625,0.75]]");
    axf_tensor *z = axf_make_complex(x, S(0), NULL);
    EACH_ROW(row) {
        if (row->family == AXF_FAMILY_CREATION)
            continue;
        axf_tensor *result = run(row, z, NULL);
        const bool needs_reals = row->result == AXF_RESULT_COMPLEX || row == axf_operation_named("cast") ||
                                 row == axf_operation_named("accumulate");
        if (!row->takes_complex || needs_reals) {
            FAILS(result, AXF_ERROR_DTYPE, "complex");
            continue;
        }
        axf_tensor *expected = run(row, x, NULL);
        if (!OK(result) || row->step == AXF_ACOSH)
            continue;
        SAME(axf_zeros(device, AXF_BOOL, axf_shape_of(result)),
             axf_zeros(device, AXF_BOOL, axf_shape_of(expected)));
        axf_tensor *error = axf_sub(axf_cast(result, AXF_COMPLEX128, NULL), expected, NULL);
        CHECK(item_of(axf_vector_norm(error, 2, NULL)) < 1e-15);
    }
}

TEST_ONCE(a_gradient_passes_where_its_row_says) {
    EACH_ROW(row) {
        axf_tensor *x = axf_trace(T("[[1,2],[3,4]]"));
        axf_backward(axf_sum(run(row, x, NULL), NULL));
        CHECK((axf_grad(x) != NULL) == row->has_gradient);
    }
}

TEST_ONCE(an_option_is_refused_unless_its_row_has_it) {
    const struct {
        uint32_t bit;
        axf_options set;
    } options[] = {
        {AXF_OPTION_DTYPE, {.dtype = AXF_FLOAT64}},
        {AXF_OPTION_AXES, {.axes = AXF_AXES(0)}},
        {AXF_OPTION_OUT, {.out = T("0")}},
        {AXF_OPTION_WHERE, {.where = T("bool 1")}},
        {AXF_OPTION_WEIGHTS, {.weights = S(2)}},
        {AXF_OPTION_MAP, {MAP(STEP(AXF_ABS))}},
        {AXF_OPTION_CORRECTION, {.correction = 1}},
        {AXF_OPTION_ORDER, {.order = AXF_ORDER_ANY}},
        {AXF_OPTION_EXACT, {.order = AXF_ORDER_EXACT}},
        {AXF_OPTION_KEEPDIMS, {.keepdims = 1}},
        {AXF_OPTION_ACCUMULATE, {.accumulate = 1}},
        {AXF_OPTION_SKIP_NAN, {.skip_nan = 1}},
        {AXF_OPTION_LAST_INDEX, {.last_index = 1}},
        {AXF_OPTION_EXCLUSIVE, {.exclusive = 1}},
        {AXF_OPTION_REVERSE, {.reverse = 1}},
    };
    EACH_ROW(row) {
        for (size_t at = 0; row->options && at < COUNT_OF(options); at++) {
            axf_options given = options[at].set;
            given.size = sizeof given;
            const bool is_refused = axf_status_of(run(row, T("(2,2) 1"), &given)) != AXF_OK &&
                                    strstr(axf_last_error(), "it takes no");
            CHECK(is_refused == !(row->options & options[at].bit));
        }
    }
}
