/* The store's record of the ring that continues it.
 *
 * sm writes it before that ring exists. fss removes it once the ring is retired and all of it is on disk. So
 * any other ring is a leftover, and a record without its ring means that messages may have been lost. */
#pragma once

#include "common/channel/ring.h"

bool ring_record_write(const struct site *site, const char *channel, struct identity ring,
                       struct error *error);
void ring_record_remove(const struct site *site, const char *channel);
bool ring_record_exists(const struct site *site, const char *channel);
bool ring_record_names(const struct site *site, const char *channel, const struct ring *ring);
