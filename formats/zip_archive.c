#include "zip_archive.h"

#include "escaping.h"
#include "files/descriptors.h"
#include "files/failure.h"
#include "files/other_formats.h"
#include "messages.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* ---- libzip's view of the file ------------------------------------------------------------------------- */

static zip_int64_t read_source(archive *self, void *bytes, size_t length) {
    size_t count = 0;
    int error = descriptor_read(self->descriptor, bytes, length, (off_t)self->position, &count);
    self->position += count;
    if (error != 0)
        zip_error_set(&self->error, ZIP_ER_READ, error);
    return error != 0 ? -1 : (zip_int64_t)count;
}

/* libzip's own sources move the descriptor's position, which a forked child would share. */
static zip_int64_t serve_source(void *context, void *data, zip_uint64_t length, zip_source_cmd_t command) {
    archive *self = context;
    zip_int64_t place;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_SEEKABLE;
    case ZIP_SOURCE_READ: return read_source(self, data, length);
    case ZIP_SOURCE_TELL: return (zip_int64_t)self->position;
    case ZIP_SOURCE_ERROR: return zip_error_to_data(&self->error, data, length);
    case ZIP_SOURCE_SEEK:
        place = zip_source_seek_compute_offset(self->position, self->size, data, length, &self->error);
        self->position = place < 0 ? self->position : (uint64_t)place;
        return place < 0 ? -1 : 0;
    case ZIP_SOURCE_STAT:
        ((zip_stat_t *)data)->valid |= ZIP_STAT_SIZE;
        ((zip_stat_t *)data)->size = self->size;
        return sizeof(zip_stat_t);
    default: return 0; /* there is nothing to open, close or free */
    }
}

static axf_status status_for(const zip_error_t *error) {
    switch (zip_error_code_zip(error)) {
    case ZIP_ER_MEMORY: return AXF_ERROR_MEMORY;
    case ZIP_ER_READ: return AXF_ERROR_IO;
    default: return AXF_ERROR_FORMAT;
    }
}

/* ---- The archive --------------------------------------------------------------------------------------- */

/* The first bytes of a file, which has been read that far. */
typedef struct opening {
    int descriptor;
    unsigned char start[16];
    size_t count, replayed;
} opening;

static int read_from_start(void *context, void *bytes, size_t length, size_t *count) {
    opening *from = context;
    size_t left = from->count - from->replayed, replayed = left < length ? left : length;
    memcpy(bytes, from->start + from->replayed, replayed);
    from->replayed += replayed;
    int error =
        descriptor_read(from->descriptor, (char *)bytes + replayed, length - replayed, AT_POSITION, count);
    *count += replayed;
    return error;
}

/* The list of members is at the end. */
static axf_status spool_stream(archive *self, opening *from, const char *path) {
    spool copy = spool_into(scratch_file(), read_from_start, from, SIZE_MAX);
    close(self->descriptor);
    self->descriptor = copy.descriptor;
    self->size = copy.count;
    if (copy.write_error != 0)
        return unspooled(path, copy.write_error);
    return copy.read_error != 0 ? unreadable(path, copy.read_error) : AXF_OK;
}

static axf_status open_file(archive *self, const char *path) {
    struct stat facts;
    self->descriptor = descriptor_open(path);
    if (self->descriptor < 0 || fstat(self->descriptor, &facts) != 0)
        return unreadable(path, errno);
    opening from = {self->descriptor};
    int error = descriptor_read(from.descriptor, from.start, sizeof from.start, AT_POSITION, &from.count);
    if (error != 0)
        return unreadable(path, error);
    if (!starts_as_zip(from.start, from.count)) {
        const char *kind = kind_of_contents(from.start, from.count);
        return FAILURE(AXF_ERROR_FORMAT, "'%s' is not a .npz file: it is %s", path,
                       kind ? kind : "no zip archive");
    }
    self->size = (uint64_t)facts.st_size;
    return S_ISREG(facts.st_mode) ? AXF_OK : spool_stream(self, &from, path);
}

static axf_status refuse_archive(const archive *self, const char *path, zip_error_t *error) {
    if (zip_error_code_zip(error) == ZIP_ER_NOZIP)
        return FAILURE(AXF_ERROR_FORMAT,
                       "'%s' is cut short: its %" PRIu64
                       " bytes start as a zip archive, but do not end with the list of its members",
                       path, self->size);
    return FAILURE(status_for(error), "cannot read the zip archive '%s': %s", path,
                   zip_error_strerror(error));
}

