/* Each refusal names its operation and the bad value, and writes nothing. */
#include "support/rows.h"

#include <string.h>

#define X T("(2,4) 1,2,3")
#define INTO(literal) .out = T(literal " 7")

TEST(bad_axes) {
    REFUSES(axf_sum(X, AXF_WITH(AXES(3), INTO("(2)"))), AXF_ERROR_AXIS,
            "axf_sum: axis 3 is out of range for shape (2, 4)");
    REFUSES(axf_max(X, AXF_WITH(AXES(1, -1), INTO("(2)"))), AXF_ERROR_AXIS,
            "axf_max: axis -1 is repeated in (1, -1), for shape (2, 4)");
    REFUSES(axf_sum(T("(2,0,4)"), AXF_WITH(AXES(-4))), AXF_ERROR_AXIS, "axis -4 is out of range");
    REFUSES(axf_sum(T("(2,0,4)"), AXF_WITH(AXES(0, -3))), AXF_ERROR_AXIS, "axis -3 is repeated");
    REFUSES(axf_var(T("1"), AXF_WITH(AXES(1))), AXF_ERROR_AXIS,
            "axf_var: axis 1 is out of range for shape ()");
    REFUSES(axf_mean(T("1"), AXF_WITH(AXES(0, -1))), AXF_ERROR_AXIS, "repeated");
    REFUSES(axf_softmax(X, AXF_WITH(AXES(INT64_MIN))), AXF_ERROR_AXIS, "axis -9223372036854775808");
    REFUSES(axf_sum(X, AXF_WITH(.axes = {NULL, 2})), AXF_ERROR_ARGUMENT, "has 2 items at NULL");
    REFUSES(axf_sum(X, AXF_WITH(.axes = {(int64_t[]){0}, -1})), AXF_ERROR_SHAPE, "has -1 items");
    REFUSES(axf_cumsum(X, NULL), AXF_ERROR_AXIS, "axf_cumsum: it needs an axis for shape (2, 4)");
    REFUSES(axf_cumprod(X, AXF_WITH(AXES(0, 1))), AXF_ERROR_AXIS, "it takes one axis, not (0, 1)");
    REFUSES(axf_cumsum(X, AXF_WITH(.axes = AXF_NO_AXES)), AXF_ERROR_AXIS, "it takes one axis, not ()");
    REFUSES(axf_broadcast(T("[1]"), AXF_SHAPE(2, 4), AXF_WITH(AXES(2))), AXF_ERROR_AXIS, "axis 2 is out");
}

TEST(shapes_that_do_not_fit) {
    REFUSES(axf_add(X, T("(3) 1"), AXF_WITH(INTO("(2,4)"))), AXF_ERROR_SHAPE,
            "axf_add: shapes (2, 4) and (3,) do not broadcast");
    REFUSES(axf_where(T("bool (2) 1"), S(1), X, NULL), AXF_ERROR_SHAPE, "axf_where: shapes (2,) and (2, 4)");
    REFUSES(axf_sum(X, AXF_WITH(AXES(0), INTO("(2)"))), AXF_ERROR_SHAPE,
            "axf_sum: out has shape (2,), and the result (4,)");
    REFUSES(axf_std(X, AXF_WITH(INTO("(1)"))), AXF_ERROR_SHAPE, "axf_std: out has shape (1,)");
    REFUSES(axf_logsumexp(X, AXF_WITH(INTO("(1)"))), AXF_ERROR_SHAPE, "axf_logsumexp: out has shape (1,)");
    REFUSES(axf_softmax(X, AXF_WITH(INTO("(4,2)"))), AXF_ERROR_SHAPE, "axf_softmax: out has shape (4, 2)");
    REFUSES(axf_vector_norm(X, 3, AXF_WITH(INTO("(1)"))), AXF_ERROR_SHAPE, "axf_vector_norm: out has");
    REFUSES(axf_neg(T("(4) 1"), AXF_WITH(INTO("(2,4)"))), AXF_ERROR_SHAPE, "axf_neg: out has shape (2, 4)");
    REFUSES(axf_sum(X, AXF_WITH(.where = T("bool (2) 1"))), AXF_ERROR_SHAPE,
            "where of shape (2,) does not broadcast to (2, 4)");
    REFUSES(axf_mean(X, AXF_WITH(.weights = T("(1,2,4) 1"))), AXF_ERROR_SHAPE, "weights of shape (1, 2, 4)");
    REFUSES(axf_sum(X, AXF_WITH(AXES(1), MAP(STEP(AXF_SUB, .a = T("(4) 1"), .operands = AXF_PER_GROUP)))),
            AXF_ERROR_SHAPE, "an operand of shape (4,) does not broadcast to (2,)");
    REFUSES(axf_accumulate(T("(4) 7"), AXF_ADD, X, NULL), AXF_ERROR_SHAPE,
            "axf_accumulate: x of shape (2, 4) does not broadcast to (4,)");
    REFUSES(axf_broadcast(T("(2,1) 1"), AXF_SHAPE(2, 4), AXF_WITH(AXES(1))), AXF_ERROR_SHAPE,
            "x has shape (2, 1), and these axes of (2, 4) need (2,)");
    REFUSES(axf_matmul(X, X, NULL), AXF_ERROR_SHAPE, "axf_matmul: shapes (2, 4) and (2, 4) do not multiply");
    REFUSES(axf_matmul(T("1"), X, NULL), AXF_ERROR_SHAPE, "shapes () and (2, 4)");
    REFUSES(axf_matmul(T("(2,1,1) 1"), T("(3,1,1) 1"), NULL), AXF_ERROR_SHAPE, "do not multiply");
}

