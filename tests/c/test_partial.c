/* Partial results have the bits of the one call, however the input is cut and the parts are merged. */
#include "support/partials.h"

#include <axfold/kit/traits.h>

#include <stdlib.h>
#include <string.h>

static const axf_operation *row_of(axf_reduction reduction) {
    const axf_operation *row;
    for (int32_t at = 0; (row = axf_operation_at(at)) && row->reduction != reduction; at++)
        continue;
    return row;
}

/* Only a norm has a use for `ord`. */
static axf_tensor *one_call(axf_reduction reduction, const axf_tensor *x, double ord,
                            const axf_options *options) {
    return row_of(reduction)->run((axf_argument[]){{.tensor = x}, {.number = ord}}, options);
}

static uint64_t random_state;

static int64_t below(int64_t limit) {
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)((random_state >> 33) % (uint64_t)limit);
}

/* Frees `partial`. */
static axf_partial *through_bytes(axf_partial *partial, axf_device *target) {
    size_t size = axf_partial_size(partial);
    void *bytes = malloc(size + 1);
    OK(axf_partial_write(partial, bytes, size));
    axf_partial *read = axf_partial_read(target, bytes, size);
    free(bytes);
    axf_partial_free(partial);
    return read;
}

typedef struct problem {
    axf_reduction reduction;
    const axf_tensor *x;
    double ord;
    int64_t axis;
    bool length_known;
    axf_options settings;
    axf_options operands;
} problem;

static axf_partial *new_partial(const problem *of) {
    axf_ints shape = axf_shape_of(of->x);
    int64_t lengths[AXF_MAX_RANK];
    for (int64_t axis = 0; axis < shape.count; axis++)
        lengths[axis] = axis == of->axis && !of->length_known ? AXF_UNKNOWN_LENGTH : shape.items[axis];
    return axf_partial_new_with(device, of->reduction, axf_dtype_of(of->x), (axf_ints){lengths, shape.count},
                                &(axf_argument){.number = of->ord}, &of->settings);
}

static void feed_rows(axf_partial *partial, const problem *of, int64_t start, int64_t end) {
    axf_options operands = of->operands;
    operands.where = operands.where ? axf_slice(operands.where, of->axis, start, end, 1) : NULL;
    operands.weights = operands.weights ? axf_slice(operands.weights, of->axis, start, end, 1) : NULL;
    OK(axf_partial_feed(partial, axf_slice(of->x, of->axis, start, end, 1), start, &operands));
}

/* Deals pieces out to several partials, and merges those in a random order. Frees `begun`. */
static axf_partial *run_pass(const problem *of, axf_partial *begun) {
    enum { WORKERS = 4 };
    axf_partial *workers[WORKERS];
    for (int at = 0; at < WORKERS; at++) {
        workers[at] = new_partial(of);
        OK(axf_partial_merge(workers[at], begun));
    }
    axf_partial_free(begun);
    int64_t end = axf_shape_of(of->x).items[of->axis];
    do {
        int64_t start = end - below(end / 2 + 2);
        start = start > 0 ? start : 0;
        feed_rows(workers[below(WORKERS)], of, start, end);
        end = start;
    } while (end > 0);
    for (int left = WORKERS; left > 1; left--) {
        int64_t taken = below(left);
        axf_partial *other =
            below(2) ? through_bytes(workers[taken], below(2) ? device : NULL) : workers[taken];
        workers[taken] = workers[left - 1];
        OK(axf_partial_merge(workers[below(left - 1)], other));
        axf_partial_free(other);
    }
    CHECK(axf_partial_size(workers[0]) <= axf_partial_size_limit(workers[0]));
    return workers[0];
}

static void check_problem(const problem *of) {
    axf_partial *partial = run_pass(of, new_partial(of));
    while (axf_partial_passes_left(partial) > 0 && OK(axf_partial_next_pass(partial)))
        partial = run_pass(of, partial);
    axf_options all = of->settings;
    all.where = of->operands.where;
    all.weights = of->operands.weights;
    all.map = of->operands.map;
    axf_tensor *expected = one_call(of->reduction, of->x, of->ord, &all);
    if (axf_status_of(expected) == AXF_OK)
        SAME(axf_partial_finish(partial, NULL), expected);
    else
        FAILS(axf_partial_finish(partial, NULL), AXF_ERROR_SHAPE, "is empty along a reduced axis");
    axf_partial_free(partial);
}

