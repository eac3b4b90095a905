#include "ops/indices.h"

#include "backend/bounds.h"
#include "backend/memory.h"
#include "plan/slabs.h"

#include <inttypes.h>

axf_dtype index_dtype(int64_t highest) {
    return highest <= UINT8_MAX    ? AXF_UINT8
           : highest <= UINT16_MAX ? AXF_UINT16
           : highest <= UINT32_MAX ? AXF_UINT32
                                   : AXF_UINT64;
}

int64_t read_integer(call *self, const axf_tensor *one) {
    int64_t value = 0;
    if (call_ok(self))
        call_check(self, memory_read(one->device, &value, one->storage->memory, one->offset, sizeof value));
    return value;
}

/* Of each index + shift. As a uint64, a negative one is beyond every length. */
static uint64_t highest_of(call *self, const axf_tensor *indices, int64_t shift) {
    job work;
    job_begin(&work, self->device, indices->shape, AXF_UINT64, from_tensor(indices, ALL_AXES));
    if (shift)
        job_step1(&work, AXF_ADD, from_integer(shift));
    work.group = every_axis(indices->shape.count);
    job_reduce(&work, AXF_FOLD_MAX);
    return (uint64_t)read_integer(self, call_compute(self, &work, AXF_UINT64).tensor);
}

/* The snapshot has lost the bad value, so it is looked for in the caller's indices. */
static void refuse_index(call *self, const axf_tensor *indices, int64_t length, int64_t shift) {
    const uint64_t highest = highest_of(self, indices, shift), index = highest - (uint64_t)shift;
    const bool negative = dtype_is_signed(indices->dtype) && index > INT64_MAX;
    if (highest >= (uint64_t)length + (uint64_t)shift)
        call_refuse(self, AXF_ERROR_INDEX, "index %s%" PRIu64 " is out of range for length %" PRId64,
                    negative ? "-" : "", negative ? -index : index, length);
    else
        call_refuse(self, AXF_ERROR_INDEX,
                    "an index was out of range for length %" PRId64 ", and changed during the call", length);
}

/* Without the repeats of a broadcast. */
static const axf_tensor *distinct_part(call *self, const axf_tensor *indices) {
    for (int64_t axis = 0; axis < indices->shape.count && call_ok(self); axis++)
        if (indices->strides[axis] == 0 && indices->shape.items[axis] > 1)
            indices = call_take(self, axf_slice(indices, axis, 0, 1, 1));
    return indices;
}

/* Every bad index becomes `length`, so the snapshot can be narrow, and is quick to check. Where all are
 * known to be in range, the host need not wait for that. */
const axf_tensor *checked_indices(call *self, const axf_tensor *given, int64_t length, bool from_end) {
    if (!call_ok(self) || shape_size(given->shape) == 0)
        return given;
    const axf_tensor *distinct = distinct_part(self, given);
    if (!call_ok(self))
        return given;
    const bool is_known = bound_is_within(bound_of(given), length);
    const unsigned long version = given->storage->version;
    const int64_t shift = from_end && !is_known && dtype_is_signed(given->dtype) ? length : 0;
    job clamping;
    job_begin(&clamping, self->device, distinct->shape, AXF_UINT64, from_tensor(distinct, ALL_AXES));
    if (shift) {
        /* Of i and i + length, the lower as a uint64 is the one in range, if either is. */
        job_step1(&clamping, AXF_ADD, from_integer(shift));
        job_step1(&clamping, AXF_MIN, from_fork(0));
    }
    job_step1(&clamping, AXF_MIN, from_integer(is_known ? length - 1 : length));
    const axf_tensor *snapshot = call_compute(self, &clamping, index_dtype(length)).tensor;
    if (call_ok(self) && !is_known) {
        const uint64_t highest = highest_of(self, snapshot, 0);
        if (highest >= (uint64_t)length)
            refuse_index(self, distinct, length, shift);
        else if (call_ok(self) && !shift)
            bound_note(distinct, highest + 1, version);
    }
    return distinct == given || !call_ok(self) ? snapshot
                                               : call_take(self, axf_broadcast_to(snapshot, given->shape));
}

