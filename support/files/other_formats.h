/* Formats that are taken for ours by mistake, so that a message can name them. */
#ifndef SUPPORT_FILES_OTHER_FORMATS_H
#define SUPPORT_FILES_OTHER_FORMATS_H

#include <stdbool.h>
#include <stddef.h>

typedef struct other_format {
    const char *what;       /* words that follow "is" */
    const char *way_to_npy; /* words that follow those */
} other_format;

/* Of a file that starts so, or NULL. */
const other_format *format_of_contents(const unsigned char *bytes, size_t length);

/* Its `what`, and also for a .npy file and for an empty one; or NULL. */
const char *kind_of_contents(const unsigned char *bytes, size_t length);

bool starts_as_npy(const unsigned char *bytes, size_t length);
bool starts_as_safetensors(const unsigned char *bytes, size_t length);
bool starts_as_zip(const unsigned char *bytes, size_t length);

/* `folder` is a descriptor. */
bool is_zarr_store(int folder);
extern const char zarr_problem[];

#endif
