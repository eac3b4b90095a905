/* A small backend that conforms: one device on host memory, which works in float32.
 *
 * It shows the way that a plugin grows. Each kernel starts as a plain walk with the kit, which is right for
 * every task. Fast paths then take the tasks that matter, one at a time, with axfold-conformance watching.
 * What it does not support, the runtime runs on a host plugin. */
#include <axfold/kit.h>

/* Only float32 sum, min, max, copy, fill and the accumulates are required. The runtime asks before each kernel,
 * and the kernels ask too, as a program may call them itself. */
static axf_status supports(const axf_context *context, const axf_task *task) {
    if (!axf_task_is_known(context, task))
        return AXF_UNSUPPORTED;
    return task->work_type == AXF_FLOAT32 && task->order != AXF_ORDER_EXACT ? AXF_OK : AXF_UNSUPPORTED;
}

/* Whether the operand is float32, with no gaps along the task's last dimension. */
static bool has_dense_rows(const axf_task *task, const axf_operand *operand) {
    return operand->kind == AXF_OPERAND_TENSOR && operand->dtype == AXF_FLOAT32 &&
           operand->strides[task->rank - 1] == 1;
}

/* ---- out = term ---------------------------------------------------------------------------------------- */

static axf_status broadcast(const axf_context *context, const axf_task *task) {
    if (supports(context, task) != AXF_OK)
        return AXF_UNSUPPORTED;
    axf_dtype dtype = task->out->dtype;
    axf_cursor at = axf_cursor_begin(task);
    do {
        void *out = axf_address(&at, task->out);
        /* A copy keeps the bits of a NaN. Anything else stores the one canonical NaN. */
        if (axf_is_plain_copy(task))
            memmove(out, axf_address(&at, task->x), (size_t)axf_element_bytes(dtype));
        else
            axf_store(dtype, out, AXF_FLOAT32, axf_term(&at));
    } while (axf_next_outer(&at));
    return AXF_OK;
}

/* ---- out = out ⊕ term ---------------------------------------------------------------------------------- */

/* A fast path: the cursor walks the rows, and a loop that the compiler can vectorise does each one. */
static void add_rows(const axf_task *task) {
    int64_t length = task->shape[task->rank - 1];
    axf_cursor at = axf_cursor_begin(task);
    do {
        float *out = axf_address(&at, task->out);
        const float *x = axf_address(&at, task->x);
        for (int64_t i = 0; i < length; i++)
            out[i] = axf_canonical_f32(out[i] + x[i]);
    } while (axf_advance(&at, 0, task->rank - 1));
}

static axf_status accumulate(const axf_context *context, const axf_task *task) {
    if (supports(context, task) != AXF_OK)
        return AXF_UNSUPPORTED;
    if (task->op == AXF_ADD && task->step_count == 0 && has_dense_rows(task, task->out) &&
        has_dense_rows(task, task->x)) {
        add_rows(task);
        return AXF_OK;
    }
    axf_cursor at = axf_cursor_begin(task);
    do {
        axf_value joined =
            axf_join(task->op, AXF_FLOAT32, axf_read(&at, task->out, AXF_FLOAT32), axf_term(&at));
        axf_store(task->out->dtype, axf_address(&at, task->out), AXF_FLOAT32, joined);
    } while (axf_next_outer(&at));
    return AXF_OK;
}

/* ---- out = the fold of each group's terms -------------------------------------------------------------- */

/* Any fold of any term. The kit's tree combines the leaves in the order that the contract fixes. */
static axf_pair fold_group(axf_cursor *at, const axf_folding *folding) {
    const axf_task *task = at->task;
    axf_tree tree;
    tree.count = 0;
    for (int64_t number = task->first; number < task->first + task->count; number++) {
        axf_tree_push(&tree, folding, axf_leaf(at, folding, number));
        axf_next_in_group(at);
    }
    return axf_tree_root(&tree, folding);
}

/* The same order, written out: split at the largest power of two below the count. A plain loop would be
 * shorter, and would give other bits. */
static float sum_row(const float *x, int64_t count) {
    if (count == 1)
        return x[0];
    if (count == 8)
        return ((x[0] + x[1]) + (x[2] + x[3])) + ((x[4] + x[5]) + (x[6] + x[7]));
    int64_t half = INT64_C(1) << (63 - axf_leading_zeros((uint64_t)count - 1));
    return sum_row(x, half) + sum_row(x + half, count - half);
}

static bool sums_dense_rows(const axf_task *task) {
    return task->fold == AXF_FOLD_SUM && task->group_rank == 1 && has_dense_rows(task, task->x) &&
           task->step_count == 0 && !task->mask && !(task->flags & AXF_TASK_SKIP_NAN);
}

static axf_status reduce(const axf_context *context, const axf_task *task) {
    if (supports(context, task) != AXF_OK)
        return AXF_UNSUPPORTED;
    if (task->order == AXF_ORDER_FUSED) {
        axf_reduce_fused(task);
        return AXF_OK;
    }
    bool is_fast = sums_dense_rows(task);
    if (!is_fast)
        context->host->log("sample: this reduce has no fast path"); /* shown with AXFOLD_LOG=1 */

    axf_folding folding = axf_folding_of(task);
    axf_cursor at = axf_cursor_begin(task);
    do {
        /* A task may ask for a part of each group: `count` terms from number `first`. */
        axf_seek_in_group(&at, task->first);
        axf_pair root;
        if (is_fast)
            root = axf_make_pair(axf_value_f32(sum_row(axf_address(&at, task->x), task->count)), 0);
        else
            root = fold_group(&at, &folding);
        /* This divides a mean, joins `out` if the task accumulates, and rounds once to out's dtype. */
        axf_fold_finish(&folding, root, axf_divisor(&at), task->out->dtype, axf_address(&at, task->out));
    } while (axf_next_outer(&at));
    return AXF_OK;
}

/* ---- The one symbol that a plugin exports -------------------------------------------------------------- */

const axf_plugin *axf_plugin_entry(const axf_host *host) {
    (void)host;
    /* ABI 1.1: the kit walks terms that fork, and has the newer steps. The fast paths take no term with steps. */
    static const axf_plugin table = {
        AXF_PLUGIN_HEADER_FOR(1), .description = "the example plugin: float32 on the host",
        .broadcast = broadcast,   .accumulate = accumulate,
        .reduce = reduce,         .supports = supports,
    };
    return &table;
}
