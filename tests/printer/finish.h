/* What becomes of a term's leaf, on the host and in printed source alike: it meets itself, and is stored. */
#ifndef AXFOLD_TESTS_FINISH_H
#define AXFOLD_TESTS_FINISH_H

#include <axfold/kit/fold.h>

/* An element of any dtype, in the low bytes of `bits`. */
typedef union cell {
    uint64_t bits;
    uint8_t uint8_t_value;
    uint16_t uint16_t_value;
    uint32_t uint32_t_value;
    uint64_t uint64_t_value;
    int8_t int8_t_value;
    int16_t int16_t_value;
    int32_t int32_t_value;
    int64_t int64_t_value;
    float float_value;
#if AXF_HAS_FLOAT64
    double double_value;
#endif
} cell;

AXF_INLINE axf_folding folding_for(int32_t fold, axf_dtype type) {
    axf_folding folding = {fold, type, type, 0, axf_convert(AXF_INT64, axf_value_i64(7), type)};
    return folding;
}

AXF_INLINE uint64_t finish(axf_folding folding, axf_pair leaf, axf_dtype dtype) {
    const bool divides = folding.fold == AXF_FOLD_SUM && axf_is_float(folding.work_type);
    cell out[2] = {{0}}; /* gcc sees that a state would not fit one */
    axf_fold_finish(&folding, axf_fold_combine(&folding, leaf, leaf), divides ? 3 : 1, dtype, out);
    return out[0].bits;
}

#endif
