/* Pieces on a grid of two dimensions, which for six ranks is 2 by 3. */
#include "ranks.h"

#include <axfold/segments.h>

#include <string.h>

typedef struct grid {
    MPI_Comm ranks;
    int lengths[2];
    int place[2];
    int64_t axes[2];
} grid;

/* Shares that grow along each dimension, of which the first may be empty. */
static axf_tensor *share_along(const grid *on, int dimension, const axf_tensor *whole, int64_t axis) {
    int64_t length = axf_shape_of(whole).items[axis];
    int64_t at = on->place[dimension];
    int64_t count = on->lengths[dimension];
    return axf_slice(whole, axis, length * at * at / count / count,
                     length * (at + 1) * (at + 1) / count / count, 1);
}

static axf_tensor *own_box(const grid *on, const axf_tensor *whole) {
    return whole ? share_along(on, 1, share_along(on, 0, whole, on->axes[0]), on->axes[1]) : NULL;
}

static axf_ints split_axes(const grid *on) {
    return (axf_ints){on->axes, 2};
}

static void expect_on_root(int root, const axf_tensor *result, const axf_tensor *expected, const char *what) {
    expect(root == AXF_MPI_ALL || root == rank ? same_bits(result, expected) : !result, what, checks);
}

static int next_root(void) {
    return checks % 3 == 0 ? AXF_MPI_ALL : checks % size;
}

static void check_reduction(const grid *on, const axf_operation *row, const axf_tensor *whole,
                            axf_options options) {
    const axf_argument arguments[] = {{.tensor = whole}, {.number = 2 + checks % 2}};
    axf_tensor *expected = row->run(arguments, &options);
    int root = next_root();
    options.where = own_box(on, options.where);
    expect_on_root(root,
                   axf_mpi_reduce_grid(row->reduction, own_box(on, whole), split_axes(on), root, on->ranks,
                                       &arguments[1], &options),
                   expected, row->name);
}

static void check_segments(const grid *on, const axf_operation *row, const axf_tensor *whole, int64_t axis,
                           axf_options options) {
    enum { SEGMENTS = 4 };
    axf_ints length = {&axf_shape_of(whole).items[axis], 1};
    axf_tensor *ids =
        axf_cast(axf_mul(axf_uniform(NULL, AXF_FLOAT32, length, 3), axf_scalar(3), NULL), AXF_INT32, NULL);
    options.axes = (axf_ints){&axis, 1};
    options.keepdims = 0;
    axf_tensor *expected = axf_segment_reduce(whole, ids, SEGMENTS, row->reduction, NULL, &options);
    for (int dimension = 0; dimension < 2; dimension++)
        ids = on->axes[dimension] == axis ? share_along(on, dimension, ids, 0) : ids;
    int root = next_root();
    options.where = own_box(on, options.where);
    expect_on_root(root,
                   axf_mpi_segment_reduce(own_box(on, whole), ids, SEGMENTS, row->reduction, NULL,
                                          split_axes(on), root, on->ranks, &options),
                   expected, "by segment");
}

static void check_scans(const grid *on, const axf_tensor *whole, const axf_tensor *mask) {
    const axf_map numbered = AXF_MAP(AXF_STEP(AXF_ADD, .operands = AXF_POSITION));
    for (int64_t axis = 0; axis < 3; axis++)
        for (int kind = 0; kind < 4; kind++) {
            bool is_sum = (kind + axis) % 2;
            axf_options options = *AXF_WITH(.axes = {&axis, 1}, .reverse = kind / 2, .exclusive = kind % 2,
                                            .where = kind == 0 ? mask : NULL);
            options.map = kind == 3 ? numbered : options.map;
            axf_tensor *expected = own_box(on, (is_sum ? axf_cumsum : axf_cumprod)(whole, &options));
            options.where = own_box(on, options.where);
            options.out = kind == 1 ? axf_zeros(NULL, AXF_FLOAT32, axf_shape_of(expected)) : NULL;
            axf_tensor *result = (is_sum ? axf_mpi_cumsum : axf_mpi_cumprod)(
                own_box(on, whole), split_axes(on), on->ranks, &options);
            expect(same_bits(options.out ? options.out : result, expected), "a scan", checks);
        }
}

static void expect_error(const axf_tensor *result, const char *words) {
    expect(result && axf_status_of(result) != AXF_OK && strstr(axf_last_error(), words), words, checks);
}

