/* Lowers a program to instructions on blocks, which program.inc then interprets in each lane type. */
#include "convert.h"
#include "exp.h"
#include "formulas.h"
#include "prefetch.h"
#include "squares.h"

/* A step's code is its own number. These follow, the first with a step added, and the next two with a dtype. */
enum {
    CODE_BY_SPLATS = STEP_END,
    CODE_LOAD = CODE_BY_SPLATS + AXF_OP_END,
    CODE_STORE = CODE_LOAD + AXF_DTYPE_END,
    CODE_SAVE = CODE_STORE + AXF_DTYPE_END,
    CODE_FOLD
};

/* The steps on floats that most often have one value for a whole block as each operand, as a shift or a scale is. They
 * have a second code for that, which loads it once and works out no address. X(constant, operands) */
#define SPLAT_STEP_TABLE(X) X(AXF_ADD, 1) X(AXF_SUB, 1) X(AXF_MUL, 1) X(AXF_REPLACE, 2)

enum {
    MOST_SOURCES = 1 + 2 * MAX_PROGRAM_STEPS,
    /* Rows up to this long are prefetched a row ahead, so that no prefetch lands in the gaps between them. */
    LONGEST_ROW_AHEAD = 32768,
    LIGHT_STEPS = 4
};

/* The block at (row, column) has vector i at data + row·pitch + column·stride + i·step. */
struct access {
    const char *data;
    int64_t pitch, stride, step;
};

struct instruction {
    int code;
    struct access a, b;
    /* Of a long formula, which works on memory: x where it reads that itself, and whether it writes the result. */
    struct access x;
    bool is_last;
};

/* A source with one element for each row, which is splatted into a slot at the start of the row. */
struct broadcast {
    const struct source *source;
    vector_i32 *slot;
};

struct prefetched {
    struct access lines;
    int count;
};

/* The next block of a stream, before it is moved back inside the plane. */
struct cursor {
    int64_t row, column;
};

struct lowered {
    int instruction_count, broadcast_count, prefetch_count, slot_count;
    int stream_count;
    bool converts;
    int64_t lanes;
    struct access result;
    const char *saved[MAX_PROGRAM_STEPS]; /* the slot of the value after so many steps */
    struct instruction instructions[2 * MOST_SOURCES + 2 * MAX_PROGRAM_STEPS];
    struct broadcast broadcasts[MOST_SOURCES];
    struct prefetched prefetches[MOST_SOURCES + 1];
    /* A slot is a block in L1: a converted or splatted source, or a value that the term forks from. */
    vector_i32 slots[MOST_SOURCES + MAX_PROGRAM_STEPS + 1][BAND_ROWS];
};

INLINE const char *block_at(const struct access *access, int64_t row, int64_t column) {
    return moved(access->data, row * access->pitch + column * access->stride);
}

static vector_i32 *take_slot(struct lowered *code) {
    return code->slots[code->slot_count++];
}

static struct access slot_access(const void *slot) {
    return (struct access){slot, 0, 0, VECTOR_BYTES};
}

static struct instruction *emit(struct lowered *code, int number, struct access a) {
    struct instruction *next = &code->instructions[code->instruction_count++];
    next->code = number;
    next->a = a;
    next->x.data = NULL;
    next->is_last = false;
    return next;
}

static const char *emit_save(struct lowered *code) {
    return emit(code, CODE_SAVE, slot_access(take_slot(code)))->a.data;
}

/* A light program on long stretches of memory goes fastest in several streams, with no prefetches. A heavy one leaves
 * the hardware prefetcher too long between its loads. */
static int count_streams(const struct program *program) {
    if (!tuning.reads_streams || program->down || program->x.ahead != USUAL_DISTANCE ||
        program->rows * program->columns * program->x.stride < MOST_STREAMS * SHORTEST_STREAM_BYTES)
        return 1;
    const int64_t row_bytes = program->columns * program->x.stride;
    bool is_light = program->step_count <= LIGHT_STEPS &&
                    (program->x.pitch == row_bytes || row_bytes >= SHORTEST_STREAM_BYTES);
    for (int i = 0; i < program->step_count; i++)
        is_light &= !axf_step_is(program->steps[i].op, AXF_LONG_FORMULA | AXF_AS_SLOW_AS_DIVIDING);
    return is_light ? MOST_STREAMS : 1;
}

static int64_t usual_distance(const struct lowered *code, const struct program *program,
                              const struct source *source) {
    const int64_t row_bytes = program->columns * source->stride;
    if ((source->pitch == 0 && program->rows > 1) || code->stream_count > 1)
        return 0;
    /* A program is slower than a plain fold, and so needs longer streams. */
    if (program->down)
        return rows_are_streams(row_bytes / 2) ? 0 : rows_ahead(row_bytes, source->pitch, BAND_ROWS);
    return program->rows == 1 || source->pitch == row_bytes || row_bytes > LONGEST_ROW_AHEAD
               ? tuning.prefetch_bytes
               : rows_ahead(row_bytes, source->pitch, 1);
}

