#include "kernels/blocks.h"

enum {
    SHORT_RUN = 16,
    FEW_COLUMNS = 8,
    STRIP_BYTES = 1024,
    STRIDED_WIDTH = 16,
    /* Elements of a group for one item: on a GPU the most, and on a CPU the least that it is cut into. */
    GPU_SPAN = 512,
    SERIAL_ELEMENTS = 1 << 14
};

int32_t source_of(const axf_task *task) {
    return task->x->kind == AXF_OPERAND_TENSOR && axf_is_state(task->x->dtype) ? FROM_STATES : FROM_TERM;
}

int64_t node_bytes(const launch *self) {
    const task_traits *own = &self->frame.traits;
    return self->key.is_compiled && !folds_pairs(own) ? axf_element_bytes(own->fold_type)
                                                      : (int64_t)sizeof(axf_pair);
}

void choose_blocks(launch *self, int32_t first_operand, int32_t longest_run) {
    frame *own = &self->frame;
    const int32_t across = own->traits.outer_rank - 1, along = own->traits.rank - 1;
    order_by_cost(self, first_operand, 0, across + 1);
    own->by_columns = cost_of(self, first_operand, across) < cost_of(self, first_operand, along);
    if (!is_serial(self) || !self->key.is_compiled)
        return;
    /* Vectors go across the groups where they cannot go along one. A chain is one multiply-add after another. */
    const bool is_chained = own->traits.source == FROM_PRODUCTS;
    if (length_of(self, across) < FEW_COLUMNS ||
        !(own->by_columns || is_chained || length_of(self, along) < SHORT_RUN))
        self->key.run = is_chained ? 8 : own->count > 128 ? longest_run : own->count > 32 ? 64 : 32;
    else
        self->key.width =
            is_chained && !own->by_columns ? STRIDED_WIDTH : STRIP_BYTES >> log2_up(node_bytes(self));
}

int64_t choose_span(const launch *self, int64_t block) {
    const frame *own = &self->frame;
    const int64_t strips = strip_count(self);
    int64_t longest = block << MOST_LEVELS, shortest = block;
    if (is_serial(self))
        shortest = SERIAL_ELEMENTS / self->key.width;
    else if (own->by_columns && strips >= 16)
        longest = GPU_SPAN;
    else
        return block; /* any longer, and neighbouring items would read far apart */
    int64_t span = block;
    while (span < own->count && span < longest &&
           (span < shortest || strips * divide_up(own->count, 2 * span) >= items_wanted(self)))
        span *= 2;
    return span;
}
