/* What stands between the brackets of x[key], and the one function of several results. */
#include "readers.h"

#include <axfold/arrays.h>

/* Anything with __index__ is an integer, but a bool. False, with no exception, for the rest. */
static bool read_place(PyObject *item, int64_t *place) {
    const bool has_axes = is_handle(item) ? axf_shape_of(tensor_of(item)).count > 0
                                          : is_array(item) && memory_of_array(item).rank > 0;
    if (has_axes || PyBool_Check(item) || !PyIndex_Check(item))
        return false;
    /* PyTorch's mask of one element has an __index__. */
    if (!PyLong_Check(item) && !is_handle(item) && PyObject_HasAttrString(item, "__dlpack__") &&
        is_bool(item))
        return false;
    *place = PyNumber_AsSsize_t(item, PyExc_IndexError);
    if (PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_TypeError)) {
        PyErr_Clear();
        return false;
    }
    return true;
}

static bool may_be_array(PyObject *item) {
    if (PyUnicode_Check(item) || PyBytes_Check(item) || PyFloat_Check(item))
        return false;
    return is_handle(item) || PyBool_Check(item) || PySequence_Check(item) ||
           PyObject_HasAttrString(item, "__array__") || PyObject_HasAttrString(item, "__dlpack__");
}

static bool read_item(call *made, PyObject *item, axf_key *key) {
    *key = (axf_key){.kind = item == Py_None ? AXF_KEY_NEW_AXIS : AXF_KEY_ELLIPSIS};
    if (item == Py_None || item == Py_Ellipsis)
        return true;
    if (PySlice_Check(item)) {
        Py_ssize_t start = 0, stop = 0, step = 0;
        /* A step of 0 is left to the library to refuse. */
        if (PySlice_Unpack(item, &start, &stop, &step) != 0 && PyErr_ExceptionMatches(PyExc_ValueError)) {
            PyErr_Clear();
            step = 0;
        }
        *key = AXF_RANGE(start, stop, step);
        return !PyErr_Occurred();
    }
    key->kind = AXF_KEY_INTEGER;
    if (read_place(item, &key->start))
        return !PyErr_Occurred();
    key->kind = AXF_KEY_ARRAY;
    if (!may_be_array(item)) {
        PyObject *name = PyType_GetName(Py_TYPE(item));
        if (name)
            PyErr_Format(
                PyExc_IndexError,
                "an index is an integer, a slice, None, Ellipsis, or an array of integers or bools, not %U",
                name);
        Py_XDECREF(name);
        return false;
    }
    if (made->operand_count > AXF_MAX_RANK) {
        PyErr_Format(PyExc_IndexError, "an index can have at most %d arrays", AXF_MAX_RANK);
        return false;
    }
    return read_tensor(made, "indices", item, (void *)&key->array);
}

/* The key comes in a tuple, as None would stand for no argument. */
bool read_keys(call *made, const char *name, PyObject *value, void *field) {
    if (!PyTuple_Check(value))
        return refuse(made, PyExc_TypeError, "%s needs a tuple, not %R", name, value);
    const Py_ssize_t count = PyTuple_Size(value);
    if (count > MAX_KEYS) {
        PyErr_Format(PyExc_IndexError, "%zd indices are too many for any shape", count);
        return false;
    }
    *(axf_keys *)field = (axf_keys){made->key_items, count};
    for (Py_ssize_t i = 0; i < count; i++)
        if (!read_item(made, PyTuple_GetItem(value, i), &made->key_items[i]))
            return false;
    return true;
}

axf_tensor *run_index(call *made) {
    return axf_index(made->inputs[0].tensor, made->keys);
}

axf_tensor *run_assign(call *made) {
    return axf_assign(made->options.out, made->keys, made->inputs[0].tensor);
}

static PyObject *unique_all(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *x = NULL;
    int wanted[3] = {0};
    if (!PyArg_ParseTuple(arguments, "Oppp", &x, &wanted[0], &wanted[1], &wanted[2]))
        return NULL;
    if (!is_handle(x))
        return PyErr_Format(PyExc_TypeError, "%R is not a Tensor", x);
    axf_scope *scope = axf_scope_begin();
    axf_tensor *results[4] = {0};
    PyThreadState *thread = PyEval_SaveThread();
    results[0] = axf_unique_all(tensor_of(x), wanted[0] ? &results[1] : NULL, wanted[1] ? &results[2] : NULL,
                                wanted[2] ? &results[3] : NULL);
    PyEval_RestoreThread(thread);
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i <= COUNT_OF(wanted); i++)
        if (results[i] && !append_new(list, handle_new(results[i])))
            Py_CLEAR(list);
    axf_scope_end(scope);
    return list;
}

bool indexing_init(PyObject *module) {
    static PyMethodDef functions[] = {{"_unique_all", unique_all, METH_VARARGS, NULL}, {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
