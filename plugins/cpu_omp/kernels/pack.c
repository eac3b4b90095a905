#include "prefetch.h"
#include "squares.h"

enum direction { INTO_TILE, OUT_OF_TILE };

INLINE void transfer(enum direction direction, char *tile, char *memory, int64_t bytes) {
    memcpy(direction == INTO_TILE ? tile : memory, direction == INTO_TILE ? memory : tile, (size_t)bytes);
}

/* Runs with no gaps, of `piece` bytes or more. The last piece of each overlaps the one before it. */
INLINE void copy_dense(enum direction direction, int64_t piece, struct runs runs) {
    int64_t last = runs.length * runs.element_bytes - piece;
    for (int64_t i = 0; i < runs.outer_count; i++) {
        char *tile = runs.tile + i * runs.outer_pitch, *outer = runs.memory + runs.outer[i];
#pragma GCC unroll 4
        for (int64_t j = 0; j < runs.inner_count; j++, tile += runs.inner_pitch) {
            char *memory = outer + runs.inner[j];

            if (runs.ahead)
                prefetch(memory, runs.ahead);
            transfer(direction, tile, memory, piece);
            for (int64_t at = piece; piece == VECTOR_BYTES && at < last; at += piece) {
                if (runs.ahead)
                    prefetch(memory + at, runs.ahead);
                transfer(direction, tile + at, memory + at, piece);
            }
            if (runs.ahead && piece == VECTOR_BYTES)
                prefetch(memory + last, runs.ahead + piece - 1);
            if (piece >= BLOCK_BYTES || last > 0)
                transfer(direction, tile + last, memory + last, piece);
        }
    }
}

/* Runs of one element over and over. One that is shorter than a vector is written as a whole vector all the same. */
INLINE void fill_runs(int64_t bytes, struct runs runs) {
    const int64_t last = runs.length * bytes > VECTOR_BYTES ? runs.length * bytes - VECTOR_BYTES : 0;
    for (int64_t i = 0; i < runs.outer_count; i++)
        for (int64_t j = 0; j < runs.inner_count; j++) {
            char *tile = runs.tile + i * runs.outer_pitch + j * runs.inner_pitch;
            const vector_i32 pattern = splat_lanes((int)bytes, runs.memory + runs.outer[i] + runs.inner[j]);
            for (int64_t at = 0; at < last; at += VECTOR_BYTES)
                memcpy(tile + at, &pattern, VECTOR_BYTES);
            if (runs.length * bytes <= BLOCK_BYTES)
                memcpy(tile, &pattern, BLOCK_BYTES);
            else
                memcpy(tile + last, &pattern, VECTOR_BYTES);
        }
}

/* One element at a time, with the longer of the two inner loops innermost. */
INLINE void copy_strided(enum direction direction, int64_t bytes, struct runs runs) {
    if (direction == INTO_TILE && runs.stride == 0 &&
        (runs.may_overrun || runs.length * bytes >= VECTOR_BYTES)) {
        fill_runs(bytes, runs);
        return;
    }
    int64_t step = runs.stride * bytes;
    for (int64_t i = 0; i < runs.outer_count; i++) {
        char *tile = runs.tile + i * runs.outer_pitch, *memory = runs.memory + runs.outer[i];
        if (runs.length >= runs.inner_count) {
            for (int64_t j = 0; j < runs.inner_count; j++) {
                char *tile_run = tile + j * runs.inner_pitch, *run = memory + runs.inner[j];
                if (runs.ahead && step > 0 && step < LINE_BYTES)
                    prefetch_range(run, runs.ahead, runs.length * step);
#pragma GCC unroll 4
                for (int64_t k = 0; k < runs.length; k++)
                    transfer(direction, tile_run + k * bytes, run + k * step, bytes);
            }
        } else {
            for (int64_t k = 0; k < runs.length; k++) {
                char *tile_column = tile + k * bytes, *column = memory + k * step;
#pragma GCC unroll 4
                for (int64_t j = 0; j < runs.inner_count; j++)
                    transfer(direction, tile_column + j * runs.inner_pitch, column + runs.inner[j], bytes);
            }
        }
    }
}

