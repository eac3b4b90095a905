/* Plain PyTorch tensors, in and out through DLPack's table of C functions. Any doubt about a tensor
 * leaves it to axfold._pytorch, which knows what else it may be, and which tells this file what to ask. */
#include "binding.h"

/* DLPackExchangeAPI. Its functions give 0, or -1 with an exception set. */
typedef struct exchange_table {
    uint32_t major;
    uint32_t minor;
    const void *older;
    void (*allocate)(void);
    void (*export_owned)(void);
    int (*import)(struct DLManagedTensorVersioned *taken, void **object);
    int (*describe)(void *object, axf_dl_tensor *tensor); /* its lists last until Python code runs */
} exchange_table;

static const exchange_table *exchange;

/* What axfold._pytorch.introduce gives. */
static struct {
    PyObject *tensor_type, *parameter_type;
    PyObject *modes;  /* functions of nothing: none may be true */
    PyObject *doubts; /* functions of a tensor: likewise */
    PyObject *forward_mode, *is_grad_enabled, *increment_version;
    PyObject *storage_of, *address_of, *bytes_of;
    PyObject *gpu_of;
} probes;

static PyObject *level_name, *requires_grad_name;

bool is_pytorch(PyObject *object) {
    PyObject *type = (PyObject *)Py_TYPE(object);
    return type == probes.tensor_type || type == probes.parameter_type;
}

/* Steals `answer`, which may be NULL. */
static bool is_false(PyObject *answer) {
    bool found = answer && (answer == Py_False || PyObject_Not(answer) == 1);
    Py_XDECREF(answer);
    return found;
}

/* Steals `number`. 0 if it is NULL or no address or size. */
static uintptr_t unsigned_of(PyObject *number) {
    size_t value = number ? PyLong_AsSize_t(number) : 0;
    Py_XDECREF(number);
    return value == (size_t)-1 ? 0 : value;
}

static PyObject *ask(PyObject *function, PyObject *argument) {
    return PyObject_CallFunctionObjArgs(function, argument, NULL);
}

/* The gate will meet the same failure, and explain it. */
static bool decline(void) {
    if (PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_Exception))
        PyErr_Clear();
    return false;
}

bool pytorch_is_eager(void) {
    if (!exchange)
        return false;
    for (Py_ssize_t i = 0, count = PyTuple_Size(probes.modes); i < count; i++)
        if (!is_false(PyObject_CallNoArgs(PyTuple_GetItem(probes.modes, i))))
            return decline();
    PyObject *level = PyObject_GetAttr(probes.forward_mode, level_name);
    bool is_off = level && PyLong_CheckExact(level) && PyLong_AsLong(level) < 0;
    Py_XDECREF(level);
    return is_off || decline();
}

static bool means_only_its_memory(PyObject *tensor) {
    for (Py_ssize_t i = 0, count = PyTuple_Size(probes.doubts); i < count; i++)
        if (!is_false(ask(PyTuple_GetItem(probes.doubts, i), tensor)))
            return false;
    return is_false(PyObject_GetAttr(tensor, requires_grad_name)) ||
           (!PyErr_Occurred() && is_false(PyObject_CallNoArgs(probes.is_grad_enabled)));
}

static axf_dtype dtype_of(axf_dl_dtype given) {
    static const axf_dtype by_size[][4] = {[AXF_DL_INT] = {AXF_INT8, AXF_INT16, AXF_INT32, AXF_INT64},
                                           [AXF_DL_UINT] = {AXF_UINT8, AXF_UINT16, AXF_UINT32, AXF_UINT64},
                                           [AXF_DL_FLOAT] = {0, AXF_FLOAT16, AXF_FLOAT32, AXF_FLOAT64},
                                           [AXF_DL_BFLOAT] = {0, AXF_BFLOAT16},
                                           [AXF_DL_BOOL] = {AXF_BOOL}};
    for (int size = 0; size < 4 && given.code < COUNT_OF(by_size) && given.lanes == 1; size++)
        if (given.bits == 8 << size)
            return by_size[given.code][size];
    return 0;
}

