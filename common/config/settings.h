/* Every key of the configuration. A new key is a row in one of the tables, and one in the manual. */
#pragma once

#include "common/config/config.h"
#include "common/config/document.h"
#include "common/config/quantity.h"

/* Kinds are loaded in this order, so a section can refer to any of an earlier kind. */
enum section_kind { SECTION_SITE, SECTION_CHANNEL, SECTION_CUSTOMER, SECTION_KIND_COUNT };

/* One setting of one section, on its way into the configuration. */
struct reading {
    struct config *config;
    const char *folder; /* what relative paths count from */
    const struct section *section;
    void *object; /* the section's struct, with the table's earlier settings in it */
    const struct setting *setting;
    const char *text;   /* as written, or the default */
    const char *normal; /* one spelling for each meaning, to save and digest; starts as `text` */
    struct error *error;
};

struct setting {
    enum section_kind section;
    const char *key;
    bool (*parse)(struct reading *reading);
    const char *help; /* what to write, for when the key is missing or has no value */
    size_t field;     /* its offset in the section's struct, for parsers that serve several keys */
    struct quantity_range range;
    const char *const *choices; /* ends with NULL */
    const char *fallback;       /* the default, as it would be written */
    bool required;

    /* A default that takes the place of `fallback` in some sections, or NULL. */
    const char *(*own_fallback)(const struct reading *reading);

    /* Why the key would have no effect in this section, or NULL. Without this function it always has one. */
    const char *(*why_idle)(const struct reading *reading);
};

/* Each ends with an empty row. */
extern const struct setting site_settings[];
extern const struct setting channel_settings[];
extern const struct setting udp_settings[];
extern const struct setting store_settings[];
extern const struct setting customer_settings[];

/* The keys of a kind of section, in the order in which they are read, so that a row may depend on those
 * before it. NULL gives the first, and comes after the last. */
const struct setting *settings_next(enum section_kind kind, const struct setting *setting);

/* NULL if that kind of section has no such key. */
const struct setting *settings_find(enum section_kind kind, const char *key);
