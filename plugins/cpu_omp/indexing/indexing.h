/* The slots nonzero and put. */
#ifndef CPU_OMP_INDEXING_INDEXING_H
#define CPU_OMP_INDEXING_INDEXING_H

#include <axfold/plugin.h>

axf_status list_nonzero(const axf_context *context, const axf_nonzero_task *task);
axf_status put_at_indices(const axf_context *context, const axf_put_task *task);

#endif
