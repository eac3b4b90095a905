#include "reduce/reducer.h"

static int64_t node_row_pitch(const struct reduce_plan *plan) {
    return padded_bytes(plan->width, plan->node_bytes) + MAX_VECTOR_BYTES;
}

static int64_t node_rows_bytes(const struct reduce_plan *plan) {
    return (bit_length(plan->layout.group.count) + 2) * node_row_pitch(plan);
}

size_t reducer_bytes(const struct reduce_plan *plan) {
    return evaluator_bytes(plan->layout.task) + sizeof(struct reducer) +
           (size_t)(node_rows_bytes(plan) + padded_bytes(plan->room_bytes, 1));
}

struct reducer *begin_reducing(void *scratch, const struct reduce_plan *plan) {
    const axf_task *task = plan->layout.task;
    struct reducer *reducer = (struct reducer *)(void *)((char *)scratch + evaluator_bytes(task));
    *reducer = (struct reducer){plan,
                                task,
                                begin_evaluating(scratch, plan->term),
                                axf_folding_of(task),
                                node_row_pitch(plan),
                                reducer->nodes + node_rows_bytes(plan)};
    return reducer;
}

/* In a stack of rows of nodes, `top` holds leaf `number`. Joins it to the subtrees that it completes, or to all if
 * it is the last, and returns where the next leaf goes. */
static char *carry_up(struct reducer *reducer, const char *bottom, char *top, int64_t pitch, int64_t number,
                      bool is_last, int64_t width) {
    for (; top > bottom && (number & 1 || is_last); number >>= 1, top -= pitch)
        reducer->plan->kind->join(reducer, top - pitch, top, width);
    return top + pitch;
}

void fold_chunks(struct reducer *reducer, struct chunking chunking, struct range outputs, struct range group,
                 char *nodes) {
    const struct reduce_plan *plan = reducer->plan;
    const bool across = plan->layout.across;
    const int64_t chunk = min(chunking.chunk, group.count), width = min(chunking.width, outputs.count);
    char *top = nodes;
    for (int64_t done = 0, number = 0; done < group.count; done += chunk, number++) {
        const bool is_last = done + chunk >= group.count;
        for (int64_t first = 0; first < outputs.count; first += width) {
            struct tile tile =
                tile_of_groups(across, part_of(outputs, first, width), part_of(group, done, chunk));
            /* After a block's last tile, most likely the next block follows. */
            struct range later =
                part_of(outputs, first + width < outputs.count || is_last ? first + width : 0, width);
            const int64_t later_done = first + width < outputs.count ? done : is_last ? 0 : done + chunk;
            later.start = min(later.start, outputs.start + outputs.count);
            later.count = 1;
            const struct tile next = tile_of_groups(across, later, part_of(group, later_done, 1));
            if (!plan->term.is_cached && later.start < plan->layout.outputs.count)
                tile.next = &next;
            chunking.fold(reducer, &tile, top + first * plan->node_bytes);
        }
        top = carry_up(reducer, nodes, top, reducer->pitch, number, is_last, outputs.count);
    }
}

const char *fold_groups(struct reducer *reducer, struct range outputs, struct range group) {
    fold_chunks(reducer, reducer->plan->chunking, outputs, group, reducer->nodes);
    return reducer->nodes;
}

const char *fold_nodes(struct reducer *reducer, const char *nodes, int64_t pitch, int64_t count,
                       int64_t width) {
    char *top = reducer->nodes;
    for (int64_t number = 0; number < count; number++) {
        memcpy(top, nodes + number * pitch, (size_t)(width * reducer->plan->node_bytes));
        top = carry_up(reducer, reducer->nodes, top, reducer->pitch, number, number + 1 == count, width);
    }
    return reducer->nodes;
}

void fill_with_identity(const struct reducer *reducer, char *nodes, int64_t count) {
    const int64_t bytes = reducer->plan->node_bytes;
    memcpy(nodes, &reducer->folding.identity, sizeof(axf_value));
    repeat_bytes(nodes, bytes, count * bytes);
}

void finish_outputs(struct reducer *reducer, struct range row, struct range outputs, const char *nodes) {
    const int64_t capacity = tile_capacity(AXF_FLOAT64);
    for (int64_t first = 0; first < outputs.count; first += capacity)
        reducer->plan->kind->finish(reducer, &(struct tile){row, part_of(outputs, first, capacity)},
                                    nodes + first * reducer->plan->node_bytes);
}

struct leaves evaluate_leaves(struct reducer *reducer, const struct tile *tile, struct program *program) {
    struct evaluator *evaluator = reducer->evaluator;
    const bool is_prefetched =
        program->step_count > 0 || program->x.dtype != program->type || !program->x.ahead;
    return (struct leaves){tile, evaluate_program(evaluator, program), is_prefetched,
                           (char *)&evaluator->offsets};
}

void fold_term_values(struct reducer *reducer, const struct tile *tile, char *nodes) {
    struct program program;
    bind_term(reducer->evaluator, tile, &program);
    const struct leaves leaves = evaluate_leaves(reducer, tile, &program);
    reducer->plan->kind->fold_plane(reducer, &leaves, nodes);
}

void list_groups(struct reducer *reducer, const axf_operand *tensor, const struct tile *tile) {
    struct tile_offsets *offsets = &reducer->evaluator->offsets;
    list_offsets(reducer->task->shape, tensor->strides, outputs_of(reducer, tile), 1, offsets->rows);
    list_offsets(reducer->task->shape, tensor->strides, group_of(reducer, tile), 1, offsets->runs);
}

void finish_each(struct reducer *reducer, const struct tile *tile, const char *nodes, finish_one *finish) {
    const axf_task *task = reducer->task;
    const axf_operand *divisor = task->divisor;
    int64_t *places = reducer->evaluator->offsets.rows, *divisors = reducer->evaluator->offsets.runs;
    list_offsets(task->shape, task->out->strides, tile->columns, axf_element_bytes(task->out->dtype), places);
    char *row = address_in(task->out, place_range(task->shape, task->out->strides, tile->rows).offset);
    bool divisor_varies = divisor && divisor->kind == AXF_OPERAND_TENSOR;
    if (divisor_varies)
        list_offsets(task->shape, divisor->strides, tile->columns, 1, divisors);
    for (int64_t i = 0; i < tile->columns.count; i++, nodes += reducer->plan->node_bytes) {
        double by = divisor_varies
                        ? axf_load(divisor->dtype, address_in(divisor, divisors[i]), AXF_FLOAT64).f64
                    : divisor ? divisor->value.f64
                              : 1;
        finish(reducer, nodes, by, row + places[i]);
    }
}
