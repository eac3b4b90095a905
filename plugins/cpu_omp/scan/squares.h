#ifndef CPU_OMP_SCAN_SQUARES_H
#define CPU_OMP_SCAN_SQUARES_H

#include <axfold/plugin.h>

/* The slot sliding_squares. */
axf_status slide_squares(const axf_context *context, const axf_sliding_task *task);

#endif
