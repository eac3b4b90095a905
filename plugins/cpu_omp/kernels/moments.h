/* The squared deviations of sliding windows. A merge has eight inputs and four results, so as terms it would take six passes. */
#ifndef CPU_OMP_KERNELS_MOMENTS_H
#define CPU_OMP_KERNELS_MOMENTS_H

#include "kernels.h"

/* A run of vectors, `pitch` bytes apart in x and in the result, of which only the first `lanes` lanes exist. Elements are
 * numbered through whole vectors, and result i is that of the elements i, i + unit, and so on. */
struct sliding_run {
    const char *x;
    char *result;
    int64_t pitch, lanes;
    int64_t count, unit, width; /* `count` results, of `width` elements each */
    char *room;
};

/* The count, pivot, centre and squares, of a level and of the windows so far. */
enum { MOMENT_PLANES = 8 };

/* Each level may reach one vector further than its windows do. The planes start in different sets of the cache. */
static inline int64_t moment_plane_bytes(int64_t elements, int64_t element_bytes) {
    enum { PAGE_BYTES = 4096, MOST_LEVELS = 64 };
    return (elements * element_bytes + MOST_LEVELS * MAX_VECTOR_BYTES + PAGE_BYTES) / PAGE_BYTES *
               PAGE_BYTES +
           PAGE_BYTES / MOMENT_PLANES;
}

#ifdef INSTRUCTION_SET
void IN_THIS_SET(slide_moments_f32)(const struct sliding_run *given);
void IN_THIS_SET(slide_moments_f64)(const struct sliding_run *given);
#endif

#endif
