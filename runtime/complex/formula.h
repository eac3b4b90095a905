/* A complex function as a list of real steps on the parts of its inputs. evaluate.c runs it.
 *
 * A formula has no branches: it computes every case, and chooses. So it is steps that any plugin has, and its bits are
 * the same everywhere. */
#ifndef AXFOLD_COMPLEX_FORMULA_H
#define AXFOLD_COMPLEX_FORMULA_H

#include "ops/call.h"

/* A real value of a formula, by number. */
typedef int16_t value;
enum { ABSENT = 0 };

/* The imaginary part of a real number is ABSENT, and not zero, so that it makes no NaN of an infinity. */
typedef struct pair {
    value re, im;
} pair;

/* The longest is the whole power by 1 - 2^24. */
enum { MOST_VALUES = 400, MOST_INPUTS = 3 };

typedef struct vertex {
    axf_op op;       /* 0 for a number, or a part of an input */
    value inputs[3]; /* v, a and b */
    int8_t input;    /* counted from 1, or 0 */
    int8_t part;
    double number;
} vertex;

typedef struct formula {
    axf_dtype dtype;     /* complex: that of the inputs and the result */
    axf_dtype work_type; /* the dtype of a part, unless the formula widens it */
    source inputs[MOST_INPUTS];
    int input_count;
    pair result;
    value count;
    vertex vertices[MOST_VALUES];
} formula;

void formula_begin(formula *f, axf_dtype dtype);

/* A scalar is rounded to the formula's dtype, which must hold the elements of a tensor. */
pair formula_input(formula *f, source from);

value formula_number(formula *f, double number);
value formula_step(formula *f, axf_op op, const value inputs[3]);

/* All of its steps work in float64, and the result is rounded once. */
static inline void formula_widen(formula *f) {
    f->work_type = AXF_FLOAT64;
}

/* Writes the result to every element of `out`, as if the inputs were read first. A complex result needs a complex
 * `out`. */
void formula_evaluate(call *self, const formula *f, const axf_tensor *out);

/* The words of a formula, where `f` is that formula. */
#define K(number) formula_number(f, number)
#define DO(op, ...) formula_step(f, AXF_##op, (const value[3]){__VA_ARGS__})
#define IF(test, then, otherwise) DO(SELECT, test, then, otherwise)
#define UNLESS(usual, test, instead) DO(KEEP, usual, DO(LOGICAL_NOT, test), instead)
#define AND(x, y) DO(LOGICAL_AND, x, y)
#define OR(x, y) DO(LOGICAL_OR, x, y)
#define IS_ZERO(x) DO(EQ, x, K(0))
#define SIGN_OF(x) DO(COPYSIGN, K(1), x)

/* With +0 for an absent part. */
static inline pair as_complex(formula *f, pair z) {
    return (pair){z.re, z.im ? z.im : K(0)};
}

/* The formula of each row that has one, on the row's inputs. */
typedef pair row_formula(formula *f, const pair *in);
#define DECLARE_FORMULA(row, name) row_formula complex_##name;
COMPLEX_FORMULA_ROWS(DECLARE_FORMULA, )
#undef DECLARE_FORMULA

#endif
