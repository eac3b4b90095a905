/* sort.c: sorting unsigned *words* of 32 or 64 bits.
 *
 * An element becomes a *key*, a word that orders as the task asks. For a stable order of indices, the element's number
 * goes in the low bits of its word. Equal words then cannot be told apart, so no kernel needs to be stable. */
#ifndef CPU_OMP_KERNELS_SORT_H
#define CPU_OMP_KERNELS_SORT_H

#include "kernels.h"

/* The key of an integer is its bits ^ flip. That of a float is (sign ± magnitude) ^ flip, so both zeros have one. */
struct key_coding {
    int element_bytes;
    bool is_float, is_bool;
    uint64_t sign, flip;
    uint64_t infinity, quiet_nan; /* a float's bits */
    uint64_t nan_key;             /* before the flip */
};

struct key_range {
    uint64_t low, high;
    uint64_t used_bits; /* those that are set in any key, before the flip */
    bool loses_bits;    /* decoding would not give some element back, such as -0 */
};

/* A word is ((key - low) >> dropped_bits) << number_bits | number. */
struct numbering {
    uint64_t low;
    int dropped_bits, number_bits;
};

/* A word's digit is (word - low) >> shift. */
struct digits {
    uint64_t low;
    int shift;
    int64_t bins;
};

struct strays {
    int64_t count, end;
};

/* Rows of one element for each lane. Lane i starts `offsets[i]` bytes from `origin`. */
struct lanes_in_memory {
    char *origin;
    const int64_t *offsets;
    int64_t pitch;
    int element_bytes;
    bool are_adjacent;
};

enum {
    NETWORK_BLOCK_ROWS = 16, /* a tile has room for this many rows more than it holds */
    MOST_SHORT_ROWS = 256    /* of sort_short's tile */
};

/* Counts are in words. A *tile* is rows of one vector each. */
struct sort_kernels {
    int lanes, word_bytes;

    /* sort_keys.inc. The two arrays may be the same one if their items have one size. */
    struct key_range (*encode)(const struct key_coding *coding, const void *elements, void *keys,
                               int64_t count);
    void (*decode)(const struct key_coding *coding, const void *keys, void *elements, int64_t count);
    /* Key i gets the number (first + i) >> shift. */
    void (*add_numbers)(void *keys, int64_t count, struct numbering numbering, int64_t first, int shift);
    void (*take_numbers)(const void *words, int64_t *numbers, int64_t count, int number_bits);
    void (*read_lanes)(const struct lanes_in_memory *from, int64_t first_row, int64_t rows, void *elements);
    void (*write_lanes)(const struct lanes_in_memory *to, int64_t first_row, int64_t rows,
                        const void *elements);

    /* sort_network.inc */
    void (*sort_columns)(void *tile, int64_t rows);
    void (*sort_short)(const void *from, void *to, int64_t count, void *tile);

    /* sort_runs.inc. These two give the first i for which word i + distance is lower than word i, or has the same
     * bits above its number; or else `count`. */
    int64_t (*find_descent)(const void *words, int64_t count, int64_t distance);
    int64_t (*find_tie)(const void *words, int64_t count, int64_t distance, int number_bits);
    int64_t (*count_descents)(const void *words, int64_t count);
    /* Whether the words turn from rising to falling, or back, no more than so often. */
    bool (*turns_at_most)(const void *words, int64_t count, int64_t turns);
    void (*reverse)(void *words, int64_t count);
    /* Moves a few words to `strays`, so that those before `end` are in order. The gap is left just before `end`. */
    struct strays (*take_out_strays)(void *words, int64_t count, void *strays);
    /* Merges sorted strays into the sorted words, which have room for them after their end. */
    void (*put_back)(void *words, int64_t count, const void *strays, int64_t stray_count);
    /* A natural merge sort. */
    void (*merge_runs)(void *words, void *spare, int64_t count);

    /* sort_radix.inc */
    struct key_range (*find_range)(const void *words, int64_t count);
    void (*count_digits)(const void *words, int64_t count, struct digits digits, int64_t *counts);
    /* Moves each word to the next place of its digit. Those with one digit keep their order. */
    void (*distribute)(const void *from, void *to, int64_t count, struct digits digits, int64_t *places);
    void (*fill)(void *words, int64_t count, uint64_t value);
    /* The lowest word in each column of a matrix. */
    void (*find_minima)(const void *words, int64_t rows, int64_t columns, void *minima);
    /* Moves the words that are not above the limit to the front, in order, and gives their count. */
    int64_t (*keep_up_to)(void *words, int64_t count, uint64_t limit);
};

#endif
