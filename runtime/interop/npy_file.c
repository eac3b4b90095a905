#include "interop/npy_file.h"

#include "core/dtype.h"
#include "core/error.h"
#include "core/shape.h"
#include "files/descriptors.h"
#include "files/other_formats.h"
#include "interop/free_memory.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    BUFFER_BYTES = 1 << 20,
    SURELY_FITS_BYTES = 4 << 20 /* asking the system takes about as long as reading this */
};

/* A quarter is to spare, as the pool rounds sizes up by that much. */
bool npy_fits_in_memory(size_t bytes, unsigned copies) {
    return bytes <= SURELY_FITS_BYTES || bytes + bytes / 4 <= free_memory("") / copies;
}

axf_status npy_no_memory(const npy_file *file, size_t bytes) {
    return fail(AXF_ERROR_MEMORY, "out of memory for %zu bytes while reading '%s'", bytes, file->path);
}

static axf_status unreadable(const npy_file *file, int error) {
    return fail(AXF_ERROR_IO, "cannot read '%s': %s", file->path, strerror(error));
}

static axf_status cut_short(const npy_file *file, size_t bytes) {
    return fail(AXF_ERROR_FORMAT, "'%s' is cut short: it has %zu of its %zu bytes of data", file->path, bytes,
                file->header.data_bytes);
}

static int read_bytes(const npy_file *file, void *bytes, size_t length, off_t place, size_t *count) {
    if (file->is_stream && file->read)
        return file->read(file->context, bytes, length, count);
    return descriptor_read(file->descriptor, bytes, length, file->is_stream ? AT_POSITION : place, count);
}

/* ---- Opening ------------------------------------------------------------------------------------------- */

static axf_status read_header(npy_file *file, off_t start) {
    unsigned char prefix[NPY_PREFIX_BYTES] = {0};
    size_t filled = 0;
    size_t more = 0;
    int error = read_bytes(file, prefix, sizeof prefix, start, &filled);
    if (error != 0)
        return unreadable(file, error);

    size_t length = npy_header_length(prefix, filled);
    unsigned char *bytes = malloc(length > sizeof prefix ? length : sizeof prefix);
    if (!bytes)
        return npy_no_memory(file, length);
    memcpy(bytes, prefix, sizeof prefix);
    error = read_bytes(file, bytes + filled, length - filled, start + (off_t)filled, &more);
    axf_status status =
        error ? unreadable(file, error) : npy_parse_header(bytes, filled + more, &file->header);
    if (error == 0 && status != AXF_OK)
        fail(status, "'%s' %s", file->path, file->header.problem);
    free(bytes);
    file->data_start = file->is_stream ? 0 : (size_t)start + file->header.data_offset;
    return status;
}

static axf_status begin_reading(npy_file *file) {
    struct stat facts;
    if (fstat(file->descriptor, &facts) != 0)
        return unreadable(file, errno);
    if (S_ISDIR(facts.st_mode) && is_zarr_store(file->descriptor))
        return fail(AXF_ERROR_FORMAT, "'%s' %s", file->path, zarr_problem);
    file->is_stream = !S_ISREG(facts.st_mode);
    if (file->is_stream)
        return read_header(file, AT_POSITION);
    off_t position = file->shares_position ? lseek(file->descriptor, 0, SEEK_CUR) : 0;
    if (position < 0)
        return unreadable(file, errno);
    if (position > 0 && position >= facts.st_size)
        return fail(AXF_ERROR_FORMAT, "'%s' is empty: it has been read to its end", file->path);
    return read_header(file, position);
}

/* Takes over a descriptor, or reports the errno of a -1. */
static axf_status begin_on(npy_file *file, int descriptor) {
    file->descriptor = descriptor;
    if (file->descriptor < 0)
        return unreadable(file, errno);
    axf_status status = begin_reading(file);
    if (status != AXF_OK)
        close(file->descriptor);
    return status;
}

axf_status npy_file_open(npy_file *file, const char *path) {
    *file = (npy_file){.path = path};
    if (!path)
        return fail(AXF_ERROR_ARGUMENT, "the path is NULL");
    return begin_on(file, descriptor_open(path));
}

axf_status npy_file_open_standard_input(npy_file *file) {
    *file = (npy_file){.path = "/dev/stdin", .shares_position = true};
    return begin_on(file, descriptor_duplicate(STDIN_FILENO));
}

axf_status npy_file_open_stream(npy_file *file, const char *name, axf_read_function *read, void *context) {
    *file = (npy_file){.path = name, .descriptor = -1, .read = read, .context = context, .is_stream = true};
    return read ? read_header(file, 0) : fail(AXF_ERROR_ARGUMENT, "the function that reads is NULL");
}

/* Gives the file a descriptor of its own for `bytes` of the caller's. */
static axf_status share_part(npy_file *file, int descriptor, int64_t offset, int64_t bytes) {
    if (offset < 0 || bytes < 0 || offset > INT64_MAX - bytes)
        return fail(AXF_ERROR_ARGUMENT, "%" PRId64 " bytes at offset %" PRId64 " are not within any file",
                    bytes, offset);
    struct stat kind;
    if (fstat(descriptor, &kind) == 0 && !S_ISREG(kind.st_mode))
        return fail(AXF_ERROR_IO, "'%s' is no regular file", file->path);
    file->descriptor = descriptor_duplicate(descriptor);
    return file->descriptor < 0 ? unreadable(file, errno) : AXF_OK;
}

