#include "safetensors_header.h"

#include "escaping.h"
#include "files/failure.h"
#include "json_members.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* ---- Dtypes -------------------------------------------------------------------------------------------- */

typedef struct stored_dtype {
    const char *name;
    int bits;
    axf_dtype dtype;
} stored_dtype;

static const stored_dtype stored_dtypes[] = {
    {"BOOL", 8, AXF_BOOL},
    {"I8", 8, AXF_INT8},
    {"I16", 16, AXF_INT16},
    {"I32", 32, AXF_INT32},
    {"I64", 64, AXF_INT64},
    {"U8", 8, AXF_UINT8},
    {"U16", 16, AXF_UINT16},
    {"U32", 32, AXF_UINT32},
    {"U64", 64, AXF_UINT64},
    {"F16", 16, AXF_FLOAT16},
    {"BF16", 16, AXF_BFLOAT16},
    {"F32", 32, AXF_FLOAT32},
    {"F64", 64, AXF_FLOAT64},
    {"C64", 64, AXF_COMPLEX64},
    {"F4", 4},
    {"F6_E2M3", 6},
    {"F6_E3M2", 6},
    {"F8_E4M3", 8},
    {"F8_E4M3FNUZ", 8},
    {"F8_E5M2", 8},
    {"F8_E5M2FNUZ", 8},
    {"F8_E8M0", 8},
    {NULL},
};

const char *stored_name_of(axf_dtype dtype) {
    const stored_dtype *row = stored_dtypes;
    while (row->name && row->dtype != dtype)
        row++;
    return row->name;
}

/* The format gains dtypes. One that is unknown has no bits, and is taken to have the size that its offsets give. */
static const stored_dtype *dtype_stored_as(const char *name) {
    const stored_dtype *row = stored_dtypes;
    while (row->name && strcmp(row->name, name) != 0)
        row++;
    return row;
}

/* ---- One tensor ---------------------------------------------------------------------------------------- */

static axf_status bad_field(const axf_safetensors_entry *entry, const char *field, const json_t *value,
                            const char *wanted) {
    if (!value)
        return FAILURE(AXF_ERROR_FORMAT, "tensor '%s' has no \"%s\"", printable(entry->name).text, field);
    char *text = json_dumps(value, JSON_ENCODE_ANY);
    axf_status status = FAILURE(AXF_ERROR_FORMAT, "the \"%s\" of tensor '%s' must be %s, not %s", field,
                                printable(entry->name).text, wanted, text ? printable(text).text : "that");
    free(text);
    return status;
}

static bool read_counts(const json_t *list, int64_t *counts) {
    for (size_t at = 0; at < json_array_size(list); at++) {
        const json_t *item = json_array_get(list, at);
        counts[at] = json_integer_value(item);
        if (!json_is_integer(item) || counts[at] < 0)
            return false;
    }
    return json_is_array(list);
}

static axf_status check_size(const axf_safetensors_entry *entry, int64_t bits) {
    for (int64_t axis = 0; axis < entry->shape.count; axis++)
        bits = entry->shape.items[axis] == 0 ? 0 : bits;
    for (int64_t axis = 0; axis < entry->shape.count; axis++)
        if (__builtin_mul_overflow(bits, entry->shape.items[axis], &bits))
            return FAILURE(AXF_ERROR_FORMAT,
                           "the shape of tensor '%s' is too large: its size overflows 64 bits",
                           printable(entry->name).text);
    if (bits % 8 == 0 && bits / 8 == entry->bytes)
        return AXF_OK;
    return FAILURE(AXF_ERROR_FORMAT,
                   "tensor '%s' has %" PRId64 " bytes, and its shape and dtype %s need %" PRId64 "%s",
                   printable(entry->name).text, entry->bytes, entry->stored_dtype, bits % 8 ? bits : bits / 8,
                   bits % 8 ? " bits" : "");
}

/* Fields that the format does not name are ignored, as its reference reader does. */
static axf_status add_entry(safetensors_header *header, json_cursor *cursor, const char *name,
                            const json_t *fields) {
    axf_safetensors_entry entry = {.name = name, .size = sizeof entry};
    const json_t *dtype = json_object_get(fields, "dtype");
    const json_t *shape = json_object_get(fields, "shape");
    const json_t *offsets = json_object_get(fields, "data_offsets");
    int64_t *lengths = header->lengths + header->lengths_count;
    int64_t range[2] = {0};
    if (!json_is_string(dtype))
        return bad_field(&entry, "dtype", dtype, "a string");
    if (!read_counts(shape, lengths))
        return bad_field(&entry, "shape", shape, "a list of integers, none negative");
    if (json_array_size(offsets) != 2 || !read_counts(offsets, range) || range[0] > range[1] ||
        range[1] > INT64_MAX - header->data_start)
        return bad_field(&entry, "data_offsets", offsets, "[begin, end] within the file");

    entry.stored_dtype = json_keep(cursor, dtype);
    const stored_dtype *stored = dtype_stored_as(entry.stored_dtype);
    entry.dtype = stored->dtype;
    entry.shape = (axf_ints){lengths, (int64_t)json_array_size(shape)};
    entry.offset = header->data_start + range[0];
    entry.bytes = range[1] - range[0];
    header->lengths_count += entry.shape.count;
    header->entries[header->count++] = entry;
    return stored->bits ? check_size(&entry, stored->bits) : AXF_OK;
}

/* ---- All of them --------------------------------------------------------------------------------------- */

static int compare_names(const void *a, const void *b) {
    return strcmp(((const axf_safetensors_entry *)a)->name, ((const axf_safetensors_entry *)b)->name);
}

