#include "common/wire/soup.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { USER_WIDTH = 6, PASSWORD_WIDTH = 10, SESSION_WIDTH = 10, NUMBER_WIDTH = 20 };

static __attribute__((format(printf, 1, 2))) struct soup_packet packet_of(const char *format, ...)
{
    struct soup_packet packet;
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf((char *)packet.bytes + 2, sizeof packet.bytes - 2, format, arguments);
    va_end(arguments);
    store_be16(packet.bytes, (uint16_t)length);
    packet.size = (size_t)length + 2;
    return packet;
}

struct soup_packet soup_bare(enum soup_type type)
{
    return packet_of("%c", type);
}

struct soup_packet soup_login(const struct soup_login *login)
{
    return packet_of("%c%-6.6s%-10.10s%10.10s%20" PRIu64, SOUP_LOGIN, login->user, login->password,
                     login->start.session, login->start.seq);
}

struct soup_packet soup_accepted(const char *session, uint64_t seq)
{
    return packet_of("%c%10.10s%20" PRIu64, SOUP_ACCEPTED, session, seq);
}

struct soup_packet soup_rejected(enum soup_rejection reason)
{
    return packet_of("%c%c", SOUP_REJECTED, reason);
}

static bool is_padding(uint8_t byte)
{
    return byte == ' ' || byte == '\0';
}

/* `text` has room for width + 1. Returns the end of the field. */
static const uint8_t *read_text(const uint8_t *field, size_t width, char *text)
{
    const uint8_t *start = field;
    const uint8_t *end = field + width;
    while (start < end && is_padding(*start)) {
        start++;
    }
    while (start < end && is_padding(end[-1])) {
        end--;
    }
    memset(text, 0, width + 1);
    for (size_t i = 0; start + i < end; i++) {
        text[i] = (char)(start[i] != '\0' ? start[i] : '?'); /* so that no field is cut short unseen */
    }
    return field + width;
}

static bool read_start(const uint8_t *fields, struct soup_start *start)
{
    char number[NUMBER_WIDTH + 1];
    read_text(read_text(fields, SESSION_WIDTH, start->session), NUMBER_WIDTH, number);
    start->seq = strtoull(number, NULL, 10);
    return number[strspn(number, "0123456789")] == '\0';
}

bool soup_read_login(const uint8_t *packet, struct soup_login *login)
{
    if (frame_size(packet) != SOUP_LOGIN_SIZE && frame_size(packet) != SOUP_LOGIN_410_SIZE) {
        return false;
    }
    const uint8_t *field = read_text(frame_message(packet), USER_WIDTH, login->user);
    return read_start(read_text(field, PASSWORD_WIDTH, login->password), &login->start);
}

bool soup_read_accepted(const uint8_t *packet, struct soup_start *start)
{
    return frame_size(packet) == SOUP_ACCEPTED_SIZE && read_start(frame_message(packet), start);
}
