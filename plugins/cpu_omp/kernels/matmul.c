#include "matmul.h"

#include "multiply_add.h"
#include "prefetch.h"

#include <stdlib.h>

/* The sums of a tile, or the rows of a band, fill three quarters or a half of the registers. A multiply-add that is no
 * instruction needs them itself. */
#if VECTOR_BYTES == 64 || defined(USES_NEON)
enum { TILE_ROWS = 6, TILE_VECTORS = 4, BAND_VECTORS = 2 };
#elif defined(USES_AVX2)
enum { TILE_ROWS = 6, TILE_VECTORS = 2, BAND_VECTORS = 1 };
#else
enum { TILE_ROWS = 2, TILE_VECTORS = 2, BAND_VECTORS = 1 };
#endif

static_assert(MAX_DEPTH / AXF_CHAIN_LENGTH < 1 << CHAIN_LEVELS,
              "each bit of a count of leaves needs a level");

#define OUT_OF_LINE static __attribute__((noinline))

INLINE int64_t lesser(int64_t a, int64_t b) {
    return a < b ? a : b;
}

/* The sums of subtrees wait on a stack. This many of them join leaf `number`. */
INLINE int carries_of(int64_t number, bool is_last) {
    return is_last ? __builtin_popcountll((uint64_t)number) : __builtin_ctzll(~(uint64_t)number);
}

INLINE void advance_prefetcher(struct prefetcher *ahead, int64_t lines) {
    while (lines > 0 && ahead->rows > 0) {
        const int64_t bytes = lesser(lines * LINE_BYTES, ahead->row_bytes - ahead->at);
        prefetch_range(ahead->row, ahead->at, bytes);
        lines -= (bytes + LINE_BYTES - 1) / LINE_BYTES;
        ahead->at += bytes;
        if (ahead->at == ahead->row_bytes) {
            ahead->row = moved(ahead->row, ahead->pitch);
            ahead->at = 0;
            ahead->rows--;
        }
    }
}

/* A panel of b, and where its sums go. */
struct panel {
    const char *b;
    const struct outlet *outlet;
    int64_t column; /* of that outlet */
    int lanes;      /* of the last vector */
    bool is_plain;
};

#define FLOATS_ONLY
#define TEMPLATE "matmul.inc"
#include "each_type.h"
