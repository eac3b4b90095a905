/* The formulas that are written once for both float types. math.h includes this with AXF_BITS as 64 and then as 32.
 *
 *     AXF_REAL, AXF_WORD    the float type, and the unsigned integer of its width
 *     AXF_OWN(name)         axf_name_f32 or axf_name_f64
 *     AXF_LIBM(name)        one of libm's exact functions
 *     AXF_EITHER(a, b)      a in float32, b in float64
 *     AXF_EXACT(number)     a constant that both hold
 *
 * Their parts are AXF_INLINE_ALWAYS, but the functions themselves are only AXF_INLINE. Else each use of axf_step_f32
 * would have the compiler copy them all before it drops all but one. */
#if AXF_BITS == 32
#define AXF_REAL float
#define AXF_WORD uint32_t
#define AXF_OWN(name) axf_##name##_f32
#define AXF_LIBM(name) name##f
#define AXF_EITHER(of_float32, of_float64) (of_float32)
#else
#define AXF_REAL double
#define AXF_WORD uint64_t
#define AXF_OWN(name) axf_##name##_f64
#define AXF_LIBM(name) name
#define AXF_EITHER(of_float32, of_float64) (of_float64)
#endif
#define AXF_EXACT(number) ((AXF_REAL)(number))
#define AXF_FUSED(a, b, c) AXF_LIBM(fma)((AXF_REAL)(a), (AXF_REAL)(b), (AXF_REAL)(c))
#define AXF_IF(condition, yes, no) AXF_OWN(select)(condition, yes, no)

/* Each may use those before it. */
/* clang-format off */
#include <axfold/math/sums.inc>
#include <axfold/math/trig.inc>
#include <axfold/math/inverse_trig.inc>
#include <axfold/math/hyperbolic.inc>
#include <axfold/math/logarithms.inc>
#include <axfold/math/erf.inc>
#include <axfold/math/activations.inc>
#include <axfold/math/two_arguments.inc>
/* clang-format on */

#undef AXF_IF
#undef AXF_FUSED
#undef AXF_EXACT
#undef AXF_EITHER
#undef AXF_LIBM
#undef AXF_OWN
#undef AXF_WORD
#undef AXF_REAL
#undef AXF_BITS
