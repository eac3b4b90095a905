/* The host thread's floating-point mode. Every thread that a plugin computes on needs the default one. */
#ifndef AXFOLD_KIT_FLOAT_MODE_H
#define AXFOLD_KIT_FLOAT_MODE_H

#include <stdint.h>

/* axf_float_mode_enter rounds to nearest, keeps subnormals and masks traps. axf_float_mode_leave puts back
 * the mode that it returned. Exception flags are not part of the mode. A compiler may move arithmetic on
 * registers across either call, but not a load or a store. */

#if defined(__x86_64__)

typedef uint32_t axf_float_mode;
#define AXF_MXCSR_DEFAULT 0x1f80U
#define AXF_MXCSR_FLAGS 0x3fU

static inline axf_float_mode axf_float_mode_enter(void) {
    axf_float_mode saved = 0;
    __asm__ __volatile__("stmxcsr %0" : "=m"(saved));
    if ((saved & ~AXF_MXCSR_FLAGS) != AXF_MXCSR_DEFAULT) {
        axf_float_mode wanted = AXF_MXCSR_DEFAULT;
        __asm__ __volatile__("ldmxcsr %0" : : "m"(wanted) : "memory");
    }
    return saved;
}

static inline void axf_float_mode_leave(axf_float_mode saved) {
    if ((saved & ~AXF_MXCSR_FLAGS) != AXF_MXCSR_DEFAULT)
        __asm__ __volatile__("ldmxcsr %0" : : "m"(saved) : "memory");
}

#elif defined(__aarch64__)

typedef uint64_t axf_float_mode;

static inline axf_float_mode axf_float_mode_enter(void) {
    axf_float_mode saved = 0;
    __asm__ __volatile__("mrs %0, fpcr" : "=r"(saved));
    if (saved != 0)
        __asm__ __volatile__("msr fpcr, xzr" : : : "memory");
    return saved;
}

static inline void axf_float_mode_leave(axf_float_mode saved) {
    if (saved != 0)
        __asm__ __volatile__("msr fpcr, %0" : : "r"(saved) : "memory");
}

#else

#include <fenv.h>

typedef fenv_t axf_float_mode;

static inline axf_float_mode axf_float_mode_enter(void) {
    axf_float_mode saved;
    (void)fegetenv(&saved);
    (void)fesetenv(FE_DFL_ENV);
    return saved;
}

static inline void axf_float_mode_leave(axf_float_mode saved) {
    (void)fesetenv(&saved);
}

#endif

#endif
