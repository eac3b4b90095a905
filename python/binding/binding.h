/* What the files of axfold._core share. Unless a comment says otherwise, a function needs the GIL, and fails by
 * returning NULL or false with a Python exception set. */
#ifndef AXFOLD_BINDING_H
#define AXFOLD_BINDING_H

#include <Python.h>

#include <axfold/axfold.h>
#include <axfold/complex.h>
#include <axfold/dlpack.h>

#include <stdbool.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Keeps what small calls do not need out of the one function that the rest of a call is compiled into. */
#define OUT_OF_LINE __attribute__((noinline))

/* Below this many elements, giving up the GIL and getting it back would cost more than the work. */
enum { LARGE_WORK = 1 << 15 };

/* ---- module.c ---- */

/* Raises this thread's last error, in Python's names. */
OUT_OF_LINE void raise_last_error(PyObject *kind);

/* Raises it, as the kind that `status` stands for, unless that is AXF_OK. */
bool succeeded(axf_status status);

/* None, or that error. */
PyObject *none_or_raise(axf_status status);

/* A function of axfold._convert. */
PyObject *gate_function(const char *name);

/* Calls one. Its arguments end at the first NULL. */
OUT_OF_LINE PyObject *ask_python(const char *name, PyObject *first, PyObject *second);

PyObject *import_from(const char *module_name, const char *name);

/* Steals `item`, which may be NULL after a failure. */
bool append_new(PyObject *list, PyObject *item);

/* ---- devices.c: a device that Python has named stays open ---- */

bool devices_init(PyObject *module);

/* None is the default device, and "cpu", as NumPy and PyTorch call the host, is host_device. */
axf_device *device_named(PyObject *name);

/* The default device if it is on host memory, else one that is. */
axf_device *host_device(void);

/* Needs no GIL. */
bool is_host(const axf_device *device);

/* ---- wraps.c ---- */

/* Its lists are its library's, and last until Python code runs. */
typedef struct foreign_memory {
    void *data;
    const int64_t *shape;
    const int64_t *strides;
    int stride_shift; /* from those to elements */
    int32_t rank;
    axf_dtype dtype;
    bool read_only;
    axf_device *gpu; /* NULL on the host */
    void *stream;    /* through which its library reaches it there, and which outlives any tensor */
} foreign_memory;

typedef struct recent_wrap recent_wrap;

/* A tensor that keeps `owner` alive. On a GPU, its work follows the memory's stream, which waits for that work
 * once the tensor is freed. */
axf_tensor *wrap_for_good(const foreign_memory *memory, axf_device *host, PyObject *owner);

/* A tensor that keeps nothing alive. It lasts until the scope ends, and until wrap_end_call if this sets `used`. */
axf_tensor *wrap_for_call(const foreign_memory *memory, axf_device *host, recent_wrap **used);
void wrap_end_call(recent_wrap *used);

/* ---- numpy.c ---- */

bool numpy_init(PyObject *module);

/* 0, with no exception, if there is none. */
axf_dtype dtype_named(PyObject *name);

/* Whether `object` is exactly an ndarray. */
bool is_array(PyObject *object);

/* Whether it is also one that can be wrapped as it is. */
bool is_plain_array(PyObject *object);

/* Of an exact ndarray. */
foreign_memory memory_of_array(PyObject *object);

/* An ndarray on the memory of a handle on the host. */
PyObject *array_of(PyObject *handle);

/* Steals `array`, and gives a NumPy scalar in place of rank 0, as NumPy's functions do. */
PyObject *array_or_scalar(PyObject *array);

/* ---- handle.c: the base class of axfold.Tensor ---- */

bool handle_init(PyObject *module);
bool is_handle(PyObject *object);
axf_tensor *tensor_of(PyObject *object);
PyObject *tuple_of(axf_ints list);

/* Takes `tensor` over as an axfold.Tensor, or raises its error. */
PyObject *handle_new(axf_tensor *tensor);

/* Likewise, as a bare Handle, which costs less and only keeps the memory alive. */
PyObject *owner_new(axf_tensor *tensor);

/* ---- pytorch.c ---- */

bool pytorch_init(PyObject *module);

/* Whether `object` is exactly a torch.Tensor or Parameter, once the gate has seen one. */
bool is_pytorch(PyObject *object);

/* Whether nothing is tracing or transforming PyTorch's work. These two set an exception only for an interrupt. */
bool pytorch_is_eager(void);

/* The storage that keeps a tensor's `memory` alive. NULL unless the tensor is plain memory, on the host or on
 * a GPU that axfold._pytorch.gpu_of admits. */
PyObject *pytorch_storage_of(PyObject *tensor, foreign_memory *memory);

/* Whether it is a tensor with aligned elements in such a place. For a kernel below PyTorch's dispatcher, which has already
 * settled gradients, lazy values and subclasses. It sets an exception only for an interrupt. */
bool pytorch_memory_of(PyObject *tensor, foreign_memory *memory);

/* A torch.Tensor on the memory of a row-major tensor. On a GPU, `stream` waits for it. */
PyObject *pytorch_tensor_of(const axf_tensor *fresh, void *stream);

bool pytorch_note_write(PyObject *tensor);

/* ---- formula.c ---- */

bool formula_init(PyObject *module);

/* ---- capsules.c ---- */

bool capsules_init(PyObject *module);

/* ---- watches.c: other libraries count the writes to their tensors, and must hear of ours ---- */

typedef struct watch watch;

/* Until watch_end, a write that starts within the bytes of `tensor` calls `callback`. */
watch *watch_begin(const axf_tensor *tensor, const void *first /* its address, or NULL */,
                   PyObject *callback);

/* Needs no GIL. */
void watch_end(watch *ended);

bool watches_note_write(const axf_tensor *written);

/* ---- thread_count.c ---- */

bool thread_count_init(PyObject *module);

/* ---- safetensors.c and npz.c ---- */

bool safetensors_init(PyObject *module);
bool npz_init(PyObject *module);

/* As handle_new, for a tensor that a file was asked for by name. */
PyObject *handle_or_key_error(axf_tensor *tensor);

/* ---- partial.c ---- */

bool partial_init(PyObject *module);

/* ---- functions.c ---- */

bool functions_init(PyObject *module);

#endif
