/* A device's context with a host table of our own in it, which watches what a slot asks of the runtime. */
#ifndef CONFORMANCE_WATCH_H
#define CONFORMANCE_WATCH_H

#include "checks/check.h"

#include <pthread.h>

typedef struct watch {
    axf_context context; /* the one to pass to slots */
    axf_host host;
    const axf_context *real;
    uint8_t poison;     /* the byte that scratch is filled with */
    bool denies;        /* every request for scratch is refused */
    int64_t requests;   /* for scratch */
    const char *misuse; /* of scratch, or NULL */
    struct loan *loans;
    pthread_mutex_t lock;
} watch;

void watch_begin(watch *self, const axf_device *device, uint8_t poison);

/* Takes back all scratch. Fails, with the reason, if it was misused. */
bool watch_end(watch *self, text *why);

/* Whether `status` is AXF_OK; if not, says which slot failed and why. */
bool slot_succeeded(const char *slot, axf_status status, text *why);

/* Waits for the queue, if the device has one. */
axf_status synchronize(const axf_context *context);

#endif
