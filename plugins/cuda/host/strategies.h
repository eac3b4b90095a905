// The ways in which kernels are launched. AXFOLD_LOG=1 names the one of each launch; docs/cuda.md explains them.
#pragma once

#define GPU_STRATEGY_TABLE(X)                                                                                \
    X(long_rows)                                                                                             \
    X(short_rows)                                                                                            \
    X(narrow_columns)                                                                                        \
    X(wide_columns)                                                                                          \
    X(mapped_long_rows)                                                                                      \
    X(mapped_short_rows)                                                                                     \
    X(mapped_columns)                                                                                        \
    X(compiled_long_rows)                                                                                    \
    X(compiled_short_rows)                                                                                   \
    X(compiled_columns)                                                                                      \
    X(compiled_elementwise)                                                                                  \
    X(compiled_transposing)                                                                                  \
    X(compiled_passes)                                                                                       \
    X(exact_rows)                                                                                            \
    X(exact_columns)                                                                                         \
    X(exact_merge)                                                                                           \
    X(elementwise)                                                                                           \
    X(transposing)                                                                                           \
    X(scan_rows)                                                                                             \
    X(scan_columns)                                                                                          \
    X(scan_totals)                                                                                           \
    X(scan_carries)                                                                                          \
    X(gather)                                                                                                \
    X(scatter_keys)                                                                                          \
    X(sort_count)                                                                                            \
    X(sort_place)                                                                                            \
    X(scatter_starts)                                                                                        \
    X(scatter_subtrees)                                                                                      \
    X(scatter_roots)                                                                                         \
    X(order_tiles)                                                                                           \
    X(order_merge)                                                                                           \
    X(order_write)                                                                                           \
    X(matmul_tiles)                                                                                          \
    X(matmul_cublas)                                                                                         \
    X(fused_tiles)                                                                                           \
    X(fused_windows)                                                                                         \
    X(fused_chains)                                                                                          \
    X(fused_large_tiles)                                                                                     \
    X(upload_table)
