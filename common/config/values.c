#include "common/config/values.h"

#include "common/base/calendar.h"
#include "common/base/clock.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/config/address.h"
#include "common/config/credentials.h"
#include "common/config/nearest.h"
#include "common/config/site.h"
#include "common/config/storage.h"
#include "common/config/syntax.h"

#define SYNC_INTERVAL_WITH_COUNT_NS (100 * NS_PER_MS)

static void *field_of(const struct reading *reading)
{
    return (char *)reading->object + reading->setting->field;
}

static bool store_quantity(struct reading *reading, uint64_t value)
{
    *(uint64_t *)field_of(reading) = value;
    reading->normal =
        storage_format(reading->config, "%s", quantity_print(value, reading->setting->range.kind).text);
    return true;
}

static bool store_text(struct reading *reading, const char *text)
{
    reading->normal = storage_format(reading->config, "%s", text);
    *(const char **)field_of(reading) = reading->normal;
    return true;
}

static bool read_quantity(struct reading *reading, struct quantity_range range, uint64_t *value)
{
    if (!quantity_parse(reading->text, range, value, reading->error)) {
        return false;
    }
    reading->normal = storage_format(reading->config, "%s", quantity_print(*value, range.kind).text);
    return true;
}

bool value_quantity(struct reading *reading)
{
    return read_quantity(reading, reading->setting->range, field_of(reading));
}

bool value_power_of_two(struct reading *reading)
{
    uint64_t wanted = 0;
    if (!quantity_parse(reading->text, reading->setting->range, &wanted, reading->error)) {
        return false;
    }
    uint64_t rounded = 1;
    while (rounded < wanted) {
        rounded *= 2;
    }
    return store_quantity(reading, rounded);
}

bool value_factor(struct reading *reading)
{
    uint64_t millionths = 0;
    if (!read_quantity(reading, reading->setting->range, &millionths)) {
        return false;
    }
    *(double *)field_of(reading) = (double)millionths / FACTOR_ONE;
    return true;
}

/* -1 if the word is not among them. */
static int index_of(const char *word, const char *const *choices)
{
    for (int i = 0; choices[i] != NULL; i++) {
        if (strcasecmp(word, choices[i]) == 0) {
            return i;
        }
    }
    return -1;
}

/* Turns the other words for on and off into those two. */
static const char *plain_word(const char *word)
{
    if (index_of(word, (const char *const[]){"on", "yes", "true", "1", NULL}) >= 0) {
        return "on";
    }
    return index_of(word, (const char *const[]){"off", "no", "false", "0", NULL}) >= 0 ? "off" : word;
}

static bool read_choice(struct reading *reading, const char *const *choices, int *index)
{
    *index = index_of(plain_word(reading->text), choices);
    if (*index >= 0) {
        reading->normal = choices[*index];
        return true;
    }
    const char *list = choices[0];
    for (int i = 1; choices[i] != NULL; i++) {
        list = storage_format(reading->config, "%s%s%s", list, choices[i + 1] != NULL ? ", " : " or ",
                              choices[i]);
    }
    return error_set(reading->error, "'%.64s' is not known; write %s", reading->text, list);
}

bool value_choice(struct reading *reading)
{
    return read_choice(reading, reading->setting->choices, field_of(reading));
}

bool value_switch(struct reading *reading)
{
    int index = 0;
    bool known = read_choice(reading, (const char *const[]){"on", "off", NULL}, &index);
    *(bool *)field_of(reading) = index == 0;
    return known;
}

bool value_sole_choice(struct reading *reading)
{
    int index = 0;
    return read_choice(reading, reading->setting->choices, &index) ||
           error_set(reading->error, "'%.64s' is not possible; write %s", reading->text,
                     reading->setting->help);
}

bool value_date(struct reading *reading)
{
    uint32_t *date = field_of(reading);
    if (!calendar_parse_date(reading->text, date, reading->error)) {
        return false;
    }
    reading->normal = storage_format(reading->config, "%08u", *date);
    return true;
}

bool value_path(struct reading *reading)
{
    struct path path;
    return site_path(reading->folder, reading->text, &path, reading->error) && store_text(reading, path.text);
}

bool value_site_folder(struct reading *reading)
{
    const struct path *folder = field_of(reading);
    reading->normal = folder->text;
    return true;
}

bool value_user(struct reading *reading)
{
    return credentials_check_user(reading->text, reading->error) && store_text(reading, reading->text);
}

bool value_password_hash(struct reading *reading)
{
    struct hash_parts parts;
    if (!credentials_parse_hash(reading->text, &parts)) {
        /* The text may be the password itself, so it stays out of the message. */
        return error_set(reading->error,
                         "this is not a hash; `dfh customer set %s --password-stdin` writes one",
                         reading->section->name);
    }
    return store_text(reading, reading->text);
}

bool value_listen(struct reading *reading)
{
    struct address *address = field_of(reading);
    if (!address_parse(reading->text, address, reading->error)) {
        return false;
    }
    reading->normal = storage_format(reading->config, "%s", address_print(address).text);
    if (!address_is_loopback(address) && section_entry(reading->section, "tls") == NULL) {
        return error_set(
            reading->error,
            "%s is not loopback, and this version has no TLS; set tls = off to let passwords and "
            "data cross the network in the clear",
            reading->normal);
    }
    for (const struct customer_config *other = reading->config->customers; other != reading->object;
         other++) {
        if (address_overlaps(address, &other->listen)) {
            return error_set(reading->error, "customer %s already listens on %s", other->name,
                             address_print(&other->listen).text);
        }
    }
    return true;
}

bool value_schema(struct reading *reading)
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

bool value_source(struct reading *reading)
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

bool value_sync(struct reading *reading)
{
    struct channel_config *channel = reading->object;
    const char *text = reading->text;
    if (quantity_has_unit(text, QUANTITY_DURATION)) {
        if (text[strlen(text) - 1] == 'M') {
            return error_set(reading->error, "%.64s could be minutes or millions; write min, or digits",
                             text);
        }
        return read_quantity(reading, reading->setting->range, (uint64_t *)&channel->sync_interval_ns);
    }
    channel->sync_interval_ns = SYNC_INTERVAL_WITH_COUNT_NS;
    channel->sync_count = 1;
    struct quantity_range counts = {QUANTITY_COUNT, 1, 1000000000};
    if (strcasecmp(text, "always") != 0 &&
        !quantity_parse(text, counts, &channel->sync_count, reading->error)) {
        return error_wrap(reading->error, "expected %s", reading->setting->help);
    }
    reading->normal = storage_format(reading->config, "%llu", (unsigned long long)channel->sync_count);
    return true;
}

bool value_channel(struct reading *reading)
{
    struct customer_config *customer = reading->object;
    const struct config *config = reading->config;
    customer->channel = config_channel(config, reading->text);
    if (customer->channel != NULL) {
        return true;
    }
    struct nearest nearest = {.to = reading->text};
    for (size_t i = 0; i < config->channel_count; i++) {
        nearest_offer(&nearest, config->channels[i].name);
    }
    if (nearest.word == NULL) {
        return error_set(reading->error, "there is no [channel %.64s], nor any other", reading->text);
    }
    return error_set(reading->error, "there is no [channel %.64s]; the nearest is %s", reading->text,
                     nearest.word);
}
