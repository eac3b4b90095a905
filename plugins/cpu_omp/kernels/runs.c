#include "runs.h"

#include "prefetch.h"

/* The start of a vector in a line. */
struct cursor {
    const char *from; /* with a run's origin added, that is its address */
    const int64_t *origin;
    const struct run_loads *plan;
};

struct lead {
    bool is_wanted;
    int64_t runs, bytes;
};

#define NO_LEAD ((struct lead){0})

INLINE struct cursor cursor_at(const struct run_sums *sums, int64_t line_offset, const int64_t *origins,
                               int64_t place, int64_t bytes) {
    const uint32_t run = (uint32_t)sums->run;
    return (struct cursor){moved(sums->data, line_offset + place * bytes), origins + (uint32_t)place / run,
                           sums->plans + (uint32_t)place % run};
}

/* Reads only the `wanted` words, and moves on. */
INLINE vector_i32 next_vector(struct cursor *cursor, int loads, int lanes, uint32_t wanted,
                              struct lead lead) {
    vector_i32 value = {0};
    UNROLLED
    for (int i = 0; i < loads; i++) {
        const char *from = moved(cursor->from, cursor->origin[i]);
        if (lead.is_wanted && (i == 0 || loads > 2 || lanes < VECTOR_WORDS))
            prefetch(cursor->from, cursor->origin[i + lead.runs] + lead.bytes);
        const uint16_t *words = &cursor->plan->words[i];
        value = load_words_into(value, from,
                                wanted == UINT32_MAX ? load_word_set(words) : words_of_bits(*words & wanted));
    }
    *cursor = (struct cursor){moved(cursor->from, VECTOR_BYTES), cursor->origin + cursor->plan->passed,
                              cursor->plan + lanes};
    return value;
}

#define FLOATS_ONLY
#define TEMPLATE "runs.inc"
#include "each_type.h"
