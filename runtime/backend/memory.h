/* Storage on a device, and bytes in and out of it. */
#ifndef AXFOLD_BACKEND_MEMORY_H
#define AXFOLD_BACKEND_MEMORY_H

#include "backend/device.h"
#include "core/tensor.h"

/* A row-major tensor on fresh memory, or an error handle. The dtype may be a state. */
axf_tensor *memory_new_tensor(axf_device *device, axf_dtype dtype, axf_ints shape);

/* Storage, with one reference, on `bytes` of the caller's memory. Set its `release` once nothing can fail. */
axf_status memory_import(axf_device *device, void *start, uint64_t bytes, storage **imported);

/* As axf_return_to_stream. */
void memory_return_to_stream(storage *shared, void *stream);

/* Releases the reference of another library, whose own queue may still hold work on the memory. */
void memory_end_loan(storage *lent);

/* Both follow queue order, and are done with `host` when they return. */
axf_status memory_write(axf_device *device, void *memory, int64_t offset, const void *host, int64_t bytes);
axf_status memory_read(axf_device *device, void *host, void *memory, int64_t offset, int64_t bytes);

#endif
