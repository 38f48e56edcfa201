/* The segments in a store's folder. */
#pragma once

#include "common/channel/segment.h"

struct segment_list {
    struct position *starts; /* in order; the caller frees it */
    size_t count;
};

/* A folder that is not there has none. */
bool segment_list(const char *folder, struct segment_list *list, struct error *error);

/* Returns the descriptor, or -1 with errno. */
int segment_open(const char *folder, struct position start, struct segment_facts *facts, struct error *error);

/* What a file of this size takes on most file systems. */
static inline uint64_t segment_disk_size(uint64_t file_size)
{
    return (file_size + 4095) & ~(uint64_t)4095;
}
