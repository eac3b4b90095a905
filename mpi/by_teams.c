/* The ranks that share groups are a team, and merge their partials. The teams' results are then joined along the kept
 * axes. So a rank holds states and findings of its own groups alone. */
#include "split.h"

/* Its members are in the order of the axes, whatever that of the grid, so that the first boxes to meet are those
 * whose subtrees do. */
static team team_of(const split *self) {
    team members = {.size = 1, .first = self->hops.rank};
    for (int axis = 0; axis < AXF_MAX_RANK; axis++) {
        const team *line = &self->lines[axis];
        if (!((self->cut & self->reduced) >> axis & 1))
            continue;
        members.size *= line->size;
        members.member = members.member * line->size + line->member;
        members.first -= line->member * line->strides[0];
        members.lengths[members.count] = line->size;
        members.strides[members.count++] = line->strides[0];
    }
    return members;
}

/* `own` is in no scope. Only the first member of each team has one. */
static axf_tensor *join_results(split *self, void *own, bool keeps_axes) {
    bool takes_part = team_of(self).member == 0;
    cargo kind = joined_cargo(0);
    for (int axis = 0; axis < AXF_MAX_RANK; axis++) {
        bool is_reduced = self->reduced >> axis & 1;
        if (takes_part && !is_reduced && self->cut >> axis & 1) {
            relay_reduce(&self->hops, &self->lines[axis], &kind, &own);
            takes_part = self->lines[axis].member == 0;
        }
        kind.axis += keeps_axes || !is_reduced;
    }
    relay_to_root(&self->hops, self->root, &kind, &own);
    return split_deliver(self, own);
}

static void refuse_accumulate(split *self) {
    if (self->hops.status == AXF_OK && gets_result(self) && self->options.accumulate)
        relay_check(&self->hops,
                    refuse(AXF_ERROR_ARGUMENT, "it takes no accumulate where a split axis is kept"));
}

axf_tensor *split_gather(split *self, axf_tensor *own, bool keeps_axes) {
    own = split_take(self, own);
    refuse_accumulate(self);
    return join_results(self, own, keeps_axes);
}

/* Only a team's first member can tell whether its groups need another pass. A needless one changes no bit. */
static bool all_are_done(relay *hops, const reducer *how, const void *merged) {
    int done = !merged || how->passes_left(merged) == 0;
    return !relay_check(hops,
                        from_mpi(MPI_Allreduce(MPI_IN_PLACE, &done, 1, MPI_INT, MPI_LAND, hops->ranks))) ||
           done;
}

axf_tensor *split_reduce(split *self, const reducer *how, void *partial, const void *data, bool keeps_axes) {
    relay *hops = &self->hops;
    team members = team_of(self);
    bool has_kept_split = self->cut & ~self->reduced;
    if (has_kept_split)
        refuse_accumulate(self);
    for (;;) {
        if (partial && hops->status == AXF_OK)
            relay_check(hops, how->feed(self, partial, data));
        relay_reduce(hops, &members, how->cargo, &partial);
        if (!relay_agree(hops) || all_are_done(hops, how, partial))
            break;
        if (partial)
            relay_check(hops, how->next_pass(partial));
        relay_broadcast(hops, &members, how->cargo, &partial);
    }
    axf_tensor *result = NULL;
    if (!hops->known_to_all && has_kept_split) {
        result =
            join_results(self, partial ? split_take(self, how->finish(partial, NULL)) : NULL, keeps_axes);
    } else if (!hops->known_to_all) {
        relay_to_root(hops, self->root, how->cargo, &partial);
        if (partial && hops->status == AXF_OK) {
            result = how->finish(partial,
                                 AXF_WITH(.out = self->options.out, .accumulate = self->options.accumulate));
            relay_check(hops, axf_status_of(result));
        }
    }
    how->cargo->release(partial);
    return result;
}
