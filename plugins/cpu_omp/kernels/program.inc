/* The interpreter of terms. Its register is a block of eight vectors, so one jump serves up to 512 bytes.
 *
 *     along   | v0 | v1 | v2 | v3 | v4 | v5 | v6 | v7 | ..        down   | v0 | ..
 *             |                                                          | v1 | ..   in eight rows
 *
 * The last block in each direction overlaps the one before it. */
#include "lanes.inc"

#if !WORK_IS_NARROW
#include "combine.inc"
#endif
#include "convert.inc"
#include "steps.inc"

#define EACH_VECTOR UNROLLED for (int i = 0; i < BAND_ROWS; i++)
#define BLOCK (BAND_ROWS * LANES)

INLINE void TYPED(load_block)(const char *from, int64_t step, VECTOR v[BAND_ROWS]) {
    EACH_VECTOR {
        v[i] = TYPED(load)(from);
        from = next_row(from, step);
    }
}

INLINE void TYPED(save_block)(void *to, const VECTOR v[BAND_ROWS]) {
    EACH_VECTOR TYPED(store)((char *)to + i * VECTOR_BYTES, v[i]);
}

INLINE void TYPED(splat_broadcasts)(const struct program *program, const struct lowered *code, int64_t row,
                                    bool is_first) {
    for (const struct broadcast *each = code->broadcasts; each < code->broadcasts + code->broadcast_count;
         each++) {
        const struct source *source = each->source;
        const int count = source->pitch == 0 ? is_first : program->down ? BAND_ROWS : 1;
        const char *from = source->data + row * source->pitch;
        for (int i = 0; i < count; i++, from = moved(from, source->pitch)) {
            WORK value;
            if (source->dtype == program->type)
                memcpy(&value, from, sizeof value);
            else if (WORK_IS_FLOAT)
                value = (WORK)axf_to_f64(WORK_TYPE, axf_load(source->dtype, from, WORK_TYPE));
            else
                value = (WORK)axf_load(source->dtype, from, axf_working_type(program->type)).i64;
            TYPED(store)(each->slot + i, TYPED(splat)(value));
        }
    }
}

#if !WORK_IS_NARROW
/* ---- What is too long or too rare for the registers goes through L1 ------------------------------------ */

__attribute__((noinline)) static void TYPED(load_slowly)(axf_dtype dtype, axf_dtype type, const char *from,
                                                         int64_t step, WORK *block) {
    for (int i = 0; i < BLOCK; i++)
        block[i] =
            axf_load(dtype, from + i / LANES * step + i % LANES * axf_element_bytes(dtype), type).SUFFIX;
}

__attribute__((noinline)) static void TYPED(store_slowly)(axf_dtype dtype, axf_dtype type, char *to,
                                                          int64_t step, const WORK *block) {
    if (WORK_TYPE == AXF_FLOAT64) {
        float odd[BLOCK];
        uint16_t halves[BLOCK];
#pragma omp simd
        for (int i = 0; i < BLOCK; i++)
            odd[i] = axf_canonical_f32(axf_odd_f32_from_f64((double)block[i]));
        for (int i = 0; i < BLOCK; i += VECTOR_WORDS)
            store_half_floats(dtype, halves + i, load_f32(odd + i));
        EACH_VECTOR memcpy(to + i * step, halves + i * LANES, LANES * sizeof *halves);
        return;
    }
    for (int i = 0; i < BLOCK; i++)
        axf_store(dtype, to + i / LANES * step + i % LANES * axf_element_bytes(dtype), type,
                  TYPED(axf_value)(block[i]));
}

#if !WORK_IS_FLOAT
__attribute__((noinline)) static void TYPED(long_step)(axf_op op, bool is_signed, WORK *restrict v,
                                                       const WORK *restrict a, const WORK *restrict b) {
#define LONG_CASE(X, constant, number, name, operands, traits, ...)                                          \
    case constant:                                                                                           \
        if (!((traits)&AXF_FLOATS_ONLY) && !narrow_rule_of(constant))                                        \
            _Pragma("omp simd") for (int i = 0; i < BLOCK; i++) v[i] = (WORK)axf_step_of_integers(           \
                constant, is_signed, (uint64_t)v[i], (operands) > 0 ? (uint64_t)a[i] : 0,                    \
                (operands) > 1 ? (uint64_t)b[i] : 0);                                                        \
        break;
    switch (op) { AXF_STEP_TABLE(LONG_CASE, ) }
#undef LONG_CASE
}
#endif

