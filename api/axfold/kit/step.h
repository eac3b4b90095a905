/* One step (steps.h) on one value. Given a constant `op`, a typed function shrinks to that one step. */
#ifndef AXFOLD_KIT_STEP_H
#define AXFOLD_KIT_STEP_H

#include <axfold/kit/arithmetic.h>
#include <axfold/math.h>

/* A device with no float64 must decline the steps that have AXF_USES_FLOAT64. This only lets the switch compile. */
#if !AXF_HAS_FLOAT64
#define axf_pow_f32(x, y) NAN
#define axf_sin_f32(x) NAN
#define axf_cos_f32(x) NAN
#define axf_tan_f32(x) NAN
#define axf_erfc_f32(x) NAN
#endif

/* axf_step_f32 and axf_step_f64. */
#define AXF_REAL float
#define AXF_TYPED(name) name##_f32
#define AXF_LIBM(name) name##f
#include <axfold/kit/step_float.inc>

#if AXF_HAS_FLOAT64
#define AXF_REAL double
#define AXF_TYPED(name) name##_f64
#define AXF_LIBM(name) name
#include <axfold/kit/step_float.inc>
#endif

#if !AXF_HAS_FLOAT64
#undef axf_pow_f32
#undef axf_sin_f32
#undef axf_cos_f32
#undef axf_tan_f32
#undef axf_erfc_f32
#endif

AXF_INLINE_ALWAYS uint64_t axf_step_of_integers(axf_op op, bool is_signed, uint64_t v, uint64_t a,
                                                uint64_t b) {
#define AXF_ON_INTEGERS(X, constant, number, name, operands, traits, minor, revision, meaning, on_floats,    \
                        formula, derivatives)                                                                \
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
#if AXF_HAS_FLOAT64
    case AXF_FLOAT64: return axf_value_f64(axf_step_f64(op, v.f64, a.f64, b.f64));
#endif
    case AXF_INT64: return axf_value_i64(axf_step_i64(op, v.i64, a.i64, b.i64));
    default: return axf_value_u64(axf_step_u64(op, v.u64, a.u64, b.u64));
    }
}

/* v ⊕ a. For a constant `op`, only that step is compiled. */
AXF_INLINE_ALWAYS axf_value axf_join(axf_op op, axf_dtype work_type, axf_value v, axf_value a) {
    switch (work_type) {
    case AXF_FLOAT32: return axf_value_f32(axf_step_f32(op, v.f32, a.f32, 0));
#if AXF_HAS_FLOAT64
    case AXF_FLOAT64: return axf_value_f64(axf_step_f64(op, v.f64, a.f64, 0));
#endif
    case AXF_INT64: return axf_value_i64(axf_step_i64(op, v.i64, a.i64, 0));
    default: return axf_value_u64(axf_step_u64(op, v.u64, a.u64, 0));
    }
}

#endif
