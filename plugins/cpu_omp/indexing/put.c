/* Each destination is written by one thread, in the order of the indices, so the last of equal ones wins. Threads share the
 * lines before the axis. Where there is one line and its rows are long, they share its destinations. */
#include "indexing/indexing.h"
#include "system/parallel.h"

#include <axfold/kit/convert.h>

#include <string.h>

enum { PLACES_AHEAD = 16, SHORTEST_SHARED_ROW_BYTES = 128 };

struct putting {
    const axf_put_task *task;
    int32_t rank;         /* without the last dimensions that are contiguous in both operands */
    int64_t bytes, block; /* of an element, and of those dimensions */
    int64_t owners;       /* how many items share each line */
};

static void copy_row(const struct putting *job, int32_t dimension, char *to, const char *from) {
    const axf_put_task *task = job->task;
    if (dimension == job->rank) {
        memcpy(to, from, (size_t)job->block);
        return;
    }
    const int64_t to_pitch = task->out->strides[dimension] * job->bytes,
                  from_pitch = task->x->strides[dimension] * job->bytes;
    const int64_t length = task->shape[dimension], block = dimension + 1 == job->rank ? job->block : 0;
    if (block == 4)
        for (int64_t i = 0; i < length; i++)
            memcpy(to + i * to_pitch, from + i * from_pitch, 4);
    else if (block == 8)
        for (int64_t i = 0; i < length; i++)
            memcpy(to + i * to_pitch, from + i * from_pitch, 8);
    else
        for (int64_t i = 0; i < length; i++)
            copy_row(job, dimension + 1, to + i * to_pitch, from + i * from_pitch);
}

/* With a `size` of 0, each index has a row, and only those of one owner are copied. */
static inline __attribute__((always_inline)) void put_line(size_t size, const struct putting *job,
                                                           int64_t owner, char *to, const char *from) {
    const axf_put_task *task = job->task;
    const int64_t *index = task->index, count = task->shape[task->axis];
    const int64_t to_pitch = task->out->strides[task->axis] * job->bytes,
                  from_pitch = task->x->strides[task->axis] * job->bytes;
    for (int64_t i = 0; i < count; i++) {
        if (i + PLACES_AHEAD < count && (size || job->owners == 1))
            __builtin_prefetch(to + index[i + PLACES_AHEAD] * to_pitch, 1);
        if (size)
            memcpy(to + index[i] * to_pitch, from + i * from_pitch, size);
        else if (job->owners == 1 ||
                 (int64_t)((uint64_t)index[i] * 0x9e3779b97f4a7c15U >> 48) * job->owners >> 16 == owner)
            copy_row(job, task->axis + 1, to + index[i] * to_pitch, from + i * from_pitch);
    }
}

static void put_lines(const void *shared, int64_t begin, int64_t end, void *scratch) {
    const struct putting *job = shared;
    const axf_put_task *task = job->task;
    (void)scratch;
    for (int64_t item = begin; item < end; item++) {
        char *to = (char *)task->out->memory + task->out->offset;
        const char *from = (const char *)task->x->memory + task->x->offset;
        for (int64_t dimension = task->axis - 1, line = item / job->owners; dimension >= 0;
             line /= task->shape[dimension--]) {
            to += line % task->shape[dimension] * task->out->strides[dimension] * job->bytes;
            from += line % task->shape[dimension] * task->x->strides[dimension] * job->bytes;
        }
        switch (job->rank == task->axis + 1 ? job->block : 0) {
        case 1: put_line(1, job, 0, to, from); break;
        case 2: put_line(2, job, 0, to, from); break;
        case 4: put_line(4, job, 0, to, from); break;
        case 8: put_line(8, job, 0, to, from); break;
        case 16: put_line(16, job, 0, to, from); break;
        default: put_line(0, job, item % job->owners, to, from); break;
        }
    }
}

axf_status put_at_indices(const axf_context *context, const axf_put_task *task) {
    struct putting job = {
        .task = task, .rank = task->rank, .bytes = axf_element_bytes(task->x->dtype), .owners = 1};
    int64_t run = 1, lines = 1, row_bytes = job.bytes;
    for (int32_t last = job.rank - 1; last > task->axis; last = --job.rank - 1) {
        if (task->shape[last] > 1 && (task->out->strides[last] != run || task->x->strides[last] != run))
            break;
        run *= task->shape[last];
    }
    job.block = run * job.bytes;
    for (int32_t dimension = 0; dimension < task->rank; dimension++) {
        lines *= dimension < task->axis ? task->shape[dimension] : 1;
        row_bytes *= dimension > task->axis ? task->shape[dimension] : 1;
    }
    int threads = threads_for(lines * task->shape[task->axis], 32 + 2 * row_bytes);
    if (lines < threads && row_bytes >= SHORTEST_SHARED_ROW_BYTES)
        job.owners = threads;
    else if (lines < threads)
        threads = (int)lines;
    return parallel_for(context, threads, lines * job.owners, 0, put_lines, &job);
}
