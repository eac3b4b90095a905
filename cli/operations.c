#include "operations.h"

#include "order.h"
#include "parameters.h"
#include "segments.h"

#include <string.h>

#define OPTION_SPELLING(constant, ...) [constant] = {__VA_ARGS__},
const option_spelling option_spellings[OPTION_COUNT] = {OPTION_TABLE(OPTION_SPELLING)};

#define WITH(option) (1u << OPTION_##option)

const operation devices_command = {.name = "devices",
                                   .summary =
                                       "Lists every device, and the reason for each plugin that offers none.",
                                   .options = WITH(JSON)};

const operation list_command = {
    .name = "list", .summary = "Lists what a .npz or safetensors file holds.", .options = WITH(JSON)};

static bool is_offered(const axf_operation *row) {
    for (int32_t at = 0; at < row->input_count; at++)
        if (!parameter_form(&row->inputs[at]) || (at > 0 && row->inputs[at].kind == AXF_INPUT_TENSORS))
            return false;
    return row->input_count <= MOST_INPUTS && is_positional(&row->inputs[0]);
}

/* Whether a box of the result can be made from boxes of the files. */
static bool works_in_boxes(const axf_operation *row) {
    for (int32_t at = 1; at < row->input_count; at++)
        if (is_array(&row->inputs[at]))
            return row->family == AXF_FAMILY_ELEMENTWISE;
    return row->inputs[0].kind != AXF_INPUT_TENSORS &&
           (row->family == AXF_FAMILY_REDUCTION || row->family == AXF_FAMILY_NORMALIZATION ||
            row->family == AXF_FAMILY_SCAN || row->family == AXF_FAMILY_WINDOW ||
            row->family == AXF_FAMILY_ELEMENTWISE);
}

static unsigned options_of(const axf_operation *row) {
    unsigned taken = WITH(DEVICE) | WITH(OUTPUT) |
                     (works_in_boxes(row) || reduces_segments(row) || puts_in_order(row) ? WITH(PIECE) : 0);
    for (int option = 0; option < OPTION_COUNT; option++)
        taken |= row->options & option_spellings[option].bit ? 1U << option : 0;
    for (int32_t at = 1; at < row->input_count; at++)
        taken |= row->inputs[at].kind == AXF_INPUT_MAP ? WITH(MAP) : 0;
    return taken;
}

/* An operation that has neither partial results nor a sweep is given whole groups. */
static axf_sweep_kind sweep_of(const axf_operation *row) {
    static const char *const names[] = {[AXF_SWEEP_CUMSUM] = "cumsum",
                                        [AXF_SWEEP_CUMPROD] = "cumprod",
                                        [AXF_SWEEP_SOFTMAX] = "softmax",
                                        [AXF_SWEEP_LOG_SOFTMAX] = "log_softmax"};
    for (size_t kind = 1; kind < sizeof names / sizeof *names; kind++)
        if (strcmp(names[kind], row->name) == 0)
            return (axf_sweep_kind)kind;
    return 0;
}

const operation *operations(void) {
    static operation offered[MOST_OPERATIONS + 1];
    if (offered[0].name)
        return offered;
    const axf_operation *row;
    for (int32_t number = 0, count = 0; count < MOST_OPERATIONS && (row = axf_operation_at(number)); number++)
        if (is_offered(row))
            offered[count++] =
                (operation){.name = row->standard_name,
                            .alias = strcmp(row->name, row->standard_name) != 0 ? row->name : NULL,
                            .summary = row->help,
                            .options = options_of(row),
                            .row = row,
                            .reduction = row->reduction,
                            .sweep = sweep_of(row)};
    return offered;
}
