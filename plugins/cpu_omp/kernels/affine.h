/* Programs that only shift and scale, as those of a norm or a standardisation do, compiled into loops of their own. Each
 * step is so little work that the interpreter's dispatch would take longer than all of them. */
#ifndef CPU_OMP_KERNELS_AFFINE_H
#define CPU_OMP_KERNELS_AFFINE_H

#include "kernels.h"

enum { AFFINE_STEPS = 6 };

/* A step, and whether its operand has an element for each column, or else one for the row. */
struct affine_step {
    axf_op op;
    bool is_by_column;
};

/* X(name, steps..). A program may leave out any step that is by row, which then gets a neutral operand. */
#define AFFINE_FORM_TABLE(X)                                                                                 \
    X(by_rows, {AXF_SUB}, {AXF_SUB}, {AXF_MUL}, {AXF_MUL}, {AXF_ADD})                                        \
    X(weighted, {AXF_SUB}, {AXF_SUB}, {AXF_MUL}, {AXF_MUL, true}, {AXF_ADD})                                 \
    X(weighted_and_biased, {AXF_SUB}, {AXF_SUB}, {AXF_MUL}, {AXF_MUL, true}, {AXF_ADD, true})                \
    X(residual, {AXF_SUB}, {AXF_SUB}, {AXF_MUL}, {AXF_ADD}, {AXF_RSUB, true}, {AXF_MUL})

/* All is in the lanes' dtype. The result may be exactly one of the others. */
struct affine {
    int form; /* its place in the table */
    int64_t rows, columns;
    struct plane x, operands[AFFINE_STEPS], result;
    int64_t ahead; /* the prefetch distance in x, or 0 */
};

#ifdef INSTRUCTION_SET
void IN_THIS_SET(run_affine_f32)(const struct affine *call);
void IN_THIS_SET(run_affine_f64)(const struct affine *call);
#endif

#endif