static void plan_prefetch(struct lowered *code, const struct program *program, const struct source *source) {
    const int64_t ahead =
        source->ahead == USUAL_DISTANCE ? usual_distance(code, program, source) : source->ahead;
    if (ahead == 0)
        return;
    const int64_t row_bytes = program->columns * source->stride;
    struct prefetched next = {
        {moved(source->data, ahead), source->pitch, source->stride, LINE_BYTES},
        (int)((BAND_ROWS * code->lanes * source->stride + LINE_BYTES - 1) / LINE_BYTES)};
    if (program->down && source->pitch == row_bytes && row_bytes <= SHORTEST_STREAM_BYTES / 2) {
        next.lines.stride *= BAND_ROWS; /* the band is one piece of memory, and goes in address order */
    } else if (program->down) {
        next.lines.step = source->pitch;
        next.count = BAND_ROWS;
    }
    code->prefetches[code->prefetch_count++] = next;
}

static struct access memory_access(const struct lowered *code, const struct program *program,
                                   const struct source *source) {
    return (struct access){source->data, source->pitch, source->stride,
                           program->down ? source->pitch : code->lanes * source->stride};
}

/* Where a source is read, and in which dtype. */
static struct access lower_source(struct lowered *code, const struct program *program,
                                  const struct source *source, axf_dtype *dtype) {
    *dtype = source->stride ? source->dtype : program->type;
    if (source->stride) {
        code->converts |= *dtype != program->type && *dtype != AXF_BOOL;
        plan_prefetch(code, program, source);
        return memory_access(code, program, source);
    }
    struct access access = slot_access(take_slot(code));
    code->broadcasts[code->broadcast_count++] = (struct broadcast){source, (vector_i32 *)access.data};
    access.step = program->down && source->pitch ? VECTOR_BYTES : 0;
    return access;
}

static bool has_the_bits_of(axf_dtype dtype, axf_dtype type) {
    return dtype == type || (dtype != AXF_BOOL && !axf_is_float(dtype) && !axf_is_float(type) &&
                             axf_element_bytes(dtype) == axf_element_bytes(type));
}

/* An operand that needs converting goes through the registers into a slot, before x takes them. */
static struct access lower_operand(struct lowered *code, const struct program *program,
                                   const struct source *source) {
    if (!source->data)
        return slot_access(NULL);
    axf_dtype dtype;
    const struct access access = lower_source(code, program, source, &dtype);
    if (has_the_bits_of(dtype, program->type))
        return access;
    emit(code, CODE_LOAD + dtype, access);
    return slot_access(emit_save(code));
}

static struct access or_fork(const struct lowered *code, const struct source *source, struct access access) {
    return source->fork ? slot_access(code->saved[source->fork - 1]) : access;
}

static bool is_splat(const struct access *operand) {
    return operand->pitch == 0 && operand->stride == 0 && operand->step == 0;
}

static bool goes_by_splats(const struct program *program, const struct instruction *step) {
#define IS_THE_STEP(constant, operands)                                                                      \
    if (step->code == (constant))                                                                            \
        return axf_is_float(program->type) && is_splat(&step->a) && ((operands) < 2 || is_splat(&step->b));
    SPLAT_STEP_TABLE(IS_THE_STEP)
#undef IS_THE_STEP
    return false;
}

static bool is_long_formula(const struct program *program, int step) {
    if (step < 0 || step >= program->step_count || !axf_is_float(program->type))
        return false;
    return program->steps[step].op != AXF_EXP && axf_step_is(program->steps[step].op, AXF_LONG_FORMULA);
}

