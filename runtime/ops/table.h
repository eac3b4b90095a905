/* Every operation, one row each. The public table, and through it the command, Python and the conformance suite, are
 * made from these rows, and each implementation reads its name, options and gradient rule here. */
#ifndef AXFOLD_OPS_TABLE_H
#define AXFOLD_OPS_TABLE_H

#include "autodiff/record.h"
#include "ops/array_table.h"
#include "ops/complex_table.h"
#include "ops/layer_table.h"
#include "ops/options.h"
#include "ops/order_table.h"

#include <axfold/rolling.h>

/* The implementation of `name` is axf_name.
 *
 * CALL(name, standard name, family, options, dtype rule, gradient rule, help, inputs..)
 * PLAIN(the same, for a function that takes no options)
 * UNARY and BINARY(name, standard name, step, options, dtype rule, help) are one step, and need no more code.
 *
 * A gradient rule is NO_RULE, or RULE(function), which this file declares. map_gradient serves any map of steps.
 * INNER_RULES is for an operation whose own calls of others go on the tape.
 * An input is (kind, name), (kind, name, usual value), or for a choice (CHOICE, name, usual word, all words). */
/* clang-format off */
#define OPERATION_TABLE(CALL, PLAIN, UNARY, BINARY) \
    CALL(sum, "sum", REDUCES(AXF_REDUCE_SUM), TAKES_SUM, WIDENED, RULE(sum_gradient), \
         "The sum. Integers give int64 or uint64, and wrap.", (TENSOR, x)) \
    CALL(mean, "mean", REDUCES(AXF_REDUCE_MEAN), TAKES_SUM, FLOAT, RULE(sum_gradient), \
         "The mean of the elements that take part.", (TENSOR, x)) \
    CALL(prod, "prod", REDUCES(AXF_REDUCE_PROD), TAKES_PROD, WIDENED, RULE(prod_gradient), \
         "The product. Only the final result can overflow.", (TENSOR, x)) \
    CALL(min, "min", REDUCES(AXF_REDUCE_MIN), TAKES_EXTREME, PROMOTED, RULE(extreme_gradient), \
         "The lowest element. NaN propagates.", (TENSOR, x)) \
    CALL(max, "max", REDUCES(AXF_REDUCE_MAX), TAKES_EXTREME, PROMOTED, RULE(extreme_gradient), \
         "The highest element. NaN propagates.", (TENSOR, x)) \
    CALL(argmin, "argmin", REDUCES(AXF_REDUCE_ARGMIN), TAKES_INDEX, INT64, NO_RULE, \
         "The number of the lowest element in its group.", (TENSOR, x)) \
    CALL(argmax, "argmax", REDUCES(AXF_REDUCE_ARGMAX), TAKES_INDEX, INT64, NO_RULE, \
         "The number of the highest element in its group.", (TENSOR, x)) \
    CALL(all, "all", REDUCES(AXF_REDUCE_ALL), TAKES_TALLY, BOOL, NO_RULE, \
         "Whether no element is zero.", (TENSOR, x)) \
    CALL(any, "any", REDUCES(AXF_REDUCE_ANY), TAKES_TALLY, BOOL, NO_RULE, \
         "Whether some element is not zero.", (TENSOR, x)) \
    CALL(count_nonzero, "count_nonzero", REDUCES(AXF_REDUCE_COUNT_NONZERO), TAKES_TALLY, INT64, NO_RULE, \
         "How many elements are not zero.", (TENSOR, x)) \
    CALL(var, "var", REDUCES(AXF_REDUCE_VAR), TAKES_SPREAD, FLOAT, RULE(variance_gradient), \
         "The variance, over the count less the correction.", (TENSOR, x)) \
    CALL(std, "std", REDUCES(AXF_REDUCE_STD), TAKES_SPREAD, FLOAT, RULE(deviation_gradient), \
         "The standard deviation: the square root of var.", (TENSOR, x)) \
    CALL(vector_norm, "vector_norm", REDUCES(AXF_REDUCE_VECTOR_NORM), TAKES_SMOOTH | TAKES_TIES, FLOAT, RULE(norm_gradient), \
         "The norm of any order, 0 and the infinities too.", (TENSOR, x), (NUMBER, ord, "2")) \
    CALL(logsumexp, "logsumexp", REDUCES(AXF_REDUCE_LOGSUMEXP), TAKES_SMOOTH, FLOAT, RULE(logsumexp_gradient), \
         "The logarithm of the sum of exponentials, with no overflow.", (TENSOR, x)) \
    CALL(fold, "fold", IS(REDUCTION), TAKES_AXES | TAKES_KEEPDIMS | TAKES_RESULT, SAME, NO_RULE, \
         "Applies a function left to right along one axis, from its first element.", \
         (TENSOR, x), (FUNCTION, function), (CONTEXT, context)) \
    CALL(softmax, "softmax", IS(NORMALIZATION), TAKES_SOFTMAX, FLOAT, RULE(softmax_gradient), \
         "Exponentials, scaled to sum to 1 in each group.", (TENSOR, x)) \
    CALL(log_softmax, "log_softmax", IS(NORMALIZATION), TAKES_SOFTMAX, FLOAT, RULE(log_softmax_gradient), \
         "The logarithm of softmax: each element less the logsumexp of its group.", (TENSOR, x)) \
    CALL(cumsum, "cumulative_sum", IS(SCAN), TAKES_SCAN, WIDENED, RULE(cumsum_gradient), \
         "Running sums. Each has the bits of the sum of its prefix.", (TENSOR, x)) \
    CALL(cumprod, "cumulative_prod", IS(SCAN), TAKES_SCAN, WIDENED, RULE(cumprod_gradient), \
         "Running products. Each has the bits of the product of its prefix.", (TENSOR, x)) \
    CALL(rolling, "rolling", IS(WINDOW), TAKES_AXES | TAKES_RESULT | TAKES_SKIP_NAN | TAKES_CORRECTION | TAKES_TIES, FLOAT, RULE(rolling_gradient), \
         "A statistic of each window along an axis. Nothing outside a window reaches its result.", \
         (TENSOR, x), (INTEGER, window), (CHOICE, reduction, "mean", "sum mean min max count var std"), \
         (FLAG, center, "false"), (INTEGER, min_count, "-1"), (SIZES, halo, "none")) \
    CALL(scatter, "scatter", IS(INDEXING), TAKES_SCATTER | TAKES_TIES, WIDENED, RULE(scatter_gradient), \
         "Sends elements to their indices on an axis of a new length, and combines by add, min or max.", \
         (TENSOR, x), (STEP, op, "add"), (INDICES, indices), (INTEGER, length)) \
    CALL(segment_sum, "segment_sum", IS(INDEXING), TAKES_SCATTER, WIDENED, RULE(scatter_gradient), \
         "Sums the elements that have the same id. The ids need not be sorted.", \
         (TENSOR, x), (INDICES, ids), (INTEGER, num_segments)) \
    CALL(segment_reduce, "segment_reduce", IS(INDEXING), \
         (TAKES_SPREAD & ~TAKES_KEEPDIMS) | TAKES_EXACT | TAKES_LAST_INDEX | TAKES_TIES, WIDENED, INNER_RULES, \
         "Any reduction of the elements that have the same id, with the bits of the plain call on them.", \
         (TENSOR, x), (INDICES, ids), (INTEGER, num_segments), \
         (CHOICE, reduction, "sum", "median sum mean prod min max argmin argmax all any count_nonzero var std logsumexp vector_norm"), \
         (OPERAND, ord, "none")) \
    CALL(gather, "gather", IS(INDEXING), TAKES_AXES | TAKES_OUT, SAME, RULE(gather_gradient), \
         "NumPy's take for indices of rank 1, and take_along_axis for those of x's rank.", \
         (TENSOR, x), (INDICES, indices)) \
    CALL(matmul, "matmul", IS(PRODUCT), TAKES_RESULT | TAKES_ACCUMULATE | TAKES_ORDER | TAKES_EXACT | TAKES_FUSED, PROMOTED, RULE(sum_gradient), \
         "The matrix product, with batches that broadcast. In any order it uses BLAS.", \
         (TENSOR, x1), (TENSOR, x2)) \
    ORDER_TABLE(CALL) \
    ARRAY_TABLE(CALL, PLAIN)\
    LAYER_TABLE(CALL) \
    BINARY(add, "add", AXF_ADD, TAKES_RESULT, PROMOTED, "x1 + x2") \
    BINARY(sub, "subtract", AXF_SUB, TAKES_RESULT, PROMOTED, "x1 - x2") \
    BINARY(mul, "multiply", AXF_MUL, TAKES_RESULT, PROMOTED, "x1 * x2") \
    BINARY(div, "divide", AXF_DIV, TAKES_RESULT, FLOAT, "x1 / x2") \
    BINARY(pow, "pow", AXF_POW, TAKES_RESULT, PROMOTED, "x1 to the power x2") \
    BINARY(floor_divide, "floor_divide", AXF_FLOOR_DIVIDE, TAKES_RESULT, PROMOTED, "x1 / x2, rounded down.") \
    BINARY(remainder, "remainder", AXF_REMAINDER, TAKES_RESULT, PROMOTED, \
         "What floor_divide leaves, with the sign of x2.") \
    BINARY(hypot, "hypot", AXF_HYPOT, TAKES_RESULT, FLOAT, "sqrt(x1 * x1 + x2 * x2), with no early overflow.") \
    BINARY(logaddexp, "logaddexp", AXF_LOGADDEXP, TAKES_RESULT, FLOAT, "log(exp(x1) + exp(x2)), with no overflow.") \
    CALL(copysign, "copysign", MAPS(AXF_COPYSIGN), TAKES_RESULT, FLOAT, RULE(map_gradient), \
         "The magnitude of x1 with the sign bit of x2.", (OPERAND, x1), (OPERAND, x2)) \
    CALL(signbit, "signbit", IS(ELEMENTWISE), TAKES_OUT, BOOL, NO_RULE, \
         "Whether the sign bit is set, as it is in -0.", (OPERAND, x)) \
    CALL(nextafter, "nextafter", IS(ELEMENTWISE), TAKES_OUT, FLOAT, NO_RULE, \
         "The float that comes next after x1 on the way to x2.", (OPERAND, x1), (OPERAND, x2)) \
    CALL(powi, "powi", MAPS(AXF_POWI), TAKES_RESULT, PROMOTED, RULE(map_gradient), \
         "A whole power by repeated squaring: faster than pow, and less accurate.", \
         (OPERAND, x), (INTEGER, exponent)) \
    CALL(fma, "fma", MAPS(AXF_FMA), TAKES_RESULT, PROMOTED, RULE(map_gradient), \
         "x1 * x2 + x3, rounded once.", (OPERAND, x1), (OPERAND, x2), (OPERAND, x3)) \
    BINARY(minimum, "minimum", AXF_MIN, TAKES_RESULT | TAKES_TIES, PROMOTED, \
         "The lower of each pair. NaN propagates.") \
    BINARY(maximum, "maximum", AXF_MAX, TAKES_RESULT | TAKES_TIES, PROMOTED, \
         "The higher of each pair. NaN propagates.") \
    CALL(clip, "clip", IS(ELEMENTWISE), TAKES_RESULT | TAKES_TIES, PROMOTED, RULE(map_gradient), \
         "Each element, raised to min and then lowered to max. NaN propagates.", \
         (OPERAND, x), (OPERAND, min, "none"), (OPERAND, max, "none")) \
    UNARY(neg, "negative", AXF_NEG, TAKES_RESULT, PROMOTED, "-x") \
    UNARY(abs, "abs", AXF_ABS, TAKES_RESULT, PROMOTED, "The magnitude of each element.") \
    UNARY(sign, "sign", AXF_SIGN, TAKES_RESULT, PROMOTED, "-1, 0, 1 or NaN for each element.") \
    UNARY(square, "square", AXF_SQUARE, TAKES_RESULT, PROMOTED, "x * x") \
    UNARY(reciprocal, "reciprocal", AXF_RECIPROCAL, TAKES_RESULT, NARROWEST_FLOAT, "1 / x") \
    UNARY(sqrt, "sqrt", AXF_SQRT, TAKES_RESULT, NARROWEST_FLOAT, "The square root of each element.") \
    UNARY(rsqrt, "rsqrt", AXF_RSQRT, TAKES_RESULT, NARROWEST_FLOAT, "1 / sqrt(x)") \
    UNARY(exp, "exp", AXF_EXP, TAKES_RESULT, NARROWEST_FLOAT, "e to the power of each element.") \
    UNARY(log, "log", AXF_LOG, TAKES_RESULT, NARROWEST_FLOAT, "The natural logarithm of each element.") \
    UNARY(log1p, "log1p", AXF_LOG1P, TAKES_RESULT, NARROWEST_FLOAT, "log(1 + x), accurate near zero.") \
    UNARY(tanh, "tanh", AXF_TANH, TAKES_RESULT, NARROWEST_FLOAT, "The hyperbolic tangent of each element.") \
    UNARY(expm1, "expm1", AXF_EXPM1, TAKES_RESULT, NARROWEST_FLOAT, "exp(x) - 1, accurate near zero.") \
    UNARY(log2, "log2", AXF_LOG2, TAKES_RESULT, NARROWEST_FLOAT, "The logarithm to base 2 of each element.") \
    UNARY(log10, "log10", AXF_LOG10, TAKES_RESULT, NARROWEST_FLOAT, "The logarithm to base 10 of each element.") \
    UNARY(sin, "sin", AXF_SIN, TAKES_RESULT, NARROWEST_FLOAT, "The sine of each angle, in radians.") \
    UNARY(cos, "cos", AXF_COS, TAKES_RESULT, NARROWEST_FLOAT, "The cosine of each angle, in radians.") \
    UNARY(tan, "tan", AXF_TAN, TAKES_RESULT, NARROWEST_FLOAT, "The tangent of each angle, in radians.") \
    UNARY(asin, "asin", AXF_ASIN, TAKES_RESULT, NARROWEST_FLOAT, "The inverse sine, from -pi/2 to pi/2.") \
    UNARY(acos, "acos", AXF_ACOS, TAKES_RESULT, NARROWEST_FLOAT, "The inverse cosine, from 0 to pi.") \
    UNARY(atan, "atan", AXF_ATAN, TAKES_RESULT, NARROWEST_FLOAT, "The inverse tangent, from -pi/2 to pi/2.") \
    BINARY(atan2, "atan2", AXF_ATAN2, TAKES_RESULT, FLOAT, "The angle of the point (x2, x1), from -pi to pi.") \
    UNARY(sinh, "sinh", AXF_SINH, TAKES_RESULT, NARROWEST_FLOAT, "The hyperbolic sine of each element.") \
    UNARY(cosh, "cosh", AXF_COSH, TAKES_RESULT, NARROWEST_FLOAT, "The hyperbolic cosine of each element.") \
    UNARY(asinh, "asinh", AXF_ASINH, TAKES_RESULT, NARROWEST_FLOAT, \
         "The inverse hyperbolic sine of each element.") \
    UNARY(acosh, "acosh", AXF_ACOSH, TAKES_RESULT, NARROWEST_FLOAT, \
         "The inverse hyperbolic cosine of each element.") \
    UNARY(atanh, "atanh", AXF_ATANH, TAKES_RESULT, NARROWEST_FLOAT, \
         "The inverse hyperbolic tangent of each element.") \
    UNARY(erf, "erf", AXF_ERF, TAKES_RESULT, NARROWEST_FLOAT, "The error function of each element.") \
    UNARY(erfc, "erfc", AXF_ERFC, TAKES_RESULT, NARROWEST_FLOAT, "1 - erf(x), accurate where that is tiny.") \
    UNARY(sigmoid, "sigmoid", AXF_SIGMOID, TAKES_RESULT, NARROWEST_FLOAT, "1 / (1 + exp(-x))") \
    UNARY(silu, "silu", AXF_SILU, TAKES_RESULT, NARROWEST_FLOAT, "x * sigmoid(x)") \
    UNARY(softplus, "softplus", AXF_SOFTPLUS, TAKES_RESULT, NARROWEST_FLOAT, \
         "log(1 + exp(x)), with no overflow.") \
    UNARY(gelu, "gelu", AXF_GELU, TAKES_RESULT, NARROWEST_FLOAT, \
         "x times the normal distribution function at x.") \
    UNARY(gelu_tanh, "gelu_tanh", AXF_GELU_TANH, TAKES_RESULT, NARROWEST_FLOAT, \
         "The approximation of gelu by tanh, as GPT-2 has it.") \
    UNARY(relu, "relu", AXF_RELU, TAKES_RESULT, PROMOTED, "0 where x <= 0, else x.") \
    UNARY(floor, "floor", AXF_FLOOR, TAKES_RESULT, PROMOTED, "Rounds down to a whole number.") \
    UNARY(ceil, "ceil", AXF_CEIL, TAKES_RESULT, PROMOTED, "Rounds up to a whole number.") \
    UNARY(round, "round", AXF_ROUND, TAKES_RESULT, PROMOTED, \
         "Rounds to the nearest whole number, and ties to even.") \
    UNARY(trunc, "trunc", AXF_TRUNC, TAKES_RESULT, PROMOTED, "Rounds toward zero to a whole number.") \
    BINARY(equal, "equal", AXF_EQ, TAKES_OUT, BOOL, "x1 == x2") \
    BINARY(not_equal, "not_equal", AXF_NE, TAKES_OUT, BOOL, "x1 != x2") \
    BINARY(less, "less", AXF_LT, TAKES_OUT, BOOL, "x1 < x2") \
    BINARY(less_equal, "less_equal", AXF_LE, TAKES_OUT, BOOL, "x1 <= x2") \
    BINARY(greater, "greater", AXF_GT, TAKES_OUT, BOOL, "x1 > x2") \
    BINARY(greater_equal, "greater_equal", AXF_GE, TAKES_OUT, BOOL, "x1 >= x2") \
    UNARY(isnan, "isnan", AXF_ISNAN, TAKES_OUT, BOOL, "Whether each element is NaN.") \
    UNARY(isinf, "isinf", AXF_ISINF, TAKES_OUT, BOOL, "Whether each element is infinite.") \
    UNARY(isfinite, "isfinite", AXF_ISFINITE, TAKES_OUT, BOOL, "Whether each element is neither infinite nor NaN.") \
    BINARY(logical_and, "logical_and", AXF_LOGICAL_AND, TAKES_OUT, BOOL, "Whether neither is zero.") \
    BINARY(logical_or, "logical_or", AXF_LOGICAL_OR, TAKES_OUT, BOOL, "Whether either is not zero.") \
    BINARY(logical_xor, "logical_xor", AXF_LOGICAL_XOR, TAKES_OUT, BOOL, "Whether just one is not zero.") \
    UNARY(logical_not, "logical_not", AXF_LOGICAL_NOT, TAKES_OUT, BOOL, "Whether each element is zero.") \
    BINARY(bitwise_and, "bitwise_and", AXF_BITWISE_AND, TAKES_RESULT, INTEGER, "x1 & x2") \
    BINARY(bitwise_or, "bitwise_or", AXF_BITWISE_OR, TAKES_RESULT, INTEGER, "x1 | x2") \
    BINARY(bitwise_xor, "bitwise_xor", AXF_BITWISE_XOR, TAKES_RESULT, INTEGER, "x1 ^ x2") \
    UNARY(bitwise_invert, "bitwise_invert", AXF_BITWISE_INVERT, TAKES_RESULT, INTEGER, "~x") \
    BINARY(bitwise_left_shift, "bitwise_left_shift", AXF_BITWISE_LEFT_SHIFT, TAKES_RESULT, INTEGER, "x1 << x2") \
    BINARY(bitwise_right_shift, "bitwise_right_shift", AXF_BITWISE_RIGHT_SHIFT, TAKES_RESULT, INTEGER, \
         "x1 >> x2, which keeps the sign.") \
    CALL(where, "where", MAPS(AXF_SELECT), TAKES_RESULT, PROMOTED, RULE(map_gradient), \
         "x1 where the condition is true, else x2.", (CONDITION, condition), (OPERAND, x1), (OPERAND, x2)) \
    CALL(apply, "apply", IS(ELEMENTWISE), TAKES_RESULT | TAKES_TIES, PROMOTED, RULE(map_gradient), \
         "Applies a list of steps to each element, in one pass.", (OPERAND, x), (MAP, map)) \
    CALL(conj, "conj", IS(ELEMENTWISE), TAKES_RESULT, PROMOTED, RULE(map_gradient), \
         "The complex conjugate of each element.", (OPERAND, x)) \
    CALL(make_complex, "make_complex", IS(ELEMENTWISE), TAKES_RESULT, COMPLEX, NO_RULE, \
         "Complex numbers from their real and imaginary parts.", (OPERAND, x1), (OPERAND, x2)) \
    CALL(copy, "copy", IS(COPY), TAKES_OUT, SAME, RULE(map_gradient), \
         "A row-major copy with the same bits.", (OPERAND, x)) \
    CALL(cast, "astype", IS(COPY), TAKES_OUT, GIVEN, RULE(map_gradient), \
         "A copy in another dtype. Float to integer truncates and saturates.", \
         (OPERAND, x), (DTYPE, dtype)) \
    CALL(broadcast, "broadcast", IS(COPY), TAKES_REPEATS | TAKES_RESULT | TAKES_ACCUMULATE, PROMOTED, RULE(map_gradient), \
         "The mirror of a reduction: a copy of x, repeated along the axes of the shape that it lacks.", \
         (OPERAND, x), (SHAPE, shape)) \
    CALL(accumulate, "accumulate", IS(COPY), TAKES_REPEATS | TAKES_TIES, SAME, RULE(map_gradient), \
         "Combines x into out by add, sub, mul, min, max or eq; copy assigns.", \
         (TARGET, out), (STEP, op, "add"), (OPERAND, x)) \
    CALL(concat, "concat", IS(COPY), TAKES_AXES | TAKES_RESULT, PROMOTED, RULE(concat_gradient), \
         "Joins tensors along one of their axes.", (TENSORS, arrays)) \
    CALL(stack, "stack", IS(COPY), TAKES_AXES | TAKES_RESULT, PROMOTED, RULE(stack_gradient), \
         "Joins tensors of one shape along a new axis.", (TENSORS, arrays)) \
    CALL(pad, "pad", IS(COPY), TAKES_OUT, SAME, RULE(pad_gradient), \
         "A copy with a border of one value, or of zeros, before and after each axis.", \
         (TENSOR, x), (WIDTHS, pad_width), (OPERAND, value, "none")) \
    PLAIN(real, "real", IS(VIEW), SAME, RULE(view_gradient), "A view of the real parts.", (TENSOR, x)) \
    PLAIN(imag, "imag", IS(VIEW), SAME, NO_RULE, "A view of the imaginary parts, or zeros for a real x.", (TENSOR, x)) \
    PLAIN(reshape, "reshape", IS(VIEW), SAME, RULE(view_gradient), "The same elements in another shape.", \
          (TENSOR, x), (SHAPE, shape)) \
    PLAIN(permute, "permute_dims", IS(VIEW), SAME, RULE(view_gradient), "A view whose axis i is axis axes[i] of x.", \
          (TENSOR, x), (AXES, axes)) \
    PLAIN(transpose, "matrix_transpose", IS(VIEW), SAME, RULE(view_gradient), "A view with the last two axes swapped.", \
          (TENSOR, x)) \
    PLAIN(slice, "slice", IS(VIEW), SAME, RULE(view_gradient), "Python's x[start:stop:step] on one axis.", \
          (TENSOR, x), (INTEGER, axis), (INTEGER, start), (INTEGER, stop), (INTEGER, step, "1")) \
    PLAIN(flip, "flip", IS(VIEW), SAME, RULE(view_gradient), "A view with the given axes, or all, reversed.", \
          (TENSOR, x), (AXES, axis, "none")) \
    PLAIN(broadcast_to, "broadcast_to", IS(VIEW), SAME, RULE(repeat_gradient), "A view that repeats x, as NumPy broadcasts.", \
          (TENSOR, x), (SHAPE, shape)) \
    PLAIN(empty, "empty", IS(CREATION), GIVEN, NO_RULE, "A tensor whose elements are not set.", \
          (DEVICE, device, "none"), (DTYPE, dtype, "float64"), (SHAPE, shape)) \
    PLAIN(zeros, "zeros", IS(CREATION), GIVEN, NO_RULE, "A tensor of zeros.", \
          (DEVICE, device, "none"), (DTYPE, dtype, "float64"), (SHAPE, shape)) \
    PLAIN(ones, "ones", IS(CREATION), GIVEN, NO_RULE, "A tensor of ones.", \
          (DEVICE, device, "none"), (DTYPE, dtype, "float64"), (SHAPE, shape)) \
    PLAIN(full, "full", IS(CREATION), GIVEN, NO_RULE, "A tensor filled with one value.", \
          (DEVICE, device, "none"), (DTYPE, dtype, "float64"), (SHAPE, shape), (NUMBER, fill_value)) \
    PLAIN(arange, "arange", IS(CREATION), GIVEN, NO_RULE, "start + i * step, up to and without stop.", \
          (DEVICE, device, "none"), (DTYPE, dtype, "float64"), (NUMBER, start), (NUMBER, stop), (NUMBER, step, "1")) \
    PLAIN(uniform, "uniform", IS(CREATION), GIVEN, NO_RULE, "Values in [0, 1), the same on every device.", \
          (DEVICE, device, "none"), (DTYPE, dtype, "float64"), (SHAPE, shape), (SEED, seed)) \
    PLAIN(normal, "normal", IS(CREATION), GIVEN, NO_RULE, "Standard normal values, the same on every device.", \
          (DEVICE, device, "none"), (DTYPE, dtype, "float64"), (SHAPE, shape), (SEED, seed)) \
    ARRAY_CREATION_TABLE(PLAIN)
/* clang-format on */

typedef struct operation {
    axf_operation described;
    const char *function; /* its name in messages */
    rule gradient;        /* or NULL */
    option_set taken;     /* its options, and TAKES_COMPLEX */
} operation;

#define DECLARED_RULE(function) void function(struct pass *self);
#define DECLARED_NO_RULE
#define DECLARED_INNER_RULES
#define OF_CALL(name, standard, family, taken, result, gradient, ...) DECLARED_##gradient
#define OF_PLAIN(name, standard, family, result, gradient, ...) DECLARED_##gradient
#define OF_STEP(...)
OPERATION_TABLE(OF_CALL, OF_PLAIN, OF_STEP, OF_STEP)
#undef OF_CALL
#undef OF_PLAIN
#undef OF_STEP

#define NUMBER_OF_ROW(name, ...) OPERATION_##name,
enum { OPERATION_TABLE(NUMBER_OF_ROW, NUMBER_OF_ROW, NUMBER_OF_ROW, NUMBER_OF_ROW) OPERATION_COUNT };
#undef NUMBER_OF_ROW

extern const operation operations[OPERATION_COUNT];

#define ROW_OF(name) (&operations[OPERATION_##name])

#endif
