/* Python arguments become the fields of a call. An input is read by its kind, and the rest by their names. */
#include "call.h"

#include "layer_help.h"

#include <string.h>

bool read_tensor(call *made, const char *name, PyObject *value, void *field) {
    made->operands[made->operand_count++] =
        (operand){.object = Py_NewRef(value), .role = name, .slot = field};
    return true;
}

static bool read_operand(call *made, const char *name, PyObject *value, void *field) {
    read_tensor(made, name, value, field);
    made->operands[made->operand_count - 1].may_be_scalar = true;
    return true;
}

static bool read_out(call *made, const char *name, PyObject *value, void *field) {
    made->skips_result = value == no_result;
    if (made->skips_result)
        return true;
    made->out_argument = value;
    return read_tensor(made, name, value, field);
}

static bool read_integer(call *made, const char *name, PyObject *value, void *field) {
    if (PyBool_Check(value) || !PyIndex_Check(value))
        return refuse(made, PyExc_TypeError, "%s needs an integer, not %R", name, value);
    int overflow = 0;
    *(int64_t *)field = PyLong_AsLongLongAndOverflow(value, &overflow);
    if (overflow)
        return refuse(made, PyExc_ValueError, "%s %R does not fit in 64 bits", name, value);
    return !PyErr_Occurred();
}

static bool read_length(call *made, const char *name, PyObject *value, void *field) {
    bool valid = read_integer(made, name, value, field);
    made->length += valid ? (double)*(int64_t *)field : 0;
    return valid;
}

