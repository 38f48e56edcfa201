#include "common/config/layout.h"

#include <dirent.h>

void layout_visit_channels(const struct site *site, void (*visit)(void *context, const char *channel),
                           void *context)
{
    DIR *folder = opendir(layout_channels(site).text);
    if (folder == NULL) {
        return;
    }
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        if (config_name_is_valid(entry->d_name)) {
            visit(context, entry->d_name);
        }
    }
    closedir(folder);
}
