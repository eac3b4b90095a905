/* Calls one function of each family that this release adds, on the default device and on the plugin that is named. */
#include <axfold/indexing.h>
#include <axfold/layers.h>
#include <axfold/order.h>
#include <axfold/rolling.h>
#include <axfold/segments.h>

static int failures;

static void expect_sum(const axf_tensor *result, double expected, const char *what) {
    double value = 0;
    if (axf_item(axf_sum(result, NULL), &value) != AXF_OK || value != expected) {
        fprintf(stderr, "%s sums to %g, not %g. %s\n", what, value, expected, axf_last_error());
        failures++;
    }
}

static void run_on(axf_device *device) {
    const float values[] = {1, 2, 3, 4, 5, 9};
    const int32_t months[] = {0, 1, 0};
    axf_scope *scope = axf_scope_begin();
    const axf_tensor *x = axf_from_data(device, AXF_FLOAT32, AXF_SHAPE(3, 2), values);
    const axf_tensor *ids = axf_from_data(device, AXF_INT32, AXF_SHAPE(3), months);
    expect_sum(axf_linear(x, x, NULL, NULL), 306, "a linear layer");
    expect_sum(axf_median(x, NULL), 3.5, "a median");
    expect_sum(axf_rolling(x, 2, AXF_ROLLING_SUM, 0, 1, (axf_ints){0}, AXF_WITH(.axes = AXF_AXES(0))), 34,
               "a rolling sum");
    expect_sum(axf_segment_reduce(x, ids, 2, AXF_REDUCE_MAX, NULL, NULL), 21, "the segments' maxima");
    expect_sum(axf_index(x, AXF_KEYS(AXF_BY(ids), AXF_AT(-1))), 8, "an index");
    axf_scope_end(scope);
}

int main(int argc, char **argv) {
    axf_device *plugin = axf_device_open(argc > 1 ? argv[1] : NULL);
    run_on(NULL);
    run_on(plugin);
    axf_device_close(plugin);
    return failures > 0;
}
