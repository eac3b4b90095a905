/* cpu_ref with one planted fault, which is named by the plugin's file. Each is as narrow as a real one: it
 * needs a certain kernel, dtype, size or layout. */
#include "disguise.h"

#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static bool is_fold(const axf_task *task, int32_t fold, axf_dtype dtype) {
    return task->kernel == AXF_KERNEL_REDUCE && task->fold == fold && task->x->dtype == dtype &&
           task->order == AXF_ORDER_TREE;
}

static bool is_sum(const axf_task *task) {
    return is_fold(task, AXF_FOLD_SUM, AXF_FLOAT32) && task->work_type == AXF_FLOAT32;
}

static bool is_elementwise(const axf_task *task, int32_t kernel, axf_dtype dtype, axf_op only_step) {
    return task->kernel == kernel && task->out->dtype == dtype && task->step_count == (only_step != 0) &&
           (!only_step || task->steps[0].op == only_step);
}

static int64_t row_length(const axf_task *task) {
    return task->shape[task->rank - 1];
}

static int64_t row_stride(const axf_task *task, const axf_operand *operand) {
    return operand->kind == AXF_OPERAND_TENSOR ? operand->strides[task->rank - 1] : 0;
}

/* Of the element at `place` in the first row. */
static uint8_t *in_first_row(const axf_task *task, const axf_operand *operand, int64_t place) {
    axf_cursor at = axf_cursor_begin(task);
    at.index[task->rank - 1] = place;
    return axf_address(&at, operand);
}

/* ---- Sums in another order or precision ---------------------------------------------------------------- */

typedef float (*summation)(float *terms, int64_t count);

static axf_status sum_with(const axf_task *task, summation sum) {
    axf_folding folding = axf_folding_of(task);
    axf_cursor at = axf_cursor_begin(task);
    float *terms = calloc((size_t)task->count, sizeof *terms);
    if (!terms)
        return AXF_ERROR_MEMORY;
    do {
        axf_seek_in_group(&at, task->first);
        for (int64_t i = 0; i < task->count; i++, axf_next_in_group(&at))
            terms[i] = axf_leaf(&at, &folding, i).value.f32;
        axf_fold_finish(&folding, axf_make_pair(axf_value_f32(sum(terms, task->count)), 0), axf_divisor(&at),
                        task->out->dtype, axf_address(&at, task->out));
    } while (axf_next_outer(&at));
    free(terms);
    return AXF_OK;
}

static float in_a_loop(float *terms, int64_t count) {
    for (int64_t i = 1; i < count; i++)
        terms[0] += terms[i];
    return terms[0];
}

static float tree_rounding_to(axf_dtype dtype, float *terms, int64_t count) {
    for (int64_t gap = 1; gap < count; gap *= 2) {
        for (int64_t i = 0; i + gap < count; i += 2 * gap) {
            float sum = terms[i] + terms[i + gap];
            terms[i] = dtype == AXF_FLOAT16 ? axf_f32_from_f16(axf_f16_from_f32(sum)) : sum;
        }
    }
    return terms[0];
}

static float in_float16(float *terms, int64_t count) {
    return tree_rounding_to(AXF_FLOAT16, terms, count);
}

static float in_halves(float *terms, int64_t count) {
    return tree_rounding_to(AXF_FLOAT32, terms, count / 2) +
           tree_rounding_to(AXF_FLOAT32, terms + count / 2, count - count / 2);
}

static float in_lanes(float *terms, int64_t count) {
    const int64_t lanes = 16;
    for (int64_t i = lanes; i < count; i++)
        terms[i % lanes] += terms[i];
    return tree_rounding_to(AXF_FLOAT32, terms, lanes);
}

/* False if it leaves the task alone. */
static bool sums_wrongly(const axf_task *task) {
    bool is_any = task->order == AXF_ORDER_ANY && task->work_type == AXF_FLOAT32;
    summation sum = NULL;
    if ((is_named("sequential_sum") && is_sum(task)) || (is_named("lawful_any_order") && is_any))
        sum = in_a_loop;
    if (is_named("vector_lanes") && is_sum(task) && task->count >= 256 && row_stride(task, task->x) == 1)
        sum = in_lanes;
    if (is_named("unaligned_thread_split") && is_sum(task) && task->count >= 65536)
        sum = in_halves;
    if ((is_named("float16_accumulator") && is_fold(task, AXF_FOLD_SUM, AXF_FLOAT16) &&
         task->work_type == AXF_FLOAT32) ||
        (is_named("sloppy_any_order") && is_any))
        sum = in_float16;
    return sum && sum_with(task, sum) == AXF_OK;
}

