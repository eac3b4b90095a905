/* The plugin ABI: all that a backend needs, and all that it must do. docs/plugins.md is the guide.
 *
 * A plugin is a shared object that exports axf_plugin_entry and links nothing of axfold's. Its name is its
 * file's name, less any "lib" in front and ".so". Every struct here that starts with `size` only grows at its
 * end, and zero in a newer field means the older behaviour. */
#ifndef AXFOLD_PLUGIN_H
#define AXFOLD_PLUGIN_H

#include <axfold/types.h>

AXF_BEGIN_C

/* Only the major version gates loading. A plugin is never sent a task that needs a newer minor version than its own.
 *
 * 1.0  Release 1.
 * 1.1  Terms that fork (AXF_OPERAND_STEP), the fused order with its bias, the sort kernel, and the steps that
 *      steps.h marks 1. */
#define AXF_ABI_MAJOR 1
#define AXF_ABI_NEWEST_MINOR 1

/* What a plugin claims unless it names a version. It stays 0, as building with newer headers teaches a plugin nothing. */
#define AXF_ABI_MINOR 0

/* The revision of the formulas in math.h. A step or random operand whose formula is newer than a plugin's
 * revision counts as unsupported by it. */
#define AXF_FORMULA_REVISION 2

#define AXF_MAX_TASK_RANK (AXF_MAX_RANK + 2)
#define AXF_MAX_TASK_STEPS 16

/* ---- Values and states --------------------------------------------------------------------------------- */

/* A value of one of the four working types. Beside f32, the other four bytes are zero. */
typedef union axf_value {
    uint64_t u64;
    int64_t i64;
#if AXF_HAS_FLOAT64
    double f64;
#endif
    float f32;
} axf_value;

/* A state is an unfinished reduction. A reduce task writes states when its `out` has a state dtype, and
 * merges them when its `x` has one; such an `x` comes with no steps and no mask. A task with a state `out`
 * has no divisor and does not accumulate. Every other fold's state is its result in the fold's type, and
 * needs no dtype of its own. States are 8-byte aligned. */
enum {
    AXF_STATE_PAIR = 64,   /* axf_pair: argmin, argmax, and prod of floats */
    AXF_STATE_WIDE32 = 65, /* axf_wide32: the exact sum of float32 terms */
    AXF_STATE_WIDE64 = 66  /* axf_wide64: the exact sum of float64 terms */
};

/* argmin, argmax: the winner's value and index, or {0, -1} where nothing took part. Merging breaks ties by
 * `number`, not by place.
 * prod: a significand of magnitude in [0.5, 1) and its binary exponent; or a signed zero, an infinity or NaN,
 * with exponent 0. */
typedef struct axf_pair {
    axf_value value;
    int64_t number;
} axf_pair;

/* `words` is the sum of the finite terms: one two's complement integer, lowest word first, in units of the
 * smallest subnormal. `seen` notes the others. */
enum { AXF_SEEN_PLUS_INFINITY = 1, AXF_SEEN_MINUS_INFINITY = 2, AXF_SEEN_NAN = 4 };
#define AXF_WIDE32_WORDS 6
#define AXF_WIDE64_WORDS 34

typedef struct axf_wide32 {
    uint64_t seen;
    uint64_t words[AXF_WIDE32_WORDS];
} axf_wide32;

typedef struct axf_wide64 {
    uint64_t seen;
    uint64_t words[AXF_WIDE64_WORDS];
} axf_wide64;

/* ---- The term ------------------------------------------------------------------------------------------
 *
 * At each index of a task, the term loads `x` and applies the steps (steps.h), all in `work_type`.
 *
 * Loading converts to the working type, and storing converts to `out`'s dtype, each in one rounding to
 * nearest even. Integer to integer wraps. Float to integer truncates and saturates, and NaN gives 0. A bool
 * loads as 1 if its byte is not zero, and stores 1 if the value is not zero. Every NaN is stored, in states
 * too, as the positive quiet NaN with no payload. The one exception to all this is the plain copy: gather,
 * and a broadcast with no steps whose `x` is a tensor of `out`'s dtype, move bits unchanged. */

