/* Carries out `retain` and `retain_size` for one channel. Loop thread only; files are deleted off the loop.
 *
 * The order makes a kill harmless at any step: replays are told that a range has expired, the record of that
 * is synced, the segments are deleted, and the catalogue forgets them. */
#pragma once

#include "common/channel/expiry.h"

struct follower;

struct retention {
    bool needs_sweep; /* the store's expiry is ahead of the disk */
    bool is_sweeping;
    bool has_stale_entries;
    bool has_reserve;

    /* The worker thread's while is_sweeping. */
    struct expiry expiry;
    struct position last_segment;
    bool is_swept;
    struct error problem;
};

/* `expiry` is what is on record. */
void retention_init(struct retention *retention, const struct expiry *expiry);

/* Call after each pass, and on each tick. */
void retention_tend(struct follower *follower);
