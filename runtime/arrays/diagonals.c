/* eye, tril and triu. Diagonal k is where column - row is k. */
#include "arrays/inner.h"
#include "core/integers.h"

static int64_t clamped(int64_t value, int64_t lowest, int64_t highest) {
    return max_of(lowest, min_of(value, highest));
}

axf_tensor *axf_eye(axf_device *device, axf_dtype dtype, int64_t rows, int64_t columns, int64_t k) {
    call self;
    call_begin_row(&self, ROW_OF(eye), NULL);
    call_device(&self, device);
    self.result = INNER(&self, axf_zeros(self.device, dtype, AXF_SHAPE(rows, columns)));
    if (!call_ok(&self) || rows == 0 || columns == 0)
        return call_end(&self);
    k = clamped(k, -rows, columns);
    const int64_t row = k < 0 ? -k : 0, column = k > 0 ? k : 0;
    const int64_t length = clamped(rows - row, 0, columns - column);
    axf_tensor *diagonal = call_take(&self, tensor_view(self.result, row * columns + column,
                                                        AXF_SHAPE(length), (const int64_t[]){columns + 1}));
    (void)INNER(&self,
                axf_accumulate(diagonal, AXF_COPY, axf_ones(self.device, dtype, AXF_SCALAR_SHAPE), NULL));
    return call_end(&self);
}

/* The mask has one bool for each diagonal, which all its elements share. */
static axf_tensor *triangle(const operation *row, const axf_tensor *x, int64_t k, axf_op keeps) {
    call self;
    call_begin_row(&self, row, NULL);
    if (call_tensor(&self, x) && x->shape.count < 2)
        call_refuse(&self, AXF_ERROR_SHAPE, "shape %s has no matrices", shape_text(x->shape).text);
    if (!call_ok(&self) || shape_size(x->shape) == 0) {
        self.result = INNER(&self, axf_copy(x, NULL));
        return call_end(&self);
    }
    const int64_t rows = x->shape.items[x->shape.count - 2], columns = x->shape.items[x->shape.count - 1];
    const int64_t diagonals = rows - 1 + columns;
    job work;
    job_begin(&work, self.device, (axf_ints){&diagonals, 1}, AXF_INT64, from_position(ALL_AXES));
    job_step1(&work, keeps, from_integer(clamped(k, -rows, columns) + rows - 1));
    const axf_tensor *kept = call_compute(&self, &work, AXF_BOOL).tensor;
    if (call_ok(&self))
        kept =
            call_take(&self, tensor_view(kept, rows - 1, AXF_SHAPE(rows, columns), (const int64_t[]){-1, 1}));
    self.result = INNER(&self, axf_where(kept, x, axf_zeros(self.device, x->dtype, AXF_SCALAR_SHAPE), NULL));
    return call_end(&self);
}

axf_tensor *axf_tril(const axf_tensor *x, int64_t k) {
    return triangle(ROW_OF(tril), x, k, AXF_LE);
}

axf_tensor *axf_triu(const axf_tensor *x, int64_t k) {
    return triangle(ROW_OF(triu), x, k, AXF_GE);
}
