/* The table that plugins call back through. */
#ifndef AXFOLD_BACKEND_HOST_H
#define AXFOLD_BACKEND_HOST_H

#include "backend/reason.h"

#include <axfold/plugin.h>

extern const axf_host host_table;

/* What `thread_limit` answers from here on. */
void host_limit_threads(int32_t count);

/* What it answers on this thread instead, unless `count` is 0. */
void host_limit_local_threads(int32_t count);

#endif
