/* The inner loops. Each file of this folder is compiled once for each instruction set, and knows nothing of
 * tasks or threads; the files above it are compiled once, and reach these through `cpu.kernels`. */
#ifndef CPU_OMP_KERNELS_KERNELS_H
#define CPU_OMP_KERNELS_KERNELS_H

#include <axfold/kit/convert.h>
#include <axfold/kit/traits.h>

#include <stdbool.h>

/* Typed kernels come in arrays, in this order. That of int64 serves uint64 too. */
enum { TYPE_f32, TYPE_f64, TYPE_i64, TYPE_COUNT };

static inline int type_number(axf_dtype work_type) {
    return work_type == AXF_FLOAT32 ? TYPE_f32 : work_type == AXF_FLOAT64 ? TYPE_f64 : TYPE_i64;
}

static inline int64_t type_bytes(axf_dtype work_type) {
    return work_type == AXF_FLOAT32 ? 4 : 8;
}

enum { MAX_VECTOR_BYTES = 64, BAND_ROWS = 8, MOST_STREAMS = 4 };

/* Rows of neighbouring elements, `pitch` bytes apart. */
struct plane {
    const char *data;
    int64_t pitch;
};

/* ---- pack.c: elements between any strides and a dense tile, with their bits unchanged ------------------ */

/* Run (i, j) has `length` elements. In memory it starts at outer[i] + inner[j] bytes and has `stride`; in the
 * tile it starts at i·outer_pitch + j·inner_pitch bytes. */
struct runs {
    char *tile, *memory;
    const int64_t *outer, *inner;
    int64_t outer_count, inner_count;
    int64_t outer_pitch, inner_pitch;
    int64_t length, stride;
    int64_t element_bytes; /* 1, 2, 4 or 8 */
    int64_t ahead;         /* the prefetch distance in memory, or 0 */
    bool may_overrun;      /* runs follow each other in the tile, which has a vector of room after the last */
};

/* Planes that lie the other way in memory. Their rows follow each other in the tile, with no gaps. Column c of plane p
 * starts at planes[p] + starts[c] bytes. */
struct transposition {
    char *tile, *memory;
    const int64_t *planes, *starts;
    int64_t plane_count, rows, columns;
    int64_t element_bytes, ahead;
};

enum { SQUARE_BYTES = 16 };

/* The lengths of a side that is too short for squares, but that has a loop of its own. */
static inline bool has_interleaving_loop(int64_t length, int64_t element_bytes) {
    return (length >= 2 && length <= 4) || (length == 8 && element_bytes == 1);
}

enum { MOST_MOTIF_LOADS = 8, MOST_MOTIF_VECTORS = 6 };

/* One vector of the tile. Its word i is word sources[i] of some loads, which are numbered on from each other. */
struct motif_vector {
    int loads;
    int32_t sources[MAX_VECTOR_BYTES / 4];
    int64_t starts[MOST_MOTIF_LOADS];  /* in bytes */
    uint32_t wanted[MOST_MOTIF_LOADS]; /* a bit for each word that is read */
};

/* For elements under a word: byte i of the tile is byte sources[i] of one load, which has a bit for each that is read. */
struct motif_bytes {
    uint16_t sources[MAX_VECTOR_BYTES / 2];
    int64_t start;
    uint32_t wanted;
};

/* The vectors, or with none the bytes, hold `together` motifs. The steps are the bytes from one motif to the next, in memory and in the tile. */
struct motif {
    int64_t together, from_step, to_step;
    int vector_count;
    struct motif_vector vectors[MOST_MOTIF_VECTORS];
    struct motif_bytes bytes;
};

/* `count` is `together` at least. */
typedef void copy_motifs(const struct motif *motif, char *tile, const char *memory, int64_t count,
                         int64_t ahead);

