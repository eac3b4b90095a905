/* Tensors from .npy files, whole or in part. */
#include "backend/device.h"
#include "interop/npy_read.h"
#include "ops/call.h"

#include <stdlib.h>

/* A stream that is held in memory must leave room for its parts, and for what is computed from them. */
enum { COPIES_FOR_PARTS = 4 };

struct axf_npy_reader {
    npy_file file;
    bool maps;
    char path[];
};

static const char *name_or_default(const char *name) {
    return name ? name : "the file";
}

static axf_ints shape_in(const npy_file *file) {
    return (axf_ints){file->header.shape, file->header.rank};
}

/* Takes over `held`. Fortran order is row-major with the axes reversed. */
static axf_tensor *tensor_of(axf_device *device, const npy_header *header, const npy_box *box,
                             npy_elements *held) {
    axf_ints shape = {box->length, header->rank};
    unsigned char *data = held->memory + held->offset;
    axf_wrapping wrapping = {
        .size = sizeof wrapping, .read_only = 1, .release = npy_release_elements, .context = held};
    axf_tensor *tensor = device_is_host(device) ? axf_wrap(device, header->dtype, shape, data, &wrapping)
                                                : axf_from_data(device, header->dtype, shape, data);
    if (!device_is_host(device) || tensor->status != AXF_OK)
        npy_release_elements(held);
    int64_t axes[AXF_MAX_RANK] = {0};
    for (int32_t axis = 0; axis < header->rank; axis++)
        axes[axis] = header->fortran_order ? header->rank - 1 - axis : axis;
    return axf_permute(tensor, (axf_ints){axes, header->rank});
}

static bool find_box(call *self, npy_box *box, const npy_file *file, axf_ints start, axf_ints shape) {
    return call_check(self, npy_box_set(box, shape_in(file), file->header.fortran_order, start, shape));
}

/* The whole, where `start` is NULL. */
static void load_from(call *self, npy_file *file, const axf_ints *start, axf_ints shape, bool map) {
    static const int64_t origin[AXF_MAX_RANK];
    npy_box box = {0};
    if (!find_box(self, &box, file, start ? *start : (axf_ints){origin, file->header.rank},
                  start ? shape : shape_in(file)))
        return;
    if (file->is_stream && box.runs * box.run_length != (size_t)shape_size(shape_in(file)))
        call_refuse(self, AXF_ERROR_IO, "'%s' is no regular file, so only axf_npy_open can read it in parts",
                    file->path);
    else if (file->is_stream || !start)
        call_check(self, npy_file_take(file, 1));
    npy_elements *held = NULL;
    if (call_ok(self) && call_check(self, file->drained ? npy_adopt_elements(file, &held)
                                                        : npy_read_elements(file, &box, map, &held)))
        self->result = call_take(self, tensor_of(self->device, &file->header, &box, held));
}

static axf_tensor *load(const char *name, axf_device *device, const char *path, const axf_ints *start,
                        axf_ints shape, bool map) {
    call self;
    npy_file file = {0};
    call_begin(&self, name, NULL, 0);
    if (call_device(&self, device) && call_check(&self, npy_file_open(&file, path))) {
        load_from(&self, &file, start, shape, map);
        npy_file_close(&file);
    }
    return call_end(&self);
}

axf_tensor *axf_load_npy(axf_device *device, const char *path) {
    return load(__func__, device, path, NULL, (axf_ints){0}, false);
}

axf_tensor *axf_map_npy(axf_device *device, const char *path) {
    return load(__func__, device, path, NULL, (axf_ints){0}, true);
}

axf_tensor *axf_load_npy_part(axf_device *device, const char *path, axf_ints start, axf_ints shape) {
    return load(__func__, device, path, &start, shape, false);
}

axf_tensor *axf_load_npy_stream(axf_device *device, axf_read_function *read, void *context,
                                const char *name) {
    call self;
    npy_file file = {0};
    call_begin(&self, __func__, NULL, 0);
    if (call_device(&self, device) &&
        call_check(&self, npy_file_open_stream(&file, name_or_default(name), read, context))) {
        load_from(&self, &file, NULL, (axf_ints){0}, false);
        npy_file_close(&file);
    }
    return call_end(&self);
}

static axf_status check_size(const axf_npy_facts *facts) {
    if (facts && facts->size >= sizeof *facts)
        return AXF_OK;
    fail(AXF_ERROR_ARGUMENT, "the size of an axf_npy_facts is given as %u; set it to sizeof(axf_npy_facts)",
         facts ? facts->size : 0);
    return AXF_ERROR_ARGUMENT;
}

