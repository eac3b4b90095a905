/* .npz files. An open one is a capsule, which each call holds while it lacks the GIL. */
#include "binding.h"

#include <axfold/npz.h>

#define CAPSULE "axfold.npz"

static void close_file(PyObject *capsule) {
    axf_npz_close(PyCapsule_GetPointer(capsule, CAPSULE));
}

static PyObject *open_file(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *path = NULL;
    if (!PyArg_ParseTuple(arguments, "y", &path))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    axf_npz *file = axf_npz_open(path);
    PyEval_RestoreThread(thread);
    PyObject *capsule = succeeded(axf_npz_status(file)) ? PyCapsule_New(file, CAPSULE, close_file) : NULL;
    if (!capsule)
        axf_npz_close(file);
    return capsule;
}

static PyObject *list_names(PyObject *Py_UNUSED(module), PyObject *capsule) {
    const axf_npz *file = PyCapsule_GetPointer(capsule, CAPSULE);
    PyObject *list = file ? PyList_New(0) : NULL;
    for (int64_t at = 0; list && at < axf_npz_count(file); at++)
        if (!append_new(list, PyUnicode_FromString(axf_npz_name(file, at))))
            Py_CLEAR(list);
    return list;
}

static PyObject *get_array(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *capsule = NULL, *device_name = NULL;
    const char *name = NULL;
    axf_device *device =
        PyArg_ParseTuple(arguments, "OzO", &capsule, &name, &device_name) ? device_named(device_name) : NULL;
    const axf_npz *file = device ? PyCapsule_GetPointer(capsule, CAPSULE) : NULL;
    if (!file)
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    axf_tensor *tensor = axf_npz_get(file, device, name);
    PyEval_RestoreThread(thread);
    return handle_or_key_error(tensor);
}

bool npz_init(PyObject *module) {
    static PyMethodDef functions[] = {{"_npz_open", open_file, METH_VARARGS, NULL},
                                      {"_npz_names", list_names, METH_O, NULL},
                                      {"_npz_get", get_array, METH_VARARGS, NULL},
                                      {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