static axf_tensor *random_input(axf_ints shape) {
    static const axf_dtype dtypes[] = {AXF_FLOAT32,  AXF_FLOAT32, AXF_FLOAT64, AXF_FLOAT16,
                                       AXF_BFLOAT16, AXF_INT8,    AXF_UINT64,  AXF_BOOL};
    axf_tensor *values = axf_mul(axf_normal(device, AXF_FLOAT64, shape, random_state), S(3), NULL);
    if (below(3) == 0)
        values = axf_where(axf_greater(values, S(2), NULL), S(NAN), values, NULL);
    return axf_cast(values, dtypes[below(COUNT_OF(dtypes))], NULL);
}

TEST_ONCE(each_number_of_a_reduction_is_in_the_row_of_its_name) {
#define NAME(constant, number, name) [constant] = #name,
    static const char *const names[] = {AXF_REDUCTION_TABLE(NAME) AXF_REDUCTION_WITH_INPUTS_TABLE(NAME)};
    for (axf_reduction reduction = 1; reduction < (axf_reduction)COUNT_OF(names); reduction++)
        CHECK(row_of(reduction) && row_of(reduction) == axf_operation_named(names[reduction]));
    CHECK(!row_of(COUNT_OF(names)));
}

/* float32 rounds the last three to 2, 1 and infinity. */
static const double orders[] = {2,  0,    1,        3,         1.5,       0.5,       -0.5,
                                -1, -2.5, INFINITY, -INFINITY, 2 + 1e-10, 1 + 1e-10, 1e300};

TEST(any_cut_and_any_order_of_merging_gives_the_bits_of_one_call) {
    const axf_map maps[] = {AXF_MAP(STEP(AXF_ADD, .operands = AXF_POSITION), STEP(AXF_SQRT)),
                            AXF_MAP(STEP(AXF_TANH), STEP(AXF_SQUARE),
                                    STEP(AXF_SELECT, .a_from = AXF_AFTER(0), .b_from = AXF_AFTER(1)))};
    int reductions = 0;
    while (row_of(reductions + 1))
        reductions++;
    for (int seed = 0; seed < reductions * (device_is("cuda_emu") ? 5 : 50); seed++) {
        axf_scope *scope = axf_scope_begin();
        set_context("seed %d", seed);
        random_state = (uint64_t)seed;
        problem of = {.reduction = 1 + seed % reductions, .axis = below(3), .length_known = below(2)};
        of.ord = orders[(size_t)(seed / reductions) % COUNT_OF(orders)];
        uint32_t taken = row_of(of.reduction)->options;
        int64_t lengths[] = {1 + below(4), 1 + below(4), below(6)};
        lengths[of.axis] = below(70);
        axf_ints shape = {lengths, 3};
        int64_t axes[] = {of.axis, 2, 1};
        of.x = random_input(shape);
        of.settings = *AXF_WITH(.axes = {axes, 1 + below(3 - of.axis)});
        of.settings.keepdims = (int32_t)below(2);
        of.settings.skip_nan = (int32_t)below(2);
        of.settings.last_index = taken & AXF_OPTION_LAST_INDEX && below(2);
        of.settings.correction = taken & AXF_OPTION_CORRECTION ? (double)below(2) : 0;
        of.operands = *AXF_WITH(.map = below(2) ? (axf_map){0} : maps[below(2)]);
        if (below(3) == 0)
            of.operands.where = axf_less(axf_uniform(device, AXF_FLOAT32, shape, 1), S(0.6), NULL);
        if (taken & AXF_OPTION_WEIGHTS && below(3) == 0)
            of.operands.weights = axf_uniform(device, AXF_FLOAT32, shape, 2);
        else if (taken & AXF_OPTION_EXACT && below(2))
            of.settings.order = AXF_ORDER_EXACT;
        check_problem(&of);
        axf_scope_end(scope);
    }
}

