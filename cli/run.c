#include "run.h"

#include "devices.h"
#include "inputs.h"
#include "order.h"
#include "outlet.h"
#include "pieces.h"
#include "report.h"
#include "segments.h"
#include "windows.h"

#include <axfold/complex.h>

#include <stdlib.h>
#include <unistd.h>

static bool has_axes(const tiling *cut, const command_request *request, axf_device *device) {
    bool takes_one = request->command->row->family == AXF_FAMILY_SCAN || has_windows(request->command);
    if (takes_one && (request->given[OPTION_AXIS] ? request->axes.count : cut->file.rank) != 1)
        return false;
    const int64_t zeros[AXF_MAX_RANK] = {0};
    axf_tensor *empty = axf_empty(device, cut->file.dtype, (axf_ints){zeros, cut->file.rank});
    return axf_status_of(axf_flip(empty, (axf_ints){request->axes.items, request->axes.count})) == AXF_OK;
}

/* Makes `whole` the shape that all files broadcast to. False where there is none,
 * or where a step needs to know an element's place in it. */
static bool broadcast_files(axf_npy_facts *whole, const reading *from) {
    for (int32_t at = 0; at < from->request->map.count; at++)
        if (from->request->map.steps[at].lineup != AXF_PER_ELEMENT)
            return false;
    int64_t from_last[AXF_MAX_RANK];
    int32_t rank = 0;
    for (int number = 0; number < from->files->count; number++) {
        const axf_npy_facts *own = &from->files->each[number].facts;
        for (int32_t back = 0; back < own->rank; back++) {
            int64_t length = own->shape[own->rank - 1 - back];
            if (back == rank || from_last[back] == 1)
                from_last[back] = length;
            else if (length != 1 && length != from_last[back])
                return false;
            rank += back == rank;
        }
        if (own->rank > whole->rank)
            *whole = *own;
    }
    for (int32_t axis = 0; axis < rank; axis++)
        whole->shape[axis] = from_last[rank - 1 - axis];
    axf_tensor *one = axf_empty(from->device, whole->dtype, AXF_SCALAR_SHAPE);
    return axf_status_of(axf_broadcast_to(one, (axf_ints){whole->shape, rank})) == AXF_OK;
}

/* Whatever is wrong with the axes or the shapes, the whole call says it best. */
static bool is_better_in_pieces(tiling *cut, const reading *from) {
    const command_request *request = from->request;
    cut->file = from->files->each[FILE_INPUT].facts;
    if (!takes_option(request->command, OPTION_PIECE) ||
        (has_windows(request->command) && request->inputs[ROLLING_HALO].is_given) ||
        (is_elementwise(request->command) && !broadcast_files(&cut->file, from)))
        return false;
    if (tiling_elements(cut, cut->file.shape) <= request->piece || !has_axes(cut, request, from->device) ||
        output_overwrites_input(request))
        return false;
    tiling_choose(cut, request);
    return !tiling_is_far_flung(cut, &cut->file) || request->given[OPTION_PIECE] ||
           !is_reduction(request->command);
}

/* Of complex numbers, only sums and means come in pieces. The others are given whole groups. */
static bool needs_whole_groups(const command_request *request, axf_dtype input) {
    const axf_reduction reduction = request->command->reduction;
    if (input < AXF_COMPLEX64)
        return axf_is_complex(request->dtype);
    return reduction != AXF_REDUCE_SUM && reduction != AXF_REDUCE_MEAN;
}

static axf_status run_on(axf_device *device, const command_request *given) {
    input_files files;
    command_request own = *given;
    const command_request *request = &own;
    reading from = {.request = request, .files = &files, .device = device};
    axf_status status = open_files(&files, request, device);
    operation uncut = *given->command;
    uncut.reduction = uncut.sweep = 0;
    if (status == AXF_OK && needs_whole_groups(given, files.each[FILE_INPUT].facts.dtype))
        own.command = &uncut;
    tiling cut = {0};
    const bool by_segments = reduces_segments(request->command->row);
    const bool by_order = puts_in_order(request->command->row);
    if (status == AXF_OK && by_order && choose_boxes_for_order(&cut, &from)) {
        from.cut = &cut;
        hold_far_flung_files(&files, &cut, device);
        status = run_order_by_boxes(&from);
    } else if (status == AXF_OK && by_segments && choose_boxes_for_segments(&cut, &from)) {
        from.cut = &cut;
        status = run_segments_by_boxes(&from);
    } else if (status == AXF_OK && !by_segments && !by_order && is_better_in_pieces(&cut, &from)) {
        from.cut = &cut;
        if (!is_reduction(request->command))
            hold_far_flung_files(&files, &cut, device);
        status = run_by_boxes(&from, NULL);
    } else if (status == AXF_OK) {
        const axf_tensor *result = compute(&from);
        /* A view of a mapped file would change under its own output. */
        if (request->command->row->family == AXF_FAMILY_VIEW && output_overwrites_input(request))
            result = axf_copy(result, NULL);
        status = outlet_deliver(request, result);
    }
    close_files(&files);
    return status;
}

int run_operation(const command_request *request) {
    if (is_standard_stream(request->given[OPTION_OUTPUT]) && isatty(STDOUT_FILENO))
        return report_usage(request, &(usage_error){"-o - would write a binary file to the terminal"});

    axf_device *device = axf_device_open(request->given[OPTION_DEVICE]);
    axf_scope *scope = axf_scope_begin();
    warn_of_slow_default(request, device);
    axf_status status = axf_device_status(device);
    if (status == AXF_OK && (status = outlet_check(request)) == AXF_OK)
        status = run_on(device, request);
    int exit_status = status == AXF_OK ? EXIT_SUCCESS : report_failure(request->command);
    axf_scope_end(scope);
    axf_device_close(device);
    return exit_status;
}
