/* A task as every kernel sees it: its traits, its operands, and an item's place in it. The host defines:
 *
 *     COMPILED             1 if the traits and the term are constants, and 0 if they are interpreted
 *     GROUP_SIZE           items in a work-group. 1 is for a CPU, where an item's own loops are the vectors.
 *     VECTOR_FLOATS        the length of those vectors, or 0
 *     RUN, WIDTH           an item works on blocks of RUN elements from each of WIDTH groups
 *     BUFFERS(X), OPERANDS one buffer for each operand
 *     UNIT_STRIDES, ZERO_STRIDES   sets of the operands that have that stride along the innermost loop */
#include "device/frame.h"

#include <axfold/kit/fold.h>

#define INLINE static inline __attribute__((always_inline))
#if COMPILED
#define TRAIT(name) TRAIT_##name
#define SHARED_CODE INLINE
#define UNROLLED_FOR _Pragma("unroll") for
#else
#define TRAIT(name) task->frame->traits.name
#define SHARED_CODE static __attribute__((noinline))
#define UNROLLED_FOR _Pragma("nounroll") for
#endif

/* An operand may be `out` itself, which would fail the compiler's own test for overlap. */
#if VECTOR_FLOATS && defined(__clang__)
#define INDEPENDENT_FOR _Pragma("clang loop vectorize(assume_safety) vectorize_width(VECTOR_FLOATS)") for
#else
#define INDEPENDENT_FOR for
#endif

typedef struct task {
    const frame *frame;
    global const long *more_words;
    global char *buffers[OPERANDS];
} task;

#define BUFFER_PARAMETER(n) , global char *buffer##n
#define BUFFER_ARGUMENT(n) buffer##n,

/* Each kernel is `KERNEL { TASK; ... }`. */
#define KERNEL                                                                                               \
    kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void run(                                 \
        frame given, global const long *more_words, global char *scratch,                                    \
        global char *other_scratch BUFFERS(BUFFER_PARAMETER))
#define TASK const task whole = {&given, more_words, {BUFFERS(BUFFER_ARGUMENT)}}, *const task = &whole

#if GROUP_SIZE == 1
/* AVX-512 code may read its only constant, NaN, under a mask that is always empty. Their page is then never mapped, and
 * each such load takes a microcode assist, which makes x + y forty times slower. One real load maps it. */
constant int anchor = 1;

#define FOR_EACH_GROUP(group)                                                                                \
    (void)*(volatile constant int *)&anchor;                                                                 \
    for (long group = (given.first_group + get_group_id(1)) * given.repeats,                                 \
              end_group = min(group + given.repeats, given.groups);                                          \
         group < end_group; group++)
#else
#define FOR_EACH_GROUP(group) const long group = given.first_group + get_group_id(1);
#endif

/* ---- Words --------------------------------------------------------------------------------------------- */

INLINE long word(const task *task, int number) {
    return number < FRAME_WORDS ? task->frame->words[number] : task->more_words[number - FRAME_WORDS];
}

INLINE long length_of(const task *task, int dimension) {
    return word(task, dimension);
}

INLINE long operand_word(const task *task, int operand, int number) {
    return word(task, TRAIT(rank) + operand * (STRIDE_WORDS + TRAIT(rank)) + number);
}

INLINE long stride_of(const task *task, int operand, int dimension) {
    if (dimension == (WIDTH > 1 ? TRAIT(outer_rank) : TRAIT(rank)) - 1 &&
        (UNIT_STRIDES | ZERO_STRIDES) >> operand & 1)
        return UNIT_STRIDES >> operand & 1;
    return operand_word(task, operand, STRIDE_WORDS + dimension);
}

INLINE global char *start_of(const task *task, int operand) {
    return task->buffers[operand] + operand_word(task, operand, OFFSET_WORD);
}

/* ---- Indices ------------------------------------------------------------------------------------------- */

/* A GPU takes several times longer to divide in 64 bits. */
INLINE long quotient(long number, long divisor) {
    return (number | divisor) >> 32 ? (long)((ulong)number / (ulong)divisor) : (uint)number / (uint)divisor;
}

INLINE long divide_up(long number, long divisor) {
    return quotient(number + divisor - 1, divisor);
}

/* Σ index·stride of each operand. Positions may wrap. */
typedef struct cursor {
    ulong of[OPERANDS];
} cursor;

/* Sets `to` at the index that has `number` in the dimensions first .. end-1, counted from `from`, or from the start
 * if that is null. Returns the index in the last of them. */
