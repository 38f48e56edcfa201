/* The keys of [channel NAME] that say what it carries and where that comes from. */
#include "common/base/calendar.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/config/site.h"
#include "common/config/storage.h"
#include "common/config/syntax.h"
#include "common/config/values.h"

#define SOURCE_FORMS \
    "file:PATH, pcap:PATH, soup://HOST:PORT, mold://ADDRESS:PORT, iextp://ADDRESS:PORT or app"

static bool value_schema(struct reading *reading)
{
    struct channel_config *channel = reading->object;
    char name[NAME_SIZE];
    text_copy(name, sizeof name, reading->text);
    channel->schema = schema_find(syntax_lower(name));
    if (channel->schema == NULL) {
        return error_set(reading->error, "'%.64s' is not known; write one of %s", reading->text,
                         schema_names());
    }
    reading->normal = channel->schema->name;
    return true;
}

/* NULL if the text does not start so. */
static const char *after_prefix(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncasecmp(text, prefix, length) == 0 ? text + length + strspn(text + length, " \t") : NULL;
}

static bool read_file_source(struct reading *reading, const char *prefix, const char *text)
{
    struct channel_config *channel = reading->object;
    struct path path;
    if (text[0] == '"' || text[0] == '\'') {
        return error_set(reading->error, "put the quotes around the whole value: \"%sPATH\"", prefix);
    }
    if (strncmp(text, "//", 2) == 0 && text[2] != '/') {
        return error_set(reading->error, "%.64s could be relative or absolute; write %sPATH", reading->text,
                         prefix);
    }
    if (!site_path(reading->folder, text, &path, reading->error)) {
        return false;
    }
    reading->normal = storage_format(reading->config, "%s%s", prefix, path.text);
    channel->source_path = reading->normal + strlen(prefix);
    return true;
}

static bool read_address(struct reading *reading, const char *prefix, const char *text,
                         struct address *address)
{
    if (!address_parse(text, address, reading->error)) {
        return false;
    }
    reading->normal = storage_format(reading->config, "%s%s", prefix, address_print(address).text);
    return true;
}

static bool read_soup_source(struct reading *reading, const char *prefix, const char *text)
{
    struct channel_config *channel = reading->object;
    if (strchr(text, '@') != NULL) {
        return error_set(reading->error, "the login goes in the keys user and password_file");
    }
    return read_address(reading, prefix, text, &channel->source_address);
}

static bool read_line(struct reading *reading, const char *prefix, const char *text)
{
    struct channel_config *channel = reading->object;
    if (channel->source == SOURCE_IEXTP && strcmp(channel->schema->name, "itch50") == 0) {
        return error_set(reading->error, "IEX-TP carries no ITCH; write schema = iex");
    }
    struct address_list *lines = &channel->udp.lines;
    return read_address(reading, prefix, text, &lines->items[lines->count++]);
}

static const struct {
    const char *prefix; /* NULL for a source that has none */
    bool (*read)(struct reading *reading, const char *prefix, const char *text);
} source_forms[] = {
    [SOURCE_FILE] = {"file:", read_file_source}, [SOURCE_SOUP] = {"soup://", read_soup_source},
    [SOURCE_MOLD] = {"mold://", read_line},      [SOURCE_IEXTP] = {"iextp://", read_line},
    [SOURCE_PCAP] = {"pcap:", read_file_source},
};

static bool value_source(struct reading *reading)
{
    struct channel_config *channel = reading->object;
    for (channel->source = 0; channel->source < COUNT_OF(source_forms); channel->source++) {
        const char *prefix = source_forms[channel->source].prefix;
        const char *rest = prefix != NULL ? after_prefix(reading->text, prefix) : NULL;
        if (rest != NULL) {
            return source_forms[channel->source].read(reading, prefix, rest);
        }
    }
    channel->source = SOURCE_APP;
    reading->normal = "app";
    return strcasecmp(reading->text, "app") == 0 ||
           error_set(reading->error, "'%.64s' is not " SOURCE_FORMS, reading->text);
}

static bool value_source_b(struct reading *reading)
{
    const struct channel_config *channel = reading->object;
    const char *prefix = source_forms[channel->source].prefix;
    const char *rest = after_prefix(reading->text, prefix);
    if (rest == NULL && strstr(reading->text, "://") != NULL) {
        return error_set(reading->error, "both lines speak one protocol; write %sADDRESS:PORT", prefix);
    }
    return read_line(reading, prefix, rest != NULL ? rest : reading->text);
}

static bool value_roll(struct reading *reading)
{
    struct channel_config *channel = reading->object;
    const char *text = reading->text;
    size_t length = strspn(text, "0123456789:.");
    const char *zone = text + length + strspn(text + length, " \t");
    if (length == 0 || zone == text + length || strpbrk(zone, " \t") != NULL) {
        return error_set(reading->error, "'%.64s' is not %s", text, reading->setting->help);
    }
    channel->roll_time = storage_format(reading->config, "%.*s", (int)length, text);
    channel->roll_zone = storage_format(reading->config, "%s", zone);
    reading->normal = storage_format(reading->config, "%s %s", channel->roll_time, zone);
    int64_t time_ns = 0;
    struct trading_day day;
    return calendar_day(calendar_date_at(0, "UTC"), zone, &day, reading->error) &&
           calendar_parse_time(channel->roll_time, 0, zone, 0, &time_ns, reading->error);
}

