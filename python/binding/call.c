/* Runs a call: its arrays become tensors on one device, and its result an array of the caller's own kind. */
#include "call.h"

#include <axfold/layers.h>

#include <string.h>

static axf_device *device_of(const operand *argument) {
    if (argument->storage)
        return axf_device_of(*argument->slot);
    return is_handle(argument->object) ? axf_device_of(tensor_of(argument->object)) : NULL;
}

/* Other libraries' arrays on the host follow the call to any device. The rest move only when asked to. */
static bool is_pinned(const operand *argument) {
    return !argument->foreign || (device_of(argument) && !is_host(device_of(argument)));
}

static axf_device *choose_device(const call *made, bool takes_device) {
    if (made->device)
        return made->device;
    for (Py_ssize_t i = 0; made->has_devices && i < made->operand_count; i++)
        if (is_pinned(&made->operands[i]))
            return device_of(&made->operands[i]);
    return takes_device ? device_named(Py_None) : host_device();
}

static axf_tensor *scalar_of(PyObject *number) {
    if (PyFloat_CheckExact(number))
        return axf_scalar(PyFloat_AsDouble(number));
    if (PyComplex_CheckExact(number))
        return axf_scalar_complex(PyComplex_RealAsDouble(number), PyComplex_ImagAsDouble(number));
    int overflow = 0;
    long long value = PyLong_AsLongLongAndOverflow(number, &overflow);
    if (!overflow)
        return axf_scalar_int(value);
    unsigned long long large = PyLong_AsUnsignedLongLong(number);
    if (!PyErr_Occurred())
        return axf_scalar_uint(large);
    PyErr_Clear();
    PyErr_Format(PyExc_OverflowError, "the integer %R does not fit in 64 bits: pass it as a float", number);
    return NULL;
}

/* Python code has run since the operand was judged, and can assign to its __class__. */
static axf_tensor *refuse_changed(const call *made, const operand *argument) {
    PyErr_Format(PyExc_RuntimeError, "axfold.%s: %s changed while the arguments were read",
                 made->function->name, argument->role);
    return NULL;
}

bool wrap_operand(const call *made, operand *argument, const foreign_memory *memory, axf_device *host,
                  PyObject *owner) {
    argument->stream = memory->stream;
    *argument->slot = made->may_keep_memory ? wrap_for_good(memory, host, owner)
                                            : wrap_for_call(memory, host, &argument->wrap);
    return *argument->slot != NULL;
}

static bool fill_slot(const call *made, operand *argument, axf_device *host, bool *has_number) {
    PyObject *object = argument->object;
    if (is_array(object)) {
        foreign_memory memory = memory_of_array(object);
        return wrap_operand(made, argument, &memory, host, object);
    }
    if (argument->storage)
        return true;
    *has_number |= is_number(object);
    *argument->slot = is_handle(object)   ? tensor_of(object)
                      : is_scalar(object) ? scalar_of(object)
                                          : refuse_changed(made, argument);
    return *argument->slot && succeeded(axf_status_of(*argument->slot));
}

static bool fill_slots(const call *made, axf_device *host, bool *has_number) {
    for (Py_ssize_t i = 0; i < made->operand_count; i++)
        if (!fill_slot(made, &made->operands[i], host, has_number))
            return false;
    return true;
}

static bool has_traced_operand(const call *made) {
    for (Py_ssize_t i = 0; i < made->operand_count; i++)
        if (axf_is_traced(*made->operands[i].slot))
            return true;
    return false;
}

static bool out_keeps_gradient(const call *made) {
    if (!made->out || is_handle(made->out_argument) || !has_traced_operand(made))
        return true;
    PyErr_Format(PyExc_TypeError, "axfold.%s: only a Tensor as out can carry the gradient; detach() drops it",
                 made->function->name);
    return false;
}

static bool have_one_shape(const axf_tensor *first, const axf_tensor *second) {
    axf_ints a = axf_shape_of(first);
    axf_ints b = axf_shape_of(second);
    return a.count == b.count &&
           (!a.count || memcmp(a.items, b.items, (size_t)a.count * sizeof *a.items) == 0);
}

/* No result is larger than the product of everything that shapes it. */
static bool may_take_long(const call *made) {
    const axf_operation *row = made->function->row;
    double bound = made->length > 1 ? made->length : 1;
    for (int64_t i = 0; i < made->shape.count; i++)
        bound *= (double)made->shape.items[i];
    for (Py_ssize_t i = 0; i < made->operand_count; i++) {
        const axf_tensor *tensor = *made->operands[i].slot;
        const axf_device *device = made->has_devices ? axf_device_of(tensor) : NULL;
        const int64_t count = axf_size_of(tensor);
        const double size = (double)count;
        if (count == 0 || (device && !is_host(device)))
            return true;
        if (bound * size < LARGE_WORK || i == 0 || !row || row->family != AXF_FAMILY_ELEMENTWISE ||
            !have_one_shape(tensor, *made->operands[0].slot))
            bound *= size;
    }
    return bound >= LARGE_WORK || !made->operand_count || !is_host(made->device);
}

static const axf_tensor *on_device(const axf_tensor *tensor, axf_device *device) {
    axf_device *current = axf_device_of(tensor);
    return current && current != device ? axf_to_device(tensor, device) : tensor;
}

