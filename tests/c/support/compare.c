#include "support/compare.h"

#include "support/literal.h"

#include <axfold/complex.h>
#include <axfold/kit/convert.h>

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct words {
    char text[256];
} words;

static words describe(axf_dtype dtype, axf_ints shape) {
    words line;
    int used = snprintf(line.text, sizeof line.text, "%s (", axf_dtype_name(dtype));
    for (int64_t axis = 0; axis < shape.count; axis++)
        used += snprintf(line.text + used, sizeof line.text - (size_t)used, "%s%" PRId64, axis ? ", " : "",
                         shape.items[axis]);
    snprintf(line.text + used, sizeof line.text - (size_t)used, ")");
    return line;
}

bool check_ok(call_site where, axf_status status) {
    if (status != AXF_OK)
        complain(where, "status %d: %s", status, axf_last_error());
    return status == AXF_OK;
}

bool check_failure(call_site where, axf_status actual, axf_status expected, const char *wanted) {
    bool right = actual == expected && strstr(axf_last_error(), wanted);
    if (!right)
        complain(where, "status %d, \"%s\"; expected status %d, \"%s\"", actual,
                 actual == AXF_OK ? "" : axf_last_error(), expected, wanted);
    return right;
}

void *elements_of(const axf_tensor *tensor, axf_dtype dtype) {
    axf_device *host = axf_device_open("cpu_ref");
    void *data = axf_data_of(axf_empty(host, dtype, AXF_SHAPE(axf_size_of(tensor))));
    axf_device_close(host);
    if (axf_to_data(tensor, dtype, data, (size_t)axf_size_of(tensor) * axf_dtype_size(dtype)) != AXF_OK)
        fail_msg("%s", axf_last_error());
    return data;
}

double item_of(const axf_tensor *tensor) {
    double value = NAN;
    OK(axf_item(tensor, &value));
    return value;
}

static bool check_form(call_site where, const axf_tensor *actual, axf_dtype dtype, axf_ints shape) {
    if (!check_ok(where, axf_status_of(actual)))
        return false;
    words found = describe(axf_dtype_of(actual), axf_shape_of(actual));
    words wanted = describe(dtype, shape);
    if (strcmp(found.text, wanted.text) != 0)
        complain(where, "it is %s, not %s", found.text, wanted.text);
    return strcmp(found.text, wanted.text) == 0;
}

/* Neighbouring floats of one sign have neighbouring bits. */
static bool check_element(call_site where, axf_dtype dtype, int64_t at, const void *actual,
                          const void *expected, int tolerance) {
    uint64_t found = 0;
    uint64_t wanted = 0;
    memcpy(&found, actual, (size_t)axf_element_bytes(dtype));
    memcpy(&wanted, expected, (size_t)axf_element_bytes(dtype));
    bool right = (found > wanted ? found - wanted : wanted - found) <= (uint64_t)tolerance;
    if (!right)
        complain(where, "element %" PRId64 " is %.17g (0x%" PRIx64 "), not %.17g (0x%" PRIx64 ")", at,
                 axf_load(dtype, &found, AXF_FLOAT64).f64, found, axf_load(dtype, &wanted, AXF_FLOAT64).f64,
                 wanted);
    return right;
}

bool check_holds(call_site where, const axf_tensor *actual, const char *literal_text) {
    literal expected = literal_parse(literal_text);
    bool right = check_form(where, actual, expected.dtype, literal_shape(&expected));
    axf_scope *scope = axf_scope_begin();
    const char *found = right ? elements_of(actual, expected.dtype) : NULL;
    size_t bytes = axf_dtype_size(expected.dtype);
    for (int64_t at = 0, size = axf_size_of(actual); right && at < size; at++)
        right =
            check_element(where, expected.dtype, at, found + (size_t)at * bytes,
                          &expected.elements[at % expected.count], expected.tolerances[at % expected.count]);
    axf_scope_end(scope);
    return right;
}

bool check_same(call_site where, const axf_tensor *actual, const axf_tensor *expected) {
    axf_dtype dtype = axf_dtype_of(expected);
    if (!check_ok(where, axf_status_of(expected)) ||
        !check_form(where, actual, dtype, axf_shape_of(expected)))
        return false;
    axf_scope *scope = axf_scope_begin();
    const char *found = elements_of(actual, dtype);
    const char *wanted = elements_of(expected, dtype);
    size_t bytes = axf_dtype_size(dtype);
    size_t size = (size_t)axf_size_of(actual);
    bool right = memcmp(found, wanted, size * bytes) == 0;
    if (axf_is_complex(dtype)) {
        dtype = dtype == AXF_COMPLEX64 ? AXF_FLOAT32 : AXF_FLOAT64;
        bytes /= 2;
        size *= 2;
    }
    for (size_t at = 0; !right && at < size; at++)
        if (!check_element(where, dtype, (int64_t)at, found + at * bytes, wanted + at * bytes, 0))
            break;
    axf_scope_end(scope);
    return right;
}
