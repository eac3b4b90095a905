#include "sort/keys.h"

#include "system/cpu.h"

static uint64_t bits_of(axf_dtype dtype, double value) {
    union {
        uint16_t u16;
        uint32_t u32;
        uint64_t u64;
    } element = {.u64 = 0};
    uint64_t stored[1];
    axf_store(dtype, stored, AXF_FLOAT64, axf_value_f64(value));
    const int64_t bytes = axf_element_bytes(dtype);
    memcpy(&element, stored, (size_t)bytes);
    return bytes == 2 ? element.u16 : bytes == 4 ? element.u32 : element.u64;
}

static struct key_coding coding_of(axf_dtype dtype, uint32_t flags) {
    const int bytes = (int)axf_element_bytes(dtype);
    const uint64_t sign = UINT64_C(1) << ((8 * bytes - 1) & 63), every_bit = 2 * sign - 1;
    const bool descends = flags & AXF_TASK_DESCENDING;
    struct key_coding coding = {bytes, axf_is_float(dtype), dtype == AXF_BOOL, sign,
                                (descends ? every_bit : 0) ^
                                    (axf_is_of_kind(dtype, AXF_KIND_SIGNED) ? sign : 0)};
    if (coding.is_float) {
        coding.infinity = bits_of(dtype, INFINITY);
        coding.quiet_nan = bits_of(dtype, NAN);
        coding.nan_key =
            descends && flags & AXF_TASK_SKIP_NAN ? sign - coding.quiet_nan : sign + coding.quiet_nan;
    }
    return coding;
}

struct sorter sorter_of(const struct layout *layout) {
    const axf_task *task = layout->task;
    struct sorter sorter = {.task = task,
                            .groups = layout->outputs,
                            .coding = coding_of(task->x->dtype, task->flags),
                            .length = task->extent,
                            .places = task->shape[task->rank - 1],
                            .gives_index = task->flags & AXF_TASK_GIVES_INDEX};
    sorter.number_bits = sorter.gives_index ? bits_in((uint64_t)task->extent - 1) : 0;
    sorter.kernels = cpu.kernels->sort[8 * sorter.coding.element_bytes + sorter.number_bits > 32];
    return sorter;
}

static inline void copy_each(size_t bytes, struct strided to, struct strided from, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        memcpy(to.first + i * to.stride, from.first + i * from.stride, bytes);
}

/* A reversed copy has its strides spelt out, so that it is vectorised. */
void copy_strided(struct strided to, struct strided from, int64_t count) {
    const int bytes = from.element_bytes;
    if (to.stride == bytes && from.stride == bytes)
        memcpy(to.first, from.first, (size_t)(count * bytes));
    else if (to.stride == 8 && from.stride == -8 && bytes == 8)
        copy_each(8, packed(to.first, 8), (struct strided){from.first, -8, 8}, count);
    else if (to.stride == 4 && from.stride == -4 && bytes == 4)
        copy_each(4, packed(to.first, 4), (struct strided){from.first, -4, 4}, count);
    else if (bytes == 1)
        copy_each(1, to, from, count);
    else if (bytes == 2)
        copy_each(2, to, from, count);
    else if (bytes == 4)
        copy_each(4, to, from, count);
    else
        copy_each(8, to, from, count);
}

bool plan_numbers(const struct sorter *sorter, struct key_range range, struct numbering *numbering) {
    const int needed = bits_in(range.high - range.low) + sorter->number_bits;
    const int dropped = (int)max(needed - 8 * sorter->kernels->word_bytes, 0);
    *numbering = (struct numbering){range.low, dropped, sorter->number_bits};
    return range.used_bits & ((UINT64_C(1) << dropped) - 1);
}

static struct key_range fetch_keys(const struct sorter *sorter, struct strided x, const uint64_t *words,
                                   uint64_t *keys, int64_t count) {
    const uint64_t mask = (UINT64_C(1) << sorter->number_bits) - 1;
    struct key_range range = NO_KEYS;
    uint64_t elements[CHUNK];
    for (int64_t first = 0; first < count; first += CHUNK) {
        const int64_t length = min(count - first, CHUNK);
        for (int64_t i = 0; i < length; i++)
            copy_strided(strided_from(packed(elements, x.element_bytes), i),
                         strided_from(x, (int64_t)(words[first + i] & mask)), 1);
        range = both_ranges(range, sorter->kernels->encode(&sorter->coding, elements, keys + first, length));
    }
    return range;
}

/* Tied keys lie close together, so their own range fits beside their numbers, or at least more of it does. */
void break_ties(const struct sorter *sorter, const struct workers *workers, struct strided x, uint64_t *words,
                uint64_t *spare, int64_t count) {
    const int bits = sorter->number_bits;
    const uint64_t mask = (UINT64_C(1) << bits) - 1;
    for (int64_t end = 0;;) {
        const int64_t first = end + sorter->kernels->find_tie(words + end, count - end, 1, bits);
        if (first == count)
            return;
        uint64_t *tied = words + first;
        for (end = first + 2; end < count && (words[end] ^ *tied) <= mask;)
            end++;
        const int64_t length = end - first;
        const struct key_range range = fetch_keys(sorter, x, tied, spare, length);
        if (range.low == range.high)
            continue;
        struct numbering numbering;
        const bool may_tie = plan_numbers(sorter, range, &numbering);
        for (int64_t i = 0; i < length; i++)
            tied[i] = (spare[i] - numbering.low) >> numbering.dropped_bits << bits | (tied[i] & mask);
        sort_words(workers, &(struct ordering){.number_bits = bits, .end = length}, tied, spare, length);
        if (may_tie)
            break_ties(sorter, workers, x, tied, spare, length);
    }
}

static inline uint64_t bits_at(int bytes, struct strided elements, int64_t at) {
    const void *element = elements.first + at * elements.stride;
    return bytes == 2   ? *(const uint16_t *)element
           : bytes == 4 ? *(const uint32_t *)element
                        : *(const uint64_t *)element;
}

static inline void restore_bits_of(int bytes, const struct sorter *sorter, struct strided x,
                                   struct strided out) {
    const uint64_t of_magnitude = sorter->coding.sign - 1, infinity = sorter->coding.infinity;
    int64_t next_zero = 0, next_nan = 0;
    for (int64_t at = 0; at < sorter->length; at++) {
        const uint64_t magnitude = bits_at(bytes, x, at) & of_magnitude;
        if (magnitude - 1 < infinity)
            continue;
        int64_t *next = magnitude ? &next_nan : &next_zero;
        const uint64_t stored = magnitude ? sorter->coding.quiet_nan : 0;
        while (*next < sorter->places && bits_at(bytes, out, *next) != stored)
            ++*next;
        if (*next < sorter->places)
            memcpy(out.first + (*next)++ * out.stride, x.first + at * x.stride, (size_t)bytes);
    }
}

void restore_bits(const struct sorter *sorter, struct strided x, struct strided out) {
    if (!sorter->coding.is_float || sorter->gives_index || sorter->task->index)
        return;
    if (x.element_bytes == 2)
        restore_bits_of(2, sorter, x, out);
    else if (x.element_bytes == 4)
        restore_bits_of(4, sorter, x, out);
    else
        restore_bits_of(8, sorter, x, out);
}
