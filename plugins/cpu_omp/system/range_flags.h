/* Scaling by a power of two changes no rounding, so plain floats multiply to the tree's bits unless a node overflows or
 * underflows. Where cpu.has_exception_flags, these show whether one did. */
#ifndef CPU_OMP_SYSTEM_RANGE_FLAGS_H
#define CPU_OMP_SYSTEM_RANGE_FLAGS_H

#include <fenv.h>
#include <stdbool.h>

enum { OUT_OF_RANGE = FE_OVERFLOW | FE_UNDERFLOW };

struct range_watch {
    int were_raised;
    fexcept_t callers;
};

static inline void watch_range(struct range_watch *watch) {
    watch->were_raised = fetestexcept(OUT_OF_RANGE);
    if (watch->were_raised) {
        (void)fegetexceptflag(&watch->callers, watch->were_raised);
        (void)feclearexcept(watch->were_raised);
    }
}

/* Leaves the caller's flags as they were. */
static inline bool stayed_in_range(const struct range_watch *watch) {
    const int raised = fetestexcept(OUT_OF_RANGE);
    if (raised)
        (void)feclearexcept(raised);
    if (watch->were_raised)
        (void)fesetexceptflag(&watch->callers, watch->were_raised);
    return !raised;
}

#endif
