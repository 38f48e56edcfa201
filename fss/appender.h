/* Copies blocks from a ring to a store's segments. It blocks, so it runs off the loop: one thread at a time.
 */
#pragma once

#include "common/channel/ring.h"
#include "fss/progress.h"

/* Direct writes start and end at multiples of this. */
enum { DISK_PAGE_SIZE = 4096 };

enum { LARGEST_SEGMENT = 256 * 1024 * 1024 };

struct appender {
    const char *folder;
    struct progress progress;
    uint64_t segment_limit; /* a segment is closed once it has reached this size */
    uint64_t ring_pos;      /* of the next block to store, unless is_adrift */
    bool is_adrift;         /* it has yet to find its place in the ring */
    bool is_synced;
    int fd;
    bool folder_is_synced;
    uint8_t last_page[DISK_PAGE_SIZE]; /* the part of it that is in use, which the next write repeats */

    /* What the last pass came to. */
    uint64_t bytes_written;
    uint64_t lost_count; /* messages that left the ring before they were stored */
    bool is_lapped;      /* some have, and the hole has yet to be stored */
    enum { PASS_DONE, PASS_FAILED, PASS_BROKEN } outcome; /* after a failed sync nothing can be trusted */
    struct error problem;
};

void appender_init(struct appender *appender, const char *folder, const struct store_state *state);

/* Stores a bounded amount, all in one segment, and syncs if that reaches sync_pos. */
void appender_pass(struct appender *appender, const struct ring *ring, uint64_t sync_pos);

/* Has the next block start a new segment. */
void appender_seal_segment(struct appender *appender);

/* The same for a synced segment that is about to be deleted. It does not block. */
void appender_abandon_segment(struct appender *appender);

/* Cuts the padding off the open segment, and closes it. */
void appender_close(struct appender *appender);
