#include "files/output_file.h"

#include "files/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define OWN_DESCRIPTORS "/proc/self/fd"

enum { MAX_LINKS = 40, MAX_NAME_TRIES = 1000, PERMISSIONS = 0777, NEW_FILE_MODE = 0666 };

static char *last_name(char *path) {
    char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* /proc/PID/fd holds such links. One stands for a file that is open already, and which a new file of the
 * same name would not reach. */
static bool is_descriptor_link(const struct stat *link) {
    struct stat descriptors;
    return stat(OWN_DESCRIPTORS, &descriptors) == 0 && descriptors.st_dev == link->st_dev;
}

/* Unlike realpath, this also follows a link to a file that does not exist yet. */
static int follow_links(char path[PATH_MAX], bool *is_open_file) {
    for (int followed = 0; followed < MAX_LINKS; followed++) {
        struct stat facts;
        if (descriptor_named(path) >= 0 || lstat(path, &facts) != 0 || !S_ISLNK(facts.st_mode))
            return 0;
        *is_open_file = is_descriptor_link(&facts);
        if (*is_open_file)
            return 0;
        char target[PATH_MAX];
        ssize_t length = readlink(path, target, sizeof target);
        if (length < 0)
            return errno;
        char *start = target[0] == '/' ? path : last_name(path);
        if (start - path + length >= PATH_MAX)
            return ENAMETOOLONG;
        memcpy(start, target, (size_t)length);
        start[length] = '\0';
    }
    return ELOOP;
}

/* Gives the new file a name that nothing else has, and creates it if it is not open yet. */
static int name_temporary(output_file *file, mode_t mode) {
    static atomic_uint next_number;
    char open_file[sizeof OWN_DESCRIPTORS + 16];
    snprintf(open_file, sizeof open_file, OWN_DESCRIPTORS "/%d", file->descriptor);
    int error = EEXIST;
    for (int tries = 0; error == EEXIST && tries < MAX_NAME_TRIES; tries++) {
        snprintf(file->temporary, sizeof file->temporary, ".axfold-%ld-%u.tmp", (long)getpid(),
                 atomic_fetch_add(&next_number, 1));
        int result;
        if (file->descriptor >= 0)
            result = linkat(AT_FDCWD, open_file, file->folder, file->temporary, AT_SYMLINK_FOLLOW);
        else
            result = file->descriptor =
                openat(file->folder, file->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (result >= 0)
            return 0;
        error = errno;
    }
    file->temporary[0] = '\0';
    return error;
}

/* Where the file system allows it, the new file has no name until it is whole, so a kill leaves nothing. */
static int create_temporary(output_file *file, mode_t mode) {
    char *name = last_name(file->path);
    const char *folder = name == file->path ? "." : name == file->path + 1 ? "/" : file->path;
    if (*name == '\0')
        return ENOENT;
    if (name > file->path)
        name[-1] = '\0';
    file->name = name;
    file->folder = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (file->folder < 0)
        return errno;
    if (access(OWN_DESCRIPTORS, X_OK) == 0)
        file->descriptor = openat(file->folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    return file->descriptor >= 0 ? 0 : name_temporary(file, mode);
}

static int create_replacement(output_file *file, const struct stat *old) {
    /* A rename would get past the old file's write protection. */
    if (faccessat(AT_FDCWD, file->path, W_OK, AT_EACCESS) != 0)
        return errno;
    int error = create_temporary(file, S_IRUSR | S_IWUSR);
    if (error != 0)
        return error;
    /* Only root can keep the owner, and only a member the group. Another group gets what all others had. */
    mode_t mode = old->st_mode & PERMISSIONS;
    if (fchown(file->descriptor, old->st_uid, old->st_gid) != 0 &&
        fchown(file->descriptor, (uid_t)-1, old->st_gid) != 0)
        mode = (mode & ~(mode_t)S_IRWXG) | (mode & S_IRWXO) << 3;
    /* File systems that have no modes, such as FAT, give one of these two errors. */
    return fchmod(file->descriptor, mode) == 0 || errno == EPERM || errno == ENOTSUP ? 0 : errno;
}

static int open_directly(output_file *file, int flags) {
    do
        file->descriptor = open(file->path, O_WRONLY | O_CLOEXEC | O_NOCTTY | flags);
    while (file->descriptor < 0 && errno == EINTR);
    return file->descriptor < 0 ? errno : 0;
}

/* The duplicate shares the descriptor's position, so what others write there next comes after ours. */
static int open_duplicate(output_file *file) {
    file->descriptor = descriptor_duplicate(descriptor_named(file->path));
    return file->descriptor < 0 ? errno : 0;
}

int output_file_open(output_file *file, const char *path) {
    file->descriptor = file->folder = -1;
    file->temporary[0] = '\0';
    if (strlen(path) >= sizeof file->path)
        return ENAMETOOLONG;
    memcpy(file->path, path, strlen(path) + 1);

    if (descriptor_named(path) >= 0)
        return open_duplicate(file);

    /* The system follows the links first, so its rules on whose links to trust still hold. */
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (!exists && errno != ENOENT)
        return errno;

    bool is_open_file = false;
    int error = follow_links(file->path, &is_open_file);
    if (error != 0)
        return error;
    if (descriptor_named(file->path) >= 0)
        return open_duplicate(file);
    if (exists && !S_ISREG(old.st_mode))
        return open_directly(file, 0);
    if (is_open_file)
        return open_directly(file, O_APPEND);
    return exists ? create_replacement(file, &old) : create_temporary(file, NEW_FILE_MODE);
}

int output_file_commit(output_file *file) {
    if (!output_file_is_new(file))
        return 0;
    /* EINVAL means that the file system has no fsync. */
    if (fsync(file->descriptor) != 0 && errno != EINVAL)
        return errno;
    int error = file->temporary[0] ? 0 : name_temporary(file, 0);
    if (error != 0)
        return error;
    if (renameat(file->folder, file->temporary, file->folder, file->name) != 0)
        return errno;
    file->temporary[0] = '\0';
    return 0;
}

void output_file_close(output_file *file) {
    if (file->descriptor >= 0)
        close(file->descriptor);
    if (file->temporary[0])
        unlinkat(file->folder, file->temporary, 0);
    if (file->folder >= 0)
        close(file->folder);
}
