/* Every function that takes or makes arrays: one for each row of the library's table, and a few of the binding's
 * own. _core.pyi has their types. */
#include "call.h"

#include "layer_help.h"

#include <string.h>

PyObject *no_result;

static axf_tensor *run_row(call *made) {
    const axf_operation *row = made->function->row;
    for (int32_t i = 0; made->function->has_late_inputs && i < row->input_count; i++) {
        if (row->inputs[i].kind == AXF_INPUT_DEVICE) {
            made->inputs[i].device = made->device;
        } else if (row->inputs[i].kind == AXF_INPUT_TARGET) {
            made->inputs[i].target = made->options.out;
            made->options.out = NULL;
        }
    }
    if (made->shared_widths) {
        made->shared_widths->count = 2 * axf_shape_of(made->inputs[0].tensor).count;
        for (int64_t i = 2; i < made->shared_widths->count; i++)
            made->width_items[i] = made->width_items[i % 2];
    }
    return row->run(made->inputs, made->has_options ? &made->options : NULL);
}

static axf_tensor *run_to_device(call *made) {
    return axf_to_device(made->inputs[0].tensor, made->device);
}

static axf_tensor *run_cast(call *made) {
    bool is_done =
        made->copy < 0 && !made->out && axf_dtype_of(made->inputs[0].tensor) == made->inputs[1].choice;
    return is_done ? run_to_device(made) : run_row(made);
}

static axf_tensor *run_reshape(call *made) {
    axf_tensor *view = made->copy > 0 ? NULL : run_row(made);
    if (view && (made->copy < 0 || axf_status_of(view) == AXF_OK))
        return view;
    return axf_reshape(axf_copy(made->inputs[0].tensor, NULL), made->shape);
}

static axf_tensor *run_load(call *made) {
    return axf_load_npy(made->device, made->path);
}

static axf_tensor *run_map(call *made) {
    return axf_map_npy(made->device, made->path);
}

enum {
    FOLDS = 1 << AXF_ADD | 1 << AXF_MIN | 1 << AXF_MAX,
    ACCUMULATORS = FOLDS | 1 << AXF_COPY | 1 << AXF_SUB | 1 << AXF_MUL | 1 << AXF_EQ,
};

typedef struct definition {
    const char *name;
    const char *signature;
    axf_tensor *(*run)(call *);
    uint32_t ops;
} definition;

#define SORTING "x, axis=-1, *, descending=False, stable=True, skip_nan=False, out=None, device=None"
#define PICKING "x, k, axis=-1, *, largest=True, skip_nan=False, out=None, device=None"
#define RANKING "keepdims=False, skip_nan=False, where=None, dtype=None, out=None, device=None"

/* Where a function is not what its row gives. A field that is left out is the row's. */
static const struct {
    const char *row;
    definition instead;
} exceptions[] = {
    {"fold",
     {.signature = "x, function, axis=None, *, keepdims=False, dtype=None, device=None", .run = run_fold}},
    {"scatter", {.ops = FOLDS}},
    {"accumulate",
     {.signature = "out, x, op='add', *, axis=None, keepdims=False, device=None, map=None, ties='each'",
      .ops = ACCUMULATORS}},
    {"cast", {.signature = "x, dtype, *, copy=True, out=None, device=None", .run = run_cast}},
    {"reshape", {.signature = "x, shape, *, copy=None", .run = run_reshape}},
    {"segment_reduce",
     {.signature =
          "x, ids, num_segments, reduction='sum', axis=0, *, ord=None, dtype=None, out=None, device=None, "
          "where=None, skip_nan=False, map=None, weights=None, order='tree', correction=0, "
          "last_index=False, ties='each'"}},
    {"sort", {.signature = SORTING}},
    {"argsort", {.signature = SORTING}},
    {"top_k", {.signature = PICKING}},
    {"top_k_indices", {.signature = PICKING}},
    {"quantile", {.signature = "x, q, axis=None, *, method='linear', " RANKING}},
    {"median", {.signature = "x, axis=None, *, " RANKING}},
    {"take_along_axis", {.signature = "x, indices, axis=-1, *, device=None"}},
    {"diff", {.signature = "x, n=1, axis=-1, *, prepend=None, append=None, device=None"}},
    {"vecdot", {.signature = "x1, x2, axis=-1, *, dtype=None, device=None, order='tree'"}},
    /* The package has the standard's functions of these names, or indexing. */
    {"cumsum", {.name = "cumsum"}},
    {"cumprod", {.name = "cumprod"}},
    {"slice", {.name = "_slice"}},
    {"full", {.name = "_full"}},
    {"arange", {.name = "_arange"}},
    {"eye", {.name = "_eye"}},
    {"linspace", {.name = "_linspace"}},
    {"nonzero", {.name = "_nonzero"}},
    {"tensordot", {.name = "_tensordot"}},
};

