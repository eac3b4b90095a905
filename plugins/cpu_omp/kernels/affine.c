#include "affine.h"
#include "prefetch.h"

#define FLOATS_ONLY
#define TEMPLATE "affine.inc"
#include "each_type.h"
