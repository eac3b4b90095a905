/* Making, merging and freeing. */
#include "segments/partial.h"

#include "partial/partial.h"
#include "segments/arguments.h"
#include "segments/lists.h"
#include "segments/operands.h"

#include <inttypes.h>
#include <stdlib.h>

static axf_segment_partial out_of_memory = {AXF_ERROR_MEMORY, "out of memory"};

/* No count is above the number of rows. */
static void narrow_counts(const form *own, int64_t axis, channel *channels, int count) {
    const int64_t rows = own->shape[axis];
    const axf_dtype dtype = rows == AXF_UNKNOWN_LENGTH || rows > UINT32_MAX ? AXF_INT64
                            : rows > UINT16_MAX                             ? AXF_UINT32
                                                                            : AXF_UINT16;
    for (channel *each = channels; each < channels + count; each++)
        if (each->finding == THE_TOTAL ? !own->weighted
            : each->finding == THE_ONE_FOLD
                ? form_method(own)->fold == AXF_FOLD_COUNT
                : form_passes(own)->findings[each->finding].fold == AXF_FOLD_COUNT)
            each->state = dtype;
}

void state_plan_begin(state_plan *plan, const axf_partial *frame, int64_t segments, int32_t pass) {
    *plan = (state_plan){frame->form, __builtin_ctzll(frame->form.group), segments};
    plan->form.pass = pass;
    if (plan->form.dtype)
        plan->channel_count = form_channels(&plan->form, plan->channels);
    narrow_counts(&plan->form, plan->axis, plan->channels, plan->channel_count);
    for (int number = 0; number < plan->channel_count; number++)
        plan->ordered |= plan->channels[number].ordered;
}

int state_plan_earlier(const state_plan *plan, channel channels[MOST_CHANNELS]) {
    const int count = plan->form.dtype ? form_earlier_channels(&plan->form, channels) : 0;
    narrow_counts(&plan->form, plan->axis, channels, count);
    return count;
}

axf_status axf_segment_partial_status(const axf_segment_partial *partial) {
    if (!partial)
        return fail(AXF_ERROR_ARGUMENT, "a partial is NULL");
    return partial->status == AXF_OK ? AXF_OK : fail(partial->status, "%s", partial->message);
}

bool segment_partial_begin(call *self, state_plan *plan, const char *name, const axf_segment_partial *partial,
                           const axf_options *options, option_set taken) {
    if (!partial || partial->status != AXF_OK) {
        call_begin(self, partial ? NULL : name, NULL, 0);
        self->status = axf_segment_partial_status(partial);
        return false;
    }
    if (!partial_begin(self, name, partial->frame, options, taken))
        return false;
    state_plan_begin(plan, partial->frame, partial->segments, partial->pass);
    dimensions axes;
    form_restore_options(self, &plan->form, &axes);
    self->options.axes = (axf_ints){&plan->axis, 1};
    return true;
}

static void clear(axf_segment_partial *contents) {
    for (int at = 0; at < MOST_CHANNELS; at++)
        axf_free(contents->findings[at]);
    list_free(contents->spans);
    bundles_free(contents->bundles, NULL);
    axf_partial_free(contents->frame);
}

void axf_segment_partial_free(axf_segment_partial *partial) {
    if (!partial || partial == &out_of_memory)
        return;
    clear(partial);
    free(partial);
}

axf_segment_partial *segment_partial_end_new(call *self, axf_segment_partial *contents) {
    const axf_status status = call_end_status(self);
    const size_t message_bytes = status == AXF_OK ? 0 : strlen(axf_last_error()) + 1;
    axf_segment_partial *made = malloc(sizeof *made + message_bytes);
    if (made && status == AXF_OK)
        *made = *contents;
    else if (made)
        *made = (axf_segment_partial){status, memcpy(made + 1, axf_last_error(), message_bytes)};
    if (!made || status != AXF_OK)
        clear(contents);
    if (!made)
        axf_segment_partial_status(&out_of_memory);
    return made ? made : &out_of_memory;
}

