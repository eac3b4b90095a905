/* Which keys each query sees. The mask is read on its device, and only three numbers for each row reach the host. */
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

/* Folds whether each key is included, for each row of the mask, into `found` on the host. */
static void fold_rows(call *self, const attention *plan, const box *rows, int32_t fold, uint32_t flags,
                      int64_t *found) {
    if (!call_ok(self))
        return;
    const bool is_bool = plan->mask.base->dtype == AXF_BOOL;
    box_job work;
    box_job_begin(&work, plan->device, is_bool ? AXF_INT64 : plan->type, rows, &plan->mask);
    if (!is_bool) {
        job_step1(&work.job, AXF_LE, from_number(plan->lowest));
        job_step1(&work.job, AXF_RSUB, from_number(1));
    }
    box_job_reduce(&work, fold, AXIS(KEY));
    work.job.flags = flags;
    const axf_tensor *table = plan->seen_at.base;
    if (call_check(self, box_job_run(&work, &plan->seen_at)))
        call_check(self, memory_read(plan->device, found, table->storage->memory, table->offset,
                                     shape_size(table->shape) * (int64_t)sizeof *found));
}

/* `found` has room for three numbers a row. */
static void find_ranges(call *self, attention *plan, const box *rows, int64_t count, int64_t *found) {
    int64_t *included = found, *first = found + count, *last = first + count;
    fold_rows(self, plan, rows, AXF_FOLD_COUNT, 0, included);
    int64_t full_rows = 0;
    while (call_ok(self) && full_rows < count && included[full_rows] == rows->length[KEY])
        full_rows++;
    if (full_rows == count)
        return;
    fold_rows(self, plan, rows, AXF_FOLD_ARGMAX, 0, first);
    fold_rows(self, plan, rows, AXF_FOLD_ARGMAX, AXF_TASK_LAST_INDEX, last);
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
static bool ranges_differ_along(const key_range *seen, int64_t count, int64_t stride, int64_t length) {
    for (int64_t start = 0; start < count; start += stride * length)
        for (const key_range *at = seen + start + stride; at < seen + start + stride * length; at++)
            if (at->first != at[-stride].first || at->end != at[-stride].end ||
                at->has_holes != at[-stride].has_holes)
                return true;
    return false;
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
    plan->seen_at.base = call_new(self, AXF_INT64, (axf_ints){&count, 1});
    int64_t *found = call_ok(self) ? calloc((size_t)count, 3 * sizeof *found) : NULL;
    if (found)
        find_ranges(self, plan, &rows, count, found);
    else
        call_refuse(self, AXF_ERROR_MEMORY, "out of memory");
    free(found);
    for (int axis = 0; axis < rows.rank; axis++)
        if (!plan->seen || axis == KEY ||
            !ranges_differ_along(plan->seen, count, strides[axis], rows.length[axis]))
            strides[axis] = 0;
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
