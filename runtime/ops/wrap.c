#include "ops/wrap.h"

#include "backend/memory.h"
#include "backend/pointers.h"
#include "core/stamped.h"

#include <inttypes.h>

/* No memory is this large, and the margin keeps later arithmetic on offsets from overflowing. */
#define MOST_BYTES ((int64_t)1 << 60)

/* The memory to import. */
typedef struct region {
    void *start;
    int64_t offset; /* of the element at index 0 */
    int64_t bytes;
} region;

/* `found` comes with the caller's own pointer and offset. An element's size is a power of two. */
static axf_status find_region(const axf_device *device, region *found, axf_dtype dtype, axf_ints shape,
                              const int64_t *strides) {
    int64_t size = dtype_bytes(dtype);
    int64_t lowest = 0;
    int64_t highest = 0;
    if (!found->start)
        return fail(AXF_ERROR_ARGUMENT, "the data for shape %s is NULL", shape_text(shape).text);
    const int64_t most = MOST_BYTES >> __builtin_ctzll((uint64_t)size);
    bool is_in_reach = strides_reach(shape, strides, &lowest, &highest) && lowest >= -most && highest <= most;
    int64_t before = is_in_reach ? -lowest * size : 0;
    const int64_t alignment = dtype_bytes(dtype_part(dtype));
    bool fits_a_handle = (found->offset & (alignment - 1)) == 0 && before <= found->offset;
    pointer_kind kind = pointer_kind_of(device);
    if (kind == POINTERS_ARE_ADDRESSES || (kind == POINTERS_MAY_BE_EITHER && !fits_a_handle)) {
        uintptr_t first = (uintptr_t)found->start + (uintptr_t)found->offset;
        if ((first & (uintptr_t)(alignment - 1)) != 0)
            return fail(AXF_ERROR_ARGUMENT, "%s data at %p is not aligned to its size", axf_dtype_name(dtype),
                        (void *)first);
        is_in_reach = is_in_reach && (uintptr_t)before <= first;
        *found = (region){.start = (void *)(first - (uintptr_t)before), .offset = before};
    } else if ((found->offset & (alignment - 1)) != 0) {
        return fail(AXF_ERROR_ARGUMENT, "%s data at byte_offset %" PRId64 " is not aligned to its size",
                    axf_dtype_name(dtype), found->offset);
    } else if (!fits_a_handle) {
        return fail(AXF_ERROR_SHAPE,
                    "strides %s with shape %s start %" PRId64 " bytes before the memory of a handle of %s",
                    list_text(strides, shape.count).text, shape_text(shape).text, before - found->offset,
                    device->name);
    }
    if (!is_in_reach)
        return fail(AXF_ERROR_SHAPE, "strides %s with shape %s reach beyond any memory",
                    list_text(strides, shape.count).text, shape_text(shape).text);
    found->bytes = found->offset + (highest + 1) * size;
    return AXF_OK;
}

static axf_status check_arguments(axf_dtype dtype, axf_ints shape, uint64_t byte_offset,
                                  const axf_wrapping *given, axf_wrapping *how) {
    axf_status status = dtype_check(dtype);
    if (status == AXF_OK)
        status = shape_check(shape, dtype_bytes(dtype));
    if (status == AXF_OK && given)
        status = stamped_read("axf_wrapping", how, sizeof *how, given, given->size);
    if (status == AXF_OK && how->strides.count != (how->strides.items ? shape.count : 0))
        return fail(AXF_ERROR_SHAPE, "%lld strides do not fit a shape of rank %lld",
                    (long long)how->strides.count, (long long)shape.count);
    if (status == AXF_OK && byte_offset > MOST_BYTES)
        return fail(AXF_ERROR_ARGUMENT, "byte_offset %" PRIu64 " reaches beyond any memory", byte_offset);
    return status;
}

COLD static axf_tensor *refused(axf_status status) {
    return tensor_failed(fail_in("axf_wrap", status));
}

/* It makes no temporary and does no arithmetic on floats, so it needs no `call`. */
FLATTENED axf_tensor *wrap_at_offset(axf_device *device, axf_dtype dtype, axf_ints shape, void *data,
                                     uint64_t byte_offset, const axf_wrapping *wrapping) {
    if (device && device->status != AXF_OK)
        return tensor_failed(axf_device_status(device));
    axf_wrapping how = {0};
    axf_device *usual = NULL;
    axf_status status = device ? AXF_OK : device_resolve(&usual);
    device = device ? device : usual;
    if (status == AXF_OK)
        status = check_arguments(dtype, shape, byte_offset, wrapping, &how);
    if (status != AXF_OK)
        return refused(status);

    bool empty = shape_size(shape) == 0;
    const int64_t *strides = empty ? NULL : how.strides.items;
    int64_t packed[AXF_MAX_RANK];
    if (!strides) {
        strides_row_major(packed, shape, ~(axis_set)0);
        strides = packed;
    }
    region memory = {.start = data, .offset = empty ? 0 : (int64_t)byte_offset};
    storage *imported = NULL;
    status = empty ? AXF_OK : find_region(device, &memory, dtype, shape, strides);
    if (status == AXF_OK)
        status = memory_import(device, memory.start, (uint64_t)memory.bytes, &imported);
    if (status != AXF_OK)
        return refused(status);
    axf_tensor *tensor = tensor_holding(device, imported, memory.offset, dtype, shape, strides);
    if (tensor->status != AXF_OK)
        return refused(axf_status_of(tensor));
    tensor->read_only = how.read_only;
    imported->release = how.release;
    imported->context = how.context;
    return tensor;
}

axf_tensor *axf_wrap(axf_device *device, axf_dtype dtype, axf_ints shape, void *data,
                     const axf_wrapping *wrapping) {
    return wrap_at_offset(device, dtype, shape, data, 0, wrapping);
}