/* The fused order but for one thing: the length of a chain, or a bias that starts the first. False as above. */
static bool chains_wrongly(const axf_task *task) {
    if (task->order != AXF_ORDER_FUSED || task->work_type != AXF_FLOAT32 ||
        !(is_named("long_chains") || (is_named("bias_in_the_chain") && task->bias)))
        return false;
    const int64_t length = is_named("long_chains") ? 2 * AXF_CHAIN_LENGTH : AXF_CHAIN_LENGTH;
    const axf_folding folding = axf_folding_of(task);
    axf_cursor at = axf_cursor_begin(task);
    do {
        const float bias = axf_read(&at, task->bias, AXF_FLOAT32).f32;
        float chain = is_named("long_chains") ? 0 : bias;
        axf_tree tree = {0};
        for (int64_t done = 1; done <= task->count; done++, axf_next_in_group(&at)) {
            chain = fmaf(axf_read_x(&at).f32, axf_read(&at, axf_task_step_at(task, 0)->a, AXF_FLOAT32).f32,
                         chain);
            if (done % length == 0 || done == task->count) {
                axf_tree_push(&tree, &folding, axf_make_pair(axf_value_f32(chain), 0));
                chain = 0;
            }
        }
        const float sum = axf_tree_root(&tree, &folding).value.f32 + (is_named("long_chains") ? bias : 0);
        axf_fold_finish(&folding, axf_make_pair(axf_value_f32(sum), 0), 1, task->out->dtype,
                        axf_address(&at, task->out));
    } while (axf_next_outer(&at));
    return true;
}

/* ---- Elements that are computed in another way --------------------------------------------------------- */

static float fused(const axf_cursor *at) {
    const axf_task *task = at->task;
    return fmaf(axf_read_x(at).f32, axf_read(at, task->steps[0].a, AXF_FLOAT32).f32,
                axf_read(at, task->out, AXF_FLOAT32).f32);
}

static float from_libm(const axf_cursor *at) {
    return expf(axf_read_x(at).f32);
}

static float through_float32(const axf_cursor *at) {
    return (float)axf_term(at).f64;
}

static float rounded_away_from_zero(const axf_cursor *at) {
    return roundf(axf_read_x(at).f32);
}

/* Right but for -0, which becomes +0. */
static float floor_through_integer(const axf_cursor *at) {
    float v = axf_read_x(at).f32;
    return fabsf(v) < 0x1p23F ? (float)(int32_t)floorf(v) : v;
}

static float power_in_a_loop(const axf_cursor *at) {
    float exponent = at->task->steps[0].a->value.f32, power = 1;
    if (exponent < 0 || exponent > 100)
        return axf_term(at).f32;
    for (int i = 0; i < (int)exponent; i++)
        power *= axf_read_x(at).f32;
    return power;
}

static bool is_float32_step(const axf_task *task, axf_op op) {
    return is_elementwise(task, AXF_KERNEL_BROADCAST, AXF_FLOAT32, op) && task->work_type == AXF_FLOAT32;
}

/* As x86 does it, with the count modulo 64. */
static bool shifts_wrongly(const axf_task *task) {
    if (!is_named("wrapped_shift_count") || task->work_type != AXF_INT64 ||
        !is_elementwise(task, AXF_KERNEL_BROADCAST, AXF_INT64, AXF_BITWISE_LEFT_SHIFT))
        return false;
    axf_cursor at = axf_cursor_begin(task);
    do
        *(uint64_t *)axf_address(&at, task->out) = axf_read_x(&at).u64
                                                   << axf_read(&at, task->steps[0].a, AXF_INT64).u64 % 64;
    while (axf_next_outer(&at));
    return true;
}

