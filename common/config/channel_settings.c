/* The keys of [channel NAME] that say what it carries and where that comes from. */
#include "common/base/text.h"
#include "common/config/site.h"
#include "common/config/storage.h"
#include "common/config/syntax.h"
#include "common/config/values.h"

#define SOURCE_FORMS "file:PATH, soup://HOST:PORT or app"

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

static bool read_file_source(struct reading *reading, const char *text)
{
    struct channel_config *channel = reading->object;
    struct path path;
    if (text[0] == '"' || text[0] == '\'') {
        return error_set(reading->error, "put the quotes around the whole value: \"file:PATH\"");
    }
    if (strncmp(text, "//", 2) == 0 && text[2] != '/') {
        return error_set(reading->error, "%.64s could be relative or absolute; write file:PATH",
                         reading->text);
    }
    if (!site_path(reading->folder, text, &path, reading->error)) {
        return false;
    }
    channel->source = SOURCE_FILE;
    reading->normal = storage_format(reading->config, "file:%s", path.text);
    channel->source_path = reading->normal + strlen("file:");
    return true;
}

static bool read_soup_source(struct reading *reading, const char *text)
{
    struct channel_config *channel = reading->object;
    if (strchr(text, '@') != NULL) {
        return error_set(reading->error, "the login goes in the keys user and password_file");
    }
    if (!address_parse(text, &channel->source_address, reading->error)) {
        return false;
    }
    channel->source = SOURCE_SOUP;
    reading->normal =
        storage_format(reading->config, "soup://%s", address_print(&channel->source_address).text);
    return true;
}

static bool value_source(struct reading *reading)
{
    const char *path = after_prefix(reading->text, "file:");
    if (path != NULL) {
        return read_file_source(reading, path);
    }
    const char *address = after_prefix(reading->text, "soup://");
    if (address != NULL) {
        return read_soup_source(reading, address);
    }
    struct channel_config *channel = reading->object;
    channel->source = SOURCE_APP;
    reading->normal = "app";
    return strcasecmp(reading->text, "app") == 0 ||
           error_set(reading->error, "'%.64s' is not " SOURCE_FORMS, reading->text);
}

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

const struct setting channel_settings[] = {
    {CHANNEL("schema", value_schema, "the kind of messages, such as itch50 or bytes"), .required = true},
    {CHANNEL("source", value_source, SOURCE_FORMS), .required = true},
    {CHANNEL("rate", value_quantity, "messages a second"), IN_CHANNEL(rate),
     .range = {QUANTITY_COUNT, 1, 1000000000}, .why_idle = unless_file},
    {CHANNEL("speed", value_factor, "a multiple of recorded time"), IN_CHANNEL(speed),
     .range = {QUANTITY_FACTOR, 1, UINT64_C(1000000) * FACTOR_ONE}, .why_idle = unless_paced_by_time},
    {CHANNEL("date", value_date, "the trading date, as YYYY-MM-DD"), IN_CHANNEL(date)},
    {CHANNEL("ring_size", value_power_of_two, "the size of the ring in shared memory"), IN_CHANNEL(ring_size),
     .range = {QUANTITY_BYTES, 256 << 10, UINT64_C(64) << 30}, .fallback = "64M"},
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
    {0},
};
