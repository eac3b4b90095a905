/* All values take each step of the search together, as a gather and a comparison. No step branches, and the cache misses
 * of different values overlap. */
#include "arrays/search.h"

#include "backend/device.h"
#include "backend/versions.h"
#include "ops/indices.h"

/* On the host, so many values at a time keep their temporaries in the cache through all steps. */
enum { HOST_BLOCK = 1 << 15 };

/* For few values the cost is the number of jobs, so each step makes more probes. */
enum { FEW_VALUES = 16, FAN_OUT = 32 };

typedef struct search {
    const axf_tensor *sorted, *sorter;
    axf_side side;
    const axf_tensor *values, *places; /* of the block in hand */
} search;

/* Begins the job of whether each element at `indices` of the tail from `start` comes before its value. They have a row
 * for each value. NaN is above every number, and ties with NaN. */
static void begin_probing(call *self, job *work, const search *state, int64_t start,
                          const axf_tensor *indices) {
    const axf_tensor *tail = sliced(self, state->sorter ? state->sorter : state->sorted, 0, start, INT64_MAX);
    const axf_tensor *probes = gathered(self, tail, flattened(self, indices), 0);
    if (state->sorter)
        probes = gathered(self, state->sorted, probes, 0);
    const source values = from_tensor(state->values, 1);
    const axf_dtype type = axf_working_type(dtype_promote(state->sorted->dtype, state->values->dtype));
    const bool is_left = state->side == AXF_SIDE_LEFT;
    job_begin(work, self->device, indices->shape, type,
              from_tensor(reshaped(self, probes, indices->shape), ALL_AXES));
    if (!axf_is_float(type)) {
        job_step1(work, is_left ? AXF_LT : AXF_LE, values);
        return;
    }
    job_step1(work, is_left ? AXF_GE : AXF_LE, values);
    job_step1(work, AXF_COPY, is_left ? from_fork(0) : values);
    job_step0(work, AXF_ISNAN);
    job_step1(work, AXF_LOGICAL_OR, from_fork(1));
    if (is_left)
        job_step0(work, AXF_LOGICAL_NOT);
}

static void begin_moving(const call *self, job *work, const search *state, source strides_passed,
                         int64_t stride) {
    job_begin(work, self->device, state->places->shape, AXF_INT64, strides_passed);
    job_step1(work, AXF_MUL, from_integer(stride));
    job_step1(work, AXF_ADD, from_tensor(state->places, ALL_AXES));
    work->out = from_tensor(state->places, ALL_AXES);
}

/* The answer is from the place to `left` after it. */
static void search_by_halves(call *self, const search *state, int64_t length) {
    for (int64_t left = length, stride = 0; left > 0 && call_ok(self); left -= stride) {
        axf_scope *scope = axf_scope_begin();
        stride = left > 1 ? left / 2 : 1;
        job work;
        begin_probing(self, &work, state, stride - 1, state->places);
        begin_moving(self, &work, state, call_compute(self, &work, AXF_BOOL), stride);
        call_run(self, &work);
        axf_scope_end(scope);
    }
}

/* Each step finds one digit of the answer in base FAN_OUT. A probe past the end reads the last element instead. */
static void search_by_digits(call *self, const search *state, int64_t length) {
    const int64_t shape[] = {axf_size_of(state->values), FAN_OUT - 1};
    int64_t stride = 1;
    while (stride <= length / FAN_OUT)
        stride *= FAN_OUT;
    for (; stride > 0 && call_ok(self); stride /= FAN_OUT) {
        job work;
        job_begin(&work, self->device, (axf_ints){shape, 2}, AXF_UINT64, from_position(2));
        job_step1(&work, AXF_MUL, from_integer(stride));
        job_step1(&work, AXF_ADD, from_tensor(state->places, 1));
        job_step1(&work, AXF_MIN, from_integer(length - stride));
        begin_probing(self, &work, state, stride - 1, call_compute(self, &work, AXF_INT64).tensor);
        job_reduce(&work, AXF_FOLD_COUNT);
        work.group = 2;
        begin_moving(self, &work, state, from_tensor(call_compute(self, &work, AXF_INT64).tensor, ALL_AXES),
                     stride);
        job_step1(&work, AXF_MIN, from_integer(length));
        call_run(self, &work);
    }
}

axf_tensor *searched(call *self, const axf_tensor *sorted, const axf_tensor *values, axf_side side,
                     const axf_tensor *sorter) {
    axf_tensor *places = INNER(self, axf_zeros(self->device, AXF_INT64, values->shape));
    search state = {INNER(self, axf_detach(sorted)), sorter, side};
    const int64_t count = axf_size_of(places), length = axf_size_of(sorted);
    const int64_t block = device_is_host(self->device) ? HOST_BLOCK : count;
    const bool is_few = count <= FEW_VALUES && length <= INT64_MAX / (2 * FAN_OUT);
    for (int64_t done = 0; done < count && length > 0 && call_ok(self); done += block) {
        state.values = sliced(self, values, 0, done, done + block);
        state.places = sliced(self, places, 0, done, done + block);
        (is_few ? search_by_digits : search_by_halves)(self, &state, length);
    }
    if (call_ok(self))
        versions_note_write(places->storage);
    return places;
}

/* For uint64 beside signed integers. A value that would wrap goes before or after all the sorted ones. */
static axf_tensor *searched_across_signs(call *self, const axf_tensor *sorted, const axf_tensor *values,
                                         axf_side side, const axf_tensor *sorter) {
    const bool is_signed = dtype_is_signed(sorted->dtype);
    const axf_tensor *wrapped = INNER(self, axf_cast(values, is_signed ? AXF_INT64 : AXF_UINT64, NULL));
    const axf_tensor *places = searched(self, sorted, wrapped, side, sorter);
    return INNER(self, axf_where(axf_less(is_signed ? wrapped : values, axf_scalar_int(0), NULL),
                                 axf_scalar_int(is_signed ? axf_size_of(sorted) : 0), places, NULL));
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
    const bool crosses_signs = call_ok(&self) && integers_promote_to_float(sorted->dtype, listed->dtype);
    const axf_tensor *places =
        (crosses_signs ? searched_across_signs : searched)(&self, sorted, listed, side, sorter);
    self.result = reshaped(&self, places, values->shape);
    return call_end(&self);
}
