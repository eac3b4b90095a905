#include "affine.h"
#include "columns.h"
#include "moments.h"
#include "runs.h"
#include "short_lines.h"
#include "sort.h"
#include "staggered.h"
#include "vector.h"
#include "windows.h"

#define FOR_FLOATS(name) IN_THIS_SET(name##_f32), IN_THIS_SET(name##_f64)
#define TABLES(name)                                                                                         \
    { &IN_THIS_SET(name##_f32), &IN_THIS_SET(name##_f64), &IN_THIS_SET(name##_i64) }

extern const struct pack_kernels IN_THIS_SET(pack_kernels), IN_THIS_SET(unpack_kernels);
extern const struct integer_kernels IN_THIS_SET(integer_kernels);
extern const struct fold_kernels FOR_FLOATS(fold_kernels), IN_THIS_SET(fold_kernels_i64);
extern const struct matmul_kernels FOR_FLOATS(matmul_kernels);
extern const struct scan_kernels FOR_FLOATS(scan_kernels), IN_THIS_SET(scan_kernels_i64);
extern const struct sort_kernels IN_THIS_SET(sort_kernels_32), IN_THIS_SET(sort_kernels_64);

const struct kernels IN_THIS_SET(kernels) = {
    .pack = &IN_THIS_SET(pack_kernels),
    .unpack = &IN_THIS_SET(unpack_kernels),
    .fold = TABLES(fold_kernels),
    .scan = TABLES(scan_kernels),
    .integers = &IN_THIS_SET(integer_kernels),
    .run_program = IN_THIS_SET(run_program),
    .run_one_step = IN_THIS_SET(run_one_step),
    .run_affine = {FOR_FLOATS(run_affine)},
    .add_fused = {FOR_FLOATS(add_fused)},
    .add_runs = {FOR_FLOATS(add_runs)},
    .add_staggered = {FOR_FLOATS(add_staggered)},
    .add_short_lines = {FOR_FLOATS(add_short_lines)},
    .fold_windows = {FOR_FLOATS(fold_windows)},
    .slide_moments = {FOR_FLOATS(slide_moments)},
    .pick_columns = IN_THIS_SET(pick_columns),
    .matmul = {&IN_THIS_SET(matmul_kernels_f32), &IN_THIS_SET(matmul_kernels_f64)},
    .sort = {&IN_THIS_SET(sort_kernels_32), &IN_THIS_SET(sort_kernels_64)},
    .add_exactly = IN_THIS_SET(add_exactly),
    .round_exactly = IN_THIS_SET(round_exactly),
    .draw = IN_THIS_SET(draw),
    .keep = IN_THIS_SET(keep),
    .vector_bytes = VECTOR_BYTES,
};
