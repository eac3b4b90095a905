/* Reductions by segment. A segment numbers its own members, so the ranks first count those before their piece. */
#include "split.h"

#include <axfold/segments.h>

static size_t size_of(const void *value) {
    return axf_segment_partial_size(value);
}

static axf_status write_partial(const void *value, void *bytes, size_t size) {
    return axf_segment_partial_write(value, bytes, size);
}

static axf_status read_partial(axf_device *device, const void *bytes, size_t size, void **value) {
    return axf_segment_partial_status(*value = axf_segment_partial_read(device, bytes, size));
}

static axf_status merge(const cargo *kind, void **value, const void *other) {
    (void)kind;
    return axf_segment_partial_merge(*value, other);
}

static void release(void *value) {
    axf_segment_partial_free(value);
}

typedef struct members {
    const axf_tensor *ids;
    void *before;
} members;

static axf_status feed(const split *self, void *partial, const void *data) {
    const members *own = data;
    axf_options operands = split_operands(self);
    return axf_segment_partial_feed(partial, self->piece, own->ids, own->before, &operands);
}

static int passes_left(const void *partial) {
    return axf_segment_partial_passes_left(partial);
}

static axf_status next_pass(void *partial) {
    return axf_segment_partial_next_pass(partial);
}

static axf_tensor *finish(const void *partial, const axf_options *options) {
    return axf_segment_partial_finish(partial, options);
}

static void count_earlier(split *self, members *own) {
    axf_device *device = self->hops.device;
    axf_scope *scope = axf_scope_begin();
    axf_tensor *ones = axf_ones(device, AXF_BOOL, AXF_SHAPE(axf_size_of(own->ids)));
    axf_tensor *counts = split_take(self, axf_segment_sum(ones, own->ids, self->num_segments, NULL));
    own->before =
        counts ? split_take(self, axf_zeros(device, AXF_INT64, AXF_SHAPE(self->num_segments))) : NULL;
    axf_scope_end(scope);
    relay_prefix(&self->hops, &self->lines[__builtin_ctzll(self->reduced)], &sum_cargo, counts, &own->before);
}

axf_tensor *axf_mpi_segment_reduce(const axf_tensor *piece, const axf_tensor *ids, int64_t num_segments,
                                   axf_reduction reduction, const axf_tensor *ord, axf_ints split_axes,
                                   int root, MPI_Comm grid, const axf_options *options) {
    split self = {.function = __func__,
                  .reduction = reduction,
                  .number = 2,
                  .num_segments = num_segments,
                  .root = root,
                  .piece = piece,
                  .has_one_axis = true};
    axf_status status = axf_status_of(ids);
    if (status == AXF_OK && ord)
        status = axf_item(ord, &self.number);
    if (!split_begin(&self, status, split_axes, grid, options))
        return split_end(&self, NULL);
    if (!(self.cut & self.reduced)) {
        axf_options own = split_own_options(&self);
        axf_tensor *result = axf_segment_reduce(piece, ids, num_segments, reduction, ord, &own);
        return split_end(&self, split_gather(&self, result, true));
    }
    static const cargo kind = {size_of, write_partial, read_partial, merge, release, 0};
    static const reducer how = {&kind, feed, passes_left, next_pass, finish};
    members own = {ids, NULL};
    count_earlier(&self, &own);
    axf_tensor *result = NULL;
    if (relay_agree(&self.hops)) {
        axf_options settings = split_settings(&self);
        axf_segment_partial *partial =
            axf_segment_partial_new(self.hops.device, reduction, axf_dtype_of(piece), whole_shape(&self),
                                    num_segments, ord, &settings);
        result = split_reduce(&self, &how, partial, &own, true);
    }
    axf_free(own.before);
    return split_end(&self, result);
}
