/* libaxfold_formats from C. tests/python holds its files to the reference package. */
#include "allocator.h"
#include "support/rows.h"

#include <axfold/safetensors.h>

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* With no pool, every request reaches malloc. */
__attribute__((constructor)) static void turn_off_the_pool(void) {
    setenv("AXFOLD_POOL_MIB", "0", 1);
}

static char path[64];

__attribute__((constructor)) static void name_the_file(void) {
    snprintf(path, sizeof path, "test_%d.safetensors", (int)getpid());
}

__attribute__((destructor)) static void remove_the_file(void) {
    unlink(path);
}

/* The tests write ' for " in a header. */
static void write_to(int descriptor, const char *header, const void *data, size_t bytes) {
    uint64_t length = strlen(header);
    char *text = strdup(header);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    CHECK(write(descriptor, &length, 8) == 8 && write(descriptor, text, length) == (ssize_t)length &&
          write(descriptor, data, bytes) == (ssize_t)bytes);
    free(text);
}

static void write_file(const char *header, const void *data, size_t bytes) {
    int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    write_to(descriptor, header, data, bytes);
    close(descriptor);
}

static axf_status save_one(const axf_tensor *x) {
    return axf_save_safetensors(&(axf_named_tensor){"x", x}, 1, NULL, path);
}

static axf_tensor *load_one(const char *from, const char *name) {
    axf_safetensors *file = axf_safetensors_map(device, from);
    axf_tensor *x = axf_safetensors_get(file, name);
    axf_safetensors_close(file);
    return x;
}

static axf_status opening(const char *from) {
    axf_safetensors *file = axf_safetensors_open(NULL, from);
    axf_status status = axf_safetensors_status(file);
    axf_safetensors_close(file);
    return status;
}

/* ---- Reading ------------------------------------------------------------------------------------------- */

TEST(a_file_lists_its_contents_and_its_tensors_outlive_it) {
    write_file("{'h.1':{'dtype':'I16','shape':[2,2],'data_offsets':[1,9],'note':[{}]},\r\n\t"
               "'__metadata__':{'z':'caf\\u00e9 \\ud83d\\ude00','':'a\\nb'},"
               "'none':{'dtype':'F64','shape':[3,0],'data_offsets':[1,1]},"
               "'100%':{'data_offsets':[0,1],'shape':[],'dtype':'U8'}}  ",
               "\7\1\0\2\0\3\0\377\377", 9);
    axf_safetensors *file = axf_safetensors_open(device, path);
    assert_int_equal(axf_safetensors_count(file), 3);
    const axf_safetensors_entry *entry = axf_safetensors_at(file, 1);
    CHECK(entry == axf_safetensors_find(file, "h.1") && entry->dtype == AXF_INT16 && entry->bytes == 8 &&
          entry->shape.count == 2 && entry->shape.items[1] == 2 && strcmp(entry->stored_dtype, "I16") == 0);
    CHECK(!axf_safetensors_at(file, 3) && !axf_safetensors_at(file, -1) && !axf_safetensors_find(file, "h"));
    axf_metadata metadata = axf_safetensors_metadata(file);
    assert_int_equal(metadata.count, 2);
    assert_string_equal(metadata.items[0].value, "a\nb");
    assert_string_equal(metadata.items[1].value, "caf\u00e9 \U0001f600");

    axf_tensor *matrix = axf_safetensors_getf(file, "h.%d", 1);
    HOLDS(axf_safetensors_get(file, "100%"), "uint8 7");
    SAME(axf_safetensors_get(file, "none"), axf_zeros(device, AXF_FLOAT64, AXF_SHAPE(3, 0)));
    HOLDS(axf_safetensors_get_part(file, "h.1", AXF_INTS(0, 1), AXF_SHAPE(2, 1)), "int16 [[2], [-1]]");
    FAILS(axf_safetensors_get_part(file, "h.1", AXF_INTS(0, 1), AXF_SHAPE(2, 2)), AXF_ERROR_INDEX,
          ".safetensors': a part of shape (2, 2) at (0, 1)");
    FAILS(axf_safetensors_get(file, "model.h.1"), AXF_ERROR_INDEX,
          "'model.h.1'; the nearest of its 3 is 'h.1'");
    FAILS(axf_safetensors_get(file, NULL), AXF_ERROR_ARGUMENT, "NULL");
    axf_safetensors_close(file);
    CHECK(truncate(path, 0) == 0);
    HOLDS(matrix, "int16 [[1, 2], [3, -1]]");
}

