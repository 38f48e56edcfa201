/* Values written as text, fast. Each function returns the end of what it wrote, and may scribble on up to
 * PUT_SLACK bytes beyond. The caller has made room. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/base/bytes.h"

enum { PUT_SLACK = 48, PUT_ESCAPE_SIZE = 6, LABEL_SIZE = PUT_SLACK };

#define PUT_ASCII_ZEROS UINT64_C(0x3030303030303030)
#define PUT_EIGHT_DIGITS 100000000U

static inline char *put_bytes(char *to, const void *bytes, size_t size)
{
    memcpy(to, bytes, size);
    return to + size;
}

static inline char *put_text(char *to, const char *text)
{
    return put_bytes(to, text, strlen(text));
}

/* Text prepared once and copied whole, which is faster than a copy of its exact size. */
struct label {
    char text[LABEL_SIZE];
    size_t size;
};

static inline char *put_label(char *to, const struct label *label)
{
    memcpy(to, label->text, LABEL_SIZE);
    return to + label->size;
}

/* The eight digits of a value below 10^8, one a byte, the first lowest. Each step divides every lane at once,
 * by 100 and then by 10, with a multiplication that is exact over the lane's range. */
static inline uint64_t put_split_digits(uint32_t value)
{
    uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & UINT64_C(0x0000007f0000007f);
    uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = (twos * 103 >> 10) & UINT64_C(0x000f000f000f000f);
    return tens | (twos - tens * 10) << 8;
}

/* The last `count` digits, 1 to 8, of a result of put_split_digits(). */
static inline char *put_last_digits(char *to, uint64_t digits, int count)
{
    uint64_t text = htole64((digits | PUT_ASCII_ZEROS) >> 8 * (8 - count));
    memcpy(to, &text, sizeof text);
    return to + count;
}

/* Exactly `count` digits, 1 to 16, of a value that has no more. */
static inline char *put_padded(char *to, uint64_t value, int count)
{
    if (count > 8) {
        to = put_last_digits(to, put_split_digits((uint32_t)(value / PUT_EIGHT_DIGITS)), count - 8);
        value %= PUT_EIGHT_DIGITS;
        count = 8;
    }
    return put_last_digits(to, put_split_digits((uint32_t)value), count);
}

char *put_long_number(char *to, uint64_t value);

static inline char *put_number(char *to, uint64_t value)
{
    if (value >= PUT_EIGHT_DIGITS) {
        return put_long_number(to, value);
    }
    uint64_t digits = put_split_digits((uint32_t)value);
    int leading_zeros = __builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
    return put_last_digits(to, digits, 8 - leading_zeros);
}

/* `units` of 10^-places, exactly and with no trailing zeros. `places` is at most 9. */
char *put_decimal(char *to, uint64_t units, int places);
char *put_signed_decimal(char *to, int64_t units, int places);

char *put_hex(char *to, const uint8_t *bytes, size_t size);

/* A JSON string of printable ASCII in which each byte is one character, so that the bytes can be had back
 * as Latin-1. A byte takes at most PUT_ESCAPE_SIZE. */
char *put_quoted(char *to, const uint8_t *bytes, size_t size);

/* The same for prose: well-formed UTF-8 stays as it is, except for control characters. */
char *put_quoted_utf8(char *to, const uint8_t *bytes, size_t size);

/* A word as it is; anything else as put_quoted() writes it. */
char *put_word(char *to, const uint8_t *bytes, size_t size);

bool put_is_printable(const uint8_t *bytes, size_t size);
