/* What the formulas of steps.h call, other than the elementary functions of math.h. It is all that a fold needs. */
#ifndef AXFOLD_KIT_ARITHMETIC_H
#define AXFOLD_KIT_ARITHMETIC_H

#include <axfold/kit/convert.h>

/* axf_min_f32, and so max, truth, sign, powi and combine; and the same for f64. */
#define AXF_REAL float
#define AXF_TYPED(name) name##_f32
#include <axfold/kit/arithmetic_float.inc>

#if AXF_HAS_FLOAT64
#define AXF_REAL double
#define AXF_TYPED(name) name##_f64
#include <axfold/kit/arithmetic_float.inc>
#endif

AXF_INLINE uint64_t axf_pow_u64(uint64_t base, uint64_t exponent) {
    uint64_t power = 1;
    for (; exponent; exponent >>= 1, base *= base)
        if (exponent & 1U)
            power *= base;
    return power;
}

AXF_INLINE int64_t axf_pow_i64(int64_t base, int64_t exponent) {
    if (exponent < 0 && base != 1 && base != -1)
        return 0;
    return (int64_t)axf_pow_u64((uint64_t)base, (uint64_t)exponent);
}

AXF_INLINE_ALWAYS uint64_t axf_pow_of_integers(bool is_signed, uint64_t base, uint64_t exponent) {
    return is_signed ? (uint64_t)axf_pow_i64((int64_t)base, (int64_t)exponent) : axf_pow_u64(base, exponent);
}

AXF_INLINE_ALWAYS bool axf_is_below(bool is_signed, uint64_t left, uint64_t right) {
    return is_signed ? (int64_t)left < (int64_t)right : left < right;
}

AXF_INLINE_ALWAYS uint64_t axf_shift_right(bool is_signed, uint64_t v, uint64_t places) {
    uint64_t sign = axf_is_below(is_signed, v, 0) ? UINT64_MAX : 0;
    return (places < 64 ? (v ^ sign) >> (places & 63) : 0) ^ sign;
}

/* Magnitudes are divided, as the lowest int64 over -1 would trap. It wraps to itself. */
AXF_INLINE uint64_t axf_floor_divide_integers(bool is_signed, uint64_t v, uint64_t a) {
    bool v_is_negative = axf_is_below(is_signed, v, 0), a_is_negative = axf_is_below(is_signed, a, 0);
    uint64_t above = v_is_negative ? 0 - v : v, below = a_is_negative ? 0 - a : a;
    if (!below)
        return 0;
    return v_is_negative == a_is_negative ? above / below : 0 - (above + below - 1) / below;
}

AXF_INLINE_ALWAYS uint64_t axf_combine_integers(axf_op op, bool is_signed, uint64_t v, uint64_t a) {
    switch (op) {
    case AXF_ADD: return v + a;
    case AXF_SUB: return v - a;
    case AXF_MUL: return v * a;
    case AXF_MIN: return axf_is_below(is_signed, a, v) ? a : v;
    case AXF_MAX: return axf_is_below(is_signed, v, a) ? a : v;
    case AXF_LT: return axf_is_below(is_signed, v, a);
    case AXF_GT: return axf_is_below(is_signed, a, v);
    default: return v == a;
    }
}

/* v ⊕ a, for the steps that folds and the accumulate kernel use: add, sub, mul, min, max, lt, gt and eq. */
AXF_INLINE_ALWAYS axf_value axf_combine(axf_op op, axf_dtype work_type, axf_value v, axf_value a) {
    switch (work_type) {
    case AXF_FLOAT32: return axf_value_f32(axf_combine_f32(op, v.f32, a.f32));
#if AXF_HAS_FLOAT64
    case AXF_FLOAT64: return axf_value_f64(axf_combine_f64(op, v.f64, a.f64));
#endif
    default: return axf_value_u64(axf_combine_integers(op, work_type == AXF_INT64, v.u64, a.u64));
    }
}

#endif
