/* DLPack with another library on the emulated GPU, whose streams run as late as they may: a missing wait shows. */
#include <axfold/dlpack.h>
#include <control.h>
#include <cuda_runtime_api.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static const int32_t values[] = {1, 2, 4, 8};

static cudaStream_t new_stream(void) {
    cudaStream_t stream = NULL;
    assert_int_equal(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
    return stream;
}

static void free_memory(struct DLManagedTensorVersioned *managed) {
    axf_dl_tensor *tensor = &((axf_dl_managed *)managed)->tensor;
    assert_int_equal(cudaFree(tensor->data), cudaSuccess);
    tensor->data = NULL;
}

static void an_import_waits_for_the_producers_stream(void **state) {
    axf_device *gpu = *state;
    cudaStream_t stream = new_stream();
    axf_dl_managed managed = {
        .major = 1,
        .deleter = free_memory,
        .tensor = {NULL, {AXF_DL_CUDA, 0}, 1, {AXF_DL_INT, 32, 1}, (int64_t[]){2}, NULL, 8}};
    assert_int_equal(cudaMalloc(&managed.tensor.data, sizeof values), cudaSuccess);
    assert_int_equal(
        cudaMemcpyAsync(managed.tensor.data, values, sizeof values, cudaMemcpyHostToDevice, stream),
        cudaSuccess);

    axf_tensor *x = axf_from_dlpack(gpu, (struct DLManagedTensorVersioned *)&managed);
    assert_int_equal(axf_device_wait_for_stream(gpu, stream), AXF_OK);
    axf_tensor *sum = axf_sum(x, NULL);
    axf_free(x);
    assert_null(managed.tensor.data);
    double total = 0;
    assert_int_equal(axf_item(sum, &total), AXF_OK);
    assert_int_equal((int)total, 12);
    axf_free(sum);
    assert_int_equal(cudaStreamDestroy(stream), cudaSuccess);
}

static void a_consumers_stream_waits_for_an_export_and_may_be_destroyed_first(void **state) {
    axf_device *gpu = *state;
    cudaStream_t stream = new_stream();
    struct DLManagedTensorVersioned *lent = NULL;
    axf_scope *scope = axf_scope_begin();
    axf_tensor *x = axf_neg(axf_from_data(gpu, AXF_INT32, AXF_SHAPE(4), values), NULL);
    assert_int_equal(axf_to_dlpack(axf_slice(x, 0, 3, 4, 1), &lent), AXF_OK);
    assert_int_equal(axf_device_signal_stream(gpu, stream), AXF_OK);
    axf_scope_end(scope);

    const axf_dl_tensor *seen = &((axf_dl_managed *)lent)->tensor;
    int32_t last = 0;
    assert_int_equal(seen->device.type, AXF_DL_CUDA);
    assert_int_equal(cudaMemcpyAsync(&last, seen->data, sizeof last, cudaMemcpyDeviceToHost, stream),
                     cudaSuccess);
    assert_int_equal(cudaStreamSynchronize(stream), cudaSuccess);
    assert_int_equal(last, -8);
    assert_int_equal(cudaStreamDestroy(stream), cudaSuccess);
    ((axf_dl_managed *)lent)->deleter(lent);
}

typedef struct consumer {
    cudaStream_t stream;
    int32_t seen[4];
} consumer;

/* Queues a read of x, and gives x back before that has run. */
static void read_and_drop(consumer *self, const axf_tensor *x) {
    struct DLManagedTensorVersioned *lent = NULL;
    assert_int_equal(axf_device_signal_stream(axf_device_of(x), self->stream), AXF_OK);
    assert_int_equal(axf_to_dlpack(x, &lent), AXF_OK);
    assert_int_equal(cudaMemcpyAsync(self->seen, ((axf_dl_managed *)lent)->tensor.data, sizeof self->seen,
                                     cudaMemcpyDeviceToHost, self->stream),
                     cudaSuccess);
    ((axf_dl_managed *)lent)->deleter(lent);
}

static void assert_saw_the_values(consumer *self) {
    assert_int_equal(cudaStreamSynchronize(self->stream), cudaSuccess);
    assert_memory_equal(self->seen, values, sizeof values);
}

static axf_tensor *new_values(axf_device *gpu) {
    return axf_from_data(gpu, AXF_INT32, AXF_SHAPE(4), values);
}

/* Returns how often the host waited, other than to see the write done. */
static int64_t lend_and_reuse(axf_device *gpu, consumer *consumers, int count) {
    emulator_counts before = emulator_count();
    axf_tensor *x = new_values(gpu);
    for (int at = 0; at < count; at++)
        read_and_drop(&consumers[at], x);
    axf_free(x);
    int64_t allocations = emulator_count().allocations;
    axf_free(axf_full(gpu, AXF_INT32, AXF_SHAPE(4), -1));
    emulator_counts after = emulator_count();
    assert_int_equal(after.allocations, allocations);
    assert_int_equal(axf_device_synchronize(gpu), AXF_OK);
    for (int at = 0; at < count; at++)
        assert_saw_the_values(&consumers[at]);
    return after.waits - before.waits;
}

static void reuse_waits_for_every_consumer_and_the_host_does_not(void **state) {
    consumer consumers[] = {{.stream = new_stream()}, {.stream = new_stream()}, {.stream = NULL}};
    assert_int_equal(lend_and_reuse(*state, consumers, 3), 0);
    cudaStreamDestroy(consumers[0].stream);
    cudaStreamDestroy(consumers[1].stream);
}

static void the_default_stream_is_waited_for_alone(void **state) {
    consumer bystander = {.stream = new_stream()};
    void *memory = NULL;
    assert_int_equal(cudaMalloc(&memory, sizeof values), cudaSuccess);
    cudaMemcpyAsync(memory, values, sizeof values, cudaMemcpyHostToDevice, bystander.stream);
    cudaMemcpyAsync(bystander.seen, memory, sizeof values, cudaMemcpyDeviceToHost, bystander.stream);
    assert_int_equal(lend_and_reuse(*state, &(consumer){.stream = (cudaStream_t)1}, 1), 0);
    assert_int_equal(bystander.seen[0], 0);
    assert_saw_the_values(&bystander);
    cudaStreamDestroy(bystander.stream);
    cudaFree(memory);
}

static void with_an_older_driver_the_host_waits(void **state) {
    axf_device_close(*state);
    emulator_set_context_events(0);
    *state = axf_device_open("cuda_emu:0");
    emulator_set_context_events(1);
    consumer reader = {.stream = new_stream()};
    assert_int_equal(lend_and_reuse(*state, &reader, 1), 1);
    cudaStreamDestroy(reader.stream);
}

static void a_write_in_place_waits_too(void **state) {
    consumer reader = {.stream = new_stream()};
    axf_tensor *x = new_values(*state);
    read_and_drop(&reader, x);
    axf_free(axf_neg(x, AXF_WITH(.out = x)));
    assert_int_equal(axf_device_synchronize(*state), AXF_OK);
    assert_saw_the_values(&reader);
    axf_free(x);
    cudaStreamDestroy(reader.stream);
}

static void assert_has_read(void *reader) {
    assert_int_equal(((consumer *)reader)->seen[0], values[0]);
}

static void an_import_that_was_lent_on_goes_back_only_once_it_is_read(void **state) {
    consumer reader = {.stream = new_stream()};
    void *memory = NULL;
    assert_int_equal(cudaMalloc(&memory, sizeof values), cudaSuccess);
    cudaMemcpyAsync(memory, values, sizeof values, cudaMemcpyHostToDevice, reader.stream);
    axf_tensor *x = axf_wrap(
        *state, AXF_INT32, AXF_SHAPE(4), memory,
        &(axf_wrapping){.size = sizeof(axf_wrapping), .release = assert_has_read, .context = &reader});
    read_and_drop(&reader, x);
    axf_free(x);
    assert_saw_the_values(&reader);
    cudaStreamDestroy(reader.stream);
    cudaFree(memory);
}

static void overwrite(void *writer) {
    static const int32_t zeros[4];
    void **stream_and_memory = writer;
    cudaMemcpyAsync(stream_and_memory[1], zeros, sizeof zeros, cudaMemcpyHostToDevice, stream_and_memory[0]);
}

/* The owner reuses its memory in `stream` as soon as it has it back, as a caching allocator does. Returns how often the
 * host waited to give it back. */
static int64_t sum_and_return(axf_device *gpu, cudaStream_t stream, void *named) {
    void *writer[] = {stream, NULL};
    assert_int_equal(cudaMalloc(&writer[1], sizeof values), cudaSuccess);
    cudaMemcpyAsync(writer[1], values, sizeof values, cudaMemcpyHostToDevice, stream);
    axf_tensor *x = axf_wrap(
        gpu, AXF_INT32, AXF_SHAPE(4), writer[1],
        &(axf_wrapping){.size = sizeof(axf_wrapping), .release = overwrite, .context = (void *)writer});
    assert_int_equal(axf_device_wait_for_stream(gpu, stream), AXF_OK);
    assert_int_equal(axf_return_to_stream(x, named), AXF_OK);
    int64_t before = emulator_count().waits;
    axf_tensor *sum = axf_sum(x, NULL);
    axf_free(x);
    int64_t waits = emulator_count().waits - before;
    assert_int_equal(cudaStreamSynchronize(stream), cudaSuccess);
    double total = 0;
    assert_int_equal(axf_item(sum, &total), AXF_OK);
    assert_int_equal((int)total, 15);
    axf_free(sum);
    cudaFree(writer[1]);
    return waits;
}

static void an_import_goes_back_to_a_stream_with_no_wait(void **state) {
    cudaStream_t stream = new_stream();
    assert_int_equal(sum_and_return(*state, stream, stream), 0);
    assert_int_equal(sum_and_return(*state, NULL, NULL), 0);
    assert_int_equal(sum_and_return(*state, stream, AXF_EVERY_STREAM), 0);
    axf_device_close(*state);
    emulator_set_context_events(0);
    *state = axf_device_open("cuda_emu:0");
    emulator_set_context_events(1);
    assert_int_equal(sum_and_return(*state, stream, stream), 0);
    assert_int_equal(sum_and_return(*state, stream, AXF_EVERY_STREAM), 1);
    assert_int_equal(axf_return_to_stream(NULL, stream), AXF_ERROR_ARGUMENT);
    cudaStreamDestroy(stream);
}

/* Each test gets a device that has lent nothing yet. */
static int open_gpu(void **state) {
    *state = axf_device_open("cuda_emu:0");
    return axf_device_status(*state);
}

static int close_gpu(void **state) {
    axf_device_close(*state);
    return emulator_count().dead_streams_used != 0;
}

#define ON_GPU(test) cmocka_unit_test_setup_teardown(test, open_gpu, close_gpu)

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_GPU(an_import_waits_for_the_producers_stream),
        ON_GPU(a_consumers_stream_waits_for_an_export_and_may_be_destroyed_first),
        ON_GPU(reuse_waits_for_every_consumer_and_the_host_does_not),
        ON_GPU(the_default_stream_is_waited_for_alone),
        ON_GPU(with_an_older_driver_the_host_waits),
        ON_GPU(a_write_in_place_waits_too),
        ON_GPU(an_import_that_was_lent_on_goes_back_only_once_it_is_read),
        ON_GPU(an_import_goes_back_to_a_stream_with_no_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