/* The package wraps these. */
static const definition own[] = {
    {"_load", "path, device=None", run_load},
    {"_map", "path, device=None", run_map},
    {"_to_device", "x, device=None", run_to_device},
    {"_index", "x, keys", run_index},
    {"_assign", "out, keys, value", run_assign},
    {"_partial_new",
     "box, reduction, shape, input_dtype, axis=None, keepdims=False, dtype=None, order='tree', "
     "skip_nan=False, correction=0, last_index=False, ord=None, reverse=False, device=None",
     run_partial_new},
    {"_partial_feed", "box, x, offset, where=None, weights=None, map=None, device=None", run_partial_feed},
    {"_partial_feed_box", "box, x, start, where=None, weights=None, map=None, device=None",
     run_partial_feed_box},
    {"_partial_scan", "box, x, offset, where=None, map=None, exclusive=False, device=None", run_partial_scan},
    {"_segment_partial_new",
     "box, reduction, shape, input_dtype, num_segments, axis=None, dtype=None, order='tree', skip_nan=False, "
     "correction=0, last_index=False, ord=None, device=None",
     run_segment_partial_new},
    {"_segment_partial_feed", "box, x, ids, before=None, where=None, weights=None, map=None, device=None",
     run_segment_partial_feed},
    {"_partial_copy", "box, other_box", run_partial_copy},
    {"_partial_merge", "box, other_box", run_partial_merge},
    {"_partial_next_pass", "box", run_partial_next_pass},
    {"_partial_finish", "box, out=None, accumulate=False, device=None", run_partial_finish},
};

/* A built-in function has no closure but its `self`. With a module there, it still prints and pickles as a plain
 * function, so each gets a small one of its own, whose state is this. */
typedef struct closure {
    function called;
    PyMethodDef method;
    PyObject *signature;
    PyObject *documentation;
} closure;

__attribute__((flatten)) static PyObject *enter(PyObject *self, PyObject *const *arguments, Py_ssize_t count,
                                                PyObject *keywords) {
    const closure *state = PyModule_GetState(self);
    return call_function(&state->called, arguments, count, keywords);
}

static PyObject *documentation_of(const function *called) {
    const axf_operation *row = called->row;
    PyObject *text =
        PyBytes_FromFormat("%s(%s)\n--\n\n%s\n", called->name, called->signature, row ? row->help : "");
    const char *gap = "\n";
    for (int i = 0; row && text && i < called->count; i++) {
        const input_help help = help_of_input(row, called->parameters[i].name);
        if (!*help.text)
            continue;
        char line[sizeof help + 64];
        snprintf(line, sizeof line, "%s%-16s %s\n", gap, called->parameters[i].name, help.text);
        PyBytes_ConcatAndDel(&text, PyBytes_FromString(line));
        gap = "";
    }
    if (text)
        PyBytes_ConcatAndDel(&text, PyBytes_FromString("\nhelp(axfold) describes the options."));
    return text;
}

static PyObject *make_function(definition given, const axf_operation *row, PyObject *self) {
    closure *state = PyModule_GetState(self);
    state->signature = given.signature ? PyBytes_FromString(given.signature) : signature_of(row);
    if (!state->signature)
        return NULL;
    state->called = (function){.name = given.name,
                               .row = row,
                               .signature = PyBytes_AsString(state->signature),
                               .run = given.run ? given.run : run_row,
                               .ops = given.ops,
                               .may_share = !row || row->family == AXF_FAMILY_VIEW};
    for (int32_t i = 0; row && i < row->input_count; i++)
        state->called.has_late_inputs |=
            row->inputs[i].kind == AXF_INPUT_DEVICE || row->inputs[i].kind == AXF_INPUT_TARGET;
    state->documentation = parse_signature(&state->called) ? documentation_of(&state->called) : NULL;
    if (!state->documentation)
        return NULL;
    state->method = (PyMethodDef){given.name, (PyCFunction)(void (*)(void))enter,
                                  METH_FASTCALL | METH_KEYWORDS, PyBytes_AsString(state->documentation)};
    PyObject *owner = PyUnicode_FromString("axfold._core");
    PyObject *made = owner ? PyCFunction_NewEx(&state->method, self, owner) : NULL;
    Py_XDECREF(owner);
    return made;
}

