#include "formulas.h"

#define FLOATS_ONLY
#define TEMPLATE "formulas.inc"
#include "each_type.h"