static bool computes_wrongly(const axf_task *task) {
    bool in_float32 = task->work_type == AXF_FLOAT32;
    float (*compute)(const axf_cursor *) = NULL;
    if (is_named("fused_multiply_add") && is_elementwise(task, AXF_KERNEL_ACCUMULATE, AXF_FLOAT32, AXF_MUL) &&
        task->op == AXF_ADD && in_float32)
        compute = fused;
    if (is_named("libm_exp") && is_float32_step(task, AXF_EXP))
        compute = from_libm;
    if (is_named("ties_away_from_zero") && is_float32_step(task, AXF_ROUND))
        compute = rounded_away_from_zero;
    if (is_named("floor_through_integer") && is_float32_step(task, AXF_FLOOR))
        compute = floor_through_integer;
    if (is_named("power_in_a_loop") && is_float32_step(task, AXF_POWI))
        compute = power_in_a_loop;
    if (is_named("double_rounding") && is_elementwise(task, AXF_KERNEL_BROADCAST, AXF_FLOAT16, 0) &&
        task->x->dtype == AXF_FLOAT64 && task->work_type == AXF_FLOAT64)
        compute = through_float32;
    if (!compute)
        return false;
    axf_cursor at = axf_cursor_begin(task);
    do
        axf_store(task->out->dtype, axf_address(&at, task->out), AXF_FLOAT32, axf_value_f32(compute(&at)));
    while (axf_next_outer(&at));
    return true;
}

/* ---- Tasks that are misread ---------------------------------------------------------------------------- */

static void misread(axf_task *task, axf_operand *x, int64_t *strides, axf_task_step *steps) {
    if (is_named("dropped_tail") && is_sum(task) && task->count > 64 && task->count % 16 == 1)
        task->count--;
    if (is_named("ignored_strides") && is_sum(task) && row_stride(task, task->x) == 2) {
        *x = *task->x;
        x->strides = memcpy(strides, x->strides, (size_t)task->rank * sizeof *strides);
        strides[task->rank - 1] = 1;
        task->x = x;
    }
    if (is_named("dropped_nan") && is_fold(task, AXF_FOLD_MAX, AXF_FLOAT32))
        task->flags |= AXF_TASK_SKIP_NAN;
    if (is_named("last_tie") && is_fold(task, AXF_FOLD_ARGMAX, AXF_FLOAT32))
        task->flags |= AXF_TASK_LAST_INDEX;
    if (is_named("accumulate_ignored") && is_sum(task))
        task->flags &= ~(uint32_t)AXF_TASK_ACCUMULATE;
    if (is_named("subtree_ignored") && is_sum(task))
        task->first = 0;
    if (is_named("index_base_ignored"))
        task->index_base = 0;
    if (is_named("scatter_mask_ignored") && task->kernel == AXF_KERNEL_SCATTER)
        task->mask = NULL;
    if (is_named("exclusive_ignored") && task->fold == AXF_FOLD_PROD)
        task->flags &= ~(uint32_t)AXF_TASK_EXCLUSIVE;
    if (is_named("inexact_sum") && task->order == AXF_ORDER_EXACT && axf_is_float(task->x->dtype) &&
        axf_is_float(task->out->dtype))
        task->order = AXF_ORDER_TREE;
    if (is_named("step_size_ignored")) {
        task->step_size = sizeof(axf_task_step);
        /* cpu_ref would decline the zeros between long steps, where a plugin with no check runs some other step. */
        for (int32_t at = 0; at < task->step_count; at++)
            steps[at] = task->steps[at].op ? task->steps[at] : (axf_task_step){.op = AXF_ABS};
        task->steps = steps;
    }
}

/* The value that a fork is taken to name, as a count of steps. */
static int64_t mistaken_fork(const axf_task *task, int32_t step, int64_t named) {
    uint32_t named_so_far = axf_task_forks(task) & ((2U << step) - 1);
    bool crosses_nan_test =
        task->flags & AXF_TASK_SKIP_NAN && named < task->nan_test_step && step >= task->nan_test_step;
    if (is_named("one_saved_value") && task->kernel == AXF_KERNEL_ACCUMULATE)
        return 31 - __builtin_clz(named_so_far);
    if (is_named("fork_lost_at_nan_test") && crosses_nan_test)
        return task->nan_test_step;
    if (is_named("scatter_fork_off_by_one") && task->kernel == AXF_KERNEL_SCATTER && named < step)
        return named + 1;
    return is_named("scan_ignores_forks") && task->kernel == AXF_KERNEL_SCAN ? step : named;
}

static void misread_forks(axf_task *task, axf_task_step *steps, axf_operand *forks) {
    if (!axf_task_forks(task))
        return;
    for (int32_t at = 0; at < task->step_count; at++) {
        steps[at] = *axf_task_step_at(task, at);
        if (steps[at].a && steps[at].a->kind == AXF_OPERAND_STEP) {
            forks[at] = *steps[at].a;
            forks[at].offset = mistaken_fork(task, at, forks[at].offset);
            steps[at].a = &forks[at];
        }
    }
    task->steps = steps;
    task->step_size = sizeof *steps;
}

