#include "partial/states.h"

#include <inttypes.h>
#include <math.h>

static void shape_of_states(dimensions *shape, const form *own, const range *box, int64_t depth) {
    dimensions lengths;
    box_shape(&lengths, own, box);
    shape->count = depth > 0;
    shape->items[0] = depth;
    for (int64_t axis = 0; axis < own->rank; axis++)
        if (!has_axis(own->group, axis))
            shape->items[shape->count++] = lengths.items[axis];
}

axf_tensor *states_new(call *self, const form *own, const range *box, axf_dtype state, int64_t depth) {
    dimensions shape;
    shape_of_states(&shape, own, box, depth);
    return axf_keep(call_new(self, state, list_of(&shape)));
}

axf_tensor *states_view(call *self, const form *own, const axf_tensor *states, int64_t depth,
                        const range *held, const range *wanted) {
    if (!call_ok(self))
        return &tensor_out_of_memory;
    dimensions shape;
    int64_t strides[AXF_MAX_TASK_RANK];
    int64_t shift = 0;
    shape_of_states(&shape, own, held, depth);
    strides_row_major(strides, list_of(&shape), ALL_AXES);
    for (int64_t axis = 0, at = depth > 0; axis < own->rank; axis++)
        if (!has_axis(own->group, axis))
            shift += (wanted[axis].start - held[axis].start) * strides[at++];
    shape_of_states(&shape, own, wanted, depth);
    return call_take(self, tensor_view(states, shift, list_of(&shape), strides));
}

axf_tensor *states_slice(call *self, const axf_tensor *states, int64_t first, int64_t count) {
    if (!call_ok(self))
        return &tensor_out_of_memory;
    dimensions shape;
    dimensions_set(&shape, states->shape);
    shape.items[0] = count;
    return call_take(self, tensor_view(states, first * states->strides[0], list_of(&shape), states->strides));
}

/* A state that is more than a number becomes a last axis of uint32, which every plugin can copy. */
static const axf_tensor *as_numbers(call *self, const axf_tensor *states) {
    if (!call_ok(self) || states->dtype < AXF_STATE_PAIR)
        return states;
    int64_t words = dtype_bytes(states->dtype) / dtype_bytes(AXF_UINT32);
    int64_t strides[AXF_MAX_TASK_RANK];
    dimensions shape;
    dimensions_set(&shape, states->shape);
    for (int64_t axis = 0; axis < shape.count; axis++)
        strides[axis] = states->strides[axis] * words;
    strides[shape.count] = 1;
    shape.items[shape.count++] = words;
    return call_take(self, tensor_new(states->device, states->storage, states->offset, AXF_UINT32,
                                      list_of(&shape), strides));
}

static bool begin_move(call *self, job *work, const axf_tensor *to, const axf_tensor *from) {
    to = as_numbers(self, to);
    from = as_numbers(self, from);
    if (!call_ok(self))
        return false;
    job_begin(work, self->device, to->shape, axf_working_type(to->dtype), from_tensor(from, ALL_AXES));
    work->out = from_tensor(to, ALL_AXES);
    return true;
}

void states_copy(call *self, const axf_tensor *to, const axf_tensor *from) {
    job work;
    if (begin_move(self, &work, to, from))
        call_run(self, &work);
}

void states_gather(call *self, const axf_tensor *to, const axf_tensor *from, const axf_tensor *indices) {
    job work;
    if (!begin_move(self, &work, to, from))
        return;
    work.kernel = AXF_KERNEL_GATHER;
    work.group = 1;
    work.index = from_tensor(indices, work.group);
    work.extent = from->shape.items[0];
    call_run(self, &work);
}

void states_merge_by(job *work, const channel *by) {
    work->work_type = by->work_type;
    job_reduce(work, by->fold);
    work->order = by->order;
    work->flags = by->flags;
    if (fold_is_extreme(by->fold))
        work->identity = by->identity;
}

void states_merge(call *self, const channel *by, const axf_tensor *to, const axf_tensor *from) {
    if (!call_ok(self))
        return;
    job work;
    job_begin(&work, self->device, from->shape, 0, from_tensor(from, ALL_AXES));
    states_merge_by(&work, by);
    work.group = 1;
    call_run_into(self, from_tensor(to, ~work.group), &work);
}

/* That of a product whose exponent is not 0. */
static void check_significand(call *self, axf_dtype work_type, const char *pair) {
    axf_value value;
    memcpy(&value, pair, sizeof value);
    const double significand = axf_to_f64(work_type, value);
    if (!(fabs(significand) >= 0.5 && fabs(significand) < 1))
        call_refuse(self, AXF_ERROR_FORMAT, "a state holds the significand %g", significand);
}

void states_check_numbers(call *self, const form *own, const char *bytes, int64_t states, axf_dtype state,
                          int64_t start, int64_t count) {
    enum { EXPONENT_REACH = 1100 };
    bool is_count = state == AXF_INT64 && form_row(own)->described.result == AXF_RESULT_FLOAT;
    bool is_index = state == AXF_STATE_PAIR && axf_fold_finds_index(form_method(own)->fold);
    if (!is_count && state != AXF_STATE_PAIR)
        return;
    int64_t low = is_count ? 0 : is_index ? start : -EXPONENT_REACH * count;
    int64_t high = is_count ? count : is_index ? start + count - 1 : EXPONENT_REACH * count;
    for (int64_t at = 1, number = 0; at <= states; at++) {
        memcpy(&number, bytes + at * dtype_bytes(state) - sizeof number, sizeof number);
        if ((number < low || number > high) && !(is_index && number == -1))
            call_refuse(self, AXF_ERROR_FORMAT, "a state holds the number %" PRId64, number);
        if (!is_count && !is_index && number != 0)
            check_significand(self, own->work_type, bytes + (at - 1) * dtype_bytes(state));
    }
}
