/* The vocabulary that users (axfold.h) and plugins (plugin.h) share.
 *
 * Each enumeration is one table. Its numbers are part of the ABI, and zero is never a dtype or an operator.
 */
#ifndef AXFOLD_TYPES_H
#define AXFOLD_TYPES_H

#include <axfold/kit/language.h>
#include <axfold/steps.h>

#define AXF_VERSION_MAJOR 1
#define AXF_VERSION_MINOR 1
#define AXF_VERSION_PATCH 0

#define AXF_MAX_RANK 32

#if defined(__GNUC__)
#define AXF_API __attribute__((visibility("default")))
#define AXF_PRINTF(format_at, arguments_at) __attribute__((format(printf, format_at, arguments_at)))
#else
#define AXF_API
#define AXF_PRINTF(format_at, arguments_at)
#endif

#ifdef __cplusplus
#define AXF_BEGIN_C extern "C" {
#define AXF_END_C }
#else
#define AXF_BEGIN_C
#define AXF_END_C
#endif

/* In place of a native stream, where that is allowed: all of the device's, of any library. */
#define AXF_EVERY_STREAM ((void *)UINTPTR_MAX)

/* Structs that cross the ABI have no implicit padding, and their fields never move. */
#define AXF_PIN(type, field, at) static_assert(offsetof(type, field) == (at), #type "." #field " moved")

#ifndef AXF_DEVICE_SOURCE
static_assert(sizeof(void *) == 8, "axfold needs a 64-bit platform");
#endif

/* X(constant, number, meaning) */
#define AXF_STATUS_TABLE(X)                                                                                  \
    X(AXF_OK, 0, "success")                                                                                  \
    X(AXF_UNSUPPORTED, 1, "the plugin does not run this task")                                               \
    X(AXF_ERROR_ARGUMENT, 2, "bad argument or option")                                                       \
    X(AXF_ERROR_AXIS, 3, "bad axis")                                                                         \
    X(AXF_ERROR_SHAPE, 4, "bad shape")                                                                       \
    X(AXF_ERROR_DTYPE, 5, "bad dtype")                                                                       \
    X(AXF_ERROR_INDEX, 6, "index out of range")                                                              \
    X(AXF_ERROR_MEMORY, 7, "out of memory")                                                                  \
    X(AXF_ERROR_DEVICE, 8, "missing, failed or mixed devices")                                               \
    X(AXF_ERROR_PLUGIN, 9, "plugin refused")                                                                 \
    X(AXF_ERROR_IO, 10, "input or output failed")                                                            \
    X(AXF_ERROR_FORMAT, 11, "damaged or unknown format")                                                     \
    X(AXF_ERROR_GRADIENT, 12, "no gradient can be taken")

enum { AXF_KIND_BOOL = 1, AXF_KIND_SIGNED = 2, AXF_KIND_UNSIGNED = 3, AXF_KIND_FLOAT = 4 };

/* All that is known of a dtype is in its row, and nothing follows from their order.
 * ROW(X, constant, number, name, bytes, working type, kind, bits of magnitude or significand, bits of exponent) */
#define AXF_DTYPE_TRAITS(ROW, X)                                                                             \
    ROW(X, AXF_BOOL, 1, "bool", 1, AXF_INT64, AXF_KIND_BOOL, 1, 0)                                           \
    ROW(X, AXF_INT8, 2, "int8", 1, AXF_INT64, AXF_KIND_SIGNED, 7, 0)                                         \
    ROW(X, AXF_INT16, 3, "int16", 2, AXF_INT64, AXF_KIND_SIGNED, 15, 0)                                      \
    ROW(X, AXF_INT32, 4, "int32", 4, AXF_INT64, AXF_KIND_SIGNED, 31, 0)                                      \
    ROW(X, AXF_INT64, 5, "int64", 8, AXF_INT64, AXF_KIND_SIGNED, 63, 0)                                      \
    ROW(X, AXF_UINT8, 6, "uint8", 1, AXF_UINT64, AXF_KIND_UNSIGNED, 8, 0)                                    \
    ROW(X, AXF_UINT16, 7, "uint16", 2, AXF_UINT64, AXF_KIND_UNSIGNED, 16, 0)                                 \
    ROW(X, AXF_UINT32, 8, "uint32", 4, AXF_UINT64, AXF_KIND_UNSIGNED, 32, 0)                                 \
    ROW(X, AXF_UINT64, 9, "uint64", 8, AXF_UINT64, AXF_KIND_UNSIGNED, 64, 0)                                 \
    ROW(X, AXF_FLOAT16, 10, "float16", 2, AXF_FLOAT32, AXF_KIND_FLOAT, 11, 5)                                \
    ROW(X, AXF_BFLOAT16, 11, "bfloat16", 2, AXF_FLOAT32, AXF_KIND_FLOAT, 8, 8)                               \
    ROW(X, AXF_FLOAT32, 12, "float32", 4, AXF_FLOAT32, AXF_KIND_FLOAT, 24, 8)                                \
    ROW(X, AXF_FLOAT64, 13, "float64", 8, AXF_FLOAT64, AXF_KIND_FLOAT, 53, 11)

/* The same dtypes in fewer columns: X(constant, number, name, bytes, working type) */
#define AXF_DTYPE_TABLE(X) AXF_DTYPE_TRAITS(AXF_DTYPE_ROW, X)
#define AXF_DTYPE_ROW(X, constant, number, name, bytes, working, kind, magnitude_bits, exponent_bits)        \
    X(constant, number, name, bytes, working)

/* Complex numbers are pairs of floats, the real part first. They are dtypes of tensors, but in neither table above:
 * the runtime lowers them to their parts, and no plugin sees one. X(constant, number, name, bytes, dtype of a part) */
#define AXF_COMPLEX_TABLE(X)                                                                                 \
    X(AXF_COMPLEX64, 32, "complex64", 8, AXF_FLOAT32)                                                        \
    X(AXF_COMPLEX128, 33, "complex128", 16, AXF_FLOAT64)

/* OpenCL C has no variadic macros, so the tables that devices read name their columns. */
#ifndef __OPENCL_C_VERSION__
#define AXF_ENUMERATOR(constant, number, ...) constant = (number),
#endif
#define AXF_ENUMERATOR_OF_3(constant, number, c) constant = (number),
#define AXF_ENUMERATOR_OF_5(constant, number, c, d, e) constant = (number),
#define AXF_ENUMERATOR_OF_6(constant, number, c, d, e, f) constant = (number),

typedef int32_t axf_status;
enum { AXF_STATUS_TABLE(AXF_ENUMERATOR_OF_3) };

typedef int32_t axf_dtype;
enum { AXF_DTYPE_TABLE(AXF_ENUMERATOR_OF_5) AXF_DTYPE_END /* beyond every real dtype */ };
enum { AXF_COMPLEX_TABLE(AXF_ENUMERATOR_OF_5) AXF_COMPLEX_END /* beyond every dtype */ };

typedef int32_t axf_op;
enum { AXF_OP_TABLE(AXF_ENUMERATOR_OF_6) AXF_OP_END /* beyond every step */ };

/* The order in which floats are added (docs/numerics.md). */
typedef int32_t axf_order;
enum {
    AXF_ORDER_TREE = 0,  /* neighbours, level by level: the same bits everywhere */
    AXF_ORDER_EXACT = 1, /* the real result, rounded once */
    AXF_ORDER_ANY = 2,   /* whatever is fastest, within an error bound */
    AXF_ORDER_FUSED =
        3 /* for products: chains of multiply-adds, joined by the tree; the same bits everywhere */
};

typedef struct axf_device axf_device;

#endif
