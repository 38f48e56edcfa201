#include "common/config/quantity.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/base/clock.h"

#define DIGITS "0123456789"
#define GROUP_MARKS ",_' "

enum { MAX_DIGITS = 19, MAX_SPELLINGS = 6, MAX_UNITS = 8 };

struct unit {
    uint64_t size;
    const char *spellings[MAX_SPELLINGS]; /* the first is printed */
};

static const struct quantity {
    const char *description;
    uint64_t bare_size;           /* what a number without a unit counts; 0 where it must have one */
    struct unit units[MAX_UNITS]; /* largest first */
} quantities[] = {
    [QUANTITY_COUNT] = {"a whole number such as 500000 or 500k", 1, {{1000000, {"M"}}, {1000, {"k"}}}},
    [QUANTITY_BYTES] = {"a size such as 512K, 64M or 1G",
                        1,
                        {
                            {1 << 30, {"G", "GB", "GiB"}},
                            {1 << 20, {"M", "MB", "MiB"}},
                            {1 << 10, {"K", "KB", "KiB"}},
                            {1, {"B", "bytes"}},
                        }},
    [QUANTITY_DURATION] = {"a duration with its unit, such as 50us, 250ms, 15s or 5m",
                           0,
                           {
                               {86400 * NS_PER_S, {"d", "day", "days"}},
                               {3600 * NS_PER_S, {"h", "hour", "hours"}},
                               {60 * NS_PER_S, {"m", "min", "mins", "minute", "minutes"}},
                               {NS_PER_S, {"s", "sec", "secs", "second", "seconds"}},
                               {NS_PER_MS, {"ms", "msec"}},
                               {NS_PER_US, {"us", "usec", "\u00b5s", "\u03bcs"}},
                               {1, {"ns"}},
                           }},
    [QUANTITY_FACTOR] = {"a factor such as 1, 0.5 or 10", FACTOR_ONE, {{FACTOR_ONE, {"x"}}}},
    [QUANTITY_SHARE] = {"a share such as 20% or 0.2", FACTOR_ONE, {{FACTOR_ONE / 100, {"%", "percent"}}}},
};

struct number {
    uint64_t digits; /* without the point */
    uint64_t scale;  /* ten to the power of the digits after the point */
    int digit_count;
    int comma_count;
    const char *unit;
};

static const char *take_digits(const char *text, struct number *number, bool after_point)
{
    for (; isdigit((unsigned char)*text); text++) {
        if (++number->digit_count <= MAX_DIGITS) {
            number->digits = number->digits * 10 + (uint64_t)(*text - '0');
            number->scale *= after_point ? 10 : 1;
        }
    }
    return text;
}

static bool starts_group(const char *text)
{
    return text[0] != '\0' && strchr(GROUP_MARKS, text[0]) != NULL && strspn(text + 1, DIGITS) == 3;
}

static struct number scan_number(const char *text)
{
    struct number number = {.scale = 1};
    const char *at = take_digits(text, &number, false);
    while (number.digits > 0 && starts_group(at)) {
        number.comma_count += *at == ',';
        at = take_digits(at + 1, &number, false);
    }
    if (at[0] == '.' && isdigit((unsigned char)at[1])) {
        at = take_digits(at + 1, &number, true);
    }
    number.unit = at + strspn(at, " \t");
    return number;
}

/* 0 for a unit that is not this quantity's. */
static uint64_t unit_size(const struct quantity *quantity, const char *spelling)
{
    for (const struct unit *unit = quantity->units; unit->size != 0; unit++) {
        for (const char *const *known = unit->spellings; *known != NULL; known++) {
            if (strcasecmp(*known, spelling) == 0) {
                return unit->size;
            }
        }
    }
    return 0;
}

bool quantity_has_unit(const char *text, enum quantity_kind kind)
{
    return unit_size(&quantities[kind], scan_number(text).unit) != 0;
}

/* In much of the world 1,500 is one and a half and 1.500 is fifteen hundred. Where only whole numbers make
 * sense a comma must group; where fractions do, a point must be decimal. */
static bool is_ambiguous(const struct number *number, uint64_t size)
{
    return size == 1 ? number->scale == 1000 : number->comma_count == 1 && number->scale == 1;
}

bool quantity_parse(const char *text, struct quantity_range range, uint64_t *value, struct error *error)
{
    const struct quantity *quantity = &quantities[range.kind];
    struct number number = scan_number(text);
    uint64_t size = unit_size(quantity, number.unit);
    if (number.unit[0] == '\0') {
        size = number.digits == 0 ? 1 : quantity->bare_size;
    }
    if (number.digit_count == 0 || size == 0) {
        return error_set(error, "'%.64s' is not %s", text, quantity->description);
    }
    if (number.digit_count > MAX_DIGITS) {
        return error_set(error, "%.64s has too many digits", text);
    }
    if (is_ambiguous(&number, size)) {
        return error_set(error,
                         "%s could be thousands or a fraction; leave out thousands marks, and write "
                         "fractions with a point",
                         text);
    }
    if (range.kind == QUANTITY_SHARE && number.unit[0] == '\0' && number.digits >= number.scale) {
        return error_set(error, "%s needs a percent sign: write %s%%, or a fraction below 1 such as 0.2",
                         text, text);
    }
    unsigned __int128 scaled = (unsigned __int128)number.digits * size;
    unsigned __int128 exact = scaled / number.scale;
    if (exact < range.min || exact > range.max) {
        return error_set(error, "%s is outside %s to %s", text, quantity_print(range.min, range.kind).text,
                         quantity_print(range.max, range.kind).text);
    }
    /* A size such as 0.3G is rounded anyway. */
    if (scaled % number.scale != 0 && range.kind != QUANTITY_BYTES) {
        return error_set(error, "%s has too many decimal places", text);
    }
    *value = (uint64_t)exact;
    return true;
}

struct quantity_text quantity_print(uint64_t value, enum quantity_kind kind)
{
    struct quantity_text printed;
    const struct unit *unit = quantities[kind].units;
    while (unit->size != 0 && (value == 0 || value % unit->size != 0)) {
        unit++;
    }
    if (unit->size != 0) {
        snprintf(printed.text, sizeof printed.text, "%" PRIu64 "%s", value / unit->size, unit->spellings[0]);
    } else if (kind == QUANTITY_FACTOR || (kind == QUANTITY_SHARE && value > 0)) {
        snprintf(printed.text, sizeof printed.text, "%" PRIu64 ".%06" PRIu64, value / FACTOR_ONE,
                 value % FACTOR_ONE);
    } else {
        snprintf(printed.text, sizeof printed.text, "%" PRIu64, value);
    }
    return printed;
}