INLINE void copy_runs(enum direction direction, const struct runs *runs) {
    if (runs->stride == 1 && runs->length > 1) {
        int64_t bytes = runs->length * runs->element_bytes;
        if (bytes >= VECTOR_BYTES)
            copy_dense(direction, VECTOR_BYTES, *runs);
        else if (VECTOR_BYTES > 32 && bytes >= 32) /* NOLINT(bugprone-branch-clone) */
            copy_dense(direction, 32, *runs);
        else if (bytes >= 16)
            copy_dense(direction, 16, *runs);
        else if (bytes >= 8)
            copy_dense(direction, 8, *runs);
        else if (bytes >= 4)
            copy_dense(direction, 4, *runs);
        else
            copy_dense(direction, 2, *runs);
        return;
    }
    switch (runs->element_bytes) {
    case 1: copy_strided(direction, 1, *runs); break;
    case 2: copy_strided(direction, 2, *runs); break;
    case 4: copy_strided(direction, 4, *runs); break;
    default: copy_strided(direction, 8, *runs); break;
    }
}

static void pack_runs(const struct runs *runs) {
    copy_runs(INTO_TILE, runs);
}

static void unpack_runs(const struct runs *runs) {
    copy_runs(OUT_OF_TILE, runs);
}

/* One vector of each of `count` groups of motifs, from so many pairs of masked loads. */
INLINE void pack_motif_vectors(int pairs, const struct motif *motif, int number, char *tile,
                               const char *memory, int64_t count, int64_t ahead) {
    const struct motif_vector vector = motif->vectors[number];
    const vector_i32 sources = load_words(vector.sources, VECTOR_WORDS), zeros = {0};
    const int64_t from_step = motif->together * motif->from_step, to_step = motif->together * motif->to_step;
    const char *from = memory;
    char *to = tile + number * VECTOR_BYTES;
    for (; count > 0; count--, from = moved(from, from_step), to += to_step) {
        vector_i32 picked = zeros;
        UNROLLED
        for (int pair = 0; pair < pairs; pair++) {
            vector_i32 loaded[2];
            UNROLLED
            for (int i = 0; i < 2; i++) {
                const char *start = moved(from, vector.starts[2 * pair + i]);
                if (ahead)
                    prefetch(start, ahead);
                loaded[i] = load_words_into(zeros, start, words_of_bits(vector.wanted[2 * pair + i]));
            }
            const vector_i32 words = pick_words_of_two(loaded[0], loaded[1], sources);
            picked = pair ? blend_bytes(sources >= 2 * pair * VECTOR_WORDS, words, picked) : words;
        }
        memcpy(to, &picked, sizeof picked);
    }
}

/* AVX-512 has no permutation of bytes, so they go through lanes of 16 bits. */
static void pack_motif_bytes(const struct motif *motif, char *tile, const char *memory, int64_t count,
                             int64_t ahead) {
    const struct motif_bytes plan = motif->bytes;
    const int64_t from_step = motif->together * motif->from_step, to_step = motif->together * motif->to_step;
    for (const char *from = moved(memory, plan.start); count > 0;
         count--, from = moved(from, from_step), tile += to_step) {
        if (ahead)
            prefetch(from, ahead);
#if defined(USES_AVX512)
        const __m512i wide = _mm512_cvtepu8_epi16(_mm256_maskz_loadu_epi8(plan.wanted, from));
        _mm256_storeu_si256((void *)tile, _mm512_cvtepi16_epi8(_mm512_permutexvar_epi16(
                                              _mm512_loadu_si512(plan.sources), wide)));
#else
        for (int64_t i = 0; i < to_step; i++)
            tile[i] = from[plan.sources[i]];
#endif
    }
}