axf_status archive_open(archive *self, const char *path) {
    *self = (archive){0};
    zip_error_init(&self->error);
    axf_status status = open_file(self, path);
    if (status != AXF_OK)
        return status;
    zip_error_t error;
    zip_error_init(&error);
    zip_source_t *source = zip_source_function_create(serve_source, self, &error);
    self->zip = source ? zip_open_from_source(source, ZIP_RDONLY, &error) : NULL;
    if (!self->zip) {
        zip_source_free(source);
        status = refuse_archive(self, path, &error);
    }
    zip_error_fini(&error);
    return status;
}

void archive_close(archive *self) {
    if (self->zip)
        zip_discard(self->zip);
    if (self->descriptor >= 0)
        close(self->descriptor);
    zip_error_fini(&self->error);
}

/* libzip takes a name with a control character for code page 437, as it does one that is not UTF-8. */
const char *archive_name(const archive *self, uint64_t index) {
    const char *name = zip_get_name(self->zip, index, ZIP_FL_ENC_RAW);
    return name && is_utf8(name) ? name : zip_get_name(self->zip, index, ZIP_FL_ENC_GUESS);
}

/* ---- Members ------------------------------------------------------------------------------------------- */

AXF_PRINTF(3, 4) static void refuse(member *self, axf_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(self->problem, sizeof self->problem, format, arguments);
    va_end(arguments);
    self->status = status;
}

static void refuse_as_libzip(member *self, zip_error_t *error) {
    axf_status status = status_for(error);
    refuse(self, status, "%s: %s", status == AXF_ERROR_FORMAT ? "is damaged" : "cannot be read",
           zip_error_strerror(error));
}

member member_open(archive *self, uint64_t index, const char *label) {
    zip_stat_t facts = {0};
    zip_stat_index(self->zip, index, 0, &facts); /* where it fails, so does opening */
    member opened = {.label = label, .size = facts.size, .is_stored = facts.comp_method == ZIP_CM_STORE};
    if (facts.encryption_method != ZIP_EM_NONE)
        refuse(&opened, AXF_ERROR_FORMAT, "is encrypted: unzip it with its password");
    else if ((opened.file = zip_fopen_index(self->zip, index, 0)))
        return opened;
    else if (zip_error_code_zip(zip_get_error(self->zip)) == ZIP_ER_COMPNOTSUPP)
        refuse(&opened, AXF_ERROR_FORMAT, "is compressed by zip's method %d, which this libzip lacks",
               facts.comp_method);
    else
        refuse_as_libzip(&opened, zip_get_error(self->zip));
    return opened;
}

/* libzip compares the CRC at the end of the data, and then the size. */
static void refuse_at_end(member *self) {
    zip_error_t *error = zip_file_get_error(self->file);
    int code = zip_error_code_zip(error);
    if (self->count < self->size && (code == ZIP_ER_OK || code == ZIP_ER_CRC || code == ZIP_ER_INCONS))
        refuse(self, AXF_ERROR_FORMAT, "is cut short: it has %" PRIu64 " of its stated %" PRIu64 " bytes",
               self->count, self->size);
    else if (code == ZIP_ER_CRC)
        refuse(self, AXF_ERROR_FORMAT, "is damaged: it fails its CRC check");
    else
        refuse_as_libzip(self, error);
}

static void check_end(member *self) {
    char byte;
    zip_int64_t more = zip_fread(self->file, &byte, 1);
    if (more > 0)
        refuse(self, AXF_ERROR_FORMAT, "%s past its stated size of %" PRIu64 " bytes",
               self->is_stored ? "runs" : "inflates", self->size);
    else if (more < 0)
        refuse_at_end(self);
    self->has_ended = true;
}

int member_read(void *context, void *bytes, size_t length, size_t *count) {
    enum { MOST_BYTES = 256 << 10 }; /* so that they are still in the cache for their CRC */
    member *self = context;
    for (*count = 0; self->status == AXF_OK && *count < length && self->count < self->size;) {
        uint64_t wanted = length - *count < MOST_BYTES ? length - *count : MOST_BYTES;
        uint64_t left = self->size - self->count;
        zip_int64_t more = zip_fread(self->file, (char *)bytes + *count, wanted < left ? wanted : left);
        if (more <= 0) {
            refuse_at_end(self);
        } else {
            *count += (size_t)more;
            self->count += (uint64_t)more;
        }
    }
    if (self->status == AXF_OK && self->count == self->size && !self->has_ended)
        check_end(self);
    return self->status == AXF_OK ? 0 : EIO;
}

void member_skip_rest(member *self) {
    char bytes[32 << 10];
    for (size_t count = 0; self->status == AXF_OK && !self->has_ended;)
        member_read(self, bytes, sizeof bytes, &count);
}

axf_status member_close(member *self, axf_status status) {
    if (self->file)
        zip_fclose(self->file);
    return self->status == AXF_OK ? status : FAILURE(self->status, "'%s' %s", self->label, self->problem);
}
