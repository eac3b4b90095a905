#include "backend/pool.h"

#include "backend/reason.h"
#include "core/error.h"
#include "core/settings.h"
#include "core/small.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { LINE_BYTES = 64, HUGE_PAGE_BYTES = 2 << 20, POISON_BYTE = 0xa5 };

/* From 2^30 bytes a block is rounded up by under 1%, as a quarter more could be memory that the device lacks. */
enum { LOG_FINE_BYTES = 30, FINE_BITS = 5 };

/* The part of a device's memory that cached blocks leave to other libraries and processes. */
enum { RESERVED_PART = 8 };

typedef struct cached_block {
    LIST_ENTRY(cached_block) in_bin;
    TAILQ_ENTRY(cached_block) in_age;
    void *memory;
    uint64_t bytes;
} cached_block;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void pool_lock(void) {
    pthread_mutex_lock(&lock);
}

void pool_unlock(void) {
    pthread_mutex_unlock(&lock);
}

/* A device that cannot tell how much of it is free keeps half for others. */
static uint64_t limit_of(const pool *cache) {
    const settings *given = settings_get();
    if (!cache->memory_bytes || given->sets_pool_limit)
        return given->pool_limit;
    return cache->context->plugin->count_free_bytes ? cache->memory_bytes : cache->memory_bytes / 2;
}

/* The sanitizer sees an overrun or a late use only in a block of its own, of the exact size. */
static bool is_cached(const pool *cache, uint64_t bytes) {
    return bytes <= limit_of(cache) && (cache->context || !WITH_ADDRESS_SANITIZER);
}

/* Rounds up to one of four sizes in each doubling, and gives that size's bin. The largest bins hold several. */
static int round_to_bin(uint64_t *bytes) {
    uint64_t last = (*bytes < LINE_BYTES ? LINE_BYTES : *bytes) - 1;
    int shift = 61 - __builtin_clzll(last);
    int unit = last >> LOG_FINE_BYTES ? shift - FINE_BITS : shift;
    *bytes = ((last >> unit) + 1) << unit;
    return 4 * shift + (int)(last >> shift & 3);
}

static axf_status system_allocate(const pool *cache, uint64_t bytes, void **memory) {
    if (cache->context)
        return cache->context->plugin->allocate(cache->context, bytes, memory);
    bool is_large = bytes >= 2 * (uint64_t)HUGE_PAGE_BYTES;
    if (posix_memalign(memory, is_large ? HUGE_PAGE_BYTES : LINE_BYTES, bytes) != 0)
        return AXF_ERROR_MEMORY;
    if (is_large)
        madvise(*memory, bytes, MADV_HUGEPAGE);
    return AXF_OK;
}

void pool_discard(const pool *cache, void *memory) {
    const axf_context *context = cache->context;
    if (!context) {
        free(memory);
        return;
    }
    /* A late error stays on the device, so the next read still shows it. */
    if (context->plugin->synchronize)
        context->plugin->synchronize(context);
    context->plugin->deallocate(context, memory);
}

static void *unlist(pool *cache, cached_block *block) {
    void *memory = block->memory;
    LIST_REMOVE(block, in_bin);
    TAILQ_REMOVE(&cache->by_age, block, in_age);
    cache->cached_bytes -= block->bytes;
    small_free(block, sizeof *block);
    return memory;
}

OUT_OF_LINE static void shrink_to(pool *cache, uint64_t bytes) {
    for (;;) {
        pool_lock();
        void *oldest = cache->cached_bytes > bytes ? unlist(cache, TAILQ_FIRST(&cache->by_age)) : NULL;
        pool_unlock();
        if (!oldest)
            return;
        pool_discard(cache, oldest);
    }
}

void pool_trim(pool *cache) {
    shrink_to(cache, 0);
}

COLD static void poison(const pool *cache, void *memory, uint64_t bytes) {
    if (!cache->context) {
        /* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): it does not know posix_memalign */
        memset(memory, POISON_BYTE, bytes);
        return;
    }
    unsigned char pattern[16384];
    memset(pattern, POISON_BYTE, sizeof pattern);
    for (uint64_t at = 0; at < bytes; at += sizeof pattern)
        cache->context->plugin->copy_in(cache->context, memory, at, pattern,
                                        bytes - at < sizeof pattern ? bytes - at : sizeof pattern);
}

/* Others cannot ask the pool to give way, so it does before it grows into the reserve. */
static void leave_reserve(pool *cache, uint64_t bytes) {
    const axf_context *context = cache->context;
    uint64_t unused = 0;
    if (!cache->memory_bytes || !context->plugin->count_free_bytes ||
        context->plugin->count_free_bytes(context, &unused) != AXF_OK)
        return;
    uint64_t wanted = bytes + cache->memory_bytes / RESERVED_PART;
    if (wanted <= unused)
        return;
    pool_lock();
    uint64_t cached = cache->cached_bytes;
    pool_unlock();
    shrink_to(cache, cached > wanted - unused ? cached - (wanted - unused) : 0);
}

OUT_OF_LINE static axf_status allocate_fresh(pool *cache, uint64_t bytes, void **memory) {
    leave_reserve(cache, bytes);
    axf_status status = system_allocate(cache, bytes, memory);
    if (status == AXF_ERROR_MEMORY) {
        pool_trim(cache);
        status = system_allocate(cache, bytes, memory);
    }
    if (status == AXF_OK)
        return AXF_OK;
    *memory = NULL;
    if (!cache->context)
        return fail(status, "out of memory for %" PRIu64 " bytes", bytes);
    return fail(status, "%s could not allocate %" PRIu64 " bytes: %s", cache->device_name, bytes,
                host_reason());
}

FLATTENED axf_status pool_acquire(pool *cache, uint64_t bytes, void **memory) {
    uint64_t block_bytes = bytes > 0 ? bytes : 1;
    *memory = NULL;
    if (is_cached(cache, block_bytes)) {
        int bin = round_to_bin(&block_bytes);
        pool_lock();
        cached_block *block = LIST_FIRST(&cache->bins[bin]);
        while (block && block->bytes != block_bytes)
            block = LIST_NEXT(block, in_bin);
        if (block)
            *memory = unlist(cache, block);
        pool_unlock();
    }
    axf_status status = *memory ? AXF_OK : allocate_fresh(cache, block_bytes, memory);
    if (status == AXF_OK && settings_get()->poison)
        poison(cache, *memory, bytes);
    return status;
}

FLATTENED void pool_release(pool *cache, void *memory, uint64_t bytes) {
    cached_block *block = is_cached(cache, bytes > 0 ? bytes : 1) ? small_allocate(sizeof *block) : NULL;
    if (!block) {
        pool_discard(cache, memory);
        return;
    }
    int bin = round_to_bin(&bytes);
    block->memory = memory;
    block->bytes = bytes;
    uint64_t limit = limit_of(cache);
    pool_lock();
    if (cache->cached_bytes == 0)
        TAILQ_INIT(&cache->by_age);
    LIST_INSERT_HEAD(&cache->bins[bin], block, in_bin);
    TAILQ_INSERT_TAIL(&cache->by_age, block, in_age);
    cache->cached_bytes += bytes;
    bool is_over = cache->cached_bytes > limit;
    pool_unlock();
    if (is_over)
        shrink_to(cache, limit);
}
