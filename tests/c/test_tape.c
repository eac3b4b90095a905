/* What is recorded, what a backward pass leaves behind, and what it refuses. */
#include "support/rows.h"

static axf_tensor *sum_of_products(const axf_tensor *a, const axf_tensor *b) {
    return axf_sum(axf_mul(a, b, NULL), NULL);
}

TEST(only_floats_from_a_traced_tensor_are_recorded) {
    axf_tensor *values = T("[1,2]");
    axf_tensor *x = axf_trace(values);
    CHECK(axf_is_traced(x) && !axf_is_traced(values) && !axf_is_traced(NULL));
    CHECK(axf_data_of(x) == axf_data_of(values));
    CHECK(axf_is_traced(axf_sum(values, AXF_WITH(.weights = x))));
    CHECK(!axf_is_traced(axf_detach(x)));
    CHECK(!axf_is_traced(axf_argmax(x, NULL)));
    CHECK(!axf_is_traced(axf_less(x, values, NULL)));
    CHECK(!axf_is_traced(axf_cast(x, AXF_INT32, NULL)));
}

TEST(a_detached_tensor_is_a_constant) {
    GRADIENT("[3]", axf_mul(x, axf_detach(x), NULL), "[3]");
}

TEST(a_second_backward_adds_until_the_gradient_is_cleared) {
    axf_tensor *x = axf_trace(T("[1,2]"));
    axf_tensor *unused = axf_trace(T("[1,2]"));
    axf_tensor *loss = sum_of_products(x, x);
    CHECK(axf_grad(x) == NULL);
    OK(axf_backward(loss));
    axf_tensor *first = axf_grad(x);
    OK(axf_backward(loss));
    HOLDS(axf_grad(x), "[4,8]");
    HOLDS(first, "[2,4]");
    CHECK(axf_grad(unused) == NULL && !axf_is_traced(first));
    OK(axf_clear_grad(x));
    CHECK(axf_grad(x) == NULL);
    OK(axf_backward_from(x, T("int8 [5,6]")));
    HOLDS(axf_grad(x), "[5,6]");
}

TEST(the_tape_outlives_the_handles) {
    axf_tensor *x = axf_trace(T("[1,2]"));
    axf_scope *scope = axf_scope_begin();
    axf_tensor *loss = axf_keep(sum_of_products(axf_mul(x, T("[3,4]"), NULL), x));
    axf_scope_end(scope);
    OK(axf_backward(loss));
    axf_free(loss);
    HOLDS(axf_grad(x), "[6,16]");
}

TEST(a_parameter_is_updated_through_its_detach) {
    axf_tensor *x = axf_trace(T("[4,8]"));
    for (int step = 0; step < 2; step++) {
        OK(axf_backward(sum_of_products(x, x)));
        OK(axf_accumulate(axf_detach(x), AXF_SUB, axf_grad(x), AXF_WITH(MAP(STEP(AXF_MUL, .a = S(0.25))))));
        OK(axf_clear_grad(x));
    }
    HOLDS(x, "[1,2]");
    FAILS(axf_accumulate(x, AXF_ADD, S(1), NULL), AXF_ERROR_GRADIENT, "write to its axf_detach");
    FAILS(axf_neg(T("[1]"), AXF_WITH(.out = axf_slice(x, 0, 0, 1, 1))), AXF_ERROR_GRADIENT, "axf_neg: out");
    HOLDS(x, "[1,2]");
}

TEST(a_saved_tensor_that_was_changed_fails_and_changes_no_gradient) {
    axf_tensor *x = axf_trace(T("[[1,2],[3,4]]"));
    axf_tensor *other = axf_trace(T("5"));
    axf_tensor *y = T("[[1,2],[3,4]]");
    axf_tensor *loss = axf_add(sum_of_products(x, y), other, NULL);
    OK(axf_backward(loss));
    OK(axf_accumulate(axf_transpose(y), AXF_ADD, S(1), NULL));
    FAILS(axf_backward(loss), AXF_ERROR_GRADIENT, "axf_backward: axf_mul needs a tensor of shape (2, 2)");
    HOLDS(axf_grad(x), "[[1,2],[3,4]]");
    HOLDS(axf_grad(other), "1");
}

