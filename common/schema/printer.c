#include "common/schema/printer.h"

#include <errno.h>

#include "common/base/files.h"
#include "common/base/memory.h"
#include "common/channel/frame.h"
#include "common/schema/put_time.h"

enum {
    WRITE_SIZE = 64 * 1024, /* what a pipe holds */
    MAX_FIELDS = 32,
    NOTICE_TEXT_MAX_SIZE = 4096,
    /* The longest line is a message as hex and again as text, with every character escaped. */
    LINE_MAX_SIZE = 4 * MESSAGE_MAX_SIZE + 1024,
};

struct layout {
    struct label type;
    struct label keys[MAX_FIELDS];
};

struct printer {
    int fd;
    int write_errno;
    const struct schema *schema;
    enum print_format format;
    struct trading_day day;
    struct printed_second instant;
    struct printed_second time_of_day;
    struct printed_second whole_second; /* apart, since it lies far from its message's time */
    struct layout *layouts[SCHEMA_TYPE_COUNT];
    char *end;
    char buffer[WRITE_SIZE + LINE_MAX_SIZE];
};

bool printer_parse_format(const char *name, enum print_format *format, struct error *error)
{
    static const char *const names[] = {[PRINT_TEXT] = "text", [PRINT_JSONL] = "jsonl", [PRINT_RAW] = "raw"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(name, names[i]) == 0) {
            *format = (enum print_format)i;
            return true;
        }
    }
    return error_set(error, "\"%s\" is not a format (text, jsonl, raw)", name);
}

/* ---- The pieces in which text and JSON differ ---- */

static inline bool is_json(const struct printer *printer)
{
    return printer->format == PRINT_JSONL;
}

/* Before and after a value that is a string in JSON and needs no escapes. */
static inline char *put_quote(const struct printer *printer, char *to)
{
    *to = '"';
    return to + is_json(printer);
}

static inline char *put_string(const struct printer *printer, char *to, const uint8_t *bytes, size_t size)
{
    return is_json(printer) ? put_quoted(to, bytes, size) : put_word(to, bytes, size);
}

static char *put_key(const struct printer *printer, char *to, const char *name)
{
    to = put_text(to, is_json(printer) ? ",\"" : " ");
    return put_text(put_text(to, name), is_json(printer) ? "\":" : "=");
}

static inline char *put_seq(const struct printer *printer, char *to, uint64_t seq)
{
    return put_number(is_json(printer) ? put_text(to, "{\"seq\":") : to, seq);
}

/* Follows the number. */
static char *put_type(const struct printer *printer, char *to, const void *type, size_t size)
{
    return put_string(printer, put_text(to, is_json(printer) ? ",\"type\":" : " "), type, size);
}

/* Text adds a word to a type's letter, for those who do not know it by heart. */
static char *put_lettered_type(const struct printer *printer, char *to, uint8_t letter, const char *word)
{
    to = put_type(printer, to, &letter, 1);
    return is_json(printer) ? to : put_text(put_text(to, " "), word);
}

static inline char *put_line_end(const struct printer *printer, char *to)
{
    *to = '}';
    to += is_json(printer);
    *to++ = '\n';
    return to;
}

/* ---- Messages ---- */

static struct layout *make_layout(const struct printer *printer, uint8_t letter)
{
    enum { MAX_NAME_SIZE = LABEL_SIZE - 16 };
    const struct message_type *type = &printer->schema->types[letter];
    struct layout *layout = memory_zeroed(sizeof *layout);
    struct label *label = &layout->type;
    REQUIRE(strlen(type->name) <= MAX_NAME_SIZE);
    label->size = (size_t)(put_lettered_type(printer, label->text, letter, type->name) - label->text);
    for (size_t i = 0; type->fields[i].name != NULL; i++) {
        REQUIRE(i < MAX_FIELDS && strlen(type->fields[i].name) <= MAX_NAME_SIZE);
        label = &layout->keys[i];
        label->size = (size_t)(put_key(printer, label->text, type->fields[i].name) - label->text);
    }
    return layout;
}

