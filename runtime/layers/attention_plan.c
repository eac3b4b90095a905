#include "layers/attention_plan.h"

#include "backend/device.h"
#include "core/integers.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    /* Where a device asks for no slabs, the host's cache and an accelerator's wish for large tasks set the sizes. */
    HOST_BLOCK_BYTES = 256 << 10,
    LARGEST_BLOCK_BYTES = 64 << 20,
    /* More queries reuse each key more often, but compute more scores that `causal` then leaves out. */
    HOST_QUERIES = 128,
    SHORT_CAUSAL_QUERIES = 64,
    SHORT_CAUSAL_KEYS = 1024,
    ACCELERATOR_QUERIES = 1024,
    FEWEST_QUERIES = 16,
    /* A device that is given a slab expects about this many passes over it. */
    PASSES_OVER_A_SLAB = 8,
    MOST_BLOCKS_FOR_A_THREAD = 8,
    /* No estimate of size or cost is higher, so none overflows. */
    MOST_BYTES_FOR_A_PRODUCT = 256
};

/* ---- Shapes -------------------------------------------------------------------------------------------- */

/* The length of the axis that is `back` before the last, or 1 if there is none. */
static int64_t length_back(axf_ints shape, int64_t back) {
    return back < shape.count ? shape.items[shape.count - 1 - back] : 1;
}

static axf_ints without_last(axf_ints shape, int64_t count) {
    return (axf_ints){shape.items, max_of(0, shape.count - count)};
}

/* Why the three shapes do not fit, or NULL. */
static const char *find_shape(attention *plan, dimensions *shape, axf_ints q, axf_ints k, axf_ints v) {
    if (q.count < 2 || k.count < 2 || v.count < 2)
        return "each needs two axes or more";
    if (length_back(q, 0) != length_back(k, 0))
        return "q and k differ in width";
    if (length_back(k, 1) != length_back(v, 1))
        return "k and v differ in length";
    dimensions_set(shape, without_last(k, 2));
    if (!shape_broadcast_with(shape, without_last(v, 2)))
        return "the batches and heads of k and v do not broadcast";
    const int64_t key_heads = length_back(list_of(shape), 0);
    const int64_t heads = length_back(q, 2) == 1 ? key_heads : length_back(q, 2);
    if (key_heads == 0 ? heads != 0 : heads % key_heads != 0)
        return "the key heads do not divide the heads";
    if (shape->count > 0)
        shape->items[shape->count - 1] = heads;
    if (!shape_broadcast_with(shape, without_last(q, 2)))
        return "their batches do not broadcast";

    box *whole = &plan->whole;
    *whole = (box){.rank = LAST_BATCH + max_of(0, shape->count - 1)};
    whole->length[QUERY] = length_back(q, 1);
    whole->length[KEY] = length_back(k, 1);
    whole->length[WIDTH] = 1;
    whole->length[GROUP] = key_heads ? heads / key_heads : 1;
    whole->length[KEY_HEAD] = key_heads;
    for (int axis = LAST_BATCH; axis < whole->rank; axis++)
        whole->length[axis] = length_back(list_of(shape), axis - KEY_HEAD);
    plan->key_width = length_back(k, 0);
    plan->value_width = length_back(v, 0);
    shape->items[shape->count++] = whole->length[QUERY];
    shape->items[shape->count++] = whole->length[KEY];
    return NULL;
}

static bool has_too_many_products(const attention *plan) {
    int64_t products = max_of(1, max_of(plan->key_width, plan->value_width));
    bool overflows = __builtin_mul_overflow(products, MOST_BYTES_FOR_A_PRODUCT, &products);
    for (int axis = 0; axis < plan->whole.rank; axis++)
        overflows |= __builtin_mul_overflow(products, max_of(1, plan->whole.length[axis]), &products);
    return overflows;
}

bool attention_begin(call *self, attention *plan, axf_tensors inputs, dimensions *result_shape) {
    plan->seen = NULL;
    if (!call_ok(self))
        return false;
    const axf_tensor *q = inputs.items[0], *k = inputs.items[1], *v = inputs.items[2],
                     *mask = inputs.items[3];
    const char *fault = find_shape(plan, result_shape, q->shape, k->shape, v->shape);
    if (!fault && has_too_many_products(plan))
        fault = "they have too many products";
    if (fault)
        return call_refuse(self, AXF_ERROR_SHAPE, "q has shape %s, k %s and v %s: %s",
                           shape_text(q->shape).text, shape_text(k->shape).text, shape_text(v->shape).text,
                           fault);
    if (mask && !shape_broadcasts_to(mask->shape, list_of(result_shape)))
        return call_refuse(self, AXF_ERROR_SHAPE, "the mask's shape %s does not broadcast to the scores' %s",
                           shape_text(mask->shape).text, shape_text(list_of(result_shape)).text);
    result_shape->items[result_shape->count - 1] = plan->value_width;
    plan->device = self->device;
    plan->selects = false;
    plan->triangle.base = NULL;
    grid_lay(&plan->q, &plan->whole, q, QUERY, WIDTH);
    grid_lay(&plan->k, &plan->whole, k, KEY, WIDTH);
    grid_lay(&plan->v, &plan->whole, v, KEY, WIDTH);
    grid_lay(&plan->mask, &plan->whole, mask, QUERY, KEY);
    return true;
}

