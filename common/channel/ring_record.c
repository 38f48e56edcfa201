#include "common/channel/ring_record.h"

#include <unistd.h>

#include "common/config/layout.h"

static struct path record_path(const struct site *site, const char *channel)
{
    return path_format("%s/ring-in-use", layout_store(site, channel).text);
}

bool ring_record_write(const struct site *site, const char *channel, struct identity ring,
                       struct error *error)
{
    return folder_create(layout_store(site, channel).text, error) &&
           file_replace(record_path(site, channel).text, &ring, sizeof ring, error);
}

void ring_record_remove(const struct site *site, const char *channel)
{
    unlink(record_path(site, channel).text);
}

bool ring_record_exists(const struct site *site, const char *channel)
{
    return access(record_path(site, channel).text, F_OK) == 0;
}

bool ring_record_names(const struct site *site, const char *channel, const struct ring *ring)
{
    return identity_is_in_file(ring->header->identity, record_path(site, channel).text);
}
