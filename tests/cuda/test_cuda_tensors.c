/* Tensors on emulated GPUs, through the public API. */
#include "devices.h"

#include <axfold/dlpack.h>

#include <math.h>
#include <pthread.h>

static axf_tensor *floats(axf_device *device, axf_ints shape, const float *values) {
    return axf_from_data(device, AXF_FLOAT32, shape, values);
}

#define LIST(device, ...)                                                                                    \
    floats(device, AXF_SHAPE(sizeof((float[]){__VA_ARGS__}) / sizeof(float)), (float[]){__VA_ARGS__})

static void the_worked_cases_of_the_contract(void **state) {
    (void)state;
    axf_tensor *lopsided = LIST(gpu, 0x1p24F, 1, 1, 1, 1, 1, 1);
    assert_same_bits(axf_sum(lopsided, NULL), LIST(cpu, 16777220.0F));
    assert_same_bits(axf_sum(lopsided, AXF_WITH(.order = AXF_ORDER_EXACT)), LIST(cpu, 16777222.0F));
    assert_same_bits(axf_prod(LIST(gpu, 0x1p100F, 0x1p100F, 0x1p-100F, 0x1p-100F), NULL), LIST(cpu, 1));
    assert_same_bits(axf_var(LIST(gpu, 4733, 4733, 4734, 4734), NULL), LIST(cpu, 0.25F));
    assert_same_bits(axf_vector_norm(LIST(gpu, 0x3p-100F, 0x4p-100F), 2, NULL), LIST(cpu, 0x5p-100F));
    assert_same_bits(axf_min(LIST(gpu, 0.0F, -0.0F), NULL), LIST(cpu, -0.0F));
    assert_same_bits(axf_log_softmax(LIST(gpu, 20, 0), NULL), axf_log_softmax(LIST(cpu, 20, 0), NULL));

    axf_tensor *with_zero = axf_trace(LIST(gpu, 5, 0, 7));
    assert_int_equal(axf_backward(axf_prod(with_zero, NULL)), AXF_OK);
    assert_same_bits(axf_grad(with_zero), LIST(cpu, 0, 35, 0));
}

/* The README's example, with x on one device and each of its two steps on another. */
static axf_tensor *gradient_across(axf_device *home, axf_device *first, axf_device *second) {
    axf_tensor *x = axf_trace(floats(home, AXF_SHAPE(2, 3), (float[]){1, 1, 2, 3, -2, 2}));
    axf_tensor *lowest = axf_min(axf_to_device(x, first), AXF_WITH(.axes = AXF_AXES(0)));
    assert_int_equal(axf_backward(axf_mean(axf_exp(axf_to_device(lowest, second), NULL), NULL)), AXF_OK);
    assert_ptr_equal(axf_device_of(axf_grad(x)), home);
    return axf_grad(x);
}

static void gradients_follow_moves_back(void **state) {
    (void)state;
    axf_tensor *expected = gradient_across(cpu, cpu, cpu);
    assert_same_bits(gradient_across(gpu, gpu, gpu), expected);
    assert_same_bits(gradient_across(cpu, gpu, cpu), expected);
    assert_same_bits(gradient_across(gpu, cpu, other_gpu), expected);
    assert_same_bits(gradient_across(cpu, gpu, other_gpu), expected);
}

static void a_strided_view_moves_both_ways(void **state) {
    (void)state;
    axf_tensor *view = axf_slice(axf_transpose(noise(cpu, AXF_SHAPE(1500, 401))), 0, 400, 0, -2);
    axf_tensor *moved = axf_transpose(axf_to_device(view, gpu));
    assert_same_bits(axf_to_device(moved, other_gpu), axf_transpose(view));
}

static void mixing_devices_names_both(void **state) {
    (void)state;
    axf_tensor *here = LIST(gpu, 1, 2);
    const struct {
        axf_tensor *result;
        const char *other;
    } calls[] = {
        {axf_add(here, LIST(cpu, 1, 2), NULL), "cpu_ref"},
        {axf_matmul(here, LIST(other_gpu, 1, 2), NULL), "cuda_emu:1"},
        {axf_sum(here, AXF_WITH(.weights = LIST(other_gpu, 1, 2))), "cuda_emu:1"},
        {axf_cumsum(here, AXF_WITH(.out = LIST(cpu, 1, 2))), "cpu_ref"},
    };
    for (size_t at = 0; at < sizeof calls / sizeof *calls; at++) {
        assert_fails(calls[at].result, AXF_ERROR_DEVICE, "cuda_emu:0");
        assert_fails(calls[at].result, AXF_ERROR_DEVICE, calls[at].other);
    }
}