void attention_end(attention *plan) {
    free(plan->seen);
}

/* ---- Blocks -------------------------------------------------------------------------------------------- */

static int64_t elements_in(const attention *plan, int64_t bytes) {
    return bytes / (int64_t)(plan->type == AXF_FLOAT64 ? sizeof(double) : sizeof(float));
}

static int64_t queries_that_suit(const attention *plan) {
    const int64_t keys = plan->whole.length[KEY], queries = plan->whole.length[QUERY];
    const bool is_short_causal = (plan->causal || plan->seen_at.strides[QUERY]) && keys <= SHORT_CAUSAL_KEYS;
    int64_t most = !device_is_host(plan->device) ? ACCELERATOR_QUERIES
                   : is_short_causal             ? SHORT_CAUSAL_QUERIES
                                                 : HOST_QUERIES;
    most = min_of(most, max_of(FEWEST_QUERIES, elements_in(plan, LARGEST_BLOCK_BYTES) / keys));
    return min_of(most,
                  ceil_div(ceil_div(queries, ceil_div(queries, most)), FEWEST_QUERIES) * FEWEST_QUERIES);
}

/* What one head of a block costs, as bytes that take as long to read. A key that is in the cache serves four queries. */
static int64_t cost_of_a_head(const attention *plan) {
    return plan->whole.length[KEY] * max_of(1, plan->key_width + plan->value_width) *
           dtype_bytes(plan->type) * ceil_div(plan->block.length[QUERY], 4);
}

/* As many heads as fit in a slab, but so few that each thread has some blocks. */
static int64_t most_heads(const attention *plan, int matrices, axis_set in_turn) {
    const axf_context *context = &plan->device->context;
    const int64_t slab = (int64_t)plan->device->traits.slab_bytes;
    const int64_t room = slab ? slab : device_is_host(plan->device) ? HOST_BLOCK_BYTES : LARGEST_BLOCK_BYTES;
    const int64_t keys = plan->whole.length[KEY], queries = plan->block.length[QUERY];
    const int64_t widths = plan->key_width + plan->value_width;
    const int64_t held =
        queries * (matrices * keys + widths) + (plan->selects ? keys * (queries + widths) : 0);
    const int64_t fitting = max_of(1, elements_in(plan, room) / held);
    const int64_t heads = box_size(&plan->whole, HEAD_AXES & ~in_turn);
    const int64_t slabs_of_work = heads * cost_of_a_head(plan) / room;
    if (fitting == 1 || slabs_of_work < 2 || !context->plugin->count_threads)
        return fitting;
    const int64_t threads = max_of(1, context->plugin->count_threads(context));
    const int64_t each = min_of(MOST_BLOCKS_FOR_A_THREAD, slabs_of_work / PASSES_OVER_A_SLAB / threads);
    return min_of(fitting, ceil_div(heads, threads * max_of(1, each)));
}

/* All its diagonals are constant, so one row holds it. */
static void make_triangle(call *self, attention *plan) {
    const int64_t queries = plan->block.length[QUERY], length = 2 * queries;
    job work;
    job_begin(&work, plan->device, (axf_ints){&length, 1}, AXF_FLOAT32, from_position(ALL_AXES));
    job_step1(&work, AXF_LE, from_number((double)queries));
    plan->triangle = (grid){call_compute(self, &work, AXF_BOOL).tensor, queries, {[QUERY] = -1, [KEY] = 1}};
}

void attention_cut(call *self, attention *plan, int64_t queries, int matrices, axis_set in_turn) {
    if (!call_ok(self))
        return;
    box *block = &plan->block;
    *block = plan->whole;
    block->length[QUERY] = min_of(plan->whole.length[QUERY], queries ? queries : queries_that_suit(plan));
    int64_t room = most_heads(plan, matrices, in_turn);
    for (int axis = GROUP; axis < block->rank; axis++) {
        const int64_t length = plan->whole.length[axis];
        const bool is_single = has_axis(in_turn, axis) || plan->seen_at.strides[axis];
        block->length[axis] = is_single ? 1 : ceil_div(length, ceil_div(length, room));
        room /= block->length[axis];
    }
    /* No more than a slab, as a device would rather run larger ones one by one, each with all its threads. */
    const int64_t cost = box_size(block, HEAD_AXES) * cost_of_a_head(plan) * matrices;
    plan->block_bytes =
        max_of(1, min_of((int64_t)plan->device->traits.slab_bytes, cost / PASSES_OVER_A_SLAB));
    if (plan->causal && block->length[QUERY] > 1 && !plan->triangle.base)
        make_triangle(self, plan);
}

int64_t blocks_along(const attention *plan, axis_set axes) {
    int64_t count = 1;
    for (int axis = 0; axis < plan->whole.rank; axis++)
        count *= has_axis(axes, axis) ? ceil_div(plan->whole.length[axis], plan->block.length[axis]) : 1;
    return count;
}

void place_block(const attention *plan, box *part, axis_set axes, int64_t number) {
    for (int axis = 0; axis < plan->whole.rank; axis++) {
        if (!has_axis(axes, axis))
            continue;
        const int64_t length = plan->whole.length[axis], step = plan->block.length[axis];
        const int64_t count = ceil_div(length, step), start = number % count * step;
        box_set(part, axis, start, min_of(length, start + step));
        number /= count;
    }
}