/* A storage can be cut under its tensors, and a lazy zero or a functional tensor has one with no address. */
static bool lies_within(const axf_dl_tensor *tensor, uintptr_t start, uintptr_t bytes) {
    uintptr_t size = tensor->dtype.bits / 8U;
    uintptr_t first = (uintptr_t)tensor->data;
    uintptr_t reach = 1;
    for (int32_t axis = 0; axis < tensor->rank; axis++) {
        uintptr_t more = 0;
        if (tensor->shape[axis] < 1 || tensor->strides[axis] < 0 ||
            __builtin_mul_overflow(tensor->shape[axis] - 1, tensor->strides[axis], &more) ||
            __builtin_add_overflow(reach, more, &reach))
            return false;
    }
    return start && !(first & (size - 1)) && first - start < bytes &&
           !__builtin_mul_overflow(reach, size, &reach) && reach <= bytes - (first - start);
}

/* Where a tensor is, if not on the host. */
typedef struct gpu_place {
    axf_device *device;
    void *stream;
    PyObject *signal; /* borrowed from a cache: a function that makes the stream wait for the device */
} gpu_place;

OUT_OF_LINE static bool find_gpu(axf_dl_device place, gpu_place *gpu) {
    PyObject *found = PyObject_CallFunction(probes.gpu_of, "ii", place.type, place.id);
    if (found && PyTuple_Check(found)) {
        gpu->device = device_named(PyTuple_GetItem(found, 0));
        gpu->stream = PyLong_AsVoidPtr(PyTuple_GetItem(found, 1));
        gpu->signal = PyTuple_GetItem(found, 2);
    }
    Py_XDECREF(found);
    return gpu->device && !PyErr_Occurred();
}

static bool describe(PyObject *tensor, axf_dl_tensor *seen, gpu_place *gpu) {
    *gpu = (gpu_place){0};
    if (exchange->describe(tensor, seen) != 0)
        return false;
    /* Python code ends the first description. */
    const axf_dl_device place = seen->device;
    if (place.type != AXF_DL_CPU && (!find_gpu(place, gpu) || exchange->describe(tensor, seen) != 0 ||
                                     seen->device.type != place.type || seen->device.id != place.id))
        return false;
    return !seen->byte_offset && seen->rank <= AXF_MAX_RANK && (!seen->rank || seen->strides) &&
           dtype_of(seen->dtype);
}

static foreign_memory memory_of(const axf_dl_tensor *seen, const gpu_place *gpu) {
    return (foreign_memory){.data = seen->data,
                            .shape = seen->shape,
                            .strides = seen->strides,
                            .rank = seen->rank,
                            .dtype = dtype_of(seen->dtype),
                            .gpu = gpu->device,
                            .stream = gpu->stream};
}

PyObject *pytorch_storage_of(PyObject *tensor, foreign_memory *memory) {
    PyObject *storage = means_only_its_memory(tensor) ? ask(probes.storage_of, tensor) : NULL;
    uintptr_t start = storage ? unsigned_of(ask(probes.address_of, storage)) : 0;
    uintptr_t bytes = start ? unsigned_of(ask(probes.bytes_of, storage)) : 0;
    axf_dl_tensor seen;
    gpu_place gpu;
    if (!bytes || !describe(tensor, &seen, &gpu) || !lies_within(&seen, start, bytes)) {
        decline();
        Py_XDECREF(storage);
        return NULL;
    }
    *memory = memory_of(&seen, &gpu);
    return storage;
}

static bool locate(PyObject *tensor, foreign_memory *memory, gpu_place *gpu) {
    axf_dl_tensor seen;
    if (!exchange || !PyObject_TypeCheck(tensor, (PyTypeObject *)probes.tensor_type) ||
        !describe(tensor, &seen, gpu) || !seen.data || (uintptr_t)seen.data & (seen.dtype.bits / 8U - 1))
        return decline();
    *memory = memory_of(&seen, gpu);
    return true;
}

