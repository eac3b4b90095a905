/* What needs a process that has not loaded the library yet. Each case runs in a child, which loads it by dlopen. */
#include <axfold/axfold.h>

#include <dirent.h>
#include <dlfcn.h>
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

enum { ELEMENTS = 1 << 21, FAILED = 100 };

#define FROM(library, function) (__extension__(__typeof__(function) *) dlsym(library, #function))

static int count_threads(void) {
    DIR *tasks = opendir("/proc/self/task");
    int count = 0;
    for (const struct dirent *entry; tasks && (entry = readdir(tasks));)
        count += entry->d_name[0] != '.';
    if (tasks)
        closedir(tasks);
    return count;
}

static void note_threads(int *most) {
    const int count = count_threads();
    *most = count > *most ? count : *most;
}

/* Threads are counted after each call: one that stalls on a busy machine halves the next one's team. */
static bool load_sum_and_unload(int *most_threads) {
    void *library = dlopen(AXFOLD_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return false;
    axf_scope *scope = FROM(library, axf_scope_begin)();
    axf_device *device = FROM(library, axf_device_open)("cpu_omp");
    axf_tensor *ones = FROM(library, axf_ones)(device, AXF_FLOAT32, AXF_SHAPE(ELEMENTS));
    note_threads(most_threads);
    double sum = 0;
    FROM(library, axf_item)(FROM(library, axf_sum)(ones, NULL), &sum);
    note_threads(most_threads);
    FROM(library, axf_scope_end)(scope);
    FROM(library, axf_device_close)(device);
    return dlclose(library) == 0 && sum == ELEMENTS;
}

typedef struct host {
    const char *axfold_threads;
    const char *omp_threads;
    bool has_one_cpu;
    int rounds;
} host;

static int live_in(host given) {
    setenv("AXFOLD_THREADS", given.axfold_threads, 1);
    if (given.omp_threads)
        setenv("OMP_NUM_THREADS", given.omp_threads, 1);
    else
        unsetenv("OMP_NUM_THREADS");
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    if (given.has_one_cpu && sched_setaffinity(0, sizeof one, &one) != 0)
        return FAILED;
    int others = count_threads() - 1, most = 0;
    for (int round = 0; round < given.rounds; round++)
        if (!load_sum_and_unload(&most))
            return FAILED;
    return most - others;
}

/* The most threads that the calls used, the caller's among them. */
static int threads_used_in(host given) {
    pid_t child = fork();
    if (child == 0) {
        alarm(120);
        _exit(live_in(given));
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

static void it_may_be_loaded_used_and_unloaded_fifty_times(void **state) {
    (void)state;
    assert_int_equal(threads_used_in((host){.axfold_threads = "3", .rounds = 50}), 3);
}

static void its_own_variable_comes_before_openmps(void **state) {
    (void)state;
    assert_int_equal(threads_used_in((host){.axfold_threads = "2", .omp_threads = "7", .rounds = 1}), 2);
    assert_int_equal(threads_used_in((host){.axfold_threads = "", .omp_threads = "7", .rounds = 1}), 7);
}

static void it_starts_no_thread_where_one_cpu_is_allowed(void **state) {
    (void)state;
    assert_int_equal(threads_used_in((host){.axfold_threads = "", .has_one_cpu = true, .rounds = 1}), 1);
}

int main(void) {
    setenv("OMP_WAIT_POLICY", "passive", 0);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_may_be_loaded_used_and_unloaded_fifty_times),
        cmocka_unit_test(its_own_variable_comes_before_openmps),
        cmocka_unit_test(it_starts_no_thread_where_one_cpu_is_allowed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