static void check_needs(call_site where, const axf_tensor *result, axf_tensor *changed, const char *name) {
    axf_tensor *loss = axf_sum(result, NULL);
    check_ok(where, axf_backward(loss));
    check_ok(where, axf_status_of(axf_copy(axf_copy(changed, NULL), AXF_WITH(.out = changed))));
    check_failure(where, axf_backward(loss), AXF_ERROR_GRADIENT, name);
}

TEST(each_kind_of_saved_tensor_is_watched) {
    axf_tensor *values = T("[1,2]");
    axf_tensor *x = axf_trace(values);
    axf_tensor *mask = T("bool [1,0]");
    axf_tensor *other = T("[3,4]");
    check_needs(HERE, axf_exp(x, NULL), values, "axf_exp");
    check_needs(HERE, axf_max(x, NULL), values, "axf_max");
    check_needs(HERE, axf_prod(x, NULL), values, "axf_prod");
    check_needs(HERE, axf_cumprod(x, NULL), values, "axf_cumprod");
    check_needs(HERE, axf_std(x, NULL), values, "axf_std");
    check_needs(HERE, axf_softmax(x, NULL), values, "axf_softmax");
    check_needs(HERE, axf_vector_norm(x, 2, NULL), values, "axf_vector_norm");
    check_needs(HERE, axf_cumsum(x, AXF_WITH(.skip_nan = 1)), values, "axf_cumsum");
    check_needs(HERE, axf_mean(x, AXF_WITH(.where = mask)), mask, "axf_mean");
    check_needs(HERE, axf_mean(x, AXF_WITH(.weights = other)), other, "axf_mean");
    check_needs(HERE, axf_where(mask, x, other, NULL), mask, "axf_where");
    check_needs(HERE, axf_matmul(other, x, NULL), other, "axf_matmul");
}

TEST(a_change_that_no_rule_reads_is_harmless) {
    axf_tensor *x = axf_trace(T("[1,2]"));
    axf_tensor *y = T("[3,4]");
    axf_tensor *loss = axf_sum(axf_add(axf_mul(x, S(2), NULL), y, NULL), NULL);
    OK(axf_accumulate(y, AXF_COPY, S(0), NULL));
    OK(axf_accumulate(axf_detach(x), AXF_COPY, S(0), NULL));
    OK(axf_backward(loss));
    HOLDS(axf_grad(x), "[2,2]");
}

TEST(a_result_that_was_overwritten_through_another_handle_fails) {
    axf_tensor *x = axf_trace(T("[1,2]"));
    axf_tensor *doubled = axf_mul(x, S(2), NULL);
    OK(axf_accumulate(axf_slice(doubled, 0, 0, 1, 1), AXF_COPY, S(0), NULL));
    FAILS(axf_backward(axf_sum(doubled, NULL)), AXF_ERROR_GRADIENT, "axf_sum used a result of axf_mul");
    axf_tensor *loss = axf_sum(x, NULL);
    OK(axf_accumulate(axf_detach(loss), AXF_ADD, S(1), NULL));
    FAILS(axf_backward(loss), AXF_ERROR_GRADIENT, "the result of axf_sum was changed in place");
    CHECK(axf_grad(x) == NULL);
}

TEST(out_takes_its_results_place_on_the_tape) {
    axf_tensor *x = axf_trace(T("[1,2]"));
    axf_tensor *total = T("0");
    for (int round = 0; round < 3; round++)
        OK(axf_sum(x, AXF_WITH(.out = total, .accumulate = 1)));
    OK(axf_backward(total));
    HOLDS(axf_grad(x), "[3,3]");
    OK(axf_sum(T("[1]"), AXF_WITH(.out = total)));
    CHECK(!axf_is_traced(total));
}

static axf_tensor *row_of(const axf_tensor *matrix, int64_t row) {
    return axf_slice(matrix, 0, row, row + 1, 1);
}

