/* The part of a session between two times: from the first message that is not older than one, up to the first
 * that is newer than the other. Times are the messages' own, or when they came where the schema has none. */
#pragma once

#include "common/channel/cursor.h"

struct window {
    const struct schema *schema;
    int64_t midnight_ns;
    int64_t since_ns;
    int64_t until_ns; /* INT64_MAX for no end */
    bool has_opened;
    bool awaits_date; /* the session has none, so the first message with a time gives it */
    struct window_request {
        const char *since;
        const char *until;
        const char *zone;
        int64_t now_ns;
    } request;
};

/* `since`, `until` and `zone` may be NULL, and are borrowed. */
bool window_init(struct window *window, const struct schema *schema, struct trading_day day,
                 const char *since, const char *until, const char *zone, struct error *error);

/* How many messages at the start of a delivery come before the window. Call it first. */
uint64_t window_count_early(struct window *window, const struct delivery *delivery);

/* How many come before its end. */
uint64_t window_count_inside(const struct window *window, const struct delivery *delivery);

/* Whether no message still to come can be inside it. */
static inline bool window_has_closed(const struct window *window, int64_t now_ns)
{
    return window->schema->time_of == NULL && now_ns > window->until_ns;
}
