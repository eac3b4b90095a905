/* The cases of the layers. A row does not say how its shapes depend on each other, so layers.c does. */
#ifndef CONFORMANCE_LAYERS_H
#define CONFORMANCE_LAYERS_H

#include "cases/draft.h"

#include <axfold/operations.h>

/* Whether layers.c knows it. */
bool is_known_layer(const axf_operation *row);

bool is_layer_call(const test_case *test);

/* Whether it is a call whose other inputs are in the case's `parameters`, as a layer's are. */
bool has_parameters(const test_case *test);

/* Whether a layer's input is one of the case's `parameters`, and no operand. */
bool is_parameter(const axf_input *input);

/* Draws the shape, the operands but `out`, the parameters and the axes. */
void draw_layer(draft *self, int64_t dtype, int64_t data);

/* Whether layer_operand_shape can be asked. The runtime judges the rest. */
bool layer_is_valid(const test_case *test, text *why);

list layer_operand_shape(const test_case *test, int64_t operand);

/* The bound of an operand's values if they are class numbers, or else 0. */
int64_t layer_class_count(const test_case *test, int64_t operand);

/* The argument for one of the parameters. It may point into the case. */
axf_argument layer_argument(const test_case *test, int32_t input);

#endif
