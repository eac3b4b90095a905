/* A term whose operands are all read in place. The interpreter takes the tree's first three levels too, so only an
 * eighth of a tile is ever stored, and a tile can be eight times as large. */
#include "reduce/nodes/nodes.h"
#include "reduce/pieces.h"
#include "reduce/plan.h"
#include "reduce/reduce.h"

/* A group of several runs goes run by run, if they are this long. */
enum { SHORTEST_RUN = 512, SHORTEST_RUN_OF_ROWS = 32 };

/* Across, each plane takes a program of its own. */
enum { SMALLEST_PLANE = 1024 };

static bool bind_to_fold(const struct term *term, bool across, const struct tile *tile,
                         struct program *program) {
    const int64_t lanes = lanes_of(term->type);
    if ((across ? tile->rows.count < BAND_ROWS || tile->columns.count < lanes
                : tile->columns.count < BAND_ROWS * lanes) ||
        !view_term(term, tile, program))
        return false;
    append_truth(term->task, program);
    program->folds = true;
    program->down = across;
    return true;
}

bool has_operands_in_place(const struct layout *layout) {
    const axf_task *task = layout->task;
    const int64_t run = run_of_group(layout);
    if (!folds_values(task) || task->fold == AXF_FOLD_PROD ||
        layout->outputs.count * layout->group.count < FEW_ELEMENTS ||
        (layout->across && layout->run * run < SMALLEST_PLANE) ||
        (task->group_rank > 1 && run < (layout->across ? SHORTEST_RUN_OF_ROWS : SHORTEST_RUN)))
        return false;
    const struct range first_run = {layout->group.first_dimension, task->rank, 0,
                                    min(layout->group.count, run), NULL};
    const struct tile tile = tile_of_groups(
        layout->across, part_of(layout->outputs, 0, layout->across ? layout->run : 1), first_run);
    const struct term term = term_of(task);
    struct program program;
    return bind_to_fold(&term, layout->across, &tile, &program);
}

/* What the interpreter cannot fold: too little for a block, or eight elements from two runs. */
static void fold_eights_by_tiles(struct reducer *reducer, const struct tile *tile, char *result,
                                 int64_t pitch) {
    const bool across = reducer->plan->layout.across;
    const axf_task *task = reducer->task;
    const int64_t bytes = type_bytes(task->work_type), capacity = tile_capacity(task->work_type);
    const int64_t columns = min(tile->columns.count, across ? capacity / BAND_ROWS : capacity);
    const struct tiling parts = cover_with_tiles(*tile, columns, columns * (across ? BAND_ROWS : 1));
    for (int64_t number = 0; number < parts.count; number++) {
        const struct tile part = tile_number(&parts, number);
        const int64_t row = part.rows.start - tile->rows.start,
                      column = part.columns.start - tile->columns.start;
        struct program program;
        bind_term(reducer->evaluator, &part, &program);
        append_truth(task, &program);
        const struct leaves leaves = evaluate_leaves(reducer, &part, &program);
        if (across) {
            fold_leaves(reducer, reducer->plan->combining, &leaves,
                        result + row / BAND_ROWS * pitch + column * bytes);
            continue;
        }
        struct fold fold = {reducer->plan->combining,
                            {leaves.plane.data, BAND_ROWS * bytes},
                            part.columns.count / BAND_ROWS,
                            BAND_ROWS,
                            result + column / BAND_ROWS * bytes,
                            true};
        fold_kernels_of(task)->each_row(&fold);
        fold.plane.data += fold.rows * fold.plane.pitch;
        fold.result = (char *)fold.result + fold.rows * bytes;
        fold.columns = part.columns.count % BAND_ROWS;
        fold.rows = 1;
        if (fold.columns > 0)
            fold_kernels_of(task)->each_row(&fold);
    }
}