/* ---- The first three levels of the tree ---------------------------------------------------------------- */

/* Lane i is the sum of elements 8i .. 8i+7 of the block. */
INLINE VECTOR TYPED(sum_neighbours)(VECTOR v[BAND_ROWS]) {
    enum { TOGETHER = LANES < BAND_ROWS ? LANES : BAND_ROWS };
    VECTOR pending[5], totals[BAND_ROWS / TOGETHER];
    EACH_VECTOR totals[i / TOGETHER] = TYPED(add_to_totals)(COMBINE_ADD, pending, i % TOGETHER, v[i]);
    UNROLLED
    for (int left = BAND_ROWS / TOGETHER / 2; left > 0; left /= 2)
        for (int i = 0; i < left; i++)
            totals[i] = TYPED(merge_in_order)(COMBINE_ADD, totals[2 * i], totals[2 * i + 1]);
    if (LANES <= BAND_ROWS)
        return totals[0];
    /* With 16 lanes, the total holds the first half of each vector, and then the second. */
    const vector_i32 lane = {WORD_NUMBERS};
    return (VECTOR)pick_words((vector_i32)totals[0], (lane & 1) * 8 + (lane >> 1));
}

/* `done` elements at the start of the block, or down so many rows, belong to the block before it. */
INLINE VECTOR TYPED(fold_block)(const struct program *program, VECTOR v[BAND_ROWS], int64_t done) {
    const struct combining how = program->combining;
    if (how.combiner != COMBINE_ADD) {
        EACH_VECTOR v[i] = TYPED(flipped)((struct combining){COMBINE_MIN, how.flip}, v[i]);
        return TYPED(flipped)(how, how.combiner == COMBINE_MIN
                                       ? TYPED(combine_band)(COMBINE_MIN, v)
                                       : TYPED(combine_band)(COMBINE_MIN_OF_NUMBERS, v));
    }
    if (__builtin_expect(done != 0, 0)) {
        WORK spilled[2 * BLOCK];
        EACH_VECTOR {
            TYPED(store)(spilled + i * LANES, v[i]);
            TYPED(store)(spilled + BLOCK + i * LANES, (VECTOR){0});
        }
        TYPED(load_block)((const char *)(spilled + (program->down ? done * LANES : done)), VECTOR_BYTES, v);
    }
    return program->down ? TYPED(combine_band)(COMBINE_ADD, v) : TYPED(sum_neighbours)(v);
}

/* A row's last sums may not fill a vector, and another stream may already have written the next row's. */
INLINE void TYPED(store_folds)(const struct program *program, char *to, VECTOR folds, int64_t done) {
    if (__builtin_expect(done != 0, 0) && !program->down && program->combining.combiner == COMBINE_ADD)
        TYPED(store_first)(to, folds, LANES - (int)done / BAND_ROWS);
    else
        TYPED(store)(to, folds);
}
#endif

/* ---- Steps --------------------------------------------------------------------------------------------- */

#if WORK_IS_FLOAT
/* As axf_powi. The loop over the exponent's bits is outside, as all lanes share it. */
INLINE void TYPED(powi)(VECTOR v[BAND_ROWS], int32_t exponent) {
    uint32_t bits = exponent < 0 ? 0U - (uint32_t)exponent : (uint32_t)exponent;
    VECTOR squares[BAND_ROWS];
    EACH_VECTOR {
        squares[i] = v[i];
        v[i] = TYPED(splat)(1);
    }
    for (;;) {
        if (bits & 1U)
            EACH_VECTOR v[i] *= squares[i];
        if (!(bits >>= 1))
            break;
        EACH_VECTOR squares[i] *= squares[i];
    }
    if (exponent < 0)
        EACH_VECTOR v[i] = 1 / v[i];
}
#endif

