/* Partial results. A capsule holds a box for one, which the table's functions fill and use. axfold.Partial has
 * the lock that keeps threads apart. */
#include "partial.h"

static const char BOX[] = "axfold.partial";

axf_partial **box_of(PyObject *capsule) {
    return (axf_partial **)PyCapsule_GetPointer(capsule, BOX);
}

static void destroy_box(PyObject *capsule) {
    axf_partial **box = box_of(capsule);
    axf_partial_free(*box);
    PyMem_Free((void *)box);
}

static PyObject *new_box(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    void *box = PyMem_Calloc(1, sizeof(axf_partial *));
    PyObject *capsule = box ? PyCapsule_New(box, BOX, destroy_box) : PyErr_NoMemory();
    if (!capsule)
        PyMem_Free(box);
    return capsule;
}

static axf_status fill(axf_partial **box, axf_partial *partial) {
    axf_partial_free(*box);
    *box = partial;
    return axf_partial_status(partial);
}

axf_tensor *run_partial_new(call *made) {
    made->status =
        fill(made->box, axf_partial_new_with(made->device, made->reduction, made->input_dtype, made->shape,
                                             made->has_ord ? made->inputs : NULL, &made->options));
    return NULL;
}

axf_tensor *run_partial_feed(call *made) {
    made->status = axf_partial_feed(*made->box, made->inputs[0].tensor, made->offset, &made->options);
    return NULL;
}

axf_tensor *run_partial_feed_box(call *made) {
    made->status =
        axf_partial_feed_box(*made->box, made->inputs[0].tensor, made->inputs[1].ints, &made->options);
    return NULL;
}

axf_tensor *run_partial_scan(call *made) {
    return axf_partial_scan(*made->box, made->inputs[0].tensor, made->offset, &made->options);
}

axf_tensor *run_partial_copy(call *made) {
    made->status = fill(made->box, axf_partial_copy(*made->other_box));
    return NULL;
}

axf_tensor *run_partial_merge(call *made) {
    made->status = axf_partial_merge(*made->box, *made->other_box);
    return NULL;
}

axf_tensor *run_partial_next_pass(call *made) {
    made->status = axf_partial_next_pass(*made->box);
    return NULL;
}

axf_tensor *run_partial_finish(call *made) {
    return axf_partial_finish(*made->box, &made->options);
}

static PyObject *passes_left(PyObject *Py_UNUSED(module), PyObject *capsule) {
    axf_partial **box = box_of(capsule);
    return box ? PyLong_FromLong(axf_partial_passes_left(*box)) : NULL;
}

static PyObject *write_partial(PyObject *Py_UNUSED(module), PyObject *capsule) {
    axf_partial **box = box_of(capsule);
    if (!box)
        return NULL;
    size_t size = axf_partial_size(*box);
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)size);
    if (bytes && !succeeded(axf_partial_write(*box, PyBytes_AsString(bytes), size)))
        Py_CLEAR(bytes);
    return bytes;
}

static PyObject *read_partial(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *capsule = NULL;
    PyObject *name = NULL;
    Py_buffer bytes;
    if (!PyArg_ParseTuple(arguments, "Oy*O", &capsule, &bytes, &name))
        return NULL;
    axf_partial **box = box_of(capsule);
    axf_device *device = box ? device_named(name) : NULL;
    PyObject *done =
        device ? none_or_raise(fill(box, axf_partial_read(device, bytes.buf, (size_t)bytes.len))) : NULL;
    PyBuffer_Release(&bytes);
    return done;
}

bool partial_init(PyObject *module) {
    static PyMethodDef functions[] = {{"new_box", new_box, METH_NOARGS, NULL},
                                      {"passes_left", passes_left, METH_O, NULL},
                                      {"write_partial", write_partial, METH_O, NULL},
                                      {"read_partial", read_partial, METH_VARARGS, NULL},
                                      {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
