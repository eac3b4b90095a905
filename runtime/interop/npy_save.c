/* Tensors into .npy files or text, whole or a part at a time. */
#include "core/dtype.h"
#include "core/shape.h"
#include "files/chunks.h"
#include "files/descriptors.h"
#include "files/output_file.h"
#include "interop/decimal.h"
#include "interop/npy_box.h"
#include "interop/npy_header.h"
#include "interop/print.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BUFFER_BYTES = 1 << 20 };

struct axf_npy_writer {
    const char *caller; /* for messages */
    axf_dtype dtype;
    axf_dtype stored;
    dimensions shape;
    int64_t taken;    /* elements */
    int64_t in_order; /* those that came first, and in row-major order */
    bool spoiled;
    printing text; /* it has a stream if the writer prints */
    output_file file;
    size_t header_bytes;
    int scratch; /* holds the others until the commit, where the target cannot seek; else -1 */
    char path[];
};

static axf_status status_from(const axf_npy_writer *writer, int error) {
    return error == 0 ? AXF_OK
                      : fail(AXF_ERROR_IO, "%s: cannot write '%s': %s", writer->caller, writer->path,
                             strerror(error));
}

static axf_status scratch_status(const axf_npy_writer *writer, int error) {
    return error == 0 ? AXF_OK
                      : fail(AXF_ERROR_IO, "%s: cannot put the parts in order in '%s' (TMPDIR): %s",
                             writer->caller, scratch_folder(), strerror(error));
}

static int64_t missing(const axf_npy_writer *writer) {
    return shape_size(list_of(&writer->shape)) - writer->taken;
}

/* ---- Beginning ----------------------------------------------------------------------------------------- */

void axf_npy_abandon(axf_npy_writer *writer) {
    if (!writer)
        return;
    output_file_close(&writer->file);
    if (writer->scratch >= 0)
        close(writer->scratch);
    free(writer);
}

/* NULL after a failure. */
static axf_npy_writer *new_writer(const char *caller, const char *path, axf_dtype dtype, axf_dtype stored,
                                  axf_ints shape, axf_status *status) {
    *status = dtype_check(dtype);
    if (*status == AXF_OK)
        *status = shape_check(shape, dtype_bytes(stored));
    axf_npy_writer *writer = *status == AXF_OK ? malloc(sizeof *writer + strlen(path) + 1) : NULL;
    if (!writer) {
        *status = fail_in(caller, *status == AXF_OK ? fail(AXF_ERROR_MEMORY, "out of memory") : *status);
        return NULL;
    }
    *writer = (axf_npy_writer){.caller = caller,
                               .dtype = dtype,
                               .stored = stored,
                               .file = {.descriptor = -1, .folder = -1},
                               .scratch = -1};
    dimensions_set(&writer->shape, shape);
    memcpy(writer->path, path, strlen(path) + 1);
    return writer;
}

static axf_npy_writer *begin(const char *caller, const char *path, axf_dtype dtype, axf_ints shape,
                             axf_status *status) {
    if (!path) {
        *status = fail(AXF_ERROR_ARGUMENT, "%s: the path is NULL", caller);
        return NULL;
    }
    axf_dtype stored = dtype == AXF_BFLOAT16 ? AXF_FLOAT32 : dtype;
    axf_npy_writer *writer = new_writer(caller, path, dtype, stored, shape, status);
    if (!writer)
        return NULL;
    char header[NPY_WRITTEN_HEADER_BYTES];
    writer->header_bytes = npy_format_header(stored, shape.items, shape.count, header);
    int error = writer->header_bytes > 0 ? output_file_open(&writer->file, path) : 0;
    if (error == 0)
        error = descriptor_write(writer->file.descriptor, header, writer->header_bytes, AT_POSITION);
    *status = writer->header_bytes > 0
                  ? status_from(writer, error)
                  : fail(AXF_ERROR_DTYPE, "%s: a .npy file cannot hold %s", caller, axf_dtype_name(dtype));
    if (*status == AXF_OK)
        return writer;
    axf_npy_abandon(writer);
    return NULL;
}

