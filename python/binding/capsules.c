/* DLPack capsules. A consumer renames the capsule that it takes; one that nobody took frees its own tensor. */
#include "binding.h"

#include <stdatomic.h>
#include <stdlib.h>

static const char VERSIONED[] = "dltensor_versioned";
static const char LEGACY[] = "dltensor";

static void call_deleter(void *managed, bool versioned) {
    if (versioned && ((axf_dl_managed *)managed)->deleter)
        ((axf_dl_managed *)managed)->deleter(managed);
    else if (!versioned && ((axf_dl_legacy *)managed)->deleter)
        ((axf_dl_legacy *)managed)->deleter(managed);
}

static void destroy_capsule(PyObject *capsule) {
    bool versioned = PyCapsule_IsValid(capsule, VERSIONED);
    if (versioned || PyCapsule_IsValid(capsule, LEGACY))
        call_deleter(PyCapsule_GetPointer(capsule, versioned ? VERSIONED : LEGACY), versioned);
}

/* PyTorch takes an OpenCL buffer, fails, calls the deleter, and leaves the capsule named as unused. So such a capsule
 * holds a copy of the struct that outlives the deleter, and tells whether that has run. Other capsules do not, as some
 * consumers of theirs remove the destructor, which would leak the copy. */
enum { DLPACK_OPENCL = 4 };

typedef struct lending {
    union {
        axf_dl_managed current;
        axf_dl_legacy legacy;
    } copy;
    void *original;
    bool versioned;
    atomic_int holders; /* the capsule, and the deleter until it has run */
} lending;

static void let_go(lending *lent) {
    if (atomic_fetch_sub(&lent->holders, 1) == 1)
        free(lent);
}

static void end_lending(lending *lent) {
    call_deleter(lent->original, lent->versioned);
    let_go(lent);
}

static void end_current_lending(struct DLManagedTensorVersioned *managed) {
    end_lending((lending *)managed);
}

static void end_legacy_lending(struct DLManagedTensor *managed) {
    end_lending((lending *)managed);
}

static void destroy_lending_capsule(PyObject *capsule) {
    lending *lent = PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule));
    if (PyCapsule_IsValid(capsule, lent->versioned ? VERSIONED : LEGACY) &&
        atomic_load(&lent->holders) == 2) {
        call_deleter(lent->original, lent->versioned);
        free(lent);
    } else {
        let_go(lent);
    }
}

static PyObject *lending_capsule(void *managed, bool versioned) {
    lending *lent = malloc(sizeof *lent);
    if (!lent)
        return PyErr_NoMemory();
    *lent = (lending){.original = managed, .versioned = versioned, .holders = 2};
    if (versioned) {
        lent->copy.current = *(axf_dl_managed *)managed;
        lent->copy.current.deleter = end_current_lending;
    } else {
        lent->copy.legacy = *(axf_dl_legacy *)managed;
        lent->copy.legacy.deleter = end_legacy_lending;
    }
    PyObject *capsule = PyCapsule_New(lent, versioned ? VERSIONED : LEGACY, destroy_lending_capsule);
    if (!capsule)
        free(lent);
    return capsule;
}

static bool exported(axf_status status) {
    if (status == AXF_OK || status == AXF_ERROR_MEMORY)
        return succeeded(status);
    raise_last_error(PyExc_BufferError);
    return false;
}

static axf_tensor *tensor_argument(PyObject *object) {
    if (is_handle(object))
        return tensor_of(object);
    PyErr_Format(PyExc_TypeError, "expected a Tensor, not %R", object);
    return NULL;
}

