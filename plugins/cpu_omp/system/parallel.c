#include "system/parallel.h"

#include "system/caller.h"
#include "system/limit.h"
#include "system/os.h"

#include <axfold/kit/float_mode.h>

#include <omp.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum {
    /* Waking a thread costs about as much as reading this much from the cache. */
    BYTES_WORTH_A_THREAD = 256 * 1024,
    /* So much work outlasts many time slices, and a wait for one is small beside it. */
    BYTES_WORTH_A_WAIT = 1 << 30,
    CACHE_LINE = 64,
    GRAINS_IN_A_SHARE = 8
};

/* A thread's run of items. A thread that is done helps with the others', as a busy CPU may hold one up. */
struct share {
    _Alignas(CACHE_LINE) _Atomic int64_t next;
    int64_t end;
    int64_t worked; /* the nanoseconds that its own thread spent on items, its own or not */
};

/* Non-temporal stores are in no order until this. */
static void finish_streaming(void) {
#if defined(__x86_64__)
    __builtin_ia32_sfence();
#endif
}

int threads_for(int64_t count, int64_t bytes_each) {
    const double bytes = (double)count * (double)bytes_each, worth = bytes / BYTES_WORTH_A_THREAD;
    if (worth < 2)
        return 1;
    const int threads = bytes < BYTES_WORTH_A_WAIT ? threads_available() : thread_limit().count;
    return worth < threads ? (int)worth : threads;
}

/* Not _Thread_local, which in a plugin is allocated at its first use, and ends the process if that fails. */
static pthread_key_t loan_key;
static bool has_loan_key;

__attribute__((constructor)) static void make_loan_key(void) {
    has_loan_key = pthread_key_create(&loan_key, NULL) == 0;
}

__attribute__((destructor)) static void delete_loan_key(void) {
    if (has_loan_key)
        pthread_key_delete(loan_key);
    has_loan_key = false;
}

void lend_scratch(struct loan *loan) {
    if (has_loan_key)
        (void)pthread_setspecific(loan_key, loan);
}

static struct loan *take_loan(uint64_t bytes) {
    struct loan *loan = has_loan_key ? pthread_getspecific(loan_key) : NULL;
    if (!loan || loan->is_taken || bytes > loan->bytes)
        return NULL;
    loan->is_taken = true;
    return loan;
}

