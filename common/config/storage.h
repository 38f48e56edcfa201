/* The text that a struct config owns. */
#pragma once

#include "common/config/config.h"

struct config_storage {
    struct kept_text *texts;
    char *saved; /* every section in normal form: what config_save() writes */
    size_t saved_size;
};

/* The result lives as long as the configuration. */
const char *storage_format(struct config *config, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

void storage_free(struct config_storage *storage);
