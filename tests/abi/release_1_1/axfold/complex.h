/* Complex numbers. docs/complex.md lists the operations that take them, with their formulas. Every other fails with
 * AXF_ERROR_DTYPE, and a call with both a complex and a traced tensor with AXF_ERROR_GRADIENT.
 *
 * An element of AXF_COMPLEX64 or AXF_COMPLEX128 is laid out as C's float _Complex or double _Complex, and is aligned
 * to the size of one part. axf_to_data reads it. */
#ifndef AXFOLD_COMPLEX_H
#define AXFOLD_COMPLEX_H

#include <axfold/axfold.h>

#include <stdbool.h>

AXF_BEGIN_C

static inline bool axf_is_complex(axf_dtype dtype) {
    return dtype == AXF_COMPLEX64 || dtype == AXF_COMPLEX128;
}

/* As axf_scalar. Beside float32, float16 or bfloat16 it gives complex64, and beside integers complex128. */
AXF_API axf_tensor *axf_scalar_complex(double real, double imag);

/* Views of one part of each element. Of a real x they are x itself, and read-only zeros. */
AXF_API axf_tensor *axf_real(const axf_tensor *x);
AXF_API axf_tensor *axf_imag(const axf_tensor *x);

/* The complex conjugate, which for a real x is a copy. Options: dtype, out. */
AXF_API axf_tensor *axf_conj(const axf_tensor *x, const axf_options *options);

/* The numbers with these parts, which broadcast together. Fails if either is complex. Options: dtype, out. */
AXF_API axf_tensor *axf_make_complex(const axf_tensor *real, const axf_tensor *imag,
                                     const axf_options *options);

AXF_END_C

#endif
