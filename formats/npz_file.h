/* An open .npz file. */
#ifndef AXFOLD_FORMATS_NPZ_FILE_H
#define AXFOLD_FORMATS_NPZ_FILE_H

#include "zip_archive.h"

#include <axfold/npz.h>

#include <pthread.h>

typedef struct npz_array {
    char *name;
    uint64_t index; /* of its member */
} npz_array;

struct axf_npz {
    axf_tensor *error; /* of a failed open, and then all else is empty */
    char *path;
    archive archive;
    pthread_mutex_t lock; /* of the archive */
    npz_array *arrays;    /* in the archive's order */
    npz_array *by_name;   /* the same names */
    int64_t count;
};

/* The array of that name, or for NULL the only one. */
axf_status npz_find(const axf_npz *file, const char *name, const npz_array **array);

#endif
