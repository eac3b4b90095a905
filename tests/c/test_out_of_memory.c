/* Each allocation fails in turn, by itself and with all that follow it. On ref_apart those of the device do too. */
#include "allocator.h"
#include "support/random_call.h"
#include "support/rows.h"

#include <axfold/arrays.h>
#include <axfold/complex.h>
#include <axfold/dlpack.h>
#include <axfold/indexing.h>
#include <axfold/segments.h>

#include <stdlib.h>
#include <unistd.h>

/* With no pool, every request reaches malloc. */
__attribute__((constructor)) static void turn_off_the_pool(void) {
    setenv("AXFOLD_POOL_MIB", "0", 1);
}

typedef struct workload {
    axf_status (*run)(struct workload *self, axf_tensor **result);
    random_call call;
    axf_tensor *inputs[MOST_INPUTS];
    axf_tensor *originals[MOST_INPUTS];
    axf_tensor *gradients[MOST_INPUTS];
    axf_tensor *expected;
    axf_sweep_kind sweep;
} workload;

static void check_outcome(workload *self, axf_status status, const axf_tensor *result, bool must_fail) {
    if (status != AXF_OK || must_fail)
        FAILS(status, AXF_ERROR_MEMORY, "");
    else
        SAME(result, self->expected);
    for (int at = 0; at < MOST_INPUTS && self->inputs[at]; at++) {
        SAME(self->inputs[at], self->originals[at]);
        if (status == AXF_OK && self->gradients[at])
            SAME(axf_grad(self->inputs[at]), self->gradients[at]);
        else
            CHECK(axf_grad(self->inputs[at]) == NULL);
        OK(axf_clear_grad(self->inputs[at]));
    }
}

/* One refusal may be survived, by a second try; then the result must be right. The last round refuses nothing. */
static void fail_each_allocation(workload *self, const char *name) {
    axf_tensor *result = NULL;
    OK(self->run(self, &result));
    self->expected = result;
    for (int at = 0; at < MOST_INPUTS && self->inputs[at]; at++) {
        self->gradients[at] = axf_grad(self->inputs[at]);
        OK(axf_clear_grad(self->inputs[at]));
    }
    int64_t number = 0;
    for (bool refused = true; refused; number++)
        for (int for_good = 0; for_good < 2; for_good++) {
            set_context("%s, allocation %d%s", name, (int)number, for_good ? " and on" : "");
            axf_scope *scope = axf_scope_begin();
            allocator_watch(number, for_good ? INT64_MAX : number);
            axf_status status = self->run(self, &result);
            refused = allocator_stop() > number;
            if (!refused)
                OK(status);
            check_outcome(self, status, result, refused && for_good);
            axf_scope_end(scope);
            CHECK(allocator_live_blocks() == 0);
        }
    CHECK(number > 2);
}

static axf_tensor *same_input_each_time(axf_tensor *input, int number, void *context) {
    workload *self = context;
    if (!self->expected) {
        self->originals[number] = axf_copy(input, NULL);
        self->inputs[number] = axf_trace(input);
    }
    return self->inputs[number];
}

static axf_status call_and_go_back(workload *self, axf_tensor **result) {
    *result = random_call_run(&self->call);
    return axf_is_traced(*result) ? axf_backward(axf_sum(*result, NULL)) : axf_status_of(*result);
}

static void skip_unless_allocations_are_seen(void) {
    if (!device_is("cpu_ref") && !device_is("cpu_omp") && !device_is("ref_apart"))
        skip();
}

TEST(in_every_operation_and_its_gradient) {
    skip_unless_allocations_are_seen();
    for (const operation *called = operations; called < operations + operation_count; called++) {
        /* Each device takes other options. */
        uint64_t first_seed = device_is("cpu_ref") ? 0 : device_is("cpu_omp") ? 2 : 4;
        for (uint64_t seed = first_seed; seed < first_seed + 2; seed++) {
            workload work = {.run = call_and_go_back};
            work.call = (random_call){
                called, seed, device, seed % 2 ? AXF_FLOAT16 : AXF_FLOAT32, 12, same_input_each_time, &work};
            fail_each_allocation(&work, called->name);
        }
    }
}

