#include "plan/overlap.h"

#include <stdlib.h>

bool may_overlap_itself(const axf_tensor *tensor) {
    axf_ints shape = tensor->shape;
    if (shape_size(shape) == 0)
        return false;
    /* Each axis must step past all that the finer axes reach. */
    for (int64_t axis = 0; axis < shape.count; axis++) {
        int64_t step = llabs(tensor->strides[axis]);
        int64_t reach = 0;
        for (int64_t finer = 0; finer < shape.count; finer++)
            if (finer != axis && llabs(tensor->strides[finer]) <= step)
                reach += (shape.items[finer] - 1) * llabs(tensor->strides[finer]);
        if (shape.items[axis] > 1 && step <= reach)
            return true;
    }
    return false;
}

static bool is_same(const source *a, const source *b) {
    const axf_tensor *first = a->tensor;
    const axf_tensor *second = b->tensor;
    return a->along == b->along && first->dtype == second->dtype &&
           tensor_start(first) == tensor_start(second) && shape_equal(first->shape, second->shape) &&
           shape_equal(axf_strides_of(first), axf_strides_of(second));
}

OUT_OF_LINE static bool shares_elements(const source *input, const source *out, bool same_is_safe) {
    return shape_size(input->tensor->shape) > 0 &&
           spans_meet(tensor_span(input->tensor), tensor_span(out->tensor)) &&
           !(same_is_safe && is_same(input, out));
}

static bool reads(const source *input, const source *out, bool same_is_safe) {
    return input->tensor && storages_meet(input->tensor->storage, out->tensor->storage) &&
           shares_elements(input, out, same_is_safe);
}

bool job_reads_out(const job *work, bool same_is_safe) {
    for (const job_step *step = work->steps; step < work->steps + work->step_count; step++)
        if (reads(&step->a, &work->out, same_is_safe) || reads(&step->b, &work->out, same_is_safe))
            return true;
#pragma GCC unroll 8
    for (int role = 1; role < JOB_ROLES; role++)
        if (reads(&work->roles[role], &work->out, same_is_safe))
            return true;
    return false;
}