/* ---- In pieces ----------------------------------------------------------------------------------------- */

enum { PIECE = 1 << 15, FEWEST_PIECES = 8 };

typedef struct pieces {
    const job *work;
    atomic_bool *has_bad_index;
} pieces;

static const axf_tensor *borrow_piece(axf_tensor *view, const axf_tensor *whole, int64_t first,
                                      axf_ints shape) {
    return tensor_borrow(view, whole, whole->dtype, first * whole->strides[0] * dtype_bytes(whole->dtype),
                         shape, whole->strides);
}

/* `room` holds a piece's snapshot, and `highest` one uint64. */
static axf_status gather_piece(const pieces *all, int64_t first, const axf_tensor *room,
                               const axf_tensor *highest) {
    const job *whole = all->work;
    const int64_t left = whole->shape.items[0] - first, count = left < PIECE ? left : PIECE;
    const axf_ints shape = {&count, 1};
    axf_tensor views[3];
    const source snapshot = from_tensor(borrow_piece(&views[0], room, 0, shape), ALL_AXES);
    job work;
    job_begin(&work, whole->device, shape, AXF_UINT64,
              from_tensor(borrow_piece(&views[1], whole->index.tensor, first, shape), ALL_AXES));
    job_step1(&work, AXF_MIN, from_integer(whole->extent));
    work.out = snapshot;
    axf_status status = job_run(&work);

    job_begin(&work, whole->device, shape, AXF_UINT64, snapshot);
    work.group = every_axis(1);
    job_reduce(&work, AXF_FOLD_MAX);
    work.out = from_tensor(highest, ~work.group);
    uint64_t value = 0;
    status = status == AXF_OK ? job_run(&work) : status;
    if (status == AXF_OK)
        status = memory_read(whole->device, &value, highest->storage->memory, highest->offset, sizeof value);
    if (value >= (uint64_t)whole->extent)
        *all->has_bad_index = true;
    if (status != AXF_OK || *all->has_bad_index)
        return status;

    job_copy(&work, whole);
    work.shape = shape;
    work.index.tensor = snapshot.tensor;
    work.out.tensor = borrow_piece(&views[2], whole->out.tensor, first, shape);
    return job_run(&work);
}

static axf_status gather_pieces(const void *data, int64_t begin, int64_t end) {
    const pieces *all = data;
    axf_device *device = all->work->device;
    axf_tensor *room = memory_new_tensor(device, index_dtype(all->work->extent), AXF_SHAPE(PIECE));
    axf_tensor *highest = memory_new_tensor(device, AXF_UINT64, AXF_SCALAR_SHAPE);
    axf_status status = axf_status_of(axf_status_of(room) == AXF_OK ? highest : room);
    for (int64_t number = begin; number < end && status == AXF_OK && !*all->has_bad_index; number++)
        status = gather_piece(all, number * PIECE, room, highest);
    axf_free(room);
    axf_free(highest);
    return status;
}

bool gathers_in_pieces(const call *self, const job *work) {
    return call_ok(self) && work->shape.count == 1 && work->shape.items[0] >= FEWEST_PIECES * PIECE &&
           work->index.tensor->strides[0] != 0 && self->device->traits.slab_bytes > 0 && !self->traced &&
           !self->is_complex && !self->options.out;
}

void gather_in_pieces(call *self, const job *work) {
    atomic_bool has_bad_index = false;
    if (call_ok(self))
        call_check(self, slabs_share(self->device, (work->shape.items[0] - 1) / PIECE + 1,
                                     PIECE * (int64_t)sizeof(int64_t), gather_pieces,
                                     &(pieces){work, &has_bad_index}));
    if (has_bad_index && call_ok(self))
        refuse_index(self, work->index.tensor, work->extent, 0);
}
