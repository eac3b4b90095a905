/* A scatter of single values, with no sort: the sources go by once, and each destination keeps a counter of its subtrees.
 *
 * A stage is one digit of every counter: a bucket that fills with as many nodes as the radix. Full buckets are folded
 * together as rows, and their roots go on to the next stage. */
#include "reduce/plan.h"
#include "scatter/scatter.h"
#include "system/parallel.h"

enum {
    FEWEST_SOURCES = 256,
    /* A full bucket costs a mispredicted branch, so buckets are large where all of them still stay near L1. */
    LOWEST_RADIX = 8,
    MIDDLE_RADIX = 64,
    HIGHEST_RADIX = 256,
    SMALL_STAGE_BYTES = 128 << 10,
    /* Threads share the destinations of a larger stage, or of any where 64-byte vectors pick out their own sources. Each
     * passes over the others' sources, so more would not pay. */
    L2_STAGE_BYTES = 512 << 10,
    MOST_SHARES = 4,
    /* The largest are slow to finish, so they need this many times the sources. */
    RARE_ENDING = 32,
    BATCH = 8,
    SOURCES_AHEAD = 32,
    SAMPLED_INDICES = 32
};

static_assert(MAX_TILE_BYTES * LOWEST_RADIX <= sizeof(struct tile_offsets) &&
                  SMALL_STAGE_BYTES + MAX_TILE_BYTES <= sizeof(struct tile_offsets),
              "the offsets' room holds all the buckets that the sources of a tile can fill");

struct counting {
    struct reduce_plan plan;
    int64_t radix, shares;
    int64_t fills_at, stage_bytes; /* a stage is its buckets, and then a byte for each, of how full it is */
};

static int64_t count_stages(const struct layout *layout, int64_t radix) {
    return parts_in(bit_length(layout->group.count), bit_length(radix) - 1);
}

/* How many destinations have counters that take twice the memory that a sort would. */
static int64_t most_destinations(const struct layout *layout, int64_t radix) {
    return layout->group.count /
           (count_stages(layout, radix) * radix * type_bytes(layout->task->work_type) / 16);
}

static int64_t radix_for(const struct layout *layout) {
    const int64_t extent = layout->task->extent,
                  small = SMALL_STAGE_BYTES / type_bytes(layout->task->work_type);
    if (extent <= min(small / HIGHEST_RADIX, most_destinations(layout, HIGHEST_RADIX) / RARE_ENDING))
        return HIGHEST_RADIX;
    return extent <= min(small / MIDDLE_RADIX, most_destinations(layout, MIDDLE_RADIX)) ? MIDDLE_RADIX
                                                                                        : LOWEST_RADIX;
}

/* Sorted indices need no sort either, and give long segments for vectors. */
static bool looks_sorted(const struct layout *layout) {
    const axf_operand *index = layout->task->index;
    const int64_t gap = layout->group.count / SAMPLED_INDICES,
                  stride = index->strides[layout->task->rank - 1];
    uint64_t before = 0;
    for (int64_t i = 0; i < SAMPLED_INDICES; i++) {
        /* Even gaps could all be multiples of a period of the indices. */
        const uint64_t sample =
            axf_widen(index->dtype, address_in(index, (i * gap + i * i % gap) * stride)).u64;
        if (sample < before)
            return false;
        before = sample;
    }
    return true;
}

bool has_few_destinations(const struct layout *layout) {
    const axf_task *task = layout->task;
    const int64_t sources = layout->group.count;
    return (!layout->across || layout->outputs.count < 4) &&
           combining_of(task).combiner != COMBINE_MIN_OF_NUMBERS && sources >= FEWEST_SOURCES &&
           task->extent <= INT32_MAX && task->extent <= most_destinations(layout, LOWEST_RADIX) &&
           !looks_sorted(layout);
}

#define INLINE static inline __attribute__((always_inline))

/* Buckets that got full, and whose they are. */
struct full {
    int64_t count;
    uint32_t *destinations;
    char *buckets;
};

