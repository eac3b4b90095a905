/* Any bytes are either refused as damaged, or give the same arrays whole as through a reader. */
#include "fuzzing.h"

#include <axfold/npz.h>

#include <string.h>
#include <zip.h>

enum { MOST_MEMBERS = 3, MEMBER_BYTES = 256 };

static size_t write_npy(char *bytes, unsigned *seed) {
    static const char *const codes[] = {"|u1", "<i2", ">f4", "<f8", "|S1", "|O"};
    static const char *const shapes[] = {"()", "(3,)", "(2,0)", "(2,3)", "(4294967296,)"};
    const char *code = PICK(seed, codes), *shape = PICK(seed, shapes);
    int length = sprintf(bytes + 10, "{'descr':'%s','fortran_order':%s,'shape':%s}\n", code,
                         pick(seed, 2) ? "True" : "False", shape);
    memcpy(bytes, (const uint8_t[]){0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, (uint8_t)length, 0}, 10);
    for (int at = 0; at < 48; at++)
        bytes[10 + length + at] = (char)pick(seed, 4);
    return 10 + (size_t)length + (pick(seed, 4) ? 48 : pick(seed, 48));
}

static size_t write_valid_input(uint8_t *bytes, size_t capacity, unsigned seed) {
    static const char *const names[] = {"x.npy",        "x",        "a/b.npy",   "\x1b.npy",
                                        "\xc3\xa9.npy", "\x81.npy", "m/data.pkl"};
    char members[MOST_MEMBERS][MEMBER_BYTES];
    zip_source_t *written = zip_source_buffer_create(NULL, 0, 0, NULL);
    zip_source_keep(written);
    zip_t *zip = zip_open_from_source(written, ZIP_TRUNCATE, NULL);
    unsigned first = pick(&seed, sizeof names / sizeof *names - MOST_MEMBERS + 1);
    for (unsigned left = 1 + pick(&seed, MOST_MEMBERS); left-- > 0;) {
        zip_source_t *source = zip_source_buffer(zip, members[left], write_npy(members[left], &seed), 0);
        zip_uint64_t index = (zip_uint64_t)zip_file_add(zip, names[first + left], source, 0);
        zip_set_file_compression(zip, index, pick(&seed, 2) ? ZIP_CM_DEFLATE : ZIP_CM_STORE, 0);
        zip_file_set_dostime(zip, index, 0, 1 << 5 | 1, 0); /* or the run would depend on the clock */
    }
    require(zip_close(zip) == 0 && zip_source_open(written) == 0, "no archive is made");
    size_t size = (size_t)zip_source_read(written, bytes, capacity);
    zip_source_close(written);
    zip_source_free(written);
    return size < capacity ? size : 0;
}

static bool is_read(axf_status status) {
    require(status == AXF_OK || status == AXF_ERROR_FORMAT || status == AXF_ERROR_DTYPE ||
                status == AXF_ERROR_SHAPE,
            "another failure");
    require_one_line();
    return status == AXF_OK;
}

static void check_array(const axf_npz *file, const char *name) {
    static const int64_t origin[AXF_MAX_RANK];
    axf_npy_facts facts = {sizeof facts};
    axf_npy_reader *reader = NULL;
    axf_tensor *whole = axf_npz_get(file, reference(), name);
    bool is_whole = is_read(axf_status_of(whole));
    require(is_read(axf_npz_open_reader(file, name, &facts, &reader)) == is_whole, "only one way reads it");
    if (is_whole) {
        axf_tensor *box = axf_npy_read(reader, reference(), (axf_ints){origin, facts.rank},
                                       (axf_ints){facts.shape, facts.rank});
        size_t bytes = (size_t)axf_size_of(whole) * axf_dtype_size(facts.dtype);
        require(axf_status_of(box) == AXF_OK && axf_size_of(box) == axf_size_of(whole) &&
                    (bytes == 0 || memcmp(axf_data_of(box), axf_data_of(whole), bytes) == 0),
                "the reader gives other elements");
    }
    axf_npy_close(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    memory_file input = new_file(bytes, size);
    axf_scope *scope = axf_scope_begin();
    axf_npz *file = axf_npz_open(input.path);
    is_read(axf_npz_status(file));
    for (int64_t at = 0; at < axf_npz_count(file); at++)
        check_array(file, axf_npz_name(file, at));
    axf_npz_close(file);
    axf_scope_end(scope);
    close(input.descriptor);
    return 0;
}
