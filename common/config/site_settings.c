/* The keys of [dfh]. */
#include "common/config/site.h"
#include "common/config/values.h"

static bool value_site_folder(struct reading *reading)
{
    const struct path *folder = reading_field(reading);
    reading->normal = folder->text;
    return true;
}

const struct setting site_settings[] = {
    {SITE("state_dir", value_site_folder, "the folder for everything durable"), IN_SITE(site.state_dir),
     .fallback = DEFAULT_STATE_DIR},
    {SITE("run_dir", value_site_folder, "the folder for sockets and rings"), IN_SITE(site.run_dir),
     .fallback = "/dev/shm/dfh-UID-HASH"},
    {SITE("max_replays", value_quantity, "how many replays may run at once"), IN_SITE(max_replays),
     .range = {QUANTITY_COUNT, 1, 256}, .fallback = "8"},
    {0},
};