/* Returns how many partial folds it gave for each group, or 0 if the tile does not suit. */
static int64_t fold_eights(struct reducer *reducer, const struct tile *tile, char *result, int64_t pitch) {
    const struct reduce_plan *plan = reducer->plan;
    struct program program;
    if (!bind_to_fold(&plan->term, plan->layout.across, tile, &program))
        return 0;
    const int64_t count = group_of(reducer, tile).count, lanes = lanes_of(program.type);
    const int64_t length = plan->layout.across || plan->combining.combiner == COMBINE_ADD
                               ? parts_in(count, BAND_ROWS)
                               : parts_in(count, BAND_ROWS * lanes) * lanes;
    program.combining = plan->combining;
    program.result =
        plane_source(program.type, (struct plane){result, pitch ? pitch : length * type_bytes(program.type)});
    cpu.kernels->run_program(&program);
    return length;
}

/* The same in parts, each of which lies in one run but for those that straddle two. Along, it takes one group. */
static int64_t fold_eights_of_runs(struct reducer *reducer, struct range outputs, struct range group,
                                   char *result, int64_t pitch) {
    const struct layout *layout = &reducer->plan->layout;
    const int64_t run = run_of_group(layout),
                  all = whole_range(reducer->task->shape, group.first_dimension, group.end_dimension).count;
    int64_t length = 0;
    for (int64_t done = 0, count; done < group.count; done += count) {
        count = min(group.count - done, run - (group.start + done) % run);
        if (done + count < group.count)
            count = max(count & -BAND_ROWS, min(BAND_ROWS, group.count - done));
        struct tile part = tile_of_groups(layout->across, outputs, part_of(group, done, count));
        /* A short run prefetches the next. */
        struct range later = part_of(group, done, 1);
        later.start += run;
        const struct tile next = tile_of_groups(layout->across, outputs, later);
        if (later.start < all &&
            run * (layout->across ? outputs.count : 1) * layout->element_bytes <= 4 * tuning.prefetch_bytes)
            part.next = &next;
        char *to = result + length * (pitch ? pitch : type_bytes(reducer->task->work_type));
        const int64_t given = fold_eights(reducer, &part, to, pitch);
        if (!given)
            fold_eights_by_tiles(reducer, &part, to, pitch);
        length += given ? given : parts_in(count, BAND_ROWS);
    }
    return length;
}

static void fold_in_registers(struct reducer *reducer, const struct tile *tile, char *nodes) {
    const int64_t bytes = type_bytes(reducer->task->work_type);
    char *eights = reducer->room;
    struct tile left = {tile->rows, tile->columns};
    if (reducer->plan->layout.across) {
        left.rows.count =
            fold_eights_of_runs(reducer, tile->columns, tile->rows, eights, tile->columns.count * bytes);
    } else {
        int64_t length = tile->rows.count > 1 ? fold_eights(reducer, &left, eights, 0) : 0;
        /* Several rows are each in one run, and all go the same way. */
        for (int64_t row = 0, end = length ? 0 : tile->rows.count; row < end; row++)
            length = fold_eights_of_runs(reducer, part_of(tile->rows, row, 1), tile->columns,
                                         eights + row * length * bytes, 0);
        left.columns.count = length;
    }
    reducer->plan->kind->fold_plane(
        reducer,
        &(struct leaves){
            &left, {eights, left.columns.count * bytes}, true, (char *)&reducer->evaluator->offsets},
        nodes);
}

axf_status reduce_in_registers(const axf_context *context, const struct layout *layout) {
    struct reduce_plan plan = plan_tiles(layout);
    if (layout->across)
        plan.width = min(plan.width, layout->run);
    cut_into_tiles(&plan, fold_in_registers, BAND_ROWS * tile_capacity(layout->task->work_type));
    plan.chunking.width = layout->across ? min(plan.chunking.width, tile_capacity(layout->task->work_type))
                          : layout->task->group_rank > 1 ? 1
                                                         : plan.chunking.width;
    plan.room_bytes = 3 * tuning.tile_bytes;
    return run_plan(context, &plan);
}
