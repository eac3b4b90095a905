/* Loading and storing elements, as plugin.h defines them: one rounding for every pair of types. */
#ifndef AXFOLD_KIT_CONVERT_H
#define AXFOLD_KIT_CONVERT_H

#include <axfold/kit/bits.h>
#include <axfold/plugin.h>

/* The widest float that the device has, and code that it has only with float64. */
#if AXF_HAS_FLOAT64
typedef double axf_widest;
#define AXF_IF_FLOAT64(code, otherwise) code
#else
typedef float axf_widest;
#define AXF_IF_FLOAT64(code, otherwise) otherwise
#endif

/* ---- Dtypes -------------------------------------------------------------------------------------------- */

/* Of a dtype or a state; 0 for anything else. */
AXF_INLINE int64_t axf_element_bytes(axf_dtype dtype) {
#define AXF_BYTES_CASE(constant, number, name, bytes, working)                                               \
    case constant: return bytes;
    switch (dtype) {
        AXF_DTYPE_TABLE(AXF_BYTES_CASE) /* NOLINT(bugprone-branch-clone) */
    case AXF_STATE_PAIR: return sizeof(axf_pair);
    case AXF_STATE_WIDE32: return sizeof(axf_wide32);
    case AXF_STATE_WIDE64: return sizeof(axf_wide64);
    default: return 0;
    }
#undef AXF_BYTES_CASE
}

/* Of a dtype; 0 for anything else. */
AXF_INLINE axf_dtype axf_working_type(axf_dtype dtype) {
#define AXF_WORKING_CASE(constant, number, name, bytes, working)                                             \
    case constant: return working;
    switch (dtype) {
        AXF_DTYPE_TABLE(AXF_WORKING_CASE) /* NOLINT(bugprone-branch-clone) */
    default: return 0;
    }
#undef AXF_WORKING_CASE
}

/* Whether it is a dtype of this kind. For a constant kind that is one test of a bit. */
AXF_INLINE_ALWAYS bool axf_is_of_kind(axf_dtype dtype, int32_t wanted) {
#define AXF_KIND_BIT(X, constant, number, name, bytes, working, kind, magnitude_bits, exponent_bits)         \
    | (uint32_t)((kind) == wanted) << (constant)
    static_assert(AXF_DTYPE_END <= 32, "a dtype has no bit");
    return (uint32_t)dtype < 32 && (0 AXF_DTYPE_TRAITS(AXF_KIND_BIT, )) >> dtype & 1U;
#undef AXF_KIND_BIT
}

AXF_INLINE bool axf_is_float(axf_dtype dtype) {
    return axf_is_of_kind(dtype, AXF_KIND_FLOAT);
}

AXF_INLINE bool axf_is_state(axf_dtype dtype) {
    return dtype == AXF_STATE_PAIR || dtype == AXF_STATE_WIDE32 || dtype == AXF_STATE_WIDE64;
}

/* ---- Values -------------------------------------------------------------------------------------------- */

AXF_INLINE axf_value axf_value_u64(uint64_t number) {
    axf_value value;
    value.u64 = number;
    return value;
}

AXF_INLINE axf_value axf_value_i64(int64_t number) {
    return axf_value_u64((uint64_t)number);
}

#if AXF_HAS_FLOAT64
AXF_INLINE axf_value axf_value_f64(double number) {
    return axf_value_u64(axf_bits_f64(number));
}
#endif

AXF_INLINE axf_value axf_value_f32(float number) {
    axf_value value = axf_value_u64(0);
    value.f32 = number;
    return value;
}

AXF_INLINE bool axf_is_nan(axf_dtype type, axf_value value) {
    return type == AXF_FLOAT32 ? value.f32 != value.f32
                               : type == AXF_FLOAT64 && AXF_IF_FLOAT64(value.f64 != value.f64, false);
}

/* Any value but zero is true, NaN too. */
AXF_INLINE bool axf_is_true(axf_dtype type, axf_value value) {
    if (type == AXF_FLOAT32)
        return value.f32 != 0;
    return type == AXF_FLOAT64 ? AXF_IF_FLOAT64(value.f64 != 0, false) : value.u64 != 0;
}

/* The value itself, or for any NaN the positive quiet NaN with no payload. */
AXF_INLINE_ALWAYS float axf_canonical_f32(float value) {
    return axf_select_f32(value != value, axf_from_bits_f32(AXF_NAN_F32), value);
}

#if AXF_HAS_FLOAT64
AXF_INLINE_ALWAYS double axf_canonical_f64(double value) {
    return axf_select_f64(value != value, axf_from_bits_f64(AXF_NAN_F64), value);
}
#endif

AXF_INLINE axf_value axf_canonical(axf_dtype type, axf_value value) {
    if (type == AXF_FLOAT32)
        return axf_value_f32(axf_canonical_f32(value.f32));
    return AXF_IF_FLOAT64(type == AXF_FLOAT64 ? axf_value_f64(axf_canonical_f64(value.f64)) : value, value);
}

