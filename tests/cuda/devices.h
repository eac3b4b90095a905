/* The devices that each test gets afresh, inside a scope of its own. */
#ifndef TESTS_CUDA_DEVICES_H
#define TESTS_CUDA_DEVICES_H

#include <axfold/axfold.h>

#include <control.h>
#include <cuda_runtime_api.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>

#include <cmocka.h>

extern axf_device *cpu, *gpu, *other_gpu;

int open_devices(void **state);
/* Fails if any device memory, stream or compiled kernel is left. */
int close_devices(void **state);

#define DEVICE_TEST(name) cmocka_unit_test_setup_teardown(name, open_devices, close_devices)

void assert_ok(const axf_tensor *tensor);
void assert_fails(const axf_tensor *tensor, axf_status status, const char *words);
void assert_same_bits(const axf_tensor *tensor, const axf_tensor *expected);

/* The same float32 values on every device. */
axf_tensor *noise(axf_device *device, axf_ints shape);

#endif
