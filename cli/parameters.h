/* How an operation's inputs are typed. Arrays come by position. Any other input, and an array that has a usual value,
 * is an option with the input's name: pad_width is --pad-width. A flag by itself is true. */
#ifndef AXFOLD_CLI_PARAMETERS_H
#define AXFOLD_CLI_PARAMETERS_H

#include "steps.h"

#include <axfold/operations.h>

enum { MOST_INPUTS = 8, MOST_INTEGERS = 2 * AXF_MAX_RANK };

typedef struct integer_list {
    int64_t items[MOST_INTEGERS];
    int64_t count;
} integer_list;

/* What was typed for one input. */
typedef struct parameter {
    bool is_given;
    operand_text array;
    integer_list integers;
    double numbers[AXF_MAX_RANK]; /* an array that was typed as a list */
    int64_t number_count;
    axf_argument value; /* of any other kind */
} parameter;

typedef struct parameter_name {
    char text[64];
} parameter_name;

bool is_array(const axf_input *input);
bool is_positional(const axf_input *input);

/* Whether it has an option of its own. A map has the common --map. */
bool is_named(const axf_input *input);

/* Such as X1 for an input that comes by position, or --pad-width. */
parameter_name name_of_parameter(const axf_input *input);

/* Its value as the help shows it, such as N; or NULL for a kind that cannot be typed. */
const char *parameter_form(const axf_input *input);

/* The parameter points into `text` afterwards. */
bool parse_parameter(const axf_input *input, const char *text, parameter *parsed, usage_error *error);

/* Values that the common options have too. `name` is for the error. */
bool parse_integers(const char *name, const char *text, int most, integer_list *list, usage_error *error);
bool parse_number(const char *name, const char *text, double *value, usage_error *error);
bool parse_dtype(const char *text, axf_dtype *dtype, usage_error *error);

#endif
