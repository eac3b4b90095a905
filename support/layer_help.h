/* What the arguments of the layers and of rolling mean, for the command's --help and Python's help(). */
#ifndef SUPPORT_LAYER_HELP_H
#define SUPPORT_LAYER_HELP_H

#include <axfold/operations.h>

typedef struct input_help {
    char text[256];
} input_help;

/* One line on an input, or on "axis", that ends with its default. It is empty for other rows and inputs. */
input_help help_of_input(const axf_operation *row, const char *name);

#endif
