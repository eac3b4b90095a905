/* Sums with no more sources than destinations, as in the gradient of max pooling. Up to three values add as the tree
 * would in the order that they come, so one pass does nearly all, with no sort. The sources of a destination that got
 * more are then linked in a list, and added again. */
#include "reduce/plan.h"
#include "scatter/scatter.h"
#include "system/parallel.h"

enum {
    FEWEST_SOURCES = 16,
    /* A sort keeps all threads busy, but takes about this many times the work. */
    COST_OF_SORTING = 4,
    /* What a destination's count says. */
    CROWDED = 4,
    LINKED
};

static int threads_to_scatter(const struct layout *layout) {
    return threads_for(layout->outputs.count, 32 * layout->group.count + 8 * layout->task->extent);
}

/* A thread takes whole outputs. Those that share their indices would share one sort. */
bool has_sparse_sums(const struct layout *layout) {
    const axf_task *task = layout->task;
    const int32_t outer = task->rank - 2;
    return task->fold == AXF_FOLD_SUM && axf_is_float(task->work_type) && !layout->across &&
           (task->index->strides[outer] != 0 || task->shape[outer] == 1) &&
           layout->group.count >= FEWEST_SOURCES && layout->group.count <= task->extent &&
           task->extent <= INT32_MAX && COST_OF_SORTING * layout->outputs.count >= threads_to_scatter(layout);
}

struct source_note {
    union {
        float f32;
        double f64;
    } value;
    int32_t destination, next;
};

struct room {
    struct source_note *notes;
    char *sums;
    uint8_t *counts;
};

static int64_t notes_bytes(const struct layout *layout) {
    return padded_bytes(layout->group.count, sizeof(struct source_note));
}

#define INLINE static inline __attribute__((always_inline))

INLINE void add_in_turn(size_t bytes, struct evaluator *evaluator, struct tile all, struct room room) {
    for (int64_t done = 0; done < all.columns.count; done += tile_capacity(AXF_INT64)) {
        const struct tile tile = {all.rows, part_of(all.columns, done, tile_capacity(AXF_INT64))};
        const int64_t *destinations = evaluate_indices(evaluator, &tile);
        const char *values = evaluate_term(evaluator, &tile).data;
        for (int64_t i = 0, count = tile.columns.count; i < count; i++) {
            const int64_t destination = destinations[i];
            struct source_note *note = &room.notes[done + i];
            note->destination = (int32_t)destination;
            if (bytes == 4)
                ((float *)(void *)room.sums)[destination] += note->value.f32 =
                    ((const float *)(const void *)values)[i];
            else
                ((double *)(void *)room.sums)[destination] += note->value.f64 =
                    ((const double *)(const void *)values)[i];
            room.counts[destination] = (uint8_t)min(room.counts[destination] + 1, CROWDED);
        }
    }
}

/* The tree of the list that starts at `first`. */
INLINE void add_list(size_t bytes, const struct source_note *notes, int32_t first, char *sum) {
    struct source_note waiting[32];
    waiting[0] = notes[first];
    int count = 0;
    for (int32_t at = first, number = 0; at >= 0; at = notes[at].next, number++) {
        struct source_note own = notes[at];
        for (int32_t bits = number; count > 0 && (bits & 1 || own.next < 0); bits >>= 1)
            if (bytes == 4)
                own.value.f32 += waiting[--count].value.f32;
            else
                own.value.f64 += waiting[--count].value.f64;
        waiting[count++] = own;
    }
    /* A sum that is zero is +0. */
    if (bytes == 4)
        *(float *)(void *)sum = waiting[0].value.f32 + 0;
    else
        *(double *)(void *)sum = waiting[0].value.f64 + 0;
}

/* Until it is added, a list's first source stands in the place of its sum. */
INLINE void add_crowded_again(size_t bytes, int64_t sources, struct room room) {
    int32_t count = 0;
    for (int64_t i = 0; i < sources; i++) {
        const bool is_crowded = room.counts[room.notes[i].destination] == CROWDED;
        room.notes[count] = room.notes[i];
        count += is_crowded;
    }
    for (int32_t at = count - 1; at >= 0; at--) {
        struct source_note *note = &room.notes[at];
        char *first = room.sums + (size_t)note->destination * bytes;
        memcpy(&note->next, first, sizeof at);
        note->next = room.counts[note->destination] == LINKED ? note->next : -1;
        room.counts[note->destination] = LINKED;
        memcpy(first, &at, sizeof at);
    }
    for (int32_t at = 0; at < count; at++) {
        const int32_t destination = room.notes[at].destination;
        if (room.counts[destination] == LINKED)
            add_list(bytes, room.notes, at, room.sums + (size_t)destination * bytes);
        room.counts[destination] = CROWDED;
    }
}

INLINE void scatter_output(size_t bytes, struct reducer *reducer, struct range output) {
    const struct layout *layout = &reducer->plan->layout;
    struct range destinations = layout->group;
    destinations.count = layout->task->extent;
    struct room room = {(struct source_note *)(void *)reducer->room, reducer->room + notes_bytes(layout)};
    room.counts = (uint8_t *)room.sums + (size_t)destinations.count * bytes;
    memset(room.sums, 0, (size_t)destinations.count * (bytes + 1));
    add_in_turn(bytes, reducer->evaluator, (struct tile){output, layout->group}, room);
    if (memchr(room.counts, CROWDED, (size_t)destinations.count))
        add_crowded_again(bytes, layout->group.count, room);
    finish_outputs(reducer, output, destinations, room.sums);
}

static void scatter_outputs(const void *shared, int64_t begin, int64_t end, void *scratch) {
    const struct reduce_plan *plan = shared;
    struct reducer *reducer = begin_reducing(scratch, plan);
    for (int64_t output = begin; output < end; output++)
        if (plan->node_bytes == 4)
            scatter_output(4, reducer, part_of(plan->layout.outputs, output, 1));
        else
            scatter_output(8, reducer, part_of(plan->layout.outputs, output, 1));
}

axf_status scatter_sparse(const axf_context *context, const struct layout *layout) {
    struct reduce_plan plan = plan_tiles(layout);
    plan.width = 1;
    plan.room_bytes = notes_bytes(layout) + layout->task->extent * (plan.node_bytes + 1) + MAX_VECTOR_BYTES;
    return parallel_for(context, threads_to_scatter(layout), layout->outputs.count, reducer_bytes(&plan),
                        scatter_outputs, &plan);
}
