/* A box holds whole groups, and is one call. A group that is larger than a box goes through an external sort. */
#include "order.h"

#include "external_sort.h"
#include "files/failure.h"
#include "interrupts.h"
#include "outlet.h"
#include "progress.h"

#include <axfold/order.h>

#include <math.h>
#include <stdlib.h>

/* A sort holds its result and two arrays of words, and a merge more. */
enum { BOXES_PER_PIECE = 4, MERGES_PER_BOX = 2 };

typedef struct ordering {
    const axf_operation *row;
    axf_argument arguments[MOST_INPUTS];
    axf_options options;
    bool reduces;    /* it is a quantile or a median */
    bool has_list;   /* of q, whose axis comes first in the result */
    int64_t places;  /* of a group's results */
    axf_dtype dtype; /* of the result */
    outlet result;
    progress bar;
} ordering;

static int64_t room_in_a_box(const command_request *request) {
    return request->given[OPTION_PIECE] ? request->piece : request->piece / BOXES_PER_PIECE;
}

/* q lines up with no box, so it is read whole. */
static void begin_ordering(ordering *self, reading from) {
    from.cut = NULL;
    *self = (ordering){.row = from.request->command->row, .options.size = sizeof self->options};
    add_later_inputs(self->arguments, &from);
    add_settings(&self->options, &from);
    self->reduces = self->row->options & AXF_OPTION_KEEPDIMS;
    if (self->reduces && self->row->input_count == 1)
        self->arguments[1].tensor = axf_scalar(0.5);
    self->has_list = self->reduces && axf_shape_of(self->arguments[1].tensor).count > 0;
}

static bool takes_k(const ordering *self) {
    return !self->reduces && self->row->inputs[1].kind == AXF_INPUT_INTEGER;
}

/* The call on one element of each axis, which fails for all that is wrong but k. */
static axf_tensor *rehearse(ordering self, const reading *from) {
    const axf_npy_facts *file = &from->files->each[FILE_INPUT].facts;
    int64_t ones[AXF_MAX_RANK];
    for (int axis = 0; axis < file->rank; axis++)
        ones[axis] = 1;
    self.arguments[0].tensor = axf_zeros(from->device, file->dtype, (axf_ints){ones, file->rank});
    if (takes_k(&self))
        self.arguments[1].integer = 1;
    return self.row->run(self.arguments, &self.options);
}

/* From the last axis back. Returns the axis that is cut, or -1. */
static int fit_axes(tiling *cut, bool reduced, int64_t room) {
    int cut_axis = -1;
    for (int axis = cut->file.rank - 1; axis >= 0; axis--) {
        if (cut->reduced[axis] != reduced)
            continue;
        const int64_t length = cut->file.shape[axis];
        cut_axis = cut_axis < 0 && room < length ? axis : cut_axis;
        cut->largest[axis] = room >= length ? length : room > 0 ? room : 1;
        room /= length;
    }
    return cut_axis;
}

bool choose_boxes_for_order(tiling *cut, const reading *from) {
    const command_request *request = from->request;
    cut->file = from->files->each[FILE_INPUT].facts;
    if (tiling_elements(cut, cut->file.shape) <= request->piece || output_overwrites_input(request))
        return false;
    ordering self;
    begin_ordering(&self, *from);
    const axf_tensor *trial = rehearse(self, from);
    if (axf_status_of(trial) != AXF_OK || axf_size_of(trial) == 0)
        return false;
    const int rank = cut->file.rank;
    for (int axis = 0; axis < rank; axis++)
        cut->reduced[axis] = !request->given[OPTION_AXIS] && (self.reduces || axis == rank - 1);
    for (int64_t at = 0; at < request->axes.count; at++)
        cut->reduced[(request->axes.items[at] + rank) % rank] = true;
    const int64_t room = room_in_a_box(request), length = tiling_size(cut, cut->file.shape, true);
    fit_axes(cut, false, room / length);
    cut->row_axis = fit_axes(cut, true, room);
    cut->cuts_groups = cut->row_axis >= 0;
    return !takes_k(&self) || (self.arguments[1].integer > 0 && self.arguments[1].integer <= length);
}

/* Writes the result's numbers for its axes, from those of the input: `of_places` where a group's results lie along
 * it, and `of_kept` where a reduced one stays. Returns the rank. */