axf_status npy_file_open_at(npy_file *file, const char *name, int descriptor, int64_t offset,
                            int64_t length) {
    *file = (npy_file){.path = name};
    axf_status status = share_part(file, descriptor, offset, length);
    if (status != AXF_OK)
        return status;
    const npy_header *header = &file->header;
    status = read_header(file, offset);
    if (status == AXF_OK && header->data_offset + header->data_bytes > (size_t)length)
        status =
            cut_short(file, (size_t)length > header->data_offset ? (size_t)length - header->data_offset : 0);
    if (status != AXF_OK)
        close(file->descriptor);
    return status;
}

axf_status npy_file_open_raw(npy_file *file, const char *name, int descriptor, int64_t offset,
                             const axf_npy_facts *facts) {
    axf_ints shape = {facts->shape, facts->rank};
    axf_status status = dtype_check(facts->dtype);
    if (status != AXF_OK || (status = shape_check(shape, dtype_bytes(facts->dtype))) != AXF_OK)
        return status;
    int64_t bytes = shape_size(shape) * dtype_bytes(facts->dtype);
    *file = (npy_file){.path = name,
                       .data_start = (size_t)offset,
                       .header = {.dtype = facts->dtype,
                                  .fortran_order = facts->fortran_order,
                                  .rank = facts->rank,
                                  .element_bytes = axf_dtype_size(facts->dtype),
                                  .data_bytes = (size_t)bytes}};
    memcpy(file->header.shape, facts->shape, sizeof facts->shape);
    return share_part(file, descriptor, offset, bytes);
}

void npy_file_close(npy_file *file) {
    if (file->descriptor >= 0)
        close(file->descriptor);
    free(file->drained);
}

/* ---- Streams ------------------------------------------------------------------------------------------- */

static axf_status read_exactly(const npy_file *file, void *to, size_t place, size_t bytes) {
    size_t count = 0;
    int error = read_bytes(file, to, bytes, (off_t)(file->data_start + place), &count);
    return error != 0 ? unreadable(file, error) : count < bytes ? cut_short(file, place + count) : AXF_OK;
}

/* The buffer grows as data arrives, so a pipe whose header promises too much costs no memory. */
static axf_status drain_to_memory(npy_file *file) {
    size_t total = file->header.data_bytes;
    size_t filled = 0;
    axf_status status;
    do {
        size_t wanted = filled > 0 ? 2 * filled : BUFFER_BYTES;
        wanted = wanted < total ? wanted : total;
        unsigned char *grown = realloc(file->drained, wanted > 0 ? wanted : file->header.element_bytes);
        if (!grown)
            return npy_no_memory(file, total);
        file->drained = grown;
        status = read_exactly(file, grown + filled, filled, wanted - filled);
        filled = wanted;
    } while (status == AXF_OK && filled < total);
    return status;
}

static axf_status drain_to_scratch(npy_file *file) {
    size_t total = file->header.data_bytes;
    spool copy = file->read ? spool_into(scratch_file(), file->read, file->context, total)
                            : descriptor_spool(file->descriptor, total);
    npy_file_close(file);
    file->descriptor = copy.descriptor;
    if (copy.write_error != 0)
        return fail(AXF_ERROR_IO, "the %zu bytes of '%s' fit neither in memory nor in '%s' (TMPDIR): %s",
                    total, file->path, scratch_folder(), strerror(copy.write_error));
    if (copy.read_error != 0)
        return copy.read_error == ENOMEM ? npy_no_memory(file, total) : unreadable(file, copy.read_error);
    return copy.count < total ? cut_short(file, copy.count) : AXF_OK;
}

axf_status npy_file_take(npy_file *file, unsigned copies) {
    if (file->is_stream) {
        axf_status status = npy_fits_in_memory(file->header.data_bytes, copies) ? drain_to_memory(file)
                                                                                : drain_to_scratch(file);
        file->is_stream = false;
        return status;
    }
    axf_status status = npy_file_check_size(file);
    if (status == AXF_OK && file->shares_position &&
        lseek(file->descriptor, (off_t)(file->data_start + file->header.data_bytes), SEEK_SET) < 0)
        return unreadable(file, errno);
    return status;
}

/* ---- Data ---------------------------------------------------------------------------------------------- */

axf_status npy_file_check_size(const npy_file *file) {
    struct stat facts;
    if (file->drained)
        return AXF_OK;
    if (fstat(file->descriptor, &facts) != 0)
        return unreadable(file, errno);
    size_t present = (size_t)facts.st_size > file->data_start ? (size_t)facts.st_size - file->data_start : 0;
    return present < file->header.data_bytes ? cut_short(file, present) : AXF_OK;
}

axf_status npy_file_read(const npy_file *file, void *to, size_t place, size_t bytes) {
    if (!file->drained)
        return read_exactly(file, to, place, bytes);
    memcpy(to, file->drained + place, bytes);
    return AXF_OK;
}