TEST(shapes_that_no_tensor_has) {
    const int64_t huge = (int64_t)1 << 40;
    int64_t ones[AXF_MAX_RANK + 1];
    for (size_t axis = 0; axis < COUNT_OF(ones); axis++)
        ones[axis] = 1;
    REFUSES(axf_zeros(device, AXF_INT8, AXF_SHAPE(2, -1)), AXF_ERROR_SHAPE,
            "axf_zeros: shape (2, -1) has a negative length");
    REFUSES(axf_ones(device, AXF_INT8, (axf_ints){ones, COUNT_OF(ones)}), AXF_ERROR_SHAPE, "has 33 items");
    REFUSES(axf_empty(device, AXF_INT8, AXF_SHAPE(huge, huge)), AXF_ERROR_SHAPE, "is too large");
    REFUSES(axf_empty(device, AXF_INT8, AXF_SHAPE(huge, 0, huge)), AXF_ERROR_SHAPE, "is too large");
    REFUSES(axf_empty(device, AXF_FLOAT64, AXF_SHAPE(INT64_MAX / 4)), AXF_ERROR_SHAPE, "is too large");
    REFUSES(axf_empty(device, AXF_INT8, AXF_SHAPE(INT64_MAX)), AXF_ERROR_MEMORY, "9223372036854775807 bytes");
    REFUSES(axf_broadcast_to(T("1"), AXF_SHAPE(huge, huge)), AXF_ERROR_SHAPE, "is too large");
    REFUSES(axf_broadcast(T("1"), AXF_SHAPE(huge, huge), NULL), AXF_ERROR_SHAPE, "is too large");
    REFUSES(axf_segment_sum(X, T("int8 [0,0]"), INT64_MAX, NULL), AXF_ERROR_SHAPE, "is too large");
    axf_tensor *column = axf_broadcast_to(T("1"), AXF_SHAPE(huge, 1));
    axf_tensor *row = axf_transpose(column);
    FAILS(axf_add(column, row, NULL), AXF_ERROR_SHAPE, "is too large");
    FAILS(axf_matmul(column, row, NULL), AXF_ERROR_SHAPE, "too many products");
}