/* Each column is a group. The last two inputs have empty groups, and none. */
TEST(special_values_and_empty_groups_give_the_bits_of_one_call_in_several_passes) {
    const axf_tensor *inputs[] = {
        T("[[inf, -inf, -inf, nan, 0, -50], [1, -inf, 2, nan, -0, 0], [inf, -inf, 2, nan, 0, nan]]"),
        T("[[2^100, 2^-100, 2^-149, 3], [2^127, 2^-90, 0, 4], [-2^126, -2^-80, 2^-149, 12]]"),
        T("float64 [[2^1000, 2^-1000, 700, 3], [2^1020, 2^-900, 710, 4], [1, 0, -inf, 12]]"),
        axf_zeros(device, AXF_FLOAT32, AXF_SHAPE(0, 2)),
        axf_zeros(device, AXF_FLOAT32, AXF_SHAPE(3, 0)),
    };
    const axf_reduction others[] = {AXF_REDUCE_LOGSUMEXP, AXF_REDUCE_STD};
    for (size_t at = 0; at < COUNT_OF(inputs); at++)
        for (size_t kind = 0; kind < COUNT_OF(orders) + COUNT_OF(others); kind++)
            for (int variant = 0; variant < 3; variant++) {
                axf_scope *scope = axf_scope_begin();
                set_context("input %zu, kind %zu, variant %d", at, kind, variant);
                random_state = at * 100 + kind;
                bool is_norm = kind < COUNT_OF(orders);
                check_problem(&(problem){
                    .reduction = is_norm ? AXF_REDUCE_VECTOR_NORM : others[kind - COUNT_OF(orders)],
                    .x = inputs[at],
                    .ord = is_norm ? orders[kind] : 0,
                    .length_known = variant != 1,
                    .settings = *AXF_WITH(AXES(0), .skip_nan = variant == 1),
                    .operands =
                        *AXF_WITH(.where = variant == 2 ? axf_greater(inputs[at], S(1), NULL) : NULL)});
                axf_scope_end(scope);
            }
}

TEST(a_norm_of_order_2_takes_a_second_pass_only_out_of_range) {
    axf_partial *partial = axf_partial_new(device, AXF_REDUCE_VECTOR_NORM, AXF_FLOAT32, AXF_SHAPE(2), NULL);
    OK(axf_partial_feed(partial, T("[4]"), 1, NULL));
    CHECK(axf_partial_passes_left(partial) == 1);
    OK(axf_partial_feed(partial, T("[3]"), 0, NULL));
    CHECK(axf_partial_passes_left(partial) == 0);
    HOLDS(axf_partial_finish(partial, NULL), "5");
    axf_partial_free(partial);

    partial = new_norm(2, 2);
    OK(axf_partial_feed(partial, T("[2^100, 0]"), 0, NULL));
    CHECK(axf_partial_passes_left(partial) == 1);
    FAILS(axf_partial_finish(partial, NULL), AXF_ERROR_ARGUMENT, "1 more pass;");
    OK(axf_partial_next_pass(partial));
    OK(axf_partial_feed(partial, T("[2^100, 0]"), 0, NULL));
    HOLDS(axf_partial_finish(partial, NULL), "2^100");
    axf_partial_free(partial);
}

/* As a worker does that asks before it feeds. */
TEST(a_pass_that_has_become_needless_changes_no_bit) {
    axf_tensor *x = T("[0.1, -7, 3.3]");
    for (size_t at = 0; at < COUNT_OF(orders); at++) {
        set_context("order %.17g", orders[at]);
        axf_partial *partial = new_norm(orders[at], 3);
        for (int left = axf_partial_passes_left(partial); left >= 0; left--) {
            OK(axf_partial_feed(partial, x, 0, NULL));
            if (left > 0)
                OK(axf_partial_next_pass(partial));
            partial = through_bytes(partial, device);
        }
        SAME(axf_partial_finish(partial, NULL), axf_vector_norm(x, orders[at], NULL));
        FAILS(axf_partial_next_pass(partial), AXF_ERROR_ARGUMENT, "last pass of axf_vector_norm");
        axf_partial_free(partial);
    }
}

