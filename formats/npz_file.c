/* Opening a .npz file, and finding its arrays. */
#include "npz_file.h"

#include "escaping.h"
#include "files/other_formats.h"
#include "messages.h"
#include "names.h"

#include <inttypes.h>
#include <stdlib.h>

#define ENDING ".npy"

/* The error handle for when there is no memory for another. */
static axf_npz no_memory;

/* ---- Which members are arrays -------------------------------------------------------------------------- */

static bool ends_with(const char *name, const char *ending) {
    return strlen(name) >= strlen(ending) && strcmp(name + strlen(name) - strlen(ending), ending) == 0;
}

/* Some writers leave the ending out. The Finder keeps each file's attributes under its name, in a folder of its own. */
static axf_status check_for_array(axf_npz *file, uint64_t index, const char *name, bool *is_array) {
    *is_array = strncmp(name, "__MACOSX/", strlen("__MACOSX/")) != 0;
    if (!*is_array || ends_with(name, ENDING))
        return AXF_OK;
    unsigned char start[8];
    size_t count = 0;
    member unknown = member_open(&file->archive, index, file->path);
    member_read(&unknown, start, sizeof start, &count);
    *is_array = starts_as_npy(start, count);
    if (unknown.status == AXF_ERROR_FORMAT)
        unknown.status = AXF_OK; /* what is wrong with it matters only if it is asked for */
    return member_close(&unknown, AXF_OK);
}

static axf_status list_arrays(axf_npz *file, uint64_t members) {
    for (uint64_t index = 0; index < members; index++) {
        const char *name = archive_name(&file->archive, index);
        bool is_array = false;
        axf_status status =
            name ? check_for_array(file, index, name, &is_array) : unreadable(file->path, ENOMEM);
        if (status != AXF_OK)
            return status;
        if (!is_array)
            continue;
        char *own = strndup(name, strlen(name) - (ends_with(name, ENDING) ? strlen(ENDING) : 0));
        if (!own)
            return unreadable(file->path, ENOMEM);
        file->by_name[file->count++] = (npz_array){own, index};
    }
    return AXF_OK;
}

static axf_status refuse_other_archive(const axf_npz *file) {
    const char *first = archive_name(&file->archive, 0);
    if (zip_name_locate(file->archive.zip, "data.pkl", ZIP_FL_NODIR) >= 0)
        return FAILURE(AXF_ERROR_FORMAT,
                       "'%s' is from torch.save, and holds a pickle: read it with torch.load, and write its "
                       "tensors as safetensors",
                       file->path);
    return FAILURE(AXF_ERROR_FORMAT,
                   "'%s' is a zip archive with no .npy file in it: its first member is '%s'", file->path,
                   printable(first).text);
}

static int compare_places(const void *a, const void *b) {
    const npz_array *first = a, *second = b;
    return (first->index > second->index) - (first->index < second->index);
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const npz_array *)a)->name, ((const npz_array *)b)->name);
}

static int compare_names_then_places(const void *a, const void *b) {
    int order = compare_names(a, b);
    return order != 0 ? order : compare_places(a, b);
}

/* Appending to an archive repeats a name, and NumPy then reads the last. */
static void sort_arrays(axf_npz *file) {
    qsort(file->by_name, (size_t)file->count, sizeof(npz_array), compare_names_then_places);
    size_t kept = 0;
    for (int64_t at = 0; at < file->count; at++)
        if (at + 1 < file->count && compare_names(&file->by_name[at], &file->by_name[at + 1]) == 0)
            free(file->by_name[at].name);
        else
            file->by_name[kept++] = file->by_name[at];
    file->count = (int64_t)kept;
    qsort(memcpy(file->arrays, file->by_name, kept * sizeof(npz_array)), kept, sizeof(npz_array),
          compare_places);
}

