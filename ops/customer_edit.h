/* Changes one section in the text of its file, and leaves every other byte as the operator wrote it.
 * Each function returns the file's new text, for the caller to free. */
#pragma once

#include "common/config/document.h"

struct change {
    const char *key;
    const char *value; /* one that needs no quotes; NULL to take the key out */
};

struct changes {
    struct change *items;
    size_t count;
};

/* NULL if the key is not among them. */
const struct change *changes_find(const struct changes *changes, const char *key);

char *customer_edit_add(const char *text, const char *name, const struct changes *changes);
char *customer_edit_set(const struct section *section, const struct changes *changes);
char *customer_edit_remove(const struct section *section);
