/* One step of a term on one vector. */
#include "formulas.h"

/* Integers wrap in unsigned lanes. */
#if WORK_IS_FLOAT
#define WRAPPING VECTOR
#else
#define WRAPPING UNSIGNED_VECTOR
#endif

/* `bias` is the sign bit where integer lanes are unsigned, and else 0. */
INLINE MASK TYPED(is_below)(VECTOR left, VECTOR right, MASK bias) {
    return WORK_IS_FLOAT ? left < right : ((MASK)left ^ bias) < ((MASK)right ^ bias);
}

INLINE MASK TYPED(is_at_most)(VECTOR left, VECTOR right, MASK bias) {
    return WORK_IS_FLOAT ? left <= right : ~TYPED(is_below)(right, left, bias);
}

#if WORK_IS_FLOAT
#include "significands.inc"

/* As axf_step, less the long formulas, which the compiler would copy to every use before it drops them. */
INLINE WORK TYPED(short_formula)(axf_op op, WORK v, WORK a, WORK b) {
#define SHORT_CASE(X, constant, number, name, operands, traits, minor, revision, meaning, formula, ...)      \
    case constant: return IS_OUT_OF_LINE(constant, traits) ? v : (formula);
    switch (op) {
        AXF_STEP_TABLE(SHORT_CASE, ) /* NOLINT(bugprone-branch-clone) */
    default: return v;
    }
#undef SHORT_CASE
}

/* The table's own formula, in a loop of one vector's length, which compilers keep in registers. */
INLINE VECTOR TYPED(formula)(axf_op op, VECTOR v, VECTOR a, VECTOR b) {
    WORK lanes[3][LANES];
    TYPED(store)(lanes[0], v);
    TYPED(store)(lanes[1], a);
    TYPED(store)(lanes[2], b);
#pragma omp simd
    for (int i = 0; i < LANES; i++)
        lanes[0][i] = TYPED(short_formula)(op, lanes[0][i], lanes[1][i], lanes[2][i]);
    return TYPED(load)(lanes[0]);
}

INLINE VECTOR TYPED(float_step)(axf_op op, VECTOR v, VECTOR a, VECTOR b) {
    VECTOR exponent;
    switch (op) {
    case AXF_MIN: return TYPED(combine)(COMBINE_MIN, v, a);
    case AXF_MAX: return -TYPED(combine)(COMBINE_MIN, -v, -a);
    case AXF_DIV: return v / a;
    case AXF_NEG: return -v;
    case AXF_ABS: return (VECTOR)((MASK)v & ~(MASK)TYPED(splat)((WORK)-0.0));
#if defined(USES_AVX512)
    case AXF_EXP:
        return sizeof(WORK) == 4 ? (VECTOR)exp_by_scaling((vector_f32)v) : TYPED(formula)(op, v, a, b);
#endif
    case STEP_REPLACE_NAN: return TYPED(without_nan)(v, a);
    case STEP_SKIP_NAN: return TYPED(blend)(TYPED(is_nan)(a), b, v);
    case STEP_SIGNIFICAND: return TYPED(split)(v, &exponent);
    case STEP_EXPONENT: TYPED(split)(v, &exponent); return exponent;
    default: return TYPED(formula)(op, v, a, b);
    }
}
#else
/* Zeros come in. Lanes under a word have no shift by a count of their own, so they take each bit of it in turn. */
INLINE VECTOR TYPED(shifted)(bool is_left, VECTOR v, VECTOR count) {
    const WRAPPING within = (WRAPPING)count & (BITS - 1);
    WRAPPING bits = (WRAPPING)v;
    if (BITS >= 32)
        bits = is_left ? bits << within : bits >> within;
    UNROLLED
    for (int by = 1; BITS < 32 && by < BITS; by *= 2)
        bits = (WRAPPING)TYPED(blend)((count & TYPED(splat)((WORK)by)) != 0,
                                      (VECTOR)(is_left ? bits << by : bits >> by), (VECTOR)bits);
    return (VECTOR)bits & (within == (WRAPPING)count);
}

INLINE VECTOR TYPED(integer_step)(axf_op op, VECTOR v, VECTOR a, VECTOR b, MASK bias) {
    const VECTOR zero = {0}, is_negative = TYPED(is_below)(v, zero, bias);
    switch (op) {
    case AXF_FMA: return (VECTOR)((WRAPPING)v * (WRAPPING)a + (WRAPPING)b);
    case AXF_SIGN: return is_negative | TYPED(truth)(v != 0);
    case AXF_RELU: return v & ~is_negative;
    case AXF_ISNAN:
    case AXF_ISINF: return zero;
    case AXF_ISFINITE: return zero + 1;
    case AXF_BITWISE_LEFT_SHIFT: return TYPED(shifted)(true, v, a);
    case AXF_BITWISE_RIGHT_SHIFT: return TYPED(shifted)(false, v ^ is_negative, a) ^ is_negative;
    case AXF_BITWISE_INVERT: return ~v;
    case AXF_MIN: return TYPED(blend)(TYPED(is_below)(a, v, bias), a, v);
    case AXF_MAX: return TYPED(blend)(TYPED(is_below)(v, a, bias), a, v);
    case AXF_NEG: return (VECTOR) - (WRAPPING)v;
    case AXF_ABS: return TYPED(blend)(is_negative, (VECTOR) - (WRAPPING)v, v);
    case AXF_BITWISE_AND: return v & a;
    case AXF_BITWISE_OR: return v | a;
    case AXF_BITWISE_XOR: return v ^ a;
    default: return v; /* the steps that round */
    }
}
#endif

/* On integers, only for those that have a narrow_rule_of. */
INLINE VECTOR TYPED(vector_step)(axf_op op, VECTOR v, VECTOR a, VECTOR b, MASK bias) {
    switch (op) {
    case AXF_COPY: return a;
    case AXF_ADD: return (VECTOR)((WRAPPING)v + (WRAPPING)a);
    case AXF_SUB: return (VECTOR)((WRAPPING)v - (WRAPPING)a);
    case AXF_RSUB: return (VECTOR)((WRAPPING)a - (WRAPPING)v);
    case AXF_MUL: return (VECTOR)((WRAPPING)v * (WRAPPING)a);
    case AXF_SQUARE: return (VECTOR)((WRAPPING)v * (WRAPPING)v);
    case AXF_EQ: return TYPED(truth)(v == a);
    case AXF_NE: return TYPED(truth)(v != a);
    case AXF_LT: return TYPED(truth)(TYPED(is_below)(v, a, bias));
    case AXF_LE: return TYPED(truth)(TYPED(is_at_most)(v, a, bias));
    case AXF_GT: return TYPED(truth)(TYPED(is_below)(a, v, bias));
    case AXF_GE: return TYPED(truth)(TYPED(is_at_most)(a, v, bias));
    case AXF_LOGICAL_AND: return TYPED(truth)((v != 0) & (a != 0));
    case AXF_LOGICAL_OR: return TYPED(truth)((v != 0) | (a != 0));
    case AXF_LOGICAL_XOR: return TYPED(truth)((v != 0) ^ (a != 0));
    case AXF_LOGICAL_NOT: return TYPED(truth)(v == 0);
    case AXF_SELECT: return TYPED(blend)(v != 0, a, b);
    case AXF_KEEP: return TYPED(blend)(a != 0, v, b);
    case AXF_REPLACE: return TYPED(blend)(v == a, b, v);
#if WORK_IS_FLOAT
    default: return TYPED(float_step)(op, v, a, b);
#else
    default: return TYPED(integer_step)(op, v, a, b, bias);
#endif
    }
}

#undef WRAPPING