TEST(dtypes_that_do_not_fit) {
    REFUSES(axf_zeros(device, 0, AXF_SHAPE(1)), AXF_ERROR_DTYPE, "axf_zeros: 0 is not a dtype");
    REFUSES(axf_cast(X, 14, NULL), AXF_ERROR_DTYPE, "axf_cast: 14 is not a dtype");
    REFUSES(axf_sum(X, AXF_WITH(.dtype = -1)), AXF_ERROR_DTYPE, "-1 is not a dtype");
    REFUSES(axf_cast(X, AXF_INT8, AXF_WITH(INTO("(2,4)"))), AXF_ERROR_DTYPE,
            "out has dtype float32, not int8");
    REFUSES(axf_sum(X, AXF_WITH(INTO("int32"))), AXF_ERROR_DTYPE,
            "a result of float32 does not fit an out of int32");
    REFUSES(axf_copy(T("int8 1"), AXF_WITH(INTO("bool"))), AXF_ERROR_DTYPE, "does not fit an out of bool");
    REFUSES(axf_sum(X, AXF_WITH(.dtype = AXF_FLOAT16, INTO("float64"))), AXF_ERROR_DTYPE, "dtype float16");
    REFUSES(axf_sum(X, AXF_WITH(.dtype = AXF_BOOL)), AXF_ERROR_DTYPE, "a sum or product is no bool");
    REFUSES(axf_mean(X, AXF_WITH(.dtype = AXF_INT32)), AXF_ERROR_DTYPE, "it needs a float dtype, not int32");
    REFUSES(axf_exp(X, AXF_WITH(.dtype = AXF_INT32)), AXF_ERROR_DTYPE, "exp needs a float dtype, not int32");
    REFUSES(axf_prod(T("[2,nan]"), AXF_WITH(.dtype = AXF_INT64, .skip_nan = 1)), AXF_ERROR_DTYPE,
            "axf_prod: skip_nan finds no NaN once floats are converted to int64");
    REFUSES(axf_max(T("int16 [1]"), AXF_WITH(INTO("int8"))), AXF_ERROR_DTYPE,
            "int8 does not hold every result");
    REFUSES(axf_argmax(X, AXF_WITH(INTO("int32"))), AXF_ERROR_DTYPE, "int32 does not hold every result");
    REFUSES(axf_all(X, AXF_WITH(INTO("int8"))), AXF_ERROR_DTYPE, "out must be bool, not int8");
    REFUSES(axf_count_nonzero(X, AXF_WITH(INTO("float64"), .accumulate = 1)), AXF_ERROR_DTYPE, "not float64");
    REFUSES(axf_sum(X, AXF_WITH(.where = T("uint8 1"))), AXF_ERROR_DTYPE, "where must be bool, not uint8");
    REFUSES(axf_where(X, X, X, NULL), AXF_ERROR_DTYPE, "the condition must be bool, not float32");
    REFUSES(axf_neg(T("bool 1"), NULL), AXF_ERROR_DTYPE, "bool has no negative");
    REFUSES(axf_accumulate(T("bool 1"), AXF_SUB, T("bool 1"), NULL), AXF_ERROR_DTYPE, "bool has no negative");
    REFUSES(axf_accumulate(T("int8 1"), AXF_ADD, S(0.5), NULL), AXF_ERROR_DTYPE,
            "does not fit an out of int8");
    REFUSES(axf_accumulate(T("uint8 1"), AXF_MIN, T("int8 -1"), NULL), AXF_ERROR_DTYPE,
            "uint8 does not hold");
    REFUSES(axf_add(T("int8 1"), axf_scalar_int(128), NULL), AXF_ERROR_DTYPE,
            "int8 does not hold the scalar 128");
    REFUSES(axf_add(T("uint8 1"), axf_scalar_int(-1), NULL), AXF_ERROR_DTYPE, "does not hold the scalar -1");
    REFUSES(axf_accumulate(T("int8 1"), AXF_COPY, axf_scalar_int(300), NULL), AXF_ERROR_DTYPE,
            "the scalar 300");
    REFUSES(axf_normal(device, AXF_INT8, AXF_SHAPE(1), 0), AXF_ERROR_DTYPE, "axf_normal: it needs a float");
}

TEST(options_that_an_operation_cannot_honour) {
    REFUSES(axf_max(X, AXF_WITH(.weights = X, INTO(""))), AXF_ERROR_ARGUMENT, "axf_max: it takes no weights");
    REFUSES(axf_sum(X, AXF_WITH(.correction = 1)), AXF_ERROR_ARGUMENT, "axf_sum: it takes no correction");
    REFUSES(axf_sum(X, AXF_WITH(.ties = AXF_TIES_FIRST)), AXF_ERROR_ARGUMENT, "it takes no ties");
    REFUSES(axf_min(X, AXF_WITH(.last_index = 1)), AXF_ERROR_ARGUMENT, "it takes no last_index");
    REFUSES(axf_sum(X, AXF_WITH(.exclusive = 1)), AXF_ERROR_ARGUMENT, "it takes no exclusive");
    REFUSES(axf_prod(X, AXF_WITH(.reverse = 1)), AXF_ERROR_ARGUMENT, "it takes no reverse");
    REFUSES(axf_prod(X, AXF_WITH(.order = AXF_ORDER_EXACT)), AXF_ERROR_ARGUMENT, "it takes no exact order");
    REFUSES(axf_cumsum(X, AXF_WITH(.order = AXF_ORDER_ANY)), AXF_ERROR_ARGUMENT, "it takes no order");
    REFUSES(axf_softmax(X, AXF_WITH(.keepdims = 1)), AXF_ERROR_ARGUMENT, "it takes no keepdims");
    REFUSES(axf_var(X, AXF_WITH(.accumulate = 1, INTO(""))), AXF_ERROR_ARGUMENT, "it takes no accumulate");
    REFUSES(axf_argmax(X, AXF_WITH(.dtype = AXF_INT64)), AXF_ERROR_ARGUMENT, "it takes no dtype");
    REFUSES(axf_add(X, X, AXF_WITH(AXES(0))), AXF_ERROR_ARGUMENT, "axf_add: it takes no axes");
    REFUSES(axf_exp(X, AXF_WITH(.where = T("bool 1"))), AXF_ERROR_ARGUMENT, "it takes no where");
    REFUSES(axf_matmul(X, X, AXF_WITH(.skip_nan = 1)), AXF_ERROR_ARGUMENT, "it takes no skip_nan");
    REFUSES(axf_copy(X, AXF_WITH(MAP(STEP(AXF_ABS)))), AXF_ERROR_ARGUMENT, "it takes no map");
    REFUSES(axf_accumulate(X, AXF_ADD, X, AXF_WITH(INTO("(2,4)"))), AXF_ERROR_ARGUMENT, "it takes no out");
}