TEST(an_untraced_handle_on_a_traced_result_is_no_silent_constant) {
    axf_tensor *x = axf_trace(T("[[1,2]]"));
    axf_tensor *base = T("[[0,0],[5,6]]");
    axf_tensor *earlier = axf_transpose(base);
    axf_tensor *written = axf_mul(x, S(3), AXF_WITH(.out = row_of(base, 0)));
    axf_device *apart = axf_device_open("ref_apart");
    const axf_tensor *missed[] = {base,
                                  axf_transpose(earlier),
                                  row_of(base, 0),
                                  axf_broadcast_to(base, AXF_SHAPE(3, 2, 2)),
                                  axf_to_device(axf_to_device(base, apart), device),
                                  axf_exp(base, NULL),
                                  axf_accumulate(T("[[0,0],[0,0]]"), AXF_ADD, base, NULL)};
    axf_device_close(apart);
    for (size_t at = 0; at < COUNT_OF(missed); at++) {
        set_context("handle %zu", at);
        FAILS(axf_backward(sum_of_products(missed[at], x)), AXF_ERROR_GRADIENT, "through another handle");
    }
    FAILS(axf_backward(axf_sum(base, NULL)), AXF_ERROR_GRADIENT,
          "axf_sum used an untraced tensor of shape (2, 2)");
    HOLDS(axf_sum(base, NULL), "20");
    CHECK(axf_grad(x) == NULL);
    OK(axf_backward(sum_of_products(written, x)));
    HOLDS(axf_grad(x), "[[6,12]]");

    FAILS(axf_backward(axf_sum(axf_accumulate(base, AXF_ADD, x, NULL), NULL)), AXF_ERROR_GRADIENT,
          "axf_accumulate used an untraced tensor");
}

TEST(what_a_traced_write_did_not_reach_stays_a_constant) {
    axf_tensor *x = axf_trace(T("[[1,2]]"));
    axf_tensor *base = T("[[0,0],[5,6]]");
    axf_tensor *detached = axf_detach(base);
    for (int round = 0; round < 2; round++) {
        OK(axf_copy(T("[[0,0],[5,6]]"), AXF_WITH(.out = base)));
        axf_tensor *first = axf_accumulate(row_of(base, 0), AXF_ADD, x, NULL);
        axf_tensor *loss = axf_add(sum_of_products(row_of(base, 1), x), sum_of_products(detached, x), NULL);
        OK(axf_backward(axf_add(loss, axf_sum(first, NULL), NULL)));
        HOLDS(axf_grad(x), "[[12,15]]");
        OK(axf_backward(axf_sum(axf_accumulate(row_of(base, 1), AXF_ADD, x, NULL), NULL)));
        OK(axf_clear_grad(x));
    }
}

TEST(so_does_what_was_overwritten_since_or_written_through_a_detach) {
    axf_tensor *x = axf_trace(T("[[1],[2]]"));
    axf_tensor *base = T("[[0,0],[0,0]]");
    axf_tensor *column = axf_slice(base, 1, 0, 1, 1);
    OK(axf_neg(x, AXF_WITH(.out = axf_slice(axf_detach(base), 1, 0, 1, 1))));
    CHECK(!axf_is_traced(axf_sum(base, NULL)));
    OK(axf_neg(x, AXF_WITH(.out = column)));
    CHECK(!axf_is_traced(axf_sum(axf_accumulate(column, AXF_COPY, S(4), NULL), NULL)));
    OK(axf_backward(sum_of_products(column, x)));
    HOLDS(axf_grad(x), "[[4],[4]]");
    OK(axf_accumulate(axf_grad(x), AXF_ADD, x, NULL));
    CHECK(!axf_is_traced(axf_sum(axf_grad(x), NULL)));
}

static void add(void *accumulator, const void *element, void *context) {
    (void)context;
    *(float *)accumulator += *(const float *)element;
}

TEST(what_has_no_gradient_is_refused) {
    axf_tensor *x = axf_trace(T("[1,2]"));
    FAILS(axf_backward(axf_fold(x, add, NULL, NULL)), AXF_ERROR_GRADIENT, "axf_fold has no gradient");
    FAILS(axf_backward(x), AXF_ERROR_SHAPE, "axf_backward: a loss has one element, not shape (2,)");
    FAILS(axf_backward(T("1")), AXF_ERROR_GRADIENT, "does not depend on a tensor from axf_trace");
    FAILS(axf_backward_from(x, T("[1]")), AXF_ERROR_SHAPE,
          "the gradient has shape (1,), and the result (2,)");
    FAILS(axf_trace(T("int32 1")), AXF_ERROR_DTYPE, "axf_trace: only floats have gradients, not int32");
    FAILS(axf_grad(axf_neg(x, NULL)), AXF_ERROR_GRADIENT, "axf_grad: the tensor of shape (2,) does not come");
    FAILS(axf_clear_grad(T("1")), AXF_ERROR_GRADIENT, "axf_clear_grad: ");
    CHECK(axf_grad(x) == NULL);
}

