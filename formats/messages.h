/* What the readers of both formats say. */
#ifndef AXFOLD_FORMATS_MESSAGES_H
#define AXFOLD_FORMATS_MESSAGES_H

#include "files/descriptors.h"
#include "files/failure.h"

#include <errno.h>
#include <string.h>

/* These two fail for an errno value. */
static inline axf_status unreadable(const char *path, int error) {
    axf_status status = error == ENOMEM ? AXF_ERROR_MEMORY : AXF_ERROR_IO;
    return FAILURE(status, "cannot read '%s': %s", path, strerror(error));
}

static inline axf_status unspooled(const char *path, int error) {
    return FAILURE(AXF_ERROR_IO, "cannot keep the data of '%s' in '%s' (TMPDIR): %s", path, scratch_folder(),
                   strerror(error));
}

/* The last message, without the name of a function that the user did not call. */
static inline const char *last_cause(void) {
    const char *message = axf_last_error(), *after_name = strstr(message, ": ");
    return after_name && strncmp(message, "axf_", strlen("axf_")) == 0 ? after_name + 2 : message;
}

#endif
