/* Runs a job: what a task cannot have, empty groups, overlap and complex numbers, is settled here. */
#include "backend/memory.h"
#include "core/error.h"
#include "plan/overlap.h"
#include "plan/pairs.h"
#include "plan/task.h"

/* Every element of `out` gets the fold of nothing, as a group of one identity, or of its bias. */
OUT_OF_LINE static axf_status run_empty_groups(const job *work) {
    dimensions shape;
    job_out_shape(&shape, work, true);
    job single;
    job_copy(&single, work);
    if (work->kernel == AXF_KERNEL_SCATTER) {
        single.group = 0;
        single.extent = 0;
    }
    single.shape = list_of(&shape);
    single.window = NULL;
    single.kernel = AXF_KERNEL_REDUCE;
    single.flags &= AXF_TASK_ACCUMULATE;
    single.x = work->bias.kind ? work->bias : from_value(work->work_type, work->identity);
    single.mask = single.index = single.bias = NO_SOURCE;
    single.step_count = 0;
    return task_run(&single);
}

static axf_status run_valid(const job *work) {
    if (job_has_pairs(work))
        return pairs_run(work);
    return shape_size(work->shape) == 0 && !work->once_per_group ? run_empty_groups(work) : task_run(work);
}

static axf_status copy_tensor(axf_device *device, const axf_tensor *to, const axf_tensor *from) {
    job copy;
    job_begin(&copy, device, to->shape, axf_working_type(to->dtype), from_tensor(from, ALL_AXES));
    copy.out = from_tensor(to, ALL_AXES);
    return run_valid(&copy);
}

OUT_OF_LINE static axf_status run_beside_out(const job *work) {
    const axf_tensor *out = work->out.tensor;
    axf_tensor *spare = memory_new_tensor(work->device, out->dtype, out->shape);
    axf_status status = axf_status_of(spare);
    if (status == AXF_OK && job_accumulates(work))
        status = copy_tensor(work->device, spare, out);
    job moved;
    job_copy(&moved, work);
    moved.out.tensor = spare;
    if (status == AXF_OK)
        status = run_valid(&moved);
    if (status == AXF_OK)
        status = copy_tensor(work->device, out, spare);
    axf_free(spare);
    return status;
}

FLATTENED axf_status job_run(const job *work) {
    if (work->is_overfull)
        return fail(AXF_ERROR_ARGUMENT, "the map and the operation's own steps are more than the limit of %d",
                    AXF_MAX_TASK_STEPS);
    if (shape_size(work->out.tensor->shape) == 0)
        return AXF_OK;
    bool elementwise = work->kernel == AXF_KERNEL_BROADCAST || work->kernel == AXF_KERNEL_ACCUMULATE;
    return job_reads_out(work, elementwise) ? run_beside_out(work) : run_valid(work);
}