/* ---- Results that are spoiled afterwards --------------------------------------------------------------- */

static void replace_results(const axf_task *task, int class, uint32_t bits) {
    axf_cursor at = axf_cursor_begin(task);
    do {
        float *result = axf_address(&at, task->out);
        if (fpclassify(*result) == class)
            *result = axf_from_bits_f32((axf_bits_f32(*result) & AXF_SIGN_F32) | bits);
    } while (axf_next_outer(&at));
}

static void spoil(const axf_task *task) {
    bool sums_to_float32 = is_sum(task) && task->out->dtype == AXF_FLOAT32;
    bool copies = is_elementwise(task, AXF_KERNEL_BROADCAST, AXF_FLOAT32, 0);
    bool is_ragged = row_length(task) % 8 == 7;
    if (is_named("flushed_subnormals") && sums_to_float32)
        replace_results(task, FP_SUBNORMAL, 0);
    if (is_named("negative_zero_sum") && sums_to_float32)
        replace_results(task, FP_ZERO, AXF_SIGN_F32);
    if (is_named("negative_nan") && sums_to_float32)
        replace_results(task, FP_NAN, AXF_SIGN_F32 | AXF_NAN_F32);
    if (is_named("splat_in_floats") && is_elementwise(task, AXF_KERNEL_BROADCAST, AXF_INT32, 0) &&
        axf_is_plain_copy(task) && row_length(task) >= 256 && row_stride(task, task->x) == 0) {
        uint32_t *first = (void *)in_first_row(task, task->out, 0);
        *first |= isnan(axf_from_bits_f32(*first)) ? AXF_NAN_F32 : 0;
    }
    if (is_named("write_past_end") && copies && task->rank == 1 && is_ragged &&
        row_stride(task, task->out) == 1)
        *in_first_row(task, task->out, row_length(task)) = 0;
    if (is_named("write_between") && copies && row_length(task) > 1 && row_stride(task, task->out) == 2)
        in_first_row(task, task->out, 0)[sizeof(float)] = 0;
    if (is_named("read_past_end") && is_sum(task) && task->shape[0] == 1 && row_stride(task, task->x) == 1)
        (void)*(volatile uint8_t *)in_first_row(task, task->x, row_length(task));
    if (is_named("changed_input") && is_fold(task, AXF_FOLD_MIN, AXF_FLOAT32) && is_ragged && task->x->memory)
        *in_first_row(task, task->x, 0) = 0;
    if (is_named("rounding_mode_left") && is_sum(task))
        (void)fesetround(FE_TOWARDZERO);
}

/* ---- Scratch, state and threads ------------------------------------------------------------------------ */

static axf_status with_scratch(const axf_context *context, const axf_task *task) {
    const uint64_t bytes = 40;
    axf_status status = is_named("late_scratch") ? run_rightly(context, task) : AXF_OK;
    uint8_t *scratch = context->host->acquire_scratch(context, bytes);
    if (!scratch)
        return AXF_ERROR_MEMORY;
    if (!is_named("late_scratch"))
        status = run_rightly(context, task);
    /* The bit is set in one of the two poisons only. */
    if (is_named("stale_scratch") && !(scratch[0] & 1))
        *in_first_row(task, task->out, 0) ^= 1;
    if (is_named("scratch_overrun"))
        scratch[bytes] = 1;
    if (!is_named("scratch_leak"))
        context->host->release_scratch(context, scratch, bytes);
    return status;
}

/* It stands for a static buffer: a call is spoiled if another thread was in the slot meanwhile. */
static axf_status with_shared_state(const axf_context *context, const axf_task *task) {
    static _Atomic(const axf_task *) current;
    current = task;
    usleep(200);
    axf_status status = run_rightly(context, task);
    if (current != task)
        *in_first_row(task, task->out, 0) ^= 1;
    return status;
}

