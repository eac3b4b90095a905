/* Comes first in a compiled kernel. Its constants reduce each function of the kit to a few instructions, but only once
 * that is inlined, and a compiler that weighs the function's whole size leaves it as a call. */
#include <axfold/kit/bits.h>

#undef AXF_INLINE
#define AXF_INLINE static inline __attribute__((always_inline))
