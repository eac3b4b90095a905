/* An open .npy file, pipe or socket. */
#ifndef AXFOLD_INTEROP_NPY_FILE_H
#define AXFOLD_INTEROP_NPY_FILE_H

#include "interop/npy_header.h"

#include <axfold/npy_stream.h>

typedef struct npy_file {
    const char *path;
    int descriptor;
    axf_read_function *read; /* of a stream that has no descriptor */
    void *context;
    bool is_stream;         /* it can only be read on, and stands at the first element */
    bool shares_position;   /* with the caller, who reads on after the array */
    unsigned char *drained; /* a stream's data, if npy_file_take has put it in memory */
    size_t data_start;      /* in the file */
    npy_header header;
} npy_file;

/* These open a file and read its header. After a success the caller closes it. A regular file is read from its start
 * by any name, and as standard input from where it stands. */
axf_status npy_file_open(npy_file *file, const char *path);
axf_status npy_file_open_standard_input(npy_file *file);
axf_status npy_file_open_stream(npy_file *file, const char *name, axf_read_function *read, void *context);
axf_status npy_file_open_at(npy_file *file, const char *name, int descriptor, int64_t offset, int64_t length);
void npy_file_close(npy_file *file);

/* As those, for elements at `offset` of an open regular file, which `facts` describes in place of a header. */
axf_status npy_file_open_raw(npy_file *file, const char *name, int descriptor, int64_t offset,
                             const axf_npy_facts *facts);

/* Moves a stream or a shared position just past the array, and no further. A stream's data goes to memory if so
 * many `copies` of it fit there, and else to a scratch file; either way it is no stream afterwards. */
axf_status npy_file_take(npy_file *file, unsigned copies);

/* Fails if the file is now shorter than its header says. */
axf_status npy_file_check_size(const npy_file *file);

/* Reads bytes of the data, as they are stored. Not for a stream. */
axf_status npy_file_read(const npy_file *file, void *to, size_t place, size_t bytes);

bool npy_fits_in_memory(size_t bytes, unsigned copies);
axf_status npy_no_memory(const npy_file *file, size_t bytes);

#endif
