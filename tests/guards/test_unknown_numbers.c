/* A number that means nothing is an error: in the public API, and in a task that is sent straight to a plugin. */
#include "support/rows.h"

#include <axfold/partial.h>
#include <axfold/plugin.h>

#include <stdio.h>
#include <string.h>

/* ---- The public API ------------------------------------------------------------------------------------ */

TEST_ONCE(an_unknown_dtype_is_refused_by_its_number) {
    const axf_dtype unknown[] = {
        -1, AXF_DTYPE_END, AXF_STATE_PAIR, AXF_STATE_WIDE64, 65536 + AXF_FLOAT32, INT32_MIN};
    axf_tensor *x = T("[1,2]");
    int64_t room[2 * sizeof(axf_wide64)] = {0};
    for (size_t at = 0; at < COUNT_OF(unknown); at++) {
        const axf_dtype dtype = unknown[at];
        char words[32];
        snprintf(words, sizeof words, "%d is not a dtype", dtype);
        FAILS(axf_empty(NULL, dtype, AXF_SHAPE(2)), AXF_ERROR_DTYPE, words);
        FAILS(axf_zeros(NULL, dtype, AXF_SHAPE(2)), AXF_ERROR_DTYPE, words);
        FAILS(axf_full(NULL, dtype, AXF_SHAPE(2), 1), AXF_ERROR_DTYPE, words);
        FAILS(axf_arange(NULL, dtype, 0, 2, 1), AXF_ERROR_DTYPE, words);
        FAILS(axf_uniform(NULL, dtype, AXF_SHAPE(2), 0), AXF_ERROR_DTYPE, words);
        FAILS(axf_from_data(NULL, dtype, AXF_SHAPE(2), room), AXF_ERROR_DTYPE, words);
        FAILS(axf_to_data(x, dtype, room, sizeof room), AXF_ERROR_DTYPE, words);
        FAILS(axf_cast(x, dtype, NULL), AXF_ERROR_DTYPE, words);
        FAILS(axf_sum(x, AXF_WITH(.dtype = dtype)), AXF_ERROR_DTYPE, words);
        FAILS(axf_add(x, x, AXF_WITH(.dtype = dtype)), AXF_ERROR_DTYPE, words);
        axf_partial *partial = axf_partial_new(NULL, AXF_REDUCE_SUM, dtype, AXF_SHAPE(2), NULL);
        FAILS(axf_partial_status(partial), AXF_ERROR_DTYPE, words);
        axf_partial_free(partial);
    }
}

TEST_ONCE(any_other_unknown_number_is_refused_by_its_number) {
    const int32_t unknown[] = {-1, AXF_OP_END, 65537, INT32_MIN};
    axf_tensor *x = T("[1,2]");
    for (size_t at = 0; at < COUNT_OF(unknown); at++) {
        const int32_t number = unknown[at];
        char words[32];
        snprintf(words, sizeof words, " %d ", number);
        FAILS(axf_sum(x, AXF_WITH(.order = number)), AXF_ERROR_ARGUMENT, words);
        FAILS(axf_max(x, AXF_WITH(.ties = number)), AXF_ERROR_ARGUMENT, words);
        FAILS(axf_sum(x, AXF_WITH(MAP(STEP(number)))), AXF_ERROR_ARGUMENT, words);
        FAILS(axf_apply(x, AXF_MAP(STEP(AXF_ADD, .a = x, .operands = number)), NULL), AXF_ERROR_ARGUMENT,
              words);
        FAILS(axf_accumulate(x, number, x, NULL), AXF_ERROR_ARGUMENT, words);
        FAILS(axf_scatter(x, number, T("int32 [0,0]"), 1, NULL), AXF_ERROR_ARGUMENT, words);
        axf_partial *partial = axf_partial_new(NULL, number, AXF_FLOAT32, AXF_SHAPE(2), NULL);
        FAILS(axf_partial_status(partial), AXF_ERROR_ARGUMENT, words);
        axf_partial_free(partial);
    }
}

/* ---- Tasks --------------------------------------------------------------------------------------------- */

enum { BYTES = 64, UNTOUCHED = 0x55 };

/* A task of one element, whose inputs are all zeros. */
typedef struct trial {
    axf_task task;
    axf_operand out, x, a, b, mask, divisor, index;
    axf_task_step step;
} trial;

