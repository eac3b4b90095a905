/* Handle: a Python object that owns one axf_tensor for its whole life. axfold.Tensor derives from it. */
#include "binding.h"

#include "files/endings.h"

typedef struct handle {
    PyObject head;
    axf_tensor *tensor;
} handle;

static PyTypeObject *handle_type;
static PyTypeObject *tensor_type;
static PyObject *spare_owner; /* the memory of one that has ended */

bool is_handle(PyObject *object) {
    return Py_TYPE(object) == tensor_type;
}

axf_tensor *tensor_of(PyObject *object) {
    return ((handle *)object)->tensor;
}

static PyObject *holding(handle *made, axf_tensor *tensor) {
    if (made)
        made->tensor = axf_keep(tensor);
    else
        axf_free(tensor);
    return (PyObject *)made;
}

PyObject *handle_new(axf_tensor *tensor) {
    return holding(succeeded(axf_status_of(tensor)) ? (handle *)PyType_GenericAlloc(tensor_type, 0) : NULL,
                   tensor);
}

PyObject *owner_new(axf_tensor *tensor) {
    if (!succeeded(axf_status_of(tensor)))
        return holding(NULL, tensor);
    PyObject *spare = spare_owner;
    spare_owner = NULL;
    return holding(spare ? (handle *)PyObject_Init(spare, handle_type) : PyObject_New(handle, handle_type),
                   tensor);
}

/* Letting go of a device's memory may wait for the device. */
static void free_tensor(axf_tensor *tensor) {
    PyThreadState *thread = !tensor || is_host(axf_device_of(tensor)) ? NULL : PyEval_SaveThread();
    axf_free(tensor);
    if (thread)
        PyEval_RestoreThread(thread);
}

static void deallocate(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    free_tensor(tensor_of(self));
    if (type == handle_type && !spare_owner)
        spare_owner = self;
    else if (PyType_IS_GC(type))
        PyObject_GC_Del(self);
    else
        PyObject_Free(self);
    Py_DECREF((PyObject *)type);
}