static void descend(axf_tensor *weights, const axf_tensor *inputs) {
    axf_scope *scope = axf_scope_begin();
    axf_tensor *traced = axf_trace(weights);
    axf_tensor *scores = axf_add(axf_matmul(inputs, traced, NULL), LIST(axf_device_of(weights), 0.5F), NULL);
    axf_tensor *spread = axf_var(axf_softmax(scores, AXF_WITH(.axes = AXF_AXES(1))), NULL);
    assert_int_equal(
        axf_backward(axf_add(spread, axf_max(axf_cumsum(scores, AXF_WITH(.axes = AXF_AXES(0))), NULL), NULL)),
        AXF_OK);
    assert_ok(axf_accumulate(weights, AXF_SUB, axf_grad(traced), NULL));
    axf_scope_end(scope);
}

static void a_steady_loop_neither_waits_nor_allocates(void **state) {
    (void)state;
    axf_tensor *weights = noise(gpu, AXF_SHAPE(20, 10)), *inputs = noise(gpu, AXF_SHAPE(300, 20));
    axf_tensor *expected = noise(cpu, AXF_SHAPE(20, 10));
    descend(weights, inputs);
    emulator_counts before = emulator_count();
    for (int step = 0; step < 3; step++)
        descend(weights, inputs);
    emulator_counts after = emulator_count();
    assert_true(after.launches > before.launches);
    assert_int_equal(after.waits, before.waits);
    assert_int_equal(after.allocations, before.allocations);
    for (int step = 0; step < 4; step++)
        descend(expected, noise(cpu, AXF_SHAPE(300, 20)));
    assert_same_bits(weights, expected);
}

static void host_data_may_change_as_soon_as_it_is_sent(void **state) {
    (void)state;
    enum { SMALL = 200000, LARGE = 300000, COPIES = 12 }; /* the small ones fill the staging buffer twice */
    static float values[LARGE];
    axf_tensor *sent[COPIES];
    for (int copy = 0; copy < COPIES; copy++) {
        values[0] = (float)copy;
        sent[copy] = floats(gpu, AXF_SHAPE(copy == COPIES - 1 ? LARGE : SMALL), values);
    }
    values[0] = -1;
    for (int copy = 0; copy < COPIES; copy++)
        assert_same_bits(axf_slice(sent[copy], 0, 0, 1, 1), LIST(cpu, (float)copy));
}

static void the_callers_current_device_stays(void **state) {
    (void)state;
    int current = -1;
    assert_int_equal(cudaSetDevice(1), cudaSuccess);
    assert_same_bits(noise(gpu, AXF_SHAPE(9)), noise(cpu, AXF_SHAPE(9)));
    assert_int_equal(cudaGetDevice(&current), cudaSuccess);
    assert_int_equal(current, 1);
}

static void *work_on_the_other_gpu(void *current) {
    axf_tensor *values = noise(other_gpu, AXF_SHAPE(9));
    bool worked = axf_status_of(values) == AXF_OK;
    axf_free(values);
    return worked && cudaGetDevice(current) == cudaSuccess ? current : NULL;
}

/* Otherwise another library's "cuda" would mean the last GPU that axfold used. */
static void a_thread_that_chose_no_device_still_has_the_first(void **state) {
    (void)state;
    int current = -1;
    pthread_t thread;
    void *worked = NULL;
    assert_int_equal(pthread_create(&thread, NULL, work_on_the_other_gpu, &current), 0);
    assert_int_equal(pthread_join(thread, &worked), 0);
    assert_non_null(worked);
    assert_int_equal(current, 0);
}

