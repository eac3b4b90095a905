/* Reading a caller's options. */
#ifndef AXFOLD_OPS_OPTIONS_H
#define AXFOLD_OPS_OPTIONS_H

#include <axfold/operations.h>

/* X(name, field, whether it is set in `given`) */
#define OPTION_TABLE(X)                                                                                      \
    X(DTYPE, dtype, given->dtype)                                                                            \
    X(AXES, axes, given->axes.items || given->axes.count)                                                    \
    X(OUT, out, given->out)                                                                                  \
    X(WHERE, where, given->where)                                                                            \
    X(WEIGHTS, weights, given->weights)                                                                      \
    X(MAP, map, given->map.count)                                                                            \
    X(CORRECTION, correction, given->correction != 0)                                                        \
    X(ORDER, order, given->order)                                                                            \
    X(EXACT, exact order, given->order == AXF_ORDER_EXACT)                                                   \
    X(FUSED, fused order, given->order == AXF_ORDER_FUSED)                                                   \
    X(TIES, ties, given->ties)                                                                               \
    X(KEEPDIMS, keepdims, given->keepdims)                                                                   \
    X(ACCUMULATE, accumulate, given->accumulate)                                                             \
    X(SKIP_NAN, skip_nan, given->skip_nan)                                                                   \
    X(LAST_INDEX, last_index, given->last_index)                                                             \
    X(EXCLUSIVE, exclusive, given->exclusive)                                                                \
    X(REVERSE, reverse, given->reverse)

#define OPTION_BIT(name, ...) TAKES_##name = AXF_OPTION_##name,
enum {
    OPTION_TABLE(OPTION_BIT) TAKES_RESULT = TAKES_DTYPE | TAKES_OUT,
    TAKES_REPEATS = TAKES_AXES | TAKES_KEEPDIMS | TAKES_MAP,
    TAKES_GROUPS = TAKES_AXES | TAKES_OUT | TAKES_WHERE | TAKES_SKIP_NAN | TAKES_MAP,
    TAKES_SOFTMAX = TAKES_GROUPS | TAKES_DTYPE | TAKES_ORDER,
    TAKES_SCAN = TAKES_GROUPS | TAKES_DTYPE | TAKES_EXCLUSIVE | TAKES_REVERSE,
    TAKES_SCATTER = TAKES_GROUPS | TAKES_DTYPE | TAKES_ACCUMULATE,
    TAKES_REDUCTION = TAKES_GROUPS | TAKES_KEEPDIMS,
    TAKES_TALLY = TAKES_REDUCTION | TAKES_ACCUMULATE,
    TAKES_INDEX = TAKES_REDUCTION | TAKES_LAST_INDEX,
    TAKES_SMOOTH = TAKES_REDUCTION | TAKES_DTYPE | TAKES_ORDER,
    TAKES_EXTREME = TAKES_TALLY | TAKES_DTYPE | TAKES_TIES,
    TAKES_PROD = TAKES_SMOOTH | TAKES_ACCUMULATE,
    TAKES_SUM = TAKES_PROD | TAKES_EXACT | TAKES_WEIGHTS,
    TAKES_SPREAD = TAKES_SMOOTH | TAKES_WEIGHTS | TAKES_CORRECTION
};
#undef OPTION_BIT

typedef uint32_t option_set;

/* No option: the call takes complex dtypes, in its tensors, its `dtype` and its `out`. */
#define TAKES_COMPLEX ((option_set)1 << 31)

/* Copies `given`, which may be NULL, and fails for an option that is not in `taken` or has no meaning. */
axf_status options_read(axf_options *ours, const axf_options *given, option_set taken);

#endif
