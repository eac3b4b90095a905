#include "backend/host.h"

#include "backend/pool.h"
#include "core/error.h"
#include "core/settings.h"

#include <stdarg.h>
#include <stdatomic.h>

static _Atomic int32_t most_threads;
static _Thread_local int32_t most_local_threads;

void host_limit_threads(int32_t count) {
    atomic_store_explicit(&most_threads, count, memory_order_relaxed);
}

void host_limit_local_threads(int32_t count) {
    most_local_threads = count;
}

static int32_t thread_limit(void) {
    return most_local_threads ? most_local_threads
                              : atomic_load_explicit(&most_threads, memory_order_relaxed);
}

AXF_PRINTF(1, 2) static void log_line(const char *format, ...) {
    if (!settings_get()->log)
        return;
    char line[MESSAGE_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    if (vsnprintf(line, sizeof line, format, arguments) >= 0)
        (void)fprintf(stderr, "axfold: %s\n", line);
    va_end(arguments);
}

/* A context's `owner` is its device's pool. */
static void *acquire_scratch(const axf_context *context, uint64_t bytes) {
    void *memory = NULL;
    if (pool_acquire(context->owner, bytes, &memory) != AXF_OK)
        host_note_reason(AXF_ERROR_MEMORY, "no scratch: %s", axf_last_error());
    return memory;
}

static void release_scratch(const axf_context *context, void *memory, uint64_t bytes) {
    if (memory)
        pool_release(context->owner, memory, bytes);
}

const axf_host host_table = {
    .size = sizeof(axf_host),
    .abi_major = AXF_ABI_MAJOR,
    .abi_minor = AXF_ABI_NEWEST_MINOR,
    .fail = host_note_reason,
    .log = log_line,
    .acquire_scratch = acquire_scratch,
    .release_scratch = release_scratch,
    .thread_limit = thread_limit,
};