axf_status axf_npy_begin(const char *path, axf_dtype dtype, axf_ints shape, axf_npy_writer **writer) {
    axf_status status = AXF_OK;
    if (!writer)
        return fail(AXF_ERROR_ARGUMENT, "axf_npy_begin: the place for the writer is NULL");
    *writer = begin(__func__, path, dtype, shape, &status);
    return status;
}

axf_status axf_npy_begin_text(FILE *stream, axf_dtype dtype, axf_ints shape, axf_npy_writer **writer) {
    if (!writer)
        return fail(AXF_ERROR_ARGUMENT, "axf_npy_begin_text: the place for the writer is NULL");
    axf_status status = stream ? AXF_OK : fail(AXF_ERROR_ARGUMENT, "axf_npy_begin_text: the stream is NULL");
    *writer = stream ? new_writer(__func__, "", dtype, dtype, shape, &status) : NULL;
    if (*writer)
        (*writer)->text = (printing){
            __func__, stream, DECIMAL_SHORTEST, dtype, list_of(&(*writer)->shape), {0}, shape.count};
    return status;
}

/* ---- Parts --------------------------------------------------------------------------------------------- */

static axf_status write_next(const void *elements, size_t count, void *context) {
    axf_npy_writer *writer = context;
    writer->text.caller = writer->caller;
    if (writer->text.stream)
        return print_elements(elements, count, &writer->text);
    return status_from(writer, descriptor_write(writer->file.descriptor, elements,
                                                count * axf_dtype_size(writer->stored), AT_POSITION));
}

typedef struct placing {
    axf_npy_writer *writer;
    npy_box box;
    size_t done; /* elements */
} placing;

static axf_status write_in_place(const void *elements, size_t count, void *context) {
    placing *part = context;
    axf_npy_writer *writer = part->writer;
    bool is_direct = output_file_is_new(&writer->file);
    if (!is_direct && writer->scratch < 0 && (writer->scratch = scratch_file()) < 0)
        return scratch_status(writer, errno);
    size_t width = axf_dtype_size(writer->stored);
    int error = 0;
    for (size_t at = 0, length; at < count && error == 0; at += length, part->done += length) {
        size_t in_run = part->done % part->box.run_length;
        size_t place = npy_box_place(&part->box, part->done / part->box.run_length) + in_run;
        length = count - at < part->box.run_length - in_run ? count - at : part->box.run_length - in_run;
        error = descriptor_write(is_direct ? writer->file.descriptor : writer->scratch,
                                 (const char *)elements + at * width, length * width,
                                 (off_t)(writer->header_bytes + place * width));
    }
    return is_direct ? status_from(writer, error) : scratch_status(writer, error);
}

static axf_status check_part(const char *caller, const axf_npy_writer *writer, const axf_tensor *part) {
    if (axf_dtype_of(part) != writer->dtype)
        return fail(AXF_ERROR_DTYPE, "%s: the part has dtype %s, and the file %s", caller,
                    axf_dtype_name(axf_dtype_of(part)), axf_dtype_name(writer->dtype));
    if (axf_size_of(part) > missing(writer))
        return fail(AXF_ERROR_SHAPE, "%s: the part has %" PRId64 " elements, and the file room for %" PRId64,
                    caller, axf_size_of(part), missing(writer));
    return AXF_OK;
}

