/* One step (steps.h) on one value. Given a constant `op`, a typed function shrinks to that one step. */
#ifndef AXFOLD_KIT_STEP_H
#define AXFOLD_KIT_STEP_H

#include <axfold/kit/convert.h>
#include <axfold/math.h>

/* axf_min_f32, axf_max_f32, axf_step_f32, and the same for f64. */
#define AXF_REAL float
#define AXF_TYPED(name) name##_f32
#define AXF_LIBM(name) name##f
#include <axfold/kit/step_float.inc>

#define AXF_REAL double
#define AXF_TYPED(name) name##_f64
#define AXF_LIBM(name) name
#include <axfold/kit/step_float.inc>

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

AXF_INLINE_ALWAYS uint64_t axf_step_of_integers(axf_op op, bool is_signed, uint64_t v, uint64_t a,
                                                uint64_t b) {
#define AXF_ON_INTEGERS(X, constant, number, name, operands, traits, minor, revision, meaning, on_floats,    \
                        formula, ...)                                                                        \
    case constant: return formula;
    switch (op) {
        AXF_STEP_TABLE(AXF_ON_INTEGERS, ) /* NOLINT(bugprone-branch-clone) */
    default: return v;
    }
#undef AXF_ON_INTEGERS
}

AXF_INLINE_ALWAYS uint64_t axf_step_u64(axf_op op, uint64_t v, uint64_t a, uint64_t b) {
    return axf_step_of_integers(op, false, v, a, b);
}

AXF_INLINE_ALWAYS int64_t axf_step_i64(axf_op op, int64_t v, int64_t a, int64_t b) {
    return (int64_t)axf_step_of_integers(op, true, (uint64_t)v, (uint64_t)a, (uint64_t)b);
}

/* An operand that the step does not take may have any value. */
AXF_INLINE axf_value axf_apply_step(axf_op op, axf_dtype work_type, axf_value v, axf_value a, axf_value b) {
    switch (work_type) {
    case AXF_FLOAT32: return axf_value_f32(axf_step_f32(op, v.f32, a.f32, b.f32));
    case AXF_FLOAT64: return axf_value_f64(axf_step_f64(op, v.f64, a.f64, b.f64));
    case AXF_INT64: return axf_value_i64(axf_step_i64(op, v.i64, a.i64, b.i64));
    default: return axf_value_u64(axf_step_u64(op, v.u64, a.u64, b.u64));
    }
}

/* v ⊕ a. For a constant `op`, only that step is compiled. */
AXF_INLINE_ALWAYS axf_value axf_join(axf_op op, axf_dtype work_type, axf_value v, axf_value a) {
    switch (work_type) {
    case AXF_FLOAT32: return axf_value_f32(axf_step_f32(op, v.f32, a.f32, 0));
    case AXF_FLOAT64: return axf_value_f64(axf_step_f64(op, v.f64, a.f64, 0));
    case AXF_INT64: return axf_value_i64(axf_step_i64(op, v.i64, a.i64, 0));
    default: return axf_value_u64(axf_step_u64(op, v.u64, a.u64, 0));
    }
}

#endif
