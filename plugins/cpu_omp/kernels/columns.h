/* columns.c: a gather of the same columns from each row. */
#ifndef CPU_OMP_KERNELS_COLUMNS_H
#define CPU_OMP_KERNELS_COLUMNS_H

#include "kernels.h"

/* Elements have 4 or 8 bytes, and keep their bits. Those between two picked ones may be read. */
struct picked_columns {
    struct plane plane;
    const int64_t *columns;
    int64_t rows, count, element_bytes;
    char *result;
    int64_t pitch;
};

#ifdef INSTRUCTION_SET
void IN_THIS_SET(pick_columns)(const struct picked_columns *call);
#endif

#endif
