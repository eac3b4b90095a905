#include "host/device.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { MOST_STAGED_BYTES = 64 << 10, HUGE_PAGE_BYTES = 2 << 20 };

/* ---- Opening and closing, which the runtime does on one thread at a time ------------------------------- */

static axf_status create_context(device *self, const axf_host *host, const properties *of) {
    const cl_context_properties platform[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)of->platform, 0};
    cl_int error = CL_SUCCESS;
    *self = (device){.properties = of,
                     .context = cl.CreateContext(platform, 1, &of->id, NULL, NULL, &error),
                     .kernels = {.lock = PTHREAD_MUTEX_INITIALIZER, .building = PTHREAD_MUTEX_INITIALIZER},
                     .probing = PTHREAD_MUTEX_INITIALIZER};
    return driver_check(host, error, "create a context");
}

axf_status device_open(const axf_context *context, void **state) {
    static device devices[MOST_DEVICES];
    const axf_host *host = context->host;
    int32_t count = 0;
    axf_status status = driver_start(host, &count);
    if (status != AXF_OK)
        return status;
    device *self = *state = &devices[context->index];
    const properties *of = driver_device(context->index);
    if ((!self->context && (status = create_context(self, host, of)) != AXF_OK) ||
        (status = axf_read_compile_threshold(host, &self->compile_above)) != AXF_OK ||
        (status = queue_open(&self->queue, host, self->context, of->id)) != AXF_OK)
        return status;
    cl_int error = CL_SUCCESS;
    self->side_queue = cl.CreateCommandQueue(self->context, of->id, 0, &error);
    if (error != CL_SUCCESS)
        (void)queue_close(&self->queue);
    return driver_check(host, error, "create a queue");
}

void device_close(const axf_context *context) {
    device *self = device_of(context);
    if (driver_is_lost())
        return;
    (void)cl.ReleaseCommandQueue(self->side_queue);
    if (queue_close(&self->queue))
        return;
    /* After a failed command, OpenCL promises nothing of the context. */
    cache_clear(&self->kernels);
    (void)cl.ReleaseContext(self->context);
    self->context = NULL;
}

/* ---- Memory -------------------------------------------------------------------------------------------- */

/* Drivers put off an allocation until its first use, where running out would lose a task. */
static cl_int commit(const device *self, cl_mem buffer) {
    cl_event done = NULL;
    cl_int error = cl.EnqueueMigrateMemObjects(self->side_queue, 1, &buffer,
                                               CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 0, NULL, &done);
    if (error != CL_SUCCESS)
        return error;
    error = cl.WaitForEvents(1, &done);
    (void)cl.ReleaseEvent(done);
    return error;
}

static void CL_CALLBACK free_pages(cl_mem buffer, void *pages) {
    (void)buffer;
    free(pages);
}

/* A CPU's driver takes small pages, and then a large tensor costs more in faults and TLB misses than in arithmetic. */
static cl_mem create_on_huge_pages(const device *self, uint64_t bytes, cl_int *error) {
    void *pages = NULL;
    *error = CL_OUT_OF_HOST_MEMORY;
    if (posix_memalign(&pages, HUGE_PAGE_BYTES, bytes) != 0)
        return NULL;
    (void)madvise(pages, bytes, MADV_HUGEPAGE);
    cl_mem buffer =
        cl.CreateBuffer(self->context, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, bytes, pages, error);
    if (*error == CL_SUCCESS && (*error = cl.SetMemObjectDestructorCallback(buffer, free_pages, pages)))
        (void)cl.ReleaseMemObject(buffer);
    if (*error != CL_SUCCESS)
        free(pages);
    return buffer;
}

static axf_status create_buffer(const axf_context *context, uint64_t bytes, void **memory) {
    const device *self = device_of(context);
    cl_int error = CL_SUCCESS;
    cl_mem buffer = self->properties->is_cpu && bytes >= 2 * (uint64_t)HUGE_PAGE_BYTES
                        ? create_on_huge_pages(self, bytes, &error)
                        : cl.CreateBuffer(self->context, CL_MEM_READ_WRITE, bytes, NULL, &error);
    if (error == CL_SUCCESS && (error = commit(self, buffer)) != CL_SUCCESS)
        (void)cl.ReleaseMemObject(buffer);
    *memory = buffer;
    const axf_status status = driver_check(context->host, error, "get device memory");
    return error == CL_OUT_OF_RESOURCES || error == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
               ? AXF_ERROR_MEMORY
               : status;
}

