#include "support/harness.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_TESTS = 256, MOST_DEVICES = 16, MOST_COMPLAINTS_SHOWN = 20, NAME_BYTES = 256 };

typedef struct test {
    const char *name;
    void (*body)(void);
    bool on_each_device;
} test;

axf_device *device;

static test tests[MOST_TESTS];
static size_t test_count;
static char device_names[MOST_DEVICES][NAME_BYTES];
static size_t device_count;
static char context[512];
static int complaints;
static axf_scope *scope;

bool device_is(const char *name) {
    return strcmp(axf_device_name(device), name) == 0;
}

bool device_is_slow(void) {
    return !device_is("cpu_omp") && strncmp(axf_device_name(device), "cuda:", strlen("cuda:")) != 0;
}

void *run_on_small_stack(void *(*function)(void *), void *argument) {
    pthread_attr_t attributes;
    pthread_t thread;
    void *result = NULL;
    assert_int_equal(pthread_attr_init(&attributes), 0);
    assert_int_equal(pthread_attr_setstacksize(&attributes, 256 * 1024), 0);
    assert_int_equal(pthread_create(&thread, &attributes, function, argument), 0);
    assert_int_equal(pthread_join(thread, &result), 0);
    pthread_attr_destroy(&attributes);
    return result;
}

void add_test(const char *name, void (*body)(void), bool on_each_device) {
    if (test_count == MOST_TESTS)
        abort();
    tests[test_count++] = (test){name, body, on_each_device};
}

void complain(call_site where, const char *format, ...) {
    if (++complaints > MOST_COMPLAINTS_SHOWN)
        return;
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s:%d: on %s%s%s: ", where.file, where.line, axf_device_name(device),
            *context ? ", " : "", context);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
}

void set_context(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
}

static void run_one(void **state) {
    context[0] = '\0';
    complaints = 0;
    scope = axf_scope_begin();
    ((const test *)*state)->body();
    if (complaints > 0)
        fail_msg("%d checks failed", complaints);
}

static int end_test(void **state) {
    (void)state;
    axf_scope_end(scope);
    return 0;
}

static int run_group(const char *device_name, bool on_each_device) {
    struct CMUnitTest chosen[MOST_TESTS];
    size_t count = 0;
    for (size_t at = 0; at < test_count; at++)
        if (tests[at].on_each_device == on_each_device)
            chosen[count++] = (struct CMUnitTest){tests[at].name, run_one, NULL, end_test, &tests[at]};
    if (count == 0)
        return 0;
    device = axf_device_open(device_name);
    int failures = axf_device_status(device) != AXF_OK;
    printf("On %s\n", failures ? axf_last_error() : axf_device_name(device));
    if (!failures)
        failures = _cmocka_run_group_tests(axf_device_name(device), chosen, count, NULL, NULL);
    axf_device_close(device);
    return failures;
}

/* A plugin's first device stands for all of them. */
static void note_device(const axf_listing *listing, void *refusals) {
    const char *colon = listing->device ? strchr(listing->device, ':') : NULL;
    if (!listing->device)
        printf("Skipping %s: %s\n", listing->plugin, listing->description);
    else if ((!colon || strcmp(colon, ":0") == 0) && device_count < MOST_DEVICES)
        snprintf(device_names[device_count++], NAME_BYTES, "%s", listing->device);
    *(int *)refusals += listing->status == AXF_ERROR_PLUGIN;
}

int main(int count, char **arguments) {
    setenv("AXFOLD_STRICT", "1", 0);
    setenv("AXFOLD_POISON", "1", 0);
    setenv("AXFOLD_THREADS", "3", 0);
    setenv("OMP_WAIT_POLICY", "passive", 0);
    setenv("AXFOLD_PLUGIN_PATH", AXFOLD_TEST_PLUGINS, 0);
    /* Each program would wait for PoCL's compiler, so OpenCL runs only where it is named. */
    if (count == 1)
        setenv("AXFOLD_OPENCL_LIBRARY", "off", 0);
    int failures = 0;
    if (count > 1)
        snprintf(device_names[device_count++], NAME_BYTES, "%s", arguments[1]);
    else if (axf_list_devices(note_device, &failures) != AXF_OK || device_count == 0)
        failures++;
    if (count > 2)
        cmocka_set_test_filter(arguments[2]);
    for (size_t at = 0; at < device_count; at++)
        failures += run_group(device_names[at], true);
    return failures + run_group(NULL, false) > 0;
}