TEST(a_gradient_comes_back_from_another_device) {
    static const char *const others[] = {"cpu_ref", "ref_apart"};
    for (size_t at = 0; at < COUNT_OF(others); at++) {
        axf_device *other = axf_device_open(others[at]);
        axf_tensor *x = axf_trace(T("[1,2]"));
        axf_tensor *moved = axf_to_device(axf_flip(x, AXF_AXES(0)), other);
        axf_device_close(other);
        OK(axf_backward(
            axf_add(axf_to_device(sum_of_products(moved, moved), device), axf_sum(x, NULL), NULL)));
        HOLDS(axf_grad(x), "[3,5]");
        CHECK(axf_device_of(axf_grad(x)) == device);
    }
}

TEST_ONCE(a_write_through_another_wrap_of_the_same_memory_is_seen) {
    float values[] = {1, 2, 3, 4};
    axf_tensor *pooled = T("[1, 2]");
    axf_tensor *factors[] = {axf_wrap(device, AXF_FLOAT32, AXF_SHAPE(2), values, NULL), pooled};
    for (int at = 0; at < 2; at++) {
        axf_tensor *loss = axf_sum(axf_mul(axf_trace(T("[1, 1]")), factors[at], NULL), NULL);
        OK(axf_accumulate(axf_wrap(device, AXF_FLOAT32, AXF_SHAPE(2), values + 2, NULL), AXF_ADD, S(1),
                          NULL));
        OK(axf_backward(loss));
        float *second = (float *)axf_data_of(factors[at]) + 1;
        OK(axf_accumulate(axf_wrap(device, AXF_FLOAT32, AXF_SHAPE(1), second, NULL), AXF_ADD, S(1), NULL));
        FAILS(axf_backward(loss), AXF_ERROR_GRADIENT, "axf_mul");
    }
}

static int64_t random_below(uint64_t *state, int64_t bound) {
    *state = *state * 6364136223846793005 + 1442695040888963407;
    return (int64_t)(*state >> 33) % bound;
}

TEST_ONCE(a_write_reaches_just_the_wraps_that_it_overlaps) {
    enum { LENGTH = 400, WRAPS = 60 };
    static float values[LENGTH];
    struct {
        axf_tensor *wrap, *loss;
        int64_t start, end;
        bool is_changed;
    } saved[WRAPS] = {0};
    uint64_t state = 1;
    axf_tensor *x = axf_trace(T("1"));
    for (int turn = 0; turn < 2000; turn++) {
        set_context("turn %d", turn);
        int64_t length = 1 + random_below(&state, turn % 50 ? 8 : LENGTH / 2);
        int64_t start = random_below(&state, LENGTH - length);
        axf_tensor *wrap = axf_wrap(device, AXF_FLOAT32, AXF_SHAPE(length), values + start, NULL);
        if (turn % 3 == 0) {
            OK(axf_accumulate(wrap, AXF_ADD, S(1), NULL));
            for (int at = 0; at < WRAPS; at++)
                saved[at].is_changed |= saved[at].start < start + length && start < saved[at].end;
            continue;
        }
        int64_t at = random_below(&state, WRAPS);
        if (saved[at].loss)
            CHECK(axf_backward(saved[at].loss) == (saved[at].is_changed ? AXF_ERROR_GRADIENT : AXF_OK));
        /* Half of the time, a wrap that a write may have reached is saved again. */
        if (!saved[at].wrap || turn % 2) {
            axf_free(saved[at].wrap);
            saved[at].wrap = wrap;
            saved[at].start = start;
            saved[at].end = start + length;
        }
        axf_free(saved[at].loss);
        saved[at].loss = axf_sum(saved[at].wrap, AXF_WITH(.weights = x));
        saved[at].is_changed = false;
    }
}

