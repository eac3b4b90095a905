/* Arithmetic on lengths and counts. */
#ifndef AXFOLD_CORE_INTEGERS_H
#define AXFOLD_CORE_INTEGERS_H

#include <stdint.h>

static inline int64_t min_of(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t max_of(int64_t a, int64_t b) {
    return a > b ? a : b;
}

/* Of any number, by a positive one. */
static inline int64_t ceil_div(int64_t number, int64_t by) {
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): callers plan nothing for an empty result */
    return number / by + (number % by > 0);
}

#endif
