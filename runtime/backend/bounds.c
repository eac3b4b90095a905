#include "backend/bounds.h"

#include "backend/pool.h"
#include "core/dtype.h"

#include <axfold/kit/convert.h>

#include <string.h>

/* Reading more would slow a copy to the device by more than one wait costs. */
enum { MOST_UPLOADED_ELEMENTS = 1 << 16 };

/* Wrapped memory is always exposed. */
static bool is_private(const storage *shared) {
    return shared && shared->owner && !(shared->marks & STORAGE_EXPOSED);
}

/* The pools' lock guards a bound and its version. */
uint64_t bound_of(const axf_tensor *indices) {
    const storage *shared = indices->storage;
    if (!is_private(shared))
        return 0;
    pool_lock();
    uint64_t bound = shared->bound_version == shared->version ? shared->bound : 0;
    pool_unlock();
    return bound;
}

static bool may_have_bound(const axf_tensor *indices) {
    return indices && indices->status == AXF_OK && is_private(indices->storage) &&
           dtype_is_integer(indices->dtype) && tensor_is_row_major(indices) &&
           (uint64_t)(shape_size(indices->shape) * dtype_bytes(indices->dtype)) == indices->storage->bytes;
}

void bound_note(const axf_tensor *indices, uint64_t bound, unsigned long version) {
    /* A value that the dtype does not hold may have wrapped to a negative one. */
    if (bound == 0 || !may_have_bound(indices) ||
        !dtype_holds(indices->dtype, AXF_UINT64, axf_value_u64(bound - 1)))
        return;
    pool_lock();
    indices->storage->bound = bound;
    indices->storage->bound_version = version;
    pool_unlock();
}

void bound_note_fresh(const axf_tensor *indices, uint64_t bound) {
    bound_note(indices, bound, 0);
}

void bound_note_upload(const axf_tensor *indices, const void *host) {
    if (!may_have_bound(indices) || shape_size(indices->shape) > MOST_UPLOADED_ELEMENTS)
        return;
    size_t size = (size_t)dtype_bytes(indices->dtype);
    uint64_t highest = 0;
    for (size_t at = 0; at < indices->storage->bytes; at += size) {
        axf_value element = {0};
        memcpy(&element, (const char *)host + at, size);
        /* As a uint64, a negative value is one that the dtype does not hold. */
        uint64_t value = axf_load(indices->dtype, &element, AXF_UINT64).u64;
        highest = value > highest ? value : highest;
    }
    bound_note_fresh(indices, highest + 1);
}
