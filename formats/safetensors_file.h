/* An open safetensors file. */
#ifndef AXFOLD_FORMATS_SAFETENSORS_FILE_H
#define AXFOLD_FORMATS_SAFETENSORS_FILE_H

#include "safetensors_header.h"

#include <stdbool.h>
#include <sys/stat.h>

struct axf_safetensors {
    axf_tensor *anchor; /* an empty tensor that keeps the device open, or the error of a failed open */
    bool maps;
    int descriptor;
    int64_t skipped;    /* the bytes before the data, if the descriptor holds only that */
    struct stat opened; /* the file as it was then */
    char *text;         /* of the header, whose strings are in it */
    safetensors_header header;
    char *path;
};

#endif