INLINE bool TYPED(is_register_step)(axf_op op, int traits) {
    if (WORK_IS_FLOAT)
        return op == AXF_EXP || !(traits & (AXF_LONG_FORMULA | AXF_INTEGERS_ONLY));
    return narrow_rule_of(op);
}

INLINE void TYPED(apply_step)(axf_op op, int operands, const struct instruction *instruction, int64_t row,
                              int64_t column, MASK bias, VECTOR v[BAND_ROWS]) {
    const char *a = block_at(&instruction->a, row, column), *b = block_at(&instruction->b, row, column);
    const int64_t a_step = instruction->a.step, b_step = instruction->b.step;
#if WORK_IS_FLOAT
    if (op == AXF_POWI) {
        TYPED(powi)(v, (int32_t)TYPED(load)(a)[0]);
        return;
    }
#if !defined(USES_AVX512)
    if (op == AXF_EXP && sizeof(WORK) == 4 && __builtin_expect(are_moderate((const vector_f32 *)v), 1)) {
        EACH_VECTOR v[i] = (VECTOR)exp_of_moderate((vector_f32)v[i]);
        return;
    }
#endif
#endif
    EACH_VECTOR {
        v[i] = TYPED(vector_step)(op, v[i], operands > 0 ? TYPED(load)(a) : v[i],
                                  operands > 1 ? TYPED(load)(b) : v[i], bias);
        a = operands > 0 ? next_row(a, a_step) : a;
        b = operands > 1 ? next_row(b, b_step) : b;
    }
}

#if WORK_IS_FLOAT
INLINE void TYPED(apply_to_splats)(axf_op op, int operands, const struct instruction *instruction,
                                   VECTOR v[BAND_ROWS]) {
    const VECTOR a = TYPED(load)(instruction->a.data),
                 b = operands > 1 ? TYPED(load)(instruction->b.data) : a;
    EACH_VECTOR v[i] = TYPED(vector_step)(op, v[i], a, b, (MASK){0});
}
#endif

#if !WORK_IS_NARROW
/* An operand's block in one piece: where it lies, or else copied to `room`. */
INLINE const WORK *TYPED(in_one_piece)(const struct access *access, int64_t row, int64_t column, WORK *room) {
    const char *from = block_at(access, row, column);
    if (!access->data || access->step == VECTOR_BYTES)
        return (const WORK *)from;
    EACH_VECTOR TYPED(store)(room + i * LANES, TYPED(load)(moved(from, i * access->step)));
    return room;
}

INLINE void TYPED(apply_long_step)(const struct program *program, const struct instruction *instruction,
                                   int64_t row, int64_t column, char *to, VECTOR v[BAND_ROWS]) {
    enum { RESULT = WORK_IS_FLOAT ? 2 : 0 }; /* steps on integers work in place */
    _Alignas(VECTOR_BYTES) WORK blocks[3][BLOCK];
    const WORK *a = TYPED(in_one_piece)(&instruction->a, row, column, blocks[1]);
    if (!instruction->x.data)
        TYPED(save_block)(blocks[0], v);
#if WORK_IS_FLOAT
    (void)program;
    const WORK *values =
        instruction->x.data ? (const WORK *)block_at(&instruction->x, row, column) : blocks[0];
    /* The formula of pow is compiled once, and serves rpow too. */
    const bool swaps = instruction->code == AXF_RPOW;
    TYPED(long_formula) *formula = IN_THIS_SET(TYPED(long_formulas))[swaps ? AXF_POW : instruction->code];
    formula(instruction->is_last ? (WORK *)to : blocks[RESULT], swaps ? a : values, swaps ? values : a,
            BLOCK);
#else
    (void)to;
    const WORK *b = TYPED(in_one_piece)(&instruction->b, row, column, blocks[2]);
    TYPED(long_step)(instruction->code, program->type != AXF_UINT64, blocks[0], a, b);
#endif
    if (!instruction->is_last)
        TYPED(load_block)((const char *)blocks[RESULT], VECTOR_BYTES, v);
}
#endif