bool pytorch_memory_of(PyObject *tensor, foreign_memory *memory) {
    gpu_place gpu;
    return locate(tensor, memory, &gpu);
}

/* A capsule that holds a PyTorch tensor, and as its context a watch on its memory. */
static void end_watched_loan(PyObject *loan) {
    watch_end(PyCapsule_GetContext(loan));
    Py_DECREF((PyObject *)PyCapsule_GetPointer(loan, NULL));
}

/* Letting go of the memory orders the streams, but a kernel may call PyTorch while it still holds it. */
OUT_OF_LINE static axf_tensor *lend_on_gpu(PyObject *tensor, const foreign_memory *memory, PyObject *signal) {
    PyObject *loan = PyCapsule_New(tensor, NULL, end_watched_loan);
    if (!loan)
        return NULL;
    Py_INCREF(tensor);
    axf_tensor *lent = wrap_for_good(memory, NULL, loan);
    watch *watching = lent ? watch_begin(lent, memory->data, signal) : NULL;
    if (watching)
        PyCapsule_SetContext(loan, watching);
    else
        axf_free(lent);
    Py_DECREF(loan);
    return watching ? lent : NULL;
}

static PyObject *lend_from_pytorch(PyObject *Py_UNUSED(module), PyObject *tensor) {
    foreign_memory memory;
    gpu_place gpu;
    axf_device *host = host_device();
    if (!host || !locate(tensor, &memory, &gpu))
        return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
    axf_tensor *lent =
        gpu.device ? lend_on_gpu(tensor, &memory, gpu.signal) : wrap_for_good(&memory, host, tensor);
    return lent ? handle_new(lent) : NULL;
}

PyObject *pytorch_tensor_of(const axf_tensor *fresh, void *stream) {
    struct DLManagedTensorVersioned *managed = NULL;
    void *object = NULL;
    axf_device *device = axf_device_of(fresh);
    if (device && !is_host(device) && !succeeded(axf_device_signal_stream(device, stream)))
        return NULL;
    return succeeded(axf_to_dlpack(fresh, &managed)) && exchange->import(managed, &object) == 0 ? object
                                                                                                : NULL;
}

bool pytorch_note_write(PyObject *tensor) {
    PyObject *nothing = PyObject_CallFunction(probes.increment_version, "((O))", tensor);
    Py_XDECREF(nothing);
    return nothing != NULL;
}

static PyObject *meet_pytorch(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *capsule = NULL;
    __typeof__(probes) given;
    if (!PyArg_ParseTuple(arguments, "OOOO!O!OOOOOOO", &capsule, &given.tensor_type, &given.parameter_type,
                          &PyTuple_Type, &given.modes, &PyTuple_Type, &given.doubts, &given.forward_mode,
                          &given.is_grad_enabled, &given.increment_version, &given.storage_of,
                          &given.address_of, &given.bytes_of, &given.gpu_of))
        return NULL;
    const exchange_table *table = PyCapsule_GetPointer(capsule, "dlpack_exchange_api");
    if (!table)
        return NULL;
    if (!exchange && table->major == AXF_DL_MAJOR && table->describe) {
        Py_INCREF(arguments); /* for good, with all that it holds */
        probes = given;
        exchange = table;
    }
    Py_RETURN_NONE;
}

bool pytorch_init(PyObject *module) {
    static PyMethodDef functions[] = {{"meet_pytorch", meet_pytorch, METH_VARARGS, NULL},
                                      {"lend_from_pytorch", lend_from_pytorch, METH_O, NULL},
                                      {0}};
    level_name = PyUnicode_InternFromString("_current_level");
    requires_grad_name = PyUnicode_InternFromString("requires_grad");
    return level_name && requires_grad_name && PyModule_AddFunctions(module, functions) == 0;
}