static inline char *put_quoted_instant(const struct printer *printer, char *to, struct printed_second *second,
                                       int64_t time_ns)
{
    return put_quote(printer, put_instant(put_quote(printer, to), second, time_ns));
}

static inline char *put_session_time(struct printer *printer, char *to, uint64_t time_ns)
{
    if (printer->day.date == 0) {
        return put_quote(printer, put_time_of_day(put_quote(printer, to), &printer->time_of_day, time_ns));
    }
    return put_quoted_instant(printer, to, &printer->instant,
                              (int64_t)((uint64_t)printer->day.midnight_ns + time_ns));
}

static char *put_quoted_hex(const struct printer *printer, char *to, const uint8_t *bytes, size_t size)
{
    return put_quote(printer, put_hex(put_quote(printer, to), bytes, size));
}

static inline char *put_field(struct printer *printer, char *to, const struct field *field,
                              const uint8_t *message)
{
    switch (field->kind) {
    case FIELD_TEXT:
        return put_string(printer, to, message + field->offset, field_text_size(field, message));
    case FIELD_NUMBER:
        return put_number(to, field_number(field, message));
    case FIELD_IDENTIFIER:
        return put_quote(printer, put_number(put_quote(printer, to), field_number(field, message)));
    case FIELD_DECIMAL:
        return put_decimal(to, field_number(field, message), field->places);
    case FIELD_SIGNED_DECIMAL:
        return put_signed_decimal(to, (int64_t)field_number(field, message), field->places);
    case FIELD_TIME_OF_DAY:
        return put_session_time(printer, to, field_number(field, message));
    case FIELD_INSTANT:
        return put_quoted_instant(printer, to, &printer->instant, (int64_t)field_number(field, message));
    case FIELD_INSTANT_IN_SECONDS:
        return put_quoted_instant(printer, to, &printer->whole_second,
                                  (int64_t)field_number(field, message) * NS_PER_S);
    case FIELD_FLAG:
        return field_is_set(field, message) ? put_text(to, "true") : put_text(to, "false");
    }
    return to;
}

static char *put_fields(struct printer *printer, char *to, const struct message_type *type,
                        const uint8_t *message, size_t size)
{
    const struct layout *layout = printer->layouts[message[0]];
    const struct label *key = layout->keys;
    to = put_label(to, &layout->type);
    for (const struct field *field = type->fields; field->name != NULL; field++) {
        to = put_field(printer, put_label(to, key++), field, message);
    }
    if (size > type->size) {
        to = put_quoted_hex(printer, put_key(printer, to, "extra"), message + type->size, size - type->size);
    }
    return to;
}

static char *put_opaque_type(const struct printer *printer, char *to, const uint8_t *message, size_t size)
{
    const struct message_type *types = printer->schema->types;
    if (types != NULL && size > 0 && types[message[0]].size == 0) {
        return put_lettered_type(printer, to, message[0], "unknown");
    }
    /* A malformed message does not go by its letter, which promises fields. */
    const char *name = types != NULL ? "malformed" : printer->schema->name;
    name = size == 0 && printer->schema->messages_may_grow ? "empty" : name;
    return put_type(printer, to, name, strlen(name));
}

static char *put_opaque(struct printer *printer, char *to, int64_t recv_ns, const uint8_t *message,
                        size_t size)
{
    to = put_opaque_type(printer, to, message, size);
    to = put_quoted_instant(printer, put_key(printer, to, "recv_time"), &printer->instant, recv_ns);
    to = put_number(put_key(printer, to, "size"), size);
    to = put_quoted_hex(printer, put_key(printer, to, "hex"), message, size);
    if (size > 0 && put_is_printable(message, size)) {
        to = put_string(printer, put_key(printer, to, "text"), message, size);
    }
    return to;
}

static char *put_line(struct printer *printer, char *to, uint64_t seq, int64_t recv_ns,
                      const uint8_t *message, size_t size)
{
    const struct message_type *type = schema_type_of(printer->schema, message, size);
    to = put_seq(printer, to, seq);
    if (type != NULL) {
        return put_line_end(printer, put_fields(printer, to, type, message, size));
    }
    return put_line_end(printer, put_opaque(printer, to, recv_ns, message, size));
}

