/* Turns a task's term into a program on a tile. Each operand is read where it lies if it can be, and else packed. */
#ifndef CPU_OMP_TERM_TERM_H
#define CPU_OMP_TERM_TERM_H

#include "term/pack.h"
#include "term/program.h"

/* A task's term, and how to read it. */
struct term {
    const axf_task *task;
    axf_dtype type;            /* of the lanes */
    axf_value masked, skipped; /* what stands for an element that is left out */
    bool is_cached;            /* the task is too small to need prefetching */
    int64_t next_slab;         /* if not 0, from each element of x to one that a later task reads */
};

/* In the task's working type, with its `identity` for what is left out, but NaN for what a min or max skips. */
struct term term_of(const axf_task *task);

/* For threads_for: the bytes that could be read in the time that one element's term takes. */
int64_t cost_of_term(const axf_task *task);

/* Whether the term is only a load from a tensor: no step, mask or skip_nan. */
bool term_is_load(const axf_task *task);

/* The term's program on a tile of any size, with its mask and skip_nan; or false, where an operand needs packing. The
 * program points into `term`. */
bool view_term(const struct term *term, const struct tile *tile, struct program *program);

/* An operand's tile, packed. It is kept for the next tile if that has the same elements. */
struct packed {
    const char *first_row; /* NULL unless every row is the same */
    const int64_t *strides;
    axf_dtype dtype;
    int64_t rows;
    struct range columns;
    _Alignas(64) char bytes[2 * MAX_TILE_BYTES + 3 * 64];
};

/* One for each thread, at the start of evaluator_bytes() of scratch. Its tiles have at most tile_capacity() of the
 * program's type. What it packs is valid until the next begin_tile. */
struct evaluator {
    struct term term;
    int packed_count;
    struct tile_buffer values;
    struct tile_buffer spare[3]; /* for callers */
    struct tile_offsets offsets;
    struct packed packed[];
};

size_t evaluator_bytes(const axf_task *task);
struct evaluator *begin_evaluating(void *scratch, struct term term);

void begin_tile(struct evaluator *evaluator, struct program *program, axf_dtype type,
                const struct tile *tile);

/* An operand of any kind, as a source for that program. */
struct source bind_operand(struct evaluator *evaluator, struct program *program, const axf_operand *operand,
                           const struct tile *tile);

/* Begins a program with the term's first steps. */
void bind_steps(struct evaluator *evaluator, const struct tile *tile, int32_t step_count,
                struct program *program);

/* The same with all the term, and its mask and skip_nan. */
void bind_term(struct evaluator *evaluator, const struct tile *tile, struct program *program);

/* A program's values: its x where that serves, and else in `values`. */
struct plane evaluate_program(struct evaluator *evaluator, struct program *program);

/* The same for the term. */
struct plane evaluate_term(struct evaluator *evaluator, const struct tile *tile);

/* The same for a tile of up to MAX_TILE_ELEMENTS each way, with no gaps, in `room`. That has a vector more. */
struct plane evaluate_block(struct evaluator *evaluator, const struct tile *block, char *room);

/* The task's `index`, with no gaps, in the last spare buffer. */
const int64_t *evaluate_indices(struct evaluator *evaluator, const struct tile *tile);

/* The same for indices under 2^32, which may stay where they lie. */
const uint32_t *evaluate_short_indices(struct evaluator *evaluator, const struct tile *tile);

/* Runs a program into a tile of a tensor. */
void store_tile(struct evaluator *evaluator, struct program *program, const axf_operand *out,
                const struct tile *tile);

#endif
