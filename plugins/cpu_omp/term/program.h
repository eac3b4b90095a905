/* Builds programs for the interpreter, and runs them on planes of any size. */
#ifndef CPU_OMP_TERM_PROGRAM_H
#define CPU_OMP_TERM_PROGRAM_H

#include "system/cpu.h"

#include <axfold/kit/convert.h>

#define NO_SOURCE ((struct source){0})

static inline struct source constant_source(axf_dtype type, const axf_value *value) {
    return (struct source){(const char *)value, .dtype = type};
}

static inline struct source plane_source(axf_dtype dtype, struct plane plane) {
    return (struct source){plane.data, plane.pitch, axf_element_bytes(dtype), .dtype = dtype};
}

static inline struct source dense_source(axf_dtype dtype, const void *data, int64_t columns) {
    return plane_source(dtype, (struct plane){data, columns * axf_element_bytes(dtype)});
}

/* The program's own value after so many steps. */
static inline struct source fork_source(struct program *program, int steps) {
    program->forks |= 1U << steps;
    return (struct source){.fork = steps + 1};
}

static inline void begin_program(struct program *program, axf_dtype type, int64_t rows, int64_t columns) {
    program->type = type;
    program->rows = rows;
    program->columns = columns;
    program->is_in_place = program->is_non_temporal = program->folds = false;
    program->forks = 0;
    program->step_count = 0;
}

static inline void append_step(struct program *program, axf_op op, struct source a, struct source b) {
    program->steps[program->step_count++] = (struct step){op, a, b};
}

static inline int64_t lanes_of(axf_dtype type) {
    return cpu.kernels->vector_bytes >> __builtin_ctzll((uint64_t)axf_element_bytes(type));
}

/* Whether a plane holds a block, one way or the other. */
static inline bool holds_a_block(axf_dtype type, int64_t rows, int64_t columns) {
    return columns >= lanes_of(type) * (rows >= BAND_ROWS ? 1 : BAND_ROWS);
}

/* Whether a program takes a band of rows at a time: the blocks that go along a short row would overlap too much. */
static inline bool goes_down(axf_dtype type, int64_t rows, int64_t columns) {
    const int64_t lanes = lanes_of(type), block = BAND_ROWS * lanes;
    return rows >= BAND_ROWS && columns >= lanes && columns < 4 * block && columns & (block - 1);
}

/* Writes the result, and uses the program up. Planes that hold no block are slow, unless all have no gaps. */
void run_program(struct program *program, struct source result);

/* The same for a program of one step, or with an `op` of 0 none. */
void run_step(axf_dtype type, int64_t rows, int64_t columns, struct source x, axf_op op, struct source a,
              struct source result);

#endif
