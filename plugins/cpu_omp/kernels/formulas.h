/* The long formulas on floats, each compiled once into a loop of its own over memory. */
#ifndef CPU_OMP_KERNELS_FORMULAS_H
#define CPU_OMP_KERNELS_FORMULAS_H

#include "vector.h"

#include <axfold/kit/step.h>

/* The words of the formulas in steps.h, for a template of each_type.h. */
#define AXF_KIT(name) TYPED(axf_##name)
#define AXF_LIBM(name) _Generic((WORK)0, float : name##f, default : (name))

/* A macro, so that a `case` of another step is dropped before anything is inlined into it. exp is short and common
 * enough to stay in the interpreter's registers. */
#define IS_OUT_OF_LINE(op, traits) ((int)(op) != AXF_EXP && ((traits)&AXF_LONG_FORMULA) != 0)

/* Writes the step on `count` elements, which are whole blocks, with canonical NaNs. `to` lies apart from the others:
 * clang would else check for that, and take a scalar loop in place. */
typedef void long_formula_f32(float *restrict to, const float *v, const float *a, int64_t count);
typedef void long_formula_f64(double *restrict to, const double *v, const double *a, int64_t count);

/* By step. NULL for the other steps, and for rpow, which pow serves. */
extern long_formula_f32 *const IN_THIS_SET(long_formulas_f32)[AXF_OP_END];
extern long_formula_f64 *const IN_THIS_SET(long_formulas_f64)[AXF_OP_END];

#endif
