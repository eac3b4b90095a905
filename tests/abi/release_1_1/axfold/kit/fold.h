/* The folds (AXF_FOLD_TABLE): a term becomes a leaf, neighbours combine, and the root is finished.
 * Every node is an axf_pair, whose `number` is 0 where the fold has no use for it. */
#ifndef AXFOLD_KIT_FOLD_H
#define AXFOLD_KIT_FOLD_H

#include <axfold/kit/arithmetic.h>
#include <axfold/kit/wide.h>

/* No fold needs the long formulas, and a compiler that runs while the user waits is spared them. */
#ifndef AXF_DEVICE_SOURCE
#include <axfold/kit/step.h>
#endif

/* What a fold needs of its task, small enough to pass to a device by value. */
typedef struct axf_folding {
    int32_t fold;
    axf_dtype work_type;
    axf_dtype fold_type;
    uint32_t flags;
    axf_value identity;
} axf_folding;

#ifndef AXF_DEVICE_SOURCE
AXF_INLINE axf_folding axf_folding_of(const axf_task *task) {
    axf_folding folding = {task->fold, task->work_type, task->fold_type, task->flags, task->identity};
    return folding;
}
#endif

AXF_INLINE axf_pair axf_make_pair(axf_value value, int64_t number) {
    axf_pair pair = {value, number};
    return pair;
}

/* ---- Products of floats -------------------------------------------------------------------------------- */

#if AXF_HAS_FLOAT64
/* value·2^exponent as a prod state. */
AXF_INLINE axf_pair axf_split_f64(double value, int64_t exponent) {
    if (value == 0 || (axf_bits_f64(value) & AXF_INFINITY_F64) == AXF_INFINITY_F64)
        return axf_make_pair(axf_value_f64(value), 0);
    bool subnormal = fabs(value) < 0x1p-1022;
    uint64_t bits = axf_bits_f64(subnormal ? value * 0x1p64 : value);
    return axf_make_pair(axf_value_u64((bits & ~AXF_INFINITY_F64) | axf_bits_f64(0.5)),
                         exponent + (int64_t)(bits >> 52 & 0x7ffU) - (subnormal ? 1086 : 1022));
}

AXF_INLINE axf_pair axf_split(axf_dtype type, axf_value value, int64_t exponent) {
    axf_pair pair = axf_split_f64(axf_to_f64(type, value), exponent);
    return axf_make_pair(axf_convert(AXF_FLOAT64, pair.value, type), pair.number);
}

/* The value of a prod state, in one rounding. */
AXF_INLINE axf_value axf_unsplit(axf_dtype type, axf_pair pair) {
    double significand = axf_to_f64(type, pair.value);
    if (pair.number == 0)
        return pair.value;
    double magnitude = axf_round_scaled((uint64_t)(fabs(significand) * 0x1p53), pair.number - 53, type);
    return axf_convert(AXF_FLOAT64, axf_value_f64(copysign(magnitude, significand)), type);
}
#else
/* OpenCL's frexp is exact, and its ldexp rounds once. */
AXF_INLINE axf_pair axf_split(axf_dtype type, axf_value value, int64_t exponent) {
    if (value.f32 == 0 || !isfinite(value.f32))
        return axf_make_pair(value, 0);
    int own;
    float significand = frexp(value.f32, &own);
    return axf_make_pair(axf_value_f32(significand), exponent + own);
}

AXF_INLINE axf_value axf_unsplit(axf_dtype type, axf_pair pair) {
    return axf_value_f32(ldexp(pair.value.f32, (int)clamp(pair.number, -200L, 200L)));
}
#endif

/* ---- Leaves -------------------------------------------------------------------------------------------- */

AXF_INLINE bool axf_fold_finds_index(int32_t fold) {
    return fold == AXF_FOLD_ARGMIN || fold == AXF_FOLD_ARGMAX;
}

/* `index` is what argmin and argmax report: index_base + the number in the group. */
AXF_INLINE axf_pair axf_fold_leaf(const axf_folding *folding, axf_value term, int64_t index) {
    if (folding->fold == AXF_FOLD_COUNT)
        return axf_make_pair(axf_value_i64(axf_is_true(folding->work_type, term)), 0);
    if (folding->fold == AXF_FOLD_PROD && axf_is_float(folding->work_type))
        return axf_split(folding->work_type, term, 0);
    return axf_make_pair(term, axf_fold_finds_index(folding->fold) ? index : 0);
}

