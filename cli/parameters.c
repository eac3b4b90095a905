#include "parameters.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

bool is_array(const axf_input *input) {
    return input->kind == AXF_INPUT_TENSOR || input->kind == AXF_INPUT_TENSORS ||
           input->kind == AXF_INPUT_OPERAND || input->kind == AXF_INPUT_CONDITION ||
           input->kind == AXF_INPUT_INDICES;
}

bool is_positional(const axf_input *input) {
    return is_array(input) && !input->usual;
}

bool is_named(const axf_input *input) {
    return !is_positional(input) && input->kind != AXF_INPUT_MAP;
}

parameter_name name_of_parameter(const axf_input *input) {
    parameter_name name;
    snprintf(name.text, sizeof name.text, "%s%s", is_positional(input) ? "" : "--", input->name);
    for (char *letter = name.text; *letter; letter++)
        if (is_positional(input))
            *letter = (char)toupper((unsigned char)*letter);
        else if (*letter == '_')
            *letter = '-';
    return name;
}

static bool is_quantiles(const axf_input *input) {
    return input->kind == AXF_INPUT_OPERAND && strcmp(input->name, "q") == 0;
}

static bool takes_a_list_of_numbers(const axf_input *input) {
    return strcmp(input->name, "scale_factor") == 0 || is_quantiles(input);
}

const char *parameter_form(const axf_input *input) {
    switch (input->kind) {
    case AXF_INPUT_OPERAND: return takes_a_list_of_numbers(input) ? "N[,M...]" : "N|FILE";
    case AXF_INPUT_SHAPE:
    case AXF_INPUT_SIZES: return "N[,M...]";
    case AXF_INPUT_FLAG: return "[=true|false]";
    case AXF_INPUT_CHOICE: return "WORD";
    case AXF_INPUT_WIDTHS: return "B,A[,B,A...]";
    case AXF_INPUT_AXES: return "A[,B...]";
    case AXF_INPUT_INTEGER:
    case AXF_INPUT_NUMBER:
    case AXF_INPUT_SEED: return "N";
    case AXF_INPUT_DTYPE: return "T";
    case AXF_INPUT_STEP: return "STEP";
    case AXF_INPUT_MAP: return "STEPS";
    default: return is_array(input) ? "FILE" : NULL;
    }
}

bool parse_integers(const char *name, const char *text, int most, integer_list *list, usage_error *error) {
    list->count = 0;
    for (const char *rest = *text ? text : NULL; rest;) {
        const char *comma = strchr(rest, ',');
        char word[80];
        int length = snprintf(word, sizeof word, "%.*s", (int)strcspn(rest, ","), rest);
        if (list->count == most)
            return wrong_usage(error, "%s: more numbers than the limit of %d", name, most);
        if (length >= (int)sizeof word || !parse_signed(word, &list->items[list->count++]))
            return wrong_usage(error, "%s takes whole numbers with commas between them, not '%s'", name,
                               word);
        rest = comma ? comma + 1 : NULL;
    }
    return true;
}

bool parse_number(const char *name, const char *text, double *value, usage_error *error) {
    return (parse_real(text, value) && !isnan(*value)) ||
           wrong_usage(error, "%s takes a number, not '%s'", name, text);
}

/* False unless it is all numbers, with commas between them. */
static bool parse_reals(const char *text, parameter *parsed) {
    for (int64_t count = 0; count < AXF_MAX_RANK; text++) {
        char word[80];
        int length = snprintf(word, sizeof word, "%.*s", (int)strcspn(text, ","), text);
        if (length >= (int)sizeof word || !parse_real(word, &parsed->numbers[count++]))
            return false;
        text += length;
        if (!*text) {
            parsed->number_count = count;
            return true;
        }
    }
    return false;
}

bool parse_dtype(const char *text, axf_dtype *dtype, usage_error *error) {
#define DTYPE_NAME(constant, number, name, ...) [constant] = (name),
    static const char *const names[] = {AXF_DTYPE_TABLE(DTYPE_NAME) AXF_COMPLEX_TABLE(DTYPE_NAME)};
    *dtype = find_name(text, names, (int)(sizeof names / sizeof *names), "dtype", error);
    return *dtype >= 0;
}

/* The place of `text` among words that have a space between each two. */
static bool parse_word(const char *name, const char *text, const char *choices, int32_t *place,
                       usage_error *error) {
    enum { MOST_WORDS = 16 };
    char copy[256], kind[80], *rest = copy;
    const char *words[MOST_WORDS];
    int count = 0;
    snprintf(copy, sizeof copy, "%s", choices);
    while (rest && count < MOST_WORDS)
        words[count++] = strsep(&rest, " ");
    snprintf(kind, sizeof kind, "value of %s", name);
    return (*place = find_name(text, words, count, kind, error)) >= 0;
}

bool parse_parameter(const axf_input *input, const char *text, parameter *parsed, usage_error *error) {
    parameter_name name = name_of_parameter(input);
    axf_argument *value = &parsed->value;
    parsed->is_given = true;
    switch (input->kind) {
    case AXF_INPUT_SHAPE:
    case AXF_INPUT_SIZES:
    case AXF_INPUT_AXES: return parse_integers(name.text, text, AXF_MAX_RANK, &parsed->integers, error);
    case AXF_INPUT_WIDTHS: return parse_integers(name.text, text, MOST_INTEGERS, &parsed->integers, error);
    case AXF_INPUT_INTEGER:
        return parse_signed(text, &value->integer) ||
               wrong_usage(error, "%s takes a whole number, not '%s'", name.text, text);
    case AXF_INPUT_SEED:
        return parse_unsigned(text, &value->seed) ||
               wrong_usage(error, "%s takes a whole number, 0 or more, not '%s'", name.text, text);
    case AXF_INPUT_NUMBER: return parse_number(name.text, text, &value->number, error);
    case AXF_INPUT_DTYPE: return parse_dtype(text, &value->choice, error);
    case AXF_INPUT_FLAG: return parse_word(name.text, text, "false true", &value->choice, error);
    case AXF_INPUT_CHOICE: return parse_word(name.text, text, input->choices, &value->choice, error);
    case AXF_INPUT_STEP: return (value->choice = find_step(text, error)) >= 0;
    default:
        /* One quantile adds no axis to the result. */
        if (takes_a_list_of_numbers(input) && (!is_quantiles(input) || strchr(text, ',')) &&
            parse_reals(text, parsed))
            return true;
        if (input->kind != AXF_INPUT_OPERAND || !parse_scalar(text, &parsed->array))
            parsed->array = (operand_text){.kind = OPERAND_FILE, .path = text};
        return true;
    }
}
