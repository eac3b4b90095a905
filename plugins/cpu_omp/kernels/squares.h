/* Transposition in registers, of squares that are one block on a side. */
#ifndef CPU_OMP_KERNELS_SQUARES_H
#define CPU_OMP_KERNELS_SQUARES_H

#include "vector.h"

static_assert(SQUARE_BYTES == (int)BLOCK_BYTES, "a square is one block on a side");

/* Each block of the vectors holds a square. As many perfect shuffles as a side has bits transpose them. */
INLINE void transpose_in_blocks(int bytes, vector_i32 v[SQUARE_BYTES]) {
    const int side = SQUARE_BYTES / bytes;
    UNROLLED
    for (int round = 0; round < __builtin_ctz((unsigned)side); round++) {
        vector_i32 zipped[SQUARE_BYTES];
        UNROLLED
        for (int i = 0; i < side; i++)
            zipped[i] = zip_in_blocks(bytes, i % 2, v[i / 2], v[i / 2 + side / 2]);
        UNROLLED
        for (int i = 0; i < side; i++)
            v[i] = zipped[i];
    }
}

#endif
