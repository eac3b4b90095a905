// A kernel is the file FOLDER/X/NAME.kernel, where NAME is its source's hash and X the first digit of that:
//
//     source | a zero byte | machine code | the hash of all that, in 8 bytes
//
// Each of the 16 subfolders keeps to its share of the limit, so a write looks at few files. A file appears by
// rename, and needs no fsync, as a torn one fails its hash.
#include "compiled/disk_cache.cuh"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cinttypes>
#include <climits>

namespace gpu {
namespace {

constexpr off_t SUBFOLDER_BYTES = 16 << 20;
constexpr size_t NAME_DIGITS = 16;
constexpr const char *SUFFIX = ".kernel";

// Takes over a descriptor, which may be negative.
class File {
  public:
    File(int descriptor, const char *mode) : stream_(descriptor < 0 ? nullptr : fdopen(descriptor, mode)) {
        if (descriptor >= 0 && !stream_)
            (void)close(descriptor);
    }

    File(const File &) = delete;
    File &operator=(const File &) = delete;

    ~File() {
        if (stream_)
            (void)fclose(stream_);
    }

    FILE *stream() const {
        return stream_;
    }

  private:
    FILE *stream_;
};

// What is wrong with the file, or null. Another user's could hold any code.
const char *read_whole(FILE *stream, Text &contents) {
    struct stat status = {};
    if (fstat(fileno(stream), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > SUBFOLDER_BYTES)
        return "is no kernel";
    if (status.st_uid != geteuid() || status.st_mode & (S_IWGRP | S_IWOTH))
        return "could have been written by another user";
    auto bytes = size_t(status.st_size);
    char *room = axf_text_extend(&contents, bytes);
    return room && fread(room, 1, bytes, stream) == bytes ? nullptr : "could not be read";
}

// Likewise.
const char *unpack(const Text &contents, const Text &source, Text &image) {
    uint64_t checksum = 0;
    if (contents.length < sizeof checksum)
        return "is damaged";
    size_t image_start = source.length + 1, image_end = contents.length - sizeof checksum;
    memcpy(&checksum, contents.chars + image_end, sizeof checksum);
    if (image_end == 0 || checksum != hash_bytes(contents.chars, image_end))
        return "is damaged";
    if (image_end <= image_start || memcmp(contents.chars, source.chars, image_start) != 0)
        return "holds another kernel";
    axf_text_append(&image, contents.chars + image_start, image_end - image_start);
    return image.failed ? "could not be read" : nullptr;
}

// A failure shows when the file is made.
void make_folders_above(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        (void)mkdir(path, S_IRWXU);
        *slash = '/';
    }
}

// Returns 0 or an errno value.
int replace_file(const Text &path, const Text &contents) {
    Text temporary;
    axf_text_print(&temporary, "%s.XXXXXX", path.chars);
    if (temporary.failed || contents.failed)
        return ENOMEM;
    make_folders_above(temporary.chars);
    int descriptor = mkostemp(temporary.chars, O_CLOEXEC);
    if (descriptor < 0)
        return errno;
    File file(descriptor, "w");
    if (file.stream() && fwrite(contents.chars, 1, contents.length, file.stream()) == contents.length &&
        fflush(file.stream()) == 0 && rename(temporary.chars, path.chars) == 0)
        return 0;
    int error = errno;
    (void)unlink(temporary.chars);
    return error;
}

// A kernel, or the temporary file of a process that was killed. Nothing else is ever removed.
bool is_ours(const char *name) {
    return strspn(name, "0123456789abcdef") == NAME_DIGITS && axf_starts_with(name + NAME_DIGITS, SUFFIX);
}

// Says whether it had to.
bool remove_oldest_if_full(DIR *folder) {
    char oldest[NAME_MAX + 1] = "";
    time_t oldest_time = 0;
    off_t bytes = 0;
    rewinddir(folder);
    while (const dirent *entry =
               readdir(folder)) { // NOLINT(concurrency-mt-unsafe): the stream is this call's
        struct stat status = {};
        if (!is_ours(entry->d_name) ||
            fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
            !S_ISREG(status.st_mode))
            continue;
        bytes += status.st_size < SUBFOLDER_BYTES ? status.st_size : SUBFOLDER_BYTES;
        if (!*oldest || status.st_mtime < oldest_time) {
            oldest_time = status.st_mtime;
            (void)snprintf(oldest, sizeof oldest, "%s", entry->d_name);
        }
    }
    return bytes > SUBFOLDER_BYTES && unlinkat(dirfd(folder), oldest, 0) == 0;
}

} // namespace

DiskCache::DiskCache() {
    const char *own = secure_getenv("AXFOLD_CACHE_DIR"), *shared = secure_getenv("XDG_CACHE_HOME"),
               *home = secure_getenv("HOME");
    if (own && strcmp(own, "off") == 0)
        return;
    if (own && *own)
        axf_text_print(&folder_, "%s/cuda", own);
    else if (shared && *shared == '/')
        axf_text_print(&folder_, "%s/axfold/cuda", shared);
    else if (home && *home == '/')
        axf_text_print(&folder_, "%s/.cache/axfold/cuda", home);
}

bool DiskCache::print_path(const Text &source, Text &path) const {
    if (!folder_.chars)
        return false;
    uint64_t name = hash_bytes(source.chars, source.length);
    axf_text_print(&path, "%s/%" PRIx64 "/%016" PRIx64 "%s", folder_.chars, name >> 60, name, SUFFIX);
    return !path.failed;
}

bool DiskCache::read(const axf_host *host, const Text &source, Text &image) const {
    Text path, contents;
    if (!print_path(source, path))
        return false;
    // Without O_NONBLOCK, a pipe of this name would hang the call.
    File file(open(path.chars, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY), "r");
    if (!file.stream())
        return false;
    const char *fault = read_whole(file.stream(), contents);
    fault = fault ? fault : unpack(contents, source, image);
    if (fault)
        host->log("%s %s, and is not used", path.chars, fault);
    else
        (void)futimens(fileno(file.stream()), nullptr);
    return !fault;
}

void DiskCache::write(const axf_host *host, const Text &source, const Text &image) const {
    Text path, contents;
    if (!print_path(source, path))
        return;
    axf_text_append(&contents, source.chars, source.length + 1);
    axf_text_append(&contents, image.chars, image.length);
    uint64_t checksum = hash_bytes(contents.chars, contents.length);
    axf_text_append(&contents, reinterpret_cast<const char *>(&checksum), sizeof checksum);
    if (int error = replace_file(path, contents)) {
        char reason[128];
        host->log("%s could not be written: %s", path.chars, strerror_r(error, reason, sizeof reason));
        return;
    }
    *strrchr(path.chars, '/') = 0;
    if (DIR *folder = opendir(path.chars)) {
        while (remove_oldest_if_full(folder)) {
        }
        (void)closedir(folder);
    }
}

} // namespace gpu
