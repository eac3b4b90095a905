/* Sums along rows, of terms whose steps are known when this is compiled. Nothing is stored but the ends of runs,
 * so memory is read with no pause. */
#include "lanes.inc"

#include "combine.inc"
#include "convert.inc"
#include "counters.inc"
#include "steps.inc"

INLINE int64_t TYPED(stride_bytes)(struct fused_kernel kernel) {
    return kernel.stride * axf_element_bytes(kernel.dtype ? kernel.dtype : WORK_TYPE);
}

INLINE VECTOR TYPED(load_x)(struct fused_kernel kernel, const char *from) {
    return kernel.stride == 2 ? (VECTOR)load_every_second(from, sizeof(WORK))
                              : TYPED(load_from)(kernel.dtype ? kernel.dtype : WORK_TYPE, from);
}

INLINE void TYPED(load_operands)(struct fused_kernel kernel, const struct fused_sums *sums, int64_t row,
                                 VECTOR operands[FUSED_STEPS]) {
    UNROLLED
    for (int i = 0; i < FUSED_STEPS; i++) {
        const struct plane a = sums->operands[i];
        operands[i] = TYPED(splat)(kernel.steps[i] ? *(const WORK *)(a.data + row * a.pitch) : 0);
    }
}

INLINE VECTOR TYPED(term)(struct fused_kernel kernel, const VECTOR operands[FUSED_STEPS], VECTOR v) {
    UNROLLED
    for (int i = 0; i < FUSED_STEPS; i++)
        if (kernel.steps[i])
            v = TYPED(vector_step)(kernel.steps[i], v, operands[i], v, (MASK){0});
    return v;
}

/* Writes `count` terms, and up to a vector of anything after them. */
INLINE void TYPED(hold_terms)(struct fused_kernel kernel, const VECTOR operands[FUSED_STEPS], WORK *to,
                              const char *from, int64_t count, int64_t gap) {
    const int64_t bytes = TYPED(stride_bytes)(kernel);
    if (gap)
        prefetch_range(from, gap, count * bytes);
    for (; count >= LANES; count -= LANES, to += LANES, from += LANES * bytes)
        TYPED(store)(to, TYPED(term)(kernel, operands, TYPED(load_x)(kernel, from)));
    if (count == 0)
        return;
    if (!kernel.dtype && kernel.stride == 1) {
        TYPED(store)(to, TYPED(term)(kernel, operands, TYPED(load_first)(from, (int)count)));
        return;
    }
    _Alignas(VECTOR_BYTES) char last[2 * VECTOR_BYTES] = {0};
    for (int64_t at = 0; at < (count & (LANES - 1)) * bytes; at += bytes)
        memcpy(last + at, from + at, (size_t)(bytes / kernel.stride));
    TYPED(store)(to, TYPED(term)(kernel, operands, TYPED(load_x)(kernel, last)));
}

static void TYPED(push_held_block)(const WORK *held, VECTOR *levels, int64_t blocks) {
    const VECTOR totals = TYPED(totals_of)(COMBINE_ADD, (const VECTOR *)held);
    TYPED(push_blocks)(COMBINE_ADD, levels, blocks, &totals, 1);
}

/* Unless `gap` is 0, it prefetches for the lines that are so far ahead. */
INLINE VECTOR TYPED(add_block)(struct fused_kernel kernel, const VECTOR operands[FUSED_STEPS],
                               const char *from, int64_t gap, bool in_turn) {
    const int64_t bytes = TYPED(stride_bytes)(kernel);
    if (!in_turn && gap)
        prefetch_range(from, gap, LANES * LANES * bytes);
    else if (!in_turn)
        prefetch_stream(from);
    const char *const later = next_row(from, gap);
    VECTOR pending[5], totals;
    UNROLLED
    for (int i = 0; i < LANES; i++) {
        if (in_turn)
            prefetch_in_turn(later, 0, i, LANES * bytes);
        VECTOR v = TYPED(load_x)(kernel, from + i * LANES * bytes);
        totals = TYPED(add_to_totals)(COMBINE_ADD, pending, i, TYPED(term)(kernel, operands, v));
    }
    return totals;
}

/* Rows that are read side by side. */
#define STREAM TYPED(stream)
typedef struct {
    VECTOR operands[FUSED_STEPS];
    VECTOR totals[BAND_ROWS];
    const char *from;
    char *state;
} STREAM;

INLINE VECTOR *TYPED(levels_in)(char *state) {
    return (VECTOR *)(state + fused_state_bytes(0));
}

