/* Elementwise formulas over the elements of a pass's node. A formula is a graph of steps, which becomes one term that
 * forks, so nothing is written to memory until a gradient is. What does not fit one term is cut into several. */
#ifndef AXFOLD_AUTODIFF_EXPRESSION_H
#define AXFOLD_AUTODIFF_EXPRESSION_H

#include "autodiff/pass.h"

/* A value of an expression, by number. FLAT is none: a gradient that is zero because nothing passes. */
typedef int16_t value;
enum { FLAT = 0 };

/* A step and its operands, with all its derivatives, make fewer than 40. */
enum { MOST_VALUES = 40 * AXF_MAX_TASK_STEPS };

typedef struct vertex {
    axf_op op;       /* 0 for a leaf */
    axf_dtype type;  /* that the step works in */
    value inputs[3]; /* v, a and b */
    source leaf;     /* or where the step's values were written, if they were */
} vertex;

typedef struct expression {
    pass *pass;
    axf_dtype type; /* of the steps that are added next */
    value count;
    vertex vertices[MOST_VALUES];
} expression;

void expression_begin(expression *e, pass *owner);

/* Equal leaves, and equal steps on equal inputs, are one value. */
value expression_leaf(expression *e, source leaf);
value expression_step(expression *e, axf_op op, const value inputs[3]);

/* Adds a job's term, and sets after[n] to its value after n steps. Returns the last. */
value expression_term(expression *e, const job *term, value after[AXF_MAX_TASK_STEPS + 1]);

/* The value of an operand in that term. */
value expression_operand(expression *e, const source *operand, const value *after);

/* The steps that are added next work in the type of what `operand` has gathered. Only the last formula on the way to a
 * tensor does. */
void expression_aim_at(expression *e, const source *operand);

/* Adds `root` to the gradient of `operand`, if that wants one, and goes back to the node's type. */
void expression_give(expression *e, const source *operand, value root);

/* The tree sum of `root` over what each of the node's groups includes. */
value expression_group_sum(expression *e, value root);

/* The words of a formula, where `e` is its expression. */
#define LOAD(from) expression_leaf(e, from)
#define N(number) expression_leaf(e, from_number(number))
#define OF(op, ...) expression_step(e, op, (const value[3]){__VA_ARGS__})
#define NEG(x) OF(AXF_NEG, x)
#define ADD(x, y) OF(AXF_ADD, x, y)
#define SUB(x, y) OF(AXF_SUB, x, y)
#define MUL(x, y) OF(AXF_MUL, x, y)
#define DIV(x, y) OF(AXF_DIV, x, y)
#define WHERE(test, x) OF(AXF_SELECT, test, x, N(0))
#define KEEP(x, test) OF(AXF_KEEP, x, test, N(0))
#define REPLACE(x, old, new) OF(AXF_REPLACE, x, old, new)

#endif
