/* Sorting one array of words, on one thread or on a team. */
#ifndef CPU_OMP_SORT_WORDS_H
#define CPU_OMP_SORT_WORDS_H

#include "kernels/sort.h"
#include "system/parallel.h"

enum { MOST_DIGIT_BITS = 11, MOST_BINS = 1 << MOST_DIGIT_BITS };

/* What one thread finds in its part of an array. */
struct part {
    _Alignas(64) struct key_range range;
    bool rises, falls;
    int64_t counts[MOST_BINS];
};

struct workers {
    const struct sort_kernels *kernels;
    const struct team *team; /* or NULL for this thread alone */
    struct part *parts;      /* one for each thread */
    void *tile;
    int64_t *bin_ends; /* MOST_BINS for each level of a radix sort that is still to come */
};

/* The scratch of one thread, for arrays of up to `count` words. A team shares that of all its threads too. */
size_t workers_bytes(int64_t count, int threads);
struct workers workers_in(void *scratch, const struct sort_kernels *kernels, const struct team *team);

typedef void part_body(const void *job, struct part *part, int64_t begin, int64_t end);

/* Cuts 0 .. count-1 into parts, the same ones for the same count, and gives their number. */
int for_each_part(const struct workers *workers, int64_t count, part_body *body, const void *job);

/* The same, where each part finds its `range`. */
struct key_range range_of_parts(const struct workers *workers, int64_t count, part_body *body,
                                const void *job);

static inline struct key_range both_ranges(struct key_range a, struct key_range b) {
    return (struct key_range){a.low < b.low ? a.low : b.low, a.high > b.high ? a.high : b.high,
                              a.used_bits | b.used_bits, a.loses_bits || b.loses_bits};
}

#define NO_KEYS ((struct key_range){.low = UINT64_MAX})

static inline int bits_in(uint64_t number) {
    return number ? 64 - __builtin_clzll(number) : 0;
}

struct ordering {
    /* Words that differ only in so many low bits are in order already. */
    int number_bits;
    int narrow_bits; /* of a key, where those are 8 or 16; else 0 */
    /* Only the places before `end` need their words, and if `place_count` is not 0, only those that are listed. */
    int64_t end;
    const int64_t *places;
    int64_t place_count;
};

/* `spare` has room for as many words. */
void sort_words(const struct workers *workers, const struct ordering *ordering, void *words, void *spare,
                int64_t count);

/* Leaves at the front, in their order, some words that include the lowest `wanted` and all that differ from those only
 * in their numbers. Gives how many. */
int64_t keep_lowest(const struct workers *workers, void *words, void *spare, int64_t count, int64_t wanted,
                    int number_bits);

#endif
