/* The steps of the map that a partial's pieces come with, less the values of their operands, which may differ. */
#ifndef AXFOLD_PARTIAL_CHAIN_H
#define AXFOLD_PARTIAL_CHAIN_H

#include "ops/call.h"

/* Where an operand comes from. The numbers are stored. */
enum {
    ORIGIN_NONE = 0,
    ORIGIN_CALLER = 1,
    ORIGIN_POSITION = 2,
    ORIGIN_AFTER = 3 /* plus a number of steps */
};

/* It is written to bytes as it stands (docs/partial-formats.md). */
typedef struct chain_step {
    uint16_t op;
    uint16_t formula_revision;
    uint16_t origins[2];
} chain_step;

/* All zeros is unknown, as it is before the first piece and for pieces that came in format 1. */
typedef struct chain {
    bool is_known;
    int32_t count;
    chain_step steps[AXF_MAX_MAP_STEPS];
} chain;

/* The map has passed term_add_map. */
chain chain_of(axf_map map);

/* The newest formula that a step uses, or 0. */
uint32_t chain_formula_revision(const chain *own);

/* Fails unless each step of a chain that was read from bytes is known, and has the operands that it takes. */
bool chain_check(call *self, const chain *own);

/* Fails, showing both, unless they agree. An unknown chain agrees with any. */
bool chain_check_same(call *self, const chain *own, const chain *other);

#endif
