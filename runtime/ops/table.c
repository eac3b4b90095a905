/* Turns the rows of table.h into data. */
#include "ops/table.h"

#include <axfold/segments.h>

/* EACH(f, a, b) is f(0, a), f(1, b). */
#define EACH(f, ...)                                                                                         \
    NINTH(__VA_ARGS__, EACH_8, EACH_7, EACH_6, EACH_5, EACH_4, EACH_3, EACH_2, EACH_1, )(f, __VA_ARGS__)
#define NINTH(a, b, c, d, e, g, h, i, ninth, ...) ninth
#define EACH_1(f, a) f(0, a)
#define EACH_2(f, a, b) EACH_1(f, a), f(1, b)
#define EACH_3(f, a, b, c) EACH_2(f, a, b), f(2, c)
#define EACH_4(f, a, b, c, d) EACH_3(f, a, b, c), f(3, d)
#define EACH_5(f, a, b, c, d, e) EACH_4(f, a, b, c, d), f(4, e)
#define EACH_6(f, a, b, c, d, e, g) EACH_5(f, a, b, c, d, e), f(5, g)
#define EACH_7(f, a, b, c, d, e, g, h) EACH_6(f, a, b, c, d, e, g), f(6, h)
#define EACH_8(f, a, b, c, d, e, g, h, i) EACH_7(f, a, b, c, d, e, g, h), f(7, i)

#define DESCRIBED(place, input) DESCRIBED_PARTS input
#define DESCRIBED_PARTS(...) DESCRIBED_FIELDS(__VA_ARGS__, NULL, NULL, )
#define DESCRIBED_FIELDS(kind, name, usual, choices, ...)                                                    \
    { #name, usual, AXF_INPUT_##kind, 0, choices }

/* The field of axf_argument is chosen by the kind, so the compiler checks each row against its function. */
#define GETTER(constant, number, name, field)                                                                \
    static inline __attribute__((unused)) __typeof__((axf_argument){0}.field)                                \
        read_##constant(const axf_argument *given) {                                                         \
        return given->field;                                                                                 \
    }
AXF_INPUT_TABLE(GETTER)
#define PASSED(place, input) GETTER_OF input(&arguments[place])
#define GETTER_OF(kind, ...) read_AXF_INPUT_##kind

#define DEFINE(name, inputs, ...)                                                                            \
    static const axf_input inputs_of_##name[] = {EACH(DESCRIBED, UNPACKED inputs)};                          \
    static axf_tensor *run_##name(const axf_argument *arguments, const axf_options *options) {               \
        (void)options;                                                                                       \
        return axf_##name(__VA_ARGS__);                                                                      \
    }
#define UNPACKED(...) __VA_ARGS__
#define DEFINE_CALL(name, standard, family, taken, result, gradient, help, ...)                              \
    DEFINE(name, (__VA_ARGS__), EACH(PASSED, __VA_ARGS__), options)
#define DEFINE_PLAIN(name, standard, family, result, gradient, help, ...)                                    \
    DEFINE(name, (__VA_ARGS__), EACH(PASSED, __VA_ARGS__))
#define DEFINE_UNARY(name, ...) DEFINE_CALL(name, , , , , , , (OPERAND, x))
#define DEFINE_BINARY(name, ...) DEFINE_CALL(name, , , , , , , (OPERAND, x1), (OPERAND, x2))
OPERATION_TABLE(DEFINE_CALL, DEFINE_PLAIN, DEFINE_UNARY, DEFINE_BINARY)

#define IS(kind) .family = AXF_FAMILY_##kind
#define REDUCES(number) IS(REDUCTION), .reduction = (number)
#define MAPS(op) IS(ELEMENTWISE), .step = (op)

/* The family comes last, as it may be several fields. */
#define ROW(own, standard, taken, dtype_rule, passes, gradient_rule, line, ...)                              \
    {{.size = sizeof(axf_operation),                                                                         \
      .name = #own,                                                                                          \
      .standard_name = (standard),                                                                           \
      .help = (line),                                                                                        \
      .inputs = inputs_of_##own,                                                                             \
      .input_count = sizeof inputs_of_##own / sizeof(axf_input),                                             \
      .options = (taken),                                                                                    \
      .result = AXF_RESULT_##dtype_rule,                                                                     \
      .has_gradient = (passes),                                                                              \
      .takes_complex = ROW_TAKES_COMPLEX(OPERATION_##own),                                                   \
      .run = run_##own,                                                                                      \
      __VA_ARGS__},                                                                                          \
     "axf_" #own,                                                                                            \
     (passes) ? (rule)(gradient_rule) : (rule)0,                                                             \
     (taken) | (ROW_TAKES_COMPLEX(OPERATION_##own) ? TAKES_COMPLEX : 0)},
#define HAS_RULE(function) true
#define HAS_NO_RULE false
#define HAS_INNER_RULES true
#define FUNCTION_OF_RULE(function) function
#define FUNCTION_OF_NO_RULE NULL
#define FUNCTION_OF_INNER_RULES NULL
#define CALL_ROW(name, standard, family, taken, result, gradient, help, ...)                                 \
    ROW(name, standard, taken, result, HAS_##gradient, FUNCTION_OF_##gradient, help, family)
#define PLAIN_ROW(name, standard, family, result, gradient, help, ...)                                       \
    ROW(name, standard, 0, result, HAS_##gradient, FUNCTION_OF_##gradient, help, family)
#define MAY_BE_FLOAT(result) ((result) != AXF_RESULT_BOOL && (result) != AXF_RESULT_INTEGER)
#define STEP_ROW(name, standard, op, taken, result, help)                                                    \
    ROW(name, standard, taken, result, MAY_BE_FLOAT(AXF_RESULT_##result), map_gradient, help, MAPS(op))
const operation operations[] = {OPERATION_TABLE(CALL_ROW, PLAIN_ROW, STEP_ROW, STEP_ROW)};

const axf_operation *axf_operation_at(int32_t number) {
    return number >= 0 && number < OPERATION_COUNT ? &operations[number].described : NULL;
}

const axf_operation *axf_operation_named(const char *name) {
    for (const operation *row = operations; name && row < operations + OPERATION_COUNT; row++)
        if (strcmp(row->described.name, name) == 0 || strcmp(row->described.standard_name, name) == 0)
            return &row->described;
    return NULL;
}
