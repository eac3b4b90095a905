/* The short formulas on the float type AXF_REAL. arithmetic.h includes this once for each. */

/* Equal values differ only as -0 and +0 do, and a NaN with more bits set is still a NaN. */
AXF_INLINE_ALWAYS AXF_REAL AXF_TYPED(axf_min)(AXF_REAL v, AXF_REAL a) {
    AXF_REAL lower_or_v = a < v ? a : v;
    AXF_REAL lower_or_a = v < a ? v : a;
    return AXF_TYPED(axf_from_bits)(AXF_TYPED(axf_bits)(lower_or_v) | AXF_TYPED(axf_bits)(lower_or_a));
}

AXF_INLINE_ALWAYS AXF_REAL AXF_TYPED(axf_max)(AXF_REAL v, AXF_REAL a) {
    return -AXF_TYPED(axf_min)(-v, -a);
}

AXF_INLINE_ALWAYS AXF_REAL AXF_TYPED(axf_truth)(bool condition) {
    return AXF_TYPED(axf_select)(condition, 1, 0);
}

AXF_INLINE_ALWAYS AXF_REAL AXF_TYPED(axf_sign)(AXF_REAL v) {
    return AXF_TYPED(axf_select)(v != v, v, AXF_TYPED(axf_truth)(v > 0) - AXF_TYPED(axf_truth)(v < 0));
}

/* The squares v, v^2, v^4.. that the exponent's bits name are multiplied from the lowest up. */
AXF_INLINE AXF_REAL AXF_TYPED(axf_powi)(AXF_REAL v, int32_t exponent) {
    AXF_REAL power = 1;
    for (uint32_t bits = exponent < 0 ? 0U - (uint32_t)exponent : (uint32_t)exponent; bits; bits >>= 1) {
        if (bits & 1U)
            power *= v;
        v *= v;
    }
    return exponent < 0 ? 1 / power : power;
}

AXF_INLINE_ALWAYS AXF_REAL AXF_TYPED(axf_combine)(axf_op op, AXF_REAL v, AXF_REAL a) {
    switch (op) {
    case AXF_ADD: return v + a;
    case AXF_SUB: return v - a;
    case AXF_MUL: return v * a;
    case AXF_MIN: return AXF_TYPED(axf_min)(v, a);
    case AXF_MAX: return AXF_TYPED(axf_max)(v, a);
    case AXF_LT: return AXF_TYPED(axf_truth)(v < a);
    case AXF_GT: return AXF_TYPED(axf_truth)(v > a);
    default: return AXF_TYPED(axf_truth)(v == a);
    }
}

#undef AXF_REAL
#undef AXF_TYPED
