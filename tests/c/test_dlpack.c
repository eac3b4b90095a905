/* DLPack in the C API, on the host. tests/python has it against NumPy and PyTorch. */
#include <axfold/dlpack.h>

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static float values[] = {1, 2, 4, 8, 16, 32};
static const axf_dl_dtype float32 = {AXF_DL_FLOAT, 32, 1};
static int deletions;

static void count_deletion(struct DLManagedTensorVersioned *managed) {
    assert_non_null(managed);
    deletions++;
}

static void count_legacy_deletion(struct DLManagedTensor *managed) {
    assert_non_null(managed);
    deletions++;
}

/* The values 4 and 8. */
static axf_dl_managed offered(void) {
    static int64_t shape[] = {2};
    deletions = 0;
    return (axf_dl_managed){.major = 1,
                            .deleter = count_deletion,
                            .tensor = {values, {AXF_DL_CPU, 0}, 1, float32, shape, NULL, 8}};
}

static axf_tensor *take(axf_dl_managed *managed) {
    return axf_from_dlpack(NULL, (struct DLManagedTensorVersioned *)managed);
}

static int total_of(const axf_tensor *x) {
    double total = 0;
    axf_tensor *sum = axf_sum(x, NULL);
    assert_int_equal(axf_item(sum, &total), AXF_OK);
    axf_free(sum);
    return (int)total;
}

static void assert_refused(axf_tensor *result, axf_status status, const char *words) {
    assert_int_equal(axf_status_of(result), status);
    if (!strstr(axf_last_error(), words))
        fail_msg("'%s' lacks '%s'", axf_last_error(), words);
    axf_free(result);
}

static void layouts_are_read_in_place(void **state) {
    (void)state;
    const struct {
        int32_t rank;
        int64_t *shape, *strides;
        uint64_t byte_offset;
        int total;
    } layouts[] = {{1, (int64_t[]){2}, NULL, 8, 12},
                   {2, (int64_t[]){2, 3}, NULL, 0, 63},
                   {1, (int64_t[]){3}, (int64_t[]){-2}, 20, 42},
                   {2, (int64_t[]){5, 2}, (int64_t[]){0, 3}, 4, 90},
                   {0, NULL, NULL, 16, 16}};
    for (size_t at = 0; at < sizeof layouts / sizeof *layouts; at++) {
        axf_dl_managed managed = offered();
        managed.minor = 99;
        managed.deleter = NULL;
        managed.tensor = (axf_dl_tensor){values,
                                         {AXF_DL_CUDA_HOST, 0},
                                         layouts[at].rank,
                                         float32,
                                         layouts[at].shape,
                                         layouts[at].strides,
                                         layouts[at].byte_offset};
        axf_tensor *x = take(&managed);
        assert_int_equal(total_of(x), layouts[at].total);
        assert_ptr_equal(axf_data_of(x), (char *)values + layouts[at].byte_offset);
        axf_free(x);
    }
}

static void the_deleter_runs_once_after_the_last_use(void **state) {
    (void)state;
    for (int is_legacy = 0; is_legacy < 2; is_legacy++) {
        axf_dl_managed managed = offered();
        axf_dl_legacy legacy = {managed.tensor, NULL, count_legacy_deletion};
        axf_tensor *x =
            is_legacy ? axf_from_dlpack_legacy(NULL, (struct DLManagedTensor *)&legacy) : take(&managed);
        axf_tensor *view = axf_slice(x, 0, 1, 2, 1);
        struct DLManagedTensor *never_taken = NULL;
        assert_int_equal(axf_to_dlpack_legacy(view, &never_taken), AXF_OK);
        axf_free(x);
        assert_int_equal(total_of(view), 8);
        axf_free(view);
        assert_int_equal(deletions, 0);
        ((axf_dl_legacy *)never_taken)->deleter(never_taken);
        assert_int_equal(deletions, 1);
    }
}

static void an_empty_tensor_needs_no_data(void **state) {
    (void)state;
    axf_dl_managed managed = offered();
    managed.tensor.data = NULL;
    managed.tensor.shape = (int64_t[]){0};
    axf_tensor *x = take(&managed);
    assert_int_equal(total_of(x), 0);
    axf_free(x);
    assert_int_equal(deletions, 1);
}

static void read_only_memory_stays_so(void **state) {
    (void)state;
    axf_dl_managed managed = offered();
    managed.flags = AXF_DL_READ_ONLY;
    axf_tensor *x = take(&managed);
    assert_refused(axf_neg(x, AXF_WITH(.out = x)), AXF_ERROR_ARGUMENT, "read-only");
    assert_int_equal(total_of(x), 12);
    struct DLManagedTensor *legacy = NULL;
    struct DLManagedTensorVersioned *versioned = NULL;
    assert_int_equal(axf_to_dlpack_legacy(x, &legacy), AXF_ERROR_ARGUMENT);
    assert_null(legacy);
    assert_int_equal(axf_to_dlpack(x, &versioned), AXF_OK);
    assert_int_equal(((axf_dl_managed *)versioned)->flags, AXF_DL_READ_ONLY);
    ((axf_dl_managed *)versioned)->deleter(versioned);
    axf_free(x);
}