SHARED_CODE long seek(const task *task, cursor *to, const cursor *from, int first, int end, long number) {
    long last = 0;
    UNROLLED_FOR (int operand = 0; operand < TRAIT(operand_count); operand++)
        to->of[operand] = from ? from->of[operand] : 0;
    UNROLLED_FOR (int dimension = end - 1; dimension >= first; dimension--) {
        const long above = dimension == first ? 0 : quotient(number, length_of(task, dimension));
        const long index = number - above * length_of(task, dimension);
        UNROLLED_FOR (int operand = 0; operand < TRAIT(operand_count); operand++)
            to->of[operand] += (ulong)index * stride_of(task, operand, dimension);
        last = dimension == end - 1 ? index : last;
        number = above;
    }
    return last;
}

/* An operand's element that is `along` further in the last dimension, and `across` in the last outer one. */
INLINE long element_at(const task *task, const cursor *at, int operand, long along, int across) {
    return at->of[operand] + (ulong)along * stride_of(task, operand, TRAIT(rank) - 1) +
           (WIDTH > 1 ? (ulong)across * stride_of(task, operand, TRAIT(outer_rank) - 1) : 0);
}

typedef struct place {
    long outer; /* the number of the strip's first group */
    long chunk; /* which of the work-groups that share the strip */
    long part;
    int lane;
    int width; /* groups in the strip; 0 for an item beyond the last */
} place;

INLINE place place_of(const task *task, long group) {
    const frame *frame = task->frame;
    const int item = GROUP_SIZE > 1 ? get_local_id(0) : 0, log_lanes = GROUP_SIZE > 1 ? frame->log_lanes : 0;
    const int log_across = popcount(GROUP_SIZE - 1) - log_lanes;
    const long inner =
        frame->by_columns ? (frame->strips - 1 >> log_across) + 1 : (frame->parts - 1 >> log_lanes) + 1;
    const long high = quotient(group, inner), low = group - high * inner;
    const long strip = frame->by_columns ? (low << log_across) + (item & (1 << log_across) - 1)
                                         : (high << log_across) + (item >> log_lanes);
    place own;
    own.lane = frame->by_columns ? item >> log_across : item & (1 << log_lanes) - 1;
    own.chunk = frame->by_columns ? high : low;
    own.part = (own.chunk << log_lanes) + own.lane;
    own.outer = strip;
    own.width = strip < frame->strips;
    if (WIDTH > 1) {
        const long length = length_of(task, TRAIT(outer_rank) - 1), strips = divide_up(length, WIDTH);
        const long line = quotient(strip, strips), first = (strip - line * strips) * WIDTH;
        own.outer = line * length + first;
        own.width = min(length - first, (long)WIDTH);
    }
    return own;
}

#define FOR_ACROSS(across, width)                                                                            \
    INDEPENDENT_FOR (int across = 0; across < (WIDTH > 1 ? (width) : 1); across++)

/* ---- Elements ------------------------------------------------------------------------------------------ */

/* The kit takes only private memory. */
typedef union element {
    uchar u8;
    ushort u16;
    uint u32;
    ulong u64;
} element;

INLINE element read_element(const task *task, int operand, axf_dtype dtype, long at) {
    global const char *start = start_of(task, operand);
    element bits;
    switch (axf_element_bytes(dtype)) {
    case 1: bits.u8 = ((global const uchar *)start)[at]; break;
    case 2: bits.u16 = ((global const ushort *)start)[at]; break;
    case 4: bits.u32 = ((global const uint *)start)[at]; break;
    default: bits.u64 = ((global const ulong *)start)[at]; break;
    }
    return bits;
}

INLINE void write_out(const task *task, long at, element bits) {
    global char *start = start_of(task, OUT);
    switch (axf_element_bytes(TRAIT(out_dtype))) {
    case 1: ((global uchar *)start)[at] = bits.u8; break;
    case 2: ((global ushort *)start)[at] = bits.u16; break;
    case 4: ((global uint *)start)[at] = bits.u32; break;
    default: ((global ulong *)start)[at] = bits.u64; break;
    }
}

SHARED_CODE axf_value load(const task *task, int operand, axf_dtype dtype, long at, axf_dtype as) {
    const element bits = read_element(task, operand, dtype, at);
    return axf_load(dtype, &bits, as);
}

INLINE long load_index(const task *task, const cursor *at, long along) {
    const element bits = read_element(task, EXTRA, TRAIT(extra_dtype), element_at(task, at, EXTRA, along, 0));
    return axf_widen(TRAIT(extra_dtype), &bits).i64;
}
