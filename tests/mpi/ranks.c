/* Run under mpirun. Every rank makes the same whole tensor, and holds libaxfold_mpi to the one call on it. */
#include "ranks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

int rank, size, checks;

void expect(bool holds, const char *what, int number) {
    checks++;
    if (holds)
        return;
    fprintf(stderr, "rank %d: %s, case %d; last error: %s\n", rank, what, number, axf_last_error());
    MPI_Abort(MPI_COMM_WORLD, 1);
}

bool same_bits(const axf_tensor *a, const axf_tensor *b) {
    static uint64_t first[8192], second[8192];
    axf_ints shape = axf_shape_of(a);
    return axf_to_data(a, axf_dtype_of(a), first, sizeof first) == AXF_OK &&
           axf_to_data(b, axf_dtype_of(a), second, sizeof second) == AXF_OK &&
           axf_dtype_of(a) == axf_dtype_of(b) && shape.count == axf_shape_of(b).count &&
           memcmp(shape.items, axf_shape_of(b).items, (size_t)shape.count * sizeof *shape.items) == 0 &&
           memcmp(first, second, (size_t)axf_size_of(a) * axf_dtype_size(axf_dtype_of(a))) == 0;
}

/* Shares that grow with the rank, of which the first may be empty. */
static axf_tensor *own_share(const axf_tensor *whole, int64_t axis) {
    int64_t length = axf_shape_of(whole).items[axis];
    return axf_slice(whole, axis, length * rank * rank / size / size,
                     length * (rank + 1) * (rank + 1) / size / size, 1);
}

/* Only a norm has a use for `ord`. */
static void check_reduction(const axf_operation *row, double ord, const axf_tensor *whole, int64_t split,
                            axf_options options) {
    int number = checks;
    int root = number % 3 == 0 ? AXF_MPI_ALL : number % size;
    const axf_argument arguments[] = {{.tensor = whole}, {.number = ord}};
    axf_tensor *expected = row->run(arguments, &options);
    options.where = options.where ? own_share(options.where, split) : NULL;
    axf_tensor *result = axf_mpi_reduce_with(row->reduction, own_share(whole, split), split, root,
                                             MPI_COMM_WORLD, &arguments[1], &options);
    expect(root == AXF_MPI_ALL || root == rank ? same_bits(result, expected) : !result, row->name, number);
}

static void check_every_reduction(void) {
    const struct {
        int64_t split;
        axf_ints axes;
    } layouts[] = {{0, AXF_AXES(0)}, {0, {0}},         {1, AXF_AXES(2, 1)},
                   {0, AXF_AXES(1)}, {2, AXF_AXES(0)}, {2, {0}}};
    axf_tensor *whole =
        axf_add(axf_normal(NULL, AXF_FLOAT32, AXF_SHAPE(101, 7, 5), 1), axf_scalar(0.5), NULL);
    axf_tensor *mask =
        axf_greater(axf_uniform(NULL, AXF_FLOAT32, AXF_SHAPE(101, 7, 5), 2), axf_scalar(0.2), NULL);
    const axf_map forked = AXF_MAP(AXF_STEP(AXF_TANH), AXF_STEP(AXF_MUL, .a_from = AXF_AFTER(0)));
    const axf_operation *row;
    for (int32_t number = 0; (row = axf_operation_at(number)); number++)
        for (size_t at = 0; row->reduction && at < 2 * sizeof layouts / sizeof *layouts; at++) {
            axf_options options = {.size = sizeof options,
                                   .axes = layouts[at / 2].axes,
                                   .keepdims = (at + (size_t)number) % 5 == 0};
            options.order = at % 2 && row->options & AXF_OPTION_EXACT ? AXF_ORDER_EXACT : AXF_ORDER_TREE;
            options.where = at % 2 ? mask : NULL;
            options.map = at % 3 == 0 ? forked : (axf_map){0};
            check_reduction(row, at % 4 < 2 ? 2 : 3, whole, layouts[at / 2].split, options);
        }
}

/* With one row, one rank has all of them, and could tell alone that a norm needs no second pass. */
static void check_special_values(void) {
    static const float values[3][6] = {{3, INFINITY, -INFINITY, NAN, 0x1p100F, 0x1p-100F},
                                       {4, 1, -INFINITY, 2, 0x1p127F, 0},
                                       {12, INFINITY, -INFINITY, 2, -1, 0x1p-149F}};
    static const double orders[] = {2, 0, 1, 3, 0.5, -1, INFINITY, -INFINITY, 1e300};
    axf_tensor *all = axf_from_data(NULL, AXF_FLOAT32, AXF_SHAPE(3, 6), values);
    const axf_tensor *inputs[] = {all, axf_slice(all, 0, 0, 0, 1),
                                  axf_slice(axf_slice(all, 0, 0, 1, 1), 1, 0, 1, 1)};
    for (size_t at = 0; at < sizeof inputs / sizeof inputs[0]; at++) {
        axf_options options = {.size = sizeof options, .axes = AXF_AXES(0)};
        check_reduction(axf_operation_named("logsumexp"), 0, inputs[at], 0, options);
        for (size_t order = 0; order < sizeof orders / sizeof *orders; order++)
            check_reduction(axf_operation_named("vector_norm"), orders[order], inputs[at], 0, options);
    }
}

