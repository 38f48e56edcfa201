/* What a channel's messages mean: one table of functions for each kind of payload.
 * The core never looks inside a message except through this table. Every function takes any bytes,
 * since a sequenced source's messages are passed on as they came. Any thread. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/base/error.h"
#include "common/schema/field.h"

#define SCHEMA_NO_TIME INT64_MIN

enum { SCHEMA_TYPE_COUNT = 256 };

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

    /* Whether times count from 1970, and so need no midnight. */
    bool has_dated_times;

    /* The layouts of messages, indexed by their first byte: SCHEMA_TYPE_COUNT entries, of size 0 where the
     * type is unknown. NULL where messages have no fields. */
    const struct message_type *types;

    /* Whether a message may be longer than its layout, and may be empty. */
    bool messages_may_grow;

    /* The size of every message that begins with `type`, or 0 for an unknown type, by which a file with
     * zero length prefixes can be read. NULL where the first byte does not tell. */
    size_t (*size_of_type)(uint8_t type);
};

/* The layout of a message, or NULL if it is of unknown type or malformed. */
static inline const struct message_type *schema_type_of(const struct schema *schema, const uint8_t *message,
                                                        size_t size)
{
    if (schema->types == NULL || size == 0) {
        return NULL;
    }
    const struct message_type *type = &schema->types[message[0]];
    bool fits = size == type->size || (schema->messages_may_grow && size > type->size && type->size != 0);
    return fits ? type : NULL;
}

/* NULL for an unknown name. */
const struct schema *schema_find(const char *name);

/* All of them, with commas between, for error messages. */
const char *schema_names(void);
