/* Any bytes are either refused as damaged, or give tensors that are the file's bytes, and that can be saved again. */
#include "fuzzing.h"

#include <axfold/safetensors.h>

#include <string.h>

enum { MOST_TENSORS = 64 };

static size_t write_valid_input(uint8_t *bytes, size_t capacity, unsigned seed) {
    static const char *const starts[] = {"{", "{\"__metadata__\":null,",
                                         "{ \"__metadata__\":{\"k\":\"v\",\"\\n\":\"\"},"};
    static const char *const names[] = {"w", "h.0", "\\u00e9\\\"", "\\ud83d\\ude00", "\xe2\x80\xae", ""};
    static const struct {
        const char *text;
        int size;
    } types[] = {{"BOOL", 1}, {"I16", 2}, {"BF16", 2}, {"F32", 4}, {"U64", 8}, {"F8_E4M3", 1}, {"C64", 8}},
      shapes[] = {{"", 1}, {"3", 3}, {"2,0", 0}, {"2, 3", 6}, {"0,4294967296,4294967296", 0}};
    char *text = (char *)bytes + 8;
    if (capacity < 1024)
        return 0;
    int length = sprintf(text, "%s", PICK(&seed, starts)), end = 0;
    for (unsigned left = 1 + pick(&seed, 3); left > 0; left--) {
        unsigned type = pick(&seed, sizeof types / sizeof *types),
                 shape = pick(&seed, sizeof shapes / sizeof *shapes);
        int begin = end;
        end += types[type].size * shapes[shape].size;
        length += sprintf(
            text + length, "\"%s%u\":{\"dtype\":\"%s\",\"shape\":[%s],\"data_offsets\":[%d,%d]}%c",
            PICK(&seed, names), left, types[type].text, shapes[shape].text, begin, end, left > 1 ? ',' : '}');
    }
    memcpy(bytes, &(uint64_t){(uint64_t)length}, 8);
    for (int at = 0; at < end; at++)
        bytes[8 + length + at] = (uint8_t)pick(&seed, 2);
    return 8 + (size_t)length + (size_t)end;
}

static void check_saved(const axf_named_tensor *tensors, int64_t count, axf_metadata metadata) {
    memory_file copy = new_file("", 0);
    require(axf_save_safetensors(tensors, count, &metadata, copy.path) == AXF_OK, "it cannot be saved");
    axf_safetensors *again = axf_safetensors_open(reference(), copy.path);
    require(axf_safetensors_status(again) == AXF_OK && axf_safetensors_count(again) == count &&
                axf_safetensors_metadata(again).count == metadata.count,
            "what was saved does not open");
    for (int64_t at = 0; at < count; at++)
        require(axf_size_of(axf_safetensors_get(again, tensors[at].name)) == axf_size_of(tensors[at].tensor),
                "a tensor was lost");
    axf_safetensors_close(again);
    close(copy.descriptor);
}

static void check_opened(const axf_safetensors *file, const uint8_t *bytes, size_t size) {
    axf_named_tensor tensors[MOST_TENSORS];
    int64_t count = 0;
    uint64_t covered = 0;
    memcpy(&covered, bytes, 8);
    const axf_safetensors_entry *entry;
    for (int64_t at = 0; (entry = axf_safetensors_at(file, at)); at++) {
        covered += (uint64_t)entry->bytes;
        axf_tensor *tensor = axf_safetensors_get(file, entry->name);
        axf_status status = axf_status_of(tensor);
        require(status == AXF_OK || status == AXF_ERROR_DTYPE || status == AXF_ERROR_SHAPE, "a tensor fails");
        require_one_line();
        if (status != AXF_OK || count == MOST_TENSORS)
            continue;
        require(axf_size_of(tensor) * (int64_t)axf_dtype_size(entry->dtype) == entry->bytes &&
                    (entry->bytes == 0 ||
                     memcmp(axf_data_of(tensor), bytes + entry->offset, (size_t)entry->bytes) == 0),
                "a tensor has other elements");
        tensors[count++] = (axf_named_tensor){entry->name, tensor};
    }
    require(8 + covered == size, "the tensors do not cover the file");
    check_saved(tensors, count, axf_safetensors_metadata(file));
}

static void check_bytes(const uint8_t *bytes, size_t size) {
    memory_file input = new_file(bytes, size);
    axf_scope *scope = axf_scope_begin();
    axf_safetensors *file = axf_safetensors_map(reference(), input.path);
    axf_status status = axf_safetensors_status(file);
    require(status == AXF_OK || status == AXF_ERROR_FORMAT, "another failure");
    require_one_line();
    if (status == AXF_OK)
        check_opened(file, bytes, size);
    axf_safetensors_close(file);
    axf_scope_end(scope);
    close(input.descriptor);
}

/* Most mutations move the header's end, so each input is also tried with its length put right. */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    check_bytes(bytes, size);
    const uint8_t *last = size > 8 ? memrchr(bytes + 8, '}', size - 8) : NULL;
    uint8_t *mended = last ? malloc(size) : NULL;
    if (mended) {
        memcpy(mended, bytes, size);
        memcpy(mended, &(uint64_t){(uint64_t)(last + 1 - (bytes + 8))}, 8);
        check_bytes(mended, size);
    }
    free(mended);
    return 0;
}
