/* What a device's arithmetic really does. abilities.c holds the results to the host's. */
#include <axfold/kit/language.h>

#define PROBE(type, inputs, results)                                                                         \
    do {                                                                                                     \
        const type a = inputs[3 * at], b = inputs[3 * at + 1], c = inputs[3 * at + 2];                       \
        global type *own = results + 6 * at;                                                                 \
        own[0] = a + c;                                                                                      \
        own[1] = (type)whole[at];                                                                            \
        own[2] = a * b + c;                                                                                  \
        own[3] = fma(a, b, c);                                                                               \
        own[4] = a / b;                                                                                      \
        own[5] = sqrt(fabs(a));                                                                              \
    } while (false)

kernel void run(global long *whole, int count) {
    const int at = get_global_id(0);
    global float *floats = (global float *)(whole + 10 * count);
    PROBE(float, floats, (floats + 3 * count));
#if AXF_HAS_FLOAT64
    global double *doubles = (global double *)(whole + count);
    PROBE(double, doubles, (doubles + 3 * count));
#endif
}
