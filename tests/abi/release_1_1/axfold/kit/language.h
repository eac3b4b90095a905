/* What the kit needs of C's library, in each language that it compiles as. OpenCL C and NVRTC have no such headers.
 *
 *     AXF_DEVICE_SOURCE   is defined under those two, which compile for a device alone
 *     AXF_HAS_FLOAT64     is 0 on an OpenCL device without it, or where AXF_NO_FLOAT64 is defined; else 1 */
#ifndef AXFOLD_KIT_LANGUAGE_H
#define AXFOLD_KIT_LANGUAGE_H

#if defined(__OPENCL_C_VERSION__) && (defined(AXF_NO_FLOAT64) || !defined(cl_khr_fp64))
#define AXF_HAS_FLOAT64 0
#else
#define AXF_HAS_FLOAT64 1
#endif

#if !defined(__OPENCL_C_VERSION__) && !defined(__CUDACC_RTC__)
#include <assert.h>
#include <stddef.h>
#include <stdint.h>
#else
#define AXF_DEVICE_SOURCE

typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned int uint32_t;
typedef unsigned long uint64_t;

#define INT64_C(number) number##L
#define UINT32_C(number) number##U
#define UINT64_C(number) number##UL
#define INT32_MAX 0x7fffffff
#define INT32_MIN (-INT32_MAX - 1)
#define INT64_MAX 0x7fffffffffffffffL
#define INT64_MIN (-INT64_MAX - 1)
#define UINT32_MAX 0xffffffffU
#define UINT64_MAX 0xffffffffffffffffUL
#endif

#ifdef __CUDACC_RTC__
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fc00000)
#endif

#ifdef __OPENCL_C_VERSION__
#pragma OPENCL FP_CONTRACT OFF
#if AXF_HAS_FLOAT64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define static_assert _Static_assert

/* OpenCL overloads these, so the casts choose. Divide and sqrt need -cl-fp32-correctly-rounded-divide-sqrt. */
#define ceilf(x) ceil((float)(x))
#define copysignf(x, y) copysign((float)(x), (float)(y))
#define fabsf(x) fabs((float)(x))
#define floorf(x) floor((float)(x))
#define fmaf(x, y, z) fma((float)(x), (float)(y), (float)(z))
#define fmodf(x, y) fmod((float)(x), (float)(y))
#define nearbyint(x) rint((double)(x))
#define nearbyintf(x) rint((float)(x))
#define sqrtf(x) sqrt((float)(x))
#define truncf(x) trunc((float)(x))
#endif

#endif
