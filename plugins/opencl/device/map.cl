/* Broadcast, accumulate and gather. The last dimension stands for the group. The lanes of a work-group take its
 * elements in turn, so that neighbours read neighbouring memory. */
#include "device/term.cl"

SHARED_CODE element compute(const task *task, const cursor *row, long along) {
    const axf_dtype type = TRAIT(work_type), dtype = TRAIT(out_dtype);
    if (TRAIT(source) == FROM_BITS) {
        const long picked =
            TRAIT(extra) == INDEX ? load_index(task, row, along) * task->frame->pick_stride : 0;
        return read_element(task, X, dtype, element_at(task, row, X, along, 0) + picked);
    }
    axf_value value = evaluate(task, row, along, 0).value;
    if (TRAIT(op))
        value = axf_combine(TRAIT(op), type,
                            load(task, OUT, dtype, element_at(task, row, OUT, along, 0), type), value);
    element bits;
    axf_store(dtype, &bits, type, value);
    return bits;
}

KERNEL {
    TASK;
    FOR_EACH_GROUP (group) {
        const place own = place_of(task, group);
        if (!own.width)
            return;
        cursor row;
        seek(task, &row, 0, 0, TRAIT(outer_rank), own.outer);
#if GROUP_SIZE == 1
        const long begin = own.part * given.span, end = min(begin + given.span, given.count);
        INDEPENDENT_FOR (long along = begin; along < end; along++)
            write_out(task, element_at(task, &row, OUT, along, 0), compute(task, &row, along));
#else
        /* All loads are under way before the first store, which might be to the same memory. */
        const long begin = (own.chunk * RUN << given.log_lanes) + own.lane;
        element results[RUN];
        UNROLLED_FOR (int turn = 0; turn < RUN; turn++)
            if (begin + (turn << given.log_lanes) < given.count)
                results[turn] = compute(task, &row, begin + (turn << given.log_lanes));
        UNROLLED_FOR (int turn = 0; turn < RUN; turn++)
            if (begin + (turn << given.log_lanes) < given.count)
                write_out(task, element_at(task, &row, OUT, begin + (turn << given.log_lanes), 0),
                          results[turn]);
#endif
    }
}
