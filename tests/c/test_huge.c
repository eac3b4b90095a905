/* More than 2^31 and 2^32 elements, in one group and in the output. They take long, but on the host little memory. */
#include "support/rows.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define FOUR_GIB ((int64_t)1 << 32)

enum { WINDOW_BYTES = 1 << 24, TAIL_BYTES = 4096 };

static void unmap(void *memory) {
    munmap(memory, FOUR_GIB + TAIL_BYTES);
}

/* 2^32 + 4096 zero bytes. With `folded`, all but that tail are one window of memory, mapped again and again. */
static axf_tensor *huge_bytes(bool folded, uint8_t **bytes) {
    *bytes = mmap(NULL, FOUR_GIB + TAIL_BYTES, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_ptr_not_equal(*bytes, MAP_FAILED);
    int window = memfd_create("window", 0);
    assert_int_equal(ftruncate(window, WINDOW_BYTES), 0);
    for (int64_t at = 0; folded && at < FOUR_GIB; at += WINDOW_BYTES)
        assert_ptr_equal(
            mmap(*bytes + at, WINDOW_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, window, 0),
            *bytes + at);
    close(window);
    axf_device *host = axf_device_open(device_is("cpu_omp") ? "cpu_omp" : "cpu_ref");
    axf_tensor *wrapped =
        axf_wrap(host, AXF_UINT8, AXF_SHAPE(FOUR_GIB + TAIL_BYTES), *bytes,
                 &(axf_wrapping){.size = sizeof(axf_wrapping), .release = unmap, .context = *bytes});
    axf_device_close(host);
    return wrapped;
}

static axf_tensor *repeated(const char *literal, axf_ints shape) {
    return axf_broadcast_to(T(literal), shape);
}

TEST(one_group_on_the_reference_too) {
    if (device_is_slow() && !device_is("cpu_ref"))
        skip();
    uint8_t *bytes = NULL;
    axf_tensor *zeros = axf_slice(huge_bytes(false, &bytes), 0, 0, FOUR_GIB + 9, 1);
    bytes[FOUR_GIB + 8] = 1;
    HOLDS(axf_argmax(axf_to_device(zeros, device), NULL), "int64 4294967304");
    HOLDS(axf_mean(repeated("2", AXF_SHAPE(3 * (FOUR_GIB / 4))), AXF_WITH(.skip_nan = 1)), "2");
}

TEST(one_group) {
    if (device_is_slow())
        skip();
    uint8_t *bytes = NULL;
    axf_tensor *wrapped = huge_bytes(false, &bytes);
    bytes[FOUR_GIB / 2 + 1] = 3;
    bytes[FOUR_GIB + 8] = 5;
    axf_tensor *x = axf_to_device(wrapped, device);
    HOLDS(axf_sum(x, NULL), "uint64 8");
    HOLDS(axf_argmax(axf_flip(x, AXF_AXES(0)), NULL), "int64 4087");
    HOLDS(axf_argmin(x, AXF_WITH(.last_index = 1)), "int64 4294971391");
    HOLDS(axf_gather(x, T("int64 [4294967304,2147483649,8]"), NULL), "uint8 [5,3,0]");
    HOLDS(axf_max(axf_max(axf_reshape(x, AXF_SHAPE(-1, 4096)), AXF_WITH(AXES(0))), NULL), "uint8 5");
    HOLDS(axf_count_nonzero(repeated("bool 1", AXF_SHAPE(FOUR_GIB + 3)), NULL), "int64 4294967299");
    HOLDS(axf_sum(repeated("1", AXF_SHAPE(3, FOUR_GIB / 2)), NULL), "6442450944");
}

/* The period of each result divides the window, so only the tail tells how far the writing got. */
static void check_output(call_site where, const axf_tensor *result, uint8_t *bytes, int first, int step) {
    check_ok(where, axf_status_of(result));
    static const int64_t starts[] = {0, FOUR_GIB - TAIL_BYTES, FOUR_GIB};
    for (size_t at = 0; at < COUNT_OF(starts); at++)
        for (int place_in_part = 0; place_in_part < TAIL_BYTES; place_in_part++)
            if (bytes[starts[at] + place_in_part] != (uint8_t)(first + step * place_in_part))
                complain(where, "byte %d of part %zu is wrong", place_in_part, at);
}

TEST(the_output) {
    if (!device_is("cpu_omp"))
        skip();
    uint8_t *bytes = NULL;
    axf_tensor *out = huge_bytes(true, &bytes);
    int64_t size = axf_size_of(out);
    check_output(HERE, axf_accumulate(out, AXF_COPY, axf_scalar_int(9), NULL), bytes, 9, 0);
    check_output(HERE, axf_max(repeated("uint8 [4,7]", AXF_SHAPE(size, 2)), AXF_WITH(AXES(1), .out = out)),
                 bytes, 7, 0);
    check_output(HERE, axf_cumsum(repeated("uint8 3", AXF_SHAPE(size)), AXF_WITH(.out = out)), bytes, 3, 3);
}