TEST(norms_of_other_orders_do_not_merge) {
    axf_partial *sides[] = {new_norm(3, 2), new_norm(1.5, 2), new_norm(NAN, 2)};
    FAILS(axf_partial_status(sides[2]), AXF_ERROR_ARGUMENT, "the order of the norm is NaN");
    FAILS(axf_partial_merge(sides[0], sides[1]), AXF_ERROR_ARGUMENT, "the order of the norm: 3 and 1.5");
    for (int side = 0; side < 2; side++) {
        OK(axf_partial_feed(sides[side], T("[1]"), side, NULL));
        sides[side] = through_bytes(sides[side], device);
    }
    FAILS(axf_partial_merge(sides[1], sides[0]), AXF_ERROR_ARGUMENT, "the order of the norm: 1.5 and 3");
    for (size_t side = 0; side < COUNT_OF(sides); side++)
        axf_partial_free(sides[side]);
}

TEST(a_product_overflows_only_if_the_whole_does) {
    axf_partial *partial = axf_partial_new(device, AXF_REDUCE_PROD, AXF_FLOAT32, AXF_SHAPE(4), NULL);
    OK(axf_partial_feed(partial, T("[2^100, 2^100]"), 0, NULL));
    OK(axf_partial_feed(partial, T("[2^-100, 2^-100]"), 2, NULL));
    HOLDS(axf_partial_finish(partial, NULL), "1");
    HOLDS(axf_partial_finish(partial, AXF_WITH(.out = T("5"), .accumulate = 1)), "5");
    axf_partial_free(partial);
}

TEST(a_stream_can_be_finished_and_fed_further) {
    axf_partial *partial =
        axf_partial_new(device, AXF_REDUCE_MEAN, AXF_FLOAT32, AXF_SHAPE(AXF_UNKNOWN_LENGTH), NULL);
    OK(axf_partial_feed(partial, T("[1, 2, 3]"), 0, NULL));
    HOLDS(axf_partial_finish(partial, NULL), "2");
    OK(axf_partial_feed(partial, T("[10]"), 3, NULL));
    HOLDS(axf_partial_finish(partial, NULL), "4");
    axf_partial_free(partial);
}

/* The figures of docs/distributed.md. */
TEST_ONCE(ten_thousand_partials_merge_in_fourteen_rounds_and_stay_small) {
    enum { RANKS = 10000, ROWS = 1001 };
    static axf_partial *partials[RANKS];
    axf_tensor *x = axf_normal(device, AXF_FLOAT32, AXF_SHAPE(RANKS * ROWS), 1);
    for (axf_order order = AXF_ORDER_TREE; order <= AXF_ORDER_EXACT; order++) {
        size_t largest = 0;
        int rounds = 0;
        for (int64_t rank = 0; rank < RANKS; rank++) {
            partials[rank] = axf_partial_new(device, AXF_REDUCE_SUM, AXF_FLOAT32, axf_shape_of(x),
                                             AXF_WITH(.order = order));
            OK(axf_partial_feed(partials[rank], axf_slice(x, 0, rank * ROWS, (rank + 1) * ROWS, 1),
                                rank * ROWS, NULL));
        }
        for (int distance = 1; distance < RANKS; distance *= 2, rounds++)
            for (int rank = 0; rank + distance < RANKS; rank += 2 * distance) {
                size_t sent = axf_partial_size(partials[rank + distance]);
                largest = sent > largest ? sent : largest;
                axf_partial *received = through_bytes(partials[rank + distance], device);
                OK(axf_partial_merge(partials[rank], received));
                axf_partial_free(received);
            }
        size_t limit = order == AXF_ORDER_TREE ? 264 + 46 * 4 : 264 + 56;
        CHECK(rounds == 14 && largest <= limit && axf_partial_size_limit(partials[0]) == limit);
        SAME(axf_partial_finish(partials[0], NULL), axf_sum(x, AXF_WITH(.order = order)));
        axf_partial_free(partials[0]);
    }
}

