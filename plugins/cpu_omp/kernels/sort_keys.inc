/* Between elements and words. The keys of floats rise so:
 *
 *     -inf  ..  -1  ..  ±0  ..  1  ..  inf   NaN
 *     sign - magnitude  sign  sign + magnitude
 */

INLINE word OWN(element_at)(int bytes, const void *elements, int64_t i) {
    return bytes == 1   ? ((const uint8_t *)elements)[i]
           : bytes == 2 ? ((const uint16_t *)elements)[i]
           : bytes == 4 ? ((const uint32_t *)elements)[i]
                        : ((const word *)elements)[i];
}

INLINE struct key_range OWN(encode_as)(int bytes, bool is_float, const struct key_coding *coding,
                                       const void *elements, word *keys, int64_t count) {
    const word sign = (word)coding->sign, flip = (word)coding->flip, nan_key = (word)coding->nan_key;
    const word infinity = (word)coding->infinity, quiet_nan = (word)coding->quiet_nan;
    const word ceiling = coding->is_bool ? 1 : HIGHEST_WORD;
    word low = HIGHEST_WORD, high = 0, used = 0, lost = 0;
#pragma omp simd reduction(min : low) reduction(max : high) reduction(| : used, lost)
    for (int64_t i = 0; i < count; i++) {
        const word bits = OWN(element_at)(bytes, elements, i), magnitude = bits & ~sign;
        word key = bits;
        if (is_float) {
            const word of_number = bits >= sign ? sign - magnitude : sign + magnitude;
            const word lost_of_number = bits == sign ? sign : 0;
            key = magnitude > infinity ? nan_key : of_number;
            lost |= magnitude > infinity ? bits ^ quiet_nan : lost_of_number;
        } else if (bytes == 1) {
            key = bits < ceiling ? bits : ceiling;
            lost |= key ^ bits;
        }
        used |= key;
        key ^= flip;
        keys[i] = key;
        low = key < low ? key : low;
        high = key > high ? key : high;
    }
    return (struct key_range){low, high, used, lost != 0};
}

static struct key_range OWN(encode)(const struct key_coding *coding, const void *elements, void *keys,
                                    int64_t count) {
#define ENCODE(bytes)                                                                                        \
    (coding->is_float ? OWN(encode_as)(bytes, true, coding, elements, keys, count)                           \
                      : OWN(encode_as)(bytes, false, coding, elements, keys, count))
    switch (coding->element_bytes) {
    case 1: return OWN(encode_as)(1, false, coding, elements, keys, count);
    case 2: return ENCODE(2);
    case 4: return ENCODE(4);
    default: return ENCODE(WORD_BYTES);
    }
#undef ENCODE
}

INLINE void OWN(decode_as)(int bytes, const struct key_coding *coding, const word *keys, void *elements,
                           int64_t count) {
    const word sign = (word)coding->sign, flip = (word)coding->flip, nan_key = (word)coding->nan_key;
    const word quiet_nan = (word)coding->quiet_nan, of_floats = coding->is_float ? HIGHEST_WORD : 0;
#pragma omp simd
    for (int64_t i = 0; i < count; i++) {
        const word key = keys[i] ^ flip;
        const word number = key >= sign ? key - sign : (sign - key) | sign;
        const word as_float = key == nan_key ? quiet_nan : number;
        const word bits = bytes == 1 ? key : (as_float & of_floats) | (key & ~of_floats);
        if (bytes == 1)
            ((uint8_t *)elements)[i] = (uint8_t)bits;
        else if (bytes == 2)
            ((uint16_t *)elements)[i] = (uint16_t)bits;
        else
            ((word *)elements)[i] = bits;
    }
}

/* Words of 64 bits hold a narrower element only beside its number, and are then never decoded. */
static void OWN(decode)(const struct key_coding *coding, const void *keys, void *elements, int64_t count) {
    if (WORD_BITS == 32 && coding->element_bytes == 1)
        OWN(decode_as)(1, coding, keys, elements, count);
    else if (WORD_BITS == 32 && coding->element_bytes == 2)
        OWN(decode_as)(2, coding, keys, elements, count);
    else
        OWN(decode_as)(WORD_BYTES, coding, keys, elements, count);
}

static void OWN(add_numbers)(void *keys, int64_t count, struct numbering numbering, int64_t first,
                             int shift) {
    word *words = keys, number = (word)first;
    const word low = (word)numbering.low;
    const int dropped_bits = numbering.dropped_bits, number_bits = numbering.number_bits;
    for (int64_t i = 0; i < count; i++) {
        words[i] = (words[i] - low) >> dropped_bits << number_bits | number >> shift;
        number++;
    }
}

static void OWN(take_numbers)(const void *words, int64_t *numbers, int64_t count, int number_bits) {
    const word mask = ((word)1 << number_bits) - 1;
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        numbers[i] = (int64_t)(((const word *)words)[i] & mask);
}

INLINE void OWN(move_lanes_of)(int bytes, bool writes, const struct lanes_in_memory *far, int64_t first_row,
                               int64_t rows, char *near) {
    const int64_t pitch = far->pitch, row_bytes = LANES * bytes;
    char *origin = far->origin + first_row * pitch;
    if (far->are_adjacent) {
        for (int64_t row = 0; row < rows; row++) {
            char *there = origin + far->offsets[0] + row * pitch, *here = near + row * row_bytes;
            prefetch(there, ROWS_AHEAD * pitch + row_bytes - 1);
            memcpy(writes ? there : here, writes ? here : there, (size_t)row_bytes);
        }
        return;
    }
    int64_t offsets[LANES];
    memcpy(offsets, far->offsets, sizeof offsets);
    for (int64_t row = 0; row < rows; row++) {
        UNROLLED
        for (int64_t lane = 0; lane < LANES; lane++) {
            char *there = origin + row * pitch + offsets[lane], *here = near + row * row_bytes + lane * bytes;
            memcpy(writes ? there : here, writes ? here : there, (size_t)bytes);
        }
    }
}

INLINE void OWN(move_lanes)(bool writes, const struct lanes_in_memory *far, int64_t first_row, int64_t rows,
                            char *near) {
    switch (far->element_bytes) {
    case 1: OWN(move_lanes_of)(1, writes, far, first_row, rows, near); break;
    case 2: OWN(move_lanes_of)(2, writes, far, first_row, rows, near); break;
    case 4: OWN(move_lanes_of)(4, writes, far, first_row, rows, near); break;
    default: OWN(move_lanes_of)(8, writes, far, first_row, rows, near); break;
    }
}

static void OWN(read_lanes)(const struct lanes_in_memory *from, int64_t first_row, int64_t rows,
                            void *elements) {
    OWN(move_lanes)(false, from, first_row, rows, elements);
}

static void OWN(write_lanes)(const struct lanes_in_memory *to, int64_t first_row, int64_t rows,
                             const void *elements) {
    OWN(move_lanes)(true, to, first_row, rows, (char *)elements);
}