static void lower(struct lowered *code, const struct program *program) {
    code->instruction_count = code->broadcast_count = code->prefetch_count = code->slot_count = 0;
    code->converts = false;
    code->lanes = VECTOR_BYTES >> __builtin_ctzll((uint64_t)axf_element_bytes(program->type));
    code->stream_count = count_streams(program);
    struct access a[MAX_PROGRAM_STEPS], b[MAX_PROGRAM_STEPS];
    for (int i = 0; i < program->step_count; i++) {
        a[i] = lower_operand(code, program, &program->steps[i].a);
        b[i] = lower_operand(code, program, &program->steps[i].b);
    }
    axf_dtype dtype;
    const struct access x = lower_source(code, program, &program->x, &dtype);
    const bool reads_x = is_long_formula(program, 0) && dtype == program->type && x.step == VECTOR_BYTES &&
                         !(program->forks & 1U);
    const bool writes_result = is_long_formula(program, program->step_count - 1) && !program->folds &&
                               !program->down && program->result.dtype == program->type &&
                               !program->is_non_temporal && !program->is_in_place;
    if (!reads_x)
        emit(code, CODE_LOAD + dtype, x);
    for (int i = 0; i < program->step_count; i++) {
        const struct step *step = &program->steps[i];
        if (program->forks >> i & 1U)
            code->saved[i] = emit_save(code);
        struct instruction *next = emit(code, step->op, or_fork(code, &step->a, a[i]));
        next->b = or_fork(code, &step->b, b[i]);
        if (goes_by_splats(program, next))
            next->code += CODE_BY_SPLATS;
        if (i == 0 && reads_x)
            next->x = x;
        next->is_last = writes_result && i == program->step_count - 1;
    }
    code->result = memory_access(code, program, &program->result);
    emit(code, program->folds ? CODE_FOLD : CODE_STORE + program->result.dtype, code->result);
    if (!program->folds && !program->is_non_temporal && !program->is_in_place && tuning.prefetches_stores)
        plan_prefetch(code, program, &program->result);
    /* A program that converts numbers and stores leaves the hardware prefetcher too long between its loads. */
    if (tuning.follows_operands && (program->folds || !code->converts) && !program->down &&
        code->prefetch_count > 1 && program->columns * program->x.stride >= SHORTEST_STREAM_BYTES)
        code->prefetch_count = 0;
}

INLINE void prefetch_block(const struct lowered *code, int64_t row, int64_t column) {
    for (const struct prefetched *each = code->prefetches; each < code->prefetches + code->prefetch_count;
         each++) {
        const char *line = block_at(&each->lines, row, column);
        const int64_t step = each->lines.step;
        if (each->count == BAND_ROWS && step == LINE_BYTES) {
            prefetch_range(line, 0, BAND_ROWS * LINE_BYTES);
        } else if (each->count == BAND_ROWS) {
            UNROLLED
            for (int i = 0; i < BAND_ROWS; i++)
                prefetch(line, i * step);
        } else {
            prefetch_range(line, 0, each->count * LINE_BYTES);
        }
    }
}

/* In place, a block that overlaps an earlier one has read that one's results. So it was stored in `held`, and only its
 * new part is written. */
static void store_new_part(const struct lowered *code, const struct program *program, const char *held,
                           char *to, int64_t old_rows, int64_t old_columns) {
    const int64_t stride = program->result.stride, row_bytes = code->lanes * stride,
                  old = old_columns * stride;
    if (!program->down)
        memcpy(to + old, held + old, (size_t)(BAND_ROWS * row_bytes - old));
    for (int64_t i = old_rows; program->down && i < BAND_ROWS; i++)
        memcpy(to + i * program->result.pitch + old, held + i * row_bytes + old, (size_t)(row_bytes - old));
}

/* one_step.inc transposes parts of this size, and a last one that is up to a vector wider. */
enum {
    TRANSPOSED_ROWS = 16,
    TRANSPOSED_BYTES = 8 * VECTOR_BYTES,
    HELD_PITCH = TRANSPOSED_BYTES + VECTOR_BYTES
};

struct part {
    int64_t row, rows, column, columns;
};

#define WITH_NARROW_LANES
#define TEMPLATE "program.inc"
#include "each_type.h"

#define FOR_THE_LANES(type, function, ...)                                                                   \
    switch (axf_is_float(type) ? -axf_element_bytes(type) : axf_element_bytes(type)) {                       \
    case -4: function##_f32(__VA_ARGS__); break;                                                             \
    case -8: function##_f64(__VA_ARGS__); break;                                                             \
    case 1: function##_i8(__VA_ARGS__); break;                                                               \
    case 2: function##_i16(__VA_ARGS__); break;                                                              \
    case 4: function##_i32(__VA_ARGS__); break;                                                              \
    default: function##_i64(__VA_ARGS__); break;                                                             \
    }

/* It has no prefetches, so it is for rows that the hardware prefetcher follows, or that are in the cache. */
static bool is_lone_formula(const struct program *program, const struct lowered *code) {
    const struct instruction *first = code->instructions;
    const bool is_a_stream = program->columns * program->x.stride >= SHORTEST_STREAM_BYTES;
    return first->x.data && first->is_last && !first->a.data &&
           (program->x.ahead == 0 || (program->x.ahead == USUAL_DISTANCE && is_a_stream));
}

void IN_THIS_SET(run_program)(const struct program *program) {
    struct lowered code;
    lower(&code, program);
    if (is_lone_formula(program, &code)) {
        (program->type == AXF_FLOAT32 ? run_lone_formula_f32 : run_lone_formula_f64)(program, &code);
        return;
    }
    FOR_THE_LANES(program->type, interpret, program, &code)
}

void IN_THIS_SET(run_one_step)(const struct one_step *step) {
    FOR_THE_LANES(step->type, run_one_step, step)
}
