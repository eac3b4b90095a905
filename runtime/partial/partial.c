/* The life of a partial, and merging. */
#include "partial/partial.h"

#include "partial/complex.h"

#include "backend/device.h"

#include <stdlib.h>

static axf_partial no_memory = {.status = AXF_ERROR_MEMORY, .message = "out of memory"};

axf_status axf_partial_status(const axf_partial *partial) {
    if (!partial)
        return fail(AXF_ERROR_ARGUMENT, "a partial is NULL");
    return partial->status == AXF_OK ? AXF_OK : fail(partial->status, "%s", partial->message);
}

axf_device *axf_partial_device(const axf_partial *partial) {
    return partial ? partial->device : NULL;
}

static bool check_status(call *self, const axf_partial *partial) {
    if (!call_ok(self))
        return false;
    if (partial && partial->status != AXF_OK)
        self->name = NULL;
    return call_check(self, axf_partial_status(partial));
}

bool partial_take(call *self, const axf_partial *partial) {
    if (!check_status(self, partial) || !partial)
        return false;
    if (self->device && self->device != partial->device)
        return call_refuse(self, AXF_ERROR_DEVICE, "out is on %s, and the partial on %s", self->device->name,
                           partial->device->name);
    self->device = partial->device;
    return true;
}

bool partial_begin(call *self, const char *name, const axf_partial *partial, const axf_options *options,
                   option_set taken) {
    const operation *row = partial ? form_row(&partial->form) : NULL;
    const option_set as_out =
        row && taken & TAKES_OUT && axf_is_complex(partial->form.input_dtype) ? TAKES_COMPLEX : 0;
    call_begin(self, name, options, row ? (taken & row->described.options) | as_out : taken);
    return partial_take(self, partial);
}

void partial_refuse_traced(call *self) {
    if (self->traced)
        call_refuse(self, AXF_ERROR_GRADIENT, "no gradient passes through a partial; use axf_detach first");
}

void partial_clear(axf_partial *contents) {
    part_set_release(contents->parts);
    for (int at = 0; at < MOST_CHANNELS; at++)
        axf_free(contents->findings[at]);
    *contents = (axf_partial){.device = contents->device};
}

axf_partial *partial_end_new(call *self, axf_partial *contents) {
    axf_status status = call_end_status(self);
    size_t message_bytes = status == AXF_OK ? 0 : strlen(axf_last_error()) + 1;
    axf_partial *fresh = calloc(1, sizeof *fresh + message_bytes);
    if (!fresh || status != AXF_OK)
        partial_clear(contents);
    if (!fresh) {
        axf_partial_status(&no_memory);
        return &no_memory;
    }
    if (status == AXF_OK) {
        *fresh = *contents;
        fresh->device = self->device;
        device_retain(fresh->device);
    } else {
        fresh->status = status;
        fresh->message = memcpy(fresh + 1, axf_last_error(), message_bytes);
    }
    return fresh;
}

static axf_partial *new_partial(const char *name, axf_device *device, axf_reduction reduction,
                                axf_dtype dtype, axf_ints shape, const axf_argument *inputs,
                                const axf_options *options) {
    call self;
    axf_partial contents = {0};
    call_begin(&self, name, options, ~(option_set)TAKES_OUT);
    call_device(&self, device);
    if (axf_is_complex(dtype))
        partial_begin_complex(&self, &contents.form, reduction, dtype, shape);
    else
        form_begin(&self, &contents.form, reduction, dtype, shape, inputs);
    return partial_end_new(&self, &contents);
}

axf_partial *axf_partial_new(axf_device *device, axf_reduction reduction, axf_dtype dtype, axf_ints shape,
                             const axf_options *options) {
    return new_partial(__func__, device, reduction, dtype, shape, NULL, options);
}

axf_partial *axf_partial_new_with(axf_device *device, axf_reduction reduction, axf_dtype dtype,
                                  axf_ints shape, const axf_argument *inputs, const axf_options *options) {
    return new_partial(__func__, device, reduction, dtype, shape, inputs, options);
}

void axf_partial_free(axf_partial *partial) {
    if (!partial || partial == &no_memory)
        return;
    partial_clear(partial);
    axf_device_close(partial->device);
    free(partial);
}

void partial_recall(const axf_partial *partial, findings *found) {
    channel earlier[MOST_CHANNELS];
    for (int at = 0, count = form_earlier_channels(&partial->form, earlier); at < count; at++)
        *(earlier[at].finding == THE_TOTAL ? &found->total : &found->of[earlier[at].finding]) =
            from_tensor(partial->findings[at], ~partial->form.group);
}

/* Fills `to` with handles on the findings of `from`. */
static void share_findings(call *self, axf_partial *to, const axf_partial *from) {
    for (int at = 0; at < MOST_CHANNELS; at++)
        if (from->findings[at])
            to->findings[at] = axf_keep(call_take(self, tensor_alias(from->findings[at])));
}

void partial_absorb(call *self, axf_partial *partial, const axf_partial *other) {
    if (!call_ok(self) || !form_check_same(self, &partial->form, &other->form) || !other->form.dtype)
        return;
    const axf_partial *settled = partial->form.dtype ? partial : other;
    axf_partial merged = {.device = partial->device, .form = settled->form};
    if (other->form.map.is_known)
        merged.form.map = other->form.map;
    share_findings(self, &merged, settled);
    merged.parts = part_set_retain(partial->parts);
    part_set_add_all(self, &merged.form, &merged.parts, other->parts);
    partial_clear(call_ok(self) ? partial : &merged);
    if (call_ok(self))
        *partial = merged;
}

axf_partial *axf_partial_copy(const axf_partial *partial) {
    call self;
    axf_partial contents = {0};
    if (partial_begin(&self, __func__, partial, NULL, 0) && partial) {
        contents.form = partial->form;
        contents.parts = part_set_retain(partial->parts);
        share_findings(&self, &contents, partial);
    }
    return partial_end_new(&self, &contents);
}

bool partial_check_holds(call *self, const axf_partial *partial, const range *box) {
    const form *own = &partial->form;
    if ((partial->parts ? partial->parts->covered : 0) == box_volume(own, box))
        return call_ok(self);
    range gap[AXF_MAX_RANK];
    box_copy(gap, own, box);
    part_set_find_gap(own, partial->parts, gap);
    return call_refuse(self, AXF_ERROR_INDEX, "no piece holds %s", box_text(own, gap).text);
}

/* By way of its bytes, which is also how it would reach another machine. */
static axf_partial *moved_to(call *self, const axf_partial *partial) {
    size_t size = axf_partial_size(partial);
    void *bytes = malloc(size);
    axf_partial *moved = NULL;
    if (!bytes)
        call_refuse(self, AXF_ERROR_MEMORY, "out of memory for %zu bytes", size);
    else if (call_check(self, axf_partial_write(partial, bytes, size)))
        call_check(self, axf_partial_status(moved = axf_partial_read(self->device, bytes, size)));
    free(bytes);
    return moved;
}

axf_status axf_partial_merge(axf_partial *partial, const axf_partial *other) {
    call self;
    if (!partial_begin(&self, __func__, partial, NULL, 0) || !check_status(&self, other))
        return call_end_status(&self);
    axf_partial *moved = other->device == partial->device ? NULL : moved_to(&self, other);
    partial_absorb(&self, partial, moved ? moved : other);
    axf_partial_free(moved);
    return call_end_status(&self);
}