enum {
    AXF_OPERAND_TENSOR = 1,    /* the element at memory + offset + Σ index·stride·(bytes of dtype) */
    AXF_OPERAND_IMMEDIATE = 2, /* `value`, already in the type that it is loaded as; no strides */
    AXF_OPERAND_POSITION = 3,  /* the int64 offset + Σ index·stride, such as the number in the group */
    AXF_OPERAND_UNIFORM = 4,   /* math.h's uniform value for the seed value.u64 at that position */
    AXF_OPERAND_NORMAL = 5,    /* likewise, normal. These two are only ever the `x` of a float broadcast. */
    /* 1.1, and only in a step: the term's value after its first `offset` steps, which is 1 or more and takes in no
     * later step. It has no strides. A term with such an operand forks. */
    AXF_OPERAND_STEP = 6
};

#ifndef AXF_DEVICE_SOURCE
/* Tensor elements are aligned to their own size, and to nothing more. */
typedef struct axf_operand {
    uint32_t size;
    int16_t kind;
    int16_t dtype;
    void *memory;           /* the handle from `allocate` or `import_pointer`; on a host plugin, an address */
    int64_t offset;         /* tensor: in bytes, from `memory` to the element at index 0 */
    const int64_t *strides; /* in elements, one for each dimension of the task; may be zero or negative */
    axf_value value;
} axf_operand;

typedef struct axf_task_step {
    axf_op op;
    int32_t reserved;
    const axf_operand *a; /* NULL where the step takes none */
    const axf_operand *b;
} axf_task_step;
#endif

/* ---- Tasks ---------------------------------------------------------------------------------------------
 *
 * A task is valid and not empty: every length is 1 or more, every index is in range, and `out` does not
 * overlap itself. `out` overlaps no operand either, except that in broadcast and accumulate an operand may be
 * exactly `out`: the same elements, dtype and strides. The last `group_rank` dimensions make a group, whose
 * elements are numbered row-major; at least one other dimension comes before them. A kernel reads and writes
 * nothing but its operands' own elements.
 *
 * broadcast   out = term. There is no group.
 * accumulate  out = out ⊕ term, where ⊕ is the step `op`: add, sub, mul, min, max or eq. There is no group.
 * reduce      out = the fold of the terms numbered first .. first+count-1 of each group, as a tree of `count`
 *             leaves. `out` and `divisor` have stride 0 in the group. The fold's result is divided by any
 *             divisor, then with AXF_TASK_ACCUMULATE joined as out ⊕ result in `fold_type`, then stored.
 * scan        The group is one dimension, and element i of `out` is the fold, sum or prod, of terms 0..i;
 *             with AXF_TASK_EXCLUSIVE, of terms 0..i-1. `out` may be AXF_STATE_PAIR for a prod of floats.
 * scatter     The group is one dimension, along which `out` has `extent` elements. Each one gets the fold,
 *             sum, min or max, of the terms whose `index` names it, as a tree in their own order; with no
 *             such term it gets `identity`. AXF_TASK_ACCUMULATE is as in reduce, for every element of `out`.
 * gather      The group is one dimension, along which `x` has `extent` elements, and
 *             out[.., i] = x[.., index[.., i]]. There are no steps, and `x` has `out`'s dtype.
 * matmul      A reduce task of shape [batch.., m, n, k] that sums the term x·a over k, where the tensor `x`
 *             has stride 0 along n, and `a`, the tensor operand of its one step, along m. It has no mask,
 *             divisor or skip_nan, and its order is tree, any or fused. Where this slot is missing or answers
 *             "unsupported", the same plugin's reduce gets the work.
 * sort        From 1.1. The group is one dimension, along which `x` has `extent` elements. They are put in ascending
 *             order, or with AXF_TASK_DESCENDING in descending order, and equal ones keep theirs. -0 equals +0. NaNs
 *             are equal, and above every number; with AXF_TASK_SKIP_NAN they come last either way. out[.., i] is
 *             the element at place index[.., i] of that order. With no `index` it is that at place i, and the
 *             group is no longer than `extent`. There are no steps, and `x` is a tensor of `out`'s dtype.
 *             Floats keep their bits, but with an `index` a zero is stored as +0 and a NaN as any term's is. With
 *             AXF_TASK_GIVES_INDEX, `out` is int64 and gets the element's number in `x`.
 *
 * From 1.1, a reduce or matmul may be in fused order. It then sums the term x·a of two tensors in a float working
 * type, over whole groups of any rank, with no mask, divisor or skip_nan, and its `out` is no state. The products of a
 * group are cut into chains of AXF_CHAIN_LENGTH, from number 0. A chain starts at +0, and takes its products in
 * ascending order, each by one fused multiply-add. The chains are the leaves of the tree. Any `bias` is added to the
 * finished sum, and AXF_TASK_ACCUMULATE comes after that. */