/* Patches that overlap, pass through a broadcast, and come from a gather. */
static axf_status go_back_through_patches(workload *self, axf_tensor **result) {
    const axf_tensor *repeated = axf_broadcast_to(axf_transpose(self->inputs[0]), AXF_SHAPE(3, 2000, 2));
    const axf_tensor *rows = axf_slice(repeated, 1, 5, 8, 1);
    const axf_tensor *picked =
        axf_gather(self->inputs[0], axf_ones(device, AXF_INT8, AXF_SHAPE(1)), AXF_WITH(AXES(1)));
    *result = axf_add(axf_sum(axf_mul(rows, axf_slice(repeated, 1, 6, 9, 1), NULL), NULL), picked, NULL);
    return axf_backward(axf_sum(*result, NULL));
}

TEST(in_gradients_of_a_few_elements) {
    skip_unless_allocations_are_seen();
    workload work = {.run = go_back_through_patches};
    same_input_each_time(axf_uniform(device, AXF_FLOAT32, AXF_SHAPE(2, 2000), 1), 0, &work);
    fail_each_allocation(&work, "patches");
}

/* Each way in which they are lowered. */
static axf_status compute_on_complex(workload *self, axf_tensor **result) {
    (void)self;
    axf_tensor *x = axf_normal(device, AXF_FLOAT32, AXF_SHAPE(3, 3), 1);
    axf_tensor *z = axf_conj(axf_make_complex(x, axf_imag(x), NULL), NULL);
    z = axf_mul(axf_transpose(z), axf_scalar_complex(1, 2), AXF_WITH(.out = z));
    z = axf_matmul(axf_matmul(x, axf_transpose(z), NULL), z, NULL);
    z = axf_cumprod(axf_cumsum(z, AXF_WITH(AXES(0))), AXF_WITH(AXES(1), .reverse = 1, .exclusive = 1));
    axf_tensor *row = axf_prod(z, AXF_WITH(AXES(0), .skip_nan = 1));
    row = axf_matmul(axf_transpose(z), row, NULL);
    axf_partial *mean = axf_partial_new(device, AXF_REDUCE_MEAN, AXF_COMPLEX64, AXF_SHAPE(3, 3),
                                        AXF_WITH(AXES(0), .skip_nan = 1));
    const axf_status status = axf_partial_feed(mean, z, 0, AXF_WITH(.weights = axf_abs(row, NULL)));
    row = status ? NULL : axf_partial_finish(mean, AXF_WITH(.out = row));
    axf_partial_free(mean);
    if (status)
        return status;
    *result = axf_stack(AXF_TENSORS(axf_std(row, NULL), axf_vector_norm(row, 2, NULL), axf_any(row, NULL),
                                    axf_sum(axf_real(z), AXF_WITH(.dtype = AXF_COMPLEX64))),
                        NULL);
    return axf_status_of(*result);
}

TEST(in_complex_arithmetic) {
    skip_unless_allocations_are_seen();
    fail_each_allocation(&(workload){.run = compute_on_complex}, "complex numbers");
}

static void add(void *accumulator, const void *element, void *context) {
    (void)context;
    *(float *)accumulator += *(const float *)element;
}

static char path[] = "out_of_memory_XXXXXX";
static FILE *sink;

static axf_status make_move_save_and_read(workload *self, axf_tensor **result) {
    (void)self;
    static float values[] = {1, 2, 3, 4, 5, 6};
    axf_device *host = axf_device_open("cpu_ref");
    axf_device *apart = axf_device_open("ref_apart");
    axf_tensor *wrapped = axf_transpose(axf_wrap(host, AXF_FLOAT32, AXF_SHAPE(2, 3), values, NULL));
    axf_tensor *x = axf_to_device(axf_flip(axf_to_device(wrapped, apart), AXF_AXES(0)), device);
    axf_device_close(host);
    axf_device_close(apart);
    x = axf_add(axf_fold(x, add, NULL, AXF_WITH(AXES(1))), axf_arange(device, AXF_INT8, 0, 3, 1), NULL);
    x = axf_mul(x, axf_normal(device, AXF_FLOAT32, AXF_SHAPE(3), 1), NULL);
    x = axf_less(axf_cast(x, AXF_INT8, NULL),
                 axf_from_data(device, AXF_UINT64, AXF_SHAPE(1), (uint64_t[]){2}), NULL);
    x = axf_accumulate(x, AXF_MAX, axf_flip(x, AXF_AXES(0)), NULL);
    double read[3];
    axf_status status = axf_to_data(axf_flip(x, AXF_AXES(0)), AXF_FLOAT64, read, sizeof read);
    status = status ? status : axf_item(axf_sum(x, NULL), read);
    status = status ? status : axf_print_exact(sink, axf_flip(x, AXF_AXES(0)));
    status = status ? status : axf_save_npy(axf_flip(x, AXF_AXES(0)), path);
    *result = status ? NULL : axf_load_npy(device, path);
    return status ? status : axf_status_of(*result);
}