bool segment_partial_check_shape(call *self, axf_ints shape, int64_t axis, int64_t segments) {
    dimensions result;
    if (segments >= MOST_ELEMENTS)
        call_refuse(self, AXF_ERROR_SHAPE, "%" PRId64 " segments are too many", segments);
    return call_ok(self) && call_check(self, shape_check(shape_with_length(&result, shape, axis, segments),
                                                         sizeof(axf_wide64)));
}

axf_segment_partial *axf_segment_partial_new(axf_device *device, axf_reduction reduction, axf_dtype dtype,
                                             axf_ints shape, int64_t num_segments, const axf_tensor *ord,
                                             const axf_options *options) {
    call self;
    axf_segment_partial made = {.segments = num_segments};
    axf_argument parameter = {0};
    int64_t axis = 0;
    call_begin(&self, __func__, options,
               TAKES_AXES | TAKES_DTYPE | TAKES_ORDER | TAKES_EXACT | TAKES_SKIP_NAN | TAKES_CORRECTION |
                   TAKES_LAST_INDEX);
    if (axf_is_complex(dtype))
        call_meet_complex(&self, dtype);
    if (reduction == AXF_SEGMENT_MEDIAN)
        call_refuse(&self, AXF_ERROR_ARGUMENT, "a median needs whole segments, and cannot take pieces");
    if (call_device(&self, device) && call_check(&self, list_check("shape", shape)) &&
        read_segmented_axis(&self, shape, num_segments, &axis) &&
        read_ord(&self, reduction, ord, &parameter.number) &&
        segment_partial_check_shape(&self, shape, axis, num_segments)) {
        self.options.size = sizeof self.options;
        self.options.axes = (axf_ints){&axis, 1};
        made.frame = axf_partial_new_with(self.device, reduction, dtype, shape, ord ? &parameter : NULL,
                                          &self.options);
        call_check(&self, axf_partial_status(made.frame));
    }
    return segment_partial_end_new(&self, &made);
}

axf_partial *frame_copy(call *self, const axf_partial *frame) {
    axf_partial *twin = axf_partial_copy(frame);
    call_check(self, axf_partial_status(twin));
    return twin;
}

/* Returns how many `both` has. */
static int64_t join_spans(call *self, row_span *both, const axf_segment_partial *a,
                          const axf_segment_partial *b) {
    int64_t count = 0;
    for (int64_t i = 0, j = 0; i < a->span_count || j < b->span_count;) {
        const bool is_of_a =
            j == b->span_count || (i < a->span_count && a->spans[i].first < b->spans[j].first);
        const row_span next = is_of_a ? a->spans[i++] : b->spans[j++];
        if (count > 0 && next.first < both[count - 1].end)
            return call_refuse(self, AXF_ERROR_INDEX, "two pieces hold row %" PRId64, next.first);
        if (count > 0 && next.first == both[count - 1].end)
            both[count - 1].end = next.end;
        else
            both[count++] = next;
    }
    return count;
}

void segment_partial_absorb(call *self, axf_segment_partial *partial, axf_segment_partial *other) {
    row_span *spans = list_new(self, partial->span_count + other->span_count, sizeof *spans);
    if (!spans)
        return;
    const int64_t span_count = join_spans(self, spans, partial, other);
    state_plan plan;
    state_plan_begin(&plan, other->frame, other->segments, other->pass);
    bundle *first = partial->bundles;
    for (const bundle *each = other->bundles, *added = each; added && each; each = each->next) {
        added = bundle_new(self, &plan, each->count, each, first);
        if (added) {
            first = (bundle *)added;
            memcpy(first->subtrees, each->subtrees, (size_t)each->count * sizeof(subtree));
        }
    }
    /* A join takes time for every subtree, so it waits until a good share of them are new. */
    const bool joins = first && first->next && 2 * (first->total - first->settled) >= first->settled;
    bundle *joined = joins ? bundles_join(self, &plan, first, false) : first;
    if (!call_ok(self)) {
        bundles_free(first, partial->bundles);
        list_free(spans);
        return;
    }
    if (joins)
        bundles_free(first, NULL);
    list_free(partial->spans);
    partial->bundles = joined;
    partial->spans = spans;
    partial->span_count = span_count;
    axf_partial *before = partial->frame;
    partial->frame = other->frame;
    other->frame = before;
}

