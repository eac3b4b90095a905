/* A segment partial as bytes. docs/partial-formats.md has the layout, which never changes within a format. */
#include "backend/memory.h"
#include "partial/partial.h"
#include "partial/states.h"
#include "segments/lists.h"
#include "segments/partial.h"

#include <inttypes.h>

enum { FORMAT = 1 };
#define MAGIC "AXFSEGS\n"

typedef struct header {
    char magic[8];
    uint32_t format;
    int32_t pass;
    uint64_t revision; /* of the formula that this pass uses, or 0 */
    uint64_t findings_digest;
    int64_t segments, frame_bytes, span_count, bundle_count;
} header;

static_assert(sizeof(header) == 64 && sizeof(row_span) == 16 && sizeof(subtree) == 24,
              "the bytes have padding");

/* With no `bytes` it only counts. */
typedef struct writer {
    call *call;
    char *bytes;
    size_t size;
} writer;

static void put(writer *to, const void *from, size_t size) {
    if (to->bytes && size > 0)
        memcpy(to->bytes + to->size, from, size);
    to->size += size;
}

static void put_tensor(writer *to, const axf_tensor *values) {
    const int64_t size = shape_size(values->shape) * dtype_bytes(values->dtype);
    if (to->bytes && size > 0)
        call_check(to->call,
                   memory_read(values->device, to->bytes + to->size, values->storage->memory, 0, size));
    to->size += (size_t)size;
}

static uint64_t revision_of(const state_plan *plan) {
    return plan->form.dtype ? form_current_revision(&plan->form) : 0;
}

static void put_partial(writer *to, const axf_segment_partial *partial) {
    state_plan plan;
    state_plan_begin(&plan, partial->frame, partial->segments, partial->pass);
    header head = {"",
                   FORMAT,
                   partial->pass,
                   revision_of(&plan),
                   partial->findings_digest,
                   partial->segments,
                   (int64_t)axf_partial_size(partial->frame),
                   partial->span_count};
    memcpy(head.magic, MAGIC, sizeof head.magic);
    for (const bundle *each = partial->bundles; each; each = each->next)
        head.bundle_count++;
    put(to, &head, sizeof head);
    if (to->bytes)
        call_check(to->call,
                   axf_partial_write(partial->frame, to->bytes + to->size, (size_t)head.frame_bytes));
    to->size += (size_t)head.frame_bytes;
    put(to, partial->spans, (size_t)partial->span_count * sizeof(row_span));
    for (int at = 0; at < MOST_CHANNELS && partial->findings[at]; at++)
        put_tensor(to, partial->findings[at]);
    for (const bundle *each = partial->bundles; each; each = each->next) {
        put(to, &each->count, sizeof each->count);
        put(to, each->subtrees, (size_t)each->count * sizeof(subtree));
        for (int number = 0; number < plan.channel_count; number++)
            put_tensor(to, each->states[number]);
    }
    const uint64_t digest = to->bytes ? digest_words(DIGEST_START, to->bytes, to->size) : 0;
    put(to, &digest, sizeof digest);
}

size_t axf_segment_partial_size(const axf_segment_partial *partial) {
    writer counter = {0};
    if (partial && partial->status == AXF_OK)
        put_partial(&counter, partial);
    return counter.size;
}

axf_status axf_segment_partial_write(const axf_segment_partial *partial, void *bytes, size_t capacity) {
    call self;
    state_plan plan;
    if (!segment_partial_begin(&self, &plan, __func__, partial, NULL, 0))
        return call_end_status(&self);
    const size_t size = axf_segment_partial_size(partial);
    if (!bytes || size > capacity)
        call_refuse(&self, AXF_ERROR_ARGUMENT, "its %zu bytes do not fit in %zu", size, bytes ? capacity : 0);
    else
        put_partial(&(writer){&self, bytes, 0}, partial);
    return call_end_status(&self);
}

/* ---- Reading ------------------------------------------------------------------------------------------- */

