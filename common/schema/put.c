#include "common/schema/put.h"

char *put_long_number(char *to, uint64_t value)
{
    uint64_t head = value / PUT_EIGHT_DIGITS;
    return put_padded(put_number(to, head), value - head * PUT_EIGHT_DIGITS, 8);
}

char *put_decimal(char *to, uint64_t units, int places)
{
    static const uint32_t powers[] = {1,      10,      100,      1000,      10000,
                                      100000, 1000000, 10000000, 100000000, 1000000000};
    uint64_t fraction = units % powers[places];
    to = put_number(to, units / powers[places]);
    if (fraction == 0) {
        return to;
    }
    *to++ = '.';
    to = put_padded(to, fraction, places);
    while (to[-1] == '0') {
        to--;
    }
    return to;
}

char *put_signed_decimal(char *to, int64_t units, int places)
{
    *to = '-';
    return units < 0 ? put_decimal(to + 1, -(uint64_t)units, places)
                     : put_decimal(to, (uint64_t)units, places);
}

char *put_hex(char *to, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < size; i++) {
        *to++ = digits[bytes[i] >> 4];
        *to++ = digits[bytes[i] & 0xf];
    }
    return to;
}

static bool is_printable(uint8_t byte)
{
    return byte >= ' ' && byte <= '~';
}

static bool needs_backslash(uint8_t byte)
{
    return byte == '"' || byte == '\\';
}

bool put_is_printable(const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (!is_printable(bytes[i])) {
            return false;
        }
    }
    return true;
}

static inline char *put_escaped(char *to, uint8_t byte)
{
    if (!is_printable(byte)) {
        return put_hex(put_text(to, "\\u00"), &byte, 1);
    }
    if (needs_backslash(byte)) {
        *to++ = '\\';
    }
    *to++ = (char)byte;
    return to;
}

char *put_quoted(char *to, const uint8_t *bytes, size_t size)
{
    *to++ = '"';
    for (size_t i = 0; i < size; i++) {
        to = put_escaped(to, bytes[i]);
    }
    *to++ = '"';
    return to;
}

/* The length of the UTF-8 character at `bytes` (RFC 3629 section 3), or 0 for ASCII, a control character or
 * anything ill-formed. */
static size_t wide_character_size(const uint8_t *bytes, size_t size)
{
    static const uint32_t least[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
    size_t length = 2 + (size_t)(bytes[0] >= 0xe0) + (size_t)(bytes[0] >= 0xf0);
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8 || length > size) {
        return 0;
    }
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80) {
            return 0;
        }
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= least[length] && code <= 0x10ffff && !is_surrogate ? length : 0;
}

char *put_quoted_utf8(char *to, const uint8_t *bytes, size_t size)
{
    *to++ = '"';
    for (size_t i = 0; i < size;) {
        size_t length = wide_character_size(bytes + i, size - i);
        to = length > 0 ? put_bytes(to, bytes + i, length) : put_escaped(to, bytes[i]);
        i += length > 0 ? length : 1;
    }
    *to++ = '"';
    return to;
}

char *put_word(char *to, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == ' ' || !is_printable(bytes[i]) || needs_backslash(bytes[i])) {
            return put_quoted(to, bytes, size);
        }
        to[i] = (char)bytes[i];
    }
    return size > 0 ? to + size : put_quoted(to, bytes, size);
}