#define AXF_CHAIN_LENGTH 128

/* X(constant, number, slot) */
#define AXF_KERNEL_TABLE(X)                                                                                  \
    X(AXF_KERNEL_BROADCAST, 1, broadcast)                                                                    \
    X(AXF_KERNEL_ACCUMULATE, 2, accumulate)                                                                  \
    X(AXF_KERNEL_REDUCE, 3, reduce)                                                                          \
    X(AXF_KERNEL_SCAN, 4, scan)                                                                              \
    X(AXF_KERNEL_SCATTER, 5, scatter)                                                                        \
    X(AXF_KERNEL_GATHER, 6, gather)                                                                          \
    X(AXF_KERNEL_MATMUL, 7, matmul)                                                                          \
    X(AXF_KERNEL_SORT, 8, sort)
enum { AXF_KERNEL_TABLE(AXF_ENUMERATOR_OF_3) };

/* An element is left out where the mask is false or skip_nan finds NaN. It keeps its place in the tree.
 *
 * sum       Left out counts as +0, and a zero sum is +0. The quotient by a divisor is taken in float64 and
 *           rounded to `fold_type`. In exact order the real sum, or real quotient, is rounded once to `out`'s
 *           dtype, or to `fold_type` if it is then accumulated; the divisor is a whole number, 0 to 2^53.
 * prod      Left out counts as 1. Floats multiply as axf_pair, renormalised at each node, and the root is
 *           scaled into `fold_type` in one rounding.
 * min, max  Masked out counts as `identity`, which no term is beyond. With skip_nan, ⊕ ignores a NaN unless
 *           both sides are NaN, so the result is NaN only where every element was skipped; accumulating uses
 *           that ⊕ too.
 * argmin,   The index, index_base + the number in the group, of the first extreme, or of the last with
 * argmax    AXF_TASK_LAST_INDEX. NaN beats every number, and -0 ties with +0. It is -1 if all were left
 *           out. These never accumulate.
 * count     How many terms that are not left out are not zero. It accumulates by adding.
 *
 * X(constant, number, name) */
#define AXF_FOLD_TABLE(X)                                                                                    \
    X(AXF_FOLD_SUM, 1, "sum")                                                                                \
    X(AXF_FOLD_PROD, 2, "prod")                                                                              \
    X(AXF_FOLD_MIN, 3, "min")                                                                                \
    X(AXF_FOLD_MAX, 4, "max")                                                                                \
    X(AXF_FOLD_ARGMIN, 5, "argmin")                                                                          \
    X(AXF_FOLD_ARGMAX, 6, "argmax")                                                                          \
    X(AXF_FOLD_COUNT, 7, "count")
enum { AXF_FOLD_TABLE(AXF_ENUMERATOR_OF_3) };

