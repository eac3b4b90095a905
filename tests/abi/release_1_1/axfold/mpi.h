/* libaxfold_mpi: reductions and scans of a tensor that is split among MPI ranks, with the bits of the one call on the
 * whole.
 *
 * Every function is collective, and blocks. If any rank fails, or the ranks disagree, all of them get the same
 * error, which names the rank. MPI's own errors go to the communicator's error handler. */
#ifndef AXFOLD_MPI_H
#define AXFOLD_MPI_H

#include <axfold/partial.h>

#include <mpi.h>

AXF_BEGIN_C

/* As a root: every rank gets the result. */
#define AXF_MPI_ALL (-1)

/* The reduction of the tensor that the ranks' pieces make, joined along `split_axis` in rank order. A piece may
 * have any length there, 0 too.
 *
 * Returns the result on the piece's device, or NULL on a rank other than the root; or an error handle.
 * Options are the reduction's, but for ties. The tensors of where, weights and map line up with the rank's own
 * piece. Only the ranks that get the result read out and accumulate. */
AXF_API axf_tensor *axf_mpi_reduce(axf_reduction reduction, const axf_tensor *piece, int64_t split_axis,
                                   int root, MPI_Comm ranks, const axf_options *options);

/* The same with the operation's inputs after x, as for axf_partial_new_with. */
AXF_API axf_tensor *axf_mpi_reduce_with(axf_reduction reduction, const axf_tensor *piece, int64_t split_axis,
                                        int root, MPI_Comm ranks, const axf_argument *inputs,
                                        const axf_options *options);

/* The same for pieces that lie in a grid. `grid` comes from MPI_Cart_create, and its dimension i splits the axis
 * split_axes[i]. Ranks with the same coordinate there have the same length along it. With one split axis, any
 * communicator will do. */
AXF_API axf_tensor *axf_mpi_reduce_grid(axf_reduction reduction, const axf_tensor *piece, axf_ints split_axes,
                                        int root, MPI_Comm grid, const axf_argument *inputs,
                                        const axf_options *options);

/* Each rank gets the part of the whole's scan that lines up with its piece, or an error handle. The pieces lie as for
 * axf_mpi_reduce_grid. Options: those of the one call, where out has the result's dtype. */
AXF_API axf_tensor *axf_mpi_cumsum(const axf_tensor *piece, axf_ints split_axes, MPI_Comm grid,
                                   const axf_options *options);
AXF_API axf_tensor *axf_mpi_cumprod(const axf_tensor *piece, axf_ints split_axes, MPI_Comm grid,
                                    const axf_options *options);

/* axf_segment_reduce of the whole, and otherwise as axf_mpi_reduce_grid. `ids` has an id for each of the piece's own
 * rows. */
AXF_API axf_tensor *axf_mpi_segment_reduce(const axf_tensor *piece, const axf_tensor *ids,
                                           int64_t num_segments, axf_reduction reduction,
                                           const axf_tensor *ord, axf_ints split_axes, int root,
                                           MPI_Comm grid, const axf_options *options);

/* For ranks that feed their share in several pieces, or in boxes that make no grid. Messages are smallest where
 * neighbouring ranks have neighbouring pieces. `*whole` becomes a new partial with all of them, or NULL on a rank other
 * than the root and after a failure. */
AXF_API axf_status axf_mpi_merge(const axf_partial *own, int root, MPI_Comm ranks, axf_partial **whole);

/* AXF_OK if that is every rank's status. Otherwise the status of the lowest rank that failed, whose axf_last_error
 * becomes every rank's. */
AXF_API axf_status axf_mpi_agree(axf_status status, MPI_Comm ranks);

AXF_END_C

#endif
