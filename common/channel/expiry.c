#include "common/channel/expiry.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <xxhash.h>

enum { EXPIRY_VERSION = 1 };

static const char magic[8] = "dfh-exp\n";

struct record {
    char magic[8];
    uint64_t version;
    uint64_t checksum; /* of what follows */
    struct expiry expiry;
};

struct path expiry_path(const char *folder)
{
    return path_format("%s/expired", folder);
}

enum expiry_outcome expiry_read(const char *folder, struct expiry *expiry, struct error *error)
{
    *expiry = (struct expiry){.tail = TAIL_OF_NEW_CHANNEL};
    struct path path = expiry_path(folder);
    int fd = open(path.text, O_RDONLY | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT) {
        return EXPIRY_READ;
    }
    struct record record = {.version = 0};
    bool is_read = fd >= 0 && file_read_at(fd, &record, sizeof record, 0) >= 0;
    file_close(&fd);
    if (!is_read) {
        error_format(error, "cannot read %s: %m", path.text);
        return EXPIRY_UNREADABLE;
    }
    if (memcmp(record.magic, magic, sizeof magic) == 0 && record.version > EXPIRY_VERSION) {
        error_format(error, "cannot read %s: its format is version %" PRIu64 ", from a later dfh", path.text,
                     record.version);
        return EXPIRY_UNREADABLE;
    }
    if (record.checksum != XXH3_64bits(&record.expiry, sizeof record.expiry)) {
        error_format(error, "%s is damaged, so what has expired counts as lost", path.text);
        return EXPIRY_DAMAGED;
    }
    *expiry = record.expiry;
    return EXPIRY_READ;
}

bool expiry_write(const char *folder, const struct expiry *expiry, struct error *error)
{
    struct record record = {
        .version = EXPIRY_VERSION,
        .checksum = XXH3_64bits(expiry, sizeof *expiry),
        .expiry = *expiry,
    };
    memcpy(record.magic, magic, sizeof magic);
    return file_replace(expiry_path(folder).text, &record, sizeof record, error);
}
