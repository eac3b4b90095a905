/* axfold: reductions, broadcasts and accumulations with the same bits on every device.
 *
 * Ownership. Every returned tensor is a new handle, which the caller frees with axf_free or leaves to a
 * scope. Arguments are only borrowed. Storage is shared and counted.
 *
 * Errors. NULL only ever means "absent". A failed call returns a status, or an error handle that carries its
 * status and message and is freed like any other. An error handle in any argument or option passes its error
 * on, so a chain of calls is checked once. A call that is refused writes nothing.
 *
 * Threads may share handles and tapes with no locking. Where one writes elements that another uses, the values and
 * gradients are unspecified. */
#ifndef AXFOLD_AXFOLD_H
#define AXFOLD_AXFOLD_H

#include <axfold/types.h>

#include <stdio.h>

AXF_BEGIN_C

typedef struct axf_tensor axf_tensor;
typedef struct axf_scope axf_scope;

/* ---- Lists, maps and options --------------------------------------------------------------------------- */

/* A borrowed list of lengths, strides or axes. As an option, {NULL, 0} is absent, and any other pointer with
 * a count of 0 is the empty list. */
typedef struct axf_ints {
    const int64_t *items;
    int64_t count;
} axf_ints;

/* A borrowed list of tensors. */
typedef struct axf_tensors {
    const axf_tensor *const *items;
    int64_t count;
} axf_tensors;

/* How a step's operands line up with the input. */
enum {
    AXF_PER_ELEMENT = 0, /* they broadcast to the input, as in NumPy */
    AXF_PER_GROUP = 1,   /* they broadcast to the shape without the reduced axes, as a shift does */
    AXF_POSITION = 2     /* `a` is absent, and the element's number in its group takes its place */
};

/* For `a_from` and `b_from`: the element's value after the map's first `steps` steps. With 0 it is the input. */
#define AXF_AFTER(steps) ((steps) + 1)

/* v = op(v, a, b): see steps.h. An operand is a tensor, an axf_scalar, or an earlier value of the same map:
 *
 *     x / (1 + exp(-x))    AXF_STEP(AXF_NEG), AXF_STEP(AXF_EXP), AXF_STEP(AXF_ADD, .a = axf_scalar(1)),
 *                          AXF_STEP(AXF_RDIV, .a_from = AXF_AFTER(0)) */
typedef struct axf_step {
    axf_op op;
    int32_t operands;
    const axf_tensor *a;
    const axf_tensor *b;
    int32_t a_from; /* AXF_AFTER(n) in place of `a`, or 0 */
    int32_t b_from;
} axf_step;

#define AXF_MAX_MAP_STEPS 12

/* A chain of steps that is applied to each element on its way into an operation, with no temporary. */
typedef struct axf_map {
    const axf_step *steps;
    int32_t count;
    uint32_t step_size; /* sizeof(axf_step) */
} axf_map;

/* Where the gradient of a min or max goes when several elements are the extreme. */
typedef int32_t axf_ties;
enum {
    AXF_TIES_EACH = 0,  /* whole, to each; not a subgradient */
    AXF_TIES_SPLIT = 1, /* in equal shares */
    AXF_TIES_FIRST = 2  /* to the first */
};

/* NULL options and zero fields are the defaults. Each operation lists the options that it takes, and any
 * other is an error. */
typedef struct axf_options {
    uint32_t size;             /* sizeof(axf_options) */
    axf_dtype dtype;           /* of the result; elements are first converted to its working type */
    axf_ints axes;             /* negative ones count from the end */
    axf_tensor *out;           /* write here, and return a new handle to it */
    const axf_tensor *where;   /* bool, broadcast to the input: leave out the elements where it is false */
    const axf_tensor *weights; /* broadcast to the input */
    axf_map map;
    double correction; /* taken from the count in var and std */
    axf_order order;
    axf_ties ties;
    int32_t keepdims;   /* reduced axes stay, with length 1 */
    int32_t accumulate; /* combine the result with what `out` holds */
    int32_t skip_nan;   /* leave out the elements that are NaN after the map */
    int32_t last_index; /* argmin and argmax give the last of tied elements */
    int32_t exclusive;  /* element i of a scan leaves out element i */
    int32_t reverse;    /* a scan starts at the end */
} axf_options;

/* Sets the defaults. Pass sizeof(axf_options) as the caller was compiled. */
AXF_API void axf_options_init(axf_options *options, size_t size);

/* Sugar for C. What they make lives to the end of the enclosing block.
 *
 *     axf_sum(x, AXF_WITH(.axes = AXF_AXES(1),
 *                         .map = AXF_MAP(AXF_STEP(AXF_SUB, .a = shift, .operands = AXF_PER_GROUP),
 *                                        AXF_STEP(AXF_ABS)))) */
