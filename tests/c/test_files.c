/* Who owns what is read from .npy files, and files a part at a time. tests/cli holds whole files to NumPy. */
#include "support/rows.h"

#include "../../runtime/interop/free_memory.c" /* NOLINT(bugprone-suspicious-include): it is not exported */

#include <axfold/npy_stream.h>

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct file {
    char path[32];
} file;

static file saved(const char *text) {
    file made = {"part_XXXXXX"};
    assert_int_equal(close(mkstemp(made.path)), 0);
    OK(axf_save_npy(T(text), made.path));
    return made;
}

/* The name of a descriptor. */
static file named(int descriptor) {
    file made;
    snprintf(made.path, sizeof made.path, "/dev/fd/%d", descriptor);
    return made;
}

TEST(a_loaded_tensor_outlives_its_file) {
    file x = saved("[1, 2, 3]");
    axf_tensor *whole = axf_load_npy(device, x.path);
    axf_tensor *part = axf_load_npy_part(device, x.path, AXF_INTS(1), AXF_SHAPE(2));
    CHECK(truncate(x.path, 0) == 0);
    HOLDS(whole, "[1, 2, 3]");
    HOLDS(part, "[2, 3]");
    unlink(x.path);
}

TEST_ONCE(a_mapped_tensor_shows_its_file_and_may_be_saved_over_it) {
    file x = saved("int8 [1, 2, 3]");
    axf_tensor *mapped = axf_map_npy(NULL, x.path);
    int descriptor = open(x.path, O_WRONLY);
    CHECK(lseek(descriptor, -1, SEEK_END) > 0 && write(descriptor, "\7", 1) == 1 && close(descriptor) == 0);
    OK(axf_save_npy(axf_flip(mapped, AXF_AXES(0)), x.path));
    HOLDS(mapped, "int8 [1, 2, 7]");
    HOLDS(axf_load_npy(NULL, x.path), "int8 [7, 2, 1]");
    unlink(x.path);
    FAILS(axf_map_npy(NULL, x.path), AXF_ERROR_IO, x.path);
}

TEST_ONCE(a_file_that_no_memory_holds_is_mapped) {
    static const char header[128] =
        "\x93NUMPY\1\0\x40\0{'descr':'u1','fortran_order':False,'shape':(1099511627776,)}   ";
    file x = saved("0");
    int descriptor = open(x.path, O_WRONLY | O_TRUNC);
    CHECK(write(descriptor, header, 74) == 74 && pwrite(descriptor, "\7", 1, 73 + ((off_t)1 << 40)) == 1);
    close(descriptor);
    axf_tensor *huge = axf_load_npy(NULL, x.path);
    unlink(x.path);
    HOLDS(axf_slice(huge, 0, -2, INT64_MAX, 1), "uint8 [0, 7]");
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *walk) {
    (void)facts, (void)kind, (void)walk;
    return remove(path);
}

TEST_ONCE(free_memory_is_the_least_that_any_limit_leaves) {
    static const struct {
        const char *path, *text;
        uint64_t then_free;
    } files[] = {
        {"proc/meminfo", "MemTotal: 9000 kB\nMemAvailable:   8000 kB\n", 8192000},
        {"proc/self/cgroup", "4:memory:/old\n0::/job/step\n", 8192000},
        {"sys/fs/cgroup/job/step/memory.max", "max\n", 8192000},
        {"sys/fs/cgroup/job/memory.max", "5000\n", 5000},
        {"sys/fs/cgroup/job/memory.current", "4000\n", 1000},
        {"sys/fs/cgroup/job/memory.stat", "anon 9\ninactive_file 700\nactive_file 50\n", 1750},
        {"sys/fs/cgroup/memory.max", "1500\n", 1500},
        {"sys/fs/cgroup/memory/old/memory.limit_in_bytes", "900\n", 900},
        {"sys/fs/cgroup/memory/old/memory.usage_in_bytes", "950\n", 0},
    };
    char root[] = "root_XXXXXX";
    CHECK(mkdtemp(root) != NULL);
    for (size_t at = 0; at < sizeof files / sizeof *files; at++) {
        char path[128];
        snprintf(path, sizeof path, "%s/%s", root, files[at].path);
        for (char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
            *slash = '\0';
            mkdir(path, S_IRWXU);
            *slash = '/';
        }
        FILE *stream = fopen(path, "w");
        CHECK(stream && fputs(files[at].text, stream) >= 0 && fclose(stream) == 0);
        assert_int_equal(free_memory(root), files[at].then_free);
    }
    nftw(root, remove_entry, 8, FTW_DEPTH);
}