TEST_ONCE(a_failed_file_passes_its_error_on) {
    axf_scope *scope = axf_scope_begin();
    axf_safetensors *file = axf_safetensors_open(NULL, "absent.safetensors");
    axf_scope_end(scope);
    FAILS(axf_sum(NULL, NULL), AXF_ERROR_ARGUMENT, "");
    FAILS(axf_sum(axf_safetensors_getf(file, "h.%d", 0), NULL), AXF_ERROR_IO,
          "'absent.safetensors': No such file");
    CHECK(axf_safetensors_count(file) == 0 && axf_safetensors_metadata(file).count == 0 &&
          !axf_safetensors_find(file, "x"));
    axf_safetensors_close(file);
    axf_device *missing = axf_device_open("no_such_plugin");
    file = axf_safetensors_open(missing, path);
    axf_device_close(missing);
    FAILS(axf_safetensors_get(file, "x"), AXF_ERROR_DEVICE, "no_such_plugin");
    axf_safetensors_close(file);
    axf_safetensors_close(NULL);
    FAILS(axf_safetensors_get(NULL, "x"), AXF_ERROR_ARGUMENT, "NULL");
    FAILS(opening(NULL), AXF_ERROR_ARGUMENT, "NULL");
    FAILS(opening("."), AXF_ERROR_IO, "Is a directory");
}

TEST_ONCE(a_tensor_that_axfold_cannot_hold_is_refused_alone) {
    write_file(
        "{'__metadata__':null,'a':{'dtype':'F8_E4M3','shape':[2],'data_offsets':[0,2]},"
        "'b':{'dtype':'Q\\u001b','shape':[9],'data_offsets':[2,3]},"
        "'deep':{'dtype':'U8','shape':[1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1],"
        "'data_offsets':[3,4]},"
        "'wide':{'dtype':'F32','shape':[4611686018427387904,4,0],'data_offsets':[4,4]},"
        "'x':{'dtype':'I8','shape':[1],'data_offsets':[4,5]}}",
        "abcd\5", 5);
    FAILS(load_one(path, "a"), AXF_ERROR_DTYPE, "tensor 'a' of");
    FAILS(load_one(path, "b"), AXF_ERROR_DTYPE, "its dtype is Q\\x1b, which axfold lacks");
    FAILS(load_one(path, "deep"), AXF_ERROR_SHAPE, "its rank is 33");
    FAILS(load_one(path, "wide"), AXF_ERROR_SHAPE, "too large");
    HOLDS(load_one(path, "x"), "int8 [5]");
}

#define U8(name, shape, offsets) "'" name "':{'dtype':'U8','shape':[" shape "],'data_offsets':[" offsets "]}"

