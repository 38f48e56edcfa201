#include "sm/roll.h"

#include "common/base/calendar.h"
#include "common/base/clock.h"

#define HALF_A_DAY_NS (12 * 3600 * NS_PER_S)

int64_t roll_after(const struct channel_config *channel, int64_t wall_ns)
{
    /* Steps of half a day miss no date, whatever the zone's clocks do. */
    for (int64_t probe_ns = wall_ns; probe_ns <= wall_ns + 4 * HALF_A_DAY_NS; probe_ns += HALF_A_DAY_NS) {
        uint32_t date = calendar_date_at(probe_ns, channel->roll_zone);
        int64_t roll_ns = 0;
        struct error ignored; /* the configuration has been checked */
        if (calendar_parse_time(channel->roll_time, date, channel->roll_zone, wall_ns, &roll_ns, &ignored) &&
            roll_ns > wall_ns) {
            return roll_ns;
        }
    }
    return INT64_MAX;
}

uint32_t roll_date(const struct channel_config *channel, int64_t wall_ns)
{
    return calendar_date_at(roll_after(channel, wall_ns) - HALF_A_DAY_NS, channel->roll_zone);
}
