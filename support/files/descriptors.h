/* Whole reads and writes on descriptors of any kind: they go on after a short count or a signal, and wait where the
 * descriptor does not block. */
#ifndef SUPPORT_FILES_DESCRIPTORS_H
#define SUPPORT_FILES_DESCRIPTORS_H

#include <stddef.h>
#include <sys/types.h>

/* As a place in a file: the descriptor's own position, which then moves. */
#define AT_POSITION ((off_t)-1)

/* These two return 0 or an errno value. `count` is less than `length` only where the file ends. */
int descriptor_read(int descriptor, void *bytes, size_t length, off_t place, size_t *count);
int descriptor_write(int descriptor, const void *bytes, size_t length, off_t place);

/* The descriptor that /dev/stdin, /dev/fd/3 or the like stands for, or -1. Opening such a name would start a
 * file again, and fails for a socket. */
int descriptor_named(const char *path);

/* These give a new descriptor, or -1 with errno set. The second is for reading: a regular file from its start, and
 * a pipe or socket that is named by its descriptor from where it stands. */
int descriptor_duplicate(int descriptor);
int descriptor_open(const char *path);

/* Copies a descriptor's next bytes and leaves them to be read, and gives their count. It waits for a pipe or a socket, but
 * for no more than its first byte. It gives 0 where it cannot peek, as on a terminal. */
size_t descriptor_peek(int descriptor, void *bytes, size_t length);

/* A file with no name in scratch_folder(), open for reading and writing; or -1, with errno set. */
int scratch_file(void);
const char *scratch_folder(void);

typedef struct spool {
    int descriptor; /* of a scratch file, which the caller closes even after an error; or -1 */
    size_t count;
    int read_error, write_error;
} spool;

/* Copies a stream's next `length` bytes, or all that it has left, to a scratch file. */
spool descriptor_spool(int stream, size_t length);

/* The same for any stream, into a file that the caller has just made, or has failed to and left errno set. */
spool spool_into(int file, int (*read_next)(void *context, void *bytes, size_t length, size_t *count),
                 void *context, size_t length);

#endif
