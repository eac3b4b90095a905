/* A partial as bytes. docs/partial-formats.md gives the format. */
#include "backend/memory.h"
#include "partial/partial.h"

#include <inttypes.h>
#include <stdlib.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
              "the format is little-endian, and is copied as it is");

enum { FORMAT_VERSION = 2, MAGIC_BYTES = 8 };
static const char magic[MAGIC_BYTES] = {'A', 'X', 'F', 'P', 'A', 'R', 'T', '\n'};

typedef struct head {
    char magic[MAGIC_BYTES];
    uint32_t version;
    uint32_t formula_revision;
    uint64_t size;
    uint64_t part_count;
} head;

/* A partial has only the sections that it needs, so a new kind keeps older releases from those partials alone. */
enum {
    SECTION_MAP = 1,
    SECTION_PARAMETER = 2,
    SECTION_FORMULA = 3,
    SECTION_REVERSE = 4,
    SECTION_BOXES = 5,
    SECTION_KINDS = 5
};

typedef struct section_head {
    uint32_t kind;
    uint32_t size; /* of what follows */
} section_head;

uint64_t partial_digest(uint64_t so_far, const void *bytes, size_t size) {
    for (size_t at = 0; at < size; at++)
        so_far = (so_far ^ ((const unsigned char *)bytes)[at]) * UINT64_C(0x100000001b3);
    return so_far;
}

static size_t form_bytes(int64_t rank) {
    return offsetof(form, shape) + (size_t)rank * sizeof(int64_t);
}

static size_t states_bytes(const form *own, axf_dtype state) {
    return state ? (size_t)(form_groups(own) * dtype_bytes(state)) : 0;
}

/* Pieces with unknown steps came in format 1, and may have used any formula of its time. */
static uint32_t formula_revision_of(const form *own) {
    uint32_t newest = own->dtype && !own->map.is_known ? 1 : chain_formula_revision(&own->map);
    return own->method_revision > newest ? (uint32_t)own->method_revision : newest;
}

static size_t steps_bytes(const chain *map) {
    return (size_t)map->count * sizeof *map->steps;
}

typedef struct section {
    section_head head;
    const void *contents;
} section;

/* Returns how many the form has, which are in the order of their kinds. */
static uint64_t list_sections(const form *own, bool has_boxes, section sections[SECTION_KINDS]) {
    uint64_t count = 0;
    if (own->map.is_known)
        sections[count++] = (section){{SECTION_MAP, (uint32_t)steps_bytes(&own->map)}, own->map.steps};
    if (form_method(own)->parameter)
        sections[count++] = (section){{SECTION_PARAMETER, sizeof own->parameter}, &own->parameter};
    if (own->method_revision)
        sections[count++] = (section){{SECTION_FORMULA, sizeof own->method_revision}, &own->method_revision};
    if (own->reverse)
        sections[count++] = (section){{SECTION_REVERSE, 0}, ""};
    if (has_boxes)
        sections[count++] = (section){{SECTION_BOXES, 0}, ""};
    return count;
}

static size_t sections_bytes(const form *own, bool has_boxes) {
    section sections[SECTION_KINDS];
    size_t size = sizeof(uint64_t);
    for (uint64_t at = 0, count = list_sections(own, has_boxes, sections); at < count; at++)
        size += sizeof(section_head) + sections[at].head.size;
    return size;
}

/* All but the parts. */
static size_t fixed_bytes(const form *own, bool has_boxes) {
    size_t size = sizeof(head) + form_bytes(own->rank) + sections_bytes(own, has_boxes) + sizeof(uint64_t);
    channel earlier[MOST_CHANNELS];
    for (int at = 0, count = form_earlier_channels(own, earlier); at < count; at++)
        size += states_bytes(own, earlier[at].work_type);
    return size;
}

static bool has_boxes(const axf_partial *partial) {
    return partial->parts && partial->parts->has_boxes;
}

