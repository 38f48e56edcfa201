#include "common/config/storage.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/base/memory.h"

struct kept_text {
    struct kept_text *next;
    char *text;
};

const char *storage_format(struct config *config, const char *format, ...)
{
    struct kept_text *kept = memory_zeroed(sizeof *kept);
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&kept->text, format, arguments);
    va_end(arguments);
    REQUIRE(length >= 0);
    kept->next = config->storage->texts;
    config->storage->texts = kept;
    return kept->text;
}

void storage_free(struct config_storage *storage)
{
    while (storage->texts != NULL) {
        struct kept_text *kept = storage->texts;
        storage->texts = kept->next;
        free(kept->text);
        free(kept);
    }
    free(storage->saved);
    free(storage);
}