TEST_ONCE(a_bad_header_names_its_cause) {
    static const struct {
        const char *header;
        size_t bytes;
        const char *cause;
    } rows[] = {
        {"", 0, "must be a JSON object"},
        {"[]", 0, "must be a JSON object"},
        {"\xef\xbb\xbf{}", 0, "must be a JSON object"},
        {"{", 0, "byte 1 of the header: a name in double quotes"},
        {"{} x", 0, "only spaces may follow"},
        {"{'a'", 0, "':' expected"},
        {"{'a':", 0, "bad JSON"},
        {"{" U8("a", "1", "0,1") ",}", 1, "a name in double quotes"},
        {"{" U8("a", "1", "0,1") U8("b", "1", "1,2") "}", 2, "',' or '}' expected"},
        {"{" U8("\xff", "1", "0,1") "}", 1, "0xff"},
        {"{" U8("\\ud800", "1", "0,1") "}", 1, "invalid Unicode"},
        {"{" U8("a\\u0000b", "1", "0,1") "}", 1, "NUL"},
        {"{" U8("a\\n", "1", "0,1") "," U8("a\\u000a", "1", "0,1") "}", 1, "two tensors are named 'a\\x0a'"},
        {"{'a':{'dtype':'U8','dtype':'I8'}}", 0, "duplicate"},
        {"{'a':7}", 0, "tensor 'a' has no \"dtype\""},
        {"{'a':{'dtype':8}}", 0, "must be a string, not 8"},
        {"{'a':{'dtype':'U8','shape':1}}", 0, "a list of integers, none negative, not 1"},
        {"{'a':{'dtype':'U8','shape':[]}}", 0, "has no \"data_offsets\""},
        {"{" U8("a", "-1", "0,1") "}", 1, "not [-1]"},
        {"{" U8("a", "1.0", "0,1") "}", 1, "not [1.0]"},
        {"{" U8("a", "18446744073709551617", "0,1") "}", 1, "too big"},
        {"{" U8("a", "4294967296,4294967296", "0,0") "}", 0, "overflows"},
        {"{" U8("a", "1", "0,1,2") "}", 1, "not [0, 1, 2]"},
        {"{" U8("a", "1", "1,0") "}", 1, "not [1, 0]"},
        {"{" U8("a", "1", "-1,0") "}", 1, "not [-1, 0]"},
        {"{" U8("a", "1", "9223372036854775806,9223372036854775807") "}", 1, "within the file"},
        {"{" U8("a", "3", "0,2") "}", 2, "has 2 bytes, and its shape and dtype U8 need 3"},
        {"{'a':{'dtype':'F4','shape':[3],'data_offsets':[0,1]}}", 1, "need 12 bits"},
        {"{" U8("a", "2", "0,2") "," U8("b", "2", "1,3") "}", 3, "'b' begins at offset 1, and 'a' ends at 2"},
        {"{" U8("a", "2", "0,2") "," U8("b", "0", "1,1") "}", 2, "overlap"},
        {"{" U8("a", "1", "0,1") "," U8("b", "1", "2,3") "}", 3, "hole: offsets 1 to 2, before 'b'"},
        {"{" U8("a", "1", "1,2") "}", 2, "hole: offsets 0 to 1"},
        {"{" U8("a", "1", "0,1") "}", 3, "last 2 bytes belong to no tensor"},
        {"{" U8("a", "1099511627776", "0,1099511627776") "}", 1, "is cut short"},
        {"{'__metadata__':[]}", 0, "must be a JSON object"},
        {"{'__metadata__':{'epoch':3}}", 0, "value for 'epoch' must be a string"},
        {"{'__metadata__':{'k':'','k':''}}", 0, "the key 'k' twice"},
        {"{'__metadata__':{},'__metadata__':{}}", 0, "twice"},
    };
    for (size_t at = 0; at < COUNT_OF(rows); at++) {
        set_context("%s", rows[at].header);
        write_file(rows[at].header, "abc", rows[at].bytes);
        FAILS(opening(path), AXF_ERROR_FORMAT, rows[at].cause);
    }
}

static void *open_the_file(void *status) {
    *(axf_status *)status = opening(path);
    return NULL;
}

TEST_ONCE(a_deep_or_long_description_is_refused) {
    static char header[40000] = "{'a':";
    memset(header + 5, '[', sizeof header - 6);
    write_file(header, "", 0);
    FAILS(opening(path), AXF_ERROR_FORMAT, "depth");
    axf_status status = AXF_OK;
    run_on_small_stack(open_the_file, &status);
    CHECK(status == AXF_ERROR_FORMAT);
    for (size_t at = 6; at + 3 < sizeof header; at += 3)
        memcpy(header + at, (char[]){'{', '}', ','}, 3);
    write_file(header, "", 0);
    FAILS(opening(path), AXF_ERROR_FORMAT, "longer than 16 KiB");
}