struct pack_kernels {
    void (*copy_runs)(const struct runs *runs);
    /* A column fills SQUARE_BYTES, and a row a vector. To pack, a row may be shorter, if `starts` still has a vector of columns. */
    void (*transpose)(const struct transposition *transposition);
    void (*transpose_few_columns)(const struct transposition *transposition);
    /* The columns follow each other in memory, and have no `starts`. They may be any length under
     * SQUARE_BYTES, if a row has a vector and SQUARE_BYTES of elements more. */
    void (*transpose_few_rows)(const struct transposition *transposition);
    copy_motifs *copy_motifs; /* NULL to unpack, and with no shuffle of two vectors */
};

/* ---- keep.c: one thread's share of a scatter ----------------------------------------------------------- */

/* Values of 4 or 8 bytes, on their way to some destinations. */
struct addressed {
    int64_t count;
    const uint32_t *destinations;
    const char *values;
};

/* Keeps those whose destinations are `first` to first+count-1, which it numbers from 0. The list moves to
 * `destinations` and `values`, which each have a vector of room after their end. */
typedef void keep_addressed(struct addressed *list, int64_t value_bytes, uint32_t first, uint32_t count,
                            uint32_t *destinations, char *values);

/* ---- fold.c: the tree ---------------------------------------------------------------------------------- */

/* A max is the min of values with some bits flipped, and so is a min of unsigned integers. */
enum combiner {
    COMBINE_ADD,
    COMBINE_ADD_PAIRS, /* each float64 stands for two float32 values, which add apart; only in each_row */
    COMBINE_MUL,
    COMBINE_MIN,
    COMBINE_MIN_OF_NUMBERS
};

struct combining {
    enum combiner combiner;
    uint64_t flip; /* what each value of a min is xor-ed with, on its way in and out */
};

static inline bool is_a_sum(enum combiner combiner) {
    return combiner <= COMBINE_ADD_PAIRS;
}

static inline bool is_a_min(enum combiner combiner) {
    return combiner >= COMBINE_MIN;
}

/* The largest that a first pass over lines gives. */
enum { SUBTREE_LEVELS = 7, SUBTREE = 1 << SUBTREE_LEVELS };

/* The bytes that hold `count` elements in whole vectors. */
static inline int64_t padded_bytes(int64_t count, int64_t element_bytes) {
    return (count * element_bytes + MAX_VECTOR_BYTES - 1) & -MAX_VECTOR_BYTES;
}

/* A plane, and where its folds go. `result` has a vector of room after its end. A sum
 * that is zero comes out as +0; which NaN comes out is left open. */
struct fold {
    struct combining combining;
    struct plane plane;
    int64_t rows, columns;
    void *result;
    bool is_cached;       /* so that it needs no prefetching */
                          /* For folding columns only: */
    char *levels;         /* room for a padded row for each bit of rows / BAND_ROWS */
    const int64_t *picks; /* the numbers of the rows to take, or NULL for 0, 1, 2 .. */
    int64_t picks_ahead;  /* how many more of them may be read, to prefetch their rows */
    bool picks_are_runs;  /* most picked rows follow the one before them, with no gap */
    int64_t more_planes;  /* how many planes follow, `plane_pitch` apart; so do their results, with no gaps */
    int64_t plane_pitch;
};

/* `count` planes whose rows are listed, and fit in a cache line. The folds of their columns follow each other. */
struct narrow_planes {
    struct combining combining;
    const void *data;
    const int64_t *offsets; /* from a plane's start to each row, in elements */
    int64_t rows, columns;
    int64_t count, stride; /* in elements */
    int64_t ahead;         /* the prefetch distance */
    void *result;          /* with a vector of room after its end */
};

/* Rows that are each several runs of `length` elements. `fold.picks` has the bytes from a row's start to each run,
 * and the first `skipped` elements of the first run are no part of it. `fold.levels` has room for the padded result
 * for each bit of the columns. */
struct interleaved {
    struct fold fold;
    int64_t length, skipped;
};

/* `count` layers of so many `runs`, with no gaps. A run fits in a vector: it is `length` rows, each with an element of
 * `width` groups. With neutral layers they make `padded_count`, a power of two, and become one layer of subtrees of
 * that size. */
