#include "readers.h"

#include "layer_help.h"

#include <string.h>

bool read_tensor(call *made, const char *name, PyObject *value, void *field) {
    made->operands[made->operand_count++] =
        (operand){.object = Py_NewRef(value), .role = name, .slot = field};
    return true;
}

bool read_operand(call *made, const char *name, PyObject *value, void *field) {
    read_tensor(made, name, value, field);
    made->operands[made->operand_count - 1].may_be_scalar = true;
    return true;
}

bool read_out(call *made, const char *name, PyObject *value, void *field) {
    made->skips_result = value == no_result;
    if (made->skips_result)
        return true;
    made->out_argument = value;
    return read_tensor(made, name, value, field);
}

bool read_integer(call *made, const char *name, PyObject *value, void *field) {
    if (PyBool_Check(value) || !PyIndex_Check(value))
        return refuse(made, PyExc_TypeError, "%s needs an integer, not %R", name, value);
    int overflow = 0;
    *(int64_t *)field = PyLong_AsLongLongAndOverflow(value, &overflow);
    if (overflow)
        return refuse(made, PyExc_ValueError, "%s %R does not fit in 64 bits", name, value);
    return !PyErr_Occurred();
}

bool read_length(call *made, const char *name, PyObject *value, void *field) {
    bool valid = read_integer(made, name, value, field);
    made->length += valid ? (double)*(int64_t *)field : 0;
    return valid;
}

bool read_seed(call *made, const char *name, PyObject *value, void *field) {
    PyObject *number = PyNumber_Index(value);
    if (!number)
        return false;
    *(uint64_t *)field = PyLong_AsUnsignedLongLong(number);
    Py_DECREF(number);
    if (!PyErr_Occurred())
        return true;
    PyErr_Clear();
    return refuse(made, PyExc_ValueError, "%s %R is not in the range 0 to 2**64 - 1", name, value);
}

bool read_real(call *made, const char *name, PyObject *value, void *field) {
    if (!PyNumber_Check(value))
        return refuse(made, PyExc_TypeError, "%s needs a number, not %R", name, value);
    PyObject *plain = is_number(value) ? Py_NewRef(value) : ask_python("constant", value, NULL);
    if (plain == Py_None)
        refuse(made, PyExc_TypeError, "%s would lose its gradient: pass %s.detach()", name, name);
    else if (plain)
        *(double *)field = PyFloat_AsDouble(plain);
    Py_XDECREF(plain);
    return !PyErr_Occurred();
}

bool read_flag(call *made, const char *name, PyObject *value, void *field) {
    if (!PyNumber_Check(value))
        return refuse(made, PyExc_TypeError, "%s needs True or False, not %R", name, value);
    *(int32_t *)field = PyObject_IsTrue(value);
    return *(int32_t *)field >= 0;
}

bool read_copy(call *made, const char *name, PyObject *value, void *field) {
    bool valid = read_flag(made, name, value, field);
    made->copy = made->copy ? 1 : -1;
    return valid;
}

/* The Array API's leave to sort unstably, which is never needed. */
bool read_stable(call *made, const char *name, PyObject *value, void *Py_UNUSED(field)) {
    int32_t ignored = 0;
    return read_flag(made, name, value, &ignored);
}

/* Also a range or an array, unless that has rank 0. */
static bool is_list(PyObject *value) {
    if (PyLong_CheckExact(value) || !PySequence_Check(value) || PyUnicode_Check(value))
        return false;
    if (PySequence_Size(value) >= 0)
        return true;
    PyErr_Clear();
    return false;
}

