#include "names.h"

#include "escaping.h"

#include <string.h>

/* The bytes that two names share at their starts and at their ends, less half of those that they do not. Names mostly
 * miss by a prefix such as "model.", or in one place. */
static int64_t likeness(const char *a, const char *b) {
    size_t a_length = strlen(a), b_length = strlen(b), shorter = a_length < b_length ? a_length : b_length;
    size_t head = 0, tail = 0;
    while (tail < shorter && a[a_length - 1 - tail] == b[b_length - 1 - tail])
        tail++;
    while (head + tail < shorter && a[head] == b[head])
        head++;
    return 6 * (int64_t)(head + tail) - (int64_t)(a_length + b_length);
}

const char *most_alike_name(const void *file, name_function *name_at, const char *wanted) {
    const char *nearest = NULL, *name;
    int64_t best = INT64_MIN;
    for (int64_t at = 0; (name = name_at(file, at)); at++) {
        int64_t score = likeness(wanted, name);
        nearest = score > best ? name : nearest;
        best = score > best ? score : best;
    }
    return nearest;
}

name_list list_names(const void *file, name_function *name_at) {
    name_list list = {{0}};
    const char *name;
    for (size_t used = 0;
         used + sizeof(excerpt) + strlen("\n  ") < sizeof list.text && (name = name_at(file, list.shown));
         list.shown++)
        used += (size_t)snprintf(list.text + used, sizeof list.text - used, "\n  %s", printable(name).text);
    return list;
}