struct layers {
    struct combining combining;
    const char *data;
    const int64_t *offsets; /* from `data` to each layer, in bytes */
    int64_t count, padded_count;
    int64_t runs, length, width;
    bool gives_roots; /* each run of that layer is folded too, to one row */
    int64_t ahead;    /* the prefetch distance */
    void *result;     /* with a vector of room after its end */
};

/* argmin on a plane. Its rows, if columns are searched, number under 2^31. */
struct search {
    uint64_t flip;
    bool takes_last, is_cached;
    struct plane plane;
    struct plane
        presence; /* zero where an element is left out, which then holds the worst value; or no data */
    int64_t rows, columns;
    int64_t first_number;
    axf_pair *result;
    /* If not NULL, the search gives only these, and no pairs. Rows then fit two vectors, have no `presence`, and take the first. */
    int64_t *numbers;
    char *room; /* for searching columns: two padded rows */
};

struct fold_kernels {
    void (*each_row)(const struct fold *fold);
    void (*each_column)(const struct fold *fold);
    void (*each_narrow_plane)(const struct narrow_planes *planes);
    void (*each_interleaved_row)(const struct interleaved *interleaved);
    void (*each_tiny_run)(const struct layers *layers); /* or NULL */
    /* Of the plane's one row, `rows` segments: number i is from ends[i-1] to ends[i], less ends[-1]. */
    void (*each_segment)(const struct fold *fold, const int64_t *ends, axf_value empty);
    void (*search_rows)(const struct search *search);
    void (*search_columns)(const struct search *search);
};

/* ---- program.c: any term, in registers ----------------------------------------------------------------- */

/* Steps of our own, on floats. X(constant, operands) */
#define OWN_STEP_TABLE(X)                                                                                    \
    X(STEP_REPLACE_NAN, 1) /* v != v ? a : v */                                                              \
    X(STEP_SKIP_NAN, 2)    /* a != a ? b : v */                                                              \
    X(STEP_SIGNIFICAND, 0) /* of magnitude in [0.75, 1.5), or v itself if it is zero or not finite */        \
    X(STEP_EXPONENT, 0)    /* v = significand · 2^exponent */
#define OWN_STEP_NAME(constant, operands) constant,
enum { LAST_PUBLIC_STEP = AXF_OP_END - 1, OWN_STEP_TABLE(OWN_STEP_NAME) STEP_END };

/* So many significands multiply to a normal float32, with room for one more for each bit of a count. */
enum { SIGNIFICANDS_IN_A_PRODUCT = 128 };

/* The steps that integer lanes of any width have: whether each needs its inputs whole, where a lane may else hold just
 * the low bits, and what it gives. */
enum {
    NEEDS_WHOLE_V = 1,
    NEEDS_WHOLE_A = 2,
    NEEDS_WHOLE = NEEDS_WHOLE_V | NEEDS_WHOLE_A,
    GIVES_LOW_BITS = 4,
    GIVES_WHOLE = 8,
    GIVES_AS_INPUTS = 16 /* whole if they all are */
};

static inline int narrow_rule_of(axf_op op) {
    switch (op) {
    case AXF_ADD:
    case AXF_SUB:
    case AXF_RSUB:
    case AXF_MUL:
    case AXF_SQUARE:
    case AXF_FMA:
    case AXF_NEG:
    case AXF_BITWISE_INVERT: return GIVES_LOW_BITS;
    case AXF_ABS: return NEEDS_WHOLE_V | GIVES_LOW_BITS;
    case AXF_BITWISE_LEFT_SHIFT: return NEEDS_WHOLE_A | GIVES_LOW_BITS;
    case AXF_ISNAN:
    case AXF_ISINF:
    case AXF_ISFINITE: return GIVES_WHOLE;
    case AXF_FLOOR:
    case AXF_CEIL:
    case AXF_ROUND:
    case AXF_TRUNC:
    case AXF_COPY:
    case AXF_BITWISE_AND:
    case AXF_BITWISE_OR:
    case AXF_BITWISE_XOR: return GIVES_AS_INPUTS;
    case AXF_SELECT: return NEEDS_WHOLE_V | GIVES_AS_INPUTS;
    case AXF_KEEP: return NEEDS_WHOLE_A | GIVES_AS_INPUTS;
    case AXF_REPLACE: return NEEDS_WHOLE | GIVES_AS_INPUTS;
    case AXF_SIGN:
    case AXF_RELU:
    case AXF_BITWISE_RIGHT_SHIFT:
    case AXF_MIN:
    case AXF_MAX:
    case AXF_EQ:
    case AXF_NE:
    case AXF_LT:
    case AXF_LE:
    case AXF_GT:
    case AXF_GE:
    case AXF_LOGICAL_AND:
    case AXF_LOGICAL_OR:
    case AXF_LOGICAL_XOR:
    case AXF_LOGICAL_NOT: return NEEDS_WHOLE | GIVES_WHOLE;
    default: return 0;
    }
}

