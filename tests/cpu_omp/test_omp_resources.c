/* What cpu_omp takes from the process: scratch and threads. CTest gives it three threads. */
#include <axfold/axfold.h>
#include <axfold/plugin.h>

#include <dirent.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

enum { THREADS = 3, MIB = 1 << 20, MOST_ELEMENTS = 1 << 25 };

static const axf_context *real_context;
static uint64_t scratch_now, scratch_peak;

static void *acquire_counted(const axf_context *context, uint64_t bytes) {
    (void)context;
    scratch_now += bytes;
    scratch_peak = scratch_now > scratch_peak ? scratch_now : scratch_peak;
    return real_context->host->acquire_scratch(real_context, bytes);
}

static void release_counted(const axf_context *context, void *memory, uint64_t bytes) {
    (void)context;
    scratch_now -= bytes;
    real_context->host->release_scratch(real_context, memory, bytes);
}

static int threads_in_process(void) {
    DIR *folder = opendir("/proc/self/task");
    assert_non_null(folder);
    int count = 0;
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        count += entry->d_name[0] != '.';
    if (folder)
        closedir(folder);
    return count;
}

static double sum_of_ones(int64_t count) {
    axf_scope *scope = axf_scope_begin();
    double sum = -1;
    axf_item(axf_sum(axf_ones(NULL, AXF_FLOAT32, AXF_SHAPE(count)), NULL), &sum);
    axf_scope_end(scope);
    return sum;
}

static void only_large_work_starts_threads(void **state) {
    (void)state;
    const int before = threads_in_process();
    assert_true(sum_of_ones(10000) == 10000);
    assert_int_equal(threads_in_process(), before);
    assert_true(sum_of_ones(MIB) == MIB);
    assert_int_equal(threads_in_process(), before + THREADS - 1);
}

static void a_forked_child_works_on_its_one_thread(void **state) {
    (void)state;
    assert_true(sum_of_ones(MIB) == MIB);
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(sum_of_ones(MIB) == MIB && threads_in_process() == 1 ? 0 : 1);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_true(sum_of_ones(MIB) == MIB);
}

static void a_sum_needs_little_scratch(void **state) {
    (void)state;
    /* The last `group_rank` dimensions are summed. */
    static const struct {
        int64_t shape[3], strides[3];
        int32_t group_rank;
    } layouts[] = {
        {{1, 1, MOST_ELEMENTS}, {0, 0, 1}, 1},  {{1, 32, MIB}, {0, MIB, 1}, 1},
        {{1, 600000, 50}, {0, 50, 1}, 1},       {{1, 50, 600000}, {0, 1, 50}, 1},
        {{1, 4096, 8192}, {0, 1, 4096}, 1},     {{1, MIB, 32}, {0, 1, MIB}, 1},
        {{60, 500, 1000}, {500000, 1, 500}, 1}, {{1, 4096, 8192}, {0, 1, 4096}, 2},
        {{1, 4001, 8003}, {0, 1, 4001}, 2},     {{1000, 10000, 3}, {3, 3000, 1}, 2},
        {{1, 4096, 256}, {0, 1, 4096}, 1},      {{1000, 100, 3}, {3, 3000, 1}, 2},
        {{1, 300000, 97}, {0, 1, 300000}, 2},
    };
    axf_scope *scope = axf_scope_begin();
    axf_tensor *ones = axf_ones(NULL, AXF_FLOAT32, AXF_SHAPE(MOST_ELEMENTS));
    float *sums = axf_data_of(axf_empty(NULL, AXF_FLOAT32, AXF_SHAPE(MIB)));
    real_context = axf_device_context(axf_device_of(ones));
    axf_host host = *real_context->host;
    host.acquire_scratch = acquire_counted;
    host.release_scratch = release_counted;
    axf_context context = *real_context;
    context.host = &host;

    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++) {
        const int64_t *shape = layouts[i].shape, rank = layouts[i].group_rank;
        const int64_t count = shape[2] * (rank == 2 ? shape[1] : 1),
                      outputs = shape[0] * shape[1] * shape[2] / count;
        const int64_t out_strides[] = {outputs / shape[0], rank == 1, 0};
        const axf_operand x = {sizeof x, AXF_OPERAND_TENSOR, AXF_FLOAT32, axf_data_of(ones),
                               0,        layouts[i].strides, {0}};
        const axf_operand out = {sizeof out, AXF_OPERAND_TENSOR, AXF_FLOAT32, sums, 0, out_strides, {0}};
        const axf_task task = {.size = sizeof task,
                               .kernel = AXF_KERNEL_REDUCE,
                               .rank = 3,
                               .group_rank = layouts[i].group_rank,
                               .shape = shape,
                               .out = &out,
                               .x = &x,
                               .work_type = AXF_FLOAT32,
                               .fold = AXF_FOLD_SUM,
                               .fold_type = AXF_FLOAT32,
                               .count = count};
        scratch_peak = 0;
        assert_int_equal(context.plugin->reduce(&context, &task), AXF_OK);
        assert_true(sums[outputs - 1] == (float)count);
        assert_in_range(scratch_peak, 1, outputs * count * 4 / 100 + THREADS * MIB);
        assert_int_equal(scratch_now, 0);
    }
    axf_scope_end(scope);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_large_work_starts_threads),
        cmocka_unit_test(a_forked_child_works_on_its_one_thread),
        cmocka_unit_test(a_sum_needs_little_scratch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
