#include "system/os.h"

#include <limits.h>
#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LINE_BYTES = 512, FOLDER_BYTES = 2 * PATH_MAX };

static bool read_line(const char *folder, const char *name, char line[LINE_BYTES]) {
    char path[FOLDER_BYTES + NAME_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool has_line = fgets(line, LINE_BYTES, file) != NULL;
    fclose(file);
    return has_line;
}

/* A cgroup's own limit in whole CPUs. Version 2 has both numbers in one file, and "max" for no limit. */
static long quota_of(const char *folder) {
    char line[LINE_BYTES], *rest = line;
    long quota = 0;
    if (read_line(folder, "cpu.max", line)) {
        quota = strtol(line, &rest, 10);
    } else if (read_line(folder, "cpu.cfs_quota_us", line)) {
        quota = strtol(line, NULL, 10);
        if (!read_line(folder, "cpu.cfs_period_us", line))
            return LONG_MAX;
    }
    long period = quota > 0 ? strtol(rest, NULL, 10) : 0;
    return period > 0 ? (quota - 1) / period + 1 : LONG_MAX;
}

/* The tightest limit from a cgroup up to the root, which is where a container's own limit shows. */
static long tightest_quota(const char *root, const char *mount, const char *group) {
    char folder[FOLDER_BYTES];
    if (snprintf(folder, sizeof folder, "%s%s%s", root, mount, group) >= (int)sizeof folder)
        return LONG_MAX;
    long tightest = LONG_MAX;
    for (;;) {
        long quota = quota_of(folder);
        tightest = quota < tightest ? quota : tightest;
        char *slash = strrchr(folder + strlen(root) + strlen(mount), '/');
        if (!slash)
            return tightest;
        *slash = '\0';
    }
}

static bool lists_cpu(char *controllers) {
    while (controllers)
        if (strcmp(strsep(&controllers, ","), "cpu") == 0)
            return true;
    return false;
}

int cpus_within_quota(const char *root, int cpus) {
    char line[PATH_MAX];
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *groups = fopen(line, "re");
    if (!groups)
        return cpus;
    /* Each line is number:controllers:path, and version 2 names no controllers. */
    while (fgets(line, sizeof line, groups)) {
        line[strcspn(line, "\n")] = '\0';
        char *group = line;
        strsep(&group, ":");
        char *controllers = strsep(&group, ":");
        if (!group || *group != '/')
            continue;
        bool is_unified = *controllers == '\0';
        if (!is_unified && !lists_cpu(controllers))
            continue;
        long quota = tightest_quota(root, is_unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu", group);
        cpus = quota < cpus ? (int)quota : cpus;
    }
    fclose(groups);
    return cpus;
}

/* The MPI ranks on this node, as the launchers of Open MPI, MPICH and Intel MPI, MVAPICH, Cray and Slurm give them. */
static long ranks_on_node(void) {
    static const char *const names[] = {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS",
                                        "MV2_COMM_WORLD_LOCAL_SIZE", "PMI_LOCAL_SIZE",
                                        "SLURM_STEP_TASKS_PER_NODE"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *value = getenv(names[i]);
        const long ranks = value ? strtol(value, NULL, 10) : 0;
        if (ranks > 0)
            return ranks;
    }
    return 1;
}

int allowed_cpus(void) {
    /* It is the node that ranks divide, not the mask: they may be bound to sockets or cores of their own. */
    const long share = cpus_within_quota("", (int)sysconf(_SC_NPROCESSORS_ONLN)) / ranks_on_node();
    const int mask = omp_get_num_procs();
    return share < 1 ? 1 : share < mask ? (int)share : mask;
}

/* A line is "cpuN" and the ticks of each kind. Niced work is left out, as it gives way to ours. */
static int64_t busy_ticks(const char *line, const cpu_set_t *mask) {
    enum { USER, NICE, SYSTEM, IDLE, IO_WAIT, INTERRUPTS, SOFT_INTERRUPTS, STOLEN, KINDS };
    char *rest;
    if (line[3] == ' ' || !CPU_ISSET(strtoul(line + 3, &rest, 10), mask))
        return 0;
    int64_t busy = 0;
    for (int kind = 0; kind < KINDS; kind++) {
        const int64_t ticks = strtoll(rest, &rest, 10);
        busy += kind == NICE || kind == IDLE || kind == IO_WAIT ? 0 : ticks;
    }
    return busy;
}

int64_t busy_nanoseconds(const char *root) {
    char line[PATH_MAX];
    cpu_set_t mask;
    snprintf(line, sizeof line, "%s/proc/stat", root);
    FILE *file = sched_getaffinity(0, sizeof mask, &mask) == 0 ? fopen(line, "re") : NULL;
    if (!file)
        return 0;
    int64_t ticks = 0;
    while (fgets(line, sizeof line, file) && strncmp(line, "cpu", 3) == 0)
        ticks += busy_ticks(line, &mask);
    fclose(file);
    return ticks * (SECOND / sysconf(_SC_CLK_TCK));
}

void leave_cpu(int number, int threads) {
    cpu_set_t mask;
    if (number < 0 || sched_getaffinity(0, sizeof mask, &mask) != 0 || CPU_COUNT(&mask) < threads)
        return;
    cpu_set_t others = mask;
    CPU_CLR((size_t)number, &others);
    if (sched_setaffinity(0, sizeof others, &others) == 0)
        (void)sched_setaffinity(0, sizeof mask, &mask);
}

int threads_in_process(void) {
    struct stat tasks;
    return stat("/proc/self/task", &tasks) == 0 ? (int)tasks.st_nlink - 2 : 0;
}

/* A flag in the ninth field of the process's status. */
bool came_from_fork(void) {
    enum { FORKED_WITHOUT_EXEC = 0x40, FIELDS_FROM_NAME_TO_FLAGS = 7 };
    char line[LINE_BYTES];
    const char *field = read_line("/proc/self", "stat", line) ? strrchr(line, ')') : NULL;
    for (int skipped = 0; field && skipped < FIELDS_FROM_NAME_TO_FLAGS; skipped++)
        field = strchr(field + 1, ' ');
    return field && (strtoul(field, NULL, 10) & FORKED_WITHOUT_EXEC);
}
