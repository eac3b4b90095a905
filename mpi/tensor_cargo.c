/* Tensors on their way between ranks. */
#include "relay.h"

#include <string.h>

typedef struct head {
    int64_t dtype;
    int64_t rank;
    int64_t shape[AXF_MAX_RANK];
} head;

static size_t size_of(const void *value) {
    return sizeof(head) + (size_t)axf_size_of(value) * axf_dtype_size(axf_dtype_of(value));
}

static axf_status write_tensor(const void *value, void *bytes, size_t size) {
    axf_ints shape = axf_shape_of(value);
    head first = {axf_dtype_of(value), shape.count, {0}};
    for (int64_t axis = 0; axis < shape.count; axis++)
        first.shape[axis] = shape.items[axis];
    memcpy(bytes, &first, sizeof first);
    return axf_to_data(value, axf_dtype_of(value), (char *)bytes + sizeof first, size - sizeof first);
}

static axf_status read_tensor(axf_device *device, const void *bytes, size_t size, void **value) {
    (void)size;
    head first;
    memcpy(&first, bytes, sizeof first);
    *value = axf_keep(axf_from_data(device, (axf_dtype)first.dtype, (axf_ints){first.shape, first.rank},
                                    (const char *)bytes + sizeof first));
    return axf_status_of(*value);
}

static void release(void *value) {
    axf_free(value);
}

static axf_status replace(void **value, axf_tensor *both) {
    axf_free(*value);
    return axf_status_of(*value = axf_keep(both));
}

static axf_status add(const cargo *kind, void **value, const void *other) {
    (void)kind;
    return replace(value, axf_add(*value, other, NULL));
}

static axf_status join(const cargo *kind, void **value, const void *other) {
    if (axf_dtype_of(*value) != axf_dtype_of(other))
        return refuse(AXF_ERROR_ARGUMENT, "the ranks disagree on the result's dtype: %s and %s",
                      axf_dtype_name(axf_dtype_of(*value)), axf_dtype_name(axf_dtype_of(other)));
    return replace(value, axf_concat(AXF_TENSORS(*value, other), AXF_WITH(.axes = {&kind->axis, 1})));
}

const cargo sum_cargo = {size_of, write_tensor, read_tensor, add, release, 0};

cargo joined_cargo(int64_t axis) {
    return (cargo){size_of, write_tensor, read_tensor, join, release, axis};
}
