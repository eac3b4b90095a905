/* The hot part of axfold.torch._aten.formula. A model makes hundreds of small elementwise calls for each token. */
#include "binding.h"

#include <string.h>

/* In a program, a place names an argument or, past those, a constant. A negative one is -AXF_AFTER(n), and
 * 127 is none. */
enum { MOST_PLACES = 2 * AXF_MAX_MAP_STEPS + 1 };

typedef struct written_step {
    uint8_t op;
    int8_t a, b;
} written_step;

typedef struct borrowing {
    const axf_tensor *tensor;
    recent_wrap *wrap;
} borrowing;

/* False, perhaps with no exception, for what Python must first lend. */
static bool borrow(PyObject *object, axf_device *host, const axf_tensor *out, borrowing *made) {
    foreign_memory memory;
    int overflow = 0;
    if (PyFloat_Check(object))
        made->tensor = axf_scalar(PyFloat_AsDouble(object));
    else if (PyLong_Check(object)) {
        const long long whole = PyLong_AsLongLongAndOverflow(object, &overflow);
        made->tensor = overflow ? axf_scalar(PyLong_AsDouble(object)) : axf_scalar_int(whole);
    } else if (is_handle(object))
        made->tensor = tensor_of(object);
    else if (pytorch_memory_of(object, &memory) &&
             (!out || axf_device_of(out) == (memory.gpu ? memory.gpu : host)))
        made->tensor = wrap_for_call(&memory, host, &made->wrap);
    return made->tensor && !PyErr_Occurred();
}

static void place_operand(int8_t place, const borrowing *operands, const axf_tensor **tensor, int32_t *from) {
    if (place < 0)
        *from = -place;
    else if (place < MOST_PLACES)
        *tensor = operands[place].tensor;
}

/* A program is the place of x, and then its steps. */
static bool run(const char *program, Py_ssize_t bytes, const borrowing *operands, axf_tensor *out) {
    axf_step steps[AXF_MAX_MAP_STEPS];
    const int32_t count = (int32_t)((size_t)(bytes - 1) / sizeof(written_step));
    for (int32_t i = 0; i < count; i++) {
        written_step written;
        memcpy(&written, program + 1 + (size_t)i * sizeof written, sizeof written);
        steps[i] = (axf_step){.op = written.op};
        place_operand(written.a, operands, &steps[i].a, &steps[i].a_from);
        place_operand(written.b, operands, &steps[i].b, &steps[i].b_from);
    }
    const axf_dtype working = axf_dtype_of(out) == AXF_FLOAT64 ? AXF_FLOAT64 : AXF_FLOAT32;
    const bool is_long = axf_size_of(out) >= LARGE_WORK || !is_host(axf_device_of(out));
    PyThreadState *thread = is_long ? PyEval_SaveThread() : NULL;
    const axf_tensor *result =
        axf_apply(operands[(uint8_t)*program % MOST_PLACES].tensor, (axf_map){steps, count, sizeof *steps},
                  AXF_WITH(.dtype = working, .out = out));
    if (thread)
        PyEval_RestoreThread(thread);
    return succeeded(axf_status_of(result));
}

/* (program, operands, out): whether it could read them all, and so ran. */
static PyObject *run_formula(PyObject *Py_UNUSED(module), PyObject *const *arguments, Py_ssize_t count) {
    char *program = NULL;
    Py_ssize_t bytes = 0;
    const Py_ssize_t places = count == 3 && PyTuple_Check(arguments[1]) ? PyTuple_Size(arguments[1]) : 0;
    if (places < 1 || places > MOST_PLACES || PyBytes_AsStringAndSize(arguments[0], &program, &bytes) != 0 ||
        bytes < 1 || bytes > 1 + AXF_MAX_MAP_STEPS * (Py_ssize_t)sizeof(written_step))
        return PyErr_Format(PyExc_TypeError, "run_formula takes a program, its operands and out");
    axf_device *host = host_device();
    borrowing operands[MOST_PLACES] = {0};
    borrowing out = {0};
    axf_scope *scope = axf_scope_begin();
    bool ran = host && borrow(arguments[2], host, NULL, &out);
    for (Py_ssize_t i = 0; ran && i < places; i++)
        ran = borrow(PyTuple_GetItem(arguments[1], i), host, out.tensor, &operands[i]);
    ran = ran && run(program, bytes, operands, (axf_tensor *)out.tensor);
    axf_scope_end(scope);
    wrap_end_call(out.wrap);
    for (Py_ssize_t i = 0; i < places; i++)
        wrap_end_call(operands[i].wrap);
    return PyErr_Occurred() ? NULL : PyBool_FromLong(ran);
}

/* As bytes, all that the dtype and layout of a result depend on: each tensor's device, dtype, shape and strides, and each
 * number's kind. None unless they are all numbers and plain tensors. */
static PyObject *signature_of_operands(PyObject *Py_UNUSED(module), PyObject *operands) {
    enum { BOOL = -1, INTEGER = -2, FLOAT = -3 };
    int64_t words[MOST_PLACES * (3 + 2 * AXF_MAX_RANK)];
    int64_t *next = words;
    if (!PyTuple_Check(operands))
        return PyErr_Format(PyExc_TypeError, "signature_of_operands takes a tuple");
    const Py_ssize_t count = PyTuple_Size(operands);
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *each = PyTuple_GetItem(operands, i);
        foreign_memory memory;
        if (i < MOST_PLACES && (PyFloat_Check(each) || PyLong_Check(each))) {
            *next++ = PyFloat_Check(each) ? FLOAT : PyBool_Check(each) ? BOOL : INTEGER;
            continue;
        }
        if (i == MOST_PLACES || !pytorch_memory_of(each, &memory))
            return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
        *next++ = memory.dtype;
        *next++ = (int64_t)(uintptr_t)memory.gpu;
        *next++ = memory.rank;
        for (int32_t axis = 0; axis < memory.rank; axis++) {
            *next++ = memory.shape[axis];
            *next++ = memory.strides[axis];
        }
    }
    return PyBytes_FromStringAndSize((char *)words, (next - words) * (Py_ssize_t)sizeof *words);
}

bool formula_init(PyObject *module) {
    static PyMethodDef functions[] = {
        {"run_formula", (PyCFunction)(void (*)(void))run_formula, METH_FASTCALL, NULL},
        {"signature_of_operands", signature_of_operands, METH_O, NULL},
        {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
