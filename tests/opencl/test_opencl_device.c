/* Failures, forks, signals, threads, and sharing with other OpenCL code. The shim gives the device 64 MiB. */
#include "shim.h"
#include "support/compare.h"

#include <axfold/dlpack.h>

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MIB = 1 << 20, THREADS = 6 };

static axf_tensor *sum_of_range(double stop) {
    return axf_sum(axf_arange(device, AXF_FLOAT32, 0, stop, 1), NULL);
}

static axf_tensor *take_bytes(int64_t bytes) {
    return axf_empty(device, AXF_UINT8, AXF_SHAPE(bytes));
}

TEST(a_kernel_that_cannot_be_built_or_queued_fails_only_its_call) {
    HOLDS(axf_ones(device, AXF_FLOAT32, AXF_SHAPE(1)), "float32 [1]");
    shim_faults_now()->building = CL_BUILD_PROGRAM_FAILURE;
    FAILS(sum_of_range(5), AXF_ERROR_DEVICE, "could not compile fold.cl");
    shim_faults_now()->building = CL_OUT_OF_HOST_MEMORY;
    FAILS(sum_of_range(5), AXF_ERROR_MEMORY, "CL_OUT_OF_HOST_MEMORY");
    *shim_faults_now() = (shim_faults){.queueing = CL_OUT_OF_RESOURCES};
    FAILS(sum_of_range(5), AXF_ERROR_DEVICE, "could not queue a kernel: CL_OUT_OF_RESOURCES");
    shim_faults_now()->queueing = 0;
    HOLDS(sum_of_range(5), "float32 10");
}

TEST(running_out_of_memory_leaves_the_device_working) {
    FAILS(take_bytes(33 * MIB), AXF_ERROR_MEMORY, "largest buffer has 33554432 bytes");
    axf_tensor *first = take_bytes(24 * MIB);
    OK(take_bytes(24 * MIB));
    FAILS(take_bytes(24 * MIB), AXF_ERROR_MEMORY, "of its 67108864 bytes are in use");
    axf_free(first);
    OK(take_bytes(28 * MIB));
    shim_faults_now()->committing = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    FAILS(take_bytes(5 * MIB), AXF_ERROR_MEMORY, "CL_MEM_OBJECT_ALLOCATION_FAILURE");
    shim_faults_now()->committing = 0;
    HOLDS(sum_of_range(5), "float32 10");
}

TEST(a_forked_child_is_refused_and_the_parent_goes_on) {
    axf_tensor *x = sum_of_range(5);
    const pid_t child = fork();
    if (child == 0) {
        const bool is_refused = axf_status_of(axf_neg(x, NULL)) == AXF_ERROR_DEVICE &&
                                strstr(axf_last_error(), "after a fork") &&
                                axf_device_synchronize(device) == AXF_ERROR_DEVICE;
        axf_free(x);
        _exit(is_refused && axf_device_trim(device) == AXF_OK ? 0 : 1);
    }
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    HOLDS(x, "float32 10");
}

TEST(the_driver_is_left_no_signal_of_the_programs) {
    static const int numbers[] = {SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGQUIT, SIGXFSZ};
    HOLDS(sum_of_range(5), "float32 10");
    for (size_t at = 0; at < COUNT_OF(numbers); at++) {
        struct sigaction now;
        set_context("signal %d", numbers[at]);
        CHECK(sigaction(numbers[at], NULL, &now) == 0 &&
              (now.sa_handler == SIG_DFL || now.sa_handler == SIG_IGN));
    }
}

/* Each thread gives the same kernels other arguments, and queues more than the queue keeps events for. */
static void *add_many_times(void *amount) {
    axf_scope *own = axf_scope_begin();
    axf_tensor *total = axf_zeros(device, AXF_FLOAT32, AXF_SHAPE(100));
    for (int round = 0; round < 300; round++)
        axf_accumulate(total, AXF_ADD, axf_scalar(*(double *)amount), NULL);
    *(double *)amount = item_of(axf_sum(total, NULL));
    axf_scope_end(own);
    return NULL;
}

TEST(threads_share_kernels) {
    pthread_t threads[THREADS];
    double amounts[THREADS];
    for (int at = 0; at < THREADS; at++) {
        amounts[at] = at + 1;
        CHECK(pthread_create(&threads[at], NULL, add_many_times, &amounts[at]) == 0);
    }
    for (int at = 0; at < THREADS; at++)
        CHECK(pthread_join(threads[at], NULL) == 0 && amounts[at] == 30000 * (at + 1));
}

/* ---- Other OpenCL code --------------------------------------------------------------------------------- */

typedef struct neighbour {
    cl_context context;
    cl_device_id id;
    cl_command_queue queue;
} neighbour;

