/* Sorts, and scatters, which begin with one. */
#include "kernels/blocks.h"
#include "kernels/kernels.h"

enum { CPU_SPAN = 16 * FIRST_RUN, SCATTER_WIDTH = 64, FEW_COLUMNS = 8 };

static axf_status run_phase(launch *self, int32_t phase, int64_t count) {
    const int64_t parts = divide_up(count, self->frame.span);
    self->frame.phase = phase;
    cover(self, parts, log_lanes_for(self, parts), self->frame.span);
    return launch_run(self);
}

/* Leaves each group's keys, in order, in scratch[0]. */
static axf_status sort_keys(launch *self) {
    frame *own = &self->frame;
    const int64_t count = own->outer_count * own->extent;
    axf_status status = launch_take_scratch(self, 0, count, sizeof(keyed));
    if (status == AXF_OK && own->extent > FIRST_RUN)
        status = launch_take_scratch(self, 1, count, sizeof(keyed));
    own->span = device_of(self->context)->properties->is_cpu ? CPU_SPAN : FIRST_RUN;
    if (status == AXF_OK)
        status = run_phase(self, SORT_RUNS, own->extent);
    for (own->reach = FIRST_RUN; status == AXF_OK && own->reach < own->extent; own->reach *= 2) {
        status = run_phase(self, SORT_MERGE, own->extent);
        void *merged = self->scratch[1];
        self->scratch[1] = self->scratch[0];
        self->scratch[0] = merged;
    }
    return status;
}

axf_status run_sort(const request *from, const axf_task *task) {
    launch self;
    launch_begin(&self, from, task, SHAPE_SORT, FROM_BITS);
    axf_status status = sort_keys(&self);
    if (status == AXF_OK)
        status = run_phase(&self, SORT_STORE, self.frame.count);
    return launch_end(&self, status);
}

/* Indices are in range, so they read the same as unsigned, which are their own keys. */
static axf_dtype unsigned_dtype(axf_dtype dtype) {
    const int64_t bytes = axf_element_bytes(dtype);
    return bytes == 1 ? AXF_UINT8 : bytes == 2 ? AXF_UINT16 : bytes == 4 ? AXF_UINT32 : AXF_UINT64;
}

/* Sorts each line of indices once, however many columns share it, into the scatter's scratch[0]. */
static axf_status sort_indices(const request *from, launch *scatter, int32_t line_rank) {
    const axf_task *task = scatter->task;
    axf_operand indices = *task->index;
    indices.dtype = (int16_t)unsigned_dtype(indices.dtype);
    const axf_task sorting = {.size = sizeof sorting,
                              .kernel = AXF_KERNEL_SORT,
                              .rank = task->rank,
                              .group_rank = 1,
                              .shape = task->shape,
                              .out = &indices,
                              .x = &indices,
                              .extent = scatter->frame.count};
    launch self;
    launch_begin(&self, from, &sorting, SHAPE_SORT, FROM_BITS);
    for (int32_t dimension = 0; dimension < task->rank - 1; dimension++)
        self.dimensions[dimension] = dimension < line_rank ? scatter->dimensions[dimension] : NO_DIMENSION;
    self.frame.outer_count = count_of(&self, 0, line_rank);
    const axf_status status = sort_keys(&self);
    scatter->scratch[0] = self.scratch[0];
    scatter->scratch_bytes[0] = self.scratch_bytes[0];
    self.scratch[0] = NULL;
    return launch_end(&self, status);
}

/* Each level of subtrees, and then the roots. */
static axf_status fold_destinations(launch *self) {
    frame *own = &self->frame;
    int64_t slots = 0;
    for (int64_t subtrees = own->count >> LOG_FAN; subtrees > 0; subtrees >>= LOG_FAN)
        slots += subtrees;
    axf_status status =
        slots ? launch_take_scratch(self, 1, slots * own->outer_count, node_bytes(self)) : AXF_OK;
    own->span = 1;
    for (int32_t level = 1; status == AXF_OK && own->count >> LOG_FAN * level; level++)
        status = run_phase(self, level, own->count >> LOG_FAN * level);
    return status == AXF_OK ? run_phase(self, 0, own->extent) : status;
}

axf_status run_scatter(const request *from, const axf_task *task) {
    launch self;
    launch_begin(&self, from, task, SHAPE_SCATTER, FROM_TERM);
    frame *own = &self.frame;
    const int32_t outer_rank = own->traits.outer_rank;
    const int32_t line_rank = move_varying_forward(&self, EXTRA, 0, outer_rank);
    order_by_cost(&self, X, line_rank, outer_rank);
    own->columns = count_of(&self, line_rank, outer_rank);
    own->by_columns = own->columns > 1 && !is_serial(&self);
    if (is_serial(&self) && self.key.is_compiled && line_rank < outer_rank &&
        length_of(&self, outer_rank - 1) >= FEW_COLUMNS)
        self.key.width = SCATTER_WIDTH;
    const axf_status status = sort_indices(from, &self, line_rank);
    return launch_end(&self, status == AXF_OK ? fold_destinations(&self) : status);
}