/* Needs no GIL. The result ends on `home`, if there is one. */
static axf_tensor *run_on_device(call *made, axf_device *home) {
    axf_tensor *out = (axf_tensor *)made->out;
    const bool may_move = made->has_devices || !is_host(made->device);
    for (Py_ssize_t i = 0; may_move && i < made->operand_count; i++)
        if (!made->operands[i].stays)
            *made->operands[i].slot = on_device(*made->operands[i].slot, made->device);
    made->options.out = made->skips_result ? axf_no_result() : (axf_tensor *)made->out;
    axf_tensor *result = made->function->run(made);
    if (out && out != made->out && !(is_host(made->device) && is_host(axf_device_of(out))))
        return axf_copy(axf_to_device(result, axf_device_of(out)), AXF_WITH(.out = out));
    return result && may_move && home && axf_status_of(result) == AXF_OK
               ? (axf_tensor *)on_device(result, home)
               : result;
}

static bool is_numpys(const operand *foreign) {
    return !foreign->finish && !foreign->storage;
}

/* The argument whose kind the result takes: a Tensor before another library's array before NumPy's. */
static const operand *model_for_result(const call *made) {
    const operand *model = NULL;
    for (Py_ssize_t i = 0; i < made->operand_count; i++) {
        const operand *argument = &made->operands[i];
        if (!argument->foreign)
            return argument;
        if (!model || (is_numpys(model) && !is_numpys(argument)))
            model = argument;
    }
    return model;
}

static PyObject *finish_writing(const call *made, const axf_tensor *written) {
    const operand *out = made->operands;
    while (out->slot != &made->out)
        out++;
    if (!watches_note_write(written) || (out->storage && !pytorch_note_write(out->object)))
        return NULL;
    PyObject *nothing = out->finish ? finish_operand(made, out, out->object) : Py_NewRef(Py_None);
    Py_XDECREF(nothing);
    return nothing ? Py_NewRef(made->out_argument) : NULL;
}

static PyObject *deliver(const call *made, const operand *model, const axf_tensor *out, axf_tensor *result) {
    if (!result)
        return none_or_raise(made->status);
    if (made->out_argument)
        return succeeded(axf_status_of(result)) ? finish_writing(made, out) : NULL;
    if (!model || !model->foreign)
        return handle_new(result);
    if (model->storage)
        return succeeded(axf_status_of(result)) ? pytorch_tensor_of(result, model->stream) : NULL;
    PyObject *handle = model->finish ? handle_new(result) : owner_new(result);
    if (!handle)
        return NULL;
    PyObject *array = model->finish ? finish_operand(made, model, handle) : array_or_scalar(array_of(handle));
    Py_DECREF(handle);
    return array;
}

/* The tape may hold another library's array beyond the call, so that its return would come too late to order their
 * streams. The stream of one that came through the gate is not known here. */
OUT_OF_LINE static bool let_owners_wait(const call *made) {
    for (const operand *each = made->operands; each < made->operands + made->operand_count; each++) {
        axf_device *device = each->foreign ? device_of(each) : NULL;
        if (device == made->device &&
            !succeeded(each->storage ? axf_device_signal_stream(device, each->stream)
                                     : axf_device_synchronize(device)))
            return false;
    }
    return true;
}

static PyObject *run(call *made, bool takes_device) {
    if (!admit_operands(made))
        return NULL;
    for (Py_ssize_t i = 0; made->has_devices && !made->device && i < made->operand_count; i++)
        made->operands[i].stays = is_pinned(&made->operands[i]);
    made->device = choose_device(made, takes_device);
    axf_device *host = !made->device || is_host(made->device) ? made->device : host_device();
    bool has_number = false;
    if (!host || !fill_slots(made, host, &has_number) || !out_keeps_gradient(made) ||
        (has_number && !check_numbers_fit(made)))
        return NULL;
    const axf_tensor *out = made->out;
    const operand *model = model_for_result(made);
    axf_device *home = !model || !model->foreign || made->out ? NULL
                       : is_pinned(model)                     ? device_of(model)
                                                              : host;

    PyThreadState *thread = !made->callback && may_take_long(made) ? PyEval_SaveThread() : NULL;
    axf_tensor *result = run_on_device(made, home);
    if (thread)
        PyEval_RestoreThread(thread);
    if (made->device != host && result && axf_status_of(result) == AXF_OK && has_traced_operand(made) &&
        !let_owners_wait(made))
        return NULL;
    return made->callback && PyErr_Occurred() ? NULL : deliver(made, model, out, result);
}

PyObject *call_function(const function *called, PyObject *const *arguments, Py_ssize_t count,
                        PyObject *keywords) {
    call made;
    axf_scope *scope = axf_scope_begin();
    PyObject *result =
        read_arguments(&made, called, arguments, count, keywords) ? run(&made, called->takes_device) : NULL;
    axf_scope_end(scope);
    for (Py_ssize_t i = 0; i < made.operand_count; i++) {
        wrap_end_call(made.operands[i].wrap);
        Py_DECREF(made.operands[i].object);
        Py_XDECREF(made.operands[i].finish);
        Py_XDECREF(made.operands[i].storage);
    }
    if (made.operands != made.usual_operands)
        PyMem_Free(made.operands);
    if (made.instead) {
        result = call_instead(&made, arguments, count, keywords);
        Py_DECREF(made.instead);
    }
    Py_XDECREF(made.caller);
    return result;
}
