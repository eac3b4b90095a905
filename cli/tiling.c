#include "tiling.h"

#include "windows.h"

enum {
    SHORTEST_RUN_BYTES = 512,
    WIDEST_SPACING = 16,        /* in runs */
    LONG_RUN_BYTES = 1 << 18,   /* longer reads are no faster */
    FAIR_RUN_BYTES = 1 << 14,   /* reads this long are worth less than a pass saved */
    MOST_OPEN_GROUPS = 1 << 16, /* each has a state for every level of its tree */
    BOXES_PER_PIECE = 8         /* where a box has a result and temporaries of its own size */
};

static int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static void mark_reduced(tiling *cut, const command_request *request) {
    for (int axis = 0; axis < AXF_MAX_RANK; axis++)
        cut->reduced[axis] = !request->given[OPTION_AXIS] && !is_elementwise(request->command);
    for (int64_t at = 0; at < request->axes.count; at++)
        cut->reduced[request->axes.items[at] + (request->axes.items[at] < 0 ? cut->file.rank : 0)] = true;
}

int64_t tiling_elements(const tiling *cut, const int64_t *lengths) {
    return tiling_size(cut, lengths, false) * tiling_size(cut, lengths, true);
}

int64_t tiling_size(const tiling *cut, const int64_t *lengths, bool reduced) {
    int64_t size = 1;
    for (int axis = 0; axis < cut->file.rank; axis++)
        size *= cut->reduced[axis] == reduced ? lengths[axis] : 1;
    return size;
}

/* Returns the axis that it cuts, or -1 if all fits. */
static int fit(tiling *cut, bool reduced, int64_t room) {
    int cut_axis = -1;
    for (int axis = cut->file.rank - 1; axis >= 0; axis--) {
        if (cut->reduced[axis] != reduced)
            continue;
        int64_t length = cut->file.shape[axis];
        cut->largest[axis] = least(length, room > 0 ? room : 1);
        if (cut_axis < 0 && cut->largest[axis] < length)
            cut_axis = axis;
        room /= length > 0 ? length : 1;
    }
    return cut_axis;
}

/* How many bytes of a box lie in one stretch of a file of that order. `ending` gets the axis that is not whole, or -1. */
static int64_t run_bytes_in(const tiling *cut, bool fortran_order, int *ending) {
    int64_t bytes = (int64_t)axf_dtype_size(cut->file.dtype);
    *ending = -1;
    for (int step = 0; step < cut->file.rank && *ending < 0; step++) {
        int axis = fortran_order ? step : cut->file.rank - 1 - step;
        bytes *= cut->largest[axis];
        *ending = cut->largest[axis] < cut->file.shape[axis] ? axis : -1;
    }
    return bytes;
}

static void measure_runs(tiling *cut) {
    int axis;
    cut->run_bytes = run_bytes_in(cut, cut->file.fortran_order, &axis);
}

bool tiling_is_far_flung(const tiling *cut, const axf_npy_facts *file) {
    int lacking = cut->file.rank - file->rank;
    if (lacking < 0)
        return false;
    tiling own = {.file = *file};
    for (int axis = 0; axis < file->rank; axis++)
        own.largest[axis] = least(cut->largest[lacking + axis], file->shape[axis]);
    int axis;
    return run_bytes_in(&own, file->fortran_order, &axis) < SHORTEST_RUN_BYTES && axis >= 0 &&
           file->shape[axis] / own.largest[axis] > WIDEST_SPACING;
}

static int first_reduced(const tiling *cut) {
    for (int axis = 0; axis < cut->file.rank; axis++)
        if (cut->reduced[axis])
            return axis;
    return -1;
}

/* ---- Reductions ---------------------------------------------------------------------------------------- */

/* False if the operation cannot work on boxes with room for so many groups. */
static bool try_groups(tiling *cut, const command_request *request, int64_t room) {
    fit(cut, false, room);
    int64_t groups = tiling_size(cut, cut->largest, false);
    bool may_cut = request->command->reduction && groups > 0 && tiling_size(cut, cut->file.shape, true) > 0;
    int group_cut = fit(cut, true, may_cut ? request->piece / groups : INT64_MAX);
    cut->cuts_groups = group_cut >= 0;
    cut->row_axis = cut->cuts_groups ? group_cut : first_reduced(cut);
    measure_runs(cut);
    if (cut->cuts_groups)
        return groups <= MOST_OPEN_GROUPS;
    return groups <= 1 || groups * tiling_size(cut, cut->largest, true) <= request->piece;
}

/* Long runs come first, then whole groups, then large boxes. */
static bool is_no_worse(const tiling *trial, const tiling *best) {
    int64_t gain = least(trial->run_bytes, LONG_RUN_BYTES) - least(best->run_bytes, LONG_RUN_BYTES);
    return gain != 0 ? gain > 0 : trial->cuts_groups <= best->cuts_groups;
}

static void choose_for_reduction(tiling *cut, const command_request *request) {
    tiling trial = *cut;
    bool found = false;
    for (int64_t room = 1;; room = room > request->piece / 2 ? request->piece : 2 * room) {
        if (try_groups(&trial, request, room) && (!found || is_no_worse(&trial, cut))) {
            *cut = trial;
            found = true;
        }
        if (room == request->piece)
            break;
    }
    if (!found)
        try_groups(cut, request, INT64_MAX);
}

