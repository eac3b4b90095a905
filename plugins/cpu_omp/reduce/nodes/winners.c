/* The winners of argmin and argmax, and pairs of any fold that an earlier task wrote. */
#include "reduce/nodes/nodes.h"

static void join_pairs(struct reducer *reducer, char *left, const char *right, int64_t count) {
    axf_pair *first = (axf_pair *)(void *)left;
    const axf_pair *second = (const axf_pair *)(const void *)right;
    for (int64_t i = 0; i < count; i++)
        first[i] = axf_fold_combine(&reducer->folding, first[i], second[i]);
}

static void finish_pair(const struct reducer *reducer, const void *node, double divisor, void *out) {
    axf_fold_finish(&reducer->folding, *(const axf_pair *)node, divisor, reducer->task->out->dtype, out);
}

void finish_pairs(struct reducer *reducer, const struct tile *tile, const char *nodes) {
    finish_each(reducer, tile, nodes, finish_pair);
}

/* Where `out` is a row of int64, the search writes numbers there, and they need no finish. */
static int64_t *numbers_in_out(const struct reducer *reducer) {
    const axf_task *task = reducer->task;
    struct plane row;
    const bool is_direct =
        task->out->dtype == AXF_INT64 &&
        view_tile(task->shape, task->out, &(struct tile){ONE_ELEMENT, reducer->plan->layout.outputs}, &row);
    return is_direct ? (int64_t *)(void *)row.data : NULL;
}

int64_t *place_for_numbers(const struct reducer *reducer, const struct tile *tile, char *nodes) {
    if (reducer->plan->node_type != AXF_INT64)
        return NULL;
    int64_t *out = numbers_in_out(reducer);
    return out ? out + outputs_of(reducer, tile).start : (int64_t *)(void *)nodes;
}

/* A few columns would leave most lanes idle. So each LONG_ROW rows with no gaps are searched as one, and then a
 * column's winner is the best of LONG_ROW candidates, and of one from the rows that are left over. */
enum { LONG_ROW = 32, MOST_NARROW_COLUMNS = 24, ROWS_WORTH_A_COLUMN = 5 * LONG_ROW };

static void search_narrow_columns(const struct reducer *reducer, const struct search *whole) {
    const int64_t columns = whole->columns, long_rows = whole->rows / LONG_ROW;
    axf_pair candidates[(LONG_ROW + 1) * MOST_NARROW_COLUMNS];
    _Alignas(
        MAX_VECTOR_BYTES) char room[2 * (LONG_ROW * MOST_NARROW_COLUMNS * sizeof(double) + MAX_VECTOR_BYTES)];
    struct search part = *whole;
    part.plane.pitch *= LONG_ROW;
    part.rows = long_rows;
    part.columns *= LONG_ROW;
    part.first_number = 0;
    part.result = candidates;
    part.numbers = NULL;
    part.room = room;
    fold_kernels_of(reducer->task)->search_columns(&part);
    part.plane = (struct plane){whole->plane.data + long_rows * part.plane.pitch, whole->plane.pitch};
    part.rows = whole->rows % LONG_ROW;
    part.columns = columns;
    part.result += LONG_ROW * columns;
    if (part.rows)
        fold_kernels_of(reducer->task)->search_columns(&part);
    for (int64_t column = 0; column < columns; column++) {
        axf_pair best = {{0}, -1};
        for (int64_t row = 0; row < LONG_ROW + (part.rows > 0); row++) {
            axf_pair next = candidates[row * columns + column];
            next.number = whole->first_number + (row < LONG_ROW ? next.number * LONG_ROW + row
                                                                : long_rows * LONG_ROW + next.number);
            best = axf_fold_combine(&reducer->folding, best, next);
        }
        if (whole->numbers)
            whole->numbers[column] = best.number;
        else
            whole->result[column] = best;
    }
}

static void search(struct reducer *reducer, const struct leaves *leaves, struct plane presence, char *nodes) {
    const axf_task *task = reducer->task;
    const struct search search = {.flip = reducer->plan->combining.flip,
                                  .takes_last = task->flags & AXF_TASK_LAST_INDEX,
                                  .is_cached = leaves->is_cached,
                                  .plane = leaves->plane,
                                  .presence = presence,
                                  .rows = leaves->tile->rows.count,
                                  .columns = leaves->tile->columns.count,
                                  .first_number = task->index_base + group_of(reducer, leaves->tile).start,
                                  .result = (axf_pair *)(void *)nodes,
                                  .numbers = place_for_numbers(reducer, leaves->tile, nodes),
                                  .room = leaves->room};
    if (!reducer->plan->layout.across)
        fold_kernels_of(task)->search_rows(&search);
    else if (search.columns <= MOST_NARROW_COLUMNS && search.rows >= search.columns * ROWS_WORTH_A_COLUMN &&
             !presence.data && search.plane.pitch == search.columns * type_bytes(task->work_type))
        search_narrow_columns(reducer, &search);
    else
        fold_kernels_of(task)->search_columns(&search);
}

