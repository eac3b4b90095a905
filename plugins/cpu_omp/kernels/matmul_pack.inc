/* Reads a matrix of any dtype and layout as vectors of the working type, each a part of one row.
 *
 *     dense rows       dense columns          any other, such as the windows of an image
 *     a b c d          a . . .                a b . . c d        a . b . c . d
 *     one load         b . . .  transposed    a masked load and a shuffle for each part that one vector spans
 */

/* The first `lanes` elements, which are `offsets` or else `stride` apart, and then zeros. */
OUT_OF_LINE VECTOR TYPED(gather)(axf_dtype dtype, const char *from, const int64_t *offsets, int64_t stride,
                                 int lanes) {
#if BITS == 32
    if (dtype == AXF_FLOAT16 || dtype == AXF_BFLOAT16) {
        uint16_t halves[LANES] = {0};
        for (int i = 0; i < lanes; i++)
            memcpy(&halves[i], from + (offsets ? offsets[i] : i * stride), sizeof *halves);
        return load_half_floats(dtype, halves);
    }
#endif
    WORK values[LANES] = {0};
    for (int i = 0; i < lanes; i++) {
        const char *element = from + (offsets ? offsets[i] : i * stride);
        values[i] = dtype == WORK_TYPE ? *(const WORK *)element : axf_load(dtype, element, WORK_TYPE).SUFFIX;
    }
    return TYPED(load)(values);
}

/* The same for elements with no gaps. */
INLINE VECTOR TYPED(convert)(axf_dtype dtype, const char *from, int lanes) {
    if (dtype == WORK_TYPE)
        return TYPED(load_lanes)(from, lanes);
#if BITS == 32
    if (lanes == LANES && (dtype == AXF_FLOAT16 || dtype == AXF_BFLOAT16))
        return load_half_floats(dtype, (const uint16_t *)from);
#else
    if (lanes == LANES && dtype == AXF_FLOAT32)
        return load_as_doubles((const float *)from);
#endif
    return TYPED(gather)(dtype, from, NULL, axf_element_bytes(dtype), lanes);
}

/* A row of a matrix that is no wider than a vector. */
INLINE VECTOR TYPED(read_row)(const struct matrix *from, int64_t row) {
    const struct axis *columns = &from->columns;
    const char *start = from->data + offset_on(&from->rows, row);
    if (is_dense(columns, axf_element_bytes(from->dtype)))
        return TYPED(convert)(from->dtype, start, (int)columns->count);
    return TYPED(gather)(from->dtype, start, columns->offsets, columns->stride, (int)columns->count);
}

/* First each square of one block on a side, and then the blocks. */
INLINE void TYPED(transpose)(VECTOR v[LANES]) {
    enum { SIDE = BLOCK_BYTES / sizeof(WORK), BLOCKS = VECTOR_BYTES / BLOCK_BYTES };
    VECTOR next[LANES];
    UNROLLED
    for (int round = 1; round < SIDE; round *= 2) {
        UNROLLED
        for (int i = 0; i < LANES; i++) {
            const int from = i / SIDE * SIDE + i % SIDE / 2;
            next[i] = (VECTOR)zip_in_blocks(sizeof(WORK), i % 2, (vector_i32)v[from],
                                            (vector_i32)v[from + SIDE / 2]);
        }
        UNROLLED
        for (int i = 0; i < LANES; i++)
            v[i] = next[i];
    }
    UNROLLED
    for (int round = 1; round < BLOCKS; round *= 2) {
        UNROLLED
        for (int i = 0; i < LANES / 2; i++) {
            const int from = i / SIDE * 2 * SIDE + i % SIDE;
            next[i] = (VECTOR)even_units(BLOCK_BYTES, (vector_f32)v[from], (vector_f32)v[from + SIDE]);
            next[i + LANES / 2] =
                (VECTOR)odd_units(BLOCK_BYTES, (vector_f32)v[from], (vector_f32)v[from + SIDE]);
        }
        UNROLLED
        for (int i = 0; i < LANES; i++)
            v[i] = next[i];
    }
}

/* The first `rows` rows of LANES dense columns, which start at from + starts[j], and then rows of zeros. */
OUT_OF_LINE void TYPED(read_any_square)(axf_dtype dtype, const char *from, const int64_t *starts, int rows,
                                        VECTOR *square) {
    VECTOR v[LANES];
    if (dtype == WORK_TYPE) {
        UNROLLED
        for (int j = 0; j < LANES; j++)
            v[j] = TYPED(load_first)(from + starts[j], rows);
    } else {
        for (int j = 0; j < LANES; j++)
            square[j] = TYPED(convert)(dtype, from + starts[j], rows);
        UNROLLED
        for (int j = 0; j < LANES; j++)
            v[j] = square[j];
    }
    TYPED(transpose)(v);
    UNROLLED
    for (int j = 0; j < LANES; j++)
        square[j] = v[j];
}

