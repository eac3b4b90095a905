#include "external_sort.h"

#include "files/descriptors.h"
#include "files/failure.h"

#include <axfold/order.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ELEMENTS, INDICES };

struct sorted_run {
    int64_t places[2]; /* in the file, of its next element and of that one's index */
    int64_t left;
    int64_t offered, taken; /* in the last merge */
};

static int64_t at_most(int64_t number, int64_t limit) {
    return number < limit ? number : limit;
}

static axf_status check_file(int error) {
    return error ? FAILURE(AXF_ERROR_IO, "cannot sort in a scratch file in '%s': %s", scratch_folder(),
                           strerror(error))
                 : AXF_OK;
}

static axf_status append(external_sort *self, const axf_tensor *tensor, int64_t *place) {
    if (axf_status_of(tensor) != AXF_OK)
        return axf_status_of(tensor);
    const size_t bytes = (size_t)axf_size_of(tensor) * axf_dtype_size(axf_dtype_of(tensor));
    void *buffer = malloc(bytes + 1);
    axf_status status = buffer ? axf_to_data(tensor, axf_dtype_of(tensor), buffer, bytes)
                               : FAILURE(AXF_ERROR_MEMORY, "out of memory");
    if (status == AXF_OK)
        status = check_file(descriptor_write(self->descriptor, buffer, bytes, self->file_bytes));
    free(buffer);
    *place = self->file_bytes;
    self->file_bytes += (int64_t)bytes;
    return status;
}

axf_status external_sort_add(external_sort *self, const axf_tensor *elements) {
    if (!self->has_file && (self->descriptor = scratch_file()) < 0)
        return check_file(errno);
    self->has_file = true;
    struct sorted_run *runs = realloc(self->runs, (size_t)(self->run_count + 1) * sizeof *runs);
    if (!runs)
        return FAILURE(AXF_ERROR_MEMORY, "out of memory");
    self->runs = runs;
    struct sorted_run *run = &runs[self->run_count++];
    *run = (struct sorted_run){.left = at_most(axf_size_of(elements), self->wanted)};
    self->dtype = axf_dtype_of(elements);
    const axf_options *options = AXF_WITH(.skip_nan = self->skips_nan);
    if (!self->gives_indices)
        return append(self, axf_top_k(elements, run->left, self->descends, options), &run->places[ELEMENTS]);
    axf_tensor *indices = axf_top_k_indices(elements, run->left, self->descends, options);
    const axf_status status = append(self, axf_gather(elements, indices, NULL), &run->places[ELEMENTS]);
    const axf_tensor *in_all = axf_add(indices, axf_scalar_int(self->added), AXF_WITH(.out = indices));
    self->added += axf_size_of(elements);
    return status == AXF_OK ? append(self, in_all, &run->places[INDICES]) : status;
}

/* Half of the room is shared equally, and half goes to the runs that gave most last time. Returns the total. */
static int64_t choose_offers(external_sort *self) {
    const int64_t half = self->room / 2;
    int64_t total = 0;
    for (struct sorted_run *run = self->runs; run < self->runs + self->run_count; run++) {
        const double share = self->last_count ? (double)run->taken / (double)self->last_count : 0;
        run->offered = at_most(run->left, 1 + half / self->run_count + (int64_t)(share * (double)half));
        run->taken = 0;
        total += run->offered;
    }
    return total;
}

/* What each run offers, one after another. `buffer` has room for them. */
static axf_tensor *read_offers(const external_sort *self, int which, int64_t total, char *buffer) {
    const axf_dtype dtype = which == INDICES ? AXF_INT64 : self->dtype;
    char *next = buffer;
    for (const struct sorted_run *run = self->runs; run < self->runs + self->run_count; run++) {
        const size_t bytes = (size_t)run->offered * axf_dtype_size(dtype);
        size_t count = 0;
        const int error = descriptor_read(self->descriptor, next, bytes, run->places[which], &count);
        if (check_file(error ? error : count < bytes ? EIO : 0) != AXF_OK)
            return axf_error(AXF_ERROR_IO, "%s", axf_last_error());
        next += bytes;
    }
    return axf_from_data(self->device, dtype, AXF_SHAPE(total), buffer);
}

/* The order of the offers is final up to the first that is the last of its run's, where that run has more. */
static int64_t take_final(external_sort *self, const int64_t *order, int64_t total, int64_t *run_of) {
    for (int64_t number = 0, at = 0; number < self->run_count; number++)
        for (int64_t end = at + self->runs[number].offered; at < end; at++)
            run_of[at] = number;
    int64_t count = 0;
    for (bool is_final = true; is_final && count < total;) {
        struct sorted_run *run = &self->runs[run_of[order[count++]]];
        is_final = ++run->taken < run->offered || run->offered == run->left;
    }
    return self->last_count = count;
}

axf_tensor *external_sort_take(external_sort *self) {
    const int64_t total = choose_offers(self);
    int64_t *numbers = calloc(2 * (size_t)total + 1, sizeof *numbers);
    if (!numbers)
        return axf_error(AXF_ERROR_MEMORY, "out of memory");
    axf_tensor *elements = read_offers(self, ELEMENTS, total, (char *)numbers);
    axf_tensor *given = self->gives_indices ? read_offers(self, INDICES, total, (char *)numbers) : elements;
    axf_tensor *order = axf_argsort(elements, self->descends, AXF_WITH(.skip_nan = self->skips_nan));
    const axf_status status = axf_to_data(order, AXF_INT64, numbers, (size_t)total * sizeof *numbers);
    const int64_t count = status == AXF_OK ? take_final(self, numbers, total, numbers + total) : 0;
    free(numbers);
    for (struct sorted_run *run = self->runs; run < self->runs + self->run_count; run++) {
        run->left -= run->taken;
        run->places[ELEMENTS] += run->taken * (int64_t)axf_dtype_size(self->dtype);
        run->places[INDICES] += run->taken * (int64_t)sizeof(int64_t);
    }
    return status == AXF_OK ? axf_gather(given, axf_slice(order, 0, 0, count, 1), NULL)
                            : axf_error(status, "%s", axf_last_error());
}

void external_sort_end(external_sort *self) {
    if (self->has_file)
        close(self->descriptor);
    free(self->runs);
}
