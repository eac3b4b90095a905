#include "staggered.h"

#include "prefetch.h"

/* The state has each lane's delay, and for each level the last odd node and an even one that waits for its neighbour. */
enum { STATE_DELAYS, STATE_ODD, STATE_EVEN = STATE_ODD + SUBTREE_LEVELS };

enum prefetching { NOTHING, LATER_ROWS, ALONG_ROWS };

#define FLOATS_ONLY
#define TEMPLATE "staggered.inc"
#include "each_type.h"
