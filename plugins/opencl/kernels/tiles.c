#include "kernels/tiles.h"

#include "kernels/blocks.h"

enum { FEW_COLUMNS = 16, NARROW = 32 };

/* Orders the outer dimensions as tiles.cl has them. */
static void sort_dimensions(launch *self) {
    const int32_t end = self->frame.traits.outer_rank;
    const int32_t columns_begin = move_varying_forward(self, X, 0, end);
    const int32_t rows_begin = move_varying_forward(self, A, 0, columns_begin);
    order_by_cost(self, X, rows_begin, columns_begin);
    order_by_cost(self, X, columns_begin, end);
    self->key.tiling.batch_rank = rows_begin;
    self->key.tiling.row_rank = columns_begin - rows_begin;
}

static int32_t columns_begin(const launch *self) {
    return self->key.tiling.batch_rank + self->key.tiling.row_rank;
}

static int64_t row_count(const launch *self) {
    return count_of(self, self->key.tiling.batch_rank, columns_begin(self));
}

static int64_t column_count(const launch *self) {
    return count_of(self, columns_begin(self), self->frame.traits.outer_rank);
}

/* The order of two factors changes no bit. The columns are the longer side of a thin product, and else the side along
 * which `out` lies. */
static void choose_sides(launch *self) {
    task_traits *own = &self->frame.traits;
    sort_dimensions(self);
    const int64_t rows = row_count(self), columns = column_count(self);
    if (least(rows, columns) < NARROW ? rows <= columns
                                      : llabs(stride_of(self, OUT, own->outer_rank - 1)) <=
                                            llabs(stride_of(self, OUT, columns_begin(self) - 1)))
        return;
    const axf_operand *x = self->operands[X];
    self->operands[X] = self->operands[A];
    self->operands[A] = x;
    own->x_dtype = self->operands[X]->dtype;
    own->a_dtype = x->dtype;
    sort_dimensions(self);
}

/* A block of sums is twelve vectors, which leaves room for its factors in sixteen registers. */
static void size_for_cpu(launch *self, int64_t rows) {
    tiling *tile = &self->key.tiling;
    tile->each_rows = rows == 1 ? 1 : rows <= 4 ? 4 : 6;
    tile->each_columns = (int32_t)(2 * 4 * (int64_t)self->key.vector_floats / node_bytes(self));
    tile->rows = 96;
    tile->columns = (int32_t)(512 / node_bytes(self));
    tile->depth = AXF_CHAIN_LENGTH;
}

/* A slab is one cache line deep. A thin tile gives its items columns where it has no rows for them. */
static void size_for_gpu(launch *self, int64_t rows) {
    const int32_t items = self->key.group_size, square = 1 << log2_up(items) / 2;
    const int32_t items_down = (int32_t)least(square, rows <= 4 ? 1 : rows <= 16 ? 4 : items);
    tiling *tile = &self->key.tiling;
    tile->each_rows = rows == 1 ? 1 : 4;
    tile->each_columns = items_down == square ? 4 : items_down == 1 ? 1 : 2;
    tile->rows = items_down * tile->each_rows;
    tile->columns = items / items_down * tile->each_columns;
    tile->depth = (int32_t)(CACHE_LINE / node_bytes(self));
    while (tile->depth > 1 && (cl_ulong)(tile->depth * (tile->rows + tile->columns + 2) * node_bytes(self)) >
                                  device_of(self->context)->properties->local_bytes)
        tile->depth /= 2;
}

/* Few tiles share out their chains too. */
static void cover_with_tiles(launch *self) {
    frame *own = &self->frame;
    const tiling *tile = &self->key.tiling;
    const int64_t tiles = count_of(self, 0, tile->batch_rank) * divide_up(row_count(self), tile->rows) *
                          divide_up(column_count(self), tile->columns);
    const int64_t wanted = items_wanted(self) / (4 * self->key.group_size);
    own->span = AXF_CHAIN_LENGTH << TILE_LEVELS;
    while (own->span > AXF_CHAIN_LENGTH && tiles * divide_up(own->count, own->span) < wanted)
        own->span /= 2;
    own->parts = divide_up(own->count, own->span);
    own->groups = tiles * own->parts;
    own->by_columns = true;
    own->repeats = 1;
}

bool choose_tiles(launch *self) {
    if (!self->key.is_compiled)
        return false;
    launch tiled = *self;
    choose_sides(&tiled);
    const int64_t rows = row_count(&tiled);
    if (column_count(&tiled) < FEW_COLUMNS)
        return false;
    tiling *tile = &tiled.key.tiling;
    const int32_t along = tiled.frame.traits.rank - 1, across = tiled.frame.traits.outer_rank - 1;
    tile->a_along_k = llabs(stride_of(&tiled, A, along)) < llabs(stride_of(&tiled, A, across));
    tile->x_along_k = rows == 1 || llabs(stride_of(&tiled, X, along)) <=
                                       llabs(stride_of(&tiled, X, columns_begin(&tiled) - 1));
    /* A tile of one row reuses nothing. It is still the way to read along k, and yet work across the columns. */
    if (rows == 1 && !tile->a_along_k)
        return false;
    if (is_serial(&tiled))
        size_for_cpu(&tiled, rows);
    else
        size_for_gpu(&tiled, rows);
    tiled.key.shape = SHAPE_TILES;
    cover_with_tiles(&tiled);
    *self = tiled;
    return true;
}
