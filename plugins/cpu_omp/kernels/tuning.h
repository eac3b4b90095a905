/* What suits the memory system of the CPU that was found. system/cpu.c has the values. None changes a result. */
#ifndef CPU_OMP_KERNELS_TUNING_H
#define CPU_OMP_KERNELS_TUNING_H

#include <stdbool.h>
#include <stdint.h>

struct tuning {
    const char *name;
    int64_t tile_bytes;     /* what is packed at a time; a power of two from 8 to 32 KiB */
    int64_t prefetch_bytes; /* the distance */
    int64_t cached_bytes; /* an input up to this size is most likely in a near cache, and is not prefetched */
    int64_t non_temporal_bytes; /* a result of this size or more is written with non-temporal stores */
    bool opens_pages;           /* one prefetch in each block of a sequential loop hides its page crossings */
    bool reads_streams;         /* several distant streams, side by side, give more bandwidth than one */
    bool prefetches_stores;     /* the hardware prefetcher runs too little ahead of them */
    bool follows_operands;      /* it needs no help where a fold reads long rows of several tensors */
    bool leads_long_loops;      /* a loop along a row gains by prefetching every cache line */
    bool
        prefetches_near; /* stretches of memory, and rows that are read side by side, are best prefetched into L1 */
};

extern __attribute__((visibility("hidden"))) struct tuning tuning;

#endif