TEST_ONCE(another_kind_of_file_is_named) {
    static const struct {
        char start[16];
        size_t bytes;
        const char *cause;
    } rows[] = {
        {"", 0, "it is empty"},
        {"\2\0\0", 3, "cut short: it has 3 bytes"},
        {"\x10\0\0\0\0\0\0\0{}", 10, "it has 10 bytes, and its header ends at byte 24"},
        {"\1\xe1\xf5\5\0\0\0\0{}", 10, "100000001 bytes, and the limit is 100000000"},
        {"\xff\xff\xff\xff\xff\xff\xff\xff{}", 10, "18446744073709551615 bytes"},
        {"version https://", 16, "git lfs pull"},
        {"PK\3\4\0\0\10\10\0\0", 10, "a zip archive"},
        {"GGUF\3\0\0\0\1", 9, "a GGUF file"},
        {"\x93NUMPY\1\0v\0{", 11, "a .npy file"},
        {"{\n  \"metadata\": ", 16, "sharded model"},
    };
    for (size_t at = 0; at < COUNT_OF(rows); at++) {
        FILE *file = fopen(path, "w");
        CHECK(fwrite(rows[at].start, 1, rows[at].bytes, file) == rows[at].bytes && fclose(file) == 0);
        FAILS(opening(path), AXF_ERROR_FORMAT, rows[at].cause);
    }
}

TEST(a_stream_is_read_to_just_past_its_data) {
    int ends[2];
    char name[32];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    snprintf(name, sizeof name, "/dev/fd/%d", ends[0]);
    write_to(ends[1], "{" U8("a", "1", "0,1") "," U8("x", "2", "1,3") "}", "\1\2\3", 3);
    write_to(ends[1], "{}", "", 0);
    write_to(ends[1], "{" U8("x", "2", "0,2") "}", "\4", 1);
    close(ends[1]);
    HOLDS(load_one(name, "x"), "uint8 [2, 3]");
    FAILS(load_one(name, "x"), AXF_ERROR_INDEX, "and no other");
    FAILS(load_one(name, "x"), AXF_ERROR_FORMAT, "cut short");
    close(ends[0]);
}

/* ---- Files that change --------------------------------------------------------------------------------- */

static double last_of(const axf_tensor *x) {
    return item_of(axf_slice(x, 0, -1, INT64_MAX, 1));
}

TEST_ONCE(only_an_aligned_tensor_of_a_mapped_file_shows_the_file) {
    static const int16_t zeros[10000];
    char header[] = "{'x':{'dtype':'I16','shape':[10000],'data_offsets':[0,20000]}} ";
    for (int turn = 0; turn < 2; turn++, header[strlen(header) - 1] = '\0') {
        write_file(header, zeros, sizeof zeros);
        axf_safetensors *file = axf_safetensors_open(NULL, path);
        axf_tensor *owned = axf_safetensors_get(file, "x");
        axf_safetensors_close(file);
        axf_tensor *mapped = load_one(path, "x");
        int descriptor = open(path, O_WRONLY);
        CHECK(lseek(descriptor, -2, SEEK_END) > 0 && write(descriptor, "\7", 1) == 1 &&
              close(descriptor) == 0);
        CHECK(last_of(owned) == 0 && last_of(mapped) == (strlen(header) % 2 == 0 ? 7 : 0));
        CHECK(axf_is_read_only(owned) && axf_is_read_only(mapped));
    }
}