static void fail_each_allocation_with_a_file(axf_status (*run)(workload *, axf_tensor **), const char *name) {
    snprintf(path, sizeof path, "out_of_memory_XXXXXX");
    assert_int_equal(close(mkstemp(path)), 0);
    fail_each_allocation(&(workload){.run = run}, name);
    unlink(path);
}

TEST(in_making_moving_saving_and_reading) {
    skip_unless_allocations_are_seen();
    sink = tmpfile();
    fail_each_allocation_with_a_file(make_move_save_and_read, "files");
    fclose(sink);
}

/* A pipe is read into a buffer that grows. */
static axf_status read_from_a_pipe(workload *self, axf_tensor **result) {
    (void)self;
    enum { ELEMENTS = 300000 };
    char command[64];
    char source[64];
    axf_status status = axf_save_npy(axf_arange(device, AXF_INT32, 0, ELEMENTS, 1), path);
    if (status != AXF_OK)
        return status;
    snprintf(command, sizeof command, "cat %s 2>/dev/null", path);
    FILE *pipe = popen(command, "r"); /* NOLINT(cert-env33-c): the test made the name */
    assert_non_null(pipe);
    snprintf(source, sizeof source, "/dev/fd/%d", fileno(pipe));
    *result = axf_load_npy(device, source);
    pclose(pipe);
    return axf_status_of(*result);
}

TEST_ONCE(in_reading_a_pipe) {
    fail_each_allocation_with_a_file(read_from_a_pipe, "a pipe");
}

static axf_partial *new_variance(void) {
    return axf_partial_new(device, AXF_REDUCE_VAR, AXF_FLOAT32, AXF_SHAPE(7, 2),
                           AXF_WITH(AXES(0), .skip_nan = 1));
}

/* Feeds the last rows to a second partial, which comes back as bytes. */
static axf_status feed_in_two(axf_partial *whole, const axf_tensor *x) {
    unsigned char bytes[4096];
    axf_partial *other = new_variance();
    axf_status status = axf_partial_merge(other, whole);
    status = status ? status : axf_partial_feed(whole, axf_slice(x, 0, 0, 3, 1), 0, NULL);
    status = status ? status : axf_partial_feed(other, axf_slice(x, 0, 3, 7, 1), 3, NULL);
    status = status ? status : axf_partial_write(other, bytes, sizeof bytes);
    axf_partial *copy = status ? NULL : axf_partial_read(device, bytes, axf_partial_size(other));
    status = status ? status : axf_partial_merge(whole, copy);
    axf_partial_free(copy);
    axf_partial_free(other);
    return status;
}

static axf_status reduce_in_pieces(workload *self, axf_tensor **result) {
    (void)self;
    axf_tensor *x = axf_normal(device, AXF_FLOAT32, AXF_SHAPE(7, 2), 1);
    axf_partial *whole = new_variance();
    axf_status status = feed_in_two(whole, x);
    while (!status && axf_partial_passes_left(whole) > 0) {
        status = axf_partial_next_pass(whole);
        status = status ? status : feed_in_two(whole, x);
    }
    *result = status ? NULL : axf_partial_finish(whole, NULL);
    axf_partial_free(whole);
    return status ? status : axf_status_of(*result);
}