static void begin_trial(trial *self, int32_t kernel, void *out, void *zeros) {
    static const int64_t ones[] = {1, 1, 1}, still[] = {0, 0, 0};
    const axf_operand input = {sizeof input, AXF_OPERAND_TENSOR, AXF_FLOAT32, zeros, 0, still, {0}};
    *self = (trial){
        .out = input, .x = input, .a = input, .b = input, .mask = input, .divisor = input, .index = input};
    self->out.memory = out;
    self->mask.dtype = AXF_BOOL;
    self->index.dtype = AXF_INT32;
    self->step = kernel == AXF_KERNEL_MATMUL ? (axf_task_step){.op = AXF_MUL, .a = &self->a}
                                             : (axf_task_step){.op = AXF_KEEP, .a = &self->a, .b = &self->b};
    const bool moves = kernel == AXF_KERNEL_GATHER || kernel == AXF_KERNEL_SORT;
    const bool folds = kernel >= AXF_KERNEL_REDUCE && !moves;
    const bool indexes = kernel == AXF_KERNEL_SCATTER || moves;
    self->task = (axf_task){.size = sizeof self->task,
                            .kernel = kernel,
                            .rank = 3,
                            .group_rank = kernel >= AXF_KERNEL_REDUCE,
                            .shape = ones,
                            .out = &self->out,
                            .x = &self->x,
                            .steps = &self->step,
                            .step_count = !moves,
                            .step_size = sizeof self->step,
                            .work_type = AXF_FLOAT32,
                            .op = kernel == AXF_KERNEL_ACCUMULATE ? AXF_MUL : 0,
                            .fold = folds ? AXF_FOLD_SUM : 0,
                            .fold_type = folds ? AXF_FLOAT32 : 0,
                            .mask = folds && kernel != AXF_KERNEL_MATMUL ? &self->mask : NULL,
                            .divisor = kernel == AXF_KERNEL_REDUCE ? &self->divisor : NULL,
                            .count = kernel == AXF_KERNEL_REDUCE || kernel == AXF_KERNEL_MATMUL,
                            .index = indexes ? &self->index : NULL,
                            .extent = indexes};
}

#define ONLY(kernel) (1U << AXF_KERNEL_##kernel)
#define FIELD(name) #name, offsetof(trial, name), sizeof((trial *)0)->name

enum {
    EVERY = 0xffff,
    STEPPING = EVERY & ~ONLY(GATHER) & ~ONLY(SORT),
    MASKING = ONLY(REDUCE) | ONLY(SCAN) | ONLY(SCATTER),
    FOLDING = MASKING | ONLY(MATMUL)
};

static const struct {
    const char *name;
    size_t offset, bytes;
    int32_t number;
    unsigned kernels;
} faults[] = {
    {FIELD(task.kernel), 0, EVERY},
    {FIELD(task.kernel), 63, EVERY},
    {FIELD(task.rank), 0, EVERY},
    {FIELD(task.rank), AXF_MAX_TASK_RANK + 1, EVERY},
    {FIELD(task.group_rank), 3, EVERY},
    {FIELD(task.step_count), -1, EVERY},
    {FIELD(task.step_count), AXF_MAX_TASK_STEPS + 1, EVERY},
    {FIELD(task.nan_test_step), 2, EVERY},
    {FIELD(task.work_type), 0, EVERY},
    {FIELD(task.work_type), AXF_FLOAT16, EVERY},
    {FIELD(task.work_type), 64 + AXF_FLOAT32, EVERY},
    {FIELD(task.op), 99, EVERY},
    {FIELD(task.op), 0, ONLY(ACCUMULATE)},
    {FIELD(task.op), AXF_DIV, ONLY(ACCUMULATE)},
    {FIELD(task.fold), 8, EVERY},
    {FIELD(task.fold), -1, EVERY},
    {FIELD(task.fold), 0, FOLDING},
    {FIELD(task.fold), AXF_FOLD_ARGMAX, FOLDING & ~ONLY(REDUCE)},
    {FIELD(task.fold_type), 14, EVERY},
    {FIELD(task.fold_type), 0, FOLDING},
    {FIELD(task.order), 4, EVERY},
    {FIELD(task.order), AXF_ORDER_FUSED, EVERY & ~ONLY(MATMUL)},
    {FIELD(task.order), AXF_ORDER_EXACT, FOLDING & ~ONLY(REDUCE)},
    {FIELD(task.flags), 64, EVERY},
    {FIELD(task.flags), AXF_TASK_DESCENDING, EVERY & ~ONLY(SORT)},
    {FIELD(task.flags), AXF_TASK_ACCUMULATE, ONLY(SORT)},
    {FIELD(out.kind), AXF_OPERAND_IMMEDIATE, EVERY},
    {FIELD(out.dtype), 14, EVERY},
    {FIELD(out.dtype), 67, EVERY},
    {FIELD(out.dtype), AXF_STATE_PAIR, EVERY & ~ONLY(REDUCE) & ~ONLY(SCAN)},
    {FIELD(x.kind), 0, EVERY},
    {FIELD(x.kind), 6, EVERY},
    {FIELD(x.kind), AXF_OPERAND_NORMAL, EVERY & ~ONLY(BROADCAST)},
    {FIELD(x.dtype), 0, EVERY},
    {FIELD(x.dtype), 14, EVERY},
    {FIELD(step.op), 0, STEPPING},
    {FIELD(step.op), AXF_OP_END, STEPPING},
    {FIELD(step.op), -4, STEPPING},
    {FIELD(a.kind), AXF_OPERAND_UNIFORM, STEPPING},
    {FIELD(a.dtype), AXF_STATE_PAIR, STEPPING},
    {FIELD(b.kind), 6, STEPPING & ~ONLY(MATMUL)},
    {FIELD(mask.kind), AXF_OPERAND_POSITION, MASKING},
    {FIELD(mask.dtype), 14, MASKING},
    {FIELD(divisor.dtype), 14, ONLY(REDUCE)},
    {FIELD(index.dtype), 14, ONLY(SCATTER) | ONLY(GATHER) | ONLY(SORT)},
};

