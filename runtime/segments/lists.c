#include "segments/lists.h"

#include "backend/device.h"

#include <inttypes.h>

/* A list starts with its size, and its items on the next cache line. */
enum { HEAD_BYTES = 64 };

void *list_new(call *self, int64_t count, size_t item_bytes) {
    if ((uint64_t)count > (INT64_MAX / 2) / item_bytes)
        call_refuse(self, AXF_ERROR_MEMORY, "out of memory for a list of %" PRId64 " items", count);
    const uint64_t bytes = HEAD_BYTES + (uint64_t)count * item_bytes;
    void *head = NULL;
    if (!call_ok(self) || !call_check(self, pool_acquire(device_pool(NULL), bytes, &head)))
        return NULL;
    *(uint64_t *)head = bytes;
    return (char *)head + HEAD_BYTES;
}

void *list_of_zeros(call *self, int64_t count, size_t item_bytes) {
    void *list = list_new(self, count, item_bytes);
    return list ? memset(list, 0, (size_t)count * item_bytes) : NULL;
}

void list_free(void *list) {
    if (!list)
        return;
    void *head = (char *)list - HEAD_BYTES;
    pool_release(device_pool(NULL), head, *(uint64_t *)head);
}

const axf_tensor *list_on_device(call *self, const int64_t *list, int64_t count) {
    if (!call_ok(self))
        return &tensor_out_of_memory;
    const axf_ints shape = {&count, 1};
    return call_take(self, device_is_host(self->device)
                               ? axf_wrap(self->device, AXF_INT64, shape, (void *)list, NULL)
                               : axf_from_data(self->device, AXF_INT64, shape, list));
}

int64_t *list_from_tensor(call *self, const axf_tensor *given, const char *what, int64_t count,
                          int64_t limit) {
    if (!call_tensor(self, given))
        return NULL;
    if (!dtype_is_integer(given->dtype))
        call_refuse(self, AXF_ERROR_DTYPE, "each %s must be an integer, not %s", what,
                    axf_dtype_name(given->dtype));
    if (!shape_equal(given->shape, (axf_ints){&count, 1}))
        call_refuse(self, AXF_ERROR_SHAPE, "%ss of shape %s are given, where (%" PRId64 ",) is needed", what,
                    shape_text(given->shape).text, count);
    int64_t *list = list_new(self, count, sizeof *list);
    if (list && call_check(self, axf_to_data(given, AXF_INT64, list, (size_t)count * sizeof *list))) {
        int64_t at = 0;
        while (at < count && (uint64_t)list[at] < (uint64_t)limit)
            at++;
        if (at == count)
            return list;
        const bool negative = dtype_is_signed(given->dtype) && list[at] < 0;
        call_refuse(self, AXF_ERROR_INDEX, "%s %s%" PRIu64 " is out of range for length %" PRId64, what,
                    negative ? "-" : "", negative ? -(uint64_t)list[at] : (uint64_t)list[at], limit);
    }
    list_free(list);
    return NULL;
}
