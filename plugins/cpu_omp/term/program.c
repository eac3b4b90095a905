#include "term/program.h"

#include "term/affine.h"

/* A block of float32 lanes may come from elements of twice their size. */
enum { LARGEST_BLOCK_BYTES = 2 * BAND_ROWS * MAX_VECTOR_BYTES };

static bool is_dense(const struct source *source, int64_t columns) {
    return source->pitch == columns * source->stride;
}

static bool has_no_gaps(const struct program *program) {
    bool all = is_dense(&program->x, program->columns) && is_dense(&program->result, program->columns);
    for (const struct step *step = program->steps; step < program->steps + program->step_count; step++)
        all &= is_dense(&step->a, program->columns) && is_dense(&step->b, program->columns);
    return all;
}

/* Rows that are shorter than a block go one by one, each source copied and filled up with zeros. */
static void run_padded(struct program *program, int64_t block) {
    enum { MOST_SOURCES = 1 + 2 * MAX_PROGRAM_STEPS };
    _Alignas(MAX_VECTOR_BYTES) char blocks[MOST_SOURCES + 1][LARGEST_BLOCK_BYTES];
    struct source *sources[MOST_SOURCES];
    struct plane planes[MOST_SOURCES];
    int count = 0;
    for (int i = -1; i < 2 * program->step_count; i++) {
        struct source *source = i < 0   ? &program->x
                                : i % 2 ? &program->steps[i / 2].b
                                        : &program->steps[i / 2].a;
        if (!source->stride && !source->pitch)
            continue;
        planes[count] = (struct plane){source->data, source->pitch};
        memset(blocks[count], 0, (size_t)(block * source->stride));
        source->data = blocks[count];
        source->ahead = 0;
        sources[count++] = source;
    }
    const struct source result = program->result;
    const int64_t rows = program->rows, columns = program->columns;
    program->result = dense_source(result.dtype, blocks[count], block);
    program->rows = 1;
    program->columns = block;
    program->is_non_temporal = false;
    /* NOLINTNEXTLINE(clang-analyzer-core.StackAddressEscape): a program is spent once it has run */
    for (int64_t row = 0; row < rows; row++) {
        for (int i = 0; i < count; i++)
            memcpy(blocks[i], planes[i].data + row * planes[i].pitch,
                   (size_t)(sources[i]->stride ? columns * sources[i]->stride
                                               : axf_element_bytes(sources[i]->dtype)));
        cpu.kernels->run_program(program);
        memcpy((char *)result.data + row * result.pitch, blocks[count], (size_t)(columns * result.stride));
    }
}

/* The compiled loop prefetches nothing, and converts nothing. */
static bool run_if_one_step(const struct program *program) {
    const struct step *step = program->steps;
    const struct source *x = &program->x, *a = &step->a, *result = &program->result;
    const axf_dtype type = program->type;
    if (program->step_count != 1 || program->folds || program->is_non_temporal || !a->data || !x->stride ||
        x->dtype != type || a->dtype != type || result->dtype != type || program->columns < lanes_of(type) ||
        step->op >= AXF_OP_END || !has_one_step_loop(step->op, type) || x->ahead || a->ahead ||
        (result->ahead && tuning.prefetches_stores))
        return false;
    cpu.kernels->run_one_step(&(struct one_step){step->op,
                                                 type,
                                                 program->rows,
                                                 program->columns,
                                                 {x->data, x->pitch},
                                                 {a->data, a->pitch},
                                                 !a->stride,
                                                 .result = (char *)result->data,
                                                 .pitch = result->pitch});
    return true;
}

void run_program(struct program *program, struct source result) {
    const int64_t block = BAND_ROWS * lanes_of(program->type);
    program->result = result;
    if (program->rows > 1 && has_no_gaps(program)) {
        program->columns *= program->rows;
        program->rows = 1;
    }
    if (run_if_one_step(program) || run_if_affine(program))
        return;
    const int64_t columns = program->columns;
    program->down = goes_down(program->type, program->rows, columns);
    program->is_non_temporal &= !program->down;
    if (program->down || columns >= block)
        cpu.kernels->run_program(program);
    else
        run_padded(program, block);
}

void run_step(axf_dtype type, int64_t rows, int64_t columns, struct source x, axf_op op, struct source a,
              struct source result) {
    struct program program;
    begin_program(&program, type, rows, columns);
    program.x = x;
    program.is_in_place = x.data == result.data;
    if (op)
        append_step(&program, op, a, NO_SOURCE);
    run_program(&program, result);
}
