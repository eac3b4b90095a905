#include "plan/space.h"

#include <stdlib.h>

enum { FILLER = -1 };

static void lay_track(space *planned, const source *operand, const job *work) {
    if (!source_has_track(operand))
        return;
    track *laid = &planned->tracks[planned->track_count++];
    const axf_tensor *tensor = operand->tensor;
    const int64_t rank = planned->rank;
    laid->start = 0;
    if (tensor && operand->along == ALL_AXES && tensor->shape.count == rank) {
        for (int64_t axis = 0; axis < rank; axis++)
            laid->strides[axis] = tensor->shape.items[axis] > 1 ? tensor->strides[axis] : 0;
    } else if (tensor) {
        int64_t own = tensor->shape.count;
        for (int64_t end = rank; end > 0; end--) {
            bool varies = has_axis(operand->along, end - 1) && own > 0 && tensor->shape.items[--own] > 1;
            laid->strides[end - 1] = varies ? tensor->strides[own] : 0;
        }
    } else {
        strides_row_major(laid->strides, work->shape, operand->along);
    }
    for (int64_t axis = 0; work->window && axis < rank; axis++)
        laid->start += work->window->start[axis] * laid->strides[axis];
}

static void flip(space *planned, int axis) {
    for (int at = 0; at < planned->track_count; at++) {
        track *each = &planned->tracks[at];
        each->start += (planned->shape[axis] - 1) * each->strides[axis];
        each->strides[axis] = -each->strides[axis];
    }
}

/* Elementwise work has no direction, so an axis that no operand goes up is turned round. */
OUT_OF_LINE static void flip_if_all_fall(space *planned, int axis) {
    for (int at = 0; at < planned->track_count; at++)
        if (planned->tracks[at].strides[axis] > 0)
            return;
    flip(planned, axis);
}

/* The stride of the first track from `leader` on that moves along the axis, or else `out`'s. */
static int64_t leading_stride(const space *planned, int leader, int axis) {
    for (int at = leader; at < planned->track_count; at++)
        if (planned->tracks[at].strides[axis] != 0)
            return planned->tracks[at].strides[axis];
    return planned->tracks[0].strides[axis];
}

static void sort_by_falling_stride(const space *planned, int leader, int *axes, int count) {
    for (int sorted = 1; sorted < count; sorted++) {
        int axis = axes[sorted];
        int64_t stride = llabs(leading_stride(planned, leader, axis));
        int at = sorted;
        for (; at > 0 && llabs(leading_stride(planned, leader, axes[at - 1])) < stride; at--)
            axes[at] = axes[at - 1];
        axes[at] = axis;
    }
}

static bool continues(const space *planned, int outer, int inner) {
    for (int at = 0; at < planned->track_count; at++) {
        const int64_t *strides = planned->tracks[at].strides;
        int64_t whole = 0;
        if (__builtin_mul_overflow(strides[inner], planned->shape[inner], &whole) || strides[outer] != whole)
            return false;
    }
    return true;
}

/* Lets each axis take over the one before it where it can. Returns how many are left, at least 1. */
static int merge(space *planned, int *axes, int count) {
    int left = 0;
    for (int at = 0; at < count; at++) {
        if (left > 0 && continues(planned, axes[left - 1], axes[at]))
            planned->shape[axes[at]] *= planned->shape[axes[--left]];
        axes[left++] = axes[at];
    }
    if (left == 0)
        axes[left++] = FILLER;
    return left;
}

static void pick(int64_t *items, const int *axes, int count, int64_t filler) {
    int64_t picked[AXF_MAX_TASK_RANK];
    for (int at = 0; at < count; at++)
        picked[at] = axes[at] == FILLER ? filler : items[axes[at]];
    for (int at = 0; at < count; at++)
        items[at] = picked[at];
}

static void rearrange(space *planned, const int *axes, int count) {
    int in_place = 0;
    while (in_place < count && axes[in_place] == in_place)
        in_place++;
    planned->rank = count;
    if (in_place == count)
        return;
    pick(planned->shape, axes, count, 1);
    for (int at = 0; at < planned->track_count; at++)
        pick(planned->tracks[at].strides, axes, count, 0);
}

/* Whether the result is the same, or need not be, in any order of a group's elements. */
static bool is_order_free(const job *work) {
    if (work->kernel != AXF_KERNEL_REDUCE || work->count != 0)
        return false;
    if (work->fold == AXF_FOLD_SUM || work->fold == AXF_FOLD_PROD)
        return work->order == AXF_ORDER_EXACT || work->order == AXF_ORDER_ANY ||
               !axf_is_float(work->work_type);
    return !axf_fold_finds_index(work->fold);
}

