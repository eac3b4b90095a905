#include "arguments.h"

#include "layer_help.h"

#include <stdio.h>
#include <string.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

enum { DEFAULT_PIECE = 1 << 23 };

/* ---- Values -------------------------------------------------------------------------------------------- */

static bool parse_order(const char *text, command_request *request, usage_error *error) {
    static const char *const names[] = {[AXF_ORDER_TREE] = "tree",
                                        [AXF_ORDER_EXACT] = "exact",
                                        [AXF_ORDER_ANY] = "any",
                                        [AXF_ORDER_FUSED] = "fused"};
    request->order = find_name(text, names, COUNT_OF(names), "order", error);
    return request->order >= 0;
}

static bool parse_value(option_id option, char *text, command_request *request, usage_error *error) {
    const char *name = option_spellings[option].name;
    request->given[option] = text;
    switch (option) {
    case OPTION_AXIS: return parse_integers(name, text, AXF_MAX_RANK, &request->axes, error);
    case OPTION_DTYPE: return parse_dtype(text, &request->dtype, error);
    case OPTION_ORDER: return parse_order(text, request, error);
    case OPTION_CORRECTION: return parse_number(name, text, &request->correction, error);
    case OPTION_PIECE:
        return (parse_signed(text, &request->piece) && request->piece > 0) ||
               wrong_usage(error, "--piece takes a number of elements, 1 or more, not '%s'", text);
    case OPTION_MAP: return parse_steps(text, &request->map, error);
    default: return *text || wrong_usage(error, "the value of %s is empty", name);
    }
}

/* Where a layer's list is refused, its help says what to type: a padding of 'same' is a number here. */
static bool parse_named_input(int place, const char *text, command_request *request, usage_error *error) {
    const axf_operation *row = request->command->row;
    const axf_input *input = &row->inputs[place];
    if (parse_parameter(input, text, &request->inputs[place], error))
        return true;
    const size_t used = strlen(error->text);
    if (input->kind == AXF_INPUT_SIZES)
        snprintf(error->text + used, sizeof error->text - used, ": it is %s",
                 help_of_input(row, input->name).text);
    return false;
}

/* ---- Words --------------------------------------------------------------------------------------------- */

static const operation *find_command(const char *word, usage_error *error) {
    const char *names[2 + 2 * MOST_OPERATIONS] = {devices_command.name, list_command.name};
    int count = 2;
    for (const operation *row = operations(); row->name; row++) {
        names[count++] = row->name;
        names[count++] = row->alias;
    }
    int place = find_name(word, names, count, "operation", error);
    if (place < 0)
        return NULL;
    return place == 0 ? &devices_command : place == 1 ? &list_command : &operations()[place / 2 - 1];
}

static bool is_some_option(const char *word) {
    for (int option = 0; option < OPTION_COUNT; option++) {
        const option_spelling *spelling = &option_spellings[option];
        if (strcmp(word, spelling->name) == 0 ||
            (spelling->short_name && strcmp(word, spelling->short_name) == 0))
            return true;
    }
    for (const operation *command = operations(); command->name; command++)
        for (int32_t at = 0; at < command->row->input_count; at++)
            if (strcmp(word, name_of_parameter(&command->row->inputs[at]).text) == 0)
                return true;
    return false;
}

/* Returns the number of an input, MOST_INPUTS more than an option_id that the command takes, or -1. */
static int find_option(const char *word, const operation *command, usage_error *error) {
    parameter_name own[MOST_INPUTS];
    const char *names[MOST_INPUTS + OPTION_COUNT] = {0};
    for (int32_t at = 0; command->row && at < command->row->input_count; at++) {
        own[at] = name_of_parameter(&command->row->inputs[at]);
        names[at] = is_named(&command->row->inputs[at]) ? own[at].text : NULL;
    }
    for (int option = 0; option < OPTION_COUNT; option++) {
        option_spelling spelling = option_spellings[option];
        bool is_short = spelling.short_name && strcmp(word, spelling.short_name) == 0;
        if (takes_option(command, (option_id)option))
            names[MOST_INPUTS + option] = is_short ? word : spelling.name;
    }
    int place = find_name(word, names, COUNT_OF(names), "option", error);
    if (place < 0 && is_some_option(word)) {
        const char *nearest = nearest_name(word, names, COUNT_OF(names));
        wrong_usage(error, "%s does not apply to %s%s%s%s", word, command->name,
                    nearest ? "; did you mean '" : "", nearest ? nearest : "", nearest ? "'?" : "");
    }
    return place;
}

