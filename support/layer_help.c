#include "layer_help.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define POOLS "max_pool avg_pool argmax_pool"
#define WINDOWS "conv conv_transpose " POOLS

/* The first that fits counts. A default stands here only where the row says "none", and that stands for some value. */
static const struct meaning {
    const char *layers, *input, *text, *usual;
} meanings[] = {
    {"linear", "x", "(.., inputs)"},
    {"linear", "weight", "(outputs, inputs)"},
    {"linear conv conv_transpose", "bias", "(outputs,)"},

    {"layer_norm rms_norm", "x", "floats of any shape"},
    {"layer_norm rms_norm", "weight", "floats, in the shape of the normalised axes"},
    {"layer_norm", "bias", "in the same shape"},
    {"layer_norm rms_norm", "axis", "the normalised axes", "the last, as many as the weight has"},
    {"group_norm batch_norm", "x", "(batch, channels, ..)"},
    {"group_norm batch_norm", "weight", "(channels,)"},
    {"group_norm batch_norm", "bias", "(channels,)"},
    {"group_norm", "groups", "how many equal runs the channels make"},
    {"batch_norm", "mean", "(channels,)", "the batch's, as in training"},
    {"batch_norm", "var", "(channels,)", "the batch's, as in training"},
    {"rms_norm", "eps", "added to the mean square"},
    {"layer_norm group_norm batch_norm", "eps", "added to the variance"},

    {"attention", "q", "(.., heads, queries, width)"},
    {"attention", "k", "(.., key heads, keys, width), where the key heads divide the heads"},
    {"attention", "v", "(.., key heads, keys, value width)"},
    {"attention", "mask",
     "(.., heads, queries, keys) or broadcast: true for keys that count, or floats to add"},
    {"attention", "causal", "no query sees a later key, and the queries are the last of the keys"},
    {"attention", "scale", "a number that multiplies the scores", "1 / sqrt(width)"},

    {WINDOWS " resample", "x", "(batch, channels, length) or (batch, channels, height, width)"},
    {"conv", "weight", "(outputs, channels / groups, window..)"},
    {"conv_transpose", "weight", "(channels, outputs / groups, window..)"},
    {"conv conv_transpose", "groups", "how many separate convolutions the channels make"},
    {POOLS, "kernel_size", "the window's taps, for all spatial axes or for each"},
    {POOLS, "stride", "the step between windows, for all spatial axes or for each", "the kernel's size"},
    {WINDOWS, "stride", "the step between windows, for all spatial axes or for each", "1"},
    {"conv_transpose", "padding", "places cut off each end: for all axes, for each, or before and after each",
     "0"},
    {WINDOWS, "padding",
     "places at each end: for all axes, for each, or before and after each. "
     "'valid' is 0, and 'same' is dilation * (taps - 1) / 2",
     "0"},
    {"conv_transpose", "output_padding", "places added at the end of the result", "0"},
    {WINDOWS, "dilation", "the step between taps, for all spatial axes or for each", "1"},
    {POOLS, "ceil_mode", "the last window may reach beyond the padding"},
    {"avg_pool", "count_padding", "the divisor counts the padding"},

    {"resample", "size", "the new lengths, for all spatial axes or for each",
     "the old ones times the scale factor"},
    {"resample", "method", "how to interpolate"},
    {"resample", "align_corners", "the first and last elements keep their places, in linear and cubic"},
    {"resample", "antialias", "filter before shrinking, in linear and cubic"},
    {"resample", "scale_factor", "new length over old, for all spatial axes or for each", "that of the size"},

    {"cross_entropy", "logits", "floats, with the classes on one axis"},
    {"cross_entropy", "targets",
     "integer classes in the shape without that axis, or probabilities in the logits'"},
    {"cross_entropy", "weight", "(classes,)"},
    {"cross_entropy", "ignore_index", "a target that does not count"},
    {"cross_entropy", "label_smoothing", "the share of each target that is spread over all classes"},
    {"cross_entropy", "reduction", "what is made of the rows' losses"},
    {"cross_entropy", "axis", "that of the classes, which is 1 in PyTorch", "the last"},

    {"rolling", "window", "how many places each result takes in"},
    {"rolling", "reduction", "what is made of each window"},
    {"rolling", "center", "a result lies in the middle of its window, and not at its end"},
    {"rolling", "min_count", "a window with fewer elements gives NaN", "the window"},
    {"rolling", "halo", "elements at the start and end of the axis that are read but get no result", "0"},
    {"rolling", "axis", "the one that the window slides along, which must be named above rank 1"},
};

static bool has_word(const char *words, const char *word) {
    const size_t length = strlen(word);
    for (const char *at = words; *at; at += strcspn(at, " "), at += strspn(at, " "))
        if (strcspn(at, " ") == length && memcmp(at, word, length) == 0)
            return true;
    return false;
}

input_help help_of_input(const axf_operation *row, const char *name) {
    input_help help = {""};
    const char *usual = NULL, *choices = NULL;
    for (const axf_input *input = row->inputs; input < row->inputs + row->input_count; input++)
        if (strcmp(input->name, name) == 0) {
            usual = input->usual;
            choices = input->choices;
        }
    for (const struct meaning *each = meanings; each < meanings + sizeof meanings / sizeof *meanings; each++)
        if (strcmp(each->input, name) == 0 && has_word(each->layers, row->name)) {
            usual = each->usual ? each->usual : usual;
            snprintf(help.text, sizeof help.text, "%s%s%s%s%s", each->text, choices ? ": " : "",
                     choices ? choices : "", usual ? "; default: " : "", usual ? usual : "");
            break;
        }
    return help;
}