#ifndef __cplusplus
#define AXF_INTS(...)                                                                                        \
    ((axf_ints){(const int64_t[]){__VA_ARGS__}, sizeof((const int64_t[]){__VA_ARGS__}) / sizeof(int64_t)})
#define AXF_SHAPE(...) AXF_INTS(__VA_ARGS__)
#define AXF_AXES(...) AXF_INTS(__VA_ARGS__)
#define AXF_NO_AXES ((axf_ints){(const int64_t[]){0}, 0})
#define AXF_SCALAR_SHAPE AXF_NO_AXES
#define AXF_TENSORS(...)                                                                                     \
    ((axf_tensors){(const axf_tensor *const[]){__VA_ARGS__},                                                 \
                   sizeof((const axf_tensor *const[]){__VA_ARGS__}) / sizeof(const axf_tensor *)})
#define AXF_STEP(...)                                                                                        \
    { .op = __VA_ARGS__ }
#define AXF_MAP(...)                                                                                         \
    ((axf_map){(const axf_step[]){__VA_ARGS__}, sizeof((const axf_step[]){__VA_ARGS__}) / sizeof(axf_step),  \
               sizeof(axf_step)})
#define AXF_WITH(...) (&(const axf_options){.size = sizeof(axf_options), __VA_ARGS__})
#endif

/* ---- Errors and names ---------------------------------------------------------------------------------- */

/* The version of the library that is loaded, such as "1.0.0". */
AXF_API const char *axf_version(void);

/* The message of this thread's last failed call, or "". It is valid until the next failure on this thread. */
AXF_API const char *axf_last_error(void);

/* AXF_OK, or an error handle's status, whose message then becomes axf_last_error. NULL is AXF_ERROR_ARGUMENT.
 */
AXF_API axf_status axf_status_of(const axf_tensor *tensor);

/* An error handle with this status and message, for libraries that are built on axfold. */
AXF_API axf_tensor *axf_error(axf_status status, const char *format, ...) AXF_PRINTF(2, 3);

/* "float32" and so on, or NULL for a number that is no dtype. */
AXF_API const char *axf_dtype_name(axf_dtype dtype);

/* The bytes of one element, or 0 for a number that is no dtype. */
AXF_API size_t axf_dtype_size(axf_dtype dtype);

/* ---- Devices ------------------------------------------------------------------------------------------- */

/* Opens "cpu_omp", "cuda" or "cuda:1"; a name with a slash is the path of a plugin. NULL, here and wherever a
 * device is asked for, is the default: AXFOLD_DEVICE, else cpu_omp, else cpu_ref. Returns the device, the
 * same pointer each time while it is open, or an error handle. Pass either to axf_device_close. */
AXF_API axf_device *axf_device_open(const char *name);

/* Ends one axf_device_open. The device stays open while tensors use it. NULL is ignored. */
AXF_API void axf_device_close(axf_device *device);

/* As axf_status_of, for a device. */
AXF_API axf_status axf_device_status(const axf_device *device);

/* "cpu_omp" or "cuda:0", owned by the library; NULL for an error handle. */
AXF_API const char *axf_device_name(const axf_device *device);

/* Waits for the device's queued work, and returns its late error if it has one. */
AXF_API axf_status axf_device_synchronize(axf_device *device);

/* How many of the device's tasks ran on a host plugin because it does not support them. */
AXF_API int64_t axf_device_fallbacks(const axf_device *device);

/* Gives the unused memory in the device's pool back to the system. */
AXF_API axf_status axf_device_trim(axf_device *device);

/* Loads a plugin, whose name then comes before those found by searching. Fails with the reason for a refusal.
 */
AXF_API axf_status axf_plugin_load(const char *path);

/* One device, or one plugin that offers none. It is valid during the visit only. */
typedef struct axf_listing {
    uint32_t size;
    axf_status status; /* AXF_ERROR_PLUGIN: refused. AXF_ERROR_DEVICE: loaded, with no device. */
    const char *plugin;
    const char *path;
    const char *device;      /* the name to open, or NULL */
    const char *description; /* of the device, or the reason that there is none */
} axf_listing;

/* Loads every plugin that can be found, and visits each listing. Fails only when memory is out. */
AXF_API axf_status axf_list_devices(void (*visit)(const axf_listing *listing, void *context), void *context);

/* Visits the same plugins, but runs none of their code: each listing has only `plugin` and `path`. */
AXF_API axf_status axf_list_plugins(void (*visit)(const axf_listing *listing, void *context), void *context);

/* ---- Threads: no result depends on them ---------------------------------------------------------------- */

#define AXF_MAX_THREADS 1024

