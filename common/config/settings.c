#include "common/config/settings.h"

#include <string.h>

#include "common/base/clock.h"
#include "common/config/site.h"
#include "common/config/values.h"

#define DAY_NS (86400 * NS_PER_S)

static const char *unless_file(const struct reading *reading)
{
    const struct channel_config *channel = reading->object;
    return channel->source == SOURCE_FILE ? NULL : "it is for a file: source";
}

static const char *unless_soup(const struct reading *reading)
{
    const struct channel_config *channel = reading->object;
    return channel->source == SOURCE_SOUP ? NULL : "it is for a soup:// source";
}

static const char *unless_paced_by_time(const struct reading *reading)
{
    const struct channel_config *channel = reading->object;
    if (channel->source != SOURCE_FILE) {
        return unless_file(reading);
    }
    if (channel->schema->time_of == NULL) {
        return "this schema's messages carry no time; use rate";
    }
    return channel->rate == 0 ? NULL : "rate already sets the pace; keep one of the two";
}

static const char *unless_persistent(const struct reading *reading)
{
    const struct channel_config *channel = reading->object;
    return channel->persist ? NULL : "with persist = off nothing is stored";
}

static const char *unless_login(const struct reading *reading)
{
    return section_entry(reading->section, "auth") == NULL ? NULL
                                                           : "with auth = none every login is accepted";
}

#define SITE(name, parser, text) .section = SECTION_SITE, .key = (name), .parse = (parser), .help = (text)
#define CHANNEL(name, parser, text) \
    .section = SECTION_CHANNEL, .key = (name), .parse = (parser), .help = (text)
#define CUSTOMER(name, parser, text) \
    .section = SECTION_CUSTOMER, .key = (name), .parse = (parser), .help = (text)
#define IN_SITE(member) .field = offsetof(struct config, member)
#define IN_CHANNEL(member) .field = offsetof(struct channel_config, member)
#define IN_CUSTOMER(member) .field = offsetof(struct customer_config, member)
#define CHOICES(...) .choices = ((const char *const[]){__VA_ARGS__, NULL})

