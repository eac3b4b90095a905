/* Cumulative sums and products. */
#include "ops/scans.h"

#include "complex/lowered.h"
#include "ops/deliver.h"

axf_dtype scan_settle(call *self, job *work, int32_t fold) {
    axf_dtype dtype = folding_settle(self, work, fold, NULL);
    work->kernel = AXF_KERNEL_SCAN;
    work->flags |= self->options.exclusive ? AXF_TASK_EXCLUSIVE : 0;
    work->reverse = self->options.reverse;
    return dtype;
}

static axf_tensor *scanned(const operation *row, const axf_tensor *x, const axf_options *options,
                           int32_t fold) {
    call self;
    job work;
    call_begin_row(&self, row, options);
    term_of_axis(&self, &work, x, false);
    if (self.is_complex)
        return complex_reduce(&self, row, &work, 0);
    axf_dtype dtype = scan_settle(&self, &work, fold);
    return deliver(&self, &work, dtype, &(record){.rule = row->gradient});
}

axf_tensor *axf_cumsum(const axf_tensor *x, const axf_options *options) {
    return scanned(ROW_OF(cumsum), x, options, AXF_FOLD_SUM);
}

axf_tensor *axf_cumprod(const axf_tensor *x, const axf_options *options) {
    return scanned(ROW_OF(cumprod), x, options, AXF_FOLD_PROD);
}
