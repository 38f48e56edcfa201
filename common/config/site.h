/* Where the configuration's paths lead. Part of libdfh. */
#pragma once

#include "common/config/config.h"
#include "common/config/document.h"

#define DEFAULT_STATE_DIR "state"

/* Takes the two folders from the [dfh] section, which may be absent. */
bool site_read(const struct document *document, struct site *site, struct error *error);

/* Makes a path absolute, counting from `folder`. Links stay as they are. */
bool site_path(const char *folder, const char *text, struct path *path, struct error *error);