/* The leaf of an element that is masked out, and the fold of no elements. */
AXF_INLINE axf_pair axf_fold_masked(const axf_folding *folding) {
    if (folding->fold == AXF_FOLD_MIN || folding->fold == AXF_FOLD_MAX)
        return axf_make_pair(folding->identity, 0);
    axf_value neutral = axf_value_i64(folding->fold == AXF_FOLD_PROD);
    return axf_fold_leaf(folding, axf_convert(AXF_INT64, neutral, folding->work_type), -1);
}

/* The leaf of an element that is not masked out, but skipped as NaN. */
AXF_INLINE axf_pair axf_fold_skipped(const axf_folding *folding) {
    if (folding->fold == AXF_FOLD_MIN || folding->fold == AXF_FOLD_MAX)
        return axf_make_pair(folding->work_type == AXF_FLOAT32 ? axf_value_f32(axf_from_bits_f32(AXF_NAN_F32))
                                                               : axf_value_u64(AXF_NAN_F64),
                             0);
    return axf_fold_masked(folding);
}

/* ---- Nodes --------------------------------------------------------------------------------------------- */

/* ⊕ on values of `fold_type`, as AXF_TASK_ACCUMULATE joins `out` and the result. */
AXF_INLINE axf_value axf_fold_join(const axf_folding *folding, axf_value left, axf_value right) {
    axf_dtype type = folding->fold_type;
    if (folding->fold == AXF_FOLD_SUM || folding->fold == AXF_FOLD_COUNT)
        return axf_combine(AXF_ADD, type, left, right);
    if (folding->fold == AXF_FOLD_PROD)
        return axf_combine(AXF_MUL, type, left, right);
    if (folding->flags & AXF_TASK_SKIP_NAN && (axf_is_nan(type, left) || axf_is_nan(type, right)))
        return axf_is_nan(type, left) ? right : left;
    return folding->fold == AXF_FOLD_MIN ? axf_combine(AXF_MIN, type, left, right)
                                         : axf_combine(AXF_MAX, type, left, right);
}

/* Whether argmin or argmax prefers `value` to `rival`, whatever their indices. */
AXF_INLINE bool axf_fold_beats(const axf_folding *folding, axf_value value, axf_value rival) {
    axf_dtype type = folding->work_type;
    if (axf_is_nan(type, value))
        return !axf_is_nan(type, rival);
    return axf_is_true(type, folding->fold == AXF_FOLD_ARGMIN ? axf_combine(AXF_LT, type, value, rival)
                                                              : axf_combine(AXF_GT, type, value, rival));
}

AXF_INLINE axf_pair axf_fold_winner(const axf_folding *folding, axf_pair left, axf_pair right) {
    if (left.number < 0 || right.number < 0)
        return right.number < 0 ? left : right;
    if (axf_fold_beats(folding, left.value, right.value))
        return left;
    if (axf_fold_beats(folding, right.value, left.value))
        return right;
    if (folding->flags & AXF_TASK_LAST_INDEX)
        return right.number > left.number ? right : left;
    return right.number < left.number ? right : left;
}

AXF_INLINE axf_pair axf_fold_combine(const axf_folding *folding, axf_pair left, axf_pair right) {
    if (axf_fold_finds_index(folding->fold))
        return axf_fold_winner(folding, left, right);
    axf_value joined = axf_fold_join(folding, left.value, right.value);
    if (folding->fold == AXF_FOLD_PROD && axf_is_float(folding->work_type))
        return axf_split(folding->work_type, joined, left.number + right.number);
    return axf_make_pair(joined, 0);
}

/* ---- The tree ------------------------------------------------------------------------------------------ */

/* A binary counter: for each set bit of `count`, `levels` holds a whole subtree of that many leaves.
 * Set `count` to 0 to start. */
typedef struct axf_tree {
    uint64_t count;
    axf_pair levels[64];
} axf_tree;

AXF_INLINE void axf_tree_push(axf_tree *tree, const axf_folding *folding, axf_pair leaf) {
    int level = 0;
    for (; tree->count >> level & 1U; level++)
        leaf = axf_fold_combine(folding, tree->levels[level], leaf);
    tree->levels[level] = leaf;
    tree->count++;
}

