/* What a channel's messages mean: one table of functions for each kind of payload.
 * The core never looks inside a message except through this table. Every function takes any bytes,
 * since a sequenced source's messages are passed on as they came. Any thread. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/base/error.h"

#define SCHEMA_NO_TIME INT64_MIN

struct schema {
    const char *name;
    const char *zone; /* the venue's time zone */

    /* Says why a message is malformed. NULL where any bytes will do. */
    bool (*validate)(const uint8_t *message, size_t size, struct error *error);

    /* A message's own time, given the midnight of its session, or SCHEMA_NO_TIME.
     * NULL where messages never have one. */
    int64_t (*time_of)(const uint8_t *message, size_t size, int64_t midnight_ns);

    /* The latest time_of() in a run of whole frames, or SCHEMA_NO_TIME. NULL together with time_of. */
    int64_t (*latest_time)(const uint8_t *frames, size_t size, int64_t midnight_ns);
};

/* NULL for an unknown name. */
const struct schema *schema_find(const char *name);

/* "bytes, itch50", for error messages. */
const char *schema_names(void);
