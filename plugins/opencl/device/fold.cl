/* A reduce. An item folds an aligned span of each group of its strip, the lanes of a work-group join theirs in local
 * memory, and lane 0 stores the result: the final one, or a state for the next launch. */
#include "device/nodes.cl"

INLINE node multiply_add(const task *task, const cursor *at, long along, int across, node sum) {
    const axf_dtype type = TRAIT(work_type);
    const axf_value x = load(task, X, TRAIT(x_dtype), element_at(task, at, X, along, across), type);
    const axf_value a = load(task, A, TRAIT(a_dtype), element_at(task, at, A, along, across), type);
#if AXF_HAS_FLOAT64
    if (type == AXF_FLOAT64)
        return node_of(axf_make_pair(axf_value_f64(fma(x.f64, a.f64, pair_of(sum).value.f64)), 0));
#endif
    return node_of(axf_make_pair(axf_value_f32(fma(x.f32, a.f32, pair_of(sum).value.f32)), 0));
}

/* The fused order's chain of `count` products, from `number` on. */
INLINE void fold_chain(const task *task, node *sums, const cursor *group, long number, int count, int width) {
    FOR_ACROSS (across, width)
        sums[across] = empty(task, false);
    for (int done = 0; done < count;) {
        cursor at;
        const int run = seek_run(task, &at, group, number + done, count - done);
        int along = 0;
#if COMPILED
        for (; along + 8 <= run; along += 8)
            FOR_ACROSS (across, width) {
                node sum = sums[across];
                UNROLLED_FOR (int next = 0; next < 8; next++)
                    sum = multiply_add(task, &at, along + next, across, sum);
                sums[across] = sum;
            }
#endif
        for (; along < run; along++)
            FOR_ACROSS (across, width)
                sums[across] = multiply_add(task, &at, along, across, sums[across]);
        done += run;
    }
}

INLINE void fold_run(const task *task, node *sums, const cursor *group, long number, int count, int width) {
#if COMPILED && GROUP_SIZE > 1
    /* With no index that varies, the nodes stay in registers, and neighbouring loads become a wide one. */
    cursor at;
    if (seek_run(task, &at, group, number, count) == RUN) {
        row whole[2 * RUN];
        UNROLLED_FOR (int along = 0; along < RUN; along++)
            whole[along][0] = leaf(task, &at, along, 0, number);
        sums[0] = *fold_block(task, whole, 1);
        return;
    }
#endif
    row block[2 * RUN];
    load_block(task, block, group, number, count, width);
    const node *roots = fold_block(task, block, width);
    FOR_ACROSS (across, width)
        sums[across] = roots[across];
}

INLINE void fold_span(const task *task, node *sums, const cursor *group, long begin, long end, int width) {
    const int length = TRAIT(source) == FROM_PRODUCTS ? AXF_CHAIN_LENGTH : RUN;
    row levels[MOST_LEVELS];
    for (long blocks = 0;; blocks++, begin += length) {
        const int count = min(end - begin, (long)length);
        if (TRAIT(source) == FROM_PRODUCTS)
            fold_chain(task, sums, group, begin, count, width);
        else
            fold_run(task, sums, group, begin, count, width);
        if (begin + count == end) {
            prepend(task, levels, blocks, sums, width);
            return;
        }
        push(task, levels, blocks, 0, sums, width);
    }
}

#if GROUP_SIZE > 1
/* Three levels between barriers. */
INLINE void join_lanes(const task *task, local node *shared, int lane) {
    const int lanes = 1 << task->frame->log_lanes;
    const int apart = task->frame->by_columns ? GROUP_SIZE >> task->frame->log_lanes : 1;
    local node *own = shared + get_local_id(0);
    for (int reach = 1; reach < GROUP_SIZE; reach *= 8) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (reach < lanes && (lane & 8 * reach - 1) == 0) {
            row block[2 * RUN];
            UNROLLED_FOR (int at = 0; at < 8; at++)
                block[at][0] = at * reach < lanes ? own[at * reach * apart] : empty(task, true);
            *own = *fold_block(task, block, 1);
        }
    }
}
#endif

KERNEL {
    TASK;
#if GROUP_SIZE > 1
    static_assert(RUN == 8, "join_lanes folds blocks of eight");
    local node shared[GROUP_SIZE];
#endif
    FOR_EACH_GROUP (group) {
        const place own = place_of(task, group);
        const long begin = own.part * given.span, end = min(begin + given.span, given.count);
        cursor strip;
        row sums;
        sums[0] = empty(task, true);
        if (own.width && begin < end) {
            seek(task, &strip, 0, 0, TRAIT(outer_rank), own.outer);
            fold_span(task, sums, &strip, given.first + begin, given.first + end, own.width);
        }
#if GROUP_SIZE > 1
        shared[get_local_id(0)] = sums[0];
        join_lanes(task, shared, own.lane);
        sums[0] = shared[get_local_id(0)];
#endif
        if (own.width && own.lane == 0)
            FOR_ACROSS (across, own.width)
                finish(task, element_at(task, &strip, OUT, 0, across) + own.chunk * given.part_stride,
                       element_at(task, &strip, EXTRA, 0, across), sums[across]);
    }
}
