/* Every row of the table of operations that takes tensors and gives real numbers, in one form, so that a test can say "for each". */
#ifndef AXFOLD_TESTS_OPERATIONS_H
#define AXFOLD_TESTS_OPERATIONS_H

#include <axfold/operations.h>

#include <stdbool.h>

/* How a test calls it. */
typedef enum family {
    REDUCTION,
    NORMALISATION, /* works on groups, and keeps the shape */
    SCAN,
    SCATTER,
    GATHER,
    MATMUL,
    ELEMENTWISE,
    OTHER, /* with no options, on tensors of one shape of rank 2 or more */
    LAYER, /* only through layer_call.h */
    BROADCAST,
    ACCUMULATE
} family;

enum {
    WITH_WEIGHTS = 1,
    WITH_CORRECTION = 2,
    WITH_TIES = 4,
    WITH_ACCUMULATE = 8, /* into floats */
    WITH_EXACT = 16,
    WITHOUT_GRADIENT = 32,
    WITH_MAP_INPUT = 64,
    FLAT_EVERYWHERE = 128 /* its gradient is 0 */
};

enum { MOST_OPERATIONS = 512, MOST_TENSORS = 4 };

/* A row comes once for each step or number that makes it work in another way. */
typedef struct operation {
    const char *name;
    const axf_operation *row;
    family family;
    int traits;
    int tensor_count;  /* how many of the `tensors` below it takes */
    axf_op op;         /* of a scatter or an accumulate */
    double ord;        /* of a norm */
    int32_t reduction; /* of segment_reduce, whose ids have rank 1 */
    int32_t rolls_by;  /* the reduction of rolling */
    int32_t choice;    /* of a sort's or a quantile's flag or method */
} operation;

extern operation operations[MOST_OPERATIONS];
extern size_t operation_count;

typedef struct operands {
    const axf_tensor *tensors[MOST_TENSORS];
    const axf_tensor *indices;
    int64_t length; /* of a scatter's result */
    axf_map map;
} operands;

/* Makes up the row's other inputs. Where it takes only integers, floats are turned into some. */
axf_tensor *operation_run(const operation *called, operands given, const axf_options *options);

/* Calls an operation of one tensor: a reduction, a normalisation, a scan, or a unary one. */
axf_tensor *operation_of(const operation *called, const axf_tensor *x, const axf_options *options);

/* Whether a step's derivatives are all 0, as its row says. */
bool step_is_flat(axf_op op);

/* Where an operation's random numbers start. It does not change when the table grows. */
uint64_t operation_seed(const operation *called, uint64_t seed);

#endif