/* A section's keys are read in this order, so a row may depend on those above it. */
const struct setting settings[] = {
    {SITE("state_dir", value_site_folder, "the folder for everything durable"), IN_SITE(site.state_dir),
     .fallback = DEFAULT_STATE_DIR},
    {SITE("run_dir", value_site_folder, "the folder for sockets and rings"), IN_SITE(site.run_dir),
     .fallback = "/dev/shm/dfh-UID-HASH"},
    {SITE("max_replays", value_quantity, "how many replays may run at once"), IN_SITE(max_replays),
     .range = {QUANTITY_COUNT, 1, 256}, .fallback = "8"},

    {CHANNEL("schema", value_schema, "the kind of messages, such as itch50 or bytes"), .required = true},
    {CHANNEL("source", value_source, SOURCE_FORMS), .required = true},
    {CHANNEL("rate", value_quantity, "messages a second"), IN_CHANNEL(rate),
     .range = {QUANTITY_COUNT, 1, 1000000000}, .why_idle = unless_file},
    {CHANNEL("speed", value_factor, "a multiple of recorded time"), IN_CHANNEL(speed),
     .range = {QUANTITY_FACTOR, 1, UINT64_C(1000000) * FACTOR_ONE}, .why_idle = unless_paced_by_time},
    {CHANNEL("date", value_date, "the trading date, as YYYY-MM-DD"), IN_CHANNEL(date)},
    {CHANNEL("ring_size", value_power_of_two, "the size of the ring in shared memory"), IN_CHANNEL(ring_size),
     .range = {QUANTITY_BYTES, 256 << 10, UINT64_C(64) << 30}, .fallback = "64M"},
    {CHANNEL("persist", value_switch, "whether messages are stored: on or off"), IN_CHANNEL(persist),
     .fallback = "on"},
    {CHANNEL("sync", value_sync, "a duration, a count of messages, or always"),
     .range = {QUANTITY_DURATION, NS_PER_US, DAY_NS}, .fallback = "100ms", .why_idle = unless_persistent},
    {CHANNEL("overflow", value_choice, "whether a slow consumer holds the source back: history or wait"),
     IN_CHANNEL(overflow), CHOICES("history", "wait"), .fallback = "history"},
    {CHANNEL("user", value_user, "the user name at the source"), IN_CHANNEL(user), .why_idle = unless_soup},
    {CHANNEL("password_file", value_path, "the file that holds the password for the source"),
     IN_CHANNEL(password_file), .why_idle = unless_soup},
    {CHANNEL("timeout", value_quantity, "the silence after which the connection is dropped"),
     IN_CHANNEL(timeout_ns), .range = {QUANTITY_DURATION, NS_PER_S, DAY_NS}, .fallback = "15s",
     .why_idle = unless_soup},
    {CHANNEL("stale_after", value_quantity, "the silence after which the channel is stale"),
     IN_CHANNEL(stale_after_ns), .range = {QUANTITY_DURATION, NS_PER_MS, DAY_NS}, .fallback = "3s",
     .why_idle = unless_soup},
    {CHANNEL("spin", value_quantity, "how long to poll before sleeping"), IN_CHANNEL(spin_ns),
     .range = {QUANTITY_DURATION, 0, NS_PER_S}, .fallback = "0", .why_idle = unless_soup},
    {CHANNEL("image", value_sole_choice, "off, since this version keeps no images"), CHOICES("off"),
     .fallback = "off"},

    {CUSTOMER("channel", value_channel, "the name of the channel to deliver"), .required = true},
    {CUSTOMER("protocol", value_choice, "the protocol to deliver it in: soup"), IN_CUSTOMER(protocol),
     CHOICES("soup"), .required = true},
    {CUSTOMER("tls", value_sole_choice, "off, since this version has no TLS"), CHOICES("off")},
    {CUSTOMER("listen", value_listen, "the HOST:PORT that the customer connects to"), IN_CUSTOMER(listen),
     .required = true},
    {CUSTOMER("auth", value_sole_choice, "none; leave it out to ask for a user and a password"),
     CHOICES("none")},
    {CUSTOMER("user", value_user, "the customer's login name, unless auth = none"), IN_CUSTOMER(user),
     .required = true, .why_idle = unless_login},
    {CUSTOMER("password_hash", value_password_hash,
              "what `dfh customer add` or `set` writes with --password-stdin, unless auth = none"),
     IN_CUSTOMER(password_hash), .required = true, .why_idle = unless_login},
    {CUSTOMER("symbols", value_sole_choice, "all, since this version delivers only the whole feed"),
     CHOICES("all"), .required = true},
    {CUSTOMER("max_connections", value_quantity, "how many connections may be open at once"),
     IN_CUSTOMER(max_connections), .range = {QUANTITY_COUNT, 1, 1024}, .fallback = "64"},
    {CUSTOMER("timeout", value_quantity, "the silence after which a connection is dropped"),
     IN_CUSTOMER(timeout_ns), .range = {QUANTITY_DURATION, NS_PER_S, DAY_NS}, .fallback = "15s"},
    {CUSTOMER("login_timeout", value_quantity, "how long a new connection has to log in"),
     IN_CUSTOMER(login_timeout_ns), .range = {QUANTITY_DURATION, NS_PER_MS, DAY_NS}, .fallback = "30s"},
    {CUSTOMER("spin", value_quantity, "how long to poll before sleeping"), IN_CUSTOMER(spin_ns),
     .range = {QUANTITY_DURATION, 0, NS_PER_S}, .fallback = "0"},
    {CUSTOMER("start_of_day", value_sole_choice, "off, since this version keeps no images"), CHOICES("off"),
     .fallback = "off"},
    {CUSTOMER("slow", value_sole_choice,
              "replay, since this version always serves a slow customer from history"),
     CHOICES("replay"), .fallback = "replay"},
    {0},
};

const struct setting *settings_find(enum section_kind kind, const char *key)
{
    for (const struct setting *setting = settings; setting->key != NULL; setting++) {
        if (setting->section == kind && strcmp(setting->key, key) == 0) {
            return setting;
        }
    }
    return NULL;
}