static void an_export_describes_a_view_and_outlives_its_scope(void **state) {
    (void)state;
    for (axf_dtype dtype = 1; dtype < AXF_DTYPE_END; dtype++) {
        struct DLManagedTensorVersioned *lent = NULL;
        axf_scope *scope = axf_scope_begin();
        axf_tensor *view = axf_flip(axf_transpose(axf_ones(NULL, dtype, AXF_SHAPE(2, 3))), AXF_AXES(0));
        assert_int_equal(axf_to_dlpack(view, &lent), AXF_OK);
        const axf_dl_tensor *seen = &((axf_dl_managed *)lent)->tensor;
        assert_ptr_equal((char *)seen->data + seen->byte_offset, axf_data_of(view));
        axf_scope_end(scope);

        assert_int_equal(seen->device.type, AXF_DL_CPU);
        assert_int_equal(seen->dtype.bits, 8 * axf_dtype_size(dtype));
        assert_memory_equal(seen->shape, AXF_INTS(3, 2).items, 2 * sizeof(int64_t));
        assert_memory_equal(seen->strides, AXF_INTS(-1, 3).items, 2 * sizeof(int64_t));
        axf_tensor *back = axf_from_dlpack(NULL, lent);
        assert_int_equal(axf_dtype_of(back), dtype);
        assert_int_equal(total_of(back), 6);
        axf_free(back);
    }
}

#define ASSERT_REFUSED_WITH(change, status, words)                                                           \
    do {                                                                                                     \
        axf_dl_managed managed = offered();                                                                  \
        managed.change;                                                                                      \
        assert_refused(take(&managed), status, words);                                                       \
        assert_int_equal(deletions, 0);                                                                      \
    } while (0)

static void a_refused_tensor_is_still_the_callers(void **state) {
    (void)state;
    ASSERT_REFUSED_WITH(major = 2, AXF_ERROR_FORMAT, "DLPack 2.0");
    ASSERT_REFUSED_WITH(tensor.dtype.code = 5, AXF_ERROR_DTYPE, "code 5");
    ASSERT_REFUSED_WITH(tensor.dtype.lanes = 4, AXF_ERROR_DTYPE, "4 lanes");
    ASSERT_REFUSED_WITH(tensor.device.type = 10, AXF_ERROR_DEVICE, "(10, 0)");
    ASSERT_REFUSED_WITH(tensor.byte_offset = 2, AXF_ERROR_ARGUMENT, "not aligned");
    ASSERT_REFUSED_WITH(tensor.byte_offset = UINT64_MAX - 3, AXF_ERROR_ARGUMENT, "byte_offset");
    ASSERT_REFUSED_WITH(tensor.data = NULL, AXF_ERROR_ARGUMENT, "NULL");
    ASSERT_REFUSED_WITH(tensor.rank = 33, AXF_ERROR_SHAPE, "33");
    ASSERT_REFUSED_WITH(tensor.rank = -1, AXF_ERROR_SHAPE, "-1");
    ASSERT_REFUSED_WITH(tensor.strides = (int64_t[]){INT64_MAX}, AXF_ERROR_SHAPE, "beyond any memory");
    assert_refused(take(NULL), AXF_ERROR_ARGUMENT, "NULL");
    assert_refused(axf_from_dlpack_legacy(NULL, NULL), AXF_ERROR_ARGUMENT, "NULL");
}

static void errors_pass_on(void **state) {
    (void)state;
    axf_dl_managed managed = offered();
    struct DLManagedTensorVersioned *lent = NULL;
    axf_device *missing = axf_device_open("missing");
    axf_tensor *failed = axf_from_dlpack(missing, (struct DLManagedTensorVersioned *)&managed);
    assert_int_equal(axf_to_dlpack(failed, &lent), AXF_ERROR_DEVICE);
    assert_int_equal(axf_device_signal_stream(missing, NULL), AXF_ERROR_DEVICE);
    assert_refused(failed, AXF_ERROR_DEVICE, "missing");
    axf_device_close(missing);
}

static void the_host_has_no_streams_and_no_gpu_memory(void **state) {
    (void)state;
    axf_device *host = axf_dlpack_open_device((axf_dl_device){AXF_DL_CPU, 0});
    void *stream = values;
    assert_int_equal(axf_device_stream(host, &stream), AXF_OK);
    assert_null(stream);
    assert_int_equal(axf_device_signal_stream(host, NULL), AXF_OK);
    assert_int_equal(axf_device_wait_for_stream(host, NULL), AXF_OK);
    assert_int_equal(axf_device_wait_for_stream(host, values), AXF_ERROR_DEVICE);
    axf_dl_managed managed = offered();
    managed.tensor.device.type = AXF_DL_CUDA;
    assert_refused(axf_from_dlpack(host, (struct DLManagedTensorVersioned *)&managed), AXF_ERROR_DEVICE,
                   "(2, 0)");
    axf_device_close(host);
}

static void on_the_host_an_import_goes_back_as_usual_whatever_its_stream(void **state) {
    (void)state;
    axf_dl_managed managed = offered();
    axf_tensor *x = take(&managed);
    assert_int_equal(axf_return_to_stream(x, AXF_EVERY_STREAM), AXF_OK);
    assert_int_equal(total_of(x), 12);
    assert_int_equal(deletions, 0);
    axf_free(x);
    assert_int_equal(deletions, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(layouts_are_read_in_place),
        cmocka_unit_test(the_deleter_runs_once_after_the_last_use),
        cmocka_unit_test(an_empty_tensor_needs_no_data),
        cmocka_unit_test(read_only_memory_stays_so),
        cmocka_unit_test(an_export_describes_a_view_and_outlives_its_scope),
        cmocka_unit_test(a_refused_tensor_is_still_the_callers),
        cmocka_unit_test(errors_pass_on),
        cmocka_unit_test(on_the_host_an_import_goes_back_as_usual_whatever_its_stream),
        cmocka_unit_test(the_host_has_no_streams_and_no_gpu_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
