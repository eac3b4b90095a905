/* Where boxes that hold the whole segmented axis read well, each is one call. Otherwise a box's rows go to a partial, a
 * piece at a time, and so do the ids. */
#include "segments.h"

#include "interrupts.h"
#include "outlet.h"
#include "progress.h"

#include <axfold/segments.h>

#include <string.h>

enum { IDS = 1, SEGMENTS, REDUCTION, ORD };

enum {
    FAIR_RUN_BYTES = 1 << 14,
    STATES_PER_RESULT = 16 /* a partial keeps a few for each, and more while it joins them */
};

bool reduces_segments(const axf_operation *row) {
    return strcmp(row->name, "segment_reduce") == 0;
}

static int64_t within(int64_t number, int64_t highest) {
    return number > highest ? highest : number > 1 ? number : 1;
}

/* Gives a box up to `room` places of the other axes, and returns the bytes that lie in one stretch if it holds all rows. */
static int64_t fit_other_axes(tiling *cut, int64_t room) {
    int64_t run = (int64_t)axf_dtype_size(cut->file.dtype);
    bool has_ended = false;
    for (int step = 0; step < cut->file.rank; step++) {
        const int axis = cut->file.fortran_order ? step : cut->file.rank - 1 - step;
        const int64_t length = cut->file.shape[axis];
        cut->largest[axis] = axis == cut->row_axis ? length : within(room, length);
        room /= axis == cut->row_axis ? 1 : length;
        run *= has_ended ? 1 : cut->largest[axis];
        has_ended |= cut->largest[axis] < length;
    }
    return run;
}

bool choose_boxes_for_segments(tiling *cut, const reading *from) {
    const command_request *request = from->request;
    const axf_npy_facts *ids = &from->files->each[FILE_INPUT + IDS].facts;
    const int64_t segments = request->inputs[SEGMENTS].value.integer;
    cut->file = from->files->each[FILE_INPUT].facts;
    int64_t axis = request->given[OPTION_AXIS] ? request->axes.items[0] : 0;
    axis += axis < 0 ? cut->file.rank : 0;
    if ((request->given[OPTION_AXIS] && request->axes.count != 1) || axis < 0 || axis >= cut->file.rank ||
        ids->rank != 1 || ids->shape[0] != cut->file.shape[axis] || segments <= 0 ||
        tiling_elements(cut, cut->file.shape) <= request->piece || output_overwrites_input(request))
        return false;
    const int64_t rows = cut->file.shape[axis];
    cut->row_axis = (int)axis;
    cut->reduced[axis] = true;
    const int64_t whole_columns = request->piece / (rows > segments ? rows : segments);
    const int64_t open_columns = within(request->piece / STATES_PER_RESULT / segments, INT64_MAX);
    const bool reads_well = fit_other_axes(cut, whole_columns) >= FAIR_RUN_BYTES && whole_columns > 0;
    if (reads_well || whole_columns >= open_columns ||
        request->inputs[REDUCTION].value.choice == AXF_SEGMENT_MEDIAN)
        return true;
    fit_other_axes(cut, open_columns);
    /* An id, and the lists that are made of it, weigh as much as a few elements. */
    cut->largest[axis] = within(request->piece / (tiling_size(cut, cut->largest, false) + 4), rows);
    cut->cuts_groups = true;
    return true;
}

/* The inputs after x, with the ids of the box's rows. */
static void read_later_inputs(axf_argument arguments[MOST_INPUTS], const reading *from) {
    const int axis = from->cut->row_axis;
    const tiling line = {.file = from->files->each[FILE_INPUT + IDS].facts};
    reading ids = *from;
    ids.cut = &line;
    ids.part = (box){{from->part.start[axis]}, {from->part.length[axis]}};
    add_later_inputs(arguments, &ids);
}

static axf_tensor *reduce_in_one_call(const reading *from) {
    axf_argument arguments[MOST_INPUTS] = {{.tensor = read_input(from)}};
    axf_step steps[AXF_MAX_MAP_STEPS];
    axf_options options = {.size = sizeof options};
    read_later_inputs(arguments, from);
    add_settings(&options, from);
    add_operands(&options, from, steps);
    return from->request->command->row->run(arguments, &options);
}

