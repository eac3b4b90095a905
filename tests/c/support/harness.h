/* The frame of the C tests. A program is a file of TESTs, each of which runs inside a scope on every device that
 * is found, with AXFOLD_STRICT and AXFOLD_POISON set.
 *
 *     build/tests/test_NAME [DEVICE [PATTERN]] */
#ifndef AXFOLD_TESTS_HARNESS_H
#define AXFOLD_TESTS_HARNESS_H

#include <axfold/axfold.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>

#include <cmocka.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* The device under test. */
extern axf_device *device;

bool device_is(const char *name);

/* Whether it takes each element through scalar code, so that large inputs take long. */
bool device_is_slow(void);

/* Runs the function on a new thread with a stack of 256 KiB, and gives its result. */
void *run_on_small_stack(void *(*function)(void *), void *argument);

void add_test(const char *name, void (*body)(void), bool on_each_device);

#define DEFINE_TEST(name, on_each_device)                                                                    \
    static void name(void);                                                                                  \
    __attribute__((constructor)) static void add_##name(void) {                                              \
        add_test(#name, name, on_each_device);                                                               \
    }                                                                                                        \
    static void name(void)

#define TEST(name) DEFINE_TEST(name, true)

/* On the default device alone. */
#define TEST_ONCE(name) DEFINE_TEST(name, false)

typedef struct call_site {
    const char *file;
    int line;
} call_site;

#define HERE ((call_site){__FILE__, __LINE__})

/* Fails the test, but lets it go on, so that one run shows every bad row of a table. */
void complain(call_site where, const char *format, ...) AXF_PRINTF(2, 3);

/* Words to add to this test's complaints from now on, such as a seed. */
void set_context(const char *format, ...) AXF_PRINTF(1, 2);

#define CHECK(truth) ((truth) ? (void)0 : complain(HERE, "not true: %s", #truth))

#endif
