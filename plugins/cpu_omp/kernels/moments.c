#include "moments.h"

/* to[j] = a[j] ⊕ b[j + gap], for the elements j from `first` to `end`. It stays `lag` elements behind the leaves. */
struct merging {
    char *to;
    const char *a, *b;
    int64_t gap, first, end, lag;
};

enum { MOST_MERGINGS = 128, VECTORS_IN_A_WAVE = 24 };

static int64_t whole_vectors(int64_t elements, int64_t lanes) {
    return (elements + lanes - 1) & -lanes;
}

/* Each set bit of the width puts its level in front of the tail, which starts as the level of the lowest. So the
 * levels move to the other planes there. Returns the end of the list, whose last merging gives the roots. */
static struct merging *list_mergings(struct merging *next, const struct sliding_run *run, int64_t lanes,
                                     char *other_planes) {
    char *level = run->room, *tail = NULL;
    int64_t level_lag = 0, tail_lag = 0;
    for (int64_t span = 1;; span *= 2) {
        const int64_t gap = span * run->unit, first = (run->width & -2 * span) * run->unit;
        if (run->width & span && tail) {
            tail_lag += whole_vectors(gap, lanes);
            tail_lag = tail_lag > level_lag ? tail_lag : level_lag;
            *next++ = (struct merging){tail, level, tail, gap, first & -lanes, first + run->count, tail_lag};
        } else if (run->width & span) {
            tail = level;
            tail_lag = level_lag;
        }
        if (span > run->width / 2)
            return next;
        char *to = level == tail ? other_planes : level;
        level_lag += whole_vectors(gap, lanes);
        *next++ = (struct merging){to, level, level, gap, 0, INT64_MAX, level_lag};
        level = to;
    }
}

#define FLOATS_ONLY
#define TEMPLATE "moments.inc"
#include "each_type.h"