static void pack_groups_of_motifs(const struct motif *motif, char *tile, const char *memory, int64_t count,
                                  int64_t ahead) {
    if (motif->vector_count == 0)
        pack_motif_bytes(motif, tile, memory, count, ahead);
    /* The last vector is stored whole, so it goes first. */
    for (int i = motif->vector_count - 1; i >= 0; i--)
        switch ((motif->vectors[i].loads + 1) / 2) {
        case 1: pack_motif_vectors(1, motif, i, tile, memory, count, ahead); break;
        case 2: pack_motif_vectors(2, motif, i, tile, memory, count, ahead); break;
        case 3: pack_motif_vectors(3, motif, i, tile, memory, count, ahead); break;
        default: pack_motif_vectors(MOST_MOTIF_LOADS / 2, motif, i, tile, memory, count, ahead); break;
        }
}

/* The last group overlaps the one before it. */
static void pack_motifs(const struct motif *motif, char *tile, const char *memory, int64_t count,
                        int64_t ahead) {
    const int64_t last = count - motif->together;
    pack_groups_of_motifs(motif, tile, memory, count / motif->together, ahead);
    if (count % motif->together)
        pack_groups_of_motifs(motif, tile + last * motif->to_step, moved(memory, last * motif->from_step), 1,
                              0);
}

/* ---- Transposition ------------------------------------------------------------------------------------- */

/* A vector of each of `side` rows. Block k of vector i is from column k·side + i. */
INLINE void transpose_squares(enum direction direction, int bytes, char *tile, int64_t pitch, char *memory,
                              const int64_t *starts) {
    const int side = SQUARE_BYTES / bytes;
    vector_i32 v[SQUARE_BYTES];
    UNROLLED
    for (int i = 0; i < side; i++)
        if (direction == INTO_TILE)
            v[i] = load_blocks(memory, starts + i, side);
        else
            memcpy(&v[i], tile + i * pitch, VECTOR_BYTES);
    transpose_in_blocks(bytes, v);
    UNROLLED
    for (int i = 0; i < side; i++)
        if (direction == INTO_TILE)
            memcpy(tile + i * pitch, &v[i], VECTOR_BYTES);
        else
            store_blocks(memory, starts + i, side, v[i]);
}

/* The last squares each way overlap those before them. A row that is shorter than a vector is stored whole all the same,
 * and the next one then overwrites its end. */
INLINE void transpose_plane(enum direction direction, int bytes, const struct transposition *all, char *tile,
                            char *memory) {
    const int64_t side = SQUARE_BYTES / bytes, width = VECTOR_BYTES / bytes, pitch = all->columns * bytes;
    const int64_t last_row = all->rows - side, last_column = all->columns > width ? all->columns - width : 0;
    const int64_t columns_each = all->ahead ? (width * side + all->rows - 1) / all->rows : 0;
    for (int64_t next_column = 0; next_column < all->columns; next_column += width) {
        const int64_t column = next_column < last_column ? next_column : last_column;
        /* Short columns that share cache lines are prefetched as one piece. For others a burst would stall, so the
         * squares share them. */
        const int64_t span = all->starts[column + width - 1] - all->starts[column];
        const bool share_lines = span > 0 && span <= width * LINE_BYTES && all->rows * bytes <= LINE_BYTES;
        if (all->ahead && share_lines)
            prefetch_range(memory + all->starts[column], all->ahead, span + all->rows * bytes);
        const int64_t *later = all->starts + next_column;
        const int64_t *const end = all->ahead && !share_lines ? all->starts + column + width : later;
        for (int64_t next_row = 0; next_row < all->rows; next_row += side) {
            const int64_t row = next_row < last_row ? next_row : last_row;
            for (int64_t i = 0; i < columns_each && later < end; i++)
                prefetch_range(memory + *later++, all->ahead, all->rows * bytes + LINE_BYTES - 1);
            transpose_squares(direction, bytes, tile + row * pitch + column * bytes, pitch,
                              memory + row * bytes, all->starts + column);
        }
    }
}

