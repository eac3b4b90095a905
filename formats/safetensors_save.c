/* Named tensors into a file. */
#include "safetensors_header.h"

#include "escaping.h"
#include "files/chunks.h"
#include "files/descriptors.h"
#include "files/failure.h"
#include "files/output_file.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#define CALLER "axf_save_safetensors"

enum { ALIGNMENT = 64 };

typedef struct saving {
    axf_named_tensor *tensors; /* copies of the caller's lists, to sort */
    int64_t count;
    axf_metadatum *metadata;
    int64_t metadata_count;
    char *header; /* with its length before it, and its padding */
    size_t header_bytes;
    const char *path;
    output_file file;
} saving;

static axf_status no_memory(void) {
    return FAILURE(AXF_ERROR_MEMORY, "out of memory");
}

static int64_t bytes_of(const axf_tensor *tensor) {
    return axf_size_of(tensor) * (int64_t)axf_dtype_size(axf_dtype_of(tensor));
}

/* ---- Checking ------------------------------------------------------------------------------------------ */

static axf_status check_list(const char *what, const void *items, int64_t count) {
    if (count < 0 || count > AXF_SAFETENSORS_MAX_HEADER)
        return FAILURE(AXF_ERROR_ARGUMENT, "a header cannot hold %" PRId64 " %s", count, what);
    return items || count == 0
               ? AXF_OK
               : FAILURE(AXF_ERROR_ARGUMENT, "the list of %" PRId64 " %s is NULL", count, what);
}

static axf_status check_text(const char *what, const char *text) {
    if (!text)
        return FAILURE(AXF_ERROR_ARGUMENT, "a %s is NULL", what);
    return is_utf8(text)
               ? AXF_OK
               : FAILURE(AXF_ERROR_ARGUMENT, "the %s '%s' is not UTF-8", what, printable(text).text);
}

static axf_status check_tensor(const axf_named_tensor *named) {
    axf_status status = check_text("name", named->name);
    if (status != AXF_OK)
        return status;
    if (strcmp(named->name, METADATA_KEY) == 0)
        return FAILURE(AXF_ERROR_ARGUMENT, "the format keeps the name '" METADATA_KEY "' for its metadata");
    if (!named->tensor)
        return FAILURE(AXF_ERROR_ARGUMENT, "tensor '%s' is NULL", printable(named->name).text);
    if (!stored_name_of(axf_dtype_of(named->tensor)))
        return FAILURE(AXF_ERROR_DTYPE, "the format cannot hold tensor '%s' of dtype %s",
                       printable(named->name).text, axf_dtype_name(axf_dtype_of(named->tensor)));
    return AXF_OK;
}

static axf_status take_lists(saving *job, const axf_named_tensor *tensors, axf_metadata metadata) {
    axf_status status = check_list("tensors", tensors, job->count);
    if (status != AXF_OK || (status = check_list("metadata", metadata.items, metadata.count)) != AXF_OK)
        return status;
    job->tensors = malloc(((size_t)job->count + 1) * sizeof *job->tensors);
    job->metadata = malloc(((size_t)metadata.count + 1) * sizeof *job->metadata);
    job->metadata_count = metadata.count;
    if (!job->tensors || !job->metadata)
        return no_memory();
    for (int64_t at = 0; at < job->count && status == AXF_OK; at++) {
        job->tensors[at] = tensors[at];
        status = check_tensor(&tensors[at]);
    }
    for (int64_t at = 0; at < metadata.count && status == AXF_OK; at++) {
        job->metadata[at] = metadata.items[at];
        if ((status = check_text("key", metadata.items[at].key)) == AXF_OK)
            status = check_text("value", metadata.items[at].value);
    }
    return status == AXF_OK ? sort_by_key(job->metadata, metadata.count, AXF_ERROR_ARGUMENT) : status;
}

/* ---- The header ---------------------------------------------------------------------------------------- */

/* The format allows no padding between tensors. So those whose sizes are multiples of the higher powers of two go
 * first: each then starts at a multiple of its own, which is at least the size of its elements. */
static int compare_for_alignment(const void *a, const void *b) {
    const axf_named_tensor *left = a, *right = b;
    int difference = __builtin_ctzll((uint64_t)bytes_of(right->tensor) | ALIGNMENT) -
                     __builtin_ctzll((uint64_t)bytes_of(left->tensor) | ALIGNMENT);
    return difference ? difference : strcmp(left->name, right->name);
}

/* Jansson's setters take their value over even if they fail, and fail for a NULL on either side. */
static json_t *list_of(axf_ints counts) {
    json_t *list = json_array();
    for (int64_t at = 0; at < counts.count; at++)
        if (json_array_append_new(list, json_integer(counts.items[at])) != 0) {
            json_decref(list);
            return NULL;
        }
    return list;
}