TEST(a_bad_piece_is_refused_and_changes_nothing) {
    axf_partial *partial = sum_of_rows("[[1, 2], [3, 4]]", 1);
    axf_tensor *row = T("[[10, 20]]");
    FAILS(axf_partial_feed(partial, row, 2, NULL), AXF_ERROR_INDEX, "overlap in rows 2 to 2");
    FAILS(axf_partial_merge(partial, partial), AXF_ERROR_INDEX, "overlap in rows 1 to 2");
    FAILS(axf_partial_feed(partial, row, 4, NULL), AXF_ERROR_INDEX, "1 rows at offset 4");
    FAILS(axf_partial_feed(partial, row, -1, NULL), AXF_ERROR_INDEX, "offset -1");
    FAILS(axf_partial_feed(partial, T("[[1, 2, 3]]"), 0, NULL), AXF_ERROR_SHAPE, "(1, 3)");
    FAILS(axf_partial_feed(partial, T("[1, 2]"), 0, NULL), AXF_ERROR_SHAPE, "(2,)");
    FAILS(axf_partial_feed(partial, T("float64 [[1, 2]]"), 0, NULL), AXF_ERROR_DTYPE, "float64");
    FAILS(axf_partial_feed(partial, axf_trace(row), 0, NULL), AXF_ERROR_GRADIENT, "axf_detach");
    FAILS(axf_partial_feed(partial, row, 0, AXF_WITH(.weights = row)), AXF_ERROR_ARGUMENT, "use of weights");
    FAILS(axf_partial_feed(partial, row, 0, AXF_WITH(AXES(0))), AXF_ERROR_ARGUMENT, "no axes");
    FAILS(axf_partial_finish(partial, NULL), AXF_ERROR_INDEX, "no piece holds rows 0 to 0");
    OK(axf_partial_feed(partial, row, 0, NULL));
    FAILS(axf_partial_finish(partial, NULL), AXF_ERROR_INDEX, "no piece holds rows 3 to 3");
    OK(axf_partial_feed(partial, row, 3, NULL));
    FAILS(axf_partial_next_pass(partial), AXF_ERROR_ARGUMENT, "last pass");
    FAILS(axf_partial_finish(partial, AXF_WITH(.out = T("float64 [0, 0]"))), AXF_ERROR_DTYPE, "float64");
    HOLDS(axf_partial_finish(partial, NULL), "[24, 46]");
    axf_partial_free(partial);
}

/* Frees `other`. */
static axf_status merging(axf_partial *other) {
    axf_partial *partial = sum_of_rows("[[1, 2]]", 0);
    axf_status status = axf_partial_merge(partial, other);
    axf_partial_free(partial);
    axf_partial_free(other);
    return status;
}

TEST(partials_of_other_work_do_not_merge) {
#define OTHER(reduction, dtype, shape, ...)                                                                  \
    merging(axf_partial_new(device, reduction, dtype, shape, AXF_WITH(__VA_ARGS__)))
    axf_ints shape = AXF_SHAPE(4, 2);
    OK(OTHER(AXF_REDUCE_SUM, AXF_FLOAT32, shape, AXES(-2)));
    FAILS(OTHER(AXF_REDUCE_MAX, AXF_FLOAT32, shape, AXES(0)), AXF_ERROR_ARGUMENT, "axf_sum and of axf_max");
    FAILS(OTHER(AXF_REDUCE_SUM, AXF_INT8, shape, AXES(0)), AXF_ERROR_DTYPE, "float32 and int8");
    FAILS(OTHER(AXF_REDUCE_SUM, AXF_FLOAT32, AXF_SHAPE(5, 2), AXES(0)), AXF_ERROR_SHAPE, "(4, 2) and (5, 2)");
    FAILS(OTHER(AXF_REDUCE_SUM, AXF_FLOAT32, shape, AXES(0, 1)), AXF_ERROR_ARGUMENT, "axes: (0,) and (0, 1)");
    FAILS(OTHER(AXF_REDUCE_SUM, AXF_FLOAT32, shape, AXES(0), .order = AXF_ORDER_EXACT), AXF_ERROR_ARGUMENT,
          "order: tree and exact");
    FAILS(OTHER(99, AXF_FLOAT32, shape, AXES(0)), AXF_ERROR_ARGUMENT,
          "axf_partial_new: 99 is not a reduction");
    FAILS(OTHER(AXF_REDUCE_SUM, AXF_FLOAT32, shape, .axes = AXF_NO_AXES), AXF_ERROR_AXIS, "no reduced axis");
    FAILS(OTHER(AXF_REDUCE_SUM, AXF_FLOAT32, AXF_SHAPE(4, -1), AXES(0)), AXF_ERROR_SHAPE, "negative");
    FAILS(OTHER(AXF_REDUCE_SUM, AXF_FLOAT32, AXF_SHAPE(INT64_C(1) << 52), AXES(0)), AXF_ERROR_SHAPE, "2^52");
    FAILS(OTHER(AXF_REDUCE_SUM, AXF_FLOAT32, AXF_SHAPE(1, 0, INT64_MAX), AXES(0)), AXF_ERROR_SHAPE, "2^52");
    FAILS(OTHER(AXF_REDUCE_MIN, AXF_FLOAT32, shape, .correction = 1), AXF_ERROR_ARGUMENT, "no correction");
}

