/* Reading and writing elements by their indices, as NumPy does. docs/indexing.md is the guide.
 *
 * A negative index counts from the end of its axis. One that is out of range fails with AXF_ERROR_INDEX, before anything
 * is written. Elements move with all their bits. Each function returns a new handle. */
#ifndef AXFOLD_INDEXING_H
#define AXFOLD_INDEXING_H

#include <axfold/axfold.h>

AXF_BEGIN_C

enum {
    AXF_KEY_INTEGER = 1,  /* the place `start`; the axis goes */
    AXF_KEY_SLICE = 2,    /* start:stop:step, as in axf_slice */
    AXF_KEY_NEW_AXIS = 3, /* a new axis of length 1: Python's None */
    AXF_KEY_ELLIPSIS = 4, /* the axes that no other key takes, whole */
    AXF_KEY_ARRAY = 5 /* integers, which take one axis, or a mask of bools, which takes as many as it has */
};

/* One item between the brackets of Python's x[...]. */
typedef struct axf_key {
    int32_t kind;
    int32_t reserved;
    int64_t start, stop, step;
    const axf_tensor *array;
} axf_key;

/* A borrowed list of them. */
typedef struct axf_keys {
    const axf_key *items;
    int64_t count;
} axf_keys;

/* Sugar for C. Python's x[-1, ::2, None, ..., mask] is
 *
 *     axf_index(x, AXF_KEYS(AXF_AT(-1), AXF_RANGE(0, INT64_MAX, 2), AXF_NEW_AXIS, AXF_ELLIPSIS, AXF_BY(mask))) */
#ifndef __cplusplus
#define AXF_AT(place) ((axf_key){.kind = AXF_KEY_INTEGER, .start = (place)})
#define AXF_RANGE(from, to, by)                                                                              \
    ((axf_key){.kind = AXF_KEY_SLICE, .start = (from), .stop = (to), .step = (by)})
#define AXF_WHOLE_AXIS AXF_RANGE(0, INT64_MAX, 1)
#define AXF_NEW_AXIS ((axf_key){.kind = AXF_KEY_NEW_AXIS})
#define AXF_ELLIPSIS ((axf_key){.kind = AXF_KEY_ELLIPSIS})
#define AXF_BY(tensor) ((axf_key){.kind = AXF_KEY_ARRAY, .array = (tensor)})
#define AXF_KEYS(...)                                                                                        \
    ((axf_keys){(const axf_key[]){__VA_ARGS__}, sizeof((const axf_key[]){__VA_ARGS__}) / sizeof(axf_key)})
#endif

/* x[keys]: a view, or a copy if some key is an array. The arrays broadcast together, and a mask counts as the list of
 * its true places. Their shape stands where they do, or first if a slice, new axis or ellipsis parts them. */
AXF_API axf_tensor *axf_index(const axf_tensor *x, axf_keys keys);

/* out[keys] = value, in place. `value` is a scalar or a tensor that broadcasts to out[keys], may overlap `out`, and is
 * converted as by axf_accumulate. Of repeated indices the last in row-major order wins. Fails if either is traced.
 * Returns a new handle to `out`. */
AXF_API axf_tensor *axf_assign(axf_tensor *out, axf_keys keys, const axf_tensor *value);

/* Picks along one axis, whose place the shape of the integers `indices` takes. With no axis, x is flattened.
 * Options: axes. */
AXF_API axf_tensor *axf_take(const axf_tensor *x, const axf_tensor *indices, const axf_options *options);

/* Picks from each line along one axis, the last if absent, by that line of `indices`. They have x's rank, and broadcast
 * with it on the other axes. Options: axes. */
AXF_API axf_tensor *axf_take_along_axis(const axf_tensor *x, const axf_tensor *indices,
                                        const axf_options *options);

/* The mirror of axf_take: axf_assign at `indices` on one axis, which must be named above rank 1. Options: axes. */
AXF_API axf_tensor *axf_put(axf_tensor *out, const axf_tensor *indices, const axf_tensor *value,
                            const axf_options *options);

/* The indices of the elements that are not zero, in row-major order, as int64 with a row for each axis of x. Fails for
 * rank 0. */
AXF_API axf_tensor *axf_nonzero(const axf_tensor *x);

AXF_PIN(axf_key, array, 32);

AXF_END_C

#endif
