#include "safetensors_file.h"

#include "files/other_formats.h"
#include "messages.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The error handle for when there is no memory for another. It alone has no anchor. */
static axf_safetensors no_memory = {.descriptor = -1};

static axf_status cut_short(const axf_safetensors *file, int64_t present, const char *part, int64_t end) {
    return FAILURE(AXF_ERROR_FORMAT,
                   "'%s' is cut short: it has %" PRId64 " bytes, and its %s ends at byte %" PRId64,
                   file->path, present, part, end);
}

/* ---- The header ---------------------------------------------------------------------------------------- */

/* What a file is whose start is no length of a header, or NULL. */
static const char *kind_of(const unsigned char *start, size_t count) {
    if (starts_as_safetensors(start, count))
        return NULL;
    if (start[0] == '{')
        return "JSON text: if it is the index of a sharded model, open the files that it names";
    return kind_of_contents(start, count);
}

/* The format has no signature, but text and other formats start with far too great a length. */
static axf_status refuse_start(const axf_safetensors *file, const unsigned char *start, size_t count,
                               uint64_t length) {
    const char *kind = kind_of(start, count);
    if (kind)
        return FAILURE(AXF_ERROR_FORMAT, "'%s' is not a safetensors file: it is %s", file->path, kind);
    if (count < LENGTH_BYTES)
        return cut_short(file, (int64_t)count, "header's length", LENGTH_BYTES);
    return FAILURE(
        AXF_ERROR_FORMAT,
        "'%s' is not a safetensors file, or its header is too long: it starts with a length of %" PRIu64
        " bytes, and the limit is %d",
        file->path, length, AXF_SAFETENSORS_MAX_HEADER);
}

static axf_status read_length(const axf_safetensors *file, size_t *length) {
    unsigned char start[2 * LENGTH_BYTES] = {0};
    size_t count = 0, more = 0;
    int error = descriptor_read(file->descriptor, start, LENGTH_BYTES, AT_POSITION, &count);
    memcpy(length, start, LENGTH_BYTES);
    if (error == 0 && count == LENGTH_BYTES && *length <= AXF_SAFETENSORS_MAX_HEADER)
        return AXF_OK;
    if (error == 0)
        error = descriptor_read(file->descriptor, start + count, sizeof start - count, AT_POSITION, &more);
    return error ? unreadable(file->path, error) : refuse_start(file, start, count + more, *length);
}

static axf_status read_header(axf_safetensors *file) {
    size_t length = 0, count = 0;
    axf_status status = read_length(file, &length);
    if (status != AXF_OK)
        return status;
    int64_t end = LENGTH_BYTES + (int64_t)length;
    if (S_ISREG(file->opened.st_mode) && file->opened.st_size < end)
        return cut_short(file, file->opened.st_size, "header", end);
    file->text = malloc(length + 1);
    int error =
        file->text ? descriptor_read(file->descriptor, file->text, length, AT_POSITION, &count) : ENOMEM;
    if (error != 0)
        return unreadable(file->path, error);
    if (count < length)
        return cut_short(file, LENGTH_BYTES + (int64_t)count, "header", end);
    status = header_parse(&file->header, file->text, length);
    if (status == AXF_ERROR_MEMORY)
        return unreadable(file->path, ENOMEM);
    return status == AXF_OK
               ? AXF_OK
               : FAILURE(status, "'%s' is not a valid safetensors file: %s", file->path, axf_last_error());
}

/* ---- The data ------------------------------------------------------------------------------------------ */

/* Tensors are asked for in any order, and a stream has only one. It is left just past the data. */
static axf_status spool_data(axf_safetensors *file) {
    spool copy =
        descriptor_spool(file->descriptor, (size_t)(file->header.data_end - file->header.data_start));
    close(file->descriptor);
    file->descriptor = copy.descriptor;
    file->skipped = file->header.data_start;
    if (copy.write_error != 0)
        return unspooled(file->path, copy.write_error);
    if (copy.read_error != 0)
        return unreadable(file->path, copy.read_error);
    return fstat(file->descriptor, &file->opened) == 0 ? AXF_OK : unreadable(file->path, errno);
}

static axf_status read_contents(axf_safetensors *file) {
    file->descriptor = descriptor_open(file->path);
    if (file->descriptor < 0 || fstat(file->descriptor, &file->opened) != 0)
        return unreadable(file->path, errno);
    axf_status status = read_header(file);
    if (status == AXF_OK && !S_ISREG(file->opened.st_mode))
        status = spool_data(file);
    int64_t present = file->skipped + file->opened.st_size, end = file->header.data_end;
    if (status != AXF_OK || present == end)
        return status;
    if (present < end)
        return cut_short(file, present, "last tensor", end);
    return FAILURE(AXF_ERROR_FORMAT,
                   "'%s' is not a valid safetensors file: its last %" PRId64 " bytes belong to no tensor",
                   file->path, present - end);
}

/* ---- The handle ---------------------------------------------------------------------------------------- */

static void release(axf_safetensors *file) {
    if (file->descriptor >= 0)
        close(file->descriptor);
    header_free(&file->header);
    free(file->text);
    free(file->path);
    axf_free(file->anchor);
}

static axf_safetensors *open_file(const char *caller, axf_device *device, const char *path, bool map) {
    axf_safetensors *file = malloc(sizeof *file);
    if (!file) {
        axf_safetensors_status(&no_memory);
        return &no_memory;
    }
    *file = (axf_safetensors){
        .anchor = axf_keep(axf_empty(device, AXF_BOOL, AXF_SHAPE(0))), .maps = map, .descriptor = -1};
    if (axf_status_of(file->anchor) != AXF_OK)
        return file;
    file->path = path ? strdup(path) : NULL;
    axf_status status = !path         ? FAILURE(AXF_ERROR_ARGUMENT, "the path is NULL")
                        : !file->path ? FAILURE(AXF_ERROR_MEMORY, "out of memory")
                                      : read_contents(file);
    if (status != AXF_OK) {
        axf_tensor *error = axf_keep(axf_error(status, "%s: %s", caller, axf_last_error()));
        release(file);
        *file = (axf_safetensors){.anchor = error, .descriptor = -1};
    }
    return file;
}

axf_safetensors *axf_safetensors_open(axf_device *device, const char *path) {
    return open_file(__func__, device, path, false);
}

axf_safetensors *axf_safetensors_map(axf_device *device, const char *path) {
    return open_file(__func__, device, path, true);
}

axf_status axf_safetensors_status(const axf_safetensors *file) {
    if (!file)
        return FAILURE(AXF_ERROR_ARGUMENT, "the safetensors file is NULL");
    return file->anchor ? axf_status_of(file->anchor) : FAILURE(AXF_ERROR_MEMORY, "out of memory");
}

void axf_safetensors_close(axf_safetensors *file) {
    if (file && file != &no_memory) {
        release(file);
        free(file);
    }
}
