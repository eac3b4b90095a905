#include "support/rows.h"

#include "support/literal.h"

enum { MOST_LITERALS = 16, GUARD_VALUE = 77 };

typedef enum form { OUTSIDE, NEW_TENSOR, INTO_OUT, ON_VIEWS } form;

static struct row {
    call_site where;
    const char *expected;
    form form;
    axf_scope *scope;
    axf_tensor *out;
    axf_tensor *around_out;
    size_t literal_count;
    const char *texts[MOST_LITERALS];
    axf_tensor *literals[MOST_LITERALS];
} row;

static axf_tensor *guards(axf_dtype dtype, axf_ints shape) {
    return axf_full(device, dtype, shape, GUARD_VALUE);
}

static axf_tensor *view_between_guards(axf_dtype dtype, axf_ints shape, axf_tensor **whole) {
    int64_t lengths[AXF_MAX_RANK];
    int64_t reversed[AXF_MAX_RANK];
    for (int64_t axis = 0; axis < shape.count; axis++) {
        reversed[axis] = shape.count - 1 - axis;
        lengths[axis] = 2 * shape.items[reversed[axis]] + 1;
    }
    *whole = guards(dtype, (axf_ints){lengths, shape.count});
    axf_tensor *view = axf_permute(*whole, (axf_ints){reversed, shape.count});
    for (int64_t axis = 0; axis < shape.count; axis++)
        view = axf_slice(view, axis, -2, 0, -2);
    return view;
}

axf_tensor *scrambled(const axf_tensor *x) {
    axf_tensor *whole = NULL;
    return axf_copy(x, AXF_WITH(.out = view_between_guards(axf_dtype_of(x), axf_shape_of(x), &whole)));
}

axf_tensor *T(const char *text) {
    axf_tensor *tensor = row.form == ON_VIEWS ? scrambled(literal_tensor(text)) : literal_tensor(text);
    if (row.form != OUTSIDE && row.literal_count < MOST_LITERALS) {
        row.texts[row.literal_count] = text;
        row.literals[row.literal_count++] = tensor;
    }
    return tensor;
}

void row_begin(call_site where, const char *expected) {
    row = (struct row){.where = where, .expected = expected};
}

bool row_next(void) {
    axf_scope_end(row.scope);
    /* A row that has no `out` would only repeat itself in the second form. */
    form next = row.form == ON_VIEWS                      ? OUTSIDE
                : row.form == NEW_TENSOR && !row.expected ? ON_VIEWS
                                                          : row.form + 1;
    row_begin(row.where, row.expected);
    row.form = next;
    row.scope = next == OUTSIDE ? NULL : axf_scope_begin();
    return next != OUTSIDE;
}

axf_tensor *row_out(void) {
    if (row.form <= NEW_TENSOR || !row.expected)
        return NULL;
    literal expected = literal_parse(row.expected);
    row.out = row.form == INTO_OUT
                  ? guards(expected.dtype, literal_shape(&expected))
                  : view_between_guards(expected.dtype, literal_shape(&expected), &row.around_out);
    return row.out;
}

static void name_the_form(bool right) {
    static const char *const names[] = {
        [NEW_TENSOR] = "to a new tensor", [INTO_OUT] = "into out", [ON_VIEWS] = "on views"};
    if (!right)
        complain(row.where, "that was %s", names[row.form]);
}

void row_check_result(const axf_tensor *result) {
    bool right = check_holds(row.where, result, row.expected) &&
                 (!row.out || check_holds(row.where, row.out, row.expected));
    if (right && row.around_out) {
        axf_dtype dtype = axf_dtype_of(row.out);
        axf_copy(guards(dtype, axf_shape_of(row.out)), AXF_WITH(.out = row.out));
        right = check_same(row.where, row.around_out, guards(dtype, axf_shape_of(row.around_out)));
    }
    name_the_form(right);
}

void row_check_refusal(axf_status actual, axf_status expected, const char *words) {
    bool right = check_failure(row.where, actual, expected, words);
    for (size_t at = 0; right && at < row.literal_count; at++)
        right = check_same(row.where, row.literals[at], literal_tensor(row.texts[at]));
    name_the_form(right);
}

void row_check_gradient(const axf_tensor *x, const axf_tensor *result, const char *expected) {
    axf_tensor *ones = axf_ones(axf_device_of(result), AXF_FLOAT32, axf_shape_of(result));
    name_the_form(check_ok(row.where, axf_backward_from(result, ones)) &&
                  check_holds(row.where, axf_grad(x), expected));
}
