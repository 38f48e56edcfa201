/* The keys of [dfh]. */
#include <strings.h>

#include "common/config/site.h"
#include "common/config/values.h"

static bool value_site_folder(struct reading *reading)
{
    const struct path *folder = reading_field(reading);
    reading->normal = folder->text;
    return true;
}

static bool value_size_or_auto(struct reading *reading)
{
    if (strcasecmp(reading->text, "auto") == 0) {
        reading->normal = "auto";
        return true;
    }
    return value_quantity(reading);
}

const struct setting site_settings[] = {
    {SITE("state_dir", value_site_folder, "the folder for everything durable"), IN_SITE(site.state_dir),
     .fallback = DEFAULT_STATE_DIR},
    {SITE("run_dir", value_site_folder, "the folder for sockets and rings"), IN_SITE(site.run_dir),
     .fallback = "/dev/shm/dfh-UID-HASH"},
    {SITE("max_replays", value_quantity, "how many replays may run at once"), IN_SITE(max_replays),
     .range = {QUANTITY_COUNT, 1, 256}, .fallback = "8"},
    {SITE("disk_low", value_size_or_auto, "the free space below which an alarm rises: a size, or auto"),
     IN_SITE(disk_low), .range = {QUANTITY_BYTES, 1 << 20, UINT64_C(1) << 50}, .fallback = "auto"},
    {0},
};
