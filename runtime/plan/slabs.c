#include "plan/slabs.h"

#include "backend/device.h"
#include "backend/host.h"
#include "core/error.h"

#include <stdatomic.h>
#include <stdlib.h>

/* Shorter runs of memory would cost more in prefetching than the cache gives back. */
enum { SHORTEST_RUN_BYTES = 4096 };

/* A slab is no smaller than this part of what the device asks for, as each costs a task for each pass. */
enum { SMALLEST_SHARE = 8 };

typedef struct slabs {
    const job *term;
    slab_passes *passes;
    const void *data;
    int64_t count, bytes_each;
    int cut_count;
    int cut_axes[AXF_MAX_TASK_RANK]; /* outermost first; all but the last are taken one index at a time */
    window first;
} slabs;

/* The bytes between neighbours along an axis: in x, or in a result of elements if they are fewer there. */
static int64_t step_along(const job *term, int axis) {
    const axf_tensor *x = term->x.tensor, *out = term->out.tensor;
    const int64_t step = llabs(x->strides[axis]) * dtype_bytes(x->dtype);
    if (!out || term->out.along != ALL_AXES || out->shape.count != x->shape.count)
        return step;
    const int64_t in_out = llabs(out->strides[axis]) * dtype_bytes(out->dtype);
    return in_out < step ? in_out : step;
}

/* An axis that is all one short run is left whole. */
static int widest_axis(const job *term, axis_set candidates) {
    const axf_ints shape = term->x.tensor->shape;
    int widest = -1;
    for (int axis = 0; axis < shape.count; axis++) {
        const int64_t step = step_along(term, axis);
        if (has_axis(candidates, axis) && shape.items[axis] > 1 &&
            (step == 0 || step * shape.items[axis] > SHORTEST_RUN_BYTES) &&
            (widest < 0 || step > step_along(term, widest)))
            widest = axis;
    }
    return widest;
}

static int64_t pieces_along(const slabs *each, int axis) {
    return (each->term->shape.items[axis] + each->first.length[axis] - 1) / each->first.length[axis];
}

/* The size of slabs that give each thread as many, or 0 for none. */
static int64_t even_limit(const axf_device *device, int64_t bytes) {
    const axf_context *context = &device->context;
    int64_t limit = (int64_t)device->traits.slab_bytes;
    if (limit == 0 || bytes < limit / SMALLEST_SHARE * 2 || !context->plugin->count_threads)
        return limit;
    int64_t threads = context->plugin->count_threads(context);
    threads = threads > 1 ? threads : 1;
    int64_t count = ((bytes - 1) / limit / threads + 1) * threads;
    return bytes / count < limit / SMALLEST_SHARE ? limit / SMALLEST_SHARE : (bytes - 1) / count + 1;
}

/* False where the whole term is the one slab. */
static bool cut(slabs *each) {
    const job *term = each->term;
    const axf_tensor *x = term->x.tensor;
    int64_t bytes = shape_size(term->shape) * dtype_bytes(x->dtype);
    int64_t limit = even_limit(term->device, bytes);
    if (limit == 0 || bytes <= limit)
        return false;

    for (int64_t axis = 0; axis < term->shape.count; axis++) {
        each->first.start[axis] = 0;
        each->first.length[axis] = term->shape.items[axis];
    }
    each->cut_count = 0;
    int last = -1;
    for (axis_set uncut = ~term->group; bytes > limit; uncut &= ~((axis_set)1 << last)) {
        int axis = widest_axis(term, uncut);
        if (axis < 0)
            break;
        bytes /= term->shape.items[axis];
        each->cut_axes[each->cut_count++] = last = axis;
        each->first.length[axis] = 1;
        if (step_along(term, axis) > 0 && step_along(term, axis) < SHORTEST_RUN_BYTES)
            break;
    }
    if (last < 0)
        return false;
    int64_t step = step_along(term, last);
    /* A little over the limit is better than a sliver left over. */
    int64_t length = limit > bytes ? (limit + (bytes < limit / SMALLEST_SHARE ? bytes - 1 : 0)) / bytes : 1;
    if (step > 0 && length * step < SHORTEST_RUN_BYTES)
        length = (SHORTEST_RUN_BYTES + step - 1) / step;
    each->first.length[last] = length < term->shape.items[last] ? length : term->shape.items[last];
    each->bytes_each = bytes * each->first.length[last];
    each->count = 1;
    for (int at = 0; at < each->cut_count; at++)
        each->count *= pieces_along(each, each->cut_axes[at]);
    return each->count > 1;
}

static void place(window *box, const slabs *each, int64_t number) {
    for (int at = each->cut_count - 1; at >= 0; at--) {
        int axis = each->cut_axes[at];
        box->start[axis] = number % pieces_along(each, axis) * each->first.length[axis];
        int64_t rest = each->term->shape.items[axis] - box->start[axis];
        box->length[axis] = rest < each->first.length[axis] ? rest : each->first.length[axis];
        number /= pieces_along(each, axis);
    }
}

static axf_status run_slabs(const void *data, int64_t begin, int64_t end) {
    const slabs *each = data;
    window box = each->first;
    job term;
    job_copy(&term, each->term);
    term.window = &box;
    axf_status status = AXF_OK;
    for (int64_t number = begin; number < end && status == AXF_OK; number++) {
        place(&box, each, number);
        status = each->passes(&term, each->data);
    }
    return status;
}

axf_status slabs_run(const job *term, slab_passes *passes, const void *data) {
    slabs each;
    each.term = term;
    each.passes = passes;
    each.data = data;
    if (!cut(&each))
        return passes(term, data);
    return slabs_share(term->device, each.count, each.bytes_each, run_slabs, &each);
}

typedef struct sharing {
    slab_items *items;
    const void *data;
    _Atomic axf_status status;
    saved_error error; /* a message stays on the thread that failed */
} sharing;

static void run_items(void *data, int64_t begin, int64_t end) {
    sharing *shared = data;
    if (shared->status != AXF_OK)
        return;
    axf_status status = shared->items(shared->data, begin, end);
    axf_status so_far = AXF_OK;
    if (status != AXF_OK && atomic_compare_exchange_strong(&shared->status, &so_far, status))
        error_save(&shared->error);
}

axf_status slabs_share(axf_device *device, int64_t count, int64_t bytes_each, slab_items *items,
                       const void *data) {
    const axf_context *context = &device->context;
    if (count < 2 || !context->plugin->share)
        return items(data, 0, count);
    sharing shared;
    shared.items = items;
    shared.data = data;
    atomic_init(&shared.status, AXF_OK);
    axf_status status = context->plugin->share(context, count, (uint64_t)bytes_each, run_items, &shared);
    if (shared.status == AXF_OK)
        return host_check(device->name, status);
    error_restore(&shared.error);
    return shared.status;
}
