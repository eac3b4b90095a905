#include "kernels/kernels.h"

#include <axfold/kit/walk.h>

enum { SHORT_ROW = 16, SERIAL_SPAN = 1 << 14, SERIAL_TILE = 256, LOG_TILE_LANES = 4 };

/* Whether some tensor lies closer along the dimension before the last. */
static bool is_transposed(const launch *self) {
    const int32_t last = self->frame.traits.rank - 1;
    for (int32_t operand = 0; operand < self->frame.traits.operand_count; operand++) {
        const int64_t across = llabs(stride_of(self, operand, last - 1));
        if (across != 0 && across < llabs(stride_of(self, operand, last)))
            return true;
    }
    return false;
}

/* The cheapest dimension becomes the kernel's group, and one of length 1 stays only if no other is left. */
static void choose_rows(launch *self) {
    task_traits *own = &self->frame.traits;
    order_by_cost(self, OUT, 0, own->rank);
    if (own->rank > 2 && length_of(self, 0) == 1)
        memmove(self->dimensions, self->dimensions + 1, (size_t)--own->rank * sizeof *self->dimensions);
    const int32_t last = own->outer_rank = own->rank - 1;
    if (is_serial(self) && length_of(self, last) < SHORT_ROW && length_of(self, last - 1) >= SHORT_ROW) {
        const int32_t shorter = self->dimensions[last];
        self->dimensions[last] = self->dimensions[last - 1];
        self->dimensions[last - 1] = shorter;
    }
    self->frame.outer_count = count_of(self, 0, last);
    self->frame.count = length_of(self, last);
}

axf_status run_map(const request *from, const axf_task *task) {
    const bool picks = task->kernel == AXF_KERNEL_GATHER;
    const bool moves_bits = picks || (task->kernel == AXF_KERNEL_BROADCAST && axf_is_plain_copy(task));
    launch self;
    launch_begin(&self, from, task, SHAPE_MAP, moves_bits ? FROM_BITS : FROM_TERM);
    frame *own = &self.frame;

    int64_t strides[AXF_MAX_TASK_RANK];
    axf_operand unpicked = *task->x;
    if (picks) {
        memcpy(strides, task->x->strides, (size_t)task->rank * sizeof *strides);
        own->pick_stride = strides[task->rank - 1];
        strides[task->rank - 1] = 0;
        unpicked.strides = strides;
        self.operands[X] = &unpicked;
    }
    choose_rows(&self);

    /* A transposed tensor is read in tiles, so that the rest of each cache line is used while it is there. */
    const bool is_tiled = is_transposed(&self);
    if (is_serial(&self)) {
        own->by_columns = is_tiled;
        own->span = is_tiled ? SERIAL_TILE : SERIAL_SPAN;
        cover(&self, divide_up(own->count, own->span), 0, least(own->span, own->count));
    } else {
        self.key.run = self.key.is_compiled ? 4 : 8;
        int32_t log_lanes = log_lanes_for(&self, divide_up(own->count, self.key.run));
        if (is_tiled && own->outer_count >= 1 << LOG_TILE_LANES)
            log_lanes = (int32_t)least(log_lanes, LOG_TILE_LANES);
        cover(&self, divide_up(own->count, self.key.run << log_lanes) << log_lanes, log_lanes, self.key.run);
    }
    return launch_run(&self);
}
