/* .npz files from C. tests/cli holds them to NumPy, and damages them. */
#include "allocator.h"
#include "support/rows.h"

#include <axfold/npz.h>

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zip.h>

static char path[64];

/* With no pool, every request reaches malloc. */
__attribute__((constructor)) static void prepare(void) {
    setenv("AXFOLD_POOL_MIB", "0", 1);
    snprintf(path, sizeof path, "test_%d.npz", (int)getpid());
}

__attribute__((destructor)) static void remove_the_file(void) {
    unlink(path);
}

static const char npy[] = "\x93NUMPY\1\0\x36\0{'descr':'>i2','fortran_order':True,'shape':(2,2)}   \n"
                          "\0\1\0\2\0\3\0\4";
#define ARRAY "int16 [[1, 3], [2, 4]]"

/* Every other member is compressed. */
static axf_npz *written(const char *const *names, size_t count) {
    zip_t *zip = zip_open(path, ZIP_CREATE | ZIP_TRUNCATE, NULL);
    for (size_t at = 0; at < count; at++)
        CHECK(zip_file_add(zip, names[at], zip_source_buffer(zip, npy, sizeof npy - 1, 0), 0) >= 0 &&
              zip_set_file_compression(zip, at, at % 2 ? ZIP_CM_DEFLATE : ZIP_CM_STORE, 0) == 0);
    CHECK(zip_close(zip) == 0);
    return axf_npz_open(path);
}

static const char *const two_names[] = {"stored.npy", "deflated.npy"};

TEST(a_file_lists_its_arrays_and_its_tensors_and_readers_outlive_it) {
    axf_npz *file = written(two_names, 2);
    OK(axf_npz_status(file));
    CHECK(axf_npz_count(file) == 2 && !axf_npz_name(file, 2) && !axf_npz_name(file, -1));
    assert_string_equal(axf_npz_name(file, 0), "stored");
    axf_tensor *tensors[2];
    axf_npy_reader *readers[2];
    for (int at = 0; at < 2; at++) {
        axf_npy_facts described = {sizeof described}, opened = {sizeof opened};
        OK(axf_npz_describe(file, axf_npz_name(file, at), &described));
        OK(axf_npz_open_reader(file, axf_npz_name(file, at), &opened, &readers[at]));
        CHECK(described.dtype == AXF_INT16 && described.fortran_order && described.rank == 2);
        assert_memory_equal(&described, &opened, sizeof opened);
        tensors[at] = axf_npz_get(file, device, two_names[at]);
    }
    axf_npz_close(file);
    for (int at = 0; at < 2; at++) {
        HOLDS(tensors[at], ARRAY);
        HOLDS(axf_npy_read(readers[at], device, AXF_INTS(1, 0), AXF_SHAPE(1, 2)), "int16 [[2, 4]]");
        axf_npy_close(readers[at]);
    }
}

TEST_ONCE(only_a_file_of_one_array_needs_no_name) {
    axf_npz *file = written(two_names, 1);
    HOLDS(axf_npz_get(file, device, NULL), ARRAY);
    axf_npz_close(file);
    file = written(two_names, 2);
    FAILS(axf_npz_get(file, device, NULL), AXF_ERROR_ARGUMENT,
          "2 arrays, so name one:\n  stored\n  deflated");
    FAILS(axf_npz_get(file, device, "store.npy"), AXF_ERROR_INDEX, "the nearest of its 2 is 'stored'");
    axf_npz_close(file);
}

TEST_ONCE(careless_calls_fail) {
    axf_npy_facts facts = {sizeof facts};
    axf_npy_reader *reader = NULL;
    axf_npz *file = written(two_names, 1);
    FAILS(axf_npz_describe(file, NULL, NULL), AXF_ERROR_ARGUMENT, "sizeof(axf_npy_facts)");
    FAILS(axf_npz_open_reader(file, NULL, &facts, NULL), AXF_ERROR_ARGUMENT, "NULL");
    axf_npz_close(file);
    FAILS(axf_npz_get(NULL, device, "x"), AXF_ERROR_ARGUMENT, "NULL");
    axf_npz_close(NULL);
    const struct {
        const char *path, *cause;
        axf_status status;
    } rows[] = {{NULL, "the path is NULL", AXF_ERROR_ARGUMENT},
                {"absent.npz", "axf_npz_open: cannot read 'absent.npz'", AXF_ERROR_IO},
                {".", "directory", AXF_ERROR_IO},
                {"/dev/zero", "no zip archive", AXF_ERROR_FORMAT}};
    for (size_t at = 0; at < COUNT_OF(rows); at++) {
        file = axf_npz_open(rows[at].path);
        FAILS(axf_npz_get(file, device, "x"), rows[at].status, rows[at].cause);
        FAILS(axf_npz_open_reader(file, "x", &facts, &reader), rows[at].status, rows[at].cause);
        CHECK(axf_npz_count(file) == 0 && !reader);
        axf_npz_close(file);
    }
}

TEST_ONCE(each_allocation_may_fail) {
    axf_npz_close(written(two_names, 2));
    int64_t number = 0;
    for (bool refused = true; refused; number++)
        for (int for_good = 0; for_good < 2; for_good++) {
            set_context("allocation %d%s", (int)number, for_good ? " and on" : "");
            axf_npy_facts facts = {sizeof facts};
            axf_npy_reader *reader = NULL;
            allocator_watch(number, for_good ? INT64_MAX : number);
            axf_npz *file = axf_npz_open(path);
            axf_tensor *loaded = axf_npz_get(file, device, "stored");
            axf_status status = axf_npz_open_reader(file, "deflated", &facts, &reader);
            axf_npz_close(file);
            axf_npy_close(reader);
            refused = allocator_stop() > number;
            CHECK(status == AXF_OK || (refused && status == AXF_ERROR_MEMORY));
            if (refused && axf_status_of(loaded) != AXF_OK)
                FAILS(loaded, AXF_ERROR_MEMORY, "");
            else
                HOLDS(loaded, ARRAY);
        }
    CHECK(number > 10);
}