TEST(later_passes_of_other_data_do_not_merge) {
    axf_partial *partials[2];
    for (int at = 0; at < 2; at++) {
        partials[at] = axf_partial_new(device, AXF_REDUCE_VAR, AXF_FLOAT32, AXF_SHAPE(2), NULL);
        OK(axf_partial_feed(partials[at], T(at ? "[1, 2]" : "[3, 4]"), 0, NULL));
        FAILS(axf_partial_finish(partials[at], NULL), AXF_ERROR_ARGUMENT, "2 more passes");
        if (at == 1)
            FAILS(axf_partial_merge(partials[0], partials[1]), AXF_ERROR_ARGUMENT, "their pass");
        OK(axf_partial_next_pass(partials[at]));
        CHECK(axf_partial_device(partials[at]) == device);
    }
    FAILS(axf_partial_merge(partials[0], partials[1]), AXF_ERROR_ARGUMENT, "earlier passes");
    axf_partial_free(partials[0]);
    axf_partial_free(partials[1]);
}

TEST(pieces_whose_steps_differ_are_refused_and_change_nothing) {
    const axf_step square = STEP(AXF_SQUARE), neg = STEP(AXF_NEG), add = STEP(AXF_ADD, .a = S(1));
    const struct {
        axf_map first, second;
        const char *words;
    } rows[] = {
        {AXF_MAP(square), {0}, "[square] and []"},
        {{0}, AXF_MAP(square), "[] and [square]"},
        {AXF_MAP(square), AXF_MAP(neg), "[square] and [neg]"},
        {AXF_MAP(square, neg), AXF_MAP(neg, square), "[square, neg] and [neg, square]"},
        {AXF_MAP(add), AXF_MAP(add, add), "[add] and [add, add]"},
        {AXF_MAP(add), AXF_MAP(STEP(AXF_ADD, .operands = AXF_POSITION)), "[add] and [add position]"},
        {AXF_MAP(neg, STEP(AXF_MUL, .a_from = AXF_AFTER(0))),
         AXF_MAP(neg, STEP(AXF_MUL, .a_from = AXF_AFTER(1))), "[neg, mul after 0] and [neg, mul after 1]"},
    };
    for (size_t at = 0; at < COUNT_OF(rows); at++)
        for (axf_reduction reduction = AXF_REDUCE_SUM; row_of(reduction); reduction++) {
            set_context("row %zu, reduction %d", at, reduction);
            const axf_options *right = AXF_WITH(.map = rows[at].first);
            const axf_options *wrong = AXF_WITH(.map = rows[at].second);
            axf_partial *partial = mapped_piece(reduction, "[1, 2]", 0, rows[at].first);
            axf_partial *other = mapped_piece(reduction, "[3, 4]", 2, rows[at].second);
            FAILS(axf_partial_feed(partial, T("[3, 4]"), 2, wrong), AXF_ERROR_ARGUMENT, rows[at].words);
            FAILS(axf_partial_merge(partial, other), AXF_ERROR_ARGUMENT, rows[at].words);
            partial = through_bytes(partial, device);
            other = through_bytes(other, NULL);
            FAILS(axf_partial_merge(partial, other), AXF_ERROR_ARGUMENT, rows[at].words);
            OK(axf_partial_feed(partial, T("[3, 4]"), 2, right));
            axf_tensor *whole = T("[1, 2, 3, 4]");
            while (axf_partial_passes_left(partial) > 0 && OK(axf_partial_next_pass(partial))) {
                axf_partial *worker = axf_partial_new(device, reduction, AXF_FLOAT32, AXF_SHAPE(4), NULL);
                OK(axf_partial_merge(worker, partial = through_bytes(partial, device)));
                FAILS(axf_partial_feed(worker, whole, 0, wrong), AXF_ERROR_ARGUMENT, rows[at].words);
                axf_partial_free(worker);
                OK(axf_partial_feed(partial, whole, 0, right));
            }
            SAME(axf_partial_finish(partial, NULL), one_call(reduction, whole, 2, right));
            axf_partial_free(partial);
            axf_partial_free(other);
        }
}