TEST(options_with_no_meaning) {
    REFUSES(axf_sum(X, AXF_WITH(.accumulate = 1)), AXF_ERROR_ARGUMENT, "accumulate needs out");
    REFUSES(axf_sum(X, AXF_WITH(.order = 4)), AXF_ERROR_ARGUMENT, "4 is not an order");
    REFUSES(axf_sum(X, AXF_WITH(.order = AXF_ORDER_FUSED)), AXF_ERROR_ARGUMENT, "it takes no fused order");
    REFUSES(axf_max(X, AXF_WITH(.ties = -1)), AXF_ERROR_ARGUMENT, "-1 is not a rule for ties");
    REFUSES(axf_var(X, AXF_WITH(.correction = NAN)), AXF_ERROR_ARGUMENT, "the correction is nan");
    REFUSES(axf_vector_norm(X, NAN, NULL), AXF_ERROR_ARGUMENT, "the order of the norm is NaN");
    REFUSES(axf_accumulate(X, AXF_DIV, X, NULL), AXF_ERROR_ARGUMENT, "operator 6 (div) is none of");
    REFUSES(axf_accumulate(X, 0, X, NULL), AXF_ERROR_ARGUMENT, "operator 0 (unknown)");
    REFUSES(axf_fold(T("[1]"), NULL, NULL, NULL), AXF_ERROR_ARGUMENT, "axf_fold: the function is NULL");
}

TEST(malformed_maps) {
    axf_step steps[AXF_MAX_MAP_STEPS + 1];
    for (size_t at = 0; at < COUNT_OF(steps); at++)
        steps[at] = (axf_step){.op = AXF_NEG};
    REFUSES(axf_apply(X, (axf_map){steps, 13, sizeof *steps}, NULL), AXF_ERROR_ARGUMENT, "12 steps, not 13");
    REFUSES(axf_apply(X, (axf_map){steps, -1, sizeof *steps}, NULL), AXF_ERROR_ARGUMENT, "not -1");
    REFUSES(axf_apply(X, (axf_map){NULL, 1, sizeof *steps}, NULL), AXF_ERROR_ARGUMENT, "1 steps at NULL");
    REFUSES(axf_apply(X, (axf_map){steps, 1, 0}, NULL), AXF_ERROR_ARGUMENT, "axf_step is given as 0");
    REFUSES(axf_sum(X, AXF_WITH(MAP(STEP(0)))), AXF_ERROR_ARGUMENT, "0 is not a step");
    REFUSES(axf_sum(X, AXF_WITH(MAP(STEP(999)))), AXF_ERROR_ARGUMENT, "999 is not a step");
    REFUSES(axf_sum(X, AXF_WITH(MAP(STEP(AXF_ADD)))), AXF_ERROR_ARGUMENT, "step add takes one operand");
    REFUSES(axf_sum(X, AXF_WITH(MAP(STEP(AXF_ABS, .a = X)))), AXF_ERROR_ARGUMENT,
            "step abs takes no operand");
    REFUSES(axf_sum(X, AXF_WITH(MAP(STEP(AXF_KEEP, .a = X)))), AXF_ERROR_ARGUMENT, "takes two operands");
    REFUSES(axf_sum(X, AXF_WITH(MAP(STEP(AXF_ADD, .a = X, .operands = AXF_POSITION)))), AXF_ERROR_ARGUMENT,
            "step add takes one operand");
    REFUSES(axf_sum(X, AXF_WITH(MAP(STEP(AXF_ADD, .a = X, .operands = 3)))), AXF_ERROR_ARGUMENT,
            "3 is no way");
}

