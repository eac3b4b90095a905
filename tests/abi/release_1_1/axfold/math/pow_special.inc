/* x^y from `power`, which is |x|^y as exp(y·ln |x|) gives it. pow.h includes this once for each float type.
 * AXF_WHOLE is the least number whose last place is 1. */
AXF_INLINE_ALWAYS AXF_REAL AXF_TYPED(axf_pow_special)(AXF_REAL x, AXF_REAL y, AXF_REAL power) {
    AXF_REAL size = AXF_LIBM(fabs)(y);
    AXF_REAL rounder = AXF_TYPED(axf_select)(size < AXF_WHOLE, AXF_WHOLE, 0);
    AXF_REAL rounded = size + rounder;
    AXF_REAL if_odd = AXF_TYPED(axf_from_bits)(AXF_TYPED(axf_bits)(rounded) << (8 * sizeof(AXF_REAL) - 1) &
                                               AXF_TYPED(axf_bits)(x));
    AXF_REAL if_whole = AXF_TYPED(axf_select)(size < 2 * AXF_WHOLE, if_odd, 0);
    AXF_REAL finite_x = AXF_TYPED(axf_select)(x == -(AXF_REAL)INFINITY, 0, x);
    AXF_REAL if_not = AXF_TYPED(axf_select)(finite_x < 0, (AXF_REAL)NAN, 0);
    AXF_REAL sign_or_nan = AXF_TYPED(axf_select)(rounded - rounder == size, if_whole, if_not);

    power = AXF_TYPED(axf_select)(AXF_LIBM(fabs)(x) == 1, 1, power);
    power = AXF_TYPED(axf_from_bits)(AXF_TYPED(axf_bits)(power) | AXF_TYPED(axf_bits)(sign_or_nan));
    power = AXF_TYPED(axf_select)(y == 0, 1, power);
    power = AXF_TYPED(axf_select)(y == 1, x, power);
    return AXF_TYPED(axf_select)(y == 2, x * x, power);
}

#undef AXF_REAL
#undef AXF_TYPED
#undef AXF_LIBM
#undef AXF_WHOLE
