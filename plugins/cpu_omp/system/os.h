/* What Linux tells of this process and its CPUs. `root` goes before the paths of the files in /proc and /sys. */
#ifndef CPU_OMP_SYSTEM_OS_H
#define CPU_OMP_SYSTEM_OS_H

#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <time.h>

enum { MICROSECOND = 1000, MILLISECOND = 1000 * MICROSECOND, SECOND = 1000 * MILLISECOND };

static inline int64_t nanoseconds_of(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (int64_t)time.tv_sec * SECOND + time.tv_nsec;
}

static inline int64_t now(void) {
    return nanoseconds_of(CLOCK_MONOTONIC);
}

/* The CPUs in the affinity mask, or fewer under a cgroup's quota or among MPI ranks. */
int allowed_cpus(void);

/* `cpus`, or fewer under a cgroup's quota. */
int cpus_within_quota(const char *root, int cpus);

/* How long all programs have run on the CPUs of the affinity mask since boot, or 0 where the system hides it. */
int64_t busy_nanoseconds(const char *root);

/* Moves this thread to another CPU of its affinity mask, if that has one for each of `threads`. It stays unbound. */
void leave_cpu(int number, int threads);

/* 0 where the system hides it. */
int threads_in_process(void);

/* Whether this process came from a fork with no exec after it. */
bool came_from_fork(void);

/* ISO C has no cast from dlsym's result to a function. */
static inline bool find_function(void *handle, const char *name, void *function) {
    void *address = dlsym(handle, name);
    memcpy(function, &address, sizeof address);
    return address;
}

#endif
