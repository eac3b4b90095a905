/* On a device that lacks an ability, just the tasks that need it are declined, and the rest keep their bits. */
#include "support/compare.h"

#include <stdlib.h>
#include <string.h>

static axf_tensor *copy(const axf_tensor *x) {
    return axf_copy(axf_transpose(x), NULL);
}

static axf_tensor *sum(const axf_tensor *x) {
    return axf_sum(x, AXF_WITH(.axes = AXF_AXES(1)));
}

static axf_tensor *mean(const axf_tensor *x) {
    return axf_mean(x, NULL);
}

static axf_tensor *product(const axf_tensor *x) {
    return axf_prod(x, AXF_WITH(.axes = AXF_AXES(0)));
}

static axf_tensor *sum_of_squares(const axf_tensor *x) {
    return axf_sum(x, AXF_WITH(.map = AXF_MAP(AXF_STEP(AXF_MUL, .a = x))));
}

static axf_tensor *fused_product(const axf_tensor *x) {
    return axf_matmul(x, axf_transpose(x), AXF_WITH(.order = AXF_ORDER_FUSED));
}

static axf_tensor *quotient(const axf_tensor *x) {
    return axf_div(axf_scalar(3), x, NULL);
}

static axf_tensor *root(const axf_tensor *x) {
    return axf_sqrt(x, NULL);
}

static axf_tensor *exponential(const axf_tensor *x) {
    return axf_exp(x, NULL);
}

static axf_tensor *sine(const axf_tensor *x) {
    return axf_sin(x, NULL);
}

/* Where the probe finds float64 flushed, contracted or unfused too, it is lost with them. */
#define FLOAT64 " float64 subnormals separate fma "

static const struct {
    const char *name;
    axf_tensor *(*call)(const axf_tensor *x);
    axf_dtype dtype;
    const char *needs;
} calls[] = {
    {"copy", copy, AXF_FLOAT64, ""},
    {"sum of integers", sum, AXF_INT32, ""},
    {"sum", sum, AXF_FLOAT32, " subnormals "},
    {"sum of float16", sum, AXF_FLOAT16, " subnormals "},
    {"mean", mean, AXF_FLOAT32, " subnormals "},
    {"prod", product, AXF_FLOAT32, " subnormals "},
    {"sum of squares", sum_of_squares, AXF_FLOAT32, " subnormals separate "},
    {"fused matmul", fused_product, AXF_FLOAT32, " subnormals fma "},
    {"divide", quotient, AXF_FLOAT32, " subnormals divide "},
    {"sqrt", root, AXF_FLOAT32, " subnormals sqrt "},
    {"exp", exponential, AXF_FLOAT32, " subnormals separate fma divide sqrt "},
    {"sin", sine, AXF_FLOAT32, " subnormals separate fma divide sqrt float64 "},
    {"sum of float64", sum, AXF_FLOAT64, FLOAT64},
};

static bool is_declined(const char *needs, axf_dtype dtype) {
    const char *lacked = getenv("SHIM_LACKS"), *denied = getenv("SHIM_DENIES");
    if (lacked || !denied)
        return lacked && strstr(needs, lacked);
    if (dtype == AXF_FLOAT64 && *needs)
        return strcmp(denied, "float64") == 0;
    /* One trait reports both. */
    return strstr(needs, denied) || (strcmp(denied, "divide") == 0 && strstr(needs, "sqrt"));
}

TEST(a_task_is_declined_or_has_the_bits_of_the_reference) {
    axf_device *reference = axf_device_open("cpu_ref");
    const axf_tensor *values =
        axf_mul(axf_uniform(reference, AXF_FLOAT32, AXF_SHAPE(7, 300), 1), axf_scalar(9), NULL);
    int declined = 0;
    for (size_t at = 0; at < COUNT_OF(calls); at++) {
        set_context("%s", calls[at].name);
        const axf_tensor *x = axf_cast(values, calls[at].dtype, NULL);
        const axf_tensor *result = calls[at].call(axf_to_device(x, device));
        if (is_declined(calls[at].needs, calls[at].dtype))
            declined += FAILS(result, AXF_UNSUPPORTED, "does not support");
        else
            SAME(result, calls[at].call(x));
    }
    CHECK(declined > 0);
    axf_device_close(reference);
}
