/* How each of the ABI's kernels is cut up for those of device/. */
#ifndef OPENCL_KERNELS_H
#define OPENCL_KERNELS_H

#include "host/launch.h"

/* Broadcast, accumulate and gather. */
axf_status run_map(const request *from, const axf_task *task);

/* Reduce and matmul. */
axf_status run_reduce(const request *from, const axf_task *task);

axf_status run_scan(const request *from, const axf_task *task);
axf_status run_scatter(const request *from, const axf_task *task);
axf_status run_sort(const request *from, const axf_task *task);

#endif