/* Gives later calls from every thread up to this many host threads, whatever the environment and OpenMP say. 0
 * goes back to those. Fails for a count that is negative or over AXF_MAX_THREADS. */
AXF_API axf_status axf_set_num_threads(int count);

/* The most threads that a call from this thread may use on the host. Small work, and a busy machine, use fewer. */
AXF_API int axf_get_num_threads(void);

/* ---- Lifetimes ----------------------------------------------------------------------------------------- */

/* Frees a handle. NULL is ignored. One that is still in a scope must be freed on that scope's thread. */
AXF_API void axf_free(axf_tensor *tensor);

/* Begins a scope on this thread, which will free the handles made inside it. It cannot fail. */
AXF_API axf_scope *axf_scope_begin(void);

/* Ends a scope and those inside it, and frees their handles that were not freed or kept. */
AXF_API void axf_scope_end(axf_scope *scope);

/* Takes a handle out of its scope and returns it. The caller frees it, on any thread. */
AXF_API axf_tensor *axf_keep(axf_tensor *tensor);

/* ---- Making tensors ------------------------------------------------------------------------------------
 * Each fails for a bad dtype, a negative length, a rank over AXF_MAX_RANK, or a size that overflows. */

/* A copy of row-major host data. */
AXF_API axf_tensor *axf_from_data(axf_device *device, axf_dtype dtype, axf_ints shape, const void *data);

/* A row-major tensor whose elements are not set. */
AXF_API axf_tensor *axf_empty(axf_device *device, axf_dtype dtype, axf_ints shape);
AXF_API axf_tensor *axf_zeros(axf_device *device, axf_dtype dtype, axf_ints shape);
AXF_API axf_tensor *axf_ones(axf_device *device, axf_dtype dtype, axf_ints shape);

/* Filled with `value`, converted as by axf_cast. */
AXF_API axf_tensor *axf_full(axf_device *device, axf_dtype dtype, axf_ints shape, double value);

/* start + i·step for i = 0, 1, .. up to and without `stop`. An integer dtype needs a whole start and step,
 * and must hold every element. */
AXF_API axf_tensor *axf_arange(axf_device *device, axf_dtype dtype, double start, double stop, double step);

/* Floats, uniform in [0, 1) or standard normal. Element i depends on the seed, the dtype and i alone. */
AXF_API axf_tensor *axf_uniform(axf_device *device, axf_dtype dtype, axf_ints shape, uint64_t seed);
AXF_API axf_tensor *axf_normal(axf_device *device, axf_dtype dtype, axf_ints shape, uint64_t seed);

/* A number to use as an operand. It is on no device, and takes the dtype of the tensors beside it: a float
 * beside integers gives float64, and an integer that their dtype cannot hold is an error. */
AXF_API axf_tensor *axf_scalar(double value);
AXF_API axf_tensor *axf_scalar_int(int64_t value);
AXF_API axf_tensor *axf_scalar_uint(uint64_t value);

/* How axf_wrap treats the caller's memory. NULL and zero fields are the defaults. */
typedef struct axf_wrapping {
    uint32_t size; /* sizeof(axf_wrapping) */
    int32_t read_only;
    axf_ints strides; /* in elements; row-major if absent */
    void (*release)(
        void *context); /* called once, on any thread, after the last use; not if axf_wrap fails */
    void *context;
} axf_wrapping;

/* A tensor on the caller's memory, with no copy. `data` is the element at index 0, aligned to its size: a
 * host address, or a native pointer of a device that has its own memory. */
AXF_API axf_tensor *axf_wrap(axf_device *device, axf_dtype dtype, axf_ints shape, void *data,
                             const axf_wrapping *wrapping);

/* ---- Reading tensors -----------------------------------------------------------------------------------
 * On an error handle the getters give 0, NULL or an empty list. What they return lives as long as the handle.
 */

AXF_API axf_dtype axf_dtype_of(const axf_tensor *tensor);
AXF_API axf_ints axf_shape_of(const axf_tensor *tensor);
AXF_API axf_ints axf_strides_of(const axf_tensor *tensor); /* in elements */
AXF_API int64_t axf_size_of(const axf_tensor *tensor);     /* the number of elements */
AXF_API int axf_is_read_only(const axf_tensor *tensor);

/* Borrowed: do not close it. An error handle gives an error device, and a scalar NULL. */
AXF_API axf_device *axf_device_of(const axf_tensor *tensor);

/* The address of the element at index 0, or NULL if the tensor is not in host memory. */
AXF_API void *axf_data_of(const axf_tensor *tensor);

/* Reads the one element of a tensor. Fails for any other size. */
AXF_API axf_status axf_item(const axf_tensor *tensor, double *value);

