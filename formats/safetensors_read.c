/* What an open file holds: its entries, and their tensors. */
#include "safetensors_file.h"

#include "escaping.h"
#include "messages.h"
#include "names.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* A process has about 65,000 mappings, and making one costs as much as reading this. */
enum { SMALLEST_MAPPING = 16 << 10 };

/* ---- Entries ------------------------------------------------------------------------------------------- */

int64_t axf_safetensors_count(const axf_safetensors *file) {
    return file ? file->header.count : 0;
}

const axf_safetensors_entry *axf_safetensors_at(const axf_safetensors *file, int64_t index) {
    return index >= 0 && index < axf_safetensors_count(file) ? &file->header.entries[index] : NULL;
}

static int compare_with_name(const void *name, const void *entry) {
    return strcmp(name, ((const axf_safetensors_entry *)entry)->name);
}

const axf_safetensors_entry *axf_safetensors_find(const axf_safetensors *file, const char *name) {
    if (!name || axf_safetensors_count(file) == 0)
        return NULL;
    return bsearch(name, file->header.entries, (size_t)file->header.count, sizeof *file->header.entries,
                   compare_with_name);
}

axf_metadata axf_safetensors_metadata(const axf_safetensors *file) {
    return file ? (axf_metadata){file->header.metadata, file->header.metadata_count} : (axf_metadata){0};
}

static const char *name_at(const void *file, int64_t index) {
    const axf_safetensors_entry *entry = axf_safetensors_at(file, index);
    return entry ? entry->name : NULL;
}

static axf_tensor *missing(const char *caller, const axf_safetensors *file, const char *name) {
    const char *nearest = most_alike_name(file, name_at, name);
    if (!nearest)
        return axf_error(AXF_ERROR_INDEX, "%s: '%s' has no tensor '%s', and no other", caller, file->path,
                         printable(name).text);
    return axf_error(AXF_ERROR_INDEX, "%s: '%s' has no tensor '%s'; the nearest of its %" PRId64 " is '%s'",
                     caller, file->path, printable(name).text, file->header.count, printable(nearest).text);
}

/* ---- Tensors ------------------------------------------------------------------------------------------- */

/* After a write in place, the header may no longer tell where the tensors are. A rename changes neither fact. */
static bool has_changed(const axf_safetensors *file) {
    struct stat now;
    return fstat(file->descriptor, &now) == 0 &&
           (now.st_size != file->opened.st_size || now.st_mtim.tv_sec != file->opened.st_mtim.tv_sec ||
            now.st_mtim.tv_nsec != file->opened.st_mtim.tv_nsec);
}

static axf_status read_box(const axf_safetensors *file, const axf_safetensors_entry *entry, axf_ints start,
                           axf_ints shape, axf_tensor **tensor) {
    if (!entry->dtype)
        return FAILURE(AXF_ERROR_DTYPE, "its dtype is %s, which axfold lacks",
                       printable(entry->stored_dtype).text);
    if (entry->shape.count > AXF_MAX_RANK)
        return FAILURE(AXF_ERROR_SHAPE, "its rank is %" PRId64 ", and the limit is %d", entry->shape.count,
                       AXF_MAX_RANK);
    axf_npy_facts facts = {.size = sizeof facts, .dtype = entry->dtype, .rank = (int32_t)entry->shape.count};
    memcpy(facts.shape, entry->shape.items, (size_t)facts.rank * sizeof *facts.shape);
    axf_npy_reader *reader = NULL;
    axf_status status = axf_npy_open_raw(file->descriptor, entry->offset - file->skipped, file->path,
                                         file->maps && entry->bytes >= SMALLEST_MAPPING, &facts, &reader);
    if (status != AXF_OK)
        return status;
    *tensor = axf_npy_read(reader, axf_device_of(file->anchor), start, shape);
    axf_npy_close(reader);
    return has_changed(file) ? FAILURE(AXF_ERROR_IO, "the file was changed after it was opened")
                             : axf_status_of(*tensor);
}

/* The whole, where `start` is NULL. */
static axf_tensor *get(const char *caller, const axf_safetensors *file, const char *name,
                       const axf_ints *start, axf_ints shape) {
    static const int64_t origin[AXF_MAX_RANK];
    axf_status status = axf_safetensors_status(file);
    if (status != AXF_OK)
        return axf_error(status, "%s", axf_last_error());
    if (!name)
        return axf_error(AXF_ERROR_ARGUMENT, "%s: the name is NULL", caller);
    const axf_safetensors_entry *entry = axf_safetensors_find(file, name);
    if (!entry)
        return missing(caller, file, name);
    axf_tensor *tensor = NULL;
    status = read_box(file, entry, start ? *start : (axf_ints){origin, entry->shape.count},
                      start ? shape : entry->shape, &tensor);
    if (status == AXF_OK)
        return tensor;
    axf_free(tensor);
    return axf_error(status, "%s: tensor '%s' of '%s': %s", caller, printable(name).text, file->path,
                     last_cause());
}

axf_tensor *axf_safetensors_get(const axf_safetensors *file, const char *name) {
    return get(__func__, file, name, NULL, (axf_ints){0});
}

axf_tensor *axf_safetensors_getf(const axf_safetensors *file, const char *format, ...) {
    char *name = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = format ? vasprintf(&name, format, arguments) : 0;
    va_end(arguments);
    if (length < 0)
        return axf_error(AXF_ERROR_MEMORY, "%s: out of memory", __func__);
    axf_tensor *tensor = get(__func__, file, name, NULL, (axf_ints){0});
    free(name);
    return tensor;
}

axf_tensor *axf_safetensors_get_part(const axf_safetensors *file, const char *name, axf_ints start,
                                     axf_ints shape) {
    return get(__func__, file, name, &start, shape);
}