/* The fold of the leaves so far. More may follow, as in a scan. */
AXF_INLINE axf_pair axf_tree_root(const axf_tree *tree, const axf_folding *folding) {
    if (tree->count == 0)
        return axf_fold_masked(folding);
    int level = 0;
    while (!(tree->count >> level & 1U))
        level++;
    axf_pair root = tree->levels[level];
    while (tree->count >> ++level)
        if (tree->count >> level & 1U)
            root = axf_fold_combine(folding, tree->levels[level], root);
    return root;
}

/* ---- Results ------------------------------------------------------------------------------------------- */

/* The root's value in `fold_type`. */
AXF_INLINE axf_value axf_fold_result(const axf_folding *folding, axf_pair root) {
    if (axf_fold_finds_index(folding->fold))
        return axf_value_i64(root.number);
    if (folding->fold == AXF_FOLD_PROD && axf_is_float(folding->work_type))
        return axf_unsplit(folding->work_type, root);
    if (folding->fold == AXF_FOLD_SUM && !axf_is_true(folding->work_type, root.value))
        return axf_value_u64(0);
    return root.value;
}

/* Stores a result of `fold_type`, after joining it to `out` if the task accumulates. */
AXF_INLINE void axf_fold_store(const axf_folding *folding, axf_value result, axf_dtype out_dtype, void *out) {
    if (folding->flags & AXF_TASK_ACCUMULATE)
        result = axf_fold_join(folding, axf_load(out_dtype, out, folding->fold_type), result);
    axf_store(out_dtype, out, folding->fold_type, result);
}

/* Writes the root to `out`, as a value or as AXF_STATE_PAIR. `divisor` is 1 where the task has none. Without
 * float64 the bits are the same for every divisor that is a float32. */
AXF_INLINE void axf_fold_finish(const axf_folding *folding, axf_pair root, axf_widest divisor,
                                axf_dtype out_dtype, void *out) {
    if (out_dtype == AXF_STATE_PAIR) {
        *(axf_pair *)out = axf_make_pair(axf_canonical(folding->work_type, root.value), root.number);
        return;
    }
    axf_value result = axf_fold_result(folding, root);
    if (divisor != 1) {
#if AXF_HAS_FLOAT64
        axf_value quotient = axf_value_f64(axf_to_f64(folding->fold_type, result) / divisor);
        result = axf_convert(AXF_FLOAT64, quotient, folding->fold_type);
#else
        result = axf_value_f32(result.f32 / divisor);
#endif
    }
    axf_fold_store(folding, result, out_dtype, out);
}

/* The float dtype that an exact sum is rounded to. */
AXF_INLINE axf_dtype axf_exact_dtype(const axf_folding *folding, axf_dtype out_dtype) {
    return folding->flags & AXF_TASK_ACCUMULATE || !axf_is_float(out_dtype) ? folding->fold_type : out_dtype;
}

#if AXF_HAS_FLOAT64
/* Writes an exact sum that is already rounded to axf_exact_dtype. */
AXF_INLINE void axf_exact_store(const axf_folding *folding, double rounded, axf_dtype out_dtype, void *out) {
    if (folding->flags & AXF_TASK_ACCUMULATE)
        axf_fold_store(folding, axf_convert(AXF_FLOAT64, axf_value_f64(rounded), folding->fold_type),
                       out_dtype, out);
    else
        axf_store(out_dtype, out, AXF_FLOAT64, axf_value_f64(rounded));
}

/* As axf_fold_finish, for exact sums: `out` is a value, or a state like `sum`. */
AXF_INLINE void axf_wide32_finish(const axf_folding *folding, const axf_wide32 *sum, double divisor,
                                  axf_dtype out_dtype, void *out) {
    if (out_dtype == AXF_STATE_WIDE32)
        *(axf_wide32 *)out = *sum;
    else
        axf_exact_store(folding,
                        axf_wide32_round(sum, (uint64_t)divisor, axf_exact_dtype(folding, out_dtype)),
                        out_dtype, out);
}

AXF_INLINE void axf_wide64_finish(const axf_folding *folding, const axf_wide64 *sum, double divisor,
                                  axf_dtype out_dtype, void *out) {
    if (out_dtype == AXF_STATE_WIDE64)
        *(axf_wide64 *)out = *sum;
    else
        axf_exact_store(folding,
                        axf_wide64_round(sum, (uint64_t)divisor, axf_exact_dtype(folding, out_dtype)),
                        out_dtype, out);
}
#endif

#endif
