/* All values take each step of the search together, as a gather and a comparison. No step branches, and the cache misses
 * of different values overlap. */
#include "arrays/search.h"

#include "backend/device.h"
#include "backend/versions.h"
#include "ops/indices.h"

/* On the host, so many values at a time keep their temporaries in the cache through all steps. */
enum { HOST_BLOCK = 1 << 15 };

typedef struct search {
    const axf_tensor *sorted, *sorter;
    axf_side side;
    const axf_tensor *values, *places; /* of the block in hand */
} search;

/* Whether each probe comes before its value. NaN is above every number, and ties with NaN. */
static source comes_before(call *self, const search *state, const axf_tensor *probes) {
    const source values = from_tensor(state->values, ALL_AXES);
    const axf_dtype type = axf_working_type(dtype_promote(state->sorted->dtype, state->values->dtype));
    const bool is_left = state->side == AXF_SIDE_LEFT;
    job work;
    job_begin(&work, self->device, state->values->shape, type, from_tensor(probes, ALL_AXES));
    if (!axf_is_float(type)) {
        job_step1(&work, is_left ? AXF_LT : AXF_LE, values);
        return call_compute(self, &work, AXF_BOOL);
    }
    job_step1(&work, is_left ? AXF_GE : AXF_LE, values);
    job_step1(&work, AXF_COPY, is_left ? from_fork(0) : values);
    job_step0(&work, AXF_ISNAN);
    job_step1(&work, AXF_LOGICAL_OR, from_fork(1));
    if (is_left)
        job_step0(&work, AXF_LOGICAL_NOT);
    return call_compute(self, &work, AXF_BOOL);
}

/* Each place moves on by `stride` if the element stride - 1 after it comes before its value. */
static void advance(call *self, const search *state, int64_t stride) {
    axf_scope *scope = axf_scope_begin();
    const axf_tensor *ahead =
        sliced(self, state->sorter ? state->sorter : state->sorted, 0, stride - 1, INT64_MAX);
    const axf_tensor *probes = gathered(self, ahead, state->places, 0);
    if (state->sorter)
        probes = gathered(self, state->sorted, probes, 0);
    job work;
    job_begin(&work, self->device, state->places->shape, AXF_INT64, comes_before(self, state, probes));
    job_step1(&work, AXF_MUL, from_integer(stride));
    job_step1(&work, AXF_ADD, from_tensor(state->places, ALL_AXES));
    call_run_into(self, from_tensor(state->places, ALL_AXES), &work);
    axf_scope_end(scope);
}

axf_tensor *searched(call *self, const axf_tensor *sorted, const axf_tensor *values, axf_side side,
                     const axf_tensor *sorter) {
    axf_tensor *places = INNER(self, axf_zeros(self->device, AXF_INT64, values->shape));
    search state = {INNER(self, axf_detach(sorted)), sorter, side};
    const int64_t count = axf_size_of(places), length = axf_size_of(sorted);
    const int64_t block = device_is_host(self->device) ? HOST_BLOCK : count;
    for (int64_t done = 0; done < count && length > 0 && call_ok(self); done += block) {
        state.values = sliced(self, values, 0, done, done + block);
        state.places = sliced(self, places, 0, done, done + block);
        /* The answer is from the place to `left` after it. */
        for (int64_t left = length; left > 1 && call_ok(self); left -= left / 2)
            advance(self, &state, left / 2);
        if (call_ok(self))
            advance(self, &state, 1);
    }
    if (call_ok(self))
        versions_note_write(places->storage);
    return places;
}

axf_tensor *axf_searchsorted(const axf_tensor *sorted, const axf_tensor *values, axf_side side,
                             const axf_tensor *sorter) {
    call self;
    call_begin_row(&self, ROW_OF(searchsorted), NULL);
    if (!call_tensor(&self, sorted) || !call_operand(&self, values) ||
        (sorter && !inner_integers(&self, "the sorter", sorter)))
        return call_end(&self);
    if (side != AXF_SIDE_LEFT && side != AXF_SIDE_RIGHT)
        call_refuse(&self, AXF_ERROR_ARGUMENT, "side %d is neither left nor right", side);
    if (sorted->shape.count != 1)
        call_refuse(&self, AXF_ERROR_SHAPE, "it searches a vector, not shape %s",
                    shape_text(sorted->shape).text);
    if (sorter && !shape_equal(sorter->shape, sorted->shape))
        call_refuse(&self, AXF_ERROR_SHAPE, "the sorter has shape %s, and what it sorts %s",
                    shape_text(sorter->shape).text, shape_text(sorted->shape).text);
    if (sorter)
        sorter = checked_indices(&self, sorter, shape_size(sorted->shape), false);
    const axf_tensor *listed = flattened(&self, as_tensor(&self, values, sorted->dtype));
    self.result = reshaped(&self, searched(&self, sorted, listed, side, sorter), values->shape);
    return call_end(&self);
}