static bool is_new(const axf_segment_partial *partial) {
    return !partial->frame->form.dtype;
}

static void check_same(call *self, const axf_segment_partial *own, const axf_segment_partial *other,
                       bool takes_pass) {
    if (own->segments != other->segments)
        call_refuse(self, AXF_ERROR_SHAPE, "the pieces have %" PRId64 " and %" PRId64 " segments",
                    own->segments, other->segments);
    if (takes_pass || is_new(other))
        return;
    if (own->pass != other->pass)
        call_refuse(self, AXF_ERROR_ARGUMENT, "the pieces differ in their pass: %d and %d", own->pass + 1,
                    other->pass + 1);
    if (own->findings_digest != other->findings_digest)
        call_refuse(self, AXF_ERROR_ARGUMENT,
                    "the pieces differ in their earlier passes; start a pass from one merged partial");
}

static void merge_here(call *self, axf_segment_partial *partial, const axf_segment_partial *other,
                       bool takes_pass) {
    axf_segment_partial lent = *other;
    /* A new one is in its first pass, and the states that may be joined are of this one's. */
    lent.pass = takes_pass ? other->pass : partial->pass;
    lent.frame = frame_copy(self, partial->frame);
    if (call_ok(self))
        call_check(self, axf_partial_merge(lent.frame, other->frame));
    check_same(self, partial, other, takes_pass);
    axf_tensor *found[MOST_CHANNELS] = {0};
    for (int at = 0; takes_pass && at < MOST_CHANNELS && other->findings[at]; at++)
        found[at] = call_take(self, tensor_alias(other->findings[at]));
    segment_partial_absorb(self, partial, &lent);
    axf_partial_free(lent.frame);
    if (!takes_pass || !call_ok(self))
        return;
    partial->pass = other->pass;
    partial->findings_digest = other->findings_digest;
    for (int at = 0; at < MOST_CHANNELS; at++)
        partial->findings[at] = axf_keep(found[at]);
}

axf_status axf_segment_partial_merge(axf_segment_partial *partial, const axf_segment_partial *other) {
    call self;
    state_plan plan;
    if (!segment_partial_begin(&self, &plan, __func__, partial, NULL, 0) ||
        !call_check(&self, axf_segment_partial_status(other)) || !other)
        return call_end_status(&self);
    if (other->frame->device == self.device) {
        merge_here(&self, partial, other, is_new(partial));
        return call_end_status(&self);
    }
    const size_t size = axf_segment_partial_size(other);
    void *bytes = list_new(&self, (int64_t)size, 1);
    if (bytes && call_check(&self, axf_segment_partial_write(other, bytes, size))) {
        axf_segment_partial *moved = axf_segment_partial_read(self.device, bytes, size);
        if (call_check(&self, axf_segment_partial_status(moved)))
            merge_here(&self, partial, moved, is_new(partial));
        axf_segment_partial_free(moved);
    }
    list_free(bytes);
    return call_end_status(&self);
}

axf_segment_partial *axf_segment_partial_copy(const axf_segment_partial *partial) {
    call self;
    state_plan plan;
    axf_segment_partial made = {0};
    if (segment_partial_begin(&self, &plan, __func__, partial, NULL, 0)) {
        made =
            (axf_segment_partial){.frame = frame_copy(&self, partial->frame), .segments = partial->segments};
        if (call_ok(&self))
            merge_here(&self, &made, partial, true);
    }
    return segment_partial_end_new(&self, &made);
}

uint64_t digest_words(uint64_t so_far, const void *bytes, size_t size) {
    size_t done = 0;
    for (uint64_t word; size - done >= sizeof word; done += sizeof word) {
        memcpy(&word, (const char *)bytes + done, sizeof word);
        so_far = (so_far ^ word) * UINT64_C(0x100000001b3);
        so_far ^= so_far >> 32;
    }
    return partial_digest(so_far, (const char *)bytes + done, size - done);
}
