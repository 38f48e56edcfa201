#include "common/feedfile/binary_record.h"

#include <ctype.h>

#include "common/base/memory.h"
#include "common/channel/frame.h"
#include "common/feedfile/guess.h"

static enum record_state verdict(bool is_valid, enum record_state state)
{
    return is_valid ? state : RECORD_BAD;
}

/* A zero length is the end marker, or the prefix of a writer that leaves the size to the type. */
static enum record_state parse_after_zero(const struct record_format *format, struct record_bytes bytes,
                                          size_t *message_size, struct error *problem)
{
    if (bytes.size == RECORD_PREFIX_SIZE) {
        return bytes.is_all ? RECORD_END : RECORD_PARTIAL;
    }
    uint8_t type = bytes.start[RECORD_PREFIX_SIZE];
    *message_size = format->schema->size_of_type(type);
    size_t record_size = RECORD_PREFIX_SIZE + *message_size;
    if (format->has_zero_prefixes) {
        if (*message_size == 0) {
            error_format(problem, "a zero length is followed by the unknown type 0x%02x", type);
            return RECORD_BAD;
        }
        return bytes.size >= record_size ? RECORD_WHOLE : RECORD_PARTIAL;
    }
    /* Among records that have lengths, a known letter alone is too little to tell a message from a trailer:
     * the next record, or the end of the file, must also be where the type puts it. */
    if (*message_size != 0 && bytes.size <= record_size && !bytes.is_all) {
        return RECORD_PARTIAL;
    }
    bool is_message = *message_size != 0 && bytes.size >= record_size &&
                      (bytes.size == record_size || bytes.start[record_size] == 0);
    return verdict(is_message || error_set(problem, "data follows the end marker (a zero length)"),
                   RECORD_WHOLE);
}

/* Tells a message that was cut from bytes that could never have become one. */
static bool could_begin_message(const struct schema *schema, const uint8_t *start, size_t known_size,
                                size_t message_size, struct error *problem)
{
    uint8_t *padded = memory_zeroed(message_size);
    memcpy(padded, start, known_size);
    bool is_valid = schema->validate(padded, message_size, problem);
    free(padded);
    return is_valid;
}

enum record_state record_parse(const struct record_format *format, struct record_bytes bytes,
                               size_t *message_size, struct error *problem)
{
    const struct schema *schema = format->schema;
    *message_size = 0;
    if (bytes.size < RECORD_PREFIX_SIZE) {
        return bytes.size == 0 && bytes.is_all ? RECORD_END : RECORD_PARTIAL;
    }
    size_t size = load_be16(bytes.start);
    if (size == 0 && schema->size_of_type != NULL) {
        return parse_after_zero(format, bytes, message_size, problem);
    }
    if (size > MESSAGE_MAX_SIZE) {
        error_format(problem, "a message has %zu bytes, above the limit of %d", size, MESSAGE_MAX_SIZE);
        return RECORD_BAD;
    }
    *message_size = size;
    const uint8_t *message = bytes.start + RECORD_PREFIX_SIZE;
    size_t known_size = bytes.size - RECORD_PREFIX_SIZE;
    if (known_size >= size) {
        return verdict(schema->validate == NULL || schema->validate(message, size, problem), RECORD_WHOLE);
    }
    if (!bytes.is_all || schema->validate == NULL) {
        return RECORD_PARTIAL;
    }
    return verdict(could_begin_message(schema, message, known_size, size, problem), RECORD_PARTIAL);
}

static bool begins_with_known_layout(const struct schema *schema, struct record_bytes bytes,
                                     size_t message_size)
{
    return bytes.size > RECORD_PREFIX_SIZE && message_size > 0 &&
           schema->types[bytes.start[RECORD_PREFIX_SIZE]].size == message_size;
}

/* Where messages grow, those of another schema pass for long ones among unknown types. */
static bool is_plausible(const struct schema *schema, const uint8_t *message, size_t size)
{
    return schema->messages_may_grow ? schema_type_of(schema, message, size) != NULL
                                     : isalpha(message[0]) != 0;
}

/* Unknown types and grown messages pass, so they prove nothing: walks on to the first of a known type and
 * size. Where there is none, several records or a whole file that are all plausible will do. `offset` is
 * where the doubt arose. */
static bool head_is_of_schema(const struct record_format *format, struct record_bytes rest, size_t *offset,
                              struct error *problem)
{
    bool are_plausible = true;
    for (size_t count = 0;; count++) {
        size_t size = 0;
        enum record_state state = record_parse(format, rest, &size, problem);
        if (state == RECORD_BAD) {
            return false;
        }
        bool is_cut_in_first_prefix = count == 0 && rest.size <= RECORD_PREFIX_SIZE && rest.start[0] == 0;
        if (begins_with_known_layout(format->schema, rest, size) || is_cut_in_first_prefix) {
            return true;
        }
        if (state != RECORD_WHOLE) {
            *offset = 0;
            return (are_plausible && (state == RECORD_END || count > 1)) ||
                   error_set(problem, "it begins with no message of a known type and size");
        }
        are_plausible = are_plausible && is_plausible(format->schema, rest.start + RECORD_PREFIX_SIZE, size);
        rest.start += RECORD_PREFIX_SIZE + size;
        rest.size -= RECORD_PREFIX_SIZE + size;
        *offset += RECORD_PREFIX_SIZE + size;
    }
}

bool record_find_format(const struct schema *schema, struct record_bytes head, struct record_format *format,
                        struct error *problem)
{
    *format = (struct record_format){.schema = schema};
    if (schema->types == NULL || head.size == 0) {
        return true;
    }
    format->has_zero_prefixes = head.size >= RECORD_PREFIX_SIZE && load_be16(head.start) == 0;
    size_t offset = 0;
    struct error reason;
    if (head_is_of_schema(format, head, &offset, &reason)) {
        return true;
    }
    error_format(problem, "offset %zu: not a BinaryFILE of %s messages: %s", offset, schema->name,
                 reason.text);
    guess_content(head.start, head.size, problem);
    return false;
}