enum {
    AXF_TASK_ACCUMULATE = 1,
    AXF_TASK_SKIP_NAN = 2, /* floats only; on a state `x`, never */
    AXF_TASK_LAST_INDEX = 4,
    AXF_TASK_EXCLUSIVE = 8,
    AXF_TASK_DESCENDING = 16, /* these two are a sort's */
    AXF_TASK_GIVES_INDEX = 32
};

/* The rest is for the host alone. */
#ifndef AXF_DEVICE_SOURCE

/* Borrowed for the call only, with all that it points to. Fields that a kernel does not use are zero. */
typedef struct axf_task {
    uint32_t size;
    int32_t kernel;
    int32_t rank;
    int32_t group_rank;
    const int64_t *shape;
    const axf_operand *out;

    const axf_operand *x;
    const axf_task_step *steps; /* read them with axf_task_step_at */
    int32_t step_count;
    uint32_t step_size;
    axf_dtype work_type; /* AXF_FLOAT32, AXF_FLOAT64, AXF_INT64 or AXF_UINT64 */

    axf_op op;           /* accumulate */
    int32_t fold;        /* reduce, scan, scatter, matmul */
    axf_dtype fold_type; /* of the fold's result: int64 for count, argmin and argmax, else `work_type` */
    axf_order order;     /* other than tree only for a sum of floats in reduce and matmul */
    uint32_t flags;
    int32_t nan_test_step; /* skip_nan tests the value after this many steps */
    int32_t reserved;
    axf_value identity;         /* in `work_type`: 0, 1 for prod, or the bound of a min or max */
    const axf_operand *mask;    /* a bool tensor, or NULL: reduce, scan, scatter */
    const axf_operand *divisor; /* a tensor or immediate, loaded as float64, or NULL: reduce, sum of floats */
    int64_t first;              /* reduce, matmul */
    int64_t count;
    int64_t index_base;

    const axf_operand *index; /* a tensor of any integer dtype: scatter, gather; or NULL: sort */
    int64_t extent;

    /* Release 1 ends here: check `size` before reading further. */

    int32_t abi_minor; /* the lowest that has all of this task's features */
    int32_t reserved_2;
    /* A tensor with stride 0 in the group, or NULL. Only a task in fused order has one, and is sure to be this long. */
    const axf_operand *bias;
} axf_task;

/* For the slot `sliding_squares`. `x` is a matrix of rows + width - 1 rows, and `out` one of `rows`, both row-major from
 * the start of their memory, and apart. out[i, c] is the sum of the squared deviations from their mean of those elements
 * of x[i .. i+width-1, c] that are not NaN, merged by the tree as docs/numerics.md says for a rolling var. Where that is
 * not finite, any value will do that is not. Under 2^24 elements of a window are numbers. */
typedef struct axf_sliding_task {
    uint32_t size;
    axf_dtype dtype; /* AXF_FLOAT32 or AXF_FLOAT64 */
    int64_t rows, columns, width;
    void *x, *out; /* as an operand's `memory` */
} axf_sliding_task;

/* For the slot `passes`: the tasks of one operation that goes over its rows several times, as a softmax does. The effect
 * is that of running them in order, but a row depends on no other, so it may stay on the chip from first to last.
 *
 * Each task has rank 2 and the same number of rows. It is a reduce of shape [rows, length], or a broadcast of that shape
 * or of [rows, 1], with stride 0 in a dimension of length 1. A reduce is a sum in tree order, a count, a min or a max, of
 * whole rows, and has no state. No `x` is random. A tensor that overlaps the `out` of any of the tasks has exactly its
 * `memory`, `offset`, dtype and strides. A device with `slab_bytes` gets slabs, and never this task. */
#define AXF_MAX_PASSES_TASKS 16

typedef struct axf_passes_task {
    uint32_t size;
    int32_t count; /* 2 to AXF_MAX_PASSES_TASKS */
    const axf_task *const *tasks;
} axf_passes_task;

/* For the slot `nonzero`. `mask` has `length` bytes, of which `count`, at least one, are 1 and the rest 0. `out` gets the
 * places of those, ascending, as `count` int64. Both are from the start of their memory, and apart. */
