#include "files/chunks.h"

#include "files/failure.h"

#include <stdlib.h>

enum { CHUNK_BYTES = 1 << 20 };

typedef struct reading {
    axf_dtype dtype;
    void *buffer;
    int64_t capacity; /* in elements */
    chunk_visitor visit;
    void *context;
} reading;

/* Each level of recursion takes one axis. A failed slice has size 0, and axf_to_data passes its error on. */
static axf_status read_part(const reading *job, const axf_tensor *part) {
    int64_t size = axf_size_of(part);
    if (size <= job->capacity) {
        axf_status status =
            axf_to_data(part, job->dtype, job->buffer, (size_t)size * axf_dtype_size(job->dtype));
        return status == AXF_OK ? job->visit(job->buffer, (size_t)size, job->context) : status;
    }
    const int64_t *shape = axf_shape_of(part).items;
    int64_t axis = 0;
    while (shape[axis] == 1)
        axis++;
    int64_t row_size = size / shape[axis];
    int64_t rows = row_size < job->capacity ? job->capacity / row_size : 1;

    axf_status status = AXF_OK;
    for (int64_t start = 0, stop; status == AXF_OK && start < shape[axis]; start = stop) {
        stop = shape[axis] - start > rows ? start + rows : shape[axis];
        axf_tensor *slice = axf_slice(part, axis, start, stop, 1);
        status = read_part(job, slice);
        axf_free(slice);
    }
    return status;
}

axf_status read_in_chunks(const char *caller, const axf_tensor *tensor, axf_dtype dtype, chunk_visitor visit,
                          void *context) {
    int64_t size = axf_size_of(tensor), most = CHUNK_BYTES / (int64_t)axf_dtype_size(dtype);
    if (size == 0)
        return AXF_OK;
    reading job = {dtype, NULL, size < most ? size : most, visit, context};
    size_t bytes = (size_t)job.capacity * axf_dtype_size(dtype);
    job.buffer = malloc(bytes);
    if (!job.buffer)
        return FAILURE(AXF_ERROR_MEMORY, "%s: out of memory for a buffer of %zu bytes", caller, bytes);
    axf_status status = read_part(&job, tensor);
    free(job.buffer);
    return status;
}
