/* copysign, hypot, logaddexp, and division that rounds down, with its remainder. */

/* Which NaN an operation makes differs between machines, so its sign must not show. */
AXF_INLINE_ALWAYS AXF_REAL AXF_OWN(copysign)(AXF_REAL x, AXF_REAL y) {
    return AXF_OWN(flip)(AXF_LIBM(fabs)(x), AXF_OWN(bits)(AXF_IF(y != y, 0, y)));
}

/* A power of two brings the squares into range. Their exact rounding errors then correct the root, by Newton's step. */
AXF_INLINE AXF_REAL AXF_OWN(hypot)(AXF_REAL x, AXF_REAL y) {
    x = AXF_LIBM(fabs)(x);
    y = AXF_LIBM(fabs)(y);
    AXF_REAL high = AXF_IF(x < y, y, x), low = AXF_IF(x < y, x, y);
    AXF_REAL up = AXF_EITHER(0x1p100F, 0x1p700), down = AXF_EITHER(0x1p-80F, 0x1p-700);
    bool is_huge = high > AXF_EITHER(0x1p50F, 0x1p400), is_tiny = high < AXF_EITHER(0x1p-40F, 0x1p-400);
    AXF_REAL scale = AXF_IF(is_huge, down, AXF_IF(is_tiny, up, 1));
    high *= scale;
    low *= scale;
    AXF_REAL root = AXF_LIBM(sqrt)(AXF_FUSED(high, high, low * low));
    AXF_REAL square = root * root, part = high * high;
    AXF_REAL excess =
        AXF_FUSED(-low, low, square - part) + (AXF_FUSED(root, root, -square) - AXF_FUSED(high, high, -part));
    root = AXF_IF(root == 0, 0, root - excess / (root + root));
    root *= AXF_IF(is_huge, 1 / down, AXF_IF(is_tiny, 1 / up, 1));
    return AXF_IF((x == INFINITY) | (y == INFINITY), INFINITY, root);
}

AXF_INLINE AXF_REAL AXF_OWN(logaddexp)(AXF_REAL x, AXF_REAL y) {
    return AXF_IF(x < y, y, x) + AXF_OWN(softplus)(AXF_IF(x == y, 0, -AXF_LIBM(fabs)(x - y)));
}

/* C's fmod, for a finite x and a y that is neither zero nor NaN. It is long division, with digits so short that each
 * quotient is right or one too high, and each remainder exact. */
AXF_INLINE AXF_REAL AXF_OWN(truncated_remainder)(AXF_REAL x, AXF_REAL y) {
    const AXF_REAL digit = AXF_EITHER(0x1p22F, 0x1p51), unit = AXF_LIBM(fabs)(y);
    AXF_REAL rest = AXF_LIBM(fabs)(x), place = unit;
    if (rest < unit)
        return x;
    while (rest >= place * digit)
        place *= digit;
    for (;;) {
        rest = AXF_FUSED(-AXF_LIBM(floor)(rest / place), place, rest);
        rest += AXF_IF(rest < 0, place, 0);
        if (place == unit)
            return AXF_OWN(flip)(rest, AXF_OWN(bits)(x));
        place *= 1 / digit;
    }
}

AXF_INLINE AXF_REAL AXF_OWN(remainder)(AXF_REAL x, AXF_REAL y) {
    if (!(AXF_LIBM(fabs)(x) < INFINITY && AXF_LIBM(fabs)(y) > 0))
        return AXF_OWN(from_bits)(AXF_EITHER(AXF_NAN_F32, AXF_NAN_F64));
    AXF_REAL rest = AXF_OWN(truncated_remainder)(x, y);
    return AXF_OWN(copysign)(rest + AXF_IF((rest != 0) & ((x < 0) != (y < 0)), y, 0), y);
}

/* The floor of the real quotient, where floor(x / y) would be that of a rounded one. */
AXF_INLINE AXF_REAL AXF_OWN(floor_divide)(AXF_REAL x, AXF_REAL y) {
    if (!(AXF_LIBM(fabs)(x) < INFINITY && AXF_LIBM(fabs)(y) < INFINITY && y != 0))
        return x / y;
    AXF_REAL quotient = x / y, whole = AXF_LIBM(floor)(quotient);
    /* Only a whole quotient can have been rounded up to that. The residue's sign says whether it was. */
    AXF_REAL residue = AXF_FUSED(-whole, y, x);
    bool is_above = (residue != 0) & ((residue < 0) != (y < 0)) & (AXF_LIBM(fabs)(whole) < INFINITY);
    return AXF_IF(is_above, whole - 1, whole);
}
