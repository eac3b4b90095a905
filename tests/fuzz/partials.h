/* What the fuzz targets for the bytes of partials share. */
#ifndef AXFOLD_TESTS_PARTIALS_H
#define AXFOLD_TESTS_PARTIALS_H

#include "fuzzing.h"

#include <axfold/partial.h>

#include <string.h>

#define HASH_START UINT64_C(0xcbf29ce484222325)

enum { FORMAT_AT = 8, REVISION_AT = 12, SIZE_AT = 16, DTYPE_AT = 36, RANK_AT = 112, HASH_BYTES = 8 };
enum { LEAST_SEALED_BYTES = SIZE_AT + 2 * HASH_BYTES };

static const axf_operation *pick_reduction(unsigned *seed) {
    const axf_operation *chosen = axf_operation_named("sum"), *row;
    unsigned seen = 0;
    for (int32_t at = 0; (row = axf_operation_at(at)); at++)
        if (row->reduction && pick(seed, ++seen) == 0)
            chosen = row;
    return chosen;
}

/* Sets the size and the hash, or nearly every input would be refused for those alone. */
static void seal(uint8_t *bytes, size_t size) {
    uint64_t hash = HASH_START;
    memcpy(bytes + SIZE_AT, &(uint64_t){size}, sizeof(uint64_t));
    for (size_t at = 0; at < size - HASH_BYTES; at++)
        hash = (hash ^ bytes[at]) * 0x100000001b3;
    memcpy(bytes + size - HASH_BYTES, &hash, sizeof hash);
}

/* A partial with no elements holds no states, so a few bytes may rightly stand for a large result. */
static bool has_small_result(const uint8_t *bytes) {
    int64_t rank = 0;
    double elements = 1;
    memcpy(&rank, bytes + RANK_AT, sizeof rank);
    for (int64_t axis = 1, length = 0; axis <= rank; axis++) {
        memcpy(&length, bytes + RANK_AT + axis * 8, sizeof length);
        elements *= length > 0 ? (double)length : 1;
    }
    return elements < 1e4;
}

#endif
