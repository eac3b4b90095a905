/* The arrays of a .npz file. Each member goes to libaxfold as a .npy stream. */
#include "npz_file.h"

#include "escaping.h"
#include "messages.h"

#include <axfold/npy_stream.h>

#include <limits.h>
#include <sys/mman.h>
#include <unistd.h>

/* A member up to this size is inflated into memory, and so needs no TMPDIR. */
enum { SMALL_BYTES = 4 << 20 };

/* One call's turn at the archive. */
typedef struct visit {
    axf_npz *file;
    uint64_t index;
    char label[PATH_MAX + sizeof(excerpt)]; /* FILE/NAME */
} visit;

static axf_status fail_in(const char *caller, axf_status status) {
    return status == AXF_OK ? AXF_OK : FAILURE(status, "%s: %s", caller, last_cause());
}

/* After a success, end it. */
static axf_status begin_visit(visit *self, const char *caller, const axf_npz *file, const char *name) {
    const npz_array *array = NULL;
    axf_status status = axf_npz_status(file);
    if (status != AXF_OK)
        return status;
    status = npz_find(file, name, &array);
    if (status != AXF_OK)
        return fail_in(caller, status);
    self->file = (axf_npz *)file;
    self->index = array->index;
    snprintf(self->label, sizeof self->label, "%s/%s", file->path, printable(array->name).text);
    pthread_mutex_lock(&self->file->lock);
    return AXF_OK;
}

static axf_status end_visit(visit *self, const char *caller, axf_status status) {
    pthread_mutex_unlock(&self->file->lock);
    return fail_in(caller, status);
}

static member open_member(const visit *self) {
    return member_open(&self->file->archive, self->index, self->label);
}

static axf_status describe(const visit *self, axf_npy_facts *facts) {
    member stream = open_member(self);
    return member_close(&stream, axf_describe_npy_stream(member_read, &stream, self->label, facts));
}

axf_status axf_npz_describe(const axf_npz *file, const char *name, axf_npy_facts *facts) {
    visit self;
    axf_status status = begin_visit(&self, __func__, file, name);
    return status == AXF_OK ? end_visit(&self, __func__, describe(&self, facts)) : status;
}

axf_tensor *axf_npz_get(const axf_npz *file, axf_device *device, const char *name) {
    visit self;
    axf_status status = begin_visit(&self, __func__, file, name);
    if (status == AXF_OK) {
        member stream = open_member(&self);
        axf_tensor *tensor = axf_load_npy_stream(device, member_read, &stream, self.label);
        status = axf_status_of(tensor);
        if (status == AXF_OK)
            member_skip_rest(&stream);
        status = end_visit(&self, __func__, member_close(&stream, status));
        if (status == AXF_OK)
            return tensor;
        axf_free(tensor);
    }
    return axf_error(status, "%s", axf_last_error());
}

/* libzip does not tell where a member lies, but its reading of a stored one ends where that does. */
static axf_status open_in_place(const visit *self, member *stream, axf_npy_facts *facts,
                                axf_npy_reader **reader) {
    const archive *zip = &self->file->archive;
    member_skip_rest(stream);
    if (stream->status != AXF_OK)
        return stream->status;
    return axf_npy_open_at(zip->descriptor, (int64_t)(zip->position - stream->size), (int64_t)stream->size,
                           self->label, true, facts, reader);
}

static axf_status open_inflated(const visit *self, member *stream, axf_npy_facts *facts,
                                axf_npy_reader **reader) {
    int descriptor = stream->size <= SMALL_BYTES ? memfd_create("axfold", MFD_CLOEXEC) : scratch_file();
    spool copy = spool_into(descriptor, member_read, stream, SIZE_MAX);
    axf_status status = copy.write_error != 0  ? unspooled(self->label, copy.write_error)
                        : copy.read_error != 0 ? unreadable(self->label, copy.read_error)
                                               : axf_npy_open_at(descriptor, 0, (int64_t)copy.count,
                                                                 self->label, true, facts, reader);
    if (descriptor >= 0)
        close(descriptor);
    return status;
}

axf_status axf_npz_open_reader(const axf_npz *file, const char *name, axf_npy_facts *facts,
                               axf_npy_reader **reader) {
    if (!reader)
        return FAILURE(AXF_ERROR_ARGUMENT, "%s: the place for the reader is NULL", __func__);
    *reader = NULL;
    visit self;
    axf_status status = begin_visit(&self, __func__, file, name);
    if (status != AXF_OK)
        return status;
    /* What is no array of ours is refused before it is inflated. */
    status = describe(&self, facts);
    if (status == AXF_OK) {
        member stream = open_member(&self);
        status = (stream.is_stored ? open_in_place : open_inflated)(&self, &stream, facts, reader);
        status = member_close(&stream, status);
    }
    return end_visit(&self, __func__, status);
}