static bool value_overflow(struct reading *reading)
{
    const struct channel_config *channel = reading->object;
    return value_choice(reading) && (channel->overflow != OVERFLOW_WAIT || !source_is_udp(channel->source) ||
                                     error_set(reading->error, "a UDP source cannot wait; write history"));
}

static enum source_kind source_of(const struct reading *reading)
{
    return ((const struct channel_config *)reading->object)->source;
}

/* Nothing holds such a source back, so the ring alone has to bridge a pause of the store. */
static const char *ring_size_for_udp(const struct reading *reading)
{
    return source_is_udp(source_of(reading)) ? "256M" : NULL;
}

static const char *unless_file(const struct reading *reading)
{
    bool is_file = source_of(reading) == SOURCE_FILE || source_of(reading) == SOURCE_PCAP;
    return is_file ? NULL : "it is for a file: or pcap: source";
}

static const char *unless_soup(const struct reading *reading)
{
    return source_of(reading) == SOURCE_SOUP ? NULL : "it is for a soup:// source";
}

static const char *unless_app(const struct reading *reading)
{
    return source_of(reading) == SOURCE_APP ? NULL : "this source has sessions of its own";
}

/* The others send no heartbeats, so only the operator knows what silence means. */
static const char *stale_after_for_network(const struct reading *reading)
{
    return source_is_network(source_of(reading)) ? "3s" : NULL;
}

static const char *unless_network(const struct reading *reading)
{
    return source_is_network(source_of(reading)) ? NULL : "it is for a soup://, mold:// or iextp:// source";
}

static const char *unless_paced_by_time(const struct reading *reading)
{
    const struct channel_config *channel = reading->object;
    if (unless_file(reading) != NULL) {
        return unless_file(reading);
    }
    if (channel->source == SOURCE_FILE && channel->schema->time_of == NULL) {
        return "this schema's messages carry no time; use rate";
    }
    return channel->rate == 0 ? NULL : "rate already sets the pace; keep one of the two";
}

const struct setting channel_settings[] = {
    {CHANNEL("schema", value_schema, "the kind of messages, such as itch50 or bytes"), .required = true},
    {CHANNEL("source", value_source, SOURCE_FORMS), .required = true},
    {CHANNEL("source_b", value_source_b, "the second line, as ADDRESS:PORT"), .why_idle = unless_udp},
    {CHANNEL("rate", value_quantity, "messages a second"), IN_CHANNEL(rate),
     .range = {QUANTITY_COUNT, 1, 1000000000}, .why_idle = unless_file},
    {CHANNEL("speed", value_factor, "a multiple of recorded time"), IN_CHANNEL(speed),
     .range = {QUANTITY_FACTOR, 1, UINT64_C(1000000) * FACTOR_ONE}, .why_idle = unless_paced_by_time},
    {CHANNEL("date", value_date, "the trading date, as YYYY-MM-DD"), IN_CHANNEL(date)},
    {CHANNEL("roll", value_roll, "a time of day and a zone, such as 17:00 America/New_York"),
     .why_idle = unless_app},
    {CHANNEL("ring_size", value_power_of_two, "the size of the ring in shared memory"), IN_CHANNEL(ring_size),
     .range = {QUANTITY_BYTES, 256 << 10, UINT64_C(64) << 30}, .fallback = "64M",
     .own_fallback = ring_size_for_udp},
    {CHANNEL("overflow", value_overflow, "whether a slow consumer holds the source back: history or wait"),
     IN_CHANNEL(overflow), CHOICES("history", "wait"), .fallback = "history"},
    {CHANNEL("user", value_user, "the user name at the source"), IN_CHANNEL(user), .why_idle = unless_soup},
    {CHANNEL("password_file", value_path, "the file that holds the password for the source"),
     IN_CHANNEL(password_file), .why_idle = unless_soup},
    {CHANNEL("timeout", value_quantity, "the silence after which the connection is dropped"),
     IN_CHANNEL(timeout_ns), .range = {QUANTITY_DURATION, NS_PER_S, DAY_NS}, .fallback = "15s",
     .why_idle = unless_soup},
    {CHANNEL("stale_after", value_quantity, "the silence after which the channel is stale"),
     IN_CHANNEL(stale_after_ns), .range = {QUANTITY_DURATION, NS_PER_MS, DAY_NS},
     .own_fallback = stale_after_for_network},
    {CHANNEL("spin", value_quantity, "how long to poll before sleeping"), IN_CHANNEL(spin_ns),
     .range = {QUANTITY_DURATION, 0, NS_PER_S}, .fallback = "0", .why_idle = unless_network},
    {CHANNEL("image", value_sole_choice, "off, since this version keeps no images"), CHOICES("off"),
     .fallback = "off"},
    {0},
};
