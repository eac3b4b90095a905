/* Doubling in place, as a wavefront. Each wave loads a few more leaves, and takes every level as far as those allow, so
 * only about a window's worth of nodes is in use, and that stays in L1:
 *
 *     leaves    ················|wave|
 *     level 1   ···············|wave|
 *     level 2   ·············|wave|
 *     roots     ······|wave| */
#include "lanes.inc"

#include "combine.inc"

struct TYPED(moments) {
    VECTOR count, pivot, centre, squares;
};

INLINE struct TYPED(moments) TYPED(load_moments)(const char *from, int64_t plane) {
    return (struct TYPED(moments)){TYPED(load)(from), TYPED(load)(from + plane),
                                   TYPED(load)(from + 2 * plane), TYPED(load)(from + 3 * plane)};
}

INLINE void TYPED(store_moments)(char *to, int64_t plane, struct TYPED(moments) node) {
    TYPED(store)(to, node.count);
    TYPED(store)(to + plane, node.pivot);
    TYPED(store)(to + 2 * plane, node.centre);
    TYPED(store)(to + 3 * plane, node.squares);
}

INLINE struct TYPED(moments) TYPED(merge_moments)(struct TYPED(moments) a, struct TYPED(moments) b) {
    const VECTOR count = a.count + b.count, one = TYPED(splat)(1);
    const VECTOR pivot = TYPED(blend)(a.count == 0, b.pivot, a.pivot);
    const VECTOR gap = b.pivot - pivot + b.centre - a.centre;
    const VECTOR shift = b.count / TYPED(blend)(count == 0, one, count) * gap;
    return (struct TYPED(moments)){count, pivot, shift + a.centre,
                                   shift * a.count * gap + a.squares + b.squares};
}

static void TYPED(run_merging)(struct merging each, int64_t plane, int64_t first, int64_t end) {
    const int64_t bytes = sizeof(WORK);
    first = first > each.first ? first : each.first;
    end = end < each.end ? end : each.end;
    for (int64_t at = first * bytes; at < end * bytes; at += VECTOR_BYTES) {
        const struct TYPED(moments) a = TYPED(load_moments)(each.a + at, plane),
                                    b = TYPED(load_moments)(each.b + at + each.gap * bytes, plane);
        TYPED(store_moments)(each.to + at, plane, TYPED(merge_moments)(a, b));
    }
}

void IN_THIS_SET(TYPED(slide_moments))(const struct sliding_run *given) {
    enum { WAVE = VECTORS_IN_A_WAVE * LANES };
    const struct sliding_run run = *given;
    const int64_t bytes = sizeof(WORK), elements = run.count + (run.width - 1) * run.unit;
    const int64_t plane = moment_plane_bytes(elements, bytes);
    struct merging list[MOST_MERGINGS];
    const struct merging *const last = list_mergings(list, &run, LANES, run.room + MOMENT_PLANES / 2 * plane);
    const char *roots = (last > list ? last[-1].to : run.room) + 3 * plane;
    const int64_t lag = last > list ? last[-1].lag : 0, all = whole_vectors(run.count, LANES) + lag;
    for (int64_t first = 0; first < all; first += WAVE) {
        const int64_t end = first + WAVE < all ? first + WAVE : all;
        for (int64_t at = first; at < end; at += LANES) {
            const int lanes = TYPED(lanes_for)(elements - at < run.lanes ? elements - at : run.lanes);
            const VECTOR x = TYPED(load_lanes)(moved(run.x, at / LANES * run.pitch), lanes), zero = {0};
            const VECTOR pivot = TYPED(without_nan)(x, zero), same = pivot;
            const VECTOR count = TYPED(choose)(TYPED(is_nan)(x), zero, TYPED(splat)(1));
            TYPED(store_moments)
            (run.room + at * bytes, plane, (struct TYPED(moments)){count, pivot, zero, pivot - same});
        }
        for (const struct merging *each = list; each < last; each++)
            TYPED(run_merging)(*each, plane, first - each->lag, end - each->lag);
        for (int64_t at = first > lag ? first - lag : 0; at < end - lag; at += LANES) {
            const int lanes = TYPED(lanes_for)(run.count - at < run.lanes ? run.count - at : run.lanes);
            const VECTOR squares = TYPED(canonical)(TYPED(load)(roots + at * bytes));
            if (lanes == LANES)
                TYPED(store)(run.result + at / LANES * run.pitch, squares);
            else
                TYPED(store_first)(run.result + at / LANES * run.pitch, squares, lanes);
        }
    }
}