/* The places of a batch are all taken before its values are stored. A store whose address waits for one fill would else
 * hold up the load of the next. */
INLINE void fill_batch(int64_t bytes, int64_t radix, int batch, char *buckets, uint8_t *fills,
                       const struct addressed *list, int64_t first, struct full *full) {
    int64_t places[BATCH];
#pragma GCC unroll 8
    for (int i = 0; i < batch; i++) {
        const int64_t destination = list->destinations[first + i], fill = fills[destination];
        fills[destination] = (uint8_t)((fill + 1) & (radix - 1));
        places[i] = destination * radix + fill;
    }
#pragma GCC unroll 8
    for (int i = 0; i < batch; i++) {
        char *to = buckets + places[i] * bytes;
        /* The last node goes straight to the copy: a load that spans it would wait for its store. */
        if (__builtin_expect((uint8_t)(places[i] | -radix) == UINT8_MAX, 0)) {
            char *copy = full->buckets + full->count * radix * bytes;
            to =
                (char *)memcpy(copy, to - (radix - 1) * bytes, (size_t)(radix * bytes)) + (radix - 1) * bytes;
            full->destinations[full->count++] = (uint32_t)((uint64_t)places[i] / (uint64_t)radix);
        }
        memcpy(to, list->values + (first + i) * bytes, (size_t)bytes);
    }
}

INLINE struct full fill_buckets(int64_t bytes, int64_t radix, const struct counting *job, char *buckets,
                                struct addressed list, struct full full) {
    uint8_t *const fills = (uint8_t *)buckets + job->fills_at;
    int64_t i = 0;
    for (; i + BATCH <= list.count; i += BATCH) {
        if (radix == LOWEST_RADIX && i + SOURCES_AHEAD + BATCH <= list.count) {
#pragma GCC unroll 8
            for (int k = 0; k < BATCH; k++)
                __builtin_prefetch(buckets + list.destinations[i + SOURCES_AHEAD + k] * radix * bytes, 1);
        }
        fill_batch(bytes, radix, BATCH, buckets, fills, &list, i, &full);
    }
    for (; i < list.count; i++)
        fill_batch(bytes, radix, 1, buckets, fills, &list, i, &full);
    return full;
}

static void fold_buckets(const struct reducer *reducer, const struct counting *job, const char *buckets,
                         int64_t count, char *roots) {
    fold_kernels_of(reducer->task)
        ->each_row(&(struct fold){job->plan.combining,
                                  {buckets, job->radix * job->plan.node_bytes},
                                  count,
                                  job->radix,
                                  roots,
                                  true});
}

/* Returns how many stages are in use. */
INLINE int push_sources(int64_t bytes, struct reducer *reducer, const struct counting *job,
                        struct range output, struct range own) {
    struct evaluator *evaluator = reducer->evaluator;
    const struct range sources = job->plan.layout.group;
    const int64_t capacity = tile_capacity(AXF_INT64);
    char *const spare = evaluator->spare[0].bytes;
    const struct full none = {0, (uint32_t *)(void *)evaluator->spare[2].bytes, (char *)&evaluator->offsets};
    int stages = 0;
    for (int64_t done = 0; done < sources.count; done += capacity) {
        const struct tile tile = {output, part_of(sources, done, capacity)};
        struct addressed list = {tile.columns.count, evaluate_short_indices(evaluator, &tile), NULL};
        list.values = evaluate_term(evaluator, &tile).data;
        if (job->shares > 1)
            cpu.kernels->keep(&list, bytes, (uint32_t)own.start, (uint32_t)own.count, none.destinations,
                              spare);
        for (int stage = 0; list.count > 0; stage++) {
            char *buckets = reducer->room + stage * job->stage_bytes;
            if (stage == stages) {
                memset(buckets + job->fills_at, 0, (size_t)own.count);
                stages++;
            }
            const struct full full =
                job->radix == LOWEST_RADIX   ? fill_buckets(bytes, LOWEST_RADIX, job, buckets, list, none)
                : job->radix == MIDDLE_RADIX ? fill_buckets(bytes, MIDDLE_RADIX, job, buckets, list, none)
                                             : fill_buckets(bytes, HIGHEST_RADIX, job, buckets, list, none);
            fold_buckets(reducer, job, full.buckets, full.count, spare);
            list = (struct addressed){full.count, full.destinations, spare};
        }
    }
    return stages;
}

