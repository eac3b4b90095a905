/* The kernels that a device has built. Drivers keep their own caches on disk. */
#ifndef OPENCL_CACHE_H
#define OPENCL_CACHE_H

#include "host/driver.h"
#include "host/source.h"

#include <pthread.h>

enum { MOST_KERNELS = 1024 };

typedef struct built_kernel {
    kernel_key key;
    cl_kernel kernel; /* its arguments are set under the queue's lock */
    bool fits;        /* a work-group of the key's size is within what the device has for it */
    _Atomic bool has_run;
    _Atomic int32_t users;
    uint64_t last_use;
} built_kernel;

typedef struct cache {
    pthread_mutex_t lock; /* over the rest */
    pthread_mutex_t
        building; /* so that no kernel is built twice, and yet the others can be found meanwhile */
    uint64_t hashes[MOST_KERNELS];
    built_kernel *kernels[MOST_KERNELS];
    int32_t count;
    uint64_t uses;
} cache;

/* Finds or builds a kernel, which stays until cache_release. In a full cache it replaces the least recently used. */
axf_status cache_acquire(cache *self, const axf_host *host, cl_context context, const properties *device,
                         const kernel_key *key, built_kernel **found);
void cache_release(built_kernel *kernel);

void cache_clear(cache *self);

#endif
