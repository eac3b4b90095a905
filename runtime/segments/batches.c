#include "segments/batches.h"

#include "backend/device.h"
#include "plan/slabs.h"

#include <stdlib.h>

enum {
    /* A batch's calls take about as long as reading this. */
    BATCH_COST_BYTES = 16 << 10,
    /* A window cuts rows no shorter, so that they stay worth prefetching. */
    SHORTEST_RUN_BYTES = 4096,
    /* A batch of so many slabs has all the threads to itself. */
    SLABS_IN_LARGE = 16
};

/* Where `is_even`, member j of its slot i is row start + i·slot_step + j·member_step. */
typedef struct selection {
    slot_range slots;
    bool is_even;
    int64_t start, slot_step, member_step;
} selection;

typedef struct batching {
    const operands *whole;
    const arrangement *arranged;
    const axf_tensor *members;
    batch_visitor *visit;
    const void *data;
    int64_t slab_bytes;
    int64_t cut_axis, cut_length, windows;
    int64_t row_bytes, window_bytes; /* of one member */
    selection *shared;
    int64_t shared_count;
} batching;

static selection select_slots(const arrangement *arranged, slot_range slots) {
    if (!arranged->members || slots.length == 0)
        return (selection){slots, true, slots.length ? slots.first_member : 0, slots.length, 1};
    const int64_t *members = arranged->members + slots.first_member;
    selection made = {slots, true, members[0], slots.count > 1 ? members[slots.length] - members[0] : 0,
                      slots.length > 1 ? members[1] - members[0] : 0};
    for (int64_t slot = 0; slot < slots.count && made.is_even; slot++)
        for (int64_t at = 0; at < slots.length && made.is_even; at++)
            made.is_even = *members++ == made.start + slot * made.slot_step + at * made.member_step;
    return made;
}

const axf_tensor *batch_window(call *self, const batch *each, const axf_tensor *whole) {
    if (!call_ok(self) || each->cut_axis < 0 || whole->shape.items[each->cut_axis] == 1)
        return whole;
    return part_along(self, whole, each->cut_axis, each->cut_start, each->cut_length);
}

axf_tensor *batch_slots(call *self, const batch *each, const axf_tensor *whole) {
    return part_along(self, batch_window(self, each, whole), each->given.axis - 1, each->slots.first,
                      each->slots.count);
}

static const axf_tensor *members_of(call *self, const batching *own, const batch *each, selection chosen,
                                    const axf_tensor *whole) {
    const int64_t axis = own->whole->axis;
    const slot_range slots = chosen.slots;
    const axf_tensor *part = batch_window(self, each, whole);
    const bool varies = whole->shape.items[axis] > 1 && whole->strides[axis] != 0;
    if (varies && !chosen.is_even) {
        part = take_along(self, part, axis,
                          part_along(self, own->members, 0, slots.first_member, slots.count * slots.length),
                          NULL);
        chosen = (selection){.slot_step = slots.length, .member_step = 1};
    }
    if (!call_ok(self))
        return part;
    const int64_t stride = varies ? part->strides[axis] : 0;
    dimensions shape, strides;
    shape_with_split(&shape, part->shape, axis, slots.count, slots.length);
    shape_with_split(&strides, axf_strides_of(part), axis, chosen.slot_step * stride,
                     chosen.member_step * stride);
    return call_take(self, tensor_view(part, chosen.start * stride, list_of(&shape), strides.items));
}

/* With a window of -1 it is not cut. */
static axf_status run_batch(const batching *own, const selection *chosen, int64_t window_number) {
    batch each = {*own->whole, chosen->slots, window_number < 0 ? -1 : own->cut_axis,
                  window_number * own->cut_length, own->cut_length};
    if (each.cut_axis >= 0 && window_number == own->windows - 1)
        each.cut_length = each.given.x->shape.items[each.cut_axis] - each.cut_start;
    each.given.axis++;
    call self;
    call_begin(&self, NULL, NULL, 0);
    self.device = each.given.x->device;
    for (int number = 0; number < operands_count(&each.given); number++) {
        const axf_tensor **tensor = operands_tensor(&each.given, number);
        if (tensor)
            *tensor = members_of(&self, own, &each, *chosen, *tensor);
    }
    if (call_ok(&self))
        own->visit(&self, &each, own->data);
    return call_end_status(&self);
}

/* Window by window: where members lie side by side, the next batch finds them in the cache. */
static axf_status run_shared(const void *data, int64_t begin, int64_t end) {
    const batching *own = data;
    axf_status status = AXF_OK;
    for (int64_t item = begin; item < end && status == AXF_OK; item++)
        status = run_batch(own, &own->shared[item % own->shared_count], item / own->shared_count);
    return status;
}

static int64_t at_least_one(int64_t number) {
    return number > 1 ? number : 1;
}

/* The length of the segment that the average row is in. */
static int64_t usual_length(const arrangement *arranged) {
    double sum = 0;
    for (const slot_range *range = arranged->ranges; range < arranged->ranges + arranged->range_count;
         range++)
        sum += (double)range->count * (double)range->length * (double)range->length;
    return at_least_one((int64_t)(sum / (double)at_least_one(arranged->rows)));
}

