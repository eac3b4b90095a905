/* The errors for arguments that a function does not take, with hints for those who expect another library's. */
#include "call.h"

#include <stdarg.h>
#include <string.h>

bool refuse(const call *made, PyObject *exception, const char *format, ...) {
    va_list values;
    va_start(values, format);
    PyObject *reason = PyUnicode_FromFormatV(format, values);
    va_end(values);
    const char *name = made->function->name;
    if (reason)
        PyErr_Format(exception, "axfold.%s: %U", made->box ? "Partial" : name + (*name == '_'), reason);
    Py_XDECREF(reason);
    return false;
}

bool refuse_misplaced(const call *made, const char *name, const char *needed, PyObject *value) {
    const function *called = made->function;
    const bool has_axes = strcmp(name, "eps") == 0 && called->row->options & AXF_OPTION_AXES;
    return refuse(made, PyExc_TypeError, "%s needs %s, not %.60R. The order is %s(%s)%s", name, needed, value,
                  called->name, called->signature, has_axes ? ", with no normalized_shape" : "");
}

bool refuse_keyword(const call *made, PyObject *keyword) {
    static const char *const others[][2] = {{"ddof", "correction"},
                                            {"unbiased", "correction"},
                                            {"dim", "axis"},
                                            {"skipna", "skip_nan"},
                                            {"min_periods", "min_count"},
                                            {"keepdim", "keepdims"},
                                            {"constant_values", "value"},
                                            {"attn_mask", "mask"},
                                            {"is_causal", "causal"},
                                            {"num_groups", "groups"},
                                            {"count_include_pad", "count_padding"},
                                            {"mode", "method"},
                                            {"running_mean", "mean"},
                                            {"running_var", "var"},
                                            {"target", "targets"},
                                            {"query", "q"},
                                            {"key", "k"},
                                            {"value", "v"}};
    static const char *const ways[][3] = {
        {"gelu", "approximate", "gelu is exact, and gelu_tanh is the approximation"},
        {"softplus", "beta", "use softplus(beta * x) / beta"},
        {"softplus", "threshold", "it is accurate everywhere without one"},
        {"layer_norm", "normalized_shape", "the weight's rank gives the axes, or 'axis' does"},
        {"rms_norm", "normalized_shape", "the weight's rank gives the axes, or 'axis' does"},
        {"batch_norm", "training", "with no mean and var, it takes those of the batch"},
        {"batch_norm", "momentum", "it keeps no running statistics, so average mean and var of x"},
        {"attention", "dropout_p", "there is no dropout"},
        {"attention", "enable_gqa", "k and v may always have fewer heads"},
        {"max_pool", "return_indices", "argmax_pool gives them, from the same arguments"}};
    const function *expected = made->function;
    for (size_t row = 0; row < COUNT_OF(ways); row++)
        if (strcmp(expected->name, ways[row][0]) == 0 &&
            PyUnicode_CompareWithASCIIString(keyword, ways[row][1]) == 0)
            return refuse(made, PyExc_TypeError, "takes no argument %R: %s", keyword, ways[row][2]);
    for (size_t row = 0; row < COUNT_OF(others); row++)
        for (int i = 0; i < expected->count; i++)
            if (PyUnicode_CompareWithASCIIString(keyword, others[row][0]) == 0 &&
                strcmp(expected->parameters[i].name, others[row][1]) == 0)
                return refuse(made, PyExc_TypeError, "takes no argument %R: use %R", keyword,
                              expected->parameters[i].key);
    return refuse(made, PyExc_TypeError, "takes no argument %R", keyword);
}
