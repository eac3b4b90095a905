/* One device. Its context and kernels outlive `close`, so that opening it again compiles nothing. */
#ifndef OPENCL_DEVICE_H
#define OPENCL_DEVICE_H

#include "host/cache.h"
#include "host/queue.h"

typedef struct device {
    const properties *properties;
    cl_context context;
    queue queue;
    cl_command_queue side_queue; /* for what the host waits for, but need not wait for the work */
    _Atomic uint64_t allocated_bytes;
    uint64_t compile_above;
    cache kernels;

    pthread_mutex_t probing;
    _Atomic bool is_probed;
    uint32_t abilities;
} device;

static inline device *device_of(const axf_context *context) {
    return context->state;
}

axf_status device_open(const axf_context *context, void **state);
void device_close(const axf_context *context);

/* The slots for memory. A handle is the cl_mem itself. */
axf_status memory_allocate(const axf_context *context, uint64_t bytes, void **memory);
void memory_deallocate(const axf_context *context, void *memory);
axf_status memory_copy_in(const axf_context *context, void *memory, uint64_t offset, const void *host,
                          uint64_t bytes);
axf_status memory_copy_out(const axf_context *context, void *host, void *memory, uint64_t offset,
                           uint64_t bytes);
axf_status memory_import(const axf_context *context, void *pointer, uint64_t bytes, void **memory);
void memory_forget(const axf_context *context, void *memory);

#endif
