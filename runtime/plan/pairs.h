/* Jobs that treat the two parts of a complex number alike, as jobs on reals. */
#ifndef AXFOLD_PLAN_PAIRS_H
#define AXFOLD_PLAN_PAIRS_H

#include "plan/job.h"

static inline bool job_has_pairs(const job *work) {
    return axf_is_complex(work->out.tensor->dtype) || axf_is_complex(source_dtype(&work->x));
}

/* Runs a broadcast or gather that is not empty, and overlaps its `out` at most exactly.
 *
 * x         out       does
 * complex   complex   The job, on each part. The operands of any steps are complex tensors, or real.
 * real      complex   The job, into the real parts. The imaginary parts are +0.
 * complex   bool      Whether either part is not zero. */
axf_status pairs_run(const job *work);

#endif
