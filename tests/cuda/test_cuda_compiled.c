/* The kernels that a device keeps loaded. CMake has every task compiled, by the host's compiler. */
#include "devices.h"

#include <host_nvrtc.h>

#include <locale.h>
#include <pthread.h>
#include <stdlib.h>

enum { LENGTH = 100, MOST_LOADED = 8 };

static int compilations;
static int (*while_compiling)(void);

static int count_compilation(void) {
    compilations++;
    return while_compiling ? while_compiling() : 0;
}

/* With no kernel, so that each call below needs exactly one. */
static axf_tensor *ramp(axf_device *device) {
    float values[LENGTH];
    for (int at = 0; at < LENGTH; at++)
        values[at] = (float)at / 8 - 5;
    return axf_from_data(device, AXF_FLOAT32, AXF_SHAPE(LENGTH), values);
}

static int start(void **state) {
    compilations = 0;
    while_compiling = NULL;
    host_nvrtc_set_hook(count_compilation);
    return open_devices(state);
}

static void assert_negates(axf_device *device) {
    assert_same_bits(axf_neg(ramp(device), NULL), axf_neg(ramp(cpu), NULL));
}

static void each_device_loads_a_kernel_once(void **state) {
    (void)state;
    for (int round = 0; round < 2; round++) {
        assert_negates(gpu);
        assert_negates(other_gpu);
    }
    assert_int_equal(compilations, 2);
    assert_int_equal(emulator_count().live_modules, 2);
}

static int refuse(void) {
    return 1;
}

static void a_failed_compilation_is_not_tried_again(void **state) {
    (void)state;
    while_compiling = refuse;
    assert_negates(gpu);
    assert_negates(gpu);
    assert_int_equal(compilations, 1);
    assert_int_equal(emulator_count().live_modules, 0);
}

static locale_t compilers_locale;

static int change_locale(void) {
    (void)uselocale(compilers_locale);
    return refuse();
}

static void a_compiler_cannot_change_the_threads_locale(void **state) {
    (void)state;
    compilers_locale = newlocale(LC_ALL_MASK, "C", NULL);
    assert_non_null(compilers_locale);
    while_compiling = change_locale;
    assert_negates(gpu);
    assert_int_equal(compilations, 1);
    assert_ptr_equal(uselocale(LC_GLOBAL_LOCALE), LC_GLOBAL_LOCALE);
    freelocale(compilers_locale);
}

static void a_kernel_that_found_no_room_is_loaded_later(void **state) {
    (void)state;
    emulator_arm(EMULATOR_FAIL_MODULE, 0);
    assert_negates(gpu);
    assert_int_equal(emulator_count().live_modules, 0);
    assert_negates(gpu);
    assert_int_equal(emulator_count().live_modules, 1);
}

static void a_refused_launch_is_an_error(void **state) {
    (void)state;
    emulator_arm(EMULATOR_FAIL_LAUNCH, 0);
    assert_fails(axf_neg(ramp(gpu), NULL), AXF_ERROR_DEVICE, "launch a kernel");
    assert_negates(gpu);
    assert_int_equal(compilations, 1);
}

/* Kernels that failed take places too, and are quick to make. */
static void the_least_recent_kernel_is_unloaded_after_it_has_run(void **state) {
    (void)state;
    axf_tensor *(*const others[MOST_LOADED])(const axf_tensor *, const axf_options *) = {
        axf_square, axf_sqrt, axf_exp, axf_log, axf_tanh, axf_floor, axf_ceil, axf_sign};
    axf_tensor *x = ramp(gpu);
    assert_ok(axf_abs(x, NULL));
    axf_tensor *queued = axf_neg(x, NULL);
    while_compiling = refuse;
    for (int at = 0; at < MOST_LOADED; at++) {
        assert_ok(axf_abs(x, NULL));
        assert_ok(others[at](x, NULL));
    }
    assert_int_equal(compilations, 2 + MOST_LOADED);
    assert_int_equal(emulator_count().live_modules, 1);
    assert_same_bits(queued, axf_neg(ramp(cpu), NULL));
}

static axf_tensor *shared_input, *same_task, *other_task;

static void *make_calls(void *unused) {
    same_task = axf_neg(shared_input, NULL);
    other_task = axf_abs(shared_input, NULL);
    return unused;
}

static int wait_for_other_calls(void) {
    pthread_t thread;
    while_compiling = NULL;
    return pthread_create(&thread, NULL, make_calls, NULL) || pthread_join(thread, NULL);
}

/* If a compilation held them up, this would hang. */
static void other_threads_go_on_during_a_compilation(void **state) {
    (void)state;
    shared_input = ramp(gpu);
    while_compiling = wait_for_other_calls;
    assert_negates(gpu);
    assert_same_bits(same_task, axf_neg(ramp(cpu), NULL));
    assert_same_bits(other_task, axf_abs(ramp(cpu), NULL));
    assert_int_equal(compilations, 2);
    assert_int_equal(emulator_count().live_modules, 2);
    axf_free(same_task);
    axf_free(other_task);
}

#define COMPILED_TEST(name) cmocka_unit_test_setup_teardown(name, start, close_devices)

int main(void) {
    const struct CMUnitTest tests[] = {
        COMPILED_TEST(each_device_loads_a_kernel_once),
        COMPILED_TEST(a_failed_compilation_is_not_tried_again),
        COMPILED_TEST(a_compiler_cannot_change_the_threads_locale),
        COMPILED_TEST(a_kernel_that_found_no_room_is_loaded_later),
        COMPILED_TEST(a_refused_launch_is_an_error),
        COMPILED_TEST(the_least_recent_kernel_is_unloaded_after_it_has_run),
        COMPILED_TEST(other_threads_go_on_during_a_compilation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
