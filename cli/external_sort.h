/* A stable sort of more elements than memory holds. Sorted runs wait in a scratch file, and are then merged. */
#ifndef AXFOLD_CLI_EXTERNAL_SORT_H
#define AXFOLD_CLI_EXTERNAL_SORT_H

#include <axfold/axfold.h>

#include <stdbool.h>

/* Set the first six fields, and zero the rest. */
typedef struct external_sort {
    axf_device *device;
    bool descends, skips_nan, gives_indices;
    int64_t wanted; /* how many of the first places will be taken */
    int64_t room;   /* about how many elements a merge may hold */

    axf_dtype dtype;
    bool has_file;
    int descriptor;
    int64_t file_bytes, added;
    int64_t run_count, last_count;
    struct sorted_run *runs;
} external_sort;

/* The next elements, of rank 1. All must be added before any is taken. */
axf_status external_sort_add(external_sort *self, const axf_tensor *elements);

/* The next elements of the order, or their indices: at least one, while any is left. */
axf_tensor *external_sort_take(external_sort *self);

void external_sort_end(external_sort *self);

#endif