/* Takes the option at words[*at], with its value after an equals sign or in the next word. */
static bool parse_option(int count, char **words, int *at, command_request *request, usage_error *error) {
    char *value = words[*at];
    const char *name = strsep(&value, "=");
    int place = find_option(name, request->command, error), option = place - MOST_INPUTS;
    if (place < 0)
        return false;
    const axf_input *input = option < 0 ? &request->command->row->inputs[place] : NULL;
    if (option < 0 ? request->inputs[place].is_given : request->given[option] && option != OPTION_MAP)
        return wrong_usage(error, "%s is given twice", name);

    if (option < 0 && input->kind == AXF_INPUT_FLAG)
        return parse_parameter(input, value ? value : "true", &request->inputs[place], error);
    const char *wanted = option < 0 ? parameter_form(input) : option_spellings[option].value;
    if (option >= 0 && !wanted) {
        request->given[option] = "";
        return !value || wrong_usage(error, "%s takes no value, but has '%s'", name, value);
    }
    /* A negative number has one dash, so two mean that the value was left out. */
    if (!value && (*at + 1 == count || strncmp(words[*at + 1], "--", 2) == 0))
        return wrong_usage(error, "%s needs a value: %s %s", name, name, wanted);
    value = value ? value : words[++*at];
    return option < 0 ? parse_named_input(place, value, request, error)
                      : parse_value((option_id)option, value, request, error);
}

/* The input that the next word without a dash is for, or NULL. */
static const axf_input *next_positional(const command_request *request) {
    const axf_operation *row = request->command->row;
    for (int32_t at = 0; row && at < row->input_count; at++)
        if (is_positional(&row->inputs[at]) && !request->inputs[at].is_given)
            return &row->inputs[at];
    return NULL;
}

static bool is_option(const char *word, const command_request *request) {
    const axf_input *next = next_positional(request);
    return word[0] == '-' && word[1] != '\0' &&
           !(next && next->kind == AXF_INPUT_OPERAND && parse_scalar(word, &(operand_text){0}));
}

/* A list takes all such words, and gathers them over those that have been parsed. */
static bool parse_positional(char *word, command_request *request, usage_error *error) {
    const axf_input *input = next_positional(request);
    if (!input && (request->kind != REQUEST_LIST || request->list_length > 0))
        return wrong_usage(error, "unexpected argument '%s'", word);
    if (input && input->kind != AXF_INPUT_TENSORS)
        return parse_parameter(input, word, &request->inputs[input - request->command->row->inputs], error);
    request->list[request->list_length++] = word;
    return true;
}

static bool complete_inputs(command_request *request, usage_error *error) {
    const axf_operation *row = request->command->row;
    for (int32_t at = 0; row && at < row->input_count; at++) {
        const axf_input *input = &row->inputs[at];
        if (request->inputs[at].is_given || (input->kind == AXF_INPUT_TENSORS && request->list_length > 0) ||
            (input->kind == AXF_INPUT_MAP && request->given[OPTION_MAP]))
            continue;
        parameter_name name = name_of_parameter(input);
        if (is_positional(input))
            return wrong_usage(error, "name a .npy file%s for %s",
                               input->kind == AXF_INPUT_OPERAND ? " or a number" : "", name.text);
        if (!input->usual)
            return wrong_usage(error, "%s %s is missing", name.text, parameter_form(input));
        if (strcmp(input->usual, "none") != 0 &&
            !parse_parameter(input, input->usual, &request->inputs[at], error))
            return false;
    }
    return true;
}

static bool has_word(int count, char **words, const char *wanted) {
    for (int at = 0; at < count && strcmp(words[at], "--") != 0; at++)
        if (strcmp(words[at], wanted) == 0)
            return true;
    return false;
}

bool parse_arguments(int count, char **words, command_request *request, usage_error *error) {
    *request = (command_request){.kind = REQUEST_HELP, .list = words, .piece = DEFAULT_PIECE};
    if (count < 1)
        return wrong_usage(error, "name an operation and a file, as in: axfold sum x.npy --axis 0");
    if (words[0][0] != '-') {
        request->command = find_command(words[0], error);
        if (!request->command)
            return false;
    }
    if (has_word(count, words, "--help") || has_word(count, words, "-h"))
        return true;
    if (has_word(count, words, "--version")) {
        request->kind = REQUEST_VERSION;
        return true;
    }
    if (!request->command)
        return wrong_usage(error, "name the operation first, before '%s'", words[0]);

    request->kind = request->command == &devices_command ? REQUEST_DEVICES
                    : request->command == &list_command  ? REQUEST_LIST
                                                         : REQUEST_OPERATION;
    bool options_ended = false;
    for (int at = 1; at < count; at++) {
        if (!options_ended && strcmp(words[at], "--") == 0)
            options_ended = true;
        else if (!options_ended && is_option(words[at], request)
                     ? !parse_option(count, words, &at, request, error)
                     : !parse_positional(words[at], request, error))
            return false;
    }
    if (request->kind == REQUEST_LIST && request->list_length == 0)
        return wrong_usage(error, "name a safetensors file or a .npz");
    return complete_inputs(request, error);
}
