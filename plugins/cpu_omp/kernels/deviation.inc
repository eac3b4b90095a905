/* The term of a variance: x less two shifts, and perhaps squared. */

#define DEVIATION TYPED(deviation)
typedef struct {
    VECTOR shifts[2];
    MASK squares;
} DEVIATION;

INLINE VECTOR TYPED(deviate)(const DEVIATION *how, VECTOR x) {
    x = x - how->shifts[0] - how->shifts[1];
    return x * TYPED(blend)(how->squares, x, TYPED(splat)(1));
}
