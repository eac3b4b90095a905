/* A sum in exact order. Any order gives it, so the lanes take the elements in turn. Each item stores its own result. */
#include "device/nodes.cl"

typedef union wide {
    axf_wide32 f32;
    axf_wide64 f64;
} wide;

INLINE void add_element(const task *task, wide *sum, const cursor *at, long along) {
    const bool is_narrow = TRAIT(work_type) == AXF_FLOAT32;
    if (TRAIT(source) == FROM_STATES) {
        const long place = element_at(task, at, X, along, 0);
        wide other;
        if (is_narrow) {
            other.f32 = ((global const axf_wide32 *)start_of(task, X))[place];
            axf_wide32_merge(&sum->f32, &other.f32);
        } else {
            other.f64 = ((global const axf_wide64 *)start_of(task, X))[place];
            axf_wide64_merge(&sum->f64, &other.f64);
        }
        return;
    }
    const evaluated term = evaluate(task, at, along, 0);
    if (term.is_masked || term.is_skipped)
        return;
    if (is_narrow)
        axf_wide32_add(&sum->f32, term.value.f32);
    else
        axf_wide64_add(&sum->f64, term.value.f64);
}

INLINE void finish_wide(const task *task, wide *sum, long out_at, long extra_at) {
    const axf_dtype dtype = TRAIT(out_dtype);
    if (dtype == AXF_STATE_WIDE32) {
        ((global axf_wide32 *)start_of(task, OUT))[out_at] = sum->f32;
    } else if (dtype == AXF_STATE_WIDE64) {
        ((global axf_wide64 *)start_of(task, OUT))[out_at] = sum->f64;
    } else {
        const axf_folding folding = folding_of(task);
        const bool is_narrow = TRAIT(work_type) == AXF_FLOAT32;
        const double rounded =
            axf_words_round(sum->f64.seen, sum->f64.words, is_narrow ? AXF_WIDE32_WORDS : AXF_WIDE64_WORDS,
                            is_narrow ? AXF_WIDE32_UNIT : AXF_WIDE64_UNIT, (ulong)divisor_at(task, extra_at),
                            axf_exact_dtype(&folding, dtype));
        element bits;
        if (TRAIT(flags) & AXF_TASK_ACCUMULATE)
            bits = read_element(task, OUT, dtype, out_at);
        axf_exact_store(&folding, rounded, dtype, &bits);
        write_out(task, out_at, bits);
    }
}

KERNEL {
    TASK;
    FOR_EACH_GROUP (group) {
        const place own = place_of(task, group);
        if (!own.width)
            return;
        wide sum;
        sum.f64.seen = 0;
        for (int at = 0; at < (TRAIT(work_type) == AXF_FLOAT32 ? AXF_WIDE32_WORDS : AXF_WIDE64_WORDS); at++)
            sum.f64.words[at] = 0;
        cursor strip, at;
        seek(task, &strip, 0, 0, TRAIT(outer_rank), own.outer);
        const long first = own.chunk * given.span << given.log_lanes;
        const long end = min(first + (given.span << given.log_lanes), given.count);
        for (long number = first + own.lane; number < end; number += 1 << given.log_lanes) {
            seek(task, &at, &strip, TRAIT(outer_rank), TRAIT(rank), given.first + number);
            add_element(task, &sum, &at, 0);
        }
        finish_wide(task, &sum, strip.of[OUT] + own.part * given.part_stride, strip.of[EXTRA]);
    }
}