/* Column k·side + i is block k of vector i. Each store runs on into the next columns, so they go in order. */
INLINE void store_short_columns(int side, char *to, int64_t step, const vector_i32 v[SQUARE_BYTES]) {
    UNROLLED
    for (int k = 0; k < VECTOR_BYTES / BLOCK_BYTES; k++) {
        UNROLLED
        for (int i = 0; i < side; i++, to = (char *)next_row(to, step))
            memcpy(to, (const char *)&v[i] + k * BLOCK_BYTES, BLOCK_BYTES);
    }
}

/* Columns that are shorter than a square, with no gaps. A load or store runs on into the next ones, and only the first rows of
 * its square count. The last columns have none after them, and go one element at a time. */
INLINE void copy_short_columns(enum direction direction, int bytes, const struct transposition *all,
                               char *tile, char *memory) {
    const int side = SQUARE_BYTES / bytes, width = VECTOR_BYTES / bytes;
    const int64_t rows = all->rows, pitch = all->columns * bytes, step = rows * bytes;
    const int64_t end = all->columns - (SQUARE_BYTES - 1) / step, last = end - width;
    const int64_t starts[] = {0, side * step, 2 * side * step, 3 * side * step};
    for (int64_t next = 0; next < end; next += width) {
        const int64_t column = next < last ? next : last;
        const char *from = memory + column * step;
        if (all->ahead)
            prefetch_range(from, all->ahead, width * step);
        vector_i32 v[SQUARE_BYTES];
        UNROLLED
        for (int i = 0; i < side; i++, from = next_row(from, step))
            if (direction == INTO_TILE)
                v[i] = load_blocks(from, starts, 1);
            else
                memcpy(&v[i], tile + (i < rows ? i : 0) * pitch + column * bytes, VECTOR_BYTES);
        transpose_in_blocks(bytes, v);
        if (direction == OUT_OF_TILE)
            store_short_columns(side, memory + column * step, step, v);
        UNROLLED
        for (int i = 0; i < side - 1; i++)
            if (direction == INTO_TILE && i < rows)
                memcpy(tile + i * pitch + column * bytes, &v[i], VECTOR_BYTES);
    }
    for (int64_t column = end; column < all->columns; column++)
        for (int64_t row = 0; row < rows; row++)
            transfer(direction, tile + row * pitch + column * bytes, memory + column * step + row * bytes,
                     bytes);
}

/* Element i of each of `count` streams to or from its place i·count + k in one stream. Compilers know the shuffles. */
#define INTERLEAVE(type)                                                                                     \
    _Pragma("omp simd") for (int64_t i = 0; i < length; i++) {                                               \
        UNROLLED for (int k = 0; k < count; k++) if (joins)((type *)joined)[i * count + k] =                 \
            ((type *)streams[k])[i];                                                                         \
        else((type *)streams[k])[i] = ((type *)joined)[i * count + k];                                       \
    }

INLINE void interleave(bool joins, int bytes, int count, void *joined, void *const *all_streams,
                       int64_t length) {
    void *streams[8];
    memcpy(streams, all_streams, (size_t)count * sizeof *streams);
    if (bytes == 1) {
        INTERLEAVE(uint8_t)
    } else if (bytes == 2) {
        INTERLEAVE(uint16_t)
    } else if (bytes == 4) {
        INTERLEAVE(uint32_t)
    } else {
        INTERLEAVE(uint64_t)
    }
}

INLINE void interleave_any_count(bool joins, int bytes, int64_t count, void *joined, void *const *streams,
                                 int64_t length) {
    if (count == 2)
        interleave(joins, bytes, 2, joined, streams, length);
    else if (count == 3)
        interleave(joins, bytes, 3, joined, streams, length);
    else if (count == 4)
        interleave(joins, bytes, 4, joined, streams, length);
    else if (bytes == 1)
        interleave(joins, bytes, 8, joined, streams, length);
}

#define FOR_THE_WIDTH(bytes, function, first, ...)                                                           \
    switch (bytes) {                                                                                         \
    case 1: function(first, 1, __VA_ARGS__); break;                                                          \
    case 2: function(first, 2, __VA_ARGS__); break;                                                          \
    case 4: function(first, 4, __VA_ARGS__); break;                                                          \
    default: function(first, 8, __VA_ARGS__); break;                                                         \
    }

