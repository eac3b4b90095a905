/* The nodes of a fold's tree: leaves, blocks of them, a counter that joins blocks, and the finished result. */
#include "device/term.cl"

/* Where a fold's node is one number, it is kept as one, which vectorises and takes less local memory. */
#ifdef NODE_FIELD
typedef NODE_TYPE node;

INLINE node node_of(axf_pair pair) {
    return pair.value.NODE_FIELD;
}

INLINE axf_pair pair_of(node number) {
    axf_pair pair = {{0}, 0};
    pair.value.NODE_FIELD = number;
    return pair;
}
#else
typedef axf_pair node;
#define node_of(pair) (pair)
#define pair_of(node) (node)
#endif

INLINE axf_folding folding_of(const task *task) {
    const axf_folding folding = {TRAIT(fold), TRAIT(work_type), TRAIT(fold_type), TRAIT(flags),
                                 task->frame->identity};
    return folding;
}

SHARED_CODE node combine(const task *task, node left, node right) {
    const axf_folding folding = folding_of(task);
    return node_of(axf_fold_combine(&folding, pair_of(left), pair_of(right)));
}

/* The fold of nothing; or with `changes_nothing`, the node that fills a tree up to a power of two. */
SHARED_CODE node empty(const task *task, bool changes_nothing) {
    const axf_folding folding = folding_of(task);
    const bool skips = changes_nothing && TRAIT(flags) & AXF_TASK_SKIP_NAN && axf_is_float(TRAIT(work_type));
    return node_of(skips ? axf_fold_skipped(&folding) : axf_fold_masked(&folding));
}

/* `number` is that of the element at `at` in its group. */
SHARED_CODE node leaf(const task *task, const cursor *at, long along, int across, long number) {
    if (TRAIT(source) == FROM_STATES)
        return node_of(((global const axf_pair *)start_of(task, X))[element_at(task, at, X, along, across)]);
    const axf_folding folding = folding_of(task);
    const evaluated term = evaluate(task, at, along, across);
    const node kept = node_of(axf_fold_leaf(&folding, term.value, task->frame->index_base + number + along));
    return term.is_masked ? empty(task, false) : term.is_skipped ? empty(task, true) : kept;
}

/* ---- Blocks: RUN rows of WIDTH nodes, and room for the levels above them ------------------------------- */

typedef node row[WIDTH];

/* Moves `at` to the element of `group` that has `number`. Returns how many of `count` follow it at one stride. */
INLINE int seek_run(const task *task, cursor *at, const cursor *group, long number, int count) {
    const long index = seek(task, at, group, TRAIT(outer_rank), TRAIT(rank), number);
    return TRAIT(rank) - TRAIT(outer_rank) == 1 ? count
                                                : min((long)count, length_of(task, TRAIT(rank) - 1) - index);
}

/* The leaves number .. number+count-1 of a strip, and padding after them. */
INLINE void load_block(const task *task, row *block, const cursor *group, long number, int count, int width) {
    for (int done = 0; done < count;) {
        cursor at;
        const int run = seek_run(task, &at, group, number + done, count - done);
#if WIDTH == 1
        INDEPENDENT_FOR (int along = 0; along < run; along++)
            block[done + along][0] = leaf(task, &at, along, 0, number + done);
#else
        for (int along = 0; along < run; along++)
            FOR_ACROSS (across, width)
                block[done + along][across] = leaf(task, &at, along, across, number + done);
#endif
        done += run;
    }
    const node padding = empty(task, true);
    for (int along = count; along < RUN; along++)
        FOR_ACROSS (across, width)
            block[along][across] = padding;
}

/* Each level goes behind the one below it, as loops that write over their input do not vectorise. */
INLINE node *fold_block(const task *task, row *block, int width) {
    /* Any order finds the same winner, and a CPU predicts that the best so far will stay it. */
    if (VECTOR_FLOATS && axf_fold_finds_index(TRAIT(fold))) {
        for (int across = 0; across < (WIDTH > 1 ? width : 1); across++) {
            node best = block[0][across];
            for (int at = 1; at < RUN; at++)
                best = combine(task, best, block[at][across]);
            block[0][across] = best;
        }
        return block[0];
    }
    UNROLLED_FOR (int count = RUN / 2; count > 0; count /= 2) {
        const row *below = block + 2 * RUN - 4 * count;
        row *level = block + 2 * RUN - 2 * count;
#if WIDTH > 1
        for (int at = 0; at < count; at++)
            FOR_ACROSS (across, width)
                level[at][across] = combine(task, below[2 * at][across], below[2 * at + 1][across]);
#else
        if (VECTOR_FLOATS && count >= VECTOR_FLOATS)
            INDEPENDENT_FOR (int at = 0; at < count; at++)
                level[at][0] = combine(task, below[2 * at][0], below[2 * at + 1][0]);
        else
            UNROLLED_FOR (int at = 0; at < count; at++)
                level[at][0] = combine(task, below[2 * at][0], below[2 * at + 1][0]);
#endif
    }
    return block[2 * RUN - 2];
}

/* ---- A binary counter: for each set bit of a count, `levels` has a subtree of that size ---------------- */

/* Adds a subtree of 2^level, where `count` is a multiple of that. It overwrites `nodes`. */
INLINE void push(const task *task, row *levels, long count, int level, node *nodes, int width) {
    for (; count >> level & 1; level++)
        FOR_ACROSS (across, width)
            nodes[across] = combine(task, levels[level][across], nodes[across]);
    FOR_ACROSS (across, width)
        levels[level][across] = nodes[across];
}

/* `nodes` become the fold of all that the counter holds, and then of themselves. */
INLINE void prepend(const task *task, const row *levels, long count, node *nodes, int width) {
    for (int level = 0; count >> level; level++)
        if (count >> level & 1)
            FOR_ACROSS (across, width)
                nodes[across] = combine(task, levels[level][across], nodes[across]);
}

/* ---- Results ------------------------------------------------------------------------------------------- */

INLINE axf_widest divisor_at(const task *task, long at) {
    if (TRAIT(extra) != DIVISOR_TENSOR && TRAIT(extra) != DIVISOR_IMMEDIATE)
        return 1;
#if AXF_HAS_FLOAT64
    return TRAIT(extra) == DIVISOR_TENSOR ? load(task, EXTRA, TRAIT(extra_dtype), at, AXF_FLOAT64).f64
                                          : immediate(task, EXTRA).f64;
#else
    return immediate(task, EXTRA).f32;
#endif
}

SHARED_CODE void finish(const task *task, long out_at, long extra_at, node root) {
    const axf_folding folding = folding_of(task);
    const axf_dtype type = TRAIT(work_type), dtype = TRAIT(out_dtype);
    axf_pair pair = pair_of(root);
    if (dtype == AXF_STATE_PAIR) {
        pair.value = axf_canonical(type, pair.value);
        ((global axf_pair *)start_of(task, OUT))[out_at] = pair;
        return;
    }
    if (TRAIT(extra) == BIAS)
        pair.value =
            axf_combine(AXF_ADD, type, pair.value, load(task, EXTRA, TRAIT(extra_dtype), extra_at, type));
    union {
        element bits;
        axf_pair unused;
    } out;
    if (TRAIT(flags) & AXF_TASK_ACCUMULATE)
        out.bits = read_element(task, OUT, dtype, out_at);
    axf_fold_finish(&folding, pair, divisor_at(task, extra_at), dtype, &out);
    write_out(task, out_at, out.bits);
}