static void check_orders(void) {
    axf_tensor *x = axf_full(NULL, AXF_FLOAT32, AXF_SHAPE(size), 3);
    double norm = 0;
    axf_tensor *result = axf_mpi_reduce(AXF_REDUCE_VECTOR_NORM, x, 0, AXF_MPI_ALL, MPI_COMM_WORLD, NULL);
    expect(axf_item(result, &norm) == AXF_OK && norm == 3 * size, "the usual order is not 2", 0);
    result = axf_mpi_reduce_with(AXF_REDUCE_VECTOR_NORM, x, 0, 0, MPI_COMM_WORLD,
                                 &(axf_argument){.number = rank == size - 1 ? 1.5 : 3}, NULL);
    expect(size == 1 || (result && axf_status_of(result) == AXF_ERROR_ARGUMENT &&
                         strstr(axf_last_error(), "3 on rank 0, and 1.5 on rank")),
           "other orders are merged", 0);
}

/* The last rank alone does something else. */
static void check_odd_rank_out(void) {
    axf_tensor *x = axf_ones(NULL, AXF_FLOAT32, AXF_SHAPE(4, 3));
    axf_ints rows = AXF_AXES(0);
    const struct {
        axf_options known;
        int64_t unknown;
    } newer[] = {{{.size = sizeof *newer, .axes = rows}, 0}, {{.size = sizeof *newer, .axes = rows}, 1}};
    expect(axf_status_of(
               axf_mpi_reduce(AXF_REDUCE_VAR, x, -2, AXF_MPI_ALL, MPI_COMM_WORLD, &newer[0].known)) == AXF_OK,
           "longer options are refused", 0);
    const struct {
        axf_reduction reduction;
        const axf_tensor *piece;
        int64_t split;
        int root;
        const axf_options *options;
        const char *message;
    } odd[] = {
        {AXF_REDUCE_VAR, axf_error(AXF_ERROR_IO, "the disk is gone"), 0, 0, AXF_WITH(.axes = rows),
         "the disk is gone (on rank"},
        {AXF_REDUCE_SUM, x, 0, 0, AXF_WITH(.axes = rows), "disagree on the reduction"},
        {AXF_REDUCE_VAR, axf_ones(NULL, AXF_FLOAT32, AXF_SHAPE(4, 2)), 0, 0, AXF_WITH(.axes = rows),
         "the shape: 2 and 3"},
        {AXF_REDUCE_VAR, axf_cast(x, AXF_FLOAT64, NULL), 0, 0, AXF_WITH(.axes = rows),
         "disagree on the dtype"},
        {AXF_REDUCE_VAR, x, 0, AXF_MPI_ALL, AXF_WITH(.axes = rows), "disagree on the root"},
        {AXF_REDUCE_VAR, x, 0, size, AXF_WITH(.axes = rows), "is out of range"},
        {AXF_REDUCE_VAR, x, 1, 0, NULL, "the split axes: 0 on rank 0, and 1 on rank"},
        {AXF_REDUCE_VAR, x, 0, 0, AXF_WITH(.axes = rows, .correction = 1),
         "disagree on the bits of the correction"},
        {AXF_REDUCE_VAR, x, 0, 0, AXF_WITH(.axes = rows, .weights = x), "disagree"},
        {AXF_REDUCE_VAR, x, 0, 0, AXF_WITH(.axes = rows, .where = x), "whether there is a where"},
        {AXF_REDUCE_VAR, x, 0, 0, AXF_WITH(.axes = rows, .map = AXF_MAP(AXF_STEP(AXF_ABS))),
         "the map: [] on rank 0, and [abs] on rank"},
        {AXF_REDUCE_VAR, x, 0, 0,
         AXF_WITH(.axes = rows, .map = AXF_MAP(AXF_STEP(AXF_MUL, .a = axf_scalar(2.5)),
                                               AXF_STEP(AXF_ADD, .operands = AXF_POSITION))),
         "and [mul 2.5, add position] on rank"},
        {AXF_REDUCE_VAR, x, 0, 0,
         AXF_WITH(.axes = rows, .map = AXF_MAP(AXF_STEP(AXF_MUL, .a_from = AXF_AFTER(0)))),
         "and [mul after 0] on rank"},
        {99, x, 0, 0, AXF_WITH(.axes = rows), "99 is not a reduction"},
        {AXF_REDUCE_VAR, x, 0, 0, AXF_WITH(.axes = rows, .exclusive = 1), "takes no exclusive"},
        {AXF_REDUCE_SUM, x, 0, 0, AXF_WITH(.axes = rows, .reverse = 1), "takes no reverse"},
        {AXF_REDUCE_VAR, x, 0, 0, &newer[1].known, "axf_mpi_reduce: an axf_options has a field at byte 104"},
        {AXF_REDUCE_VAR, x, 0, 0, &(axf_options){.size = 20, .axes = rows}, "is given as 20"},
        {AXF_REDUCE_VAR, x, 0, 0, &(axf_options){.size = UINT32_MAX}, "is given as 4294967295"},
        {AXF_REDUCE_VAR, x, 2, 0, NULL, "axf_mpi_reduce: axis 2 is out of range for shape (4, 3)"},
        {AXF_REDUCE_VAR, x, 0, 0, AXF_WITH(.axes = AXF_AXES(0, -2)), "axis -2 is repeated"},
        {AXF_REDUCE_VAR, axf_sum(x, NULL), 0, 0, NULL, "no axis to split"},
    };
    for (int at = 0; size > 1 && at < (int)(sizeof odd / sizeof *odd); at++) {
        axf_tensor *result =
            rank == size - 1
                ? axf_mpi_reduce(odd[at].reduction, odd[at].piece, odd[at].split, odd[at].root,
                                 MPI_COMM_WORLD, odd[at].options)
                : axf_mpi_reduce(AXF_REDUCE_VAR, x, 0, 0, MPI_COMM_WORLD, AXF_WITH(.axes = rows));
        expect(result && axf_status_of(result) != AXF_OK && strstr(axf_last_error(), odd[at].message),
               "no such error", at);
    }
    for (int64_t split = 0; split < 2; split++) {
        axf_tensor *result = axf_mpi_reduce(AXF_REDUCE_SUM, x, split, 0, MPI_COMM_WORLD,
                                            AXF_WITH(.axes = rows, .out = axf_copy(x, NULL)));
        expect(axf_status_of(result) == AXF_ERROR_SHAPE && strstr(axf_last_error(), "(on rank 0)"),
               "the root's failure is unknown", (int)split);
        axf_tensor *wider = axf_zeros(NULL, AXF_FLOAT64, AXF_SHAPE(split ? 3 * size : 3));
        result =
            axf_mpi_reduce(AXF_REDUCE_SUM, x, split, 0, MPI_COMM_WORLD, AXF_WITH(.axes = rows, .out = wider));
        expect(axf_status_of(result) == AXF_ERROR_DTYPE, "a wider out is filled with narrower work",
               (int)split);
    }
}