/* Boxes that join, boxes that meet only at the end, and a scan from a copy. */
static axf_status reduce_in_boxes(workload *self, axf_tensor **result) {
    (void)self;
    static const int64_t boxes[][4] = {{0, 3, 0, 2}, {0, 3, 2, 5}, {0, 1, 5, 7}, {1, 3, 5, 7}};
    axf_tensor *x = axf_normal(device, AXF_FLOAT32, AXF_SHAPE(3, 7), 1);
    const axf_map numbered = AXF_MAP(STEP(AXF_ADD, .operands = AXF_POSITION));
    axf_partial *whole =
        axf_partial_new(device, AXF_REDUCE_MEAN, AXF_FLOAT32, AXF_SHAPE(3, 7), AXF_WITH(.skip_nan = 1));
    axf_status status = axf_partial_status(whole);
    for (size_t at = 0; !status && at < COUNT_OF(boxes); at++) {
        const int64_t *box = boxes[at];
        status =
            axf_partial_feed_box(whole, axf_slice(axf_slice(x, 0, box[0], box[1], 1), 1, box[2], box[3], 1),
                                 AXF_INTS(box[0], box[2]), AXF_WITH(.map = numbered));
    }
    axf_tensor *y = axf_sub(x, axf_partial_finish(whole, NULL), NULL);
    axf_partial_free(whole);
    if (status)
        return status;
    axf_partial *blank =
        axf_partial_new(device, AXF_REDUCE_PROD, AXF_FLOAT32, AXF_SHAPE(6, 7), AXF_WITH(AXES(0)));
    axf_partial *before = axf_partial_copy(blank);
    status = axf_partial_feed(before, y, 0, NULL);
    *result = status ? NULL : axf_partial_scan(before, y, 3, NULL);
    axf_partial_free(before);
    axf_partial_free(blank);
    return status ? status : axf_status_of(*result);
}

TEST(in_partial_results) {
    skip_unless_allocations_are_seen();
    fail_each_allocation(&(workload){.run = reduce_in_pieces}, "partials");
    fail_each_allocation(&(workload){.run = reduce_in_boxes}, "boxes");
}

/* The second piece goes to a partial that came as bytes. */
static axf_status reduce_segments_in_pieces(workload *self, axf_tensor **result) {
    (void)self;
    axf_tensor *x = axf_normal(device, AXF_FLOAT32, AXF_SHAPE(3, 2), 1);
    axf_tensor *ids = axf_from_data(device, AXF_INT8, AXF_SHAPE(3), (int8_t[]){1, 0, 1});
    axf_tensor *before = axf_from_data(device, AXF_INT8, AXF_SHAPE(3), (int8_t[]){1, 2, 0});
    axf_segment_partial *whole =
        axf_segment_partial_new(device, AXF_REDUCE_LOGSUMEXP, AXF_FLOAT32, AXF_SHAPE(6, 2), 3, NULL, NULL);
    axf_status status = AXF_OK;
    for (int pass = 0; !status && pass < 2; pass++) {
        char bytes[1024];
        status = pass ? axf_segment_partial_next_pass(whole) : AXF_OK;
        status = status ? status : axf_segment_partial_write(whole, bytes, sizeof bytes);
        axf_segment_partial *other =
            status ? NULL : axf_segment_partial_read(device, bytes, axf_segment_partial_size(whole));
        status = status ? status : axf_segment_partial_feed(other, x, ids, before, NULL);
        status = status ? status : axf_segment_partial_feed(whole, x, ids, NULL, NULL);
        status = status ? status : axf_segment_partial_merge(whole, other);
        axf_segment_partial_free(other);
    }
    *result = status ? NULL : axf_segment_partial_finish(whole, NULL);
    axf_segment_partial_free(whole);
    return status ? status : axf_status_of(*result);
}

TEST(in_pieces_of_segments) {
    skip_unless_allocations_are_seen();
    fail_each_allocation(&(workload){.run = reduce_segments_in_pieces}, "segments");
}