static axf_status describe_tensors(json_t *root, const saving *job) {
    for (int64_t at = 0, begin = 0, end = 0; at < job->count; at++, begin = end) {
        const axf_named_tensor *named = &job->tensors[at];
        if (json_object_get(root, named->name))
            return FAILURE(AXF_ERROR_ARGUMENT, "two tensors are named '%s'", printable(named->name).text);
        if (bytes_of(named->tensor) > INT64_MAX / 8 - begin)
            return FAILURE(AXF_ERROR_SHAPE, "tensor '%s' would end beyond any file",
                           printable(named->name).text);
        end = begin + bytes_of(named->tensor);
        json_t *fields = json_object();
        if (json_object_set_new(root, named->name, fields) != 0 ||
            json_object_set_new(fields, "dtype", json_string(stored_name_of(axf_dtype_of(named->tensor)))) !=
                0 ||
            json_object_set_new(fields, "shape", list_of(axf_shape_of(named->tensor))) != 0 ||
            json_object_set_new(fields, "data_offsets", list_of(AXF_INTS(begin, end))) != 0)
            return no_memory();
    }
    return AXF_OK;
}

static axf_status describe_metadata(json_t *root, const saving *job) {
    if (job->metadata_count == 0)
        return AXF_OK;
    json_t *pairs = json_object();
    int failed = json_object_set_new(root, METADATA_KEY, pairs);
    for (int64_t at = 0; at < job->metadata_count && !failed; at++)
        failed = json_object_set_new(pairs, job->metadata[at].key, json_string(job->metadata[at].value));
    return failed ? no_memory() : AXF_OK;
}

static axf_status format_header(saving *job, const json_t *root) {
    size_t text_bytes = json_dumpb(root, NULL, 0, JSON_COMPACT);
    job->header_bytes = (LENGTH_BYTES + text_bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    uint64_t length = job->header_bytes - LENGTH_BYTES;
    if (length > AXF_SAFETENSORS_MAX_HEADER)
        return FAILURE(AXF_ERROR_ARGUMENT, "the header would have %" PRIu64 " bytes, and the limit is %d",
                       length, AXF_SAFETENSORS_MAX_HEADER);
    job->header = text_bytes > 0 ? malloc(job->header_bytes) : NULL;
    if (!job->header)
        return no_memory();
    memset(job->header, ' ', job->header_bytes);
    memcpy(job->header, &length, LENGTH_BYTES);
    return json_dumpb(root, job->header + LENGTH_BYTES, length, JSON_COMPACT) == text_bytes ? AXF_OK
                                                                                            : no_memory();
}

static axf_status make_header(saving *job) {
    qsort(job->tensors, (size_t)job->count, sizeof *job->tensors, compare_for_alignment);
    json_t *root = json_object();
    axf_status status = root ? describe_metadata(root, job) : no_memory();
    if (status == AXF_OK)
        status = describe_tensors(root, job);
    if (status == AXF_OK)
        status = format_header(job, root);
    json_decref(root);
    return status;
}

/* ---- The file ------------------------------------------------------------------------------------------ */

static axf_status status_from(const saving *job, int error) {
    return error == 0 ? AXF_OK
                      : FAILURE(AXF_ERROR_IO, CALLER ": cannot write '%s': %s", job->path, strerror(error));
}

typedef struct appending {
    const saving *job;
    size_t element_bytes;
} appending;

static axf_status append(const void *elements, size_t count, void *context) {
    const appending *to = context;
    return status_from(to->job, descriptor_write(to->job->file.descriptor, elements,
                                                 count * to->element_bytes, AT_POSITION));
}

static axf_status write_file(saving *job) {
    axf_status status = status_from(job, output_file_open(&job->file, job->path));
    if (status == AXF_OK)
        status = append(job->header, job->header_bytes, &(appending){job, 1});
    for (int64_t at = 0; at < job->count && status == AXF_OK; at++) {
        const axf_tensor *tensor = job->tensors[at].tensor;
        axf_dtype dtype = axf_dtype_of(tensor);
        status = read_in_chunks(CALLER, tensor, dtype, append, &(appending){job, axf_dtype_size(dtype)});
    }
    if (status == AXF_OK)
        status = status_from(job, output_file_commit(&job->file));
    output_file_close(&job->file);
    return status;
}

axf_status axf_save_safetensors(const axf_named_tensor *tensors, int64_t count, const axf_metadata *metadata,
                                const char *path) {
    for (int64_t at = 0; tensors && count <= AXF_SAFETENSORS_MAX_HEADER && at < count; at++)
        if (tensors[at].tensor && axf_status_of(tensors[at].tensor) != AXF_OK)
            return axf_status_of(tensors[at].tensor);
    saving job = {.count = count, .path = path};
    axf_status status = path ? take_lists(&job, tensors, metadata ? *metadata : (axf_metadata){0})
                             : FAILURE(AXF_ERROR_ARGUMENT, "the path is NULL");
    if (status == AXF_OK)
        status = make_header(&job);
    status = status == AXF_OK ? write_file(&job) : FAILURE(status, CALLER ": %s", axf_last_error());
    free(job.tensors);
    free(job.metadata);
    free(job.header);
    return status;
}
