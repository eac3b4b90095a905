/* Failing with a status, through the public API. */
#ifndef SUPPORT_FILES_FAILURE_H
#define SUPPORT_FILES_FAILURE_H

#include <axfold/axfold.h>

/* Sets axf_last_error, and gives the status. An argument may be axf_last_error(). */
#define FAILURE(status, ...) (axf_free(axf_error(status, __VA_ARGS__)), (status))

#endif
