#include "segments/subtrees.h"

#include "partial/states.h"
#include "segments/arrangement.h"
#include "segments/operands.h"

#include <inttypes.h>
#include <stdlib.h>

axf_tensor *segment_states_new(call *self, const state_plan *plan, axf_dtype dtype, int64_t count) {
    dimensions shape;
    return call_new(self, dtype, shape_with_length(&shape, form_shape(&plan->form), plan->axis, count));
}

bundle *bundle_new(call *self, const state_plan *plan, int64_t count, const bundle *like, bundle *next) {
    bundle *made = list_new(self, (int64_t)sizeof(bundle) + count * (int64_t)sizeof(subtree), 1);
    if (!made)
        return NULL;
    *made = (bundle){next, {0}, count, count + (next ? next->total : 0), next ? next->settled : count};
    for (int number = 0; number < plan->channel_count && call_ok(self); number++)
        made->states[number] =
            axf_keep(like ? call_take(self, tensor_alias(like->states[number]))
                          : segment_states_new(self, plan, plan->channels[number].state, count));
    if (call_ok(self))
        return made;
    bundles_free(made, next);
    return NULL;
}

void bundles_free(bundle *first, const bundle *end) {
    for (bundle *next; first && first != end; first = next) {
        next = first->next;
        for (int number = 0; number < MOST_CHANNELS; number++)
            axf_free(first->states[number]);
        list_free(first);
    }
}

const axf_tensor *segment_states_as_words(call *self, const axf_tensor *states) {
    if (!call_ok(self) || !states || states->dtype < AXF_DTYPE_END)
        return states;
    const int64_t words = dtype_bytes(states->dtype) / dtype_bytes(AXF_INT64), rank = states->shape.count;
    dimensions shape, strides;
    dimensions_set(&shape, states->shape);
    for (int64_t axis = 0; axis < rank; axis++)
        strides.items[axis] = states->strides[axis] * words;
    shape.items[shape.count++] = words;
    strides.items[rank] = 1;
    return call_take(self, tensor_new(states->device, states->storage, states->offset, AXF_INT64,
                                      list_of(&shape), strides.items));
}

void segment_states_begin_merging(call *self, job *work, dimensions *shape, const state_plan *plan,
                                  int number, const axf_tensor *states, int64_t together) {
    const int64_t axis = plan->axis;
    shape->count = 0;
    if (call_ok(self)) {
        dimensions strides;
        shape_with_split(shape, states->shape, axis, states->shape.items[axis] / together, together);
        shape_with_split(&strides, axf_strides_of(states), axis, together * states->strides[axis],
                         states->strides[axis]);
        states = call_take(self, tensor_view(states, 0, list_of(shape), strides.items));
    }
    job_begin(work, self->device, list_of(shape), 0, from_tensor(states, ALL_AXES));
    work->group = (axis_set)2 << axis;
    states_merge_by(work, &plan->channels[number]);
}

/* ---- Joining --------------------------------------------------------------------------------------------
 * Every state has a number: first the bundles' own, then that of nothing, and then the result of each join. The joins are
 * planned on the host, and those of one depth run together. */

typedef struct entry {
    subtree own;
    int64_t state, depth;
} entry;

typedef struct joining {
    entry *entries; /* by segment and start. In the end, those that are left */
    int64_t entry_count, nothing;
    int64_t *sides, *depths; /* two and one for each join */
    int64_t join_count, deepest;
} joining;

static int by_start(const void *a, const void *b) {
    const int64_t left = ((const entry *)a)->own.start, right = ((const entry *)b)->own.start;
    return (left > right) - (left < right);
}

/* Most segments have a few, for which qsort is mostly overhead. */
static void sort_by_start(entry *entries, int64_t count) {
    enum { FEW = 24 };
    if (count > FEW)
        qsort(entries, (size_t)count, sizeof *entries, by_start);
    for (int64_t sorted = 1; count <= FEW && sorted < count; sorted++) {
        const entry next = entries[sorted];
        int64_t at = sorted;
        for (; at > 0 && entries[at - 1].own.start > next.own.start; at--)
            entries[at] = entries[at - 1];
        entries[at] = next;
    }
}