static void search_plane(struct reducer *reducer, const struct leaves *leaves, char *nodes) {
    search(reducer, leaves, (struct plane){0}, nodes);
}

/* Not zero where an element takes part, or no data if all do. */
static struct plane evaluate_presence(struct evaluator *evaluator, const struct tile *tile) {
    const axf_task *task = evaluator->term.task;
    const bool skips = task->flags & AXF_TASK_SKIP_NAN;
    if (!skips && !task->mask)
        return (struct plane){0};
    struct program program;
    bind_steps(evaluator, tile, skips ? task->nan_test_step : 0, &program);
    if (skips)
        append_step(&program, AXF_EQ, fork_source(&program, task->nan_test_step), NO_SOURCE);
    if (task->mask)
        append_step(&program, skips ? AXF_MUL : AXF_COPY, bind_operand(evaluator, &program, task->mask, tile),
                    NO_SOURCE);
    const struct source presence = dense_source(program.type, evaluator->spare[0].bytes, tile->columns.count);
    run_program(&program, presence);
    return (struct plane){presence.data, presence.pitch};
}

static void search_term(struct reducer *reducer, const struct tile *tile, char *nodes) {
    struct evaluator *evaluator = reducer->evaluator;
    const axf_dtype type = reducer->task->work_type;
    const uint64_t flip = reducer->plan->combining.flip;
    axf_value worst = axf_value_u64(flip ^ (type == AXF_FLOAT64 ? AXF_INFINITY_F64 : INT64_MAX));
    if (type == AXF_FLOAT32)
        worst = axf_value_f32(flip ? -INFINITY : INFINITY);
    evaluator->term.masked = evaluator->term.skipped = worst;
    const struct plane presence = evaluate_presence(evaluator, tile);
    struct program program;
    bind_term(evaluator, tile, &program);
    const struct leaves leaves = evaluate_leaves(reducer, tile, &program);
    search(reducer, &leaves, presence, nodes);
}

static void finish_winners(struct reducer *reducer, const struct tile *tile, const char *nodes) {
    const axf_task *task = reducer->task;
    if (task->out->dtype == AXF_STATE_PAIR) {
        finish_pairs(reducer, tile, nodes);
        return;
    }
    struct plane view;
    const bool is_direct = task->out->dtype == AXF_INT64 && tile->rows.count == 1 &&
                           view_tile(task->shape, task->out, tile, &view);
    int64_t *numbers = (int64_t *)(void *)(is_direct ? view.data : reducer->evaluator->spare[0].bytes);
    for (int64_t i = 0, count = tile_size(tile); i < count; i++)
        numbers[i] = ((const axf_pair *)(const void *)nodes)[i].number;
    if (!is_direct)
        finish_values(reducer, tile, dense_source(AXF_INT64, numbers, tile->columns.count));
}

const struct node_kind winner_nodes = {search_term, search_plane, join_pairs, finish_winners, true};

static void finish_numbers(struct reducer *reducer, const struct tile *tile, const char *nodes) {
    if (!numbers_in_out(reducer))
        finish_values(reducer, tile, dense_source(AXF_INT64, nodes, tile->columns.count));
}

const struct node_kind index_nodes = {search_term, search_plane, NULL, finish_numbers, true};

static void merge_stored_pairs(struct reducer *reducer, const struct tile *tile, char *nodes) {
    const axf_operand *x = reducer->task->x;
    const int64_t *outputs = reducer->evaluator->offsets.rows, *group = reducer->evaluator->offsets.runs;
    list_groups(reducer, x, tile);
    for (int64_t i = 0; i < outputs_of(reducer, tile).count; i++) {
        axf_tree tree;
        tree.count = 0;
        for (int64_t number = 0; number < group_of(reducer, tile).count; number++)
            axf_tree_push(&tree, &reducer->folding,
                          *(const axf_pair *)(const void *)address_in(x, outputs[i] + group[number]));
        ((axf_pair *)(void *)nodes)[i] = axf_tree_root(&tree, &reducer->folding);
    }
}

const struct node_kind stored_pair_nodes = {merge_stored_pairs, NULL, join_pairs, finish_pairs};
