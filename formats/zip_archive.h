/* A zip archive through libzip, whose members are streams that end exactly where the archive says. */
#ifndef AXFOLD_FORMATS_ZIP_ARCHIVE_H
#define AXFOLD_FORMATS_ZIP_ARCHIVE_H

#include <axfold/axfold.h>

#include <stdbool.h>
#include <zip.h>

/* libzip keeps its address, so it must not move. One thread at a time uses it. */
typedef struct archive {
    zip_t *zip;
    int descriptor; /* of a regular file */
    uint64_t size;
    uint64_t position; /* just past libzip's last read */
    zip_error_t error;
} archive;

/* Close it after a failure too. */
axf_status archive_open(archive *self, const char *path);
void archive_close(archive *self);

/* In UTF-8, or NULL where memory is short. It lives as long as the archive. */
const char *archive_name(const archive *self, uint64_t index);

typedef struct member {
    zip_file_t *file;
    const char *label; /* for messages */
    uint64_t size;     /* as stated */
    uint64_t count;    /* of the bytes that have been read */
    bool is_stored;
    bool has_ended;
    axf_status status;
    char problem[160]; /* after a failure, words that follow the label */
} member;

/* A failure shows in the first read. */
member member_open(archive *self, uint64_t index, const char *label);

/* An axf_read_function. It never gives more than the stated size, and the read that reaches it checks the member. */
int member_read(void *context, void *bytes, size_t length, size_t *count);

/* Reads on to the end, for those checks. */
void member_skip_rest(member *self);

/* Gives the member's own failure, with its message, or else `status`. */
axf_status member_close(member *self, axf_status status);

#endif