static int compare_keys(const void *a, const void *b) {
    return strcmp(((const axf_metadatum *)a)->key, ((const axf_metadatum *)b)->key);
}

/* An empty tensor comes before the one that starts at its place. */
static int compare_places(const void *a, const void *b) {
    const axf_safetensors_entry *left = a, *right = b;
    if (left->offset != right->offset)
        return left->offset < right->offset ? -1 : 1;
    return left->bytes != right->bytes ? (left->bytes < right->bytes ? -1 : 1) : compare_names(a, b);
}

static axf_status sort_by_name(axf_safetensors_entry *entries, int64_t count) {
    qsort(entries, (size_t)count, sizeof *entries, compare_names);
    for (int64_t at = 1; at < count; at++)
        if (compare_names(&entries[at - 1], &entries[at]) == 0)
            return FAILURE(AXF_ERROR_FORMAT, "two tensors are named '%s'", printable(entries[at].name).text);
    return AXF_OK;
}

axf_status sort_by_key(axf_metadatum *metadata, int64_t count, axf_status if_repeated) {
    qsort(metadata, (size_t)count, sizeof *metadata, compare_keys);
    for (int64_t at = 1; at < count; at++)
        if (compare_keys(&metadata[at - 1], &metadata[at]) == 0)
            return FAILURE(if_repeated, "the metadata has the key '%s' twice",
                           printable(metadata[at].key).text);
    return AXF_OK;
}

static axf_status check_places(safetensors_header *header) {
    qsort(header->entries, (size_t)header->count, sizeof *header->entries, compare_places);
    header->data_end = header->data_start;
    for (int64_t at = 0; at < header->count; at++) {
        const axf_safetensors_entry *entry = &header->entries[at];
        int64_t begin = entry->offset - header->data_start, before = header->data_end - header->data_start;
        if (begin < before)
            return FAILURE(AXF_ERROR_FORMAT,
                           "tensors overlap: '%s' begins at offset %" PRId64 ", and '%s' ends at %" PRId64,
                           printable(entry->name).text, begin, printable(entry[-1].name).text, before);
        if (begin > before)
            return FAILURE(AXF_ERROR_FORMAT,
                           "the data has a hole: offsets %" PRId64 " to %" PRId64
                           ", before '%s', belong to no tensor",
                           before, begin, printable(entry->name).text);
        header->data_end += entry->bytes;
    }
    return AXF_OK;
}

/* Some writers give null for none. */
static void take_metadata(safetensors_header *header, json_cursor *cursor) {
    if (json_take(cursor, "null"))
        return;
    if (!json_take(cursor, "{"))
        cursor->status = FAILURE(AXF_ERROR_FORMAT, "\"" METADATA_KEY "\" must be a JSON object");
    for (const char *key; (key = json_take_key(cursor, header->metadata_count == 0));) {
        const char *value = json_take_string(cursor);
        if (value)
            header->metadata[header->metadata_count++] = (axf_metadatum){key, value};
        else if (cursor->status == AXF_OK)
            cursor->status = FAILURE(AXF_ERROR_FORMAT, "the metadata's value for '%s' must be a string",
                                     printable(key).text);
    }
}

static axf_status take_members(safetensors_header *header, json_cursor cursor) {
    if (!json_take(&cursor, "{") && cursor.status == AXF_OK)
        return FAILURE(AXF_ERROR_FORMAT, "the header must be a JSON object");
    bool has_metadata = false;
    for (const char *name; (name = json_take_key(&cursor, header->count == 0 && !has_metadata));) {
        if (strcmp(name, METADATA_KEY) != 0) {
            json_t *fields = json_take_small(&cursor);
            if (fields)
                cursor.status = add_entry(header, &cursor, name, fields);
            json_decref(fields);
        } else if (has_metadata) {
            return FAILURE(AXF_ERROR_FORMAT, "the header has \"" METADATA_KEY "\" twice");
        } else {
            has_metadata = true;
            take_metadata(header, &cursor);
        }
    }
    json_take_end(&cursor);
    return cursor.status;
}

/* The most items that a text can hold, given the shortest way to write one. */
#define ROOM_FOR(items, shortest, length) malloc(((length) / (sizeof(shortest) - 1) + 1) * sizeof *(items))

axf_status header_parse(safetensors_header *header, char *text, size_t length) {
    /* Nothing moves or grows, and the pages that stay unused cost no memory. */
    *header = (safetensors_header){
        .entries = ROOM_FOR(header->entries, "'':{'dtype':'','shape':[],'data_offsets':[0,0]}", length),
        .metadata = ROOM_FOR(header->metadata, "'':'',", length),
        .lengths = ROOM_FOR(header->lengths, "0,", length),
        .data_start = LENGTH_BYTES + (int64_t)length};
    if (!header->entries || !header->metadata || !header->lengths)
        return FAILURE(AXF_ERROR_MEMORY, "out of memory");
    axf_status status = take_members(header, json_cursor_on(text, length));
    /* A tensor that is listed twice also overlaps itself, and its name is the better thing to report. */
    if (status == AXF_OK)
        status = sort_by_name(header->entries, header->count);
    if (status == AXF_OK)
        status = check_places(header);
    if (status == AXF_OK)
        status = sort_by_name(header->entries, header->count);
    return status == AXF_OK ? sort_by_key(header->metadata, header->metadata_count, AXF_ERROR_FORMAT)
                            : status;
}

void header_free(safetensors_header *header) {
    free(header->entries);
    free(header->metadata);
    free(header->lengths);
    *header = (safetensors_header){0};
}