/* Without boxes, a part gives only its rows. */
static size_t place_bytes(const form *own, bool has_boxes) {
    return (has_boxes ? (size_t)own->rank : 1) * sizeof(range);
}

size_t axf_partial_size(const axf_partial *partial) {
    if (!partial || partial->status != AXF_OK)
        return 0;
    const part_set *parts = partial->parts;
    return fixed_bytes(&partial->form, has_boxes(partial)) +
           (parts ? parts->count * place_bytes(&partial->form, parts->has_boxes) + parts->bytes : 0);
}

size_t axf_partial_size_limit(const axf_partial *partial) {
    if (!partial || partial->status != AXF_OK || !partial->form.dtype)
        return axf_partial_size(partial);
    const form *own = &partial->form;
    uint64_t each = (uint64_t)form_row_elements(own);
    uint64_t elements = each * (uint64_t)form_most_rows(own);
    /* No block is smaller than the power of two that divides a row. */
    int sizes = elements > 0 ? 64 - __builtin_clzll(elements) - __builtin_ctzll(each) : 0;
    channel channels[MOST_CHANNELS];
    size_t size = sizeof(range);
    for (int number = 0, count = form_channels(own, channels); number < count; number++)
        size += (channels[number].ordered && sizes > 1 ? 2 * (size_t)(sizes - 1) : 1) *
                states_bytes(own, channels[number].state);
    /* Unknown steps may yet become known, and partials that can be merged must have one limit. */
    form longest = *own;
    longest.map = (chain){.is_known = true, .count = AXF_MAX_MAP_STEPS};
    return fixed_bytes(&longest, false) + size;
}

static void put(char **cursor, const void *bytes, size_t size) {
    memcpy(*cursor, bytes, size);
    *cursor += size;
}

static void put_states(call *self, char **cursor, const axf_tensor *states) {
    size_t size = states ? (size_t)(shape_size(states->shape) * dtype_bytes(states->dtype)) : 0;
    if (size > 0 && call_ok(self))
        call_check(self, memory_read(states->device, *cursor, states->storage->memory, 0, (int64_t)size));
    *cursor += size;
}

static void put_sections(char **cursor, const axf_partial *partial) {
    section sections[SECTION_KINDS];
    uint64_t count = list_sections(&partial->form, has_boxes(partial), sections);
    put(cursor, &count, sizeof count);
    for (const section *each = sections; each < sections + count; each++) {
        put(cursor, &each->head, sizeof each->head);
        put(cursor, each->contents, each->head.size);
    }
}

axf_status axf_partial_write(const axf_partial *partial, void *bytes, size_t capacity) {
    call self;
    size_t size = axf_partial_size(partial);
    if (partial_begin(&self, __func__, partial, NULL, 0) && (!bytes || size > capacity))
        call_refuse(&self, AXF_ERROR_ARGUMENT, "the partial needs %zu bytes, and has room for %zu", size,
                    bytes ? capacity : 0);
    if (!call_ok(&self) || !bytes)
        return call_end_status(&self);
    const form *own = &partial->form;
    head first = {.version = FORMAT_VERSION,
                  .formula_revision = formula_revision_of(own),
                  .size = size,
                  .part_count = part_set_count(partial->parts)};
    memcpy(first.magic, magic, sizeof magic);
    char *cursor = bytes;
    put(&cursor, &first, sizeof first);
    put(&cursor, own, form_bytes(own->rank));
    put_sections(&cursor, partial);
    for (int at = 0; at < MOST_CHANNELS; at++)
        put_states(&self, &cursor, partial->findings[at]);
    for (const part *each = part_set_first(partial->parts); each;
         each = part_set_after(partial->parts, each)) {
        put(&cursor, has_boxes(partial) ? each->box : &each->box[form_row_axis(own)],
            place_bytes(own, has_boxes(partial)));
        for (int number = 0; number < MOST_CHANNELS; number++)
            for (int place = 0; place < each->counts[number]; place++)
                put_states(&self, &cursor, each->blocks[number][place].states);
    }
    if (call_ok(&self))
        put(&cursor, &(uint64_t){partial_digest(DIGEST_START, bytes, size - sizeof(uint64_t))},
            sizeof(uint64_t));
    return call_end_status(&self);
}

