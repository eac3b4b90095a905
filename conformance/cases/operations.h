/* The library's table of operations, and how a case supplies each kind of input. */
#ifndef CONFORMANCE_OPERATIONS_H
#define CONFORMANCE_OPERATIONS_H

#include "cases/case.h"

#include <axfold/operations.h>

enum { MOST_OPERATIONS = 1024 };

/* The operation of a call or gradient case. */
const axf_operation *operation_of(const test_case *test);

/* The `name` of an operation's cases. Fails, with the reason, if there is no such operation or it has none. */
bool read_operation(const char *word, int64_t *name, text *why);

/* The operations that have cases, numbered from 0. These two are for one thread. */
int64_t tested_count(void);
int64_t tested_name(int64_t number);

/* Of segment_reduce. Its y is the weights, its ord is left out, and the extent is the number of segments. */
enum { SEGMENTS_REDUCTION = 3 };
bool reduces_segments(const axf_operation *row);

/* The row that says which options and dtypes the case may have: for segments, that of their reduction. */
const axf_operation *rules_of(const test_case *test);

bool has_input(const axf_operation *row, int32_t kind);

/* Whether it takes a map, as an option or as an input. */
bool takes_map(const axf_operation *row);

/* Whether `y` is its weights. */
bool takes_weights(const axf_operation *row);

/* The operand of a case that is this input, or the first of its list; -1 where it is no tensor. */
int64_t operand_of_input(const axf_operation *row, int32_t input);

/* Whether this input is the number that `halves` gives. Other numbers have their usual value, or the extent. */
bool is_given_in_halves(const axf_operation *row, int32_t input);

#endif
