#include "prefetch.h"

/* Rows of a plane lie far apart, so each is prefetched this many rows before its turn. */
enum { ROWS_AHEAD = BAND_ROWS };

/* Where the pairs that start at an even row lie. */
enum pairing {
    IN_EVERY_LINE,
    IN_LINES_BY_TURNS, /* in the even lines, and one row on in the odd ones */
    BETWEEN_LINES      /* the last row of an even line, and the first of the next */
};

struct rows {
    const char *from[3];
    int64_t ahead[2]; /* or 0 */
    char *to[2];
};

INLINE int64_t offset_of_row(const struct halving *all, int64_t row) {
    return all->offsets ? all->offsets[row] : row * all->plane.pitch;
}

INLINE struct rows find_rows(enum pairing pairing, const struct halving *all, int64_t row) {
    struct rows rows = {{all->plane.data + offset_of_row(all, row),
                         all->plane.data + offset_of_row(all, pairing == BETWEEN_LINES ? 0 : row + 1)},
                        .to = {all->result + row / 2 * all->pitch}};
    if (pairing == IN_LINES_BY_TURNS) {
        rows.from[2] = all->plane.data + offset_of_row(all, row + 2);
        rows.to[1] = rows.to[0] + (all->length + 1) / 2 * all->pitch;
    }
    for (int i = 0; i < 2 && !all->is_cached; i++) {
        const int64_t later = row + i + ROWS_AHEAD;
        if (all->planes_ahead)
            rows.ahead[i] = all->planes_ahead * all->next;
        else if (row + i < all->length)
            rows.ahead[i] = (later < all->length ? offset_of_row(all, later)
                                                 : all->next + offset_of_row(all, later - all->length)) -
                            offset_of_row(all, row + i);
    }
    return rows;
}

#define FLOATS_ONLY
#define TEMPLATE "halving.inc"
#include "each_type.h"
