#include "common/base/calendar.h"

#include <ctype.h>
#include <stdio.h>

#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/base/memory.h"

/* Nanoseconds since 1970 fit 63 bits until April 2262. */
enum { FIRST_YEAR = 1970, LAST_YEAR = 2261 };
enum { MINUTE_S = 60, HOUR_S = 3600, NOON_S = 12 * HOUR_S, DAY_S = 24 * HOUR_S };

static const char DIGITS[] = "0123456789";

/* libc takes a zone that it cannot find for UTC, so look where it looks. */
static bool zone_is_known(const char *zone)
{
    if (strcmp(zone, "UTC") == 0) {
        return true;
    }
    const char *folder = getenv("TZDIR");
    bool has_folder = folder != NULL && folder[0] != '\0';
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", has_folder ? folder : "/usr/share/zoneinfo", zone);
    FILE *file = zone[0] != '/' ? fopen(path, "re") : NULL;
    if (file == NULL) {
        return false;
    }
    char magic[4];
    bool is_known = fread(magic, sizeof magic, 1, file) == 1 && memcmp(magic, "TZif", sizeof magic) == 0;
    fclose(file);
    return is_known;
}

/* Returns what zone_leave() needs to put the process's own zone back. */
static char *zone_enter(const char *zone)
{
    const char *own = getenv("TZ");
    char *saved = own != NULL ? memory_copy_text(own) : NULL;
    setenv("TZ", zone, 1);
    tzset();
    return saved;
}

static void zone_leave(char *saved)
{
    if (saved != NULL) {
        setenv("TZ", saved, 1);
    } else {
        unsetenv("TZ");
    }
    tzset();
    free(saved);
}

static struct tm noon_of(uint32_t date)
{
    return (struct tm){.tm_year = (int)(date / 10000) - 1900,
                       .tm_mon = (int)(date / 100 % 100) - 1,
                       .tm_mday = (int)(date % 100),
                       .tm_hour = 12,
                       .tm_isdst = -1};
}

static uint32_t date_of(const struct tm *parts)
{
    return (uint32_t)((parts->tm_year + 1900) * 10000 + (parts->tm_mon + 1) * 100 + parts->tm_mday);
}

static bool date_exists(uint32_t date)
{
    struct tm noon = noon_of(date);
    timegm(&noon); /* turns 30 February into a day in March */
    return date / 10000 >= FIRST_YEAR && date / 10000 <= LAST_YEAR && date_of(&noon) == date;
}

static time_t whole_seconds(int64_t time_ns)
{
    return time_ns / NS_PER_S - (time_ns % NS_PER_S < 0);
}

bool calendar_day(uint32_t date, const char *zone, struct trading_day *day, struct error *error)
{
    *day = (struct trading_day){0};
    if (date == 0) {
        return true;
    }
    if (!date_exists(date)) {
        return error_set(error, "%08u is not a date from %d to %d", date, FIRST_YEAR, LAST_YEAR);
    }
    if (!zone_is_known(zone)) {
        return error_set(error, "the time zone %s is unknown (is the package tzdata installed?)", zone);
    }
    struct tm noon = noon_of(date);
    char *saved = zone_enter(zone);
    day->midnight_ns = (mktime(&noon) - NOON_S) * NS_PER_S;
    zone_leave(saved);
    day->date = date;
    return true;
}

uint32_t calendar_date_at(int64_t time_ns, const char *zone)
{
    time_t seconds = whole_seconds(time_ns);
    struct tm parts;
    char *saved = zone_enter(zone);
    localtime_r(&seconds, &parts);
    zone_leave(saved);
    return date_of(&parts);
}

/* Each take_ function moves `*text` past what it read. */
static bool take_one_of(const char **text, const char *choices)
{
    bool is_there = **text != '\0' && strchr(choices, **text) != NULL;
    *text += is_there;
    return is_there;
}

/* Appends exactly `count` digits to those already in `value`. */
static bool take_digits(const char **text, int count, uint32_t *value)
{
    for (; count > 0 && isdigit((unsigned char)**text); count--) {
        *value = *value * 10 + (uint32_t)(*(*text)++ - '0');
    }
    return count == 0;
}

static bool take_date(const char **text, uint32_t *date)
{
    *date = 0;
    if (!take_digits(text, 4, date)) {
        return false;
    }
    bool has_dashes = take_one_of(text, "-");
    return take_digits(text, 2, date) && take_one_of(text, "-") == has_dashes && take_digits(text, 2, date) &&
           date_exists(*date);
}

bool calendar_parse_date(const char *text, uint32_t *date, struct error *error)
{
    const char *rest = text;
    if (!take_date(&rest, date) || *rest != '\0') {
        return error_set(error, "\"%s\" is not a date such as 2019-12-30 or 20191230", text);
    }
    return true;
}

