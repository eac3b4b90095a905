/* A device's one in-order queue. OpenCL reports a command's failure only in its event, so each is kept until it is done. */
#ifndef OPENCL_QUEUE_H
#define OPENCL_QUEUE_H

#include "host/driver.h"

#include <pthread.h>

enum { MOST_PENDING = 512 };

typedef struct command {
    cl_event event;
    void *staged; /* host memory that it reads, or NULL */
} command;

typedef struct queue {
    cl_command_queue native;
    pthread_mutex_t lock; /* over the rest, and over each enqueue, so that `pending` is in queue order */
    command pending[MOST_PENDING];
    uint64_t issued, retired;
    cl_int late_error;
    cl_command_queue *consumers; /* retained */
    size_t consumer_count;
} queue;

axf_status queue_open(queue *self, const axf_host *host, cl_context context, cl_device_id device);

/* Waits for the work, and returns whether all of it went well. */
bool queue_close(queue *self);

/* An enqueue stands between these two, which lock the queue. It writes its event where the first says, and the second
 * takes its result, and frees `staged` once the command is done. */
cl_event *queue_begin(queue *self);
cl_int queue_end(queue *self, cl_int error, void *staged);

/* Waits for all that is queued now, and fails if any command ever has. */
axf_status queue_wait(queue *self, const axf_host *host);

/* Later work here waits for what another queue of the same context holds now; and the reverse. */
axf_status queue_follow(queue *self, const axf_host *host, cl_command_queue other);
axf_status queue_precede(queue *self, const axf_host *host, cl_command_queue other);

/* Follows each queue that it has ever preceded. */
axf_status queue_follow_consumers(queue *self, const axf_host *host);

#endif
