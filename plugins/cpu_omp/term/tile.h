/* A tile is a rectangle of a task's elements. */
#ifndef CPU_OMP_TERM_TILE_H
#define CPU_OMP_TERM_TILE_H

#include "kernels/kernels.h"
#include "kernels/tuning.h"
#include "term/range.h"

#include <axfold/kit/convert.h>

/* Each row has each column. The two ranges share no dimension, in either order; the index is 0 in any
 * dimension that neither has. */
struct tile {
    struct range rows, columns;
    const struct tile *next; /* if known, the one that is read after it, to prefetch */
};

/* Buffers have room for the largest tile of any tuning. An element may need two offsets, so their number is bounded too. */
enum { MAX_TILE_BYTES = 32768, MAX_TILE_ELEMENTS = 16384 };

/* So many offsets are listed at a time. */
enum { MOST_LISTED = 2048 };

/* A task with fewer elements does not pay for much planning. */
enum { FEW_ELEMENTS = 2048 };

/* The most elements that a tile may have, to fit a buffer in lanes of this type. */
static inline int64_t tile_capacity(axf_dtype type) {
    return min(tuning.tile_bytes >> __builtin_ctzll((uint64_t)axf_element_bytes(type)), MAX_TILE_ELEMENTS);
}

/* The extra lines are room for a vector, and keep the same place of two buffers out of one cache set. */
struct tile_buffer {
    _Alignas(64) char bytes[MAX_TILE_BYTES + 3 * 64];
};

static inline int64_t tile_size(const struct tile *tile) {
    return tile->rows.count * tile->columns.count;
}

/* Lays some groups, or parts of them, along a tile's rows, or else `across` them, one to a column. */
static inline struct tile tile_of_groups(bool across, struct range outputs, struct range group) {
    return across ? (struct tile){group, outputs} : (struct tile){outputs, group};
}

/* Of the element that lies `offset` elements from the one at index 0. */
static inline char *address_in(const axf_operand *tensor, int64_t offset) {
    return (char *)tensor->memory + (tensor->offset + offset * axf_element_bytes(tensor->dtype));
}

/* Of a tile's first element. */
char *tile_address(const int64_t *shape, const axf_operand *tensor, const struct tile *tile);

/* Tiles of one size that cover a larger one, numbered row-major. */
struct tiling {
    struct tile whole;
    int64_t rows, columns; /* of each */
    int64_t across, count;
};

/* Tiles of `columns` columns at most, and as many rows as `capacity` allows. */
struct tiling cover_with_tiles(struct tile whole, int64_t columns, int64_t capacity);
struct tile tile_number(const struct tiling *tiling, int64_t number);

/* The last two dimensions of a task. */
static inline struct tile first_plane(const axf_task *task) {
    const int32_t last = task->rank - 1;
    return (struct tile){whole_range(task->shape, last > 0 ? last - 1 : 0, last),
                         whole_range(task->shape, last, last + 1)};
}

/* For a tiling of that plane, whose numbers go on through the planes after it. */
static inline struct tile tile_of_planes(const struct tiling *tiling, int64_t number) {
    struct tile tile = tiling->count > 1 ? tile_number(tiling, number % tiling->count) : tiling->whole;
    if (tile.rows.first_dimension > 0)
        tile.rows.start += number / tiling->count * tiling->whole.rows.count;
    tile.rows.first_dimension = 0;
    return tile;
}

/* Whether a tensor holds a tile of any size in evenly spaced rows, each of neighbours or of one element. */
bool view_source(const int64_t *shape, const axf_operand *tensor, const struct tile *tile,
                 struct source *view);

/* The same, but a row must be neighbours. */
bool view_tile(const int64_t *shape, const axf_operand *tensor, const struct tile *tile, struct plane *view);

#endif
