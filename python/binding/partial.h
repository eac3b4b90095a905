/* What functions.c runs for the boxes, scans and copies of a partial. */
#ifndef AXFOLD_BINDING_PARTIAL_H
#define AXFOLD_BINDING_PARTIAL_H

#include "call.h"

axf_tensor *run_partial_feed_box(call *made);
axf_tensor *run_partial_scan(call *made);
axf_tensor *run_partial_copy(call *made);

#endif
