/* Fixed-layout messages described as data, so that whatever reads fields serves every schema. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/base/bytes.h"

/* All but text are integers, unsigned unless they say otherwise: big-endian ones of 2, 4, 6 or 8 bytes, or
 * little-endian ones of 1, 4 or 8. */
enum field_kind {
    FIELD_TEXT, /* padded with spaces on the right; one-letter codes too */
    FIELD_NUMBER,
    FIELD_IDENTIFIER,         /* a number that can pass 2^53 */
    FIELD_DECIMAL,            /* with `places` implied decimals */
    FIELD_SIGNED_DECIMAL,     /* the same in two's complement, of 8 bytes */
    FIELD_TIME_OF_DAY,        /* nanoseconds since the session's midnight */
    FIELD_INSTANT,            /* signed nanoseconds since 1970 UTC */
    FIELD_INSTANT_IN_SECONDS, /* since then too, of 4 bytes */
    FIELD_FLAG,               /* the bit `mask` of a byte */
};

struct field {
    const char *name;
    uint8_t offset;
    uint8_t size;
    union {
        uint8_t places;
        uint8_t mask;
    };
    bool is_little_endian;
    enum field_kind kind;
};

struct message_type {
    const char *name;
    size_t size;
    const struct field *fields; /* in the order in which they print; ends with an empty entry */
};

/* NULL if the type has no such field. */
const struct field *field_find(const struct message_type *type, const char *name);

static inline uint64_t field_number(const struct field *field, const uint8_t *message)
{
    const uint8_t *bytes = message + field->offset;
    if (field->is_little_endian) {
        return field->size == 8 ? load_le64(bytes) : field->size == 4 ? load_le32(bytes) : bytes[0];
    }
    switch (field->size) {
    case 2:
        return load_be16(bytes);
    case 4:
        return load_be32(bytes);
    case 6:
        return load_be48(bytes);
    default:
        return load_be64(bytes);
    }
}

static inline bool field_is_set(const struct field *field, const uint8_t *message)
{
    return (message[field->offset] & field->mask) != 0;
}

/* The length of a text field without its padding. */
static inline size_t field_text_size(const struct field *field, const uint8_t *message)
{
    size_t size = field->size;
    while (size > 0 && message[field->offset + size - 1] == ' ') {
        size--;
    }
    return size;
}