#define USUAL_DISTANCE INT64_MIN

/* A plane of any dtype, a value of the term itself, or if all is zero no operand. */
struct source {
    const char *data;
    int64_t pitch;
    int64_t stride; /* the bytes of an element, or 0 where a row is one element */
    int64_t ahead;  /* the prefetch distance, 0 for none, or USUAL_DISTANCE */
    axf_dtype dtype;
    int32_t fork; /* with no data: 1 for x, 2 for the value after one step, and so on */
};

struct step {
    axf_op op;
    struct source a, b;
};

/* The task's steps, skip_nan, the mask, the test of a count, and the join of an accumulate. */
enum { MAX_PROGRAM_STEPS = AXF_MAX_TASK_STEPS + 4 };

/* A block is BAND_ROWS vectors: neighbours in a row, or `down` one in each of as many rows. The planes hold one block
 * at least. */
struct program {
    axf_dtype type; /* of the lanes: a working type, or a narrower integer that no dtype here is wider than */
    int64_t rows, columns;
    bool down;

    struct source result; /* it gets canonical NaNs */
    bool is_in_place;     /* the result is also a source */
    bool is_non_temporal;
    /* The result is the tree's first three levels, in `type`. Down, 8 rows become one. Along, 8 neighbours of a sum
     * become one, and a min gives a vector for each block. It has a vector of room after its end. */
    bool folds;
    struct combining combining; /* never a product */

    struct source x;
    uint32_t forks; /* bit n: a step names the value after n steps */
    int step_count;
    struct step steps[MAX_PROGRAM_STEPS];
};

/* One step on a plane, with none of a program's work to set up or for each block. All is in the lanes' dtype. */
struct one_step {
    axf_op op; /* one that has_one_step_loop */
    axf_dtype type;
    int64_t rows, columns;
    struct plane x, a;
    bool a_is_one_element; /* in each row */
    /* The plane of such an operand has the columns as its rows. A row then fills a vector, a column has SQUARE_BYTES, and the
     * result is no operand. */
    bool x_is_transposed, a_is_transposed, prefetches;
    char *result;
    int64_t pitch;
};

static inline bool has_one_step_loop(axf_op op, axf_dtype type) {
    const axf_step_traits *step = axf_traits_of_step(op);
    if (step->operands > 1 || op == AXF_POWI)
        return false;
    return axf_is_float(type) ? op == AXF_EXP || !(step->traits & AXF_LONG_FORMULA) : narrow_rule_of(op) != 0;
}

/* ---- random.c ------------------------------------------------------------------------------------------ */

/* The values of a uniform or normal operand at some positions. */
typedef void draw_values(const axf_operand *operand, axf_dtype type, const int64_t *positions, int64_t count,
                         void *values);

/* ---- fused.c: the commonest sums along rows, each compiled into a loop of its own ---------------------- */

enum { FUSED_STEPS = 3, LONGEST_BLOCK_BYTES = MAX_VECTOR_BYTES * MAX_VECTOR_BYTES / 4 };

struct fused_kernel {
    int64_t stride;  /* of x */
    axf_dtype dtype; /* of x, or 0 for the working type */
    axf_op steps[FUSED_STEPS];
};