static axf_tensor *random_view(axf_tensor *x, uint64_t *state) {
    axf_ints shape = axf_shape_of(x);
    int64_t axis = random_below(state, shape.count);
    int64_t length = shape.items[axis];
    int64_t rows = 1 + random_below(state, 4);
    switch (random_below(state, 6)) {
    case 0: return shape.count > 1 ? axf_transpose(x) : axf_reshape(x, shape);
    case 1: return axf_flip(x, AXF_AXES(axis));
    case 2:
    case 3: {
        axf_tensor *reshaped = axf_reshape(x, rows == 1 ? AXF_SHAPE(-1) : AXF_SHAPE(rows, -1));
        return axf_status_of(reshaped) == AXF_OK ? reshaped : axf_reshape(x, shape);
    }
    default: return axf_slice(x, axis, random_below(state, length + 1) / 2, length - rows / 3, 1 + rows / 4);
    }
}

enum { BASE_SIZE = 24, VIEWS = 8 };

/* A view, and beside it the plain rule: a full gradient, to which each use adds a full tensor. */
typedef struct modelled_view {
    axf_tensor *tensor;
    const int64_t *numbers; /* which element of the leaf each of its own is */
    int base;
    bool is_reached;
    float gradient[BASE_SIZE];
} modelled_view;

static void add_in_full(modelled_view *to, const int64_t *numbers, const float *values, int64_t count) {
    for (int64_t at = 0; at < axf_size_of(to->tensor); at++) {
        float value = 0;
        for (int64_t from = 0; from < count; from++)
            value = numbers[from] == to->numbers[at] ? values[from] : value;
        to->gradient[at] = to->is_reached ? to->gradient[at] + value : value;
    }
    to->is_reached = true;
}

TEST(views_of_views_give_the_bits_of_full_gradients_with_the_signs_of_zeros) {
    static const float choices[] = {-0.0F, -0.0F, -0.0F, -0.0F, 0.1F, -0.1F, 1e8F};
    for (uint64_t seed = 0; seed < (device_is_slow() ? 60 : 600); seed++) {
        set_context("seed %d", (int)seed);
        axf_scope *scope = axf_scope_begin();
        uint64_t state = seed;
        axf_tensor *leaf =
            axf_trace(axf_reshape(axf_arange(device, AXF_FLOAT32, 0, BASE_SIZE, 1), AXF_SHAPE(2, 3, 4)));
        modelled_view views[VIEWS];
        float factors[VIEWS][BASE_SIZE];
        int used[VIEWS];
        axf_tensor *loss = T("0");
        for (int at = 0; at < VIEWS; at++) {
            int base = at == 0 ? 0 : random_below(&state, 3) ? at - 1 : (int)random_below(&state, at);
            axf_tensor *made = at == 0 ? leaf : random_view(views[base].tensor, &state);
            views[at] =
                (modelled_view){.tensor = made, .numbers = elements_of(made, AXF_INT64), .base = base};
            used[at] = at == VIEWS - 1           ? at
                       : random_below(&state, 3) ? -1
                                                 : (int)random_below(&state, at + 1);
            if (used[at] < 0)
                continue;
            for (int element = 0; element < BASE_SIZE; element++)
                factors[at][element] = choices[random_below(&state, COUNT_OF(choices))];
            const axf_tensor *view = views[used[at]].tensor;
            axf_tensor *factor = axf_from_data(device, AXF_FLOAT32, axf_shape_of(view), factors[at]);
            loss = axf_add(loss, sum_of_products(view, factor), NULL);
        }
        for (int at = VIEWS - 1; at >= 0; at--) {
            modelled_view *view = &views[used[at] < 0 ? at : used[at]];
            if (used[at] >= 0)
                add_in_full(view, view->numbers, factors[at], axf_size_of(view->tensor));
            view = &views[at];
            if (at > 0 && view->is_reached)
                add_in_full(&views[view->base], view->numbers, view->gradient, axf_size_of(view->tensor));
        }
        OK(axf_backward(loss));
        SAME(axf_grad(leaf), axf_from_data(device, AXF_FLOAT32, axf_shape_of(leaf), views[0].gradient));
        axf_scope_end(scope);
    }
}