static PyObject *to_capsule(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *object = NULL;
    int versioned = 0;
    unsigned flags = 0;
    axf_tensor *x =
        PyArg_ParseTuple(arguments, "OpI", &object, &versioned, &flags) ? tensor_argument(object) : NULL;
    struct DLManagedTensorVersioned *current = NULL;
    struct DLManagedTensor *legacy = NULL;
    if (!x || !exported(versioned ? axf_to_dlpack(x, &current) : axf_to_dlpack_legacy(x, &legacy)))
        return NULL;
    void *managed = versioned ? (void *)current : (void *)legacy;
    if (versioned)
        ((axf_dl_managed *)managed)->flags |= flags;
    const axf_dl_tensor *tensor =
        versioned ? &((axf_dl_managed *)managed)->tensor : &((axf_dl_legacy *)managed)->tensor;
    PyObject *capsule = tensor->device.type == DLPACK_OPENCL
                            ? lending_capsule(managed, versioned)
                            : PyCapsule_New(managed, versioned ? VERSIONED : LEGACY, destroy_capsule);
    if (!capsule)
        call_deleter(managed, versioned);
    return capsule;
}

/* What an unused capsule holds. */
typedef struct contents {
    void *managed;
    bool versioned;
    const axf_dl_tensor *tensor;
} contents;

static bool open_capsule(PyObject *capsule, contents *found) {
    found->versioned = PyCapsule_IsValid(capsule, VERSIONED);
    if (!found->versioned && !PyCapsule_IsValid(capsule, LEGACY)) {
        PyErr_Format(PyExc_TypeError, "%R is not an unused DLPack capsule", capsule);
        return false;
    }
    found->managed = PyCapsule_GetPointer(capsule, found->versioned ? VERSIONED : LEGACY);
    const axf_dl_managed *current = found->managed;
    if (found->versioned && current->major != AXF_DL_MAJOR) {
        PyErr_Format(PyExc_ValueError, "DLPack %u.%u is not of major version %d", current->major,
                     current->minor, AXF_DL_MAJOR);
        return false;
    }
    found->tensor = found->versioned ? &current->tensor : &((const axf_dl_legacy *)found->managed)->tensor;
    return true;
}

/* The library imports this in place of the producer's struct, which it may describe in another way. */
typedef struct borrowing {
    axf_dl_managed managed;
    contents source;
    watch *watching;
} borrowing;

static void end_borrowing(struct DLManagedTensorVersioned *managed) {
    borrowing *ended = (borrowing *)managed;
    watch_end(ended->watching);
    call_deleter(ended->source.managed, ended->source.versioned);
    free(ended);
}

static PyObject *borrow(PyObject *capsule, contents source, const axf_dl_tensor *described,
                        axf_device *device, PyObject *on_write) {
    borrowing *made = malloc(sizeof *made);
    if (!made)
        return PyErr_NoMemory();
    *made = (borrowing){.managed = {.major = AXF_DL_MAJOR,
                                    .deleter = end_borrowing,
                                    .flags = source.versioned ? ((axf_dl_managed *)source.managed)->flags : 0,
                                    .tensor = *described},
                        .source = source};
    axf_tensor *tensor = axf_from_dlpack(device, (struct DLManagedTensorVersioned *)made);
    if (axf_status_of(tensor) != AXF_OK) {
        free(made);
        return handle_new(tensor);
    }
    if (!is_host(device))
        axf_return_to_stream(tensor, AXF_EVERY_STREAM);
    PyCapsule_SetName(capsule, source.versioned ? "used_dltensor_versioned" : "used_dltensor");
    if (on_write != Py_None && !(made->watching = watch_begin(tensor, NULL, on_write))) {
        axf_free(tensor);
        return NULL;
    }
    return handle_new(tensor);
}

static PyObject *from_capsule(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *capsule = NULL;
    PyObject *name = NULL;
    PyObject *on_write = Py_None;
    axf_device *device =
        PyArg_ParseTuple(arguments, "OO|O", &capsule, &name, &on_write) ? device_named(name) : NULL;
    contents source;
    return device && open_capsule(capsule, &source) ? borrow(capsule, source, source.tensor, device, on_write)
                                                    : NULL;
}

