/* A scatter with no atomics. `scratch` has each line of indices in stable order, so a destination's sources are a range
 * of it. Whole subtrees of 2^LOG_FAN sources, and of as many of those, are folded first, in one launch for each level, so
 * that no item has much to do even where all go to one place. The subtree that begins at b is in slot b / its size of
 * `other_scratch`. `phase` is the level that a launch makes, or 0 for the roots. */
#include "device/nodes.cl"

enum { SCATTER_LEVELS = 42 };

/* The first of low .. high-1 that goes to `destination` or beyond. */
INLINE long lower_bound(global const keyed *line, long low, long high, ulong destination) {
    while (low < high) {
        const long middle = low + (high - low) / 2;
        if (line[middle].key < destination)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

INLINE global node *subtree(const frame *frame, global char *subtrees, long outer, int level, long begin) {
    long slot = begin >> LOG_FAN * level;
    for (int lower = 1; lower < level; lower++)
        slot += frame->count >> LOG_FAN * lower;
    return (global node *)subtrees + slot * frame->outer_count + outer;
}

KERNEL {
    TASK;
    FOR_EACH_GROUP (group) {
        const place own = place_of(task, group);
        if (!own.width || own.part >= given.parts)
            return;
        global const keyed *line =
            (global const keyed *)scratch + quotient(own.outer, given.columns) * given.count;

        /* A subtree that begins in a slot covers the slot's last element, which so names its destination. */
        const long size = 1L << LOG_FAN * given.phase, last = (own.part + 1) * size - 1;
        const ulong destination = given.phase ? line[last].key : own.part;
        long begin = lower_bound(line, 0, given.count, destination);
        long end = lower_bound(line, begin, given.count, destination + 1);
        if (given.phase)
            begin = last - (last - begin & size - 1);
        if (!given.phase || begin + size <= end) {
            end = given.phase ? begin + size : end;
            cursor strip;
            seek(task, &strip, 0, 0, TRAIT(outer_rank), own.outer);
            row levels[SCATTER_LEVELS], sums;
            for (long at = begin; at < end;) {
                const int level = (63 - (int)clz(end - at - (end - at == size && given.phase))) / LOG_FAN;
                if (level > 0)
                    FOR_ACROSS (across, own.width)
                        sums[across] = subtree(&given, other_scratch, own.outer, level, at)[across];
                else
                    FOR_ACROSS (across, own.width)
                        sums[across] = leaf(task, &strip, line[at].number, across, 0);
                push(task, levels, at - begin, LOG_FAN * level, sums, own.width);
                at += 1L << LOG_FAN * level;
            }
            FOR_ACROSS (across, own.width)
                sums[across] = empty(task, begin < end);
            prepend(task, levels, end - begin, sums, own.width);
            if (given.phase)
                FOR_ACROSS (across, own.width)
                    subtree(&given, other_scratch, own.outer, given.phase, begin)[across] = sums[across];
            else
                FOR_ACROSS (across, own.width)
                    finish(task, element_at(task, &strip, OUT, own.part, across), 0, sums[across]);
        }
    }
}
