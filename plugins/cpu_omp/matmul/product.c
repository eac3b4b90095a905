#include "matmul/product.h"

#include "system/cpu.h"
#include "term/tile.h"

#include <stdlib.h>

/* Some kept dimensions of a task, by falling stride of `out`. */
struct side {
    int count;
    int64_t elements;
    int8_t dimensions[AXF_MAX_TASK_RANK];
};

static void insert(struct side *side, const axf_task *task, int dimension) {
    const int64_t *strides = task->out->strides;
    int at = side->count++;
    for (; at > 0 && llabs(strides[side->dimensions[at - 1]]) < llabs(strides[dimension]); at--)
        side->dimensions[at] = side->dimensions[at - 1];
    side->dimensions[at] = (int8_t)dimension;
    side->elements *= task->shape[dimension];
}

static int64_t finest_stride(const struct side *side, const axf_task *task) {
    return side->count ? llabs(task->out->strides[side->dimensions[side->count - 1]]) : INT64_MAX;
}

/* Stores are cheapest along `out`. But a side that would leave most lanes empty is better as the rows, if the sums are
 * long enough to pay for scattering them. */
static bool makes_better_columns(const struct side *side, const struct side *other,
                                 const struct layout *layout, int64_t lanes) {
    const bool is_finer = finest_stride(side, layout->task) < finest_stride(other, layout->task);
    const int64_t fine = is_finer ? side->elements : other->elements,
                  coarse = is_finer ? other->elements : side->elements;
    return is_finer != (2 * fine <= lanes && coarse >= 2 * fine && layout->group.count >= 8 * fine);
}

enum { TENSORS = 4 };

struct builder {
    struct product *product;
    const axf_task *task;
    const axf_operand *operands[TENSORS];
    struct tensor *tensors[TENSORS];
    int32_t rank;
};

/* Adds a dimension of the task, or merges it into the one before it if that is `first` or later. */
static void append(struct builder *self, int32_t first, int dimension) {
    const int64_t length = self->task->shape[dimension];
    bool merges = self->rank > first;
    for (int i = 0; merges && i < TENSORS && self->operands[i]; i++)
        merges = self->tensors[i]->strides[self->rank - 1] == self->operands[i]->strides[dimension] * length;
    const int32_t at = merges ? self->rank - 1 : self->rank++;
    self->product->shape[at] = merges ? self->product->shape[at] * length : length;
    for (int i = 0; i < TENSORS && self->operands[i]; i++)
        self->tensors[i]->strides[at] = self->operands[i]->strides[dimension];
}

static struct range append_side(struct builder *self, const struct side *side) {
    const int32_t first = self->rank;
    for (int i = 0; i < side->count; i++)
        append(self, first, side->dimensions[i]);
    return (struct range){first, self->rank, 0, side->elements, NULL};
}

void product_of(struct product *product, const struct layout *layout) {
    const axf_task *task = layout->task;
    const axf_operand *x = task->x, *a = axf_task_step_at(task, 0)->a;
    product->kernels = cpu.kernels->matmul[task->work_type == AXF_FLOAT32 ? TYPE_f32 : TYPE_f64];
    product->type = task->work_type;
    product->bytes = type_bytes(task->work_type);
    product->lanes = cpu.kernels->vector_bytes / product->bytes;
    product->is_fused = task->order == AXF_ORDER_FUSED;
    product->accumulates = task->flags & AXF_TASK_ACCUMULATE;

    const int32_t kept = task->rank - task->group_rank;
    struct side of_x = {0, 1}, of_a = {0, 1}, of_both = {0, 1};
    for (int dimension = 0; dimension < kept; dimension++)
        if (task->shape[dimension] > 1)
            insert(a->strides[dimension] == 0   ? &of_x
                   : x->strides[dimension] == 0 ? &of_a
                                                : &of_both,
                   task, dimension);
    const bool swaps = makes_better_columns(&of_x, &of_a, layout, product->lanes);
    struct builder self = {product,
                           task,
                           {swaps ? a : x, swaps ? x : a, task->out, product->is_fused ? task->bias : NULL},
                           {&product->a, &product->b, &product->out, &product->bias}};
    for (int i = 0; i < TENSORS; i++) {
        self.tensors[i]->data = self.operands[i] ? address_in(self.operands[i], 0) : NULL;
        self.tensors[i]->dtype = self.operands[i] ? self.operands[i]->dtype : 0;
    }
    product->batches = append_side(&self, &of_both);
    product->rows = append_side(&self, swaps ? &of_a : &of_x);
    product->columns = append_side(&self, swaps ? &of_x : &of_a);
    const int32_t first = self.rank;
    for (int dimension = kept; dimension < task->rank; dimension++)
        if (task->shape[dimension] > 1 || (self.rank == first && dimension == task->rank - 1))
            append(&self, first, dimension);
    product->depth = (struct range){first, self.rank, layout->group.start, layout->group.count, NULL};
}

int64_t stride_along(const struct product *product, const struct tensor *tensor, struct range range) {
    const struct place place = place_range(product->shape, tensor->strides, range);
    return place.head == range.count ? place.stride : NOT_EVEN;
}

struct axis axis_of(const struct product *product, const struct tensor *tensor, struct range range,
                    int64_t *list, char **data) {
    const int64_t bytes = axf_element_bytes(tensor->dtype);
    const struct place place = place_range(product->shape, tensor->strides, range);
    if (place.head == range.count) {
        *data += place.offset * bytes;
        return (struct axis){range.count, place.stride * bytes};
    }
    list_offsets(product->shape, tensor->strides, range, bytes, list);
    return (struct axis){range.count, place.stride * bytes, list, place.head, place.run};
}

static bool joins_the_top(int64_t number, bool is_last) {
    return number % 2 || is_last;
}

static struct outlet outlet_of_plane(struct stack stack, int64_t plane, bool accumulates) {
    stack.bottom.data += plane * stack.plane_bytes;
    return (struct outlet){.out = stack.bottom, .accumulates = accumulates};
}

struct outlet outlet_of_chunk(struct stack stack, int64_t number, bool is_last) {
    const bool joins = joins_the_top(number, is_last);
    return outlet_of_plane(stack, __builtin_popcountll((uint64_t)number) - joins, joins);
}

void carry_chunk(const struct product *product, struct stack stack, int64_t number, bool is_last) {
    const int64_t planes = __builtin_popcountll((uint64_t)number);
    const int64_t carries = is_last ? planes : __builtin_ctzll(~(uint64_t)number);
    for (int64_t top = planes - 1; top > planes - carries; top--) {
        const struct outlet below = outlet_of_plane(stack, top - 1, true);
        product->kernels->finish((struct plane){below.out.data + stack.plane_bytes, below.out.rows.stride},
                                 &below);
    }
}
