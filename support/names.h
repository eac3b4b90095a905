/* The names in a file of several arrays, for messages. */
#ifndef SUPPORT_NAMES_H
#define SUPPORT_NAMES_H

#include <stdint.h>

/* Gives NULL past the last. */
typedef const char *name_function(const void *file, int64_t index);

/* The name that is most like `wanted`, or NULL where there is none at all. */
const char *most_alike_name(const void *file, name_function *name_at, const char *wanted);

/* As many as fit, escaped, each after a line break and an indent. */
typedef struct name_list {
    char text[1024];
    int64_t shown;
} name_list;

name_list list_names(const void *file, name_function *name_at);

#endif
