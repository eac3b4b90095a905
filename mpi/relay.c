#include "relay.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

int team_rank(const team *members, int64_t member) {
    if (member < 0 || member >= members->size)
        return MPI_PROC_NULL;
    int rank = members->first;
    for (int at = members->count - 1; at >= 0; member /= members->lengths[at--])
        rank += (int)(member % members->lengths[at]) * members->strides[at];
    return rank;
}

bool relay_check(relay *self, axf_status status) {
    if (self->status == AXF_OK)
        self->status = status;
    return self->status == AXF_OK;
}

bool relay_begin(relay *self, MPI_Comm ranks, axf_device *device) {
    *self = (relay){.ranks = MPI_COMM_NULL, .device = device};
    self->known_to_all = !relay_check(self, check_ranks(ranks, &self->rank, &self->size)) ||
                         !relay_check(self, from_mpi(MPI_Comm_dup(ranks, &self->ranks)));
    return !self->known_to_all;
}

bool relay_agree(relay *self) {
    if (!self->known_to_all)
        self->status = axf_mpi_agree(self->status, self->ranks);
    self->known_to_all = self->status != AXF_OK;
    return !self->known_to_all;
}

axf_status relay_end(relay *self) {
    relay_agree(self);
    if (self->ranks != MPI_COMM_NULL)
        MPI_Comm_free(&self->ranks);
    return self->status;
}

/* ---- One hop ------------------------------------------------------------------------------------------- */

/* A small value travels in the first message. A larger one waits until its receiver has said that it has room. */
typedef struct opening {
    uint64_t size; /* 0 for NULL */
    char bytes[4088];
} opening;

static void swap(relay *self, const void *sent, size_t sent_size, int to, void *received, size_t room,
                 int from) {
    int code = MPI_Sendrecv(sent, (int)sent_size, MPI_BYTE, to, 0, received, (int)room, MPI_BYTE, from, 0,
                            self->ranks, MPI_STATUS_IGNORE);
    if (self->status == AXF_OK)
        relay_check(self, from_mpi(code));
}

static bool is_large(const opening *first) {
    return first->size > sizeof first->bytes;
}

/* NULL after a failure. */
static char *room_for(relay *self, opening *first) {
    if (self->status != AXF_OK || first->size == 0)
        return NULL;
    char *bytes = is_large(first) ? malloc(first->size) : first->bytes;
    if (!bytes)
        relay_check(self, refuse(AXF_ERROR_MEMORY, "out of memory for %zu bytes", (size_t)first->size));
    return bytes;
}

/* MPI counts in an int. */
static void swap_large(relay *self, const char *sent, size_t sent_size, int to, char *received,
                       size_t received_size, int from) {
    const size_t most = (size_t)1 << 30;
    for (size_t done = 0; done < sent_size || done < received_size; done += most) {
        size_t out = done < sent_size ? sent_size - done : 0;
        size_t in = done < received_size ? received_size - done : 0;
        swap(self, out ? sent + done : NULL, out < most ? out : most, out ? to : MPI_PROC_NULL,
             in ? received + done : NULL, in < most ? in : most, in ? from : MPI_PROC_NULL);
    }
}

/* Sends `value` to one rank, and returns what another sent. Either may be MPI_PROC_NULL. */
static void *exchange(relay *self, const cargo *kind, const void *value, int to, int from) {
    opening out = {.size = value && to != MPI_PROC_NULL ? kind->size(value) : 0};
    opening in = {0};
    char *sent = room_for(self, &out);
    if (!sent || !relay_check(self, kind->write(value, sent, out.size)))
        out.size = 0;
    swap(self, &out, offsetof(opening, bytes) + (is_large(&out) ? 0 : out.size), to, &in, sizeof in, from);

    char *received = room_for(self, &in);
    char has_room = received && is_large(&in) ? 1 : 0;
    char is_wanted = 0;
    if (is_large(&in) || is_large(&out))
        swap(self, &has_room, 1, is_large(&in) ? from : MPI_PROC_NULL, &is_wanted, 1,
             is_large(&out) ? to : MPI_PROC_NULL);
    swap_large(self, sent, is_wanted ? out.size : 0, to, received, has_room ? in.size : 0, from);

    void *made = NULL;
    if (received && self->status == AXF_OK &&
        !relay_check(self, kind->read(self->device, received, in.size, &made))) {
        kind->release(made);
        made = NULL;
    }
    if (sent != out.bytes)
        free(sent);
    if (received != in.bytes)
        free(received);
    return made;
}

static void replace(const cargo *kind, void **value, void *fresh) {
    kind->release(*value);
    *value = fresh;
}

static void merge(relay *self, const cargo *kind, void **value, const void *other) {
    if (!*value || !other || self->status != AXF_OK || !relay_check(self, kind->merge(kind, value, other)))
        replace(kind, value, NULL);
}

/* ---- Trees --------------------------------------------------------------------------------------------- */

/* How far away its parent in the binomial tree is. All its children are nearer. */
static int64_t reach(const team *members) {
    int64_t distance = 1;
    while (distance < members->size && !(members->member & distance))
        distance *= 2;
    return distance;
}

void relay_reduce(relay *self, const team *members, const cargo *kind, void **value) {
    int64_t own = members->member;
    for (int64_t distance = 1; distance < reach(members) && own + distance < members->size; distance *= 2) {
        void *later = exchange(self, kind, NULL, MPI_PROC_NULL, team_rank(members, own + distance));
        merge(self, kind, value, later);
        kind->release(later);
    }
    if (own > 0)
        replace(kind, value,
                exchange(self, kind, *value, team_rank(members, own - reach(members)), MPI_PROC_NULL));
}

void relay_broadcast(relay *self, const team *members, const cargo *kind, void **value) {
    int64_t own = members->member;
    if (own > 0)
        replace(kind, value,
                exchange(self, kind, NULL, MPI_PROC_NULL, team_rank(members, own - reach(members))));
    for (int64_t distance = reach(members) / 2; distance > 0; distance /= 2)
        exchange(self, kind, *value, team_rank(members, own + distance), MPI_PROC_NULL);
}

void relay_to_root(relay *self, int root, const cargo *kind, void **value) {
    team all = team_in_line(self->rank, self->rank, self->size, 1);
    if (root == AXF_MPI_ALL)
        relay_broadcast(self, &all, kind, value);
    else if (root != 0)
        replace(kind, value,
                exchange(self, kind, *value, self->rank == 0 ? root : MPI_PROC_NULL,
                         self->rank == root ? 0 : MPI_PROC_NULL));
}

/* Recursive doubling: after each round, `value` stands for twice as many members up to this one. */
void relay_prefix(relay *self, const team *members, const cargo *kind, void *value, void **before) {
    int64_t own = members->member;
    for (int64_t distance = 1; distance < members->size; distance *= 2) {
        void *earlier = exchange(self, kind, value, team_rank(members, own + distance),
                                 team_rank(members, own - distance));
        if (own >= distance)
            merge(self, kind, before, earlier);
        if (own >= distance && own + 2 * distance < members->size)
            merge(self, kind, &value, earlier);
        kind->release(earlier);
    }
    kind->release(value);
}
