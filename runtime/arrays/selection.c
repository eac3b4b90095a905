#include "arrays/selection.h"

#include "arrays/nonzero.h"
#include "ops/indices.h"

#include <inttypes.h>

/* The keys are applied from left to right. */
typedef struct reading {
    const axf_tensor *x;
    const axf_tensor *part; /* x, sliced so far */
    int64_t axis;           /* x's next */
    dimensions shape;       /* of the view so far */
    axis_set indexed;       /* its axes that arrays index */
} reading;

static bool is_mask(const axf_key *key) {
    return key->kind == AXF_KEY_ARRAY && key->array->dtype == AXF_BOOL;
}

/* Checks what needs no axis, and returns how many axes no key takes. */
static int64_t spare_axes(call *self, const axf_tensor *x, axf_keys keys) {
    int64_t taken = 0, ellipses = 0;
    if (keys.count < 0 || (keys.count > 0 && !keys.items)) {
        call_refuse(self, AXF_ERROR_ARGUMENT, "there is no list of %" PRId64 " keys", keys.count);
        return 0;
    }
    for (int64_t at = 0; at < keys.count && call_ok(self); at++) {
        const axf_key *key = &keys.items[at];
        if (key->kind < AXF_KEY_INTEGER || key->kind > AXF_KEY_ARRAY)
            call_refuse(self, AXF_ERROR_ARGUMENT, "key %" PRId64 " is of the unknown kind %d", at, key->kind);
        else if (key->reserved)
            call_refuse(self, AXF_ERROR_ARGUMENT, "key %" PRId64 " has %d in `reserved`, which must be 0", at,
                        key->reserved);
        else if (key->kind == AXF_KEY_ARRAY && call_tensor(self, key->array) && !is_mask(key) &&
                 !dtype_is_integer(key->array->dtype))
            call_refuse(self, AXF_ERROR_INDEX, "an array of indices has integers or bools, not %s",
                        axf_dtype_name(key->array->dtype));
        ellipses += key->kind == AXF_KEY_ELLIPSIS;
        if (call_ok(self) && key->kind != AXF_KEY_ELLIPSIS && key->kind != AXF_KEY_NEW_AXIS)
            taken += is_mask(key) ? key->array->shape.count : 1;
    }
    if (ellipses > 1)
        call_refuse(self, AXF_ERROR_INDEX, "an index can have only one Ellipsis");
    if (taken > x->shape.count)
        call_refuse(self, AXF_ERROR_INDEX, "%" PRId64 " indices are too many for shape %s", taken,
                    shape_text(x->shape).text);
    return x->shape.count - taken;
}

static bool add_axis(call *self, reading *read, int64_t length) {
    if (read->shape.count == AXF_MAX_RANK)
        return call_refuse(self, AXF_ERROR_SHAPE, "the keys make more than %d axes", AXF_MAX_RANK);
    read->shape.items[read->shape.count++] = length;
    return call_ok(self);
}

static void keep_axes(call *self, reading *read, int64_t count) {
    while (count-- > 0 && call_ok(self))
        add_axis(self, read, read->part->shape.items[read->axis++]);
}

static void add_indexed_axis(call *self, reading *read, selection *chosen, int64_t length,
                             const axf_tensor *indices) {
    if (!add_axis(self, read, length))
        return;
    read->indexed |= (axis_set)1 << (read->shape.count - 1);
    chosen->indices[chosen->count++] = indices;
    if (!shape_broadcast_with(&chosen->picks, indices->shape))
        call_refuse(self, AXF_ERROR_INDEX, "indices of shapes %s and %s do not broadcast",
                    shape_text(list_of(&chosen->picks)).text, shape_text(indices->shape).text);
}

static void apply_integer(call *self, reading *read, int64_t place) {
    const int64_t length = read->x->shape.items[read->axis];
    if (place < -length || place >= length) {
        call_refuse(self, AXF_ERROR_INDEX,
                    "index %" PRId64 " is out of range for axis %" PRId64 " of shape %s", place, read->axis,
                    shape_text(read->x->shape).text);
        return;
    }
    place += place < 0 ? length : 0;
    read->part = sliced(self, read->part, read->axis++, place, place + 1);
}

static void apply_slice(call *self, reading *read, const axf_key *key) {
    if (key->step != 1 || (key->start != 0 && key->start != INT64_MIN) || key->stop != INT64_MAX)
        read->part = INNER(self, axf_slice(read->part, read->axis, key->start, key->stop, key->step));
    keep_axes(self, read, 1);
}

/* Its axes become one where the strides allow, and then its places need no division. */
static void apply_mask(call *self, reading *read, selection *chosen, const axf_tensor *mask) {
    const axf_ints covered = {read->x->shape.items + read->axis, mask->shape.count};
    /* As in NumPy, a length of 0 fits any axis. */
    for (int64_t axis = 0; axis < covered.count; axis++)
        if (mask->shape.items[axis] != covered.items[axis] && mask->shape.items[axis] != 0)
            call_refuse(self, AXF_ERROR_INDEX, "a mask of shape %s does not fit shape %s from axis %" PRId64,
                        shape_text(mask->shape).text, shape_text(read->x->shape).text, read->axis);
    const axf_tensor *places = nonzero_places(self, mask);
    int64_t stride = 0;
    if (strides_reshape(&stride, AXF_SHAPE(shape_size(covered)), covered, read->x->strides + read->axis)) {
        add_indexed_axis(self, read, chosen, shape_size(covered), places);
    } else {
        const axf_tensor *indices = unravelled(self, places, covered);
        for (int64_t axis = 0; axis < covered.count; axis++)
            add_indexed_axis(self, read, chosen, covered.items[axis], row_of(self, indices, axis));
    }
    read->axis += covered.count;
}