/* X(name, the fields of its kernel) */
#define FUSED_KERNEL_TABLE(X)                                                                                \
    X(plain, 1)                                                                                              \
    X(every_second, 2)                                                                                       \
    X(float16, 1, AXF_FLOAT16)                                                                               \
    X(bfloat16, 1, AXF_BFLOAT16)                                                                             \
    X(float32, 1, AXF_FLOAT32)                                                                               \
    X(numbers, 1, 0, {STEP_REPLACE_NAN})                                                                     \
    X(magnitudes, 1, 0, {AXF_ABS})                                                                           \
    X(squares, 1, 0, {AXF_SQUARE})                                                                           \
    X(equals, 1, 0, {AXF_EQ})                                                                                \
    X(differences, 1, 0, {AXF_SUB})                                                                          \
    X(deviations, 1, 0, {AXF_SUB, AXF_SUB, AXF_SQUARE})

/* Goes on with sums that have `done` terms behind them, one for each row. */
struct fused_sums {
    int kernel;                            /* its place in the table */
    struct plane x, operands[FUSED_STEPS]; /* an operand is one element of the working type for each row */
    int64_t rows, columns;
    bool is_cached;
    int64_t layers, layer_pitch; /* of planes, each of which goes on where the one before it ends */
    int64_t done;
    char *states; /* of fused_state_bytes for each row; MOST_STREAMS will do if one layer is the whole sums */
    int64_t state_pitch;
    void *result; /* NULL unless the sums end here */
};

/* The terms of an unfinished block, and then vectors for nodes above the blocks. */
static inline int64_t fused_state_bytes(int nodes) {
    return LONGEST_BLOCK_BYTES + (1 + nodes) * MAX_VECTOR_BYTES;
}

/* ---- integers.c: folds of integers of 1, 2 or 4 bytes, in their own width ------------------------------ */

enum { MOST_INTEGER_COLUMNS = 2048 };

/* A row fills a vector at least. All but the search combine their folds with what the result holds. */
struct integer_fold {
    axf_dtype dtype;
    bool takes_truths; /* a sum or a search takes 1 for each element that is not zero */
    uint64_t flip;     /* what turns the wanted extreme into the min of signed integers */
    bool takes_last;
    struct plane plane;
    int64_t rows, columns, first_number;
    bool is_cached;
    void *result;
};

struct integer_kernels {
    void (*sum_rows)(const struct integer_fold *fold);    /* to uint64 */
    void (*sum_columns)(const struct integer_fold *fold); /* the same, of up to MOST_INTEGER_COLUMNS */
    void (*min_rows)(const struct integer_fold *fold);    /* to the dtype */
    void (*min_columns)(const struct integer_fold *fold);
    void (*search_rows)(const struct integer_fold *fold);    /* to axf_pair */
    void (*search_columns)(const struct integer_fold *fold); /* of under 128 rows, to int64 numbers */
};

/* ---- exact.c: sums with no rounding -------------------------------------------------------------------- */

/* Adds each row of a plane of floats, or `down` each column, to its axf_wide32 or axf_wide64. */
typedef void add_plane_exactly(axf_dtype type, struct plane plane, int64_t rows, int64_t columns, bool down,
                               void *sums);

enum { LONGEST_ROUNDED_GROUP = 128 };

/* Writes the exact sum of each such row or column of float32, rounded once, and up to a vector of anything after them. */
typedef void round_plane_exactly(struct plane plane, int64_t rows, int64_t columns, bool down, float *sums);

/* ---- scan.c: prefixes of the tree ---------------------------------------------------------------------- */

/* Goes on with scans that have `done` elements behind them. For each set bit b of `done`, a subtree of 2^b
 * elements is at levels + b·level_pitch, and the kernel keeps it so. The result has canonical NaNs, and a sum no -0.
 *
 * along_rows    Each row is a scan; there is only one unless `done` is 0. `done` is a multiple of SCAN_BLOCK.
 * down_columns  Each column is a scan, and a level is a padded row. `done` is a multiple of BAND_ROWS. */
