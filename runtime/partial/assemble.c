/* One part from any parts that fill its box. Its groups are divided into cells, each of which a source has either
 * all of or none of. */
#include "partial/part.h"

#include <stdlib.h>

/* A source's runs that are still to come, and the slot of the next one's first subtree. */
typedef struct queue {
    run_cursor runs;
    int64_t slot;
} queue;

typedef struct assembly {
    call *call;
    const form *form;
    const part *target;
    queue *heap; /* room for each source */
} assembly;

typedef struct cell {
    range box[AXF_MAX_RANK];
    const part **sources;
    size_t count;
} cell;

static int64_t depth_of(const part *of, int number) {
    int64_t depth = 0;
    for (int at = 0; at < of->counts[number]; at++)
        depth += of->blocks[number][at].depth;
    return depth;
}

static axf_tensor *view_in(const assembly *self, const cell *groups, const part *of, const block *one) {
    return states_view(self->call, self->form, one->states, one->depth, of->box, groups->box);
}

/* Copies the sources' states one after another into `pool`. */
static void stack_up(const assembly *self, const cell *groups, int number, const axf_tensor *pool) {
    int64_t slot = 0;
    for (size_t at = 0; at < groups->count && call_ok(self->call); at++) {
        const part *from = groups->sources[at];
        axf_scope *views = axf_scope_begin();
        for (const block *each = from->blocks[number]; each < from->blocks[number] + from->counts[number];
             slot += each++->depth)
            states_copy(self->call, states_slice(self->call, pool, slot, each->depth),
                        view_in(self, groups, from, each));
        axf_scope_end(views);
    }
}

static void sift_down(queue *heap, size_t count, size_t at) {
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1].runs.start < heap[child].runs.start;
        if (heap[at].runs.start < heap[child].runs.start)
            return;
        queue moved = heap[at];
        heap[at] = heap[child];
        heap[child] = moved;
    }
}

static void add_in_order(const assembly *self, const cell *groups, int number, forest *trees) {
    queue *heap = self->heap;
    size_t count = groups->count;
    int64_t slot = 0;
    for (size_t at = 0; at < count; slot += depth_of(groups->sources[at++], number))
        heap[at] = (queue){box_runs(self->form, groups->sources[at]->box), slot};
    for (size_t at = count / 2; at-- > 0;)
        sift_down(heap, count, at);
    while (count > 0) {
        run_cursor *runs = &heap->runs;
        heap->slot = forest_add(trees, runs->start, runs->start + runs->length, TREE_LEVELS, heap->slot);
        run_cursor_next(runs);
        if (runs->at == runs->count)
            *heap = heap[--count];
        sift_down(heap, count, 0);
    }
}

static void fill_channel(const assembly *self, const cell *groups, const channel *by, int number) {
    const block *blocks = self->target->blocks[number];
    int64_t roots = depth_of(self->target, number);
    int64_t slots = 0;
    for (size_t at = 0; at < groups->count; at++)
        slots += depth_of(groups->sources[at], number);
    if (!by->ordered) {
        axf_tensor *pool = states_new(self->call, self->form, groups->box, by->state, slots);
        stack_up(self, groups, number, pool);
        states_merge(self->call, by,
                     states_view(self->call, self->form, blocks->states, 0, self->target->box, groups->box),
                     pool);
        axf_free(pool);
        return;
    }
    forest trees;
    if (!forest_begin(self->call, &trees, self->form, groups->box, by->state, slots, slots - roots, roots))
        return;
    stack_up(self, groups, number, trees.pool);
    add_in_order(self, groups, number, &trees);
    forest_join(self->call, &trees, by);
    for (int64_t first = 0; first < roots; first += blocks++->depth)
        forest_take(self->call, &trees, first, view_in(self, groups, self->target, blocks));
}

/* The edge of a source that is inside the cell and nearest to its middle, or 0 if there is none. */
static int64_t find_edge(const cell *groups, int64_t axis) {
    range along = groups->box[axis];
    int64_t middle = along.start + range_length(along) / 2;
    int64_t best = 0;
    for (size_t at = 0; at < 2 * groups->count; at++) {
        range own = groups->sources[at / 2]->box[axis];
        int64_t edge = at % 2 ? own.end : own.start;
        if (edge > along.start && edge < along.end && (!best || llabs(edge - middle) < llabs(best - middle)))
            best = edge;
    }
    return best;
}

/* Moves the sources that reach into the narrower cell to the front. */
static cell narrowed(const form *own, const cell *groups, int64_t axis, range along) {
    cell half = {.sources = groups->sources};
    box_copy(half.box, own, groups->box);
    half.box[axis] = along;
    for (size_t at = 0; at < groups->count; at++) {
        const part *each = groups->sources[at];
        if (boxes_overlap(own, each->box, half.box)) {
            half.sources[at] = half.sources[half.count];
            half.sources[half.count++] = each;
        }
    }
    return half;
}

static void fill(const assembly *self, const cell *groups) {
    const form *own = self->form;
    for (int64_t axis = 0; axis < own->rank; axis++) {
        int64_t edge = has_axis(own->group, axis) ? 0 : find_edge(groups, axis);
        if (edge == 0)
            continue;
        const range halves[] = {{groups->box[axis].start, edge}, {edge, groups->box[axis].end}};
        for (int side = 0; side < 2 && call_ok(self->call); side++) {
            cell half = narrowed(own, groups, axis, halves[side]);
            fill(self, &half);
        }
        return;
    }
    channel channels[MOST_CHANNELS];
    for (int number = 0, count = form_channels(own, channels); number < count; number++) {
        axf_scope *temporaries = axf_scope_begin();
        fill_channel(self, groups, &channels[number], number);
        axf_scope_end(temporaries);
    }
}

part *part_assemble(call *self, const form *own, const range *box, const part **sources, size_t count) {
    part *target = part_new(self, own, box);
    queue *heap = target && part_make_room(self, own, target) ? malloc(count * sizeof *heap) : NULL;
    cell all = {.sources = sources, .count = count};
    box_copy(all.box, own, box);
    if (heap)
        fill(&(assembly){self, own, target, heap}, &all);
    else
        call_refuse(self, AXF_ERROR_MEMORY, "out of memory for a list of %zu boxes", count);
    free(heap);
    if (call_ok(self))
        return target;
    part_release(target);
    return NULL;
}
