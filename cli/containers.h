/* Files of several arrays: safetensors and .npz. An array is named as if its file were a folder:
 * model.safetensors/wte.weight. No other path can be spelled so, and it needs no escape in a shell or in --map. */
#ifndef AXFOLD_CLI_CONTAINERS_H
#define AXFOLD_CLI_CONTAINERS_H

#include <axfold/npz.h>
#include <axfold/safetensors.h>

#include <limits.h>
#include <stdbool.h>

typedef struct array_name {
    char path[PATH_MAX];
    const char *tensor; /* what follows the file in the word, or NULL */
} array_name;

/* The path is empty for a word that is too long to be one. */
array_name split_name(const char *word);

typedef enum file_format { FORMAT_NPY, FORMAT_NPZ, FORMAT_SAFETENSORS } file_format;

/* By the file's first bytes, or else by its name. It takes nothing out of a pipe. */
file_format format_of(const array_name *name);

typedef struct container {
    file_format format; /* FORMAT_NPY where none is open */
    axf_safetensors *safetensors;
    axf_npz *npz;
} container;

/* A failure shows in the status. Close it either way. */
container container_open(file_format format, const char *path, axf_device *device);
axf_status container_status(const container *file);
void container_close(const container *file);

/* NULL past the last. */
const char *container_name(const void *file, int64_t index);

/* The name that is given, or else the only one. Fails, with a list of the names, where there are several. */
axf_status choose_name(const container *file, const array_name *name, const char **chosen);

/* Fails for a tensor that the file lacks, or that cannot be read. */
axf_status find_tensor(const axf_safetensors *file, const char *name, const axf_safetensors_entry **entry);

#endif