static void join_streams(int64_t bytes, int64_t count, void *joined, void *const *streams, int64_t length) {
    FOR_THE_WIDTH(bytes, interleave_any_count, true, count, joined, streams, length)
}

static void split_streams(int64_t bytes, int64_t count, void *joined, void *const *streams, int64_t length) {
    FOR_THE_WIDTH(bytes, interleave_any_count, false, count, joined, streams, length)
}

/* Of each of a few rows, between two bursts of prefetches. */
enum { PREFETCHED_BYTES = 512 };

enum method { BY_SQUARES, FEW_COLUMNS, FEW_ROWS };

INLINE void transpose(enum direction direction, enum method method, const struct transposition *call) {
    const struct transposition all = *call;
    const int64_t bytes = all.element_bytes, pitch = all.columns * bytes;
    for (int64_t plane = 0; plane < all.plane_count; plane++) {
        char *tile = all.tile + plane * all.rows * pitch, *memory = all.memory + all.planes[plane];
        void *streams[8];
        if (method == BY_SQUARES) {
            FOR_THE_WIDTH(bytes, transpose_plane, direction, &all, tile, memory)
        } else if (method == FEW_COLUMNS) {
            const int64_t piece = all.ahead ? PREFETCHED_BYTES / bytes : all.rows;
            for (int64_t first = 0; first < all.rows; first += piece) {
                const int64_t count = all.rows - first < piece ? all.rows - first : piece;
                for (int64_t i = 0; i < all.columns; i++) {
                    streams[i] = memory + all.starts[i] + first * bytes;
                    if (all.ahead)
                        prefetch_range(streams[i], all.ahead, count * bytes);
                }
                (direction == INTO_TILE ? join_streams : split_streams)(bytes, all.columns,
                                                                        tile + first * pitch, streams, count);
            }
        } else if (!has_interleaving_loop(all.rows, bytes)) {
            if (bytes == 1)
                copy_short_columns(direction, 1, &all, tile, memory);
            else
                copy_short_columns(direction, 2, &all, tile, memory);
        } else {
            const int64_t piece = all.ahead ? PREFETCHED_BYTES / bytes : all.columns;
            for (int64_t first = 0; first < all.columns; first += piece) {
                const int64_t count = all.columns - first < piece ? all.columns - first : piece;
                char *const joined = memory + first * all.rows * bytes;
                if (all.ahead)
                    prefetch_range(joined, all.ahead, count * all.rows * bytes);
                for (int64_t i = 0; i < all.rows; i++)
                    streams[i] = tile + i * pitch + first * bytes;
                (direction == INTO_TILE ? split_streams : join_streams)(bytes, all.rows, joined, streams,
                                                                        count);
            }
        }
    }
}

#define KERNEL(name, direction, method)                                                                      \
    static void name(const struct transposition *all) {                                                      \
        transpose(direction, method, all);                                                                   \
    }
KERNEL(pack_squares, INTO_TILE, BY_SQUARES)
KERNEL(pack_few_columns, INTO_TILE, FEW_COLUMNS)
KERNEL(pack_few_rows, INTO_TILE, FEW_ROWS)
KERNEL(unpack_squares, OUT_OF_TILE, BY_SQUARES)
KERNEL(unpack_few_columns, OUT_OF_TILE, FEW_COLUMNS)
KERNEL(unpack_few_rows, OUT_OF_TILE, FEW_ROWS)

const struct pack_kernels IN_THIS_SET(pack_kernels) = {pack_runs, pack_squares, pack_few_columns,
                                                       pack_few_rows,
                                                       VECTOR_BYTES == LINE_BYTES ? pack_motifs : NULL};
const struct pack_kernels IN_THIS_SET(unpack_kernels) = {unpack_runs, unpack_squares, unpack_few_columns,
                                                         unpack_few_rows};
