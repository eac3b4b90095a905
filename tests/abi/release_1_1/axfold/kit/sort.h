/* The order of a sort task, and what it stores. */
#ifndef AXFOLD_KIT_SORT_H
#define AXFOLD_KIT_SORT_H

#include <axfold/kit/convert.h>

/* Whether `a` comes strictly before `b`, both of the working type `type`, in a task with these flags. */
AXF_INLINE bool axf_sorts_before(axf_dtype type, uint32_t flags, axf_value a, axf_value b) {
    const bool descends = (flags & AXF_TASK_DESCENDING) != 0;
    const bool a_is_nan = axf_is_nan(type, a), b_is_nan = axf_is_nan(type, b);
    if (a_is_nan || b_is_nan)
        return a_is_nan != b_is_nan && a_is_nan == (descends && !(flags & AXF_TASK_SKIP_NAN));
    const axf_value low = descends ? b : a, high = descends ? a : b;
    switch (type) {
    case AXF_FLOAT32: return low.f32 < high.f32;
#if AXF_HAS_FLOAT64
    case AXF_FLOAT64: return low.f64 < high.f64;
#endif
    case AXF_INT64: return low.i64 < high.i64;
    default: return low.u64 < high.u64;
    }
}

/* Stores an element of `x` in `out`, which has the same dtype. `by_value` is for a task with an index. */
AXF_INLINE void axf_store_sorted(axf_dtype dtype, void *out, const void *element, bool by_value) {
    const axf_dtype type = axf_working_type(dtype);
    if (by_value || !axf_is_float(dtype)) {
        const axf_value value = axf_widen(dtype, element);
        axf_store(dtype, out, type, axf_is_true(type, value) ? value : axf_value_u64(0));
        return;
    }
    for (int64_t byte = 0; byte < axf_element_bytes(dtype); byte++)
        ((unsigned char *)out)[byte] = ((const unsigned char *)element)[byte];
}

#endif