TEST_ONCE(a_pipe_or_socket_gives_its_arrays_in_turn) {
    int ends[2][2];
    CHECK(pipe(ends[0]) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, ends[1]) == 0);
    for (int kind = 0; kind < 2; kind++) {
        file in = named(ends[kind][0]), out = named(ends[kind][1]);
        OK(axf_save_npy(T("int8 [1, 2, 3]"), out.path));
        OK(axf_save_npy(T("float64 [4, 5]"), out.path));
        CHECK(write(ends[kind][1], "rest", 4) == 4 && close(ends[kind][1]) == 0);
        HOLDS(axf_load_npy(NULL, in.path), "int8 [1, 2, 3]");
        HOLDS(axf_map_npy(NULL, in.path), "float64 [4, 5]");
        char rest[8];
        CHECK(read(ends[kind][0], rest, sizeof rest) == 4 && close(ends[kind][0]) == 0);
    }
}

TEST_ONCE(a_file_is_read_from_its_start_by_the_name_of_any_descriptor) {
    static const int modes[] = {O_RDONLY, O_WRONLY, O_RDWR, O_PATH};
    file x = saved("int8 [1, 2, 3]");
    for (size_t at = 0; at < sizeof modes / sizeof *modes; at++) {
        int descriptor = open(x.path, modes[at]);
        off_t position = lseek(descriptor, 5, SEEK_SET);
        file in = named(descriptor);
        HOLDS(axf_load_npy(NULL, in.path), "int8 [1, 2, 3]");
        HOLDS(axf_map_npy(NULL, in.path), "int8 [1, 2, 3]");
        CHECK(lseek(descriptor, 0, SEEK_CUR) == position && close(descriptor) == 0);
    }
    unlink(x.path);
}

TEST_ONCE(a_file_may_have_any_name) {
    static const char *const names[] = {"any_name.nc", "any_name.txt", "-"};
    for (size_t at = 0; at < sizeof names / sizeof *names; at++) {
        OK(axf_save_npy(T("[1, 2]"), names[at]));
        HOLDS(axf_load_npy(NULL, names[at]), "[1, 2]");
        unlink(names[at]);
    }
}

TEST(a_reader_keeps_to_the_file_that_it_opened) {
    file x = saved("int16 [[0, 1, 2], [3, 4, 5]]");
    axf_npy_facts facts = {.size = sizeof facts};
    axf_npy_reader *reader = NULL;
    OK(axf_npy_open(x.path, 0, &facts, &reader));
    CHECK(facts.dtype == AXF_INT16 && facts.rank == 2 && facts.shape[1] == 3);
    OK(axf_save_npy(T("7"), x.path));
    axf_tensor *column = axf_npy_read(reader, device, AXF_INTS(0, 1), AXF_SHAPE(2, 1));
    FAILS(axf_npy_read(reader, device, AXF_INTS(1, 1), AXF_SHAPE(2, 1)), AXF_ERROR_INDEX, "(2, 1) at (1, 1)");
    axf_npy_close(reader);
    HOLDS(column, "int16 [[1], [4]]");

    OK(axf_npy_open(x.path, 1, &facts, &reader));
    CHECK(truncate(x.path, 0) == 0);
    FAILS(axf_npy_read(reader, device, AXF_NO_AXES, AXF_SCALAR_SHAPE), AXF_ERROR_FORMAT, "cut short");
    axf_npy_close(reader);
    unlink(x.path);
    FAILS(axf_npy_open(x.path, 0, &facts, &reader), AXF_ERROR_IO, x.path);
    FAILS(axf_npy_read(reader, device, AXF_NO_AXES, AXF_SCALAR_SHAPE), AXF_ERROR_ARGUMENT, "NULL");
}

static void place_out_of_order(axf_npy_writer *writer) {
    OK(axf_npy_place(writer, T("[[1]]"), AXF_INTS(0, 0)));
    FAILS(axf_npy_place(writer, T("[[1]]"), AXF_INTS(0, 0)), AXF_ERROR_INDEX, "written already");
    OK(axf_npy_place(writer, T("[[2, 3], [5, 6]]"), AXF_INTS(0, 1)));
    FAILS(axf_npy_append(writer, T("4")), AXF_ERROR_ARGUMENT, "out of order");
    FAILS(axf_npy_place(writer, T("[[4]]"), AXF_INTS(2, 0)), AXF_ERROR_INDEX, "not within");
    OK(axf_npy_place(writer, T("[[4]]"), AXF_INTS(1, 0)));
    OK(axf_npy_commit(writer));
}

