#include "interop/npy_read.h"

#include "backend/device.h"
#include "core/dtype.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void npy_release_elements(void *context) {
    npy_elements *held = context;
    switch (held->holder) {
    case HELD_BY_MALLOC: free(held->memory); break;
    case HELD_BY_POOL: pool_release(device_pool(NULL), held->memory, held->bytes); break;
    case HELD_BY_MAPPING: munmap(held->memory, held->bytes); break;
    }
    free(held);
}

static inline void reverse_each(unsigned char *bytes, size_t length, size_t width) {
    for (size_t at = 0; at < length; at += width) {
        uint64_t value = 0;
        memcpy(&value, bytes + at, width);
        value = __builtin_bswap64(value);
        memcpy(bytes + at, (unsigned char *)&value + sizeof value - width, width);
    }
}

static void make_native(npy_elements *held, const npy_header *header) {
    const int64_t width = dtype_bytes(dtype_part(header->dtype));
    if (header->swapped && width == 2)
        reverse_each(held->memory, held->bytes, 2);
    else if (header->swapped && width == 4)
        reverse_each(held->memory, held->bytes, 4);
    else if (header->swapped)
        reverse_each(held->memory, held->bytes, 8);
}

/* The system reads whole pages anyway, so runs that start within a page of each other share one read. */
static axf_status copy_runs(const npy_file *file, const npy_box *box, unsigned char *to) {
    enum { NEAR_BYTES = 4096, WINDOW_BYTES = 8 * NEAR_BYTES };
    unsigned char window[WINDOW_BYTES];
    size_t width = file->header.element_bytes;
    size_t run_bytes = box->run_length * width;
    size_t end = npy_box_place(box, box->runs - 1) * width + run_bytes;
    size_t window_start = 0;
    size_t window_end = 0;
    axf_status status = AXF_OK;
    for (size_t run = 0; run < box->runs && status == AXF_OK; run++, to += run_bytes) {
        size_t place = npy_box_place(box, run) * width;
        if (place + run_bytes > window_end && !file->drained && run + 1 < box->runs &&
            npy_box_place(box, run + 1) * width - place <= NEAR_BYTES) {
            window_start = place;
            window_end = end - place < WINDOW_BYTES ? end : place + WINDOW_BYTES;
            status = npy_file_read(file, window, place, window_end - place);
        }
        if (place + run_bytes <= window_end)
            memcpy(to, window + (place - window_start), run_bytes);
        else
            status = npy_file_read(file, to, place, run_bytes);
    }
    return status;
}

static bool is_mappable(const npy_file *file, const npy_box *box) {
    return !file->drained && !file->header.swapped && file->data_start % file->header.element_bytes == 0 &&
           box->runs == 1 && box->run_length > 0;
}

/* Not every file system maps. */
static bool map_run(const npy_file *file, const npy_box *box, size_t bytes, npy_elements *held) {
    size_t place = file->data_start + npy_box_place(box, 0) * file->header.element_bytes;
    size_t in_page = place % (size_t)sysconf(_SC_PAGESIZE);
    void *mapping =
        mmap(NULL, in_page + bytes, PROT_READ, MAP_PRIVATE, file->descriptor, (off_t)(place - in_page));
    if (mapping != MAP_FAILED)
        *held = (npy_elements){HELD_BY_MAPPING, mapping, in_page + bytes, in_page};
    return mapping != MAP_FAILED;
}

static axf_status read_box(const npy_file *file, const npy_box *box, bool map, npy_elements *held) {
    size_t bytes = box->runs * box->run_length * file->header.element_bytes;
    axf_status status = npy_file_check_size(file);
    if (status != AXF_OK)
        return status;
    if (is_mappable(file, box) && (map || !npy_fits_in_memory(bytes, 1)) && map_run(file, box, bytes, held))
        return AXF_OK;
    void *memory = NULL;
    if (pool_acquire(device_pool(NULL), bytes, &memory) != AXF_OK)
        return npy_no_memory(file, bytes);
    *held = (npy_elements){HELD_BY_POOL, memory, bytes, 0};
    if (bytes > 0 && (status = copy_runs(file, box, memory)) == AXF_OK)
        make_native(held, &file->header);
    return status;
}

axf_status npy_read_elements(const npy_file *file, const npy_box *box, bool map, npy_elements **held) {
    *held = calloc(1, sizeof **held);
    if (!*held)
        return npy_no_memory(file, sizeof **held);
    axf_status status = read_box(file, box, map, *held);
    if (status != AXF_OK)
        npy_release_elements(*held);
    return status;
}

axf_status npy_adopt_elements(npy_file *file, npy_elements **held) {
    *held = malloc(sizeof **held);
    if (!*held)
        return npy_no_memory(file, sizeof **held);
    **held = (npy_elements){HELD_BY_MALLOC, file->drained, file->header.data_bytes, 0};
    file->drained = NULL;
    make_native(*held, &file->header);
    return AXF_OK;
}