/* The date that begins with this run of digits, or 0. */
static uint32_t date_at_digits(const char *digits, bool follows_s)
{
    const char *rest = digits;
    uint32_t date = 0;
    if (take_date(&rest, &date) && !isdigit((unsigned char)*rest)) {
        return date;
    }
    size_t length = strspn(digits, DIGITS);
    if (length != 8 && !(length == 6 && follows_s)) {
        return 0;
    }
    uint32_t month_and_day = 0;
    uint32_t year = length == 6 ? 20 : 0;
    take_digits(&digits, 4, &month_and_day);
    take_digits(&digits, (int)length - 4, &year);
    date = year * 10000 + month_and_day;
    return date_exists(date) ? date : 0;
}

uint32_t calendar_date_in_file_name(const char *path)
{
    const char *name = basename(path);
    for (const char *at = strpbrk(name, DIGITS); at != NULL; at = strpbrk(at + strspn(at, DIGITS), DIGITS)) {
        uint32_t date = date_at_digits(at, at > name && at[-1] == 'S');
        if (date != 0) {
            return date;
        }
    }
    return 0;
}

static bool take_hours_and_minutes(const char **text, int64_t *span_ns)
{
    uint32_t hours = 0;
    uint32_t minutes = 0;
    bool is_read = take_digits(text, strspn(*text, DIGITS) == 1 ? 1 : 2, &hours) && take_one_of(text, ":") &&
                   take_digits(text, 2, &minutes);
    *span_ns = (int64_t)(hours * HOUR_S + minutes * MINUTE_S) * NS_PER_S;
    return is_read && hours < 24 && minutes < 60;
}

/* 9:30, 09:30:00 or 09:30:00.5. Digits past the ninth decimal count for nothing. */
static bool take_time_of_day(const char **text, int64_t *time_ns)
{
    if (!take_hours_and_minutes(text, time_ns)) {
        return false;
    }
    if (!take_one_of(text, ":")) {
        return true;
    }
    uint32_t seconds = 0;
    if (!take_digits(text, 2, &seconds) || seconds > 60) {
        return false;
    }
    *time_ns += seconds * NS_PER_S;
    if (!take_one_of(text, ".")) {
        return true;
    }
    const char *fraction = *text;
    for (int64_t unit_ns = NS_PER_S / 10; isdigit((unsigned char)**text); unit_ns /= 10) {
        *time_ns += (*(*text)++ - '0') * unit_ns;
    }
    return *text > fraction;
}

static bool parse_rfc3339(const char *text, int64_t *time_ns)
{
    uint32_t date = 0;
    if (!take_date(&text, &date) || !take_one_of(&text, "Tt ") || !take_time_of_day(&text, time_ns)) {
        return false;
    }
    int64_t sign = *text == '-' ? -1 : 1;
    int64_t offset_ns = 0;
    if (!take_one_of(&text, "Zz") &&
        !(take_one_of(&text, "+-") && take_hours_and_minutes(&text, &offset_ns))) {
        return false;
    }
    struct tm noon = noon_of(date);
    *time_ns += (timegm(&noon) - NOON_S) * NS_PER_S - sign * offset_ns;
    return *text == '\0';
}

static bool parse_span_before(const char *text, int64_t now_ns, int64_t *time_ns)
{
    static const struct {
        const char *name;
        int64_t ns;
    } units[] = {{"ns", 1},
                 {"us", NS_PER_US},
                 {"ms", NS_PER_MS},
                 {"s", NS_PER_S},
                 {"m", MINUTE_S * NS_PER_S},
                 {"h", HOUR_S * NS_PER_S},
                 {"d", DAY_S * NS_PER_S}};
    if (!take_one_of(&text, "-") || !isdigit((unsigned char)*text)) {
        return false;
    }
    char *unit = NULL;
    uint64_t count = strtoull(text, &unit, 10);
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        int64_t span_ns = 0;
        if (strcmp(unit, units[i].name) == 0) {
            return !__builtin_mul_overflow(count, units[i].ns, &span_ns) &&
                   !__builtin_sub_overflow(now_ns, span_ns, time_ns);
        }
    }
    return false;
}

bool calendar_parse_time(const char *text, uint32_t date, const char *zone, int64_t now_ns, int64_t *time_ns,
                         struct error *error)
{
    const char *rest = text;
    if (take_time_of_day(&rest, time_ns) && *rest == '\0') {
        struct trading_day day;
        bool has_day = calendar_day(date, zone, &day, error);
        *time_ns += day.midnight_ns;
        return has_day;
    }
    if (!parse_rfc3339(text, time_ns) && !parse_span_before(text, now_ns, time_ns)) {
        return error_set(error, "\"%s\" is not a time such as 2019-12-30T14:30:00Z, 09:30:00.5 or -5m", text);
    }
    if (date == 0) {
        return error_set(error, "the session has no date, so give a time of day such as 09:30, not %s", text);
    }
    return true;
}

struct time_text calendar_print(int64_t time_ns)
{
    time_t seconds = whole_seconds(time_ns);
    struct tm parts;
    gmtime_r(&seconds, &parts);
    struct time_text result;
    size_t length = strftime(result.text, sizeof result.text, "%Y-%m-%dT%H:%M:%S", &parts);
    snprintf(result.text + length, sizeof result.text - length, ".%09dZ",
             (int)((time_ns % NS_PER_S + NS_PER_S) % NS_PER_S));
    return result;
}
