/* A matrix product is a sum over k of the term a·b, on the axes [batch.., m, k, n]. The planner hands such sums
 * to the matmul slot. */
#include "complex/lowered.h"
#include "ops/deliver.h"
#include "ops/term.h"

static_assert(AXF_MAX_RANK + 1 < AXF_MAX_TASK_RANK,
              "the job has one axis more than a factor, and its task may add one");

static axf_ints batch_of(axf_ints shape) {
    return (axf_ints){shape.items, shape.count > 2 ? shape.count - 2 : 0};
}

static axis_set append_axis(dimensions *shape, int64_t length) {
    shape->items[shape->count] = length;
    return (axis_set)1 << shape->count++;
}

axf_tensor *axf_matmul(const axf_tensor *a, const axf_tensor *b, const axf_options *options) {
    call self;
    call_begin_row(&self, ROW_OF(matmul), options);
    if (!call_tensor(&self, a) || !call_tensor(&self, b))
        return call_end(&self);
    axf_ints left = a->shape;
    axf_ints right = b->shape;
    dimensions shape;
    dimensions_set(&shape, batch_of(left));
    if (left.count == 0 || right.count == 0 ||
        left.items[left.count - 1] != right.items[batch_of(right).count] ||
        !shape_broadcast_with(&shape, batch_of(right))) {
        call_refuse(&self, AXF_ERROR_SHAPE, "shapes %s and %s do not multiply", shape_text(left).text,
                    shape_text(right).text);
        return call_end(&self);
    }
    /* A vector lacks its m or n, and has no batch. */
    axis_set m = left.count > 1 ? append_axis(&shape, left.items[left.count - 2]) : 0;
    axis_set k = append_axis(&shape, left.items[left.count - 1]);
    axis_set n = right.count > 1 ? append_axis(&shape, right.items[right.count - 1]) : 0;
    int64_t products = 1;
    for (int64_t axis = 0; axis < shape.count; axis++)
        if (shape.items[axis] > 0 && __builtin_mul_overflow(products, shape.items[axis], &products))
            call_refuse(&self, AXF_ERROR_SHAPE, "shapes %s and %s have too many products",
                        shape_text(left).text, shape_text(right).text);

    job work;
    job_begin(&work, self.device, list_of(&shape), 0, from_tensor(a, ~n));
    job_step1(&work, AXF_MUL, from_tensor(b, ~m));
    work.group = k;
    work.order = self.options.order;
    if (self.is_complex)
        return complex_matmul(&self, &work);
    axf_dtype dtype = call_dtype(&self, dtype_promote(a->dtype, b->dtype));
    term_settle(&self, &work, dtype, NULL);
    job_reduce(&work, AXF_FOLD_SUM);
    return deliver(&self, &work, dtype, &(record){.rule = ROW_OF(matmul)->gradient});
}