static void sort_entries(call *self, joining *own, const state_plan *plan, const bundle *first) {
    int64_t *ends = list_of_zeros(self, plan->segments + 1, sizeof *ends);
    own->entries = list_new(self, own->entry_count, sizeof *own->entries);
    if (ends && own->entries) {
        for (const bundle *each = first; each; each = each->next)
            for (int64_t at = 0; at < each->count; at++)
                ends[each->subtrees[at].segment + 1]++;
        for (int64_t segment = 0; segment < plan->segments; segment++)
            ends[segment + 1] += ends[segment];
        int64_t state = 0;
        for (const bundle *each = first; each; each = each->next)
            for (int64_t at = 0; at < each->count; at++)
                own->entries[ends[each->subtrees[at].segment]++] = (entry){each->subtrees[at], state++, 0};
        for (int64_t segment = 0, start = 0; segment < plan->segments; start = ends[segment++])
            sort_by_start(own->entries + start, ends[segment] - start);
    }
    list_free(ends);
}

/* `left` becomes both. */
static void plan_join(joining *own, entry *left, const entry *right) {
    const int64_t join = own->join_count++, depth = left->depth > right->depth ? left->depth : right->depth;
    own->sides[2 * join] = left->state;
    own->sides[2 * join + 1] = right->state;
    own->depths[join] = depth;
    own->deepest = depth > own->deepest ? depth : own->deepest;
    left->own.count += right->own.count;
    left->state = own->nothing + 1 + join;
    left->depth = depth + 1;
}

static bool are_siblings(const state_plan *plan, subtree left, subtree right) {
    return left.segment == right.segment && left.start + left.count == right.start &&
           (!plan->ordered || (left.count == right.count && !(left.start & left.count)));
}

static void plan_joins(call *self, joining *own, const state_plan *plan, bool to_roots) {
    entry *stack = own->entries;
    int64_t height = 0;
    for (int64_t at = 0; at < own->entry_count; at++) {
        const subtree next = own->entries[at].own, *last = height ? &stack[height - 1].own : NULL;
        const int64_t end = last && last->segment == next.segment ? last->start + last->count : 0;
        if (next.start < end || (to_roots && next.start > end)) {
            call_refuse(self, AXF_ERROR_INDEX,
                        "%s member %" PRId64 " of segment %" PRId64
                        ": the counts before them do not fit their ids",
                        next.start < end ? "two pieces hold" : "none of the pieces holds",
                        next.start < end ? next.start : end, next.segment);
            return;
        }
        stack[height++] = own->entries[at];
        for (; height > 1 && are_siblings(plan, stack[height - 2].own, stack[height - 1].own); height--)
            plan_join(own, &stack[height - 2], &stack[height - 1]);
    }
    own->entry_count = height;
    /* A tree's right side is whole before it meets the left. */
    for (int64_t at = height - 1; to_roots && at > 0; at--)
        if (stack[at].own.start > 0)
            plan_join(own, &stack[at - 1], &stack[at]);
}

/* The state of a group whose one element is left out. */
static void write_nothing(call *self, const state_plan *plan, int number, const axf_tensor *out) {
    const axf_tensor *no =
        call_ok(self) ? call_take(self, axf_zeros(self->device, AXF_BOOL, AXF_SCALAR_SHAPE)) : NULL;
    dimensions shape;
    job work;
    segment_states_begin_merging(self, &work, &shape, plan, number, out, 1);
    work.x = work.mask = from_tensor(no, ALL_AXES);
    work.flags = 0;
    call_run_into(self, from_tensor(out, ~work.group), &work);
}

static void take_states(call *self, const state_plan *plan, const axf_tensor *out, const axf_tensor *all,
                        const axf_tensor *numbers) {
    take_along(self, segment_states_as_words(self, all), plan->axis, numbers,
               segment_states_as_words(self, out));
}

