/* Whole groups, a cache-sized slab at a time, so that an operation of several passes reads memory once. */
#ifndef AXFOLD_PLAN_SLABS_H
#define AXFOLD_PLAN_SLABS_H

#include "plan/job.h"

/* Runs all the passes over the term's window. It may be on any thread, beside other slabs, so it only runs jobs. */
typedef axf_status slab_passes(const job *term, const void *data);

/* Gives `passes` each slab of the term, or the whole where that is one. Returns the first failure. */
axf_status slabs_run(const job *term, slab_passes *passes, const void *data);

/* For an operation that cuts its own slabs: does those numbered begin .. end-1, likewise on any thread. */
typedef axf_status slab_items(const void *data, int64_t begin, int64_t end);

/* Shares `count` slabs among the device's threads. Returns the first failure, with its message. */
axf_status slabs_share(axf_device *device, int64_t count, int64_t bytes_each, slab_items *items,
                       const void *data);

#endif
