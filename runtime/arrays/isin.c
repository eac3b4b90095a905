/* Membership: by comparing all pairs, by a table, or by a binary search, whichever the sizes and values favour. */
#include "arrays/put.h"
#include "arrays/search.h"
#include "ops/indices.h"

enum {
    FEW_TO_COMPARE = 8,
    /* A table may have this many bytes for each element of the two tensors. */
    TABLE_BYTES_EACH = 8
};

/* These take two vectors, whose promotion `dtype` holds both, and give a bool for each element of x. */

static axf_tensor *by_pairs(call *self, const axf_tensor *x, const axf_tensor *members, axf_dtype dtype) {
    const int64_t shape[] = {axf_size_of(x), axf_size_of(members)};
    job work;
    job_begin(&work, self->device, (axf_ints){shape, 2}, axf_working_type(dtype), from_tensor(x, 1));
    job_step1(&work, AXF_EQ, from_tensor(members, 2));
    job_reduce(&work, AXF_FOLD_COUNT);
    work.group = 2;
    return (axf_tensor *)call_compute(self, &work, AXF_BOOL).tensor;
}

/* A pass for each member, as groups of a few elements reduce slowly. */
static axf_tensor *by_passes(call *self, const axf_tensor *x, const axf_tensor *members, axf_dtype dtype) {
    axf_tensor *found = INNER(self, axf_zeros(self->device, AXF_BOOL, x->shape));
    for (int64_t at = 0; at < axf_size_of(members); at++) {
        job work;
        job_begin(&work, self->device, x->shape, axf_working_type(dtype), from_tensor(x, ALL_AXES));
        job_step1(&work, AXF_EQ, from_tensor(sliced(self, members, 0, at, at + 1), ALL_AXES));
        if (at > 0)
            job_step1(&work, AXF_LOGICAL_OR, from_tensor(found, ALL_AXES));
        call_run_into(self, from_tensor(found, ALL_AXES), &work);
    }
    return found;
}

static int64_t extreme_of(call *self, const axf_tensor *x, int32_t fold) {
    job work;
    begin_on_integers(self, &work, x);
    job_reduce(&work, fold);
    work.group = 1;
    return read_integer(self, call_compute(self, &work, AXF_INT64).tensor);
}

/* Places in a table whose last one stands for every integer outside it. */
static const axf_tensor *table_places(call *self, const axf_tensor *x, int64_t lowest, int64_t last) {
    job work;
    job_begin(&work, self->device, x->shape, AXF_UINT64, from_tensor(x, ALL_AXES));
    job_step1(&work, AXF_SUB, from_value(AXF_UINT64, axf_value_u64((uint64_t)lowest)));
    job_step1(&work, AXF_MIN, from_integer(last));
    return call_compute(self, &work, index_dtype(last)).tensor;
}

/* NULL if the members are too far apart. */
static axf_tensor *by_table(call *self, const axf_tensor *x, const axf_tensor *members) {
    const int64_t lowest = extreme_of(self, members, AXF_FOLD_MIN);
    const uint64_t range = (uint64_t)extreme_of(self, members, AXF_FOLD_MAX) - (uint64_t)lowest;
    if (range / TABLE_BYTES_EACH >= (uint64_t)axf_size_of(x) + (uint64_t)axf_size_of(members) ||
        range > INT64_MAX / 2)
        return NULL;
    const int64_t last = (int64_t)range + 1;
    const axf_tensor *table = marked(self, table_places(self, members, lowest, last), last + 1);
    return gathered(self, table, table_places(self, x, lowest, last), 0);
}

/* The last member needs no search: what goes after all the others can equal only it. */
static axf_tensor *by_search(call *self, const axf_tensor *x, const axf_tensor *members) {
    const axf_tensor *sorted = INNER(self, axf_sort(members, 0, NULL));
    const axf_tensor *places = searched(self, sliced(self, sorted, 0, 0, -1), x, AXF_SIDE_LEFT, NULL);
    const axf_tensor *nearest = gathered(self, sorted, places, 0);
    return INNER(self, axf_equal(x, nearest, NULL));
}

static axf_tensor *found_in(call *self, const axf_tensor *x, const axf_tensor *members);

/* Complex numbers have no order to search by, but their numbers among the distinct values do. */
static axf_tensor *by_numbers(call *self, const axf_tensor *x, const axf_tensor *members) {
    axf_tensor *numbers = &tensor_out_of_memory;
    (void)INNER(self, axf_unique_all(axf_concat(AXF_TENSORS(x, members), NULL), NULL, &numbers, NULL));
    return found_in(self, sliced(self, numbers, 0, 0, axf_size_of(x)),
                    sliced(self, numbers, 0, axf_size_of(x), INT64_MAX));
}

/* No dtype holds both uint64 and negative numbers. They are equal where their bits are, and the highest is clear. */
static axf_tensor *by_bits(call *self, const axf_tensor *x, const axf_tensor *members) {
    x = INNER(self, axf_cast(x, AXF_INT64, NULL));
    const axf_tensor *found = found_in(self, x, INNER(self, axf_cast(members, AXF_INT64, NULL)));
    return INNER(self, axf_logical_and(found, axf_greater_equal(x, axf_scalar_int(0), NULL), NULL));
}

static axf_tensor *found_in(call *self, const axf_tensor *x, const axf_tensor *members) {
    if (!call_ok(self))
        return &tensor_out_of_memory;
    const axf_dtype dtype = dtype_promote(x->dtype, members->dtype);
    if (axf_is_complex(dtype))
        return by_numbers(self, x, members);
    if (integers_promote_to_float(x->dtype, members->dtype))
        return by_bits(self, x, members);
    if (axf_size_of(x) <= FEW_TO_COMPARE)
        return by_pairs(self, x, members, dtype);
    if (axf_size_of(members) <= FEW_TO_COMPARE)
        return by_passes(self, x, members, dtype);
    axf_tensor *found = axf_is_float(dtype) ? NULL : by_table(self, x, members);
    return found ? found : by_search(self, x, members);
}

axf_tensor *axf_isin(const axf_tensor *x, const axf_tensor *members, int invert) {
    call self;
    call_begin_row(&self, ROW_OF(isin), NULL);
    if (call_operand(&self, x) && call_operand(&self, members) && tensor_is_scalar(x))
        call_tensor(&self, members);
    if (!call_ok(&self))
        return call_end(&self);
    const axf_tensor *elements = as_tensor(&self, x, members->dtype);
    members = as_tensor(&self, members, x->dtype);
    elements = flattened(&self, INNER(&self, axf_detach(elements)));
    const axf_tensor *found = found_in(&self, elements, flattened(&self, INNER(&self, axf_detach(members))));
    if (invert)
        found = INNER(&self, axf_logical_not(found, NULL));
    self.result = reshaped(&self, found, x->shape);
    return call_end(&self);
}
