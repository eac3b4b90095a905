/* Random arguments that fit a layer. Its row does not say how their shapes depend on each other, so each has a
 * function in layer_call.c. */
#ifndef AXFOLD_TESTS_LAYER_CALL_H
#define AXFOLD_TESTS_LAYER_CALL_H

#include <axfold/operations.h>

enum { MOST_LAYER_INPUTS = 8, MOST_LAYER_RANK = 4 };

typedef struct layer_call {
    /* The caller sets these. `floats` makes each float input, of which the first is the row's first. */
    const axf_operation *row;
    uint64_t state;
    axf_device *device;
    int64_t longest; /* of an axis, roughly */
    axf_tensor *(*floats)(void *context, axf_ints shape);
    void *context;

    axf_argument arguments[MOST_LAYER_INPUTS];
    axf_ints axes; /* for the options */
    int64_t sizes[MOST_LAYER_INPUTS][MOST_LAYER_RANK];
    int64_t axis;
} layer_call;

void layer_call_draw(layer_call *self);

#endif