/* The plugin's memory, with each byte set to `filling`. */
static void *filled(const axf_context *context, char host[BYTES], int filling) {
    void *memory = memset(host, filling, BYTES);
    if (context->plugin->allocate) {
        OK(context->plugin->allocate(context, BYTES, &memory));
        OK(context->plugin->copy_in(context, memory, 0, host, BYTES));
    }
    return memory;
}

static bool is_untouched(const axf_context *context, char host[BYTES], void *memory) {
    if (context->plugin->copy_out)
        OK(context->plugin->copy_out(context, host, memory, 0, BYTES));
    return host[0] == UNTOUCHED && memcmp(host, host + 1, BYTES - 1) == 0;
}

static void check_slot(const axf_context *context, int32_t kernel, axf_kernel slot) {
    _Alignas(8) char host_out[BYTES], host_zeros[BYTES];
    void *out = filled(context, host_out, UNTOUCHED), *zeros = filled(context, host_zeros, 0);
    trial tried;
    for (size_t at = 0; at < COUNT_OF(faults); at++) {
        if (!(faults[at].kernels >> kernel & 1))
            continue;
        set_context("kernel %d, %s = %d", kernel, faults[at].name, faults[at].number);
        begin_trial(&tried, kernel, out, zeros);
        memcpy((char *)&tried + faults[at].offset, &faults[at].number, faults[at].bytes);
        CHECK(slot(context, &tried.task) == AXF_UNSUPPORTED);
    }
    set_context("kernel %d", kernel);
    begin_trial(&tried, kernel, out, zeros);
    tried.task.work_type = AXF_INT64;
    tried.step = (axf_task_step){.op = AXF_SQRT};
    if (tried.task.step_count > 0)
        CHECK(slot(context, &tried.task) == AXF_UNSUPPORTED);
    CHECK(is_untouched(context, host_out, out));

    begin_trial(&tried, kernel, out, zeros);
    CHECK(slot(context, &tried.task) == AXF_OK);
    CHECK(!is_untouched(context, host_out, out));
    if (context->plugin->deallocate) {
        context->plugin->deallocate(context, out);
        context->plugin->deallocate(context, zeros);
    }
}

static void check_slots(const axf_device *of) {
    const axf_context *context = axf_device_context(of);
#define SLOT(constant, number, slot) [constant] = context->plugin->slot,
    const axf_kernel slots[] = {AXF_KERNEL_TABLE(SLOT)};
#undef SLOT
    for (int32_t kernel = 1; kernel < (int32_t)COUNT_OF(slots); kernel++)
        if (slots[kernel])
            check_slot(context, kernel, slots[kernel]);
}

TEST(every_slot_declines_an_unknown_number_before_it_writes) {
    check_slots(device);
}

TEST_ONCE(the_example_plugin_declines_an_unknown_number_too) {
    axf_device *sample = axf_device_open(SAMPLE_PLUGIN);
    if (OK(sample))
        check_slots(sample);
    axf_device_close(sample);
}
