/* What the formulas of the other files share. */

#define AXF_HALF_PI_HIGH AXF_EITHER(0x1.921fb6p0F, 0x1.921fb54442d18p0)
#define AXF_HALF_PI_LOW AXF_EITHER(-0x1.777a5cp-25F, 0x1.1a62633145c07p-54)

/* a + b·c + tail, in hardly more than one rounding. a is 0, or no smaller than b·c, and the tail is the smallest. */
AXF_INLINE_ALWAYS AXF_REAL AXF_OWN(careful_sum)(AXF_REAL a, AXF_REAL b, AXF_REAL c, AXF_REAL tail) {
    AXF_REAL high = a + b * c;
    return high + (AXF_FUSED(b, c, a - high) + tail);
}

/* The value, negated where the top bit of `sign` is set. */
AXF_INLINE_ALWAYS AXF_REAL AXF_OWN(flip)(AXF_REAL value, AXF_WORD sign) {
    return AXF_OWN(from_bits)(AXF_OWN(bits)(value) ^ (sign & AXF_EITHER(AXF_SIGN_F32, AXF_SIGN_F64)));
}

/* NaN stays. */
AXF_INLINE_ALWAYS AXF_REAL AXF_OWN(at_most)(AXF_REAL x, AXF_REAL limit) {
    return AXF_IF(x > limit, limit, x);
}
