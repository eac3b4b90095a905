/* safetensors files. An open one is a capsule, which each call holds while it lacks the GIL. */
#include "binding.h"

#include <axfold/safetensors.h>

#define CAPSULE "axfold.safetensors"

static void close_file(PyObject *capsule) {
    axf_safetensors_close(PyCapsule_GetPointer(capsule, CAPSULE));
}

static PyObject *open_file(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *path = NULL;
    PyObject *device_name = NULL;
    int maps = 0;
    axf_device *device =
        PyArg_ParseTuple(arguments, "yOp", &path, &device_name, &maps) ? device_named(device_name) : NULL;
    if (!device)
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    axf_safetensors *file = (maps ? axf_safetensors_map : axf_safetensors_open)(device, path);
    PyEval_RestoreThread(thread);
    PyObject *capsule =
        succeeded(axf_safetensors_status(file)) ? PyCapsule_New(file, CAPSULE, close_file) : NULL;
    if (!capsule)
        axf_safetensors_close(file);
    return capsule;
}

static PyObject *list_entries(PyObject *Py_UNUSED(module), PyObject *capsule) {
    const axf_safetensors *file = PyCapsule_GetPointer(capsule, CAPSULE);
    PyObject *list = file ? PyList_New(0) : NULL;
    const axf_safetensors_entry *entry;
    for (int64_t at = 0; list && (entry = axf_safetensors_at(file, at)); at++)
        if (!append_new(list, Py_BuildValue("ssN", entry->name,
                                            entry->dtype ? axf_dtype_name(entry->dtype) : entry->stored_dtype,
                                            tuple_of(entry->shape))))
            Py_CLEAR(list);
    return list;
}

static PyObject *list_metadata(PyObject *Py_UNUSED(module), PyObject *capsule) {
    const axf_safetensors *file = PyCapsule_GetPointer(capsule, CAPSULE);
    PyObject *list = file ? PyList_New(0) : NULL;
    axf_metadata metadata = axf_safetensors_metadata(file);
    for (int64_t at = 0; list && at < metadata.count; at++)
        if (!append_new(list, Py_BuildValue("ss", metadata.items[at].key, metadata.items[at].value)))
            Py_CLEAR(list);
    return list;
}

PyObject *handle_or_key_error(axf_tensor *tensor) {
    if (axf_status_of(tensor) != AXF_ERROR_INDEX)
        return handle_new(tensor);
    raise_last_error(PyExc_KeyError);
    axf_free(tensor);
    return NULL;
}

static PyObject *get_tensor(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *capsule = NULL;
    const char *name = NULL;
    const axf_safetensors *file =
        PyArg_ParseTuple(arguments, "Os", &capsule, &name) ? PyCapsule_GetPointer(capsule, CAPSULE) : NULL;
    if (!file)
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    axf_tensor *tensor = axf_safetensors_get(file, name);
    PyEval_RestoreThread(thread);
    return handle_or_key_error(tensor);
}

/* Both are tuples of pairs, so no other thread can free what the C lists borrow. */
static bool fill_lists(axf_named_tensor *tensors, PyObject *named, axf_metadatum *metadata, PyObject *pairs) {
    for (Py_ssize_t at = 0; at < PyTuple_Size(named); at++) {
        PyObject *value = NULL;
        if (!PyArg_ParseTuple(PyTuple_GetItem(named, at), "sO", &tensors[at].name, &value))
            return false;
        tensors[at].tensor = is_handle(value) ? tensor_of(value) : NULL;
    }
    for (Py_ssize_t at = 0; at < PyTuple_Size(pairs); at++)
        if (!PyArg_ParseTuple(PyTuple_GetItem(pairs, at), "ss", &metadata[at].key, &metadata[at].value))
            return false;
    return true;
}

static PyObject *save_file(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *path = NULL;
    PyObject *named = NULL, *pairs = NULL, *answer = NULL;
    if (!PyArg_ParseTuple(arguments, "yO!O!", &path, &PyTuple_Type, &named, &PyTuple_Type, &pairs))
        return NULL;
    Py_ssize_t count = PyTuple_Size(named);
    axf_named_tensor *tensors = PyMem_Calloc((size_t)count, sizeof *tensors);
    axf_metadatum *items = PyMem_Calloc((size_t)PyTuple_Size(pairs), sizeof *items);
    axf_metadata metadata = {items, PyTuple_Size(pairs)};
    if (!tensors || !items) {
        PyErr_NoMemory();
    } else if (fill_lists(tensors, named, items, pairs)) {
        PyThreadState *thread = PyEval_SaveThread();
        axf_status status = axf_save_safetensors(tensors, count, &metadata, path);
        PyEval_RestoreThread(thread);
        answer = none_or_raise(status);
    }
    PyMem_Free(tensors);
    PyMem_Free(items);
    return answer;
}

bool safetensors_init(PyObject *module) {
    static PyMethodDef functions[] = {{"_safetensors_open", open_file, METH_VARARGS, NULL},
                                      {"_safetensors_entries", list_entries, METH_O, NULL},
                                      {"_safetensors_metadata", list_metadata, METH_O, NULL},
                                      {"_safetensors_get", get_tensor, METH_VARARGS, NULL},
                                      {"_safetensors_save", save_file, METH_VARARGS, NULL},
                                      {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