/* Two pieces in each pass. The result is the last piece's. */
static axf_status sweep_in_pieces(workload *self, axf_tensor **result) {
    axf_tensor *x = axf_normal(device, AXF_FLOAT32, AXF_SHAPE(7, 2), 1);
    axf_sweep *sweep = NULL;
    axf_status status = axf_sweep_begin(self->sweep, 7, &sweep);
    while (!status && axf_sweep_passes_left(sweep) > 0)
        for (int64_t start = 0; !status && start < 7; start += 4) {
            *result =
                axf_sweep_feed(sweep, axf_slice(x, 0, start, start + 4, 1), AXF_WITH(AXES(0), .skip_nan = 1));
            status = *result ? axf_status_of(*result) : AXF_OK;
        }
    axf_sweep_free(sweep);
    return status;
}

TEST(in_sweeps) {
    static const axf_sweep_kind kinds[] = {AXF_SWEEP_CUMSUM, AXF_SWEEP_CUMPROD, AXF_SWEEP_SOFTMAX,
                                           AXF_SWEEP_LOG_SOFTMAX};
    skip_unless_allocations_are_seen();
    for (size_t at = 0; at < sizeof kinds / sizeof *kinds; at++)
        fail_each_allocation(&(workload){.run = sweep_in_pieces, .sweep = kinds[at]}, "a sweep");
}

static axf_status export_and_import(workload *self, axf_tensor **result) {
    (void)self;
    struct DLManagedTensorVersioned *managed = NULL;
    axf_status status = axf_to_dlpack(axf_ones(device, AXF_INT8, AXF_SHAPE(3)), &managed);
    if (status != AXF_OK)
        return status;
    *result = axf_from_dlpack(device, managed);
    if (axf_status_of(*result) != AXF_OK)
        ((axf_dl_managed *)managed)->deleter(managed);
    return axf_status_of(*result);
}

TEST_ONCE(in_dlpack) {
    fail_each_allocation(&(workload){.run = export_and_import}, "DLPack");
}

TEST(a_refusal_that_has_no_memory_for_its_message_is_still_an_error) {
    axf_tensor *x = T("[1]");
    allocator_watch(0, INT64_MAX);
    axf_tensor *refused = axf_sum(x, AXF_WITH(AXES(3)));
    axf_device *missing = axf_device_open("no_such_plugin");
    allocator_stop();
    FAILS(axf_keep(refused), AXF_ERROR_MEMORY, "out of memory");
    CHECK(axf_device_status(missing) != AXF_OK);
    axf_free(refused);
    axf_device_close(missing);
}

TEST(the_tape_knows_of_an_out_that_was_partly_written) {
    skip_unless_allocations_are_seen();
    axf_tensor *scores = T("(3,3000) 1,2");
    for (int64_t number = 0, count = 1; count >= number; number++) {
        axf_scope *scope = axf_scope_begin();
        axf_tensor *out = T("(3,3000) 7");
        axf_tensor *x = axf_trace(T("1"));
        axf_tensor *loss = axf_sum(axf_mul(x, out, NULL), NULL);
        allocator_watch(number, INT64_MAX);
        axf_softmax(scores, AXF_WITH(AXES(1), .out = out));
        count = allocator_stop();
        if (axf_backward(loss) == AXF_OK)
            HOLDS(axf_grad(x), "63000");
        axf_scope_end(scope);
    }
}

/* What has no row: keys on axes that no reshape joins, a mask, and the results of unique. */
static axf_status index_and_assign(workload *self, axf_tensor **result) {
    (void)self;
    axf_tensor *x = axf_transpose(axf_eye(device, AXF_FLOAT32, 9, 4, 1));
    const axf_tensor *places = axf_linspace(device, AXF_INT8, -2, 2, 3, 1);
    const axf_tensor *mask = axf_greater(x, S(0), NULL);
    x = axf_assign(x, AXF_KEYS(AXF_BY(mask)), S(2));
    x = axf_assign(x, AXF_KEYS(AXF_BY(places), AXF_BY(places)), places);
    axf_tensor *indices, *inverse, *counts;
    axf_unique_all(axf_index(x, AXF_KEYS(AXF_BY(mask), AXF_NEW_AXIS)), &indices, &inverse, &counts);
    *result = axf_add(axf_add(indices, counts, NULL), inverse, NULL);
    return axf_status_of(*result);
}

TEST(in_indexing) {
    skip_unless_allocations_are_seen();
    fail_each_allocation(&(workload){.run = index_and_assign}, "indexing");
}
