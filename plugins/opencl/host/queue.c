#include "host/queue.h"

#include <stdlib.h>

axf_status queue_open(queue *self, const axf_host *host, cl_context context, cl_device_id device) {
    cl_int error = CL_SUCCESS;
    *self = (queue){.native = cl.CreateCommandQueue(context, device, 0, &error),
                    .lock = PTHREAD_MUTEX_INITIALIZER};
    return driver_check(host, error, "create a queue");
}

static void note_error(queue *self, cl_int error) {
    if (self->late_error == CL_SUCCESS)
        self->late_error = error;
}

/* Waits for the commands before number `end`. The queue is locked. */
static void retire_until(queue *self, uint64_t end) {
    for (; self->retired < end; self->retired++) {
        const command *oldest = &self->pending[self->retired % MOST_PENDING];
        const cl_int error = cl.WaitForEvents(1, &oldest->event);
        cl_int state = CL_COMPLETE;
        (void)cl.GetEventInfo(oldest->event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
        note_error(self, state < 0 ? state : error);
        (void)cl.ReleaseEvent(oldest->event);
        free(oldest->staged);
    }
}

cl_event *queue_begin(queue *self) {
    pthread_mutex_lock(&self->lock);
    if (self->issued - self->retired == MOST_PENDING)
        retire_until(self, self->retired + MOST_PENDING / 4);
    return &self->pending[self->issued % MOST_PENDING].event;
}

cl_int queue_end(queue *self, cl_int error, void *staged) {
    if (error == CL_SUCCESS) {
        self->pending[self->issued++ % MOST_PENDING].staged = staged;
        note_error(self, cl.Flush(self->native));
    } else {
        free(staged);
    }
    pthread_mutex_unlock(&self->lock);
    return error;
}

/* Other threads may go on queueing while this one waits. */
static cl_int finish(queue *self) {
    pthread_mutex_lock(&self->lock);
    const uint64_t end = self->issued;
    const bool is_idle = self->retired == end;
    pthread_mutex_unlock(&self->lock);
    cl_int error = is_idle ? CL_SUCCESS : cl.Finish(self->native);
    pthread_mutex_lock(&self->lock);
    retire_until(self, end);
    note_error(self, error);
    error = self->late_error;
    pthread_mutex_unlock(&self->lock);
    return error;
}

axf_status queue_wait(queue *self, const axf_host *host) {
    /* Even for lack of memory, results are lost: that is no refusal to try again after. */
    return driver_check(host, finish(self), "finish the queued work") == AXF_OK ? AXF_OK : AXF_ERROR_DEVICE;
}

bool queue_close(queue *self) {
    const bool is_sound = finish(self) == CL_SUCCESS;
    for (size_t at = 0; at < self->consumer_count; at++)
        (void)cl.ReleaseCommandQueue(self->consumers[at]);
    free((void *)self->consumers);
    (void)cl.ReleaseCommandQueue(self->native);
    return is_sound;
}

/* ---- Other queues -------------------------------------------------------------------------------------- */

static cl_context context_of(cl_command_queue native) {
    cl_context context = NULL;
    (void)cl.GetCommandQueueInfo(native, CL_QUEUE_CONTEXT, sizeof(cl_context), (void *)&context, NULL);
    return context;
}

/* `done` gets the event of the barrier in `later`, unless it is NULL. */
static cl_int order_queues(cl_command_queue earlier, cl_command_queue later, cl_event *done) {
    if (context_of(earlier) != context_of(later))
        return CL_INVALID_CONTEXT;
    cl_event marker = NULL;
    cl_int error = cl.EnqueueMarkerWithWaitList(earlier, 0, NULL, &marker);
    if (error != CL_SUCCESS)
        return error;
    error = cl.Flush(earlier);
    if (error == CL_SUCCESS)
        error = cl.EnqueueBarrierWithWaitList(later, 1, &marker, done);
    (void)cl.ReleaseEvent(marker);
    return error;
}

axf_status queue_follow(queue *self, const axf_host *host, cl_command_queue other) {
    if (!other || other == self->native)
        return AXF_OK;
    cl_event *done = queue_begin(self);
    return driver_check(host, queue_end(self, order_queues(other, self->native, done), NULL),
                        "wait for another queue");
}

static cl_int add_consumer(queue *self, cl_command_queue other) {
    for (size_t at = 0; at < self->consumer_count; at++)
        if (self->consumers[at] == other)
            return CL_SUCCESS;
    void *longer = realloc((void *)self->consumers, (self->consumer_count + 1) * sizeof(cl_command_queue));
    if (!longer)
        return CL_OUT_OF_HOST_MEMORY;
    self->consumers = (cl_command_queue *)longer;
    self->consumers[self->consumer_count++] = other;
    return cl.RetainCommandQueue(other);
}

axf_status queue_precede(queue *self, const axf_host *host, cl_command_queue other) {
    /* OpenCL has no default queue, so a consumer that names none may use any. */
    if (!other)
        return queue_wait(self, host);
    if (other == self->native)
        return AXF_OK;
    pthread_mutex_lock(&self->lock);
    cl_int error = order_queues(self->native, other, NULL);
    if (error == CL_SUCCESS)
        error = add_consumer(self, other);
    pthread_mutex_unlock(&self->lock);
    return driver_check(host, error, "make another queue wait");
}

axf_status queue_follow_consumers(queue *self, const axf_host *host) {
    for (size_t at = 0;; at++) {
        pthread_mutex_lock(&self->lock);
        cl_command_queue other = at < self->consumer_count ? self->consumers[at] : NULL;
        pthread_mutex_unlock(&self->lock);
        const axf_status status = queue_follow(self, host, other);
        if (!other || status != AXF_OK)
            return status;
    }
}
