/* The records of a BinaryFILE: a 2-byte big-endian length, then the message. Reads only memory. */
#pragma once

#include "common/schema/schema.h"

enum { RECORD_PREFIX_SIZE = 2 };

enum record_state {
    RECORD_WHOLE,
    RECORD_PARTIAL, /* further bytes are needed */
    RECORD_END,     /* nothing is left, or only the end marker */
    RECORD_BAD,
};

struct record_format {
    const struct schema *schema;
    bool has_zero_prefixes; /* the file began with one, so a later one is no end marker */
};

/* What is known of the file from some point on. */
struct record_bytes {
    const uint8_t *start;
    size_t size;
    bool is_all; /* the file ends with them */
};

/* Reads the first record. `message_size` is 0 while it cannot be told. RECORD_BAD fills `problem`. */
enum record_state record_parse(const struct record_format *format, struct record_bytes bytes,
                               size_t *message_size, struct error *problem);

/* Judges a file by its head: all of it, or enough for several of the largest records.
 * Fails, with the offset and the reason, if it is not of the schema at all. */
bool record_find_format(const struct schema *schema, struct record_bytes head, struct record_format *format,
                        struct error *problem);