TEST_ONCE(a_file_may_be_saved_over_while_it_is_open_and_mapped) {
    axf_tensor *x = axf_arange(NULL, AXF_INT32, 0, 10000, 1), *flipped = axf_flip(x, AXF_AXES(0));
    OK(save_one(x));
    axf_safetensors *file = axf_safetensors_map(NULL, path);
    axf_tensor *mapped = axf_safetensors_get(file, "x");
    OK(save_one(axf_flip(mapped, AXF_AXES(0))));
    SAME(mapped, x);
    SAME(axf_safetensors_get(file, "x"), x);
    SAME(load_one(path, "x"), flipped);
    axf_safetensors_close(file);
}

TEST_ONCE(a_file_that_is_written_in_place_gives_no_more_tensors) {
    for (int shrinks = 0; shrinks < 2; shrinks++) {
        write_file("{" U8("x", "1", "0,1") "," U8("y", "1", "1,2") "}", "\1\2", 2);
        CHECK(utimensat(AT_FDCWD, path, (struct timespec[]){{1}, {1}}, 0) == 0);
        axf_safetensors *file = axf_safetensors_map(NULL, path);
        write_file(shrinks ? "{}" : "{" U8("y", "1", "0,1") "," U8("x", "1", "1,2") "}", "\2\1", 2);
        FAILS(axf_safetensors_get(file, "x"), AXF_ERROR_IO, "changed after it was opened");
        axf_safetensors_close(file);
    }
}

/* ---- Writing ------------------------------------------------------------------------------------------- */

TEST(every_dtype_and_layout_comes_back_aligned) {
    axf_named_tensor tensors[AXF_DTYPE_END + 2] = {
        {"large",
         axf_transpose(axf_reshape(axf_arange(device, AXF_INT64, 0, 400 * 344, 1), AXF_SHAPE(400, 344)))},
        {"\"quoted\\\n\x7f\u00e9", axf_broadcast_to(T("[nan, -0]"), AXF_SHAPE(3, 2))},
        {"", axf_zeros(device, AXF_INT8, AXF_SHAPE(0, 2))}};
    for (axf_dtype dtype = 1; dtype < AXF_DTYPE_END; dtype++)
        tensors[dtype + 2] = (axf_named_tensor){
            axf_dtype_name(dtype), axf_flip(axf_cast(T("[0, 1, 100]"), dtype, NULL), AXF_AXES(0))};
    OK(axf_save_safetensors(tensors, COUNT_OF(tensors), NULL, path));
    axf_safetensors *file = axf_safetensors_map(device, path);
    assert_int_equal(axf_safetensors_count(file), COUNT_OF(tensors));
    for (size_t at = 0; at < COUNT_OF(tensors); at++) {
        const axf_safetensors_entry *entry = axf_safetensors_find(file, tensors[at].name);
        SAME(axf_safetensors_get(file, tensors[at].name), tensors[at].tensor);
        CHECK(entry->offset % (entry->bytes % 64 ? (int64_t)axf_dtype_size(entry->dtype) : 64) == 0);
    }
    axf_safetensors_close(file);
}

TEST(the_bytes_do_not_depend_on_the_order) {
    static const char expected[] = "\xf8\0\0\0\0\0\0\0{\"__metadata__\":{\"a\":\"\\\"\",\"b\":\"\"},"
                                   "\"z\":{\"dtype\":\"F64\",\"shape\":[],\"data_offsets\":[0,8]},"
                                   "\"x\":{\"dtype\":\"I8\",\"shape\":[1],\"data_offsets\":[8,9]},"
                                   "\"y\":{\"dtype\":\"BOOL\",\"shape\":[1],\"data_offsets\":[9,10]}} ";
    axf_named_tensor x = {"x", T("int8 [5]")}, y = {"y", T("bool [1]")}, z = {"z", axf_scalar(2)};
    axf_metadatum a = {"a", "\""}, b = {"b", ""};
    for (int turn = 0; turn < 2; turn++) {
        OK(axf_save_safetensors((axf_named_tensor[]){turn ? x : y, turn ? y : z, turn ? z : x}, 3,
                                &(axf_metadata){(axf_metadatum[]){turn ? a : b, turn ? b : a}, 2}, path));
        char bytes[512];
        FILE *file = fopen(path, "r");
        CHECK(fread(bytes, 1, sizeof bytes, file) == 256 + 10 && fclose(file) == 0);
        assert_memory_equal(bytes, expected, sizeof expected - 1);
        assert_memory_equal(bytes + 255, " \0\0\0\0\0\0\0\x40\5\1", 11);
    }
}

