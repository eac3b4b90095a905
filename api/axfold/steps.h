/* The steps of a term or map, one row each. A step replaces the running value v, using up to two operands a and b.
 *
 * All else follows from this table: the constants and names, the kit's code for every plugin, which plugins may be
 * sent a step, and the gradients. docs/contributing.md shows how to add a row. */
#ifndef AXFOLD_STEPS_H
#define AXFOLD_STEPS_H

/* The traits of a step. */
enum {
    AXF_FLOATS_ONLY = 1,
    AXF_INTEGERS_ONLY = 2,
    AXF_GIVES_TRUTH = 4,  /* 1 or 0. As an input any value but zero is true, NaN too. */
    AXF_COMPARES = 8,     /* v with a */
    AXF_LINEAR = 16,      /* its derivatives read no value, so the tape keeps none */
    AXF_HAS_TIES = 32,    /* its derivatives follow the option `ties` */
    AXF_TAKES_WHOLE = 64, /* a is a whole number below AXF_WHOLE_LIMIT in magnitude, and never a tensor */
    AXF_AS_SLOW_AS_DIVIDING = 128,
    AXF_LONG_FORMULA = 256,
    AXF_INSPECTS_FLOATS = 512, /* it looks for what a conversion to integers would have removed */
    AXF_TAKES_TRUTH = 1024,    /* it asks of v and a only whether they are true */
    AXF_USES_FLOAT64 = 2048    /* its formula on float32 does */
};

#define AXF_WHOLE_LIMIT (1 << 24)

/* ROW(X, constant, number, name, operands, traits, ABI minor version that added it,
 *     revision of the formulas that last changed it or 0, meaning,
 *     formula on floats, formula on integers,
 *     (derivatives by v, a and b, as many as it has inputs))
 *
 * Every row has as many columns, since OpenCL C has no variadic macros.
 *
 * The formula on floats is C. In it AXF_KIT(f) is the kit's axf_f_f32 or axf_f_f64, and AXF_LIBM(f) one of libm's
 * exact functions. That on integers works on uint64_t, which wraps, and may ask `is_signed`.
 *
 * A derivative is the gradient of that input, given the result y and its gradient g. It is made of other steps, in
 * the words of runtime/autodiff/expression.h, and is FLAT where the result does not depend on the input. */