static void describe(const npy_header *header, axf_npy_facts *facts) {
    *facts = (axf_npy_facts){facts->size, header->dtype, header->fortran_order, header->rank, {0}};
    memcpy(facts->shape, header->shape, (size_t)header->rank * sizeof *header->shape);
}

static axf_status open_described(npy_file *file, const char *path, bool is_standard_input,
                                 axf_npy_facts *facts) {
    axf_status status = check_size(facts);
    if (status == AXF_OK)
        status = is_standard_input ? npy_file_open_standard_input(file) : npy_file_open(file, path);
    if (status == AXF_OK)
        describe(&file->header, facts);
    return status;
}

axf_status axf_describe_npy(const char *path, axf_npy_facts *facts) {
    npy_file file = {0};
    axf_status status = open_described(&file, path, false, facts);
    if (status == AXF_OK)
        npy_file_close(&file);
    return fail_in(__func__, status);
}

axf_status axf_describe_npy_stream(axf_read_function *read, void *context, const char *name,
                                   axf_npy_facts *facts) {
    npy_file file = {0};
    axf_status status = check_size(facts);
    if (status == AXF_OK &&
        (status = npy_file_open_stream(&file, name_or_default(name), read, context)) == AXF_OK)
        describe(&file.header, facts);
    return fail_in(__func__, status);
}

/* A reader whose file is yet to be opened. */
static axf_status begin_reader(axf_npy_reader **reader, const char *path, bool map) {
    if (!reader) {
        fail(AXF_ERROR_ARGUMENT, "the place for the reader is NULL");
        return AXF_ERROR_ARGUMENT;
    }
    size_t path_bytes = strlen(path) + 1;
    *reader = calloc(1, sizeof **reader + path_bytes);
    if (!*reader) {
        fail(AXF_ERROR_MEMORY, "out of memory");
        return AXF_ERROR_MEMORY;
    }
    (*reader)->maps = map;
    memcpy((*reader)->path, path, path_bytes);
    return AXF_OK;
}

/* Frees it after a failure, when its file is closed. */
static axf_status end_opening(const char *caller, axf_npy_reader **reader, axf_status status) {
    if (status != AXF_OK && reader) {
        free(*reader);
        *reader = NULL;
    }
    return fail_in(caller, status);
}

axf_status axf_npy_open(const char *path, int map, axf_npy_facts *facts, axf_npy_reader **reader) {
    axf_status status = begin_reader(reader, path ? path : "", map);
    if (status == AXF_OK)
        status = open_described(&(*reader)->file, path ? (*reader)->path : NULL,
                                path && strcmp(path, "-") == 0, facts);
    if (status == AXF_OK && (status = npy_file_take(&(*reader)->file, COPIES_FOR_PARTS)) != AXF_OK)
        npy_file_close(&(*reader)->file);
    return end_opening(__func__, reader, status);
}

axf_status axf_npy_open_raw(int descriptor, int64_t offset, const char *name, int map,
                            const axf_npy_facts *facts, axf_npy_reader **reader) {
    axf_status status = begin_reader(reader, name_or_default(name), map);
    if (status == AXF_OK && (status = check_size(facts)) == AXF_OK)
        status = npy_file_open_raw(&(*reader)->file, (*reader)->path, descriptor, offset, facts);
    return end_opening(__func__, reader, status);
}

axf_status axf_npy_open_at(int descriptor, int64_t offset, int64_t length, const char *name, int map,
                           axf_npy_facts *facts, axf_npy_reader **reader) {
    axf_status status = begin_reader(reader, name_or_default(name), map);
    if (status == AXF_OK && (status = check_size(facts)) == AXF_OK)
        status = npy_file_open_at(&(*reader)->file, (*reader)->path, descriptor, offset, length);
    if (status == AXF_OK)
        describe(&(*reader)->file.header, facts);
    return end_opening(__func__, reader, status);
}

axf_tensor *axf_npy_read(const axf_npy_reader *reader, axf_device *device, axf_ints start, axf_ints shape) {
    call self;
    npy_box box = {0};
    npy_elements *held = NULL;
    call_begin(&self, __func__, NULL, 0);
    if (!reader)
        call_refuse(&self, AXF_ERROR_ARGUMENT, "the reader is NULL");
    else if (call_device(&self, device) && find_box(&self, &box, &reader->file, start, shape) &&
             call_check(&self, npy_read_elements(&reader->file, &box, reader->maps, &held)))
        self.result = call_take(&self, tensor_of(self.device, &reader->file.header, &box, held));
    return call_end(&self);
}

void axf_npy_close(axf_npy_reader *reader) {
    if (reader)
        npy_file_close(&reader->file);
    free(reader);
}
