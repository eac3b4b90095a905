/* Checks on a tensor's dtype, shape and bits. Each complains with the first element that differs. */
#ifndef AXFOLD_TESTS_COMPARE_H
#define AXFOLD_TESTS_COMPARE_H

#include "support/harness.h"

bool check_ok(call_site where, axf_status status);
bool check_holds(call_site where, const axf_tensor *actual, const char *literal_text);
bool check_same(call_site where, const axf_tensor *actual, const axf_tensor *expected);

/* The status is `expected`, and the message of the last failure contains `words`. */
bool check_failure(call_site where, axf_status actual, axf_status expected, const char *words);

static inline axf_status status_itself(axf_status status) {
    return status;
}

/* Of a status, a tensor or a device. */
#define STATUS(result)                                                                                       \
    _Generic((result), axf_status                                                                            \
             : status_itself, axf_device *                                                                   \
             : axf_device_status, default                                                                    \
             : axf_status_of)(result)

#define OK(result) check_ok(HERE, STATUS(result))
#define HOLDS(actual, literal_text) check_holds(HERE, actual, literal_text)
#define SAME(actual, expected) check_same(HERE, actual, expected)
#define FAILS(result, status, words) check_failure(HERE, STATUS(result), status, words)

/* The elements, row-major and cast to `dtype`, which last until the scope ends. A failure ends the test. */
void *elements_of(const axf_tensor *tensor, axf_dtype dtype);

/* The one element, or NaN after a failure. */
double item_of(const axf_tensor *tensor);

#endif
