#include "inputs.h"

#include "windows.h"

#include <stdlib.h>

typedef enum lineup { WITH_INPUT, WITH_GROUPS, AS_RESULT } lineup;

static axf_tensor *read_whole(const input_file *file, axf_device *device) {
    static const int64_t origin[AXF_MAX_RANK];
    return read_file(file, device, origin, file->facts.shape);
}

static axf_tensor *read_box(const input_file *file, axf_device *device, const box *part) {
    int32_t rank = file->facts.rank;
    if (!file->whole)
        return read_file(file, device, part->start, part->length);
    axf_tensor *view = file->whole;
    for (int32_t axis = 0; axis < rank; axis++)
        view = axf_slice(view, axis, part->start[axis], part->start[axis] + part->length[axis], 1);
    return axf_copy(view, NULL);
}

/* One that can be neither mapped nor copied is read by boxes after all. */
void hold_far_flung_files(input_files *files, const tiling *cut, axf_device *device) {
    for (input_file *file = files->each; file < files->each + files->count; file++)
        if ((file->reader || file->tensor) && tiling_is_far_flung(cut, &file->facts)) {
            axf_tensor *whole = read_whole(file, device);
            file->whole = axf_status_of(whole) == AXF_OK ? whole : NULL;
        }
}

/* The part of a file that lines up with the box, as its axes do with the input's from the last. */
static axf_tensor *load_part(const reading *from, int number, lineup how) {
    const tiling *cut = from->cut;
    axf_npy_facts own = from->files->each[number].facts;
    bool has_reduced = how == AS_RESULT ? from->request->given[OPTION_KEEPDIMS] != NULL
                                        : how == WITH_INPUT || own.rank == cut->file.rank;
    box wanted = {0};
    int64_t lengths[AXF_MAX_RANK];
    int left = own.rank;
    bool fits = true;
    for (int axis = cut->file.rank - 1; axis >= 0; axis--) {
        lengths[axis] = 1;
        if (cut->reduced[axis] && !has_reduced)
            continue;
        bool is_single = cut->reduced[axis] && how != WITH_INPUT;
        int64_t length = left > 0 ? own.shape[left - 1] : 1;
        bool is_whole = left > 0 && length == (is_single ? 1 : cut->file.shape[axis]);
        fits &= is_whole || (length == 1 && how != AS_RESULT);
        bool follows = is_whole && !is_single && (length != 1 || from->part.length[axis] == 0);
        if (left > 0) {
            wanted.start[--left] = follows ? from->part.start[axis] : 0;
            wanted.length[left] = lengths[axis] = follows ? from->part.length[axis] : 1;
        }
    }
    if (!fits || left > 0) {
        shape_words shapes[2] = {shape_as_words(own.shape, own.rank),
                                 shape_as_words(cut->file.shape, cut->file.rank)};
        return axf_error(AXF_ERROR_SHAPE, "'%s' of shape %s does not fit %s of shape %s",
                         file_name(from->request, number), shapes[0].text,
                         how == WITH_INPUT ? "an input" : "the result for an input", shapes[1].text);
    }
    axf_tensor *part = read_box(&from->files->each[number], from->device, &wanted);
    return axf_reshape(part, (axf_ints){lengths, cut->file.rank});
}

static axf_tensor *load(const reading *from, int number, lineup how) {
    if (!file_name(from->request, number))
        return NULL;
    return from->cut ? load_part(from, number, how) : read_whole(&from->files->each[number], from->device);
}

static axf_tensor *load_array(const reading *from, const operand_text *operand, int number, lineup how) {
    switch (operand->kind) {
    case OPERAND_ABSENT:
    case OPERAND_EARLIER: return NULL;
    case OPERAND_SIGNED: return axf_scalar_int(operand->signed_value);
    case OPERAND_UNSIGNED: return axf_scalar_uint(operand->unsigned_value);
    case OPERAND_REAL: return axf_scalar(operand->real_value);
    case OPERAND_FILE: return load(from, number, how);
    }
    return axf_error(AXF_ERROR_ARGUMENT, "%d is no kind of operand", (int)operand->kind);
}

axf_tensor *read_input(const reading *from) {
    return load_array(from, &from->request->inputs[0].array, FILE_INPUT, WITH_INPUT);
}

static axf_tensor *load_operand(const reading *from, int32_t step, int place) {
    const step_text *text = &from->request->map.steps[step];
    return load_array(from, &text->operands[place], FILE_OPERANDS + 2 * step + place,
                      text->lineup == AXF_PER_GROUP ? WITH_GROUPS : WITH_INPUT);
}

static int32_t fork_of(const operand_text *operand) {
    return operand->kind == OPERAND_EARLIER ? AXF_AFTER((int32_t)operand->signed_value) : 0;
}

