/* axfold._core: the module, its errors, and its way back into Python. */
#include "binding.h"

static PyObject *axis_error;

static PyObject *exception_for(axf_status status) {
    switch (status) {
    case AXF_ERROR_ARGUMENT:
    case AXF_ERROR_SHAPE:
    case AXF_ERROR_FORMAT: return PyExc_ValueError;
    case AXF_ERROR_AXIS: return axis_error;
    case AXF_ERROR_DTYPE: return PyExc_TypeError;
    case AXF_ERROR_INDEX: return PyExc_IndexError;
    case AXF_ERROR_MEMORY: return PyExc_MemoryError;
    case AXF_ERROR_IO: return PyExc_OSError;
    default: return PyExc_RuntimeError;
    }
}

void raise_last_error(PyObject *kind) {
    /* The message is taken first, as Python code may make another call fail. */
    PyObject *message = PyUnicode_FromFormat("%s", axf_last_error());
    PyObject *make = message ? import_from("axfold._errors", "exception") : NULL;
    PyObject *error = make ? PyObject_CallFunctionObjArgs(make, kind, message, NULL) : NULL;
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    Py_XDECREF(make);
    Py_XDECREF(message);
}

bool succeeded(axf_status status) {
    if (status != AXF_OK)
        raise_last_error(exception_for(status));
    return status == AXF_OK;
}

PyObject *none_or_raise(axf_status status) {
    return succeeded(status) ? Py_NewRef(Py_None) : NULL;
}

PyObject *import_from(const char *module_name, const char *name) {
    PyObject *module = PyImport_ImportModule(module_name);
    PyObject *value = module ? PyObject_GetAttrString(module, name) : NULL;
    Py_XDECREF(module);
    return value;
}

bool append_new(PyObject *list, PyObject *item) {
    bool appended = item && PyList_Append(list, item) == 0;
    Py_XDECREF(item);
    return appended;
}

PyObject *gate_function(const char *name) {
    static PyObject *convert; /* imported late, because it imports this module */
    if (!convert && !(convert = PyImport_ImportModule("axfold._convert")))
        return NULL;
    return PyObject_GetAttrString(convert, name);
}

PyObject *ask_python(const char *name, PyObject *first, PyObject *second) {
    PyObject *function = gate_function(name);
    PyObject *answer = function ? PyObject_CallFunctionObjArgs(function, first, second, NULL) : NULL;
    Py_XDECREF(function);
    return answer;
}

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "axfold._core", .m_size = -1};
    axis_error = import_from("numpy.exceptions", "AxisError");
    PyObject *module = axis_error ? PyModule_Create(&definition) : NULL;
    if (module && PyModule_AddStringConstant(module, "version", axf_version()) == 0 &&
        PyModule_AddIntConstant(module, "max_rank", AXF_MAX_RANK) == 0 && numpy_init(module) &&
        devices_init(module) && handle_init(module) && capsules_init(module) && pytorch_init(module) &&
        formula_init(module) && partial_init(module) && thread_count_init(module) &&
        safetensors_init(module) && npz_init(module) && functions_init(module))
        return module;
    Py_XDECREF(module);
    return NULL;
}
