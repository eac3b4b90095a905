/* Each allocation fails in turn while plugins are first found and loaded: those of axfold, and those that the C
 * library and the dynamic loader make for it. Each trial runs in a child, as this process loads nothing. */
#include "allocator.h"

#include <axfold/axfold.h>

#include <dlfcn.h>
#include <omp.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

enum { TEXT_BYTES = 1024 };

/* What a call found, as text. */
typedef struct outcome {
    axf_status status;
    char found[TEXT_BYTES];
    char message[TEXT_BYTES];
} outcome;

typedef struct trial {
    outcome first, second;
    int64_t allocations; /* in the first call */
    int64_t live_blocks; /* after the second */
} trial;

typedef axf_status (*first_call)(char *found);

static axf_status open_and_sum(const char *name, char *found) {
    axf_scope *scope = axf_scope_begin();
    axf_device *device = axf_device_open(name);
    double sum = 0;
    axf_status status = axf_item(axf_sum(axf_ones(device, AXF_FLOAT32, AXF_SHAPE(3)), NULL), &sum);
    if (status == AXF_OK)
        snprintf(found, TEXT_BYTES, "%s %d", axf_device_name(device), (int)sum);
    axf_scope_end(scope);
    axf_device_close(device);
    return status;
}

static axf_status open_the_default(char *found) {
    return open_and_sum(NULL, found);
}

static axf_status open_by_name(char *found) {
    return open_and_sum("ref_apart", found);
}

static axf_status load_by_path(char *found) {
    axf_status status = axf_plugin_load(REF_APART);
    return status == AXF_OK ? open_and_sum("ref_apart", found) : status;
}

static void note_listing(const axf_listing *listing, void *found) {
    size_t used = strlen(found);
    snprintf((char *)found + used, TEXT_BYTES - used, "%s=%d ", listing->plugin, listing->status);
}

static axf_status list_devices(char *found) {
    return axf_list_devices(note_listing, found);
}

static void attempt(first_call call, outcome *result) {
    result->status = call(result->found);
    snprintf(result->message, TEXT_BYTES, "%s", axf_last_error());
}

static trial play(first_call call, int64_t first_failure, int64_t last_failure) {
    trial *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(shared != MAP_FAILED);
    pid_t child = fork();
    if (child == 0) {
        /* A crash must end the child, and not return to cmocka. */
        (void)signal(SIGSEGV, SIG_DFL);
        /* LLVM's OpenMP crashes if the loader is refused memory for it, so it is started beforehand. */
        if (omp_get_num_procs() < 1)
            _exit(EXIT_FAILURE);
        allocator_include_system();
        allocator_watch(first_failure, last_failure);
        attempt(call, &shared->first);
        shared->allocations = allocator_relent();
        attempt(call, &shared->second);
        /* The C library keeps the loader's last message until it has been read. */
        while (dlerror())
            continue;
        shared->live_blocks = allocator_live_blocks();
        _exit(0);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    if (status != 0)
        fail_msg("allocations %lld to %lld: the process ended with status %d", (long long)first_failure,
                 (long long)last_failure, status);
    trial played = *shared;
    munmap(shared, sizeof *shared);
    return played;
}

static bool is_right(const outcome *result, const char *expected) {
    return result->status == AXF_OK && strcmp(result->found, expected) == 0;
}

/* One refusal may be survived, and then the result must be right. */
static void fail_each_allocation(first_call call, const char *expected) {
    trial usual = play(call, 0, -1);
    assert_string_equal(usual.first.found, expected);
    assert_true(usual.allocations > 5);
    for (int64_t number = 0; number < usual.allocations; number++)
        for (int for_good = 0; for_good < 2; for_good++) {
            trial played = play(call, number, for_good ? INT64_MAX : number);
            bool is_refused =
                played.first.status == AXF_ERROR_MEMORY && strstr(played.first.message, "memory");
            if (!(is_refused || (!for_good && is_right(&played.first, expected))) ||
                !is_right(&played.second, expected) || played.live_blocks != usual.live_blocks)
                fail_msg(
                    "allocation %d%s gave status %d, '%s' and '%s'; the next call '%s'; %d blocks too many",
                    (int)number, for_good ? " and on" : "", played.first.status, played.first.found,
                    played.first.message, played.second.status ? played.second.message : played.second.found,
                    (int)(played.live_blocks - usual.live_blocks));
        }
}

static void the_default_device_is_not_passed_over_for_a_slower_one(void **state) {
    (void)state;
    fail_each_allocation(open_the_default, "cpu_omp 3");
}

static void in_opening_a_device_by_name(void **state) {
    (void)state;
    fail_each_allocation(open_by_name, "ref_apart 3");
}

static void in_loading_a_plugin_by_its_path(void **state) {
    (void)state;
    fail_each_allocation(load_by_path, "ref_apart 3");
}

static void a_listing_is_whole_or_fails(void **state) {
    (void)state;
    fail_each_allocation(list_devices, "cuda=9 cuda_emu=9 opencl=9 ref_apart=0 cpu_omp=0 cpu_ref=0 ");
}

int main(void) {
    setenv("AXFOLD_PLUGIN_PATH", PLUGIN_PATH, 1);
    setenv("AXFOLD_POOL_MIB", "0", 1);
    setenv("AXFOLD_THREADS", "1", 1);
    unsetenv("AXFOLD_DEVICE");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_default_device_is_not_passed_over_for_a_slower_one),
        cmocka_unit_test(in_opening_a_device_by_name),
        cmocka_unit_test(in_loading_a_plugin_by_its_path),
        cmocka_unit_test(a_listing_is_whole_or_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
