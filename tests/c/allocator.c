#include "allocator.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* A sanitizer allocates before it can check anything. */
#define UNCHECKED __attribute__((no_sanitize("address", "undefined")))
#define REPLACEMENT __attribute__((visibility("default"))) UNCHECKED
#define WEAK __attribute__((weak))

void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t bytes);
void *__libc_memalign(size_t alignment, size_t bytes);
void *__libc_realloc(void *memory, size_t bytes);
void __libc_free(void *memory);
WEAK void *__interceptor_malloc(size_t bytes);
WEAK void *__interceptor_calloc(size_t count, size_t bytes);
WEAK void *__interceptor_memalign(size_t alignment, size_t bytes);
WEAK void *__interceptor_realloc(void *memory, size_t bytes);
WEAK void __interceptor_free(void *memory);

#define REAL(function) (__interceptor_##function ? __interceptor_##function : __libc_##function)

enum { MOST_LIVE_BLOCKS = 4096, REMEMBERED_CALLERS = 64 };

static _Thread_local struct {
    bool watching;
    int64_t count, first_failure, last_failure;
    int64_t live_count;
} state;
static void *live[MOST_LIVE_BLOCKS];
static bool includes_system;

typedef enum origin { OTHER, OURS, C_LIBRARY, LOADER } origin;

/* OpenMP, for one, ends the process when it is refused memory. */
static origin origin_of(void *caller) {
    static const struct {
        const char *file;
        origin origin;
    } files[] = {{"/libaxfold.so", OURS}, {"/libaxfold_formats.so", OURS},
                 {"/cpu_ref.so", OURS},   {"/cpu_omp.so", OURS},
                 {"/ref_apart.so", OURS}, {"/test_several_results", OURS},
                 {"/libc.so", C_LIBRARY}, {"/ld-linux", LOADER}};
    static struct {
        void *caller;
        origin origin;
    } remembered[REMEMBERED_CALLERS];
    size_t slot = (uintptr_t)caller % REMEMBERED_CALLERS;
    Dl_info library;
    if (remembered[slot].caller != caller) {
        remembered[slot].caller = caller;
        remembered[slot].origin = OTHER;
        for (size_t at = 0; at < sizeof files / sizeof *files && dladdr(caller, &library); at++)
            if (strstr(library.dli_fname, files[at].file))
                remembered[slot].origin = files[at].origin;
    }
    return remembered[slot].origin == OURS || includes_system ? remembered[slot].origin : OTHER;
}

UNCHECKED static bool forget(const void *memory) {
    for (int64_t at = state.live_count - 1; at >= 0; at--)
        if (live[at] == memory) {
            live[at] = live[--state.live_count];
            return true;
        }
    return false;
}

typedef enum request { PLAIN, ZEROED, ALIGNED, RESIZED } request;

UNCHECKED static void *allocate(void *caller, request kind, void *old, size_t count_or_alignment,
                                size_t bytes) {
    origin from = state.watching ? origin_of(caller) : OTHER;
    int64_t number = from != OTHER ? state.count++ : 0;
    if (from != OTHER && number >= state.first_failure && number <= state.last_failure) {
        errno = ENOMEM;
        return NULL;
    }
    /* The loader keeps what it likes. */
    bool is_tracked = forget(old) || from == OURS || from == C_LIBRARY;
    void *memory = kind == PLAIN     ? REAL(malloc)(bytes)
                   : kind == ZEROED  ? REAL(calloc)(count_or_alignment, bytes)
                   : kind == ALIGNED ? REAL(memalign)(count_or_alignment, bytes)
                                     : REAL(realloc)(old, bytes);
    if (is_tracked && memory && state.live_count == MOST_LIVE_BLOCKS)
        abort();
    if (is_tracked && memory)
        live[state.live_count++] = memory;
    return memory;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved */
REPLACEMENT void *malloc(size_t bytes) {
    return allocate(__builtin_return_address(0), PLAIN, NULL, 0, bytes);
}

REPLACEMENT void *calloc(size_t count, size_t bytes) {
    return allocate(__builtin_return_address(0), ZEROED, NULL, count, bytes);
}

REPLACEMENT int posix_memalign(void **memory, size_t alignment, size_t bytes) {
    void *found = allocate(__builtin_return_address(0), ALIGNED, NULL, alignment, bytes);
    if (found)
        *memory = found;
    return found ? 0 : ENOMEM;
}

REPLACEMENT void *realloc(void *memory, size_t bytes) {
    return allocate(__builtin_return_address(0), RESIZED, memory, 0, bytes);
}

REPLACEMENT void free(void *memory) {
    forget(memory);
    REAL(free)(memory);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

void allocator_watch(int64_t first_failure, int64_t last_failure) {
    state.count = state.live_count = 0;
    state.first_failure = first_failure;
    state.last_failure = last_failure;
    state.watching = true;
}

void allocator_include_system(void) {
    includes_system = true;
}

int64_t allocator_relent(void) {
    state.last_failure = -1;
    return state.count;
}

int64_t allocator_stop(void) {
    state.watching = false;
    return state.count;
}

int64_t allocator_live_blocks(void) {
    return state.live_count;
}