/* ---- Results of the input's shape ---------------------------------------------------------------------- */

/* The last reduced axis that a box does not hold whole, or -1. */
static int open_axis(const tiling *cut) {
    int axis = cut->file.rank - 1;
    while (axis >= 0 && !(cut->reduced[axis] && cut->largest[axis] < cut->file.shape[axis]))
        axis--;
    return axis;
}

/* The shorter of a box's runs in the input and in the result, which is row-major. */
static int64_t shorter_run(const tiling *cut, int *ending) {
    int read_ending;
    int64_t read = run_bytes_in(cut, cut->file.fortran_order, &read_ending);
    int64_t written = run_bytes_in(cut, false, ending);
    *ending = read < written ? read_ending : *ending;
    return least(read, written);
}

/* Doubles the box where its runs are shortest while it fits, and returns their bytes. So a scan's pieces are whole
 * subtrees. */
static int64_t grow(tiling *cut, int64_t room) {
    for (;;) {
        int axis;
        int64_t bytes = shorter_run(cut, &axis);
        if (axis < 0)
            return bytes;
        if (open_axis(cut) >= 0 &&
            (cut->reduced[axis] || 2 * tiling_size(cut, cut->largest, false) > MOST_OPEN_GROUPS))
            axis = open_axis(cut);
        int64_t length = cut->largest[axis];
        int64_t doubled = length + least(length, cut->file.shape[axis] - length);
        if (tiling_elements(cut, cut->largest) / length > room / doubled)
            return bytes;
        cut->largest[axis] = doubled;
    }
}

static int64_t room_for_results(const command_request *request) {
    return request->given[OPTION_PIECE] ? request->piece : request->piece / BOXES_PER_PIECE;
}

/* Whole groups take one pass, so they are preferred unless their runs are short. */
static void choose_for_elements(tiling *cut, const command_request *request) {
    int64_t room = room_for_results(request);
    tiling whole = *cut;
    for (int axis = 0; axis < cut->file.rank; axis++) {
        cut->largest[axis] = 1;
        whole.largest[axis] = cut->reduced[axis] ? cut->file.shape[axis] : 1;
    }
    int64_t fair = least(grow(cut, room), FAIR_RUN_BYTES);
    if ((tiling_elements(cut, whole.largest) <= room && grow(&whole, room) >= fair) ||
        !request->command->sweep)
        *cut = whole;
    cut->cuts_groups = open_axis(cut) >= 0;
    cut->row_axis = cut->cuts_groups ? open_axis(cut) : first_reduced(cut);
    measure_runs(cut);
}

/* No axis counts as reduced, as any box can be read with its halo. It is long enough for that to add little. */
static void choose_for_windows(tiling *cut, const command_request *request) {
    enum { WINDOWS_IN_A_BOX = 4 };
    const int along = window_axis(request, cut->file.rank);
    const int64_t length = cut->file.shape[along], width = request->inputs[ROLLING_WINDOW].value.integer;
    for (int axis = 0; axis < cut->file.rank; axis++) {
        cut->reduced[axis] = false;
        cut->largest[axis] = 1;
    }
    if (width > 0)
        cut->largest[along] = width > length / WINDOWS_IN_A_BOX ? length : WINDOWS_IN_A_BOX * width;
    grow(cut, room_for_results(request));
    cut->row_axis = -1;
    measure_runs(cut);
}

/* ---- Boxes --------------------------------------------------------------------------------------------- */

void tiling_choose(tiling *cut, const command_request *request) {
    mark_reduced(cut, request);
    if (is_reduction(request->command))
        choose_for_reduction(cut, request);
    else if (has_windows(request->command))
        choose_for_windows(cut, request);
    else
        choose_for_elements(cut, request);
}

void tiling_first(const tiling *cut, box *part) {
    for (int axis = 0; axis < cut->file.rank; axis++) {
        part->start[axis] = 0;
        part->length[axis] = cut->reduced[axis] ? cut->file.shape[axis] : cut->largest[axis];
    }
}

bool tiling_next(const tiling *cut, box *part) {
    for (int axis = cut->file.rank - 1; axis >= 0; axis--) {
        if (cut->reduced[axis])
            continue;
        int64_t start = part->start[axis] + part->length[axis];
        part->start[axis] = start < cut->file.shape[axis] ? start : 0;
        part->length[axis] = least(cut->largest[axis], cut->file.shape[axis] - part->start[axis]);
        if (part->start[axis] > 0)
            return true;
    }
    return false;
}

int64_t tiling_rows(const tiling *cut) {
    int64_t rows = 1;
    for (int axis = 0; axis <= cut->row_axis; axis++)
        rows *= cut->reduced[axis] ? cut->file.shape[axis] : 1;
    return rows;
}

int64_t tiling_take_rows(const tiling *cut, box *part, int64_t row, int64_t end) {
    int64_t rest = row < end ? row : 0;
    for (int axis = cut->row_axis; axis >= 0; axis--)
        if (cut->reduced[axis]) {
            int64_t length = cut->file.shape[axis];
            part->start[axis] = length > 0 ? rest % length : 0;
            part->length[axis] = 1;
            rest /= length > 0 ? length : 1;
        }
    int axis = cut->row_axis;
    return part->length[axis] =
               least(least(cut->largest[axis], end - row), cut->file.shape[axis] - part->start[axis]);
}