typedef struct axf_nonzero_task {
    uint32_t size;
    int32_t reserved;
    int64_t length, count;
    void *mask, *out; /* as an operand's `memory` */
} axf_nonzero_task;

/* For the slot `put`, the mirror of a gather: out[.., index[i], ..] = x[.., i, ..] along dimension `axis`, with all their
 * bits. Of equal indices the last wins, and other elements of `out` are not touched. `shape` is x's, and has no 0. `out`
 * and `x` are tensors of one dtype that are apart. `index` has shape[axis] int64 from the start of its memory, all in
 * range, and the elements of `out` that different ones name are apart. */
typedef struct axf_put_task {
    uint32_t size;
    int16_t rank, axis;
    const int64_t *shape;
    const axf_operand *out, *x;
    void *index; /* as an operand's `memory` */
} axf_put_task;

/* ---- The host ------------------------------------------------------------------------------------------ */

typedef struct axf_context axf_context;
typedef struct axf_plugin axf_plugin;

/* What the runtime offers. It lives as long as the process. */
typedef struct axf_host {
    uint32_t size;
    uint16_t abi_major;
    uint16_t abi_minor;
    /* Gives the reason for a failure, from the thread that the slot was called on, and returns `status`. */
    axf_status (*fail)(axf_status status, const char *format, ...) AXF_PRINTF(2, 3);
    /* Writes a line to stderr if AXFOLD_LOG is set. */
    void (*log)(const char *format, ...) AXF_PRINTF(1, 2);
    /* Pooled memory of the context's device, with any contents; 64-byte aligned on the host. Take it before
     * writing to `out`. NULL means that memory is out and the reason is given: return AXF_ERROR_MEMORY. */
    void *(*acquire_scratch)(const axf_context *context, uint64_t bytes);
    /* Gives scratch back, with the size asked for, before the slot returns. Work already queued may still use
     * it. */
    void (*release_scratch)(const axf_context *context, void *memory, uint64_t bytes);

    /* Release 1 ends here: check `size` before reading further. */

    /* The most host threads that a task may use, as axf_set_num_threads last gave it, or 0 for the plugin's own
     * choice. It is cheap: ask for each task. */
    int32_t (*thread_limit)(void);
} axf_host;

/* One device, as every slot sees it. The runtime owns it. */
struct axf_context {
    uint32_t size;
    int32_t index; /* of the device within its plugin */
    const axf_host *host;
    const axf_plugin *plugin; /* the plugin's table, filled up with NULL to the runtime's size */
    void *state;              /* the plugin's own, from `open` */
    void *owner;              /* the runtime's own */
};

/* Zeroed, with `size` set, before `describe`. */
typedef struct axf_device_traits {
    uint32_t size;
    int32_t dlpack_type; /* the DLDeviceType of native pointers; 0 for the host's or none */
    /* Operations of several passes work on slabs of about this many bytes, to stay in cache. 0: no slabs. */
    uint64_t slab_bytes;
    char description[128];

    /* Release 1 ends here: check `size` before writing further. */

    /* Native pointers are handles, as cl_mem is, so nothing may be added to them. The DLPack types of OpenCL,
     * Vulkan, Metal and WebGPU imply it. */
    int32_t has_opaque_pointers;
    int32_t reserved;

    /* Of a device whose memory is not the host's: how much it has. The runtime sizes its pool by it. 0: unknown. */
    uint64_t memory_bytes;
} axf_device_traits;

/* ---- The plugin ---------------------------------------------------------------------------------------- */

/* Runs or queues a task. It may answer AXF_UNSUPPORTED before it writes anything; the runtime then runs the
 * task on a host plugin. The calling thread rounds to nearest and keeps subnormals; a plugin sees to its own
 * threads. */
typedef axf_status (*axf_kernel)(const axf_context *context, const axf_task *task);

/* Does the items begin .. end-1. */
typedef void (*axf_items_function)(void *data, int64_t begin, int64_t end);