static void foreign_memory_and_streams_work_in_order(void **state) {
    (void)state;
    float values[] = {1, 2, 3};
    void *memory = NULL;
    cudaStream_t stream = NULL;
    assert_int_equal(cudaSetDevice(0), cudaSuccess);
    assert_int_equal(cudaMalloc(&memory, sizeof values), cudaSuccess);
    assert_int_equal(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
    assert_fails(axf_wrap(gpu, AXF_FLOAT32, AXF_SHAPE(3), values, NULL), AXF_ERROR_ARGUMENT,
                 "not memory of GPU 0");
    assert_fails(axf_wrap(gpu, AXF_FLOAT32, AXF_SHAPE(4), memory, NULL), AXF_ERROR_ARGUMENT, "16 bytes");
    assert_fails(axf_wrap(other_gpu, AXF_FLOAT32, AXF_SHAPE(3), memory, NULL), AXF_ERROR_ARGUMENT, "GPU 1");

    axf_scope *scope = axf_scope_begin();
    axf_tensor *wrapped = axf_wrap(gpu, AXF_FLOAT32, AXF_SHAPE(3), memory, NULL);
    cudaMemcpyAsync(memory, values, sizeof values, cudaMemcpyHostToDevice, stream);
    assert_int_equal(axf_device_wait_for_stream(gpu, stream), AXF_OK);
    assert_same_bits(axf_sum(wrapped, NULL), LIST(cpu, 6));
    assert_ok(axf_accumulate(wrapped, AXF_MUL, axf_scalar(2), NULL));
    assert_int_equal(axf_device_signal_stream(gpu, stream), AXF_OK);
    cudaMemcpyAsync(values, memory, sizeof values, cudaMemcpyDeviceToHost, stream);
    assert_int_equal(cudaStreamSynchronize(stream), cudaSuccess);
    assert_memory_equal(values, ((float[]){2, 4, 6}), sizeof values);
    axf_scope_end(scope);
    cudaStreamDestroy(stream);
    cudaFree(memory);
}

/* Whole numbers, so that every order gives the same sums; and an infinity that makes a NaN. */
static axf_tensor *product_on(axf_device *device, axf_order order) {
    axf_tensor *a = axf_reshape(axf_arange(device, AXF_FLOAT32, 0, 200, 1), AXF_SHAPE(10, 20));
    axf_tensor *b = axf_where(axf_equal(a, axf_scalar(0), NULL), axf_scalar(INFINITY), a, NULL);
    return axf_matmul(a, axf_transpose(b), AXF_WITH(.order = order));
}

static void cublas_takes_only_any_order_and_may_be_missing(void **state) {
    (void)state;
    axf_tensor *expected = product_on(cpu, AXF_ORDER_TREE);
    int64_t before = emulator_count().cublas_calls;
    assert_same_bits(product_on(gpu, AXF_ORDER_TREE), expected);
    emulator_set_cublas(0);
    assert_same_bits(product_on(other_gpu, AXF_ORDER_ANY), expected);
    emulator_set_cublas(1);
    assert_int_equal(emulator_count().cublas_calls, before);
    assert_same_bits(product_on(gpu, AXF_ORDER_ANY), expected);
    assert_int_equal(emulator_count().cublas_calls, before + 1);
}

/* Three tiles for two blocks, and six pieces of the depth for the levels that a thread's stack does not hold. */
static axf_tensor *deep_product_on(axf_device *device, axf_order order, int64_t depth) {
    axf_tensor *a = axf_normal(cpu, AXF_FLOAT64, AXF_SHAPE(8, depth), 1);
    axf_tensor *b = axf_normal(cpu, AXF_FLOAT64, AXF_SHAPE(depth, 129), 2);
    return axf_matmul(axf_to_device(a, device), axf_to_device(b, device), AXF_WITH(.order = order));
}

static void products_deeper_than_a_threads_stack_keep_their_bits(void **state) {
    (void)state;
    assert_same_bits(deep_product_on(gpu, AXF_ORDER_TREE, 5200), deep_product_on(cpu, AXF_ORDER_TREE, 5200));
    assert_same_bits(deep_product_on(gpu, AXF_ORDER_FUSED, 8400),
                     deep_product_on(cpu, AXF_ORDER_FUSED, 8400));
}

/* Seven values wait at once, and later ones take the places of the first. */
static axf_tensor *many_forks_on(axf_device *device) {
    axf_step steps[AXF_MAX_MAP_STEPS];
    for (int32_t at = 0; at < 7; at++)
        steps[at] = (axf_step){.op = AXF_ADD, .a = axf_scalar(at + 1)};
    static const int32_t named[5][2] = {{1, 7}, {6, 2}, {3, 5}, {8, 4}, {9, 10}};
    for (int32_t at = 0; at < 5; at++)
        steps[7 + at] =
            (axf_step){.op = AXF_FMA, .a_from = AXF_AFTER(named[at][0]), .b_from = AXF_AFTER(named[at][1])};
    return axf_apply(noise(device, AXF_SHAPE(50)), (axf_map){steps, AXF_MAX_MAP_STEPS, sizeof *steps}, NULL);
}

static void every_fork_keeps_its_own_value(void **state) {
    (void)state;
    assert_same_bits(many_forks_on(gpu), many_forks_on(cpu));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(the_worked_cases_of_the_contract),
        DEVICE_TEST(gradients_follow_moves_back),
        DEVICE_TEST(a_strided_view_moves_both_ways),
        DEVICE_TEST(mixing_devices_names_both),
        DEVICE_TEST(a_steady_loop_neither_waits_nor_allocates),
        DEVICE_TEST(host_data_may_change_as_soon_as_it_is_sent),
        DEVICE_TEST(the_callers_current_device_stays),
        DEVICE_TEST(a_thread_that_chose_no_device_still_has_the_first),
        DEVICE_TEST(foreign_memory_and_streams_work_in_order),
        DEVICE_TEST(cublas_takes_only_any_order_and_may_be_missing),
        DEVICE_TEST(products_deeper_than_a_threads_stack_keep_their_bits),
        DEVICE_TEST(every_fork_keeps_its_own_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
