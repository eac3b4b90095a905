/* What the fuzz targets share. Each includes it once, and defines write_valid_input. */
#ifndef AXFOLD_TESTS_FUZZING_H
#define AXFOLD_TESTS_FUZZING_H

#include <axfold/axfold.h>

#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t capacity);

/* Returns its size, or 0 if it does not fit. */
static size_t write_valid_input(uint8_t *bytes, size_t capacity, unsigned seed);

/* Valid inputs are mixed in as it runs, so no corpus has to be kept. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed) {
    size_t fresh = seed % 32 == 0 ? write_valid_input(bytes, capacity, seed / 32) : 0;
    return fresh > 0 ? fresh : LLVMFuzzerMutate(bytes, size, capacity);
}

static axf_device *reference(void) {
    static axf_device *opened;
    return opened ? opened : (opened = axf_device_open(REFERENCE_PLUGIN));
}

static void require(bool holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "%s; last error: %s\n", what, axf_last_error());
        abort();
    }
}

/* One of `count` choices, taken out of the seed. */
static unsigned pick(unsigned *seed, unsigned count) {
    *seed = *seed * 1664525 + 1013904223;
    return (*seed >> 16) % count;
}

#define PICK(seed, list) (list)[pick(seed, sizeof(list) / sizeof *(list))]

static inline void require_one_line(void) {
    for (const char *at = axf_last_error(); *at; at++)
        require((unsigned char)*at >= ' ' && *at != 0x7f, "a message has a control character");
}

typedef struct memory_file {
    int descriptor;
    char path[32];
} memory_file;

static inline memory_file new_file(const void *bytes, size_t size) {
    memory_file file = {memfd_create("input", 0)};
    require(write(file.descriptor, bytes, size) == (ssize_t)size, "the input cannot be made a file");
    (void)snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.descriptor);
    return file;
}

#endif
