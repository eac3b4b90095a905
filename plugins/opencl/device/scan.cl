/* A scan. A prefix is the subtrees that the bits of its length name, joined from the smallest up. Those within a block
 * come from the block, those within an item's span from its counter, and the rest from a Fenwick tree in scratch:
 *
 *     SCAN_SUMS     entry p is the fold of part p
 *     SCAN_CLIMB    entry p becomes the largest subtree that ends with part p, LOG_FAN levels in each launch
 *     SCAN_FINISH   stores the prefixes */
#include "device/nodes.cl"

INLINE global node *entry(const task *task, global char *scratch, place own, long part) {
    const frame *frame = task->frame;
    const bool interleaves = WIDTH > 1 || frame->by_columns;
    return (global node *)scratch +
           (interleaves ? part * frame->outer_count + own.outer : own.outer * frame->extent + part);
}

INLINE void climb(const task *task, global char *scratch, place own) {
    const long reach = task->frame->reach, first = own.part * reach << LOG_FAN;
    const long end = min(first + (reach << LOG_FAN), task->frame->extent);
    for (long apart = reach; apart < reach << LOG_FAN; apart *= 2)
        for (long part = first + 2 * apart - 1; part < end; part += 2 * apart) {
            global node *left = entry(task, scratch, own, part - apart),
                        *right = entry(task, scratch, own, part);
            FOR_ACROSS (across, own.width)
                right[across] = combine(task, left[across], right[across]);
        }
}

/* Joins a subtree that comes before them to `count` rows. */
#define PREPEND(subtree, rows, count)                                                                        \
    for (int at = 0; at < (count); at++)                                                                     \
        FOR_ACROSS (across, width)                                                                           \
    (rows)[at][across] = combine(task, (subtree)[across], (rows)[at][across])

/* Sklansky's scan, whose prefixes are the tree's. */
INLINE void scan_block(const task *task, row *block, int width) {
    UNROLLED_FOR (int size = 1; size < RUN; size *= 2)
        UNROLLED_FOR (int right = size; right < RUN; right += 2 * size)
            PREPEND(block[right - 1], block + right, size);
}

INLINE void store_block(const task *task, const row *block, const cursor *strip, long begin, int width) {
    const bool is_exclusive = TRAIT(flags) & AXF_TASK_EXCLUSIVE;
    const int count = min(task->frame->count - begin - is_exclusive, (long)RUN);
    if (is_exclusive && begin == 0)
        FOR_ACROSS (across, width)
            finish(task, element_at(task, strip, OUT, 0, across), 0, empty(task, false));
    for (int at = 0; at < count; at++)
        FOR_ACROSS (across, width)
            finish(task, element_at(task, strip, OUT, begin + is_exclusive + at, across), 0,
                   block[at][across]);
}

INLINE void scan_span(const task *task, global char *scratch, place own) {
    const frame *frame = task->frame;
    const int width = own.width;
    const long end = min((own.part + 1) * frame->span, frame->count);
    cursor strip;
    seek(task, &strip, 0, 0, TRAIT(outer_rank), own.outer);
    row levels[MOST_LEVELS + 1], block[2 * RUN], sums;
    long blocks = 0;
    for (long begin = own.part * frame->span; begin < end; begin += RUN, blocks++) {
        load_block(task, block, &strip, begin, min(end - begin, (long)RUN), width);
        const node *roots = block[RUN - 1];
        if (frame->phase == SCAN_SUMS)
            roots = fold_block(task, block, width);
        else
            scan_block(task, block, width);
        FOR_ACROSS (across, width)
            sums[across] = roots[across];
        if (frame->phase == SCAN_FINISH) {
            for (int level = 0; blocks >> level; level++)
                if (blocks >> level & 1)
                    PREPEND(levels[level], block, RUN);
            for (long parts = own.part; parts; parts &= parts - 1) {
                row before;
                FOR_ACROSS (across, width)
                    before[across] = entry(task, scratch, own, parts - 1)[across];
                PREPEND(before, block, RUN);
            }
            store_block(task, block, &strip, begin, width);
        }
        push(task, levels, blocks, 0, sums, width);
    }
    /* The last part has no entry, so this one is whole, and its last push left its root. */
    if (frame->phase == SCAN_SUMS)
        FOR_ACROSS (across, width)
            entry(task, scratch, own, own.part)[across] = sums[across];
}

KERNEL {
    TASK;
    FOR_EACH_GROUP (group) {
        const place own = place_of(task, group);
        if (!own.width || own.part >= given.parts)
            return;
        if (given.phase == SCAN_CLIMB)
            climb(task, scratch, own);
        else
            scan_span(task, scratch, own);
    }
}
