#include "partial/part_set.h"

#include <stdlib.h>

/* ---- The trie ------------------------------------------------------------------------------------------ */

part_set *part_set_retain(part_set *shared) {
    if (shared)
        atomic_fetch_add_explicit(&shared->references, 1, memory_order_relaxed);
    return shared;
}

void part_set_release(part_set *shared) {
    if (!shared || atomic_fetch_sub_explicit(&shared->references, 1, memory_order_acq_rel) != 1)
        return;
    if (shared->count == 1)
        part_release(shared->first);
    part_set_release(shared->halves[0]);
    part_set_release(shared->halves[1]);
    free(shared);
}

static part_set *new_node(call *self, const form *own) {
    part_set *fresh = call_ok(self) ? malloc(sizeof *fresh + (size_t)own->rank * sizeof(range)) : NULL;
    if (!fresh)
        call_refuse(self, AXF_ERROR_MEMORY, "out of memory for a list of pieces");
    return fresh;
}

static volume runs_of(const form *own, const range *box) {
    return (volume)(uint64_t)box_groups(own, box) *
           (uint64_t)(form_is_ordered(own) ? box_runs(own, box).count : 1);
}

part_set *part_set_of(call *self, const form *own, part *only) {
    part_set *leaf = new_node(self, own);
    if (!leaf)
        return NULL;
    *leaf = (part_set){.covered = box_volume(own, only->box),
                       .runs = runs_of(own, only->box),
                       .references = 1,
                       .first = part_retain(only),
                       .last = only,
                       .count = 1,
                       .bytes = only->bytes,
                       .has_boxes = !box_is_rows(own, only->box)};
    box_copy(leaf->bounds, own, only->box);
    return leaf;
}

/* Takes both halves over. Either may be empty. */
static part_set *branch(call *self, const form *own, part_set *low, part_set *high) {
    if (!low || !high)
        return low ? low : high;
    part_set *both = new_node(self, own);
    if (!both) {
        part_set_release(low);
        return high;
    }
    *both = (part_set){.covered = low->covered + high->covered,
                       .runs = low->runs + high->runs,
                       .references = 1,
                       .first = low->first,
                       .last = high->last,
                       .halves = {low, high},
                       .count = low->count + high->count,
                       .bytes = low->bytes + high->bytes,
                       .has_boxes = low->has_boxes || high->has_boxes};
    for (int64_t axis = 0; axis < own->rank; axis++) {
        range a = low->bounds[axis];
        range b = high->bounds[axis];
        both->bounds[axis] = (range){a.start < b.start ? a.start : b.start, a.end > b.end ? a.end : b.end};
    }
    return both;
}

/* The highest bit in which they differ, or -1. */
static int parting_bit(volume a, volume b) {
    uint64_t high = (uint64_t)((a ^ b) >> 64);
    return a == b ? -1 : high ? 127 - __builtin_clzll(high) : 63 - __builtin_clzll((uint64_t)(a ^ b));
}

/* The set with `leaf`, which it takes over and which may be empty, in place of any part with that corner. */
static part_set *replaced(call *self, const form *own, part_set *set, volume corner, part_set *leaf) {
    if (!set)
        return leaf;
    volume lowest = set->first->corner;
    int bit = parting_bit(lowest, set->last->corner);
    if (parting_bit(lowest, corner) > bit)
        return corner < lowest ? branch(self, own, leaf, part_set_retain(set))
                               : branch(self, own, part_set_retain(set), leaf);
    if (bit < 0)
        return leaf;
    int side = (int)(corner >> bit & 1);
    part_set *halves[2];
    halves[side] = replaced(self, own, set->halves[side], corner, leaf);
    halves[!side] = part_set_retain(set->halves[!side]);
    return branch(self, own, halves[0], halves[1]);
}

static void replace(call *self, const form *own, part_set **set, volume corner, part_set *leaf) {
    part_set *edited = replaced(self, own, *set, corner, leaf);
    part_set_release(*set);
    *set = edited;
}

part *part_set_after(const part_set *set, const part *one) {
    if (!set || set->last->corner <= one->corner)
        return NULL;
    while (set->first->corner <= one->corner)
        set = set->halves[set->halves[0]->last->corner <= one->corner];
    return set->first;
}

/* The first part that overlaps the box, or NULL. */
static part *find(const form *own, const part_set *set, const range *box) {
    if (!set || !boxes_overlap(own, set->bounds, box))
        return NULL;
    part *found = set->count == 1 ? set->first : find(own, set->halves[0], box);
    return found ? found : find(own, set->halves[1], box);
}

/* ---- Adding -------------------------------------------------------------------------------------------- */

static bool check_apart(call *self, const form *own, const part_set *set, const part *added) {
    const part *other = find(own, set, added->box);
    if (!other)
        return call_ok(self);
    range both[AXF_MAX_RANK];
    box_intersect(both, own, other->box, added->box);
    return call_refuse(self, AXF_ERROR_INDEX, "the pieces overlap in %s", box_text(own, both).text);
}

