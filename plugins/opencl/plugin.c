/* The plugin's table. docs/opencl.md has a map of the rest. */
#include "host/abilities.h"
#include "kernels/kernels.h"

#include <axfold/kit/check.h>

enum { DLPACK_OPENCL = 4, LARGEST_GROUP = 256 };

/* ---- Kernels ------------------------------------------------------------------------------------------- */

static axf_status run_kernel(const request *from, const axf_task *task) {
    switch (task->kernel) {
    case AXF_KERNEL_REDUCE:
    case AXF_KERNEL_MATMUL: return run_reduce(from, task);
    case AXF_KERNEL_SCAN: return run_scan(from, task);
    case AXF_KERNEL_SCATTER: return run_scatter(from, task);
    case AXF_KERNEL_SORT: return run_sort(from, task);
    default: return run_map(from, task);
    }
}

/* A kernel that takes many registers or much local memory may allow fewer items than the device does. */
static axf_status run_task(const axf_context *context, const axf_task *task) {
    if (!axf_task_is_known(context, task))
        return AXF_UNSUPPORTED;
    axf_status status = driver_check_process(context->host);
    if (status != AXF_OK || (status = check_abilities(context, task)) != AXF_OK)
        return status;
    for (request from = {context, LARGEST_GROUP}; from.group_limit > 0; from.group_limit /= 2)
        if ((size_t)from.group_limit <= device_of(context)->properties->group_size &&
            (status = run_kernel(&from, task)) != GROUP_TOO_LARGE)
            return status;
    return context->host->fail(AXF_ERROR_DEVICE, "no work-group of the kernel fits the device");
}

/* ---- Devices ------------------------------------------------------------------------------------------- */

static axf_status count_devices(const axf_context *context, int32_t *count) {
    return driver_start(context->host, count);
}

static axf_status describe(const axf_context *context, axf_device_traits *about) {
    int32_t count = 0;
    const axf_status status = driver_start(context->host, &count);
    if (status != AXF_OK)
        return status;
    const properties *of = driver_device(context->index);
    char lacks[200];
    name_abilities(lacks, sizeof lacks, ALL_ABILITIES & ~reported_abilities(of));
    about->dlpack_type = DLPACK_OPENCL;
    if (about->size >= offsetof(axf_device_traits, memory_bytes) + sizeof about->memory_bytes)
        about->memory_bytes = of->shares_host_memory ? 0 : of->global_bytes;
    if (snprintf(about->description, sizeof about->description, "%.48s, %u compute units%s%s", of->name,
                 of->compute_units, *lacks ? "; lacks " : "", lacks) < 0)
        about->description[0] = '\0';
    return AXF_OK;
}

static axf_status export_pointer(const axf_context *context, void *memory, void **pointer) {
    (void)context;
    *pointer = memory;
    return AXF_OK;
}

/* ---- The queue. A native stream is a cl_command_queue. ------------------------------------------------- */

/* The call's status, unless the driver is lost. */
#define IF_RUNNING(context, call) (driver_is_lost() ? driver_check_process((context)->host) : (call))

static axf_status synchronize(const axf_context *context) {
    return IF_RUNNING(context, queue_wait(&device_of(context)->queue, context->host));
}

static axf_status native_stream(const axf_context *context, void **stream) {
    *stream = device_of(context)->queue.native;
    return driver_check_process(context->host);
}

static axf_status wait_for_stream(const axf_context *context, void *stream) {
    return IF_RUNNING(context, queue_follow(&device_of(context)->queue, context->host, stream));
}

static axf_status signal_stream(const axf_context *context, void *stream) {
    return IF_RUNNING(context, queue_precede(&device_of(context)->queue, context->host, stream));
}

static axf_status wait_for_consumers(const axf_context *context) {
    return IF_RUNNING(context, queue_follow_consumers(&device_of(context)->queue, context->host));
}

const axf_plugin *axf_plugin_entry(const axf_host *host) {
    (void)host;
    static const axf_plugin table = {AXF_PLUGIN_HEADER_FOR(1),
                                     .description = "OpenCL devices",
                                     .broadcast = run_task,
                                     .accumulate = run_task,
                                     .reduce = run_task,
                                     .scan = run_task,
                                     .scatter = run_task,
                                     .gather = run_task,
                                     .matmul = run_task,
                                     .sort = run_task,
                                     .count_devices = count_devices,
                                     .describe = describe,
                                     .open = device_open,
                                     .close = device_close,
                                     .allocate = memory_allocate,
                                     .deallocate = memory_deallocate,
                                     .copy_in = memory_copy_in,
                                     .copy_out = memory_copy_out,
                                     .import_pointer = memory_import,
                                     .forget_import = memory_forget,
                                     .export_pointer = export_pointer,
                                     .synchronize = synchronize,
                                     .native_stream = native_stream,
                                     .wait_for_stream = wait_for_stream,
                                     .signal_stream = signal_stream,
                                     .wait_for_consumers = wait_for_consumers};
    return &table;
}