/* ---- 16-bit floats, with no branch --------------------------------------------------------------------- */

AXF_INLINE_ALWAYS float axf_f32_from_bf16(uint16_t bits) {
    return axf_from_bits_f32((uint32_t)bits << 16);
}

AXF_INLINE_ALWAYS uint16_t axf_bf16_from_f32(float value) {
    uint32_t bits = axf_bits_f32(axf_canonical_f32(value));
    return (uint16_t)((bits + 0x7fffU + (bits >> 16 & 1U)) >> 16);
}

AXF_INLINE_ALWAYS float axf_f32_from_f16(uint16_t bits) {
    uint32_t magnitude = bits & 0x7fffU;
    uint32_t rebias = axf_select_u32(magnitude >= 0x7c00U, 224U << 23, 112U << 23);
    uint32_t subnormal = axf_bits_f32((float)(int32_t)magnitude * 0x1p-24F);
    uint32_t widened = axf_select_u32(magnitude < 0x400U, subnormal, (magnitude << 13) + rebias);
    return axf_from_bits_f32(widened | (uint32_t)(bits & 0x8000U) << 16);
}

AXF_INLINE_ALWAYS uint16_t axf_f16_from_f32(float value) {
    uint32_t magnitude = axf_bits_f32(value) & ~AXF_SIGN_F32;
    uint32_t normal = (magnitude - (112U << 23) + 0xfffU + (magnitude >> 13 & 1U)) >> 13;
    /* The last place of 0.5 is the smallest float16, so the addition does the rounding. */
    uint32_t subnormal = axf_bits_f32(fabsf(value) + 0.5F) - axf_bits_f32(0.5F);
    uint32_t narrowed = axf_select_u32(fabsf(value) < 0x1p-14F, subnormal, normal);
    narrowed = axf_select_u32(fabsf(value) >= 0x1p16F, 0x7c00U, narrowed);
    return (uint16_t)axf_select_u32(value != value, 0x7e00U,
                                    narrowed | (axf_bits_f32(value) >> 16 & 0x8000U));
}

/* ---- Rounding to odd -----------------------------------------------------------------------------------
 *
 * An inexact result takes the neighbour whose last bit is set. It then lies on the same side of every tie of
 * a shorter format as the true value does, so a second rounding to that format is as good as the only one. */

#if AXF_HAS_FLOAT64
AXF_INLINE_ALWAYS float axf_odd_f32_from_f64(double value) {
    float nearest = (float)value;
    uint32_t toward_zero = axf_bits_f32(nearest) - (uint32_t)(fabs((double)nearest) > fabs(value));
    return axf_from_bits_f32(toward_zero | (uint32_t)((double)nearest != value));
}

/* Keeps 43 bits or more. */
AXF_INLINE double axf_odd_f64_from_u64(uint64_t value) {
    uint64_t lost = value >> 53 ? value & 0x7ffU : 0;
    return (double)((value - lost) | (lost ? 0x800U : 0));
}

AXF_INLINE double axf_odd_f64_from_i64(int64_t value) {
    return value < 0 ? -axf_odd_f64_from_u64(0 - (uint64_t)value) : axf_odd_f64_from_u64((uint64_t)value);
}
#else
AXF_INLINE float axf_odd_f32_from_u64(uint64_t value) {
    uint64_t below = value >> 24 ? UINT64_MAX >> (24 + axf_leading_zeros(value)) : 0;
    return (float)((value & ~below) | (value & below ? below + 1 : 0));
}
#endif

/* What to hand to axf_f16_from_f32 or axf_bf16_from_f32 for a value of any working type. */
AXF_INLINE float axf_odd_f32(axf_dtype type, axf_value value) {
    switch (type) {
    case AXF_FLOAT32: return value.f32;
#if AXF_HAS_FLOAT64
    case AXF_FLOAT64: return axf_odd_f32_from_f64(value.f64);
    case AXF_INT64: return axf_odd_f32_from_f64(axf_odd_f64_from_i64(value.i64));
    default: return axf_odd_f32_from_f64(axf_odd_f64_from_u64(value.u64));
#else
    case AXF_INT64:
        return value.i64 < 0 ? -axf_odd_f32_from_u64(0 - value.u64) : axf_odd_f32_from_u64(value.u64);
    default: return axf_odd_f32_from_u64(value.u64);
#endif
    }
}

/* ---- Float to an integer of 8 to 64 bits: truncated and saturated, and 0 for NaN ----------------------- */

AXF_INLINE int64_t axf_saturate_signed(axf_widest value, int bits) {
    uint64_t limit = UINT64_C(1) << ((bits - 1) & 63);
    if (value >= (axf_widest)limit)
        return (int64_t)(limit - 1);
    if (value <= -(axf_widest)limit)
        return (int64_t)(0 - limit);
    return value == value ? (int64_t)value : 0;
}

