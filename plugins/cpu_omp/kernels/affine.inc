/* A row at a time, with its own operands in registers:
 *
 *     shift, scale   | v | v | v | rest |      the rest is loaded and stored under a mask
 *     shift, scale   | v | v | v | rest | */
#include "lanes.inc"

#include "combine.inc"

INLINE void TYPED(affine_vector)(const struct affine_step *form, const VECTOR *by_row,
                                 const char *const *by_column, const char *x, char *result, int64_t at,
                                 int lanes) {
    VECTOR v = TYPED(load_lanes)(x + at, lanes);
    UNROLLED
    for (int i = 0; i < AFFINE_STEPS; i++) {
        if (!form[i].op)
            continue;
        const VECTOR a = form[i].is_by_column ? TYPED(load_lanes)(by_column[i] + at, lanes) : by_row[i];
        v = form[i].op == AXF_SUB   ? v - a
            : form[i].op == AXF_MUL ? v * a
            : form[i].op == AXF_ADD ? v + a
                                    : a - v;
    }
    if (lanes == LANES)
        TYPED(store)(result + at, TYPED(canonical)(v));
    else
        TYPED(store_first)(result + at, TYPED(canonical)(v), lanes);
}

INLINE void TYPED(affine_rows)(const struct affine_step *form, const struct affine *given) {
    const struct affine call = *given;
    const int rest = (int)(call.columns & (LANES - 1));
    const int64_t end = (call.columns - rest) * (int64_t)sizeof(WORK);
    for (int64_t row = 0; row < call.rows; row++) {
        VECTOR by_row[AFFINE_STEPS];
        const char *by_column[AFFINE_STEPS];
        UNROLLED
        for (int i = 0; i < AFFINE_STEPS; i++) {
            by_column[i] = form[i].op ? call.operands[i].data + row * call.operands[i].pitch : NULL;
            by_row[i] = TYPED(splat)(form[i].op && !form[i].is_by_column ? *(const WORK *)by_column[i] : 0);
        }
        const char *x = call.x.data + row * call.x.pitch;
        char *result = (char *)call.result.data + row * call.result.pitch;
        for (int64_t at = 0; at < end; at += VECTOR_BYTES) {
            if (call.ahead)
                prefetch(x + at, call.ahead);
            TYPED(affine_vector)(form, by_row, by_column, x, result, at, LANES);
        }
        if (rest)
            TYPED(affine_vector)(form, by_row, by_column, x, result, end, rest);
    }
}

#define AFFINE_FUNCTION(name, ...)                                                                           \
    static void TYPED(run_##name)(const struct affine *call) {                                               \
        static const struct affine_step form[AFFINE_STEPS] = {__VA_ARGS__};                                  \
        TYPED(affine_rows)(form, call);                                                                      \
    }
AFFINE_FORM_TABLE(AFFINE_FUNCTION)
#undef AFFINE_FUNCTION

void IN_THIS_SET(TYPED(run_affine))(const struct affine *call) {
#define AFFINE_ENTRY(name, ...) TYPED(run_##name),
    static void (*const functions[])(const struct affine *) = {AFFINE_FORM_TABLE(AFFINE_ENTRY)};
#undef AFFINE_ENTRY
    functions[call->form](call);
}