axf_status begin_team(struct team *team, const axf_context *context, int threads, size_t own_bytes,
                      uint64_t shared_bytes) {
    own_bytes = (own_bytes + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
    uint64_t all_bytes;
    if (__builtin_mul_overflow(own_bytes + sizeof(struct share), threads, &all_bytes) ||
        __builtin_add_overflow(all_bytes, shared_bytes, &all_bytes))
        all_bytes = UINT64_MAX;
    struct loan *loan = take_loan(all_bytes);
    char *scratch = loan ? loan->memory : context->host->acquire_scratch(context, all_bytes);
    if (!scratch)
        return AXF_ERROR_MEMORY;
    *team = (struct team){context,
                          threads,
                          threads > 1 && threads > threads_available(),
                          own_bytes,
                          all_bytes,
                          scratch,
                          loan,
                          scratch + (size_t)threads * (own_bytes + sizeof(struct share))};
    return AXF_OK;
}

void end_team(const struct team *team) {
    if (team->loan)
        team->loan->is_taken = false;
    else
        team->context->host->release_scratch(team->context, team->scratch, team->all_bytes);
}

/* Takes the next items of a share, a few at a time, until there are none. */
static void work_on(struct share *share, int64_t grain, parallel_body *body, const void *job, void *scratch) {
    while (atomic_load_explicit(&share->next, memory_order_relaxed) < share->end) {
        int64_t begin = atomic_fetch_add_explicit(&share->next, grain, memory_order_relaxed);
        if (begin < share->end)
            body(job, begin, share->end - begin < grain ? share->end : begin + grain, scratch);
    }
}

struct loop {
    const struct team *team;
    struct share *shares;
    int share_count;
    int64_t grain;
    parallel_body *body;
    const void *job;
};

static void work_as(int thread, const struct loop *loop, clockid_t clock) {
    const int64_t start = nanoseconds_of(clock);
    axf_float_mode mode = axf_float_mode_enter();
    for (int other = 0; other < loop->share_count; other++)
        work_on(&loop->shares[(thread + other) % loop->share_count], loop->grain, loop->body, loop->job,
                loop->team->scratch + (size_t)thread * loop->team->own_bytes);
    finish_streaming();
    axf_float_mode_leave(mode);
    loop->shares[thread].worked = nanoseconds_of(clock) - start;
}

/* When no CPU looks idle, as while OpenBLAS's threads spin after a call, Linux may wake a worker on the caller's own.
 * The two would then take turns to spin for a time slice. So the caller lets a late worker run, and that moves away. */
static void let_workers_start(const _Atomic int *started, int workers) {
    enum { LONGEST_START = 50 * MICROSECOND };
    for (int64_t since = 0; atomic_load_explicit(started, memory_order_relaxed) < workers;) {
        since = since ? since : now();
        if (now() - since > LONGEST_START) {
            sched_yield();
            return;
        }
    }
}

static void run_region(struct caller *caller, const struct loop *loop, int threads) {
    struct region region = {.start = now(),
                            .threads = threads,
                            .workers = threads < loop->share_count ? threads : loop->share_count};
    region.has_cpu_times = wants_cpu_times(&caller->contention, region.start);
    const int callers_cpu = sched_getcpu();
    _Atomic int started = 0;
#pragma omp parallel num_threads(size_team(&caller->pool, threads, omp_get_max_threads(), region.start))
    {
        const int own = omp_get_thread_num();
        if (own > 0) {
            atomic_fetch_add_explicit(&started, 1, memory_order_relaxed);
            if (sched_getcpu() == callers_cpu)
                leave_cpu(callers_cpu, omp_get_num_threads());
        }
        if (own < region.workers)
            work_as(own, loop, own > 0 && region.has_cpu_times ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC);
        if (own == 0)
            let_workers_start(&started, omp_get_num_threads() - 1);
    }
    region.end = now();
    region.own_work = loop->shares[0].worked;
    for (int own = 0; own < region.workers; own++) {
        const int64_t worked = loop->shares[own].worked;
        region.all_work += worked;
        region.longest_work = worked > region.longest_work ? worked : region.longest_work;
    }
    note_region(caller, &region);
}

static void share_in_grains(const struct team *team, int64_t count, int64_t grains, parallel_body *body,
                            const void *job) {
    const int used = count < team->threads ? (int)count : team->threads;
    if (used <= 1) {
        body(job, 0, count, team->scratch);
        finish_streaming();
        return;
    }
    struct share *shares = (struct share *)team->shared - team->threads;
    for (int number = 0; number < used; number++) {
        atomic_init(&shares[number].next, share_start(count, used, number));
        shares[number].end = share_start(count, used, number + 1);
        shares[number].worked = 0;
    }
    const struct loop loop = {team, shares, used, (shares[0].end + grains - 1) / grains, body, job};
    /* Asked again, as a task's last region may have met a busy machine. Fewer threads take the same shares. */
    const int threads = team->bears_waits ? thread_limit().count : threads_available();
    struct caller *caller = this_caller();
    if (threads > 1 && caller)
        run_region(caller, &loop, threads);
    else
        work_as(0, &loop, CLOCK_MONOTONIC);
}

void share_items(const struct team *team, int64_t count, parallel_body *body, const void *job) {
    share_in_grains(team, count, GRAINS_IN_A_SHARE, body, job);
}

void share_whole_runs(const struct team *team, int64_t count, parallel_body *body, const void *job) {
    share_in_grains(team, count, 1, body, job);
}

axf_status parallel_for(const axf_context *context, int threads, int64_t count, size_t scratch_bytes,
                        parallel_body *body, const void *job) {
    struct team team;
    axf_status status = begin_team(&team, context, count < threads ? (int)count : threads, scratch_bytes, 0);
    if (status == AXF_OK) {
        share_items(&team, count, body, job);
        end_team(&team);
    }
    return status;
}
