/* Plain values whose runs are so short that a vector holds several groups'. Call the runs that all groups have at one
 * index a layer. A power of two of layers holds, for each group, as many whole subtrees as a run has elements. So
 * folding them gives one layer of nodes, where they lie, and that can be repeated.
 *
 *     | a0 a1 a2 | b0 b1 b2 |  +  | a3 a4 a5 | b3 b4 b5 |  =  | a0+a1  a2+a3  a4+a5 | b0+b1  b2+b3  b4+b5 | */
#include "reduce/in_place.h"
#include "reduce/plan.h"
#include "reduce/reduce.h"
#include "system/parallel.h"

enum {
    LAYER_BYTES = 16384, /* of a block of outputs, and the aim for a band of layers */
    LATER_RUN_BYTES = 4096,
    SMALLEST_STACK_BYTES = 256,
    FEWEST_LAYERS = 16,
    MOST_LAYERS = 1024,
    /* So many layers, or more, become one, which leaves nodes of under 1% of the input. */
    LAYERS_FOR_A_NODE = 256
};

struct layering {
    const struct layout *layout;
    struct range layers;
    struct range runs;      /* of a layer */
    int64_t run, run_bytes; /* the rows of a run, and its size */
    int64_t row;            /* how many outputs share a run */
    const struct reduce_plan *plan;
    int64_t band, chunk; /* layers that are folded at once, and in two such rounds */
    int64_t width, blocks, chunks;
    char *nodes;
};

struct room {
    int64_t layers[MOST_LAYERS];
    _Alignas(64) char bands[FEWEST_LAYERS * LAYER_BYTES + MAX_VECTOR_BYTES];
    _Alignas(64) char last[LAYER_BYTES + MAX_VECTOR_BYTES];
};

/* Where the last axis of the outputs is the fastest in memory, a run is rows of it. */
static struct layering find_runs(const struct layout *layout) {
    const axf_task *task = layout->task;
    const int32_t outer = layout->outputs.end_dimension, last = task->rank - 1;
    const int64_t row = layout->across ? task->shape[outer - 1] : 1;
    return (struct layering){layout,
                             whole_range(task->shape, outer, last),
                             whole_range(task->shape, 0, outer - layout->across),
                             task->shape[last],
                             task->shape[last] * row * layout->element_bytes,
                             row};
}

static struct place place_runs(const struct layering *job, struct range runs) {
    return place_range(job->layout->task->shape, job->layout->task->x->strides, runs);
}

/* Neighbouring runs must touch, and fill half a vector unless they are all there are. */
bool has_runs_within_a_vector(const struct layout *layout) {
    const axf_task *task = layout->task;
    if (!layout->is_plain || !layout->is_dense || (task->group_rank < 2 && !layout->across) ||
        has_close_runs(layout) || !folds_values(task) || !fold_kernels_of(task)->each_tiny_run ||
        layout->outputs.count * layout->group.count < FEW_ELEMENTS)
        return false;
    const struct layering job = find_runs(layout);
    const struct place place = place_runs(&job, job.runs);
    const int64_t vector_bytes = cpu.kernels->vector_bytes;
    if (task->group_rank == 1 && 4 * job.run_bytes > vector_bytes)
        return false;
    /* Each stretch of touching runs takes a call of the kernel. */
    if (place.run < job.runs.count && place.run * job.run_bytes * job.layers.count < SMALLEST_STACK_BYTES)
        return false;
    return job.run > 1 && place.run * job.row > 1 && job.run_bytes <= vector_bytes &&
           task->x->strides[task->rank - 1] == job.row && layout->group.count == job.layers.count * job.run &&
           (place.run == 1 || place.stride == job.run * job.row) &&
           (place.run == job.runs.count || 2 * place.run * job.run_bytes >= vector_bytes);
}

/* Some layers of a block of runs: in x, or else at `nodes` with no gaps. The room has the layers' offsets. */
struct stack {
    const char *nodes;
    struct range runs;
    int64_t count, ahead;
};

/* Folds a stack as `band` layers into a layer of nodes; or where `band` is 0, into one root for each output. */
static void fold_stack(const struct layering *job, struct room *room, struct stack stack, int64_t band,
                       char *result) {
    const axf_task *task = job->layout->task;
    struct layers layers = {job->plan->combining,
                            stack.nodes,
                            room->layers,
                            stack.count,
                            band ? band : power_of_two_within(2 * stack.count - 1),
                            stack.runs.count,
                            job->run,
                            job->row,
                            !band,
                            stack.ahead,
                            NULL};
    for (int64_t done = 0; done < stack.runs.count; done += layers.runs) {
        if (!stack.nodes) {
            const struct place place = place_runs(job, part_of(stack.runs, done, stack.runs.count));
            layers.data = address_in(task->x, place.offset);
            layers.runs = place.head;
        }
        layers.result = result + done * (band ? job->run_bytes : job->run_bytes / job->run);
        fold_kernels_of(task)->each_tiny_run(&layers);
    }
}

