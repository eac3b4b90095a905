/* A stable merge sort of the `extent` elements of each group, as keys with their numbers:
 *
 *     SORT_RUNS    makes the keys in `scratch`, and sorts each FIRST_RUN of them
 *     SORT_MERGE   merges runs of `reach` from there into `other_scratch`
 *     SORT_STORE   gives a sort task its `out` */
#include "device/task.cl"

#include <axfold/kit/sort.h>

/* Keys ascend in the order of the task. An unsigned integer is its own key. */
INLINE ulong key_of(const task *task, element bits) {
    const axf_dtype type = axf_working_type(TRAIT(x_dtype));
    const axf_value value = axf_widen(TRAIT(x_dtype), &bits);
    const bool descends = TRAIT(flags) & AXF_TASK_DESCENDING;
    if (axf_is_nan(type, value))
        return descends && !(TRAIT(flags) & AXF_TASK_SKIP_NAN) ? 0 : UINT64_MAX;
    ulong key = type == AXF_FLOAT32 ? value.u64 << 32 : value.u64;
    if (axf_is_float(type))
        key = key > AXF_SIGN_F64 ? ~key : key | AXF_SIGN_F64;
    else if (type == AXF_INT64)
        key ^= AXF_SIGN_F64;
    return descends ? ~key : key;
}

INLINE void sort_run(const task *task, const cursor *group, global keyed *line, long begin, long end) {
    for (long number = begin; number < end; number++) {
        const element bits = read_element(task, X, TRAIT(x_dtype), element_at(task, group, X, number, 0));
        const keyed next = {key_of(task, bits), number};
        long at = number;
        for (; at > begin && line[at - 1].key > next.key; at--)
            line[at] = line[at - 1];
        line[at] = next;
    }
}

/* Makes the elements begin .. end-1 of one merge, from where its path crosses `begin`. */
INLINE void merge(const frame *frame, global const keyed *from, global keyed *to, long begin, long end) {
    const long first = begin & -2 * frame->reach;
    const long middle = min(first + frame->reach, frame->extent),
               last = min(middle + frame->reach, frame->extent);
    long left = max(first, begin - (last - middle)), high = min(middle, begin);
    while (left < high) {
        const long guess = left + (high - left) / 2;
        if (from[guess].key <= from[middle + begin - guess - 1].key)
            left = guess + 1;
        else
            high = guess;
    }
    for (long right = middle + begin - left; begin < end; begin++) {
        const bool takes_left = right == last || (left < middle && from[left].key <= from[right].key);
        to[begin] = from[takes_left ? left : right];
        left += takes_left;
        right += !takes_left;
    }
}

INLINE void store_sorted(const task *task, const cursor *group, global const keyed *line, long at) {
    const bool has_index = TRAIT(extra) == INDEX;
    element bits;
    bits.u64 = line[has_index ? load_index(task, group, at) : at].number;
    if (!(TRAIT(flags) & AXF_TASK_GIVES_INDEX)) {
        const element found = read_element(task, X, TRAIT(x_dtype), element_at(task, group, X, bits.u64, 0));
        axf_store_sorted(TRAIT(x_dtype), &bits, &found, has_index);
    }
    write_out(task, element_at(task, group, OUT, at, 0), bits);
}

KERNEL {
    TASK;
    FOR_EACH_GROUP (group) {
        const place own = place_of(task, group);
        if (!own.width || own.part >= given.parts)
            return;
        global keyed *line = (global keyed *)scratch + own.outer * given.extent;
        const long step = given.phase == SORT_RUNS    ? FIRST_RUN
                          : given.phase == SORT_MERGE ? 2 * given.reach
                                                      : 1;
        const long end =
            min((own.part + 1) * given.span, given.phase == SORT_STORE ? given.count : given.extent);
        cursor strip;
        seek(task, &strip, 0, 0, TRAIT(outer_rank), own.outer);
        for (long begin = own.part * given.span; begin < end; begin += step) {
            if (given.phase == SORT_RUNS)
                sort_run(task, &strip, line, begin, min(begin + step, end));
            else if (given.phase == SORT_MERGE)
                merge(&given, line, (global keyed *)other_scratch + own.outer * given.extent, begin,
                      min(begin + step, end));
            else
                store_sorted(task, &strip, line, begin);
        }
    }
}
