/* The host waits to check indices only where it cannot know them, and a bad one is refused either way. */
#include "devices.h"

#include <axfold/dlpack.h>
#include <axfold/layers.h>
#include <axfold/order.h>

#define INDICES(...) axf_from_data(device, AXF_INT32, AXF_SHAPE(4), (int32_t[]){__VA_ARGS__})

static axf_tensor *from_the_host(axf_device *device) {
    return INDICES(3, 0, 2, 0);
}

static axf_tensor *moved(axf_device *device) {
    return axf_to_device(from_the_host(cpu), device);
}

static axf_tensor *part_of_a_range(axf_device *device) {
    return axf_slice(axf_arange(device, AXF_INT64, 4, -1, -1), 0, 1, 5, 1);
}

static axf_tensor *order(axf_device *device) {
    return axf_argsort(noise(device, AXF_SHAPE(4)), 0, NULL);
}

static axf_tensor *winners(axf_device *device) {
    return axf_argmax(noise(device, AXF_SHAPE(4, 5)), AXF_WITH(.axes = AXF_AXES(1)));
}

static axf_tensor *shuffled_and_narrowed(axf_device *device) {
    return axf_cast(axf_gather(from_the_host(device), order(device), NULL), AXF_UINT8, NULL);
}

static axf_tensor *computed(axf_device *device) {
    return axf_abs(INDICES(-3, 0, 2, 0), NULL);
}

/* Returns how often the host waited. */
static int64_t use(const axf_tensor *on_gpu, const axf_tensor *on_cpu) {
    int64_t before = emulator_count().waits;
    axf_tensor *gathered = axf_gather(noise(gpu, AXF_SHAPE(5)), on_gpu, NULL);
    axf_tensor *summed = axf_segment_sum(gathered, on_gpu, 5, NULL);
    axf_tensor *loss =
        axf_cross_entropy(noise(gpu, AXF_SHAPE(4, 5)), on_gpu, NULL, -100, 0, AXF_LOSS_MEAN, NULL);
    int64_t waits = emulator_count().waits - before;
    assert_same_bits(summed,
                     axf_segment_sum(axf_gather(noise(cpu, AXF_SHAPE(5)), on_cpu, NULL), on_cpu, 5, NULL));
    assert_same_bits(
        loss, axf_cross_entropy(noise(cpu, AXF_SHAPE(4, 5)), on_cpu, NULL, -100, 0, AXF_LOSS_MEAN, NULL));
    return waits;
}

static void known_indices_need_no_wait(void **state) {
    (void)state;
    axf_tensor *(*const makers[])(axf_device *) = {from_the_host, moved,   part_of_a_range,
                                                   order,         winners, shuffled_and_narrowed};
    for (size_t at = 0; at < sizeof makers / sizeof *makers; at++)
        assert_int_equal(use(makers[at](gpu), makers[at](cpu)), 0);
}

static void others_are_checked_once(void **state) {
    (void)state;
    axf_tensor *indices = computed(gpu);
    assert_int_equal(use(indices, computed(cpu)), 1);
    assert_int_equal(use(indices, computed(cpu)), 0);
}

static void assert_refused(const axf_tensor *indices, int64_t length, const char *words) {
    axf_tensor *out = axf_ones(gpu, AXF_FLOAT32, axf_shape_of(indices));
    assert_fails(axf_gather(noise(gpu, AXF_SHAPE(length)), indices, AXF_WITH(.out = out)), AXF_ERROR_INDEX,
                 words);
    assert_same_bits(out, axf_ones(cpu, AXF_FLOAT32, axf_shape_of(indices)));
}

static void what_is_known_never_hides_a_bad_index(void **state) {
    (void)state;
    axf_device *device = gpu;
    assert_refused(from_the_host(gpu), 3, "index 3 ");
    assert_refused(INDICES(0, -1, 0, 0), 5, "index -1 ");
    assert_refused(axf_arange(gpu, AXF_INT64, 1, -2, -1), 5, "index -1 ");
    assert_refused(order(gpu), 3, "index 3 ");
    assert_refused(axf_cast(INDICES(0, 200, 0, 0), AXF_INT8, NULL), 300, "index -56 ");

    axf_tensor *nothing = axf_zeros(gpu, AXF_BOOL, AXF_SHAPE(4, 5));
    assert_refused(axf_argmax(noise(gpu, AXF_SHAPE(4, 5)), AXF_WITH(.axes = AXF_AXES(1), .where = nothing)),
                   5, "index -1 ");

    axf_tensor *partly_checked = computed(gpu);
    assert_ok(axf_gather(noise(gpu, AXF_SHAPE(3)), axf_slice(partly_checked, 0, 1, 4, 1), NULL));
    assert_refused(partly_checked, 3, "index 3 ");

    axf_tensor *written = from_the_host(gpu);
    assert_ok(axf_accumulate(axf_slice(written, 0, 1, 2, 1), AXF_ADD, axf_scalar_int(7), NULL));
    assert_refused(written, 5, "index 7 ");
}

static void memory_that_was_lent_is_checked_every_time(void **state) {
    (void)state;
    axf_tensor *indices = from_the_host(gpu);
    struct DLManagedTensorVersioned *lent = NULL;
    void *stream = NULL;
    const int32_t bad = 9;
    assert_int_equal(axf_to_dlpack(indices, &lent), AXF_OK);
    assert_int_equal(axf_device_stream(gpu, &stream), AXF_OK);
    assert_int_equal(use(indices, from_the_host(cpu)), 3);
    assert_int_equal(cudaSetDevice(0), cudaSuccess);
    assert_int_equal(cudaMemcpyAsync(((axf_dl_managed *)lent)->tensor.data, &bad, sizeof bad,
                                     cudaMemcpyHostToDevice, stream),
                     cudaSuccess);
    ((axf_dl_managed *)lent)->deleter(lent);
    assert_refused(indices, 5, "index 9 ");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(known_indices_need_no_wait),
        DEVICE_TEST(others_are_checked_once),
        DEVICE_TEST(what_is_known_never_hides_a_bad_index),
        DEVICE_TEST(memory_that_was_lent_is_checked_every_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