TEST(the_operands_of_the_steps_may_differ) {
    const struct {
        axf_step first, second;
        const char *sum;
    } rows[] = {
        {STEP(AXF_MUL, .a = S(10)), STEP(AXF_MUL, .a = S(100)), "730"},
        {STEP(AXF_MUL, .a = S(10)), STEP(AXF_MUL, .a = T("[100, 1000]")), "4330"},
        {STEP(AXF_SUB, .a = T("[1, 1]")), STEP(AXF_SUB, .operands = AXF_PER_GROUP, .a = T("2")), "4"},
        {STEP(AXF_POW, .a = S(2)), STEP(AXF_POW, .a = S(0)), "7"}, /* the first runs as a square */
    };
    for (size_t at = 0; at < COUNT_OF(rows); at++) {
        axf_partial *partial = mapped_piece(AXF_REDUCE_SUM, "[1, 2]", 0, AXF_MAP(rows[at].first));
        OK(axf_partial_feed(partial, T("[3, 4]"), 2, AXF_WITH(MAP(rows[at].second))));
        HOLDS(axf_partial_finish(partial, NULL), rows[at].sum);
        axf_partial_free(partial);
    }
}

/* Each order leaves hundreds of runs on the way. */
TEST_ONCE(many_pieces_in_any_order_give_the_bits_of_one_call) {
    enum { ROWS = 1021 }; /* a prime, so that each stride visits every row */
    static const int64_t strides[] = {1, ROWS - 1, 2, 510, 389};
    axf_tensor *x = axf_normal(device, AXF_FLOAT32, AXF_SHAPE(ROWS), 3);
    for (size_t at = 0; at < COUNT_OF(strides); at++) {
        axf_partial *halves[2];
        for (int half = 0; half < 2; half++)
            halves[half] = axf_partial_new(device, AXF_REDUCE_SUM, AXF_FLOAT32, AXF_SHAPE(ROWS), NULL);
        for (int64_t step = 0, row = 0; step < ROWS; step++, row = (row + strides[at]) % ROWS) {
            OK(axf_partial_feed(halves[step % 3 == 0], axf_slice(x, 0, row, row + 1, 1), row, NULL));
            if (step == ROWS / 2)
                halves[0] = through_bytes(halves[0], device);
        }
        size_t size = axf_partial_size(halves[at % 2 == 0]);
        OK(axf_partial_merge(halves[at % 2], halves[at % 2 == 0]));
        SAME(axf_partial_finish(halves[at % 2], NULL), axf_sum(x, NULL));
        CHECK(axf_partial_size(halves[at % 2 == 0]) == size);
        axf_partial_free(halves[0]);
        axf_partial_free(halves[1]);
    }
}

TEST(a_merge_that_overlaps_in_its_last_run_changes_nothing) {
    axf_partial *sides[2];
    for (int side = 0; side < 2; side++) {
        sides[side] = axf_partial_new(device, AXF_REDUCE_SUM, AXF_FLOAT32, AXF_SHAPE(8), NULL);
        for (int64_t row = side; row < 6; row += 2)
            OK(axf_partial_feed(sides[side], T("[1]"), row, NULL));
        OK(axf_partial_feed(sides[side], T("[1]"), 7, NULL));
    }
    FAILS(axf_partial_merge(sides[0], sides[1]), AXF_ERROR_INDEX, "overlap in rows 7 to 7");
    for (int64_t row = 1; row < 7; row += row < 5 ? 2 : 1)
        OK(axf_partial_feed(sides[0], T("[10]"), row, NULL));
    HOLDS(axf_partial_finish(sides[0], NULL), "44");
    axf_partial_free(sides[0]);
    axf_partial_free(sides[1]);
}
