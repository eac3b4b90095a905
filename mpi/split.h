/* One rank's side of an operation on a tensor that is split among a grid of ranks. */
#ifndef AXFOLD_MPI_SPLIT_H
#define AXFOLD_MPI_SPLIT_H

#include "relay.h"

typedef struct split {
    /* The caller's, which all ranks must give alike. */
    const char *function;
    axf_reduction reduction;
    double number; /* the order of a norm */
    int64_t num_segments;
    int root;
    const axf_tensor *piece;
    bool is_scan;
    bool has_one_axis; /* which is 0 unless the options name it */

    axf_options options;
    uint64_t reduced;            /* a bit for each axis */
    uint64_t cut;                /* likewise, the split axes */
    team lines[AXF_MAX_RANK];    /* the ranks that differ from this one only along that axis */
    int64_t start[AXF_MAX_RANK]; /* of the piece, in `whole` */
    int64_t whole[AXF_MAX_RANK]; /* the shape that the ranks with the same groups make */
    relay hops;
} split;

/* Collective. Given this rank's status so far, it checks the arguments on all ranks and places the piece. Returns
 * whether all go on. */
bool split_begin(split *self, axf_status status, axf_ints split_axes, MPI_Comm ranks,
                 const axf_options *options);

/* Collective, after split_begin whatever it returned. Returns the result or every rank's error. */
axf_tensor *split_end(split *self, axf_tensor *result);

static inline bool gets_result(const split *self) {
    return self->root == AXF_MPI_ALL || self->root == self->hops.rank;
}

static inline axf_ints whole_shape(const split *self) {
    return (axf_ints){self->whole, axf_shape_of(self->piece).count};
}

/* The options by where they go: with each piece, or to a new partial; and all but `out` and `accumulate`. */
axf_options split_operands(const split *self);
axf_options split_settings(const split *self);
axf_options split_own_options(const split *self);

/* Frees the result of a call that was made only for its checks, and drops that function's name from a refusal. */
axf_status verdict_of(axf_tensor *result);

/* Takes a result out of its scope. Frees it, and returns NULL, if it is an error or traced. */
axf_tensor *split_take(split *self, axf_tensor *result);

/* Frees a result that is in no scope, or NULL, and returns it in `out` or in the caller's scope. */
axf_tensor *split_deliver(split *self, axf_tensor *result);

/* A reduction that takes pieces, whose values are the cargo. */
typedef struct reducer {
    const cargo *cargo;
    axf_status (*feed)(const split *self, void *partial, const void *data);
    int (*passes_left)(const void *partial);
    axf_status (*next_pass)(void *partial);
    axf_tensor *(*finish)(const void *partial, const axf_options *options);
} reducer;

/* Runs every pass on this rank's new partial, which it releases, and returns what the caller gets. */
axf_tensor *split_reduce(split *self, const reducer *how, void *partial, const void *data, bool keeps_axes);

/* Where no reduced axis is split, it joins the ranks' own results instead. */
axf_tensor *split_gather(split *self, axf_tensor *own, bool keeps_axes);

#endif