/* `sides` is in the order of `rounds`, and `kept` lists the result's states. */
static void join_channel(call *self, const joining *own, const state_plan *plan, int number,
                         const bundle *first, const arrangement *rounds, const axf_tensor *sides,
                         const axf_tensor *kept, axf_tensor *out) {
    const int64_t axis = plan->axis;
    axf_tensor *all =
        segment_states_new(self, plan, plan->channels[number].state, own->nothing + 1 + own->join_count);
    int64_t done = 0;
    for (const bundle *each = first; each && call_ok(self); done += each->count, each = each->next) {
        const axf_tensor *place =
            segment_states_as_words(self, part_along(self, all, axis, done, each->count));
        const axf_tensor *words = segment_states_as_words(self, each->states[number]);
        if (call_ok(self))
            call_take(self, axf_copy(words, AXF_WITH(.out = (axf_tensor *)place)));
    }
    write_nothing(self, plan, number, part_along(self, all, axis, own->nothing, 1));
    for (const slot_range *alike = rounds->ranges; alike < rounds->ranges + rounds->range_count; alike++)
        for (int64_t round = 0; round < alike->count && alike->length > 0 && call_ok(self); round++) {
            axf_scope *scope = axf_scope_begin();
            const int64_t join = alike->first_member + round * alike->length;
            const axf_tensor *pairs =
                segment_states_new(self, plan, plan->channels[number].state, 2 * alike->length);
            take_states(self, plan, pairs, part_along(self, all, axis, 0, own->nothing + 1 + join),
                        part_along(self, sides, 0, 2 * join, 2 * alike->length));
            dimensions shape;
            job work;
            segment_states_begin_merging(self, &work, &shape, plan, number, pairs, 2);
            call_run_into(
                self,
                from_tensor(part_along(self, all, axis, own->nothing + 1 + join, alike->length), ~work.group),
                &work);
            axf_scope_end(scope);
        }
    take_states(self, plan, out, all, kept);
}

/* Fills the subtrees of `made`, and lists their states. */
static void list_kept(const joining *own, const int64_t *renumbered, bool to_roots, bundle *made,
                      int64_t *kept) {
    for (int64_t segment = 0; to_roots && segment < made->count; segment++) {
        made->subtrees[segment] = (subtree){segment, 0, 0};
        kept[segment] = own->nothing;
    }
    for (int64_t at = 0; at < own->entry_count; at++) {
        const entry *each = &own->entries[at];
        if (to_roots && each->own.start > 0)
            continue;
        made->subtrees[to_roots ? each->own.segment : at] = each->own;
        kept[to_roots ? each->own.segment : at] = renumbered[each->state];
    }
}

static bundle *run_joins(call *self, const joining *own, const state_plan *plan, const bundle *first,
                         bool to_roots) {
    const int64_t joins = own->join_count, count = to_roots ? plan->segments : own->entry_count;
    arrangement rounds;
    arrange(self, &rounds, own->depths, joins, own->deepest + 1, INT64_MAX);
    int64_t *renumbered = list_new(self, own->nothing + 1 + joins, sizeof *renumbered);
    int64_t *lists = list_new(self, 2 * joins + count, sizeof *lists);
    bundle *made = bundle_new(self, plan, count, NULL, NULL);
    if (renumbered && lists && made) {
        for (int64_t state = 0; state <= own->nothing; state++)
            renumbered[state] = state;
        for (int64_t at = 0; at < joins; at++) {
            const int64_t join = rounds.members ? rounds.members[at] : at;
            renumbered[own->nothing + 1 + join] = own->nothing + 1 + at;
            lists[2 * at] = renumbered[own->sides[2 * join]];
            lists[2 * at + 1] = renumbered[own->sides[2 * join + 1]];
        }
        list_kept(own, renumbered, to_roots, made, lists + 2 * joins);
        for (int number = 0; number < plan->channel_count && call_ok(self); number++) {
            axf_scope *scope = axf_scope_begin();
            const axf_tensor *both = list_on_device(self, lists, 2 * joins + count);
            join_channel(self, own, plan, number, first, &rounds, both,
                         part_along(self, both, 0, 2 * joins, count), made->states[number]);
            axf_scope_end(scope);
        }
    }
    arrangement_free(&rounds);
    list_free(renumbered);
    list_free(lists);
    if (call_ok(self))
        return made;
    bundles_free(made, NULL);
    return NULL;
}

bundle *bundles_join(call *self, const state_plan *plan, const bundle *first, bool to_roots) {
    joining own = {.entry_count = first ? first->total : 0};
    own.nothing = own.entry_count;
    sort_entries(self, &own, plan, first);
    own.sides = list_new(self, own.entry_count, 3 * sizeof *own.sides);
    bundle *made = NULL;
    if (own.entries && own.sides) {
        own.depths = own.sides + 2 * own.entry_count;
        plan_joins(self, &own, plan, to_roots);
        made = run_joins(self, &own, plan, first, to_roots);
    }
    list_free(own.entries);
    list_free(own.sides);
    return made;
}
