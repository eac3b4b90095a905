#include "reduce/nodes/nodes.h"

static void merge_wide(axf_dtype type, void *sum, const void *other) {
    if (type == AXF_FLOAT32)
        axf_wide32_merge(sum, other);
    else
        axf_wide64_merge(sum, other);
}

static void add_plane(struct reducer *reducer, const struct leaves *leaves, char *nodes) {
    const struct tile *tile = leaves->tile;
    memset(nodes, 0, (size_t)(outputs_of(reducer, tile).count * reducer->plan->node_bytes));
    cpu.kernels->add_exactly(reducer->task->work_type, leaves->plane, tile->rows.count, tile->columns.count,
                             reducer->plan->layout.across, nodes);
}

static void add_terms_or_stored_sums(struct reducer *reducer, const struct tile *tile, char *nodes) {
    const axf_task *task = reducer->task;
    if (!axf_is_state(task->x->dtype)) {
        fold_term_values(reducer, tile, nodes);
        return;
    }
    const int64_t *outputs = reducer->evaluator->offsets.rows, *group = reducer->evaluator->offsets.runs;
    list_groups(reducer, task->x, tile);
    for (int64_t i = 0; i < outputs_of(reducer, tile).count; i++, nodes += reducer->plan->node_bytes) {
        memset(nodes, 0, (size_t)reducer->plan->node_bytes);
        for (int64_t number = 0; number < group_of(reducer, tile).count; number++)
            merge_wide(task->work_type, nodes, address_in(task->x, outputs[i] + group[number]));
    }
}

static void join_sums(struct reducer *reducer, char *left, const char *right, int64_t count) {
    for (int64_t at = 0, bytes = reducer->plan->node_bytes; at < count * bytes; at += bytes)
        merge_wide(reducer->task->work_type, left + at, right + at);
}

/* The sum, where a float64 holds it exactly, as it does that of most short groups; or false. */
static bool as_float64(const axf_wide32 *sum, double *value) {
    const uint64_t sign = 0 - (sum->words[AXF_WIDE32_WORDS - 1] >> 63);
    int top = AXF_WIDE32_WORDS - 1;
    uint64_t below = 0;
    while (top > 1 && sum->words[top] == sign)
        top--;
    for (int at = 0; at < top - 1; at++)
        below |= sum->words[at];
    /* Three parts that each convert exactly, and whose sum is checked. */
    const uint64_t high = sum->words[top], low = sum->words[top - 1];
    if (sum->seen || below || (high ^ sign) >> 53)
        return false;
    const double first = (double)(int64_t)high * 0x1p64, second = (double)(int64_t)(low >> 32) * 0x1p32,
                 third = (double)(int64_t)(low & UINT32_MAX), most = first + second, all = most + third;
    *value = all * axf_from_bits_f64((uint64_t)(1023 + AXF_WIDE32_UNIT + 64 * (top - 1)) << 52);
    return most - first == second && all - most == third;
}

static void finish_sum(const struct reducer *reducer, const void *node, double divisor, void *out) {
    const axf_task *task = reducer->task;
    double value;
    if (task->work_type == AXF_FLOAT32 && task->out->dtype == AXF_FLOAT32 && divisor == 1 &&
        !(task->flags & AXF_TASK_ACCUMULATE) && as_float64(node, &value))
        *(float *)out = (float)value;
    else if (reducer->task->work_type == AXF_FLOAT32)
        axf_wide32_finish(&reducer->folding, node, divisor, reducer->task->out->dtype, out);
    else
        axf_wide64_finish(&reducer->folding, node, divisor, reducer->task->out->dtype, out);
}

static void finish_sums(struct reducer *reducer, const struct tile *tile, const char *nodes) {
    finish_each(reducer, tile, nodes, finish_sum);
}

const struct node_kind exact_nodes = {add_terms_or_stored_sums, add_plane, join_sums, finish_sums};

static void round_plane(struct reducer *reducer, const struct leaves *leaves, char *nodes) {
    cpu.kernels->round_exactly(leaves->plane, leaves->tile->rows.count, leaves->tile->columns.count,
                               reducer->plan->layout.across, (float *)(void *)nodes);
}

static void finish_rounded(struct reducer *reducer, const struct tile *tile, const char *nodes) {
    finish_values(reducer, tile, dense_source(AXF_FLOAT32, nodes, tile->columns.count));
}

const struct node_kind rounded_nodes = {fold_term_values, round_plane, NULL, finish_rounded};