/* Slots may be called from any thread, at the same time. A device has one in-order queue. Only the first
 * three are required: a plugin with no others is one synchronous device on host memory. */
struct axf_plugin {
    uint32_t size;
    uint16_t abi_major;
    uint16_t abi_minor;
    int32_t formula_revision;
    int32_t reserved;
    const char *description; /* one line, for devices that have no `describe` */

    axf_kernel broadcast;
    axf_kernel accumulate;
    axf_kernel reduce;

    axf_kernel scan;
    axf_kernel scatter;
    axf_kernel gather;
    axf_kernel matmul;
    /* Asked before a kernel, and touches no memory: AXF_OK or AXF_UNSUPPORTED. */
    axf_kernel supports;

    /* Devices. `count_devices` and `describe` need no open device. With no device, fail and say why. */
    axf_status (*count_devices)(const axf_context *context, int32_t *count);
    axf_status (*describe)(const axf_context *context, axf_device_traits *traits);
    axf_status (*open)(const axf_context *context, void **state);
    void (*close)(const axf_context *context);

    /* Memory of its own: all four, or none. A handle is opaque and not NULL. `deallocate` is called only once
     * the queue is done with the memory. Copies follow queue order, and are done with `host` when they
     * return. */
    axf_status (*allocate)(const axf_context *context, uint64_t bytes, void **memory);
    void (*deallocate)(const axf_context *context, void *memory);
    axf_status (*copy_in)(const axf_context *context, void *memory, uint64_t offset, const void *host,
                          uint64_t bytes);
    axf_status (*copy_out)(const axf_context *context, void *host, void *memory, uint64_t offset,
                           uint64_t bytes);

    /* Native pointers, for DLPack. An import gives a handle to `bytes` of someone else's memory;
     * `forget_import` ends it, once the queue is done with it. An opaque pointer stands for the start of its
     * buffer, and one buffer always exports as the same pointer. */
    axf_status (*import_pointer)(const axf_context *context, void *pointer, uint64_t bytes, void **memory);
    void (*forget_import)(const axf_context *context, void *memory);
    axf_status (*export_pointer)(const axf_context *context, void *memory, void **pointer);

    /* The queue. A late error shows at the next `synchronize` or `copy_out`, and stays until the device is
     * closed. `wait_for_stream` makes later work in the queue wait for what a native stream holds now, and
     * `signal_stream` is the reverse; neither blocks the host. */
    axf_status (*synchronize)(const axf_context *context);
    axf_status (*native_stream)(const axf_context *context, void **stream);
    axf_status (*wait_for_stream)(const axf_context *context, void *stream);
    axf_status (*signal_stream)(const axf_context *context, void *stream);

    /* For a plugin with threads, and `slab_bytes`. Has `function` do each of the items 0 .. count-1 once, in any
     * order and on any threads, and returns when all are done. An item is one slab, of about `bytes_each`, and
     * calls this device's kernels from the thread that it is on, which must round to nearest and keep subnormals. */
    axf_status (*share)(const axf_context *context, int64_t count, uint64_t bytes_each,
                        axf_items_function function, void *data);

    /* For a plugin with threads: the most that a task from the calling thread may use now. */
    int32_t (*count_threads)(const axf_context *context);

    /* Called, on any thread, when a consumer gives an export back. Later work in the queue waits for all that is now
     * in the streams that `signal_stream` was given. Their owners may have destroyed them, with work still to run.
     * Where this is missing or fails, the memory goes to `deallocate` in the end, and not to the pool. */
    axf_status (*wait_for_consumers)(const axf_context *context);

    /* From 1.1: sort, argsort, top-k and the neighbours of quantiles. */
    axf_kernel sort;

    /* From 1.1: the costly part of a rolling var or std. Where it is missing, broadcasts give the same bits, so it never
     * answers "unsupported". */
    axf_status (*sliding_squares)(const axf_context *context, const axf_sliding_task *task);

    /* From 1.1. It may answer AXF_UNSUPPORTED before it writes anything; the tasks then come one by one. */
    axf_status (*passes)(const axf_context *context, const axf_passes_task *task);

