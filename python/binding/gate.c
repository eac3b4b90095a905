/* The operands that C cannot judge alone, on their way to axfold._convert and back. */
#include "call.h"

#include <axfold/kit/convert.h>
#include <axfold/kit/traits.h>
#include <axfold/operations.h>

#include <math.h>
#include <string.h>

bool is_number(PyObject *object) {
    return PyFloat_CheckExact(object) || PyLong_CheckExact(object);
}

bool is_scalar(PyObject *object) {
    return is_number(object) || PyComplex_CheckExact(object);
}

static bool is_ready(const operand *argument) {
    return !argument->foreign || is_plain_array(argument->object) ||
           (argument->may_be_scalar && is_scalar(argument->object));
}

static PyObject *list_of(axf_ints numbers) {
    PyObject *list = PyList_New(0);
    for (int64_t i = 0; list && i < numbers.count; i++)
        if (!append_new(list, PyLong_FromLongLong(numbers.items[i])))
            Py_CLEAR(list);
    return list;
}

/* A list of axfold._gate.Operand. */
static PyObject *described_operands(const call *made) {
    PyObject *list = PyList_New(0);
    for (const operand *each = made->operands; list && each < made->operands + made->operand_count; each++)
        if (!append_new(
                list, Py_BuildValue("(sOO)", each->role, each->object, is_ready(each) ? Py_True : Py_False)))
            Py_CLEAR(list);
    return list;
}

static PyObject *described_steps(axf_map map) {
    PyObject *list = PyList_New(0);
    for (int32_t i = 0; list && i < map.count; i++) {
        const axf_step_traits *step = axf_traits_of_step(map.steps[i].op);
        if (!append_new(list,
                        Py_BuildValue("(sNN)", step->name, PyBool_FromLong(step->traits & AXF_GIVES_TRUTH),
                                      PyBool_FromLong(map.steps[i].a_from || map.steps[i].b_from))))
            Py_CLEAR(list);
    }
    return list;
}

static const char *kind_of_result(const call *made, int32_t rule) {
    if (made->options.dtype)
        return axf_is_float(made->options.dtype) || axf_is_complex(made->options.dtype) ? "float" : "integer";
    if (rule == AXF_RESULT_FLOAT || rule == AXF_RESULT_NARROWEST_FLOAT)
        return "float";
    return rule == AXF_RESULT_BOOL || rule == AXF_RESULT_INT64 ? "integer" : "";
}

/* The fields of axfold._gate.Call after its operands. */
static PyObject *described_call(const call *made) {
    const axf_operation *row = axf_operation_named(made->function->name);
    bool takes_where =
        row ? row->options & AXF_OPTION_WHERE : strstr(made->function->signature, "where=") != NULL;
    return Py_BuildValue("(sNNiisN)", made->function->name, list_of(made->options.axes), list_of(made->shape),
                         made->options.skip_nan, takes_where, kind_of_result(made, row ? row->result : 0),
                         described_steps(made->options.map));
}

static bool take_reading(operand *argument, PyObject *reading) {
    PyObject *object = NULL;
    PyObject *finish = NULL;
    bool taken = reading && PyArg_ParseTuple(reading, "OO", &object, &finish);
    if (taken) {
        PyObject *given = argument->object;
        argument->object = Py_NewRef(object);
        argument->finish = finish == Py_None ? NULL : Py_NewRef(finish);
        Py_DECREF(given);
    }
    Py_XDECREF(reading);
    return taken;
}

OUT_OF_LINE static bool ask_gate(call *made) {
    for (operand *each = made->operands; each < made->operands + made->operand_count; each++) {
        Py_CLEAR(each->storage);
        wrap_end_call(each->wrap);
        each->wrap = NULL;
    }
    made->caller = ask_python("caller", NULL, NULL);
    PyObject *admit = made->caller ? gate_function("admit") : NULL;
    PyObject *readings = admit ? PyObject_CallFunction(made->caller, "ONN", admit, described_operands(made),
                                                       described_call(made))
                               : NULL;
    if (readings && PyCallable_Check(readings))
        made->instead = Py_NewRef(readings);
    bool admitted = readings && !made->instead;
    for (Py_ssize_t i = 0; admitted && i < made->operand_count; i++)
        admitted = take_reading(&made->operands[i], PySequence_GetItem(readings, i));
    Py_XDECREF(readings);
    Py_XDECREF(admit);
    return admitted;
}

/* True if every operand that is not ready is a plain PyTorch tensor. A view of one must be PyTorch's own view, which
 * the gate makes. */