static bool read_list(call *made, const char *name, PyObject *value, axf_ints *list, int64_t *items) {
    *list = (axf_ints){items, 1};
    if (!is_list(value))
        return read_integer(made, name, value, items);
    PyObject *tuple = PySequence_Tuple(value);
    if (!tuple)
        return false;
    list->count = PyTuple_Size(tuple);
    bool valid = list->count <= AXF_MAX_RANK ||
                 refuse(made, PyExc_ValueError, "%s %R has more than %d items", name, value, AXF_MAX_RANK);
    for (int64_t i = 0; valid && i < list->count; i++)
        valid = read_integer(made, name, PyTuple_GetItem(tuple, i), &items[i]);
    Py_DECREF(tuple);
    return valid;
}

bool read_axes(call *made, const char *name, PyObject *value, void *field) {
    return read_list(made, name, value, field, made->axis_items);
}

bool read_shape(call *made, const char *name, PyObject *value, void *field) {
    bool valid = read_list(made, name, value, field, made->shape_items);
    made->shape = *(axf_ints *)field;
    return valid;
}

bool read_start(call *made, const char *name, PyObject *value, void *field) {
    return read_list(made, name, value, field, made->shape_items);
}

static ptrdiff_t number_of_input(const call *made, const void *field) {
    return (const axf_argument *)field - made->inputs;
}

bool read_sizes(call *made, const char *name, PyObject *value, void *field) {
    axf_ints *list = field;
    if (PyUnicode_Check(value))
        return refuse(made, PyExc_TypeError, "%s needs an integer, not %R: it is %s", name, value,
                      help_of_input(made->function->row, name).text);
    bool valid = read_list(made, name, value, list, made->size_items[number_of_input(made, field)]);
    for (int64_t i = 0; valid && i < list->count; i++)
        made->length = (made->length + 1) * ((double)list->items[i] + 1);
    return valid;
}

/* A layer's arguments are not in PyTorch's order, so one of the wrong kind was most likely meant for another. */

bool is_bool(PyObject *value) {
    if (PyBool_Check(value) || is_number(value))
        return PyBool_Check(value);
    PyObject *dtype = PyObject_GetAttrString(value, "dtype");
    PyObject *name = dtype ? PyObject_Str(dtype) : NULL;
    bool found = name && (PyUnicode_CompareWithASCIIString(name, "bool") == 0 ||
                          PyUnicode_CompareWithASCIIString(name, "torch.bool") == 0);
    Py_XDECREF(name);
    Py_XDECREF(dtype);
    PyErr_Clear();
    return found;
}

bool read_layer_number(call *made, const char *name, PyObject *value, void *field) {
    return is_bool(value) || is_list(value) ? refuse_misplaced(made, name, "a number", value)
                                            : read_real(made, name, value, field);
}

bool read_layer_flag(call *made, const char *name, PyObject *value, void *field) {
    if (is_bool(value))
        return read_flag(made, name, value, field);
    const Py_ssize_t number = PyIndex_Check(value) ? PyNumber_AsSsize_t(value, NULL) : -1;
    PyErr_Clear();
    *(int32_t *)field = number == 1;
    return number == 0 || number == 1 || refuse_misplaced(made, name, "True or False", value);
}

/* One value for every score would change nothing, or leave every key out. */
bool read_mask(call *made, const char *name, PyObject *value, void *field) {
    return PyLong_Check(value) || PyFloat_Check(value) ? refuse_misplaced(made, name, "an array", value)
                                                       : read_tensor(made, name, value, field);
}

static bool read_pair(call *made, const char *name, PyObject *value, int64_t *pair) {
    axf_ints list;
    int64_t items[AXF_MAX_RANK] = {0};
    if (!read_list(made, name, value, &list, items))
        return false;
    if (list.count < 1 || list.count > 2)
        return refuse(made, PyExc_ValueError, "%s needs a count or a pair (before, after), not %R", name,
                      value);
    pair[0] = items[0];
    pair[1] = items[list.count - 1];
    made->length = (made->length + 1) * ((double)pair[0] + (double)pair[1] + 1);
    return true;
}