void part_set_insert(call *self, const form *own, part_set **set, part *added) {
    if (check_apart(self, own, *set, added))
        replace(self, own, set, added->corner, part_set_of(self, own, added));
}

/* The part that shares a whole face with the box, before or after it along the axis. */
static const part *neighbour(const form *own, const part_set *set, const range *box, int axis, bool after) {
    range face[AXF_MAX_RANK];
    box_copy(face, own, box);
    face[axis].start = after ? box[axis].end : box[axis].start - 1;
    face[axis].end = face[axis].start + 1;
    const part *other = find(own, set, face);
    if (!other)
        return NULL;
    face[axis] = other->box[axis];
    return memcmp(face, other->box, (size_t)own->rank * sizeof *face) == 0 ? other : NULL;
}

/* Subtrees meet only along the cut axis. To join along another would save no state, and on a grid it would make boxes
 * that no longer fit their neighbours. */
static const part *partner(const form *own, const part_set *set, const range *box, int *axis) {
    int cut = box_cut_axis(own, box);
    for (*axis = cut; *axis >= (form_is_ordered(own) ? cut : 0); --*axis)
        for (int side = 0; side < 2 && has_axis(own->group, *axis); side++) {
            const part *other = neighbour(own, set, box, *axis, side);
            if (other)
                return other;
        }
    return NULL;
}

static void add(call *self, const form *own, part_set **set, part *added) {
    if (!check_apart(self, own, *set, added))
        return;
    part *whole = part_retain(added);
    int axis = 0;
    for (const part *other; whole && (other = partner(own, *set, whole->box, &axis));) {
        bool is_before = other->corner < whole->corner;
        part *larger = part_join(self, own, is_before ? other : whole, is_before ? whole : other, axis);
        part_release(whole);
        whole = larger;
        replace(self, own, set, other->corner, NULL);
    }
    if (whole)
        replace(self, own, set, whole->corner, part_set_of(self, own, whole));
    part_release(whole);
}

/* Short of whole rows it must save a third, so that the copying is paid for by what it saves. */
bool part_set_can_collapse(const form *own, const part_set *set) {
    return part_set_count(set) > 1 && set->covered == box_volume(own, set->bounds) &&
           (box_is_rows(own, set->bounds) || 3 * runs_of(own, set->bounds) <= 2 * set->runs);
}

static void collapse(call *self, const form *own, part_set **set) {
    const part **sources = (const part **)malloc((*set)->count * sizeof(const part *));
    if (!sources) {
        call_refuse(self, AXF_ERROR_MEMORY, "out of memory for a list of %zu boxes", (*set)->count);
        return;
    }
    size_t count = 0;
    for (const part *each = (*set)->first; each; each = part_set_after(*set, each))
        sources[count++] = each;
    part *whole = part_assemble(self, own, (*set)->bounds, sources, count);
    free((void *)sources);
    part_set_release(*set);
    *set = whole ? part_set_of(self, own, whole) : NULL;
    part_release(whole);
}

void part_set_add_all(call *self, const form *own, part_set **set, part_set *other) {
    part_set *smaller = part_set_retain(other);
    if (part_set_count(other) > part_set_count(*set)) {
        smaller = *set;
        *set = other;
    }
    for (part *each = part_set_first(smaller); each && call_ok(self); each = part_set_after(smaller, each))
        add(self, own, set, each);
    part_set_release(smaller);
    if (call_ok(self) && part_set_can_collapse(own, *set))
        collapse(self, own, set);
}

/* ---- Gaps ---------------------------------------------------------------------------------------------- */

static volume covered_in(const form *own, const part_set *set, const range *box) {
    if (!set || !boxes_overlap(own, set->bounds, box))
        return 0;
    range both[AXF_MAX_RANK];
    box_intersect(both, own, set->bounds, box);
    if (set->count == 1 || box_volume(own, both) == box_volume(own, set->bounds))
        return set->count == 1 ? box_volume(own, both) : set->covered;
    return covered_in(own, set->halves[0], box) + covered_in(own, set->halves[1], box);
}

/* Bisects down to the first element that is missing, and grows a box from there, along the last axis first. */
void part_set_find_gap(const form *own, const part_set *set, range *box) {
    range limits[AXF_MAX_RANK];
    box_copy(limits, own, box);
    for (int64_t axis = 0; axis < own->rank; axis++)
        while (range_length(box[axis]) > 1) {
            int64_t end = box[axis].end;
            box[axis].end -= range_length(box[axis]) / 2;
            if (covered_in(own, set, box) == box_volume(own, box))
                box[axis] = (range){box[axis].end, end};
        }
    for (int64_t axis = own->rank - 1; axis >= 0; axis--) {
        box[axis].end = limits[axis].end;
        for (const part *inside; (inside = find(own, set, box));)
            box[axis].end = inside->box[axis].start;
    }
}
