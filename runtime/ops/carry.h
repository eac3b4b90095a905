/* The tree of a sum or product over the elements so far, carried from one piece of the groups to the next.
 *
 * It is a binary counter: for each set bit of `count`, `levels` holds the root of a whole subtree of that many
 * elements. What follows joins them from the smallest to the largest, which is the order of the one tree. */
#ifndef AXFOLD_OPS_CARRY_H
#define AXFOLD_OPS_CARRY_H

#include "ops/call.h"

/* A group has fewer than 2^CARRY_LEVELS elements, so that exponents cannot overflow. */
enum { CARRY_LEVELS = 52 };

/* A product of floats is a significand and an exponent. For the rest, `exponent` is NULL. */
typedef struct subtree {
    axf_tensor *value;
    axf_tensor *exponent;
} subtree;

/* All zeros is empty. Its tensors have an element for each group, and are in no scope. */
typedef struct carry {
    int64_t count;
    subtree levels[CARRY_LEVELS];
} carry;

/* Adds the elements of a sum's job. */
void carry_add(call *self, carry *so_far, const job *sum);

/* Adds a whole subtree of `length` elements that a fold left as `states`. It is smaller than all before it. */
void carry_resume(call *self, carry *so_far, const job *fold, const axf_tensor *states, int64_t length);

/* Sets `total` to the sum of all that were added. */
void carry_total(call *self, const carry *so_far, const job *term, source total);

/* Runs a scan's job as the continuation of those before it, and adds its elements. */
void carry_scan(call *self, carry *so_far, const job *scan);

void carry_clear(carry *so_far);

#endif
