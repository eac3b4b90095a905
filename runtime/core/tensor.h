/* Tensor handles. Those made here start in the innermost scope, and are an error handle if memory is out. */
#ifndef AXFOLD_CORE_TENSOR_H
#define AXFOLD_CORE_TENSOR_H

#include "core/dtype.h"
#include "core/scope.h"
#include "core/shape.h"
#include "core/storage.h"

/* What a handle knows of its place on the tape. */
typedef struct trace {
    atomic_long references;
    void (*destroy)(struct trace *);
} trace;

/* Threads may share a handle, so what a write through it changes is atomic. The rest is fixed once it is made. */
struct axf_tensor {
    scope_link link;
    size_t handle_bytes;
    axf_status status;
    axf_dtype dtype;
    bool read_only;
    bool is_detached;               /* a constant by the caller's word, whatever is written to its memory */
    bool of_leaf;                   /* from axf_trace, or a view of such a tensor */
    atomic_uint traced_writes_seen; /* the storage's count when `trace` was last known to be right */
    axf_ints shape;
    const int64_t *strides;
    storage *storage; /* NULL for an error handle or a scalar */
    int64_t offset;   /* in bytes */
    axf_device *device;
    _Atomic(trace *) trace; /* another thread may end it: follow it only through node_acquire */
    axf_value scalar;
    union {
        const char *message;
        double imaginary; /* of a complex scalar, whose `scalar` is the float64 real part */
    };
};

/* The error handle for when there is no memory for another. */
extern axf_tensor tensor_out_of_memory;

/* What axf_no_result gives. To all but a layer it is a scalar, which no `out` may be. */
extern axf_tensor tensor_no_result;

/* An error handle with this thread's message. */
COLD axf_tensor *tensor_failed(axf_status status);

/* A handle on `shared`, which it retains. NULL strides are row-major. */
axf_tensor *tensor_new(axf_device *device, storage *shared, int64_t offset, axf_dtype dtype, axf_ints shape,
                       const int64_t *strides);

/* Likewise, but it takes the caller's reference over, even if it fails. */
axf_tensor *tensor_holding(axf_device *device, storage *taken, int64_t offset, axf_dtype dtype,
                           axf_ints shape, const int64_t *strides);

/* An untraced handle on the memory of `base`, starting `shift` elements further. */
axf_tensor *tensor_view(const axf_tensor *base, int64_t shift, axf_ints shape, const int64_t *strides);

/* An untraced handle on the same elements, or the same scalar. */
axf_tensor *tensor_alias(const axf_tensor *tensor);

/* A handle like `view`, which was borrowed from `base`. */
axf_tensor *tensor_view_as(const axf_tensor *base, const axf_tensor *view);

/* Fills `view`, for a job alone, with the memory of `base` from `bytes` further on. It is no handle: it retains nothing,
 * and borrows both lists. */
axf_tensor *tensor_borrow(axf_tensor *view, const axf_tensor *base, axf_dtype dtype, int64_t bytes,
                          axf_ints shape, const int64_t *strides);

/* Such a view, with room for its lists. */
typedef struct borrowed_view {
    axf_tensor tensor;
    int64_t shape[AXF_MAX_TASK_RANK], strides[AXF_MAX_TASK_RANK];
} borrowed_view;

/* A complex z as reals: with a last axis along which the two parts lie, or as part 0 or 1 alone. */
const axf_tensor *borrow_pairs(borrowed_view *view, const axf_tensor *z);
const axf_tensor *borrow_part(borrowed_view *view, const axf_tensor *z, int part);

/* False for NULL. */
static inline bool tensor_is_complex(const axf_tensor *tensor) {
    return tensor && axf_is_complex(tensor->dtype);
}

static inline bool tensor_is_scalar(const axf_tensor *tensor) {
    return tensor->status == AXF_OK && !tensor->storage;
}

bool tensor_is_row_major(const axf_tensor *tensor);

static inline uintptr_t tensor_start(const axf_tensor *tensor) {
    return tensor->storage->address + (uintptr_t)tensor->offset;
}

/* From the lowest element to the end of the highest, of a tensor that is not empty. */
byte_span tensor_span(const axf_tensor *tensor);

static inline trace *trace_retain(trace *record) {
    atomic_fetch_add_explicit(&record->references, 1, memory_order_relaxed);
    return record;
}

/* True if that was the last reference, and the caller must destroy it. */
static inline bool trace_drop(trace *record) {
    return atomic_fetch_sub_explicit(&record->references, 1, memory_order_acq_rel) == 1;
}

static inline void trace_release(trace *record) {
    if (trace_drop(record))
        record->destroy(record);
}

#endif
