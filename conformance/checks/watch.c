#include "checks/watch.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { SCRATCH_GUARD = 64, POISON_CHUNK = 1 << 16 };

/* Scratch stays out of the pool until the slot has returned, so that its guard can be read in queue order. */
typedef struct loan {
    struct loan *next;
    void *memory;
    uint64_t bytes;
    bool returned;
} loan;

static _Thread_local char reason[512];

AXF_PRINTF(2, 3) static axf_status note_reason(axf_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    return status;
}

/* The reason that a slot last gave on this thread. */
static const char *watched_reason(void) {
    return reason[0] ? reason : "no reason was given through the context's host";
}

bool slot_succeeded(const char *slot, axf_status status, text *why) {
    return status == AXF_OK || complain(why, "%s failed with status %d: %s", slot, status, watched_reason());
}

axf_status synchronize(const axf_context *context) {
    return context->plugin->synchronize ? context->plugin->synchronize(context) : AXF_OK;
}

static void spread_poison(const watch *self, void *memory, uint64_t bytes) {
    if (!self->real->plugin->allocate) {
        memset(memory, self->poison, bytes);
        return;
    }
    uint8_t chunk[POISON_CHUNK];
    memset(chunk, self->poison, sizeof chunk);
    for (uint64_t at = 0; at < bytes; at += sizeof chunk)
        (void)self->real->plugin->copy_in(self->real, memory, at, chunk,
                                          bytes - at < sizeof chunk ? bytes - at : sizeof chunk);
}

static bool guard_is_whole(const watch *self, const loan *lent) {
    uint8_t guard[SCRATCH_GUARD];
    const axf_plugin *plugin = self->real->plugin;
    if (!plugin->allocate)
        memcpy(guard, (const char *)lent->memory + lent->bytes, sizeof guard);
    else if (plugin->copy_out(self->real, guard, lent->memory, lent->bytes, sizeof guard) != AXF_OK)
        return true; /* the device's error is reported by whoever waits for the queue */
    return guard[0] == self->poison && !memcmp(guard, guard + 1, sizeof guard - 1);
}

/* A plugin may copy the context, so the watch is found through the host table. */
static watch *watch_of(const axf_context *context) {
    return (watch *)((uintptr_t)context->host - offsetof(watch, host));
}

static void *acquire_scratch(const axf_context *context, uint64_t bytes) {
    watch *self = watch_of(context);
    loan *lent = self->denies || bytes > INT64_MAX ? NULL : malloc(sizeof *lent);
    void *memory = lent ? self->real->host->acquire_scratch(self->real, bytes + SCRATCH_GUARD) : NULL;
    if (memory)
        spread_poison(self, memory, bytes + SCRATCH_GUARD);
    pthread_mutex_lock(&self->lock);
    self->requests++;
    if (memory) {
        *lent = (loan){self->loans, memory, bytes, false};
        self->loans = lent;
    } else {
        free(lent);
        note_reason(AXF_ERROR_MEMORY, "no scratch of %llu bytes", (unsigned long long)bytes);
    }
    pthread_mutex_unlock(&self->lock);
    return memory;
}

static void release_scratch(const axf_context *context, void *memory, uint64_t bytes) {
    watch *self = watch_of(context);
    pthread_mutex_lock(&self->lock);
    loan *lent = self->loans;
    while (lent && lent->memory != memory)
        lent = lent->next;
    if (lent && !lent->returned && lent->bytes == bytes)
        lent->returned = true;
    else if (memory)
        self->misuse =
            "scratch was released twice, or with another address or size than it was acquired with";
    pthread_mutex_unlock(&self->lock);
}

void watch_begin(watch *self, const axf_device *device, uint8_t poison) {
    const axf_context *real = axf_device_context(device);
    *self = (watch){.context = *real,
                    .host = *real->host,
                    .real = real,
                    .poison = poison,
                    .lock = PTHREAD_MUTEX_INITIALIZER};
    self->context.size = sizeof self->context;
    self->context.host = &self->host;
    self->host.size = sizeof self->host;
    self->host.fail = note_reason;
    self->host.acquire_scratch = acquire_scratch;
    self->host.release_scratch = release_scratch;
    reason[0] = '\0';
}

bool watch_end(watch *self, text *why) {
    while (self->loans) {
        loan *lent = self->loans;
        self->loans = lent->next;
        if (!guard_is_whole(self, lent))
            self->misuse = "bytes past the end of scratch were written";
        else if (!lent->returned && !self->misuse)
            self->misuse = "scratch was not released before the slot returned";
        self->real->host->release_scratch(self->real, lent->memory, lent->bytes + SCRATCH_GUARD);
        free(lent);
    }
    return !self->misuse || complain(why, "%s", self->misuse);
}