axf_status memory_allocate(const axf_context *context, uint64_t bytes, void **memory) {
    device *self = device_of(context);
    const uint64_t at_once = self->properties->buffer_bytes, in_all = self->properties->global_bytes;
    bytes = bytes ? bytes : 1;
    axf_status status = driver_check_process(context->host);
    if (status != AXF_OK)
        return status;
    if (bytes > at_once)
        return context->host->fail(AXF_ERROR_MEMORY, "the device's largest buffer has %" PRIu64 " bytes",
                                   at_once);
    /* Some drivers promise more than they have, and fail a later task. */
    const uint64_t held = atomic_fetch_add(&self->allocated_bytes, bytes);
    status = held + bytes <= in_all
                 ? create_buffer(context, bytes, memory)
                 : context->host->fail(AXF_ERROR_MEMORY, "%" PRIu64 " of its %" PRIu64 " bytes are in use",
                                       held, in_all);
    if (status != AXF_OK)
        self->allocated_bytes -= bytes;
    return status;
}

static size_t size_of(cl_mem buffer) {
    size_t bytes = 0;
    (void)cl.GetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof bytes, &bytes, NULL);
    return bytes;
}

void memory_deallocate(const axf_context *context, void *memory) {
    if (driver_is_lost())
        return;
    device_of(context)->allocated_bytes -= size_of(memory);
    (void)cl.ReleaseMemObject(memory);
}

/* A small copy goes through memory of ours, so that the host need not wait for the work before it. */
axf_status memory_copy_in(const axf_context *context, void *memory, uint64_t offset, const void *host,
                          uint64_t bytes) {
    queue *own = &device_of(context)->queue;
    if (driver_is_lost() || bytes == 0)
        return driver_check_process(context->host);
    void *staged = bytes <= MOST_STAGED_BYTES ? malloc(bytes) : NULL;
    cl_int error = CL_SUCCESS;
    if (staged) {
        memcpy(staged, host, bytes);
        cl_event *done = queue_begin(own);
        error = cl.EnqueueWriteBuffer(own->native, memory, CL_FALSE, offset, bytes, staged, 0, NULL, done);
        error = queue_end(own, error, staged);
    } else {
        error = cl.EnqueueWriteBuffer(own->native, memory, CL_TRUE, offset, bytes, host, 0, NULL, NULL);
    }
    return driver_check(context->host, error, "copy to the device");
}

axf_status memory_copy_out(const axf_context *context, void *host, void *memory, uint64_t offset,
                           uint64_t bytes) {
    queue *own = &device_of(context)->queue;
    if (driver_is_lost())
        return driver_check_process(context->host);
    const cl_int error =
        bytes ? cl.EnqueueReadBuffer(own->native, memory, CL_TRUE, offset, bytes, host, 0, NULL, NULL) : 0;
    const axf_status status = queue_wait(own, context->host);
    return status == AXF_OK ? driver_check(context->host, error, "copy from the device") : status;
}

axf_status memory_import(const axf_context *context, void *pointer, uint64_t bytes, void **memory) {
    if (driver_is_lost())
        return driver_check_process(context->host);
    cl_context owner = NULL;
    (void)cl.GetMemObjectInfo(pointer, CL_MEM_CONTEXT, sizeof(cl_context), (void *)&owner, NULL);
    if (owner != device_of(context)->context)
        return context->host->fail(AXF_ERROR_ARGUMENT,
                                   "%p is no cl_mem of the context that the device's queue has", pointer);
    if (size_of(pointer) < bytes)
        return context->host->fail(AXF_ERROR_ARGUMENT, "the cl_mem %p has %zu bytes, and not %" PRIu64,
                                   pointer, size_of(pointer), bytes);
    *memory = pointer;
    return driver_check(context->host, cl.RetainMemObject(pointer), "retain a buffer");
}

void memory_forget(const axf_context *context, void *memory) {
    (void)context;
    if (!driver_is_lost())
        (void)cl.ReleaseMemObject(memory);
}
