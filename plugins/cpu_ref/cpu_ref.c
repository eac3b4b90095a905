/* The reference plugin: plugin.h as plain scalar C. Every other backend is held to its bits, so it has no fast
 * paths. It sums in tree order when asked for any order, and leaves matmul to `reduce`. */
#include <axfold/kit.h>

static void copy_element(void *to, const void *from, axf_dtype dtype) {
    memmove(to, from, (size_t)axf_element_bytes(dtype));
}

static axf_status broadcast(const axf_context *context, const axf_task *task) {
    if (!axf_task_is_known(context, task))
        return AXF_UNSUPPORTED;
    axf_cursor at = axf_cursor_begin(task);
    do {
        void *out = axf_address(&at, task->out);
        if (axf_is_plain_copy(task))
            copy_element(out, axf_address(&at, task->x), task->out->dtype);
        else
            axf_store(task->out->dtype, out, task->work_type, axf_term(&at));
    } while (axf_next_outer(&at));
    return AXF_OK;
}

static axf_status accumulate(const axf_context *context, const axf_task *task) {
    if (!axf_task_is_known(context, task))
        return AXF_UNSUPPORTED;
    axf_cursor at = axf_cursor_begin(task);
    do {
        axf_value before = axf_read(&at, task->out, task->work_type);
        axf_value after = axf_join(task->op, task->work_type, before, axf_term(&at));
        axf_store(task->out->dtype, axf_address(&at, task->out), task->work_type, after);
    } while (axf_next_outer(&at));
    return AXF_OK;
}

/* ---- Reduce: each of these folds one group, from a cursor on its first term ---------------------------- */

static void fold_tree(axf_cursor *at, const axf_folding *folding) {
    const axf_task *task = at->task;
    axf_tree tree;
    tree.count = 0;
    for (int64_t done = 0; done < task->count; done++, axf_next_in_group(at))
        axf_tree_push(&tree, folding, axf_leaf(at, folding, task->first + done));
    axf_fold_finish(folding, axf_tree_root(&tree, folding), axf_divisor(at), task->out->dtype,
                    axf_address(at, task->out));
}

static void fold_exact32(axf_cursor *at, const axf_folding *folding) {
    const axf_task *task = at->task;
    axf_wide32 sum = {0};
    for (int64_t done = 0; done < task->count; done++, axf_next_in_group(at)) {
        if (task->x->dtype == AXF_STATE_WIDE32)
            axf_wide32_merge(&sum, axf_address(at, task->x));
        else
            axf_wide32_add(&sum, axf_leaf(at, folding, task->first + done).value.f32);
    }
    axf_wide32_finish(folding, &sum, axf_divisor(at), task->out->dtype, axf_address(at, task->out));
}

static void fold_exact64(axf_cursor *at, const axf_folding *folding) {
    const axf_task *task = at->task;
    axf_wide64 sum = {0};
    for (int64_t done = 0; done < task->count; done++, axf_next_in_group(at)) {
        if (task->x->dtype == AXF_STATE_WIDE64)
            axf_wide64_merge(&sum, axf_address(at, task->x));
        else
            axf_wide64_add(&sum, axf_leaf(at, folding, task->first + done).value.f64);
    }
    axf_wide64_finish(folding, &sum, axf_divisor(at), task->out->dtype, axf_address(at, task->out));
}

static axf_status reduce(const axf_context *context, const axf_task *task) {
    if (!axf_task_is_known(context, task))
        return AXF_UNSUPPORTED;
    if (task->order == AXF_ORDER_FUSED) {
        axf_reduce_fused(task);
        return AXF_OK;
    }
    axf_folding folding = axf_folding_of(task);
    axf_cursor at = axf_cursor_begin(task);
    do {
        axf_seek_in_group(&at, task->first);
        if (task->order != AXF_ORDER_EXACT)
            fold_tree(&at, &folding);
        else if (task->work_type == AXF_FLOAT32)
            fold_exact32(&at, &folding);
        else
            fold_exact64(&at, &folding);
    } while (axf_next_outer(&at));
    return AXF_OK;
}

/* ---- Kernels whose group is the last dimension --------------------------------------------------------- */

static void write_root(const axf_cursor *at, const axf_folding *folding, const axf_tree *tree) {
    const axf_operand *out = at->task->out;
    axf_fold_finish(folding, axf_tree_root(tree, folding), 1, out->dtype, axf_address(at, out));
}

