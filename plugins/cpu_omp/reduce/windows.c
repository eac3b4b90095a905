/* Groups that overlap in x, and short sums of products: pooling, resampling, and convolutions in which an element meets
 * too few weights to pay for packing it. One list of offsets serves every window, and vectors go across them. */
#include "kernels/windows.h"

#include "reduce/nodes/nodes.h"
#include "reduce/pieces.h"
#include "reduce/plan.h"
#include "reduce/reduce.h"
#include "term/permute.h"

#include <stdlib.h>

enum {
    FEWEST_COLUMNS = 3,
    FEWEST_CHANNELS = 16,
    /* With more outputs from the same elements of x, a product's micro-kernel is faster. */
    MOST_REUSE = 8,
    /* Of a sum of products whose groups lie apart. */
    MOST_SEPARATE_TAPS = 15
};

static const axf_operand *factor_of(const axf_task *task) {
    return task->step_count ? axf_task_step_at(task, 0)->a : NULL;
}

static bool is_working_tensor(const axf_task *task, const axf_operand *operand) {
    return operand->kind == AXF_OPERAND_TENSOR && operand->dtype == task->work_type;
}

static bool has_a_kernel(const axf_task *task) {
    if (!axf_is_float(task->work_type) || !is_working_tensor(task, task->x) || task->mask ||
        task->flags & AXF_TASK_SKIP_NAN || task->order == AXF_ORDER_EXACT || axf_is_state(task->out->dtype))
        return false;
    if (task->step_count > 0)
        return task->step_count == 1 && task->fold == AXF_FOLD_SUM &&
               axf_task_step_at(task, 0)->op == AXF_MUL && is_working_tensor(task, factor_of(task));
    if (axf_fold_finds_index(task->fold))
        return task->count <= MOST_TAPS && task->first == 0 && task->index_base == 0;
    return task->fold != AXF_FOLD_PROD && task->fold != AXF_FOLD_COUNT;
}

/* Whether a step to a neighbouring group stays within the reach of one of the group's dimensions. */
static bool groups_overlap(const axf_task *task) {
    const int32_t kept = task->rank - task->group_rank;
    const int64_t *strides = task->x->strides;
    for (int32_t outer = 0; outer < kept; outer++)
        for (int32_t inner = kept; inner < task->rank; inner++) {
            const int64_t step = llabs(strides[outer]), tap = llabs(strides[inner]);
            if (step > 0 && task->shape[outer] > 1 && step < tap * task->shape[inner] &&
                tap < step * task->shape[outer])
                return true;
        }
    return false;
}

/* Small windows of a channels-last image. */
static bool pools_channels(const struct layout *layout) {
    const axf_task *task = layout->task;
    return layout->across && task->count <= MOST_SEPARATE_TAPS && layout->outputs.end_dimension > 1 &&
           task->shape[layout->outputs.end_dimension - 1] >= FEWEST_CHANNELS;
}

bool has_sliding_windows(const struct layout *layout) {
    const axf_task *task = layout->task;
    if (task->x->kind != AXF_OPERAND_TENSOR)
        return false;
    /* Other paths have no short cut for these three, even where groups lie apart. */
    const bool is_short = task->step_count == 1 ? task->count <= MOST_SEPARATE_TAPS
                                                : task->group_rank > 1 && (axf_fold_finds_index(task->fold) ||
                                                                           pools_channels(layout));
    const bool overlaps = groups_overlap(task);
    if (!(overlaps || is_short) || !has_a_kernel(task))
        return false;
    const int64_t *strides = task->x->strides;
    int32_t along = -1;
    int64_t reuse = 1;
    for (int32_t dimension = 0; dimension < layout->outputs.end_dimension; dimension++)
        if (strides[dimension] == 0)
            reuse *= task->shape[dimension];
        else if (along < 0 || llabs(strides[dimension]) <= llabs(strides[along]))
            along = dimension;
    const axf_operand *factor = factor_of(task);
    if (along < 0 || task->shape[along] < FEWEST_COLUMNS || (factor && (uint64_t)factor->strides[along] > 1))
        return false;
    return overlaps ? !factor || reuse <= MOST_REUSE : reuse == 1 && (uint64_t)strides[along] <= 2;
}

