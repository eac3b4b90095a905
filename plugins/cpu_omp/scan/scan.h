/* The paths of scan. */
#ifndef CPU_OMP_SCAN_SCAN_H
#define CPU_OMP_SCAN_SCAN_H

#include "term/layout.h"

bool scans_across_layouts(const struct layout *layout);
axf_status copy_and_scan(const axf_context *context, const struct layout *layout);

axf_status run_scan(const axf_context *context, const struct layout *layout);

/* A scan whose x is written by a `copy`, if there is one. That runs once the scan has its scratch, so that nothing fails after a write. */
axf_status scan_after(const axf_context *context, const struct layout *layout, const axf_task *copy);

#endif
