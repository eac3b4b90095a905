/* The steps on the float type AXF_REAL. step.h includes this once for each. */

AXF_INLINE_ALWAYS AXF_REAL AXF_TYPED(axf_step)(axf_op op, AXF_REAL v, AXF_REAL a, AXF_REAL b) {
#define AXF_KIT(name) AXF_TYPED(axf_##name)
#define AXF_ON_FLOATS(X, constant, number, name, operands, traits, minor, revision, meaning, formula,        \
                      on_integers, derivatives)                                                              \
    case constant: return formula;
    switch (op) {
        AXF_STEP_TABLE(AXF_ON_FLOATS, ) /* NOLINT(bugprone-branch-clone) */
    default: return v;
    }
#undef AXF_ON_FLOATS
#undef AXF_KIT
}

#undef AXF_REAL
#undef AXF_TYPED
#undef AXF_LIBM
