/* Creating and mapping a ring. */
#include "common/channel/ring.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/text.h"

enum { RING_VERSION = 1 };
static const char ring_magic[8] = "dfh-ring";

static struct path ring_path(const char *folder)
{
    return path_format("%s/ring", folder);
}

struct ring_settings ring_settings_of(const struct channel_config *config)
{
    struct ring_settings settings = {
        .capacity = config->ring_size,
        .source = config->source,
        .overflow = config->overflow,
        .persist = config->store.persist,
    };
    text_copy(settings.schema, sizeof settings.schema, config->schema->name);
    return settings;
}

bool ring_suits(const struct ring *ring, const struct channel_config *config)
{
    struct ring_settings settings = ring_settings_of(config);
    return memcmp(&settings, &ring->header->settings, sizeof settings) == 0;
}

bool ring_create(const char *folder, struct identity identity, const struct ring_settings *settings,
                 const struct ring_past *past, struct error *error)
{
    struct ring_header header = {
        .version = RING_VERSION,
        .identity = identity,
        .boot = identity_of_this_boot(),
        .settings = *settings,
        .past = *past,
    };
    memcpy(header.magic, ring_magic, sizeof ring_magic);
    for (size_t i = 0; i < RING_SESSIONS; i++) {
        header.sessions[i].ordinal = past->sessions[i].ordinal;
        header.sessions[i].session = past->sessions[i];
    }
    struct path path = ring_path(folder);
    int fd = region_draft(path.text, RING_HEADER_SIZE + settings->capacity, &header, sizeof header, error);
    bool created = fd >= 0 && region_publish(path.text, error);
    file_close(&fd);
    return created;
}

static bool read_capacity(int fd, uint64_t *capacity, struct error *error)
{
    struct ring_header header;
    struct stat status;
    if (file_read_at(fd, &header, sizeof header, 0) != sizeof header || fstat(fd, &status) != 0 ||
        memcmp(header.magic, ring_magic, sizeof ring_magic) != 0) {
        return error_set(error, "it is not a ring");
    }
    if (header.version != RING_VERSION) {
        return error_set(error, "it was made by another version of dfh");
    }
    if (!identity_equal(header.boot, identity_of_this_boot())) {
        return error_set(error, "it is left over from before the machine restarted");
    }
    *capacity = header.settings.capacity;
    return ((uint64_t)status.st_size == RING_HEADER_SIZE + *capacity && *capacity >= 4 * BLOCK_MAX_SPAN) ||
           error_set(error, "it has the wrong size");
}

static size_t mapped_size(const struct ring *ring)
{
    return RING_HEADER_SIZE + 2 * ring->capacity;
}

static bool map_twice(struct ring *ring, bool writable, struct error *error)
{
    int protection = PROT_READ | (writable ? PROT_WRITE : 0);
    uint8_t *start = mmap(NULL, mapped_size(ring), protection, MAP_SHARED, ring->fd, 0);
    if (start == MAP_FAILED) {
        return error_set(error, "cannot map it: %m");
    }
    ring->header = (struct ring_header *)start;
    ring->bytes = start + RING_HEADER_SIZE;
    return mmap(ring->bytes + ring->capacity, ring->capacity, protection, MAP_SHARED | MAP_FIXED, ring->fd,
                RING_HEADER_SIZE) != MAP_FAILED ||
           error_set(error, "cannot map it: %m");
}

bool ring_open(struct ring *ring, const char *folder, bool writable, struct error *error)
{
    struct path path = ring_path(folder);
    *ring = (struct ring){.fd = open(path.text, (writable ? O_RDWR : O_RDONLY) | O_CLOEXEC)};
    if (ring->fd < 0) {
        return error_set(error, "cannot open %s: %m", path.text);
    }
    if (read_capacity(ring->fd, &ring->capacity, error) && map_twice(ring, writable, error)) {
        return true;
    }
    ring_close(ring);
    file_close(&ring->fd);
    return error_wrap(error, "%s", path.text);
}

void ring_close(struct ring *ring)
{
    if (ring->header != NULL) {
        munmap(ring->header, mapped_size(ring));
        ring->header = NULL;
        file_close(&ring->fd);
    }
}

bool ring_is_in(const struct ring *ring, const char *folder)
{
    return file_is_at(ring->fd, ring_path(folder).text);
}

void ring_set_stale(const char *folder, bool is_stale)
{
    uint32_t flag = is_stale;
    int fd = open(ring_path(folder).text, O_WRONLY | O_CLOEXEC);
    ssize_t written = pwrite(fd, &flag, sizeof flag, offsetof(struct ring_header, stale));
    (void)written; /* a ring that has gone is being replaced */
    file_close(&fd);
}