static neighbour join_context(void) {
    neighbour own = {0};
    void *stream = NULL;
    OK(axf_device_stream(device, &stream));
    clGetCommandQueueInfo(stream, CL_QUEUE_CONTEXT, sizeof(cl_context), (void *)&own.context, NULL);
    clGetCommandQueueInfo(stream, CL_QUEUE_DEVICE, sizeof(cl_device_id), (void *)&own.id, NULL);
    own.queue = clCreateCommandQueue(own.context, own.id, 0, NULL);
    return own;
}

TEST(a_buffer_of_the_same_context_is_read_after_its_owners_queue_has_written_it) {
    static const float stale[3] = {0}, values[3] = {1, 2, 4};
    const neighbour other = join_context();
    HOLDS(sum_of_range(5), "float32 10");
    cl_mem buffer = clCreateBuffer(other.context, CL_MEM_COPY_HOST_PTR, sizeof stale, (void *)stale, NULL);
    cl_event gate = clCreateUserEvent(other.context, NULL);
    clEnqueueWriteBuffer(other.queue, buffer, CL_FALSE, 0, sizeof values, values, 1, &gate, NULL);
    OK(axf_device_wait_for_stream(device, other.queue));
    const axf_tensor *sum = axf_sum(axf_wrap(device, AXF_FLOAT32, AXF_SHAPE(3), buffer, NULL), NULL);
    clSetUserEventStatus(gate, CL_COMPLETE);
    HOLDS(sum, "float32 7");
    FAILS(axf_wrap(device, AXF_FLOAT32, AXF_SHAPE(4), buffer, NULL), AXF_ERROR_ARGUMENT,
          "has 12 bytes, and not 16");
    clReleaseEvent(gate);
    clReleaseMemObject(buffer);
    clReleaseCommandQueue(other.queue);
}

TEST(an_export_is_a_buffer_and_an_offset_and_is_not_reused_under_its_consumer) {
    const neighbour other = join_context();
    axf_tensor *x = axf_arange(device, AXF_FLOAT32, 0, 8, 1), *part = axf_slice(x, 0, 5, 7, 1);
    struct DLManagedTensorVersioned *lent = NULL;
    OK(axf_to_dlpack(part, &lent));
    OK(axf_device_signal_stream(device, other.queue));
    const axf_dl_tensor *view = &((axf_dl_managed *)lent)->tensor;
    CHECK(view->device.type == 4 && view->byte_offset == 5 * sizeof(float));
    float values[2] = {0};
    cl_event gate = clCreateUserEvent(other.context, NULL), read = NULL;
    clEnqueueReadBuffer(other.queue, view->data, CL_FALSE, view->byte_offset, sizeof values, values, 1, &gate,
                        &read);
    clReleaseCommandQueue(other.queue);
    ((axf_dl_managed *)lent)->deleter(lent);
    OK(axf_accumulate(x, AXF_ADD, axf_scalar(10), NULL));
    clSetUserEventStatus(gate, CL_COMPLETE);
    HOLDS(part, "float32 [15 16]");
    CHECK(clWaitForEvents(1, &read) == CL_SUCCESS && values[0] == 5 && values[1] == 6);
    clReleaseEvent(read);
    clReleaseEvent(gate);
}

TEST(a_buffer_or_queue_of_another_context_is_refused) {
    const neighbour own = join_context();
    cl_context context = clCreateContext(NULL, 1, &own.id, NULL, NULL, NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, 16, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, own.id, 0, NULL);
    FAILS(axf_wrap(device, AXF_FLOAT32, AXF_SHAPE(4), buffer, NULL), AXF_ERROR_ARGUMENT,
          "no cl_mem of the context");
    FAILS(axf_device_wait_for_stream(device, queue), AXF_ERROR_DEVICE, "CL_INVALID_CONTEXT");
    HOLDS(sum_of_range(5), "float32 10");
    clReleaseCommandQueue(queue);
    clReleaseMemObject(buffer);
    clReleaseContext(context);
    clReleaseCommandQueue(own.queue);
}

/* It runs last, when the harness has closed the device. */
TEST_ONCE(a_late_error_stays_until_the_device_is_closed) {
    axf_device *failing = axf_device_open("opencl");
    axf_tensor *x = axf_ones(failing, AXF_FLOAT32, AXF_SHAPE(1));
    float value = 0;
    shim_faults_now()->running = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    FAILS(axf_device_synchronize(failing), AXF_ERROR_DEVICE, "could not finish the queued work");
    shim_faults_now()->running = 0;
    FAILS(axf_to_data(x, AXF_FLOAT32, &value, sizeof value), AXF_ERROR_DEVICE,
          "CL_MEM_OBJECT_ALLOCATION_FAILURE");
    axf_free(x);
    axf_device_close(failing);
    failing = axf_device_open("opencl");
    HOLDS(axf_ones(failing, AXF_FLOAT32, AXF_SHAPE(1)), "float32 [1]");
    axf_device_close(failing);
}
