/* A capped cache of freed memory, so that a steady loop asks the system for nothing. A device has one in-order
 * queue, so a block may be reused while earlier work on it is still queued. */
#ifndef AXFOLD_BACKEND_POOL_H
#define AXFOLD_BACKEND_POOL_H

#include <axfold/plugin.h>

#include <sys/queue.h>

enum { POOL_BINS = 4 * 64 };

struct cached_block;

/* All zeros is an empty pool of host memory. */
typedef struct pool {
    const axf_context *context; /* of a device with its own memory */
    const char *device_name;
    uint64_t memory_bytes; /* of that device, or 0 */
    uint64_t cached_bytes;
    LIST_HEAD(, cached_block) bins[POOL_BINS];
    TAILQ_HEAD(, cached_block) by_age;
} pool;

axf_status pool_acquire(pool *cache, uint64_t bytes, void **memory);
void pool_release(pool *cache, void *memory, uint64_t bytes);

/* Gives an acquired block back to the system or the plugin, once the queue is done with it. */
void pool_discard(const pool *cache, void *memory);

/* Gives every cached block back. */
void pool_trim(pool *cache);

/* Held across fork, so that the child finds the pools whole. */
void pool_lock(void);
void pool_unlock(void);

#endif
