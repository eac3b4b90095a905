/* repeat and tile. */
#include "arrays/nonzero.h"
#include "arrays/put.h"
#include "ops/indices.h"

#include <inttypes.h>

/* A copy that has each axis outer[axis] times over, and each place on it inner[axis] times in a row. */
static axf_tensor *repeated(call *self, const axf_tensor *x, axf_ints shape, const int64_t *outer,
                            const int64_t *inner) {
    int64_t result[AXF_MAX_RANK], from[3 * AXF_MAX_RANK], to[3 * AXF_MAX_RANK], rank = 0;
    for (int64_t axis = 0; axis < shape.count; axis++) {
        const int64_t lengths[] = {outer ? outer[axis] : 1, shape.items[axis], inner ? inner[axis] : 1};
        result[axis] = 1;
        for (int part = 0; part < 3; part++) {
            if (lengths[part] < 0 || __builtin_mul_overflow(result[axis], lengths[part], &result[axis]))
                call_refuse(self, AXF_ERROR_SHAPE,
                            "axis %" PRId64 " of shape %s cannot be repeated %" PRId64 " times", axis,
                            shape_text(shape).text, lengths[outer ? 0 : 2]);
            from[rank] = part == 1 ? lengths[part] : 1;
            to[rank] = lengths[part];
            rank += lengths[part] != 1;
        }
    }
    x = reshaped(self, x, (axf_ints){from, rank});
    return INNER(self, axf_reshape(axf_copy(axf_broadcast_to(x, (axf_ints){to, rank}), NULL),
                                   (axf_ints){result, shape.count}));
}

axf_tensor *axf_tile(const axf_tensor *x, axf_ints repetitions) {
    call self;
    call_begin_row(&self, ROW_OF(tile), NULL);
    if (!call_tensor(&self, x) || !call_check(&self, list_check("list of repetitions", repetitions)))
        return call_end(&self);
    const int64_t rank = x->shape.count > repetitions.count ? x->shape.count : repetitions.count;
    int64_t shape[AXF_MAX_RANK], counts[AXF_MAX_RANK];
    for (int64_t back = 1; back <= rank; back++) {
        shape[rank - back] = back <= x->shape.count ? x->shape.items[x->shape.count - back] : 1;
        counts[rank - back] = back <= repetitions.count ? repetitions.items[repetitions.count - back] : 1;
    }
    self.result = repeated(&self, x, (axf_ints){shape, rank}, counts, NULL);
    return call_end(&self);
}

/* The place that each element of the result comes from. Its run, among those that are not empty, is the number of
 * ends before it. */
static const axf_tensor *sources_of(call *self, const axf_tensor *counts) {
    const axf_tensor *ends = INNER(self, axf_cumsum(counts, NULL));
    /* No count is negative, so the first sum to wrap is. */
    if (read_integer(self, INNER(self, axf_min(ends, NULL))) < 0)
        call_refuse(self, AXF_ERROR_SHAPE, "the sum of the repeats overflows");
    const int64_t total = read_integer(self, sliced(self, ends, 0, -1, INT64_MAX));
    if (!call_ok(self) || !call_check(self, shape_check(AXF_SHAPE(total), sizeof(int64_t))))
        return ends;
    const axf_tensor *is_end = marked(self, ends, total + 1);
    const axf_tensor *runs =
        INNER(self, axf_cumsum(axf_slice(is_end, 0, 1, INT64_MAX, 1), AXF_WITH(.exclusive = 1)));
    return gathered(self, nonzero_places(self, counts), runs, 0);
}

axf_tensor *axf_repeat(const axf_tensor *x, const axf_tensor *repeats, const axf_options *options) {
    call self;
    call_begin_row(&self, ROW_OF(repeat), options);
    if (call_tensor(&self, x) && !names_axes(&self))
        x = flattened(&self, x);
    const int64_t axis = inner_axis(&self, x, 0);
    if (call_operand(&self, repeats))
        repeats = as_tensor(&self, repeats, AXF_INT64);
    if (!inner_integers(&self, "repeats", repeats))
        return call_end(&self);
    const int64_t given = shape_size(repeats->shape);
    if (repeats->shape.count > 1 || (given != 1 && given != x->shape.items[axis]))
        call_refuse(&self, AXF_ERROR_SHAPE, "repeats of shape %s do not fit axis %" PRId64 " of shape %s",
                    shape_text(repeats->shape).text, axis, shape_text(x->shape).text);
    const axf_tensor *counts = INNER(&self, axf_cast(repeats, AXF_INT64, NULL));
    const int64_t fewest = given == 0 ? 0 : read_integer(&self, INNER(&self, axf_min(counts, NULL)));
    if (fewest < 0)
        call_refuse(&self, AXF_ERROR_ARGUMENT, "an element cannot be repeated %s%" PRIu64 " times",
                    dtype_is_signed(repeats->dtype) ? "-" : "",
                    dtype_is_signed(repeats->dtype) ? -(uint64_t)fewest : (uint64_t)fewest);
    int64_t inner[AXF_MAX_RANK];
    for (int64_t each = 0; each < x->shape.count; each++)
        inner[each] = each == axis ? fewest : 1;
    self.result = given > 1 ? gathered(&self, x, sources_of(&self, counts), axis)
                            : repeated(&self, x, x->shape, NULL, inner);
    return call_end(&self);
}
