#include "partial/part.h"

#include <stdlib.h>

/* Returns how many there are. */
static int lay_blocks(block *blocks, const run_cursor *runs, bool ordered, int64_t subtrees) {
    int64_t start = runs->start;
    int64_t end = start + runs->length;
    int count = 0;
    if (runs->count > 1) {
        end = box_number(runs->form, runs->box, runs->count * runs->length - 1) + 1;
        blocks[0] = (block){start, end - start, ordered ? subtrees : 1, NULL};
        return 1;
    }
    for (; start < end; start += blocks[count++].count) {
        int64_t length = ordered ? (int64_t)1 << subtree_level(start, end, TREE_LEVELS) : end - start;
        blocks[count] = (block){start, length, 1, NULL};
    }
    return count;
}

part *part_new(call *self, const form *own, const range *box) {
    if (!call_ok(self))
        return NULL;
    channel channels[MOST_CHANNELS];
    block blocks[MOST_CHANNELS * MOST_BLOCKS];
    int counts[MOST_CHANNELS] = {0};
    run_cursor runs = box_runs(own, box);
    int64_t subtrees = runs.count > 1 && form_is_ordered(own) ? box_subtrees(own, box) : 0;
    int total = 0;
    size_t group_bytes = 0;
    for (int number = 0, channel_count = form_channels(own, channels); number < channel_count; number++) {
        counts[number] = lay_blocks(blocks + total, &runs, channels[number].ordered, subtrees);
        for (int end = total + counts[number]; total < end; total++)
            group_bytes += (size_t)(blocks[total].depth * dtype_bytes(channels[number].state));
    }
    part *fresh = malloc(sizeof *fresh + (size_t)own->rank * sizeof *box + (size_t)total * sizeof(block));
    if (!fresh) {
        call_refuse(self, AXF_ERROR_MEMORY, "out of memory for a box of pieces");
        return NULL;
    }
    *fresh = (part){
        .corner = box_corner(own, box), .references = 1, .bytes = group_bytes * (size_t)box_groups(own, box)};
    box_copy(fresh->box, own, box);
    block *first = memcpy(fresh->box + own->rank, blocks, (size_t)total * sizeof(block));
    for (int number = 0; number < MOST_CHANNELS; first += counts[number++]) {
        fresh->counts[number] = counts[number];
        fresh->blocks[number] = first;
    }
    return fresh;
}

bool part_make_room(call *self, const form *own, part *fresh) {
    channel channels[MOST_CHANNELS];
    for (int number = 0, count = form_channels(own, channels); number < count; number++)
        for (int at = 0; at < fresh->counts[number] && call_ok(self); at++) {
            block *each = &fresh->blocks[number][at];
            each->states =
                states_new(self, own, fresh->box, channels[number].state, each->depth > 1 ? each->depth : 0);
        }
    return call_ok(self);
}

void part_release(part *shared) {
    if (!shared || atomic_fetch_sub_explicit(&shared->references, 1, memory_order_acq_rel) != 1)
        return;
    for (int number = 0; number < MOST_CHANNELS; number++)
        for (int at = 0; at < shared->counts[number]; at++)
            axf_free(shared->blocks[number][at].states);
    free(shared);
}

/* Returns a handle that is in no scope. */
static axf_tensor *combine(call *self, const form *own, const range *box, const channel *by,
                           const axf_tensor *left, const axf_tensor *right) {
    axf_scope *temporaries = axf_scope_begin();
    axf_tensor *both = states_new(self, own, box, by->state, 2);
    axf_tensor *result = states_new(self, own, box, by->state, 0);
    states_copy(self, states_slice(self, both, 0, 1), left);
    states_copy(self, states_slice(self, both, 1, 1), right);
    states_merge(self, by, result, both);
    axf_free(both);
    axf_scope_end(temporaries);
    return result;
}

static bool may_merge(const channel *by, const block *left, const block *right) {
    return !by->ordered || (left->count == right->count && left->start % (2 * left->count) == 0);
}

/* Pushes the blocks on a stack in order, where two that make one subtree merge at once. */
static void join_channel(call *self, const form *own, const channel *by, int number, part *joined,
                         const part *const sides[2]) {
    block stack[MOST_BLOCKS + 1];
    int depth = 0;
    for (int side = 0; side < 2; side++)
        for (int at = 0; at < sides[side]->counts[number] && call_ok(self); at++) {
            block top = sides[side]->blocks[number][at];
            top.states = axf_keep(call_take(self, tensor_alias(top.states)));
            for (; depth > 0 && may_merge(by, &stack[depth - 1], &top); depth--) {
                block below = stack[depth - 1];
                axf_tensor *merged = combine(self, own, joined->box, by, below.states, top.states);
                axf_free(below.states);
                axf_free(top.states);
                top = (block){below.start, below.count + top.count, 1, merged};
            }
            stack[depth++] = top;
        }
    for (int at = 0; at < depth; at++)
        if (call_ok(self))
            joined->blocks[number][at].states = stack[at].states;
        else
            axf_free(stack[at].states);
}

part *part_join(call *self, const form *own, const part *low, const part *high, int axis) {
    const part *sides[] = {own->reverse ? high : low, own->reverse ? low : high};
    range box[AXF_MAX_RANK];
    box_copy(box, own, low->box);
    box[axis].end = high->box[axis].end;
    if (form_is_ordered(own) && box_runs(own, low->box).count > 1)
        return part_assemble(self, own, box, sides, 2);
    channel channels[MOST_CHANNELS];
    part *joined = part_new(self, own, box);
    for (int number = 0, count = form_channels(own, channels); joined && number < count; number++)
        join_channel(self, own, &channels[number], number, joined, sides);
    if (call_ok(self))
        return joined;
    part_release(joined);
    return NULL;
}

const axf_tensor *part_root(call *self, const form *own, const part *whole, int number) {
    channel channels[MOST_CHANNELS];
    form_channels(own, channels);
    const axf_tensor *root = NULL;
    for (int at = whole ? whole->counts[number] - 1 : -1; at >= 0; at--) {
        const axf_tensor *left = whole->blocks[number][at].states;
        if (root) {
            axf_tensor *merged = combine(self, own, whole->box, &channels[number], left, root);
            scope_adopt(merged);
            left = merged;
        }
        root = left;
    }
    return root;
}
