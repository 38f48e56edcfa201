#include "common/listing/window.h"

#include "common/base/clock.h"

bool window_init(struct window *window, const struct schema *schema, struct trading_day day,
                 const char *since, const char *until, const char *zone, struct error *error)
{
    *window = (struct window){schema, day.midnight_ns, 0, INT64_MAX, .has_opened = since == NULL};
    int64_t now_ns = clock_wall_ns();
    zone = zone != NULL ? zone : schema->zone;
    uint32_t date = day.date == 0 && schema->time_of == NULL ? calendar_date_at(now_ns, zone) : day.date;
    return (since == NULL || calendar_parse_time(since, date, zone, now_ns, &window->since_ns, error) ||
            error_wrap(error, "--since")) &&
           (until == NULL || calendar_parse_time(until, date, zone, now_ns, &window->until_ns, error) ||
            error_wrap(error, "--until"));
}

/* Counts up to the first message that is newer than time_ns. One that has no time among others that have goes
 * with those before it. */
static uint64_t count_through(const struct window *window, const struct delivery *delivery, int64_t time_ns)
{
    if (window->schema->time_of == NULL) {
        return delivery->recv_ns <= time_ns ? delivery->count : 0;
    }
    const uint8_t *frame = delivery->bytes;
    uint64_t count = 0;
    while (count < delivery->count && window->schema->time_of(frame_message(frame), frame_message_size(frame),
                                                              window->midnight_ns) <= time_ns) {
        frame += frame_size(frame);
        count++;
    }
    return count;
}

uint64_t window_count_early(struct window *window, const struct delivery *delivery)
{
    uint64_t count = window->has_opened ? 0 : count_through(window, delivery, window->since_ns - 1);
    window->has_opened |= count < delivery->count;
    return count;
}

uint64_t window_count_inside(const struct window *window, const struct delivery *delivery)
{
    return window->until_ns == INT64_MAX ? delivery->count
                                         : count_through(window, delivery, window->until_ns);
}
