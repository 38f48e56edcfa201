#include "common/config/values.h"

#include "common/base/calendar.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/config/credentials.h"
#include "common/config/site.h"
#include "common/config/storage.h"

static bool store_quantity(struct reading *reading, uint64_t value)
{
    *(uint64_t *)reading_field(reading) = value;
    reading->normal =
        storage_format(reading->config, "%s", quantity_print(value, reading->setting->range.kind).text);
    return true;
}

bool reading_keep_text(struct reading *reading, const char *text)
{
    reading->normal = storage_format(reading->config, "%s", text);
    *(const char **)reading_field(reading) = reading->normal;
    return true;
}

bool reading_quantity(struct reading *reading, struct quantity_range range, uint64_t *value)
{
    if (!quantity_parse(reading->text, range, value, reading->error)) {
        return false;
    }
    reading->normal = storage_format(reading->config, "%s", quantity_print(*value, range.kind).text);
    return true;
}

bool value_quantity(struct reading *reading)
{
    return reading_quantity(reading, reading->setting->range, reading_field(reading));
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
    if (!reading_quantity(reading, reading->setting->range, &millionths)) {
        return false;
    }
    *(double *)reading_field(reading) = (double)millionths / FACTOR_ONE;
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
    return read_choice(reading, reading->setting->choices, reading_field(reading));
}

bool value_switch(struct reading *reading)
{
    int index = 0;
    bool known = read_choice(reading, (const char *const[]){"on", "off", NULL}, &index);
    *(bool *)reading_field(reading) = index == 0;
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
    uint32_t *date = reading_field(reading);
    if (!calendar_parse_date(reading->text, date, reading->error)) {
        return false;
    }
    reading->normal = storage_format(reading->config, "%08u", *date);
    return true;
}

bool value_path(struct reading *reading)
{
    struct path path;
    return site_path(reading->folder, reading->text, &path, reading->error) &&
           reading_keep_text(reading, path.text);
}

bool value_user(struct reading *reading)
{
    return credentials_check_user(reading->text, reading->error) && reading_keep_text(reading, reading->text);
}