TEST(options_of_another_size) {
    struct {
        axf_options known;
        int64_t newer;
    } longer;
    axf_options_init(&longer.known, sizeof longer);
    longer.known.keepdims = 1;
    HOLDS(axf_sum(T("[1,2]"), &longer.known), "[3]");
    longer.newer = 1;
    FAILS(axf_sum(T("[1,2]"), &longer.known), AXF_ERROR_ARGUMENT, "a field at byte 104");
    longer.known.size = offsetof(axf_options, keepdims);
    HOLDS(axf_sum(T("[1,2]"), &longer.known), "3");
    FAILS(axf_sum(T("[1,2]"), &(axf_options){0}), AXF_ERROR_ARGUMENT, "set it to sizeof(axf_options)");
}

TEST(absent_tensors_and_scalars_in_their_place) {
    REFUSES(axf_sum(NULL, AXF_WITH(INTO(""))), AXF_ERROR_ARGUMENT, "axf_sum: a tensor is NULL");
    REFUSES(axf_add(X, NULL, NULL), AXF_ERROR_ARGUMENT, "axf_add: a tensor is NULL");
    REFUSES(axf_where(T("bool 1"), X, NULL, NULL), AXF_ERROR_ARGUMENT, "axf_where: a tensor is NULL");
    REFUSES(axf_less(NULL, X, NULL), AXF_ERROR_ARGUMENT, "axf_less: a tensor is NULL");
    REFUSES(axf_accumulate(NULL, AXF_ADD, X, NULL), AXF_ERROR_ARGUMENT, "a tensor is NULL");
    REFUSES(axf_sum(S(1), NULL), AXF_ERROR_ARGUMENT, "a scalar is only an operand");
    REFUSES(axf_neg(T("1"), AXF_WITH(.out = S(1))), AXF_ERROR_ARGUMENT, "a scalar is only an operand");
    REFUSES(axf_from_data(device, AXF_INT8, AXF_SHAPE(1), NULL), AXF_ERROR_ARGUMENT, "shape (1,) is NULL");
    FAILS(axf_status_of(NULL), AXF_ERROR_ARGUMENT, "a tensor is NULL");
}

TEST(reading_refuses_what_does_not_fit) {
    double values[2] = {7, 7};
    FAILS(axf_item(X, values), AXF_ERROR_SHAPE, "axf_item: shape (2, 4) does not have one element");
    FAILS(axf_item(T("1"), NULL), AXF_ERROR_ARGUMENT, "NULL");
    FAILS(axf_to_data(T("(3) 1"), AXF_FLOAT64, values, sizeof values), AXF_ERROR_ARGUMENT,
          "axf_to_data: 3 elements of float64 do not fit in 16 bytes");
    FAILS(axf_to_data(T("1"), AXF_FLOAT64, NULL, 8), AXF_ERROR_ARGUMENT, "the data is NULL");
    FAILS(axf_to_data(T("1"), 0, values, 8), AXF_ERROR_DTYPE, "0 is not a dtype");
    CHECK(values[0] == 7 && values[1] == 7);
}

TEST(two_devices_do_not_mix) {
    axf_device *other = axf_device_open(device_is("cpu_ref") ? "ref_apart" : "cpu_ref");
    axf_tensor *there = axf_ones(other, AXF_FLOAT32, AXF_SHAPE(2, 4));
    REFUSES(axf_add(X, there, NULL), AXF_ERROR_DEVICE, "axf_add: the tensors are on two devices");
    REFUSES(axf_mean(X, AXF_WITH(.weights = there)), AXF_ERROR_DEVICE, axf_device_name(other));
    REFUSES(axf_copy(there, AXF_WITH(INTO("(2,4)"))), AXF_ERROR_DEVICE, axf_device_name(device));
    axf_device_close(other);
}

static void count_call(void *accumulator, const void *element, void *calls) {
    (void)accumulator;
    (void)element;
    ++*(int *)calls;
}

