/* The options of the command line, and the rows of the library's table of operations that it offers. */
#ifndef AXFOLD_CLI_OPERATIONS_H
#define AXFOLD_CLI_OPERATIONS_H

#include <axfold/operations.h>
#include <axfold/partial.h>

#include <stdbool.h>

/* X(constant, the library's option or 0, name, short name, value or NULL, help) */
#define OPTION_TABLE(X)                                                                                      \
    X(OPTION_AXIS, AXF_OPTION_AXES, "--axis", NULL, "A[,B...]",                                              \
      "the axes, negative from the end (a reduction takes all; '' is none)")                                 \
    X(OPTION_KEEPDIMS, AXF_OPTION_KEEPDIMS, "--keepdims", NULL, NULL,                                        \
      "keep the reduced axes, with length 1")                                                                \
    X(OPTION_DTYPE, AXF_OPTION_DTYPE, "--dtype", NULL, "T", "the result's dtype, such as float64")           \
    X(OPTION_ORDER, AXF_OPTION_ORDER, "--order", NULL, "O",                                                  \
      "how floats are added: tree (default), exact or any")                                                  \
    X(OPTION_SKIP_NAN, AXF_OPTION_SKIP_NAN, "--skip-nan", NULL, NULL, "leave out the elements that are NaN") \
    X(OPTION_WHERE, AXF_OPTION_WHERE, "--where", NULL, "FILE",                                               \
      "leave out the elements where these bools are false")                                                  \
    X(OPTION_WEIGHTS, AXF_OPTION_WEIGHTS, "--weights", NULL, "FILE", "weigh the elements")                   \
    X(OPTION_MAP, AXF_OPTION_MAP, "--map", NULL, "STEPS",                                                    \
      "first apply steps to each element, such as sub:2.5,abs")                                              \
    X(OPTION_ACCUMULATE, AXF_OPTION_ACCUMULATE, "--accumulate", NULL, "FILE",                                \
      "combine the result with an earlier one")                                                              \
    X(OPTION_CORRECTION, AXF_OPTION_CORRECTION, "--correction", NULL, "N",                                   \
      "take N from the count (default: 0)")                                                                  \
    X(OPTION_LAST_INDEX, AXF_OPTION_LAST_INDEX, "--last-index", NULL, NULL,                                  \
      "give the last of tied elements")                                                                      \
    X(OPTION_EXCLUSIVE, AXF_OPTION_EXCLUSIVE, "--exclusive", NULL, NULL,                                     \
      "leave each element out of its own result")                                                            \
    X(OPTION_REVERSE, AXF_OPTION_REVERSE, "--reverse", NULL, NULL, "scan from the end")                      \
    X(OPTION_DEVICE, 0, "--device", NULL, "D", "a name from 'axfold devices', or the path of a plugin")      \
    X(OPTION_PIECE, 0, "--piece", NULL, "N", "read a larger array N elements at a time (default: 8388608)")  \
    X(OPTION_OUTPUT, 0, "--output", "-o", "OUT.npy", "save the result and print nothing")                    \
    X(OPTION_JSON, 0, "--json", NULL, NULL, "print JSON")

#define OPTION_CONSTANT(constant, ...) constant,
typedef enum option_id { OPTION_TABLE(OPTION_CONSTANT) OPTION_COUNT } option_id;

typedef struct option_spelling {
    uint32_t bit;
    const char *name, *short_name, *value, *help;
} option_spelling;

static_assert(OPTION_COUNT <= 32, "each option is a bit of an unsigned");

extern const option_spelling option_spellings[OPTION_COUNT];

typedef struct operation {
    const char *name;
    const char *alias; /* or NULL */
    const char *summary;
    unsigned options;         /* a bit for each option_id that it takes */
    const axf_operation *row; /* NULL for `devices` and `list` */
    axf_reduction reduction;  /* 0 where there are no partial results */
    axf_sweep_kind sweep;     /* 0 where there is none */
} operation;

enum { MOST_OPERATIONS = 511 };

/* Each operation that takes an array first, and whose other inputs can be typed too. Then a row with no name. */
const operation *operations(void);

/* Commands with options, like the operations, but with no row. */
extern const operation devices_command, list_command;

static inline bool takes_option(const operation *command, option_id option) {
    return command->options >> option & 1;
}

static inline bool is_reduction(const operation *command) {
    return command->row->family == AXF_FAMILY_REDUCTION;
}

static inline bool is_elementwise(const operation *command) {
    return command->row->family == AXF_FAMILY_ELEMENTWISE;
}

#endif
