/* The OpenCL library, which is opened on first use, and the devices that it has. */
#ifndef OPENCL_DRIVER_H
#define OPENCL_DRIVER_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <axfold/plugin.h>

#include <stdbool.h>

/* clang-format off */
#define DRIVER_FUNCTIONS(X) \
    X(GetPlatformIDs) X(GetDeviceIDs) X(GetDeviceInfo) X(CreateContext) X(ReleaseContext) \
    X(CreateCommandQueue) X(GetCommandQueueInfo) X(RetainCommandQueue) X(ReleaseCommandQueue) X(Flush) X(Finish) \
    X(CreateBuffer) X(GetMemObjectInfo) X(RetainMemObject) X(ReleaseMemObject) X(EnqueueMigrateMemObjects) \
    X(SetMemObjectDestructorCallback) \
    X(EnqueueReadBuffer) X(EnqueueWriteBuffer) X(EnqueueMarkerWithWaitList) X(EnqueueBarrierWithWaitList) \
    X(WaitForEvents) X(GetEventInfo) X(ReleaseEvent) \
    X(CreateProgramWithSource) X(BuildProgram) X(GetProgramBuildInfo) X(ReleaseProgram) \
    X(CreateKernel) X(GetKernelWorkGroupInfo) X(SetKernelArg) X(ReleaseKernel) X(EnqueueNDRangeKernel)
/* clang-format on */

/* cl.Finish is the library's clFinish, and so on. They are set once driver_start has succeeded. */
extern struct driver_functions {
#define DRIVER_FIELD(name) __typeof__(&cl##name) name; /* NOLINT(bugprone-macro-parentheses) */
    DRIVER_FUNCTIONS(DRIVER_FIELD)
#undef DRIVER_FIELD
} cl;

enum { MOST_DEVICES = 32, MOST_ARGUMENT_BYTES = 1024 };

/* What a device reports of itself. */
typedef struct properties {
    cl_platform_id platform;
    cl_device_id id;
    char name[256];
    bool is_cpu, shares_host_memory;
    cl_uint compute_units, vector_floats;
    size_t group_size;
    cl_ulong local_bytes, global_bytes, buffer_bytes;
    cl_device_fp_config float32, float64;
} properties;

/* Finds the devices, once. With none, or in a forked child, it fails with the reason. */
axf_status driver_start(const axf_host *host, int32_t *count);

const properties *driver_device(int32_t index);

/* Whether this process was forked after the driver had started. Its threads are then gone, and any call may hang. */
bool driver_is_lost(void);

/* Fails if it is. */
axf_status driver_check_process(const axf_host *host);

/* AXF_OK for CL_SUCCESS. Else it fails with "could not `action`" and the error's name. */
axf_status driver_check(const axf_host *host, cl_int error, const char *action);

#endif
