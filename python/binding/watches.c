/* Ranges of other libraries' memory, found by address, so that a write through any view reaches its owner.
 *
 * A range of under 2^level bytes is hashed by the block of that size in which it starts. So a write looks in two
 * blocks of each level, however many ranges there are. The GIL guards the table. */
#include "binding.h"

#include <stdlib.h>
#include <sys/queue.h>

enum { BUCKET_BITS = 12 };

struct watch {
    LIST_ENTRY(watch) in_bucket;
    uint64_t start;
    uint64_t bytes;
    PyObject *callback;
};

static LIST_HEAD(bucket, watch) buckets[1 << BUCKET_BITS];
static uint64_t levels; /* a bit for each that was used since the table was last empty */
static size_t watch_count;

static int level_of(const watch *range) {
    return 64 - __builtin_clzll(range->bytes);
}

static struct bucket *bucket_of(uint64_t block, int level) {
    return &buckets[(block * 64 + (uint64_t)level) * 0x9e3779b97f4a7c15 >> (64 - BUCKET_BITS)];
}

/* Of the element at index 0, on any device that shares its memory. Else 0. */
static uint64_t address_of(const axf_tensor *tensor) {
    struct DLManagedTensorVersioned *exported = NULL;
    if (axf_to_dlpack(tensor, &exported) != AXF_OK)
        return 0;
    const axf_dl_managed *managed = (const axf_dl_managed *)exported;
    uint64_t address = (uintptr_t)managed->tensor.data + managed->tensor.byte_offset;
    managed->deleter(exported);
    return address;
}

watch *watch_begin(const axf_tensor *tensor, const void *first, PyObject *callback) {
    watch *made = malloc(sizeof *made);
    if (!made) {
        PyErr_NoMemory();
        return NULL;
    }
    uint64_t size = axf_dtype_size(axf_dtype_of(tensor));
    *made = (watch){.start = first ? (uintptr_t)first : address_of(tensor),
                    .bytes = size,
                    .callback = Py_NewRef(callback)};
    axf_ints shape = axf_shape_of(tensor);
    for (int64_t axis = 0; axf_size_of(tensor) && axis < shape.count; axis++) {
        int64_t reach = axf_strides_of(tensor).items[axis] * (shape.items[axis] - 1) * (int64_t)size;
        made->start -= reach < 0 ? (uint64_t)-reach : 0;
        made->bytes += (uint64_t)llabs(reach);
    }
    const int level = level_of(made);
    LIST_INSERT_HEAD(bucket_of(made->start >> level, level), made, in_bucket);
    levels |= (uint64_t)1 << level;
    watch_count++;
    return made;
}

/* The last user of the memory may be on any thread, and may outlive the interpreter. */
void watch_end(watch *ended) {
    if (!ended || !Py_IsInitialized())
        return;
    PyGILState_STATE state = PyGILState_Ensure();
    LIST_REMOVE(ended, in_bucket);
    if (--watch_count == 0)
        levels = 0;
    Py_DECREF(ended->callback);
    PyGILState_Release(state);
    free(ended);
}

/* Other blocks share the bucket, and their ranges must not be found twice. */
static bool collect(PyObject *callbacks, uint64_t block, int level, uint64_t address) {
    for (const watch *each = LIST_FIRST(bucket_of(block, level)); each; each = LIST_NEXT(each, in_bucket))
        if (level_of(each) == level && each->start >> level == block && address - each->start < each->bytes &&
            PyList_Append(callbacks, each->callback) < 0)
            return false;
    return true;
}

OUT_OF_LINE bool watches_note_write(const axf_tensor *written) {
    uint64_t address = watch_count && axf_size_of(written) ? address_of(written) : 0;
    if (!address)
        return true;
    /* All are found before any is called, as Python code may change the table. */
    PyObject *callbacks = PyList_New(0);
    bool fine = callbacks != NULL;
    for (uint64_t left = levels; fine && left; left &= left - 1) {
        int level = __builtin_ctzll(left);
        fine = collect(callbacks, address >> level, level, address) &&
               collect(callbacks, (address >> level) - 1, level, address);
    }
    for (Py_ssize_t i = 0; fine && i < PyList_Size(callbacks); i++) {
        PyObject *nothing = PyObject_CallNoArgs(PyList_GetItem(callbacks, i));
        fine = nothing != NULL;
        Py_XDECREF(nothing);
    }
    Py_XDECREF(callbacks);
    return fine;
}