static int list_axes(int *axes, const space *planned, axis_set wanted, bool drop_single) {
    int count = 0;
    for (int axis = 0; axis < planned->rank; axis++)
        if (has_axis(wanted, axis) && (planned->shape[axis] > 1 || !drop_single))
            axes[count++] = axis;
    return count;
}

static int arrange_group(space *planned, const job *work, int *axes) {
    /* A scatter or gather moves along its axis even where the indices have one element there. */
    int count = list_axes(axes, planned, work->group, work->extent == 0);
    bool order_free = is_order_free(work);
    for (int at = 0; at < count; at++)
        if (work->reverse || (order_free && leading_stride(planned, 1, axes[at]) < 0))
            flip(planned, axes[at]);
    if (order_free)
        sort_by_falling_stride(planned, 1, axes, count);
    return merge(planned, axes, count);
}

static void lay_tracks(space *planned, const job *work) {
    planned->rank = (int)work->shape.count;
    for (int axis = 0; axis < planned->rank; axis++)
        planned->shape[axis] = work->window ? work->window->length[axis] : work->shape.items[axis];
    planned->track_count = 0;
#pragma GCC unroll 8
    for (int role = 0; role < JOB_ROLES; role++)
        lay_track(planned, &work->roles[role], work);
    for (const job_step *step = work->steps; step < work->steps + work->step_count; step++) {
        lay_track(planned, &step->a, work);
        lay_track(planned, &step->b, work);
    }
}

void space_plan(space *planned, const job *work) {
    lay_tracks(planned, work);
    bool grouped = work->kernel != AXF_KERNEL_BROADCAST && work->kernel != AXF_KERNEL_ACCUMULATE;
    for (int axis = 0; !grouped && !work->once_per_group && axis < planned->rank; axis++)
        if (planned->tracks[0].strides[axis] < 0)
            flip_if_all_fall(planned, axis);
    /* One axis has nothing to be ordered or merged with. */
    planned->kept = 1;
    if (planned->rank == 1 && planned->shape[0] > 1 && !grouped && !work->once_per_group)
        return;
    int axes[AXF_MAX_TASK_RANK];
    int count = list_axes(axes, planned, grouped || work->once_per_group ? ~work->group : ALL_AXES, true);
    sort_by_falling_stride(planned, grouped ? 1 : 0, axes, count);
    planned->kept = count = merge(planned, axes, count);
    if (grouped)
        count += arrange_group(planned, work, axes + count);
    rearrange(planned, axes, count);
}

bool space_plan_rows(space *planned, const job *work) {
    lay_tracks(planned, work);
    int axes[AXF_MAX_TASK_RANK + 1];
    planned->kept = work->kernel == AXF_KERNEL_BROADCAST ? 2 : 1;
    const int kept = list_axes(axes, planned, ~work->group, true);
    sort_by_falling_stride(planned, 0, axes, kept);
    if (merge(planned, axes, kept) > 1 ||
        merge(planned, axes + 1, list_axes(axes + 1, planned, work->once_per_group ? 0 : work->group, true)) >
            1)
        return false;
    rearrange(planned, axes, 2);
    return true;
}

/* The longest kept dimension along which one factor moves and the other stands still. */
static int own_dimension(const space *planned, int moving, int still) {
    int found = FILLER;
    for (int axis = 0; axis < planned->kept; axis++)
        if (planned->tracks[moving].strides[axis] != 0 && planned->tracks[still].strides[axis] == 0 &&
            (found == FILLER || planned->shape[axis] > planned->shape[found]))
            found = axis;
    return found;
}

OUT_OF_LINE bool space_as_matmul(space *planned, bool vectors_too) {
    int m = own_dimension(planned, 1, planned->track_count - 1);
    int n = own_dimension(planned, planned->track_count - 1, 1);
    int missing = (m == FILLER) + (n == FILLER);
    if (planned->rank != planned->kept + 1 || missing > vectors_too ||
        planned->rank + missing > AXF_MAX_TASK_RANK)
        return false;
    int axes[AXF_MAX_TASK_RANK];
    int count = 0;
    for (int axis = 0; axis < planned->kept; axis++)
        if (axis != m && axis != n)
            axes[count++] = axis;
    axes[count++] = m;
    axes[count++] = n;
    axes[count++] = planned->kept;
    rearrange(planned, axes, count);
    planned->kept = count - 1;
    return true;
}
