/* How folds and scans cut their groups into blocks, and how many of those an item takes. */
#ifndef OPENCL_BLOCKS_H
#define OPENCL_BLOCKS_H

#include "host/launch.h"

/* FROM_STATES or FROM_TERM. */
int32_t source_of(const axf_task *task);

int64_t node_bytes(const launch *self);

/* Orders the outer dimensions, and goes by rows or by columns, whichever reads memory in order. On a CPU it sets the
 * size of a block, whose rows have at most `longest_run` elements. */
void choose_blocks(launch *self, int32_t first_operand, int32_t longest_run);

/* A power of two times `block`, the elements that an item takes at once. */
int64_t choose_span(const launch *self, int64_t block);

#endif