typedef struct reader {
    call call;
    const char *cursor;
    size_t left;
    bool has_boxes;
    axf_partial contents;
} reader;

/* NULL, and a failure, where there are not that many bytes. */
static const char *take(reader *self, size_t size) {
    if (!call_ok(&self->call) || size > self->left) {
        call_refuse(&self->call, AXF_ERROR_FORMAT, "the bytes end too soon");
        return NULL;
    }
    self->left -= size;
    self->cursor += size;
    return self->cursor - size;
}

static bool take_into(reader *self, void *to, size_t size) {
    const char *from = take(self, size);
    return from && memcpy(to, from, size);
}

static void check_block(reader *self, const char *bytes, const range *box, axf_dtype state, const block *of) {
    const form *own = &self->contents.form;
    int64_t groups = box_groups(own, box);
    run_cursor runs = box_runs(own, box);
    if (of->depth == 1) {
        bool is_count = state == AXF_INT64;
        states_check_numbers(&self->call, own, bytes, groups, state, of->start,
                             is_count ? runs.count * runs.length : of->count);
        return;
    }
    for (; state == AXF_STATE_PAIR && runs.at < runs.count; run_cursor_next(&runs))
        for (int64_t start = runs.start, end = start + runs.length, count; start < end; start += count) {
            count = (int64_t)1 << subtree_level(start, end, TREE_LEVELS);
            states_check_numbers(&self->call, own, bytes, groups, state, start, count);
            bytes += groups * dtype_bytes(state);
        }
}

/* Fails unless so many states of each group of the box are left, without overflow. */
static bool check_left(reader *self, const range *box, int64_t depth, axf_dtype state) {
    volume size =
        (volume)(uint64_t)depth * (uint64_t)(box_groups(&self->contents.form, box) * dtype_bytes(state));
    return size <= self->left || call_refuse(&self->call, AXF_ERROR_FORMAT, "the bytes end too soon");
}

static axf_tensor *take_states(reader *self, const range *box, axf_dtype state, const block *of) {
    const form *own = &self->contents.form;
    if (!state || !check_left(self, box, of->depth, state))
        return NULL;
    int64_t size = of->depth * box_groups(own, box) * dtype_bytes(state);
    const char *bytes = take(self, (size_t)size);
    if (!bytes)
        return NULL;
    check_block(self, bytes, box, state, of);
    axf_tensor *states = states_new(&self->call, own, box, state, of->depth > 1 ? of->depth : 0);
    if (call_ok(&self->call))
        call_check(&self->call, memory_write(states->device, states->storage->memory, 0, bytes, size));
    return states;
}

/* Rows leave a gap after those before them, and boxes come in the order of their corners. */
static bool take_box(reader *self, range *box) {
    const form *own = &self->contents.form;
    const part_set *parts = self->contents.parts;
    int rows = form_row_axis(own);
    range whole[AXF_MAX_RANK];
    box_of_whole(whole, own);
    box_copy(box, own, whole);
    if (!take_into(self, self->has_boxes ? box : &box[rows], place_bytes(own, self->has_boxes)))
        return false;
    if (parts && !self->has_boxes)
        whole[rows].start = parts->last->box[rows].end + 1;
    for (int64_t axis = 0; axis < own->rank; axis++)
        if (box[axis].start < whole[axis].start || box[axis].end <= box[axis].start ||
            box[axis].end > whole[axis].end)
            return call_refuse(&self->call, AXF_ERROR_FORMAT,
                               "a piece runs from %" PRId64 " up to %" PRId64 " along axis %" PRId64,
                               box[axis].start, box[axis].end, axis);
    if (parts && box_corner(own, box) <= parts->last->corner)
        return call_refuse(&self->call, AXF_ERROR_FORMAT, "%s is out of order", box_text(own, box).text);
    /* Counting the subtrees takes time for each run, and each has at least one. */
    int64_t runs = box_runs(own, box).count;
    return runs == 1 || !form_is_ordered(own) || check_left(self, box, runs, own->work_type);
}

