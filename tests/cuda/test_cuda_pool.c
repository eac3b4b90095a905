/* The pool of an emulated GPU of 12 GiB. Its memory costs the host nothing until a kernel touches it. */
#include "devices.h"

#define MIB (INT64_C(1) << 20)
#define GIB (INT64_C(1) << 30)

static void use(int64_t bytes) {
    axf_tensor *block = axf_empty(gpu, AXF_UINT8, AXF_SHAPE(bytes));
    assert_ok(block);
    axf_free(block);
}

static int64_t unused_bytes(void) {
    size_t unused = 0, total = 0;
    assert_int_equal(cudaSetDevice(0), cudaSuccess);
    assert_int_equal(cudaMemGetInfo(&unused, &total), cudaSuccess);
    return (int64_t)unused;
}

static void a_loop_of_large_results_neither_allocates_nor_waits(void **state) {
    (void)state;
    emulator_counts before = emulator_count();
    for (int round = 0; round < 3; round++) {
        use(5 * GIB);
        use(2 * GIB + 100 * MIB);
        use(2 * GIB + 300 * MIB); /* in the same bin */
    }
    assert_int_equal(emulator_count().allocations - before.allocations, 3);
    assert_int_equal(emulator_count().waits, before.waits);
    assert_int_equal(axf_device_trim(gpu), AXF_OK);
    assert_int_equal(unused_bytes(), 12 * GIB);
}

static void cached_blocks_leave_an_eighth_to_others(void **state) {
    (void)state;
    void *foreign = NULL;
    assert_int_equal(cudaSetDevice(0), cudaSuccess);
    assert_int_equal(cudaMalloc(&foreign, 4 * GIB), cudaSuccess);
    for (int64_t bytes = 100 * MIB; bytes < 4 * GIB; bytes += bytes / 4) {
        use(bytes);
        assert_in_range(unused_bytes(), 12 * GIB / 8, 8 * GIB);
    }
    assert_int_equal(cudaFree(foreign), cudaSuccess);
}

static void a_result_may_take_nearly_all_that_is_free(void **state) {
    (void)state;
    void *foreign = NULL;
    use(3 * GIB);
    assert_int_equal(cudaSetDevice(0), cudaSuccess);
    assert_int_equal(cudaMalloc(&foreign, 3 * GIB), cudaSuccess);
    use(9 * GIB - 100 * MIB);
    assert_fails(axf_empty(gpu, AXF_UINT8, AXF_SHAPE(9 * GIB + 1)), AXF_ERROR_MEMORY, "out of memory");
    assert_int_equal(unused_bytes(), 9 * GIB);
    assert_int_equal(cudaFree(foreign), cudaSuccess);
}

static void the_pool_gives_way_when_an_allocation_fails(void **state) {
    (void)state;
    use(2 * GIB);
    emulator_arm(EMULATOR_FAIL_ALLOCATION, 0);
    use(GIB);
    assert_int_equal(unused_bytes(), 11 * GIB);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(a_loop_of_large_results_neither_allocates_nor_waits),
        DEVICE_TEST(cached_blocks_leave_an_eighth_to_others),
        DEVICE_TEST(a_result_may_take_nearly_all_that_is_free),
        DEVICE_TEST(the_pool_gives_way_when_an_allocation_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
