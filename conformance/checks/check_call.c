/* Makes the same call of the public API on a device and on cpu_ref. These cases send a plugin the very tasks
 * that users' programs will, gradients included. */
#include "checks/arguments.h"
#include "checks/compare.h"

#include <fenv.h>
#include <stdlib.h>
#include <string.h>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

/* A tensor's elements, on the host. */
typedef struct sight {
    char name[48];
    axf_dtype dtype;
    list shape;
    uint8_t *bytes;
} sight;

/* All that a call leaves behind: its result, and each operand's storage and gradient. */
typedef struct observation {
    int64_t count;
    sight sights[1 + 2 * OPERAND_END];
} observation;

typedef struct call_case {
    const test_case *test;
    axf_device *device;
    observation expected;
} call_case;

static axf_status look_at(observation *seen, const axf_tensor *tensor, const char *what, int64_t operand) {
    sight *next = &seen->sights[seen->count++];
    axf_ints shape = axf_shape_of(tensor);
    size_t size = (size_t)axf_size_of(tensor) * axf_dtype_size(axf_dtype_of(tensor));
    *next = (sight){.dtype = axf_dtype_of(tensor), .shape.count = shape.count};
    next->bytes = malloc(size + 1);
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): forget frees the bytes */
    for (int64_t i = 0; i < shape.count; i++)
        next->shape.items[i] = shape.items[i];
    /* The two parts are compared as a last axis. */
    if (is_complex(next->dtype)) {
        next->dtype = part_of(next->dtype);
        next->shape.items[next->shape.count++] = 2;
    }
    text name;
    text_clear(&name);
    if (operand >= 0)
        write_operand_name(operand, &name);
    (void)snprintf(next->name, sizeof next->name, "%s%.20s", what, name.chars);
    return axf_to_data(tensor, axf_dtype_of(tensor), next->bytes, size);
}

static void forget(observation *seen) {
    while (seen->count)
        free(seen->sights[--seen->count].bytes);
}

static void enter_odd_mode(void) {
    (void)fesetround(FE_UPWARD);
#ifdef __x86_64__
    const unsigned flush_and_denormals_are_zero = 0x8040;
    _mm_setcsr(_mm_getcsr() | flush_and_denormals_are_zero);
#endif
}

static axf_status call_with_gradient(const arguments *given, axf_tensor **result) {
    *result = make_call(given);
    return given->test->kind == KIND_GRADIENT ? send_gradient(given, *result) : axf_status_of(*result);
}

static axf_status observe(axf_device *device, const test_case *test, bool is_odd, observation *seen) {
    axf_scope *scope = axf_scope_begin();
    arguments given;
    axf_tensor *result = NULL;
    fenv_t mode;
    make_arguments(&given, device, test);
    (void)fegetenv(&mode);
    if (is_odd)
        enter_odd_mode();
    axf_status status = call_with_gradient(&given, &result);
    (void)fesetenv(&mode);

    seen->count = 0;
    if (status == AXF_OK)
        status = look_at(seen, result, "result", -1);
    for (int64_t i = 0; i < OPERAND_END; i++) {
        if (status == AXF_OK && given.wholes[i])
            status = look_at(seen, given.wholes[i], "the storage of ", i);
        axf_tensor *gradient = axf_is_traced(given.tensors[i]) ? axf_grad(given.tensors[i]) : NULL;
        if (status == AXF_OK && gradient)
            status = look_at(seen, gradient, "the gradient of ", i);
    }
    axf_scope_end(scope);
    return status;
}

static bool sights_agree(const sight *expected, const sight *actual, text *why) {
    if (strcmp(expected->name, actual->name) || expected->dtype != actual->dtype ||
        memcmp(&expected->shape, &actual->shape, sizeof(list)))
        return complain(why, "%s is missing, or has another dtype or shape than on cpu_ref", expected->name);
    layout dense;
    lay_out(&(operand_spec){0}, &expected->shape, &dense);
    comparison how = {expected->name, "cpu_ref", expected->dtype, .where = &dense, .shown_rank = dense.rank};
    return !memcmp(expected->bytes, actual->bytes, (size_t)(dense.span * element_bytes(expected->dtype))) ||
           elements_agree(&how, expected->bytes, actual->bytes, why);
}

static outcome outcome_of(axf_status status, text *why) {
    if (status == AXF_OK)
        return PASSED;
    /* Only the runtime knows which tasks a call becomes, so its reason decides. */
    if (status == AXF_UNSUPPORTED)
        return strstr(axf_last_error(), "it needs ABI") ? LEFT_OUT : UNSUPPORTED;
    return FAIL(why, "the call failed: %s", axf_last_error());
}

static outcome call_twice(void *subject, text *why) {
    const call_case *self = subject;
    outcome result = PASSED;
    for (int run = 0; run < 2 && result == PASSED; run++) {
        observation seen;
        result = outcome_of(observe(self->device, self->test, self->test->flags & FLAG_ODD_MODE, &seen), why);
        if (result == PASSED && seen.count != self->expected.count)
            result = FAIL(why, "other operands have gradients than on cpu_ref");
        for (int64_t i = 0; i < seen.count && result == PASSED; i++)
            if (!sights_agree(&self->expected.sights[i], &seen.sights[i], why))
                result = FAIL(why, "%s", run ? "\nThis was the second run; the first was right." : "");
        forget(&seen);
    }
    return result;
}

outcome check_call(const devices *pair, const test_case *test, text *why) {
    call_case self = {.test = test, .device = pair->tested};
    outcome result = observe(pair->reference, test, false, &self.expected) == AXF_OK
                         ? attempt_together(test->callers, call_twice, &self, why)
                         : FAIL(why, REFERENCE_FAILED ": %s", axf_last_error());
    forget(&self.expected);
    return result;
}

static outcome call_once(void *subject, text *why) {
    const arguments *given = subject;
    axf_scope *scope = axf_scope_begin();
    axf_tensor *result = NULL;
    axf_status status = call_with_gradient(given, &result);
    axf_scope_end(scope);
    return outcome_of(status == AXF_OK ? axf_device_synchronize(given->device) : status, why);
}

outcome time_call(axf_device *device, const test_case *test, double *seconds, double *bytes, text *why) {
    axf_scope *scope = axf_scope_begin();
    arguments given;
    make_arguments(&given, device, test);
    *bytes = 0;
    for (int64_t i = 0; i < OPERAND_END; i++)
        if (given.wholes[i])
            *bytes += (double)(axf_size_of(given.tensors[i]) * element_bytes(axf_dtype_of(given.tensors[i])));
    outcome result = time_attempts(call_once, &given, seconds, why);
    axf_scope_end(scope);
    return result;
}
