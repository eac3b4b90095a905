#include "reduce/nodes/nodes.h"

#include <axfold/kit/traits.h>

/* With fewer outputs, a program takes longer to build than they do one by one. */
enum { FEWEST_FOR_A_PROGRAM = 8 };

void append_truth(const axf_task *task, struct program *program) {
    static const axf_value zero;
    if (task->fold == AXF_FOLD_COUNT &&
        !(task->step_count > 0 &&
          axf_step_is(axf_task_step_at(task, task->step_count - 1)->op, AXF_GIVES_TRUTH)))
        append_step(program, AXF_NE, constant_source(task->work_type, &zero), NO_SOURCE);
}

/* Two columns of float32, as of complex numbers, would fill little of a vector. Their plane is a row of pairs. */
void fold_columns(axf_dtype type, const struct fold *fold) {
    const int64_t row_bytes = fold->columns * type_bytes(type);
    if (type != AXF_FLOAT32 || fold->combining.combiner != COMBINE_ADD || fold->columns != 2 ||
        fold->plane.pitch != row_bytes || fold->picks) {
        kernels_to_hold(row_bytes)->fold[type_number(type)]->each_column(fold);
        return;
    }
    cpu.kernels->fold[TYPE_f64]->each_row(&(struct fold){{COMBINE_ADD_PAIRS, 0},
                                                         {fold->plane.data, fold->plane_pitch},
                                                         fold->more_planes + 1,
                                                         fold->rows,
                                                         fold->result,
                                                         .is_cached = fold->is_cached});
}

void fold_leaves(const struct reducer *reducer, struct combining how, const struct leaves *leaves,
                 void *result) {
    const struct fold fold = {how,
                              leaves->plane,
                              leaves->tile->rows.count,
                              leaves->tile->columns.count,
                              result,
                              leaves->is_cached,
                              leaves->room};
    if (reducer->plan->layout.across)
        fold_columns(reducer->task->work_type, &fold);
    else
        fold_kernels_of(reducer->task)->each_row(&fold);
}

static void fold_values(struct reducer *reducer, const struct leaves *leaves, char *nodes) {
    fold_leaves(reducer, reducer->plan->combining, leaves, nodes);
}

static void fold_values_or_truths(struct reducer *reducer, const struct tile *tile, char *nodes) {
    struct program program;
    bind_term(reducer->evaluator, tile, &program);
    append_truth(reducer->task, &program);
    const struct leaves leaves = evaluate_leaves(reducer, tile, &program);
    reducer->plan->kind->fold_plane(reducer, &leaves, nodes);
}

static void join_values(struct reducer *reducer, char *left, const char *right, int64_t count) {
    const struct fold fold = {reducer->plan->combining, {left, right - left}, 2, count, left, true};
    cpu.kernels->fold[type_number(reducer->plan->node_type)]->each_column(&fold);
}

/* out ⊕ v. With skip_nan, each side takes the place of the other's NaN. */
static void append_join(const axf_task *task, struct program *program, struct source out) {
    const bool is_extreme = task->fold == AXF_FOLD_MIN || task->fold == AXF_FOLD_MAX;
    const bool skips = is_extreme && task->flags & AXF_TASK_SKIP_NAN;
    if (skips)
        append_step(program, STEP_REPLACE_NAN, out, NO_SOURCE);
    const int joined_at = program->step_count;
    append_step(program,
                is_extreme                    ? (task->fold == AXF_FOLD_MIN ? AXF_MIN : AXF_MAX)
                : task->fold == AXF_FOLD_PROD ? AXF_MUL
                                              : AXF_ADD,
                out, NO_SOURCE);
    if (skips)
        append_step(program, STEP_REPLACE_NAN, fork_source(program, joined_at), NO_SOURCE);
    program->is_in_place = true;
}

void finish_values(struct reducer *reducer, const struct tile *tile, struct source results) {
    const axf_task *task = reducer->task;
    struct evaluator *evaluator = reducer->evaluator;
    const bool accumulates = task->flags & AXF_TASK_ACCUMULATE;
    const bool goes_by_float64 =
        task->divisor || axf_is_float(results.dtype) != axf_is_float(task->fold_type);
    struct program program;
    begin_tile(evaluator, &program, goes_by_float64 ? AXF_FLOAT64 : task->fold_type, tile);
    program.x = results;
    if (task->divisor)
        append_step(&program, AXF_DIV, bind_operand(evaluator, &program, task->divisor, tile), NO_SOURCE);
    if (program.type != task->fold_type && (accumulates || task->out->dtype != task->fold_type)) {
        results = dense_source(task->fold_type, evaluator->values.bytes, tile->columns.count);
        run_program(&program, results);
        begin_tile(evaluator, &program, task->fold_type, tile);
        program.x = results;
    }
    if (task->order == AXF_ORDER_FUSED && task->bias)
        append_step(&program, AXF_ADD, bind_operand(evaluator, &program, task->bias, tile), NO_SOURCE);
    if (accumulates)
        append_join(task, &program, bind_operand(evaluator, &program, task->out, tile));
    program.is_non_temporal = !accumulates && outgrows_the_cache(reducer->plan->layout.outputs.count,
                                                                 axf_element_bytes(task->out->dtype));
    store_tile(evaluator, &program, task->out, tile);
}

static void finish_value(const struct reducer *reducer, const void *node, double divisor, void *out) {
    const axf_value value = axf_load(reducer->plan->node_type, node, reducer->task->fold_type);
    axf_fold_finish(&reducer->folding, axf_make_pair(value, 0), divisor, reducer->task->out->dtype, out);
}

static void finish_value_nodes(struct reducer *reducer, const struct tile *tile, const char *nodes) {
    if (tile->rows.count == 1 && tile->columns.count < FEWEST_FOR_A_PROGRAM)
        finish_each(reducer, tile, nodes, finish_value);
    else
        finish_values(reducer, tile, dense_source(reducer->plan->node_type, nodes, tile->columns.count));
}

const struct node_kind value_nodes = {fold_values_or_truths, fold_values, join_values, finish_value_nodes,
                                      true};

static void count_truths(struct reducer *reducer, const struct leaves *leaves, char *nodes) {
    const int64_t count = outputs_of(reducer, leaves->tile).count;
    char *sums = reducer->evaluator->spare[1].bytes;
    fold_values(reducer, leaves, sums);
    run_step(AXF_FLOAT64, 1, count, dense_source(AXF_FLOAT32, sums, count), 0, NO_SOURCE,
             dense_source(AXF_INT64, nodes, count));
}

const struct node_kind large_count_nodes = {fold_values_or_truths, count_truths, join_values,
                                            finish_value_nodes};
