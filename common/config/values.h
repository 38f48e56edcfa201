/* What the tables of settings are written with. A parser checks reading->text, stores its meaning in the
 * section's struct, and sets reading->normal where that meaning has several spellings. */
#pragma once

#include "common/base/clock.h"
#include "common/config/settings.h"

#define DAY_NS (86400 * NS_PER_S)

#define SITE(name, parser, text) .section = SECTION_SITE, .key = (name), .parse = (parser), .help = (text)
#define CHANNEL(name, parser, text) \
    .section = SECTION_CHANNEL, .key = (name), .parse = (parser), .help = (text)
#define CUSTOMER(name, parser, text) \
    .section = SECTION_CUSTOMER, .key = (name), .parse = (parser), .help = (text)
#define IN_SITE(member) .field = offsetof(struct config, member)
#define IN_CHANNEL(member) .field = offsetof(struct channel_config, member)
#define IN_CUSTOMER(member) .field = offsetof(struct customer_config, member)
#define CHOICES(...) .choices = ((const char *const[]){__VA_ARGS__, NULL})

/* These store into the row's `field`, which has the type shown. */
bool value_quantity(struct reading *reading);     /* uint64_t or int64_t */
bool value_power_of_two(struct reading *reading); /* uint64_t, rounded up */
bool value_factor(struct reading *reading);       /* double */
bool value_switch(struct reading *reading);       /* bool */
bool value_choice(struct reading *reading);       /* an enum in the order of `choices` */
bool value_date(struct reading *reading);         /* uint32_t */
bool value_path(struct reading *reading);         /* const char * */
bool value_user(struct reading *reading);         /* const char * */

/* For a key with one possible value, which needs no field. The row's help explains a refusal. */
bool value_sole_choice(struct reading *reading);

/* A row's `why_idle`, for the keys of a mold:// or iextp:// source. */
const char *unless_udp(const struct reading *reading);

/* For the parsers that a table brings itself. */
static inline void *reading_field(const struct reading *reading)
{
    return (char *)reading->object + reading->setting->field;
}

bool reading_quantity(struct reading *reading, struct quantity_range range, uint64_t *value);
bool reading_keep_text(struct reading *reading, const char *text); /* in the field */
