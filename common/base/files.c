#include "common/base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/memory.h"

struct path path_format(const char *format, ...)
{
    struct path path;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path.text, sizeof path.text, format, arguments);
    va_end(arguments);
    return path;
}

struct path path_of_sibling(const char *program)
{
    struct path self = {{0}};
    ssize_t length = readlink("/proc/self/exe", self.text, sizeof self.text - 1);
    REQUIRE(length > 0);
    return path_format("%s/%s", dirname(self.text), program);
}

static bool sync_parent(const char *path, struct error *error)
{
    struct path copy = path_format("%s", path);
    return folder_sync(dirname(copy.text), error);
}

bool folder_create(const char *path, struct error *error)
{
    int result = mkdir(path, FOLDER_MODE);
    if (result != 0 && errno == ENOENT) {
        struct path copy = path_format("%s", path);
        const char *parent = dirname(copy.text);
        if (strcmp(parent, path) != 0 && !folder_create(parent, error)) {
            return false;
        }
        result = mkdir(path, FOLDER_MODE);
    }
    if (result == 0) {
        return sync_parent(path, error);
    }
    return errno == EEXIST || error_set(error, "cannot create the folder %s: %m", path);
}

bool folder_sync(const char *path, struct error *error)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool synced = (fd >= 0 && fsync(fd) == 0) || error_set(error, "cannot sync the folder %s: %m", path);
    file_close(&fd);
    return synced;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status;
    (void)kind;
    (void)walk;
    remove(path);
    return 0;
}

void folder_remove(const char *path)
{
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static bool file_holds(const char *path, const void *content, size_t size)
{
    void *found = memory_zeroed(size + 1);
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    bool holds = file_read_at(fd, found, size + 1, 0) == (ssize_t)size && memcmp(found, content, size) == 0;
    file_close(&fd);
    free(found);
    return holds;
}

static bool write_and_rename(const char *path, const void *content, size_t size, struct error *error)
{
    struct path draft = path_format("%s.XXXXXX", path);
    int fd = mkostemp(draft.text, O_CLOEXEC);
    if (fd < 0) {
        return error_set(error, "cannot write %s: %m", path);
    }
    bool replaced = file_write_all(fd, content, size) && fsync(fd) == 0 && rename(draft.text, path) == 0;
    if (!replaced) {
        error_format(error, "cannot write %s: %m", path);
        unlink(draft.text);
    }
    close(fd);
    return replaced;
}

bool file_replace(const char *path, const void *content, size_t size, struct error *error)
{
    if (write_and_rename(path, content, size, error)) {
        return sync_parent(path, error);
    }
    int failure = errno;
    bool is_needless = failure == ENOSPC && file_holds(path, content, size);
    errno = failure;
    return is_needless;
}

bool file_trim(int fd, uint64_t size)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || ftruncate(fd, (off_t)size) != 0) {
        return false;
    }
    futimens(fd, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, status.st_mtim});
    return true;
}

bool file_write_all(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, (const char *)bytes + done, size - done);
        if (written < 0 && errno != EINTR) {
            return false;
        }
        done += written > 0 ? (size_t)written : 0;
    }
    return true;
}

ssize_t file_read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
    size_t done = 0;
    while (done < size) {
        ssize_t got = pread(fd, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (got == 0) {
            break;
        }
        if (got < 0 && errno != EINTR) {
            return -1;
        }
        done += got > 0 ? (size_t)got : 0;
    }
    return (ssize_t)done;
}

bool file_is_at(int fd, const char *path)
{
    struct stat opened;
    struct stat named;
    return fstat(fd, &opened) == 0 && stat(path, &named) == 0 && opened.st_dev == named.st_dev &&
           opened.st_ino == named.st_ino;
}

void file_close(int *fd)
{
    if (*fd >= 0) {
        close(*fd);
        *fd = -1;
    }
}