/* The next elements, where `start` is NULL. */
static axf_status take(const char *caller, axf_npy_writer *writer, const axf_tensor *part,
                       const axf_ints *start) {
    axf_status status = axf_status_of(part);
    if (status != AXF_OK)
        return status;
    if (!writer)
        return fail(AXF_ERROR_ARGUMENT, "%s: the writer is NULL", caller);
    placing placed = {.writer = writer};
    status = check_part(caller, writer, part);
    if (status == AXF_OK && start)
        status = fail_in(
            caller, npy_box_set(&placed.box, list_of(&writer->shape), false, *start, axf_shape_of(part)));
    if (status != AXF_OK || axf_size_of(part) == 0)
        return status;

    bool is_next = writer->in_order == writer->taken;
    if (!start && !is_next)
        return fail(AXF_ERROR_ARGUMENT, "%s: parts were placed out of order, so no element is the next",
                    caller);
    if (start && npy_box_place(&placed.box, 0) < (size_t)writer->in_order)
        return fail(AXF_ERROR_INDEX, "%s: the element at %s is written already", caller,
                    shape_text(*start).text);
    if (start)
        is_next &= placed.box.runs == 1 && npy_box_place(&placed.box, 0) == (size_t)writer->in_order;
    writer->caller = caller;
    writer->taken += axf_size_of(part);
    writer->in_order += is_next ? axf_size_of(part) : 0;
    status = is_next ? read_in_chunks(caller, part, writer->stored, write_next, writer)
                     : read_in_chunks(caller, part, writer->stored, write_in_place, &placed);
    writer->spoiled |= status != AXF_OK;
    return status;
}

axf_status axf_npy_append(axf_npy_writer *writer, const axf_tensor *part) {
    return take(__func__, writer, part, NULL);
}

axf_status axf_npy_place(axf_npy_writer *writer, const axf_tensor *part, axf_ints start) {
    return take(__func__, writer, part, &start);
}

/* ---- Ending -------------------------------------------------------------------------------------------- */

static axf_status empty_scratch(axf_npy_writer *writer) {
    void *buffer = malloc(BUFFER_BYTES);
    if (!buffer)
        return fail(AXF_ERROR_MEMORY, "%s: out of memory", writer->caller);
    size_t width = axf_dtype_size(writer->stored);
    size_t end = writer->header_bytes + (size_t)writer->taken * width;
    axf_status status = AXF_OK;
    for (size_t at = writer->header_bytes + (size_t)writer->in_order * width; at < end && status == AXF_OK;
         at += BUFFER_BYTES) {
        size_t bytes = end - at < BUFFER_BYTES ? end - at : BUFFER_BYTES;
        size_t count = 0;
        int error = descriptor_read(writer->scratch, buffer, bytes, (off_t)at, &count);
        status = scratch_status(writer, error == 0 && count < bytes ? ENODATA : error);
        if (status == AXF_OK)
            status = write_next(buffer, bytes / width, writer);
    }
    free(buffer);
    return status;
}

static axf_status commit(const char *caller, axf_npy_writer *writer) {
    if (!writer)
        return fail(AXF_ERROR_ARGUMENT, "%s: the writer is NULL", caller);
    axf_status status = AXF_OK;
    const char *name = writer->text.stream ? "the text" : writer->path;
    writer->caller = writer->text.caller = caller;
    if (writer->spoiled)
        status = fail(AXF_ERROR_IO, "%s: a part of '%s' could not be written", caller, name);
    else if (missing(writer) > 0)
        status =
            fail(AXF_ERROR_SHAPE, "%s: '%s' still lacks %" PRId64 " elements", caller, name, missing(writer));
    else if (writer->scratch >= 0)
        status = empty_scratch(writer);
    if (status == AXF_OK)
        status = writer->text.stream ? print_end(&writer->text)
                                     : status_from(writer, output_file_commit(&writer->file));
    axf_npy_abandon(writer);
    return status;
}

axf_status axf_npy_commit(axf_npy_writer *writer) {
    return commit(__func__, writer);
}

axf_status axf_save_npy(const axf_tensor *tensor, const char *path) {
    axf_status status = axf_status_of(tensor);
    if (status != AXF_OK)
        return status;
    axf_npy_writer *writer = begin(__func__, path, axf_dtype_of(tensor), axf_shape_of(tensor), &status);
    if (writer)
        status = take(__func__, writer, tensor, NULL);
    if (status == AXF_OK)
        return commit(__func__, writer);
    axf_npy_abandon(writer);
    return status;
}
