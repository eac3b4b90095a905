/* Values of any size that are merged from rank to rank, in a logarithmic number of rounds.
 *
 * A rank that fails goes on taking part, and passes on NULL, as do those that get NULL. So none waits for ever, and the
 * agreement after these functions tells all of them why. */
#ifndef AXFOLD_MPI_RELAY_H
#define AXFOLD_MPI_RELAY_H

#include "agreement.h"

/* How one type of value travels. */
typedef struct cargo {
    size_t (*size)(const void *value);
    axf_status (*write)(const void *value, void *bytes, size_t size);
    axf_status (*read)(axf_device *device, const void *bytes, size_t size, void **value);
    /* `other` comes from other members; in relay_reduce, from later ones. */
    axf_status (*merge)(const struct cargo *kind, void **value, const void *other);
    void (*release)(void *value);
    int64_t axis; /* along which tensors are joined */
} cargo;

extern const cargo partial_cargo;

/* Tensors in no scope, which are added, or joined along an axis. */
extern const cargo sum_cargo;
cargo joined_cargo(int64_t axis);

/* Ranks that lie in a grid, and are numbered row-major as its members. A team of one has no dimensions. */
typedef struct team {
    int size;
    int member; /* this rank */
    int first;  /* the rank of member 0 */
    int count;
    int lengths[AXF_MAX_RANK];
    int strides[AXF_MAX_RANK];
} team;

/* That of one dimension, in which this rank has the number `member`. */
static inline team team_in_line(int rank, int member, int size, int stride) {
    return (team){size, member, rank - member * stride, 1, {size}, {stride}};
}

/* MPI_PROC_NULL for a number that is no member's. */
int team_rank(const team *members, int64_t member);

typedef struct relay {
    MPI_Comm ranks; /* a copy of the caller's, so that no message meets one of theirs */
    int rank;
    int size;
    axf_device *device;
    axf_status status; /* this rank's first failure */
    bool known_to_all; /* every rank has that failure, so none takes part in anything more */
} relay;

/* Collective, for ranks that have agreed to go on. */
bool relay_begin(relay *self, MPI_Comm ranks, axf_device *device);

/* Collective. Returns every rank's status. */
axf_status relay_end(relay *self);

/* Both return whether there is no failure: on this rank, and after a collective agreement, on any. */
bool relay_check(relay *self, axf_status status);
bool relay_agree(relay *self);

/* Member 0 gets the merge of every member's `*value`, and the others NULL. */
void relay_reduce(relay *self, const team *members, const cargo *kind, void **value);

/* The other members get the value of member 0. */
void relay_broadcast(relay *self, const team *members, const cargo *kind, void **value);

/* The value of rank 0 moves to the root, or goes to all. */
void relay_to_root(relay *self, int root, const cargo *kind, void **value);

/* Merges the values of all earlier members into `*before`, in any order. It releases `value`. */
void relay_prefix(relay *self, const team *members, const cargo *kind, void *value, void **before);

#endif