/* The root of what a stage has left is the last node of the next. The identity behind it changes nothing. */
INLINE void finish_counters(int64_t bytes, struct reducer *reducer, const struct counting *job, int stages,
                            int64_t first, int64_t count, char *roots) {
    const axf_value identity = reducer->folding.identity;
    const int64_t radix = job->radix;
    fill_with_identity(reducer, roots, count);
    for (int stage = 0; stage < stages; stage++) {
        char *buckets = reducer->room + stage * job->stage_bytes;
        const uint8_t *fills = (uint8_t *)buckets + job->fills_at + first;
        buckets += first * radix * bytes;
        for (int64_t i = 0; i < count; i++) {
            char *bucket = buckets + i * radix * bytes;
            for (int64_t k = 0, fill = fills[i]; k < radix; k++)
                memcpy(bucket + max(k, fill) * bytes, &identity, (size_t)bytes);
            memcpy(bucket + fills[i] * bytes, roots + i * bytes, (size_t)bytes);
        }
        fold_buckets(reducer, job, buckets, count, roots);
    }
}

INLINE void scatter_share(int64_t bytes, struct reducer *reducer, const struct counting *job,
                          struct range output, struct range own) {
    const int stages = push_sources(bytes, reducer, job, output, own);
    char *roots = reducer->evaluator->spare[0].bytes;
    for (int64_t first = 0; first < own.count; first += tile_capacity(AXF_INT64)) {
        const struct range some = part_of(own, first, tile_capacity(AXF_INT64));
        finish_counters(bytes, reducer, job, stages, first, some.count, roots);
        finish_outputs(reducer, output, some, roots);
    }
}

static void scatter_shares(const void *shared, int64_t begin, int64_t end, void *scratch) {
    const struct counting *job = shared;
    const struct layout *layout = &job->plan.layout;
    struct reducer *reducer = begin_reducing(scratch, &job->plan);
    for (int64_t item = begin; item < end; item++) {
        const struct range output = part_of(layout->outputs, item / job->shares, 1);
        struct range own = layout->group;
        own.start = share_start(layout->task->extent, job->shares, item % job->shares);
        own.count = share_start(layout->task->extent, job->shares, item % job->shares + 1) - own.start;
        if (job->plan.node_bytes == 4)
            scatter_share(4, reducer, job, output, own);
        else
            scatter_share(8, reducer, job, output, own);
    }
}

axf_status scatter_to_counters(const axf_context *context, const struct layout *layout) {
    const axf_task *task = layout->task;
    const int64_t outputs = layout->outputs.count;
    const int threads = threads_for(outputs * layout->group.count, cost_of_term(task) + 32);
    struct counting job = {plan_tiles(layout), radix_for(layout)};
    const int64_t bucket_bytes = job.radix * job.plan.node_bytes;
    job.shares = min(min(MOST_SHARES, parts_in(threads, outputs)),
                     cpu.kernels->vector_bytes == MAX_VECTOR_BYTES
                         ? task->extent
                         : parts_in(task->extent * bucket_bytes, L2_STAGE_BYTES));
    job.fills_at = parts_in(task->extent, job.shares) * bucket_bytes;
    job.stage_bytes = padded_bytes(job.fills_at + parts_in(task->extent, job.shares), 1);
    job.plan.width = 1;
    job.plan.room_bytes = count_stages(layout, job.radix) * job.stage_bytes;
    return parallel_for(context, threads, outputs * job.shares, reducer_bytes(&job.plan), scatter_shares,
                        &job);
}