TEST(an_error_handle_passes_through_every_argument_unchanged) {
    axf_tensor *bad = axf_sum(X, AXF_WITH(AXES(5)));
    axf_tensor *x = T("(2,2) 1");
    axf_tensor *indices = T("int8 [0,1]");
    int calls = 0;
    const axf_tensor *const results[] = {
        axf_sum(bad, NULL),
        axf_sum(x, AXF_WITH(.out = bad)),
        axf_sum(x, AXF_WITH(.where = bad)),
        axf_mean(x, AXF_WITH(.weights = bad)),
        axf_var(x, AXF_WITH(.weights = bad)),
        axf_mean(bad, NULL),
        axf_max(x, AXF_WITH(MAP(STEP(AXF_ADD, .a = bad)))),
        axf_apply(x, AXF_MAP(STEP(AXF_KEEP, .a = x, .b = bad)), NULL),
        axf_argmin(bad, NULL),
        axf_all(bad, NULL),
        axf_any(bad, NULL),
        axf_count_nonzero(bad, NULL),
        axf_std(bad, NULL),
        axf_vector_norm(bad, 2, NULL),
        axf_logsumexp(bad, NULL),
        axf_softmax(bad, NULL),
        axf_log_softmax(x, AXF_WITH(.where = bad, .skip_nan = 1)),
        axf_fold(bad, count_call, &calls, NULL),
        axf_cumsum(bad, NULL),
        axf_scatter(bad, AXF_MIN, indices, 2, NULL),
        axf_segment_sum(x, bad, 2, NULL),
        axf_gather(bad, indices, NULL),
        axf_gather(x, bad, NULL),
        axf_matmul(x, bad, NULL),
        axf_add(bad, x, NULL),
        axf_pow(x, bad, NULL),
        axf_exp(bad, NULL),
        axf_equal(x, bad, NULL),
        axf_where(bad, x, x, NULL),
        axf_copy(bad, NULL),
        axf_cast(bad, AXF_INT8, NULL),
        axf_to_device(bad, device),
        axf_broadcast(bad, AXF_SHAPE(2), NULL),
        axf_accumulate(bad, AXF_ADD, x, NULL),
        axf_accumulate(x, AXF_ADD, bad, NULL),
        axf_reshape(bad, AXF_SHAPE(1)),
        axf_permute(bad, AXF_AXES(0)),
        axf_transpose(bad),
        axf_slice(bad, 0, 0, 1, 1),
        axf_flip(bad, AXF_AXES(0)),
        axf_broadcast_to(bad, AXF_SHAPE(1)),
        axf_trace(bad),
        axf_detach(bad),
        axf_grad(bad),
    };
    static const char message[] = "axf_sum: axis 5 is out of range for shape (2, 4)";
    for (size_t at = 0; at < COUNT_OF(results); at++) {
        set_context("result %zu", at);
        CHECK(axf_status_of(results[at]) == AXF_ERROR_AXIS && strcmp(axf_last_error(), message) == 0);
    }
    double value = 0;
    FAILS(axf_item(bad, &value), AXF_ERROR_AXIS, message);
    FAILS(axf_to_data(bad, AXF_FLOAT64, &value, sizeof value), AXF_ERROR_AXIS, message);
    FAILS(axf_backward(bad), AXF_ERROR_AXIS, message);
    FAILS(axf_backward_from(axf_trace(x), bad), AXF_ERROR_AXIS, message);
    FAILS(axf_clear_grad(bad), AXF_ERROR_AXIS, message);
    FAILS(axf_zeros(axf_device_of(bad), AXF_INT8, AXF_SHAPE(1)), AXF_ERROR_ARGUMENT, "device of a failed");
    CHECK(!axf_dtype_of(bad) && !axf_size_of(bad) && !axf_shape_of(bad).count && !axf_data_of(bad) && !calls);
    HOLDS(x, "(2,2) 1");
}

TEST_ONCE(a_failed_device_is_never_taken_for_the_default) {
    axf_device *missing = axf_device_open("no_such_plugin");
    FAILS(missing, AXF_ERROR_DEVICE, "no_such_plugin");
    FAILS(axf_ones(missing, AXF_FLOAT32, AXF_SHAPE(1)), AXF_ERROR_DEVICE, "no_such_plugin");
    FAILS(axf_to_device(T("1"), missing), AXF_ERROR_DEVICE, "no_such_plugin");
    FAILS(axf_device_synchronize(missing), AXF_ERROR_DEVICE, "no_such_plugin");
    FAILS(axf_device_trim(missing), AXF_ERROR_DEVICE, "no_such_plugin");
    CHECK(axf_device_name(missing) == NULL);
    axf_device_close(missing);
}