static char *put_record(char *to, const uint8_t *message, size_t size)
{
    store_be16((uint8_t *)to, (uint16_t)size);
    return put_bytes(to + 2, message, size);
}

/* ---- Output ---- */

struct printer *printer_open(int fd, const struct schema *schema, enum print_format format)
{
    struct printer *printer = memory_zeroed(sizeof *printer);
    printer->fd = fd;
    printer->schema = schema;
    printer->format = format;
    printer->end = printer->buffer;
    for (size_t letter = 0; schema->types != NULL && letter < SCHEMA_TYPE_COUNT; letter++) {
        if (schema->types[letter].size != 0) {
            printer->layouts[letter] = make_layout(printer, (uint8_t)letter);
        }
    }
    return printer;
}

void printer_close(struct printer *printer)
{
    for (size_t letter = 0; printer != NULL && letter < SCHEMA_TYPE_COUNT; letter++) {
        free(printer->layouts[letter]);
    }
    free(printer);
}

void printer_start_session(struct printer *printer, struct trading_day day)
{
    printer->day = day;
}

bool printer_failed(const struct printer *printer)
{
    return printer->write_errno != 0;
}

bool printer_flush(struct printer *printer)
{
    /* Nothing is written after a failure: output with a piece missing would look whole. */
    if (!printer_failed(printer) &&
        !file_write_all(printer->fd, printer->buffer, (size_t)(printer->end - printer->buffer))) {
        printer->write_errno = errno;
    }
    printer->end = printer->buffer;
    if (printer_failed(printer)) {
        errno = printer->write_errno;
    }
    return !printer_failed(printer);
}

/* Keeps what was put up to `end`, and leaves room for the longest line. */
static inline void commit(struct printer *printer, char *end)
{
    printer->end = end;
    if (end - printer->buffer >= WRITE_SIZE) {
        printer_flush(printer);
    }
}

void printer_messages(struct printer *printer, uint64_t first_seq, int64_t recv_ns, const uint8_t *frames,
                      size_t size)
{
    uint64_t seq = first_seq;
    for (const uint8_t *frame = frames; frame < frames + size; frame += frame_size(frame)) {
        const uint8_t *message = frame_message(frame);
        size_t message_size = frame_message_size(frame);
        REQUIRE(message_size <= MESSAGE_MAX_SIZE);
        commit(printer, printer->format == PRINT_RAW
                            ? put_record(printer->end, message, message_size)
                            : put_line(printer, printer->end, seq++, recv_ns, message, message_size));
    }
}

/* ---- Notices ---- */

static char *put_notice(const struct printer *printer, char *to, const char *name)
{
    to = put_text(to, is_json(printer) ? "{\"type\":\"" : "");
    return put_quote(printer, put_text(to, name));
}

static char *put_prose(const struct printer *printer, char *to, const char *key, const char *text)
{
    return put_quoted_utf8(put_key(printer, to, key), (const uint8_t *)text,
                           strnlen(text, NOTICE_TEXT_MAX_SIZE));
}

void printer_hole(struct printer *printer, uint64_t from_seq, uint64_t to_seq, const char *reason)
{
    if (printer->format == PRINT_RAW) {
        return;
    }
    char *to = put_notice(printer, printer->end, "hole");
    to = put_number(put_key(printer, to, "from"), from_seq);
    to = put_number(put_key(printer, to, "to"), to_seq);
    commit(printer, put_line_end(printer, put_prose(printer, to, "reason", reason)));
}

void printer_staleness(struct printer *printer, bool is_stale)
{
    if (printer->format != PRINT_RAW) {
        commit(printer,
               put_line_end(printer, put_notice(printer, printer->end, is_stale ? "stale" : "live")));
    }
}

void printer_end_of_session(struct printer *printer, const char *note)
{
    if (printer->format == PRINT_RAW) {
        return;
    }
    char *to = put_notice(printer, printer->end, "end_of_session");
    if (note[0] != '\0') {
        to = put_prose(printer, to, "note", note);
    }
    commit(printer, put_line_end(printer, to));
}
