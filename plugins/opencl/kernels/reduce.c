/* Where several work-groups share a group, each leaves a state, and another reduce task merges those. */
#include "host/abilities.h"
#include "kernels/blocks.h"
#include "kernels/kernels.h"
#include "kernels/tiles.h"

enum { LONGEST_RUN = 256, EXACT_SPAN = 32, SERIAL_EXACT_SPAN = 1 << 12 };

/* A sum of products in any order may as well be fused, which is the fastest here. */
static bool is_fused(const request *from, const axf_task *task) {
    return task->order == AXF_ORDER_FUSED ||
           (task->kernel == AXF_KERNEL_MATMUL && task->order == AXF_ORDER_ANY && task->first == 0 &&
            axf_is_float(task->work_type) && !axf_is_state(task->out->dtype) &&
            device_of(from->context)->abilities & FUSED_MULTIPLY_ADD);
}

/* These set the grid, and return how many results each group leaves. */

static int64_t plan_fold(launch *self) {
    frame *own = &self->frame;
    choose_blocks(self, X, LONGEST_RUN);
    own->span = choose_span(self, own->traits.source == FROM_PRODUCTS ? AXF_CHAIN_LENGTH : self->key.run);
    const int64_t parts = divide_up(own->count, own->span);
    cover(self, parts, log_lanes_for(self, parts), least(own->span, own->count));
    return divide_up(parts, 1 << own->log_lanes);
}

static int64_t plan_exact(launch *self) {
    frame *own = &self->frame;
    const int32_t across = own->traits.outer_rank - 1;
    order_by_cost(self, X, 0, across + 1);
    own->by_columns = cost_of(self, X, across) < cost_of(self, X, own->traits.rank - 1);
    own->span = is_serial(self) ? SERIAL_EXACT_SPAN : EXACT_SPAN;
    /* States are large, so there are no more than keep the device busy. */
    while (own->span < own->count && own->outer_count * (own->count / (2 * own->span)) >= items_wanted(self))
        own->span *= 2;
    const int32_t log_lanes = log_lanes_for(self, divide_up(own->count, own->span));
    const int64_t parts = divide_up(own->count, own->span << log_lanes) << log_lanes;
    cover(self, parts, log_lanes, least(own->span, own->count));
    return parts;
}

static axf_dtype state_dtype(const launch *self) {
    const task_traits *own = &self->frame.traits;
    if (self->key.shape == SHAPE_EXACT)
        return own->work_type == AXF_FLOAT32 ? AXF_STATE_WIDE32 : AXF_STATE_WIDE64;
    return folds_pairs(own) ? AXF_STATE_PAIR : own->fold_type;
}

/* An operand of a reduce that does not move in the group, for a task whose group is one dimension. */
typedef struct outer_operand {
    axf_operand operand;
    int64_t strides[AXF_MAX_TASK_RANK + 1];
} outer_operand;

static const axf_operand *keep_outer(outer_operand *kept, const axf_operand *operand, int32_t outer_rank) {
    if (!operand || operand->kind != AXF_OPERAND_TENSOR)
        return operand;
    *kept = (outer_operand){*operand};
    memcpy(kept->strides, operand->strides, (size_t)outer_rank * sizeof *kept->strides);
    kept->operand.strides = kept->strides;
    return &kept->operand;
}

/* NOLINTNEXTLINE(misc-no-recursion): each task has fewer states than the one before */
static axf_status merge_states(const request *from, const axf_task *task, const axf_operand *states,
                               int64_t count, const axf_operand *bias) {
    const int32_t outer_rank = task->rank - task->group_rank;
    int64_t shape[AXF_MAX_TASK_RANK];
    memcpy(shape, task->shape, (size_t)outer_rank * sizeof *shape);
    shape[outer_rank] = count;
    outer_operand out, extra;
    const bool counts = task->fold == AXF_FOLD_COUNT;
    const axf_task merging = {
        .size = sizeof merging,
        .kernel = AXF_KERNEL_REDUCE,
        .rank = outer_rank + 1,
        .group_rank = 1,
        .shape = shape,
        .out = keep_outer(&out, task->out, outer_rank),
        .x = states,
        .work_type = counts ? AXF_INT64 : task->work_type,
        .fold = counts ? AXF_FOLD_SUM : task->fold,
        .fold_type = task->fold_type,
        .order = task->order == AXF_ORDER_EXACT ? AXF_ORDER_EXACT : AXF_ORDER_TREE,
        /* A sum that is NaN is no element to skip, but a min that is NaN had only those. */
        .flags = task->fold == AXF_FOLD_MIN || task->fold == AXF_FOLD_MAX
                     ? task->flags
                     : task->flags & ~(uint32_t)AXF_TASK_SKIP_NAN,
        .identity = task->identity,
        .divisor = keep_outer(&extra, task->divisor, outer_rank),
        .count = count,
        .bias = keep_outer(&extra, bias, outer_rank)};
    return run_reduce(from, &merging);
}

/* The states lie in the order in which the items make them. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static axf_status run_in_parts(const request *from, launch *self, int64_t parts) {
    frame *own = &self->frame;
    const axf_dtype dtype = state_dtype(self);
    axf_status status = launch_take_scratch(self, 0, own->outer_count * parts, axf_element_bytes(dtype));
    if (status != AXF_OK)
        return status;
    outer_operand states = {{.size = sizeof(axf_operand),
                             .kind = AXF_OPERAND_TENSOR,
                             .dtype = (int16_t)dtype,
                             .memory = self->scratch[0],
                             .strides = states.strides}};
    int64_t stride = own->by_columns ? 1 : parts;
    for (int32_t dimension = own->traits.outer_rank - 1; dimension >= 0; dimension--) {
        states.strides[self->dimensions[dimension]] = stride;
        stride *= length_of(self, dimension);
    }
    own->part_stride = own->by_columns ? own->outer_count : 1;

    const axf_operand *bias = own->traits.extra == BIAS ? self->operands[EXTRA] : NULL;
    self->operands[OUT] = &states.operand;
    self->operands[EXTRA] = NULL;
    own->traits.out_dtype = dtype;
    own->traits.extra = own->traits.extra_dtype = 0;
    own->traits.flags &= ~AXF_TASK_ACCUMULATE;
    status = launch_run(self);
    self->operands[OUT] = NULL;
    states.strides[own->traits.outer_rank] = own->part_stride;
    return status == AXF_OK ? merge_states(from, self->task, &states.operand, parts, bias) : status;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
axf_status run_reduce(const request *from, const axf_task *task) {
    const bool is_exact = task->order == AXF_ORDER_EXACT, is_chained = is_fused(from, task);
    launch self;
    launch_begin(&self, from, task, is_exact ? SHAPE_EXACT : SHAPE_FOLD,
                 is_chained ? FROM_PRODUCTS : source_of(task));
    self.frame.first = task->first;
    self.frame.count = task->count;
    const int64_t parts = is_exact                            ? plan_exact(&self)
                          : is_chained && choose_tiles(&self) ? self.frame.parts
                                                              : plan_fold(&self);
    return launch_end(&self, parts > 1 ? run_in_parts(from, &self, parts) : launch_run(&self));
}
