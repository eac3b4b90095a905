#include "partial/forest.h"

#include "backend/memory.h"

#include <inttypes.h>
#include <stdlib.h>

/* A level's results lie together, so their slots are known only at the end. Until then a subtree's name is its number
 * among those of its level, with that level in the low bits; or for the caller's, its slot and 0. */
enum { LEVEL_BITS = 6, LEVEL_MASK = (1 << LEVEL_BITS) - 1 };

struct forest_join {
    int64_t left, right, result;
};

bool forest_begin(call *self, forest *trees, const form *own, const range *box, axf_dtype state,
                  int64_t slots, int64_t most_joins, int64_t roots) {
    *trees = (forest){.slots = slots, .pool = states_new(self, own, box, state, slots + most_joins)};
    if (!call_ok(self))
        return false;
    scope_adopt(trees->pool);
    /* The roots are followed by room for the slots of both sides of each join. */
    trees->joins = malloc((size_t)most_joins * sizeof *trees->joins +
                          (size_t)(roots + 2 * most_joins) * sizeof *trees->roots);
    if (!trees->joins)
        return call_refuse(self, AXF_ERROR_MEMORY, "out of memory for a list of %" PRId64 " subtrees", slots);
    trees->roots = (int64_t *)(trees->joins + most_joins);
    return true;
}

static void end_run(forest *trees) {
    for (int at = 0; at < trees->depth; at++)
        trees->roots[trees->root_count++] = trees->stack[at].name;
    trees->depth = 0;
}

int64_t forest_add(forest *trees, int64_t start, int64_t end, int top, int64_t slot) {
    if (start != trees->end)
        end_run(trees);
    trees->end = end;
    int depth = trees->depth;
    while (start < end) {
        int level = subtree_level(start, end, top);
        int64_t name = slot++ << LEVEL_BITS;
        int64_t next = start + ((int64_t)1 << level);
        /* A right child has the bit of its level set in its numbers. */
        for (; depth > 0 && start >> level & 1 && trees->stack[depth - 1].level == level; depth--) {
            level++;
            int64_t result = trees->joins_at[level]++ << LEVEL_BITS | level;
            trees->joins[trees->join_count++] =
                (struct forest_join){trees->stack[depth - 1].name, name, result};
            name = result;
        }
        trees->stack[depth++] = (struct forest_node){name, level};
        start = next;
    }
    trees->depth = depth;
    return slot;
}

static int64_t slot_named(const int64_t *first_slots, int64_t name) {
    return first_slots[name & LEVEL_MASK] + (name >> LEVEL_BITS);
}

/* The slots of the roots, and then for each level those of its left sides and of its right ones. */
static axf_tensor *list_slots(call *self, forest *trees, const int64_t *first_slots) {
    int64_t *sides = trees->roots + trees->root_count;
    for (int64_t at = 0; at < trees->root_count; at++)
        trees->roots[at] = slot_named(first_slots, trees->roots[at]);
    for (const struct forest_join *each = trees->joins; each < trees->joins + trees->join_count; each++) {
        int64_t level = each->result & LEVEL_MASK;
        int64_t *left = sides + 2 * (first_slots[level] - trees->slots) + (each->result >> LEVEL_BITS);
        left[0] = slot_named(first_slots, each->left);
        left[trees->joins_at[level]] = slot_named(first_slots, each->right);
    }
    int64_t count = trees->root_count + 2 * trees->join_count;
    axf_tensor *list = call_new(self, AXF_INT64, (axf_ints){&count, 1});
    if (call_ok(self))
        call_check(self, memory_write(self->device, list->storage->memory, 0, trees->roots,
                                      count * (int64_t)sizeof *trees->roots));
    return list;
}

static void join_level(call *self, const forest *trees, const channel *by, int64_t first_slot,
                       int64_t count) {
    const axf_tensor *all = trees->pool;
    axf_scope *temporaries = axf_scope_begin();
    dimensions shape;
    dimensions_set(&shape, all->shape);
    shape.items[0] = 2 * count;
    axf_tensor *sides = call_new(self, by->state, list_of(&shape));
    int64_t first = trees->root_count + 2 * (first_slot - trees->slots);
    states_gather(self, sides, all, states_slice(self, trees->root_slots, first, 2 * count));
    int64_t groups = shape_size_along(all->shape, ~(axis_set)1);
    int64_t pairs[] = {2, count * groups};
    if (call_ok(self)) {
        axf_tensor *results =
            call_take(self, tensor_view(all, first_slot * groups, (axf_ints){&pairs[1], 1}, NULL));
        states_merge(self, by, results, call_take(self, tensor_view(sides, 0, (axf_ints){pairs, 2}, NULL)));
    }
    axf_scope_end(temporaries);
}

void forest_join(call *self, forest *trees, const channel *by) {
    int64_t first_slots[TREE_LEVELS] = {0, trees->slots};
    for (int level = 2; level < TREE_LEVELS; level++)
        first_slots[level] = first_slots[level - 1] + trees->joins_at[level - 1];
    end_run(trees);
    trees->root_slots = list_slots(self, trees, first_slots);
    free(trees->joins);
    for (int level = 1; level < TREE_LEVELS && call_ok(self); level++)
        if (trees->joins_at[level] > 0)
            join_level(self, trees, by, first_slots[level], trees->joins_at[level]);
}

void forest_take(call *self, const forest *trees, int64_t first, const axf_tensor *to) {
    if (call_ok(self))
        states_gather(self, to, trees->pool,
                      states_slice(self, trees->root_slots, first, to->shape.items[0]));
}
