/* The paths of gather. */
#ifndef CPU_OMP_ELEMENTWISE_GATHER_H
#define CPU_OMP_ELEMENTWISE_GATHER_H

#include "term/layout.h"

/* An index names a whole row of neighbours, which is copied as one. */
bool gathers_whole_rows(const struct layout *layout);
axf_status gather_rows(const axf_context *context, const struct layout *layout);

/* Many rows have the same indices, which name their columns. */
bool gathers_same_columns(const struct layout *layout);
axf_status gather_columns(const axf_context *context, const struct layout *layout);

axf_status gather_elements(const axf_context *context, const struct layout *layout);

#endif
