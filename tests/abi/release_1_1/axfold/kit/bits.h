/* Floats as bits, and the other primitives that C, CUDA and OpenCL C spell differently. */
#ifndef AXFOLD_KIT_BITS_H
#define AXFOLD_KIT_BITS_H

#include <axfold/kit/language.h>

#ifndef AXF_DEVICE_SOURCE
#include <math.h>
#include <stdbool.h>
#include <string.h>
#endif

#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) ||               \
    defined(__NO_SIGNED_ZEROS__) || defined(__FAST_RELAXED_MATH__) ||                                        \
    (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error                                                                                                       \
    "fast-math breaks axfold's numeric contract, and so does each part of it: end the flags with -fno-fast-math"
#elif defined(__clang__) && __clang_major__ >= 12 && defined(__x86_64__) && !defined(__CUDACC__) &&          \
    !defined(AXF_DEVICE_SOURCE)
/* clang has no macro for most of those parts, but refuses this pragma under them. */
#pragma float_control(except, on, push) /* fast-math breaks axfold's numeric contract: add -fno-fast-math */
#pragma float_control(pop)
#endif

/* 16 and 32 only say how half floats are worked on. */
#if defined(__FLT_EVAL_METHOD__) && __FLT_EVAL_METHOD__ != 0 && __FLT_EVAL_METHOD__ != 16 &&                 \
    __FLT_EVAL_METHOD__ != 32
#error "excess precision, as from -mfpmath=387, breaks axfold's numeric contract"
#endif

#if AXF_HAS_FLOAT64
/* NOLINTNEXTLINE(bugprone-sizeof-expression) */
static_assert(sizeof 0.1 == sizeof(double), "-fsingle-precision-constant breaks axfold's numeric contract");
#endif

/* AXF_INLINE_ALWAYS is for what must vanish into a loop for that loop to vectorise. */
#if defined(__CUDACC_RTC__)
#define AXF_INLINE static inline __device__
#elif defined(__CUDACC__)
#define AXF_INLINE static inline __host__ __device__
#else
#define AXF_INLINE static inline
#endif
#define AXF_INLINE_ALWAYS AXF_INLINE __attribute__((always_inline))

#define AXF_SIGN_F32 UINT32_C(0x80000000)
#define AXF_INFINITY_F32 UINT32_C(0x7f800000)
#define AXF_NAN_F32 UINT32_C(0x7fc00000)
#define AXF_SIGN_F64 UINT64_C(0x8000000000000000)
#define AXF_INFINITY_F64 UINT64_C(0x7ff0000000000000)
#define AXF_NAN_F64 UINT64_C(0x7ff8000000000000)

/* Declares `to`, of `type`, with the bits of `from`. */
#ifdef __OPENCL_C_VERSION__
#define AXF_SAME_BITS(type, to, from, as_type) type to = as_type(from)
#else
#define AXF_SAME_BITS(type, to, from, as_type)                                                               \
    type to;                                                                                                 \
    memcpy(&to, &from, sizeof to) /* NOLINT(bugprone-macro-parentheses) */
#endif

AXF_INLINE_ALWAYS uint32_t axf_bits_f32(float value) {
    AXF_SAME_BITS(uint32_t, bits, value, as_uint);
    return bits;
}

AXF_INLINE_ALWAYS float axf_from_bits_f32(uint32_t bits) {
    AXF_SAME_BITS(float, value, bits, as_float);
    return value;
}

#if AXF_HAS_FLOAT64
AXF_INLINE_ALWAYS uint64_t axf_bits_f64(double value) {
    AXF_SAME_BITS(uint64_t, bits, value, as_ulong);
    return bits;
}

AXF_INLINE_ALWAYS double axf_from_bits_f64(uint64_t bits) {
    AXF_SAME_BITS(double, value, bits, as_double);
    return value;
}
#endif

#undef AXF_SAME_BITS

/* condition ? yes : no. gcc turns the operator into a branch around arithmetic that might trap, and then
 * cannot vectorise the loop; it leaves a mask alone. A GPU has the operator as one instruction. */
AXF_INLINE_ALWAYS uint32_t axf_select_u32(bool condition, uint32_t yes, uint32_t no) {
#ifdef AXF_DEVICE_SOURCE
    return condition ? yes : no;
#else
    uint32_t mask = 0U - (uint32_t)condition;
    return (yes & mask) | (no & ~mask);
#endif
}

AXF_INLINE_ALWAYS float axf_select_f32(bool condition, float yes, float no) {
    return axf_from_bits_f32(axf_select_u32(condition, axf_bits_f32(yes), axf_bits_f32(no)));
}

#if AXF_HAS_FLOAT64
AXF_INLINE_ALWAYS double axf_select_f64(bool condition, double yes, double no) {
#ifdef AXF_DEVICE_SOURCE
    return condition ? yes : no;
#else
    uint64_t mask = 0U - (uint64_t)condition;
    return axf_from_bits_f64((axf_bits_f64(yes) & mask) | (axf_bits_f64(no) & ~mask));
#endif
}
#endif

/* Of a word that is not zero. */
AXF_INLINE int axf_leading_zeros(uint64_t word) {
#if defined(__CUDA_ARCH__)
    return __clzll((long long)word);
#elif defined(__OPENCL_C_VERSION__)
    return (int)clz(word); /* `long long` has 128 bits there */
#else
    return __builtin_clzll(word);
#endif
}

#endif