/* The last rank alone does something else. */
static void check_odd_rank_out(const grid *on) {
    bool is_odd = rank == size - 1;
    axf_tensor *x = axf_ones(NULL, AXF_FLOAT32, AXF_SHAPE(2, 3));
    axf_tensor *ids = axf_full(NULL, AXF_INT64, AXF_SHAPE(2), is_odd ? 7 : 0);
    axf_ints both = AXF_AXES(0, 1);
    axf_ints rows = AXF_AXES(0);
    expect_error(axf_mpi_reduce_grid(AXF_REDUCE_SUM, x, both, 0, MPI_COMM_WORLD, NULL, NULL),
                 "MPI_Cart_create");
    expect_error(axf_mpi_cumsum(x, both, on->ranks, NULL), "needs an axis");
    expect_error(axf_mpi_cumsum(x, both, on->ranks, AXF_WITH(.axes = rows, .keepdims = 1)), "no keepdims");
    expect_error(axf_mpi_cumsum(is_odd ? axf_trace(x) : x, both, on->ranks, AXF_WITH(.axes = rows)),
                 "axf_detach");
    expect_error(axf_mpi_segment_reduce(x, ids, 2, AXF_REDUCE_VAR, NULL, both, 0, on->ranks, NULL), "7");
    if (size == 1)
        return;
    expect_error(axf_mpi_reduce_grid(AXF_REDUCE_SUM,
                                     is_odd ? axf_ones(NULL, AXF_FLOAT32, AXF_SHAPE(4, 5)) : x, both, 0,
                                     on->ranks, NULL, NULL),
                 "beside it");
    expect_error(
        axf_mpi_reduce_grid(AXF_REDUCE_SUM, x, is_odd ? AXF_AXES(1, 0) : both, 0, on->ranks, NULL, NULL),
        "the split axes: 0, 1 on rank 0, and 1, 0 on rank");
    expect_error(axf_mpi_cumsum(x, both, on->ranks, AXF_WITH(.axes = rows, .reverse = is_odd)),
                 "disagree on reverse");
    expect_error(is_odd ? axf_mpi_cumsum(x, both, on->ranks, AXF_WITH(.axes = rows))
                        : axf_mpi_reduce_grid(AXF_REDUCE_SUM, x, both, AXF_MPI_ALL, on->ranks, NULL,
                                              AXF_WITH(.axes = rows)),
                 "disagree on the function");
    axf_tensor *weights = axf_cast(x, is_odd ? AXF_FLOAT64 : AXF_FLOAT32, NULL);
    expect_error(axf_mpi_reduce_grid(AXF_REDUCE_SUM, x, both, 0, on->ranks, NULL,
                                     AXF_WITH(.axes = rows, .weights = weights)),
                 "float32 and float64");
}

void check_grids(void) {
    int lengths[2] = {0, 0};
    MPI_Dims_create(size, 2, lengths);
    grid on = {.lengths = {lengths[1], lengths[0]}};
    MPI_Cart_create(MPI_COMM_WORLD, 2, on.lengths, (int[]){0, 0}, 0, &on.ranks);
    MPI_Cart_coords(on.ranks, rank, 2, on.place);
    check_odd_rank_out(&on);

    axf_ints shape = AXF_SHAPE(53, 7, 29);
    axf_tensor *whole = axf_add(axf_normal(NULL, AXF_FLOAT32, shape, 1), axf_scalar(0.5), NULL);
    axf_tensor *mask = axf_greater(axf_uniform(NULL, AXF_FLOAT32, shape, 2), axf_scalar(0.2), NULL);
    const int64_t splits[][2] = {{0, 1}, {1, 2}, {2, 0}};
    const axf_ints reduced[] = {{0}, AXF_AXES(0), AXF_AXES(1, 2), AXF_AXES(0, 2), AXF_AXES(1)};
    for (int split = 0; split < 3; split++) {
        axf_scope *scope = axf_scope_begin();
        memcpy(on.axes, splits[split], sizeof on.axes);
        check_scans(&on, whole, mask);
        const axf_operation *row;
        for (int32_t number = 0; (row = axf_operation_at(number)); number++)
            for (int at = 0; row->reduction && at < 5; at++) {
                bool is_odd = (at + split + row->reduction) % 2;
                axf_options options = *AXF_WITH(.axes = reduced[at], .keepdims = checks % 4 == 0);
                options.order = is_odd && row->options & AXF_OPTION_EXACT ? AXF_ORDER_EXACT : AXF_ORDER_TREE;
                options.where = is_odd ? mask : NULL;
                check_reduction(&on, row, whole, options);
                if (at == 0)
                    check_segments(&on, row, whole, (row->reduction + split / 2) % 3, options);
            }
        axf_scope_end(scope);
    }
    MPI_Comm_free(&on.ranks);
}
