#include "plan/pairs.h"

#include "plan/task.h"

/* `out`, x and one operand. */
enum { MOST_VIEWS = 3 };

/* The job with one more axis, along which the two parts lie. */
static axf_status run_on_pairs(const job *given) {
    job work;
    job_copy(&work, given);
    borrowed_view views[MOST_VIEWS];
    int view_count = 0;
    const int64_t rank = work.shape.count;
    const axis_set parts = (axis_set)1 << rank;
    for (int number = 0; number < job_source_count(&work); number++) {
        source *each = job_source(&work, number);
        if (!each->tensor || !axf_is_complex(each->tensor->dtype)) {
            each->along &= ~parts;
        } else if (view_count == MOST_VIEWS) {
            return fail(AXF_ERROR_ARGUMENT, "a job has more than %d complex tensors", MOST_VIEWS);
        } else {
            *each = from_tensor(borrow_pairs(&views[view_count++], each->tensor), each->along | parts);
        }
    }
    dimensions shape;
    dimensions_set(&shape, work.shape);
    shape.items[shape.count++] = 2;
    work.shape = list_of(&shape);
    work.group &= ~parts;
    window box;
    if (work.window) {
        box = *work.window;
        box.start[rank] = 0;
        box.length[rank] = 2;
        work.window = &box;
    }
    return task_run(&work);
}

static bool fits_a_word(const axf_tensor *z) {
    return z->dtype == AXF_COMPLEX64 && (z->storage->address | (uintptr_t)z->offset) % sizeof(uint64_t) == 0;
}

/* A plugin moves single elements far faster than rows of two. */
static axf_status run_on_words(job *work) {
    axf_tensor out, x;
    work->out.tensor = tensor_borrow(&out, work->out.tensor, AXF_UINT64, 0, work->out.tensor->shape,
                                     work->out.tensor->strides);
    work->x.tensor =
        tensor_borrow(&x, work->x.tensor, AXF_UINT64, 0, work->x.tensor->shape, work->x.tensor->strides);
    work->work_type = AXF_UINT64;
    return task_run(work);
}

static source part_of(borrowed_view *view, source whole, int part) {
    if (whole.tensor)
        return from_tensor(borrow_part(view, whole.tensor, part), whole.along);
    return from_number(part ? whole.imaginary : whole.value.f64);
}

static axf_status run_part_by_part(job *work) {
    const source out = work->out;
    source imaginary = from_number(0);
    if (axf_is_complex(work->x.type)) {
        imaginary = part_of(NULL, work->x, 1);
        work->x = part_of(NULL, work->x, 0);
    }
    if (!work->x.tensor && work->step_count == 0) {
        work->work_type = dtype_part(out.tensor->dtype);
        if (work->x.type == AXF_FLOAT64 && work->x.value.u64 == imaginary.value.u64)
            return run_on_pairs(work);
    }
    borrowed_view view;
    work->out = part_of(&view, out, 0);
    const axf_status status = task_run(work);
    work->out = part_of(&view, out, 1);
    work->work_type = dtype_part(out.tensor->dtype);
    work->x = imaginary;
    work->step_count = 0;
    return status == AXF_OK ? task_run(work) : status;
}

static axf_status run_truths(job *work) {
    borrowed_view real, imaginary;
    work->work_type = dtype_part(source_dtype(&work->x));
    job_step1(work, AXF_LOGICAL_OR, part_of(&imaginary, work->x, 1));
    work->x = part_of(&real, work->x, 0);
    return task_run(work);
}

OUT_OF_LINE axf_status pairs_run(const job *work) {
    const axf_dtype from = source_dtype(&work->x), to = work->out.tensor->dtype;
    const axf_status status = dtype_check_cast(from, to);
    if (status != AXF_OK)
        return status;
    job real;
    job_copy(&real, work);
    if (to == AXF_BOOL)
        return run_truths(&real);
    if (!work->x.tensor || !axf_is_complex(from))
        return run_part_by_part(&real);
    if (work->step_count > 0)
        return run_on_pairs(&real);
    real.work_type = dtype_part(from);
    return fits_a_word(work->x.tensor) && fits_a_word(work->out.tensor) ? run_on_words(&real)
                                                                        : run_on_pairs(&real);
}
