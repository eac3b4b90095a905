/* The kernels of matrix products in float32 and float64: packing, three ways to multiply, and the last store. */
#ifndef CPU_OMP_KERNELS_MATMUL_H
#define CPU_OMP_KERNELS_MATMUL_H

#include "kernels.h"

/* Where the rows, or the columns, of a matrix lie, in bytes. They are `stride` apart. With `offsets`, which then lists
 * them all, that holds only within runs: one of `head`, and then others of `run`. */
struct axis {
    int64_t count, stride;
    const int64_t *offsets;
    int64_t head, run;
};

struct matrix {
    char *data;
    axf_dtype dtype;
    struct axis rows, columns;
};

static inline int64_t offset_on(const struct axis *axis, int64_t index) {
    return axis->offsets ? axis->offsets[index] : index * axis->stride;
}

/* How many are evenly spaced from `index` on. */
static inline int64_t run_from(const struct axis *axis, int64_t index) {
    const int64_t left = axis->count - index;
    if (!axis->offsets)
        return left;
    const int64_t run =
        index < axis->head ? axis->head - index : axis->run - (index - axis->head) % axis->run;
    return run < left ? run : left;
}

static inline bool is_dense(const struct axis *axis, int64_t element_bytes) {
    return !axis->offsets && (axis->stride == element_bytes || axis->count == 1);
}

/* Leaves at most `count`, from `first` on, of one axis of a matrix. */
static inline void narrow(struct matrix *matrix, struct axis *axis, int64_t first, int64_t count) {
    const int64_t head = run_from(axis, first);
    axis->count = count < axis->count - first ? count : axis->count - first;
    if (head < axis->count) {
        axis->offsets += first;
        axis->head = head;
        return;
    }
    if (matrix->data)
        matrix->data += offset_on(axis, first);
    axis->offsets = NULL;
}

/* For a loop: `part` is a copy of `whole` but for its columns. */
static inline void take_columns(struct matrix *part, const struct matrix *whole, int64_t first,
                                int64_t count) {
    part->data = whole->data;
    part->columns = whole->columns;
    narrow(part, &part->columns, first, count);
}

static inline struct matrix dense_matrix(char *data, axf_dtype type, int64_t rows, int64_t columns,
                                         int64_t pitch) {
    return (struct matrix){data, type, {rows, pitch}, {columns, type_bytes(type)}};
}

/* Where finished sums go: out = sum + bias, or out + that. A zero sum counts as +0, and NaNs come out canonical. */
struct outlet {
    struct matrix out, bias; /* `bias` may have no data */
    bool accumulates;
};

static inline struct outlet rows_of_outlet(struct outlet outlet, int64_t first, int64_t count) {
    narrow(&outlet.out, &outlet.out.rows, first, count);
    if (outlet.bias.data)
        narrow(&outlet.bias, &outlet.bias.rows, first, count);
    return outlet;
}

static inline struct outlet columns_of_outlet(struct outlet outlet, int64_t first, int64_t count) {
    narrow(&outlet.out, &outlet.out.columns, first, count);
    if (outlet.bias.data)
        narrow(&outlet.bias, &outlet.bias.columns, first, count);
    return outlet;
}

/* A packed matrix is cut into panels of `columns`, a whole number of vectors, which start `pitch` bytes apart. */
struct panels {
    int64_t columns, pitch;
};

/* The deepest product that a kernel takes, and the most sums that it then has to keep for each result. */
enum { MAX_DEPTH = 4096, CHAIN_LEVELS = 6 };

/* Memory that is wanted soon, which a kernel prefetches a few `lines` at a time while it works. */
struct prefetcher {
    const char *row;
    int64_t at, row_bytes, pitch, rows;
    int64_t lines;
};

/* A tile lets the prefetchers go on once in so much of the depth. */
enum { PREFETCH_DEPTH = 16 };

/* a·b. `a` is in the working type, and evenly spaced along its rows. */
struct multiplication {
    struct matrix a, b;
    struct panels panels; /* of b */
    struct outlet outlet;
    char *room;     /* for bands: the levels of a panel, whose rows are filled up to whole bands */
    bool is_cached; /* so that it needs no prefetching */
    struct prefetcher next_a, next_b; /* for tiles */
};

/* A row of `a` that meets bands is dense, and filled up with zeros to a multiple of this. */
enum { TALLEST_BAND = 16 };

/* Each column of a transposed panel is a stream of memory, and more would be slower. Half floats take twice as many:
 * they come faster than one chain of multiply-adds can use them. */
enum { TRANSPOSED_PANEL = 16, TRANSPOSED_HALF_PANEL = 32 };

/* A product in each lane of `vectors`, of one chain at most. The steps are in rows of that many vectors. */
struct lane_products {
    const char *a, *b;
    int64_t rows, columns, depth, vectors;
    int64_t a_row_step, a_depth_step, b_depth_step, b_column_step;
    bool is_fused;
    char *sums; /* row-major */
};

typedef void multiply_function(struct multiplication *call);

struct matmul_kernels {
    /* Converts to the working type, and fills each row up with zeros to whole vectors. */
    void (*pack)(const struct matrix *from, char *to, int64_t pitch, struct panels panels);
    /* `sums` has whole vectors. */
    void (*finish)(struct plane sums, const struct outlet *outlet);

    /* Fused. b is as `pack` leaves it, in panels of up to `tile_columns`. */
    multiply_function *tiles;
    /* b has any dtype, and is dense along the rows of each panel. */
    multiply_function *fused_bands, *tree_bands;
    /* Fused. b has any dtype, and is dense down its columns. */
    multiply_function *transposed_bands;
    void (*lanes)(const struct lane_products *call);

    int64_t tile_rows, tile_columns, band_columns;
};

#endif