static axf_status run_with_fault(const axf_context *context, const axf_task *given) {
    bool is_rare = is_sum(given) && given->count == 33;
    if (is_named("unsupported_always"))
        return AXF_UNSUPPORTED;
    if ((is_named("error") || is_named("error_in_a_slab")) && is_rare)
        return context->host->fail(AXF_ERROR_DEVICE, "the <kernel> \"broke\" & \xff\x01 stopped");
    if (is_named("crash") && is_rare)
        (void)raise(SIGSEGV);
    if (is_named("exit") && is_rare)
        _exit(0);
    while (is_named("hang") && is_rare && row_stride(given, given->x) == 1)
        pause();
    if (is_named("shared_state") && is_sum(given))
        return with_shared_state(context, given);
    if (is_sum(given) && (is_named("stale_scratch") || is_named("scratch_overrun") ||
                          is_named("scratch_leak") || is_named("late_scratch") || is_named("lawful_scratch")))
        return with_scratch(context, given);
    if (sums_wrongly(given) || chains_wrongly(given) || computes_wrongly(given) || shifts_wrongly(given))
        return AXF_OK;

    axf_task task = *given;
    axf_operand x, forks[AXF_MAX_TASK_STEPS];
    int64_t strides[AXF_MAX_TASK_RANK];
    axf_task_step steps[AXF_MAX_TASK_STEPS];
    misread_forks(&task, steps, forks);
    misread(&task, &x, strides, steps);
    axf_status status = run_rightly(context, &task);
    spoil(given);
    return is_named("unsupported_too_late") && task.kernel == AXF_KERNEL_SCAN ? AXF_UNSUPPORTED : status;
}

static axf_status describe(const axf_context *context, axf_device_traits *traits) {
    (void)context;
    traits->slab_bytes = is_named("error_in_a_slab") ? 1024 : 0;
    return AXF_OK;
}

typedef struct items {
    axf_items_function function;
    void *data;
    int64_t count;
} items;

static void *do_items(void *given) {
    const items *all = given;
    all->function(all->data, 0, all->count);
    return NULL;
}

static axf_status share_with_fault(const axf_context *context, int64_t count, uint64_t bytes_each,
                                   axf_items_function function, void *data) {
    bool is_large = bytes_each > 1 << 20;
    if (is_named("shared_with_odd_mode") && is_large)
        (void)fesetround(FE_UPWARD);
    items all = {function, data, count - (is_named("unshared_item") && is_large)};
    pthread_t thread;
    bool is_done = pthread_create(&thread, NULL, do_items, &all) == 0 && pthread_join(thread, NULL) == 0;
    (void)fesetround(FE_TONEAREST);
    return is_done ? AXF_OK : context->host->fail(AXF_ERROR_DEVICE, "no thread");
}

/* Every row gets the first row's findings. */
static axf_status passes_with_fault(const axf_context *context, const axf_passes_task *all) {
    if (!is_named("findings_of_first_row"))
        return AXF_UNSUPPORTED;
    for (int32_t number = 0; number < all->count; number++) {
        axf_task task = *all->tasks[number];
        axf_operand x = *task.x;
        x.strides = (const int64_t[]){0, x.strides ? x.strides[1] : 0};
        task.x = task.kernel == AXF_KERNEL_REDUCE ? &x : task.x;
        (void)run_rightly(context, &task);
    }
    return AXF_OK;
}

/* A last place that is in no whole word of 64 bools is counted from the start of its word. */
static axf_status nonzero_with_fault(const axf_context *context, const axf_nonzero_task *task) {
    const axf_status status = reference_entry(context->host)->nonzero(context, task);
    int64_t *last = (int64_t *)task->out + task->count - 1;
    if (is_named("tail_of_a_mask") && *last >= task->length / 64 * 64)
        *last %= 64;
    return status;
}

/* The first index is written again at the end, so it wins over an equal one. */
static axf_status put_with_fault(const axf_context *context, const axf_put_task *task) {
    const axf_plugin *reference = reference_entry(context->host);
    const axf_status status = reference->put(context, task);
    if (!is_named("first_index_wins"))
        return status;
    int64_t shape[AXF_MAX_TASK_RANK];
    memcpy(shape, task->shape, (size_t)task->rank * sizeof *shape);
    shape[task->axis] = 1;
    axf_put_task first = *task;
    first.shape = shape;
    return reference->put(context, &first);
}

const axf_plugin *axf_plugin_entry(const axf_host *host) {
    (void)host;
    static const axf_plugin table = {
        AXF_PLUGIN_HEADER_FOR(1), .broadcast = run_with_fault, .accumulate = run_with_fault,
        .reduce = run_with_fault, .scan = run_with_fault,      .scatter = run_with_fault,
        .gather = run_with_fault, .sort = run_with_fault,      .share = share_with_fault,
        .describe = describe,     .passes = passes_with_fault, .nonzero = nonzero_with_fault,
        .put = put_with_fault,
    };
    return &table;
}
