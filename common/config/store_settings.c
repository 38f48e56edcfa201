/* The keys of [channel NAME] that say how it is stored. */
#include "common/base/memory.h"
#include "common/config/storage.h"
#include "common/config/values.h"

#define SYNC_INTERVAL_WITH_COUNT_NS (100 * NS_PER_MS)

static bool value_sync(struct reading *reading)
{
    struct channel_config *channel = reading->object;
    const char *text = reading->text;
    if (quantity_has_unit(text, QUANTITY_DURATION)) {
        if (text[strlen(text) - 1] == 'M') {
            return error_set(reading->error, "%.64s could be minutes or millions; write min, or digits",
                             text);
        }
        return reading_quantity(reading, reading->setting->range,
                                (uint64_t *)&channel->store.sync_interval_ns);
    }
    channel->store.sync_interval_ns = SYNC_INTERVAL_WITH_COUNT_NS;
    channel->store.sync_count = 1;
    struct quantity_range counts = {QUANTITY_COUNT, 1, 1000000000};
    if (strcasecmp(text, "always") != 0 &&
        !quantity_parse(text, counts, &channel->store.sync_count, reading->error)) {
        return error_wrap(reading->error, "expected %s", reading->setting->help);
    }
    reading->normal = storage_format(reading->config, "%llu", (unsigned long long)channel->store.sync_count);
    return true;
}

static const char *unless_persistent(const struct reading *reading)
{
    const struct channel_config *channel = reading->object;
    return channel->store.persist ? NULL : "with persist = off nothing is stored";
}

const struct setting store_settings[] = {
    {CHANNEL("persist", value_switch, "whether messages are stored: on or off"), IN_CHANNEL(store.persist),
     .fallback = "on"},
    {CHANNEL("sync", value_sync, "a duration, a count of messages, or always"),
     .range = {QUANTITY_DURATION, NS_PER_US, DAY_NS}, .fallback = "100ms", .why_idle = unless_persistent},
    {CHANNEL("retain", value_quantity, "how long messages are kept, such as 30d"),
     IN_CHANNEL(store.retain_ns), .range = {QUANTITY_DURATION, NS_PER_S, 36500 * DAY_NS},
     .why_idle = unless_persistent},
    {CHANNEL("retain_size", value_quantity, "how much disk the channel may take, such as 500G"),
     IN_CHANNEL(store.retain_size), .range = {QUANTITY_BYTES, 128 << 10, UINT64_C(1) << 50},
     .why_idle = unless_persistent},
    {CHANNEL("compact", value_switch, "whether closed segments are compressed: on or off"),
     IN_CHANNEL(store.compact), .fallback = "on", .why_idle = unless_persistent},
    {0},
};
