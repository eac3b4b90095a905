/* cpu_ref's kernels on a device with memory of its own and tiny slabs. Small tests on it take the runtime's paths
 * for a GPU, for large inputs and for a plugin that takes no fork and has no slots for indexing. */
#include <axfold/kit/check.h>

#include <stdlib.h>
#include <string.h>

enum { SLAB_BYTES = 8192 };

const axf_plugin *reference_entry(const axf_host *host);

static axf_status describe(const axf_context *context, axf_device_traits *traits) {
    static const char description[] = "cpu_ref with memory of its own";
    (void)context;
    memcpy(traits->description, description, sizeof description);
    traits->slab_bytes = SLAB_BYTES;
    return AXF_OK;
}

static axf_status supports(const axf_context *context, const axf_task *task) {
    return axf_task_is_known(context, task) && !axf_task_forks(task) ? AXF_OK : AXF_UNSUPPORTED;
}

static axf_status allocate(const axf_context *context, uint64_t bytes, void **memory) {
    *memory = malloc(bytes);
    return *memory ? AXF_OK : context->host->fail(AXF_ERROR_MEMORY, "the device is full");
}

static void deallocate(const axf_context *context, void *memory) {
    (void)context;
    free(memory);
}

static axf_status copy_in(const axf_context *context, void *memory, uint64_t offset, const void *host,
                          uint64_t bytes) {
    (void)context;
    memcpy((char *)memory + offset, host, bytes);
    return AXF_OK;
}

static axf_status copy_out(const axf_context *context, void *host, void *memory, uint64_t offset,
                           uint64_t bytes) {
    (void)context;
    memcpy(host, (const char *)memory + offset, bytes);
    return AXF_OK;
}

const axf_plugin *axf_plugin_entry(const axf_host *host) {
    static axf_plugin table;
    table = *reference_entry(host);
    table.describe = describe;
    table.supports = supports;
    table.allocate = allocate;
    table.deallocate = deallocate;
    table.copy_in = copy_in;
    table.copy_out = copy_out;
    table.nonzero = NULL;
    table.put = NULL;
    return &table;
}
