/* Scans. Each rank's carry is the merge of the partials of the ranks before it along the axis. */
#include "split.h"

typedef axf_tensor *scanner(const axf_tensor *x, const axf_options *options);

/* A partial takes options that a scan does not. */
static axf_status check_options(const split *self, scanner *one_call) {
    axf_options flags = split_settings(self);
    flags.axes = (axf_ints){0};
    flags.weights = self->options.weights;
    flags.accumulate = self->options.accumulate;
    axf_tensor *nothing = axf_empty(axf_device_of(self->piece), axf_dtype_of(self->piece), AXF_SHAPE(0));
    axf_status status = verdict_of(one_call(nothing, &flags));
    axf_free(nothing);
    return status;
}

static axf_tensor *scan_after_others(split *self, int axis) {
    relay *hops = &self->hops;
    const axf_tensor *piece = self->piece;
    axf_options operands = split_operands(self);
    axf_options settings = split_settings(self);
    settings.exclusive = 0;
    void *before = NULL;
    axf_partial *own = NULL;
    if (hops->status == AXF_OK) {
        before =
            axf_partial_new(hops->device, self->reduction, axf_dtype_of(piece), whole_shape(self), &settings);
        own = axf_partial_copy(before);
        relay_check(hops, axf_partial_feed(own, piece, self->start[axis], &operands));
    }
    team line = self->lines[axis];
    if (settings.reverse)
        line = team_in_line(hops->rank, line.size - 1 - line.member, line.size, -line.strides[0]);
    relay_prefix(hops, &line, &partial_cargo, own, &before);
    operands.exclusive = self->options.exclusive;
    axf_tensor *result = before && hops->status == AXF_OK
                             ? split_take(self, axf_partial_scan(before, piece, self->start[axis], &operands))
                             : NULL;
    axf_partial_free(before);
    return result;
}

static axf_tensor *scan(const char *function, axf_reduction reduction, scanner *one_call,
                        const axf_tensor *piece, axf_ints split_axes, MPI_Comm ranks,
                        const axf_options *options) {
    split self = {
        .function = function, .reduction = reduction, .piece = piece, .root = AXF_MPI_ALL, .is_scan = true};
    if (!split_begin(&self, AXF_OK, split_axes, ranks, options))
        return split_end(&self, NULL);
    axf_options own = split_own_options(&self);
    own.accumulate = self.options.accumulate;
    axf_tensor *result = NULL;
    if (__builtin_popcountll(self.reduced) != 1 || !(self.cut & self.reduced)) {
        result = split_take(&self, one_call(piece, &own));
    } else {
        relay_check(&self.hops, check_options(&self, one_call));
        result = scan_after_others(&self, __builtin_ctzll(self.reduced));
    }
    /* No `out` is written unless every rank has its part. */
    relay_agree(&self.hops);
    return split_end(&self, split_deliver(&self, result));
}

axf_tensor *axf_mpi_cumsum(const axf_tensor *piece, axf_ints split_axes, MPI_Comm grid,
                           const axf_options *options) {
    return scan(__func__, AXF_REDUCE_SUM, axf_cumsum, piece, split_axes, grid, options);
}

axf_tensor *axf_mpi_cumprod(const axf_tensor *piece, axf_ints split_axes, MPI_Comm grid,
                            const axf_options *options) {
    return scan(__func__, AXF_REDUCE_PROD, axf_cumprod, piece, split_axes, grid, options);
}