OUT_OF_LINE static bool borrow_from_pytorch(call *made, bool may_share) {
    operand *const end = made->operands + made->operand_count;
    for (const operand *each = made->operands; each < end; each++)
        if (!is_pytorch(each->object) && !is_ready(each))
            return false;
    axf_device *host = !may_share && pytorch_is_eager() ? host_device() : NULL;
    for (operand *each = made->operands; host && each < end; each++) {
        foreign_memory memory;
        if (is_pytorch(each->object) && (!(each->storage = pytorch_storage_of(each->object, &memory)) ||
                                         !wrap_operand(made, each, &memory, host, each->storage)))
            return false;
    }
    return host != NULL;
}

bool admit_operands(call *made) {
    const bool may_share = made->function->may_share || made->copy < 0;
    bool ready = true;
    bool has_tensors = false;
    for (operand *each = made->operands; each < made->operands + made->operand_count; each++) {
        each->foreign = !is_handle(each->object);
        has_tensors |= !each->foreign;
        ready = ready && is_ready(each);
    }
    made->may_keep_memory = may_share || has_tensors;
    made->has_devices = has_tensors || !ready;
    return ready || borrow_from_pytorch(made, may_share) || (!PyErr_Occurred() && ask_gate(made));
}

PyObject *call_instead(const call *made, PyObject *const *arguments, Py_ssize_t count, PyObject *keywords) {
    const Py_ssize_t total = count + (keywords ? PyTuple_Size(keywords) : 0);
    PyObject *values = PyList_New(0);
    for (Py_ssize_t i = 0; values && i < total; i++)
        if (PyList_Append(values, arguments[i]) != 0)
            Py_CLEAR(values);
    return values ? PyObject_CallFunction(made->caller, "ONO", made->instead, values,
                                          keywords ? keywords : Py_None)
                  : NULL;
}

PyObject *finish_operand(const call *made, const operand *argument, PyObject *tensor) {
    return PyObject_CallFunctionObjArgs(made->caller, argument->finish, tensor, NULL);
}

/* The dtype that an operand brings to the numbers beside it, or 0. */
static axf_dtype dtype_brought(const call *made, const operand *argument) {
    if (made->options.dtype)
        return made->options.dtype;
    if (is_scalar(argument->object) || strcmp(argument->role, "indices") == 0 ||
        strcmp(argument->role, "ids") == 0)
        return 0;
    axf_dtype dtype = axf_dtype_of(*argument->slot);
    return argument->slot == &made->out && !axf_is_float(dtype) ? 0 : dtype;
}

OUT_OF_LINE static bool ask_whether_numbers_fit(const call *made) {
    PyObject *numbers = PyList_New(0);
    PyObject *dtypes = numbers ? PyList_New(0) : NULL;
    bool listed = dtypes != NULL;
    for (const operand *each = made->operands; listed && each < made->operands + made->operand_count;
         each++) {
        axf_dtype dtype = dtype_brought(made, each);
        listed = (!is_number(each->object) || PyList_Append(numbers, each->object) == 0) &&
                 (!dtype || append_new(dtypes, PyUnicode_FromString(axf_dtype_name(dtype))));
    }
    PyObject *check = listed ? import_from("axfold._overflow", "check") : NULL;
    PyObject *nothing = check ? PyObject_CallFunctionObjArgs(check, numbers, dtypes, NULL) : NULL;
    Py_XDECREF(nothing);
    Py_XDECREF(check);
    Py_XDECREF(dtypes);
    Py_XDECREF(numbers);
    return nothing != NULL;
}

bool check_numbers_fit(const call *made) {
    /* A little under the limits of float16, and of bfloat16 and float32. */
    const double half_limit = 0x1.ffp15;
    const double single_limit = 0x1p127;
    double largest = 0;
    for (Py_ssize_t i = 0; i < made->operand_count; i++) {
        double magnitude =
            is_number(made->operands[i].object) ? fabs(PyFloat_AsDouble(made->operands[i].object)) : 0;
        if (magnitude > largest && isfinite(magnitude) &&
            (magnitude < half_limit || strcmp(made->operands[i].role, "repeats") != 0))
            largest = magnitude;
    }
    for (Py_ssize_t i = 0; largest >= half_limit && i < made->operand_count; i++) {
        axf_dtype dtype = dtype_brought(made, &made->operands[i]);
        if (dtype == AXF_FLOAT16 ||
            (largest >= single_limit && (dtype == AXF_BFLOAT16 || dtype == AXF_FLOAT32)))
            return ask_whether_numbers_fit(made);
    }
    return true;
}