static void take_part(reader *self) {
    axf_partial *contents = &self->contents;
    range box[AXF_MAX_RANK];
    part *fresh = take_box(self, box) ? part_new(&self->call, &contents->form, box) : NULL;
    if (!fresh)
        return;
    channel channels[MOST_CHANNELS];
    for (int number = 0, count = form_channels(&contents->form, channels); number < count; number++)
        for (block *each = fresh->blocks[number]; each < fresh->blocks[number] + fresh->counts[number];
             each++)
            each->states = take_states(self, box, channels[number].state, each);
    part_set_insert(&self->call, &contents->form, &contents->parts, fresh);
    if (self->call.status == AXF_ERROR_INDEX)
        self->call.status = fail(AXF_ERROR_FORMAT, "the partial is damaged: %s", axf_last_error());
    part_release(fresh);
}

static void take_parts(reader *self, uint64_t count) {
    call *own = &self->call;
    const axf_partial *contents = &self->contents;
    const form *shared = &contents->form;
    if (count > (shared->dtype ? self->left / place_bytes(shared, self->has_boxes) : 0))
        call_refuse(own, AXF_ERROR_FORMAT, "the partial cannot hold %" PRIu64 " pieces", count);
    if (self->has_boxes && (form_groups(shared) == 0 || form_row_elements(shared) == 0))
        call_refuse(own, AXF_ERROR_FORMAT, "shape %s has no boxes", shape_text(form_shape(shared)).text);
    for (uint64_t at = 0; call_ok(own) && at < count; at++)
        take_part(self);
    if (has_boxes(contents) != self->has_boxes || part_set_can_collapse(shared, contents->parts))
        call_refuse(own, AXF_ERROR_FORMAT, "the partial has boxes where it should have fewer, or rows");
}

static bool take_head(reader *self, head *first, const void *bytes, size_t size) {
    call *own = &self->call;
    uint64_t digest = 0;
    if (size < sizeof magic || memcmp(bytes, magic, sizeof magic) != 0)
        return call_refuse(own, AXF_ERROR_FORMAT, "these %zu bytes are not a partial", size);
    if (!take_into(self, first, sizeof *first))
        return false;
    if (first->version < 1 || first->version > FORMAT_VERSION ||
        first->formula_revision > AXF_FORMULA_REVISION)
        return call_refuse(own, AXF_ERROR_FORMAT,
                           "the partial has format %u and formulas %u; axfold %s reads up to %d and %d",
                           first->version, first->formula_revision, axf_version(), FORMAT_VERSION,
                           AXF_FORMULA_REVISION);
    if (first->size != size || self->left < sizeof digest)
        return call_refuse(own, AXF_ERROR_FORMAT, "the partial has %" PRIu64 " bytes, and %zu were given",
                           first->size, size);
    self->left -= sizeof digest;
    memcpy(&digest, self->cursor + self->left, sizeof digest);
    return digest == partial_digest(DIGEST_START, bytes, size - sizeof digest) ||
           call_refuse(own, AXF_ERROR_FORMAT, "the partial is damaged: its checksum is wrong");
}

static void take_map(reader *self, uint32_t size) {
    chain *map = &self->contents.form.map;
    if (size % sizeof *map->steps != 0 || size > sizeof map->steps) {
        call_refuse(&self->call, AXF_ERROR_FORMAT, "its map has %" PRIu32 " bytes", size);
        return;
    }
    *map = (chain){.is_known = true, .count = (int32_t)(size / sizeof *map->steps)};
    take_into(self, map->steps, size);
}