static enum window_fold fold_of(const axf_task *task) {
    if (task->fold == AXF_FOLD_SUM)
        return task->order == AXF_ORDER_FUSED ? WINDOW_CHAIN : WINDOW_TREE;
    return axf_fold_finds_index(task->fold) ? WINDOW_SEARCH : WINDOW_MIN;
}

/* Whether the kernel can finish the results, and write them to `out`. */
static bool writes_out(const axf_task *task) {
    const int32_t along = task->rank - task->group_rank - 1;
    const axf_operand *bias = task->order == AXF_ORDER_FUSED ? task->bias : NULL;
    return task->count <= MOST_TAPS && !task->divisor && !(task->flags & AXF_TASK_ACCUMULATE) &&
           task->fold_type == task->work_type && task->out->dtype == task->work_type &&
           task->out->strides[along] == 1 &&
           (!bias || (is_working_tensor(task, bias) && (uint64_t)bias->strides[along] <= 1));
}

/* The planes of the last three dimensions of some outputs. */
static struct window_operand planes_of(const axf_task *task, const axf_operand *tensor, struct range outputs,
                                       const int64_t *taps) {
    if (!tensor)
        return (struct window_operand){0};
    const int32_t along = outputs.end_dimension - 1;
    const int64_t bytes = axf_element_bytes(tensor->dtype), *strides = tensor->strides;
    return (struct window_operand){address_in(tensor, place_range(task->shape, strides, outputs).offset),
                                   along > 1 ? strides[along - 2] * bytes : 0,
                                   along > 0 ? strides[along - 1] * bytes : 0, strides[along] * bytes, taps};
}

/* Sets the largest box that the outputs start with: whole planes, whole rows, or a part of one. */
static void find_box(const axf_task *task, struct range outputs, struct windows *call) {
    int64_t *const counts[] = {&call->columns, &call->rows, &call->planes};
    bool is_whole = true;
    for (int32_t level = 0, dimension = outputs.end_dimension - 1; level < 3; level++, dimension--) {
        const int64_t length = dimension >= 0 ? task->shape[dimension] : 1;
        *counts[level] = is_whole ? max(min(outputs.count, length - outputs.start % length), 1) : 1;
        is_whole &= *counts[level] == length;
        outputs.start /= length;
        outputs.count /= length;
    }
}

static void run_kernel(const axf_task *task, const struct windows *call) {
    cpu.kernels->fold_windows[type_number(task->work_type)](call);
}

/* Long rows that are too few for a band, or that share no factors, are each a plane of rows one vector wide. */
static void fold_box(const axf_task *task, struct windows *call) {
    const int64_t lanes = lanes_of(task->work_type), vectors = call->columns / lanes;
    /* Rows that are cut no longer share factors that vary along them. */
    const bool lacks_rows =
        call->rows < min(vectors, call->a.stride && !call->a.pitch ? BAND_ROWS / 2 : BAND_ROWS);
    if (!lacks_rows && (vectors < BAND_ROWS || call->a.pitch == 0 || call->fold != WINDOW_CHAIN)) {
        run_kernel(task, call);
        return;
    }
    struct windows cut = *call, rest = *call;
    struct window_operand *const wholes[] = {&call->x, &call->a, &call->bias, &call->result};
    struct window_operand *const cuts[] = {&cut.x, &cut.a, &cut.bias, &cut.result};
    struct window_operand *const rests[] = {&rest.x, &rest.a, &rest.bias, &rest.result};
    cut.planes = call->rows, cut.rows = vectors, cut.columns = lanes;
    rest.columns -= vectors * lanes;
    for (int64_t plane = 0; plane < call->planes; plane++) {
        for (int i = 0; i < 4; i++) {
            const struct window_operand *whole = wholes[i];
            if (!whole->data)
                continue;
            *cuts[i] = (struct window_operand){whole->data + plane * whole->plane_pitch, whole->pitch,
                                               lanes * whole->stride, whole->stride, whole->taps};
            rests[i]->data = rest.columns ? whole->data + vectors * lanes * whole->stride : NULL;
        }
        run_kernel(task, &cut);
    }
    if (rest.columns > 0)
        run_kernel(task, &rest);
}