/* Whether whole vectors of this dtype are worth loops of their own. */
INLINE bool TYPED(is_half)(axf_dtype dtype) {
    return BITS == 32 && (dtype == AXF_FLOAT16 || dtype == AXF_BFLOAT16);
}

INLINE void TYPED(load_vectors_as)(axf_dtype dtype, const char *from, const int64_t *starts, int count,
                                   VECTOR *v) {
    UNROLLED
    for (int j = 0; j < count; j++)
        v[j] = TYPED(convert)(dtype, from + starts[j], LANES);
}

/* Whole vectors from + starts[j], of the working type or of half floats. */
INLINE void TYPED(load_vectors)(axf_dtype dtype, const char *from, const int64_t *starts, int count,
                                VECTOR *v) {
    if (!TYPED(is_half)(dtype))
        TYPED(load_vectors_as)(WORK_TYPE, from, starts, count, v);
    else if (dtype == AXF_FLOAT16)
        TYPED(load_vectors_as)(AXF_FLOAT16, from, starts, count, v);
    else
        TYPED(load_vectors_as)(AXF_BFLOAT16, from, starts, count, v);
}

INLINE void TYPED(read_square)(axf_dtype dtype, const char *from, const int64_t *starts, int rows,
                               VECTOR square[LANES]) {
    if (rows == LANES && (dtype == WORK_TYPE || TYPED(is_half)(dtype))) {
        TYPED(load_vectors)(dtype, from, starts, LANES, square);
        TYPED(transpose)(square);
        return;
    }
    VECTOR edge[LANES];
    TYPED(read_any_square)(dtype, from, starts, rows, edge);
    UNROLLED
    for (int j = 0; j < LANES; j++)
        square[j] = edge[j];
}

/* The offsets of `count` rows or columns from `first` on, in which the last of the axis stands for any beyond it. */
INLINE void TYPED(list_starts)(const struct axis *axis, int64_t first, int count, int64_t *starts) {
    for (int j = 0; j < count; j++)
        starts[j] = offset_on(axis, lesser(first + j, axis->count - 1));
}

/* ---- Packing ------------------------------------------------------------------------------------------- */

INLINE void TYPED(pack_dense_rows)(axf_dtype dtype, const struct matrix *from, char *to, int64_t pitch,
                                   struct panels panels) {
    const struct axis rows = from->rows;
    const int64_t bytes = axf_element_bytes(dtype), columns = from->columns.count;
    const int64_t ahead = rows.count <= 16 ? 16 : 1 + 4096 / (columns * bytes + LINE_BYTES);
    for (int64_t row = 0; row < rows.count; row++, to += pitch) {
        const char *source = from->data + offset_on(&rows, row);
        if (row + ahead < rows.count)
            prefetch_range(from->data, offset_on(&rows, row + ahead), columns * bytes + LINE_BYTES - 1);
        char *panel = to;
        for (int64_t left = columns; left > 0; left -= panels.columns, panel += panels.pitch) {
            const int64_t count = lesser(left, panels.columns);
            int64_t at = 0;
            for (; at + LANES <= count; at += LANES, source += LANES * bytes)
                TYPED(store)((WORK *)panel + at, TYPED(convert)(dtype, source, LANES));
            if (at < count)
                TYPED(store)((WORK *)panel + at, TYPED(convert)(dtype, source, (int)(count - at)));
        }
    }
}

/* The rest take one vector of each row. Here the rows lie in dense runs, and spare lanes repeat the last column. */
static void TYPED(pack_squares)(const struct matrix *from, char *to, int64_t pitch, int64_t ahead) {
    const struct axis rows = from->rows;
    int64_t starts[LANES];
    TYPED(list_starts)(&from->columns, 0, LANES, starts);
    for (int64_t row = 0; row < rows.count;) {
        const int count = TYPED(lanes_for)(run_from(&rows, row));
        const char *source = from->data + offset_on(&rows, row);
        VECTOR square[LANES];
        for (int j = 0; ahead && j < LANES; j++)
            prefetch(source + starts[j], ahead);
        TYPED(read_square)(from->dtype, source, starts, count, square);
        UNROLLED
        for (int i = 0; i < LANES; i++)
            if (i < count)
                TYPED(store)(to + (row + i) * pitch, square[i]);
        row += count;
    }
}

/* Some lanes that one masked load reaches. */
struct TYPED(segment) {
    vector_i32 sources, lanes;
    word_set words;
    int64_t offset;
};

