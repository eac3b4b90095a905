/* The table of operations, for programs that offer them all: bindings, command lines and test generators.
 *
 *     const axf_operation *norm = axf_operation_named("vector_norm");
 *     axf_tensor *result = norm->run((axf_argument[]){{.tensor = x}, {.number = 2}}, options);
 *
 * The rows live as long as the process. Later releases add rows anywhere, and fields and numbers at the end, so skip a
 * row whose family or inputs you do not know. */
#ifndef AXFOLD_OPERATIONS_H
#define AXFOLD_OPERATIONS_H

#include <axfold/axfold.h>

AXF_BEGIN_C

/* X(constant, number, name) */
#define AXF_FAMILY_TABLE(X)                                                                                  \
    X(AXF_FAMILY_REDUCTION, 1, "reduction")         /* one result for each group */                          \
    X(AXF_FAMILY_NORMALIZATION, 2, "normalization") /* x's shape, from a result for each group */            \
    X(AXF_FAMILY_SCAN, 3, "scan")                                                                            \
    X(AXF_FAMILY_INDEXING, 4, "indexing")                                                                    \
    X(AXF_FAMILY_PRODUCT, 5, "product")                                                                      \
    X(AXF_FAMILY_ELEMENTWISE, 6, "elementwise") /* its tensors broadcast together */                         \
    X(AXF_FAMILY_COPY, 7, "copy")                                                                            \
    X(AXF_FAMILY_VIEW, 8, "view") /* it shares its input's memory */                                         \
    X(AXF_FAMILY_CREATION, 9, "creation")                                                                    \
    X(AXF_FAMILY_LAYER, 10, "layer")   /* of a network: see layers.h */                                      \
    X(AXF_FAMILY_ORDER, 11, "order")   /* sorts and quantiles: see order.h */                                \
    X(AXF_FAMILY_WINDOW, 12, "window") /* that slides along an axis: see rolling.h */                        \
    X(AXF_FAMILY_ARRAY, 13,                                                                                  \
      "array") /* it picks, arranges or searches elements: see indexing.h and arrays.h */
enum { AXF_FAMILY_TABLE(AXF_ENUMERATOR) };

/* X(constant, number, name, field of axf_argument) */
#define AXF_INPUT_TABLE(X)                                                                                   \
    X(AXF_INPUT_TENSOR, 1, "tensor", tensor)                                                                 \
    X(AXF_INPUT_OPERAND, 2, "operand", tensor)     /* a tensor or an axf_scalar */                           \
    X(AXF_INPUT_CONDITION, 3, "condition", tensor) /* of bools */                                            \
    X(AXF_INPUT_INDICES, 4, "indices", tensor)                                                               \
    X(AXF_INPUT_TARGET, 5, "target", target) /* it is written in place */                                    \
    X(AXF_INPUT_TENSORS, 6, "tensors", tensors)                                                              \
    X(AXF_INPUT_SHAPE, 7, "shape", ints)                                                                     \
    X(AXF_INPUT_AXES, 8, "axes", ints)                                                                       \
    X(AXF_INPUT_WIDTHS, 9, "widths", ints) /* two counts for each axis */                                    \
    X(AXF_INPUT_INTEGER, 10, "integer", integer)                                                             \
    X(AXF_INPUT_NUMBER, 11, "number", number)                                                                \
    X(AXF_INPUT_SEED, 12, "seed", seed)                                                                      \
    X(AXF_INPUT_DTYPE, 13, "dtype", choice)                                                                  \
    X(AXF_INPUT_STEP, 14, "step", choice)                                                                    \
    X(AXF_INPUT_MAP, 15, "map", map)                                                                         \
    X(AXF_INPUT_DEVICE, 16, "device", device)                                                                \
    X(AXF_INPUT_FUNCTION, 17, "function", function)                                                          \
    X(AXF_INPUT_CONTEXT, 18, "context", context) /* of that function */                                      \
    X(AXF_INPUT_FLAG, 19, "flag", choice)        /* 0 or 1 */                                                \
    X(AXF_INPUT_SIZES, 20, "sizes", ints)        /* one for each spatial axis, or one for all */             \
    X(AXF_INPUT_CHOICE, 21, "choice", choice)    /* the place of a word in `choices`, from 0 */
enum { AXF_INPUT_TABLE(AXF_ENUMERATOR) };

