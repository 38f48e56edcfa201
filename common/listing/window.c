#include "common/listing/window.h"

#include "common/base/clock.h"

/* Stands in until the date is known, since a time of day on it passes over no message. */
enum { EARLIEST_DATE = 19700102 };

static bool set_ends(struct window *window, uint32_t date, struct error *error)
{
    const struct window_request *asked = &window->request;
    if (asked->since != NULL &&
        !calendar_parse_time(asked->since, date, asked->zone, asked->now_ns, &window->since_ns, error)) {
        return error_wrap(error, "--since");
    }
    if (asked->until != NULL &&
        !calendar_parse_time(asked->until, date, asked->zone, asked->now_ns, &window->until_ns, error)) {
        return error_wrap(error, "--until");
    }
    return true;
}

bool window_init(struct window *window, const struct schema *schema, struct trading_day day,
                 const char *since, const char *until, const char *zone, struct error *error)
{
    *window = (struct window){
        .schema = schema,
        .midnight_ns = day.midnight_ns,
        .until_ns = INT64_MAX,
        .has_opened = since == NULL,
        .awaits_date = day.date == 0 && schema->has_dated_times && (since != NULL || until != NULL),
        .request = {since, until, zone != NULL ? zone : schema->zone, clock_wall_ns()},
    };
    uint32_t date = window->awaits_date ? EARLIEST_DATE : day.date;
    if (date == 0 && schema->time_of == NULL) {
        date = calendar_date_at(window->request.now_ns, window->request.zone);
    }
    return set_ends(window, date, error);
}

static void look_for_date(struct window *window, const struct delivery *delivery)
{
    const uint8_t *end = delivery->bytes + delivery->size;
    for (const uint8_t *frame = delivery->bytes; window->awaits_date && frame < end;
         frame += frame_size(frame)) {
        int64_t time_ns = window->schema->time_of(frame_message(frame), frame_message_size(frame), 0);
        struct error unusable_date;
        window->awaits_date =
            time_ns == SCHEMA_NO_TIME ||
            !set_ends(window, calendar_date_at(time_ns, window->schema->zone), &unusable_date);
    }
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
    look_for_date(window, delivery);
    uint64_t count = window->has_opened ? 0 : count_through(window, delivery, window->since_ns - 1);
    window->has_opened |= count < delivery->count;
    return count;
}

uint64_t window_count_inside(const struct window *window, const struct delivery *delivery)
{
    return window->until_ns == INT64_MAX ? delivery->count
                                         : count_through(window, delivery, window->until_ns);
}
