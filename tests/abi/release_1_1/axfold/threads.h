/* A limit on host threads for one caller, such as a task of a pool that shares the cores. */
#ifndef AXFOLD_THREADS_H
#define AXFOLD_THREADS_H

#include <axfold/axfold.h>

AXF_BEGIN_C

/* As axf_set_num_threads, but for later calls from this thread alone, where it comes before that function's count. 0
 * removes it. */
AXF_API axf_status axf_set_local_num_threads(int count);

AXF_END_C

#endif
