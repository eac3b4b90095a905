#include "core/dtype.h"

#include "core/error.h"

#include <math.h>

typedef struct dtype_traits {
    const char *name;
    int bytes, kind, digits, exponent_bits;
} dtype_traits;

#define TRAITS(X, constant, number, name, bytes, working, ...) [constant] = {name, bytes, __VA_ARGS__},
static const dtype_traits table[AXF_DTYPE_END] = {AXF_DTYPE_TRAITS(TRAITS, )};
#undef TRAITS

const char *axf_dtype_name(axf_dtype dtype) {
#define NAME(constant, number, name, ...) dtype == (constant) ? (name):
    return dtype > 0 && dtype < AXF_DTYPE_END ? table[dtype].name : AXF_COMPLEX_TABLE(NAME) NULL;
#undef NAME
}

size_t axf_dtype_size(axf_dtype dtype) {
    return axf_dtype_name(dtype) ? (size_t)dtype_bytes(dtype) : 0;
}

axf_status dtype_check(axf_dtype dtype) {
    return axf_dtype_name(dtype) ? AXF_OK : fail(AXF_ERROR_DTYPE, "%d is not a dtype", dtype);
}

axf_status dtype_check_cast(axf_dtype from, axf_dtype to) {
    if (!axf_is_complex(from) || axf_is_complex(to) || to == AXF_BOOL)
        return AXF_OK;
    return fail(AXF_ERROR_DTYPE, "%s would lose its imaginary part as %s; take axf_real or axf_abs first",
                axf_dtype_name(from), axf_dtype_name(to));
}

/* Whether every value of `narrow` is one of `wide`. */
static bool includes(axf_dtype wide, axf_dtype narrow) {
    const bool loses_sign = dtype_is_signed(narrow) && !dtype_is_signed(wide) && !axf_is_float(wide);
    return !loses_sign && table[wide].digits >= table[narrow].digits &&
           table[wide].exponent_bits >= table[narrow].exponent_bits;
}

static bool is_plainer(axf_dtype a, axf_dtype b) {
    return axf_is_float(a) != axf_is_float(b) ? axf_is_float(b) : table[a].bytes < table[b].bytes;
}

OUT_OF_LINE static axf_dtype promote_unlike(axf_dtype a, axf_dtype b) {
    if (axf_is_complex(a) || axf_is_complex(b))
        return dtype_complex_for(dtype_promote(dtype_part(a), dtype_part(b)));
    if (includes(a, b))
        return a;
    if (includes(b, a))
        return b;
    /* Nothing holds a 64-bit integer beside a float, or uint64 beside a signed integer. This comes closest. */
    axf_dtype best = AXF_FLOAT64;
    for (axf_dtype each = 1; each < AXF_DTYPE_END; each++)
        if (includes(each, a) && includes(each, b) && is_plainer(each, best))
            best = each;
    return best;
}

axf_dtype dtype_promote(axf_dtype a, axf_dtype b) {
    return !a || a == b ? b : promote_unlike(a, b);
}

bool dtype_keeps_kind(axf_dtype from, axf_dtype to) {
    return axf_is_complex(to) || (axf_is_float(to) && !axf_is_complex(from)) || from == AXF_BOOL ||
           (dtype_is_integer(from) && dtype_is_integer(to));
}

axf_value dtype_bound(axf_dtype dtype, bool highest) {
    axf_value bound = {0};
    uint64_t all_ones = UINT64_MAX >> ((64 - table[dtype].digits) & 63);
    if (axf_working_type(dtype) == AXF_FLOAT64)
        bound.f64 = highest ? INFINITY : -INFINITY;
    else if (axf_is_float(dtype))
        bound.f32 = highest ? INFINITY : -INFINITY;
    else if (dtype_is_signed(dtype))
        bound.u64 = highest ? all_ones : ~all_ones;
    else if (highest)
        bound.u64 = all_ones;
    return bound;
}

bool dtype_holds(axf_dtype dtype, axf_dtype type, axf_value value) {
    if (type == AXF_INT64 && value.i64 < 0)
        return value.i64 >= dtype_bound(dtype, false).i64;
    return value.u64 <= dtype_bound(dtype, true).u64;
}

OUT_OF_LINE axf_value dtype_round(axf_dtype dtype, axf_dtype type, axf_value value) {
    axf_value element = {0};
    axf_store(dtype, &element, type, value);
    return axf_load(dtype, &element, axf_working_type(dtype));
}
