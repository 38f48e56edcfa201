#include "common/config/settings.h"

#include <string.h>

#include "common/base/memory.h"

static const struct setting *const tables[] = {site_settings, channel_settings, udp_settings, store_settings,
                                               customer_settings};

const struct setting *settings_next(enum section_kind kind, const struct setting *setting)
{
    if (setting != NULL && setting[1].key != NULL) {
        return setting + 1;
    }
    bool has_passed = setting == NULL;
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        if (has_passed && tables[i]->section == kind) {
            return tables[i];
        }
        for (const struct setting *row = tables[i]; row->key != NULL; row++) {
            has_passed |= row == setting;
        }
    }
    return NULL;
}

const struct setting *settings_find(enum section_kind kind, const char *key)
{
    const struct setting *setting = settings_next(kind, NULL);
    while (setting != NULL && strcmp(setting->key, key) != 0) {
        setting = settings_next(kind, setting);
    }
    return setting;
}