/* Leaves a layer of nodes, or if the chunk is the whole group the roots, in the room's `last`. */
static void fold_chunk(const struct layering *job, struct room *room, struct range runs,
                       struct range layers) {
    const axf_task *task = job->layout->task;
    const int64_t bands = parts_in(layers.count, job->band), bytes = job->layout->element_bytes;
    const int64_t layer_bytes = runs.count * job->run_bytes;
    const bool is_whole = job->chunks == 1, is_one_round = job->chunk == job->band;
    /* Too many streams are read for the CPU to follow: prefetch the next band, or with only one later runs. */
    const int64_t next_band = job->band * task->x->strides[task->rank - 2] * bytes;
    const int64_t ahead = job->layers.count >= 4 * job->band ? next_band : LATER_RUN_BYTES;
    for (int64_t number = 0; number < bands; number++) {
        struct range band = part_of(layers, number * job->band, job->band);
        list_offsets(task->shape, task->x->strides, band, bytes, room->layers);
        fold_stack(job, room, (struct stack){NULL, runs, band.count, ahead},
                   is_whole && is_one_round ? 0 : job->band,
                   is_one_round ? room->last : room->bands + number * layer_bytes);
    }
    if (is_one_round)
        return;
    for (int64_t i = 0; i < bands; i++)
        room->layers[i] = i * layer_bytes;
    fold_stack(job, room, (struct stack){room->bands, runs, bands, 0}, is_whole ? 0 : FEWEST_LAYERS,
               room->last);
}

static void fold_items(const void *shared, int64_t begin, int64_t end, void *scratch) {
    const struct layering *job = shared;
    struct reducer *reducer = begin_reducing(scratch, job->plan);
    struct room *room = (struct room *)(void *)reducer->room;
    for (int64_t item = begin; item < end; item++) {
        const int64_t chunk = item / job->blocks;
        struct range runs = part_of(job->runs, item % job->blocks * job->width, job->width);
        fold_chunk(job, room, runs, part_of(job->layers, chunk * job->chunk, job->chunk));
        if (job->chunks == 1)
            finish_outputs(reducer, ONE_ELEMENT,
                           part_of(job->layout->outputs, runs.start * job->row, runs.count * job->row),
                           room->last);
        for (int64_t i = 0; job->chunks > 1 && i < runs.count; i++)
            memcpy(job->nodes + ((runs.start + i) * job->chunks + chunk) * job->run_bytes,
                   room->last + i * job->run_bytes, (size_t)job->run_bytes);
    }
}

axf_status reduce_short_runs(const axf_context *context, const struct layout *layout) {
    struct reduce_plan plan = plan_tiles(layout);
    plan.width = 1;
    plan.room_bytes = sizeof(struct room);
    struct layering job = find_runs(layout);
    const int64_t runs = job.runs.count;
    const int threads = threads_for(layout->outputs.count * layout->group.count, 3 * layout->element_bytes);
    job.plan = &plan;
    job.band = power_of_two_within(
        min(MOST_LAYERS, max(FEWEST_LAYERS, LAYER_BYTES / (place_runs(&job, job.runs).run * job.run_bytes))));
    job.chunk = job.band >= min(LAYERS_FOR_A_NODE, job.layers.count) ? job.band : job.band * FEWEST_LAYERS;
    job.chunks = parts_in(job.layers.count, job.chunk);
    job.blocks = max(parts_in(runs, LAYER_BYTES / job.run_bytes), parts_in(threads, job.chunks));
    job.width = parts_in(runs, job.blocks);
    job.blocks = parts_in(runs, job.width);

    const uint64_t node_bytes = job.chunks > 1 ? (uint64_t)(runs * job.chunks * job.run_bytes) : 0;
    job.nodes = node_bytes ? context->host->acquire_scratch(context, node_bytes) : NULL;
    if (node_bytes && !job.nodes)
        return AXF_ERROR_MEMORY;
    axf_status status =
        parallel_for(context, threads, job.blocks * job.chunks, reducer_bytes(&plan), fold_items, &job);
    if (status == AXF_OK && job.nodes)
        status = reduce_nodes(context, layout, job.nodes, job.chunks * job.run, job.row);
    if (job.nodes)
        context->host->release_scratch(context, job.nodes, node_bytes);
    return status;
}
