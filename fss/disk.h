/* How much room the file system under a folder has. */
#pragma once

#include "common/monitor/monitor.h"

/* In bytes. Both are UINT64_MAX where the file system does not say. */
struct disk {
    uint64_t size;
    uint64_t available;
};

struct disk disk_measure(const char *folder);

/* What segments may take. The rest is left for the catalogue, session names and the configuration. */
uint64_t disk_room(struct disk disk);

/* `setting` is that of disk_low. */
uint64_t disk_low_mark(struct disk disk, uint64_t setting);

/* Raises or clears disk_low. Loop thread only. */
void disk_watch(struct monitor *monitor, const struct config *config);
