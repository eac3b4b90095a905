/* An OpenCL library that passes calls on to the real one, and makes its device a lesser one. The plugin loads it through
 * AXFOLD_OPENCL_LIBRARY. The environment says what the device is:
 *
 *     SHIM_GPU=N            a GPU with work-groups of up to N items, 128·N bytes of local memory and 1,024 of arguments
 *     SHIM_KERNEL_ITEMS=N   each kernel allows only N of them
 *     SHIM_MEMORY=BYTES     it has that much, and its largest buffer is half of it
 *     SHIM_LACKS=ABILITY    subnormals, separate, fma, divide, sqrt or float64: kernels compute without it
 *     SHIM_PROBE_ONLY=1     only the probe does, so that PoCL has the other kernels in its cache
 *     SHIM_DENIES=ABILITY   the device does not report it. With float64, no kernel may name the type.
 *     SHIM_VERSION=TEXT     its CL_DEVICE_VERSION
 *
 * It refuses a launch beyond those limits, and a source that is not standard OpenCL C, as a driver would. */
#ifndef TESTS_OPENCL_SHIM_H
#define TESTS_OPENCL_SHIM_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

/* While one is not 0, that step fails with it. `running` is the status of each command that has been waited for. */
typedef struct shim_faults {
    cl_int committing, building, queueing, running;
} shim_faults;

__attribute__((visibility("default"))) shim_faults *shim_faults_now(void);

#endif