/* Copies the elements to the host, row-major and cast to `dtype`. Fails if they need more than `capacity`
 * bytes. */
AXF_API axf_status axf_to_data(const axf_tensor *tensor, axf_dtype dtype, void *data, size_t capacity);

/* Writes every element in nested brackets, then a newline: with six digits, or with the fewest that read back
 * exactly in the tensor's dtype. The decimal mark is a point in every locale, and an empty tensor is []. They
 * flush the stream, and fail if it does. */
AXF_API axf_status axf_print(FILE *stream, const axf_tensor *tensor);
AXF_API axf_status axf_print_exact(FILE *stream, const axf_tensor *tensor);

/* ---- Views: they copy nothing -------------------------------------------------------------------------- */

/* The same elements in row-major order; one length may be -1. Where the strides allow no such view it fails:
 * reshape an axf_copy then. */
AXF_API axf_tensor *axf_reshape(const axf_tensor *x, axf_ints shape);

/* Axis i of the result is axis axes[i] of x. */
AXF_API axf_tensor *axf_permute(const axf_tensor *x, axf_ints axes);

/* Swaps the last two axes. Fails below rank 2. */
AXF_API axf_tensor *axf_transpose(const axf_tensor *x);

/* Python's x[start:stop:step] on one axis: negative bounds count from the end, and bounds are clipped, so
 * INT64_MAX and INT64_MIN lie beyond the two ends. A step of 0 fails. */
AXF_API axf_tensor *axf_slice(const axf_tensor *x, int64_t axis, int64_t start, int64_t stop, int64_t step);

/* Reverses the listed axes, or all if the list is absent. */
AXF_API axf_tensor *axf_flip(const axf_tensor *x, axf_ints axes);

/* Repeats x by zero strides, as NumPy broadcasts. */
AXF_API axf_tensor *axf_broadcast_to(const axf_tensor *x, axf_ints shape);

/* ---- Copying, broadcasting and accumulating ------------------------------------------------------------
 * Everywhere, `out` must have the result's shape, be writable and not overlap itself. Its dtype may differ
 * from the result's, but not fall from float to integer or from integer to bool. Inputs may overlap it. */

/* A row-major copy with the same bits. Options: out. */
AXF_API axf_tensor *axf_copy(const axf_tensor *x, const axf_options *options);

/* A copy in another dtype. Float to integer truncates and saturates, and NaN gives 0. Options: out. */
AXF_API axf_tensor *axf_cast(const axf_tensor *x, axf_dtype dtype, const axf_options *options);

/* x on another device. Between host plugins, and onto its own device, it shares x's memory. */
AXF_API axf_tensor *axf_to_device(const axf_tensor *x, axf_device *device);

/* The mirror of a reduction: repeats x along the `axes` of `shape`, which x lacks (or with keepdims, has with
 * length 1). With no axes it broadcasts as NumPy does. `accumulate` adds.
 * Options: axes, keepdims, dtype, out, accumulate, map. */
AXF_API axf_tensor *axf_broadcast(const axf_tensor *x, axf_ints shape, const axf_options *options);

/* out = out ⊕ x in place, for AXF_ADD, AXF_SUB, AXF_MUL, AXF_MIN, AXF_MAX or AXF_EQ; AXF_COPY assigns. x is
 * broadcast to `out` as by axf_broadcast. Returns a new handle to `out`. Options: axes, keepdims, map, ties.
 */
AXF_API axf_tensor *axf_accumulate(axf_tensor *out, axf_op op, const axf_tensor *x,
                                   const axf_options *options);

/* Joins one or more tensors along one axis, which is 0 if absent. Fails where their shapes differ on another. Dtypes
 * promote, and each element is converted as by axf_cast. Options: axes, dtype, out. */
AXF_API axf_tensor *axf_concat(axf_tensors arrays, const axf_options *options);

/* Likewise for tensors of one shape, along a new axis, which `axes` names in the result. */
AXF_API axf_tensor *axf_stack(axf_tensors arrays, const axf_options *options);

/* x with a border. `pad_width` has two counts for each axis, first axis first: the places before, and after. `value`
 * is a scalar, a tensor that broadcasts to the result, or NULL for zero. Fails for a negative count, and for a value
 * that x's integer dtype may not hold. Options: out. */
AXF_API axf_tensor *axf_pad(const axf_tensor *x, axf_ints pad_width, const axf_tensor *value,
                            const axf_options *options);

/* ---- Reductions ----------------------------------------------------------------------------------------
 * All take axes (every axis if absent), keepdims, out, where, skip_nan and map, and the options named below.
 * They fail for an axis that is out of range or repeated. docs/numerics.md gives each result. */

