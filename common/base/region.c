#include "common/base/region.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* No name of a channel or a customer can end like this. */
static struct path draft_of(const char *path)
{
    return path_format("%s~", path);
}

int region_draft(const char *path, uint64_t size, const void *content, size_t content_size,
                 struct error *error)
{
    struct path draft = draft_of(path);
    unlink(draft.text);
    int fd = open(draft.text, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE);
    if (fd >= 0) {
        errno = posix_fallocate(fd, 0, (off_t)size);
    }
    if (errno != 0 || !file_write_all(fd, content, content_size)) {
        error_format(error, "cannot allocate %" PRIu64 " bytes for %s: %m", size, path);
        file_close(&fd);
        unlink(draft.text);
    }
    return fd;
}

bool region_publish(const char *path, struct error *error)
{
    return rename(draft_of(path).text, path) == 0 || error_set(error, "cannot create %s: %m", path);
}

void *region_map(int fd, size_t size, bool writable, struct error *error)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || (uint64_t)status.st_size < size) {
        error_format(error, "it is too short");
        return NULL;
    }
    void *memory = mmap(NULL, size, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED) {
        error_format(error, "cannot map it: %m");
        return NULL;
    }
    return memory;
}

static struct flock lock_on(uint32_t index)
{
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = index, .l_len = 1};
}

bool region_lock(int fd, uint32_t index)
{
    struct flock lock = lock_on(index);
    return fcntl(fd, F_OFD_SETLK, &lock) == 0;
}

bool region_is_locked(int fd, uint32_t index)
{
    struct flock lock = lock_on(index);
    return fcntl(fd, F_OFD_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}
