/* The files that a request reads. Each is opened once, so a pipe is read once, and all boxes come from one file even
 * if its name passes to another meanwhile. */
#ifndef AXFOLD_CLI_FILES_H
#define AXFOLD_CLI_FILES_H

#include "arguments.h"
#include "containers.h"

/* They are opened from FILE_INPUT on and then from the start, which is the order of their arrays where several are
 * standard input. */
enum {
    FILE_ACCUMULATE,
    FILE_WHERE,
    FILE_WEIGHTS,
    FILE_OPERANDS,                                      /* two for each step of the map */
    FILE_INPUT = FILE_OPERANDS + 2 * AXF_MAX_MAP_STEPS, /* and the operation's other inputs */
    FILE_LIST = FILE_INPUT + MOST_INPUTS                /* and the rest of the request's list */
};

typedef struct input_file {
    axf_npy_reader *reader; /* of a .npy file, or of an array of a .npz */
    const char *tensor;     /* or else its name in a safetensors file */
    container container;    /* several arrays may share it */
    bool owns_container;
    axf_npy_facts facts;
    axf_tensor *whole; /* NULL unless its boxes are copied from this */
} input_file;

typedef struct input_files {
    input_file *each;
    int count;
} input_files;

/* As the request gives it, or NULL. */
const char *file_name(const command_request *request, int number);

bool is_standard_stream(const char *path);

/* Close them after a failure too. */
axf_status open_files(input_files *files, const command_request *request, axf_device *device);
void close_files(input_files *files);

/* `device` is the one that the files were opened for. */
axf_tensor *read_file(const input_file *file, axf_device *device, const int64_t *start, const int64_t *shape);

/* Whether every file that the request reads is a regular one, which several processes can open. */
bool inputs_are_files(const command_request *request);

/* Whether the result goes through a descriptor into one of them, where it could overwrite what is yet to be read. */
bool output_overwrites_input(const command_request *request);

#endif