/* ---- Loads and stores ---------------------------------------------------------------------------------- */

INLINE void TYPED(load_block_from)(axf_dtype dtype, const struct program *program, const char *from,
                                   int64_t step, VECTOR v[BAND_ROWS]) {
    if (TYPED(has_vector_load)(dtype)) {
        EACH_VECTOR {
            v[i] = TYPED(load_from)(dtype, from);
            from = next_row(from, step);
        }
        return;
    }
#if WORK_IS_NARROW
    (void)program;
    __builtin_unreachable();
#else
    WORK block[BLOCK];
    TYPED(load_slowly)(dtype, program->type, from, step, block);
    TYPED(load_block)((const char *)block, VECTOR_BYTES, v);
#endif
}

INLINE void TYPED(store_block_as)(axf_dtype dtype, const struct program *program, bool is_non_temporal,
                                  char *to, int64_t step, const VECTOR v[BAND_ROWS]) {
    if (!TYPED(has_vector_store)(dtype)) {
#if WORK_IS_NARROW
        (void)program;
        __builtin_unreachable();
#else
        WORK block[BLOCK];
        TYPED(save_block)(block, v);
        TYPED(store_slowly)(dtype, program->type, to, step, block);
#endif
    } else if (axf_element_bytes(dtype) >= (int64_t)sizeof(WORK) && is_non_temporal) {
        EACH_VECTOR TYPED(store_as)(dtype, true, to + i * LANES * axf_element_bytes(dtype), v[i]);
    } else {
        EACH_VECTOR {
            TYPED(store_as)(dtype, false, to, v[i]);
            to = (char *)next_row(to, step);
        }
    }
}

/* ---- The loop ------------------------------------------------------------------------------------------ */

/* Runs the instructions on the block at (row, column), the last of which writes to `to`. */
INLINE void TYPED(run_block)(const struct program *program, const struct instruction *next, int64_t row,
                             int64_t column, MASK bias, char *to, int64_t step, int64_t done) {
#define STEP_CASE(X, constant, number, name, operands, traits, ...)                                          \
    case constant:                                                                                           \
        if (IS_OUT_OF_LINE(constant, traits) || !TYPED(is_register_step)(constant, traits))                  \
            break;                                                                                           \
        TYPED(apply_step)(constant, operands, next, row, column, bias, v);                                   \
        continue;
#define OWN_STEP_CASE(constant, operands) STEP_CASE(, constant, , , operands, 0, )
#define SPLAT_CASE(constant, operands)                                                                       \
    case CODE_BY_SPLATS + (constant):                                                                        \
        TYPED(apply_to_splats)(constant, operands, next, v);                                                 \
        continue;
#define DTYPE_CASES(constant, ...)                                                                           \
    case CODE_LOAD + (constant):                                                                             \
        TYPED(load_block_from)(constant, program, block_at(&next->a, row, column), next->a.step, v);         \
        continue;                                                                                            \
    case CODE_STORE + (constant):                                                                            \
        TYPED(store_block_as)                                                                                \
        (constant, program, program->is_non_temporal && (uintptr_t)to % BLOCK_BYTES == 0, to, step, v);      \
        return;
    VECTOR v[BAND_ROWS] = {{0}};
    for (;; next++) {
        switch (next->code) {
            AXF_STEP_TABLE(STEP_CASE, )
            OWN_STEP_TABLE(OWN_STEP_CASE)
            AXF_DTYPE_TABLE(DTYPE_CASES)
#if WORK_IS_FLOAT
            SPLAT_STEP_TABLE(SPLAT_CASE)
#endif
        case CODE_SAVE: TYPED(save_block)((void *)next->a.data, v); continue;
#if !WORK_IS_NARROW
        case CODE_FOLD: TYPED(store_folds)(program, to, TYPED(fold_block)(program, v, done), done); return;
#endif
        default: __builtin_unreachable();
        }
#if WORK_IS_NARROW
        (void)done;
        __builtin_unreachable();
#else
        TYPED(apply_long_step)(program, next, row, column, to, v);
        if (next->is_last)
            return;
#endif
    }
#undef STEP_CASE
#undef OWN_STEP_CASE
#undef SPLAT_CASE
#undef DTYPE_CASES
}