static void check_merging(void) {
    axf_tensor *ones = axf_ones(NULL, AXF_FLOAT64, AXF_SHAPE(3));
    for (int overlap = 0; overlap <= (size > 1); overlap++) {
        axf_partial *own = axf_partial_new(NULL, AXF_REDUCE_SUM, AXF_FLOAT64, AXF_SHAPE(6 * size), NULL);
        axf_partial *whole = NULL;
        double sum = 0;
        axf_partial_feed(own, ones, (6 - overlap) * rank + 3, NULL);
        axf_partial_feed(own, ones, (6 - overlap) * rank, NULL);
        axf_status status = axf_mpi_merge(own, AXF_MPI_ALL, MPI_COMM_WORLD, &whole);
        if (overlap)
            expect(status == AXF_ERROR_INDEX && !whole && strstr(axf_last_error(), "overlap"), "no overlap",
                   0);
        else
            expect(axf_item(axf_partial_finish(whole, NULL), &sum) == AXF_OK && sum == 6 * size,
                   "another sum", 0);
        axf_partial_free(own);
        axf_partial_free(whole);
    }
}

/* The last rank has other operands, and then one more step. */
static void check_merging_maps(void) {
    axf_tensor *one = axf_ones(NULL, AXF_FLOAT64, AXF_SHAPE(1));
    const axf_step steps[] = {{.op = AXF_MUL, .a = axf_scalar(rank == size - 1 ? 100 : 1)}, {.op = AXF_NEG}};
    for (int odd = 0; odd <= (size > 1); odd++) {
        axf_partial *own = axf_partial_new(NULL, AXF_REDUCE_SUM, AXF_FLOAT64, AXF_SHAPE(size), NULL);
        axf_partial *whole = NULL;
        double sum = 0;
        axf_partial_feed(own, one, rank,
                         AXF_WITH(.map = {steps, odd && rank == size - 1 ? 2 : 1, sizeof *steps}));
        axf_status status = axf_mpi_merge(own, odd ? 0 : AXF_MPI_ALL, MPI_COMM_WORLD, &whole);
        if (odd)
            expect(status == AXF_ERROR_ARGUMENT && !whole && strstr(axf_last_error(), "[mul] and [mul, neg]"),
                   "other steps are merged", 0);
        else
            expect(axf_item(axf_partial_finish(whole, NULL), &sum) == AXF_OK && sum == 99 + size,
                   "other operands are refused", 0);
        axf_partial_free(own);
        axf_partial_free(whole);
    }
}

int main(int argc, char **argv) {
    if (axf_mpi_agree(AXF_OK, MPI_COMM_WORLD) != AXF_ERROR_ARGUMENT)
        return EXIT_FAILURE;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    axf_scope *scope = axf_scope_begin();
    check_odd_rank_out();
    check_every_reduction();
    check_special_values();
    check_orders();
    check_merging();
    check_merging_maps();
    check_grids();
    axf_scope_end(scope);
    if (rank == 0)
        printf("%d checks\n", checks);
    return MPI_Finalize();
}