/* Returns a bit for each kind that was there. */
static uint32_t take_sections(reader *self) {
    form *own = &self->contents.form;
    uint32_t kinds = 0;
    uint64_t count = 0;
    section_head each = {0};
    take_into(self, &count, sizeof count);
    for (; count > 0 && take_into(self, &each, sizeof each); count--) {
        if (each.kind < 1 || each.kind > SECTION_KINDS)
            return call_refuse(&self->call, AXF_ERROR_FORMAT, "%" PRIu32 " is not a kind of section",
                               each.kind);
        if (kinds >> each.kind)
            call_refuse(&self->call, AXF_ERROR_FORMAT, "section %" PRIu32 " is repeated or out of order",
                        each.kind);
        else if (each.kind == SECTION_MAP)
            take_map(self, each.size);
        else if (each.size != (each.kind < SECTION_REVERSE ? sizeof(uint64_t) : 0))
            call_refuse(&self->call, AXF_ERROR_FORMAT, "section %" PRIu32 " has %" PRIu32 " bytes", each.kind,
                        each.size);
        else if (each.size > 0)
            take_into(self, each.kind == SECTION_PARAMETER ? (void *)&own->parameter : &own->method_revision,
                      each.size);
        kinds |= 1U << each.kind;
    }
    own->reverse = kinds >> SECTION_REVERSE & 1;
    self->has_boxes = kinds >> SECTION_BOXES & 1;
    return kinds;
}

static bool check_sections(reader *self, uint32_t kinds) {
    const form *own = &self->contents.form;
    section sections[SECTION_KINDS];
    for (uint64_t at = 0, count = list_sections(own, self->has_boxes, sections); at < count; at++)
        kinds ^= 1U << sections[at].head.kind;
    return kinds == 0 || call_refuse(&self->call, AXF_ERROR_FORMAT, "section %d is missing, or is not for %s",
                                     __builtin_ctz(kinds), form_row(own)->function);
}

/* The checksum was right, so what is not understood here may well be new. */
static bool take_form(reader *self, const head *first) {
    form *own = &self->contents.form;
    bool has_sections = first->version >= 2;
    uint32_t kinds = 0;
    if (take_into(self, own, form_bytes(0)) && (own->rank < 0 || own->rank > AXF_MAX_RANK))
        call_refuse(&self->call, AXF_ERROR_FORMAT, "the rank is %" PRId64, own->rank);
    if (call_ok(&self->call) && take_into(self, own->shape, form_bytes(own->rank) - form_bytes(0)) &&
        has_sections)
        kinds = take_sections(self);
    if (call_ok(&self->call) && form_check(&self->call, own) && check_sections(self, kinds) && has_sections &&
        first->formula_revision != formula_revision_of(own))
        call_refuse(&self->call, AXF_ERROR_FORMAT, "its steps do not use formulas %" PRIu32,
                    first->formula_revision);
    if (!call_ok(&self->call))
        self->call.status =
            fail(AXF_ERROR_FORMAT, "the partial is damaged, or needs a later axfold than %s: %s",
                 axf_version(), axf_last_error());
    return call_ok(&self->call);
}

axf_partial *axf_partial_read(axf_device *device, const void *bytes, size_t size) {
    reader self = {.cursor = bytes, .left = size};
    call *own = &self.call;
    axf_partial *contents = &self.contents;
    head first = {0};
    call_begin(own, __func__, NULL, 0);
    if (!call_device(own, device) || !take_head(&self, &first, bytes, bytes ? size : 0) ||
        !take_form(&self, &first))
        return partial_end_new(own, contents);
    range whole[AXF_MAX_RANK];
    box_of_whole(whole, &contents->form);
    const block all = {.depth = 1};
    channel earlier[MOST_CHANNELS];
    for (int at = 0, count = form_earlier_channels(&contents->form, earlier); at < count; at++)
        contents->findings[at] = take_states(&self, whole, earlier[at].work_type, &all);
    take_parts(&self, first.part_count);
    if (self.left > 0)
        call_refuse(own, AXF_ERROR_FORMAT, "the partial has %zu bytes too many", self.left);
    return partial_end_new(own, contents);
}