/* The fields of axf_options, as bits. X(constant, bit, name) */
#define AXF_OPTION_TABLE(X)                                                                                  \
    X(AXF_OPTION_DTYPE, 1 << 0, "dtype")                                                                     \
    X(AXF_OPTION_AXES, 1 << 1, "axes")                                                                       \
    X(AXF_OPTION_OUT, 1 << 2, "out")                                                                         \
    X(AXF_OPTION_WHERE, 1 << 3, "where")                                                                     \
    X(AXF_OPTION_WEIGHTS, 1 << 4, "weights")                                                                 \
    X(AXF_OPTION_MAP, 1 << 5, "map")                                                                         \
    X(AXF_OPTION_CORRECTION, 1 << 6, "correction")                                                           \
    X(AXF_OPTION_ORDER, 1 << 7, "order")                                                                     \
    X(AXF_OPTION_EXACT, 1 << 8, "exact order") /* that value of `order` too */                               \
    X(AXF_OPTION_TIES, 1 << 9, "ties")                                                                       \
    X(AXF_OPTION_KEEPDIMS, 1 << 10, "keepdims")                                                              \
    X(AXF_OPTION_ACCUMULATE, 1 << 11, "accumulate")                                                          \
    X(AXF_OPTION_SKIP_NAN, 1 << 12, "skip_nan")                                                              \
    X(AXF_OPTION_LAST_INDEX, 1 << 13, "last_index")                                                          \
    X(AXF_OPTION_EXCLUSIVE, 1 << 14, "exclusive")                                                            \
    X(AXF_OPTION_REVERSE, 1 << 15, "reverse")                                                                \
    X(AXF_OPTION_FUSED, 1 << 16, "fused order") /* that value of `order` too */
enum { AXF_OPTION_TABLE(AXF_ENUMERATOR) };

/* The result's dtype where no option says otherwise. X(constant, number, name) */
#define AXF_RESULT_TABLE(X)                                                                                  \
    X(AXF_RESULT_SAME, 1, "same")         /* that of the first input */                                      \
    X(AXF_RESULT_PROMOTED, 2, "promoted") /* the promotion of its tensors and operands */                    \
    X(AXF_RESULT_WIDENED, 3, "widened")   /* likewise, but int64 or uint64 for integers and bools */         \
    X(AXF_RESULT_FLOAT, 4, "float")       /* likewise, but float64 for those */                              \
    X(AXF_RESULT_NARROWEST_FLOAT, 5,                                                                         \
      "narrowest float") /* likewise, but the narrowest float that holds those */                            \
    X(AXF_RESULT_BOOL, 6, "bool")                                                                            \
    X(AXF_RESULT_INT64, 7, "int64")                                                                          \
    X(AXF_RESULT_GIVEN, 8, "given")     /* by an input */                                                    \
    X(AXF_RESULT_INTEGER, 9, "integer") /* the promotion, which must be an integer or bool */                \
    X(AXF_RESULT_COMPLEX, 10,                                                                                \
      "complex") /* complex64 where the promotion is a float of up to 32 bits, else complex128 */
enum { AXF_RESULT_TABLE(AXF_ENUMERATOR) };

typedef union axf_argument {
    const axf_tensor *tensor;
    axf_tensor *target;
    axf_tensors tensors;
    axf_ints ints;
    int64_t integer;
    double number;
    uint64_t seed;
    int32_t choice;
    axf_map map;
    axf_device *device;
    axf_fold_function function;
    void *context;
} axf_argument;

typedef struct axf_input {
    const char *name;
    const char
        *usual;   /* the value that a binding may supply, such as "2" or "add"; "none" for NULL; or NULL */
    int32_t kind; /* AXF_INPUT_... */
    int32_t reserved;
    const char *choices; /* of a choice: its words, with a space between each two */
} axf_input;

typedef struct axf_operation {
    uint32_t size;
    int32_t family;
    const char *name;          /* of its function, after axf_ */
    const char *standard_name; /* in the Python Array API standard, or `name` where that has none */
    const char *help;          /* one line */
    const axf_input *inputs;   /* the function's parameters before its options */
    int32_t input_count;
    uint32_t options; /* AXF_OPTION_... */
    int32_t result;   /* AXF_RESULT_... */
    int32_t has_gradient;
    axf_op step;       /* where it is one step of a map on its first input, else 0 */
    int32_t reduction; /* its axf_reduction where it has partial results, else 0 */
    /* Calls the function, with an argument for each input. Where `options` is 0 it has none, and ignores them. */
    axf_tensor *(*run)(const axf_argument *arguments, const axf_options *options);
    /* Whether it takes complex dtypes. The result is then complex where `result` says a number, but real for abs, real,
     * imag, var, std and vector_norm. */
    int32_t takes_complex;
    int32_t reserved;
} axf_operation;

/* Row 0, 1 and so on; NULL past the last. */
AXF_API const axf_operation *axf_operation_at(int32_t number);

/* By either name, or NULL. */
AXF_API const axf_operation *axf_operation_named(const char *name);

static_assert(sizeof(axf_argument) == 16, "axf_argument changed its size");
AXF_PIN(axf_input, kind, 16);
AXF_PIN(axf_operation, inputs, 32);
AXF_PIN(axf_operation, run, 64);
AXF_PIN(axf_operation, takes_complex, 72);

AXF_END_C

#endif
