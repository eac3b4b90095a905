/* All that operations know of the tape: what to leave on it. */
#ifndef AXFOLD_AUTODIFF_RECORD_H
#define AXFOLD_AUTODIFF_RECORD_H

#include "plan/job.h"

struct pass;

/* Takes the gradients of a node's results to its inputs: see pass.h. NULL where no gradient can pass. */
typedef void (*rule)(struct pass *self);

/* The one rule with no row in the table of operations: that of a move to another device. */
void move_gradient(struct pass *self);

/* With a job, all that a rule can read. An operation of several jobs gives one that only frames it: its shape, groups
 * and working type, and any term. */
typedef struct record {
    rule rule;
    bool may_borrow; /* the rule takes a gradient that is read-only, so the caller's own needs no copy */
    axf_ties ties;
    double ord;
    source weights, value, shift, centre; /* rules.c says what each rule there takes them for */
    /* Tensors that may get a gradient. The tape keeps the values of `saved`, of which none may be `out`, and only the
     * shapes of `inputs`. NULL and scalars keep their numbers in the list, and are absent. */
    axf_tensors saved, inputs;
    axf_ints numbers;
    /* New handles, which are results 1, 2 and so on. Those that are floats go on the tape with the first. */
    axf_tensors later_results;
} record;

/* Saves the record, the job, and their tensors as they are now. `name` outlives the tape. `recorded` is for the
 * first result; the later ones are bound. */
axf_status record_make(const char *name, const record *made, const job *work, trace **recorded);

/* Gives a handle a new reference to `recorded`, or with NULL takes it off the tape. Its memory is as the recorded
 * operation left it. */
void record_bind(axf_tensor *result, trace *recorded);

/* After record_bind, for an `out` that is traced or whose storage has had a traced write. `result` is its alias. */
void record_note_out(axf_tensor *out, axf_tensor *result);

bool record_meets_traced_write(const axf_tensor *tensor);

/* Whether an untraced handle may hold a traced result that was written through another. What uses it goes on the
 * tape, only so that a backward pass fails there. */
static inline bool record_is_missed_by(const axf_tensor *tensor) {
    return !tensor->trace && tensor->storage &&
           atomic_load_explicit(&tensor->storage->traced_writes, memory_order_relaxed) !=
               tensor->traced_writes_seen &&
           record_meets_traced_write(tensor);
}

#endif
