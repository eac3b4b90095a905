#include "lanes.inc"

#include "combine.inc"

#include "matmul_pack.inc"

#include "matmul_finish.inc"

#include "matmul_bands.inc"
#include "matmul_lanes.inc"
#include "matmul_tiles.inc"

const struct matmul_kernels IN_THIS_SET(TYPED(matmul_kernels)) = {
    .pack = TYPED(pack),
    .finish = TYPED(finish),
    .tiles = TYPED(multiply_tiles),
    .fused_bands = TYPED(multiply_fused_bands),
    .tree_bands = TYPED(multiply_tree_bands),
    .transposed_bands = TYPED(multiply_transposed_bands),
    .lanes = TYPED(multiply_lanes),
    .tile_rows = TILE_ROWS,
    .tile_columns = TILE_VECTORS * LANES,
    .band_columns = BAND_VECTORS * LANES,
};