TEST_ONCE(a_refused_save_leaves_the_old_file) {
    axf_tensor *one = T("1");
    OK(save_one(one));
    axf_tensor *huge = axf_broadcast_to(one, AXF_SHAPE((int64_t)1 << 60));
    const struct {
        axf_named_tensor second;
        axf_metadatum metadatum;
        axf_status status;
        const char *cause;
    } rows[] = {
        {{"x", T("int8 2")}, {"k", ""}, AXF_ERROR_ARGUMENT, "two tensors are named 'x'"},
        {{"__metadata__", one}, {"k", ""}, AXF_ERROR_ARGUMENT, "__metadata__"},
        {{"caf\xe9", one}, {"k", ""}, AXF_ERROR_ARGUMENT, "the name 'caf\\xe9' is not UTF-8"},
        {{NULL, one}, {"k", ""}, AXF_ERROR_ARGUMENT, "a name is NULL"},
        {{"y", NULL}, {"k", ""}, AXF_ERROR_ARGUMENT, "tensor 'y' is NULL"},
        {{"y", axf_error(AXF_ERROR_AXIS, "earlier")}, {"k", ""}, AXF_ERROR_AXIS, "earlier"},
        {{"y", huge}, {"k", ""}, AXF_ERROR_SHAPE, "beyond any file"},
        {{"y", one}, {"first", ""}, AXF_ERROR_ARGUMENT, "the key 'first' twice"},
        {{"y", one}, {"k", "\xed\xa0\x80"}, AXF_ERROR_ARGUMENT, "not UTF-8"},
    };
    for (size_t at = 0; at < COUNT_OF(rows); at++)
        FAILS(axf_save_safetensors((axf_named_tensor[]){{"x", one}, rows[at].second}, 2,
                                   &(axf_metadata){(axf_metadatum[]){{"first", ""}, rows[at].metadatum}, 2},
                                   path),
              rows[at].status, rows[at].cause);
    FAILS(axf_save_safetensors(NULL, 1, NULL, path), AXF_ERROR_ARGUMENT, "NULL");
    FAILS(axf_save_safetensors(NULL, -1, NULL, path), AXF_ERROR_ARGUMENT, "-1");
    FAILS(axf_save_safetensors(NULL, 0, NULL, NULL), AXF_ERROR_ARGUMENT, "NULL");
    FAILS(axf_save_safetensors(NULL, 0, NULL, "absent/x"), AXF_ERROR_IO, "absent/x");
    HOLDS(load_one(path, "x"), "1");
}

/* ---- Memory -------------------------------------------------------------------------------------------- */

TEST_ONCE(each_allocation_may_fail) {
    axf_tensor *x = T("[1, 2, 3]");
    OK(save_one(x));
    int64_t number = 0;
    for (bool refused = true; refused; number++)
        for (int for_good = 0; for_good < 2; for_good++) {
            set_context("allocation %d%s", (int)number, for_good ? " and on" : "");
            allocator_watch(number, for_good ? INT64_MAX : number);
            axf_status status = save_one(x);
            axf_tensor *loaded = load_one(path, "x");
            refused = allocator_stop() > number;
            if (status != AXF_OK)
                FAILS(status, AXF_ERROR_MEMORY, "");
            if (refused && axf_status_of(loaded) != AXF_OK)
                FAILS(loaded, AXF_ERROR_MEMORY, "");
            else
                SAME(loaded, x);
        }
    CHECK(number > 10);
}
