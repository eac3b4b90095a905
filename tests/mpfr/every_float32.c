/* Every float32 argument of each function of one argument, on the default device. The reference is the float64 function,
 * which test_elementary.c holds to MPFR.
 *
 *     test_every_float32 [STEP]...
 *
 * It prints the largest error of each, and takes ten seconds or more for one. */
#include "bounds.h"

#include <axfold/kit/bits.h>
#include <axfold/kit/traits.h>

#include <stdio.h>
#include <stdlib.h>

enum { PIECE = 1 << 13 };

typedef struct worst {
    double error;
    float argument;
} worst;

static double last_place_of(double wanted) {
    const double power = axf_from_bits_f64(axf_bits_f64(wanted) & AXF_INFINITY_F64);
    return (power > 0x1p-126 ? power : 0x1p-126) * 0x1p-23;
}

/* NaN, an infinity and a sign must be the very ones. */
static double error_of(axf_op op, float x, float got, double wanted) {
    if (is_beside_a_zero(op, x, wanted))
        return isnan(got) ? INFINITY : fabs(got - wanted) / last_place_of(SIZE_BESIDE_A_ZERO);
    if (isnan(wanted) || isnan(got))
        return isnan(wanted) && isnan(got) ? 0 : INFINITY;
    if (isinf((float)wanted) || isinf(got))
        return got == (float)wanted ? 0 : INFINITY;
    return !signbit(got) == !signbit(wanted) ? fabs(got - wanted) / last_place_of(wanted) : INFINITY;
}

/* Far from 1, whole pieces have the nearest float, and need no closer look. */
static bool all_are_nearest(const float *got, const double *wanted) {
    uint32_t differ = 0;
    for (int at = 0; at < PIECE; at++)
        differ |= axf_bits_f32(got[at]) ^ axf_bits_f32((float)wanted[at]);
    return !differ;
}

static _Noreturn void give_up(void) {
    fprintf(stderr, "%s\n", axf_last_error());
    exit(EXIT_FAILURE);
}

static void run(axf_op op, axf_tensor *x, axf_tensor *out) {
    axf_scope *scope = axf_scope_begin();
    if (axf_status_of(axf_apply(x, AXF_MAP(AXF_STEP(op)), AXF_WITH(.dtype = axf_dtype_of(out), .out = out))))
        give_up();
    axf_scope_end(scope);
}

static worst worst_of(axf_op op) {
    axf_scope *scope = axf_scope_begin();
    axf_tensor *arguments = axf_empty(NULL, AXF_FLOAT32, AXF_SHAPE(PIECE));
    axf_tensor *narrow = axf_empty(NULL, AXF_FLOAT32, AXF_SHAPE(PIECE));
    axf_tensor *wide = axf_empty(NULL, AXF_FLOAT64, AXF_SHAPE(PIECE));
    float *x = axf_data_of(arguments);
    const float *got = axf_data_of(narrow);
    const double *wanted = axf_data_of(wide);
    if (!x || !got || !wanted)
        give_up();
    worst found = {0, 0};
    for (uint64_t first = 0; first >> 32 == 0 && found.error < INFINITY; first += PIECE) {
        for (uint32_t at = 0; at < PIECE; at++)
            x[at] = axf_from_bits_f32((uint32_t)first + at);
        run(op, arguments, narrow);
        run(op, arguments, wide);
        if (all_are_nearest(got, wanted))
            continue;
        for (int at = 0; at < PIECE; at++) {
            const double error = error_of(op, x[at], got[at], wanted[at]);
            if (error > found.error &&
                !(is_the_exception(op, AXF_FLOAT32, x[at]) && error <= ERROR_OF_THE_EXCEPTION))
                found = (worst){error, x[at]};
        }
    }
    axf_scope_end(scope);
    return found;
}

int main(int count, char **words) {
    int checked = 0, failed = 0;
    for (axf_op op = 1; op < AXF_OP_END; op++) {
        const axf_step_traits *step = axf_traits_of_step(op);
        bool is_chosen = count == 1;
        for (int at = 1; at < count; at++)
            is_chosen |= strcmp(words[at], step->name) == 0;
        if (!is_chosen || step->operands > 0 || !(step->traits & AXF_LONG_FORMULA))
            continue;
        const worst found = worst_of(op);
        const bool is_within = found.error <= error_bound(op, AXF_FLOAT32);
        printf("%-15s %.4f ULP at %a%s\n", step->name, found.error, (double)found.argument,
               is_within ? "" : ", which is too much");
        fflush(stdout);
        checked++;
        failed += !is_within;
    }
    if (checked < count - 1)
        fprintf(stderr, "not every word names an elementary function of one argument\n");
    return failed || checked < count - 1 ? EXIT_FAILURE : EXIT_SUCCESS;
}
