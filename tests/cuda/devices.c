#include "devices.h"

#include <stdlib.h>
#include <string.h>

axf_device *cpu, *gpu, *other_gpu;

int open_devices(void **state) {
    cpu = axf_device_open("cpu_ref");
    gpu = axf_device_open("cuda_emu:0");
    other_gpu = axf_device_open("cuda_emu:1");
    *state = axf_scope_begin();
    return axf_device_status(cpu) || axf_device_status(gpu) || axf_device_status(other_gpu);
}

int close_devices(void **state) {
    axf_scope_end(*state);
    axf_device_close(cpu);
    axf_device_close(gpu);
    axf_device_close(other_gpu);
    emulator_counts left = emulator_count();
    return left.live_allocations != 0 || left.live_streams != 0 || left.live_modules != 0;
}

void assert_ok(const axf_tensor *tensor) {
    if (axf_status_of(tensor) != AXF_OK)
        fail_msg("%s", axf_last_error());
}

void assert_fails(const axf_tensor *tensor, axf_status status, const char *words) {
    assert_int_equal(axf_status_of(tensor), status);
    if (!strstr(axf_last_error(), words))
        fail_msg("\"%s\" lacks \"%s\"", axf_last_error(), words);
}

void assert_same_bits(const axf_tensor *tensor, const axf_tensor *expected) {
    assert_ok(tensor);
    assert_ok(expected);
    axf_dtype dtype = axf_dtype_of(expected);
    assert_int_equal(axf_dtype_of(tensor), dtype);
    assert_int_equal(axf_size_of(tensor), axf_size_of(expected));
    size_t bytes = (size_t)axf_size_of(expected) * axf_dtype_size(dtype);
    char *both = test_malloc(2 * bytes);
    assert_int_equal(axf_to_data(tensor, dtype, both, bytes), AXF_OK);
    assert_int_equal(axf_to_data(expected, dtype, both + bytes, bytes), AXF_OK);
    assert_true(memcmp(both, both + bytes, bytes) == 0);
    test_free(both);
}

axf_tensor *noise(axf_device *device, axf_ints shape) {
    return axf_normal(device, AXF_FLOAT32, shape, 7);
}
