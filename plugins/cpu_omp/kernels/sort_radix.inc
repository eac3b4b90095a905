/* The loops of a radix sort's pass, and of the filter before a top-k.
 *
 *     words    5 1 7 0 4      digits of 4    1 0 1 0 1
 *     counts   2 3            distributed    1 0 | 5 7 4
 */

static struct key_range OWN(find_range)(const void *memory, int64_t count) {
    const word *words = memory;
    word low = HIGHEST_WORD, high = 0;
#pragma omp simd reduction(min : low) reduction(max : high)
    for (int64_t i = 0; i < count; i++) {
        const word each = words[i];
        low = each < low ? each : low;
        high = each > high ? each : high;
    }
    return (struct key_range){.low = low, .high = high};
}

static void OWN(count_digits)(const void *memory, int64_t count, struct digits digits, int64_t *counts) {
    const word *words = memory, low = (word)digits.low;
    /* With two bins, each increment would wait for the last. */
    if (digits.bins == 2 && count <= UINT32_MAX) {
        word ones = 0;
#pragma omp simd reduction(+ : ones)
        for (int64_t i = 0; i < count; i++)
            ones += (words[i] - low) >> digits.shift;
        counts[0] += count - (int64_t)ones;
        counts[1] += (int64_t)ones;
        return;
    }
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++)
        counts[(words[i] - low) >> digits.shift]++;
}

static void OWN(distribute)(const void *from, void *to, int64_t count, struct digits digits,
                            int64_t *places) {
    const word *words = from, low = (word)digits.low;
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++) {
        const word each = words[i];
        ((word *)to)[places[(each - low) >> digits.shift]++] = each;
    }
}

static void OWN(fill)(void *words, int64_t count, uint64_t value) {
    for (int64_t i = 0; i < count; i++)
        ((word *)words)[i] = (word)value;
}

static void OWN(find_minima)(const void *memory, int64_t rows, int64_t columns, void *result) {
    const word *words = memory;
    word *minima = result;
    memcpy(minima, words, (size_t)columns * WORD_BYTES);
    for (int64_t row = 1; row < rows; row++) {
#pragma omp simd
        for (int64_t i = 0; i < columns; i++) {
            const word each = words[row * columns + i], so_far = minima[i];
            minima[i] = each < so_far ? each : so_far;
        }
    }
}

static int64_t OWN(keep_up_to)(void *memory, int64_t count, uint64_t limit) {
    word *words = memory;
    int64_t kept = 0;
    for (int64_t first = 0; first < count; first += LANES) {
        if (first + LANES <= count && !top_bits((vector_i32)(OWN(load)(words + first) <= (word)limit)))
            continue;
        for (int64_t i = first; i < first + LANES && i < count; i++) {
            const word each = words[i];
            words[kept] = each;
            kept += each <= limit;
        }
    }
    return kept;
}
