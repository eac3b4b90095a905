/* The tensors in a safetensors file. One is named as if the file were a folder: model.safetensors/wte.weight. No other
 * path can be spelled so, and it needs no escape in a shell or in --map. */
#ifndef AXFOLD_CLI_CONTENTS_H
#define AXFOLD_CLI_CONTENTS_H

#include <axfold/safetensors.h>

#include <limits.h>
#include <stdbool.h>

typedef struct array_name {
    char path[PATH_MAX];
    const char *tensor; /* what follows the file in the word, or NULL */
} array_name;

/* The path is empty for a word that is too long to be one. */
array_name split_name(const char *word);

/* Whether that is to be opened as safetensors. It reads nothing of a pipe. */
bool is_safetensors(const array_name *name);

/* The tensor that is named, or else the only one. Fails, with a list of the names, where there are several. */
axf_status choose_tensor(const axf_safetensors *file, const array_name *name,
                         const axf_safetensors_entry **entry);

/* Runs `axfold list`, and returns the exit status. */
int list_contents(const char *word, bool as_json);

#endif
