/* Products too small to fill a vector. Each lane has a whole product of its own, and goes as scalar code would. */

INLINE VECTOR TYPED(chain_of_lanes)(const char *a, int64_t a_step, const char *b, int64_t b_step,
                                    int64_t depth) {
    VECTOR sum = {0};
    for (int64_t k = 0; k < depth; k++)
        sum = TYPED(multiply_add)(TYPED(load)(a + k * a_step), TYPED(load)(b + k * b_step), sum);
    return sum;
}

INLINE VECTOR TYPED(tree_of_lanes)(const char *a, int64_t a_step, const char *b, int64_t b_step,
                                   int64_t depth) {
    VECTOR levels[CHAIN_LEVELS + 1], *top = levels;
    for (int64_t k = 0;; k += 2) {
        VECTOR sum = TYPED(load)(a + k * a_step) * TYPED(load)(b + k * b_step);
        if (k + 1 < depth)
            sum += TYPED(load)(a + (k + 1) * a_step) * TYPED(load)(b + (k + 1) * b_step);
        for (int carries = carries_of(k / 2, k + 2 >= depth); carries > 0; carries--)
            sum += *--top;
        if (k + 2 >= depth)
            return sum;
        *top++ = sum;
    }
}

INLINE void TYPED(multiply_lanes_of_depth)(const struct lane_products *given, int64_t depth) {
    const struct lane_products call = *given;
    const int64_t pitch = call.vectors * VECTOR_BYTES;
    const int64_t a_step = call.a_depth_step * pitch, b_step = call.b_depth_step * pitch;
    char *sums = call.sums;
    for (int64_t row = 0; row < call.rows; row++)
        for (int64_t column = 0; column < call.columns; column++) {
            const char *a = call.a + row * call.a_row_step * pitch,
                       *b = call.b + column * call.b_column_step * pitch;
            for (int64_t at = 0; at < pitch; at += VECTOR_BYTES, sums += VECTOR_BYTES)
                TYPED(store)
            (sums, call.is_fused ? TYPED(chain_of_lanes)(a + at, a_step, b + at, b_step, depth)
                                 : TYPED(tree_of_lanes)(a + at, a_step, b + at, b_step, depth));
        }
}

static void TYPED(multiply_lanes)(const struct lane_products *call) {
    switch (call->depth) {
    case 2: TYPED(multiply_lanes_of_depth)(call, 2); break;
    case 3: TYPED(multiply_lanes_of_depth)(call, 3); break;
    case 4: TYPED(multiply_lanes_of_depth)(call, 4); break;
    default: TYPED(multiply_lanes_of_depth)(call, call->depth); break;
    }
}
