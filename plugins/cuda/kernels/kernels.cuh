// Each of these queues one task. A failure is left in the queue's status.
#pragma once

#include "host/layout.cuh"

namespace gpu {

void run_elementwise(Queue &queue, const axf_task &task); // broadcast and accumulate
void run_reduce(Queue &queue, const axf_task &task);
void run_exact(Queue &queue, const axf_task &task);
void run_scan(Queue &queue, const axf_task &task);
void run_scatter(Queue &queue, const axf_task &task);
void run_gather(Queue &queue, const axf_task &task);
void run_sort(Queue &queue, const axf_task &task);
void run_matmul(Queue &queue, const axf_task &task); // and a reduce in fused order

// False, with nothing queued, where the tasks must come one by one.
bool run_passes(Queue &queue, const axf_passes_task &all);

} // namespace gpu
