#include "pieces.h"

#include "devices.h"
#include "interrupts.h"
#include "outlet.h"
#include "progress.h"

#include <axfold/kit/convert.h>

typedef struct worker {
    command_request request;
    reading from; /* its box holds whole groups */
    const team *members;
    int64_t first_row, end_row; /* this member's share */
    progress bar;
    outlet result;
    bool stopped; /* by a failure that every member knows of */
} worker;

static int64_t share_start(int64_t rows, int member, int size) {
    return rows / size * member + (member < rows % size ? member : rows % size);
}

axf_partial *begin_partial(const reading *from, axf_ints shape, const axf_options *options) {
    axf_argument arguments[MOST_INPUTS] = {0};
    add_later_inputs(arguments, from);
    return axf_partial_new_with(from->device, from->request->command->reduction, from->cut->file.dtype, shape,
                                arguments + 1, options);
}

/* The reduced axes up to the row axis count as one, and those before it have length 1 in each piece. */
static axf_partial *new_partial(const worker *self) {
    const tiling *cut = self->from.cut;
    box whole = self->from.part;
    int64_t axes[AXF_MAX_RANK];
    axf_options options = {.size = sizeof options};
    add_settings(&options, &self->from);
    options.axes = (axf_ints){axes, 0};
    for (int axis = 0; axis < cut->file.rank; axis++)
        if (cut->reduced[axis] && axis < cut->row_axis)
            whole.length[axis] = 1;
        else if (cut->reduced[axis])
            axes[options.axes.count++] = axis;
    if (cut->row_axis >= 0)
        whole.length[cut->row_axis] = tiling_rows(cut);
    return begin_partial(&self->from, (axf_ints){whole.length, cut->file.rank}, &options);
}

/* A member with no rows still feeds a piece, which settles the dtype. */
static axf_status feed_share(worker *self, axf_partial *partial) {
    reading piece = self->from;
    axf_status status;
    int64_t row = self->first_row;
    do {
        axf_scope *scope = axf_scope_begin();
        int64_t rows = tiling_take_rows(piece.cut, &piece.part, row, self->end_row);
        axf_step steps[AXF_MAX_MAP_STEPS];
        axf_options options = {.size = sizeof options};
        add_operands(&options, &piece, steps);
        status = unless_interrupted(axf_partial_feed(partial, read_input(&piece), row, &options));
        axf_scope_end(scope);
        progress_add(&self->bar, (double)tiling_elements(piece.cut, piece.part.length));
        row += rows;
    } while (status == AXF_OK && row < self->end_row);
    return status;
}

static double share_of(const worker *self, const int64_t *lengths) {
    return (double)tiling_elements(self->from.cut, lengths) / (self->members ? self->members->size : 1);
}

/* `status` is this member's so far. Even after a failure it meets the others, so that all stop together. */
static axf_status reduce_by_partials(worker *self, axf_status status) {
    const team *members = self->members;
    axf_partial *partial = status == AXF_OK ? new_partial(self) : NULL;
    if (partial)
        status = axf_partial_status(partial);
    self->bar.total = share_of(self, self->from.cut->file.shape) * (axf_partial_passes_left(partial) + 1);
    for (bool last = false; !last;) {
        int passes_left = axf_partial_passes_left(partial);
        last = passes_left == 0;
        if (status == AXF_OK)
            status = feed_share(self, partial);
        if (members && (status = members->agree(status)) == AXF_OK)
            status = members->merge(&partial, !last);
        if (status != AXF_OK) {
            self->stopped = true;
            break;
        }
        /* What a pass found may make the others needless. */
        last = last || axf_partial_passes_left(partial) == 0;
        if (last)
            progress_add(&self->bar, share_of(self, self->from.part.length) * passes_left);
        else
            status = axf_partial_next_pass(partial);
    }
    if (status == AXF_OK && (!members || members->member == 0)) {
        axf_options options = {.size = sizeof options};
        add_earlier_result(&options, &self->from);
        status = outlet_take(&self->result, axf_partial_finish(partial, &options), NULL);
    }
    axf_partial_free(partial);
    return status;
}

static axf_status deliver_box(worker *self, const axf_tensor *result, const box *part) {
    return outlet_take(&self->result, result, is_reduction(self->request.command) ? NULL : part->start);
}

static axf_status sweep_once(worker *self, axf_sweep *sweep) {
    reading piece = self->from;
    int axis = piece.cut->row_axis;
    axf_status status = AXF_OK;
    for (int64_t row = 0; status == AXF_OK && row < self->end_row;) {
        axf_scope *scope = axf_scope_begin();
        row += tiling_take_rows(piece.cut, &piece.part, row, self->end_row);
        if (self->request.given[OPTION_REVERSE])
            piece.part.start[axis] = self->end_row - row;
        axf_step steps[AXF_MAX_MAP_STEPS];
        axf_options options = {.size = sizeof options};
        add_settings(&options, &piece);
        add_operands(&options, &piece, steps);
        const axf_tensor *result = axf_sweep_feed(sweep, read_input(&piece), &options);
        status = result ? deliver_box(self, result, &piece.part) : unless_interrupted(AXF_OK);
        axf_scope_end(scope);
        progress_add(&self->bar, (double)tiling_elements(piece.cut, piece.part.length));
    }
    return status;
}

