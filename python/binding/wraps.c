/* Tensors on other libraries' memory.
 *
 * One that serves a single call owns nothing, and only describes the memory. A loop passes the same weights, and
 * temporaries at the same addresses, again and again, so recent ones are kept for the next call. The GIL guards them.
 * One on a GPU is not kept, as freeing it is what makes its library's stream wait. */
#include "binding.h"

enum { SLOT_BITS = 6, MOST_AXES = 4 };

struct recent_wrap {
    axf_tensor *tensor;
    const axf_device *device;
    const void *data;
    axf_dtype dtype;
    int32_t rank;
    bool read_only;
    int users; /* calls that are running, on any thread */
    int64_t shape[MOST_AXES];
    int64_t strides[MOST_AXES];
};

static recent_wrap recent[1 << SLOT_BITS];

/* The last user of the memory may be on any thread, and may outlive the interpreter. */
static void release_owner(void *owner) {
    if (!Py_IsInitialized())
        return;
    PyGILState_STATE state = PyGILState_Ensure();
    Py_DECREF((PyObject *)owner);
    PyGILState_Release(state);
}

OUT_OF_LINE axf_tensor *wrap_for_good(const foreign_memory *memory, axf_device *host, PyObject *owner) {
    if (memory->gpu && !succeeded(axf_device_wait_for_stream(memory->gpu, memory->stream)))
        return NULL;
    int64_t strides[AXF_MAX_RANK]; /* axf_wrap refuses a higher rank before it reads them */
    for (int32_t axis = 0; axis < memory->rank && axis < AXF_MAX_RANK; axis++)
        strides[axis] = memory->strides[axis] >> memory->stride_shift;
    axf_wrapping wrapping = {.size = sizeof wrapping,
                             .read_only = memory->read_only,
                             .strides = {strides, memory->rank},
                             .release = owner ? release_owner : NULL,
                             .context = owner};
    axf_ints shape = memory->rank ? (axf_ints){memory->shape, memory->rank} : AXF_SCALAR_SHAPE;
    axf_tensor *tensor =
        axf_wrap(memory->gpu ? memory->gpu : host, memory->dtype, shape, memory->data, &wrapping);
    if (!succeeded(axf_status_of(tensor))) {
        axf_free(tensor);
        return NULL;
    }
    if (memory->gpu)
        axf_return_to_stream(tensor, memory->stream);
    Py_XINCREF(owner);
    return tensor;
}

static bool describes(const recent_wrap *kept, const foreign_memory *memory, const axf_device *device) {
    if (kept->data != memory->data || kept->device != device || kept->dtype != memory->dtype ||
        kept->rank != memory->rank || kept->read_only != memory->read_only)
        return false;
    for (int32_t axis = 0; axis < memory->rank; axis++)
        if (kept->shape[axis] != memory->shape[axis] ||
            kept->strides[axis] != memory->strides[axis] >> memory->stride_shift)
            return false;
    return true;
}

static void replace(recent_wrap *kept, axf_tensor *tensor, const foreign_memory *memory,
                    const axf_device *device) {
    axf_free(kept->tensor);
    kept->tensor = axf_keep(tensor);
    kept->device = device;
    kept->data = memory->data;
    kept->dtype = memory->dtype;
    kept->rank = memory->rank;
    kept->read_only = memory->read_only;
    for (int32_t axis = 0; axis < memory->rank; axis++) {
        kept->shape[axis] = memory->shape[axis];
        kept->strides[axis] = memory->strides[axis] >> memory->stride_shift;
    }
}

axf_tensor *wrap_for_call(const foreign_memory *memory, axf_device *host, recent_wrap **used) {
    if (memory->gpu)
        return wrap_for_good(memory, host, NULL);
    recent_wrap *kept = &recent[(uintptr_t)memory->data * 0x9e3779b97f4a7c15 >> (64 - SLOT_BITS)];
    if (!describes(kept, memory, host)) {
        axf_tensor *tensor = wrap_for_good(memory, host, NULL);
        if (!tensor || kept->users || memory->rank > MOST_AXES)
            return tensor;
        replace(kept, tensor, memory, host);
    }
    kept->users++;
    *used = kept;
    return kept->tensor;
}

void wrap_end_call(recent_wrap *used) {
    if (used)
        used->users--;
}
