#include "files/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static bool may_try_again(int descriptor, short event) {
    if (errno == EAGAIN)
        return poll(&(struct pollfd){.fd = descriptor, .events = event}, 1, -1) >= 0 || errno == EINTR;
    return errno == EINTR;
}

int descriptor_read(int descriptor, void *bytes, size_t length, off_t place, size_t *count) {
    for (*count = 0; *count < length;) {
        char *to = (char *)bytes + *count;
        ssize_t more = place == AT_POSITION ? read(descriptor, to, length - *count)
                                            : pread(descriptor, to, length - *count, place + (off_t)*count);
        if (more == 0)
            break;
        if (more > 0)
            *count += (size_t)more;
        else if (!may_try_again(descriptor, POLLIN))
            return errno;
    }
    return 0;
}

int descriptor_write(int descriptor, const void *bytes, size_t length, off_t place) {
    for (size_t done = 0; done < length;) {
        const char *from = (const char *)bytes + done;
        ssize_t more = place == AT_POSITION ? write(descriptor, from, length - done)
                                            : pwrite(descriptor, from, length - done, place + (off_t)done);
        if (more == 0)
            return ENOSPC;
        if (more > 0)
            done += (size_t)more;
        else if (!may_try_again(descriptor, POLLOUT))
            return errno;
    }
    return 0;
}

int descriptor_named(const char *path) {
    static const char *const standard[] = {"/dev/stdin", "/dev/stdout", "/dev/stderr"};
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    for (int descriptor = 0; descriptor <= STDERR_FILENO; descriptor++)
        if (strcmp(path, standard[descriptor]) == 0)
            return descriptor;
    for (size_t at = 0; at < sizeof folders / sizeof *folders; at++) {
        if (strncmp(path, folders[at], strlen(folders[at])) != 0)
            continue;
        const char *digits = path + strlen(folders[at]);
        long number = strtol(digits, NULL, 10);
        if (*digits && digits[strspn(digits, "0123456789")] == '\0' && number <= INT_MAX)
            return (int)number;
    }
    return -1;
}

int descriptor_duplicate(int descriptor) {
    return fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

/* A socket cannot be opened again by name, and a FIFO would wait for a writer that may have finished. */
static bool is_open_stream(int descriptor) {
    struct stat facts;
    if (descriptor < 0 || fstat(descriptor, &facts) != 0 ||
        !(S_ISFIFO(facts.st_mode) || S_ISSOCK(facts.st_mode)))
        return false;
    int flags = fcntl(descriptor, F_GETFL);
    return !(flags & O_PATH) && (flags & O_ACCMODE) != O_WRONLY;
}

int descriptor_open(const char *path) {
    int descriptor = descriptor_named(path);
    if (is_open_stream(descriptor))
        return descriptor_duplicate(descriptor);
    do
        descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    while (descriptor < 0 && errno == EINTR);
    return descriptor;
}

static ssize_t peek_pipe(int descriptor, void *bytes, size_t length) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    ssize_t count = tee(descriptor, ends[1], length, 0);
    count = count > 0 ? read(ends[0], bytes, (size_t)count) : count;
    close(ends[0]);
    close(ends[1]);
    return count;
}

size_t descriptor_peek(int descriptor, void *bytes, size_t length) {
    struct stat facts;
    if (descriptor < 0 || fstat(descriptor, &facts) != 0)
        return 0;
    ssize_t count;
    do
        count = S_ISFIFO(facts.st_mode)   ? peek_pipe(descriptor, bytes, length)
                : S_ISSOCK(facts.st_mode) ? recv(descriptor, bytes, length, MSG_PEEK)
                : S_ISREG(facts.st_mode)  ? pread(descriptor, bytes, length, lseek(descriptor, 0, SEEK_CUR))
                                          : 0;
    while (count < 0 && may_try_again(descriptor, POLLIN));
    return count > 0 ? (size_t)count : 0;
}

const char *scratch_folder(void) {
    const char *folder = secure_getenv("TMPDIR");
    return folder && *folder ? folder : P_tmpdir;
}

int scratch_file(void) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/axfold-XXXXXX", scratch_folder()) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return -1;
    }
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor >= 0)
        unlink(path);
    return descriptor;
}

spool spool_into(int file, int (*read_next)(void *context, void *bytes, size_t length, size_t *count),
                 void *context, size_t length) {
    enum { BUFFER_BYTES = 1 << 20 };
    spool copy = {.descriptor = file, .write_error = file < 0 ? errno : 0};
    void *buffer = malloc(BUFFER_BYTES);
    copy.read_error = buffer ? 0 : ENOMEM;
    for (size_t more = BUFFER_BYTES; more == BUFFER_BYTES && !copy.read_error && !copy.write_error;
         copy.count += more) {
        size_t left = length - copy.count;
        copy.read_error = read_next(context, buffer, left < BUFFER_BYTES ? left : BUFFER_BYTES, &more);
        copy.write_error = copy.read_error ? 0 : descriptor_write(file, buffer, more, AT_POSITION);
    }
    free(buffer);
    return copy;
}

static int read_on(void *stream, void *bytes, size_t length, size_t *count) {
    return descriptor_read(*(int *)stream, bytes, length, AT_POSITION, count);
}

spool descriptor_spool(int stream, size_t length) {
    return spool_into(scratch_file(), read_on, &stream, length);
}