static axf_status scan(const axf_context *context, const axf_task *task) {
    if (!axf_task_is_known(context, task))
        return AXF_UNSUPPORTED;
    bool exclusive = task->flags & AXF_TASK_EXCLUSIVE;
    axf_folding folding = axf_folding_of(task);
    axf_cursor at = axf_cursor_begin(task);
    do {
        axf_tree tree;
        tree.count = 0;
        do {
            if (exclusive)
                write_root(&at, &folding, &tree);
            axf_tree_push(&tree, &folding, axf_leaf(&at, &folding, at.index[task->rank - 1]));
            if (!exclusive)
                write_root(&at, &folding, &tree);
        } while (axf_next_in_group(&at));
    } while (axf_next_outer(&at));
    return AXF_OK;
}

enum { NO_SOURCE = -1 };

/* Chains the sources of each destination in their own order, and folds each chain. */
static void scatter_group(axf_cursor *at, int64_t *first_source, int64_t *next_source) {
    const axf_task *task = at->task;
    axf_folding folding = axf_folding_of(task);
    int64_t *place = &at->index[task->rank - 1];

    for (int64_t destination = 0; destination < task->extent; destination++)
        first_source[destination] = NO_SOURCE;
    for (*place = task->shape[task->rank - 1] - 1; *place >= 0; --*place) {
        int64_t destination = axf_read(at, task->index, AXF_INT64).i64;
        next_source[*place] = first_source[destination];
        first_source[destination] = *place;
    }
    for (int64_t destination = 0; destination < task->extent; destination++) {
        axf_tree tree;
        tree.count = 0;
        for (*place = first_source[destination]; *place != NO_SOURCE; *place = next_source[*place])
            axf_tree_push(&tree, &folding, axf_leaf(at, &folding, *place));
        *place = destination;
        write_root(at, &folding, &tree);
    }
}

static axf_status scatter(const axf_context *context, const axf_task *task) {
    if (!axf_task_is_known(context, task))
        return AXF_UNSUPPORTED;
    uint64_t links = (uint64_t)task->extent + (uint64_t)task->shape[task->rank - 1];
    uint64_t bytes = links > UINT64_MAX / sizeof(int64_t) ? UINT64_MAX : links * sizeof(int64_t);
    int64_t *scratch = context->host->acquire_scratch(context, bytes);
    if (!scratch)
        return AXF_ERROR_MEMORY;
    axf_cursor at = axf_cursor_begin(task);
    do
        scatter_group(&at, scratch, scratch + task->extent);
    while (axf_next_outer(&at));
    context->host->release_scratch(context, scratch, bytes);
    return AXF_OK;
}

static axf_status gather(const axf_context *context, const axf_task *task) {
    if (!axf_task_is_known(context, task))
        return AXF_UNSUPPORTED;
    axf_cursor at = axf_cursor_begin(task);
    int64_t *place = &at.index[task->rank - 1];
    do {
        int64_t destination = *place;
        void *out = axf_address(&at, task->out);
        *place = axf_read(&at, task->index, AXF_INT64).i64;
        copy_element(out, axf_address(&at, task->x), task->out->dtype);
        *place = destination;
    } while (axf_advance(&at, 0, task->rank));
    return AXF_OK;
}

typedef struct numbered {
    axf_value value;
    int64_t number;
} numbered;

/* A merge sort. `spare` has room for as many items. */
static void sort_items(const axf_task *task, numbered *items, numbered *spare, int64_t count) {
    const int64_t half = count / 2;
    if (half == 0)
        return;
    sort_items(task, items, spare, half);
    sort_items(task, items + half, spare, count - half);
    for (int64_t done = 0, left = 0, right = half; done < count; done++) {
        const bool takes_right =
            left == half || (right < count && axf_sorts_before(task->work_type, task->flags,
                                                               items[right].value, items[left].value));
        spare[done] = items[takes_right ? right++ : left++];
    }
    memcpy(items, spare, (size_t)count * sizeof *items);
}

static void sort_group(axf_cursor *at, numbered *items) {
    const axf_task *task = at->task;
    int64_t *place = &at->index[task->rank - 1];
    for (*place = 0; *place < task->extent; ++*place)
        items[*place] = (numbered){axf_read(at, task->x, task->work_type), *place};
    sort_items(task, items, items + task->extent, task->extent);
    for (int64_t destination = 0; destination < task->shape[task->rank - 1]; destination++) {
        *place = destination;
        void *out = axf_address(at, task->out);
        *place = items[task->index ? axf_read(at, task->index, AXF_INT64).i64 : destination].number;
        if (task->flags & AXF_TASK_GIVES_INDEX)
            *(int64_t *)out = *place;
        else
            axf_store_sorted(task->out->dtype, out, axf_address(at, task->x), task->index != NULL);
    }
}