TEST(boxes_may_be_written_in_any_order_to_a_file_a_pipe_or_text) {
    file x = saved("7");
    int ends[2];
    CHECK(pipe(ends) == 0);
    const file targets[][2] = {{x, x}, {named(ends[1]), named(ends[0])}};
    axf_npy_writer *writer = NULL;
    for (int at = 0; at < 2; at++) {
        OK(axf_npy_begin(targets[at][0].path, AXF_FLOAT32, AXF_SHAPE(2, 3), &writer));
        place_out_of_order(writer);
        HOLDS(axf_load_npy(device, targets[at][1].path), "[[1, 2, 3], [4, 5, 6]]");
    }
    CHECK(close(ends[0]) == 0 && close(ends[1]) == 0 && unlink(x.path) == 0);

    char text[64] = "";
    FILE *stream = fmemopen(text, sizeof text, "w");
    OK(axf_npy_begin_text(stream, AXF_FLOAT32, AXF_SHAPE(2, 3), &writer));
    place_out_of_order(writer);
    fclose(stream);
    assert_string_equal(text, "[[1, 2, 3], [4, 5, 6]]\n");
    FAILS(axf_npy_begin_text(NULL, AXF_FLOAT32, AXF_SHAPE(1), &writer), AXF_ERROR_ARGUMENT, "NULL");
}

TEST(a_box_of_a_file_has_its_elements) {
    file x = saved("int16 [[0, 1, 2], [3, 4, 5], [6, 7, 8]]");
    axf_npy_facts facts = {.size = sizeof facts};
    OK(axf_describe_npy(x.path, &facts));
    CHECK(facts.dtype == AXF_INT16 && facts.rank == 2 && facts.shape[1] == 3 && !facts.fortran_order);
    HOLDS(axf_load_npy_part(device, x.path, AXF_INTS(1, 0), AXF_SHAPE(2, 3)), "int16 [[3, 4, 5], [6, 7, 8]]");
    HOLDS(axf_load_npy_part(device, x.path, AXF_INTS(0, 1), AXF_SHAPE(2, 2)), "int16 [[1, 2], [4, 5]]");
    SAME(axf_load_npy_part(device, x.path, AXF_INTS(3, 1), AXF_SHAPE(0, 2)),
         axf_zeros(device, AXF_INT16, AXF_SHAPE(0, 2)));
    FAILS(axf_load_npy_part(device, x.path, AXF_INTS(2, 0), AXF_SHAPE(2, 3)), AXF_ERROR_INDEX,
          "(2, 3) at (2, 0)");
    FAILS(axf_load_npy_part(device, x.path, AXF_INTS(-1, 0), AXF_SHAPE(1, 1)), AXF_ERROR_INDEX, "(-1, 0)");
    FAILS(axf_load_npy_part(device, x.path, AXF_INTS(0), AXF_SHAPE(1)), AXF_ERROR_INDEX,
          "within shape (3, 3)");
    FAILS(axf_describe_npy(x.path, &(axf_npy_facts){0}), AXF_ERROR_ARGUMENT, "given as 0");
    unlink(x.path);
    FAILS(axf_describe_npy(x.path, &facts), AXF_ERROR_IO, x.path);
}

TEST(elements_with_no_header_are_read_at_their_offset) {
    FILE *stream = tmpfile();
    CHECK(fwrite("x\1\0\2\0\3\0\4\0", 1, 9, stream) == 9 && fflush(stream) == 0);
    axf_npy_facts facts = {sizeof facts, AXF_INT16, .fortran_order = 1, .rank = 2, .shape = {2, 2}};
    axf_npy_reader *reader = NULL, *late = NULL;
    FAILS(axf_npy_open_raw(fileno(stream), -1, "raw", 1, &facts, &reader), AXF_ERROR_ARGUMENT, "offset -1");
    FAILS(axf_npy_open_raw(-1, 0, "raw", 1, &facts, &reader), AXF_ERROR_IO, "'raw'");
    OK(axf_npy_open_raw(fileno(stream), 1, "raw", 1, &facts, &reader));
    OK(axf_npy_open_raw(fileno(stream), 2, "raw", 1, &facts, &late));
    fclose(stream);
    HOLDS(axf_npy_read(reader, device, AXF_INTS(0, 0), AXF_SHAPE(2, 2)), "int16 [[1, 3], [2, 4]]");
    FAILS(axf_npy_read(late, device, AXF_INTS(0, 0), AXF_SHAPE(2, 2)), AXF_ERROR_FORMAT, "7 of its 8 bytes");
    axf_npy_close(reader);
    axf_npy_close(late);
    facts.rank = AXF_MAX_RANK + 1;
    FAILS(axf_npy_open_raw(0, 0, NULL, 0, &facts, &reader), AXF_ERROR_SHAPE, "33");
}

