#include "short_lines.h"

#include "prefetch.h"

/* The nodes of more bands are copied one by one. */
enum { MOST_SHUFFLED_BANDS = 8 };

/* Of the bands of a strip, and their last odd nodes. */
enum { HELD_VECTORS = 256 };

struct rows {
    const int64_t *offsets;
    int64_t length;
    int bands;
};

/* Up to a vector of lines. If they end a plane, the last one goes on at `successor`, or in zeros. That is mapped
 * memory all the same, as a load takes hundreds of cycles to leave out lanes that are not. */
struct column {
    const char *from, *later, *successor;
    int lanes;
    bool is_near, ends_plane, has_successor;
};

#define FLOATS_ONLY
#define TEMPLATE "short_lines.inc"
#include "each_type.h"
