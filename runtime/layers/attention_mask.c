/* Which keys each query sees. The mask is read on its device, and only three numbers for each row reach the host. */
#include "backend/device.h"
#include "backend/memory.h"
#include "layers/attention_plan.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static double lowest_finite(axf_dtype dtype) {
    switch (dtype) {
    case AXF_FLOAT16: return -0x1.ffcp15;
    case AXF_BFLOAT16: return -0x1.fep127;
    case AXF_FLOAT32: return -FLT_MAX;
    default: return -DBL_MAX;
    }
}

/* An accelerator takes about as long for this many scores as the host does to queue a block. */
enum { SCORES_WORTH_A_BLOCK = 2 << 20 };

/* The table on the device has these for each row of the mask, one after another. */
enum { INCLUDED, FIRST, LAST, FINDINGS };

static int64_t count_rows(const attention *plan) {
    return shape_size(plan->seen_at.base->shape) / FINDINGS;
}

/* Folds whether each key is included. */
static void fold_rows(call *self, const attention *plan, const box *rows, int finding) {
    if (!call_ok(self))
        return;
    const bool is_bool = plan->mask.base->dtype == AXF_BOOL;
    box_job work;
    box_job_begin(&work, plan->device, is_bool ? AXF_INT64 : plan->type, rows, &plan->mask);
    if (!is_bool) {
        job_step1(&work.job, AXF_LE, from_number(plan->lowest));
        job_step1(&work.job, AXF_RSUB, from_number(1));
    }
    box_job_reduce(&work, finding == INCLUDED ? AXF_FOLD_COUNT : AXF_FOLD_ARGMAX, AXIS(KEY));
    work.job.flags = finding == LAST ? AXF_TASK_LAST_INDEX : 0;
    grid out = plan->seen_at;
    out.shift = finding * count_rows(plan);
    call_check(self, box_job_run(&work, &out));
}

/* Each reading waits for the device, so it takes several findings. */
static void read_findings(call *self, const attention *plan, const box *rows, int begin, int end,
                          int64_t *found) {
    for (int finding = begin; finding < end; finding++)
        fold_rows(self, plan, rows, finding);
    const axf_tensor *table = plan->seen_at.base;
    const int64_t count = count_rows(plan), bytes = count * (int64_t)sizeof *found;
    if (call_ok(self) && begin < end)
        call_check(self, memory_read(plan->device, found + begin * count, table->storage->memory,
                                     table->offset + begin * bytes, (end - begin) * bytes));
}

static void find_ranges(call *self, attention *plan, const box *rows, int64_t *found) {
    const int64_t count = count_rows(plan);
    const int64_t *included = found, *first = found + FIRST * count, *last = found + LAST * count;
    /* A float mask is often a bias that leaves out nothing, and then the count is enough. */
    const int early = plan->mask.base->dtype == AXF_BOOL && !device_is_host(plan->device) ? FINDINGS : FIRST;
    read_findings(self, plan, rows, INCLUDED, early, found);
    int64_t full_rows = 0;
    while (call_ok(self) && full_rows < count && included[full_rows] == rows->length[KEY])
        full_rows++;
    if (full_rows == count)
        return;
    read_findings(self, plan, rows, early, FINDINGS, found);
    if (!call_ok(self))
        return;
    plan->seen = calloc((size_t)count, sizeof *plan->seen);
    if (!plan->seen) {
        call_refuse(self, AXF_ERROR_MEMORY, "out of memory");
        return;
    }
    for (int64_t row = 0; row < count; row++)
        if (included[row] > 0 && first[row] >= 0 && first[row] <= last[row])
            plan->seen[row] = (key_range){first[row], last[row] + 1, included[row] <= last[row] - first[row]};
}

/* A bias for each head, with the padding added to it, still leaves the heads of an example the same keys. */
static bool ranges_differ_along(const key_range *seen, int64_t count, int64_t stride, int64_t length,
                                bool by_first_alone) {
    for (int64_t start = 0; start < count; start += stride * length)
        for (const key_range *at = seen + start + stride; at < seen + start + stride * length; at++) {
            const key_range before = at[-stride];
            if (at->first != before.first || (at->end == 0) != (before.end == 0) ||
                (!by_first_alone && (at->end != before.end || at->has_holes != before.has_holes)))
                return true;
        }
    return false;
}

/* Makes the first range along an axis hold the others, which start where it does. */
static void unite_ranges_along(key_range *seen, int64_t count, int64_t stride, int64_t length) {
    for (int64_t start = 0; start < count; start += stride * length)
        for (int64_t row = stride; row < stride * length; row++) {
            key_range *all = &seen[start + row % stride];
            const key_range own = seen[start + row];
            all->has_holes |= own.has_holes || own.end != all->end;
            all->end = own.end > all->end ? own.end : all->end;
        }
}

/* The heads of a block share their ranges. On an accelerator, short examples that are padded at the end take the longest
 * one's, and so make one block: the mask hides the rest. */
static void share_ranges(attention *plan, const box *rows, int64_t count) {
    int64_t *strides = plan->seen_at.strides, scores = box_size(&plan->whole, ALL_AXES);
    for (int axis = (int)rows->rank - 1; axis >= 0; axis--) {
        const int64_t length = rows->length[axis];
        if (!plan->seen || axis == KEY ||
            !ranges_differ_along(plan->seen, count, strides[axis], length, false)) {
            strides[axis] = 0;
        } else if (axis >= GROUP && !device_is_host(plan->device) && scores / length < SCORES_WORTH_A_BLOCK &&
                   !ranges_differ_along(plan->seen, count, strides[axis], length, true)) {
            unite_ranges_along(plan->seen, count, strides[axis], length);
            strides[axis] = 0;
        } else {
            scores /= length;
        }
    }
}

void attention_find_keys(call *self, attention *plan) {
    plan->seen_at = (grid){0};
    if (!call_ok(self) || !plan->mask.base)
        return;
    plan->lowest = fmax(lowest_finite(plan->mask.base->dtype), lowest_finite(plan->type));
    box rows = plan->whole;
    int64_t *strides = plan->seen_at.strides, count = 1;
    for (int axis = 0; axis < rows.rank; axis++) {
        if (axis == KEY)
            continue;
        rows.length[axis] = plan->mask.strides[axis] ? rows.length[axis] : 1;
        strides[axis] = count;
        count *= rows.length[axis];
    }
    plan->seen_at.base = call_new(self, AXF_INT64, AXF_INTS(FINDINGS, count));
    int64_t *found = call_ok(self) ? calloc((size_t)count, FINDINGS * sizeof *found) : NULL;
    if (found)
        find_ranges(self, plan, &rows, found);
    else
        call_refuse(self, AXF_ERROR_MEMORY, "out of memory");
    free(found);
    share_ranges(plan, &rows, count);
}

key_range keys_by_mask(const attention *plan, const box *part, int64_t query) {
    if (!plan->seen)
        return (key_range){0, plan->whole.length[KEY], false};
    const grid *at = &plan->seen_at;
    return plan->seen[grid_corner(at, part) + (query - part->start[QUERY]) * at->strides[QUERY]];
}

key_range keys_seen(const attention *plan, const box *part, int64_t query) {
    key_range seen = keys_by_mask(plan, part, query);
    if (plan->causal && seen.end > last_causal_key(plan, query))
        seen.end = last_causal_key(plan, query) + 1;
    return seen.first < seen.end ? seen : (key_range){0};
}
