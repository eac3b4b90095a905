#include "reduce/pieces.h"

#include "reduce/transposed_out.h"

enum {
    /* With this many items each, no thread has much more to do than another. */
    MOST_ITEMS_FOR_EACH_THREAD = 16,
    /* But each should read this much, down to so few. */
    ITEM_BYTES = 256 << 10,
    FEWEST_ITEMS_FOR_EACH_THREAD = 4,
    /* A piece reads this many bytes for each byte of its nodes, which so take under 1% of the input. */
    INPUT_FOR_EACH_NODE_BYTE = 256,
    /* Blocks that split a run start at a multiple of this. */
    BLOCK_ALIGNMENT = 16
};

static struct tiling cut_into_blocks(const struct reduce_plan *plan) {
    struct tile runs = {ONE_ELEMENT, plan->layout.outputs};
    runs.columns.count = plan->layout.run;
    runs.rows.count = plan->layout.outputs.count / plan->layout.run;
    if (plan->layout.run <= plan->width)
        return cover_with_tiles(runs, plan->layout.run, plan->width);
    int64_t even = parts_in(plan->layout.run, parts_in(plan->layout.run, plan->width));
    even = min(plan->width, parts_in(even, BLOCK_ALIGNMENT) * BLOCK_ALIGNMENT);
    return cover_with_tiles(runs, even, even);
}

struct range block_number(const struct pieces *pieces, int64_t number) {
    struct tile block = tile_number(&pieces->blocks, number);
    const struct reduce_plan *plan = pieces->plan;
    return part_of(plan->layout.outputs, block.rows.start * plan->layout.run + block.columns.start,
                   tile_size(&block));
}

struct pieces cut_into_pieces(struct reduce_plan *plan, int threads) {
    const int64_t outputs = plan->layout.outputs.count, group = plan->layout.group.count;
    const int64_t enough = max(FEWEST_ITEMS_FOR_EACH_THREAD * threads,
                               min(MOST_ITEMS_FOR_EACH_THREAD * threads, outputs * group / (ITEM_BYTES / 4)));
    struct pieces pieces = {.plan = plan, .length = group, .count = 1};
    if (threads > 1) {
        /* Across a leading axis, a narrower block would break up the runs of memory. */
        int64_t narrowest = max(plan->layout.across ? plan->layout.run : 1, plan->fewest_outputs);
        plan->width = min(plan->width, max(narrowest, outputs / enough));
        int64_t blocks = cut_into_blocks(plan).count;
        int64_t shortest = max(INPUT_FOR_EACH_NODE_BYTE * plan->node_bytes / plan->layout.element_bytes, 1);
        int64_t length = power_of_two_within(max(group / parts_in(enough, blocks), shortest));
        bool is_even = blocks >= enough || (blocks % threads == 0 && outputs % blocks == 0);
        if (!is_even && plan->kind->join && length * threads * 2 <= group * blocks && length < group) {
            pieces.length = length;
            pieces.count = parts_in(group, length);
        } else if (!is_even) {
            plan->width = min(plan->width, parts_in(outputs, parts_in(blocks, threads) * threads));
        }
    }
    pieces.blocks = cut_into_blocks(plan);
    return pieces;
}

static int64_t piece_pitch(const struct pieces *pieces) {
    return pieces->plan->layout.outputs.count * pieces->plan->node_bytes;
}

uint64_t piece_bytes(const struct pieces *pieces) {
    return pieces->count == 1 ? 0 : (uint64_t)(pieces->count * piece_pitch(pieces));
}

/* A last piece may be short. Taking each block's pieces in turn spreads those over the threads. */
static void fold_items(const void *shared, int64_t begin, int64_t end, void *scratch) {
    const struct pieces *pieces = shared;
    const struct reduce_plan *plan = pieces->plan;
    struct reducer *reducer = begin_reducing(scratch, plan);
    for (int64_t item = begin; item < end; item++) {
        int64_t piece = item % pieces->count;
        struct range outputs = block_number(pieces, item / pieces->count);
        const char *nodes = fold_groups(reducer, outputs,
                                        part_of(plan->layout.group, piece * pieces->length, pieces->length));
        memcpy(pieces->nodes + piece * piece_pitch(pieces) + outputs.start * plan->node_bytes, nodes,
               (size_t)(outputs.count * plan->node_bytes));
    }
}

void fold_pieces(const struct team *team, struct pieces *pieces, int64_t count) {
    pieces->nodes = team->shared;
    struct pieces first = *pieces;
    first.count = count;
    share_items(team, count * pieces->blocks.count, fold_items, &first);
}

const char *join_pieces_of(struct reducer *reducer, const struct pieces *pieces, struct range outputs,
                           int64_t first, int64_t count) {
    const char *nodes =
        pieces->nodes + first * piece_pitch(pieces) + outputs.start * pieces->plan->node_bytes;
    return fold_nodes(reducer, nodes, piece_pitch(pieces), count, outputs.count);
}

static void finish_blocks(const void *shared, int64_t begin, int64_t end, void *scratch) {
    const struct pieces *job = shared;
    struct reducer *reducer = begin_reducing(scratch, job->plan);
    for (int64_t block = begin; block < end; block++) {
        const struct range outputs = block_number(job, block);
        finish_outputs(reducer, ONE_ELEMENT, outputs,
                       job->count == 1 ? fold_groups(reducer, outputs, job->plan->layout.group)
                                       : join_pieces_of(reducer, job, outputs, 0, job->count));
    }
}

axf_status run_plan(const axf_context *context, struct reduce_plan *plan) {
    const struct layout *layout = &plan->layout;
    /* Writing an output costs about as much as reading its node twice. */
    const int threads = threads_for(layout->outputs.count,
                                    layout->group.count * (cost_of_term(layout->task) + plan->extra_cost) +
                                        2 * plan->node_bytes);
    if (has_transposed_out(plan))
        return fold_and_transpose(context, plan, threads);
    struct pieces job = cut_into_pieces(plan, threads);
    struct team team;
    const axf_status status = begin_team(&team, context, threads, reducer_bytes(plan), piece_bytes(&job));
    if (status != AXF_OK)
        return status;
    if (job.count > 1)
        fold_pieces(&team, &job, job.count);
    /* The nodes of the pieces are too few to wake the threads for. */
    if (job.count > 1 && threads_for(job.count, piece_pitch(&job)) == 1)
        finish_blocks(&job, 0, job.blocks.count, team.scratch);
    else
        share_items(&team, job.blocks.count, finish_blocks, &job);
    end_team(&team);
    return AXF_OK;
}
