/* What dtypes are, and how they combine. */
#ifndef AXFOLD_CORE_DTYPE_H
#define AXFOLD_CORE_DTYPE_H

#include <axfold/axfold.h>
#include <axfold/complex.h>
#include <axfold/kit/convert.h>

#include <stdbool.h>

static inline bool dtype_is_signed(axf_dtype dtype) {
    return axf_is_of_kind(dtype, AXF_KIND_SIGNED);
}

static inline bool dtype_is_unsigned(axf_dtype dtype) {
    return axf_is_of_kind(dtype, AXF_KIND_UNSIGNED);
}

static inline bool dtype_is_integer(axf_dtype dtype) {
    return dtype_is_signed(dtype) || dtype_is_unsigned(dtype);
}

/* That of each part of a complex dtype. Any other is its own. */
static inline axf_dtype dtype_part(axf_dtype dtype) {
    return dtype == AXF_COMPLEX64 ? AXF_FLOAT32 : dtype == AXF_COMPLEX128 ? AXF_FLOAT64 : dtype;
}

/* The dtype of a complex scalar beside this one, which may be 0. */
static inline axf_dtype dtype_complex_for(axf_dtype dtype) {
    return axf_working_type(dtype_part(dtype)) == AXF_FLOAT32 ? AXF_COMPLEX64 : AXF_COMPLEX128;
}

/* Of one element, states included. */
static inline int64_t dtype_bytes(axf_dtype dtype) {
    const int64_t bytes = axf_element_bytes(dtype);
    return __builtin_expect(bytes > 0, 1) ? bytes : 2 * axf_element_bytes(dtype_part(dtype));
}

axf_status dtype_check(axf_dtype dtype);

/* Fails from a complex dtype to a real one other than bool. */
axf_status dtype_check_cast(axf_dtype from, axf_dtype to);

/* The dtype of an operation on both: the narrowest that holds them, of the plainest kind. Either may be 0, for "none yet". */
axf_dtype dtype_promote(axf_dtype a, axf_dtype b);

/* Whether storing `from` in `to` keeps its kind: no complex number becomes real, no float an integer, and no number a bool. */
bool dtype_keeps_kind(axf_dtype from, axf_dtype to);

/* The lowest or highest value of a dtype, in its working type. For floats it is an infinity. */
axf_value dtype_bound(axf_dtype dtype, bool highest);

/* Whether a bool or integer dtype holds `value`, whose type is AXF_INT64 or AXF_UINT64. */
bool dtype_holds(axf_dtype dtype, axf_dtype type, axf_value value);

/* `value` of the working type `type`, rounded to `dtype` and given in that dtype's working type. */
axf_value dtype_round(axf_dtype dtype, axf_dtype type, axf_value value);

#endif