static bool read_seed(call *made, const char *name, PyObject *value, void *field) {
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

static bool read_real(call *made, const char *name, PyObject *value, void *field) {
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

static bool read_flag(call *made, const char *name, PyObject *value, void *field) {
    if (!PyNumber_Check(value))
        return refuse(made, PyExc_TypeError, "%s needs True or False, not %R", name, value);
    *(int32_t *)field = PyObject_IsTrue(value);
    return *(int32_t *)field >= 0;
}

static bool read_copy(call *made, const char *name, PyObject *value, void *field) {
    bool valid = read_flag(made, name, value, field);
    made->copy = made->copy ? 1 : -1;
    return valid;
}

/* The Array API's leave to sort unstably, which is never needed. */
static bool read_stable(call *made, const char *name, PyObject *value, void *Py_UNUSED(field)) {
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

static bool read_axes(call *made, const char *name, PyObject *value, void *field) {
    return read_list(made, name, value, field, made->axis_items);
}

static bool read_shape(call *made, const char *name, PyObject *value, void *field) {
    bool valid = read_list(made, name, value, field, made->shape_items);
    made->shape = *(axf_ints *)field;
    return valid;
}

static bool read_start(call *made, const char *name, PyObject *value, void *field) {
    return read_list(made, name, value, field, made->shape_items);
}

static ptrdiff_t number_of_input(const call *made, const void *field) {
    return (const axf_argument *)field - made->inputs;
}

static bool read_sizes(call *made, const char *name, PyObject *value, void *field) {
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

/* Python's, or an array library's. */
static bool is_bool(PyObject *value) {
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

static bool read_layer_number(call *made, const char *name, PyObject *value, void *field) {
    return is_bool(value) || is_list(value) ? refuse_misplaced(made, name, "a number", value)
                                            : read_real(made, name, value, field);
}

static bool read_layer_flag(call *made, const char *name, PyObject *value, void *field) {
    if (is_bool(value))
        return read_flag(made, name, value, field);
    const Py_ssize_t number = PyIndex_Check(value) ? PyNumber_AsSsize_t(value, NULL) : -1;
    PyErr_Clear();
    *(int32_t *)field = number == 1;
    return number == 0 || number == 1 || refuse_misplaced(made, name, "True or False", value);
}

/* One value for every score would change nothing, or leave every key out. */
static bool read_mask(call *made, const char *name, PyObject *value, void *field) {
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
static bool read_widths(call *made, const char *name, PyObject *value, void *field) {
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

static bool read_tensors(call *made, const char *name, PyObject *value, void *field) {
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
static bool read_word(call *made, const char *name, PyObject *value, void *field) {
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

static bool read_order(call *made, const char *name, PyObject *value, void *field) {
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

static bool read_ties(call *made, const char *name, PyObject *value, void *field) {
    static const char *const rules[] = {
        [AXF_TIES_EACH] = "each", [AXF_TIES_SPLIT] = "split", [AXF_TIES_FIRST] = "first"};
    return read_choice(made, name, value, field, rules, COUNT_OF(rules), EVERY_CHOICE);
}

static bool read_step_name(call *made, PyObject *value, axf_op *field) {
    return read_choice(made, "step", value, field, ops, COUNT_OF(ops), EVERY_CHOICE);
}

static bool read_op(call *made, const char *name, PyObject *value, void *field) {
    if (!made->function->ops)
        return read_step_name(made, value, field);
    const char *working[COUNT_OF(ops)] = {0};
    for (size_t i = 0; i < COUNT_OF(ops) && i < 32; i++)
        working[i] = made->function->ops >> i & 1 ? ops[i] : NULL;
    return read_choice(made, name, value, field, working, COUNT_OF(ops), EVERY_CHOICE);
}

/* Which dtypes would work depends on the arrays, so none is listed. */
static bool read_dtype(call *made, const char *Py_UNUSED(name), PyObject *value, void *field) {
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

static bool read_reduction(call *made, const char *name, PyObject *value, void *field) {
    return read_choice(made, name, value, field, reductions, COUNT_OF(reductions), EVERY_CHOICE);
}

/* A partial's: the input of its reduction after x. */
static bool read_ord(call *made, const char *name, PyObject *value, void *field) {
    made->has_ord = true;
    if (made->reduction != AXF_REDUCE_VECTOR_NORM)
        return refuse(made, PyExc_ValueError, "%s takes no %s", reductions[made->reduction], name);
    return read_real(made, name, value, field);
}

static bool read_box(call *Py_UNUSED(made), const char *Py_UNUSED(name), PyObject *value, void *field) {
    *(partial_box **)field = box_of(value);
    return !PyErr_Occurred();
}

static bool read_device(call *made, const char *Py_UNUSED(name), PyObject *value, void *Py_UNUSED(field)) {
    made->device = device_named(value);
    return made->device != NULL;
}

static bool read_path(call *Py_UNUSED(made), const char *Py_UNUSED(name), PyObject *value, void *field) {
    return PyArg_Parse(value, "y", field);
}

static bool read_callback(call *made, const char *name, PyObject *value, void *Py_UNUSED(field)) {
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

static bool read_map(call *made, const char *name, PyObject *value, void *field) {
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

#define FIELD(name) offsetof(call, name)

static const parameter parameters[] = {
    {"x", read_tensor, FIELD(inputs)},
    {"out", read_out, FIELD(out)},
    {"where", read_tensor, FIELD(options.where)},
    {"weights", read_operand, FIELD(options.weights)},
    {"map", read_map, FIELD(options.map)},
    {"axis", read_axes, FIELD(options.axes)},
    {"dtype", read_dtype, FIELD(options.dtype)},
    {"correction", read_real, FIELD(options.correction)},
    {"order", read_order, FIELD(options.order)},
    {"ties", read_ties, FIELD(options.ties)},
    {"keepdims", read_flag, FIELD(options.keepdims)},
    {"accumulate", read_flag, FIELD(options.accumulate)},
    {"skip_nan", read_flag, FIELD(options.skip_nan)},
    {"last_index", read_flag, FIELD(options.last_index)},
    {"exclusive", read_flag, FIELD(options.exclusive)},
    {"reverse", read_flag, FIELD(options.reverse)},
    {"device", read_device, 0},
    {"shape", read_shape, FIELD(shape)},
    {"ord", read_ord, FIELD(inputs)},
    {"copy", read_copy, FIELD(copy)},
    {"stable", read_stable, 0},
    {"path", read_path, FIELD(path)},
    {"box", read_box, FIELD(box)},
    {"other_box", read_box, FIELD(other_box)},
    {"reduction", read_reduction, FIELD(reduction)},
    {"input_dtype", read_dtype, FIELD(input_dtype)},
    {"num_segments", read_integer, FIELD(inputs[1])},
    {"ids", read_tensor, FIELD(inputs[1])},
    {"before", read_tensor, FIELD(inputs[2])},
    {"offset", read_integer, FIELD(offset)},
    {"start", read_start, FIELD(inputs[1])},
    {"keys", read_keys, FIELD(keys)},
    {"value", read_operand, FIELD(inputs)},
};

static parameter parameter_for(const axf_operation *row, int32_t number) {
    static const parameter kinds[] = {
        [AXF_INPUT_TENSOR] = {.read = read_tensor},     [AXF_INPUT_OPERAND] = {.read = read_operand},
        [AXF_INPUT_CONDITION] = {.read = read_tensor},  [AXF_INPUT_INDICES] = {.read = read_tensor},
        [AXF_INPUT_TARGET] = {.read = read_out},        [AXF_INPUT_TENSORS] = {.read = read_tensors},
        [AXF_INPUT_SHAPE] = {.read = read_shape},       [AXF_INPUT_AXES] = {.read = read_axes},
        [AXF_INPUT_WIDTHS] = {.read = read_widths},     [AXF_INPUT_INTEGER] = {.read = read_integer},
        [AXF_INPUT_NUMBER] = {.read = read_real},       [AXF_INPUT_SEED] = {.read = read_seed},
        [AXF_INPUT_DTYPE] = {.read = read_dtype},       [AXF_INPUT_STEP] = {.read = read_op},
        [AXF_INPUT_MAP] = {.read = read_map},           [AXF_INPUT_DEVICE] = {.read = read_device},
        [AXF_INPUT_FUNCTION] = {.read = read_callback}, [AXF_INPUT_FLAG] = {.read = read_flag},
        [AXF_INPUT_SIZES] = {.read = read_sizes},       [AXF_INPUT_CHOICE] = {.read = read_word}};
    const axf_input *input = &row->inputs[number];
    parameter made = (size_t)input->kind < COUNT_OF(kinds) ? kinds[input->kind] : (parameter){0};
    made.name = input->name;
    made.offset =
        input->kind == AXF_INPUT_TARGET ? FIELD(out) : FIELD(inputs) + (size_t)number * sizeof(axf_argument);
    /* A number as x is an array of rank 0, with a dtype of its own, unless it goes into a target. */
    if (made.read == read_operand && strcmp(input->name, "x") == 0 && row->inputs[0].kind != AXF_INPUT_TARGET)
        made.read = read_tensor;
    if (made.read == read_integer && row->family == AXF_FAMILY_INDEXING)
        made.read = read_length;
    if (row->family == AXF_FAMILY_LAYER)
        made.read = made.read == read_real             ? read_layer_number
                    : made.read == read_flag           ? read_layer_flag
                    : strcmp(input->name, "mask") == 0 ? read_mask
                                                       : made.read;
    return made;
}

/* A row's word for a value: a truth, a number or a name. */
static PyObject *value_of(const axf_input *input) {
    const char *word = input->usual;
    if (input->kind == AXF_INPUT_FLAG)
        return PyBool_FromLong(strcmp(word, "true") == 0);
    if (*word >= 'a' && *word <= 'z')
        return PyUnicode_FromString(word);
    PyObject *text = PyUnicode_FromString(word);
    PyObject *number = !text ? NULL : strpbrk(word, ".e") ? PyFloat_FromString(text) : PyNumber_Long(text);
    Py_XDECREF(text);
    return number;
}

static bool is_named(const char *name, const char *text, size_t length) {
    return strlen(name) == length && memcmp(name, text, length) == 0;
}

static parameter parameter_named(const axf_operation *row, const char *name, size_t length) {
    for (int32_t i = 0; row && i < row->input_count && i < MAX_INPUTS; i++) {
        const axf_input *input = &row->inputs[i];
        if (!is_named(input->name, name, length))
            continue;
        parameter made = parameter_for(row, i);
        if (input->usual && strcmp(input->usual, "none") != 0 && !(made.usual = value_of(input)))
            made.read = NULL;
        return made;
    }
    for (size_t i = 0; i < COUNT_OF(parameters); i++)
        if (is_named(parameters[i].name, name, length))
            return parameters[i];
    return (parameter){0};
}

bool parse_signature(function *parsed) {
    bool keyword_only = false;
    for (const char *at = parsed->signature; *at; at += strcspn(at, ","), at += strspn(at, ", ")) {
        keyword_only |= *at == '*';
        if (*at == '*')
            continue;
        size_t length = strcspn(at, "=,");
        parameter found = parameter_named(parsed->row, at, length);
        if (!found.read || parsed->count == MAX_PARAMETERS) {
            PyErr_Format(PyExc_SystemError, "axfold.%s: bad signature at '%s'", parsed->name, at);
            return false;
        }
        if (!(found.key = PyUnicode_InternFromString(found.name)))
            return false;
        parsed->with_usual |= (uint32_t)(found.usual != NULL) << parsed->count;
        bool is_option = found.offset - FIELD(options) < sizeof(axf_options) || found.read == read_out;
        parsed->in_options |= (uint32_t)is_option << parsed->count;
        parsed->parameters[parsed->count++] = found;
        parsed->takes_device |= found.read == read_device;
        parsed->positional += !keyword_only;
        parsed->required += at[length] != '=';
    }
    return true;
}

static int place_of_keyword(const function *expected, PyObject *keyword) {
    for (int i = 0; i < expected->count; i++)
        if (expected->parameters[i].key == keyword)
            return i;
    for (int i = 0; i < expected->count; i++)
        if (PyUnicode_Compare(expected->parameters[i].key, keyword) == 0)
            return i;
    return -1;
}

static bool sorts_one_axis(const axf_operation *row) {
    return row && row->family == AXF_FAMILY_ORDER && !(row->options & AXF_OPTION_KEEPDIMS);
}

static bool read_parameter(call *made, int place, PyObject *value) {
    const parameter *known = &made->function->parameters[place];
    if (!value || value == Py_None) {
        if (place < made->function->required)
            return refuse(made, PyExc_TypeError, "needs a value for '%s'", known->name);
        /* NumPy would flatten the arrays. */
        if (value && known->read == read_axes &&
            (made->operands != made->usual_operands || sorts_one_axis(made->function->row)))
            return refuse(made, PyExc_TypeError, "axis needs an integer, not None");
        /* Beside the word 'none', None must not stand for another. */
        if (!value || known->read != read_word)
            value = known->usual;
    }
    return !value || known->read(made, known->name, value, (char *)made + known->offset);
}

bool read_arguments(call *made, const function *expected, PyObject *const *arguments, Py_ssize_t count,
                    PyObject *keywords) {
    memset(made, 0, offsetof(call, usual_operands));
    made->function = expected;
    made->operands = made->usual_operands;
    made->options.size = sizeof made->options;

    if (count > expected->positional)
        return refuse(made, PyExc_TypeError, "takes at most %d positional arguments, not %zd",
                      expected->positional, count);
    PyObject *named[MAX_PARAMETERS];
    uint32_t given = (1U << count) - 1;
    for (Py_ssize_t i = 0, end = keywords ? PyTuple_Size(keywords) : 0; i < end; i++) {
        PyObject *keyword = PyTuple_GetItem(keywords, i);
        int place = place_of_keyword(expected, keyword);
        if (place < 0)
            return refuse_keyword(made, keyword);
        if (given >> place & 1)
            return refuse(made, PyExc_TypeError, "argument %R is given twice", keyword);
        named[place] = arguments[count + i];
        given |= 1U << place;
    }
    made->has_options = given & expected->in_options;
    for (uint32_t left = given | expected->with_usual | ((1U << expected->required) - 1); left;
         left &= left - 1) {
        int place = __builtin_ctz(left);
        if (!read_parameter(made, place,
                            place < count        ? arguments[place]
                            : given >> place & 1 ? named[place]
                                                 : NULL))
            return false;
    }
    return true;
}
