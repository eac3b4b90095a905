#include "segments/arrangement.h"

/* These turn each segment's length into the place of its first member. */
static void keep_order(call *self, arrangement *made, int64_t *lengths, int64_t segments) {
    slot_range *next = made->ranges = list_new(self, made->range_count, sizeof *next);
    for (int64_t segment = 0, member = 0; next && segment < segments; segment++) {
        const int64_t length = lengths[segment];
        if (segment == 0 || length != next[-1].length)
            *next++ = (slot_range){segment, 0, length, member};
        next[-1].count++;
        lengths[segment] = member;
        member += length;
    }
}

static void order_by_length(call *self, arrangement *made, int64_t *lengths, int64_t segments) {
    int64_t longest = 0;
    for (int64_t segment = 0; segment < segments; segment++)
        longest = lengths[segment] > longest ? lengths[segment] : longest;
    int64_t *of_length = list_of_zeros(self, longest + 1, sizeof *of_length);
    if (!of_length)
        return;
    made->range_count = 0;
    for (int64_t segment = 0; segment < segments; segment++)
        made->range_count += of_length[lengths[segment]]++ == 0;
    made->ranges = list_new(self, made->range_count, sizeof *made->ranges);
    made->slots = list_new(self, segments, sizeof *made->slots);
    for (int64_t length = 0, range = 0, slot = 0, member = 0; made->slots && length <= longest; length++) {
        const int64_t count = of_length[length];
        if (count == 0)
            continue;
        of_length[length] = range;
        made->ranges[range++] = (slot_range){slot, 0, length, member};
        slot += count;
        member += count * length;
    }
    for (int64_t segment = 0; made->slots && segment < segments; segment++) {
        slot_range *own = &made->ranges[of_length[lengths[segment]]];
        made->slots[segment] = own->first + own->count;
        lengths[segment] = own->first_member + own->count++ * own->length;
    }
    list_free(of_length);
}

static bool is_sorted(const int64_t *ids, int64_t rows) {
    int64_t row = 1;
    while (row < rows && ids[row - 1] <= ids[row])
        row++;
    return row >= rows;
}

/* Sorted ids would wait for one counter, row after row. */
static void count_sorted(int64_t *lengths, const int64_t *ids, int64_t rows, int64_t segments) {
    for (int64_t row = 0; row < rows; row++)
        lengths[ids[row]] = row + 1;
    for (int64_t segment = 0, start = 0; segment < segments; segment++) {
        const int64_t end = lengths[segment] ? lengths[segment] : start;
        lengths[segment] = end - start;
        start = end;
    }
}

enum { ROWS_AHEAD = 16 };

static void list_members(int64_t *members, int64_t *places, const int64_t *ids, int64_t rows) {
    for (int64_t row = 0; row < rows; row++) {
        if (row + 2 * ROWS_AHEAD < rows) {
            __builtin_prefetch(&places[ids[row + 2 * ROWS_AHEAD]], 1);
            __builtin_prefetch(&members[places[ids[row + ROWS_AHEAD]]], 1);
        }
        members[places[ids[row]]++] = row;
    }
}

static void list_sorted_members(int64_t *members, const int64_t *places, const int64_t *ids, int64_t rows) {
    for (int64_t row = 0, start = 0; row < rows; row++) {
        start = ids[row] == ids[start] ? start : row;
        members[places[ids[row]] + row - start] = row;
    }
}

bool arrange(call *self, arrangement *made, const int64_t *ids, int64_t rows, int64_t segments,
             int64_t most_ranges) {
    *made = (arrangement){.rows = rows};
    int64_t *lengths = list_of_zeros(self, segments, sizeof *lengths);
    if (!lengths)
        return false;
    const bool sorted = is_sorted(ids, rows);
    if (sorted)
        count_sorted(lengths, ids, rows, segments);
    for (int64_t row = 0; !sorted && row < rows; row++)
        lengths[ids[row]]++;
    for (int64_t segment = 0; segment < segments; segment++)
        made->range_count += segment == 0 || lengths[segment] != lengths[segment - 1];
    (made->range_count <= most_ranges ? keep_order : order_by_length)(self, made, lengths, segments);
    if (!sorted || made->slots)
        made->members = list_new(self, rows, sizeof *made->members);
    if (made->members && sorted)
        list_sorted_members(made->members, lengths, ids, rows);
    else if (made->members)
        list_members(made->members, lengths, ids, rows);
    list_free(lengths);
    return call_ok(self);
}

void arrangement_free(arrangement *made) {
    list_free(made->members);
    list_free(made->slots);
    list_free(made->ranges);
    *made = (arrangement){0};
}
