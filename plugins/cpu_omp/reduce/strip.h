/* The first pass of transposed.c on one strip: some lines that are neighbours in memory, with a line in each lane.
 *
 *     line 0   line 1   line 2         Subtrees start at a different row in each line, and the last one of a line
 *       a        b        d            goes on in its successor, the next line of the group. So the rows past the
 *       a        c        d            end are the first ones of the successors.
 *       b        c        e */
#ifndef CPU_OMP_REDUCE_STRIP_H
#define CPU_OMP_REDUCE_STRIP_H

#include "kernels/staggered.h"
#include "reduce/lines.h"
#include "term/term.h"

enum {
    STRIP_BYTES = 4096,
    /* A term that the kernel does not work out itself goes through a buffer, in strips of up to this width. */
    EVALUATED_STRIP_BYTES = 2048,
    /* Strips start at a multiple of so many lines, which fill whole vectors. */
    LANE_STEP = MAX_VECTOR_BYTES / sizeof(float)
};

struct crossing {
    struct lines lines;
    struct deviation deviation;
    struct term term;
    /* In the numbering of lines.all, the distance to a line's successor, by how many dimensions start again there. */
    int64_t to_successor[AXF_MAX_TASK_RANK];
    int32_t distances;
};

size_t strip_room_bytes(void);

/* Writes the subtrees that start in `window`, which is some rows of these lines, from a multiple of their size on. */
void add_strip(const struct crossing *job, struct evaluator *evaluator, void *scratch, struct range lines,
               struct range window);

#endif