/* Options: dtype, accumulate, order, weights. Integer sums are int64 or uint64, and integer means float64. */
AXF_API axf_tensor *axf_sum(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_mean(const axf_tensor *x, const axf_options *options);

/* Options: dtype, accumulate, order (tree or any). */
AXF_API axf_tensor *axf_prod(const axf_tensor *x, const axf_options *options);

/* Options: dtype, accumulate, ties. */
AXF_API axf_tensor *axf_min(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_max(const axf_tensor *x, const axf_options *options);

/* The int64 number of the extreme in its group. An empty group fails. Options: last_index. */
AXF_API axf_tensor *axf_argmin(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_argmax(const axf_tensor *x, const axf_options *options);

/* bool, bool and int64. Options: accumulate. */
AXF_API axf_tensor *axf_all(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_any(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_count_nonzero(const axf_tensor *x, const axf_options *options);

/* Options: dtype, order (tree or any), weights, correction. */
AXF_API axf_tensor *axf_var(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_std(const axf_tensor *x, const axf_options *options);

/* (Σ|x|^ord)^(1/ord) for any `ord` but NaN: 0 counts the elements that are not zero, and ±INFINITY gives the
 * largest or smallest magnitude. Options: dtype, order (tree or any), ties. */
AXF_API axf_tensor *axf_vector_norm(const axf_tensor *x, double ord, const axf_options *options);

/* Options: dtype, order (tree or any). */
AXF_API axf_tensor *axf_logsumexp(const axf_tensor *x, const axf_options *options);

/* The result has x's shape, so these two take no keepdims. Options: dtype, order (tree or any). */
AXF_API axf_tensor *axf_softmax(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_log_softmax(const axf_tensor *x, const axf_options *options);

/* Combines `element` into `accumulator`. Both point to the working type: float for float16, bfloat16 and
 * float32, double for float64, uint64_t for unsigned integers, and int64_t for the rest. */
typedef void (*axf_fold_function)(void *accumulator, const void *element, void *context);

/* Applies `function` left to right along one axis, starting from the first element, on the calling thread. An
 * empty axis fails, and so does a gradient through it. Options: axes, keepdims, dtype, out. */
AXF_API axf_tensor *axf_fold(const axf_tensor *x, axf_fold_function function, void *context,
                             const axf_options *options);

/* ---- Scans, scatter and gather -------------------------------------------------------------------------
 * `axes` names one axis. Scans and axf_fold need it above rank 1; for the others it is 0 if absent. */

/* Options: axes, dtype, out, where, skip_nan, map, exclusive, reverse. */
AXF_API axf_tensor *axf_cumsum(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_cumprod(const axf_tensor *x, const axf_options *options);

/* Sends each element of x to the place that its index names on an axis of `length` places, and combines those
 * that meet by AXF_ADD, AXF_MIN or AXF_MAX. An empty place gets the identity. `indices` has an integer dtype,
 * and either rank 1 and the axis's length, or x's rank and broadcasts to x. An index out of range fails,
 * negative ones too. Options: axes, dtype, out, accumulate, where, skip_nan, map, ties. */
AXF_API axf_tensor *axf_scatter(const axf_tensor *x, axf_op op, const axf_tensor *indices, int64_t length,
                                const axf_options *options);

/* axf_scatter with AXF_ADD. The ids need not be sorted. */
AXF_API axf_tensor *axf_segment_sum(const axf_tensor *x, const axf_tensor *ids, int64_t segments,
                                    const axf_options *options);

/* Picks elements along an axis: NumPy's take for indices of rank 1, and take_along_axis for those of x's
 * rank. An index out of range fails, negative ones too. Options: axes, out (of x's dtype). */
AXF_API axf_tensor *axf_gather(const axf_tensor *x, const axf_tensor *indices, const axf_options *options);

/* NumPy's matmul, with batches that broadcast. Options: dtype, out, accumulate, order. */
AXF_API axf_tensor *axf_matmul(const axf_tensor *a, const axf_tensor *b, const axf_options *options);

/* ---- Sweeps ---------------------------------------------------------------------------------------------
 * A scan or softmax whose groups arrive in pieces, in order, with the bits of the one call. A sweep holds a few
 * values for each group, and is for one thread at a time. Reductions have partials (partial.h). */

typedef int32_t axf_sweep_kind;
enum {
    AXF_SWEEP_CUMSUM = 1,     /* one pass */
    AXF_SWEEP_CUMPROD = 2,    /* one */
    AXF_SWEEP_SOFTMAX = 3,    /* three */
    AXF_SWEEP_LOG_SOFTMAX = 4 /* three */
};

/* For groups of `length` elements, from 1 to 2^52 - 1. Scopes do not hold sweeps. Freeing NULL does nothing. */
typedef struct axf_sweep axf_sweep;
AXF_API axf_status axf_sweep_begin(axf_sweep_kind kind, int64_t length, axf_sweep **sweep);
AXF_API void axf_sweep_free(axf_sweep *sweep);

/* How many passes have not ended. One ends with the groups' last elements, and the next takes them all again. */
AXF_API int axf_sweep_passes_left(const axf_sweep *sweep);

/* Takes the next elements of every group; with `reverse`, those before the last piece's. In the last pass it returns
 * their part of the result, and until then NULL. Fails for a traced tensor, and for a piece whose groups, dtype, steps
 * or options are not those of the first.
 * Options: those of the one call but out. Their tensors line up with the piece. */
AXF_API axf_tensor *axf_sweep_feed(axf_sweep *sweep, const axf_tensor *piece, const axf_options *options);

/* ---- Elementwise ---------------------------------------------------------------------------------------
 * Operands broadcast and promote as in NumPy, and fail where their shapes do not broadcast or their devices
 * differ. Options: dtype, out. */

AXF_API axf_tensor *axf_add(const axf_tensor *a, const axf_tensor *b, const axf_options *options);
AXF_API axf_tensor *axf_sub(const axf_tensor *a, const axf_tensor *b, const axf_options *options);
AXF_API axf_tensor *axf_mul(const axf_tensor *a, const axf_tensor *b, const axf_options *options);
AXF_API axf_tensor *axf_div(const axf_tensor *a, const axf_tensor *b, const axf_options *options);
AXF_API axf_tensor *axf_pow(const axf_tensor *a, const axf_tensor *b, const axf_options *options);

/* A whole power by repeated squaring. Fails unless the exponent's magnitude is below AXF_WHOLE_LIMIT. */
AXF_API axf_tensor *axf_powi(const axf_tensor *x, int64_t exponent, const axf_options *options);

/* These two also take ties. */
AXF_API axf_tensor *axf_minimum(const axf_tensor *a, const axf_tensor *b, const axf_options *options);
AXF_API axf_tensor *axf_maximum(const axf_tensor *a, const axf_tensor *b, const axf_options *options);

/* minimum(maximum(x, min), max), in one pass. A bound may be NULL for none. It also takes ties. */
AXF_API axf_tensor *axf_clip(const axf_tensor *x, const axf_tensor *min, const axf_tensor *max,
                             const axf_options *options);

AXF_API axf_tensor *axf_neg(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_abs(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_sign(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_square(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_reciprocal(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_sqrt(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_rsqrt(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_exp(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_log(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_log1p(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_tanh(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_expm1(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_log2(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_log10(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_sin(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_cos(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_tan(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_asin(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_acos(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_atan(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_sinh(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_cosh(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_asinh(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_acosh(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_atanh(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_erf(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_erfc(const axf_tensor *x, const axf_options *options);

/* The angle of the point (x, y), from -π to π. Integers give float64. */
AXF_API axf_tensor *axf_atan2(const axf_tensor *y, const axf_tensor *x, const axf_options *options);

/* √(a² + b²) and ln(e^a + e^b), with no early overflow. Integers give float64. */
AXF_API axf_tensor *axf_hypot(const axf_tensor *a, const axf_tensor *b, const axf_options *options);
AXF_API axf_tensor *axf_logaddexp(const axf_tensor *a, const axf_tensor *b, const axf_options *options);

/* Python's a // b and a % b. An integer over 0 gives 0 for both. */
AXF_API axf_tensor *axf_floor_divide(const axf_tensor *a, const axf_tensor *b, const axf_options *options);
AXF_API axf_tensor *axf_remainder(const axf_tensor *a, const axf_tensor *b, const axf_options *options);

/* Whether the sign bit is set, as it is in -0; the magnitude of a with that bit of b; and the float of their promoted
 * dtype that comes next after a on the way to b. */
AXF_API axf_tensor *axf_signbit(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_copysign(const axf_tensor *a, const axf_tensor *b, const axf_options *options);
AXF_API axf_tensor *axf_nextafter(const axf_tensor *a, const axf_tensor *b, const axf_options *options);

/* a·b + c, rounded once to the working type. */
AXF_API axf_tensor *axf_fma(const axf_tensor *a, const axf_tensor *b, const axf_tensor *c,
                            const axf_options *options);

/* Activations: docs/math.md has their formulas. axf_relu keeps an integer dtype, and the others give floats as axf_exp
 * does. axf_gelu_tanh is the approximation of GPT-2. */
AXF_API axf_tensor *axf_relu(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_sigmoid(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_silu(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_softplus(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_gelu(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_gelu_tanh(const axf_tensor *x, const axf_options *options);

/* To a whole number of the same dtype. axf_round takes ties to even. */
AXF_API axf_tensor *axf_floor(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_ceil(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_round(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_trunc(const axf_tensor *x, const axf_options *options);

/* These fail for floats. A shift by less than 0 or more than 63 leaves only the sign. */
AXF_API axf_tensor *axf_bitwise_and(const axf_tensor *a, const axf_tensor *b, const axf_options *options);
AXF_API axf_tensor *axf_bitwise_or(const axf_tensor *a, const axf_tensor *b, const axf_options *options);
AXF_API axf_tensor *axf_bitwise_xor(const axf_tensor *a, const axf_tensor *b, const axf_options *options);
AXF_API axf_tensor *axf_bitwise_invert(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_bitwise_left_shift(const axf_tensor *a, const axf_tensor *b,
                                           const axf_options *options);
AXF_API axf_tensor *axf_bitwise_right_shift(const axf_tensor *a, const axf_tensor *b,
                                            const axf_options *options);

/* The result is bool, so these take no dtype. */
AXF_API axf_tensor *axf_equal(const axf_tensor *a, const axf_tensor *b, const axf_options *options);
AXF_API axf_tensor *axf_not_equal(const axf_tensor *a, const axf_tensor *b, const axf_options *options);
AXF_API axf_tensor *axf_less(const axf_tensor *a, const axf_tensor *b, const axf_options *options);
AXF_API axf_tensor *axf_less_equal(const axf_tensor *a, const axf_tensor *b, const axf_options *options);
AXF_API axf_tensor *axf_greater(const axf_tensor *a, const axf_tensor *b, const axf_options *options);
AXF_API axf_tensor *axf_greater_equal(const axf_tensor *a, const axf_tensor *b, const axf_options *options);
AXF_API axf_tensor *axf_isnan(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_isinf(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_isfinite(const axf_tensor *x, const axf_options *options);
AXF_API axf_tensor *axf_logical_and(const axf_tensor *a, const axf_tensor *b, const axf_options *options);
AXF_API axf_tensor *axf_logical_or(const axf_tensor *a, const axf_tensor *b, const axf_options *options);
AXF_API axf_tensor *axf_logical_xor(const axf_tensor *a, const axf_tensor *b, const axf_options *options);
AXF_API axf_tensor *axf_logical_not(const axf_tensor *x, const axf_options *options);

/* a where the bool `condition` is true, else b. */
AXF_API axf_tensor *axf_where(const axf_tensor *condition, const axf_tensor *a, const axf_tensor *b,
                              const axf_options *options);

/* A whole map in one pass. x and the operands broadcast together, and the whole result is one group. The
 * dtype is their promotion, also where the last step compares; `dtype` may be AXF_BOOL. It also takes ties.
 */
AXF_API axf_tensor *axf_apply(const axf_tensor *x, axf_map map, const axf_options *options);

/* ---- Gradients ----------------------------------------------------------------------------------------- */

/* A handle to x's memory whose gradient is wanted; what is computed from it is recorded. x must be a float.
 */
AXF_API axf_tensor *axf_trace(const axf_tensor *x);

/* A handle to x's memory that records nothing. To update a traced tensor in place, write to this. */
AXF_API axf_tensor *axf_detach(const axf_tensor *x);

/* Whether x comes from axf_trace, or was computed from such a tensor. */
AXF_API int axf_is_traced(const axf_tensor *x);

/* Adds the gradient of `loss`, which has one element, to every tensor from axf_trace that it depends on. It
 * fails, and changes no gradient, if it needs a tensor that was changed in place, or meets axf_fold. */
AXF_API axf_status axf_backward(const axf_tensor *loss);

/* The same for a result of any shape, given the gradient with respect to it. */
AXF_API axf_status axf_backward_from(const axf_tensor *result, const axf_tensor *gradient);

/* The gradient of a tensor from axf_trace, or NULL while it has none. Fails for any other tensor. */
AXF_API axf_tensor *axf_grad(const axf_tensor *x);

/* Forgets that gradient. Fails as axf_grad does. */
AXF_API axf_status axf_clear_grad(const axf_tensor *x);

/* ---- .npy files ----------------------------------------------------------------------------------------
 * /dev/stdin, /dev/stdout, /dev/stderr, /dev/fd/N and /proc/self/fd/N are written from where those descriptors stand.
 * A regular file is read from its start by any name. A pipe or socket is read on, to just past the array. */

/* Reads a .npy file of format 1.0 to 3.0, from a pipe or socket too. On a host device the tensor is read-only. It
 * owns its elements, unless they would not fit in the memory that is free: then it is as from axf_map_npy. Fails,
 * with the cause, for a damaged file, another format, a header over 1 MiB, and a dtype that axfold lacks. */
AXF_API axf_tensor *axf_load_npy(axf_device *device, const char *path);

/* As axf_load_npy, but on a host device the file is mapped, and read only as it is used. While the tensor lives the
 * file must not be written in place: a change shows, and a file that shrinks raises SIGBUS. axf_save_npy may replace
 * it. A pipe, the other byte order and misaligned data are copied. */
AXF_API axf_tensor *axf_map_npy(axf_device *device, const char *path);

/* Writes a .npy file. An existing file is replaced only once the new one is whole, and keeps its mode.
 * Symbolic links are followed, and a pipe or a device is written directly. The format has no bfloat16, so
 * that is written as float32, which holds each value exactly. */
AXF_API axf_status axf_save_npy(const axf_tensor *tensor, const char *path);

/* The rest is for files that are larger than memory. */
typedef struct axf_npy_facts {
    uint32_t size; /* set it to sizeof(axf_npy_facts) */
    axf_dtype dtype;
    int32_t fortran_order; /* the first axis varies fastest in the file */
    int32_t rank;
    int64_t shape[AXF_MAX_RANK];
} axf_npy_facts;

/* Reads a file's header alone. Fails as axf_load_npy does. */
AXF_API axf_status axf_describe_npy(const char *path, axf_npy_facts *facts);

/* As axf_load_npy, for the box of `shape` whose first element has index `start`. It reads no other element. Fails
 * for a box that is not within the array, and for part of a pipe. */
AXF_API axf_tensor *axf_load_npy_part(axf_device *device, const char *path, axf_ints start, axf_ints shape);

/* axf_load_npy_part in steps, for many boxes of one file, even if its name passes to another meanwhile. Open sets
 * `facts`. It takes all of a pipe's array, into memory or, where that is short, a scratch file in TMPDIR. With `map`,
 * a box that is one stretch of the file is as from axf_map_npy. Here the path "-" is standard input, which is
 * read from where it stands, even in a regular file, and left just past the array. Tensors outlive the reader. Closing
 * NULL does nothing. */
typedef struct axf_npy_reader axf_npy_reader;
AXF_API axf_status axf_npy_open(const char *path, int map, axf_npy_facts *facts, axf_npy_reader **reader);
AXF_API axf_tensor *axf_npy_read(const axf_npy_reader *reader, axf_device *device, axf_ints start,
                                 axf_ints shape);
AXF_API void axf_npy_close(axf_npy_reader *reader);

/* As axf_npy_open, for elements that have no header, such as one array of another format. They start at byte `offset`
 * of an open regular file, in this machine's byte order, and `facts` describes them. The descriptor is duplicated, and
 * `name` stands for it in messages. */
AXF_API axf_status axf_npy_open_raw(int descriptor, int64_t offset, const char *name, int map,
                                    const axf_npy_facts *facts, axf_npy_reader **reader);

/* axf_save_npy in steps: begin, append tensors of that dtype whose elements are the next in row-major order, and
 * commit. Commit and abandon each free the writer. The file is replaced only by a commit that succeeds, which needs
 * every element. Abandoning NULL does nothing. */
typedef struct axf_npy_writer axf_npy_writer;
AXF_API axf_status axf_npy_begin(const char *path, axf_dtype dtype, axf_ints shape, axf_npy_writer **writer);
AXF_API axf_status axf_npy_append(axf_npy_writer *writer, const axf_tensor *part);
AXF_API axf_status axf_npy_commit(axf_npy_writer *writer);
AXF_API void axf_npy_abandon(axf_npy_writer *writer);

/* As axf_npy_append, for the box whose first element has index `start`. Boxes come in any order, and must not
 * overlap. For a pipe, a descriptor or text, those that are out of order wait in a scratch file in TMPDIR. */
AXF_API axf_status axf_npy_place(axf_npy_writer *writer, const axf_tensor *part, axf_ints start);

/* As axf_npy_begin, for a writer that gives `stream` the text of axf_print_exact. */
AXF_API axf_status axf_npy_begin_text(FILE *stream, axf_dtype dtype, axf_ints shape, axf_npy_writer **writer);

AXF_PIN(axf_npy_facts, shape, 16);
AXF_PIN(axf_step, b, 16);
AXF_PIN(axf_step, b_from, 28);
AXF_PIN(axf_map, step_size, 12);
AXF_PIN(axf_options, out, 24);
AXF_PIN(axf_options, correction, 64);
AXF_PIN(axf_options, reverse, 100);
AXF_PIN(axf_listing, description, 32);
AXF_PIN(axf_wrapping, context, 32);

AXF_END_C

#endif