static bool add_function(PyObject *module, definition given, const axf_operation *row) {
    static PyModuleDef closure_module = {PyModuleDef_HEAD_INIT, .m_name = "axfold",
                                         .m_size = sizeof(closure)};
    PyObject *self = PyModule_Create(&closure_module);
    PyObject *made = self ? make_function(given, row, self) : NULL;
    bool added = made && PyModule_AddObjectRef(module, given.name, made) == 0;
    Py_XDECREF(made);
    Py_XDECREF(self);
    return added;
}

static definition definition_of(const axf_operation *row) {
    definition found = {0};
    for (size_t i = 0; i < COUNT_OF(exceptions); i++)
        if (strcmp(exceptions[i].row, row->name) == 0)
            found = exceptions[i].instead;
    found.name = found.name ? found.name : row->standard_name;
    return found;
}

#define NAME_BY_NUMBER(constant, number, name, ...) [number] = (name),
#define FAMILY_BY_NUMBER(constant, number, name) [number] = (name),

/* The fields of an axfold._operations.Operation. */
static PyObject *described(const axf_operation *row, const char *name) {
    static const char *const families[] = {AXF_FAMILY_TABLE(FAMILY_BY_NUMBER)};
    static const char *const kinds[] = {AXF_INPUT_TABLE(NAME_BY_NUMBER)};
    PyObject *inputs = PyList_New(0);
    for (int32_t i = 0; inputs && i < row->input_count; i++)
        if (!append_new(inputs, Py_BuildValue("(ss)", row->inputs[i].name, kinds[row->inputs[i].kind])))
            Py_CLEAR(inputs);
    return Py_BuildValue("(ssNNN)", name, families[row->family], inputs, PyBool_FromLong(row->has_gradient),
                         PyBool_FromLong(row->takes_complex));
}

static bool add_operations(PyObject *module, PyObject *operations, PyObject *names) {
    const axf_operation *row = NULL;
    for (int32_t i = 0; (row = axf_operation_at(i)); i++) {
        definition given = definition_of(row);
        if (!add_function(module, given, row))
            return false;
        if (*given.name != '_' && (!append_new(operations, described(row, given.name)) ||
                                   !append_new(names, PyUnicode_FromString(given.name))))
            return false;
    }
    return true;
}

#define DESCRIBED_STEP(X, constant, number, name, operands, traits, minor, revision, help, ...)              \
    {name, operands, help},

static bool list_steps(PyObject *list) {
    static const struct {
        const char *name;
        int operands;
        const char *help;
    } steps[] = {AXF_STEP_TABLE(DESCRIBED_STEP, )};
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        if (!append_new(list, Py_BuildValue("(sis)", steps[i].name, steps[i].operands, steps[i].help)))
            return false;
    return true;
}

/* The list belongs to the module. */
static PyObject *add_list(PyObject *module, const char *name) {
    PyObject *list = PyList_New(0);
    bool added = list && PyModule_AddObjectRef(module, name, list) == 0;
    Py_XDECREF(list);
    return added ? list : NULL;
}

bool functions_init(PyObject *module) {
    PyObject *operations = add_list(module, "_operations");
    PyObject *names = operations ? add_list(module, "__all__") : NULL;
    PyObject *steps = names ? add_list(module, "_steps") : NULL;
    no_result = steps ? PyObject_CallNoArgs((PyObject *)&PyBaseObject_Type) : NULL;
    bool added = no_result && PyModule_AddObjectRef(module, "_no_result", no_result) == 0 &&
                 add_operations(module, operations, names) && list_steps(steps) && indexing_init(module);
    for (size_t i = 0; added && i < COUNT_OF(own); i++)
        added = add_function(module, own[i], NULL);
    return added;
}