/* As numpy.pad does: a count or a pair for every axis, or a list with one of those for each. */
bool read_widths(call *made, const char *name, PyObject *value, void *field) {
    PyObject *items = is_list(value) ? PySequence_Tuple(value) : PyTuple_Pack(1, value);
    if (!items)
        return false;
    bool is_nested = PyTuple_Size(items) == 0 || is_list(PyTuple_GetItem(items, 0));
    Py_ssize_t count = is_nested ? PyTuple_Size(items) : 1;
    bool valid = count <= AXF_MAX_RANK ||
                 refuse(made, PyExc_ValueError, "%s %R has more than %d items", name, value, AXF_MAX_RANK);
    for (Py_ssize_t i = 0; valid && i < count; i++)
        valid =
            read_pair(made, name, is_nested ? PyTuple_GetItem(items, i) : value, &made->width_items[2 * i]);
    Py_DECREF(items);
    *(axf_ints *)field = (axf_ints){made->width_items, 2 * count};
    made->shared_widths = count == 1 ? field : NULL;
    return valid;
}

bool read_tensors(call *made, const char *name, PyObject *value, void *field) {
    if (!is_list(value))
        return refuse(made, PyExc_TypeError, "%s needs a list of arrays, not %R", name, value);
    /* The rows of an array would lose what the gate reads of the whole, such as a table's labels. */
    if (!PyList_Check(value) && !PyTuple_Check(value) && !is_array(value) && !is_handle(value) &&
        PyObject_HasAttrString(value, "__array__"))
        return refuse(made, PyExc_TypeError, "%s needs a list of arrays, not one %R", name, Py_TYPE(value));
    PyObject *items = PySequence_Tuple(value);
    if (!items)
        return false;
    Py_ssize_t count = PyTuple_Size(items);
    size_t room = (size_t)count + USUAL_OPERANDS;
    operand *more = PyMem_Calloc(room, sizeof *more + sizeof(axf_tensor *));
    if (more) {
        made->operands = memcpy(more, made->operands, (size_t)made->operand_count * sizeof *more);
        const axf_tensor **listed = (const axf_tensor **)(more + room);
        *(axf_tensors *)field = (axf_tensors){listed, count};
        for (Py_ssize_t i = 0; i < count; i++)
            read_tensor(made, name, PyTuple_GetItem(items, i), (void *)&listed[i]);
    }
    Py_DECREF(items);
    return more || PyErr_NoMemory();
}

static const uint32_t EVERY_CHOICE = UINT32_MAX;
enum { MAX_CHOICES = 16 };

/* `choices` is indexed by the enumeration's numbers, and has NULL for those that it lacks. A refusal lists those
 * whose bits are in `working`. */
static bool read_choice(call *made, const char *name, PyObject *value, int32_t *field,
                        const char *const *choices, size_t count, uint32_t working) {
    for (size_t i = 0; PyUnicode_Check(value) && i < count; i++) {
        if (choices[i] && PyUnicode_CompareWithASCIIString(value, choices[i]) == 0) {
            *field = (int32_t)i;
            return true;
        }
    }
    char known[512] = "";
    size_t used = 0;
    for (size_t i = 0; i < count && used < sizeof known; i++)
        if (choices[i] && (working == EVERY_CHOICE || (i < 32 && working >> i & 1)))
            used += (size_t)snprintf(known + used, sizeof known - used, "%s%s", used ? ", " : "", choices[i]);
    return refuse(made, PyUnicode_Check(value) ? PyExc_ValueError : PyExc_TypeError, "%s %R is not one of %s",
                  name, value, known);
}

/* One of the words that the input's row lists. */
bool read_word(call *made, const char *name, PyObject *value, void *field) {
    PyObject *text = PyUnicode_FromString(made->function->row->inputs[number_of_input(made, field)].choices);
    PyObject *words = text ? PyUnicode_Split(text, NULL, -1) : NULL;
    const char *choices[MAX_CHOICES] = {0};
    for (Py_ssize_t i = 0; words && i < PyList_Size(words) && i < MAX_CHOICES; i++)
        choices[i] = PyUnicode_AsUTF8AndSize(PyList_GetItem(words, i), NULL);
    bool valid = words && read_choice(made, name, value, field, choices, MAX_CHOICES, EVERY_CHOICE);
    Py_XDECREF(words);
    Py_XDECREF(text);
    return valid;
}