/* A uint8 Tensor with one more axis, along which each element's bytes lie. */
static PyObject *bytes_from_capsule(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *capsule = NULL;
    PyObject *name = NULL;
    axf_device *device = PyArg_ParseTuple(arguments, "OO", &capsule, &name) ? device_named(name) : NULL;
    contents source;
    if (!device || !open_capsule(capsule, &source))
        return NULL;
    axf_dl_tensor bytes = *source.tensor;
    if (bytes.rank < 0 || bytes.rank >= AXF_MAX_RANK)
        return PyErr_Format(PyExc_ValueError, "misaligned elements cannot be read at rank %d", bytes.rank);
    int64_t shape[AXF_MAX_RANK];
    int64_t strides[AXF_MAX_RANK];
    int64_t size = shape[bytes.rank] = bytes.dtype.bits / 8;
    strides[bytes.rank] = 1;
    for (int axis = bytes.rank - 1; axis >= 0; axis--) {
        shape[axis] = bytes.shape[axis];
        if (bytes.strides ? __builtin_mul_overflow(bytes.strides[axis], size, &strides[axis])
                          : __builtin_mul_overflow(strides[axis + 1], shape[axis + 1], &strides[axis]))
            return PyErr_Format(PyExc_ValueError, "axis %d reaches beyond any memory", axis);
    }
    bytes.rank++;
    bytes.shape = shape;
    bytes.strides = strides;
    bytes.dtype = (axf_dl_dtype){.code = AXF_DL_UINT, .bits = 8, .lanes = 1};
    return borrow(capsule, source, &bytes, device, Py_None);
}

/* DLPack's code and bits for elements that are not aligned to their size, else None. */
static PyObject *misaligned_dtype(PyObject *Py_UNUSED(module), PyObject *capsule) {
    contents source;
    if (!open_capsule(capsule, &source))
        return NULL;
    const axf_dl_tensor *tensor = source.tensor;
    unsigned size = tensor->dtype.bits / (tensor->dtype.code == AXF_DL_COMPLEX ? 16U : 8U);
    if (!size || tensor->dtype.lanes != 1 || ((uintptr_t)tensor->data + tensor->byte_offset) % size == 0)
        Py_RETURN_NONE;
    return Py_BuildValue("(ii)", tensor->dtype.code, tensor->dtype.bits);
}

static PyObject *place_of(PyObject *Py_UNUSED(module), PyObject *name) {
    axf_device *device = device_named(name);
    axf_dl_device place;
    if (!device || !exported(axf_dlpack_device_of(device, &place)))
        return NULL;
    return Py_BuildValue("(ii)", place.type, place.id);
}

static PyObject *signal_stream(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *name = NULL;
    PyObject *number = NULL;
    axf_device *device = PyArg_ParseTuple(arguments, "OO", &name, &number) ? device_named(name) : NULL;
    void *stream = device ? PyLong_AsVoidPtr(number) : NULL;
    return PyErr_Occurred() ? NULL : none_or_raise(axf_device_signal_stream(device, stream));
}

static PyObject *return_to_stream(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *object = NULL;
    PyObject *number = NULL;
    axf_tensor *x = PyArg_ParseTuple(arguments, "OO", &object, &number) ? tensor_argument(object) : NULL;
    void *stream = x ? PyLong_AsVoidPtr(number) : NULL;
    return PyErr_Occurred() ? NULL : none_or_raise(axf_return_to_stream(x, stream));
}

bool capsules_init(PyObject *module) {
    static PyMethodDef functions[] = {{"to_capsule", to_capsule, METH_VARARGS, NULL},
                                      {"from_capsule", from_capsule, METH_VARARGS, NULL},
                                      {"bytes_from_capsule", bytes_from_capsule, METH_VARARGS, NULL},
                                      {"misaligned_dtype", misaligned_dtype, METH_O, NULL},
                                      {"place_of", place_of, METH_O, NULL},
                                      {"signal_stream", signal_stream, METH_VARARGS, NULL},
                                      {"return_to_stream", return_to_stream, METH_VARARGS, NULL},
                                      {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
