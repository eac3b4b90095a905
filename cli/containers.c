#include "containers.h"

#include "files/descriptors.h"
#include "files/failure.h"
#include "files/other_formats.h"
#include "names.h"
#include "report.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* ---- Telling what a word names ------------------------------------------------------------------------- */

array_name split_name(const char *word) {
    array_name name = {0};
    for (size_t end = 1, length = strlen(word); end <= length && end < sizeof name.path; end++) {
        if (word[end] != '/' && end < length)
            continue;
        struct stat facts;
        memcpy(name.path, word, end);
        if (end == length)
            return name;
        if (stat(name.path, &facts) == 0 && !S_ISDIR(facts.st_mode)) {
            name.tensor = word + end + 1;
            return name;
        }
    }
    return (array_name){0};
}

/* A FIFO that is named by its path is not opened, as its writer would see it closed again. */
static size_t read_start(const char *path, unsigned char *start, size_t length) {
    struct stat facts;
    if (strcmp(path, "-") == 0)
        return descriptor_peek(STDIN_FILENO, start, length);
    if (stat(path, &facts) != 0 || !S_ISREG(facts.st_mode))
        return descriptor_peek(descriptor_named(path), start, length);
    int descriptor = descriptor_open(path);
    size_t count = descriptor_peek(descriptor, start, length);
    if (descriptor >= 0)
        close(descriptor);
    return count;
}

file_format format_of(const array_name *name) {
    unsigned char start[16];
    size_t count = read_start(name->path, start, sizeof start);
    const char *ending = strrchr(name->path, '.');
    if (starts_as_zip(start, count))
        return FORMAT_NPZ;
    if (starts_as_npy(start, count) && !name->tensor)
        return FORMAT_NPY;
    /* More arrays may follow on standard input, and one open container would stand for them all. */
    if (starts_as_safetensors(start, count) && strcmp(name->path, "-") != 0)
        return FORMAT_SAFETENSORS;
    if (ending && strcmp(ending, ".npz") == 0)
        return FORMAT_NPZ;
    return name->tensor || (ending && strcmp(ending, ".safetensors") == 0) ? FORMAT_SAFETENSORS : FORMAT_NPY;
}

/* ---- Either format ------------------------------------------------------------------------------------- */

/* The command never changes a file in place, so it may map them. */
container container_open(file_format format, const char *path, axf_device *device) {
    path = strcmp(path, "-") == 0 ? "/dev/stdin" : path;
    return format == FORMAT_NPZ ? (container){FORMAT_NPZ, .npz = axf_npz_open(path)}
                                : (container){FORMAT_SAFETENSORS, axf_safetensors_map(device, path)};
}

axf_status container_status(const container *file) {
    return file->format == FORMAT_NPZ ? axf_npz_status(file->npz) : axf_safetensors_status(file->safetensors);
}

void container_close(const container *file) {
    axf_npz_close(file->npz);
    axf_safetensors_close(file->safetensors);
}

const char *container_name(const void *file, int64_t index) {
    const container *self = file;
    const axf_safetensors_entry *entry = axf_safetensors_at(self->safetensors, index);
    return entry ? entry->name : axf_npz_name(self->npz, index);
}

axf_status choose_name(const container *file, const array_name *name, const char **chosen) {
    axf_status status = container_status(file);
    int64_t count = axf_npz_count(file->npz) + axf_safetensors_count(file->safetensors);
    *chosen = name->tensor ? name->tensor : container_name(file, 0);
    if (status != AXF_OK || name->tensor || count == 1)
        return status;
    const char *what = file->format == FORMAT_NPZ ? "arrays" : "tensors";
    name_list list = list_names(file, container_name);
    if (list.shown == count)
        return FAILURE(AXF_ERROR_ARGUMENT, "'%s' has %" PRId64 " %s%s%s", name->path, count, what,
                       count > 0 ? ", so name one as FILE/TENSOR:" : "", list.text);
    return FAILURE(AXF_ERROR_ARGUMENT,
                   "'%s' has %" PRId64 " %s, so name one as FILE/TENSOR:%s\n  and %" PRId64
                   " more, which '%s list FILE' shows",
                   name->path, count, what, list.text, count - list.shown, program_name());
}

axf_status find_tensor(const axf_safetensors *file, const char *name, const axf_safetensors_entry **entry) {
    *entry = axf_safetensors_find(file, name);
    if (*entry && (*entry)->dtype && (*entry)->shape.count <= AXF_MAX_RANK && (*entry)->bytes > 0)
        return AXF_OK;
    /* There is nothing to read, or the library knows best what is wrong. */
    axf_tensor *tensor = axf_safetensors_get(file, name);
    axf_status status = axf_status_of(tensor);
    axf_free(tensor);
    return status;
}
