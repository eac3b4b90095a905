/* Partial results: a reduction that is fed its input in pieces, anywhere and in any order, and still has the bits
 * of the one call. docs/distributed.md is the guide.
 *
 * A piece is a box of the input, or some of its rows: the first reduced axis is that of the rows. A call that fails
 * leaves the partial as it was. Threads may use different partials, and read the same ones, with no locking. */
#ifndef AXFOLD_PARTIAL_H
#define AXFOLD_PARTIAL_H

#include <axfold/operations.h>

AXF_BEGIN_C

/* X(constant, number, name). Each is the operation axf_<name>(x, options). */
#define AXF_REDUCTION_TABLE(X)                                                                               \
    X(AXF_REDUCE_SUM, 1, sum)                                                                                \
    X(AXF_REDUCE_MEAN, 2, mean)                                                                              \
    X(AXF_REDUCE_PROD, 3, prod)                                                                              \
    X(AXF_REDUCE_MIN, 4, min)                                                                                \
    X(AXF_REDUCE_MAX, 5, max)                                                                                \
    X(AXF_REDUCE_ARGMIN, 6, argmin)                                                                          \
    X(AXF_REDUCE_ARGMAX, 7, argmax)                                                                          \
    X(AXF_REDUCE_ALL, 8, all)                                                                                \
    X(AXF_REDUCE_ANY, 9, any)                                                                                \
    X(AXF_REDUCE_COUNT_NONZERO, 10, count_nonzero)                                                           \
    X(AXF_REDUCE_VAR, 11, var)                                                                               \
    X(AXF_REDUCE_STD, 12, std)                                                                               \
    X(AXF_REDUCE_LOGSUMEXP, 13, logsumexp)

/* Likewise, for those that have more inputs after x. The two tables share their numbers. */
#define AXF_REDUCTION_WITH_INPUTS_TABLE(X) X(AXF_REDUCE_VECTOR_NORM, 14, vector_norm)

typedef int32_t axf_reduction;
enum { AXF_REDUCTION_TABLE(AXF_ENUMERATOR) AXF_REDUCTION_WITH_INPUTS_TABLE(AXF_ENUMERATOR) };

typedef struct axf_partial axf_partial;

/* The number of rows of an input that ends where its last piece does. */
#define AXF_UNKNOWN_LENGTH (-1)

/* A partial with no pieces yet, for a whole input of this dtype and shape, whose groups have fewer than 2^52
 * elements. Pieces and the result are on `device`. Returns it or an error handle; pass either to
 * axf_partial_free, as scopes do not hold partials. Only a sum or mean takes a complex dtype.
 * Options, where the reduction takes them: axes, keepdims, dtype, order, skip_nan, correction, last_index. For
 * axf_partial_scan, also reverse. */
AXF_API axf_partial *axf_partial_new(axf_device *device, axf_reduction reduction, axf_dtype dtype,
                                     axf_ints shape, const axf_options *options);

/* The same with the operation's inputs after x, as its row in operations.h lists them: for vector_norm,
 * &(axf_argument){.number = ord}. With NULL, as in axf_partial_new, they have their usual values. */
AXF_API axf_partial *axf_partial_new_with(axf_device *device, axf_reduction reduction, axf_dtype dtype,
                                          axf_ints shape, const axf_argument *inputs,
                                          const axf_options *options);

/* Another partial with the same pieces, or an error handle. They share their states, so it takes no time. */
AXF_API axf_partial *axf_partial_copy(const axf_partial *partial);

/* NULL is ignored. */
AXF_API void axf_partial_free(axf_partial *partial);

/* As axf_status_of, for a partial. */
AXF_API axf_status axf_partial_status(const axf_partial *partial);

/* Borrowed: do not close it. NULL for an error handle. */
AXF_API axf_device *axf_partial_device(const axf_partial *partial);

/* Adds the rows of `piece`, the first of which is row `offset` of the whole. It may have none. Fails for rows that
 * were fed before, for another dtype or shape, and for a traced tensor.
 * Options: where, weights, map. Their tensors line up with the piece, and every piece needs the same kinds.
 * Every map has the same steps, in every pass; their operands may differ. */
AXF_API axf_status axf_partial_feed(axf_partial *partial, const axf_tensor *piece, int64_t offset,
                                    const axf_options *options);

/* The same for a box, cut along any axes, whose first element has the index `start` in the whole. It may be empty. */
AXF_API axf_status axf_partial_feed_box(axf_partial *partial, const axf_tensor *piece, axf_ints start,
                                        const axf_options *options);

/* The rows of axf_cumsum or axf_cumprod of the whole that line up with `piece`, which starts at row `offset`. `before`
 * is the partial of the sum or prod over that one axis, and stays as it is. It holds all the rows before the piece
 * and no others; if it was made with reverse, all those after it. Fails also where axf_partial_feed would.
 * Options: where, map, exclusive. */
AXF_API axf_tensor *axf_partial_scan(const axf_partial *before, const axf_tensor *piece, int64_t offset,
                                     const axf_options *options);

/* Adds the pieces of `other`, which stays as it is and may be on another device. Fails where they overlap, or where
 * the two differ in their reduction, inputs, options, steps, dtype, shape or pass. A new partial takes on the other's
 * pass. */
AXF_API axf_status axf_partial_merge(axf_partial *partial, const axf_partial *other);

/* How many more times every piece must be fed after this time. It starts at 2 for var and std, at 1 for logsumexp
 * and for a norm of finite order above 1 or up to -1, and otherwise at 0.
 *
 * For a norm it is the most that may be needed, and can fall to 0 as pieces come: order 2 needs no second pass if the
 * partial has every row and no sum of squares is out of range. Workers agree on it before they feed a pass and after
 * they have merged it. axf_partial_next_pass still allows a pass that has become needless. */
AXF_API int axf_partial_passes_left(const axf_partial *partial);

/* Ends a pass. The partial keeps what the pass found, and has no pieces again. Fails for a gap. */
AXF_API axf_status axf_partial_next_pass(axf_partial *partial);

/* The result. The partial stays as it is, so one of unknown length can be fed further. Fails for a gap, and before
 * the last pass. Options: out, accumulate. */
AXF_API axf_tensor *axf_partial_finish(const axf_partial *partial, const axf_options *options);

/* The bytes that axf_partial_write needs now; 0 for an error handle. */
AXF_API size_t axf_partial_size(const axf_partial *partial);

/* The most that it needs in this pass, whichever adjacent rows it holds, with any map. Valid once a piece has been fed.
 * Other boxes may need more. */
AXF_API size_t axf_partial_size_limit(const axf_partial *partial);

/* Writes axf_partial_size bytes that any machine, and any later release, can read. Fails if they need more than
 * `capacity`. */
AXF_API axf_status axf_partial_write(const axf_partial *partial, void *bytes, size_t capacity);

/* The partial that was written as exactly these bytes, or an error handle if they are damaged or of a newer
 * format. */
AXF_API axf_partial *axf_partial_read(axf_device *device, const void *bytes, size_t size);

AXF_END_C

#endif
