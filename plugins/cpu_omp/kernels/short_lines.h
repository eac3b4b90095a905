/* The first levels of the tree, on short lines that are the columns of planes and follow each other in the group. A vector of
 * lines is added in bands of 2^levels rows, as stagger.inc says, and shuffles then put the nodes in the group's order:
 *
 *     line     0 1 2 3
 *     band 0   a b d e      a . d .      The rows past a line's end are the first ones of the next line. So a node that
 *              a c d f                   spans two lines is whole in the first, and is dropped from the second.
 *     band 1   b c e f      b c e f
 *              b . e .                   The nodes are then a b c d e f. */
#ifndef CPU_OMP_KERNELS_SHORT_LINES_H
#define CPU_OMP_KERNELS_SHORT_LINES_H

#include "kernels.h"

enum {
    BAND_LEVELS = 3, /* of a band of BAND_ROWS */
    MOST_LINE_LEVELS = 4,
    FEW_BANDS = 4, /* so many stay in registers */
    MOST_LINE_BANDS = 64,
    LONGEST_SHORT_LINE = MOST_LINE_BANDS << MOST_LINE_LEVELS
};

/* What the length of the lines settles. */
struct line_bands {
    int64_t length;
    int levels; /* a vector has 2^levels lanes at least */
    int count;
    /* Each band then goes across many lines, as all would not stay in L1. It has BAND_LEVELS, if the lanes allow. */
    bool go_in_turn;
    /* For each word of the nodes of a vector of lines, and of 2^levels more: its band times the words of a vector, plus its
     * place among those lines. */
    int32_t sources[(2 * MOST_LINE_BANDS + FEW_BANDS) * MAX_VECTOR_BYTES / 4];
};

/* The first line starts a node, and zeros follow the last. */
struct short_lines {
    const struct line_bands *bands;
    const char *data;
    const int64_t *planes; /* the bytes to the first line of each */
    const int64_t
        *offsets; /* and on to each row of the bands; past the length, to the row in the next lane */
    int64_t lines, head, run; /* of all planes, of the first, and of a whole one */
    int64_t lead;             /* so many vectors of lines on are prefetched */
    bool deviates, squares;   /* a term is then x less the two shifts, or the square of that */
    axf_value shifts[2];
    char *nodes; /* with room for a vector more */
};

#ifdef INSTRUCTION_SET
void IN_THIS_SET(add_short_lines_f32)(const struct short_lines *call);
void IN_THIS_SET(add_short_lines_f64)(const struct short_lines *call);
#endif

#endif