static axf_status read_contents(axf_npz *file) {
    axf_status status = archive_open(&file->archive, file->path);
    if (status != AXF_OK)
        return status;
    uint64_t members = (uint64_t)zip_get_num_entries(file->archive.zip, 0);
    file->arrays = calloc(members + 1, sizeof(npz_array));
    file->by_name = calloc(members + 1, sizeof(npz_array));
    status = file->arrays && file->by_name ? list_arrays(file, members) : unreadable(file->path, ENOMEM);
    if (status != AXF_OK)
        return status;
    sort_arrays(file);
    return file->count == 0 && members > 0 ? refuse_other_archive(file) : AXF_OK;
}

/* ---- The handle ---------------------------------------------------------------------------------------- */

static void release(axf_npz *file) {
    if (file->path)
        archive_close(&file->archive);
    for (int64_t at = 0; at < file->count; at++)
        free(file->by_name[at].name);
    free(file->arrays);
    free(file->by_name);
    free(file->path);
    axf_free(file->error);
}

axf_npz *axf_npz_open(const char *path) {
    axf_npz *file = malloc(sizeof *file);
    if (!file) {
        axf_npz_status(&no_memory);
        return &no_memory;
    }
    *file = (axf_npz){.path = path ? strdup(path) : NULL, .lock = PTHREAD_MUTEX_INITIALIZER};
    axf_status status = !path         ? FAILURE(AXF_ERROR_ARGUMENT, "the path is NULL")
                        : !file->path ? unreadable(path, ENOMEM)
                                      : read_contents(file);
    if (status != AXF_OK) {
        axf_tensor *error = axf_keep(axf_error(status, "%s: %s", __func__, axf_last_error()));
        release(file);
        *file = (axf_npz){.error = error};
    }
    return file;
}

axf_status axf_npz_status(const axf_npz *file) {
    if (!file)
        return FAILURE(AXF_ERROR_ARGUMENT, "the .npz file is NULL");
    if (file == &no_memory)
        return FAILURE(AXF_ERROR_MEMORY, "out of memory");
    return file->error ? axf_status_of(file->error) : AXF_OK;
}

void axf_npz_close(axf_npz *file) {
    if (file && file != &no_memory) {
        release(file);
        free(file);
    }
}

/* ---- Names --------------------------------------------------------------------------------------------- */

int64_t axf_npz_count(const axf_npz *file) {
    return file ? file->count : 0;
}

const char *axf_npz_name(const axf_npz *file, int64_t index) {
    return index >= 0 && index < axf_npz_count(file) ? file->arrays[index].name : NULL;
}

static const char *name_at(const void *file, int64_t index) {
    return axf_npz_name(file, index);
}

/* As in NumPy, the member's own name does too. */
static int compare_with_member_name(const void *wanted, const void *array) {
    const char *name = ((const npz_array *)array)->name;
    size_t length = strlen(wanted) - strlen(ENDING);
    int order = strncmp(wanted, name, length);
    return order != 0 ? order : -(name[length] != '\0');
}

static const npz_array *search(const axf_npz *file, const char *name) {
    size_t count = (size_t)file->count;
    const npz_array *found =
        bsearch(&(npz_array){(char *)name}, file->by_name, count, sizeof(npz_array), compare_names);
    return found || !ends_with(name, ENDING)
               ? found
               : bsearch(name, file->by_name, count, sizeof(npz_array), compare_with_member_name);
}

axf_status npz_find(const axf_npz *file, const char *name, const npz_array **array) {
    *array = name ? search(file, name) : file->count == 1 ? file->arrays : NULL;
    if (*array)
        return AXF_OK;
    if (file->count == 0)
        return FAILURE(name ? AXF_ERROR_INDEX : AXF_ERROR_ARGUMENT, "'%s' has no arrays", file->path);
    if (name)
        return FAILURE(AXF_ERROR_INDEX, "'%s' has no array '%s'; the nearest of its %" PRId64 " is '%s'",
                       file->path, printable(name).text, file->count,
                       printable(most_alike_name(file, name_at, name)).text);
    name_list list = list_names(file, name_at);
    return FAILURE(AXF_ERROR_ARGUMENT, "'%s' has %" PRId64 " arrays, so name one:%s%s", file->path,
                   file->count, list.text, list.shown < file->count ? "\n  and more" : "");
}