INLINE MASK TYPED(bias_of)(axf_dtype type) {
    const bool is_unsigned = !WORK_IS_FLOAT && axf_is_of_kind(type, AXF_KIND_UNSIGNED);
    return (MASK)TYPED(splat)((WORK)((uint64_t)is_unsigned << (8 * sizeof(WORK) - 1)));
}

#if WORK_IS_FLOAT
/* A program that is one long formula needs no interpreter: the formula's loop takes each row, and keeps its constants. */
static void TYPED(run_lone_formula)(const struct program *program, const struct lowered *code) {
    const struct instruction *step = code->instructions;
    TYPED(long_formula) *formula = IN_THIS_SET(TYPED(long_formulas))[step->code];
    const int64_t whole = program->columns / BLOCK * BLOCK, last = program->columns - BLOCK;
    for (int64_t row = 0; row < program->rows; row++) {
        WORK *to = (WORK *)block_at(&code->result, row, 0);
        const WORK *x = (const WORK *)block_at(&step->x, row, 0);
        formula(to, x, NULL, whole);
        if (whole < program->columns)
            formula(to + last, x + last, NULL, BLOCK);
    }
}
#endif

/* The blocks are numbered row-major, and each stream takes an equal run of them. The streams take turns. */
__attribute__((noinline)) static void TYPED(interpret)(const struct program *program,
                                                       const struct lowered *code) {
    const bool down = program->down;
    const int64_t columns = program->columns, block_rows = down ? BAND_ROWS : 1,
                  block_columns = down ? LANES : BLOCK;
    const int64_t last_row = program->rows - block_rows, last_column = columns - block_columns;
    const int64_t across = down ? (columns + LANES - 1) / LANES : (columns + BLOCK - 1) / BLOCK;
    const int64_t blocks = across * (down ? (program->rows + BAND_ROWS - 1) / BAND_ROWS : program->rows);
    const int streams = code->stream_count;
    struct cursor cursors[MOST_STREAMS] = {{0}};
    for (int64_t i = 1, first = 0; i < streams; i++) {
        first += (blocks + MOST_STREAMS - i) / MOST_STREAMS;
        cursors[i] = (struct cursor){first / across, first % across * BLOCK};
    }
    const MASK bias = TYPED(bias_of)(program->type);
    const struct access *result = &code->result;
    vector_i32 held[2 * BAND_ROWS];
    for (int64_t number = 0, splatted = -1; number < blocks; number++) {
        struct cursor *cursor = &cursors[number & (streams - 1)];
        const struct cursor next = *cursor;
        *cursor = next.column < last_column ? (struct cursor){next.row, next.column + block_columns}
                                            : (struct cursor){next.row + block_rows, 0};
        const int64_t row = next.row < last_row ? next.row : last_row;
        const int64_t column = next.column < last_column ? next.column : last_column;
        if (row != splatted)
            TYPED(splat_broadcasts)(program, code, row, splatted < 0);
        splatted = row;
        char *const to = (char *)(!program->folds ? block_at(result, row, column)
                                  : down          ? block_at(result, next.row / BAND_ROWS, column)
                                                  : block_at(result, row, next.column / BAND_ROWS));
        const bool is_held = program->is_in_place && (row < next.row || column < next.column);
        prefetch_block(code, row, column);
        TYPED(run_block)
        (program, code->instructions, row, column, bias, is_held ? (char *)held : to,
         is_held ? LANES * result->stride : result->step, down ? next.row - row : next.column - column);
        if (__builtin_expect(is_held, 0))
            store_new_part(code, program, (const char *)held, to, next.row - row, next.column - column);
    }
}

#include "one_step.inc"

#undef BLOCK
#undef EACH_VECTOR