static int64_t in_result(const ordering *self, const tiling *cut, const int64_t *numbers, int64_t of_places,
                         int64_t of_kept, int64_t *result) {
    int64_t rank = 0;
    if (self->has_list)
        result[rank++] = of_places;
    for (int axis = 0; axis < cut->file.rank; axis++)
        if (!cut->reduced[axis])
            result[rank++] = numbers[axis];
        else if (!self->reduces || self->options.keepdims)
            result[rank++] = self->reduces ? of_kept : of_places;
    return rank;
}

/* The results of the box's groups, from their place `first` on. */
static axf_status deliver(ordering *self, const reading *from, const axf_tensor *results, int64_t first) {
    int64_t start[AXF_MAX_RANK], lengths[AXF_MAX_RANK];
    const int64_t places = axf_size_of(results) / tiling_size(from->cut, from->part.length, false);
    const int64_t rank = in_result(self, from->cut, from->part.length, places, 1, lengths);
    in_result(self, from->cut, from->part.start, first, 0, start);
    return outlet_take(&self->result, axf_reshape(results, (axf_ints){lengths, rank}), start);
}

static axf_status order_whole_groups(ordering *self, const reading *from) {
    axf_step steps[AXF_MAX_MAP_STEPS];
    axf_options options = self->options;
    add_operands(&options, from, steps);
    self->arguments[0].tensor = read_input(from);
    progress_add(&self->bar, (double)tiling_elements(from->cut, from->part.length));
    return deliver(self, from, self->row->run(self->arguments, &options), 0);
}

/* ---- One group that is larger than a box --------------------------------------------------------------- */

typedef struct tally {
    double included, nans;
} tally;

static axf_status add_count(const axf_tensor *x, const axf_tensor *where, double *total) {
    double count = 0;
    const axf_status status = axf_item(axf_count_nonzero(x, AXF_WITH(.where = where)), &count);
    *total += count;
    return status;
}

/* For a quantile, what is left out becomes NaN, which sorts last. */
static axf_status add_rows(const ordering *self, const reading *piece, external_sort *sort, tally *counts) {
    axf_tensor *x = read_input(piece);
    axf_status status = axf_status_of(x);
    if (self->reduces && status == AXF_OK) {
        axf_step steps[AXF_MAX_MAP_STEPS];
        axf_options given = {0};
        add_operands(&given, piece, steps);
        const axf_tensor *one = axf_ones(piece->device, AXF_BOOL, AXF_SCALAR_SHAPE);
        status = add_count(axf_broadcast_to(one, axf_shape_of(x)), given.where, &counts->included);
        if (status == AXF_OK)
            status = add_count(axf_isnan(x, NULL), given.where, &counts->nans);
        x = given.where ? axf_where(given.where, x, axf_scalar(NAN), NULL) : x;
    }
    return status == AXF_OK ? external_sort_add(sort, axf_reshape(axf_copy(x, NULL), AXF_SHAPE(-1))) : status;
}

static axf_status sort_runs(ordering *self, reading piece, external_sort *sort, tally *counts) {
    axf_status status = AXF_OK;
    for (int64_t row = 0, rows = tiling_rows(piece.cut); status == AXF_OK && row < rows;) {
        axf_scope *scope = axf_scope_begin();
        row += tiling_take_rows(piece.cut, &piece.part, row, rows);
        status = unless_interrupted(add_rows(self, &piece, sort, counts));
        axf_scope_end(scope);
        progress_add(&self->bar, (double)tiling_elements(piece.cut, piece.part.length));
    }
    return status;
}

static axf_status deliver_merged(ordering *self, const reading *from, external_sort *sort) {
    axf_status status = AXF_OK;
    for (int64_t done = 0; status == AXF_OK && done < self->places;) {
        axf_scope *scope = axf_scope_begin();
        const axf_tensor *next = axf_slice(external_sort_take(sort), 0, 0, self->places - done, 1);
        status = deliver(self, from, next, done);
        done += axf_size_of(next);
        axf_scope_end(scope);
    }
    return status;
}

