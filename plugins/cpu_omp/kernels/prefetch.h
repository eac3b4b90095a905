/* How the kernels keep memory busy: software prefetches, and several streams at once. */
#ifndef CPU_OMP_KERNELS_PREFETCH_H
#define CPU_OMP_KERNELS_PREFETCH_H

#include "tuning.h"
#include "vector.h"

enum { SHORTEST_STREAM_BYTES = 4096, NEAR_BYTES = 512, NEAR_STREAM_BYTES = 2560 };

/* Into L2, which can have many more misses in flight than L1. It never faults. */
INLINE void prefetch(const void *near, int64_t bytes_ahead) {
    __builtin_prefetch(moved(near, bytes_ahead), 0, 2);
}

/* Into L1, for what is read very soon. */
INLINE void prefetch_near(const void *near, int64_t bytes_ahead) {
    __builtin_prefetch(moved(near, bytes_ahead), 0, 3);
}

INLINE void prefetch_into(bool is_near, const void *near, int64_t bytes_ahead) {
    if (is_near)
        prefetch_near(near, bytes_ahead);
    else
        prefetch(near, bytes_ahead);
}

/* For loads out of address order, and for a loop with so much arithmetic that its own loads run little ahead. */
INLINE void prefetch_range(const void *near, int64_t bytes_ahead, int64_t bytes) {
    if (tuning.prefetches_near)
        for (int64_t at = 0; at < bytes; at += LINE_BYTES)
            prefetch_near(near, bytes_ahead + at);
    else
        for (int64_t at = 0; at < bytes; at += LINE_BYTES)
            prefetch(near, bytes_ahead + at);
}

/* Vector `number` of a block prefetches for its own line. In one burst, they would hold up the block's loads. */
INLINE void prefetch_in_turn(const void *block, int64_t bytes_ahead, int number, int64_t bytes_each) {
    for (int64_t at = -number * bytes_each & (LINE_BYTES - 1); at < bytes_each; at += LINE_BYTES)
        prefetch_near(block, bytes_ahead + number * bytes_each + at);
}

/* For a block of a tight loop that loads in address order, which the hardware prefetcher follows best by itself. */
INLINE void prefetch_stream(const void *near) {
    if (tuning.opens_pages)
        prefetch(near, tuning.prefetch_bytes);
}

/* The same column of a later row, about the prefetch distance away, for rows that are read `together` at a time. */
INLINE int64_t rows_ahead(int64_t row_bytes, int64_t pitch, int64_t together) {
    const int64_t band_bytes = together * row_bytes, distance = tuning.prefetch_bytes;
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a row is never empty */
    return (band_bytes >= distance ? 1 : distance / band_bytes + 1) * together * pitch;
}

/* From byte `at` of a row to NEAR_BYTES on, which past its end is in the row `to_next` bytes away. */
INLINE int64_t along_row(int64_t at, int64_t row_bytes, int64_t to_next) {
    return at + NEAR_BYTES < row_bytes ? NEAR_BYTES : to_next + NEAR_BYTES - padded_bytes(row_bytes, 1);
}

/* Long rows of a band are streams that the hardware prefetcher follows by itself. */
INLINE bool rows_are_streams(int64_t row_bytes) {
    return tuning.reads_streams && row_bytes >= SHORTEST_STREAM_BYTES;
}

/* Rows that share a page are best prefetched in address order. */
INLINE bool rows_prefetch_in_order(int64_t row_bytes, int64_t pitch) {
    return tuning.reads_streams && pitch == row_bytes && row_bytes <= SHORTEST_STREAM_BYTES / 2;
}

#endif