AXF_INLINE uint64_t axf_saturate_unsigned(axf_widest value, int bits) {
    uint64_t middle = UINT64_C(1) << ((bits - 1) & 63);
    if (value >= 2 * (axf_widest)middle)
        return 2 * middle - 1;
    return value > 0 ? (uint64_t)value : 0;
}

/* ---- Any type to any other ----------------------------------------------------------------------------- */

AXF_INLINE float axf_to_f32(axf_dtype type, axf_value value) {
    switch (type) {
    case AXF_FLOAT32: return value.f32;
#if AXF_HAS_FLOAT64
    case AXF_FLOAT64: return (float)value.f64;
#endif
    case AXF_INT64: return (float)value.i64;
    default: return (float)value.u64;
    }
}

#if AXF_HAS_FLOAT64
AXF_INLINE double axf_to_f64(axf_dtype type, axf_value value) {
    switch (type) {
    case AXF_FLOAT32: return (double)value.f32;
    case AXF_FLOAT64: return value.f64;
    case AXF_INT64: return (double)value.i64;
    default: return (double)value.u64;
    }
}
#endif

/* A word whose low bytes are the value as the integer `dtype`. */
AXF_INLINE uint64_t axf_to_integer(axf_dtype dtype, axf_dtype type, axf_value value) {
    if (!axf_is_float(type))
        return value.u64;
    int bits = 8 * (int)axf_element_bytes(dtype);
    axf_widest number = AXF_IF_FLOAT64(axf_to_f64(type, value), value.f32);
    if (axf_working_type(dtype) == AXF_UINT64)
        return axf_saturate_unsigned(number, bits);
    return (uint64_t)axf_saturate_signed(number, bits);
}

/* From one working type to another. */
AXF_INLINE axf_value axf_convert(axf_dtype from, axf_value value, axf_dtype to) {
    if (from == to)
        return value;
    if (to == AXF_FLOAT32)
        return axf_value_f32(axf_to_f32(from, value));
#if AXF_HAS_FLOAT64
    if (to == AXF_FLOAT64)
        return axf_value_f64(axf_to_f64(from, value));
#endif
    return axf_value_u64(axf_to_integer(to, from, value));
}

/* An element in its dtype's own working type, which holds it exactly. */
AXF_INLINE axf_value axf_widen(axf_dtype dtype, const void *element) {
    switch (dtype) {
    case AXF_BOOL: return axf_value_i64(*(const uint8_t *)element != 0);
    case AXF_INT8: return axf_value_i64(*(const int8_t *)element);
    case AXF_INT16: return axf_value_i64(*(const int16_t *)element);
    case AXF_INT32: return axf_value_i64(*(const int32_t *)element);
    case AXF_UINT8: return axf_value_u64(*(const uint8_t *)element);
    case AXF_UINT16: return axf_value_u64(*(const uint16_t *)element);
    case AXF_UINT32: return axf_value_u64(*(const uint32_t *)element);
    case AXF_FLOAT16: return axf_value_f32(axf_f32_from_f16(*(const uint16_t *)element));
    case AXF_BFLOAT16: return axf_value_f32(axf_f32_from_bf16(*(const uint16_t *)element));
    case AXF_FLOAT32: return axf_value_f32(*(const float *)element);
#if AXF_HAS_FLOAT64
    case AXF_FLOAT64: return axf_value_f64(*(const double *)element);
#endif
    default: return axf_value_u64(*(const uint64_t *)element);
    }
}

/* `element` is of any dtype but a state, and aligned to its size. */
AXF_INLINE axf_value axf_load(axf_dtype dtype, const void *element, axf_dtype work_type) {
    return axf_convert(axf_working_type(dtype), axf_widen(dtype, element), work_type);
}

AXF_INLINE void axf_store(axf_dtype dtype, void *element, axf_dtype work_type, axf_value value) {
    switch (dtype) {
    case AXF_BOOL: *(uint8_t *)element = axf_is_true(work_type, value); break;
    case AXF_INT8:
    case AXF_UINT8: *(uint8_t *)element = (uint8_t)axf_to_integer(dtype, work_type, value); break;
    case AXF_INT16:
    case AXF_UINT16: *(uint16_t *)element = (uint16_t)axf_to_integer(dtype, work_type, value); break;
    case AXF_INT32:
    case AXF_UINT32: *(uint32_t *)element = (uint32_t)axf_to_integer(dtype, work_type, value); break;
    case AXF_FLOAT16: *(uint16_t *)element = axf_f16_from_f32(axf_odd_f32(work_type, value)); break;
    case AXF_BFLOAT16: *(uint16_t *)element = axf_bf16_from_f32(axf_odd_f32(work_type, value)); break;
    case AXF_FLOAT32: *(float *)element = axf_canonical_f32(axf_to_f32(work_type, value)); break;
#if AXF_HAS_FLOAT64
    case AXF_FLOAT64: *(double *)element = axf_canonical_f64(axf_to_f64(work_type, value)); break;
#endif
    default: *(uint64_t *)element = axf_to_integer(dtype, work_type, value); break;
    }
}

#endif
