#include "partial/box.h"

#include <inttypes.h>

static int64_t extent(const form *own, int64_t axis) {
    return axis == form_row_axis(own) ? form_most_rows(own) : own->shape[axis] > 0 ? own->shape[axis] : 1;
}

void box_of_whole(range *box, const form *own) {
    for (int64_t axis = 0; axis < own->rank; axis++)
        box[axis] = (range){0, extent(own, axis)};
}

void box_of_rows(range *box, const form *own, range rows) {
    box_of_whole(box, own);
    box[form_row_axis(own)] = rows;
}

bool box_is_rows(const form *own, const range *box) {
    for (int64_t axis = 0; axis < own->rank; axis++)
        if (axis != form_row_axis(own) && range_length(box[axis]) != extent(own, axis))
            return false;
    return true;
}

void box_intersect(range *both, const form *own, const range *a, const range *b) {
    for (int64_t axis = 0; axis < own->rank; axis++)
        both[axis] = (range){a[axis].start > b[axis].start ? a[axis].start : b[axis].start,
                             a[axis].end < b[axis].end ? a[axis].end : b[axis].end};
}

volume box_volume(const form *own, const range *box) {
    volume size = 1;
    for (int64_t axis = 0; axis < own->rank; axis++)
        size *= (uint64_t)range_length(box[axis]);
    return size;
}

volume box_corner(const form *own, const range *box) {
    volume number = 0;
    for (int64_t axis = 0; axis < own->rank; axis++)
        number = number * (uint64_t)extent(own, axis) + (uint64_t)box[axis].start;
    return number;
}

void box_shape(dimensions *shape, const form *own, const range *box) {
    shape->count = own->rank;
    for (int64_t axis = 0; axis < own->rank; axis++)
        shape->items[axis] = own->shape[axis] == 0 ? 0 : range_length(box[axis]);
}

int64_t box_groups(const form *own, const range *box) {
    dimensions shape;
    box_shape(&shape, own, box);
    return shape_size_along(list_of(&shape), ~own->group);
}

int box_cut_axis(const form *own, const range *box) {
    int axis = (int)own->rank - 1;
    while (axis > form_row_axis(own) &&
           (!has_axis(own->group, axis) || range_length(box[axis]) == extent(own, axis)))
        axis--;
    return axis;
}

text box_text(const form *own, const range *box) {
    text made = {"the box ["};
    range rows = box[form_row_axis(own)];
    if (box_is_rows(own, box)) {
        (void)snprintf(made.text, sizeof made.text, "rows %" PRId64 " to %" PRId64, rows.start, rows.end - 1);
        return made;
    }
    for (int64_t axis = 0; axis < own->rank; axis++) {
        size_t used = strlen(made.text);
        (void)snprintf(made.text + used, sizeof made.text - used, "%" PRId64 ":%" PRId64 "%s",
                       box[axis].start, box[axis].end, axis < own->rank - 1 ? ", " : "]");
    }
    return made;
}

int64_t box_number(const form *own, const range *box, int64_t local) {
    int first = form_row_axis(own);
    int64_t number = 0;
    int64_t stride = 1;
    for (int64_t axis = own->rank - 1; axis > first; axis--)
        if (has_axis(own->group, axis)) {
            number += (box[axis].start + local % range_length(box[axis])) * stride;
            local /= range_length(box[axis]);
            stride *= own->shape[axis];
        }
    return number + (box[first].start + local) * stride;
}

run_cursor box_runs(const form *own, const range *box) {
    int cut = box_cut_axis(own, box);
    run_cursor runs = {.form = own,
                       .box = box,
                       .count = 1,
                       .length = range_length(box[cut]) * form_number_stride(own, cut),
                       .start = own->reverse ? own->shape[cut] - box[cut].end : box_number(own, box, 0),
                       .line = 1};
    for (int axis = 0; axis < cut; axis++)
        if (has_axis(own->group, axis) && range_length(box[axis]) > 1) {
            runs.line = range_length(box[axis]);
            runs.step = form_number_stride(own, axis);
            runs.count *= runs.line;
        }
    runs.left = runs.line;
    return runs;
}

/* The subtrees grow up to the most even number in the run, and shrink after it. */
int64_t box_subtrees(const form *own, const range *box) {
    int64_t count = 0;
    for (run_cursor runs = box_runs(own, box); runs.at < runs.count && runs.length > 0;
         run_cursor_next(&runs)) {
        uint64_t start = (uint64_t)runs.start;
        uint64_t end = start + (uint64_t)runs.length;
        uint64_t peak = end & UINT64_MAX << (63 - __builtin_clzll(start ^ end));
        count += __builtin_popcountll(peak - start) + __builtin_popcountll(end - peak);
    }
    return count;
}
