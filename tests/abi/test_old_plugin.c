/* What release 1's plugin does with newer work: a new step or order falls back and is counted, and a fork is split. */
#include <axfold/kit/traits.h>
#include <axfold/layers.h>
#include <axfold/operations.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { COUNT = 200 };

static axf_device *old, *reference;

static axf_tensor *values_on(axf_device *device, axf_dtype dtype, int seed) {
    double values[COUNT];
    for (int i = 0; i < COUNT; i++)
        values[i] = (i * seed % 41 - 20) / 4.0;
    axf_tensor *made = axf_from_data(reference, AXF_FLOAT64, AXF_SHAPE(COUNT), values);
    return axf_to_device(axf_cast(made, dtype, NULL), device);
}

static void assert_same_bits(const axf_tensor *actual, const axf_tensor *expected, const char *what) {
    uint64_t bits[2][COUNT] = {0};
    if (axf_to_data(actual, axf_dtype_of(actual), bits[0], sizeof bits[0]) != AXF_OK ||
        axf_to_data(expected, axf_dtype_of(expected), bits[1], sizeof bits[1]) != AXF_OK)
        fail_msg("%s: %s", what, axf_last_error());
    assert_memory_equal(bits[0], bits[1], sizeof bits[0]);
}

static axf_tensor *run_step(const axf_operation *row, axf_device *device) {
    axf_dtype dtype = axf_step_is(row->step, AXF_INTEGERS_ONLY) ? AXF_INT32 : AXF_FLOAT32;
    axf_argument given[3];
    for (int32_t i = 0; i < row->input_count && i < 3; i++)
        given[i] = row->inputs[i].kind == AXF_INPUT_INTEGER
                       ? (axf_argument){.integer = 5}
                       : (axf_argument){.tensor = values_on(device, dtype, 3 + 4 * i)};
    return row->run(given, NULL);
}

static void each_newer_step_falls_back_once(void **state) {
    (void)state;
    int tried = 0;
    for (int32_t number = 0; axf_operation_at(number); number++) {
        const axf_operation *row = axf_operation_at(number);
        if (!row->step || axf_traits_of_step(row->step)->abi_minor == 0)
            continue;
        int64_t before = axf_device_fallbacks(old);
        axf_tensor *actual = run_step(row, old);
        assert_int_equal(axf_device_fallbacks(old) - before, 1);
        assert_same_bits(actual, run_step(row, reference), row->name);
        tried++;
    }
    assert_true(tried > AXF_BITWISE_RIGHT_SHIFT - AXF_POWI);
}

static axf_tensor *fused_layer(axf_device *device) {
    axf_tensor *weight = axf_reshape(values_on(device, AXF_FLOAT32, 7), AXF_SHAPE(1, COUNT));
    return axf_linear(values_on(device, AXF_FLOAT32, 3), weight, axf_ones(device, AXF_FLOAT32, AXF_SHAPE(1)),
                      NULL);
}

static void the_fused_order_falls_back_once(void **state) {
    (void)state;
    int64_t before = axf_device_fallbacks(old);
    assert_same_bits(fused_layer(old), fused_layer(reference), "linear");
    assert_int_equal(axf_device_fallbacks(old) - before, 1);
}

/* With y = x + 1, the sum of y * middle(y), and its gradient. */
static axf_tensor *forked_sum(axf_device *device, axf_op middle, axf_tensor **gradient) {
    axf_tensor *x = axf_trace(values_on(device, AXF_FLOAT32, 7));
    axf_tensor *sum =
        axf_sum(x, AXF_WITH(.map = AXF_MAP(AXF_STEP(AXF_ADD, .a = axf_scalar(1)), AXF_STEP(middle),
                                           AXF_STEP(AXF_MUL, .a_from = AXF_AFTER(1)))));
    assert_int_equal(axf_backward(sum), AXF_OK);
    *gradient = axf_grad(x);
    return sum;
}

static int64_t fallbacks_of_fork(axf_op middle) {
    int64_t before = axf_device_fallbacks(old);
    axf_tensor *actual = NULL, *expected = NULL;
    assert_same_bits(forked_sum(old, middle, &actual), forked_sum(reference, middle, &expected), "the sum");
    assert_same_bits(actual, expected, "the gradient");
    return axf_device_fallbacks(old) - before;
}

static void a_fork_stays_on_the_plugin_unless_it_has_a_newer_step(void **state) {
    (void)state;
    assert_int_equal(fallbacks_of_fork(AXF_TANH), 0);
    assert_true(fallbacks_of_fork(AXF_FLOOR) > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_newer_step_falls_back_once),
        cmocka_unit_test(the_fused_order_falls_back_once),
        cmocka_unit_test(a_fork_stays_on_the_plugin_unless_it_has_a_newer_step),
    };
    old = axf_device_open(SPY);
    reference = axf_device_open("cpu_ref");
    axf_scope *scope = axf_scope_begin();
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    axf_scope_end(scope);
    axf_device_close(old);
    axf_device_close(reference);
    return failed;
}
