/* Packs a tile from a tensor of any strides into rows with no gaps, and back. The bits stay as they are. */
#ifndef CPU_OMP_TERM_PACK_H
#define CPU_OMP_TERM_PACK_H

#include "term/tile.h"

/* Short runs are packed many at a time where so many lie evenly. Fewer do not pay for working out a shuffle. */
enum { FEWEST_SHUFFLED_RUNS = 128 };

/* Room for where a tile's rows and runs lie. */
struct tile_offsets {
    int64_t rows[MAX_TILE_ELEMENTS], runs[MAX_TILE_ELEMENTS];
};

/* A vector after the end of `dense` may be overwritten. */
void pack_tile(const int64_t *shape, const axf_operand *tensor, const struct tile *tile,
               struct tile_offsets *offsets, void *dense);

void unpack_tile(const int64_t *shape, const axf_operand *tensor, const struct tile *tile,
                 struct tile_offsets *offsets, const void *dense);

/* Fills `all` bytes with copies of the `first` ones, by doubling. */
void repeat_bytes(char *start, int64_t first, int64_t all);

/* The bytes from a tile to its `next`, or 0. */
int64_t distance_to_next(const int64_t *shape, const axf_operand *tensor, const struct tile *tile);

#endif
