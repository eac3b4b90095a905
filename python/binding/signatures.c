/* The Python signature of a row of the table of operations. */
#include "call.h"

#include <string.h>

/* As NumPy's functions call an array's method with these, each reduction has them all. */
static const char REDUCING[] = "axis=None, keepdims=False, dtype=None, out=None, where=None, skip_nan=False, "
                               "order='tree', device=None, *, map=None";
enum {
    IN_REDUCING = AXF_OPTION_AXES | AXF_OPTION_KEEPDIMS | AXF_OPTION_DTYPE | AXF_OPTION_OUT |
                  AXF_OPTION_WHERE | AXF_OPTION_SKIP_NAN | AXF_OPTION_ORDER | AXF_OPTION_MAP,
    DEVICE = 1 << 30
};

static const struct {
    uint32_t option;
    const char *text;
} keywords[] = {
    {AXF_OPTION_DTYPE, "dtype=None"},
    {AXF_OPTION_OUT, "out=None"},
    {DEVICE, "device=None"},
    {AXF_OPTION_WHERE, "where=None"},
    {AXF_OPTION_SKIP_NAN, "skip_nan=False"},
    {AXF_OPTION_KEEPDIMS, "keepdims=False"},
    {AXF_OPTION_MAP, "map=None"},
    {AXF_OPTION_WEIGHTS, "weights=None"},
    {AXF_OPTION_ACCUMULATE, "accumulate=False"},
    {AXF_OPTION_ORDER, "order='tree'"},
    {AXF_OPTION_CORRECTION, "correction=0"},
    {AXF_OPTION_LAST_INDEX, "last_index=False"},
    {AXF_OPTION_EXCLUSIVE, "exclusive=False"},
    {AXF_OPTION_REVERSE, "reverse=False"},
    {AXF_OPTION_TIES, "ties='each'"},
};

static void append(PyObject **signature, const char *name, const char *usual, bool is_word) {
    if (!*signature)
        return;
    const char *quote = is_word ? "'" : "";
    const char *comma = PyBytes_Size(*signature) ? ", " : "";
    PyBytes_ConcatAndDel(signature, usual
                                        ? PyBytes_FromFormat("%s%s=%s%s%s", comma, name, quote, usual, quote)
                                        : PyBytes_FromFormat("%s%s", comma, name));
}

/* Python's spelling of a row's word, or NULL. */
static const char *constant_for(const char *usual) {
    static const char *const constants[][2] = {{"none", "None"}, {"false", "False"}, {"true", "True"}};
    for (size_t i = 0; i < COUNT_OF(constants); i++)
        if (strcmp(usual, constants[i][0]) == 0)
            return constants[i][1];
    return NULL;
}

static void append_inputs(PyObject **signature, const axf_operation *row, bool optional) {
    for (const axf_input *input = row->inputs; input < row->inputs + row->input_count; input++) {
        bool is_keyword = input->kind == AXF_INPUT_DEVICE || (input->kind == AXF_INPUT_DTYPE && input->usual);
        if (is_keyword || input->kind == AXF_INPUT_CONTEXT || (input->usual != NULL) != optional)
            continue;
        const char *constant = optional ? constant_for(input->usual) : NULL;
        append(signature, input->name, constant ? constant : input->usual,
               !constant && (input->kind == AXF_INPUT_STEP || input->kind == AXF_INPUT_CHOICE));
    }
}

/* Whether the signature has 0 for the usual axis, and not None. */
static bool has_first_axis(const axf_operation *row) {
    return row->family == AXF_FAMILY_INDEXING || row->inputs[0].kind == AXF_INPUT_TENSORS;
}

PyObject *signature_of(const axf_operation *row) {
    PyObject *signature = PyBytes_FromString("");
    uint32_t left = row->options | (row->family == AXF_FAMILY_VIEW ? 0 : DEVICE) |
                    (row->family == AXF_FAMILY_CREATION ? AXF_OPTION_DTYPE : 0);
    append_inputs(&signature, row, false);
    if (row->family == AXF_FAMILY_REDUCTION) {
        append(&signature, REDUCING, NULL, false);
        append_inputs(&signature, row, true);
        left &= ~(uint32_t)(IN_REDUCING | DEVICE);
    } else {
        append_inputs(&signature, row, true);
        if (left & AXF_OPTION_AXES)
            append(&signature, "axis", has_first_axis(row) ? "0" : "None", false);
        if (left & ~(uint32_t)AXF_OPTION_AXES)
            append(&signature, "*", NULL, false);
    }
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (left & keywords[i].option)
            append(&signature, keywords[i].text, NULL, false);
    return signature;
}