static void apply_array(call *self, reading *read, selection *chosen, const axf_tensor *indices) {
    const int64_t length = read->x->shape.items[read->axis++];
    add_indexed_axis(self, read, chosen, length, checked_indices(self, indices, length, true));
}

static bool find_shape(call *self, selection *chosen) {
    return call_ok(self) && shape_splice(self, &chosen->shape, chosen->view->shape, chosen->first,
                                         chosen->count, list_of(&chosen->picks));
}

bool select_by_keys(call *self, selection *chosen, const axf_tensor *x, axf_keys keys) {
    if (!call_tensor(self, x))
        return false;
    const int64_t spare = spare_axes(self, x, keys);
    reading read = {.x = x, .part = x};
    chosen->first = chosen->count = chosen->picks.count = 0;
    /* Beside arrays, integers count as arrays of rank 0. `runs` is how many times such keys begin. */
    int64_t runs = 0;
    bool was_in_run = false;
    for (int64_t at = 0; at < keys.count && call_ok(self); at++) {
        const axf_key *key = &keys.items[at];
        const bool is_in_run = key->kind == AXF_KEY_INTEGER || key->kind == AXF_KEY_ARRAY;
        if (is_in_run && !was_in_run)
            chosen->first = runs++ == 0 ? read.shape.count : 0;
        was_in_run = is_in_run;
        if (key->kind == AXF_KEY_INTEGER)
            apply_integer(self, &read, key->start);
        else if (key->kind == AXF_KEY_SLICE)
            apply_slice(self, &read, key);
        else if (key->kind == AXF_KEY_NEW_AXIS)
            add_axis(self, &read, 1);
        else if (key->kind == AXF_KEY_ELLIPSIS)
            keep_axes(self, &read, spare);
        else if (is_mask(key))
            apply_mask(self, &read, chosen, key->array);
        else
            apply_array(self, &read, chosen, key->array);
    }
    keep_axes(self, &read, x->shape.count - read.axis);
    chosen->view = INNER(self, axf_reshape(read.part, list_of(&read.shape)));
    if (chosen->count > 0 && runs > 1)
        chosen->view = grouped(self, chosen->view, read.indexed, 0);
    return find_shape(self, chosen);
}

bool select_on_axis(call *self, selection *chosen, const axf_tensor *x, const axf_tensor *indices,
                    int64_t axis) {
    if (!call_ok(self))
        return false;
    chosen->view = (axf_tensor *)x;
    chosen->first = axis;
    chosen->count = 1;
    chosen->indices[0] = indices;
    dimensions_set(&chosen->picks, indices->shape);
    return find_shape(self, chosen);
}

static axf_ints indexed_shape(const selection *chosen) {
    return (axf_ints){chosen->view->shape.items + chosen->first, chosen->count};
}

/* base + Σ index·weight for each pick, as a vector. */
static const axf_tensor *weighted_sums(call *self, const selection *chosen, const int64_t *weights,
                                       int64_t base) {
    const axf_tensor *sums = call_new(self, AXF_INT64, list_of(&chosen->picks));
    for (int64_t at = 0; at < chosen->count; at++) {
        job work;
        job_begin(&work, self->device, sums->shape, AXF_INT64, from_tensor(chosen->indices[at], ALL_AXES));
        job_step1(&work, AXF_MUL, from_integer(weights[at]));
        job_step1(&work, AXF_ADD, at == 0 ? from_integer(base) : from_tensor(sums, ALL_AXES));
        call_run_into(self, from_tensor(sums, ALL_AXES), &work);
    }
    return flattened(self, sums);
}

const axf_tensor *selection_numbers(call *self, const selection *chosen) {
    if (chosen->count == 1)
        return flattened(self, chosen->indices[0]);
    int64_t weights[AXF_MAX_TASK_RANK];
    strides_row_major(weights, indexed_shape(chosen), ALL_AXES);
    return weighted_sums(self, chosen, weights, 0);
}

const axf_tensor *selection_on_one_axis(call *self, const selection *chosen, const axf_tensor **places) {
    const axf_tensor *view = chosen->view;
    const axf_ints indexed = indexed_shape(chosen);
    const int64_t *own_strides = view->strides + chosen->first;
    int64_t stride = 0;
    dimensions shape, strides;
    if (view->trace || shape_size(view->shape) == 0 ||
        strides_reshape(&stride, AXF_SHAPE(shape_size(indexed)), indexed, own_strides)) {
        *places = selection_numbers(self, chosen);
        shape_splice(self, &shape, view->shape, chosen->first, chosen->count, AXF_SHAPE(shape_size(indexed)));
        return reshaped(self, view, list_of(&shape));
    }
    /* The axis is all the memory from the lowest indexed element to the highest. */
    int64_t lowest = 0, highest = 0;
    strides_reach(indexed, own_strides, &lowest, &highest);
    *places = weighted_sums(self, chosen, own_strides, -lowest);
    if (!shape_splice(self, &shape, view->shape, chosen->first, chosen->count,
                      AXF_SHAPE(highest - lowest + 1)))
        return view;
    for (int64_t axis = 0; axis < shape.count; axis++)
        strides.items[axis] = view->strides[axis < chosen->first ? axis : axis + chosen->count - 1];
    strides.items[chosen->first] = 1;
    return call_take(self, tensor_view(view, lowest, list_of(&shape), strides.items));
}
