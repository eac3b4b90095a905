/* Jobs over the same groups, held back so that a plugin's `passes` slot gets them together.
 *
 * Until a backlog has run, the tensors of its jobs must stay alive, and only its jobs may use their elements. */
#ifndef AXFOLD_PLAN_BACKLOG_H
#define AXFOLD_PLAN_BACKLOG_H

#include "backend/device.h"
#include "plan/job.h"

typedef struct backlog backlog;

/* A device that asks for slabs gets those instead. */
static inline bool device_takes_backlogs(const axf_device *device) {
    return device->context.plugin->passes && !device->traits.slab_bytes;
}

/* An empty one for the term's shape and groups, or NULL: then jobs run one by one, with the same bits. */
backlog *backlog_new(const job *term);

/* Holds the job, or runs it after those that are held. */
axf_status backlog_add(backlog *self, const job *work);

/* Runs what is held, which leaves it empty. */
axf_status backlog_run(backlog *self);

void backlog_free(backlog *self);

#endif
