/* How many threads the host's plugins may use. */
#include "binding.h"

#include <axfold/threads.h>

static PyObject *set_count(axf_status (*set)(int), PyObject *count) {
    if (PyBool_Check(count) || !PyIndex_Check(count))
        return PyErr_Format(PyExc_TypeError, "axfold.set_num_threads: count needs an integer, not %R", count);
    int overflow = 0;
    long value = PyLong_AsLongAndOverflow(count, &overflow);
    if (PyErr_Occurred())
        return NULL;
    if (overflow || value < 0 || value > AXF_MAX_THREADS)
        return PyErr_Format(PyExc_ValueError, "axfold.set_num_threads: count %R is not in the range 0 to %d",
                            count, AXF_MAX_THREADS);
    return none_or_raise(set((int)value));
}

static PyObject *set_num_threads(PyObject *Py_UNUSED(module), PyObject *count) {
    return set_count(axf_set_num_threads, count);
}

static PyObject *set_local_num_threads(PyObject *Py_UNUSED(module), PyObject *count) {
    return set_count(axf_set_local_num_threads, count);
}

static PyObject *get_num_threads(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    return PyLong_FromLong(axf_get_num_threads());
}

bool thread_count_init(PyObject *module) {
    static PyMethodDef functions[] = {{"_set_num_threads", set_num_threads, METH_O, NULL},
                                      {"_set_local_num_threads", set_local_num_threads, METH_O, NULL},
                                      {"_get_num_threads", get_num_threads, METH_NOARGS, NULL},
                                      {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