/* Two for each position. */
static axf_status find_neighbours(external_sort *sort, const double *positions, int64_t count,
                                  double *neighbours) {
    double last = 0;
    for (int64_t at = 0; at < count; at++)
        last = fmax(last, ceil(positions[at]));
    axf_status status = AXF_OK;
    for (int64_t done = 0; status == AXF_OK && (double)done <= last;) {
        axf_scope *scope = axf_scope_begin();
        const axf_tensor *next = external_sort_take(sort);
        status = unless_interrupted(axf_status_of(next));
        for (int64_t at = 0; status == AXF_OK && at < 2 * count; at++) {
            const int64_t place = (int64_t)(at % 2 ? ceil : floor)(positions[at / 2]) - done;
            if (place >= 0 && place < axf_size_of(next))
                status = axf_item(axf_slice(next, 0, place, place + 1, 1), &neighbours[at]);
        }
        done += axf_size_of(next);
        axf_scope_end(scope);
    }
    return status;
}

/* The library interpolates: the linear quantile t of two neighbours lies the fraction t between them. */
static axf_status deliver_quantiles(ordering *self, const reading *from, external_sort *sort, tally counts) {
    const int64_t count = self->places;
    double *positions = calloc(3 * (size_t)count, sizeof *positions);
    if (!positions)
        return FAILURE(AXF_ERROR_MEMORY, "out of memory");
    double *neighbours = positions + count;
    const double numbers = counts.included - counts.nans;
    const axf_tensor *found = axf_quantile_positions(from->device, (int64_t)fmax(numbers, 1),
                                                     self->arguments[1].tensor, self->arguments[2].choice);
    axf_status status = axf_to_data(found, AXF_FLOAT64, positions, (size_t)count * sizeof *positions);
    for (int64_t at = 0; at < 2 * count; at++)
        neighbours[at] = NAN;
    if (status == AXF_OK && numbers > 0 && (counts.nans == 0 || self->options.skip_nan))
        status = find_neighbours(sort, positions, count, neighbours);
    for (int64_t at = 0; status == AXF_OK && at < count; at++) {
        const axf_tensor *pair = axf_from_data(from->device, AXF_FLOAT64, AXF_SHAPE(2), neighbours + 2 * at);
        const axf_tensor *fraction = axf_scalar(positions[at] - floor(positions[at]));
        status =
            deliver(self, from,
                    axf_quantile(pair, fraction, AXF_QUANTILE_LINEAR, AXF_WITH(.dtype = self->dtype)), at);
    }
    free(positions);
    return status;
}

static axf_status order_large_group(ordering *self, const reading *from) {
    external_sort sort = {.device = from->device,
                          .descends = !self->reduces && self->arguments[self->row->input_count - 1].choice,
                          .skips_nan = self->options.skip_nan,
                          .gives_indices = self->row->result == AXF_RESULT_INT64,
                          .wanted = self->reduces ? INT64_MAX : self->places,
                          .room = room_in_a_box(from->request) / MERGES_PER_BOX};
    tally counts = {0};
    axf_status status = sort_runs(self, *from, &sort, &counts);
    if (status == AXF_OK)
        status =
            self->reduces ? deliver_quantiles(self, from, &sort, counts) : deliver_merged(self, from, &sort);
    external_sort_end(&sort);
    return status;
}

axf_status run_order_by_boxes(const reading *from) {
    const tiling *cut = from->cut;
    ordering self;
    begin_ordering(&self, *from);
    const axf_tensor *trial = rehearse(self, from);
    self.dtype = axf_dtype_of(trial);
    self.places = self.reduces     ? axf_size_of(trial)
                  : takes_k(&self) ? self.arguments[1].integer
                                   : tiling_size(cut, cut->file.shape, true);
    int64_t shape[AXF_MAX_RANK];
    self.result = (outlet){.request = from->request,
                           .shape = {shape, in_result(&self, cut, cut->file.shape, self.places, 1, shape)}};
    self.bar = progress_begin((double)tiling_elements(cut, cut->file.shape), true);
    reading each = *from;
    axf_status status = AXF_OK;
    tiling_first(cut, &each.part);
    do {
        axf_scope *scope = axf_scope_begin();
        status = cut->cuts_groups ? order_large_group(&self, &each) : order_whole_groups(&self, &each);
        axf_scope_end(scope);
    } while (status == AXF_OK && tiling_next(cut, &each.part));
    progress_end(&self.bar);
    return outlet_close(&self.result, status);
}
