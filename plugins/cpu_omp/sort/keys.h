/* A sort task in terms of keys, and the two repairs where a word could not hold all of an element. */
#ifndef CPU_OMP_SORT_KEYS_H
#define CPU_OMP_SORT_KEYS_H

#include "sort/words.h"
#include "term/layout.h"

#include <axfold/kit/convert.h>

/* So many words or elements pass through a buffer on the stack at a time. */
enum { CHUNK = 512 };

/* To sort a word takes about as long as to move so many bytes. */
enum { COST_OF_WORD = 32 };

/* The elements of one group of an operand. */
struct strided {
    char *first;
    int64_t stride; /* in bytes */
    int element_bytes;
};

struct sorter {
    const axf_task *task;
    const struct sort_kernels *kernels;
    struct range groups;
    struct key_coding coding;
    int64_t length, places; /* of a group in `x`, and in `out` */
    bool gives_index;
    int number_bits; /* 0 unless it gives indices */
};

struct sorter sorter_of(const struct layout *layout);

/* The operand's group at offset 0, which a caller moves to another. */
static inline struct strided strided_of(const axf_task *task, const axf_operand *operand) {
    const int64_t bytes = axf_element_bytes(operand->dtype);
    return (struct strided){(char *)operand->memory + operand->offset,
                            operand->strides[task->rank - 1] * bytes, (int)bytes};
}

static inline struct strided strided_from(struct strided all, int64_t first) {
    all.first += first * all.stride;
    return all;
}

static inline struct strided packed(void *elements, int element_bytes) {
    return (struct strided){elements, element_bytes, element_bytes};
}

void copy_strided(struct strided to, struct strided from, int64_t count);

/* Which place of the order an element of `out` wants. */
static inline int64_t place_at(const axf_task *task, struct strided index, int64_t at) {
    return axf_widen(task->index->dtype, index.first + at * index.stride).i64;
}

/* Fits keys of this range beside their numbers. True where that drops bits in which they differ. */
bool plan_numbers(const struct sorter *sorter, struct key_range range, struct numbering *numbering);

/* After such words of the group `x` are sorted, puts in order those that differed only in the dropped bits. */
void break_ties(const struct sorter *sorter, const struct workers *workers, struct strided x, uint64_t *words,
                uint64_t *spare, int64_t count);

/* Gives the zeros and NaNs in `out` the bits of those in `x`, in their order. */
void restore_bits(const struct sorter *sorter, struct strided x, struct strided out);

#endif
