/* Which reader each parameter has, and which argument it gets. An input is read by its kind, and the rest by their names. */
#include "readers.h"

#include <string.h>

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
