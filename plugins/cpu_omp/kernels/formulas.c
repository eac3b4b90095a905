#include "formulas.h"

/* A loop vectorises only with its whole formula inlined. */
#if defined(BUILD_QUICKLY)
#define FLATTENED __attribute__((unused))
#else
#define FLATTENED __attribute__((flatten, unused))
#endif

#define FLOATS_ONLY
#define TEMPLATE "formulas.inc"
#include "each_type.h"
