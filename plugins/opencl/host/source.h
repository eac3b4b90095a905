/* What tells one kernel from another, and the source that follows from it. */
#ifndef OPENCL_SOURCE_H
#define OPENCL_SOURCE_H

#include "device/frame.h"

#include <axfold/kit/print.h>

/* The files of device/ that have a kernel. X(constant, name) */
#define SHAPE_TABLE(X)                                                                                       \
    X(SHAPE_MAP, "map")                                                                                      \
    X(SHAPE_FOLD, "fold")                                                                                    \
    X(SHAPE_EXACT, "exact")                                                                                  \
    X(SHAPE_SCAN, "scan")                                                                                    \
    X(SHAPE_SCATTER, "scatter")                                                                              \
    X(SHAPE_SORT, "sort")                                                                                    \
    X(SHAPE_TILES, "tiles")                                                                                  \
    X(SHAPE_PROBE, "probe")
#define SHAPE_CONSTANT(constant, name) constant,
typedef enum kernel_shape { SHAPE_TABLE(SHAPE_CONSTANT) } kernel_shape;
#undef SHAPE_CONSTANT

/* The macros of tiles.cl. X(field, macro) */
/* clang-format off */
#define TILING_TABLE(X) \
    X(batch_rank, BATCH_RANK) X(row_rank, ROW_RANK) X(rows, TILE_ROWS) X(columns, TILE_COLUMNS) X(depth, DEPTH) \
    X(each_rows, EACH_ROWS) X(each_columns, EACH_COLUMNS) X(x_along_k, X_ALONG_K) X(a_along_k, A_ALONG_K)
/* clang-format on */

typedef struct tiling {
#define TILING_FIELD(field, macro) int32_t field;
    TILING_TABLE(TILING_FIELD)
#undef TILING_FIELD
} tiling;

/* Compared as bytes. For an interpreting kernel all after `width` is zero. */
typedef struct kernel_key {
    int32_t shape, is_compiled, has_float64, group_size, run, width;
    int32_t vector_floats, reserved; /* of a CPU */
    uint64_t unit_strides, zero_strides;
    task_traits traits;
    tiling tiling;
    axf_term_key term;
} kernel_key;

static_assert(sizeof(kernel_key) == 48 + sizeof(task_traits) + sizeof(tiling) + sizeof(axf_term_key),
              "a key has padding");

const char *shape_name(int32_t shape);

/* Whether each node of the fold is an axf_pair, and not one number. */
bool folds_pairs(const task_traits *of);

/* How many buffers the kernel takes for its operands. */
int32_t buffer_count(const kernel_key *key);

void print_source(axf_text *text, const kernel_key *key);

#endif