static int read_from(void *stream, void *bytes, size_t length, size_t *count) {
    *count = fread(bytes, 1, length, stream);
    return ferror(stream) ? EIO : 0;
}

TEST(arrays_are_read_from_a_stream_and_from_inside_a_file) {
    static const char npy[] =
        "\x93NUMPY\1\0\x36\0{'descr':'>i2','fortran_order':False,'shape':(2,)}   \n\0\1\0\2";
    enum { BYTES = sizeof npy - 1 };
    FILE *stream = tmpfile();
    CHECK(fwrite(npy, 1, BYTES, stream) + fwrite(npy, 1, BYTES, stream) == (size_t)2 * BYTES &&
          fseek(stream, 0, SEEK_SET) == 0);
    axf_npy_facts facts = {sizeof facts};
    HOLDS(axf_load_npy_stream(device, read_from, stream, "two"), "int16 [1, 2]");
    OK(axf_describe_npy_stream(read_from, stream, "two", &facts));
    CHECK(facts.dtype == AXF_INT16 && facts.shape[0] == 2 && ftell(stream) == 2 * BYTES - 4);
    FAILS(axf_load_npy_stream(device, read_from, stream, "two"), AXF_ERROR_FORMAT,
          "'two' is not a .npy file");
    FAILS(axf_load_npy_stream(device, NULL, NULL, NULL), AXF_ERROR_ARGUMENT, "NULL");

    axf_npy_reader *reader = NULL;
    FAILS(axf_npy_open_at(fileno(stream), 0, BYTES - 1, "two", 1, &facts, &reader), AXF_ERROR_FORMAT,
          "3 of its 4 bytes");
    FAILS(axf_npy_open_at(fileno(stream), 0, -1, "two", 1, &facts, &reader), AXF_ERROR_ARGUMENT, "-1 bytes");
    OK(axf_npy_open_at(fileno(stream), BYTES, BYTES, "two", 1, &facts, &reader));
    fclose(stream);
    HOLDS(axf_npy_read(reader, device, AXF_INTS(1), AXF_SHAPE(1)), "int16 [2]");
    axf_npy_close(reader);
}

TEST(a_file_is_replaced_only_by_a_commit_of_every_element) {
    file x = saved("7");
    axf_npy_writer *writer = NULL;
    OK(axf_npy_begin(x.path, AXF_FLOAT32, AXF_SHAPE(2, 2), &writer));
    OK(axf_npy_append(writer, T("[1, 2, 3, 4]")));
    axf_npy_abandon(writer);
    OK(axf_npy_begin(x.path, AXF_FLOAT32, AXF_SHAPE(2, 2), &writer));
    OK(axf_npy_append(writer, T("[1, 2, 3]")));
    FAILS(axf_npy_commit(writer), AXF_ERROR_SHAPE, "lacks 1 elements");
    HOLDS(axf_load_npy(device, x.path), "7");

    OK(axf_npy_begin(x.path, AXF_FLOAT32, AXF_SHAPE(2, 2), &writer));
    OK(axf_npy_append(writer, T("[1, 2, 3]")));
    FAILS(axf_npy_append(writer, T("[4, 5]")), AXF_ERROR_SHAPE, "room for 1");
    FAILS(axf_npy_append(writer, T("int8 4")), AXF_ERROR_DTYPE, "int8");
    FAILS(axf_npy_append(writer, axf_error(AXF_ERROR_IO, "piece %d is lost", 2)), AXF_ERROR_IO,
          "piece 2 is lost");
    OK(axf_npy_append(writer, T("4")));
    OK(axf_npy_commit(writer));
    HOLDS(axf_load_npy(device, x.path), "[[1, 2], [3, 4]]");
    unlink(x.path);
}

TEST_ONCE(a_writer_that_cannot_begin_is_null) {
    axf_npy_writer *writer = NULL;
    FAILS(axf_npy_begin("absent/x.npy", AXF_INT8, AXF_SHAPE(1), &writer), AXF_ERROR_IO, "absent/x.npy");
    FAILS(axf_npy_begin("x.npy", 99, AXF_SHAPE(1), &writer), AXF_ERROR_DTYPE, "99");
    FAILS(axf_npy_begin("x.npy", AXF_INT8, AXF_SHAPE(-1), &writer), AXF_ERROR_SHAPE, "(-1,)");
    FAILS(axf_npy_begin("x.npy", AXF_INT8, AXF_SHAPE(1), NULL), AXF_ERROR_ARGUMENT, "NULL");
    CHECK(writer == NULL);
    FAILS(axf_npy_append(writer, T("1")), AXF_ERROR_ARGUMENT, "NULL");
    FAILS(axf_npy_commit(writer), AXF_ERROR_ARGUMENT, "NULL");
}
