#include "sort.h"

#include "prefetch.h"

/* Far enough for rows that each lie in a page of their own. */
enum { ROWS_AHEAD = 24 };

#define WORD_BITS 32
#include "sort.inc"
#undef WORD_BITS
#define WORD_BITS 64
#include "sort.inc"