/* One run of each of `count` sums that have `done` terms. */
INLINE void TYPED(add_one_run_each)(struct fused_kernel kernel, STREAM *streams, int count, int64_t done,
                                    int64_t length, int64_t gap) {
    enum { BLOCK = LANES * LANES };
    const int64_t bytes = TYPED(stride_bytes)(kernel), had = done % BLOCK;
    const int64_t head = had == 0 ? 0 : length < BLOCK - had ? length : BLOCK - had;
    STREAM *const end = streams + count;
    for (STREAM *each = streams; had && each < end; each++) {
        TYPED(hold_terms)(kernel, each->operands, (WORK *)each->state + had, each->from, head, gap);
        if (had + head == BLOCK)
            TYPED(push_held_block)((WORK *)each->state, TYPED(levels_in)(each->state), done / BLOCK);
    }
    int64_t at = head;
    while (length - at >= BLOCK) {
        const int64_t blocks = (done + at) / BLOCK;
        const int together = TYPED(blocks_at_once)(blocks, length - at);
#pragma GCC unroll 1
        for (int i = 0; i < together; i++, at += BLOCK) {
#pragma GCC unroll 1
            for (STREAM *each = streams; each < end; each++)
                each->totals[i] =
                    gap && tuning.prefetches_near
                        ? TYPED(add_block)(kernel, each->operands, moved(each->from, at * bytes), gap, true)
                        : TYPED(add_block)(kernel, each->operands, moved(each->from, at * bytes), gap, false);
        }
        for (STREAM *each = streams; each < end; each++)
            TYPED(push_blocks)(COMBINE_ADD, TYPED(levels_in)(each->state), blocks, each->totals, together);
    }
    for (STREAM *each = streams; each < end; each++)
        TYPED(hold_terms)
    (kernel, each->operands, (WORK *)each->state, moved(each->from, at * bytes), length - at, gap);
}

static WORK TYPED(end_sum)(char *state, int64_t terms) {
    const VECTOR root =
        TYPED(root_of_blocks)((struct combining){COMBINE_ADD, 0}, TYPED(levels_in)(state),
                              (uint64_t)terms / (LANES * LANES), state, (int)(terms & (LANES * LANES - 1)));
    return TYPED(total)(COMBINE_ADD, root)[0] + 0;
}

INLINE void TYPED(add_rows)(struct fused_kernel kernel, const struct fused_sums *call) {
    const struct fused_sums sums = *call;
    const int64_t rows = sums.rows, columns = sums.columns;
    if (kernel.dtype && 2 * axf_element_bytes(kernel.dtype) != sizeof(WORK))
        return;
    const int64_t row_bytes = columns * TYPED(stride_bytes)(kernel);
    const int64_t part = tuning.reads_streams ? (rows + MOST_STREAMS - 1) / MOST_STREAMS : rows;
    const bool is_whole = sums.done == 0 && sums.layers == 1 && sums.result;
    const bool is_a_stream =
        (sums.is_cached && sums.layers == 1) || row_bytes >= LONG_RUN_BYTES ||
        (rows > 1 ? (is_whole && sums.x.pitch == row_bytes) || rows_are_streams(row_bytes)
                  : sums.layers == 1);
    /* Zen 3 does not read ahead for masked loads. */
    const int64_t for_masks = tuning.reads_streams && kernel.stride == 2 ? 1024 : 0;
    const int64_t lead = sums.is_cached ? 0 : tuning.leads_long_loops ? NEAR_STREAM_BYTES : for_masks;
    const bool rows_touch = tuning.leads_long_loops && lead && rows > 1 && sums.x.pitch == row_bytes;
    const int64_t gap = is_a_stream || rows_touch
                            ? lead
                            : rows_ahead(row_bytes, rows > 1 ? sums.x.pitch : sums.layer_pitch, 1);
    STREAM streams[MOST_STREAMS];
    for (int64_t layer = 0, done = sums.done; layer < sums.layers; layer++, done += columns)
        for (int64_t first = 0; first < part; first++) {
            int count = 0;
            for (int64_t row = first; count < MOST_STREAMS && row < rows; row += part, count++) {
                TYPED(load_operands)(kernel, &sums, row, streams[count].operands);
                streams[count].from = sums.x.data + layer * sums.layer_pitch + row * sums.x.pitch;
                streams[count].state = sums.states + (is_whole ? count : row) * sums.state_pitch;
            }
            TYPED(add_one_run_each)(kernel, streams, count, done, columns, gap);
            for (int i = 0; sums.result && layer == sums.layers - 1 && i < count; i++)
                ((WORK *)sums.result)[first + i * part] = TYPED(end_sum)(streams[i].state, done + columns);
        }
}

#define FUSED_FUNCTION(name, ...)                                                                            \
    static void TYPED(add_##name)(const struct fused_sums *sums) {                                           \
        TYPED(add_rows)((struct fused_kernel){__VA_ARGS__}, sums);                                           \
    }
FUSED_KERNEL_TABLE(FUSED_FUNCTION)
#undef FUSED_FUNCTION

void IN_THIS_SET(TYPED(add_fused))(const struct fused_sums *sums) {
#define FUSED_ENTRY(name, ...) TYPED(add_##name),
    static void (*const functions[])(const struct fused_sums *) = {FUSED_KERNEL_TABLE(FUSED_ENTRY)};
#undef FUSED_ENTRY
    functions[sums->kernel](sums);
}

#undef STREAM