#define NAME_BY_NUMBER(constant, number, name, ...) [number] = (name),
#define WORD_BY_NUMBER(constant, number, word) [number] = #word,

static const char *const ops[] = {AXF_OP_TABLE(NAME_BY_NUMBER)};
static const char *const reductions[] = {AXF_REDUCTION_TABLE(WORD_BY_NUMBER)
                                             AXF_REDUCTION_WITH_INPUTS_TABLE(WORD_BY_NUMBER)};

bool read_order(call *made, const char *name, PyObject *value, void *field) {
    static const char *const orders[] = {[AXF_ORDER_TREE] = "tree",
                                         [AXF_ORDER_EXACT] = "exact",
                                         [AXF_ORDER_ANY] = "any",
                                         [AXF_ORDER_FUSED] = "fused"};
    const axf_operation *ruling =
        made->reduction ? axf_operation_named(reductions[made->reduction]) : made->function->row;
    uint32_t working = !ruling ? EVERY_CHOICE
                               : 1U << AXF_ORDER_TREE |
                                     (ruling->options & AXF_OPTION_ORDER ? 1U << AXF_ORDER_ANY : 0) |
                                     (ruling->options & AXF_OPTION_EXACT ? 1U << AXF_ORDER_EXACT : 0) |
                                     (ruling->options & AXF_OPTION_FUSED ? 1U << AXF_ORDER_FUSED : 0);
    return read_choice(made, name, value, field, orders, COUNT_OF(orders), working);
}

bool read_ties(call *made, const char *name, PyObject *value, void *field) {
    static const char *const rules[] = {
        [AXF_TIES_EACH] = "each", [AXF_TIES_SPLIT] = "split", [AXF_TIES_FIRST] = "first"};
    return read_choice(made, name, value, field, rules, COUNT_OF(rules), EVERY_CHOICE);
}

static bool read_step_name(call *made, PyObject *value, axf_op *field) {
    return read_choice(made, "step", value, field, ops, COUNT_OF(ops), EVERY_CHOICE);
}

bool read_op(call *made, const char *name, PyObject *value, void *field) {
    if (!made->function->ops)
        return read_step_name(made, value, field);
    const char *working[COUNT_OF(ops)] = {0};
    for (size_t i = 0; i < COUNT_OF(ops) && i < 32; i++)
        working[i] = made->function->ops >> i & 1 ? ops[i] : NULL;
    return read_choice(made, name, value, field, working, COUNT_OF(ops), EVERY_CHOICE);
}

/* Which dtypes would work depends on the arrays, so none is listed. */
bool read_dtype(call *made, const char *Py_UNUSED(name), PyObject *value, void *field) {
    if ((*(axf_dtype *)field = dtype_named(value)))
        return true;
    PyObject *text = ask_python("dtype_name", value, NULL);
    if (!text)
        return false;
    *(axf_dtype *)field = dtype_named(text);
    bool valid = *(axf_dtype *)field || refuse(made, PyExc_TypeError, "there is no dtype %R here", text);
    Py_DECREF(text);
    return valid;
}

bool read_reduction(call *made, const char *name, PyObject *value, void *field) {
    return read_choice(made, name, value, field, reductions, COUNT_OF(reductions), EVERY_CHOICE);
}

/* A partial's: the input of its reduction after x. */
bool read_ord(call *made, const char *name, PyObject *value, void *field) {
    made->has_ord = true;
    if (made->reduction != AXF_REDUCE_VECTOR_NORM)
        return refuse(made, PyExc_ValueError, "%s takes no %s", reductions[made->reduction], name);
    return read_real(made, name, value, field);
}

