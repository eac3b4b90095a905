#include "backend/memory.h"

#include "backend/host.h"
#include "backend/pointers.h"
#include "backend/versions.h"
#include "core/settings.h"
#include "core/small.h"

#include <string.h>

/* The elements of a small tensor on the host follow its storage in one block, from the next cache line. The
 * sanitizer would not see an overrun there. */
enum { LINE_BYTES = 64, INLINE_HEAD = sizeof(storage) + LINE_BYTES };

static bool is_inline(const axf_device *device, uint64_t bytes) {
    return bytes <= SMALL_BYTES - INLINE_HEAD && device_is_host(device) && !WITH_ADDRESS_SANITIZER &&
           !settings_get()->poison;
}

static storage *new_storage(axf_device *device, size_t block_bytes, uint64_t bytes,
                            void (*destroy)(storage *)) {
    storage *fresh = small_allocate(block_bytes);
    if (!fresh)
        return NULL;
    *fresh = (storage){.references = 1, .bytes = bytes, .destroy = destroy};
    if (!device_is_host(device)) {
        fresh->owner = device;
        device_retain(device);
    }
    return fresh;
}

static void free_storage(storage *ended) {
    if (ended->owner)
        axf_device_close(ended->owner);
    small_free(ended, sizeof *ended);
}

static void destroy_inline(storage *ended) {
    versions_forget(ended);
    small_free(ended, INLINE_HEAD + ended->bytes);
}

static void destroy_pooled(storage *ended) {
    versions_forget(ended);
    if (ended->memory)
        pool_release(device_pool(ended->owner), ended->memory, ended->bytes);
    free_storage(ended);
}

static void destroy_unpooled(storage *ended) {
    versions_forget(ended);
    pool_discard(device_pool(ended->owner), ended->memory);
    free_storage(ended);
}

/* Whether the owner's later work now follows the queue's. */
static bool hand_back(const storage *ended) {
    const axf_context *context = &ended->owner->context;
    if (!ended->has_owners_stream || !context->plugin->return_import)
        return false;
    axf_status status = context->plugin->return_import(context, ended->memory, ended->owners_stream);
    host_forget_reason();
    return status == AXF_OK;
}

static void destroy_imported(storage *ended) {
    versions_forget(ended);
    if (ended->owner && ended->memory) {
        const axf_context *context = &ended->owner->context;
        if (!hand_back(ended) && context->plugin->synchronize)
            context->plugin->synchronize(context);
        if (context->plugin->forget_import)
            context->plugin->forget_import(context, ended->memory);
    }
    if (ended->release)
        ended->release(ended->context);
    free_storage(ended);
}

static uintptr_t address_of(axf_device *device, void *memory) {
    const axf_context *context = &device->context;
    void *pointer = NULL;
    if (device_is_host(device))
        return (uintptr_t)memory;
    if (!context->plugin->export_pointer ||
        context->plugin->export_pointer(context, memory, &pointer) != AXF_OK)
        return 0;
    return pointer_as_address(device, pointer);
}

OUT_OF_LINE static axf_tensor *new_pooled(axf_device *device, axf_dtype dtype, axf_ints shape,
                                          uint64_t bytes) {
    storage *fresh = new_storage(device, sizeof *fresh, bytes, destroy_pooled);
    if (!fresh)
        return &tensor_out_of_memory;
    axf_status status = pool_acquire(device_pool(device), bytes, &fresh->memory);
    if (status != AXF_OK) {
        storage_release(fresh);
        return tensor_failed(status);
    }
    fresh->address = address_of(device, fresh->memory);
    return tensor_holding(device, fresh, 0, dtype, shape, NULL);
}

FLATTENED axf_tensor *memory_new_tensor(axf_device *device, axf_dtype dtype, axf_ints shape) {
    axf_status status = shape_check(shape, dtype_bytes(dtype));
    if (status != AXF_OK)
        return tensor_failed(status);
    uint64_t bytes = (uint64_t)(shape_size(shape) * dtype_bytes(dtype));
    if (!is_inline(device, bytes))
        return new_pooled(device, dtype, shape, bytes);
    storage *fresh = new_storage(device, INLINE_HEAD + bytes, bytes, destroy_inline);
    if (!fresh)
        return &tensor_out_of_memory;
    fresh->memory = (char *)(fresh + 1) + (-(uintptr_t)(fresh + 1) & (LINE_BYTES - 1));
    fresh->address = (uintptr_t)fresh->memory;
    return tensor_holding(device, fresh, 0, dtype, shape, NULL);
}

axf_status memory_import(axf_device *device, void *start, uint64_t bytes, storage **imported) {
    const axf_context *context = &device->context;
    if (!device_is_host(device) && !context->plugin->import_pointer)
        return fail(AXF_ERROR_DEVICE, "%s cannot use memory that it did not allocate", device->name);
    storage *fresh = new_storage(device, sizeof *fresh, bytes, destroy_imported);
    if (!fresh)
        return AXF_ERROR_MEMORY;
    void *memory = device_is_host(device) ? start : NULL;
    if (!device_is_host(device) && bytes > 0) {
        axf_status status =
            host_check(device->name, context->plugin->import_pointer(context, start, bytes, &memory));
        if (status != AXF_OK) {
            free_storage(fresh);
            return status;
        }
    }
    fresh->memory = memory;
    fresh->address = pointer_as_address(device, start);
    atomic_init(&fresh->marks, STORAGE_EXPOSED);
    *imported = fresh;
    return AXF_OK;
}

void memory_return_to_stream(storage *shared, void *stream) {
    pool_lock(); /* against the same call on a view */
    if (shared->destroy == destroy_imported) {
        shared->owners_stream = stream;
        shared->has_owners_stream = true;
    }
    pool_unlock();
}

/* The wait is queued now, not at reuse, so that it also comes before writes in place. It is the plugin's to make,
 * because the consumer's stream may be gone and wait_for_stream would then crash. With no wait the driver gets the
 * memory back, since it knows of every queue. */
void memory_end_loan(storage *lent) {
    const axf_context *context = lent->owner ? &lent->owner->context : NULL;
    if (context &&
        (!context->plugin->wait_for_consumers || context->plugin->wait_for_consumers(context) != AXF_OK)) {
        host_forget_reason();
        pool_lock(); /* against the end of another loan */
        if (lent->destroy == destroy_pooled)
            lent->destroy = destroy_unpooled;
        pool_unlock();
    }
    storage_release(lent);
}

axf_status memory_write(axf_device *device, void *memory, int64_t offset, const void *host, int64_t bytes) {
    const axf_context *context = &device->context;
    if (bytes == 0)
        return AXF_OK;
    if (!device_is_host(device))
        return host_check(device->name,
                          context->plugin->copy_in(context, memory, (uint64_t)offset, host, (uint64_t)bytes));
    memcpy((char *)memory + offset, host, (size_t)bytes);
    return AXF_OK;
}

axf_status memory_read(axf_device *device, void *host, void *memory, int64_t offset, int64_t bytes) {
    const axf_context *context = &device->context;
    if (bytes == 0)
        return AXF_OK;
    if (!device_is_host(device))
        return host_check(device->name, context->plugin->copy_out(context, host, memory, (uint64_t)offset,
                                                                  (uint64_t)bytes));
    memmove(host, (const char *)memory + offset, (size_t)bytes);
    return AXF_OK;
}