static axf_status run_by_sweep(worker *self) {
    const tiling *cut = self->from.cut;
    axf_sweep *sweep = NULL;
    axf_status status =
        axf_sweep_begin(self->request.command->sweep, tiling_size(cut, cut->file.shape, true), &sweep);
    self->bar.total = (double)tiling_elements(cut, cut->file.shape) * axf_sweep_passes_left(sweep);
    while (status == AXF_OK && axf_sweep_passes_left(sweep) > 0)
        status = sweep_once(self, sweep);
    axf_sweep_free(sweep);
    return status;
}

static axf_status run_in_one_call(worker *self) {
    axf_status status = deliver_box(self, compute(&self->from), &self->from.part);
    progress_add(&self->bar, (double)tiling_elements(self->from.cut, self->from.part.length));
    return status;
}

/* One call computes in a dtype that holds the earlier result's too. A partial must be told it from the start. */
static axf_dtype dtype_for_accumulating(const worker *self) {
    command_request plain = self->request;
    reading corner = self->from;
    axf_options options = {0};
    add_earlier_result(&options, &corner);
    plain.given[OPTION_ACCUMULATE] = NULL;
    corner.request = &plain;
    for (int axis = 0; axis < corner.cut->file.rank; axis++)
        corner.part.length[axis] = 0;
    axf_dtype earlier = axf_dtype_of(options.out);
    axf_tensor *alone = compute(&corner);
    axf_dtype both = axf_dtype_of(axf_add(alone, axf_zeros(corner.device, earlier, AXF_SCALAR_SHAPE), NULL));
    /* Integers that promote to a float wrap alike in either's type. */
    return axf_is_float(both) && !axf_is_float(earlier) && !axf_is_float(axf_dtype_of(alone)) ? earlier
                                                                                              : both;
}

static axf_ints result_shape(const worker *self, int64_t lengths[AXF_MAX_RANK]) {
    const tiling *cut = self->from.cut;
    bool reduces = is_reduction(self->request.command);
    int64_t rank = 0;
    for (int axis = 0; axis < cut->file.rank; axis++)
        if (!reduces || !cut->reduced[axis])
            lengths[rank++] = cut->file.shape[axis];
        else if (self->request.given[OPTION_KEEPDIMS])
            lengths[rank++] = 1;
    return (axf_ints){lengths, rank};
}

axf_status run_by_boxes(const reading *from, const team *members) {
    const command_request *request = from->request;
    const tiling *cut = from->cut;
    worker self = {.request = *request, .from = *from, .members = members};
    self.from.request = &self.request;
    team place = members ? *members : (team){.size = 1};
    bool by_partials = members || (cut->cuts_groups && request->command->reduction);
    int64_t lengths[AXF_MAX_RANK];
    self.result = (outlet){.request = request, .shape = result_shape(&self, lengths)};
    self.first_row = share_start(tiling_rows(cut), place.member, place.size);
    self.end_row = share_start(tiling_rows(cut), place.member + 1, place.size);
    tiling_first(cut, &self.from.part);
    if (by_partials && request->given[OPTION_ACCUMULATE] && !request->dtype &&
        takes_option(request->command, OPTION_DTYPE))
        self.request.dtype = dtype_for_accumulating(&self);

    self.bar = progress_begin(share_of(&self, cut->file.shape), place.member == 0);
    axf_status status = AXF_OK;
    do {
        axf_scope *scope = axf_scope_begin();
        if (by_partials) {
            status = reduce_by_partials(&self, status);
        } else {
            status = cut->cuts_groups ? run_by_sweep(&self) : run_in_one_call(&self);
            self.stopped = status != AXF_OK;
        }
        axf_scope_end(scope);
    } while (!self.stopped && tiling_next(cut, &self.from.part));
    progress_end(&self.bar);
    return outlet_close(&self.result, status);
}

axf_status run_in_pieces(const command_request *request, axf_device *device, const tiling *cut,
                         const team *members) {
    if (members->member == 0)
        warn_of_slow_default(request, device);
    input_files files;
    axf_status status = open_files(&files, request, device);
    if (status == AXF_OK && members->member == 0)
        status = outlet_check(request);
    if ((status = members->agree(status)) == AXF_OK)
        status = run_by_boxes(&(reading){.request = request, .files = &files, .device = device, .cut = cut},
                              members);
    close_files(&files);
    return status;
}
