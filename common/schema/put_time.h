/* Times written as text, under the terms of put.h. */
#pragma once

#include "common/base/clock.h"
#include "common/schema/put.h"

/* Neighbouring messages mostly share their second, which is the costly part of a time. One of these serves
 * one of the two forms, and starts as zeros. */
struct printed_second {
    uint64_t start_ns;
    struct label label; /* up to the decimal point; empty before the first time */
};

void printed_second_set_instant(struct printed_second *second, int64_t time_ns);
void printed_second_set_time_of_day(struct printed_second *second, uint64_t time_ns);

static inline bool printed_second_holds(const struct printed_second *second, uint64_t time_ns)
{
    return time_ns - second->start_ns < NS_PER_S && second->label.size > 0;
}

static inline char *put_in_second(char *to, const struct printed_second *second, uint64_t time_ns)
{
    return put_padded(put_label(to, &second->label), time_ns - second->start_ns, 9);
}

/* 2019-12-30T09:00:19.096082732Z */
static inline char *put_instant(char *to, struct printed_second *second, int64_t time_ns)
{
    if (!printed_second_holds(second, (uint64_t)time_ns)) {
        printed_second_set_instant(second, time_ns);
    }
    return put_text(put_in_second(to, second, (uint64_t)time_ns), "Z");
}

/* 04:00:19.096082732 */
static inline char *put_time_of_day(char *to, struct printed_second *second, uint64_t time_ns)
{
    if (!printed_second_holds(second, time_ns)) {
        printed_second_set_time_of_day(second, time_ns);
    }
    return put_in_second(to, second, time_ns);
}