typedef struct reader {
    call call;
    const char *next, *end;
    state_plan plan;
} reader;

static bool expect(reader *from, bool holds, const char *what) {
    if (!holds)
        call_refuse(&from->call, AXF_ERROR_FORMAT, "the bytes are damaged: bad %s", what);
    return holds && call_ok(&from->call);
}

/* NULL unless there are so many items left. */
static const void *take(reader *from, int64_t count, int64_t item_bytes) {
    if (!expect(from, count >= 0 && (item_bytes == 0 || count <= (from->end - from->next) / item_bytes),
                "size"))
        return NULL;
    const char *taken = from->next;
    from->next += count * item_bytes;
    return taken;
}

static const void *take_states(reader *from, axf_dtype dtype, int64_t count) {
    return take(from, count, form_groups(&from->plan.form) * dtype_bytes(dtype));
}

static void fill(reader *from, const axf_tensor *values, const void *bytes) {
    const int64_t size = call_ok(&from->call) ? shape_size(values->shape) * dtype_bytes(values->dtype) : 0;
    if (size > 0)
        call_check(&from->call, memory_write(values->device, values->storage->memory, 0, bytes, size));
}

static bool read_header(reader *from, header *head, const char *bytes, size_t size) {
    uint64_t digest;
    if (!bytes || size < sizeof *head + sizeof digest || memcmp(bytes, MAGIC, sizeof head->magic) != 0)
        return call_refuse(&from->call, AXF_ERROR_FORMAT, "these %zu bytes are not a segment partial", size);
    memcpy(head, bytes, sizeof *head);
    if (head->format != FORMAT)
        return call_refuse(&from->call, AXF_ERROR_FORMAT,
                           "the bytes have format %" PRIu32 ", and this release reads %d", head->format,
                           FORMAT);
    from->next = bytes + sizeof *head;
    from->end = bytes + size - sizeof digest;
    memcpy(&digest, from->end, sizeof digest);
    return expect(from, digest == digest_words(DIGEST_START, bytes, size - sizeof digest), "checksum");
}

static bool read_frame(reader *from, const header *head, axf_segment_partial *made) {
    const void *bytes = take(from, head->frame_bytes, 1);
    if (!bytes)
        return false;
    made->frame = axf_partial_read(from->call.device, bytes, (size_t)head->frame_bytes);
    if (!call_check(&from->call, axf_partial_status(made->frame)))
        return false;
    const form *own = &made->frame->form;
    if (!expect(from,
                __builtin_popcountll(own->group) == 1 && own->rank < AXF_MAX_RANK && !own->keepdims &&
                    own->pass == 0 && head->segments >= 0,
                "form") ||
        !expect(from, head->pass >= 0 && head->pass < form_most_passes(own), "pass") ||
        !expect(from, own->dtype || (head->pass == 0 && head->span_count == 0 && head->bundle_count == 0),
                "form"))
        return false;
    made->segments = head->segments;
    made->pass = head->pass;
    made->findings_digest = head->findings_digest;
    state_plan_begin(&from->plan, made->frame, made->segments, made->pass);
    if (head->revision != revision_of(&from->plan))
        call_refuse(&from->call, AXF_ERROR_FORMAT,
                    "its pass used formula %" PRIu64 ", and this release has %" PRIu64, head->revision,
                    revision_of(&from->plan));
    if (call_ok(&from->call) &&
        !(segment_partial_check_shape(&from->call, form_shape(own), from->plan.axis, made->segments) &&
          segment_partial_check_shape(&from->call, form_shape(own), from->plan.axis, 1)))
        from->call.status = fail(AXF_ERROR_FORMAT, "the bytes are damaged: %s", axf_last_error());
    return call_ok(&from->call);
}

