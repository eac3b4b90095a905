/* Partials on their way between ranks. */
#include "relay.h"

static size_t size_of(const void *value) {
    return axf_partial_size(value);
}

static axf_status write_partial(const void *value, void *bytes, size_t size) {
    return axf_partial_write(value, bytes, size);
}

static axf_status read_partial(axf_device *device, const void *bytes, size_t size, void **value) {
    return axf_partial_status(*value = axf_partial_read(device, bytes, size));
}

static axf_status merge(const cargo *kind, void **value, const void *other) {
    (void)kind;
    return axf_partial_merge(*value, other);
}

static void release(void *value) {
    axf_partial_free(value);
}

const cargo partial_cargo = {size_of, write_partial, read_partial, merge, release, 0};

axf_status axf_mpi_merge(const axf_partial *own, int root, MPI_Comm ranks, axf_partial **whole) {
    int rank = 0;
    int size = 0;
    axf_status status = whole ? check_ranks(ranks, &rank, &size)
                              : refuse(AXF_ERROR_ARGUMENT, "axf_mpi_merge: the place for the whole is NULL");
    if (status == AXF_OK)
        status = check_root(root, size);
    if (status == AXF_OK)
        status = axf_partial_status(own);
    status = agree_on(status, &(claim){"the root", root, NULL}, 1, ranks);
    void *merged = NULL;
    if (status == AXF_OK) {
        relay hops;
        if (relay_begin(&hops, ranks, axf_partial_device(own))) {
            team all = team_in_line(rank, rank, size, 1);
            relay_check(&hops, axf_partial_status(merged = axf_partial_copy(own)));
            relay_reduce(&hops, &all, &partial_cargo, &merged);
            relay_to_root(&hops, root, &partial_cargo, &merged);
        }
        status = relay_end(&hops);
    }
    if (status != AXF_OK)
        axf_partial_free(merged);
    if (whole)
        *whole = status == AXF_OK ? merged : NULL;
    return status;
}