enum { SCAN_BLOCK = 128 };

struct scan {
    enum combiner combiner; /* add or mul */
    struct plane plane;
    int64_t rows, columns, done;
    char *result, *levels;
    int64_t pitch, level_pitch;
    bool is_non_temporal; /* its rows are then aligned to 16 bytes, or down columns to 64 */
    /* The levels of a product of floats are significands, and each scan has one exponent for all of them, in a
     * padded row. With `result_exponents`, a plane with no gaps, the result is left as significands too. */
    double *exponents, *result_exponents;
};

/* Whether `down_columns` takes several rows at once. */
static inline bool rows_share_a_vector(const struct scan *scan, int64_t element_bytes, int64_t vector_bytes) {
    const int64_t bytes = scan->columns * element_bytes;
    return scan->combiner == COMBINE_ADD && scan->columns > 1 && 2 * bytes <= vector_bytes &&
           scan->plane.pitch == bytes && scan->pitch == bytes &&
           scan->rows * bytes >= BAND_ROWS * vector_bytes;
}

struct scan_kernels {
    void (*along_rows)(const struct scan *scan);
    void (*down_columns)(const struct scan *scan);
    /* Whole sums of up to BAND_ROWS rows, in `count` planes at these offsets, in elements, from `plane` and `result`. With
     * no offsets the planes have no gaps, and each fits a vector. */
    void (*down_short_planes)(const struct scan *scan, const int64_t *from, const int64_t *to, int64_t count);
    /* Whole products of floats along rows of under BAND_ROWS vectors, with no care for their range. False for others. */
    bool (*multiply_short_rows)(const struct scan *scan);
};

/* ---- table.c: all the kernels of one instruction set --------------------------------------------------- */

struct affine;         /* see affine.h */
struct picked_columns; /* see columns.h */
struct run_sums;       /* see runs.h */
struct short_lines;    /* see short_lines.h */
struct sliding_run;    /* see moments.h */
struct sort_kernels;   /* see sort.h */
struct staggered;      /* see staggered.h */
struct windows;        /* see windows.h */

struct kernels {
    const struct pack_kernels *pack, *unpack;
    const struct fold_kernels *fold[TYPE_COUNT];
    const struct scan_kernels *scan[TYPE_COUNT];
    const struct integer_kernels *integers;
    void (*run_program)(const struct program *program);
    void (*run_one_step)(const struct one_step *step);
    void (*run_affine[2])(const struct affine *call);
    void (*add_fused[2])(const struct fused_sums *sums);
    void (*add_runs[2])(const struct run_sums *call);
    void (*add_staggered[2])(const struct staggered *call);
    void (*add_short_lines[2])(const struct short_lines *call);
    void (*fold_windows[2])(const struct windows *call);
    void (*slide_moments[2])(const struct sliding_run *run);
    void (*pick_columns)(const struct picked_columns *call);
    const struct matmul_kernels *matmul[2]; /* see matmul.h */
    const struct sort_kernels *sort[2];     /* for words of 32 and of 64 bits */
    add_plane_exactly *add_exactly;
    round_plane_exactly *round_exactly;
    draw_values *draw;
    keep_addressed *keep;
    int64_t vector_bytes;
};

#ifdef INSTRUCTION_SET
#define JOIN_EXPANDED(first, second) first##_##second
#define JOIN(first, second) JOIN_EXPANDED(first, second)
/* The name of something that each instruction set has its own copy of. */
#define IN_THIS_SET(name) JOIN(name, INSTRUCTION_SET)

void IN_THIS_SET(run_program)(const struct program *program);
void IN_THIS_SET(run_one_step)(const struct one_step *step);
void IN_THIS_SET(add_fused_f32)(const struct fused_sums *sums);
void IN_THIS_SET(add_fused_f64)(const struct fused_sums *sums);
add_plane_exactly IN_THIS_SET(add_exactly);
round_plane_exactly IN_THIS_SET(round_exactly);
draw_values IN_THIS_SET(draw);
keep_addressed IN_THIS_SET(keep);
#endif

#endif
