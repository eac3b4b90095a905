/* A stable sort, and then the first element of each run of equal ones. */
#include "arrays/nonzero.h"
#include "arrays/put.h"
#include "composed/several.h"

/* Complex numbers go by their real parts, and then by their imaginary ones. */
static const axf_tensor *order_of(call *self, const axf_tensor *x) {
    if (!axf_is_complex(x->dtype))
        return INNER(self, axf_argsort(x, 0, NULL));
    const axf_tensor *minor = INNER(self, axf_argsort(axf_imag(x), 0, NULL));
    const axf_tensor *reals = gathered(self, INNER(self, axf_real(x)), minor, 0);
    return gathered(self, minor, INNER(self, axf_argsort(reals, 0, NULL)), 0);
}

/* Whether each element of a sorted vector starts a run. */
static const axf_tensor *starts_of_runs(call *self, const axf_tensor *sorted) {
    const axf_tensor *starts = INNER(self, axf_ones(self->device, AXF_BOOL, sorted->shape));
    axf_tensor *later = sliced(self, starts, 0, 1, INT64_MAX);
    (void)INNER(self, axf_not_equal(axf_slice(sorted, 0, 1, INT64_MAX, 1), axf_slice(sorted, 0, 0, -1, 1),
                                    AXF_WITH(.out = later)));
    return starts;
}

/* Each element's run, back in the place that the element came from. */
static axf_tensor *inverse_of(call *self, const axf_tensor *starts, const axf_tensor *order, axf_ints shape) {
    axf_tensor *runs = INNER(self, axf_cumsum(starts, NULL));
    (void)INNER(self, axf_accumulate(runs, AXF_SUB, axf_scalar_int(1), NULL));
    const axf_tensor *inverse = INNER(self, axf_zeros(self->device, AXF_INT64, starts->shape));
    selection chosen;
    if (select_on_axis(self, &chosen, inverse, order, 0))
        put_selected(self, &chosen, runs);
    return reshaped(self, inverse, shape);
}

static axf_tensor *unique(const char *name, const axf_tensor *x, axf_tensor **indices, axf_tensor **inverse,
                          axf_tensor **counts) {
    call self;
    call_begin(&self, name, NULL, TAKES_COMPLEX);
    x = call_tensor(&self, x) ? x : &tensor_out_of_memory;
    const axf_tensor *listed = flattened(&self, x);
    const axf_tensor *order = indices || inverse || axf_is_complex(x->dtype) ? order_of(&self, listed) : NULL;
    const axf_tensor *sorted =
        order ? gathered(&self, listed, order, 0) : INNER(&self, axf_sort(listed, 0, NULL));
    const axf_tensor *starts = starts_of_runs(&self, sorted), *firsts = nonzero_places(&self, starts);
    self.result = gathered(&self, sorted, firsts, 0);

    axf_tensor *results[4], **wanted[4];
    int64_t count = 1;
    if (indices) {
        results[count] = gathered(&self, order, firsts, 0);
        wanted[count++] = indices;
    }
    if (inverse) {
        results[count] = inverse_of(&self, starts, order, x->shape);
        wanted[count++] = inverse;
    }
    if (counts) {
        const int64_t size = axf_size_of(x);
        results[count] =
            INNER(&self, axf_diff(firsts, 1, NULL,
                                  axf_from_data(self.device, AXF_INT64, AXF_SCALAR_SHAPE, &size), NULL));
        wanted[count++] = counts;
    }
    call_end_several(&self, results, count);
    for (int64_t at = 1; at < count; at++)
        *wanted[at] = results[at];
    return results[0];
}

axf_tensor *axf_unique_values(const axf_tensor *x) {
    return unique(__func__, x, NULL, NULL, NULL);
}

axf_tensor *axf_unique_all(const axf_tensor *x, axf_tensor **indices, axf_tensor **inverse_indices,
                           axf_tensor **counts) {
    return unique(__func__, x, indices, inverse_indices, counts);
}
