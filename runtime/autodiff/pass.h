/* A backward pass, as the gradient rules see it. A rule runs once for its node, when the gradients of all the results
 * are complete. It may overwrite those that are not read-only, its temporaries end with it, and failures stick as in a call. */
#ifndef AXFOLD_AUTODIFF_PASS_H
#define AXFOLD_AUTODIFF_PASS_H

#include "autodiff/pending.h"
#include "ops/call.h"

typedef struct pass {
    call call;
    pending *waiting;
    node *node;       /* the one whose rule is running */
    pending *reached; /* its entry */
    source gradient;  /* with respect to its first result */
    source included;  /* bool, or none: where it is false, nothing gets a gradient */
} pass;

/* The gradient of any result. Where there are several, it is absent for one that the loss does not depend on. */
source pass_gradient(const pass *self, int64_t result);

/* One of the record's `inputs`, or of its `saved`, which fails if that has changed since. */
source pass_input(const pass *self, int64_t number);
source pass_saved(pass *self, int64_t number);

/* Gives a node its entry, with a first gradient or NULL, which the pass keeps. NULL after a failure. */
pending *pass_reach(pass *self, node *reached, axf_tensor *gradient);

/* Whether the operand wants a gradient and may have one. Fails if it was overwritten before the node used it. */
bool pass_may_give(pass *self, const source *operand);

/* Fails if a saved tensor that the job reads has changed. The next two check that, and then do as a call does. */
void pass_check_unchanged(pass *self, const job *work);
void pass_run(pass *self, const job *work);
source pass_compute(pass *self, job *work, axf_dtype dtype);

/* Begins a job over the node's elements: of `x`, or of the node's whole term. */
void pass_begin(const pass *self, job *work, source x);
void pass_begin_term(const pass *self, job *work);

static inline bool wants_gradient(const source *operand) {
    return operand->tensor && operand->tensor->trace;
}

/* The type in which values of `type` are added to the gradient of `operand`. */
axf_dtype pass_giving_type(const pass *self, const source *operand, axf_dtype type);

/* Adds the job's values to the gradient of `operand`, summed over the axes along which that was broadcast. */
void pass_give(pass *self, const source *operand, job *work);

/* Adds a new tensor of the operand's shape, which the pass may keep. */
void pass_give_tensor(pass *self, const source *operand, axf_tensor *gradient);

/* Adds a patch, or NULL after a failure, and sees to its end. */
void pass_give_patch(pass *self, const source *operand, patch *given);

/* Turns a node's patches into its gradient, if it has none yet. */
void pass_make_whole(pass *self, pending *reached);

/* For the rules of views, which alone meet patches: the node's as one, or NULL if its gradient is whole. Taking that
 * makes it the caller's. */
const patch *pass_merge_patches(pass *self);
patch *pass_take_patch(pass *self);

#endif