void add_settings(axf_options *options, const reading *from) {
    const command_request *request = from->request;
    const char *const *given = request->given;
    options->dtype = request->dtype;
    options->axes = (axf_ints){given[OPTION_AXIS] ? request->axes.items : NULL, request->axes.count};
    options->correction = request->correction;
    options->order = request->order;
    options->keepdims = from->cut ? is_reduction(request->command) : given[OPTION_KEEPDIMS] != NULL;
    options->skip_nan = given[OPTION_SKIP_NAN] != NULL;
    options->last_index = given[OPTION_LAST_INDEX] != NULL;
    options->exclusive = given[OPTION_EXCLUSIVE] != NULL;
    options->reverse = given[OPTION_REVERSE] != NULL;
}

void add_operands(axf_options *options, const reading *from, axf_step steps[AXF_MAX_MAP_STEPS]) {
    const command_request *request = from->request;
    options->where = load(from, FILE_WHERE, WITH_INPUT);
    options->weights = load(from, FILE_WEIGHTS, WITH_INPUT);
    for (int32_t at = 0; at < request->map.count; at++) {
        const step_text *step = &request->map.steps[at];
        steps[at] = (axf_step){step->op,
                               step->lineup,
                               load_operand(from, at, 0),
                               load_operand(from, at, 1),
                               fork_of(&step->operands[0]),
                               fork_of(&step->operands[1])};
    }
    options->map = (axf_map){steps, request->map.count, sizeof *steps};
}

void add_earlier_result(axf_options *options, const reading *from) {
    axf_tensor *earlier = load(from, FILE_ACCUMULATE, AS_RESULT);
    options->out = earlier ? axf_copy(earlier, NULL) : NULL;
    options->accumulate = earlier != NULL;
}

void add_later_inputs(axf_argument arguments[MOST_INPUTS], const reading *from) {
    const axf_operation *row = from->request->command->row;
    for (int32_t at = 1; at < row->input_count; at++) {
        const parameter *typed = &from->request->inputs[at];
        int32_t kind = row->inputs[at].kind;
        if (typed->number_count > 0)
            arguments[at].tensor =
                axf_from_data(from->device, AXF_FLOAT64, AXF_SHAPE(typed->number_count), typed->numbers);
        else if (is_array(&row->inputs[at]))
            arguments[at].tensor = load_array(from, &typed->array, FILE_INPUT + at, WITH_INPUT);
        else if (kind == AXF_INPUT_SHAPE || kind == AXF_INPUT_AXES || kind == AXF_INPUT_WIDTHS ||
                 kind == AXF_INPUT_SIZES)
            arguments[at].ints =
                (axf_ints){typed->is_given ? typed->integers.items : NULL, typed->integers.count};
        else
            arguments[at] = typed->value;
    }
}

static axf_tensor *compute_with(const reading *from, axf_argument first) {
    const axf_operation *row = from->request->command->row;
    axf_argument arguments[MOST_INPUTS] = {first};
    add_later_inputs(arguments, from);
    axf_step steps[AXF_MAX_MAP_STEPS];
    axf_options options = {.size = sizeof options};
    add_settings(&options, from);
    add_earlier_result(&options, from);
    add_operands(&options, from, steps);
    for (int32_t at = 1; at < row->input_count; at++)
        if (row->inputs[at].kind == AXF_INPUT_MAP) {
            arguments[at].map = options.map;
            options.map = (axf_map){0};
        }
    return row->run(arguments, &options);
}

static axf_tensor *compute_with_halo(const reading *from) {
    command_request request = *from->request;
    reading wider = *from;
    wider.request = &request;
    const int axis = window_axis(&request, from->cut->file.rank);
    const int64_t start = from->part.start[axis];
    const int64_t beside[] = {start, from->cut->file.shape[axis] - start - from->part.length[axis]};
    parameter *halo = &request.inputs[ROLLING_HALO];
    *halo = (parameter){.is_given = true, .integers.count = 2};
    int64_t *sides = halo->integers.items;
    window_reach(&request, sides);
    for (int side = 0; side < 2; side++)
        sides[side] = sides[side] < beside[side] ? sides[side] : beside[side];
    wider.part.start[axis] -= sides[0];
    wider.part.length[axis] += sides[0] + sides[1];
    return compute_with(&wider, (axf_argument){.tensor = read_input(&wider)});
}

axf_tensor *compute(const reading *from) {
    if (from->cut && has_windows(from->request->command))
        return compute_with_halo(from);
    int count = from->request->list_length;
    if (count == 0)
        return compute_with(from, (axf_argument){.tensor = read_input(from)});
    const axf_tensor **list = calloc((size_t)count, sizeof(const axf_tensor *));
    if (!list)
        return axf_error(AXF_ERROR_MEMORY, "out of memory");
    for (int at = 0; at < count; at++)
        list[at] = load(from, FILE_LIST + at, WITH_INPUT);
    axf_tensor *result = compute_with(from, (axf_argument){.tensors = {list, count}});
    free(list);
    return result;
}
