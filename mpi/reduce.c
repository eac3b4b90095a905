/* The reductions of partial.h. */
#include "split.h"

#include <stdlib.h>

static axf_status feed(const split *self, void *partial, const void *data) {
    (void)data;
    axf_options operands = split_operands(self);
    return axf_partial_feed_box(partial, self->piece, (axf_ints){self->start, whole_shape(self).count},
                                &operands);
}

static int passes_left(const void *partial) {
    return axf_partial_passes_left(partial);
}

static axf_status next_pass(void *partial) {
    return axf_partial_next_pass(partial);
}

static axf_tensor *finish(const void *partial, const axf_options *options) {
    return axf_partial_finish(partial, options);
}

static const axf_operation *row_of(axf_reduction reduction) {
    const axf_operation *row = NULL;
    for (int32_t at = 0; reduction != 0 && (row = axf_operation_at(at)) && row->reduction != reduction; at++)
        continue;
    return row;
}

static axf_tensor *reduce(const char *function, axf_reduction reduction, const axf_tensor *piece,
                          axf_ints split_axes, int root, MPI_Comm ranks, const axf_argument *inputs,
                          const axf_options *options) {
    split self = {.function = function, .reduction = reduction, .piece = piece, .root = root};
    const axf_operation *row = row_of(reduction);
    if (row && row->input_count > 1)
        self.number = inputs ? inputs->number : strtod(row->inputs[1].usual, NULL);
    axf_status status = row ? AXF_OK : refuse(AXF_ERROR_ARGUMENT, "%d is not a reduction", reduction);
    if (!split_begin(&self, status, split_axes, ranks, options) || !row)
        return split_end(&self, NULL);
    const axf_argument arguments[] = {{.tensor = piece}, {.number = self.number}};
    if (!(self.cut & self.reduced)) {
        axf_options own = split_own_options(&self);
        return split_end(&self, split_gather(&self, row->run(arguments, &own), own.keepdims));
    }
    static const reducer how = {&partial_cargo, feed, passes_left, next_pass, finish};
    axf_options settings = split_settings(&self);
    axf_partial *partial = axf_partial_new_with(axf_device_of(piece), reduction, axf_dtype_of(piece),
                                                whole_shape(&self), &arguments[1], &settings);
    return split_end(&self, split_reduce(&self, &how, partial, NULL, settings.keepdims));
}

axf_tensor *axf_mpi_reduce_grid(axf_reduction reduction, const axf_tensor *piece, axf_ints split_axes,
                                int root, MPI_Comm grid, const axf_argument *inputs,
                                const axf_options *options) {
    return reduce(__func__, reduction, piece, split_axes, root, grid, inputs, options);
}

axf_tensor *axf_mpi_reduce_with(axf_reduction reduction, const axf_tensor *piece, int64_t split_axis,
                                int root, MPI_Comm ranks, const axf_argument *inputs,
                                const axf_options *options) {
    return reduce("axf_mpi_reduce", reduction, piece, AXF_AXES(split_axis), root, ranks, inputs, options);
}

axf_tensor *axf_mpi_reduce(axf_reduction reduction, const axf_tensor *piece, int64_t split_axis, int root,
                           MPI_Comm ranks, const axf_options *options) {
    return axf_mpi_reduce_with(reduction, piece, split_axis, root, ranks, NULL, options);
}