INLINE int TYPED(plan_segments)(const struct axis *columns, struct TYPED(segment) segments[LANES]) {
    enum { WORDS = sizeof(WORK) / 4 };
    const int64_t distance = llabs(columns->stride) / (int64_t)sizeof(WORK);
    const int step = (int)lesser(distance, LANES), most = step ? (LANES - 1) / step + 1 : LANES;
    const vector_i32 numbers = {WORD_NUMBERS}, lane = numbers / WORDS;
    vector_i32 is_element = lane == 0;
    for (int i = 1; i < most; i++)
        is_element |= lane == i * step;
    int count = 0;
    for (int first = 0, length; first < columns->count; first += length) {
        length = (int)lesser(run_from(columns, first), most);
        const int lowest = columns->stride < 0 ? first + length - 1 : first;
        const vector_i32 words = is_element & (lane <= (length - 1) * step);
        segments[count++] = (struct TYPED(segment)){
            (lane - lowest) * (columns->stride < 0 ? -step : step) * WORDS + numbers % WORDS,
            (lane >= first) & (lane < first + length), words_where(words), offset_on(columns, lowest)};
    }
    return count;
}

INLINE void TYPED(pack_segment_rows)(int rows, const struct matrix *from, int64_t row,
                                     const struct TYPED(segment) * segments, int count, char *to,
                                     int64_t pitch) {
    vector_i32 v[BAND_ROWS] = {0};
    const char *sources[BAND_ROWS];
    UNROLLED
    for (int i = 0; i < rows; i++)
        sources[i] = from->data + offset_on(&from->rows, row + i);
    for (const struct TYPED(segment) *part = segments; part < segments + count; part++) {
        UNROLLED
        for (int i = 0; i < rows; i++)
            v[i] |= part->lanes &
                    pick_words(load_words_into((vector_i32){0}, sources[i] + part->offset, part->words),
                               part->sources);
    }
    UNROLLED
    for (int i = 0; i < rows; i++)
        TYPED(store)(to + (row + i) * pitch, (VECTOR)v[i]);
}

static void TYPED(pack_segments)(const struct matrix *source, char *to, int64_t pitch) {
    const struct matrix from = *source;
    struct TYPED(segment) segments[LANES];
    const int count = TYPED(plan_segments)(&from.columns, segments);
    int64_t row = 0;
    for (; row + BAND_ROWS <= from.rows.count; row += BAND_ROWS)
        TYPED(pack_segment_rows)(BAND_ROWS, &from, row, segments, count, to, pitch);
    for (; row < from.rows.count; row++)
        TYPED(pack_segment_rows)(1, &from, row, segments, count, to, pitch);
}

/* A square costs as much as about four segments for each of its rows. */
INLINE bool TYPED(is_worth_squares)(const struct matrix *from) {
    const struct axis *rows = &from->rows, *columns = &from->columns;
    const int64_t bytes = axf_element_bytes(from->dtype);
    if (rows->stride != bytes)
        return false;
    const int64_t height = lesser(rows->offsets ? rows->run : rows->count, LANES);
    const int64_t width =
        lesser(columns->offsets ? columns->run : columns->count,
               from->dtype != WORK_TYPE ? 1 : 1 + (VECTOR_BYTES - 1) / (llabs(columns->stride) | 1));
    return height >= lesser(3 * width, LANES) && width <= LANES / 2;
}

static void TYPED(pack)(const struct matrix *from, char *to, int64_t pitch, struct panels panels) {
    if (is_dense(&from->columns, axf_element_bytes(from->dtype))) {
        if (from->dtype == WORK_TYPE)
            TYPED(pack_dense_rows)(WORK_TYPE, from, to, pitch, panels);
        else
            TYPED(pack_dense_rows)(from->dtype, from, to, pitch, panels);
        return;
    }
    const bool by_squares = TYPED(is_worth_squares)(from);
    const int64_t span = LANES * from->columns.stride;
    const int64_t ahead = from->columns.offsets                      ? 0
                          : span > 0 && span < tuning.prefetch_bytes ? tuning.prefetch_bytes
                                                                     : span;
    struct matrix part = *from;
    for (int64_t column = 0, in_panel = 0; column < from->columns.count; column += LANES, in_panel += LANES) {
        if (in_panel == panels.columns) {
            in_panel = 0;
            to += panels.pitch;
        }
        char *vectors = to + in_panel * (int64_t)sizeof(WORK);
        take_columns(&part, from, column, LANES);
        if (by_squares)
            TYPED(pack_squares)
        (&part, vectors, pitch, ahead);
        else if (VECTOR_BYTES > BLOCK_BYTES && from->dtype == WORK_TYPE)
            TYPED(pack_segments)(&part, vectors, pitch);
        else for (int64_t row = 0; row < part.rows.count; row++)
            TYPED(store)(vectors + row * pitch, TYPED(read_row)(&part, row));
    }
}
