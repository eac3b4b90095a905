/* Partial results. A capsule holds a box for one, which the table's functions fill and use. axfold.Partial has
 * the lock that keeps threads apart. */
#include "call.h"

static const char BOX[] = "axfold.partial";

partial_box *box_of(PyObject *capsule) {
    return (partial_box *)PyCapsule_GetPointer(capsule, BOX);
}

static void empty(partial_box *box) {
    axf_partial_free(box->plain);
    axf_segment_partial_free(box->segments);
    *box = (partial_box){0};
}

static void destroy_box(PyObject *capsule) {
    partial_box *box = box_of(capsule);
    empty(box);
    PyMem_Free(box);
}

static PyObject *new_box(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    void *box = PyMem_Calloc(1, sizeof(partial_box));
    PyObject *capsule = box ? PyCapsule_New(box, BOX, destroy_box) : PyErr_NoMemory();
    if (!capsule)
        PyMem_Free(box);
    return capsule;
}

static axf_status fill(partial_box *box, axf_partial *partial) {
    empty(box);
    return axf_partial_status(box->plain = partial);
}

static axf_status fill_segments(partial_box *box, axf_segment_partial *partial) {
    empty(box);
    return axf_segment_partial_status(box->segments = partial);
}

axf_tensor *run_partial_new(call *made) {
    made->status =
        fill(made->box, axf_partial_new_with(made->device, made->reduction, made->input_dtype, made->shape,
                                             made->has_ord ? made->inputs : NULL, &made->options));
    return NULL;
}

axf_tensor *run_partial_feed(call *made) {
    made->status = axf_partial_feed(made->box->plain, made->inputs[0].tensor, made->offset, &made->options);
    return NULL;
}

axf_tensor *run_partial_feed_box(call *made) {
    made->status =
        axf_partial_feed_box(made->box->plain, made->inputs[0].tensor, made->inputs[1].ints, &made->options);
    return NULL;
}

axf_tensor *run_partial_scan(call *made) {
    return axf_partial_scan(made->box->plain, made->inputs[0].tensor, made->offset, &made->options);
}

axf_tensor *run_segment_partial_new(call *made) {
    axf_tensor *ord = made->has_ord ? axf_scalar(made->inputs[0].number) : NULL;
    made->status = fill_segments(
        made->box, axf_segment_partial_new(made->device, made->reduction, made->input_dtype, made->shape,
                                           made->inputs[1].integer, ord, &made->options));
    axf_free(ord);
    return NULL;
}

axf_tensor *run_segment_partial_feed(call *made) {
    made->status = axf_segment_partial_feed(made->box->segments, made->inputs[0].tensor,
                                            made->inputs[1].tensor, made->inputs[2].tensor, &made->options);
    return NULL;
}

axf_tensor *run_partial_copy(call *made) {
    const partial_box *other = made->other_box;
    made->status = other->segments ? fill_segments(made->box, axf_segment_partial_copy(other->segments))
                                   : fill(made->box, axf_partial_copy(other->plain));
    return NULL;
}

axf_tensor *run_partial_merge(call *made) {
    const partial_box *box = made->box, *other = made->other_box;
    made->status = box->segments ? axf_segment_partial_merge(box->segments, other->segments)
                                 : axf_partial_merge(box->plain, other->plain);
    return NULL;
}

axf_tensor *run_partial_next_pass(call *made) {
    const partial_box *box = made->box;
    made->status =
        box->segments ? axf_segment_partial_next_pass(box->segments) : axf_partial_next_pass(box->plain);
    return NULL;
}

axf_tensor *run_partial_finish(call *made) {
    const partial_box *box = made->box;
    return box->segments ? axf_segment_partial_finish(box->segments, &made->options)
                         : axf_partial_finish(box->plain, &made->options);
}

static PyObject *passes_left(PyObject *Py_UNUSED(module), PyObject *capsule) {
    partial_box *box = box_of(capsule);
    if (!box)
        return NULL;
    return PyLong_FromLong(box->segments ? axf_segment_partial_passes_left(box->segments)
                                         : axf_partial_passes_left(box->plain));
}

static size_t size_of(const partial_box *box) {
    return box->segments ? axf_segment_partial_size(box->segments) : axf_partial_size(box->plain);
}

static PyObject *partial_size(PyObject *Py_UNUSED(module), PyObject *capsule) {
    const partial_box *box = box_of(capsule);
    return box ? PyLong_FromSize_t(size_of(box)) : NULL;
}

static PyObject *write_partial(PyObject *Py_UNUSED(module), PyObject *capsule) {
    partial_box *box = box_of(capsule);
    if (!box)
        return NULL;
    size_t size = size_of(box);
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)size);
    if (bytes &&
        !succeeded(box->segments ? axf_segment_partial_write(box->segments, PyBytes_AsString(bytes), size)
                                 : axf_partial_write(box->plain, PyBytes_AsString(bytes), size)))
        Py_CLEAR(bytes);
    return bytes;
}

static PyObject *read_partial(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *capsule = NULL;
    PyObject *name = NULL;
    Py_buffer bytes;
    int of_segments = 0;
    if (!PyArg_ParseTuple(arguments, "Oy*Op", &capsule, &bytes, &name, &of_segments))
        return NULL;
    partial_box *box = box_of(capsule);
    axf_device *device = box ? device_named(name) : NULL;
    const size_t size = (size_t)bytes.len;
    PyObject *done = NULL;
    if (device)
        done =
            none_or_raise(of_segments ? fill_segments(box, axf_segment_partial_read(device, bytes.buf, size))
                                      : fill(box, axf_partial_read(device, bytes.buf, size)));
    PyBuffer_Release(&bytes);
    return done;
}

bool partial_init(PyObject *module) {
    static PyMethodDef functions[] = {{"new_box", new_box, METH_NOARGS, NULL},
                                      {"passes_left", passes_left, METH_O, NULL},
                                      {"partial_size", partial_size, METH_O, NULL},
                                      {"write_partial", write_partial, METH_O, NULL},
                                      {"read_partial", read_partial, METH_VARARGS, NULL},
                                      {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