static axf_status feed_rows(axf_segment_partial *partial, reading piece, progress *bar) {
    const int axis = piece.cut->row_axis;
    const int64_t rows = piece.cut->file.shape[axis],
                  segments = piece.request->inputs[SEGMENTS].value.integer;
    axf_tensor *before = axf_zeros(piece.device, AXF_INT64, AXF_SHAPE(segments));
    axf_status status = AXF_OK;
    for (int64_t row = 0; status == AXF_OK && row < rows; row += piece.part.length[axis]) {
        axf_scope *scope = axf_scope_begin();
        piece.part.start[axis] = row;
        piece.part.length[axis] = within(rows - row, piece.cut->largest[axis]);
        axf_argument arguments[MOST_INPUTS] = {0};
        axf_step steps[AXF_MAX_MAP_STEPS];
        axf_options options = {.size = sizeof options};
        read_later_inputs(arguments, &piece);
        add_operands(&options, &piece, steps);
        const axf_tensor *ids = arguments[IDS].tensor;
        status = axf_segment_partial_feed(partial, read_input(&piece), ids, before, &options);
        if (status == AXF_OK) {
            const axf_tensor *ones =
                axf_broadcast_to(axf_ones(piece.device, AXF_INT64, AXF_SCALAR_SHAPE), axf_shape_of(ids));
            status =
                axf_status_of(axf_segment_sum(ones, ids, segments, AXF_WITH(.out = before, .accumulate = 1)));
        }
        status = unless_interrupted(status);
        axf_scope_end(scope);
        progress_add(bar, (double)tiling_elements(piece.cut, piece.part.length));
    }
    return status;
}

static axf_status reduce_by_rows(const reading *from, outlet *result, progress *bar) {
    reading none = *from;
    none.part.length[from->cut->row_axis] = 0;
    axf_argument arguments[MOST_INPUTS] = {0};
    axf_options options = {.size = sizeof options};
    read_later_inputs(arguments, &none);
    add_settings(&options, from);
    axf_segment_partial *partial =
        axf_segment_partial_new(from->device, arguments[REDUCTION].choice, from->cut->file.dtype,
                                (axf_ints){from->part.length, from->cut->file.rank},
                                arguments[SEGMENTS].integer, arguments[ORD].tensor, &options);
    bar->total = (double)tiling_elements(from->cut, from->cut->file.shape) *
                 (axf_segment_partial_passes_left(partial) + 1);
    axf_status status = feed_rows(partial, *from, bar);
    while (status == AXF_OK && axf_segment_partial_passes_left(partial) > 0)
        if ((status = axf_segment_partial_next_pass(partial)) == AXF_OK)
            status = feed_rows(partial, *from, bar);
    if (status == AXF_OK)
        status = outlet_take(result, axf_segment_partial_finish(partial, NULL), from->part.start);
    axf_segment_partial_free(partial);
    return status;
}

axf_status run_segments_by_boxes(const reading *from) {
    const tiling *cut = from->cut;
    reading each = *from;
    axf_npy_facts whole = cut->file;
    whole.shape[cut->row_axis] = from->request->inputs[SEGMENTS].value.integer;
    outlet result = {.request = from->request, .shape = {whole.shape, whole.rank}};
    progress bar = progress_begin((double)tiling_elements(cut, cut->file.shape), true);
    axf_status status = AXF_OK;
    tiling_first(cut, &each.part);
    do {
        axf_scope *scope = axf_scope_begin();
        if (cut->cuts_groups) {
            status = reduce_by_rows(&each, &result, &bar);
        } else {
            status = outlet_take(&result, reduce_in_one_call(&each), each.part.start);
            progress_add(&bar, (double)tiling_elements(cut, each.part.length));
        }
        axf_scope_end(scope);
    } while (status == AXF_OK && tiling_next(cut, &each.part));
    progress_end(&bar);
    return outlet_close(&result, status);
}