/* clang-format off */
#define AXF_STEP_TABLE(ROW, X) \
    ROW(X, AXF_COPY, 1, "copy", 1, AXF_LINEAR, 0, 0, "a", \
        a, a, \
        (FLAT, g)) \
    ROW(X, AXF_ADD, 2, "add", 1, AXF_LINEAR, 0, 0, "v + a", \
        v + a, v + a, \
        (g, g)) \
    ROW(X, AXF_SUB, 3, "sub", 1, AXF_LINEAR, 0, 0, "v - a", \
        v - a, v - a, \
        (g, NEG(g))) \
    ROW(X, AXF_RSUB, 4, "rsub", 1, AXF_LINEAR, 0, 0, "a - v", \
        a - v, a - v, \
        (NEG(g), g)) \
    ROW(X, AXF_MUL, 5, "mul", 1, 0, 0, 0, "v * a", \
        v * a, v * a, \
        (MUL(g, a), MUL(g, v))) \
    ROW(X, AXF_DIV, 6, "div", 1, AXF_FLOATS_ONLY | AXF_AS_SLOW_AS_DIVIDING, 0, 0, "v / a", \
        v / a, v, \
        (DIV(g, a), NEG(MUL(DIV(DIV(v, a), a), g)))) \
    ROW(X, AXF_RDIV, 7, "rdiv", 1, AXF_FLOATS_ONLY | AXF_AS_SLOW_AS_DIVIDING, 0, 0, "a / v", \
        a / v, v, \
        (NEG(MUL(DIV(DIV(a, v), v), g)), DIV(g, v))) \
    ROW(X, AXF_POW, 8, "pow", 1, AXF_LONG_FORMULA | AXF_USES_FLOAT64, 0, 1, "v to the power a", \
        AXF_KIT(pow)(v, a), axf_pow_of_integers(is_signed, v, a), \
        (MUL(KEEP(MUL(OF(AXF_POW, v, SUB(a, N(1))), a), a), g), MUL(MUL(OF(AXF_LOG, REPLACE(v, N(0), N(1))), y), g))) \
    ROW(X, AXF_RPOW, 9, "rpow", 1, AXF_LONG_FORMULA | AXF_USES_FLOAT64, 0, 1, "a to the power v", \
        AXF_KIT(pow)(a, v), axf_pow_of_integers(is_signed, a, v), \
        (MUL(MUL(OF(AXF_LOG, REPLACE(a, N(0), N(1))), y), g), MUL(KEEP(MUL(OF(AXF_POW, a, SUB(v, N(1))), v), v), g))) \
    ROW(X, AXF_MIN, 10, "min", 1, AXF_HAS_TIES, 0, 0, "the lower of v and a; NaN propagates, and -0 is below +0", \
        AXF_KIT(min)(v, a), axf_is_below(is_signed, a, v) ? a : v, \
        (WHERE(OF(AXF_LE, v, a), g), WHERE(OF(first_wins ? AXF_LT : AXF_LE, a, v), g))) \
    ROW(X, AXF_MAX, 11, "max", 1, AXF_HAS_TIES, 0, 0, "the higher of v and a; NaN propagates, and +0 is above -0", \
        AXF_KIT(max)(v, a), axf_is_below(is_signed, v, a) ? a : v, \
        (WHERE(OF(AXF_GE, v, a), g), WHERE(OF(first_wins ? AXF_GT : AXF_GE, a, v), g))) \
    ROW(X, AXF_EQ, 12, "eq", 1, AXF_GIVES_TRUTH | AXF_COMPARES, 0, 0, "v == a", \
        AXF_KIT(truth)(v == a), v == a, \
        (FLAT, FLAT)) \
    ROW(X, AXF_NE, 13, "ne", 1, AXF_GIVES_TRUTH | AXF_COMPARES, 0, 0, "v != a", \
        AXF_KIT(truth)(v != a), v != a, \
        (FLAT, FLAT)) \
    ROW(X, AXF_LT, 14, "lt", 1, AXF_GIVES_TRUTH | AXF_COMPARES, 0, 0, "v < a", \
        AXF_KIT(truth)(v < a), axf_is_below(is_signed, v, a), \
        (FLAT, FLAT)) \
    ROW(X, AXF_LE, 15, "le", 1, AXF_GIVES_TRUTH | AXF_COMPARES, 0, 0, "v <= a", \
        AXF_KIT(truth)(v <= a), !axf_is_below(is_signed, a, v), \
        (FLAT, FLAT)) \
    ROW(X, AXF_GT, 16, "gt", 1, AXF_GIVES_TRUTH | AXF_COMPARES, 0, 0, "v > a", \
        AXF_KIT(truth)(v > a), axf_is_below(is_signed, a, v), \
        (FLAT, FLAT)) \
    ROW(X, AXF_GE, 17, "ge", 1, AXF_GIVES_TRUTH | AXF_COMPARES, 0, 0, "v >= a", \
        AXF_KIT(truth)(v >= a), !axf_is_below(is_signed, v, a), \
        (FLAT, FLAT)) \
    ROW(X, AXF_NEG, 18, "neg", 0, AXF_LINEAR, 0, 0, "-v", \
        -v, 0 - v, \
        (NEG(g))) \
    ROW(X, AXF_ABS, 19, "abs", 0, 0, 0, 0, "the magnitude of v", \
        AXF_LIBM(fabs)(v), axf_is_below(is_signed, v, 0) ? 0 - v : v, \
        (MUL(OF(AXF_SIGN, v), g))) \
    ROW(X, AXF_SIGN, 20, "sign", 0, 0, 0, 0, "-1, +0, 1 or NaN", \
        AXF_KIT(sign)(v), axf_is_below(is_signed, v, 0) ? UINT64_MAX : (uint64_t)(v != 0), \
        (FLAT)) \
    ROW(X, AXF_SQUARE, 21, "square", 0, 0, 0, 0, "v * v", \
        v * v, v * v, \
        (MUL(MUL(v, N(2)), g))) \
    ROW(X, AXF_SQRT, 22, "sqrt", 0, AXF_FLOATS_ONLY | AXF_AS_SLOW_AS_DIVIDING, 0, 0, "the square root of v", \
        AXF_LIBM(sqrt)(v), v, \
        (DIV(g, MUL(OF(AXF_SQRT, v), N(2))))) \
    ROW(X, AXF_EXP, 23, "exp", 0, AXF_FLOATS_ONLY | AXF_LONG_FORMULA, 0, 1, "e to the power v", \
        AXF_KIT(exp)(v), v, \
        (MUL(OF(AXF_EXP, v), g))) \
    ROW(X, AXF_LOG, 24, "log", 0, AXF_FLOATS_ONLY | AXF_LONG_FORMULA, 0, 1, "ln v", \
        AXF_KIT(log)(v), v, \
        (DIV(g, v))) \
    ROW(X, AXF_LOG1P, 25, "log1p", 0, AXF_FLOATS_ONLY | AXF_LONG_FORMULA, 0, 1, "ln(1 + v)", \
        AXF_KIT(log1p)(v), v, \
        (DIV(g, ADD(v, N(1))))) \
    ROW(X, AXF_TANH, 26, "tanh", 0, AXF_FLOATS_ONLY | AXF_LONG_FORMULA, 0, 1, "tanh v", \
        AXF_KIT(tanh)(v), v, \
        (MUL(SUB(N(1), OF(AXF_SQUARE, OF(AXF_TANH, v))), g))) \
    ROW(X, AXF_ISNAN, 27, "isnan", 0, AXF_GIVES_TRUTH, 0, 0, "whether v is NaN", \
        AXF_KIT(truth)(v != v), 0, \
        (FLAT)) \
    ROW(X, AXF_SELECT, 28, "select", 2, 0, 0, 0, "a if v is true, else b", \
        AXF_KIT(select)(v != 0, a, b), v ? a : b, \
        (FLAT, WHERE(v, g), WHERE(OF(AXF_EQ, v, N(0)), g))) \
    ROW(X, AXF_KEEP, 29, "keep", 2, 0, 0, 0, "v if a is true, else b", \
        AXF_KIT(select)(a != 0, v, b), a ? v : b, \
        (WHERE(a, g), FLAT, WHERE(OF(AXF_EQ, a, N(0)), g))) \
    ROW(X, AXF_REPLACE, 30, "replace", 2, AXF_COMPARES, 0, 0, "b if v == a, else v", \
        AXF_KIT(select)(v == a, b, v), v == a ? b : v, \
        (WHERE(OF(AXF_NE, v, a), g), FLAT, WHERE(OF(AXF_EQ, v, a), g))) \
    ROW(X, AXF_POWI, 31, "powi", 1, AXF_TAKES_WHOLE, 1, 0, "v to the whole power a, by repeated squaring", \
        AXF_KIT(powi)(v, (int32_t)a), axf_pow_of_integers(is_signed, v, a), \
        (powi_derivative(e, v, a, g), FLAT)) \
    ROW(X, AXF_RECIPROCAL, 32, "reciprocal", 0, AXF_FLOATS_ONLY | AXF_AS_SLOW_AS_DIVIDING, 1, 0, "1 / v", \
        1 / v, v, \
        (NEG(MUL(DIV(y, v), g)))) \
    ROW(X, AXF_RSQRT, 33, "rsqrt", 0, AXF_FLOATS_ONLY | AXF_AS_SLOW_AS_DIVIDING, 1, 0, "1 / sqrt(v), rounded twice", \
        1 / AXF_LIBM(sqrt)(v), v, \
        (MUL(DIV(MUL(y, N(-0.5)), v), g))) \
    ROW(X, AXF_FLOOR, 34, "floor", 0, AXF_LINEAR | AXF_INSPECTS_FLOATS, 1, 0, \
        "the highest whole number that is not above v", \
        AXF_LIBM(floor)(v), v, \
        (FLAT)) \
    ROW(X, AXF_CEIL, 35, "ceil", 0, AXF_LINEAR | AXF_INSPECTS_FLOATS, 1, 0, \
        "the lowest whole number that is not below v", \
        AXF_LIBM(ceil)(v), v, \
        (FLAT)) \
    ROW(X, AXF_ROUND, 36, "round", 0, AXF_LINEAR | AXF_INSPECTS_FLOATS, 1, 0, \
        "the whole number nearest to v; the even one at a tie", \
        AXF_LIBM(nearbyint)(v), v, \
        (FLAT)) \
    ROW(X, AXF_ISFINITE, 37, "isfinite", 0, AXF_GIVES_TRUTH | AXF_INSPECTS_FLOATS, 1, 0, \
        "whether v is neither infinite nor NaN", \
        AXF_KIT(truth)(AXF_LIBM(fabs)(v) < INFINITY), 1, \
        (FLAT)) \
    ROW(X, AXF_ISINF, 38, "isinf", 0, AXF_GIVES_TRUTH | AXF_INSPECTS_FLOATS, 1, 0, \
        "whether v is infinite", \
        AXF_KIT(truth)(AXF_LIBM(fabs)(v) == INFINITY), 0, \
        (FLAT)) \
    ROW(X, AXF_LOGICAL_AND, 39, "logical_and", 1, AXF_GIVES_TRUTH | AXF_TAKES_TRUTH, 1, 0, \
        "whether v and a are both true", \
        AXF_KIT(truth)((v != 0) & (a != 0)), (v != 0) & (a != 0), \
        (FLAT, FLAT)) \
    ROW(X, AXF_LOGICAL_OR, 40, "logical_or", 1, AXF_GIVES_TRUTH | AXF_TAKES_TRUTH, 1, 0, \
        "whether v or a is true", \
        AXF_KIT(truth)((v != 0) | (a != 0)), (v != 0) | (a != 0), \
        (FLAT, FLAT)) \
    ROW(X, AXF_LOGICAL_XOR, 41, "logical_xor", 1, AXF_GIVES_TRUTH | AXF_TAKES_TRUTH, 1, 0, \
        "whether just one of v and a is true", \
        AXF_KIT(truth)((v != 0) != (a != 0)), (v != 0) != (a != 0), \
        (FLAT, FLAT)) \
    ROW(X, AXF_LOGICAL_NOT, 42, "logical_not", 0, AXF_GIVES_TRUTH, 1, 0, "whether v is false", \
        AXF_KIT(truth)(v == 0), v == 0, \
        (FLAT)) \
    ROW(X, AXF_BITWISE_AND, 43, "bitwise_and", 1, AXF_INTEGERS_ONLY, 1, 0, "the bits that v and a both have", \
        v, v & a, \
        (FLAT, FLAT)) \
    ROW(X, AXF_BITWISE_OR, 44, "bitwise_or", 1, AXF_INTEGERS_ONLY, 1, 0, "the bits that v or a has", \
        v, v | a, \
        (FLAT, FLAT)) \
    ROW(X, AXF_BITWISE_XOR, 45, "bitwise_xor", 1, AXF_INTEGERS_ONLY, 1, 0, "the bits that just one of v and a has", \
        v, v ^ a, \
        (FLAT, FLAT)) \
    ROW(X, AXF_BITWISE_INVERT, 46, "bitwise_invert", 0, AXF_INTEGERS_ONLY, 1, 0, "the bits that v lacks", \
        v, ~v, \
        (FLAT)) \
    ROW(X, AXF_BITWISE_LEFT_SHIFT, 47, "bitwise_left_shift", 1, AXF_INTEGERS_ONLY, 1, 0, \
        "v * 2^a, which wraps; 0 unless a is 0 to 63", \
        v, a < 64 ? v << (a & 63) : 0, \
        (FLAT, FLAT)) \
    ROW(X, AXF_BITWISE_RIGHT_SHIFT, 48, "bitwise_right_shift", 1, AXF_INTEGERS_ONLY, 1, 0, \
        "v / 2^a, rounded down; 0 or -1 unless a is 0 to 63", \
        v, axf_shift_right(is_signed, v, a), \
        (FLAT, FLAT)) \
    ROW(X, AXF_TRUNC, 49, "trunc", 0, AXF_LINEAR, 1, 0, "v without its fraction", \
        AXF_LIBM(trunc)(v), v, \
        (FLAT)) \
    ROW(X, AXF_FMA, 50, "fma", 2, 0, 1, 0, "v * a + b, rounded once", \
        AXF_LIBM(fma)(v, a, b), v * a + b, \
        (MUL(g, a), MUL(g, v), g)) \
    ROW(X, AXF_RELU, 51, "relu", 0, 0, 1, 0, "+0 if v <= 0, else v", \
        AXF_KIT(select)(v <= 0, 0, v), axf_is_below(is_signed, v, 0) ? 0 : v, \
        (OF(AXF_SELECT, OF(AXF_LE, v, N(0)), N(0), g))) \
    ROW(X, AXF_EXPM1, 52, "expm1", 0, AXF_FLOATS_ONLY | AXF_LONG_FORMULA, 1, 2, "e to the power v, less 1", \
        AXF_KIT(expm1)(v), v, \
        (MUL(OF(AXF_EXP, v), g))) \
    ROW(X, AXF_LOG2, 53, "log2", 0, AXF_FLOATS_ONLY | AXF_LONG_FORMULA, 1, 2, \
        "the logarithm of v to base 2", \
        AXF_KIT(log2)(v), v, \
        (DIV(MUL(g, N(M_LOG2E)), v))) \
    ROW(X, AXF_LOG10, 54, "log10", 0, AXF_FLOATS_ONLY | AXF_LONG_FORMULA, 1, 2, \
        "the logarithm of v to base 10", \
        AXF_KIT(log10)(v), v, \
        (DIV(MUL(g, N(M_LOG10E)), v))) \
    ROW(X, AXF_SIN, 55, "sin", 0, AXF_FLOATS_ONLY | AXF_LONG_FORMULA | AXF_USES_FLOAT64, 1, 2, "sin v", \
        AXF_KIT(sin)(v), v, \
        (MUL(OF(AXF_COS, v), g))) \
    ROW(X, AXF_COS, 56, "cos", 0, AXF_FLOATS_ONLY | AXF_LONG_FORMULA | AXF_USES_FLOAT64, 1, 2, "cos v", \
        AXF_KIT(cos)(v), v, \
        (NEG(MUL(OF(AXF_SIN, v), g)))) \
    ROW(X, AXF_TAN, 57, "tan", 0, AXF_FLOATS_ONLY | AXF_LONG_FORMULA | AXF_USES_FLOAT64, 1, 2, "tan v", \
        AXF_KIT(tan)(v), v, \
        (MUL(OF(AXF_FMA, y, y, N(1)), g))) \
    ROW(X, AXF_ASIN, 58, "asin", 0, AXF_FLOATS_ONLY | AXF_LONG_FORMULA, 1, 2, "asin v", \
        AXF_KIT(asin)(v), v, \
        (DIV(g, OF(AXF_SQRT, OF(AXF_FMA, NEG(v), v, N(1)))))) \
    ROW(X, AXF_ACOS, 59, "acos", 0, AXF_FLOATS_ONLY | AXF_LONG_FORMULA, 1, 2, "acos v", \
        AXF_KIT(acos)(v), v, \
        (NEG(DIV(g, OF(AXF_SQRT, OF(AXF_FMA, NEG(v), v, N(1))))))) \
    ROW(X, AXF_ATAN, 60, "atan", 0, AXF_FLOATS_ONLY | AXF_LONG_FORMULA, 1, 2, "atan v", \
        AXF_KIT(atan)(v), v, \
        (DIV(g, OF(AXF_FMA, v, v, N(1))))) \
    ROW(X, AXF_ATAN2, 61, "atan2", 1, AXF_FLOATS_ONLY | AXF_LONG_FORMULA, 1, 2, \
        "the angle of the point (a, v)", \
        AXF_KIT(atan2)(v, a), v, \
        (atan2_derivative(e, v, a, g), NEG(atan2_derivative(e, a, v, g)))) \
    ROW(X, AXF_SINH, 62, "sinh", 0, AXF_FLOATS_ONLY | AXF_LONG_FORMULA, 1, 2, "sinh v", \
        AXF_KIT(sinh)(v), v, \
        (MUL(OF(AXF_COSH, v), g))) \
    ROW(X, AXF_COSH, 63, "cosh", 0, AXF_FLOATS_ONLY | AXF_LONG_FORMULA, 1, 2, "cosh v", \
        AXF_KIT(cosh)(v), v, \
        (MUL(OF(AXF_SINH, v), g))) \
    ROW(X, AXF_ASINH, 64, "asinh", 0, AXF_FLOATS_ONLY | AXF_LONG_FORMULA, 1, 2, "asinh v", \
        AXF_KIT(asinh)(v), v, \
        (DIV(g, OF(AXF_SQRT, OF(AXF_FMA, v, v, N(1)))))) \
    ROW(X, AXF_ACOSH, 65, "acosh", 0, AXF_FLOATS_ONLY | AXF_LONG_FORMULA, 1, 2, "acosh v", \
        AXF_KIT(acosh)(v), v, \
        (DIV(g, OF(AXF_SQRT, OF(AXF_FMA, v, v, N(-1)))))) \
    ROW(X, AXF_ATANH, 66, "atanh", 0, AXF_FLOATS_ONLY | AXF_LONG_FORMULA, 1, 2, "atanh v", \
        AXF_KIT(atanh)(v), v, \
        (DIV(g, OF(AXF_FMA, NEG(v), v, N(1))))) \
    ROW(X, AXF_ERF, 67, "erf", 0, AXF_FLOATS_ONLY | AXF_LONG_FORMULA, 1, 2, "erf v", \
        AXF_KIT(erf)(v), v, \
        (MUL(MUL(OF(AXF_EXP, MUL(NEG(v), v)), N(M_2_SQRTPI)), g))) \
    ROW(X, AXF_ERFC, 68, "erfc", 0, AXF_FLOATS_ONLY | AXF_LONG_FORMULA | AXF_USES_FLOAT64, 1, 2, "1 - erf v", \
        AXF_KIT(erfc)(v), v, \
        (MUL(MUL(OF(AXF_EXP, MUL(NEG(v), v)), N(-M_2_SQRTPI)), g))) \
    ROW(X, AXF_SIGMOID, 69, "sigmoid", 0, AXF_FLOATS_ONLY | AXF_LONG_FORMULA, 1, 2, "1 / (1 + exp(-v))", \
        AXF_KIT(sigmoid)(v), v, \
        (MUL(sigmoid_slope(e, v), g))) \
    ROW(X, AXF_SILU, 70, "silu", 0, AXF_FLOATS_ONLY | AXF_LONG_FORMULA, 1, 2, "v * sigmoid v", \
        AXF_KIT(silu)(v), v, \
        (MUL(MUL(OF(AXF_FMA, SUB(N(1), OF(AXF_SIGMOID, v)), v, N(1)), OF(AXF_SIGMOID, v)), g))) \
    ROW(X, AXF_SOFTPLUS, 71, "softplus", 0, AXF_FLOATS_ONLY | AXF_LONG_FORMULA, 1, 2, "ln(1 + exp v)", \
        AXF_KIT(softplus)(v), v, \
        (MUL(OF(AXF_SIGMOID, v), g))) \
    ROW(X, AXF_GELU, 72, "gelu", 0, AXF_FLOATS_ONLY | AXF_LONG_FORMULA, 1, 2, "v * erfc(-v / sqrt 2) / 2", \
        AXF_KIT(gelu)(v), v, \
        (MUL(OF(AXF_GELU_SLOPE, v), g))) \
    ROW(X, AXF_GELU_TANH, 73, "gelu_tanh", 0, AXF_FLOATS_ONLY | AXF_LONG_FORMULA, 1, 2, \
        "the form of gelu that uses tanh", \
        AXF_KIT(gelu_tanh)(v), v, \
        (MUL(OF(AXF_GELU_TANH_SLOPE, v), g))) \
    ROW(X, AXF_GELU_SLOPE, 74, "gelu_slope", 0, AXF_FLOATS_ONLY | AXF_LONG_FORMULA, 1, 2, \
        "the derivative of gelu at v", \
        AXF_KIT(gelu_slope)(v), v, \
        (MUL(gelu_curvature(e, v), g))) \
    ROW(X, AXF_GELU_TANH_SLOPE, 75, "gelu_tanh_slope", 0, AXF_FLOATS_ONLY | AXF_LONG_FORMULA, 1, 2, \
        "the derivative of gelu_tanh at v", \
        AXF_KIT(gelu_tanh_slope)(v), v, \
        (MUL(gelu_tanh_curvature(e, v), g))) \
    ROW(X, AXF_COPYSIGN, 76, "copysign", 1, AXF_FLOATS_ONLY, 1, 0, \
        "the magnitude of v with the sign of a; NaN counts as positive", \
        AXF_KIT(copysign)(v, a), v, \
        (MUL(MUL(OF(AXF_SIGN, v), OF(AXF_COPYSIGN, N(1), a)), g), FLAT)) \
    ROW(X, AXF_HYPOT, 77, "hypot", 1, AXF_FLOATS_ONLY | AXF_LONG_FORMULA, 1, 2, \
        "sqrt(v * v + a * a), with no early overflow", \
        AXF_KIT(hypot)(v, a), v, \
        (KEEP(MUL(DIV(v, y), g), y), KEEP(MUL(DIV(a, y), g), y))) \
    ROW(X, AXF_LOGADDEXP, 78, "logaddexp", 1, AXF_FLOATS_ONLY | AXF_LONG_FORMULA, 1, 2, "ln(exp v + exp a)", \
        AXF_KIT(logaddexp)(v, a), v, \
        (MUL(share_of_exponentials(e, v, a), g), MUL(share_of_exponentials(e, a, v), g))) \
    ROW(X, AXF_FLOOR_DIVIDE, 79, "floor_divide", 1, AXF_LINEAR | AXF_LONG_FORMULA, 1, 2, \
        "v / a, rounded down; 0 for an integer over 0", \
        AXF_KIT(floor_divide)(v, a), axf_floor_divide_integers(is_signed, v, a), \
        (FLAT, FLAT)) \
    ROW(X, AXF_REMAINDER, 80, "remainder", 1, AXF_LONG_FORMULA, 1, 2, \
        "what floor_divide leaves, with the sign of a; 0 for an integer over 0", \
        AXF_KIT(remainder)(v, a), a ? v - axf_floor_divide_integers(is_signed, v, a) * a : 0, \
        (g, NEG(MUL(OF(AXF_FLOOR_DIVIDE, v, a), g))))
/* clang-format on */

/* The same steps in fewer columns: X(constant, number, name, operands, floats only, revision of the formulas) */
#define AXF_OP_TABLE(X) AXF_STEP_TABLE(AXF_OP_ROW, X)
#define AXF_OP_ROW(X, constant, number, name, operands, traits, minor, revision, meaning, on_floats,         \
                   on_integers, derivatives)                                                                 \
    X(constant, number, name, operands, (((traits)&AXF_FLOATS_ONLY) != 0), revision)

#endif
