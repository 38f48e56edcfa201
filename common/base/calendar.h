/* Dates, time zones and times as people write them.
 * The functions that take a zone switch the process's TZ for the call: one thread only, and never in libdfh.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/base/error.h"

/* A trading date. Messages that carry only a time of day count it from midnight_ns. */
struct trading_day {
    int64_t midnight_ns; /* since 1970 UTC; 0 without a date */
    uint32_t date;       /* YYYYMMDD; 0 when it is not known */
    uint32_t unused;
};

/* Midnight is taken as twelve hours before noon, so that times of day are right after a clock change.
 * Date 0 gives the undated day. Fails if the system does not know the zone. */
bool calendar_day(uint32_t date, const char *zone, struct trading_day *day, struct error *error);

/* The date in `zone` at that instant. */
uint32_t calendar_date_at(int64_t time_ns, const char *zone);

/* 2019-12-30 or 20191230. */
bool calendar_parse_date(const char *text, uint32_t *date, struct error *error);

/* The date in the last part of a path, or 0. */
uint32_t calendar_date_in_file_name(const char *path);

/* RFC 3339, a time of day on `date` in `zone` (09:30, 09:30:00.5), or a span before now_ns (-5m).
 * With date 0 only a time of day makes sense, and the result counts from midnight. */
bool calendar_parse_time(const char *text, uint32_t date, const char *zone, int64_t now_ns, int64_t *time_ns,
                         struct error *error);

struct time_text {
    char text[32];
};

/* 2019-12-30T09:00:19.096082732Z. Any thread. */
struct time_text calendar_print(int64_t time_ns);
