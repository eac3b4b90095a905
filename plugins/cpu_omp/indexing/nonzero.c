/* 64 bools become the bits of a word, whose set bits are then listed. That mispredicts one branch for a word, where a test
 * of each bool would mispredict up to half of them. */
#include "indexing/indexing.h"
#include "system/parallel.h"

#include <string.h>

enum { WORD_BITS = 64, MOST_PARTS = 256, PARTS_PER_THREAD = 4 };

struct listing {
    const axf_nonzero_task *task;
    int64_t parts;
    int64_t *before; /* for each part, how many true elements are in those before it */
};

static uint64_t eight_bools(const uint8_t *mask) {
    uint64_t bytes;
    memcpy(&bytes, mask, sizeof bytes);
    return bytes;
}

static void count_parts(const void *shared, int64_t begin, int64_t end, void *scratch) {
    const struct listing *job = shared;
    const uint8_t *mask = job->task->mask;
    (void)scratch;
    for (int64_t part = begin; part < end; part++) {
        int64_t at = share_start(job->task->length, job->parts, part), count = 0;
        const int64_t stop = share_start(job->task->length, job->parts, part + 1);
        for (; at + WORD_BITS <= stop; at += WORD_BITS) {
            uint64_t sums = 0;
            for (int i = 0; i < WORD_BITS; i += 8)
                sums += eight_bools(mask + at + i);
            count += (int64_t)(sums * 0x0101010101010101U >> 56);
        }
        for (; at < stop; at++)
            count += mask[at];
        job->before[part + 1] = count;
    }
}

static void list_parts(const void *shared, int64_t begin, int64_t end, void *scratch) {
    const struct listing *job = shared;
    const uint8_t *mask = job->task->mask;
    int64_t *out = (int64_t *)job->task->out + job->before[begin];
    int64_t at = share_start(job->task->length, job->parts, begin);
    const int64_t stop = share_start(job->task->length, job->parts, end);
    (void)scratch;
    for (; at + WORD_BITS <= stop; at += WORD_BITS) {
        uint64_t bits = 0;
        /* The product has bit 0 of byte n at bit 56 + n. */
#pragma GCC unroll 8
        for (int i = 0; i < WORD_BITS; i += 8)
            bits |= eight_bools(mask + at + i) * 0x0102040810204080U >> 56 << i;
        for (; bits; bits &= bits - 1)
            *out++ = at + __builtin_ctzll(bits);
    }
    for (; at < stop; at++)
        if (mask[at])
            *out++ = at;
}

axf_status list_nonzero(const axf_context *context, const axf_nonzero_task *task) {
    const int threads = threads_for(task->length + 8 * task->count, 2);
    int64_t before[MOST_PARTS + 1] = {0};
    const int64_t wanted = threads == 1 ? 1 : PARTS_PER_THREAD * threads;
    const struct listing job = {task, wanted < MOST_PARTS ? wanted : MOST_PARTS, before};
    struct team team;
    const axf_status status = begin_team(&team, context, threads, 0, 0);
    if (status != AXF_OK)
        return status;
    if (job.parts > 1)
        share_items(&team, job.parts - 1, count_parts, &job);
    for (int64_t part = 1; part < job.parts; part++)
        before[part] += before[part - 1];
    share_items(&team, job.parts, list_parts, &job);
    end_team(&team);
    return AXF_OK;
}
