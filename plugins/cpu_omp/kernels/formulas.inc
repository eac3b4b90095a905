/* One function for each row of the table of steps that has a long formula. */

#define BLOCK (BAND_ROWS * LANES)

#define HAS_A_LOOP(op, traits) (IS_OUT_OF_LINE(op, traits) && (op) != AXF_RPOW)

/* Every lane takes the short reduction of an angle, which has no branch. */
#define WITHOUT_BRANCH(op, formula)                                                                          \
    ((op) == AXF_SIN   ? AXF_KIT(sin_near)(v)                                                                \
     : (op) == AXF_COS ? AXF_KIT(cos_near)(v)                                                                \
     : (op) == AXF_TAN ? AXF_KIT(tan_near)(v)                                                                \
                       : (formula))

/* Two vectors at a time, as each waits on its own long chain of instructions. */
#define LOOP(X, constant, number, name, operands, traits, minor, revision, meaning, formula, ...)            \
    __attribute__((flatten, unused)) static void TYPED(loop_##constant)(WORK *restrict values,               \
                                                                        const WORK *restrict others) {       \
        if (HAS_A_LOOP(constant, traits))                                                                    \
            _Pragma("omp simd") for (int i = 0; i < BLOCK / 2; i++) {                                        \
                WORK v = values[i], a = (operands) ? others[i] : 0, b = 0;                                   \
                const WORK first = WITHOUT_BRANCH(constant, formula);                                        \
                v = values[i + BLOCK / 2], a = (operands) ? others[i + BLOCK / 2] : 0;                       \
                values[i + BLOCK / 2] = WITHOUT_BRANCH(constant, formula);                                   \
                values[i] = first;                                                                           \
                (void)a, (void)b;                                                                            \
            }                                                                                                \
    }
AXF_STEP_TABLE(LOOP, )

/* The few angles that are too large for that are then done again, one by one. */
INLINE void TYPED(with_far_angles)(void (*loop)(WORK *restrict, const WORK *restrict), WORK (*whole)(WORK),
                                   WORK *values) {
    WORK angles[BLOCK];
    JOIN_BARE(JOIN_BARE(int, BITS), _t) some_are_far = 0;
#pragma omp simd reduction(| : some_are_far)
    for (int i = 0; i < BLOCK; i++)
        some_are_far |= AXF_KIT(is_far_angle)(values[i]);
    if (__builtin_expect(some_are_far != 0, 0))
        memcpy(angles, values, sizeof angles);
    loop(values, NULL);
    for (int i = 0; some_are_far && i < BLOCK; i++)
        if (AXF_KIT(is_far_angle)(angles[i]))
            values[i] = whole(angles[i]);
}

static void TYPED(sines)(WORK *restrict values, const WORK *restrict others) {
    (void)others;
    TYPED(with_far_angles)(TYPED(loop_AXF_SIN), AXF_KIT(sin), values);
}

static void TYPED(cosines)(WORK *restrict values, const WORK *restrict others) {
    (void)others;
    TYPED(with_far_angles)(TYPED(loop_AXF_COS), AXF_KIT(cos), values);
}

static void TYPED(tangents)(WORK *restrict values, const WORK *restrict others) {
    (void)others;
    TYPED(with_far_angles)(TYPED(loop_AXF_TAN), AXF_KIT(tan), values);
}

#define ENTRY(X, constant, number, name, operands, traits, ...)                                              \
    [constant] = (constant) == AXF_SIN          ? TYPED(sines)                                               \
                 : (constant) == AXF_COS        ? TYPED(cosines)                                             \
                 : (constant) == AXF_TAN        ? TYPED(tangents)                                            \
                 : HAS_A_LOOP(constant, traits) ? TYPED(loop_##constant)                                     \
                                                : NULL,
void (*const IN_THIS_SET(TYPED(long_formulas))[AXF_OP_END])(WORK *restrict,
                                                            const WORK *restrict) = {AXF_STEP_TABLE(ENTRY, )};

#undef ENTRY
#undef LOOP
#undef WITHOUT_BRANCH
#undef HAS_A_LOOP
#undef BLOCK