/* Returns how many rows they hold. */
static int64_t read_spans(reader *from, int64_t count, axf_segment_partial *made) {
    const void *bytes = take(from, count, sizeof(row_span));
    made->spans = list_new(&from->call, count, sizeof(row_span));
    if (!bytes || !made->spans)
        return 0;
    memcpy(made->spans, bytes, (size_t)count * sizeof(row_span));
    made->span_count = count;
    int64_t rows = 0;
    for (int64_t at = 0, last = -1; at < count; last = made->spans[at++].end) {
        const row_span each = made->spans[at];
        if (!expect(from,
                    last < each.first && each.first < each.end &&
                        each.end <= state_plan_most_rows(&from->plan),
                    "rows"))
            return 0;
        rows += each.end - each.first;
    }
    return rows;
}

static bool is_subtree(const state_plan *plan, subtree each) {
    return each.segment >= 0 && each.segment < plan->segments && each.start >= 0 && each.count > 0 &&
           each.count <= state_plan_most_rows(plan) - each.start &&
           (!plan->ordered || !((each.count | each.start) & (each.count - 1)));
}

static void check_states(reader *from, const bundle *of, axf_dtype state, const char *bytes) {
    const form *own = &from->plan.form;
    const int64_t inner = shape_size_along(form_shape(own), ~every_axis(from->plan.axis + 1));
    for (int64_t done = 0; of->count > 0 && done < form_groups(own) && call_ok(&from->call); done += inner)
        for (const subtree *each = of->subtrees; each < of->subtrees + of->count; each++) {
            states_check_numbers(&from->call, own, bytes, inner, state, each->start, each->count);
            bytes += inner * dtype_bytes(state);
        }
}

/* Returns how many of `rows` its subtrees leave. */
static int64_t read_bundle(reader *from, axf_segment_partial *made, int64_t rows) {
    const state_plan *plan = &from->plan;
    int64_t count = 0;
    const void *states[MOST_CHANNELS] = {0}, *bytes = take(from, 1, sizeof count);
    if (bytes)
        memcpy(&count, bytes, sizeof count);
    bytes = take(from, count, sizeof(subtree));
    for (int number = 0; number < plan->channel_count; number++)
        states[number] = take_states(from, plan->channels[number].state, count);
    bundle *added = call_ok(&from->call) ? bundle_new(&from->call, plan, count, NULL, made->bundles) : NULL;
    if (!bytes || !added)
        return 0;
    made->bundles = added;
    memcpy(added->subtrees, bytes, (size_t)count * sizeof(subtree));
    for (int64_t at = 0;
         at < count && expect(from, rows > 0 && is_subtree(plan, added->subtrees[at]), "subtree"); at++)
        rows -= added->subtrees[at].count;
    for (int number = 0; number < plan->channel_count && states[number]; number++) {
        check_states(from, added, plan->channels[number].state, states[number]);
        fill(from, added->states[number], states[number]);
    }
    return rows;
}

axf_segment_partial *axf_segment_partial_read(axf_device *device, const void *bytes, size_t size) {
    reader from = {0};
    header head = {0};
    axf_segment_partial made = {0};
    call_begin(&from.call, __func__, NULL, 0);
    if (!call_device(&from.call, device) || !read_header(&from, &head, bytes, size) ||
        !read_frame(&from, &head, &made))
        return segment_partial_end_new(&from.call, &made);
    int64_t rows = read_spans(&from, head.span_count, &made);
    channel earlier[MOST_CHANNELS];
    for (int at = 0, count = state_plan_earlier(&from.plan, earlier); at < count && call_ok(&from.call);
         at++) {
        const void *found = take_states(&from, earlier[at].state, made.segments);
        made.findings[at] =
            axf_keep(segment_states_new(&from.call, &from.plan, earlier[at].state, made.segments));
        fill(&from, made.findings[at], found);
    }
    for (int64_t at = 0; at < head.bundle_count && call_ok(&from.call); at++)
        rows = read_bundle(&from, &made, rows);
    expect(&from, rows == 0 && from.next == from.end, "size");
    return segment_partial_end_new(&from.call, &made);
}