static axf_status sort(const axf_context *context, const axf_task *task) {
    if (!axf_task_is_known(context, task))
        return AXF_UNSUPPORTED;
    const uint64_t count = (uint64_t)task->extent, each = 2 * sizeof(numbered);
    const uint64_t bytes = count > UINT64_MAX / each ? UINT64_MAX : count * each;
    numbered *scratch = context->host->acquire_scratch(context, bytes);
    if (!scratch)
        return AXF_ERROR_MEMORY;
    axf_cursor at = axf_cursor_begin(task);
    do
        sort_group(&at, scratch);
    while (axf_next_outer(&at));
    context->host->release_scratch(context, scratch, bytes);
    return AXF_OK;
}

/* ---- Passes: all of them over one row, and then the next -------------------------------------------------- */

/* An operand that starts at a later row. */
static const axf_operand *from_row(const axf_operand *whole, int64_t row, axf_operand *moved) {
    if (!whole || (whole->kind != AXF_OPERAND_TENSOR && whole->kind != AXF_OPERAND_POSITION))
        return whole;
    *moved = *whole;
    moved->offset +=
        row * whole->strides[0] * (whole->kind == AXF_OPERAND_TENSOR ? axf_element_bytes(whole->dtype) : 1);
    return moved;
}

static axf_status run_row(const axf_context *context, const axf_task *whole, int64_t row) {
    axf_operand moved[4 + 2 * AXF_MAX_TASK_STEPS], *next = moved;
    axf_task_step steps[AXF_MAX_TASK_STEPS];
    const int64_t shape[] = {1, whole->shape[1]};
    axf_task task = *whole;
    task.shape = shape;
    task.steps = steps;
    task.step_size = sizeof *steps;
    task.out = from_row(whole->out, row, next++);
    task.x = from_row(whole->x, row, next++);
    task.mask = from_row(whole->mask, row, next++);
    task.divisor = from_row(whole->divisor, row, next++);
    for (int32_t number = 0; number < task.step_count; number++) {
        steps[number] = *axf_task_step_at(whole, number);
        steps[number].a = from_row(steps[number].a, row, next++);
        steps[number].b = from_row(steps[number].b, row, next++);
    }
    return task.kernel == AXF_KERNEL_REDUCE ? reduce(context, &task) : broadcast(context, &task);
}

static axf_status passes(const axf_context *context, const axf_passes_task *all) {
    for (int32_t number = 0; number < all->count; number++)
        if (!axf_task_is_known(context, all->tasks[number]))
            return AXF_UNSUPPORTED;
    axf_status status = AXF_OK;
    for (int64_t row = 0; row < all->tasks[0]->shape[0]; row++)
        for (int32_t number = 0; number < all->count && status == AXF_OK; number++)
            status = run_row(context, all->tasks[number], row);
    return status;
}

/* ---- Indexing ------------------------------------------------------------------------------------------ */

static axf_status nonzero(const axf_context *context, const axf_nonzero_task *task) {
    (void)context;
    const uint8_t *mask = task->mask;
    int64_t *out = task->out;
    for (int64_t place = 0; place < task->length; place++)
        if (mask[place])
            *out++ = place;
    return AXF_OK;
}

static axf_status put(const axf_context *context, const axf_put_task *task) {
    (void)context;
    const axf_task over_x = {.rank = task->rank, .shape = task->shape};
    const int64_t *index = task->index;
    axf_cursor at = axf_cursor_begin(&over_x);
    do {
        axf_cursor destination = at;
        destination.index[task->axis] = index[at.index[task->axis]];
        copy_element(axf_address(&destination, task->out), axf_address(&at, task->x), task->x->dtype);
    } while (axf_next_outer(&at));
    return AXF_OK;
}

const axf_plugin *axf_plugin_entry(const axf_host *host) {
    (void)host;
    static const axf_plugin table = {
        AXF_PLUGIN_HEADER_FOR(1),
        .description = "the reference: plain scalar C",
        .broadcast = broadcast,
        .accumulate = accumulate,
        .reduce = reduce,
        .scan = scan,
        .scatter = scatter,
        .gather = gather,
        .sort = sort,
        .passes = passes,
        .nonzero = nonzero,
        .put = put,
    };
    return &table;
}