/* Cuts the outermost other axis, so that the usual segment is a slab. If the segmented axis lies inside that one, and its
 * rows are short, a window of all the segments is a slab. */
static void choose_window(batching *own) {
    const axf_tensor *x = own->whole->x;
    const int64_t axis = own->whole->axis, element = dtype_bytes(x->dtype);
    int64_t cut = -1;
    for (int64_t other = 0; other < x->shape.count; other++)
        if (other != axis && x->shape.items[other] > 1 &&
            (cut < 0 || llabs(x->strides[other]) > llabs(x->strides[cut])))
            cut = other;
    if (cut < 0 || own->slab_bytes == 0)
        return;
    const int64_t whole = x->shape.items[cut], each = own->row_bytes / whole;
    const bool is_inside = llabs(x->strides[axis]) < llabs(x->strides[cut]);
    const bool shares_pages = is_inside && llabs(x->strides[axis]) * element < SHORTEST_RUN_BYTES;
    int64_t length = own->slab_bytes / each /
                     at_least_one(shares_pages ? own->arranged->rows : usual_length(own->arranged));
    /* Many lengths make many batches of each window, and none should be tiny. */
    const int64_t worth_a_batch =
        BATCH_COST_BYTES * own->arranged->range_count / each / at_least_one(own->arranged->rows);
    const int64_t shortest = is_inside ? worth_a_batch : SHORTEST_RUN_BYTES / each;
    length = at_least_one(length > shortest ? length : shortest);
    own->cut_axis = cut;
    own->windows = (whole - 1) / length + 1;
    own->cut_length = (whole - 1) / own->windows + 1;
    own->windows = (whole - 1) / own->cut_length + 1;
    own->window_bytes = own->cut_length * each;
}

static int64_t slots_in_batch(const batching *own, const slot_range *range) {
    return own->slab_bytes ? at_least_one(own->slab_bytes / own->window_bytes / at_least_one(range->length))
                           : range->count;
}

static bool is_large(const batching *own, const slot_range *slots, int64_t member_bytes) {
    return slots->count * at_least_one(slots->length) > SLABS_IN_LARGE * own->slab_bytes / member_bytes;
}

/* Runs the large batches of a range, and lists the others. A plain call cuts a large view better itself. */
static void divide_range(call *self, batching *own, const slot_range *range) {
    const selection all = select_slots(own->arranged, *range);
    if (all.is_even && is_large(own, range, own->row_bytes)) {
        call_check(self, run_batch(own, &all, -1));
        return;
    }
    const int64_t most = slots_in_batch(own, range);
    for (int64_t done = 0; done < range->count && call_ok(self); done += most) {
        const slot_range slots = {range->first + done,
                                  range->count - done < most ? range->count - done : most, range->length,
                                  range->first_member + done * range->length};
        const selection chosen = select_slots(own->arranged, slots);
        if (!is_large(own, &slots, own->window_bytes))
            own->shared[own->shared_count++] = chosen;
        else
            for (int64_t number = 0; number < own->windows && call_ok(self); number++)
                call_check(self, run_batch(own, &chosen, number));
    }
}

static int64_t row_bytes_of(const operands *whole) {
    return shape_size_along(whole->x->shape, ~((axis_set)1 << whole->axis)) * dtype_bytes(whole->x->dtype);
}

int64_t batches_most_ranges(const operands *whole) {
    return 1 + row_bytes_of(whole) * whole->x->shape.items[whole->axis] / BATCH_COST_BYTES / 4;
}

void batches_run(call *self, const operands *whole, const arrangement *arranged, batch_visitor *visit,
                 const void *data) {
    if (!call_ok(self) || row_bytes_of(whole) == 0)
        return;
    batching own = {whole, arranged, .visit = visit, .data = data, .cut_axis = -1, .windows = 1};
    own.slab_bytes = (int64_t)self->device->traits.slab_bytes;
    own.row_bytes = own.window_bytes = row_bytes_of(whole);
    own.members = arranged->members ? list_on_device(self, arranged->members, arranged->rows) : NULL;
    choose_window(&own);

    const slot_range *end = arranged->ranges + arranged->range_count;
    int64_t most = 0, rows = 0;
    for (const slot_range *range = arranged->ranges; range < end; range++)
        most += (range->count - 1) / slots_in_batch(&own, range) + 1;
    own.shared = list_new(self, most, sizeof *own.shared);
    for (const slot_range *range = arranged->ranges; own.shared && range < end && call_ok(self); range++)
        divide_range(self, &own, range);
    for (int64_t at = 0; at < own.shared_count; at++)
        rows += own.shared[at].slots.count * at_least_one(own.shared[at].slots.length);
    if (call_ok(self) && own.shared_count > 0)
        call_check(self, slabs_share(self->device, own.shared_count * own.windows,
                                     rows / own.shared_count * own.window_bytes, run_shared, &own));
    list_free(own.shared);
}