    /* From 1.1: selecting by a mask, and assigning at indices. Where one is missing, the kernels give the same result in
     * several passes, so they never answer "unsupported". */
    axf_status (*nonzero)(const axf_context *context, const axf_nonzero_task *task);
    axf_status (*put)(const axf_context *context, const axf_put_task *task);

    /* How much of `memory_bytes` no one has allocated, in any process. The pool then leaves room for others. */
    axf_status (*count_free_bytes)(const axf_context *context, uint64_t *bytes);

    /* Comes before `forget_import` in place of `synchronize`, for an import whose owner reaches it only through the
     * native `stream`, or through any if that is AXF_EVERY_STREAM. Their later work waits for what the queue holds now,
     * and the host does not. Where this is missing or fails, as with AXF_UNSUPPORTED, the host waits. */
    axf_status (*return_import)(const axf_context *context, void *memory, void *stream);
};

/* The first fields of the table of a plugin that was written for this minor version:
 *
 *     static const axf_plugin table = {AXF_PLUGIN_HEADER_FOR(1), .reduce = ...}; */
#define AXF_PLUGIN_HEADER_FOR(minor)                                                                         \
    .size = sizeof(axf_plugin), .abi_major = AXF_ABI_MAJOR, .abi_minor = (minor),                            \
    .formula_revision = AXF_FORMULA_REVISION
#define AXF_PLUGIN_HEADER AXF_PLUGIN_HEADER_FOR(AXF_ABI_MINOR)

/* The one symbol that a plugin exports. It returns a table that lives as long as the process, or NULL after
 * `host->fail`. It should start no thread and no driver: leave that to `count_devices` and `open`. */
AXF_API const axf_plugin *axf_plugin_entry(const axf_host *host);

/* In libaxfold, for programs that call a plugin's slots themselves, as axfold-conformance does; never for a
 * plugin. The context is valid while the device is open. NULL for an error handle. */
AXF_API const axf_context *axf_device_context(const axf_device *device);

static inline const axf_task_step *axf_task_step_at(const axf_task *task, int32_t number) {
    return (const axf_task_step *)(const void *)((const char *)task->steps +
                                                 (size_t)number * task->step_size);
}

AXF_PIN(axf_operand, memory, 8);
AXF_PIN(axf_operand, value, 32);
AXF_PIN(axf_task_step, b, 16);
AXF_PIN(axf_task, x, 32);
AXF_PIN(axf_task, work_type, 56);
AXF_PIN(axf_task, identity, 88);
AXF_PIN(axf_task, extent, 144);
AXF_PIN(axf_task, abi_minor, 152);
AXF_PIN(axf_task, bias, 160);
AXF_PIN(axf_host, release_scratch, 32);
AXF_PIN(axf_host, thread_limit, 40);
AXF_PIN(axf_context, owner, 32);
AXF_PIN(axf_device_traits, description, 16);
AXF_PIN(axf_device_traits, has_opaque_pointers, 144);
AXF_PIN(axf_device_traits, memory_bytes, 152);
AXF_PIN(axf_plugin, broadcast, 24);
AXF_PIN(axf_plugin, count_devices, 88);
AXF_PIN(axf_plugin, allocate, 120);
AXF_PIN(axf_plugin, share, 208);
AXF_PIN(axf_plugin, count_threads, 216);
AXF_PIN(axf_plugin, wait_for_consumers, 224);
AXF_PIN(axf_plugin, sort, 232);
AXF_PIN(axf_plugin, sliding_squares, 240);
AXF_PIN(axf_plugin, passes, 248);
AXF_PIN(axf_plugin, put, 264);
AXF_PIN(axf_sliding_task, out, 40);
AXF_PIN(axf_passes_task, tasks, 8);
AXF_PIN(axf_nonzero_task, out, 32);
AXF_PIN(axf_put_task, index, 32);

#endif

AXF_END_C

#endif
