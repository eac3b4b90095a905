/* A command line becomes a request. Nothing here opens a file or a device, or prints. */
#ifndef AXFOLD_CLI_ARGUMENTS_H
#define AXFOLD_CLI_ARGUMENTS_H

#include "operations.h"
#include "parameters.h"

typedef enum request_kind {
    REQUEST_HELP,
    REQUEST_VERSION,
    REQUEST_DEVICES,
    REQUEST_LIST,
    REQUEST_OPERATION
} request_kind;

typedef struct command_request {
    request_kind kind;
    const operation *command;      /* NULL where none was named */
    parameter inputs[MOST_INPUTS]; /* as the operation's row lists them */
    char **list;                   /* the files of an input that is a list of arrays, or that of `list` */
    int list_length;
    const char *given[OPTION_COUNT]; /* NULL if absent; for a file or a device, its name */

    integer_list axes;
    axf_dtype dtype;
    axf_order order;
    double correction;
    int64_t piece;
    step_list map;
} command_request;

/* The request points into `words`, which are main's arguments after the first, and may change them. */
bool parse_arguments(int count, char **words, command_request *request, usage_error *error);

#endif
