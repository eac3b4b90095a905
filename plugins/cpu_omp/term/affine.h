/* Finds the programs that have a compiled loop in kernels/affine.h. */
#ifndef CPU_OMP_TERM_AFFINE_H
#define CPU_OMP_TERM_AFFINE_H

#include "kernels/kernels.h"

/* False, with nothing written, where the program needs the interpreter. */
bool run_if_affine(const struct program *program);

#endif
