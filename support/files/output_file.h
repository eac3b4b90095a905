/* A file that takes the place of an older one only once it is whole. */
#ifndef SUPPORT_FILES_OUTPUT_FILE_H
#define SUPPORT_FILES_OUTPUT_FILE_H

#include <limits.h>
#include <stdbool.h>

typedef struct output_file {
    int descriptor;
    int folder;          /* -1 where the target is written directly */
    const char *name;    /* of the target within `folder`; it points into `path` */
    char temporary[64];  /* the new file's name within `folder`, or "" while it has none */
    char path[PATH_MAX]; /* with symbolic links followed */
} output_file;

/* These two return 0 or an errno value. A pipe, a device or a descriptor's name is written directly. */
int output_file_open(output_file *file, const char *path);
int output_file_commit(output_file *file);

/* Whether the descriptor is that of a new regular file, which may be written in any order. */
static inline bool output_file_is_new(const output_file *file) {
    return file->folder >= 0;
}

/* Ends every output_file_open, even one that failed. What was not committed leaves no trace. */
void output_file_close(output_file *file);

#endif
