#include "term/motif.h"

#include "term/range.h"

#include <stdlib.h>

enum { WORDS = MAX_VECTOR_BYTES / 4 };

/* Each load starts at the first of the words that no earlier one has. Returns false if it takes too many. */
static bool plan_vector(struct motif_vector *vector, const int64_t *places, int words) {
    *vector = (struct motif_vector){0};
    for (uint32_t lacking = (1U << words) - 1; lacking; vector->loads++) {
        const int load = vector->loads;
        if (load == MOST_MOTIF_LOADS)
            return false;
        int64_t start = INT64_MAX;
        for (uint32_t bits = lacking; bits; bits &= bits - 1)
            start = min(start, places[__builtin_ctz(bits)]);
        vector->starts[load] = 4 * start;
        for (uint32_t bits = lacking; bits; bits &= bits - 1) {
            const int i = __builtin_ctz(bits);
            const int64_t word = places[i] - start;
            if (word >= WORDS)
                continue;
            vector->sources[i] = (int32_t)(load * WORDS + word);
            vector->wanted[load] |= 1U << word;
            lacking &= ~(1U << i);
        }
    }
    /* Loads go in pairs, and one that wants nothing should not touch a page of its own. */
    if (vector->loads % 2)
        vector->starts[vector->loads] = vector->starts[0];
    return true;
}

static bool plan_together(struct motif *motif, const int64_t *offsets, int64_t length, int64_t stride,
                          int64_t bytes, int64_t together) {
    const int64_t width = bytes / 4;
    motif->together = together;
    int64_t places[MOST_MOTIF_WORDS], count = 0, loads = 0;
    for (int64_t number = 0; number < motif->together; number++)
        for (int64_t i = 0; i < length; i++)
            for (int64_t word = 0; word < width; word++)
                places[count++] = (number * stride + offsets[i]) * width + word;
    motif->vector_count = (int)parts_in(count, WORDS);
    for (int i = 0; i < motif->vector_count; i++) {
        if (!plan_vector(&motif->vectors[i], places + i * WORDS, (int)min(WORDS, count - i * WORDS)))
            return false;
        loads += motif->vectors[i].loads;
    }
    return 3 * loads <= 2 * motif->together * length;
}

/* As many motifs as half a vector of memory holds. */
static bool plan_bytes(struct motif *motif, const int64_t *offsets, int64_t length, int64_t stride,
                       int64_t bytes) {
    enum { ROOM = MAX_VECTOR_BYTES / 2, FEWEST_TOGETHER = 3 };
    int64_t lowest = offsets[0], highest = offsets[0];
    for (int64_t i = 1; i < length; i++) {
        lowest = min(lowest, offsets[i]);
        highest = max(highest, offsets[i]);
    }
    const int64_t spare = ROOM / bytes - (highest - lowest + 1);
    motif->together = spare < 0 ? 0 : min(spare / llabs(stride) + 1, ROOM / (length * bytes));
    if (motif->together < FEWEST_TOGETHER)
        return false;
    motif->vector_count = 0;
    motif->bytes = (struct motif_bytes){.start = (lowest + min(0, (motif->together - 1) * stride)) * bytes};
    for (int64_t number = 0, count = 0; number < motif->together; number++)
        for (int64_t i = 0; i < length; i++)
            for (int64_t byte = 0; byte < bytes; byte++) {
                const int64_t source = (number * stride + offsets[i]) * bytes + byte - motif->bytes.start;
                motif->bytes.sources[count++] = (uint16_t)source;
                motif->bytes.wanted |= 1U << source;
            }
    return true;
}

/* Several vectors are fuller than one, but each takes a pass of its own. */
bool plan_motif(struct motif *motif, const int64_t *offsets, int64_t length, int64_t stride, int64_t bytes) {
    motif->from_step = stride * bytes;
    motif->to_step = length * bytes;
    if (bytes < 4)
        return plan_bytes(motif, offsets, length, stride, bytes);
    const int64_t words = length * bytes / 4;
    return (words <= WORDS && plan_together(motif, offsets, length, stride, bytes, WORDS / words)) ||
           plan_together(motif, offsets, length, stride, bytes, max(1, MOST_MOTIF_WORDS / 2 / words));
}
