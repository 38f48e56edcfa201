/* The file is overwritten in place and never deleted, so that a full disk keeps no ring from being replaced.
 * Zeros stand for no ring. */
#include "common/channel/ring_record.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/config/layout.h"

static const struct identity no_ring;

static struct path record_path(const struct site *site, const char *channel)
{
    return path_format("%s/ring-in-use", layout_store(site, channel).text);
}

bool ring_record_write(const struct site *site, const char *channel, struct identity ring,
                       struct error *error)
{
    struct path folder = layout_store(site, channel);
    struct path path = record_path(site, channel);
    if (!folder_create(folder.text, error)) {
        return false;
    }
    int fd = open(path.text, O_WRONLY | O_CREAT | O_CLOEXEC, FILE_MODE);
    bool written = (fd >= 0 && file_write_all(fd, &ring, sizeof ring) && fdatasync(fd) == 0) ||
                   error_set(error, "cannot write %s: %m", path.text);
    file_close(&fd);
    return written && folder_sync(folder.text, error);
}

/* If this does not reach the disk, a loss is suspected where there was none, which is safe. */
void ring_record_remove(const struct site *site, const char *channel)
{
    int fd = open(record_path(site, channel).text, O_WRONLY | O_CLOEXEC);
    file_write_all(fd, &no_ring, sizeof no_ring);
    file_close(&fd);
}

bool ring_record_exists(const struct site *site, const char *channel)
{
    struct path path = record_path(site, channel);
    return access(path.text, F_OK) == 0 && !identity_is_in_file(no_ring, path.text);
}

bool ring_record_names(const struct site *site, const char *channel, const struct ring *ring)
{
    return identity_is_in_file(ring->header->identity, record_path(site, channel).text);
}