bool read_box(call *Py_UNUSED(made), const char *Py_UNUSED(name), PyObject *value, void *field) {
    *(partial_box **)field = box_of(value);
    return !PyErr_Occurred();
}

bool read_device(call *made, const char *Py_UNUSED(name), PyObject *value, void *Py_UNUSED(field)) {
    made->device = device_named(value);
    return made->device != NULL;
}

bool read_path(call *Py_UNUSED(made), const char *Py_UNUSED(name), PyObject *value, void *field) {
    return PyArg_Parse(value, "y", field);
}

bool read_callback(call *made, const char *name, PyObject *value, void *Py_UNUSED(field)) {
    made->callback = value;
    return PyCallable_Check(value) || refuse(made, PyExc_TypeError, "%s %R cannot be called", name, value);
}

/* An array, a number, or an axfold.After. */
static bool read_step_operand(call *made, const char *role, PyObject *value, const axf_tensor **slot,
                              int32_t *from) {
    static PyObject *after; /* imported late, because its module imports this one */
    if (value == Py_None)
        return true;
    if (!after && !(after = import_from("axfold._steps", "After")))
        return false;
    if ((PyObject *)Py_TYPE(value) != after)
        return read_operand(made, role, value, (void *)slot);
    PyObject *count = PyObject_GetAttrString(value, "steps");
    int64_t steps = 0;
    bool valid = count && read_integer(made, "After", count, &steps);
    Py_XDECREF(count);
    if (valid && (steps < 0 || steps > AXF_MAX_MAP_STEPS))
        return refuse(made, PyExc_ValueError, "%R names no earlier value of a map", value);
    *from = valid ? AXF_AFTER((int32_t)steps) : 0;
    return valid;
}

/* A name, or (name, a, b, per_group, position) as far as it is needed. */
static bool read_step(call *made, PyObject *value, axf_step *step) {
    *step = (axf_step){0};
    if (PyUnicode_Check(value))
        return read_step_name(made, value, &step->op);
    PyObject *op = NULL;
    PyObject *a = Py_None;
    PyObject *b = Py_None;
    int per_group = 0;
    int position = 0;
    if (!PyTuple_Check(value))
        return refuse(made, PyExc_TypeError, "a step is a name or a tuple such as ('mul', y), not %R", value);
    if (!PyArg_ParseTuple(value, "O|OOpp:step", &op, &a, &b, &per_group, &position))
        return false;
    if (per_group && position)
        return refuse(made, PyExc_ValueError, "step %R cannot have both per_group and position", op);
    step->operands = position ? AXF_POSITION : per_group ? AXF_PER_GROUP : AXF_PER_ELEMENT;
    const char *role = per_group ? "per_group" : "operand";
    return read_step_name(made, op, &step->op) && read_step_operand(made, role, a, &step->a, &step->a_from) &&
           read_step_operand(made, role, b, &step->b, &step->b_from);
}

bool read_map(call *made, const char *name, PyObject *value, void *field) {
    if (!PyList_Check(value))
        return refuse(made, PyExc_TypeError, "%s needs a list of steps, not %R", name, value);
    PyObject *steps = PyList_AsTuple(value);
    if (!steps)
        return false;
    Py_ssize_t count = PyTuple_Size(steps);
    bool valid =
        count <= AXF_MAX_MAP_STEPS || refuse(made, PyExc_ValueError, "%s has %zd steps, and at most %d fit",
                                             name, count, AXF_MAX_MAP_STEPS);
    for (Py_ssize_t i = 0; valid && i < count; i++)
        valid = read_step(made, PyTuple_GetItem(steps, i), &made->steps[i]);
    if (count)
        *(axf_map *)field = (axf_map){made->steps, (int32_t)count, sizeof(axf_step)};
    Py_DECREF(steps);
    return valid;
}