PyObject *tuple_of(axf_ints list) {
    PyObject *tuple = PyTuple_New(list.count);
    for (int64_t i = 0; tuple && i < list.count; i++) {
        PyObject *item = PyLong_FromLongLong(list.items[i]);
        if (!item || PyTuple_SetItem(tuple, i, item) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

static PyObject *get_shape(PyObject *self, void *Py_UNUSED(closure)) {
    return tuple_of(axf_shape_of(tensor_of(self)));
}

static PyObject *get_strides(PyObject *self, void *Py_UNUSED(closure)) {
    return tuple_of(axf_strides_of(tensor_of(self)));
}

static PyObject *get_size(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromLongLong(axf_size_of(tensor_of(self)));
}

static PyObject *get_dtype_name(PyObject *self, void *Py_UNUSED(closure)) {
    return PyUnicode_FromString(axf_dtype_name(axf_dtype_of(tensor_of(self))));
}

static PyObject *get_device(PyObject *self, void *Py_UNUSED(closure)) {
    return PyUnicode_FromString(axf_device_name(axf_device_of(tensor_of(self))));
}

static PyObject *get_read_only(PyObject *self, void *Py_UNUSED(closure)) {
    return PyBool_FromLong(axf_is_read_only(tensor_of(self)));
}

static PyObject *get_requires_grad(PyObject *self, void *Py_UNUSED(closure)) {
    return PyBool_FromLong(axf_is_traced(tensor_of(self)));
}

static PyObject *detach(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    return handle_new(axf_detach(tensor_of(self)));
}

static PyObject *trace(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    return handle_new(axf_trace(tensor_of(self)));
}

static PyObject *gradient(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    axf_tensor *found = axf_grad(tensor_of(self));
    return found ? handle_new(found) : Py_NewRef(Py_None);
}

static PyObject *clear_gradient(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    return none_or_raise(axf_clear_grad(tensor_of(self)));
}

static PyObject *backward(PyObject *self, PyObject *seed) {
    if (seed != Py_None && !is_handle(seed))
        return PyErr_Format(PyExc_TypeError, "the gradient must be a Tensor, not %R", seed);
    const axf_tensor *result = tensor_of(self);
    const axf_tensor *given = seed == Py_None ? NULL : tensor_of(seed);
    PyThreadState *thread = PyEval_SaveThread();
    axf_status status = given ? axf_backward_from(result, given) : axf_backward(result);
    PyEval_RestoreThread(thread);
    return none_or_raise(status);
}

static PyObject *numpy(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    if (is_host(axf_device_of(tensor_of(self))))
        return array_of(self);
    axf_device *host = host_device();
    if (!host)
        return NULL;
    axf_tensor *source = axf_detach(tensor_of(self));
    PyThreadState *thread = PyEval_SaveThread();
    axf_tensor *moved = axf_to_device(source, host);
    PyEval_RestoreThread(thread);
    axf_free(source);
    PyObject *copy = handle_new(moved);
    PyObject *array = copy ? array_of(copy) : NULL;
    Py_XDECREF(copy);
    return array;
}

static PyObject *save(PyObject *self, PyObject *path) {
    const char *text = NULL;
    if (!PyArg_Parse(path, "y", &text))
        return NULL;
    const char *format = format_of_name(text);
    /* Release 1 took any name, so this only warns. */
    if (format &&
        PyErr_WarnFormat(PyExc_UserWarning, 2,
                         "axfold.save: '%s' is named as %s, and gets .npy bytes: end the name in .npy, "
                         "or use axfold.save_safetensors for .safetensors",
                         text, format) != 0)
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    axf_status status = axf_save_npy(tensor_of(self), text);
    PyEval_RestoreThread(thread);
    return none_or_raise(status);
}

static PyObject *set_tensor_type(PyObject *Py_UNUSED(module), PyObject *type) {
    if (tensor_type || !PyType_Check(type) || !PyType_IsSubtype((PyTypeObject *)type, handle_type))
        return PyErr_Format(PyExc_TypeError, "%R cannot become the class of tensors", type);
    tensor_type = (PyTypeObject *)Py_NewRef(type);
    Py_RETURN_NONE;
}

bool handle_init(PyObject *module) {
    static PyGetSetDef properties[] = {
        {"shape", get_shape, NULL, "The length of each axis.", NULL},
        {"strides", get_strides, NULL, "The step along each axis, in elements.", NULL},
        {"size", get_size, NULL, "The number of elements.", NULL},
        {"device", get_device, NULL, "The name of the device that holds the elements.", NULL},
        {"read_only", get_read_only, NULL, "Whether writing to the elements is refused.", NULL},
        {"requires_grad", get_requires_grad, NULL, "Whether what is computed from it is recorded.", NULL},
        {"_dtype_name", get_dtype_name, NULL, NULL, NULL},
        {0}};
    static PyMethodDef methods[] = {
        {"detach", detach, METH_NOARGS, "detach($self, /)\n--\n\nThe same memory, with nothing recorded."},
        {"numpy", numpy, METH_NOARGS,
         "numpy($self, /)\n--\n\nA NumPy array on the same memory; a copy if that is not the host's."},
        {"_trace", trace, METH_NOARGS, NULL},
        {"_gradient", gradient, METH_NOARGS, NULL},
        {"_clear_gradient", clear_gradient, METH_NOARGS, NULL},
        {"_backward", backward, METH_O, NULL},
        {"_save", save, METH_O, NULL},
        {0}};
    static PyMethodDef functions[] = {{"set_tensor_type", set_tensor_type, METH_O, NULL}, {0}};
    union {
        destructor function;
        void *pointer;
    } deallocator = {deallocate};
    PyType_Slot slots[] = {
        {Py_tp_dealloc, deallocator.pointer}, {Py_tp_getset, properties}, {Py_tp_methods, methods}, {0}};
    PyType_Spec specification = {.name = "axfold._core.Handle",
                                 .basicsize = sizeof(handle),
                                 .flags = Py_TPFLAGS_BASETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                                 .slots = slots};
    handle_type = (PyTypeObject *)PyType_FromSpec(&specification);
    return handle_type && PyModule_AddType(module, handle_type) == 0 &&
           PyModule_AddFunctions(module, functions) == 0;
}