static void fold_windows(struct reducer *reducer, const struct tile *tile, char *nodes) {
    const axf_task *task = reducer->task;
    const axf_operand *factor = factor_of(task);
    const bool is_finished = reducer->plan->variant;
    const axf_operand *bias = is_finished && task->order == AXF_ORDER_FUSED ? task->bias : NULL;
    const int64_t bytes = type_bytes(task->work_type);
    int64_t x_taps[MOST_TAPS], a_taps[MOST_TAPS];
    list_offsets(task->shape, task->x->strides, tile->rows, bytes, x_taps);
    if (factor)
        list_offsets(task->shape, factor->strides, tile->rows, bytes, a_taps);
    struct windows call = {fold_of(task), reducer->plan->combining.flip, task->flags & AXF_TASK_LAST_INDEX,
                           .taps = tile->rows.count};
    for (int64_t done = 0; done < tile->columns.count; done += call.planes * call.rows * call.columns) {
        const struct range outputs = part_of(tile->columns, done, tile->columns.count);
        find_box(task, outputs, &call);
        call.x = planes_of(task, task->x, outputs, x_taps);
        call.a = planes_of(task, factor, outputs, a_taps);
        call.bias = planes_of(task, bias, outputs, NULL);
        call.result = is_finished
                          ? planes_of(task, task->out, outputs, NULL)
                          : (struct window_operand){nodes + done * bytes, call.rows * call.columns * bytes,
                                                    call.columns * bytes, bytes};
        fold_box(task, &call);
    }
}

/* A winner's number is a float here too. */
static void finish_windows(struct reducer *reducer, const struct tile *tile, const char *nodes) {
    if (!reducer->plan->variant)
        finish_values(reducer, tile, dense_source(reducer->task->work_type, nodes, tile->columns.count));
}

/* Blocks of outputs are whole planes if they can be, or else whole bands of rows. */
static int64_t unit_of_blocks(const axf_task *task, int32_t along, int64_t width) {
    const int64_t row = task->shape[along], plane = row * (along > 0 ? task->shape[along - 1] : 1);
    return plane <= width ? plane : row;
}

axf_status reduce_windows(const axf_context *context, const struct layout *layout) {
    struct permuted_task permuted;
    const int32_t kept = layout->outputs.end_dimension;
    const axf_task *task = sort_dimensions(&permuted, layout->task, kept, layout->task->x->strides);
    const struct node_kind kind = {.join = value_nodes.join, .finish = finish_windows};
    const bool is_finished = writes_out(task);
    const int64_t width =
        min(layout->outputs.count, (is_finished ? 8 : 1) * NODE_ROW_BYTES / type_bytes(task->work_type));
    struct reduce_plan plan = {layout_along(task, layout->group, true),
                               term_of(task),
                               &kind,
                               task->work_type,
                               type_bytes(task->work_type),
                               combining_of(task),
                               {fold_windows, MOST_TAPS, width},
                               width,
                               .variant = is_finished};
    plan.layout.run = unit_of_blocks(task, kept - 1, width);
    if (width >= BAND_ROWS * plan.layout.run && width < layout->outputs.count)
        plan.width -= width % (BAND_ROWS * plan.layout.run);
    return run_plan(context, &plan);
}
