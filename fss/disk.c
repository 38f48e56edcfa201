#include "fss/disk.h"

#include <sys/param.h>
#include <sys/statvfs.h>

enum { LARGEST_HEADROOM = 16 * 1024 * 1024 };

/* More than a day of the busiest feeds. */
static const uint64_t highest_automatic_mark = UINT64_C(20) << 30;

struct disk disk_measure(const char *folder)
{
    struct statvfs space;
    if (statvfs(folder, &space) != 0 || space.f_blocks == 0) {
        return (struct disk){UINT64_MAX, UINT64_MAX};
    }
    /* As df has it, blocks that are reserved for root do not count. */
    uint64_t blocks = space.f_blocks - space.f_bfree + space.f_bavail;
    return (struct disk){blocks * space.f_frsize, space.f_bavail * space.f_frsize};
}

static uint64_t headroom(struct disk disk)
{
    return MIN(disk.size / 16, LARGEST_HEADROOM);
}

uint64_t disk_room(struct disk disk)
{
    return disk.available > headroom(disk) ? disk.available - headroom(disk) : 0;
}

uint64_t disk_low_mark(struct disk disk, uint64_t setting)
{
    /* Whatever is set, the alarm comes before storing stops. */
    return MAX(setting != 0 ? setting : MIN(disk.size / 5, highest_automatic_mark), 2 * headroom(disk));
}

void disk_watch(struct monitor *monitor, const struct config *config)
{
    const char *folder = config->site.state_dir.text;
    struct disk disk = disk_measure(folder);
    uint64_t mark = disk_low_mark(disk, config->disk_low);
    if (disk.available < mark) {
        alarm_raise(monitor, "disk_low", "state",
                    "less than %.1fM is free under %s; make room, or set retain or retain_size",
                    (double)mark / (1 << 20), folder);
    } else if (disk.available - mark >= mark / 16) {
        alarm_clear(monitor, "disk_low", "state");
    }
}
