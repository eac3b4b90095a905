/* The elementary functions and random values, as every backend must compute them (docs/math.md):
 *
 *     axf_exp_f32(x), and so log, log1p, tanh, expm1, log2, log10, sin, cos, tan, asin, acos, atan, sinh, cosh, asinh,
 *         acosh, atanh, erf, erfc, sigmoid, silu, softplus, gelu, gelu_tanh, gelu_slope and gelu_tanh_slope
 *     axf_pow_f32(x, y), and so hypot, logaddexp, copysign, floor_divide and remainder      axf_atan2_f32(y, x)
 *     axf_uniform_f32(seed, position)   axf_normal_f32(seed, position)       and each with _f64
 *
 * One source for C, C++, CUDA and OpenCL C, with no branch and no table, so that a plain loop over them vectorises. sin,
 * cos and tan have both for huge angles (math/trig.inc), and remainder loops. Special values are C99's; which NaN comes
 * out is left open. The explicit fma is the only fused operation, and is libm's where the target has no such
 * instruction. These are the formulas of AXF_FORMULA_REVISION 2. */
#ifndef AXFOLD_MATH_H
#define AXFOLD_MATH_H

#include <axfold/math/exp.h>
#include <axfold/math/log.h>
#include <axfold/math/pow.h>
#include <axfold/math/random.h>

#if AXF_HAS_FLOAT64
#define AXF_BITS 64
#include <axfold/math/families.inc>
#endif

#define AXF_BITS 32
#include <axfold/math/families.inc>

#endif
