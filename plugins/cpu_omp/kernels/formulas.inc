/* One function for each row of the table of steps that has a long formula. */

#define BLOCK (BAND_ROWS * LANES)
#define HAS_A_LOOP(op, traits) (IS_OUT_OF_LINE(op, traits) && (op) != AXF_RPOW)

/* Every lane takes the short reduction of an angle, which has no branch. */
#define WITHOUT_BRANCH(op, formula)                                                                          \
    ((op) == AXF_SIN   ? AXF_KIT(sin_near)(v)                                                                \
     : (op) == AXF_COS ? AXF_KIT(cos_near)(v)                                                                \
     : (op) == AXF_TAN ? AXF_KIT(tan_near)(v)                                                                \
                       : (formula))

/* Four vectors at a time, as each waits on its own long chain of instructions. */
#define LOOP(X, constant, number, name, operands, traits, minor, revision, meaning, formula, ...)            \
    INLINE WORK TYPED(element_##constant)(const WORK *values, const WORK *others, int64_t i) {               \
        const WORK v = values[i], a = (operands) ? others[i] : 0, b = 0;                                     \
        (void)a, (void)b;                                                                                    \
        return HAS_A_LOOP(constant, traits) ? AXF_KIT(canonical)(WITHOUT_BRANCH(constant, formula)) : v;     \
    }                                                                                                        \
    FLATTENED static void TYPED(loop_##constant)(WORK *restrict to, const WORK *v, const WORK *a,            \
                                                 int64_t count) {                                            \
        for (int64_t at = 0; at < count; at += 4 * LANES) {                                                  \
            _Pragma("omp simd") for (int i = 0; i < LANES; i++) {                                            \
                const WORK first = TYPED(element_##constant)(v, a, at + i);                                  \
                const WORK second = TYPED(element_##constant)(v, a, at + i + LANES);                         \
                const WORK third = TYPED(element_##constant)(v, a, at + i + 2 * LANES);                      \
                to[at + i + 3 * LANES] = TYPED(element_##constant)(v, a, at + i + 3 * LANES);                \
                to[at + i] = first;                                                                          \
                to[at + i + LANES] = second;                                                                 \
                to[at + i + 2 * LANES] = third;                                                              \
            }                                                                                                \
        }                                                                                                    \
    }
AXF_STEP_TABLE(LOOP, )

/* The few angles that are too large for that are then done again, one by one. */
INLINE void TYPED(with_far_angles)(TYPED(long_formula) * loop, WORK (*whole)(WORK), WORK *to, const WORK *v,
                                   int64_t count) {
    for (; count > 0; count -= BLOCK, to += BLOCK, v += BLOCK) {
        JOIN_BARE(JOIN_BARE(int, BITS), _t) some_are_far = 0;
#pragma omp simd reduction(| : some_are_far)
        for (int i = 0; i < BLOCK; i++)
            some_are_far |= AXF_KIT(is_far_angle)(v[i]);
        loop(to, v, NULL, BLOCK);
        for (int i = 0; some_are_far && i < BLOCK; i++)
            if (AXF_KIT(is_far_angle)(v[i]))
                to[i] = whole(v[i]);
    }
}

static void TYPED(sines)(WORK *restrict to, const WORK *v, const WORK *a, int64_t count) {
    (void)a;
    TYPED(with_far_angles)(TYPED(loop_AXF_SIN), AXF_KIT(sin), to, v, count);
}

static void TYPED(cosines)(WORK *restrict to, const WORK *v, const WORK *a, int64_t count) {
    (void)a;
    TYPED(with_far_angles)(TYPED(loop_AXF_COS), AXF_KIT(cos), to, v, count);
}

static void TYPED(tangents)(WORK *restrict to, const WORK *v, const WORK *a, int64_t count) {
    (void)a;
    TYPED(with_far_angles)(TYPED(loop_AXF_TAN), AXF_KIT(tan), to, v, count);
}

/* Where the long division of each remainder has one digit, it needs no loop. Its result is exact, and so the same. */
static void TYPED(remainders)(WORK *restrict to, const WORK *v, const WORK *a, int64_t count) {
#define LIBM(name) _Generic(*v, float : name##f, default : (name))
    const WORK digit = sizeof(WORK) == 4 ? (WORK)0x1p22 : (WORK)0x1p51;
    for (; count > 0; count -= BLOCK, to += BLOCK, v += BLOCK, a += BLOCK) {
        JOIN_BARE(JOIN_BARE(int, BITS), _t) some_are_long = 0;
#pragma omp simd reduction(| : some_are_long)
        for (int i = 0; i < BLOCK; i++) {
            const WORK size = LIBM(fabs)(v[i]), unit = LIBM(fabs)(a[i]);
            WORK rest = LIBM(fma)(-LIBM(floor)(size / unit), unit, size);
            rest += rest < 0 ? unit : 0;
            to[i] = LIBM(copysign)(((rest != 0) & ((v[i] < 0) != (a[i] < 0))) ? unit - rest : rest, a[i]);
            some_are_long |= !(size < unit * digit) | !(unit < (WORK)INFINITY);
        }
        if (some_are_long)
            TYPED(loop_AXF_REMAINDER)(to, v, a, BLOCK);
    }
#undef LIBM
}

#define ENTRY(X, constant, number, name, operands, traits, ...)                                              \
    [constant] = (constant) == AXF_SIN          ? TYPED(sines)                                               \
                 : (constant) == AXF_COS        ? TYPED(cosines)                                             \
                 : (constant) == AXF_TAN        ? TYPED(tangents)                                            \
                 : (constant) == AXF_REMAINDER  ? TYPED(remainders)                                          \
                 : (constant) == AXF_GELU       ? TYPED(GELU)                                                \
                 : HAS_A_LOOP(constant, traits) ? TYPED(loop_##constant)                                     \
                                                : NULL,
TYPED(long_formula) *const IN_THIS_SET(TYPED(long_formulas))[AXF_OP_END] = {AXF_STEP_TABLE(ENTRY, )};

#undef ENTRY
#undef LOOP
#undef WITHOUT_BRANCH
#undef HAS_A_LOOP
#undef BLOCK
